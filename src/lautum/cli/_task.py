"""Which task a label poses, when the user has not said."""

import re

import pandas as pd
from pandas.api import types

from lautum.features.columns import as_text
from lautum.support.errors import InputError, listed

MOST_NUMBERED_CLASSES = 10
_WHOLE = re.compile(r"0|-?[1-9]\d{0,14}")


def settle_task(labels: pd.Series, given: str | None, *, exposed: bool) -> tuple[str, str]:
    """The task, and a sentence that says why and how to choose another."""
    name, distinct = repr(labels.name), labels.dropna().unique()
    if not len(distinct):
        raise InputError(f"The label column {name} is empty. Give another --label.")
    if types.is_datetime64_any_dtype(labels):
        raise InputError(
            f"The label column {name} holds dates. Give a column of numbers, such as the days "
            "until then, or add --task classification to treat each date as a class."
        )
    if given is not None:
        return given, f"Task: {given}, as --task says."
    if exposed:
        return "count", "Task: count, since --exposure is given."
    if not types.is_numeric_dtype(labels):
        return "classification", (
            f"Task: classification, since {name} holds words ({listed(sorted(distinct), 3)}). "
            "For --task regression, write them as numbers."
        )
    whole = bool((distinct % 1 == 0).all())
    or_count = whole and distinct.min() >= 0
    # A few rows that all differ are measurements, however few the values.
    if whole and 2 <= len(distinct) <= max(2, min(MOST_NUMBERED_CLASSES, labels.count() // 2)):
        values = ", ".join(as_text(sorted(distinct)))
        return "classification", (
            f"Task: classification, since {name} holds only {values}. If it is a quantity, give "
            f"--task regression{' or --task count' if or_count else ''}."
        )
    others = "--task count or --task classification" if or_count else "--task classification"
    return "regression", (
        f"Task: regression, since {name} holds numbers ({len(distinct):,} different). "
        f"To choose otherwise, give {others}."
    )


def as_classes(labels: pd.Series) -> pd.Series:
    """Numbered classes as integers, however the column was read, so that 2 sorts before 10."""
    distinct = labels.dropna().unique()
    texts = as_text(distinct)
    if all(map(_WHOLE.fullmatch, texts)):
        return labels.map(dict(zip(distinct, map(int, texts), strict=True))).astype("Int64")
    return labels.map(dict(zip(distinct, texts, strict=True)))
