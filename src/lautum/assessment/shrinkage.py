"""A shrinkage estimate of each loss, from the metrics of the held-out source sites.

The sources' mean losses give a prior for the log of the target's. Their rows' losses show how far
the mean of a few rows may stray, tail included, which the target's own few rows seldom do.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import stats
from scipy.ndimage import gaussian_filter1d
from scipy.special import entr

from lautum import tuning
from lautum.assessment.posteriors import like_the_sources
from lautum.fitting.fit import TargetFit
from lautum.outcomes.intervals import Estimate, Figures, multiplier, standard_error
from lautum.outcomes.measures import Measure
from lautum.outcomes.noise import FixedDispersion
from lautum.rows import Rows
from lautum.sources.differences.cross_validation import SiteCrossValidation
from lautum.sources.differences.site_metrics import HeldOutLosses, variation
from lautum.support.arrays import Array

_SAMPLES = 400
_LARGEST_SAMPLE = 200
_GRID = np.linspace(-1, 1, 801)


def sources_validation(fit: TargetFit) -> SiteCrossValidation | None:
    """Return what the left-out sources showed, if that was of a model like this one."""
    is_alike = fit.stage.learns and "fine_tune" in fit.settings.strategies
    return fit.stage.cross_validation if is_alike and fit.can_estimate else None


def shrunk_estimates(
    fit: TargetFit, local: dict[str, Figures], losses: dict[str, dict[Measure, Array]]
) -> dict[str, Figures]:
    """Return each model's measures shrunk towards the held-out sources', where those are known.

    `local` has each model's left-out measures, ours first, and `losses` its rows' losses. The other
    models were scored on the same rows and share their sampling error, so they move with ours.
    """
    cross_validation = sources_validation(fit)
    outcome = fit.target.outcome
    rows = fit.target.rows
    if not cross_validation or outcome.is_cut_short:
        return local
    ours = next(iter(local))
    level = fit.settings.confidence_level
    theirs = cross_validation.losses_at(len(rows))
    found = {name: dict(figures) for name, figures in local.items()}
    for measure, own in losses[ours].items():
        if not ((source_loss := theirs.get(measure.name)) and (own.any() or measure.percent)):
            continue
        if measure.percent and not outcome.predicts_likeliest:  # as the sources' models did
            continue
        if (
            measure is outcome.risk
            and outcome.loss.is_softmax
            and not cross_validation.random_effects
        ):
            source_loss = replace(source_loss, means=source_loss.means * _sharpening(fit))
        count = _independent_rows(own, rows)
        ends = _posterior(rows.mean(own), count, source_loss, level, measure)
        # The sources may not show the target's tail, and a target without events shows none.
        unlike = variation(own) > tuning.OWN_TAIL * source_loss.variation
        rare = outcome.has_too_few_events(rows.labels)
        for name, others in losses.items():
            before = local[name][measure.name]
            moved = _alongside(ends, own, others[measure], rows, level)
            if name == "constant":
                moved = _of_a_guess(moved, before, ends)
            low = min(moved.low, before.low) if unlike else moved.low
            high = max(moved.high, before.high) if unlike or rare else moved.high
            most = max(source_loss.most, before.high)  # some losses are bounded
            if not isinstance(outcome.noise_model, FixedDispersion):  # as of amounts
                high, most = (end * _unseen_tail(source_loss) for end in (high, most))
            found[name][measure.name] = Estimate(
                *np.minimum([moved.estimate, low, high], most).tolist()
            )
    for name in losses:
        found[name] |= outcome.derived_figures(found[name])
    return found


def _sharpening(fit: TargetFit) -> float:
    """Return a factor on a lone source's log loss, which is that of its model unchanged.

    Where classes all but separate, much of that loss is needless doubt, which the target's rows
    remove. The entropy of the predictions, before and after, shows how much.
    """
    if not fit.unchanged:
        return 1.0
    target = fit.target
    predicted = (
        target.outcome.prediction(fit.left_out(one)) for one in (fit.chosen, fit.unchanged)
    )
    after, before = (target.rows.mean(entr(one).sum(axis=1)) for one in predicted)
    return float((after / before) ** tuning.ENTROPY_POWER) if after and before else 1.0


def _unseen_tail(theirs: HeldOutLosses) -> float:
    """Return a factor on an upper end, for rows rarer than any that even the sources had.

    It is 1 unless their five largest losses are a large share of all, as under a power law.
    """
    share = theirs.relative[-1] / theirs.relative.sum()
    # The share that five rows have among so many squared normal errors, with room for chance.
    usual = 2 * (1 + np.log(len(theirs.relative))) / len(theirs.relative)
    return float((1 - np.clip(share - usual, 0, 0.75)) ** -tuning.TAIL_POWER)


def _independent_rows(losses: Array, rows: Rows) -> float:
    """Return the effective sample size of the mean loss, from the number of groups up."""
    error = standard_error(losses, rows)
    count = losses.var(ddof=1) / error**2 if error > 0 else 0.0
    return float(np.clip(count, rows.units, len(rows) * rows.efficiency))


def _posterior(
    mean: float, count: float, theirs: HeldOutLosses, level: float, measure: Measure
) -> Estimate:
    """Return the mean loss's posterior median and interval. A share has a binomial likelihood."""
    if measure.percent:
        logs = np.linspace(-10, -1e-6, 2001)
        likelihood = count * (mean * logs + (1 - mean) * np.log(-np.expm1(logs)))
        likelihood = np.exp(likelihood - likelihood.max())
    else:
        size = round(min(count, _LARGEST_SAMPLE))
        drawn = np.random.RandomState(0).choice(theirs.relative, (_SAMPLES, size)).mean(axis=1)
        strays = np.log(drawn + 1e-9) * math.sqrt(size / count)
        width = max(0.3 * float(strays.std()), 1e-3)
        logs = math.log(mean) + _GRID * min(100 * width, 8)
        apart = (math.log(mean) - logs[:, None] - strays) / max(width, logs[1] - logs[0])
        likelihood = ((1 + apart**2 / 6) ** -3.5).mean(axis=1)  # Student's t as the kernel
    spread = _spread_at(min(mean, float(np.median(theirs.means))), measure)
    errors = np.log1p(min(theirs.variance, 30) / theirs.sizes)
    weights = likelihood * _prior(logs, theirs.means, errors, spread.sites_apart)
    luck = spread.luck * min(1, 80 / count) ** 0.5 / (logs[1] - logs[0])
    weights = gaussian_filter1d(weights, min(luck, 100), mode="constant")
    below = (np.cumsum(weights) - weights / 2) / weights.sum()
    ends = np.interp([0.5, (1 - level) / 2, (1 + level) / 2], below, logs)
    return Estimate(*np.exp(ends[0] + spread.narrowing * (ends - ends[0])))


def _spread_at(loss: float, measure: Measure) -> tuning.Spread:
    """Return how a loss of this size varies: as the measure does, unless its event is rare."""
    pairs = zip(tuning.USUAL_SPREAD, measure.spread, strict=True)
    return tuning.Spread(*(float(np.interp(loss, tuning.RARE_SCORES, pair)) for pair in pairs))


def _prior(logs: Array, means: Array, errors: Array, apart: float) -> Array:
    """Return the prior density at `logs`: Student's t about the sites' log mean losses.

    `errors` are those logs' sampling variances.
    """
    each = np.log(means) + errors / 2
    centre, scale = like_the_sources(each, np.sqrt(errors), apart)
    if len(means) == 1:
        scale = tuning.ONE_SOURCE_APART
    return np.asarray(stats.t.pdf(logs, 4, centre, scale) + tuning.UNLIKE_EVERY_SOURCE / 10)


def _alongside(ends: Estimate, own: Array, other: Array, rows: Rows, level: float) -> Estimate:
    """Return another model's estimate, from ours and the ratio of their losses on the same rows."""
    if other is own:
        return ends
    half = 0.0
    if not (own.all() and other.all()):  # half a row keeps a share's ratio finite
        half = 0.5 * max(own.max(), other.max(), 1e-300) / len(own)
    mine = rows.mean(own) + half
    its = rows.mean(other) + half
    error = standard_error(other / its - own / mine, rows) * multiplier(level, rows.units)
    low, high = (math.hypot(math.log(end / ends.estimate), error) for end in (ends.low, ends.high))
    estimate = ends.estimate * its / mine
    return Estimate(estimate, estimate / math.exp(low), estimate * math.exp(high))


def _of_a_guess(moved: Estimate, before: Estimate, ours: Estimate) -> Estimate:
    """Return the constant guess's estimate, which moves less the more the model explains.

    It shares only the noise's sampling error with the model, and keeps at least half its distance
    from the model on the log scale.
    """
    if not (before.estimate > 0 and moved.estimate > ours.estimate):
        return moved
    shared = ours.estimate / moved.estimate
    factor = (moved.estimate / before.estimate) ** shared**2
    factor = max(factor, moved.estimate * math.sqrt(shared) / before.estimate)
    return Estimate(before.estimate * factor, before.low * factor, before.high * factor)
