"""When rows were observed, and the period that they span."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lautum.data.dataset import Dataset
from lautum.rows import Rows
from lautum.support.arrays import Array

FOLLOWING = 0.5  # the length of the period that the figures are for, over the labelled one's
_STRAY = 0.02  # the share of early rows that may lie far before the others


@dataclass(frozen=True)
class Dates:
    """Each row's date, by its position in X; NaN where it is missing."""

    values: Array
    in_days: bool  # since 1970; otherwise they are the user's own numbers, such as years

    def of(self, rows: Rows) -> Array:
        return np.asarray(self.values[rows.position])

    def labelled_period(self, data: Dataset) -> "Period":
        """Return the period of the target's labels or, if it has none, of the sources'."""
        every = self.of(data.rows)
        step = float(np.median(np.diff(np.unique(every[~np.isnan(every)]))))
        return Period.spanning(every[data.is_target] if data.is_target.any() else every, step)


@dataclass(frozen=True)
class Period:
    """The dates after `end - length`, up to `end`."""

    end: float
    length: float
    step: float  # the dates' resolution

    @classmethod
    def spanning(cls, dates: Array, step: float) -> Self:
        """Return the period of these dates, some of which must be known."""
        first = float(np.nanquantile(dates, _STRAY, method="lower"))
        last = float(np.nanmax(dates))
        return cls(last, last - first + step, step)

    @property
    def start(self) -> float:
        return self.end - self.length

    @property
    def following(self) -> float:
        """Return the length of the following period, which holds at least one date."""
        return max(FOLLOWING * self.length, self.step)
