"""Which columns matter, and how they move the prediction."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from lautum.assessment.result import Assessment
from lautum.features.columns import Column, in_column
from lautum.report import _style as style
from lautum.report._plots import check_assessment
from lautum.support.errors import InputError, nearest
from lautum.wording import phrases

MOST_COLUMNS = 10
_NOTHING = "This takes five target rows, and a column that is used."


def plot_importance(assessment: Assessment, *, ax: Axes | None = None) -> Axes:
    """Plot the leading columns' importance, and how much the target changed each one's effect."""
    check_assessment(assessment)
    ax = style.axes(ax)
    every = assessment.importance
    if every.empty:
        return style.nothing(ax, _NOTHING)
    shown = every.head(MOST_COLUMNS)
    places = np.arange(len(shown))
    changed = bool(every["change"].any())
    nudge = 0.18 if changed else 0
    ax.barh(places - nudge, shown["importance"], 0.36, color=style.BLUE, label="In the model")
    if changed:
        ax.barh(places + nudge, shown["change"], 0.36, color=style.ORANGE, label="Changed here")
        style.legend_above(ax)
    style.name_rows(ax, [phrases.short(name, 22) for name in shown["column"]])
    ax.locator_params(axis="x", nbins=5)
    ax.set_xlabel(f"Standard deviation, in {phrases.outcome_of(assessment).raw_scale}")
    return ax


def plot_profile(
    assessment: Assessment, column: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Plot the mean prediction as one leading column is varied, here and by the sources' model.

    `column` is one of those in `assessment.profiles`; by default, the most important.
    """
    check_assessment(assessment)
    ax = style.axes(ax)
    known = assessment.profiles["column"].unique()
    if not len(known):
        return style.nothing(ax, _NOTHING)
    if column is None:
        column = known[0]
    if column not in known:
        raise InputError(f"There is no profile of {column!r}. {nearest(column, known)}")
    curve = assessment.profiles[assessment.profiles["column"] == column]
    is_category = bool(curve["value"].isna().all())
    at = np.arange(len(curve)) if is_category else curve["value"]
    line = "none" if is_category else "-"
    if assessment.target_rows and curve["sources"].notna().all():
        ax.plot(at, curve["sources"], "s", linestyle=line, ms=4, color=style.GREY, label="Sources")
    ax.plot(at, curve["target"], "o", linestyle=line, ms=4, color=style.BLUE, label="This site")
    if is_category:
        names = [phrases.short(category, 14) for category in curve["level"]]
        tilt: dict[str, Any] = {"rotation": 30, "ha": "right"} if sum(map(len, names)) > 30 else {}
        ax.set_xticks(at, names, **style.LITERAL | tilt)
        ax.set_xlim(-0.5, len(curve) - 0.5)
    elif (assessment.columns.set_index("column")["type"][column]) == "date":
        ax.xaxis.set_major_locator(MaxNLocator(3))
        ax.xaxis.set_major_formatter(lambda day, _: in_column(day, Column(column, "date")))
    of_class = curve["of"].iloc[0]
    outcome = phrases.outcome_of(assessment)
    if outcome.wording.percent_ticks:
        ax.yaxis.set_major_formatter(style.as_percent)
    ax.set_xlabel(phrases.short(column, 40), **style.LITERAL)
    generic = outcome.wording.prediction
    ax.set_ylabel(
        f"Probability of {phrases.short(of_class, 14)}" if of_class else generic, **style.LITERAL
    )
    ax.grid(alpha=0.25)
    style.legend_above(ax)
    return ax
