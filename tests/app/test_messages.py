"""Every message that names a flag has its counterpart on the page."""

import ast
import re
from pathlib import Path

import pytest
from typer.main import get_command

import lautum
from lautum.app.commands import TAKES
from lautum.app.controls import CONTROLS, ELSEWHERE
from lautum.app.messages import of_a_typed_row, translated
from lautum.cli import app

SOURCE = Path(lautum.__file__).parent
FLAG = re.compile(r"(?<![\w-])--([a-z]+(?:-[a-z]+)*)")
CODE = re.compile(r"--[a-z]|\w_\w|\w_\b|\w=|\bX\b|NaN|lautum[ .]|Transfer[A-Z]|pandas")
# The page never gets these: the command's own, its own wordings, and those of Python's calls alone.
UNREACHED = (
    "cli/",
    "app/guesses.py",
    "app/messages.py",
    "app/server.py",
    "api/base.py",
    "api/learning.py",
)


def texts_in(tree):
    """Yield each text but the docstrings, with 7 for whatever is filled in."""
    passed = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr):
            passed.add(node.value)
        elif isinstance(node, ast.JoinedStr):
            passed.update(node.values)
            yield "".join(
                getattr(part, "value", 7) if type(part) is ast.Constant else "7"
                for part in node.values
            )
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in passed:
            yield node.value


def flagged_texts():
    for file in sorted(SOURCE.rglob("*.py")):
        if not file.relative_to(SOURCE).as_posix().startswith(UNREACHED):
            yield from filter(FLAG.search, texts_in(ast.parse(file.read_text("utf-8"))))
    for file in (SOURCE / "report" / "templates").glob("*.html"):
        page = re.sub("</?code>", "", file.read_text("utf-8"))
        yield from filter(FLAG.search, re.split(r"<[^>]*>|\{\{.*?\}\}", page))


def test_no_flag_or_python_name_is_left_in_any_message_that_names_a_flag():
    texts = list(flagged_texts())
    assert len(texts) > 100
    assert {name for text in texts for name in FLAG.findall(text)} <= {*CONTROLS, *ELSEWHERE}
    assert [said for text in texts if CODE.search(said := translated(text).text)] == []


@pytest.mark.parametrize("verb", ["fit", "summarize", "predict", "evaluate"])
def test_each_control_is_a_flag_of_its_command(verb):
    flags = {flag for one in get_command(app).commands[verb].params for flag in one.opts}
    assert {f"--{name}" for name in TAKES[verb]} <= flags


def test_each_control_is_in_some_command():
    assert {name for names in TAKES.values() for name in names} == CONTROLS.keys()


@pytest.mark.parametrize(
    ("text", "said", "answers", "controls"),
    [
        (
            "Give --date-order dmy for the first, or --date-order mdy for the second.",
            "Choose “Day first” for the first, or “Month first” for the second.",
            [("date-order", "dmy"), ("date-order", "mdy")],
            [],
        ),
        (
            "If it is a code, make it NaN (--missing -99 --missing 9.5).",
            "If it is a code, mark it as missing.",
            [("missing", "-99"), ("missing", "9.5")],
            [],
        ),
        (
            "Column 'age' leaks: leave it out of X (--drop), or name it in keep_columns (--use).",
            "Column 'age' leaks: leave it out, or name it in “Columns to use as they are”.",
            [("drop", "age"), ("use", "age")],
            ["drop", "use"],
        ),
        (
            "Give a later horizon (--horizon): it counts from 0.",
            "Give a later “Horizon”: it counts from 0.",
            [],
            ["horizon"],
        ),
        (
            "The target's 'x --drop age out of X' isn't a --number.",
            "The target's 'x --drop age out of X' isn't a --number.",
            [],
            [],
        ),
    ],
)
def test_flags_become_buttons_or_fields_and_quoted_names_stay(text, said, answers, controls):
    message = translated(text, ["age", "sex"])
    assert message.text == said
    assert [one[:2] for one in message.answers] == answers
    assert message.controls == controls


def test_a_message_about_a_typed_row_names_no_file():
    text = (
        "row.csv lacks values of 'x' that the model needs, in 1 row (the first is row.csv, line 2)."
    )
    assert of_a_typed_row(text).startswith("This row lacks 'x', which the model needs, so")
