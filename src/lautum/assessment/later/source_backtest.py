"""The sources' later rows, predicted by a quick model of their earlier ones, at rolling origins."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lautum.assessment.later.as_of import Known, as_of, time_places
from lautum.assessment.later.backtest import Backtest, backtest
from lautum.assessment.later.periods import FOLLOWING, Dates, Period
from lautum.assessment.later.quick_model import Predictor, QuickModel, corrected
from lautum.data.dataset import Dataset
from lautum.features.encoder import value_range
from lautum.rows import Rows
from lautum.support.arrays import Array

_ORIGINS = 2
_MOST_ROWS = 1200  # in each set that is fitted to or scored
_FEWEST_ROWS = 20  # the same
_FEWEST_OF_A_SITE = 15  # on each side of the origin, for it to get a correction of its own


class Split(NamedTuple):
    """The dates of one backtest. Each stands for one of the real fit's."""

    start: float  # of the target's labels
    origin: float  # their end
    known: float  # the end of the sources'
    end: float  # of the following period
    scale: float


def source_backtests(
    data: Dataset, dates: Dates, labelled: Period, *, trees: bool, seed: int
) -> list[dict[str, Backtest]]:
    """Return the backtests of the model and the constant guess, at each origin that rows allow."""
    if not data.source_names:
        return []
    rows = data.source_rows()
    when = dates.of(rows)
    if np.isnan(when).all():
        return []
    held_out = rows.dealt(2, np.random.RandomState(seed)) == 0
    found = (
        _at_origin(data, rows, when, held_out, split, trees, seed)
        for split in _splits(when[~np.isnan(when)], labelled)
    )
    return list(filter(None, found))


def _splits(when: Array, labelled: Period) -> Iterator[Split]:
    """Yield splits that are laid out as the real fit is, shrunk to fit in the sources' period."""
    sources = Period.spanning(when, labelled.step)
    lead = float(np.clip(sources.end - labelled.end, -labelled.length, labelled.following))
    needed = (1 + FOLLOWING) * labelled.length + max(-lead, 0) / 2
    # Sources that cover the following period show it as it is.
    end = min(sources.end, max(labelled.end + labelled.following, sources.start + needed))
    for _ in range(_ORIGINS):
        scale = min((end - sources.start) / needed, 1.0)
        before = when[when <= end - max(scale * labelled.following, 0.999 * labelled.step)]
        if scale <= 0 or not len(before):
            return
        origin = float(before.max())
        yield Split(origin - scale * labelled.length, origin, origin + scale * lead, end, scale)
        end = origin


def _at_origin(
    data: Dataset, rows: Rows, when: Array, held_out: Array, split: Split, trees: bool, seed: int
) -> dict[str, Backtest]:
    """Return the backtests at one origin, or none with too few rows."""
    rng = np.random.RandomState(seed)

    def some(mask: Array, most: int = _MOST_ROWS) -> Array:
        return np.sort(rng.permutation(np.flatnonzero(mask))[:most])

    window = (when > split.start) & (when <= split.origin)
    later = (when > split.origin) & (when <= split.end)
    past = some(~held_out & (when <= split.known))
    old = some(held_out & window)
    new = some(held_out & later)
    labels = some(~held_out & window)
    if min(map(len, (past, old, new, labels))) < _FEWEST_ROWS:
        return {}
    sizes = [np.bincount(rows.domain[at], minlength=len(data.source_names)) for at in (labels, new)]
    site = np.where(np.minimum(*sizes) >= _FEWEST_OF_A_SITE, np.arange(len(sizes[0])) + 1, 0)
    rows = replace(rows, domain=site[rows.domain])

    # The fits to all periods get as many rows, so that only the rows' dates differ.
    lag = max(split.origin - split.known, 0)  # sources that end early lag behind those too
    every = rows.take(some(~held_out & (when <= split.end - lag), len(past)))
    all_labels = rows.take(some(~held_out & (window | later), len(labels)))
    earlier = rows.take(past)
    own_labels = rows.take(labels)
    tested = rows.take(np.append(old, new))
    is_later = np.arange(len(tested)) >= len(old)
    places = time_places(data, tested, when[np.append(old, new)])
    stale = _predictor(data, earlier, places, trees, seed)
    fresh = _predictor(data, every, places, trees, seed)
    outcome = data.outcome
    guess = outcome.intercept(own_labels)

    def tested_with(before: Predictor, now: Predictor) -> Backtest:
        forward = corrected(outcome, before, own_labels, tested.take(is_later))
        current = corrected(outcome, now, all_labels, tested)
        return backtest(outcome, tested, is_later, forward, current, split.scale)

    def constant(some: Rows) -> Array:
        return np.tile(guess, (len(some), 1))

    return {"model": tested_with(stale, fresh), "constant": tested_with(constant, constant)}


def _predictor(data: Dataset, rows: Rows, places: list[int], trees: bool, seed: int) -> Predictor:
    """Return the raw predictions of a quick model of these rows, which knows no later period."""
    model = QuickModel(data.outcome, data.columns, rows, trees=trees, seed=seed)
    low, high = value_range(rows.inputs[:, places])
    known = list(map(Known, places, low, high))
    return lambda new: model.raw(as_of(data, new, rows, known)[0])
