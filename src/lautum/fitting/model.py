"""The fitted model: weights on stacked features. It holds no training row."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lautum.data.detectors.certainty import far_codes
from lautum.data.missing_codes import Codes, without_codes
from lautum.features.columns import OTHER, Column
from lautum.features.novelty import Novelty
from lautum.fitting.stack import FeatureMap, stacked
from lautum.outcomes.intervals import rows_needed
from lautum.outcomes.outcome import Noise, Outcome
from lautum.rows import Rows
from lautum.support.arrays import Array
from lautum.support.errors import InputError

_CHUNK_NUMBERS = 2_000_000


@dataclass(frozen=True)
class Prediction:
    values: Array  # expected labels, (rows,), or class probabilities, (rows, classes)
    held: Array  # whether a prediction was held to the labels' range
    extrapolated: Array  # the same, or the row lies outside what the model saw
    interval: Array | None  # (rows, 2)
    raw: Array  # (rows, outputs)


@dataclass(frozen=True)
class Model:
    outcome: Outcome
    columns: tuple[Column, ...]
    maps: tuple[FeatureMap, ...]
    weights: Array  # (1 + the maps' widths, outputs)
    spread: Array  # (the same, draws): |features @ spread|^2 is a raw prediction's variance
    raw_limits: tuple[float, float]  # before the offset is added
    seen_low: Array  # of each column; NaN where there is no range
    seen_high: Array
    missing_shares: Array  # of each column, among the target's rows
    confidence_level: float
    dispersion: float
    residual_quantile: float  # of the scaled left-out residuals; NaN with too few rows
    bounds: tuple[float, float] = (-math.inf, math.inf)  # that no label passes
    novelties: tuple[Novelty, ...] = ()
    missing_codes: dict[str, tuple[float, ...]] = field(default_factory=dict)  # found at fit
    code_limits: Array | None = None  # (2, columns): a usual code beyond them is missing too
    missing_costs: Array | None = None  # a row is marked if those of its missing cells reach 1

    def predict(self, rows: Rows, *, interval: bool = False) -> Prediction:
        """The rows' labels are not read."""
        if interval and (reason := self.why_no_interval()):
            raise InputError(reason)
        count = len(rows)
        step = max(1, _CHUNK_NUMBERS // len(self.weights))
        free = np.empty((count, self.outcome.outputs))
        variance = np.zeros(count)
        rows = rows.with_inputs(without_codes(rows.inputs, self.codes_in(rows.inputs)))
        cells = self.odd_cells(rows.inputs) | self.lacking_cells(rows.inputs)
        odd = np.asarray(cells.any(axis=1))
        for start in range(0, count, step):
            part = slice(start, start + step)
            features = stacked(self.maps, rows.take(part))
            free[part] = features @ self.weights
            for novelty in self.novelties:
                odd[part] |= novelty.marks(rows.inputs[part])
            if interval:
                variance[part] = ((features @ self.spread) ** 2).sum(axis=1)
        free = free.clip(*self.bounds)  # to reach a bound is not to extrapolate
        raw = np.clip(free, *self.raw_limits)
        held = (raw != free).any(axis=1)
        raw += rows.offset[:, None]
        noise = Noise(self.confidence_level, self.dispersion, self.residual_quantile)
        ends = self.outcome.interval(raw, variance, noise).clip(*self.bounds) if interval else None
        return Prediction(self.outcome.prediction(raw), held, held | odd, ends, raw)

    def hazards(self, prediction: Prediction, times: Any) -> Array:
        """(rows, times): the cumulative hazards of an event in time."""
        if (baseline := self.outcome.baseline) is None:
            raise InputError("This model predicts no event in time, so it has no risk at a time.")
        times = np.atleast_1d(np.asarray(times, dtype=float))
        if times.ndim > 1 or not np.all((times >= 0) & (times <= baseline.horizon * (1 + 1e-9))):
            raise InputError(
                f"Give a list of times from 0 up to the horizon, {baseline.horizon:g}. For later "
                "ones, fit with a later horizon (--horizon)."
            )
        return np.asarray(np.exp(np.minimum(prediction.raw, 700)) * baseline.at(times))

    def why_no_interval(self) -> str | None:
        if self.outcome.has_dispersion and math.isnan(self.residual_quantile):
            return (
                f"An interval at level {self.confidence_level:g} needs at least "
                f"{rows_needed(self.confidence_level)} target rows whose labels vary. "
                "Label more rows, or fit with a lower level."
            )
        if reason := self.outcome.why_no_interval():
            return reason
        if not self.spread.size:
            return (
                "Nothing shows how far the sources' model is off at this site, so there is no "
                "interval. Label some of its rows, or give the rows of several sources."
            )
        return None

    def codes_in(self, coded: Array) -> Codes:
        """Return the missing-value codes that new rows hold. No row depends on the others."""
        if self.code_limits is None:
            return {}
        is_date = np.array([column.kind == "date" for column in self.columns], dtype=bool)
        found = far_codes(coded, self.code_limits, is_date)
        for i, column in enumerate(self.columns):
            known = self.missing_codes.get(column.name, ())
            if held := [code for code in known if (coded[:, i] == code).any()]:
                found[i] = sorted({*held, *found.get(i, ())})
        return found

    def lacking_cells(self, coded: Array) -> Array:
        """Return the missing cells for which a row is marked.

        Those are in columns that matter and were never empty at fit, or make up a whole row.
        """
        if self.missing_costs is None:
            return np.zeros(coded.shape, dtype=bool)
        missing = np.isnan(coded)
        costly = (missing @ self.missing_costs >= 1)[:, None] & (self.missing_costs > 0)
        return np.asarray(missing & (costly | missing.all(axis=1, keepdims=True)))

    def odd_cells(self, coded: Array) -> Array:
        """Numbers beyond those that the model saw, and categories that it did not see."""
        named = np.array([bool(column.categories) for column in self.columns], dtype=bool)
        beyond = (coded < self.seen_low) | (coded > self.seen_high)
        return np.asarray(beyond | (named & (coded == OTHER)))
