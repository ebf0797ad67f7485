"""The assessments of all the sites, side by side."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lautum.assessment.later.figures import later_figure
from lautum.assessment.result import Assessment, cut_short_at, outcome_of
from lautum.data.dataset import FEWEST_FOR_ESTIMATE, FEWEST_FOR_VERDICT
from lautum.outcomes import Outcome
from lautum.outcomes.intervals import as_columns, multiplier
from lautum.outcomes.measures import Measure
from lautum.support.names import counted
from lautum.tuning import WIDENING


@dataclass(frozen=True)
class Across:
    """Each site's assessment, their table and their heterogeneity, and a new site's forecast."""

    measure: Measure
    table: pd.DataFrame
    heterogeneity: dict[str, float]
    sites: Mapping[Any, Assessment]
    new_site: Assessment


def across_sites(sites: Mapping[Any, Assessment], new_site: Assessment) -> Across:
    """Return the sites side by side, without shrinkage, which would hide their differences."""
    outcome = outcome_of(new_site)
    risk = outcome.risk
    records = []
    undated = []  # the cost of time would blur how much the sites differ
    for site, one in sites.items():
        record: dict[str, Any] = {"site": site, "rows": one.target_rows}
        unchanged = one.left_out_baselines["source_only"][risk.name]
        undated.append(record | as_columns("source_only", unchanged))
        record |= as_columns("source_only", later_figure(one, unchanged, risk, "source_only"))
        record |= as_columns("updated", later_figure(one, one.left_out_metrics[risk.name], risk))
        record |= {"verdict": one.verdict, "update_verdict": one.update_verdict}
        records.append(record | {"note": _note(one, new_site, outcome)})
    table = pd.DataFrame(records)
    comparable = pd.DataFrame(undated)[[cut_short_at(one) is None for one in sites.values()]]
    return Across(risk, table, _heterogeneity(comparable, new_site.level), sites, new_site)


def _note(one: Assessment, whole: Assessment, outcome: Outcome) -> str:
    """Return a few words on what limits a site's figures, or ""."""
    if not one.target_rows:
        return "no labels: it has the others' model"
    if one.target_rows < FEWEST_FOR_ESTIMATE:
        return "too few rows for an estimate"
    if one.target_rows < FEWEST_FOR_VERDICT:
        return "too few rows for a verdict"
    labels = None if one.left_out is None else one.left_out["label"]
    if reason := outcome.why_uninformative(labels, one.events):
        return reason
    if cut_short_at(one) is not None:
        return "its follow-up ends before the horizon, and so do its figures"
    own = set(one.warnings).difference(whole.warnings)
    return counted(len(own), "warning") if own else ""


def _heterogeneity(table: pd.DataFrame, level: float) -> dict[str, float]:
    """Return DerSimonian and Laird's mean, tau and I squared of the source-only log error.

    The mean, "typical", is on the error's own scale. All are NaN with fewer than two usable sites.
    """
    known = table[(table["source_only_low"] > 0) & (table["rows"] >= FEWEST_FOR_VERDICT)]
    known = known[known["source_only_low"] < known["source_only"]]
    if len(known) < 2:
        return dict.fromkeys(("typical", "tau", "i_squared"), np.nan)
    logs = np.log(known["source_only"].to_numpy())
    reach = np.array([multiplier(level, rows) / WIDENING for rows in known["rows"]])
    weights = (reach / (logs - np.log(known["source_only_low"].to_numpy()))) ** 2
    spread = float(weights @ (logs - np.average(logs, weights=weights)) ** 2)
    excess = max(spread - (len(logs) - 1), 0.0)
    between = excess / (weights.sum() - weights @ weights / weights.sum())
    return {
        "typical": float(np.exp(np.average(logs, weights=1 / (1 / weights + between)))),
        "tau": float(np.sqrt(between)),
        "i_squared": excess / spread if excess else 0.0,
    }
