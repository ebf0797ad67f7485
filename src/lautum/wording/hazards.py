"""The words for the check of proportional hazards, which a fit and an evaluation share."""

import pandas as pd

from lautum.outcomes.proportional_hazards import FEWEST_EVENTS, SCORE
from lautum.wording.phrases import short

_LEVEL = 0.05  # over all the tests together
_MOST_NAMED = 2


def is_violated(tests: pd.DataFrame | None) -> bool:
    """Return whether some effect clearly changes over time."""
    return tests is not None and bool((tests["adjusted_p_value"] < _LEVEL).any())


def finding(tests: pd.DataFrame | None) -> str | None:
    """Return sentences on what the tests found and what to do; None for a model with no hazard."""
    if tests is None:
        return None
    if tests.empty:
        return f"Proportional hazards were not checked: that takes {FEWEST_EVENTS} varied events."
    tests = tests.sort_values("adjusted_p_value", kind="stable")
    least = f"p = {p_value(tests['adjusted_p_value'].iloc[0])}".replace("= <", "< ")
    if not is_violated(tests):
        return f"No sign that hazards are not proportional ({least})."
    names = tests["column"][tests["adjusted_p_value"] < _LEVEL]
    named = ["the risk score" if one == SCORE else f"'{short(one, 20)}'" for one in names]
    if len(named) > _MOST_NAMED + 1:
        named[_MOST_NAMED:] = [f"{len(named) - _MOST_NAMED} more"]
    changes = f"effect of {named[0]} changes"
    if len(named) > 1:
        changes = f"effects of {', '.join(named[:-1])} and {named[-1]} change"
    return (
        f"Hazards are not proportional: the {changes} over time ({least}). Fit a model for each "
        "time that matters (--horizon), and read hazard ratios as averages over time."
    )


def p_value(value: float) -> str:
    """Return it to two digits, or as "<0.001"."""
    return "<0.001" if value < 0.001 else f"{value:#.2g}"
