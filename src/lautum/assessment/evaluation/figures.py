"""From new rows to the figures and the verdict of an evaluation."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.stats import hypergeom

from lautum.assessment.evaluation.comparison import compared
from lautum.assessment.evaluation.moved_columns import moved_columns
from lautum.assessment.evaluation.reference import fitted_rows, reference_of
from lautum.assessment.evaluation.result import Evaluation, Reason, Verdict
from lautum.assessment.evaluation.scoring import Scored
from lautum.assessment.hazards import leading_terms
from lautum.assessment.result import Assessment, cut_short_at
from lautum.assessment.thresholds import thresholds_of
from lautum.data.dataset import FEWEST_FOR_ESTIMATE, FEWEST_FOR_VERDICT
from lautum.data.missing_codes import without_codes
from lautum.features.columns import RowNamer
from lautum.fitting.model import Model
from lautum.outcomes.intervals import Estimate, share_of_rows
from lautum.predicting.doubts import Doubts
from lautum.rows import Rows
from lautum.support.arrays import Array
from lautum.support.findings import Finding
from lautum.support.names import counted

UNKNOWN_CLASS = -math.inf  # the label of a row whose class the model does not have
_NOTABLE_SHARE = 0.02  # of the rows, in such classes
_FITTED_SHARE = 0.1  # of the rows, that the fit may have seen without flattering the figures
_BY_CHANCE = 0.01
_MOST_CHECKED = 100_000  # rows, for the thresholds and the tests


def evaluate(
    model: Model,
    assessment: Assessment,
    rows: Rows,
    name_row: RowNamer,
    table: str,
    *,
    has_domains: bool,
) -> tuple[Evaluation, list[Finding]]:
    """Return the evaluation without its advice and warnings, and the findings to warn of.

    A row without a label has NaN for one. `name_row` takes a row's `position`, and `table`
    names them all. With `has_domains`, the sources' rows are known not to be among them.
    """
    rows, overruled, findings = _unfitted(model, assessment, rows, name_row, has_domains)
    prediction = model.predict(rows)
    doubts = Doubts(model, table)
    doubts.add(rows, prediction, lambda row: name_row(int(rows.position[row])))
    findings += [one for one in doubts.findings() if one.kind != "held"]
    as_read = rows.with_inputs(without_codes(rows.inputs, model.codes_in(rows.inputs)))
    unknown = dict.fromkeys(assessment.metrics, Estimate())
    evaluation = Evaluation(
        metrics=unknown,
        expected=dict(assessment.metrics),
        guessing=dict(unknown),
        shift=moved_columns(model, reference_of(model, assessment), as_read),
        rows=len(rows),
        extrapolated_rows=int(prediction.extrapolated.sum()),
        assessment=assessment,
    )
    known = _labelled(rows) & (rows.labels != UNKNOWN_CLASS)
    if not known.any():
        return evaluation, findings

    level = assessment.level
    labelled = _as_a_sample(rows.take(_labelled(rows)))
    scored = _scored(model, assessment, rows.take(known), prediction.raw[known])
    events = scored.outcome.events(scored.rows.labels)
    curves = scored.outcome.curves(scored.rows, scored.raw)
    groups = int(labelled.group.max()) + 1
    evaluation = replace(
        evaluation,
        metrics=unknown | scored.measures(level) | _error_rates(scored, labelled, level),
        guessing=unknown | scored.guessed().measures(level, constant=True),
        calibration=scored.calibration(),
        labelled_rows=len(labelled),
        events=None if events is None else int(events.sum()),
        groups=groups if groups < len(labelled) else None,
        until=None if curves is None else float(curves["time"].max()),
    )
    evaluation = _with_checks(evaluation, scored, model)
    verdict, reason = _verdict(evaluation, scored)
    if verdict in overruled:
        verdict, reason = "unclear", "fitted_rows"
    findings += _dominant_row(scored, name_row)
    return replace(evaluation, verdict=verdict, reason=reason), findings


def _labelled(rows: Rows) -> Array:
    return np.asarray(~np.isnan(rows.labels))


def _as_a_sample(rows: Rows) -> Rows:
    """Return the rows with groups from 0 up, and weights that average 1."""
    weight = rows.weight / rows.weight.max()
    return replace(rows.regrouped(), weight=weight / weight.mean())


def _unfitted(
    model: Model, assessment: Assessment, rows: Rows, name_row: RowNamer, has_domains: bool
) -> tuple[Rows, tuple[Verdict, ...], list[Finding]]:
    """Return the rows less the fit's, the verdicts that any which stay rule out, and a warning."""
    if (run := fitted_rows(model, assessment, rows)) is None:
        return rows, (), []
    own = rows.position[run]
    others = rows.take(~np.isin(rows.position, own))
    said = (
        f"The model was fitted to {len(own):,} of these rows (the first is {name_row(int(own[0]))})"
    )
    if not has_domains and len(others) == assessment.sources["rows"].sum() > 0:
        said += ", and the rest are as many as its sources had."
        return rows, ("as_expected", "unclear", "worse"), [Finding("fitted rows", said)]
    if len(others) > assessment.unlabelled_rows:
        return others, (), [Finding("fitted rows", f"{said}, which were left out.")]
    # Nothing shows which of them have had their labels since.
    if assessment.unlabelled_rows:
        said += f", when {assessment.target_rows:,} of them had a label"
    flattered = assessment.target_rows > _FITTED_SHARE * _labelled(rows).sum()
    return (
        rows,
        ("as_expected", "unclear") if flattered else (),
        [Finding("fitted rows", f"{said}.")],
    )


def _scored(model: Model, assessment: Assessment, rows: Rows, raw: Array) -> Scored:
    """Return the rows as the outcome's loss reads them, with their raw predictions."""
    placed = _as_a_sample(model.outcome.placed(rows))
    outcome = replace(model.outcome, threshold=assessment.threshold)
    outcome = outcome.for_scoring(placed, cut_short_at(assessment))
    return Scored(outcome, placed, raw + (placed.offset - rows.offset)[:, None])


def _with_checks(evaluation: Evaluation, scored: Scored, model: Model) -> Evaluation:
    """Return it with any thresholds and tests of proportional hazards that the rows support."""
    assessment = evaluation.assessment
    outcome = scored.outcome
    some = np.sort(np.random.RandomState(0).permutation(len(scored.rows))[:_MOST_CHECKED])
    rows = scored.rows.take(some).regrouped()
    if round(rows.units) < FEWEST_FOR_ESTIMATE or not outcome.can_estimate(rows.labels):
        return evaluation
    raw = scored.raw[some]
    terms = leading_terms(model.columns, rows.inputs, assessment.importance)
    return replace(
        evaluation,
        thresholds=thresholds_of(outcome, rows, raw, assessment.level, assessment.threshold),
        proportional_hazards=outcome.proportional_hazards(rows, raw, terms),
    )


def _error_rates(scored: Scored, labelled: Rows, level: float) -> dict[str, Estimate]:
    """Return any error rate with the rows of unknown classes too, which are all errors."""
    found = {}
    for measure, losses in scored.losses.items():
        if measure.percent and len(labelled) > len(losses):
            wrong = np.ones(len(labelled))
            wrong[labelled.labels != UNKNOWN_CLASS] = losses
            found[measure.name] = share_of_rows(wrong, level, labelled)
    return found


def _verdict(evaluation: Evaluation, scored: Scored) -> tuple[Verdict, Reason]:
    """Return the verdict and its reason. Whatever prevents a comparison comes first."""
    assessment = evaluation.assessment
    rows = scored.rows
    unknown = evaluation.labelled_rows - len(rows)
    has_new_classes = unknown >= _NOTABLE_SHARE * evaluation.labelled_rows
    if has_new_classes and unknown >= FEWEST_FOR_ESTIMATE:
        every = evaluation.labelled_rows + assessment.target_rows + assessment.sources["rows"].sum()
        if hypergeom.pmf(unknown, every, unknown, evaluation.labelled_rows) < _BY_CHANCE:
            return "worse", "new_classes"
    if round(rows.units) < FEWEST_FOR_VERDICT:
        return "unclear", "few_rows"
    if evaluation.until and not math.isclose(
        evaluation.until, cut_short_at(assessment) or assessment.horizon or 0
    ):
        return "unclear", "short_follow_up"
    if not (np.ptp(rows.labels) and scored.outcome.can_estimate(rows.labels)):
        return "unclear", "same_labels"
    if math.isnan(evaluation.expected[scored.outcome.measures[0].name].estimate):
        return "unclear", "no_expectation"
    found = compared(scored, assessment)
    return ("unclear", "new_classes") if has_new_classes and found[0] != "worse" else found


def _dominant_row(scored: Scored, name_row: RowNamer) -> Iterator[Finding]:
    """Yield a warning if one of many rows makes up most of the loss."""
    measure = scored.outcome.measures[0]
    losses = scored.losses[measure] * scored.rows.weight
    if scored.rows.units >= 3 * FEWEST_FOR_VERDICT and 2 * losses.max() > losses.sum():
        yield Finding(
            "dominant row",
            f"Of {counted(len(losses), 'row')}, one makes up {losses.max() / losses.sum():.0%} of "
            f"the {measure.in_sentence}: {name_row(int(scored.rows.position[losses.argmax()]))}. "
            "Check its label and its values.",
        )
