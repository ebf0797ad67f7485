"""Whether a loss on new rows exceeds the expected one, allowing for the errors of both.

The test is on the logarithm of their ratio. One large loss raises the standard error with the mean,
so a heavy tail seldom passes for a change.
"""

import math

from scipy.special import ndtri, stdtrit

from lautum.assessment.evaluation.result import Reason, Verdict
from lautum.assessment.evaluation.scoring import Scored
from lautum.assessment.result import Assessment
from lautum.outcomes.intervals import multiplier, standard_error

_BY_CHANCE = (
    0.07  # one-sided; an assessment's intervals are widened, so it errs about half as often
)
_MARGIN = 1.1  # a loss is never worse for being less than this over the expected
_FAR = 2.0  # the rows must rule out this much for a loss to be as expected
_LEAST = 1e-300


def compared(scored: Scored, assessment: Assessment) -> tuple[Verdict, Reason]:
    """Return the verdict on the first measure, and why. The assessment must have an estimate."""
    rows = scored.rows
    measure = scored.outcome.measures[0]
    loss = max(scored.loss, _LEAST)
    estimate = max(assessment.metrics[measure.name].estimate, _LEAST)
    excess = math.log(loss) - math.log(estimate)
    # Few rows seldom show their tail, so the losses vary at least by their own mean.
    seen = standard_error(scored.losses[measure], rows) / loss
    own_error = max(seen, len(rows) ** -0.5)
    its_error = _expected_error(assessment, measure.name, seen * math.sqrt(rows.units))
    errors_above = excess / math.hypot(own_error, its_error)
    needed = stdtrit(rows.units - 1, 1 - _BY_CHANCE)
    matters = excess > math.log(_MARGIN)
    if matters and errors_above > needed:
        mended = loss - scored.recalibrated().loss
        return "worse", "miscalibrated" if mended > (loss - estimate) / 2 else "higher_loss"
    may_be_far = excess + multiplier(0.9, rows.units) * own_error > math.log(_FAR)
    if may_be_far or (matters and errors_above > 1):
        return "unclear", "imprecise"
    # A heavy tail that the new rows happen to lack must not pass for an improvement.
    is_lower = errors_above < -2 * needed and excess < -math.log(_MARGIN)
    return "as_expected", "lower_loss" if is_lower else "similar_loss"


def _expected_error(assessment: Assessment, name: str, variation: float) -> float:
    """Return the standard error of the expected loss's logarithm.

    An estimate from the target's rows alone may have missed a tail that the new rows show in their
    coefficient of `variation`. A shrinkage estimate has seen the sources' tails.
    """
    expected = assessment.metrics[name]
    half = math.log(max(expected.high, _LEAST) / max(expected.estimate, _LEAST))
    units = assessment.groups or assessment.target_rows
    if units and assessment.left_out_metrics[name] == expected:
        half = max(half, multiplier(assessment.level, units) * variation / math.sqrt(units))
    return float(half / ndtri((1 + assessment.level) / 2))
