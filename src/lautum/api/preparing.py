"""The first steps of a fit: from its arguments to rows that are coded and screened."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lautum.api.given import Given
from lautum.api.reading import with_spellings_merged
from lautum.data import missing_codes
from lautum.data.amount_codes import check_amount_codes
from lautum.data.categories import SummaryCategories, pseudonym_notes
from lautum.data.dataset import Dataset
from lautum.data.follow_up_leaks import time_among_features
from lautum.data.frames import (
    as_frame,
    column_named,
    columns_named,
    fingerprints,
    is_table,
    select_columns,
)
from lautum.data.label_checks import checks_for
from lautum.data.many_values import ManyValued, many_valued
from lautum.data.prepare import (
    domains_of,
    label_series,
    named_domains,
    prepare,
    refuse_label_in,
    split_domains,
)
from lautum.data.screening import screen
from lautum.fitting.first_stage import FirstStage
from lautum.outcomes import Outcome
from lautum.predicting.predictor import Signature
from lautum.sources.baseline import source_baselines
from lautum.sources.learned import LearnedRows
from lautum.sources.pooling.matching import match
from lautum.sources.summaries.leaks import carried_leaks
from lautum.sources.summary import SourceSummary
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.support.names import NameIndex


class Screened(NamedTuple):
    """A fit's screened rows, with its arguments and summaries updated to match."""

    data: Dataset
    given: Given  # with notes on how it was read
    summaries: Sequence[SourceSummary]  # with their columns matched to the data's
    summary_categories: SummaryCategories


def screened(
    given: Given,
    frame: pd.DataFrame,
    signature: Signature,
    outcome: Outcome,
    stage: FirstStage,
    parameters: dict[str, Any],
    owner: str,
) -> Screened:
    """Return the screened rows. `frame` holds the features, and `owner` names the estimator."""
    name_row = given.name_row
    summaries = given.summaries
    outcome = outcome.for_reading(parameters.get("pos_label"), parameters.get("censored"))
    outcome = outcome.beside([one.classes or () for one in summaries if one.content])
    checks = checks_for(outcome)
    can_borrow = bool(summaries or stage.lender)
    y = given.y
    if y.first is None and can_borrow:
        y = y.map(lambda _: np.full(len(frame), np.nan))
    y = label_series(y, len(frame), owner)
    if signature.named:
        for column in y.columns.values():
            refuse_label_in(frame, column)
    codes = checks.missing_codes(y.first, name_row)
    labels = missing_codes.without_label_codes(y.first, codes.missing)
    target = parameters["target_domain"] if given.targets is None else None
    domain, names = _domains(given, target, len(frame), alone=can_borrow)
    kept = parameters["keep_columns"]
    many = _many_valued(
        frame, summaries, stage, parameters["text_columns"], [*kept, *given.categorical]
    )
    given, frame, labels = with_spellings_merged(
        given, frame, labels, domain, summaries, many.texts
    )
    y = y.with_first(labels)
    matched = match(
        summaries, outcome, frame, labels, named=signature.named, taken=names, target=target
    )
    more_classes = matched.more_classes
    if more_classes is None:
        more_classes = checks.more_classes(lambda: stage.classes(labels))
    data = prepare(
        outcome,
        frame,
        y,
        domain,
        names,
        groups=given.groups,
        exposure=given.exposure,
        weights=given.sample_weight,
        target_domain=target,
        name_row=name_row,
        more_classes=more_classes,
        widen=lambda columns: many.typed(matched.widened(columns)),
    )
    settled = {"task"} & {note.kind for note in given.notes}  # the command has said why
    notes = [note for note in outcome.reading_notes(labels) if note.kind not in settled]
    given = replace(given, notes=[*given.notes, *notes])
    label = data.label or next((one.label for one in summaries), None)
    data = replace(data, label=label, many_targets=given.targets is not None)
    data = replace(data, many_levels=many.levels, encoded_elsewhere=many.encoded, kept=kept)
    data = data.with_warnings(check_amount_codes(y, given.exposure, given.sample_weight, name_row))
    data = checks.started(data, y, parameters.get("horizon"), source_baselines(matched.summaries))
    checks.refuse_rows(frame, data.rows, kept)
    data = missing_codes.with_label_codes(data, codes)
    data = data.with_all_rows(lambda whole: missing_codes.read_column_codes(whole, kept))
    data = screen(
        data, frame, {*kept, *matched.needed(data.whole)}, matched.classes, matched.categories
    )
    data = data.with_warnings(carried_leaks(matched.summaries, data, kept))
    given = replace(given, notes=[*given.notes, *pseudonym_notes(data.columns)])
    return Screened(time_among_features(data, kept), given, matched.summaries, matched.categories)


def _domains(given: Given, target: Any, rows: int, *, alone: bool) -> tuple[Array, tuple[str, ...]]:
    """Return each row's domain code, and the sources' names."""
    if given.targets is None:
        return domains_of(given.sample_domain, target, rows, given.name_row, alone=alone)
    return split_domains(*named_domains(given.sample_domain, rows, given.name_row), given.targets)


def with_columns_named(
    parameters: dict[str, Any], frame: pd.DataFrame, signature: Signature
) -> dict[str, Any]:
    """Return the parameters with the features' own names in each list of columns.

    A position counts among all of X's columns, those of the domain and the exposure included.
    """
    whole = pd.DataFrame(columns=signature.names or frame.columns)
    return parameters | {
        parameter: columns_named(
            frame, columns_named(whole, parameters[parameter], parameter), parameter
        )
        for parameter in ("keep_columns", "text_columns")
    }


def table_of(
    given: Given, domain_column: Any, has_own: bool
) -> tuple[pd.DataFrame, Signature, Given]:
    """Return the features, X's signature, and `given` with domains and exposure taken out of X.

    `has_own` says that the first stage is the user's. X may then be texts or images, whose
    fingerprints stand in for the features.
    """
    names = None
    named = False
    domain_name = None
    exposure_name = None
    if is_table(given.X) or not has_own:
        frame, named = as_frame(given.X)
        names = tuple(frame.columns)
    else:
        frame = fingerprints(given.X)
    if names and domain_column is not None:
        if given.sample_domain is not None:
            raise InputError("Both domain_column and sample_domain give the domains. Use only one.")
        domain_name = column_named(frame, domain_column, "domain_column")
        given = replace(given, sample_domain=frame.pop(domain_name))
    if names and isinstance(given.exposure, str) and given.exposure in frame:
        exposure_name = given.exposure
        given = replace(given, exposure=frame.pop(exposure_name))
    if names and len(names) > frame.shape[1]:
        frame = frame.infer_objects()
        if has_own:
            given = replace(given, X=select_columns(given.X, names, list(frame.columns)))
    if not len(frame):
        raise InputError("X has no rows (0 samples). A fit needs at least one labelled row.")
    signature = Signature(
        names=names,
        named=named,
        domain_name=domain_name,
        has_exposure=given.exposure is not None,
        exposure_name=exposure_name,
        reads_text=True,
        label_names=given.y.names,
    )
    return frame, signature, given


def _many_valued(
    frame: pd.DataFrame,
    summaries: Sequence[SourceSummary],
    stage: FirstStage,
    text_columns: Sequence[str],
    categories: Sequence[str],
) -> ManyValued:
    """Return the columns that are read by their words or levels, as saved sources read them."""
    texts = list(text_columns)
    if not stage.boosts:
        if texts:
            raise InputError(
                'Only the first stages "auto" and "trees" read text_columns (--text). Use one of '
                "those, or leave that out."
            )
        return ManyValued()
    index = NameIndex(frame.columns)
    encoded = set()
    named = set(categories)
    for summary in summaries:
        places = summary.encodings.cell_places if isinstance(summary, LearnedRows) else ()
        for place, column in enumerate(summary.columns):
            if (name := index.get(column.name)) is None or name in (*texts, *categories):
                continue
            if column.kind == "text":
                texts.append(name)
            elif column.kind == "category" and place in places:
                encoded.add(name)
            elif column.categories and frame[name].isin(column.categories).mean() > 0.5:
                named.add(name)
    return many_valued(frame, texts, {*named, *encoded})._replace(encoded=encoded)
