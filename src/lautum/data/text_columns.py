"""Text that was probably meant as something else: numbers, dates, or another category."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd

from lautum.data.dataset import Dataset
from lautum.data.detectors.columns import FEWEST_ROWS
from lautum.data.detectors.sampling import some
from lautum.features.columns import OTHER, Column
from lautum.support.arrays import Array
from lautum.support.errors import listed
from lautum.support.findings import Finding
from lautum.support.names import fold

_DATE = r"\s*(?:\d{4}-\d\d?-\d\d?|\d\d?[./-]\d\d?[./-]\d{4})(?:[ T].*)?"
MOST_CODES = 10  # more different values than this are no list of options
_MOSTLY = 0.8


def untyped_text(frame: pd.DataFrame, data: Dataset, kept: Collection[str]) -> list[Finding]:
    """Warnings of what the command's reader would have converted or merged, and a frame keeps."""
    numbers, dates, twins = [], [], []
    for column in (*data.columns, *(column for column, _ in data.unused)):
        if column.kind != "category" or column.name in kept:
            continue
        if len(set(map(fold, column.levels))) < len(column.levels):
            twins.append(column.name)
        values = frame[column.name]
        if isinstance(values.dtype, pd.CategoricalDtype):
            continue
        texts = values.iloc[some(np.arange(len(values)), 500)].dropna().astype(str)
        if texts.nunique() <= MOST_CODES:
            continue
        read = pd.to_numeric(texts, errors="coerce")
        if read.notna().mean() >= _MOSTLY and not (read % 1 == 0).all():  # else codes, perhaps
            numbers.append(column.name)
        elif texts.str.fullmatch(_DATE).mean() >= _MOSTLY:
            dates.append(column.name)
    said = [
        f"The {what} in {listed(names)} are stored as text, so each was taken for a category. "
        f"Convert them with {converter}(..., errors='coerce'), or give them a category dtype."
        for what, names, converter in (
            ("numbers", numbers, "pandas.to_numeric"),
            ("dates", dates, "pandas.to_datetime"),
        )
        if names
    ]
    if twins:
        said.append(
            f"Some categories of {listed(twins)} differ only in case or spacing, and were kept "
            "apart. If they mean the same, spell them alike."
        )
    return [Finding("untyped text", text) for text in said]


def unshared_categories(data: Dataset) -> Dataset:
    """Warn of the columns that a source codes otherwise, as M and F for male and female."""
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
        if not column.levels or len(target) < FEWEST_ROWS:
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
    """Give a new category the code of the one level from which only case or spacing parts it."""
    for i, column in enumerate(columns):
        if not column.levels or not len(new := np.flatnonzero(coded[:, i] == OTHER)):
            continue
        codes: dict[str, float] = {}
        for position, level in enumerate(map(fold, column.levels)):
            codes[level] = OTHER if level in codes else position
        which, texts = pd.factorize(frame[column.name].iloc[new].astype(str))
        coded[new, i] = np.array([codes.get(fold(text), OTHER) for text in texts])[which]
    return coded
