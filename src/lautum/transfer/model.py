"""The fitted model: weights on stacked features. It holds no training row."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtri

from lautum.data.detectors.columns import emptied_columns
from lautum.features.columns import OTHER, Column
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.transfer.stack import FeatureMap, stacked
from lautum.transfer.tasks import Rows, Task

_CHUNK_NUMBERS = 2_000_000


@dataclass(frozen=True)
class Prediction:
    values: Array  # expected labels, (rows,), or class probabilities, (rows, classes)
    held: Array  # whether a prediction was held to the labels' range
    outside: Array  # whether a row lies outside what the model saw
    interval: Array | None  # (rows, 2)
    emptied: tuple[str, ...]  # columns with no value in any row, unlike at fit


@dataclass(frozen=True)
class Model:
    task: Task
    columns: tuple[Column, ...]
    maps: tuple[FeatureMap, ...]
    weights: Array  # (1 + the maps' widths, outputs)
    spread: Array  # (the same, draws): |features @ spread|^2 is a raw prediction's variance
    raw_limits: tuple[float, float]  # before the exposure is added
    seen_low: Array  # of each column; NaN where there is no range
    seen_high: Array
    gap_shares: Array  # of each column, among the target's rows
    level: float
    dispersion: float
    residual_quantile: float  # of the scaled left-out residuals; NaN with too few rows

    def predict(self, rows: Rows, *, interval: bool = False) -> Prediction:
        """The rows' labels are not read."""
        if interval and (reason := self.why_no_interval()):
            raise InputError(reason)
        count, step = len(rows.coded), max(1, _CHUNK_NUMBERS // len(self.weights))
        free, variance = np.empty((count, self.task.outputs)), np.zeros(count)
        for start in range(0, count, step):
            part = slice(start, start + step)
            features = stacked(self.maps, rows.coded[part], rows.staged[part])
            free[part] = features @ self.weights
            if interval:
                variance[part] = ((features @ self.spread) ** 2).sum(axis=1)
        raw = np.clip(free, *self.raw_limits)
        held = (raw != free).any(axis=1)
        raw += rows.log_exposure[:, None]
        ends = self._interval(raw[:, 0], variance) if interval else None
        emptied = tuple(self.columns[i].name for i in emptied_columns(rows.coded, self.gap_shares))
        return Prediction(self.task.prediction(raw), held, self._outside(rows.coded), ends, emptied)

    def why_no_interval(self) -> str | None:
        if self.task.classes > 2:
            return f"Intervals are given for two classes, and this model has {self.task.classes}."
        if self.task.has_dispersion and math.isnan(self.residual_quantile):
            return (
                f"An interval at level {self.level:g} needs at least {rows_needed(self.level)} "
                "target rows whose labels vary. Label more rows, or fit with a lower level."
            )
        return None

    def _interval(self, raw: Array, variance: Array) -> Array:
        sides = np.array([-1.0, 1.0])
        if self.task.classes:
            half = ndtri((1 + self.level) / 2) * np.sqrt(variance)
            return np.asarray(expit(raw[:, None] + half[:, None] * sides))
        centre, scale = stabilised(
            self.task, self.task.prediction(raw[:, None]), self.dispersion, variance
        )
        ends = centre[:, None] + self.residual_quantile * scale[:, None] * sides
        return np.asarray(np.maximum(ends, 0) ** 2 if self.task.name == "count" else ends)

    def _outside(self, coded: Array) -> Array:
        beyond = (coded < self.seen_low) | (coded > self.seen_high)
        named = np.array([bool(column.levels) for column in self.columns], dtype=bool)
        return np.asarray(beyond.any(axis=1) | (coded[:, named] == OTHER).any(axis=1))


def stabilised(
    task: Task, mean: Array, dispersion: Array | float, variance: Array
) -> tuple[Array, Array]:
    """A new label's centre and spread, on a scale where its noise is even: for counts, the root."""
    if task.name == "count":
        return np.sqrt(mean), np.sqrt(dispersion + mean * variance) / 2
    return mean, np.sqrt(dispersion + variance)


def rows_needed(level: float) -> int:
    """The fewest rows among which the ceil(level (m + 1))-th smallest residual exists."""
    return max(3, math.ceil(level / (1 - level) - 1e-9))
