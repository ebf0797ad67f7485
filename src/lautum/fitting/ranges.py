"""The range that predictions are held to."""

import numpy as np

from lautum.features.encoder import rounded_outwards
from lautum.fitting.candidates import Target
from lautum.outcomes import Outcome
from lautum.sources.pooling.pool import Sources
from lautum.sources.site import piled_ends
from lautum.support.arrays import Array
from lautum.tuning import LABEL_MARGIN


def raw_limits(target: Target, sources: Sources | None) -> tuple[float, float]:
    """Return limits on a raw prediction, from the labels' widened range; infinite if none."""
    rates = target.rows.rates
    low, high = _widened(target, rates.min(keepdims=True), rates.max(keepdims=True), sources)
    return float(low[0]), float(high[0])


def label_bounds(target: Target, sources: Sources | None) -> tuple[float, float]:
    """Return the bounds, such as 0 and 100, that the target's and the sources' labels respect."""
    return bounds_of(target.outcome, target.rows.labels, sources)


def bounds_of(outcome: Outcome, labels: Array, sources: Sources | None) -> tuple[float, float]:
    """Return the bounds that these labels and the sources' all respect; infinite if none."""
    rows = len(labels)
    least = labels.min(initial=np.inf)
    most = labels.max(initial=-np.inf)
    piles = list(piled_ends(labels)) if rows else []
    if sources and sources.labels_seen:
        least = np.fmin(least, sources.label_range[0])
        most = np.fmax(most, sources.label_range[1])
        piles += sources.label_piles
        rows += sources.labels_seen
    return outcome.link_scale.bounds(least, most, piles, rows)


def held_left_out(target: Target, raw: Array, sources: Sources | None) -> Array:
    """Return left-out raw predictions held to the other rows' range, plus the offset."""
    if len(target.rows.folds) > 1:
        rates = target.rows.rates
        ends = []
        for extreme in (np.argmin, np.argmax):
            own = target.rows.group == target.rows.group[extreme(rates)]
            ends.append(np.where(own, rates[~own][extreme(rates[~own])], rates[extreme(rates)]))
        low, high = _widened(target, ends[0], ends[1], sources)
        raw = np.clip(raw, low[:, None], high[:, None]).clip(*label_bounds(target, sources))
    return np.asarray(raw + target.rows.offset[:, None])


def _widened(
    target: Target, low: Array, high: Array, sources: Sources | None
) -> tuple[Array, Array]:
    """Return raw limits from a range of rates, joined with the sources', widened and rounded."""
    if sources:
        low = np.fmin(low, sources.label_range[0])
        high = np.fmax(high, sources.label_range[1])
    margin = LABEL_MARGIN * (high - low)
    return target.outcome.raw_limits(*rounded_outwards(low - margin, high + margin), target.rows)
