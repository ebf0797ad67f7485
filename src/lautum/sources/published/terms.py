"""The terms of a published table in other programs' notations, as a column and its category."""

import re
from collections.abc import Collection

import pandas as pd

from lautum.features.columns import as_text, kind_of
from lautum.support.names import NameIndex, key_of

_NOTATIONS = (
    # Formulas in statsmodels and lifelines: C(ward)[T.south], and ward[T.south].
    r"C\((?P<name>[^,()]+)(,.*)?\)\[(T\.)?(?P<category>[^\]]+)\]",
    r"(?P<name>[^\[:]+)\[(T\.)?(?P<category>[^\]]+)\]",
    # R: factor(stage)2, `blood group`A, and `blood pressure`.
    r"(as\.)?factor\(`?(?P<name>[^()`]+)`?\)(?P<category>[^:]+)",
    r"`(?P<name>[^`]+)`(?P<category>[^:]*)",
    # Stata: 2.stage, and 1b.stage for the reference.
    r"(?P<category>\d+)(b|bn|o)?\.(?P<name>[^\W\d]\w*)",
)
_MOST_CODES = 10  # a column of more distinct numbers is a quantity, and age2 is not age=2


def in_our_notation(term: str, frame: pd.DataFrame, terms: Collection[str]) -> str:
    """Return the term as `column=category` or a column's name, if it refers to one in `frame`.

    Any other term is returned as it is. `terms` are all those of its table.
    """
    columns = NameIndex(frame.columns)
    if columns.get(term):
        return term
    for notation in _NOTATIONS:
        found = re.fullmatch(notation, term)
        if found and columns.get(found["name"]):
            category = found["category"]
            return f"{found['name']}={category}" if category else found["name"]
    # R joins a column's name and a category, as in wardsouth; get_dummies writes ward_south.
    readings = {
        f"{name}={category}"
        for name in frame
        if term.startswith(name) and name not in terms and not _splits_a_number(term, len(name))
        for category in _categories(frame[name])
        if key_of(category) in (key_of(term[len(name) :]), key_of(term.removeprefix(f"{name}_")))
    }
    return readings.pop() if len(readings) == 1 else term


def _splits_a_number(term: str, position: int) -> bool:
    """Return whether digits lie on both sides of a position: x10 is not the category 0 of x1."""
    return term[position - 1 : position + 1].isdigit()


def _categories(values: pd.Series) -> list[str]:
    """Return a column's categories as texts; none for a column of many distinct numbers."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return as_text(values.cat.categories)
    categories = as_text(values.dropna().unique())
    return categories if kind_of(values) == "category" or len(categories) <= _MOST_CODES else []
