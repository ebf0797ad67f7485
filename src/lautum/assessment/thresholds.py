"""What follows from acting on the rows whose predicted risk reaches a threshold."""

import numpy as np
import pandas as pd

from lautum.outcomes import Outcome
from lautum.outcomes.intervals import (
    Estimate,
    as_columns,
    multiplier,
    share_of_rows,
    standard_error,
)
from lautum.rows import Rows
from lautum.support.arrays import Array

_USUAL = np.arange(5, 100, 5) / 100
_SMALL = np.array([0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.04])


def thresholds_of(
    outcome: Outcome, rows: Rows, raw: Array, level: float, chosen: float | None
) -> pd.DataFrame | None:
    """Return `threshold_table` for the outcome's event, or None if it has none."""
    if (found := outcome.status_and_risk(rows.with_inputs(rows.inputs[:, :0]), raw)) is None:
        return None
    rows, risks = found
    known = rows.weight > 0
    rows = rows.take(known).regrouped()
    return threshold_table(rows, rows.labels > 0, risks[known], level, chosen)


def threshold_table(
    rows: Rows, events: Array, risks: Array, level: float, chosen: float | None
) -> pd.DataFrame:
    """Return sensitivity, specificity, PPV, NPV, error rate and net benefit at each threshold.

    Net benefit is Vickers and Elkin's: true positives, less false ones times the threshold's odds.
    """
    rows = rows.with_inputs(rows.inputs[:, :0])
    share = rows.mean(events)
    records = []
    ends = _SMALL[share / 10 <= _SMALL], 1 - _SMALL[(1 - share) / 10 <= _SMALL]
    for threshold in np.unique(np.hstack([_USUAL, *ends, [chosen] if chosen else []])).tolist():
        flagged = risks >= threshold
        odds = threshold / (1 - threshold)
        benefits = flagged * np.where(events, 1, -odds)
        benefit = rows.mean(benefits)
        half = multiplier(level, rows.units) * standard_error(benefits, rows)
        figures = {
            "sensitivity": _share(rows, flagged, events, level),
            "specificity": _share(rows, ~flagged, ~events, level),
            "ppv": _share(rows, events, flagged, level),
            "npv": _share(rows, ~events, ~flagged, level),
            "error_rate": share_of_rows(1.0 * (flagged != events), level, rows),
            "net_benefit": Estimate(benefit, benefit - half, benefit + half),
        }
        record = {"threshold": threshold}
        for name, figure in figures.items():
            record |= as_columns(name, figure)
        records.append(record | {"net_benefit_all": share - (1 - share) * odds})
    return pd.DataFrame(records)


def _share(rows: Rows, marked: Array, among: Array, level: float) -> Estimate:
    """Return the share of the rows `among` that are `marked`, with its interval."""
    if not among.any():
        return Estimate()
    return share_of_rows(marked[among], level, rows.take(among).regrouped())
