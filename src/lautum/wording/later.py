"""The following period, and what time costs, in words."""

import math

from lautum.assessment.later.record import TimeCost
from lautum.assessment.result import Assessment
from lautum.support.names import counted
from lautum.wording import phrases
from lautum.wording.rounding import side_by_side

_UNITS = (("year", 365.25), ("month", 30.44), ("day", 1.0), ("hour", 1 / 24), ("minute", 1 / 1440))
_NOTABLE = 0.03  # of the risk


def new_rows(assessment: Assessment) -> str:
    """Return words for the rows that the figures are for, such as "rows of the next 6 months"."""
    cost = assessment.time_cost
    return "new rows" if cost is None else f"rows {_period(cost)}"


def what_time_costs(assessment: Assessment) -> str | None:
    """Return a sentence on how time changes the risk; None with no date or no estimate."""
    risk = phrases.outcome_of(assessment).risk
    if assessment.time_cost is None or phrases.why_no_estimate(assessment):
        return None
    figures = [assessment.metrics[risk.name], assessment.same_period_metrics[risk.name]]
    later, same = (ends[0] for ends in side_by_side(figures))
    change = math.expm1(phrases.outcome_of(assessment).risk_power * assessment.time_cost.model.mean)
    if not assessment.time_cost.backtests:
        return "There are too few distinct dates, or labels that vary, to show what time costs."
    there = f"the {risk.in_sentence} is {same}"
    if abs(change) < _NOTABLE or later == same:
        return f"Time seems to cost little. In the labelled period, {there}."
    how = f"adds {change:.0%} to" if change > 0 else f"takes {-change:.0%} off"
    return f"Time {how} the {risk.in_sentence}, which in the labelled period is {same}."


def shown_by(cost: TimeCost) -> str:
    """Return a sentence on whose rows showed the cost."""
    if not cost.backtests:
        return "The intervals allow only for a usual drift."
    whose = " and of ".join(f"the {name}" for name in cost.backtests)
    return f"That comes from predicting the later rows of {whose} from earlier ones."


def _period(cost: TimeCost) -> str:
    if not cost.in_days:
        return f"dated up to {cost.period:,.15g} after the last label"
    unit, days = next((one for one in _UNITS if cost.period >= 2 * one[1]), _UNITS[-1])
    if cost.period == 1:
        return "of the next day"
    return f"of the next {counted(max(round(cost.period / days), 1), unit)}"
