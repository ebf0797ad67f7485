"""Durations as pandas and Python write them, such as `3 days 04:00:00`."""

import re

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from lautum.files.cells.numbers import distinct_cells
from lautum.files.missing_values import MissingMarks

_DURATION = re.compile(
    r"(?:(-?\d{1,9}) days?,? ?\+?)?(?:(\d\d?):(\d\d):(\d\d(?:\.\d+)?))?", re.ASCII
)
_SECONDS = np.array([86_400, 3_600, 60, 1])


def written_days(
    cells: pa.Array, missing: MissingMarks, *, known: bool
) -> NDArray[np.float64] | None:
    """Return the cells as days, or None unless all are durations.

    `4:00:00` may be a time of day, unless the column is `known` to hold durations.
    """
    distinct, index = distinct_cells(cells)
    days = np.full(len(distinct), np.nan)
    for i, cell in enumerate(distinct):
        if missing.among_values(cell):
            continue
        if (match := _DURATION.fullmatch(cell.strip())) is None:
            return None
        known = known or match[1] is not None
        days[i] = np.array(match.groups("0"), float) @ _SECONDS / _SECONDS[0]
    return days[index] if known else None
