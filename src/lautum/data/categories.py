"""The categories that a fit keeps, once its rows are final."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import compress

import numpy as np

from lautum.data.dataset import Dataset
from lautum.data.usable import unusable_columns
from lautum.features.categories import (
    FEWEST_ROWS_OF_A_CATEGORY,
    MOST_CATEGORIES,
    fewest_rows,
    is_pseudonym,
    priority,
    pseudonyms,
)
from lautum.features.columns import OTHER, Column
from lautum.features.encoder import value_range
from lautum.rows import TARGET, Rows
from lautum.support.arrays import Array
from lautum.support.errors import listed
from lautum.support.findings import Finding
from lautum.support.names import Key, key_of

SummaryCategories = Mapping[str, Collection[Key]]  # by column: the categories that summaries name


def without_rare_categories(
    data: Dataset, keep_columns: Collection[str], summarized: SummaryCategories
) -> Dataset:
    """Return the data with rare categories recoded as `OTHER`, unless a summary names them.

    Only labelled rows are counted. A column that this makes unusable is left out.
    """
    labelled = ~np.isnan(data.rows.labels)
    coded = data.rows.inputs
    columns = list(data.columns)
    for i, column in enumerate(data.columns):
        if not column.categories:
            continue
        named = np.flatnonzero(coded[:, i] >= 0)
        codes = coded[named, i].astype(np.intp)
        counts, fewest = _counts(coded[labelled, i], column)
        common = (counts >= fewest) | in_summaries(column, summarized)
        if not common.all():
            coded = coded.copy() if coded is data.rows.inputs else coded
            coded[named, i] = np.where(common, np.cumsum(common) - 1, OTHER)[codes]
            columns[i] = replace(column, categories=tuple(compress(column.categories, common)))
    if coded is data.rows.inputs:
        return data
    data = replace(data, columns=tuple(columns), rows=data.rows.with_inputs(coded))
    data, unusable = unusable_columns(data, *value_range(coded), keep_columns)
    return data.without_columns(unusable)


def with_pseudonyms(data: Dataset, summarized: SummaryCategories) -> Dataset:
    """Return the data with hashes for the names of an identifier's categories, and of rare ones."""
    columns = list(data.columns)
    for i, column in enumerate(columns):
        if not column.categories:
            continue
        hidden = _counts(data.rows.inputs[:, i], column)[0] < FEWEST_ROWS_OF_A_CATEGORY
        hidden |= column.name in data.identifiers or any(map(is_pseudonym, column.categories))
        hidden &= ~in_summaries(column, summarized)
        if hidden.any():
            names = np.where(hidden, pseudonyms(column.categories), column.categories)
            columns[i] = replace(column, categories=tuple(names.tolist()))
    return replace(data, columns=tuple(columns))


def pseudonym_notes(columns: Collection[Column]) -> list[Finding]:
    """Return a note that names the columns with hashed categories, if there are any."""
    names = [column.name for column in columns if any(map(is_pseudonym, column.categories))]
    said = (
        f"Categories of {listed(names)} are shown and saved as hashes where they may identify "
        "someone or have under five rows. New rows are written as usual."
    )
    return [Finding("hashes", said)] if names else []


def coded_as_new(rows: Rows, columns: Collection[Column], summarized: SummaryCategories) -> Array:
    """Return the rows' inputs, coded by the categories that the other groups' rows would keep.

    A category that is kept only thanks to a row is unknown to a model without that row. Left
    out with it kept, the row would be predicted better than a new row is. The array is
    `rows.inputs` itself if no cell changes.
    """
    coded = rows.inputs
    for i, column in enumerate(columns):
        if column.categories and len(found := _rows_that_decide(rows, i, column, summarized)):
            coded = coded.copy() if coded is rows.inputs else coded
            coded[found, i] = OTHER
    return coded


def _rows_that_decide(
    rows: Rows, place: int, column: Column, summarized: SummaryCategories
) -> Array:
    """Return the positions of the rows whose category would not be kept without their group."""
    own = np.flatnonzero(~in_summaries(column, summarized))
    named = np.flatnonzero(np.isin(rows.inputs[:, place], own))
    if not len(named):
        return named
    codes = rows.inputs[named, place].astype(np.intp)
    in_target = rows.domain[named] == TARGET
    counts = np.bincount(codes)
    target_counts = np.bincount(codes, in_target).astype(np.intp)
    pair = np.unique_inverse(rows.group[named] * len(counts) + codes)[1]
    others = counts[codes] - np.bincount(pair)[pair]
    lost = others < _counts(rows.inputs[:, place], column)[1]
    if len(column.categories) >= MOST_CATEGORIES:
        names = column.categories
        last = max(priority(counts[k], target_counts[k], names[k]) for k in set(codes.tolist()))
        target_others = target_counts[codes] - np.bincount(pair, in_target).astype(np.intp)[pair]
        cases, which = np.unique([others, target_others, codes], axis=1, return_inverse=True)
        falls_out = [priority(total, own, names[k]) > last for total, own, k in cases.T.tolist()]
        lost |= np.array(falls_out)[which.ravel()]
    return np.asarray(named[lost])


def _counts(codes: Array, column: Column) -> tuple[Array, int]:
    """Return each category's row count, and the fewest rows that a category needs to be kept."""
    counts = np.bincount(codes[codes >= 0].astype(np.intp), minlength=len(column.categories))
    others = np.ones(np.count_nonzero(codes == OTHER), np.intp)
    return counts, fewest_rows(np.append(counts, others))


def in_summaries(column: Column, summarized: SummaryCategories) -> Array:
    """Return whether a summary names each of the column's categories, (categories,)."""
    named = summarized.get(column.name, ())
    return np.array([key_of(one) in named for one in column.categories], dtype=bool)
