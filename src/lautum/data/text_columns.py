"""Categories that another site, or a row to predict, writes otherwise."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd

from lautum.data.dataset import Dataset
from lautum.data.detectors.columns import FEWEST_ROWS
from lautum.data.detectors.sampling import some
from lautum.features.categories import as_named_in
from lautum.features.columns import OTHER, Column, factorise, shown
from lautum.support.arrays import Array
from lautum.support.errors import listed
from lautum.support.findings import Finding, warn_of
from lautum.support.names import case_sensitive, fold_unless

MOST_CODES = 10  # more different values than this are no list of options
_WIDEST_CODE = 12  # digits


def unshared_categories(data: Dataset) -> Dataset:
    """Return the data with warnings of columns that a source codes otherwise, as M for male."""
    found = list(_unshared(data))
    if not found:
        return data
    columns = data.name_columns(sorted({column for column, _ in found}))
    sources = listed(dict.fromkeys(data.source_names[source] for _, source in found))
    return data.warned(
        "unshared categories",
        f"In {columns}, the target has none of the categories of {sources}, so their effects "
        "cannot be borrowed. If they mean the same, write them alike.",
    )


def _unshared(data: Dataset) -> Iterator[tuple[int, int]]:
    target, *sources = data.domain_rows
    for i, column in enumerate(data.columns):
        if not column.categories or len(target) < FEWEST_ROWS or column.name in data.many_levels:
            continue
        own = _levels_among(data.rows.inputs[target, i])
        for source, rows in enumerate(sources if 2 <= len(own) <= MOST_CODES else ()):
            theirs = _levels_among(data.rows.inputs[some(rows, 5000), i])
            # As many on each side suggests one list of options, and not each site's own wards.
            if len(theirs) == len(own) and not own & theirs:
                yield i, source


def _levels_among(codes: Array) -> set[float]:
    return set(np.unique(codes[codes >= 0]))


def in_known_spellings(frame: pd.DataFrame, columns: Sequence[Column], coded: Array) -> Array:
    """Return the codes, with a known category's for a new one that is only spelled otherwise.

    Warn of a category that an ordered column lacks, which is coded as a missing value.
    """
    for i, column in enumerate(columns):
        if column.order:
            _warn_of_unordered(frame[column.name], coded[:, i])
        if not column.categories or not len(new := np.flatnonzero(coded[:, i] == OTHER)):
            continue
        sensitive = case_sensitive(column.categories)
        codes: dict[str, float] = {}
        for position, category in enumerate(column.categories):
            key = fold_unless(sensitive, category)
            codes[key] = OTHER if key in codes else position
        which, texts = factorise(frame[column.name].iloc[new])
        texts = with_leading_zeros(texts, set(column.categories))
        found = [codes.get(fold_unless(sensitive, text), OTHER) for text in texts]
        coded[new, i] = np.array(found)[which]
    return coded


def with_leading_zeros(texts: list[str], categories: Collection[str]) -> list[str]:
    """Return the texts, with a number replaced by the one category that pads it, such as 007.

    That category may be a hash.
    """
    padded = {
        (text, width): text.zfill(width)
        for text in texts
        if text.isdecimal() and text not in categories
        for width in range(len(text) + 1, _WIDEST_CODE + 1)
    }
    found = defaultdict(list)
    for (text, _), name in zip(padded, as_named_in(categories, [*padded.values()]), strict=True):
        if name in categories:
            found[text].append(name)
    return [found[text][0] if len(found.get(text, ())) == 1 else text for text in texts]


def _warn_of_unordered(values: pd.Series, places: Array) -> None:
    if len(unknown := values[values.notna().to_numpy() & np.isnan(places)]):
        said = (
            f"Column {values.name!r} has {shown(unknown.iloc[0])}, which is not among its ordered "
            "categories at fit, and was read as a missing value."
        )
        warn_of([Finding("new categories", said)], 5)
