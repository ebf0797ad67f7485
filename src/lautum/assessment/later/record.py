"""The record of what time costs, which an assessment keeps."""

import math
from dataclasses import dataclass
from typing import Literal

Whose = Literal["target", "sources"]


@dataclass(frozen=True)
class LogRatio:
    """A normal law for the log of (mean loss on later rows / on rows like the labelled ones)."""

    mean: float
    deviation: float

    @property
    def expected(self) -> float:
        """Return the mean of the ratio itself."""
        return math.exp(self.mean + self.deviation**2 / 2)


@dataclass(frozen=True, kw_only=True)
class TimeCost:
    """What time costs each model, in the task's first measure."""

    model: LogRatio
    constant: LogRatio
    target_only: LogRatio
    source_only: LogRatio
    raw_error: float  # the deviation of the error that time adds to a raw prediction
    period: float  # the length of the following period: in days, or else in the dates' own units
    in_days: bool
    backtests: list[Whose]  # whose rows showed it, if any

    def of(self, name: str) -> LogRatio:
        """Return the cost to "model", or to the baseline of that name."""
        cost: LogRatio = getattr(self, name)
        return cost
