"""An evaluation, from the user's new rows and labels, for Python and the command alike."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lautum.api.frame_cells import labels_read, numbers_if_text
from lautum.api.given import Given
from lautum.api.results import Evaluation
from lautum.assessment.evaluation.figures import UNKNOWN_CLASS, evaluate
from lautum.assessment.result import Assessment
from lautum.data.frames import as_series, column_named, misaligned
from lautum.data.groups import group_codes
from lautum.data.label_checks import checks_for
from lautum.data.missing_codes import without_label_codes
from lautum.data.prepare import label_series, offset_of
from lautum.data.weights import read_weights
from lautum.features.columns import as_text, factorise, shown
from lautum.outcomes import Outcome
from lautum.outcomes.grade_order import in_words
from lautum.predicting.predictor import Predictor
from lautum.rows import Rows
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed
from lautum.support.findings import Cell, Finding, texts, without_cells
from lautum.support.names import counted, key_of
from lautum.support.threads import single_threaded_algebra
from lautum.wording.evaluation import evaluation_advice


def with_named_columns(given: Given, predictor: Predictor, owner: str) -> Given:
    """Return the arguments with the exposure and the domains taken from X, where it has them."""
    signature = predictor.signature
    if given.exposure is not None and not signature.has_exposure:
        raise InputError("This model was fitted without an exposure. Leave it out.")
    exposure = signature.exposure_name if given.exposure is None else given.exposure
    if signature.names and (isinstance(exposure, str) or signature.domain_name):
        frame, _ = predictor.as_fitted(given.X, signature.names, owner)
        if isinstance(given.exposure, str):
            exposure = column_named(frame, given.exposure, "exposure")
        if isinstance(exposure, str):
            exposure = _cells(frame, exposure)
        if given.sample_domain is None and signature.domain_name:
            given = replace(given, sample_domain=_cells(frame, signature.domain_name))
    if signature.has_exposure and exposure is None and _has_labels(given.y.first):
        raise InputError("This model was fitted with an exposure. Pass each row's as exposure=.")
    if len(given.y.columns) < len(signature.label_names) and _has_labels(given.y.first):
        raise InputError(
            "This model was fitted with late entry, and ignoring that biases every figure. Give y "
            "the column 'entry' too, with 0 for a row that was followed throughout."
        )
    return replace(given, exposure=exposure)


def _cells(frame: pd.DataFrame, name: str) -> Array | None:
    """Return a column's values without its index, which is not X's; None if it is absent."""
    return frame[name].to_numpy() if name in frame else None


def _has_labels(labels: Any) -> bool:
    return labels is not None and bool(pd.notna(np.asarray(labels, dtype=object)).any())


def evaluated(
    predictor: Predictor,
    assessment: Assessment,
    rows: Rows,
    given: Given,
    reader: Outcome,
    table: str = "X",
) -> Evaluation:
    """Return the evaluation of `rows`, which are `given.X` coded, with the other arguments.

    `reader` reads the labels as the fit did, and `table` names X in a warning.
    """
    if not len(rows):
        raise InputError("X has no rows (0 samples). Give some to evaluate the model on.")
    model = predictor.model
    findings = [*given.warnings, *misaligned(**given.for_each_row)]
    name_row = given.name_row
    used, others = _of_the_target(given, assessment, len(rows))
    findings += others
    if given.y.first is not None:
        rows, found = _with_labels(reader, rows, given, used)
        findings += found
    labelled = ~np.isnan(rows.labels)
    if given.sample_weight is not None:
        weights = as_series(given.sample_weight, "sample_weight", len(rows))
        rows = replace(rows, weight=read_weights(weights, labelled, name_row))
        used &= rows.weight > 0
        if not used.any():
            raise InputError("Every weight is zero, which leaves no row. Give some a weight.")
    elif predictor.signature.has_weights and labelled.any():
        said = (
            "The model's rows had weights, and these have none. That is right for a random sample. "
            "If these were chosen as those were, give sample_weight (--weight), or the verdict "
            "will be wrong."
        )
        findings.append(Finding("no weights", said))
    exposure = numbers_if_text(given.exposure, "exposure", name_row)
    offset = offset_of(exposure, model.outcome, len(rows), name_row, labelled & used)
    rows = replace(rows, offset=offset)
    if given.groups is not None:
        rows = replace(rows, group=group_codes(as_series(given.groups, "groups", len(rows))))
        checks_for(reader).refuse_groups(rows.take(labelled & used), name_row)
    elif assessment.groups:
        said = (
            "The model's rows came in groups, and these were taken as independent. If they are "
            "not, give groups (--group), or the figures will seem surer than they are."
        )
        findings.append(Finding("no groups", said))
    has_domains = given.sample_domain is not None
    with single_threaded_algebra():
        record, found = evaluate(
            model, assessment, rows.take(used), name_row, table, has_domains=has_domains
        )
    findings = [one.edited(given.without_folders) for one in (*findings, *found)]
    warnings = texts(findings)
    record = replace(
        record, warnings=warnings, substitutes={"warnings": without_cells(warnings, findings)}
    )
    return Evaluation(**vars(replace(record, advice=evaluation_advice(record))))


def _of_the_target(given: Given, assessment: Assessment, rows: int) -> tuple[Array, list[Finding]]:
    """Return a mask of the rows to use, and a warning if any are of another domain."""
    every = np.ones(rows, dtype=bool)
    target = assessment.target_domain
    if given.sample_domain is None or target is None:
        return every, []
    codes, names = factorise(as_series(given.sample_domain, "sample_domain", rows))
    own = np.array([*(key_of(name) == key_of(target) for name in names), True])[codes]
    if own.all():
        return own, []
    if not own[codes >= 0].any():
        said = f"No row is in the target domain {target!r}, for which the model's figures hold."
        return every, [Finding("other domains", said)]
    said = f"Left out {counted(int((~own).sum()), 'row')} of other domains than {target!r}."
    return own, [Finding("other domains", said)]


def _with_labels(
    outcome: Outcome, rows: Rows, given: Given, used: Array
) -> tuple[Rows, list[Finding]]:
    """Return the rows with the coded labels of those `used`, and the warnings about them."""
    name_row = given.name_row
    y = label_series(given.y, len(rows), "evaluate")
    y = labels_read(y.with_first(y.first.where(used)), outcome.declared, name_row)
    if y.first.isna().all():
        return rows, []
    codes = checks_for(outcome).missing_codes(y.first, name_row)
    classes = as_text(outcome.class_names or ())
    is_class = set(map(key_of, classes)).__contains__
    y = y.with_first(without_label_codes(y.first, [c for c in codes.missing if not is_class(c)]))
    labels = outcome.with_text_classes()[0].read_part(y.first, name_row)
    findings = list(codes.findings)
    if (unknown := np.isnan(labels) & y.first.notna().to_numpy()).any():
        first = int(unknown.argmax())
        # Left out of the score, such a grade would take the model's largest misses with it.
        if grades := outcome.scale_names:
            raise InputError(
                f"The label of {name_row(first)} is {shown(y.first.iloc[first])}, which is outside "
                f"the model's order, {in_words(grades)}. Correct it, or leave it empty "
                "(--missing). If it is a real grade, fit again with it in the order."
            )
        names = listed(factorise(y.first[unknown])[1], 3)
        if np.isnan(labels).all():
            raise InputError(
                f"The model's classes are {listed(classes)}, and the labels are {names}. Write "
                "the labels as they were at the fit."
            )
        said = (
            f", which {counted(int(unknown.sum()), 'row')} have (the first is "
            f"{name_row(first)}). They count as errors in the error rate, and are "
            "left out of the other measures."
        )
        findings.append(Finding("new classes", "The model has no class ", Cell(names), said))
        labels = np.where(unknown, UNKNOWN_CLASS, labels)
    return replace(rows, y=outcome.coded(labels, y, name_row)), findings
