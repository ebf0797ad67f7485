"""The fitted model: weights on stacked features. It holds no training row."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from lautum.data.detectors.certainty import far_codes
from lautum.data.missing_codes import Codes, without_codes
from lautum.features.columns import OTHER, Column
from lautum.features.derived import Derived, TargetEncoding, with_derived
from lautum.features.folding import folded
from lautum.features.level_effects import LevelEffects
from lautum.features.novelty import Novelty
from lautum.features.scale_trees import ScaleTrees
from lautum.features.terms import ABSENT
from lautum.fitting.reference import Reference
from lautum.fitting.stack import FeatureMap, by_map, features_of, stacked
from lautum.outcomes.noise import Noise
from lautum.outcomes.outcome import Outcome
from lautum.outcomes.residuals import ResidualDistribution
from lautum.rows import Rows
from lautum.support.arrays import Array
from lautum.support.errors import InputError

_CHUNK_NUMBERS = 2_000_000


@dataclass(frozen=True)
class Prediction:
    """Predictions for new rows, with their intervals and their marks of extrapolation."""

    values: Array  # expected labels, (rows,), or class probabilities, (rows, classes)
    held: Array  # whether a prediction was held to the labels' range
    extrapolated: Array  # the same, or the row lies outside what the model saw
    interval: Array | None  # (rows, 2)
    raw: Array  # (rows, outputs)
    quantiles: Array | None = None  # (rows, those asked for)


@dataclass(frozen=True)
class Model:
    """Weights on stacked features, and what limits, marks and intervals need."""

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
    dispersion: float  # a label's interval widens as its square root
    residual_quantile: float  # of the scaled left-out residuals; NaN with too few rows
    bounds: tuple[float, float] = (-math.inf, math.inf)  # that no label passes
    novelties: tuple[Novelty, ...] = ()
    missing_codes: dict[str, tuple[float, ...]] = field(default_factory=dict)  # found at fit
    code_limits: Array | None = None  # (2, columns): a usual code beyond them is missing too
    missing_costs: Array | None = None  # a row is marked if those of its missing cells reach 1
    derived: tuple[Derived, ...] = ()  # columns that the maps take after `columns`
    residuals: ResidualDistribution | None = None  # of the scaled ones; formats 1 and 2 lack it
    scale_trees: ScaleTrees | None = None  # they take the same columns as the maps
    reference: Reference | None = None  # for `explain`; formats 1 and 2 lack it
    usual_offset: float = math.inf  # a log exposure that few rows of the fit passed

    @property
    def cell_places(self) -> set[int]:
        """Return the places of the columns whose cells it needs as they were written."""
        effects = (map_ for map_ in self.maps if isinstance(map_, LevelEffects))
        return {place for one in (*self.derived, *effects) for place in one.cell_places} - {ABSENT}

    def deriving(self, derived: tuple[Derived, ...]) -> "Model":
        """Return the model that takes the user's columns alone, and makes the others from them."""
        own = sum(not column.derived for column in self.columns)
        by_column = ("seen_low", "seen_high", "missing_shares", "code_limits", "missing_costs")
        narrowed = {name: getattr(self, name)[..., :own] for name in by_column}
        return replace(self, columns=self.columns[:own], derived=derived, **narrowed)

    def with_usual_offset(self, rows: Rows) -> "Model":
        """Return the model that knows these rows' 90th percentile of log exposure, roughly."""
        if not len(rows):
            return self
        return replace(self, usual_offset=math.ceil(4 * np.quantile(rows.offset, 0.9)) / 4)

    @property
    def noise(self) -> Noise:
        """Return what its intervals know of how far labels fall from predictions."""
        return Noise(self.confidence_level, self.dispersion, self.residual_quantile, self.residuals)

    def predict(
        self,
        rows: Rows,
        *,
        interval: bool = False,
        level: float | None = None,
        quantiles: Sequence[float] = (),
    ) -> Prediction:
        """Return the rows' predictions. Their labels are not read.

        The `interval` is at `level`, or else at the fit's. `quantiles` are probabilities.
        """
        if reason := (quantiles and self.why_no_quantiles()) or (
            interval and self.why_no_interval()
        ):
            raise InputError(reason)
        needs_spread = interval or bool(quantiles)
        count = len(rows)
        step = max(1, _CHUNK_NUMBERS // len(self.weights))
        free = np.empty((count, self.outcome.outputs))
        variance = np.zeros(count)
        log_scales = np.zeros(count)
        rows = rows.with_inputs(without_codes(rows.inputs, self.codes_in(rows.inputs)))
        cells = self.odd_cells(rows) | self.lacking_cells(rows.inputs)
        odd = np.asarray(cells.any(axis=1))
        for start in range(0, count, step):
            part = slice(start, start + step)
            some = with_derived(rows.take(part), self.derived)
            if needs_spread:
                features = stacked(self.maps, some)
                free[part] = features @ self.weights
                variance[part] = ((features @ self.spread) ** 2).sum(axis=1)
            else:
                terms = (features_of(map_, some) @ weights for map_, weights in self._folded)
                free[part] = sum(terms, self.weights[0])
            for novelty in self.novelties:
                odd[part] |= novelty.marks(some.inputs)
            if needs_spread and self.scale_trees:
                mean = self.outcome.prediction(self._held(free[part]) + some.offset[:, None])
                log_scales[part] = self.scale_trees.log_scales(some.inputs, mean)
        raw = self._held(free)
        held = (raw != free.clip(*self.bounds)).any(
            axis=1
        )  # to reach a bound is not to extrapolate
        raw += rows.offset[:, None]
        found = Prediction(self.outcome.prediction(raw), held, held | odd, None, raw)
        if not needs_spread:
            return found
        noise = self.noise._replace(log_scales=log_scales).at_level(level or self.confidence_level)
        # At k times the usual exposure, the dispersion covers only 1 / k of a rate's own variance.
        beyond = np.maximum(rows.offset - self.usual_offset, 0)
        variance -= np.expm1(-beyond) * self.outcome.rate_variance(noise)
        if interval:
            ends = self.outcome.interval(raw, variance, noise)
            found = replace(found, interval=ends.clip(*self.bounds))
        if quantiles:
            values = self.outcome.quantiles(raw, variance, noise, ndtri(quantiles))
            found = replace(found, quantiles=values.clip(*self.bounds))
        return found

    @cached_property
    def _folded(self) -> list[tuple[FeatureMap, Array]]:
        return [folded(map_, own) for map_, own in by_map(self.maps, self.weights) if own.any()]

    def _held(self, raw: Array) -> Array:
        """Return raw predictions held to the labels' bounds and range."""
        return raw.clip(*self.bounds).clip(*self.raw_limits)

    def hazards(self, prediction: Prediction, times: Any) -> Array:
        """Return the cumulative hazards of an event in time, (rows, times)."""
        return self.outcome.cumulative_hazards(prediction.raw, times)

    def why_no_interval(self) -> str | None:
        """Return why it gives no interval, or None if it gives one."""
        if (
            reason := self.outcome.noise_model.why_no_interval(self.noise)
            or self.outcome.why_no_interval()
        ):
            return reason
        if not self.spread.size:
            return (
                "Nothing shows how far the sources' model is off at this site, so there is no "
                "interval. Label some of its rows, or give the rows of several sources to the "
                "default first stage."
            )
        return None

    def why_no_quantiles(self) -> str | None:
        """Return why it gives no quantiles of a new label, or None if it gives them."""
        return self.outcome.why_no_quantiles() or self.why_no_interval()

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

    def odd_cells(self, rows: Rows) -> Array:
        """Return a mask of the numbers beyond those it saw, and of unseen categories."""
        coded = rows.inputs
        named = np.array([bool(column.categories) for column in self.columns], dtype=bool)
        unseen = named & (coded == OTHER)
        encodings = (one for one in self.derived if isinstance(one, TargetEncoding))
        terms = [term for one in encodings if one.of == "level" for term in one.terms]
        for effects in (map_ for map_ in self.maps if isinstance(map_, LevelEffects)):
            terms += [one.term for one in effects.terms]
        for place in {term.place for term in terms} - {ABSENT}:
            if self.columns[place].kind == "category":
                known = sum(term.matrix(rows).sum(axis=1) for term in terms if term.place == place)
                unseen[:, place] = (coded[:, place] == OTHER) & (known == 0)
        return np.asarray((coded < self.seen_low) | (coded > self.seen_high) | unseen)
