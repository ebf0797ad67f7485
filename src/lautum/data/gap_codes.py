"""Warnings of the codes for a gap that were taken for values: at fit, in summaries, in new rows."""

from collections.abc import Mapping, Sequence

import numpy as np

from lautum.data.detectors.codes import as_written, codes_among, codes_by_column, codes_outside
from lautum.features.columns import Column, RowNamer, as_text
from lautum.outcomes import Outcome
from lautum.support.arrays import Array
from lautum.support.errors import listed
from lautum.support.findings import Cell, Finding
from lautum.support.names import key_of

Codes = Mapping[int, Sequence[float]]  # by the column's position
_MOST_WARNINGS = 4


def column_codes(coded: Array, columns: Sequence[Column], low: Array, high: Array) -> Codes:
    kinds = np.array([column.kind for column in columns], dtype=str)
    return codes_by_column(coded, kinds == "number", kinds == "date", low, high)


def new_codes(coded: Array, columns: Sequence[Column], low: Array, high: Array) -> Codes:
    """In new rows. `low` and `high` are the ends of the range that the model saw."""
    outside = np.flatnonzero(((coded < low) | (coded > high)).any(axis=0)).tolist()
    return {
        i: codes
        for i in outside
        if columns[i].kind != "category"
        and (codes := codes_outside(coded[:, i], columns[i].kind == "date", low[i], high[i]))
    }


def coded_labels(outcome: Outcome, labels: Array) -> Array:
    """The labels that are codes, as the user wrote them, and NaN for the others."""
    if outcome.classes is None:
        return np.where(np.isin(labels, codes_among(labels)), labels, np.nan)
    keys = map(key_of, as_text(outcome.classes))
    numbers = np.array([key if isinstance(key, float) else 0.0 for key in keys])
    labels = numbers[labels.astype(np.intp)]
    # One of two classes is no gap, and -1 is judged by the sites that have it.
    codes = [code for code in codes_among(labels) if code != -1 and len(numbers) > 2]
    return np.where(np.isin(labels, codes), labels, np.nan)


def without_codes(coded: Array, codes: Codes) -> Array:
    coded = coded.copy() if codes else coded
    for i, found in codes.items():
        coded[np.isin(coded[:, i], found), i] = np.nan
    return coded


def how_to_empty(codes: Sequence[float], is_date: bool = False) -> Finding:
    flags = " ".join(f"--missing {as_written(code, is_date)}" for code in codes)
    shown = flags.removeprefix("--missing ")
    return Finding(
        "gap code", f"make it {'NaT' if is_date else 'NaN'} (--missing ", Cell(shown), ")"
    )


def label_warning(found: Array, name_row: RowNamer, ending: str = "") -> list[Finding]:
    """`found` is as `coded_labels` gives it."""
    if not len(rows := np.flatnonzero(~np.isnan(found))):
        return []
    codes = np.unique(found[rows]).tolist()
    return [_warning("The label holds", codes, False, name_row(int(rows[0])), ending)]


def column_warnings(
    coded: Array, columns: Sequence[Column], codes: Codes, name_row: RowNamer
) -> list[Finding]:
    """One for each set of codes, with all the columns that hold it."""
    holders: dict[tuple[bool, tuple[float, ...]], list[int]] = {}
    for i in sorted(codes, key=lambda i: columns[i].name):
        if left := tuple(code for code in codes[i] if (coded[:, i] == code).any()):
            holders.setdefault((columns[i].kind == "date", left), []).append(i)
    said = []
    for (is_date, found), which in holders.items():
        names = listed(columns[i].name for i in which)
        subject = f"Columns {names} hold" if len(which) > 1 else f"Column {names} holds"
        first = name_row(int(np.isin(coded[:, which[0]], found).argmax()))
        said.append(_warning(subject, found, is_date, first))
    if rest := [columns[i].name for which in [*holders.values()][_MOST_WARNINGS:] for i in which]:
        said[_MOST_WARNINGS:] = [
            Finding("gap code", f"There are more such codes in {listed(rest)}.")
        ]
    return said


def _warning(
    subject: str, codes: Sequence[float], is_date: bool, first: str, ending: str = ""
) -> Finding:
    meaning = "an open end or a gap" if is_date else "a gap"
    return Finding(
        "gap code",
        f"{subject} ",
        Cell(" and ".join(as_written(code, is_date) for code in codes)),
        f" (first in {first}), which stands apart like a code for {meaning}. It was used as a "
        f"value{ending}. If it is a code, ",
        how_to_empty(codes, is_date),
        ".",
    )
