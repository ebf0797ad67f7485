"""The range that predictions are held to, and the range of features that the model saw."""

import numpy as np

from lautum.features.columns import Column
from lautum.features.encoder import Encoder, rounded_outwards, value_range
from lautum.support.arrays import Array
from lautum.transfer.candidates import Target
from lautum.transfer.sources import Sources
from lautum.transfer.stack import FeatureMap

LABEL_MARGIN = 0.25  # of the labels' range, each way
_FEATURE_MARGIN = 0.1


def raw_limits(target: Target, sources: Sources | None) -> tuple[float, float]:
    if not target.task.has_dispersion:
        return -np.inf, np.inf
    rates = target.labels / np.exp(target.log_exposure)
    low, high = _widened(target, rates.min(keepdims=True), rates.max(keepdims=True), sources)
    return float(low[0]), float(high[0])


def held_left_out(target: Target, raw: Array, sources: Sources | None) -> Array:
    """Hold each left-out prediction to the range that the other rows give, and add the exposure."""
    if target.task.has_dispersion and len(target.folds.sets) > 1:
        rates, ends = target.labels / np.exp(target.log_exposure), []
        for extreme in (np.argmin, np.argmax):
            own = target.groups == target.groups[extreme(rates)]
            ends.append(np.where(own, rates[~own][extreme(rates[~own])], rates[extreme(rates)]))
        low, high = _widened(target, ends[0], ends[1], sources)
        raw = np.clip(raw, low[:, None], high[:, None])
    return np.asarray(raw + target.log_exposure[:, None])


def seen_range(
    coded: Array, columns: tuple[Column, ...], sources: Sources | None, maps: tuple[FeatureMap, ...]
) -> tuple[Array, Array]:
    """A little beyond the training values, and never beyond a limit at which a number is held."""
    low, high = value_range(coded)
    if sources:
        low, high = np.fmin(low, sources.value_range[0]), np.fmax(high, sources.value_range[1])
    margin = _FEATURE_MARGIN * (high - low)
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
    low, high = rounded_outwards(low - margin, high + margin)
    if target.task.name == "regression":
        return low, high
    floor = 1e-3 * np.exp(target.task.constant(target.labels, target.log_exposure[:, None]))
    return np.log(np.maximum(low, rounded_outwards(floor, 2 * floor)[0])), np.log(
        np.maximum(high, floor)
    )
