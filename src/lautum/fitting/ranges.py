"""The range that predictions are held to, and the range of features that the model saw."""

import numpy as np

from lautum.features.columns import Column
from lautum.features.encoder import Encoder, rounded_outwards, value_range
from lautum.fitting.candidates import Target
from lautum.fitting.stack import FeatureMap
from lautum.sources.pooling.pool import Sources
from lautum.support.arrays import Array
from lautum.tuning import FEATURE_MARGIN, LABEL_MARGIN


def raw_limits(target: Target, sources: Sources | None) -> tuple[float, float]:
    if not target.outcome.has_dispersion:
        return -np.inf, np.inf
    rates = target.rows.rates
    low, high = _widened(target, rates.min(keepdims=True), rates.max(keepdims=True), sources)
    return float(low[0]), float(high[0])


def held_left_out(target: Target, raw: Array, sources: Sources | None) -> Array:
    """Hold each left-out prediction to the range that the other rows give, and add the offset."""
    if target.outcome.has_dispersion and len(target.rows.folds) > 1:
        rates, ends = target.rows.rates, []
        for extreme in (np.argmin, np.argmax):
            own = target.rows.group == target.rows.group[extreme(rates)]
            ends.append(np.where(own, rates[~own][extreme(rates[~own])], rates[extreme(rates)]))
        low, high = _widened(target, ends[0], ends[1], sources)
        raw = np.clip(raw, low[:, None], high[:, None])
    return np.asarray(raw + target.rows.offset[:, None])


def seen_range(
    coded: Array, columns: tuple[Column, ...], sources: Sources | None, maps: tuple[FeatureMap, ...]
) -> tuple[Array, Array]:
    """A little beyond the training values, and never beyond a limit at which a number is held."""
    low, high = value_range(coded)
    if sources:
        low, high = np.fmin(low, sources.value_range[0]), np.fmax(high, sources.value_range[1])
    margin = FEATURE_MARGIN * (high - low)
    low, high = rounded_outwards(low - margin, high + margin)
    held_low, held_high = np.full((2, len(columns)), np.nan)
    for encoder in (map_ for map_ in maps if isinstance(map_, Encoder)):
        held_low[encoder.numbers] = np.fmin(held_low[encoder.numbers], encoder.low)
        held_high[encoder.numbers] = np.fmax(held_high[encoder.numbers], encoder.high)
    numeric = np.array([column.kind != "category" for column in columns], dtype=bool)
    low, high = np.fmax(low, held_low), np.fmin(high, held_high)
    return np.where(numeric, low, np.nan), np.where(numeric, high, np.nan)


def _widened(
    target: Target, low: Array, high: Array, sources: Sources | None
) -> tuple[Array, Array]:
    if sources:
        low, high = np.fmin(low, sources.label_range[0]), np.fmax(high, sources.label_range[1])
    margin = LABEL_MARGIN * (high - low)
    return target.outcome.raw_limits(*rounded_outwards(low - margin, high + margin), target.rows)
