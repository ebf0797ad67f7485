"""The target's latest rows, predicted by the fit without them."""

from dataclasses import replace

import numpy as np

from lautum.assessment.later.as_of import Known, as_of, time_places
from lautum.assessment.later.backtest import SCALE, Backtest, backtest, sensitivity
from lautum.features.encoder import Encoder
from lautum.features.level_effects import LevelEffects
from lautum.fitting.averaging import Average
from lautum.fitting.fit import TargetFit
from lautum.fitting.ranges import held_left_out
from lautum.fitting.stack import features_of
from lautum.rows import Folds, Rows
from lautum.support.arrays import Array

_FEWEST_ROWS = 5  # on each side of the origin
_MOST_FOLDS = 3
_MOST_CANDIDATES = 8
_REFITTED_ROWS = 1000  # over all of a model's candidates, so that a large target refits fewer


def target_backtests(fit: TargetFit, dates: Array) -> dict[str, Backtest]:
    """Return the backtest of the model and of each baseline; none if the dates do not allow one."""
    later = _latest_third(dates)
    if not fit.can_estimate or min(later.sum(), (~later).sum()) < _FEWEST_ROWS:
        return {}
    rows = fit.target.rows
    # Folds as large as the later rows', so that having fewer rows to learn from is not put down to
    # time. A group's later rows go together, as they do in the forward fit.
    count = int(np.clip(round(1 / later.mean()), 2, _MOST_FOLDS))
    units = replace(rows, group=2 * rows.group + later)
    fold = units.dealt(count, np.random.RandomState(fit.settings.seed))
    folds = Folds([np.flatnonzero(later), *(np.flatnonzero(fold == i) for i in np.unique(fold))])
    change = _feature_change(fit, dates, later)

    def tested(raw: Array, average: Average | None) -> Backtest:
        """Return the backtest, from raw predictions in the order of the folds' rows."""
        current = np.empty((len(rows), raw.shape[1]))
        current[folds.rows[later.sum() :]] = raw[later.sum() :]
        forward = current.copy()
        lost = change @ average.weights if average else np.zeros((1, 1))
        forward[later] = raw[: later.sum()] + lost
        current, forward = (held_left_out(fit.target, r, fit.sources) for r in (current, forward))
        outcome = fit.outcome_of(average or fit.chosen)
        foreseen = sensitivity(outcome, rows, current) * (lost**2).sum(axis=1).mean()
        found = backtest(outcome, rows, later, forward[later], current, SCALE)
        return found._replace(foreseen=float(np.log1p(foreseen)))

    alone = fit.every.only(fit.every.strategy == "target_only")
    models = {"model": fit.chosen, "target_only": alone, "source_only": fit.unchanged}
    leading = {name: _leading(one) for name, one in models.items() if one}
    found = {name: tested(one.without(folds), one) for name, one in leading.items()}
    guesses = [fit.target.outcome.intercept(_without(rows, own)) for own in folds.sets]
    return found | {"constant": tested(np.repeat(guesses, folds.sizes, axis=0), None)}


def _latest_third(dates: Array) -> Array:
    """Return a mask of the rows after the date that leaves nearest a third. Ties stay together."""
    distinct, counts = np.unique_counts(dates[~np.isnan(dates)])
    origin = distinct[np.abs(np.cumsum(counts) / counts.sum() - SCALE).argmin()]
    return np.asarray(dates > origin)


def _leading(average: Average) -> Average:
    """Return the average of the few candidates of largest share, without any pooled trees."""
    count = int(np.clip(_REFITTED_ROWS // len(average.target), 1, _MOST_CANDIDATES))
    return average.only(np.argsort(np.argsort(-average.shares, kind="stable")) < count)


def _without(rows: Rows, left: Array) -> Rows:
    return rows.with_inputs(rows.inputs[:, :0]).take(np.delete(np.arange(len(rows)), left))


def _feature_change(fit: TargetFit, dates: Array, later: Array) -> Array:
    """Return how the later rows' stacked features would differ, had the sources ended earlier.

    The sources keep their lead over the target's labels, if they have one.
    """
    rows = fit.data.rows
    change = np.zeros((later.sum(), fit.stack.features.shape[1]))
    known = []
    for place in time_places(fit.data, rows, dates) if fit.sources else ():
        assert fit.sources
        first, last = (float(ends[place]) for ends in fit.sources.value_range)
        values = rows.inputs[:, place]
        origin = np.nanmax(values[dates < dates[later].min()], initial=np.nanmin(values))
        if origin < last:
            known.append(Known(place, first, origin + SCALE * max(last - np.nanmax(values), 0)))
    if not known:
        return change
    new = rows.take(later)
    inputs, held = as_of(fit.data, new, rows.take(~later), known)
    borrowed = fit.stage.source_maps()
    for name, map_ in fit.stack.maps.items():
        if not isinstance(map_, LevelEffects):  # leaving the rows out has dealt with those
            stops = name in borrowed and not isinstance(map_, Encoder)
            features = features_of(map_, new.with_inputs(held if stops else inputs))
            change[:, fit.stack.places[name]] = features - fit.stack.of(name)[later]
    return change
