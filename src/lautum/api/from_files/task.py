"""Inferring the task from the labels, when the user has not named it."""

import re
from collections.abc import Sequence

import pandas as pd
from pandas.api import types

from lautum.api.from_files.roles import Roles
from lautum.api.given import Given
from lautum.features.columns import as_numbers, as_text
from lautum.outcomes import Outcome, outcome_for
from lautum.outcomes.grade_order import checked_order, has_grades, in_words, order_in
from lautum.outcomes.tasks import task_named
from lautum.support.errors import InputError, listed
from lautum.support.findings import Finding

MOST_NUMBERED_CLASSES = 10
_WHOLE = re.compile(r"0|-?[1-9]\d{0,14}")


def settle_task(
    labels: pd.Series,
    given: str | None,
    *,
    exposed: bool = False,
    counts: bool = True,
    whole_column: bool = True,
) -> tuple[str, Finding]:
    """Return the task, and a note on why it was chosen and how to choose another.

    `exposed` says that there is an exposure, `counts` that the note may suggest the count task, and
    `whole_column` that `labels` are all of the column and not a sample.
    """
    task, why = _task(labels, given, exposed, counts, "" if whole_column else " or more")
    return task, Finding("task", why)


def _task(
    labels: pd.Series, given: str | None, exposed: bool, counts: bool, or_more: str
) -> tuple[str, str]:
    """Return the task's name and the text of the note on it."""
    name = repr(labels.name)
    distinct = labels.dropna().unique()
    if not (len(distinct) or given or exposed):
        raise InputError(f"The label column {name} is empty. Give another --label.")
    if types.is_datetime64_any_dtype(labels):
        raise InputError(
            f"The label column {name} holds dates. Give a column of numbers, such as the days "
            "until then, or add --task classification to treat each date as a class."
        )
    if given is not None:
        _, *beside = task_named(given).column_names
        why = f"since --{beside[0]} is given" if beside else "as --task says"
        why = "as --task or --order says" if "order" in task_named(given).options else why
        return given, f"Task: {given}, {why}."
    if exposed:
        return "count", "Task: count, since --exposure is given. For costs, give --task amount."
    if has_grades(labels):
        return "ordinal", (
            f"Task: ordinal, since {name} is ordered ({in_words(order_in(labels) or ())}). To "
            "ignore the order, give --task classification."
        )
    if not types.is_numeric_dtype(labels):
        return "classification", (
            f"Task: classification, since {name} holds words ({listed(sorted(distinct), 3)}). "
            "For --task regression, write them as numbers."
            + (" If they are grades, give their --order." if len(distinct) > 2 else "")
        )
    whole = bool((distinct % 1 == 0).all())
    or_count = counts and whole and distinct.min() >= 0
    # Classes repeat, so a few rows that mostly differ are taken for measurements.
    if whole and 2 <= len(distinct) <= max(2, min(MOST_NUMBERED_CLASSES, labels.count() // 2)):
        values = ", ".join(as_text(sorted(distinct)))
        return "classification", (
            f"Task: classification, since {name} holds only {values}. If it is a quantity, give "
            f"--task regression{' or --task count' if or_count else ''}."
            + (" If they are grades, give --task ordinal." if len(distinct) > 2 else "")
        )
    others = "--task count or --task classification" if or_count else "--task classification"
    return "regression", (
        f"Task: regression, since {name} holds numbers ({len(distinct):,}{or_more} different). "
        f"To choose otherwise, give {others}."
    )


def suited_outcome(task: str, given: Given, order: Sequence[object] | None = None) -> Outcome:
    """Return the task's outcome, of the family that suits the labels and any summaries."""
    labels = as_numbers(pd.Series(given.y.first))
    return outcome_for(task, order).suited_to(labels, [one.family for one in given.summaries])


def declared_order(roles: Roles) -> list[object] | None:
    """Return the grades that --order lists, checked; None without it."""
    return None if roles.order is None else checked_order(roles.order)


def as_labels(labels: pd.Series, task: str) -> pd.Series:
    """Return classes as integers if all are whole numbers, so that 2 sorts before 10, or as text.

    Labels that are not classes are returned unchanged, and grades keep any order of their own.
    """
    declared = task_named(task)
    if declared.columns[0].read_as != "category":
        return labels
    if order := order_in(labels):
        if "order" in declared.options:
            return labels.cat.rename_categories(as_labels(pd.Series(order), task).tolist())
        labels = labels.astype(object)
    distinct = labels.dropna().unique()
    texts = as_text(distinct)
    if all(map(_WHOLE.fullmatch, texts)):
        return labels.map(dict(zip(distinct, map(int, texts), strict=True))).astype("Int64")
    return labels.map(dict(zip(distinct, texts, strict=True)))
