"""Parsing the text in a fit's arguments, and merging the spellings of each category."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lautum.api.frame_cells import labels_read, numbers_if_text, read_frame
from lautum.api.given import Given
from lautum.api.like_summaries import like_summaries
from lautum.data.frames import as_frame, as_series, column_named, columns_named, length
from lautum.data.prepare import refuse_label_in
from lautum.data.spellings import merge_spellings, with_merged_spellings
from lautum.outcomes import Outcome
from lautum.sources.summary import SourceSummary
from lautum.support.arrays import Array
from lautum.support.names import case_sensitive, squeeze


def with_text_read(
    given: Given,
    frame: pd.DataFrame,
    outcome: Outcome,
    exposure_name: str | None,
    text_columns: Sequence[str],
) -> tuple[Given, pd.DataFrame]:
    """Return the arguments and the features, typed as the command would type their file."""
    if isinstance(given.y.first, pd.Series):  # while the two are still written alike
        refuse_label_in(frame, given.y.first.reset_index(drop=True))
    given = replace(
        given,
        exposure=numbers_if_text(given.exposure, "exposure", given.name_row),
        y=labels_read(given.y, outcome.declared, given.name_row),
    )
    summaries = given.summaries
    if given.reading is not None:
        return like_summaries(given, frame, summaries)
    columns = (column for summary in summaries for column in summary.columns)
    categories = [column.name for column in columns if not column.is_numeric or column.order]
    categories += text_columns
    read = read_frame(frame, given.name_row, categories)
    given = replace(
        given,
        reading={"schema": read.schema, "exposure": exposure_name} if read.schema else None,
        notes=[*given.notes, *read.notes],
        warnings=[*given.warnings, *read.warnings],
    )
    return like_summaries(given, read.frame, summaries)


def with_spellings_merged(
    given: Given,
    frame: pd.DataFrame,
    labels: pd.Series,
    sites: Array,
    summaries: Sequence[SourceSummary],
    texts: Collection[str],
) -> tuple[Given, pd.DataFrame, pd.Series]:
    """Return `given`, the features and the labels, with one spelling for each category.

    The spelling is the target's, where it has one. The columns in `texts` have no categories.
    """
    sensitive = defaultdict[str, set[str]](set)
    for column in (
        column for summary in summaries for column in summary.columns if column.categories
    ):
        sensitive[squeeze(column.name)] |= case_sensitive(column.categories)
    frame, notes = with_merged_spellings(frame, sites, sensitive, texts)
    classes = case_sensitive(*(summary.classes or () for summary in summaries))
    labels, label_notes = merge_spellings(labels, sites, classes)
    if given.subgroups is not None:
        subgroups = as_series(given.subgroups, "subgroups", len(frame))
        given = replace(given, subgroups=merge_spellings(subgroups, sites)[0])
    return replace(given, notes=[*given.notes, *notes, *label_notes]), frame, labels


def alike_at_every_site(given: Given, sites: Array, parameters: dict[str, Any]) -> Given:
    """Return the arguments of `fit_sites` parsed once, so that all its models agree on them.

    A first stage of the user's needs X unchanged, so only y is then parsed.
    """
    if np.asarray(given.y.first, dtype=object).shape == sites.shape:
        labels = as_series(given.y.first, "y", len(sites))
        merged, label_notes = merge_spellings(labels, sites)
        if merged is not labels:
            given = replace(given, y=given.y.with_first(merged.set_axis(_index_of(given.y.first))))
            given = replace(given, notes=[*given.notes, *label_notes])
    if not isinstance(parameters["first_stage"], str) or given.reading is not None:
        return given
    frame, named = as_frame(given.X)
    exposure = given.exposure if isinstance(given.exposure, str) else None
    domain = parameters["domain_column"]
    domain = None if domain is None else column_named(frame, domain, "domain_column")
    texts = columns_named(frame, parameters["text_columns"], "text_columns")
    read = read_frame(frame[frame.columns.difference([domain], sort=False)], given.name_row, texts)
    if not read.schema:
        return given
    frame = frame.assign(**{name: read.frame[name] for name in read.schema})
    frame.index = _index_of(given.X)
    return replace(
        given,
        X=frame if named else frame.set_axis(range(frame.shape[1]), axis=1),
        reading={"schema": read.schema, "exposure": exposure},
        notes=[*given.notes, *read.notes],
        warnings=[*given.warnings, *read.warnings],
    )


def _index_of(values: Any) -> pd.Index:
    is_pandas = isinstance(values, pd.Series | pd.DataFrame)
    return values.index if is_pandas else pd.RangeIndex(length(values))
