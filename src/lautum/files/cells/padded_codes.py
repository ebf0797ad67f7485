"""Digits with leading zeros: codes such as 007, or measurements padded to a fixed width."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lautum.support.arrays import Array
from lautum.support.names import words_of

PADDED = r"^\s*0\d{2,}\s*$"
_CODE_NAME = re.compile(r"(code|\bid|\bzip|\bno|\bnr|\bmrn|\bpatient|\bsubject)$|^(icd|zip)")
_MEASUREMENT_NAME = re.compile(r"\b(age|(minute|hour|day|week|month|year)s?|time|count|score)\b")
_FEW_CODES = 12
_LONGEST_LIST = 100


def has_padding(cells: pa.Array) -> bool:
    """Return whether any cell is three or more digits that start with a zero."""
    return bool(pc.any(pc.match_substring_regex(cells, PADDED)).as_py())


def are_codes(name: str, values: Array) -> bool:
    """Return whether a zero-padded column holds codes, given its name and its cells as numbers."""
    values = values[np.isfinite(values)]
    distinct = np.unique(values)
    if _CODE_NAME.search(words_of(name)):
        return True
    if not len(values) or (distinct % 1).any() or _MEASUREMENT_NAME.search(words_of(name)):
        return False
    if 2 * len(distinct) > len(values):  # as categories they would be too rare to use
        return False
    if len(distinct) <= _FEW_CODES:
        return True
    if distinct[0] <= 1 and distinct[-1] <= min(1.25 * len(distinct), _LONGEST_LIST):
        return True  # a numbered list: 001, 002 and so on
    is_clock = distinct[-1] <= 2400 and (distinct % 100 < 60).all()
    # Measurements that recur fill their scale, and codes are scattered.
    steps = np.diff(distinct)
    return not (is_clock or np.median(steps) <= 2 * steps.min())
