"""An assessment after its model's threshold has changed."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lautum.assessment.later.figures import later_figure
from lautum.assessment.result import Assessment
from lautum.assessment.thresholds import threshold_table
from lautum.outcomes.classes import ERROR_RATE
from lautum.outcomes.intervals import Estimate, as_columns, from_columns
from lautum.rows import Rows

_RATE = ERROR_RATE.name


def at_threshold(assessment: Assessment, threshold: float | None) -> Assessment:
    """Return the assessment with the error rate of predicting the event from `threshold` up.

    A loaded model has no rows, so it knows that rate only at the thresholds of its table. The
    other models' rates and the subgroups' are left without an estimate.
    """
    table = assessment.thresholds
    left_out = assessment.left_out
    wanted = 0.5 if threshold is None else threshold
    if table is not None and left_out is not None:
        risks = left_out[f"probability_{assessment.positive_class}"].to_numpy()
        events = (left_out["label"] == assessment.positive_class).to_numpy()
        table = threshold_table(_rows(left_out), events, risks, assessment.level, threshold)
        (other,) = set(assessment.classes or ()) - {assessment.positive_class}
        left_out = left_out.assign(
            prediction=np.where(risks >= wanted, assessment.positive_class, other)
        )
    rate = Estimate()
    if table is not None and _RATE in table:
        for record in table[np.isclose(table["threshold"], wanted)].to_dict("records"):
            rate = from_columns(_RATE, record)
    same_period = assessment.same_period_metrics
    subgroups = assessment.subgroups
    if _RATE in subgroups:
        subgroups = subgroups.assign(**as_columns(_RATE, Estimate()))
    return replace(
        assessment,
        threshold=threshold,
        thresholds=table,
        left_out=left_out,
        subgroups=subgroups,
        metrics=assessment.metrics | {_RATE: later_figure(assessment, rate, ERROR_RATE)},
        same_period_metrics=same_period and same_period | {_RATE: rate},
        left_out_metrics=assessment.left_out_metrics | {_RATE: rate},
        baselines=_without_rates(assessment.baselines),
        left_out_baselines=_without_rates(assessment.left_out_baselines),
    )


def _rows(left_out: pd.DataFrame) -> Rows:
    """Return rows with only the weights and groups of a table of left-out predictions."""
    given = {name: left_out[name].to_numpy() for name in ("weight", "group") if name in left_out}
    return Rows.of(np.empty((len(left_out), 0)), **given)


def _without_rates(baselines: dict[str, dict[str, Estimate]]) -> dict[str, dict[str, Estimate]]:
    """Return them with no error rate, but for the constant guess, which has no threshold."""
    return {
        name: figures if name == "constant" else figures | {_RATE: Estimate()}
        for name, figures in baselines.items()
    }
