"""Which rows depend on each other, and so are left out together: as given, or as the rows show."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from lautum.data.categories import SummaryCategories, in_summaries
from lautum.data.dataset import Dataset
from lautum.data.detectors.identifiers import (
    Identifies,
    identifies,
    is_named_as_identifier,
    is_named_for_people,
    numbered_afresh,
)
from lautum.data.detectors.repeats import near_repeats, repeated_rows
from lautum.data.detectors.sampling import some
from lautum.features.columns import Column, factorise
from lautum.rows import TARGET
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed
from lautum.support.names import counted

_GROUPS = "groups (--group)"
_KEEP = "keep_columns (--use)"
_MOST_COMPARED = 200  # columns, in which two sites' rows of one number may agree
_NUMBERED = re.compile(r"\D*(\d{1,9})")


def group_codes(groups: pd.Series) -> Array:
    """Return each row's group, numbered in the order of the names. A row with none stands alone."""
    return _in_order_of_names(*factorise(groups))


def _in_order_of_names(codes: Array, names: list[str]) -> Array:
    """Return the `group_codes` of a column that is already factorised."""
    ranks = np.append(np.argsort(np.argsort(names, kind="stable")), -1)[codes]
    return np.where(codes < 0, len(names) + np.arange(len(codes)), ranks)


def with_groups(data: Dataset, groups: pd.Series) -> Dataset:
    """Return the data with these groups, which are given by position in X.

    `data.rows` must include the unlabelled rows, as in `Dataset.whole`.
    """
    groups = groups.iloc[data.rows.position]
    judged = data.is_target & ~np.isnan(data.rows.labels)
    if judged.any() and groups[judged].isna().all() and groups.notna().any():
        raise InputError(
            f"No target row has a value in {_GROUPS}, so the target's rows would count as "
            "independent. Fill it in, with a value of its own for a row that stands alone."
        )
    codes = group_codes(groups)
    if _restarts_at_each_site(data, groups):
        codes = np.unique_inverse(codes * (len(data.source_names) + 1) + data.rows.domain)[1]
        data = data.warned(
            "numbered afresh",
            "The groups' numbers start afresh at each site, and the rows that share one across "
            "sites are not alike, so they were taken for different subjects.",
        )
    return replace(data, rows=replace(data.rows, group=codes), grouped=True)


def with_identifiers(
    data: Dataset, frame: pd.DataFrame, kept: Collection[str], summarized: SummaryCategories
) -> Dataset:
    """Return the data grouped by a column that identifies subjects, unless it has groups already.

    Such columns stop being features, unless they are `kept`. `data.rows` must include the
    unlabelled rows.
    """
    found = {
        column.name: kind
        for i, column in enumerate(data.columns)
        if column.name not in kept and (kind := _identified(data, frame, i, summarized))
    }
    subjects = [name for name, kind in found.items() if kind == "subjects"]
    if subjects and not data.grouped:
        # Of a patient and a household, the household is what a new row does not share.
        name = min(subjects, key=lambda one: (not is_named_for_people(one), frame[one].nunique()))
        data = _grouped_by(data, frame, name)
    elif doubtful := [
        name for name, kind in found.items() if kind == "either" and not data.grouped
    ]:
        data = data.warned(
            "doubt",
            f"The values of {listed(doubtful)} repeat as an identifier's do. If new rows will "
            f"bring new values, the estimate is too optimistic: pass it as {_GROUPS}. If they will "
            f"not, name it in {_KEEP}.",
        )
    unused = {
        i: "identifies the subjects"
        for i, column in enumerate(data.columns)
        if column.name not in kept
        and _is_no_feature(data, column, frame[column.name], of_subjects=column.name in subjects)
    }
    return replace(data.without_columns(unused), identifiers=tuple(found))


def with_repeats_grouped(data: Dataset) -> Dataset:
    """Return the data with each set of duplicate or near-duplicate target rows as one group."""
    if data.grouped or not data.is_target.any():
        return data
    target = data.domain_rows[0]
    coded = data.rows.inputs[target]
    how = "repeat"
    if (first := repeated_rows(coded)) is None:
        how = "all but repeat"
        if (first := near_repeats(coded, data.is_number)) is None:
            return data
    repeats = target[target[first] != target]
    groups = data.rows.group.copy()
    groups[target] = groups[target[first]]
    original = target[first][np.searchsorted(target, repeats[0])]
    return replace(data, rows=replace(data.rows, group=groups)).warned(
        "repeats",
        f"{len(repeats):,} of the target's {len(target):,} rows {how} an earlier row "
        f"({data.name(repeats[0])} repeats {data.name(original)}). Each set of repeats was "
        f"treated as one group. To say yourself which rows belong together, use {_GROUPS}.",
    )


def _identified(
    data: Dataset, frame: pd.DataFrame, place: int, summarized: SummaryCategories
) -> Identifies | None:
    """Return what the column at this place identifies, if anything."""
    column = data.columns[place]
    values = data.rows.inputs[:, place]
    texts: list[str] = []
    if not column.is_numeric:
        codes, texts = factorise(frame[column.name])
        values = _in_order_of_names(codes, texts)[data.rows.position]
    elif (
        column.kind != "number"
        or (some(values, 64) % 1 > 0).any()
        or not (data.source_names or is_named_as_identifier(column.name))
    ):
        return None
    present = ~np.isnan(data.rows.inputs[:, place])
    if not present.any():
        return None
    sites = data.rows.domain[present] - TARGET
    labels = data.rows.labels[present]
    kind = identifies(column.name, values[present], sites, labels, texts)
    if column.kind == "text":  # as an address or a case note may; its words stay features
        return kind if present.sum() >= 2 * len(texts) else None
    if kind and column.name in data.encoded_elsewhere:
        return "recurring"
    if kind and _is_known_to_summaries(data, place, summarized):
        return "recurring" if is_named_as_identifier(column.name) else None
    shared = kind in ("recurring", "either")
    if shared and _restarts_at_each_site(data, frame[column.name][data.rows.position]):
        return "subjects"
    return kind


def _is_known_to_summaries(data: Dataset, place: int, summarized: SummaryCategories) -> bool:
    """Return whether over a tenth of the column's cells hold categories that a summary names."""
    codes = np.flatnonzero(in_summaries(data.columns[place], summarized))
    return bool(np.isin(data.rows.inputs[:, place], codes).mean() > 0.1)


def _restarts_at_each_site(data: Dataset, groups: pd.Series) -> bool:
    """Return whether each site numbers its own subjects. `groups` are those of the data's rows."""
    if not data.source_names:
        return False
    codes, names = factorise(groups)
    found = [_NUMBERED.fullmatch(name) for name in names]
    present = codes >= 0
    stems = {name[: one.start(1)] for name, one in zip(names, found, strict=True) if one}
    if not all(found) or len(stems) != 1:
        return False
    numbers = np.array([int(one[1]) for one in found if one])[codes[present]]
    others = [
        i
        for i, column in enumerate(data.columns)
        if column.kind != "date" and column.name != groups.name
    ]
    table = data.rows.inputs[np.ix_(present, some(np.array(others, np.intp), _MOST_COMPARED))]
    return numbered_afresh(numbers, data.rows.domain[present], table, data.rows.labels[present])


def _grouped_by(data: Dataset, frame: pd.DataFrame, name: str) -> Dataset:
    """Return the data grouped by this column, with a warning; unchanged if the target lacks it."""
    own = frame[name].iloc[data.rows.position[data.is_target]]
    if len(own) and own.isna().all():  # a source's identifier, which the target lacks
        return data
    data = with_groups(data, frame[name])
    return data.warned(
        "identifier",
        f"Column {name!r} identifies {counted(frame[name].nunique(), 'subject')}, so it was taken "
        f"for the {_GROUPS}, and the estimate is for new subjects. If it is a true category, "
        f"name it in {_KEEP}.",
    )


def _is_no_feature(data: Dataset, column: Column, values: pd.Series, *, of_subjects: bool) -> bool:
    """Return whether the column only says whose row it is, and so nothing of a new group.

    `of_subjects` says that it was found to identify subjects. Any other must name the groups.
    """
    is_category = column.kind == "category"
    identifier = of_subjects and (is_category or is_named_as_identifier(column.name))
    if identifier and is_named_for_people(column.name):
        return True
    if not (identifier or (is_category and data.grouped)):
        return False
    codes = factorise(values)[0][data.rows.position]
    groups = data.rows.group[codes >= 0]
    codes = codes[codes >= 0]
    if not (identifier or 0 < 0.9 * len(np.unique(groups)) <= len(np.unique(codes))):
        return False
    held = np.unique([codes, groups], axis=1)  # each value once for each group that has it
    return bool((np.unique_counts(held[0])[1] > 1).mean() <= 0.1)
