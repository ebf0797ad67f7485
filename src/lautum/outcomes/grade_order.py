"""The order of a label's grades: as declared, as a source has it, or else that of numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from lautum.features.columns import RowNamer, as_text, factorise
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed
from lautum.support.limits import MAX_GRADES
from lautum.support.names import key_among, key_of, quote

_HOW = "as an ordered pandas Categorical, or a list (ordered=[...], order= in summarize, --order)"


def order_in(y: Any) -> list[Any] | None:
    """Return the categories of a label that is an ordered pandas categorical; otherwise None."""
    y = y.iloc[:, 0] if isinstance(y, pd.DataFrame) and y.shape[1] == 1 else y
    dtype = getattr(y, "dtype", None)
    if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
        return list(dtype.categories)
    return None


def has_grades(y: Any) -> bool:
    """Return whether a label is taken for grades by default: an ordered categorical of three."""
    return len(order_in(y) or ()) > 2


def checked_order(order: Any) -> list[Any]:
    """Return the user's order as a list. Refuse any but two or more different grades."""
    is_list = isinstance(order, list | tuple | range | np.ndarray | pd.Index | pd.Series)
    grades = np.asarray(order, dtype=object).tolist() if is_list else []
    texts = (
        as_text(grades)
        if all(map(pd.api.types.is_scalar, grades)) and not pd.isna(grades).any()
        else []
    )
    if not (2 <= len(set(map(key_among(texts), texts))) == len(texts) and all(texts)):
        raise InputError(
            f"The order must list two or more grades, each once, the lowest first. It is {order!r}."
        )
    return grades


def grades_of(
    y: pd.Series,
    declared: Sequence[Any] | None,
    offered: Sequence[Sequence[str]],
    more: Sequence[str],
    name_row: RowNamer,
) -> list[Any]:
    """Return the grades from the lowest. Refuse a label outside them, or words with no order.

    `offered` has the order of each source that came without its rows. `more` has the grades
    that only they or a first stage know, in no order.
    """
    codes, texts = factorise(y)
    order = order_in(y) if declared is None else list(declared)
    if order is None:
        theirs = max(map(list, offered), key=len, default=[])
        every = [*texts, *more]
        numbered = all(isinstance(key_of(text), float) for text in every)
        has_all = set(map(key_of, every)) <= set(map(key_of, theirs))
        if numbered and not has_all:
            return sorted({key_of(text): text for text in every}.values(), key=key_of)
        order = theirs
    known = as_text(order)
    key = key_among(known)
    keys = set(map(key, known))
    outside = np.array([*(key(text) not in keys for text in texts), False])[codes]
    if outside.any() and not order:
        raise InputError(
            f"The grades {listed(sorted(texts))} have no known order. Give it, the lowest first, "
            f"{_HOW}."
        )
    for row in np.flatnonzero(outside)[:1]:
        raise InputError(
            f"The label of {name_row(int(row))} is {quote(texts[codes[row]])}, which is outside "
            f"the order {in_words(known)}. Correct it, or give the whole order {_HOW}."
        )
    return order


def in_labels_type(grades: Sequence[Any], y: pd.Series) -> Array:
    """Return the grades as an array, written as the labels are. Refuse too few or too many."""
    if len(grades) < 2:
        has = f"Every label is {grades[0]!r}" if grades else "No row has a label (0 samples)"
        raise InputError(
            f"{has}, and a classifier needs more than one class. Add rows of another grade, or a "
            "source that has them."
        )
    if len(grades) > MAX_GRADES:
        raise InputError(
            f"The label has {len(grades):,} grades, and the limit is {MAX_GRADES}. If it is a "
            "quantity, use regression; otherwise merge neighbouring grades."
        )
    seen = pd.Series(y.dropna().unique().astype(object)).infer_objects()
    texts = as_text(grades)
    key = key_among(texts)
    own = dict(zip(map(key, as_text(seen)), seen, strict=True))
    found = pd.Series([own.get(key(text), one) for text, one in zip(texts, grades, strict=True)])
    as_numbers = seen.dtype.kind in "iuf" or not len(seen)
    if as_numbers and all(isinstance(key(text), float) for text in texts):
        return np.asarray(pd.to_numeric(found))
    if any(isinstance(one, str) for one in found):  # as in 0, 1, 2, "more"
        return np.array(as_text(found), dtype=object)
    return np.asarray(found.astype(object) if found.dtype.kind == "O" else found)


def in_words(grades: Sequence[Any]) -> str:
    """Return the grades as 'low' < 'mid' < 'high', without the middle of a long list."""
    shown = list(map(quote, as_text(grades)))
    return " < ".join(shown if len(shown) <= 12 else [*shown[:5], "...", *shown[-5:]])
