"""docs/theory.md stays true: its examples give its numbers, and it names every function."""

import ast
import re
from pathlib import Path

import pytest

from lautum import theory

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "theory.md").read_text(encoding="utf-8")


def test_the_examples_give_the_numbers_beside_them():
    code = "".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL))
    names = {}
    checked = 0
    for statement in ast.parse(code).body:
        line = code.splitlines()[statement.end_lineno - 1]
        if shown := re.search(r"# (\d+\.\d+|inf)$", line):
            found = eval(ast.unparse(statement), names)
            assert found == pytest.approx(float(shown[1]), rel=0.005), line
            checked += 1
        else:
            exec(ast.unparse(statement), names)
    assert checked > 10
    assert names["choice"].best.strategy == "two_stage"


def test_the_page_names_every_function():
    assert [name for name in theory.__all__ if name not in PAGE] == []
