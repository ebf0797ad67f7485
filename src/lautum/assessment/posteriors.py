"""Posteriors for a model's gain over a baseline, and for how well it ranks.

The prior comes from the left-out sources, with some mass for a target that is unlike them all. The
likelihood comes from the target's left-out rows.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import stats

from lautum import tuning
from lautum.outcomes.intervals import Estimate
from lautum.sources.differences.gains import HeldOutFigures
from lautum.support.arrays import Array

_GRID = np.sinh(np.linspace(-7, 7, 1201))  # in standard errors: fine near the estimate, and wide
_PRIOR_DEGREES = 4
_RANK_DEGREES = 10
_MOST_LOG_ODDS = 8.0  # so that the paired losses can always overrule


class Component(NamedTuple):
    """One Student's t in a mixture."""

    mass: float
    centre: float
    scale: float


@dataclass(frozen=True)
class Posterior:
    """A distribution, as its cumulative probabilities at rising values."""

    values: Array
    cumulative: Array

    def below(self, value: float) -> float:
        """Return the probability of a lower value."""
        return float(np.interp(value, self.values, self.cumulative))

    def quantile(self, share: float) -> float:
        return float(np.interp(share, self.cumulative, self.values))

    def estimate(self, level: float) -> Estimate:
        """Return the median, and the central interval at this level."""
        return Estimate(*map(self.quantile, (0.5, (1 - level) / 2, (1 + level) / 2)))

    def plus(self, mean: float, deviation: float) -> "Posterior":
        """Return the distribution of its sum with an independent normal variable."""
        shares = (np.arange(200) + 0.5) / 200
        own = np.interp(shares, self.cumulative, self.values)
        sums = np.sort(
            np.ravel(own[:, None] + stats.norm.ppf(shares[2::5], mean, deviation or 1e-9))
        )
        return Posterior(sums, (np.arange(len(sums)) + 0.5) / len(sums))


def gain_posterior(
    baseline: str,
    observed: tuple[float, float],
    units: float,
    held_out: HeldOutFigures | None,
    log_odds: tuple[float, float] = (0.0, 0.0),
) -> Posterior:
    """Return the posterior of the log of the model's loss on new rows over the baseline's.

    `observed` is that of so many left-out `units`, and its standard error. `log_odds` are added to
    those of a gain like the sources', and of any other gain, against none.
    """
    usual = tuning.GAINS[baseline]
    # Leaving rows out tracks the procedure's average gain better than this one model's.
    error = math.hypot(usual.widening * observed[1], usual.luck / units)
    alike, other = np.exp(np.clip(log_odds, -_MOST_LOG_ODDS, _MOST_LOG_ODDS))
    prior = [
        Component(usual.idle, usual.cost / units, 1 / units),
        Component(other * (1 - usual.idle), *usual.anything),
    ]
    if held_out:
        size = abs(float(np.median(held_out.values)))
        unlike = usual.unlike[len(held_out.values) > 1]
        apart = tuning.GAINS_APART + tuning.GAINS_APART_SHARE * size
        like = like_the_sources(held_out.values, held_out.errors, apart)
        prior.append(Component(alike * (1 - unlike) / unlike, *like))
    return _posterior(observed[0], error, units - 1, prior)


def rank_posterior(
    observed: tuple[float, float], units: float, held_out: HeldOutFigures
) -> Posterior:
    """Return the posterior of a share of pairs, given the arcsine of its root and that's error."""
    centre, scale = like_the_sources(held_out.values, held_out.errors, tuning.RANKS_APART)
    like = Component(1 - tuning.RANKS_UNLIKE, centre, math.hypot(scale, tuning.RANKS_TARGET_APART))
    unlike = Component(tuning.RANKS_UNLIKE, np.pi / 4 + 0.1, 0.2)
    found = _posterior(*observed, _RANK_DEGREES, [like, unlike])
    found = found.plus(0.0, tuning.RANKS_LUCK * min(1, 80 / units) ** 0.5)
    return Posterior(np.sin(found.values.clip(0, np.pi / 2)) ** 2, found.cumulative)


def like_the_sources(values: Array, errors: Array, apart: float) -> tuple[float, float]:
    """Return a new site's centre and scale, by a random-effects meta-analysis of the others.

    `errors` are the standard errors of their `values`. `apart` is a guess at the deviation between
    sites, which counts as a few sites more.
    """
    count = len(values)
    variances = errors**2
    between = apart**2
    for _ in range(5):
        weights = 1 / (between + variances)
        centre = np.average(values, weights=weights)
        excess = np.average((values - centre) ** 2 - variances, weights=weights)
        guessed = tuning.SITES_APART_WORTH * apart**2
        between = (guessed + count * max(excess, 0)) / (tuning.SITES_APART_WORTH + count - 1)
    return float(centre), math.sqrt(between + 1 / weights.sum())


def _posterior(observed: float, error: float, degrees: float, prior: list[Component]) -> Posterior:
    values = observed + error * _GRID
    density = sum(
        one.mass * stats.t.pdf(values, _PRIOR_DEGREES, one.centre, one.scale) for one in prior
    )
    weights = density * stats.t.pdf(_GRID, max(degrees, 1)) * np.gradient(_GRID)
    return Posterior(values, (np.cumsum(weights) - weights / 2) / weights.sum())
