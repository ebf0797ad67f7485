"""Whether a loss on new rows exceeds the expected one, allowing for the errors of both.

The test is on the logarithm of their ratio. One large loss raises the standard error with the mean,
so a heavy tail seldom passes for a change.
"""

import math
from typing import NamedTuple

from scipy.special import ndtri, stdtrit

from lautum.assessment.evaluation.result import Reason, Verdict
from lautum.assessment.evaluation.scoring import Scored
from lautum.assessment.result import Assessment
from lautum.outcomes.intervals import multiplier, standard_error
from lautum.outcomes.measures import ABSOLUTE_ERROR, Measure

_BY_CHANCE = 0.07  # one-sided; an assessment's intervals are widened, so it errs half as often
_MARGIN = 1.1  # a loss is never worse for being less than this over the expected
_FAR = 2.0  # the rows must rule out this much for a loss to be as expected
_BIAS_ERRORS = 1.5  # of the gain from an intercept, which then lies about three errors from 0
_GUESS_ERRORS = 2.0
_LEAST = 1e-300


class _Excess(NamedTuple):
    """The log of a mean loss on the new rows over the expected one."""

    value: float
    own_error: float  # the standard error that is due to the new rows
    errors_above: float  # the value, in standard errors of both


def compared(scored: Scored, assessment: Assessment) -> tuple[Verdict, Reason]:
    """Return the verdict on the first measure, and why. The assessment must have an estimate."""
    rows = scored.rows
    excess, own_error, errors_above = _excess(scored, assessment, scored.outcome.measures[0], 1.0)
    needed = stdtrit(rows.units - 1, 1 - _BY_CHANCE)
    matters = excess > math.log(_MARGIN)
    is_clear = errors_above > needed
    # Absolute errors show a change that a heavy tail hides, but they grow with an exposure too.
    if ABSOLUTE_ERROR in scored.losses and not rows.offset.any():
        is_clear |= _excess(scored, assessment, ABSOLUTE_ERROR, 0.75).errors_above > needed
    if matters and is_clear:
        mended = 1 - scored.recalibrated().loss / scored.loss
        return "worse", "miscalibrated" if mended > -math.expm1(-excess) / 2 else "higher_loss"
    if assessment.use_verdict != "no_better" and _loses_to_guessing(scored):
        return "worse", "no_better"
    may_be_far = excess + multiplier(0.9, rows.units) * own_error > math.log(_FAR)
    if may_be_far or (matters and errors_above > 1):
        return "unclear", "imprecise"
    if _is_biased(scored):
        return "as_expected", "biased"
    # A heavy tail that the new rows happen to lack must not pass for an improvement.
    is_lower = errors_above < -2 * needed and excess < -math.log(_MARGIN)
    return "as_expected", "lower_loss" if is_lower else "similar_loss"


def _excess(
    scored: Scored, assessment: Assessment, measure: Measure, least_variation: float
) -> _Excess:
    """Return a measure's excess. Few rows seldom show their tail, hence `least_variation`."""
    rows = scored.rows
    losses = scored.losses[measure]
    loss = max(rows.mean(losses), _LEAST)
    value = math.log(loss) - math.log(max(assessment.metrics[measure.name].estimate, _LEAST))
    seen = standard_error(losses, rows) / loss
    own_error = max(seen, least_variation / math.sqrt(len(rows)))
    its_error = _expected_error(assessment, measure.name, seen * math.sqrt(rows.units))
    return _Excess(value, own_error, value / math.hypot(own_error, its_error))


def _loses_to_guessing(scored: Scored) -> bool:
    """Return whether a constant clearly predicts these rows better, even with a new intercept.

    Rows can get easier, as when events get rarer, and so hide that the model has stopped working.
    """
    measure = scored.outcome.measures[0]
    excess = scored.recalibrated().losses[measure] - _MARGIN * scored.guessed().losses[measure]
    return scored.rows.mean(excess) > _GUESS_ERRORS * standard_error(excess, scored.rows)


def _is_biased(scored: Scored) -> bool:
    """Return whether a new intercept would lower the loss by the margin, and beyond chance."""
    measure = scored.outcome.measures[0]
    mended = scored.recalibrated()
    gains = scored.losses[measure] - mended.losses[measure]
    is_clear = scored.rows.mean(gains) > _BIAS_ERRORS * standard_error(gains, scored.rows)
    return is_clear and scored.loss > _MARGIN * mended.loss


def _expected_error(assessment: Assessment, name: str, variation: float) -> float:
    """Return the standard error of the expected loss's logarithm.

    An estimate from the target's rows alone may have missed a tail that the new rows show in their
    coefficient of `variation`. A shrinkage estimate has seen the sources' tails.
    """
    expected = assessment.metrics[name]
    half = math.log(max(expected.high, _LEAST) / max(expected.estimate, _LEAST))
    units = assessment.groups or assessment.target_rows
    undated = assessment.same_period_metrics or assessment.metrics
    if units and assessment.left_out_metrics[name] == undated[name]:
        half = max(half, multiplier(assessment.level, units) * variation / math.sqrt(units))
    return float(half / ndtri((1 + assessment.level) / 2))
