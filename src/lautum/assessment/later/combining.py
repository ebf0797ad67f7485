"""One law for a model's cost of time, from the sources' backtests and then the target's."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from lautum import tuning
from lautum.assessment.later.backtest import SCALE, Backtest, Measured
from lautum.assessment.later.record import LogRatio

Backtests = Mapping[str, Backtest]  # by the name of the model or baseline

_GRID = np.linspace(-4, 6, 2001)
_NONE = Backtest(Measured(), Measured(), SCALE)


def combined(
    name: str, origins: Sequence[Backtests], target: Backtests, laws: tuning.Drifts
) -> LogRatio:
    """Return the named model's cost on the following period. With no backtest, it is the prior."""
    own = target.get(name, _NONE)
    theirs = [_converted(name, one, target) for one in origins]
    if not origins and own.foreseen > tuning.ORIGINS_APART:  # as for saved sources
        theirs = [_NONE._replace(staleness=Measured(own.foreseen, tuning.ORIGINS_APART))]
    stale = _part([(one.staleness, one.scale) for one in theirs], own.staleness, laws.staleness)
    hard = _part([(one.difficulty, one.scale) for one in theirs], own.difficulty, laws.difficulty)
    deviation = math.hypot(stale.deviation, hard.deviation, laws.unseen)
    return LogRatio(max(stale.mean, 0.0) + hard.mean, deviation)


def _converted(name: str, sources: Backtests, target: Backtests) -> Backtest:
    """Return the sources' backtest as it would be for the target's model of this name.

    Time adds to their losses alike, in units of the constant guess's. So it costs a model more, in
    proportion, the more that model explains.
    """
    if name == "constant":
        return sources[name]
    quick = sources["model"]
    theirs = quick.log_risk - sources["constant"].log_risk
    ours = target.get(name, _NONE).log_risk - target.get("constant", _NONE).log_risk
    factor = min(math.exp(np.nan_to_num(min(theirs, 0) - ours)), tuning.MOST_DRIFT_FACTOR)
    return quick._replace(
        staleness=_times(factor, quick.staleness), difficulty=_times(factor, quick.difficulty)
    )


def _part(
    origins: Sequence[tuple[Measured, float]], target: Measured, law: tuning.Drift
) -> LogRatio:
    """Return one part of the cost. Each of the sources' figures comes with its periods' scale."""
    sources = _pooled([_times((SCALE / scale) ** law.growth, one) for one, scale in origins])
    shared = _updated(0.0, law.usual, sources)
    doubt = shared.error / math.sqrt(2)  # the scale of the t law with that deviation
    apart = math.hypot(doubt, law.sites_apart, tuning.DRIFT_APART * shared.value)
    luck = law.origin_luck * shared.value
    target = target._replace(error=math.hypot(tuning.WIDENING * target.error, luck))
    mean, error = _times(law.carried, _updated(shared.value, apart, target))
    return LogRatio(mean, math.hypot(error, law.luck * math.expm1(-abs(mean))))


def _times(factor: float, ratio: Measured) -> Measured:
    """Return the log ratio whose excess over 1 is `factor` times as large, and likewise a fall."""
    excess = factor * math.expm1(abs(ratio.value))
    slope = (excess + factor) / (excess + 1)
    return Measured(math.copysign(math.log1p(excess), ratio.value), slope * ratio.error)


def _pooled(origins: Sequence[Measured]) -> Measured:
    """Return the origins' mean by inverse variance, with an error no less than their spread."""
    known = [one for one in origins if math.isfinite(one.error)]
    if not known:
        return Measured()
    values, errors = np.array(known).T
    weights = 1 / (errors**2 + tuning.ORIGINS_APART**2)
    mean = np.average(values, weights=weights)
    between = np.average((values - mean) ** 2, weights=weights)
    within = np.average(errors**2, weights=weights) / len(known)
    return Measured(float(mean), math.sqrt(max(within, between)))


def _updated(centre: float, scale: float, seen: Measured) -> Measured:
    """Return the posterior's mean and deviation, under Student's t with 4 degrees of freedom.

    Its tails let a clear drift overrule the prior.
    """
    logs = -2.5 * np.log1p(((_GRID - centre) / scale) ** 2 / 4)
    logs -= ((_GRID - seen.value) / max(seen.error, 0.01)) ** 2 / 2
    weights = np.exp(logs - logs.max())
    mean = np.average(_GRID, weights=weights)
    return Measured(float(mean), math.sqrt(np.average((_GRID - mean) ** 2, weights=weights)))
