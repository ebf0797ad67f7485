"""The rules of docs/architecture.md that no linter checks. `make lint` runs this file too."""

import ast
import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

from lautum.outcomes import Outcome
from lautum.outcomes.tasks import TASKS

SOURCE = Path(__file__).parents[1] / "src" / "lautum"
KINDS = {
    kind.__name__
    for task in TASKS
    for path in task.outcomes
    for kind in resolve_name(path).__mro__
    if issubclass(kind, Outcome) and kind is not Outcome
}
# The only files outside outcomes/ that may ask what kind an outcome is.
MAY_ASK = {
    "ranking/comparison.py",  # a ranking has its own two models
    "ranking/inputs.py",
    "report/_predictions.py",  # classes have charts of their own
    "sources/pooling/matching.py",  # these three match a source's classes with the target's
    "sources/pooling/membership.py",
    "sources/summaries/saved_sources.py",
    "stages/predictor.py",  # a user's classifier, regressor or survival model
    "storage/format_1.py",  # these four check or print what a file holds
    "storage/models.py",
    "storage/summaries.py",
    "wording/summary.py",
}
# Here a test of `classes` or `baseline` is of something else, unless it follows `outcome.`.
OTHER_MEANINGS = {
    "api/training.py",  # whether a source lends a baseline, which a survival fit may lack
    "sources/baseline.py",
    "cli/shared/examples.py",  # the folders of texts or images
    "data/detectors/drift.py",  # an argument of a routine that sees arrays and no outcome
    "data/detectors/leaks.py",
    "ranking/probe.py",
    "cli/summarize/work.py",  # whether the option was given
    "sources/pooling/pool.py",  # whether a site lacks some classes
    "sources/published/summary.py",  # whether the argument was given
    "stages/boosted_model.py",  # a user's booster's
    "stages/boosters.py",
    "stages/xgboost_trees.py",
    "storage/networks.py",  # a saved network's
}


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


def conditions(node):
    """Yield the expressions whose truth, or whose being None, this node tests."""
    if isinstance(node, ast.If | ast.IfExp | ast.While):
        yield node.test
    elif isinstance(node, ast.comprehension):
        yield from node.ifs
    elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        yield node.operand
    elif isinstance(node, ast.BoolOp) and ast.unparse(node.values[-1]) != "()":
        yield from node.values
    elif isinstance(node, ast.Compare) and ast.unparse(node.comparators[0]) == "None":
        yield node.left


def questions_of_kind(node, file):
    """Yield the lines at which the code asks what kind an outcome is. An assertion asks nothing."""
    if isinstance(node, ast.Assert):
        return
    if isinstance(node, ast.Compare | ast.MatchValue):
        constants = {part.value for part in ast.walk(node) if isinstance(part, ast.Constant)}
        if constants & {task.name for task in TASKS}:
            yield node.lineno
    if isinstance(node, ast.alias) and node.name in KINDS:
        yield node.lineno
    if isinstance(node, ast.Attribute) and node.attr in KINDS:
        yield node.lineno
    for test in conditions(node):
        path = ast.unparse(test.value if isinstance(test, ast.NamedExpr) else test).split(".")
        of_outcome = path[-2:-1] == ["outcome"]
        if path[-1] in ("classes", "baseline") and (of_outcome or file not in OTHER_MEANINGS):
            yield test.lineno
        if path[-1] in ("class_names", "class_list", "horizon") and of_outcome:
            yield test.lineno
    for child in ast.iter_child_nodes(node):
        yield from questions_of_kind(child, file)


def test_at_most_a_dozen_files_ask_what_kind_an_outcome_is():
    found = {
        file.as_posix(): lines
        for file, module in nodes(ast.Module)
        if file.parts[0] != "outcomes"
        and (lines := list(questions_of_kind(module, file.as_posix())))
    }
    assert {file: lines for file, lines in found.items() if file not in MAY_ASK} == {}
    assert found.keys() == MAY_ASK
    assert len(MAY_ASK) <= 12


def test_even_those_files_import_no_kind_and_compare_no_task_name():
    found = []
    for file, node in nodes((ast.Compare, ast.ImportFrom)):
        parts = list(ast.walk(node))
        named = {part.name for part in parts if isinstance(part, ast.alias)} & KINDS
        if "declared.estimator" not in ast.unparse(node):
            constants = {part.value for part in parts if isinstance(part, ast.Constant)}
            named |= constants & {task.name for task in TASKS}
        if named and file.parts[0] != "outcomes":
            found.append(f"{file}:{node.lineno}")
    assert not found


@pytest.mark.parametrize(
    "code",
    [
        "outcome.task == 'survival'",
        "from lautum.outcomes.scalar import Scalar",
        "isinstance(outcome, binary.Binary)",
        "outcome.classes is None",
        "a if outcome.baseline else b",
        "if (shape := model.outcome.baseline) is None: pass",
        "summary.classes and b",
    ],
)
def test_each_way_to_ask_is_seen(code):
    assert list(questions_of_kind(ast.parse(code), "any.py"))


def test_the_command_edits_no_message():
    edits = [
        f"{file}:{node.lineno}"
        for file, node in nodes(ast.Call)
        if file.parts[0] == "cli" and getattr(node.func, "attr", "") == "replace" and node.args
    ]
    # Only Typer's own usage line is touched.
    assert [place for place in edits if "help.py" not in place] == []


def test_no_template_branches_on_an_outcome():
    branch = re.compile(r"\b(el)?if\b[^}]*(\boutcome\.|\.(task|classes|baseline)\b)")
    assert not [
        file.name for file in SOURCE.rglob("*.html") if branch.search(file.read_text("utf-8"))
    ]


def test_no_outcome_has_a_flag():
    kinds = [resolve_name(path) for task in TASKS for path in task.outcomes]
    flags = {name for kind in kinds for name in dir(kind) if isinstance(getattr(kind, name), bool)}
    assert not {name for name in flags if not name.startswith("__")}
