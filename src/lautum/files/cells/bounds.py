"""Censored values among numbers, such as `>90`, `<0.01` and `65+`."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lautum.files.cells.numbers import distinct_cells, plain_characters, read_number
from lautum.files.source import Mask

_SIGN_FIRST = re.compile(r"(<=|>=|=<|=>|[<>≤≥]) *(.+)")
_PLUS_LAST = re.compile(r"(\d[\d.,]*) ?\+")
_STRICT = {"<": -0.5, ">": 0.5}


@dataclass(frozen=True)
class Bounds:
    """The rows of a column that hold a bound such as `>90`, and the numbers to read there."""

    rows: Mask
    cells: pa.Array  # the whole column, with each bound's limit in its place
    # Half of the last digit, so that `>2` stays apart from 2. It is 0 for `>=2`.
    excess: NDArray[np.float64]


def find_bounds(cells: pa.Array, words: Mask, *, plus: bool) -> Bounds:
    """Return the bounds among the cells marked as `words`. `plus` admits the form `65+`."""
    distinct, index = distinct_cells(pc.if_else(words, cells, None))
    limits: list[str | None] = [None] * len(distinct)
    excess = np.zeros(len(distinct))
    for i, cell in enumerate(map(plain_characters, distinct)):
        if (match := _SIGN_FIRST.fullmatch(cell)) and (limit := read_number(match[2])):
            limits[i] = match[2]
            excess[i] = _STRICT.get(match[1], 0.0) * _last_digit(limit.value)
        elif plus and (match := _PLUS_LAST.fullmatch(cell)) and read_number(match[1]):
            limits[i] = match[1]
    found = pa.array(limits, cells.type).take(index)
    return Bounds(np.asarray(found.is_valid()), pc.coalesce(found, cells), excess[index])


def _last_digit(value: float) -> float:
    """Return the value of a 1 in the last decimal place: 1 for 90, and 0.01 for 0.05."""
    return float(10.0 ** -len(np.format_float_positional(value).partition(".")[2]))
