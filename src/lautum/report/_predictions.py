"""Plots of left-out predictions against labels: calibration and survival curves."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.stats import binomtest

from lautum.assessment.result import Assessment
from lautum.report import _style as style
from lautum.report._plots import NO_ESTIMATE, check_assessment
from lautum.rows import Rows
from lautum.support.arrays import Array
from lautum.wording import phrases

_RARE = 0.15  # a median probability below this gets square-root axes
_MOST_DRAWN_SINGLY = 500  # more points go in as one image, which keeps a page small
_TICK_CHARACTERS = 48  # that fit along the horizontal axis
_MOST_TICKS = 12


def plot_predictions(assessment: Assessment, *, ax: Axes | None = None) -> Axes:
    """Plot each target row's label against its left-out prediction; for classes, the calibration.

    A loaded model keeps no rows, so only their binned averages are drawn.
    """
    check_assessment(assessment)
    ax = style.axes(ax)
    if phrases.why_no_estimate(assessment) or not assessment.target_rows:
        return style.nothing(ax, NO_ESTIMATE)
    if assessment.left_out is None and assessment.calibration.empty:
        return style.nothing(ax, "Too few rows to bin, and no single row is saved.")
    label = phrases.short(assessment.label or "the label", 18)
    if what := phrases.outcome_of(assessment).calibrated(label, lambda one: phrases.short(one, 14)):
        _probabilities(assessment, ax, what)
    elif phrases.outcome_of(assessment).scale_names:
        _grades(assessment, ax)
    else:
        _numbers(assessment, ax)
    ends = ax.get_xlim()
    ax.plot(ends, ends, color="black", linewidth=0.8, zorder=0, label="Ideal")
    ax.grid(alpha=0.25)
    style.legend_above(ax)
    return ax


def plot_survival(assessment: Assessment, *, ax: Axes | None = None) -> Axes:
    """Plot predicted survival beside Kaplan-Meier's, for the target's groups by risk.

    Among competing causes, it is the predicted cause's incidence, beside Aalen and Johansen's.
    """
    check_assessment(assessment)
    ax = style.axes(ax)
    if assessment.curves is None:
        return style.nothing(ax, "This takes a time to an event, and some events.")
    groups = [curve for _, curve in assessment.curves.groupby("risk_group")]
    names = ["Lower", "Middle", "Higher"]
    colours = [style.BLUE, style.ORANGE, style.RED]
    is_one = assessment.cause is None  # then survival is drawn, and otherwise incidence
    for place, curve in zip(np.linspace(0, 2, len(groups)).astype(int), groups, strict=True):
        times = [max(2 * curve["time"].iloc[0] - curve["time"].iloc[1], 0), *curve["time"]]
        colour = colours[place]
        named = f"{names[place]} risk" if len(groups) > 1 else "All subjects"
        free = np.array([[1, *curve[name]] for name in ("predicted", "observed")])
        predicted, observed = free if is_one else 1 - free
        ax.plot(times, predicted, color=colour, label=named)
        ax.step(times, observed, where="post", color=colour, lw=0.9, linestyle="--")
    ax.yaxis.set_major_formatter(style.as_percent)
    estimator = "Kaplan-Meier" if is_one else "Aalen-Johansen"
    incidence = f"Incidence of '{phrases.short(assessment.cause, 18)}'"
    ax.set_xlabel(f"Time (solid: predicted; dashed: {estimator})")
    ax.set_ylabel("Free of the event" if is_one else incidence, **style.LITERAL)
    ax.grid(alpha=0.25)
    style.legend_above(ax)
    return ax


def _numbers(assessment: Assessment, ax: Axes) -> None:
    """Draw the labels against the left-out predictions, and their binned averages."""
    rows = assessment.left_out
    if rows is not None:
        _points(ax, rows["prediction"], rows["label"])
    _bin_averages(ax, assessment.calibration)
    ends = (*ax.get_xlim(), *ax.get_ylim())
    ax.set(xlim=(min(ends), max(ends)), ylim=(min(ends), max(ends)))
    ax.set_xlabel("Prediction, with the row left out")
    ax.set_ylabel(f"Observed {phrases.label_name(assessment)}", **style.LITERAL)


def _grades(assessment: Assessment, ax: Axes) -> None:
    """Draw the grades against their left-out expectations, and their binned averages."""
    if assessment.left_out is not None:
        _points(ax, *_calibration_of_rows(assessment, assessment.left_out))
    _bin_averages(ax, assessment.calibration)
    name_grades(ax, phrases.outcome_of(assessment).scale_names)
    ax.set_xlabel("Expected grade, with the row left out")
    ax.set_ylabel(f"Observed {phrases.label_name(assessment)}", **style.LITERAL)


def name_grades(ax: Axes, names: list[str]) -> None:
    """Make both axes span the grades, which lie at 1, 2..., and name as many as will fit."""
    shown = [phrases.short(name, 12) for name in names]
    room = _TICK_CHARACTERS // (max(map(len, shown)) + 2)
    for axis, most in ((ax.xaxis, room), (ax.yaxis, _MOST_TICKS)):
        step = -(-len(names) // most)
        axis.set_ticks(range(1, len(names) + 1, step), shown[::step], **style.LITERAL)
    ends = (0.7, len(names) + 0.3)
    ax.set(xlim=ends, ylim=ends)


def _bin_averages(ax: Axes, bins: pd.DataFrame) -> None:
    if not bins.empty:
        ax.plot(
            bins["predicted"], bins["observed"], "o-", color=style.RED, ms=4, label="Bin averages"
        )


def _calibration_of_rows(assessment: Assessment, rows: pd.DataFrame) -> tuple[Array, Array]:
    """Return each left-out row's predicted and observed number, from its classes' probabilities."""
    classes = assessment.classes or []
    labels = pd.Index(classes).get_indexer(rows["label"])
    given = rows.iloc[:, -len(classes) :].to_numpy()
    return phrases.outcome_of(assessment).calibration(Rows.of(given, labels), given)


def _probabilities(assessment: Assessment, ax: Axes, what: str) -> None:
    """Draw the calibration of the left-out probabilities, with Wilson intervals for the bins."""
    rows = assessment.left_out
    bins = assessment.calibration
    if rows is not None and assessment.classes and assessment.cause is None:
        _points(ax, *_calibration_of_rows(assessment, rows))
    if not bins.empty:
        ends = [
            binomtest(round(count * min(share, 1)), int(count)).proportion_ci(
                assessment.level, "wilson"
            )
            for count, share in zip(bins["rows"], bins["observed"], strict=True)
        ]
        ax.vlines(bins["predicted"], *np.transpose(ends), color=style.RED, linewidth=1)
        named = f"Bins ({phrases.level_name(assessment)})"
        ax.plot(bins["predicted"], bins["observed"], "o-", color=style.RED, ms=4, label=named)
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    if not bins.empty and bins["predicted"].median() < _RARE:
        # A square root spreads the bins of a rare event, and still has room for a share of 0.
        ticks = [0, 0.01, 0.05, 0.1, 0.2, 0.4, 0.7, 1]
        for scale in (ax.set_xscale, ax.set_yscale):
            scale("function", functions=(_root, lambda root: root * np.abs(root)))
        ax.set(xticks=ticks, yticks=ticks, xlim=(-0.001, 1.05), ylim=(-0.001, 1.05))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(style.as_percent)
    ax.set_xlabel(f"Left-out probability {what}", **style.LITERAL)
    ax.set_ylabel("How often it was so")


def _root(shares: Any) -> Any:
    """Return the signed square root."""
    return np.sign(shares) * np.sqrt(np.abs(shares))


def _points(ax: Axes, predicted: object, observed: object) -> None:
    """Draw a scatter plot, whose points are fainter the more there are."""
    x = np.asarray(predicted, float)
    y = np.asarray(observed, float)
    ax.scatter(
        x,
        y,
        s=14,
        color=style.BLUE,
        alpha=float(np.clip(6 / len(x) ** 0.5, 0.15, 0.7)),
        linewidths=0,
        rasterized=len(x) > _MOST_DRAWN_SINGLY,
        label="Target rows",
    )
