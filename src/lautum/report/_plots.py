"""Plots of the expected error, the sources' weights and the coefficients."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from lautum.assessment.result import Assessment
from lautum.outcomes.intervals import Estimate
from lautum.report import _style as style
from lautum.support.errors import InputError, nearest
from lautum.wording import phrases
from lautum.wording.rounding import as_weight, side_by_side

MOST_ROWS = 15
NO_ESTIMATE = "The target's rows support no estimate."
_EFFECT_COLOURS = {"helps": style.GREEN, "hurts": style.RED, "unclear": style.GREY}


def check_assessment(given: object) -> None:
    """Refuse an estimator that was passed in place of its assessment."""
    if hasattr(given, "get_params"):
        raise InputError("A plot takes an assessment, not a model. Pass model.assessment_.")


def plot_errors(
    assessment: Assessment, *, metric: str | None = None, ax: Axes | None = None
) -> Axes:
    """Plot one measure with its interval, for the model and its baselines.

    `metric` is a key of `assessment.metrics`. By default it is the root mean squared error, the
    Poisson deviance or the log loss.
    """
    check_assessment(assessment)
    outcome = phrases.outcome_of(assessment)
    metric = metric or outcome.risk.name
    if metric not in assessment.metrics:
        raise InputError(f"There is no metric {metric!r}. {nearest(metric, assessment.metrics)}")
    measure = next(one for one in outcome.measures if one.name == metric)
    ax = style.axes(ax)
    models = phrases.compared(assessment)
    if np.isnan(assessment.metrics[metric].estimate):
        return style.nothing(ax, NO_ESTIMATE)
    written = side_by_side([model[metric] for model in models.values()], percent=measure.percent)
    for row, one in enumerate(model[metric] for model in models.values()):
        style.interval(ax, row, one.estimate, one.low, one.high, style.GREY if row else style.BLUE)
    style.name_rows(ax, list(models))
    style.annotate_rows(ax, (ends[0] for ends in written))
    ax.locator_params(axis="x", nbins=4, min_n_ticks=3)
    if measure.percent:
        ax.xaxis.set_major_formatter(style.as_percent)
    ax.set_xlabel(f"{measure.title}, with {phrases.level_name(assessment)} interval")
    return ax


def plot_sources(assessment: Assessment, *, ax: Axes | None = None) -> Axes:
    """Plot each source's weight and effect. Of many sources, the most notable are drawn."""
    check_assessment(assessment)
    ax = style.axes(ax)
    sources = phrases.notable_sources(assessment, MOST_ROWS)
    if sources.empty or not assessment.target_rows:
        return style.nothing(ax, "There is no source to weigh.")
    weights = sources["source_weight"].to_numpy(float)
    effects = list(sources["effect"])
    colours = [_EFFECT_COLOURS[effect] for effect in effects]
    ax.hlines(range(len(sources)), 0, weights, colors=colours, linewidth=2)
    ax.scatter(weights, range(len(sources)), c=colours, s=30, clip_on=False, zorder=3)
    style.name_rows(ax, [phrases.short(name, 18) for name in sources["source"]])
    style.annotate_rows(ax, map("{}, {}".format, effects, map(as_weight, weights)))
    ax.set_xlim(0, max(1.0, weights.max()))
    ax.set_xlabel(f"Weight of a row{_some(len(sources), len(assessment.sources), 'sources')}")
    return ax


def plot_coefficients(assessment: Assessment, *, ax: Axes | None = None) -> Axes:
    """Plot the coefficients that lie the most standard errors from zero.

    Their units differ, so each is drawn in its own standard errors, with its value beside it.
    """
    check_assessment(assessment)
    ax = style.axes(ax)
    if assessment.coefficients is None:
        return style.nothing(ax, 'For coefficients, fit with first_stage="linear".')
    terms = by_certainty(assessment.coefficients)
    shown = terms.head(MOST_ROWS)
    if shown.empty:
        return style.nothing(ax, "The model has an intercept only.")
    figures = [Estimate(*ends) for ends in shown[["estimate", "low", "high"]].to_numpy(float)]
    for row, (one, error) in enumerate(zip(figures, shown["standard_error"], strict=True)):
        colour = style.GREY if one.low <= 0 <= one.high else style.BLUE
        style.interval(ax, row, one.estimate / error, one.low / error, one.high / error, colour)
    names = [phrases.short(term, 22) for term in shown["term"]]
    for output in shown.columns.intersection(["class", "cause"]):
        names = list(map("{} ({})".format, names, (phrases.short(c, 8) for c in shown[output])))
    style.name_rows(ax, names)
    style.annotate_rows(ax, (side_by_side([one])[0][0] for one in figures))
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_xlabel(f"Standard errors from zero{_some(len(shown), len(terms), 'terms')}")
    return ax


def by_certainty(coefficients: pd.DataFrame) -> pd.DataFrame:
    """Return the terms by descending |estimate / standard error|, indexed by their positions.

    Intercepts and reference categories are left out.
    """
    terms = coefficients.reset_index()
    terms = terms[(terms["term"] != "intercept") & (terms["standard_error"] > 0)]
    certainty = (terms["estimate"] / terms["standard_error"]).abs()
    return terms.loc[certainty.sort_values(ascending=False, kind="stable").index]


def _some(shown: int, total: int, things: str) -> str:
    """Return words such as " (15 of 40 terms)", or "" if all are shown."""
    return f" ({shown} of {total:,} {things})" if shown < total else ""
