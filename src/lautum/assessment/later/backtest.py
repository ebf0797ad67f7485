"""What predicting later rows from earlier ones cost, in two parts."""

import math
from typing import NamedTuple

import numpy as np

from lautum.outcomes import Outcome
from lautum.outcomes.intervals import standard_error
from lautum.rows import Rows
from lautum.support.arrays import Array

SCALE = 2 / 3  # of the labelled period: the part that leaves half its own length to be predicted
_FEWEST_EVENTS = 3  # on each side of the origin: rows that lack the commonest label


class Measured(NamedTuple):
    """The log of a ratio of mean losses, and its standard error."""

    value: float = 0.0
    error: float = math.inf


class Backtest(NamedTuple):
    """One model's results at one origin."""

    # On the later rows: the loss of a fit to earlier rows, over that of a fit to all periods.
    staleness: Measured
    # Of the fit to all periods: the loss on the later rows, over that on the earlier ones.
    difficulty: Measured
    scale: float  # the length of its periods, over that of the real ones
    log_risk: float = math.nan  # of the fit to all periods, at a typical site
    # The staleness to expect from the loss of the periods' effects alone, which needs no label.
    foreseen: float = 0.0


def backtest(
    outcome: Outcome, rows: Rows, later: Array, forward: Array, current: Array, scale: float
) -> Backtest:
    """Return what two sets of held-out raw predictions show, each with the offset.

    `current` has every row's by a fit to all periods, and `forward` the `later` rows' by a fit to
    the earlier ones. Each site's losses count in units of its own mean.
    """
    new = rows.take(later).regrouped()
    old = rows.take(~later).regrouped()
    events = np.array([len(one) - np.unique_counts(one.labels)[1].max() for one in (new, old)])
    if events.min() < _FEWEST_EVENTS:
        return Backtest(Measured(), Measured(), scale)
    now = np.empty(len(rows))
    now[later] = outcome.losses(new, current[later])
    now[~later] = outcome.losses(old, current[~later])
    stale = outcome.losses(new, forward)
    if not (now[later].any() and now[~later].any() and stale.any()):
        return Backtest(Measured(), Measured(), scale)
    site = np.unique_inverse(rows.domain)[1]
    unit = ((np.bincount(site, now) + now.mean()) / (np.bincount(site) + 1))[site]
    stale /= unit[later]
    after = (now / unit)[later]
    before = (now / unit)[~later]
    paired = standard_error(stale / new.mean(stale) - after / new.mean(after), new)
    paired = max(paired, 1 / events[0])
    # A few rows seldom show their tail, so each side's error is at least what the other's implies.
    errors = np.array([standard_error(v, r) / r.mean(v) for v, r in ((after, new), (before, old))])
    sizes = np.array([len(new), len(old)])
    apart = math.sqrt(np.maximum((errors**2 * sizes).max() / sizes, 0.7 / events).sum())
    # Later subjects may be followed too briefly for their loss to compare with the others'.
    if math.isnan(outcome.site_figures(new, current[later])[outcome.measures[0]]):
        apart = math.inf
    return Backtest(
        _measured(new.mean(stale) / new.mean(after), paired),
        _measured(new.mean(after) / old.mean(before), apart),
        scale,
        float(np.log(unit).mean()),
    )


def sensitivity(outcome: Outcome, rows: Rows, raw: Array) -> float:
    """Return the share by which a squared error of 1 in one output raises the loss.

    That is to second order, for predictions that are calibrated, and for an average output.
    """
    labels = outcome.loss.read(rows.y)
    loss = rows.mean(outcome.loss.value(labels, raw) - outcome.loss.least_value(labels))
    curvature = rows.mean(outcome.loss.gradient_curvature(labels, raw)[1].mean(axis=1))
    return max(curvature, 1e-100) / max(2 * loss, 1e-100)


def _measured(ratio: float, error: float) -> Measured:
    return Measured(math.log(ratio), error) if math.isfinite(ratio + error) else Measured()
