"""Missing-value codes such as -999: read as missing where that is beyond doubt, else named."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from lautum.data.dataset import Dataset
from lautum.data.detectors.certainty import Verdict, judge, prevailing_codes
from lautum.data.detectors.codes import as_written, codes_among, codes_by_column, codes_outside
from lautum.features.columns import Column, RowNamer, factorise
from lautum.features.encoder import value_range
from lautum.support.arrays import Array
from lautum.support.errors import listed
from lautum.support.findings import Cell, Finding
from lautum.support.names import key_of

Codes = Mapping[int, Sequence[float]]  # by the column's position
_MOST_WARNINGS = 4
_KEEP = "name the column in keep_columns (--use)"
_KINDS: dict[Verdict, str] = {
    "missing": "missing code",
    "doubtful": "doubt",
    "top code": "top code",
}


class LabelCodes(NamedTuple):
    missing: list[float]
    doubtful: Array  # whether each row's label may be a code
    findings: list[Finding]


def read_column_codes(data: Dataset, keep_columns: Collection[str]) -> Dataset:
    """Return the data with its certain codes read as missing, and a finding for every code."""
    coded = data.rows.inputs
    missing, said = column_codes(coded, data.columns, data.name, keep_columns)
    by_name = {
        column.name: tuple(missing.get(i, ()))
        for i, column in enumerate(data.columns)
        if column.is_numeric and column.name not in keep_columns
    }
    rows = data.rows.with_inputs(without_codes(coded, missing))
    return replace(data, rows=rows, missing_codes=by_name).with_warnings(said)


def column_codes(
    coded: Array, columns: Sequence[Column], name_row: RowNamer, keep_columns: Collection[str]
) -> tuple[Codes, list[Finding]]:
    """Return the codes that are beyond doubt, and findings on those and on the others."""
    kinds = np.array(["" if one.name in keep_columns else one.kind for one in columns], dtype=str)
    low, high = value_range(coded)
    found = codes_by_column(coded, kinds == "number", kinds == "date", low, high)
    judged: dict[Verdict, dict[int, list[float]]] = {verdict: {} for verdict in _KINDS}
    judged["missing"] = prevailing_codes(coded, np.where(kinds == "number", low, np.nan), high)
    for i, codes in found.items():
        for code, verdict in judge(coded[:, i], codes, kinds[i] == "date").items():
            if verdict in judged:
                judged[verdict].setdefault(i, []).append(code)
    said = [
        finding
        for verdict, some in judged.items()
        for finding in column_warnings(coded, columns, some, name_row, verdict, at_fit=True)
    ]
    return judged["missing"], said


def new_codes(coded: Array, columns: Sequence[Column], low: Array, high: Array) -> Codes:
    """Return the possible codes in new rows, outside the range `low` to `high` seen at fit."""
    outside = np.flatnonzero(((coded < low) | (coded > high)).any(axis=0)).tolist()
    return {
        i: codes
        for i in outside
        if columns[i].is_numeric
        and (codes := codes_outside(coded[:, i], columns[i].kind == "date", low[i], high[i]))
    }


def without_codes(coded: Array, codes: Codes) -> Array:
    """Return the cells with NaN for those codes. The given array is not changed."""
    coded = coded.copy() if codes else coded
    for i, found in codes.items():
        coded[np.isin(coded[:, i], found), i] = np.nan
    return coded


def label_codes(
    labels: pd.Series,
    name_row: RowNamer,
    judge_codes: Callable[[Array, list[float]], dict[float, Verdict]],
) -> LabelCodes:
    """Return the codes among the labels as the user gave them, sorted by `judge_codes`."""
    numbers = _label_numbers(labels)
    verdicts = judge_codes(numbers, codes_among(numbers))
    judged = {kind: [code for code in verdicts if verdicts[code] == kind] for kind in _KINDS}
    said = [
        _warning("The label holds", some, False, name_row(int(first)), verdict, "")
        for verdict, some in judged.items()
        for first in np.flatnonzero(np.isin(numbers, some))[:1]
    ]
    return LabelCodes(judged["missing"], np.isin(numbers, judged["doubtful"]), said)


def without_label_codes(labels: pd.Series, codes: Sequence[float]) -> pd.Series:
    """Return the labels with those codes missing, and the rest in their own type."""
    if not codes:
        return labels
    is_code = np.isin(_label_numbers(labels), codes)
    # As floats, the classes 0 and 1 would be predicted as 0.0 and 1.0.
    whole = labels.dtype.kind in "iu"
    return (labels.astype("Int64") if whole else labels).mask(is_code)


def with_label_codes(data: Dataset, found: LabelCodes) -> Dataset:
    """Return the data with those findings, and no verdict if a target label may be a code."""
    data = data.with_warnings(found.findings)
    positions = data.rows.position
    own = positions[data.is_target & found.doubtful[positions]]
    return replace(data, outlier_positions=own, labels_in_doubt=True) if len(own) else data


def _label_numbers(labels: pd.Series) -> Array:
    """Return each label's number. Classes that are words take the numbers from 0 up to 1."""
    if labels.dtype.kind in "fiu":
        numbers = labels.to_numpy(dtype=float, na_value=np.nan)
    else:
        positions, texts = factorise(labels)
        keys = enumerate(map(key_of, texts))
        distinct = [key if isinstance(key, float) else (i + 0.5) / len(texts) for i, key in keys]
        numbers = np.array([*distinct, np.nan])[positions]
    return np.where(np.isinf(numbers), np.nan, numbers)


def judge_class_codes(numbers: Array, codes: Sequence[float]) -> dict[float, Verdict]:
    """Return a verdict on each code. 99 may well be a class, and `class_codes` judges -1."""
    classes = len(np.unique(numbers[~np.isnan(numbers)]))
    if classes <= 2:
        return {}
    is_binary = classes - len(codes) == 2
    return {
        code: "missing" if code <= -9 or (is_binary and code > 9) else "doubtful"
        for code in codes
        if code != -1
    }


def how_to_empty(codes: Sequence[float], is_date: bool = False) -> Finding:
    """Return the words that tell how to mark those codes as missing."""
    flags = " ".join(f"--missing {as_written(code, is_date)}" for code in codes)
    shown = flags.removeprefix("--missing ")
    return Finding(
        "missing code", f"make it {'NaT' if is_date else 'NaN'} (--missing ", Cell(shown), ")"
    )


def column_warnings(
    coded: Array,
    columns: Sequence[Column],
    codes: Codes,
    name_row: RowNamer,
    verdict: Verdict = "doubtful",
    *,
    at_fit: bool = False,
) -> list[Finding]:
    """Return a finding for each set of codes, which names all the columns that hold it."""
    holders: dict[tuple[bool, tuple[float, ...]], list[int]] = {}
    for i in sorted(codes, key=lambda i: columns[i].name):
        holders.setdefault((columns[i].kind == "date", tuple(codes[i])), []).append(i)
    keep = f" If it is a real value, {_KEEP}." if at_fit else ""
    said = []
    for (is_date, found), which in holders.items():
        names = listed(columns[i].name for i in which)
        subject = f"Columns {names} hold" if len(which) > 1 else f"Column {names} holds"
        first = name_row(int(np.isin(coded[:, which[0]], found).argmax()))
        said.append(_warning(subject, found, is_date, first, verdict, keep))
    if rest := [columns[i].name for which in [*holders.values()][_MOST_WARNINGS:] for i in which]:
        more = f"There are more such codes in {listed(rest)}."
        said[_MOST_WARNINGS:] = [Finding(_KINDS[verdict], more)]
    return said


def _warning(
    subject: str, codes: Sequence[float], is_date: bool, first: str, verdict: Verdict, keep: str
) -> Finding:
    shown = Cell(" and ".join(as_written(code, is_date) for code in codes))
    found = Finding(_KINDS[verdict], f"{subject} ", shown, f" (first in {first}), which ")
    how = how_to_empty(codes, is_date)
    if verdict == "missing":
        done = "is a code for a missing value, and was read as missing. To say so yourself, "
    elif verdict == "top code":
        done = "was used as a value, since it is rare and within reach. If it is a code, "
    else:
        done = "may be a code for a missing value. It was used as a value. If it is a code, "
    return Finding(found.kind, found, done, how, ".", keep)
