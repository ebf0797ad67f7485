"""The ROC curve and the decision curve."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from sklearn.metrics import roc_curve

from lautum.assessment.result import Assessment, cut_short_at
from lautum.report import _style as style
from lautum.report._plots import check_assessment
from lautum.support.names import roughly
from lautum.wording import phrases

_NOTHING = (
    "This takes two classes or an event in time,\nand target rows with and without the event."
)


def can_decide(table: pd.DataFrame | None) -> bool:
    """Return whether there is a table of thresholds, from rows with and without the event."""
    return table is not None and bool(table[["sensitivity", "specificity"]].notna().all(axis=None))


def plot_roc(assessment: Assessment, *, ax: Axes | None = None) -> Axes:
    """Plot sensitivity against 1 - specificity, from left-out predictions of an event.

    For a loaded model, or an event in time, the curve passes only through the `thresholds`.
    """
    check_assessment(assessment)
    ax = style.axes(ax)
    table = assessment.thresholds
    rows = assessment.left_out
    if table is None or not can_decide(table):
        return style.nothing(ax, _NOTHING)
    false_positive_rate = [1, *(1 - table["specificity"]), 0]
    sensitivity = [1, *table["sensitivity"], 0]
    if rows is not None and (event := assessment.positive_class) is not None:
        false_positive_rate, sensitivity, _ = roc_curve(
            rows["label"] == event, rows[f"probability_{event}"], sample_weight=rows.get("weight")
        )
    ax.plot(false_positive_rate, sensitivity, color=style.BLUE, label="This model")
    ax.plot([0, 1], [0, 1], color=style.GREY, linewidth=0.8, label="Chance")
    for row in table[table["threshold"] == assessment.threshold].itertuples():
        label = f"Threshold {row.threshold:g}"
        ax.plot(1 - row.specificity, row.sensitivity, "o", color=style.RED, label=label)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    ax.set(xlabel="Other rows flagged (1 - specificity)", ylabel="Events found (sensitivity)")
    ax.grid(alpha=0.25)
    style.legend_above(ax)
    return ax


def plot_decision_curve(assessment: Assessment, *, ax: Axes | None = None) -> Axes:
    """Plot the model's net benefit at each threshold, beside treating all and treating none."""
    check_assessment(assessment)
    until = cut_short_at(assessment) or assessment.horizon
    return draw_decision_curve(assessment, assessment.thresholds, until, ax=ax)


def draw_decision_curve(
    assessment: Assessment, table: pd.DataFrame | None, until: float | None, *, ax: Axes | None
) -> Axes:
    """Draw a table of thresholds for that model. An event in time was counted up to `until`."""
    ax = style.axes(ax)
    if table is None or not can_decide(table):
        return style.nothing(ax, _NOTHING)
    table = table[table["threshold"] <= highest_threshold(table, assessment.threshold)]
    at = table["threshold"]
    top = float(table[["net_benefit", "net_benefit_all"]].max(axis=None))
    low = table["net_benefit_low"]
    high = table["net_benefit_high"]
    ax.fill_between(at, low, high, color=style.SKY, alpha=0.25, linewidth=0)
    ax.plot(at, table["net_benefit"], color=style.BLUE, label="By this model")
    ax.plot(at, table["net_benefit_all"], color=style.ORANGE, linestyle="--", label="Treat all")
    ax.axhline(0, color="black", linewidth=0.8, label="Treat none")
    if assessment.threshold is not None:
        ax.axvline(assessment.threshold, color=style.RED, linewidth=0.8)
    ax.set_ylim(-0.25 * top, 1.25 * top)
    ax.xaxis.set_major_formatter(style.as_percent)
    what = f"probability of {phrases.short(assessment.positive_class, 20)}"
    if until is not None:
        what = f"risk by the time {roughly(until, 6 if until == assessment.horizon else 2)}"
    ax.set_xlabel(f"Threshold on the {what}", **style.LITERAL)
    ax.set_ylabel("Net benefit")
    ax.grid(alpha=0.25)
    style.legend_above(ax)
    return ax


def highest_threshold(table: pd.DataFrame, chosen: float | None) -> float:
    """Return the upper end of the thresholds worth showing.

    It is the lowest one in the table that flags no row and exceeds the `chosen` threshold, or 1
    if there is none.
    """
    last = np.fmax(table["threshold"][table["ppv"].notna()].max(), chosen or 0)
    return float(np.fmin(table["threshold"][table["threshold"] > last].min(), 1))
