"""Coding a few rows cell by cell, where pandas would spend far longer on each column."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from lautum.features.columns import Column
from lautum.support.arrays import Array
from lautum.support.missing_marks import is_missing_mark

MOST_ROWS = 200
_NUMBERS = (float, int, bool, np.float64, np.int64)


class PlainCells:
    """The codes of numbers, and of categories that are written exactly as the model has them."""

    def __init__(self, columns: Sequence[Column], skipped: set[int]) -> None:
        """The columns at the `skipped` places are never plain."""
        self.columns = columns
        self.codes: dict[int, dict[str, float] | None] = {}
        for i, column in enumerate(columns):
            if column.kind == "number" and not column.order and i not in skipped:
                self.codes[i] = None
            elif column.kind == "category" and i not in skipped:
                named = enumerate(column.categories)
                self.codes[i] = {text: float(j) for j, text in named if not is_missing_mark(text)}

    def code(self, frame: pd.DataFrame) -> tuple[Array, list[int]]:
        """Return the matrix of codes, and the places of the columns that are yet to be filled."""
        coded = np.empty((len(frame), len(self.columns)))
        cells = dict(zip(frame.columns.tolist(), frame.to_numpy(object).T.tolist(), strict=True))
        others = []
        for i, column in enumerate(self.columns):
            found: list[float | None] = [None]
            if i in self.codes:
                found = [_code(cell, self.codes[i]) for cell in cells[column.name]]
            if None in found:
                others.append(i)
            else:
                coded[:, i] = found
        return coded, others


def _code(cell: object, categories: dict[str, float] | None) -> float | None:
    """Return a cell's code, NaN if it is missing, or None if it needs the full reader."""
    if cell is None or cell is pd.NA or (isinstance(cell, float) and math.isnan(cell)):
        return math.nan
    if categories is not None:
        return categories.get(str(cell)) if type(cell) in (str, int) else None
    return float(cell) if isinstance(cell, _NUMBERS) and math.isfinite(cell) else None
