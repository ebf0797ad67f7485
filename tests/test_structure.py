"""The rules of docs/architecture.md that no linter checks. `make lint` runs this file too."""

import ast
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "src" / "lautum"
TASKS = {"regression", "classification", "count", "survival"}
KINDS = {"Quantity", "Count", "Binary", "Classes", "Scalar", "Survival"}


def nodes(kind):
    for file in sorted(SOURCE.rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, kind):
                yield file.relative_to(SOURCE), node


def test_no_underscored_file_or_name_is_imported_from_outside_its_package():
    found = []
    for file, node in nodes(ast.ImportFrom):
        top, *path = node.module.split(".")
        if top == "lautum" and path[:1] not in ([file.parts[0]], ["_version"]):
            names = [*path, *(alias.name for alias in node.names)]
            found += [f"{file}: {name}" for name in names if name.startswith("_")]
    assert not found


def test_only_the_outcomes_know_which_kind_they_are():
    found = []
    for file, node in nodes((ast.Compare, ast.ImportFrom)):
        parts = list(ast.walk(node))
        named = {part.value for part in parts if isinstance(part, ast.Constant)} & TASKS
        named |= {part.name for part in parts if isinstance(part, ast.alias)} & KINDS
        if named and file.parts[0] != "outcomes":
            found.append(f"{file}:{node.lineno}")
    assert not found


def test_the_command_edits_no_message():
    edits = [
        f"{file}:{node.lineno}"
        for file, node in nodes(ast.Call)
        if file.parts[0] == "cli" and getattr(node.func, "attr", "") == "replace" and node.args
    ]
    # Only Typer's own usage line is touched.
    assert [place for place in edits if "help.py" not in place] == []


def test_the_way_from_the_user_to_the_rows_reads_no_flag_of_an_outcome():
    flags = {"is_timed", "has_classes", "has_dispersion", "has_units", "takes_exposure"}
    packages = ("api/", "cli/", "data/", "sources/summaries/")
    found = [
        f"{file}:{node.lineno}"
        for file, node in nodes(ast.Attribute)
        if node.attr in flags and file.as_posix().startswith(packages)
    ]
    assert not found
