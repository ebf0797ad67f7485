"""Tests of whether one model beats another, for when many are compared at once."""

import math
from dataclasses import dataclass

from scipy.special import stdtrit

from lautum.outcomes.intervals import standard_error
from lautum.rows import Rows
from lautum.support.arrays import Array
from lautum.tuning import BAYES_FACTOR, VERDICT_MARGIN


@dataclass(frozen=True)
class Scored:
    """A model's left-out losses and its log marginal likelihood."""

    losses: Array  # of each left-out row
    log_evidence: float


def beats(one: Scored, other: Scored, rows: Rows, *, compared: int = 1) -> bool:
    """Return whether the paired gain exceeds its standard error and margin, and evidence agrees.

    With `compared` such questions at once, the evidence must be that many times stronger.
    """
    gain, error = _relative_gain(one, other, rows)
    agrees = one.log_evidence - other.log_evidence > math.log(BAYES_FACTOR * compared)
    return gain > error + VERDICT_MARGIN and agrees


def surely_lower(
    one: Array, other: Array, rows: Rows, *, margin: float = VERDICT_MARGIN, compared: int = 1
) -> bool:
    """Return whether `one`'s losses are lower by a margin, in a one-sided paired t test at 5%.

    The 5% is shared among `compared` such tests by Bonferroni's rule.
    """
    gains = other - one
    t = stdtrit(max(rows.units - 1, 1), 1 - 0.05 / compared)
    return bool(rows.mean(gains) > t * standard_error(gains, rows) + margin * rows.mean(other))


def _relative_gain(one: Scored, other: Scored, rows: Rows) -> tuple[float, float]:
    """Return the share of the other's risk that is saved, and its paired standard error."""
    risk = rows.mean(other.losses)
    if not risk > 0:
        return 0.0, 0.0
    ratio = rows.mean(one.losses) / risk
    return 1 - ratio, standard_error(one.losses - ratio * other.losses, rows) / risk
