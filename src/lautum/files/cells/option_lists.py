"""Answers to "tick all that apply", such as `1,3`, which look like decimals."""

import re
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from lautum.files.missing_values import MissingMarks

_LIST = re.compile(r"[1-9]\d?(?:[,;] ?[1-9]\d?)*|0", re.ASCII)
_MOST_OPTIONS = 20


def option_lists(cells: pa.Array, missing: MissingMarks) -> list[list[int]]:
    """Return each distinct cell's options, or nothing if the cells cannot be such answers."""
    start = (cell.strip() for cell in cells[:8].to_pylist() if cell)
    if not all(_LIST.fullmatch(cell) or missing.among_values(cell) for cell in start):
        return []
    if not any(pc.any(pc.match_substring(cells, mark)).as_py() for mark in ",;"):
        return []
    lists = []
    for cell in cells.drop_null().unique().to_pylist():
        if missing.among_values(cell):
            continue
        if not _LIST.fullmatch(cell.strip()):
            return []
        options = list(map(int, re.split("[,;]", cell)))
        if len(set(options)) < len(options):
            return []
        lists.append(options)
    return lists if len({option for one in lists for option in one}) <= _MOST_OPTIONS else []


def are_no_decimals(lists: list[list[int]]) -> bool:
    """Return whether the lists cannot be decimals, whatever the other columns hold."""
    pairs = [one for one in lists if len(one) > 1]
    if any(len(one) > 2 for one in pairs):
        return True
    alone = {one[0] for one in lists if len(one) == 1}
    ascending = all(a < b and {a, b} <= alone for one in pairs for a, b in pairwise(one))
    # Half marks, as 1,5 and 2,5, ascend too.
    return ascending and len(pairs) >= 3 and len({one[-1] for one in pairs}) > 1
