"""The report of an evaluation on new rows."""

import math
import os
from dataclasses import replace
from functools import partial

from matplotlib.axes import Axes

from lautum.assessment.evaluation.result import Evaluation
from lautum.outcomes.measures import Measure
from lautum.report import _style as style
from lautum.report._decisions import can_decide, draw_decision_curve
from lautum.report._hazards import hazards_section
from lautum.report._page import picture, render, written
from lautum.report._predictions import name_grades
from lautum.wording import evaluation as words
from lautum.wording import phrases

_CALLOUTS = {"as_expected": "useful", "worse": "no_better", "unclear": "unclear"}
_COLUMNS_DRAWN = 10
_COLUMNS_LISTED = 30


def evaluation_page(
    evaluation: Evaluation, path: str | os.PathLike[str] | None = None, *, fragment: bool = False
) -> str:
    """Return the report's HTML, and write it to `path` if given. A fragment is for a notebook."""
    evaluation = replace(evaluation, **evaluation.substitutes)
    assessment = evaluation.assessment
    outcome = phrases.outcome_of(assessment)
    measures = words.measure_rows(evaluation)
    shift = evaluation.shift.dropna(subset="shift")
    height = 0.7 + 0.24 * min(len(shift), _COLUMNS_DRAWN)
    page = render(
        "evaluation.html",
        fragment=fragment,
        title=f"The model of {phrases.short(assessment.label or 'the label', 60)} on new rows",
        evaluation=evaluation,
        words=words,
        callout=_CALLOUTS[evaluation.verdict],
        level=phrases.level_name(assessment),
        judged_by=outcome.measures[0].in_sentence,
        titles=list(words.compared(evaluation)),
        measures=measures,
        errors=[
            (one.title, picture(partial(_errors, evaluation, one), 3.9, 1.5))
            for one in outcome.shown[:2]
            if one in measures
        ],
        calibration=len(evaluation.calibration) > 1
        and picture(partial(_calibration, evaluation), 3.9, 3.0),
        decision=can_decide(evaluation.thresholds)
        and picture(
            partial(draw_decision_curve, assessment, evaluation.thresholds, evaluation.until),
            3.9,
            3.1,
        ),
        hazards=hazards_section(evaluation.proportional_hazards),
        shifts=bool(shift["shift"].any()) and picture(partial(_shifts, evaluation), 5.2, height),
        columns=list(shift.head(_COLUMNS_LISTED).itertuples()),
        unlisted=max(len(shift) - _COLUMNS_LISTED, 0),
    )
    return written(page, path)


def _errors(evaluation: Evaluation, measure: Measure, *, ax: Axes) -> None:
    """Draw one measure with its interval: on these rows, as expected, and for guessing."""
    ax = style.axes(ax)
    compared = words.compared(evaluation)
    for row, figures in enumerate(compared.values()):
        if not math.isnan((one := figures[measure.name]).estimate):
            colour = style.GREY if row else style.BLUE
            style.interval(ax, row, one.estimate, one.low, one.high, colour)
    style.name_rows(ax, list(compared))
    style.annotate_rows(ax, (ends[0] for ends in words.measure_rows(evaluation)[measure]))
    ax.locator_params(axis="x", nbins=4, min_n_ticks=3)
    if measure.percent:
        ax.xaxis.set_major_formatter(style.as_percent)
    ax.set_xlabel(f"{measure.title}, with {phrases.level_name(evaluation.assessment)} interval")


def _calibration(evaluation: Evaluation, *, ax: Axes) -> None:
    """Draw the labels against the predictions, averaged in bins, now and at the fit."""
    ax = style.axes(ax)
    assessment = evaluation.assessment
    for title, bins, colour in (
        ("At the fit", assessment.calibration, style.GREY),
        ("These rows", evaluation.calibration, style.BLUE),
    ):
        if len(bins):
            ax.plot(bins["predicted"], bins["observed"], "o-", color=colour, ms=4, label=title)
    limits = (*ax.get_xlim(), *ax.get_ylim())
    ends = (min(limits), max(limits))
    ax.plot(ends, ends, color="black", linewidth=0.8, zorder=0, label="Ideal")
    ax.set(xlim=ends, ylim=ends)
    label = phrases.short(assessment.label or "the label", 18)
    if what := phrases.outcome_of(assessment).calibrated(label, lambda one: phrases.short(one, 14)):
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter(style.as_percent)
        ax.set_xlabel(f"Probability {what}", **style.LITERAL)
        ax.set_ylabel("How often it was so")
    else:
        ax.set_xlabel("Prediction")
        ax.set_ylabel(f"Observed {label}", **style.LITERAL)
    if grades := phrases.outcome_of(assessment).scale_names:
        name_grades(ax, grades)
        ax.set_xlabel("Expected grade")
    ax.grid(alpha=0.25)
    style.legend_above(ax)


def _shifts(evaluation: Evaluation, *, ax: Axes) -> None:
    """Draw a bar for each of the columns that shifted most."""
    ax = style.axes(ax)
    shown = evaluation.shift.dropna(subset="shift").head(_COLUMNS_DRAWN)
    colours = [style.RED if moved else style.GREY for moved in shown["moved"]]
    ax.barh(range(len(shown)), shown["shift"], 0.55, color=colours)
    style.name_rows(ax, [phrases.short(name, 22) for name in shown["column"]])
    style.annotate_rows(ax, ("moved" if moved else "" for moved in shown["moved"]))
    ax.set_xlim(0, max(1.0, 1.05 * shown["shift"].max()))
    ax.set_xlabel("Shift, in standard deviations")
