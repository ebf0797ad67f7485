"""The section on proportional hazards, which a fit's report and an evaluation's share."""

from typing import Any

import pandas as pd

from lautum.wording.hazards import finding, p_value


def hazards_section(tests: pd.DataFrame | None) -> dict[str, Any] | None:
    """Return what is "said", and "rows" of (name, figures as texts); None with no hazard."""
    if tests is None:
        return None
    rows = []
    for one in tests.itertuples():
        chances = map(p_value, (one.p_value, one.adjusted_p_value))
        rows.append((one.column, [f"{one.chi_squared:.1f}", one.degrees_of_freedom, *chances]))
    return {"said": finding(tests), "rows": rows}
