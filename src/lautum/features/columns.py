"""Column types, and a frame as one matrix of numbers and category codes."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal, cast

import numpy as np
import pandas as pd
from pandas.api import types

from lautum.features.levels import chosen_levels, is_pseudonym, pseudonym
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.support.names import roughly

OTHER = -1.0  # the code of a category that is not among a column's levels; a gap is NaN
_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_DATES = {"datetime", "datetime64", "date", "period"}
_MICROSECONDS_A_DAY = 86_400e6
_FAR_DAYS = 3_000_000  # beyond the year 9999

Kind = Literal["number", "date", "category"]
RowNamer = Callable[[int], str]


def by_position(row: int) -> str:
    return f"row {row}"


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    levels: tuple[str, ...] = ()


def unnamed_numbers(count: int) -> tuple[Column, ...]:
    return tuple(Column(f"x{i}", "number") for i in range(count))


def kind_of(values: pd.Series) -> Kind:
    if types.is_complex_dtype(values.dtype):
        raise InputError(f"Complex data not supported, as in column {values.name!r}.")
    if types.is_numeric_dtype(values.dtype) or _is_duration(values):
        return "number"
    if isinstance(values.dtype, pd.CategoricalDtype):
        return "category"
    if values.dtype.kind == "M":
        return "date"
    found = types.infer_dtype(values, skipna=True)
    return "number" if found in _NUMBERS else "date" if found in _DATES else "category"


def infer_columns(frame: pd.DataFrame, favoured: Array | None = None) -> tuple[Column, ...]:
    """Return each column's type and levels. Categories of the `favoured` rows come first."""
    columns = []
    for name, dtype in frame.dtypes.items():
        kind: Kind = "number" if _is_plain(dtype) else kind_of(frame[name])
        levels = _levels(frame[name], favoured) if kind == "category" else ()
        columns.append(Column(name, kind, levels))
    return tuple(columns)


def code(frame: pd.DataFrame, columns: Sequence[Column], name_row: RowNamer = by_position) -> Array:
    """Numbers as they are, dates as days since 1970, and categories as positions in `levels`."""
    plain = {name for name, dtype in frame.dtypes.items() if _is_plain(dtype)}
    names = [column.name for column in columns]
    if all(column.kind == "number" and column.name in plain for column in columns):
        whole = frame if names == list(frame.columns) else frame[names]
        coded: Array = np.ascontiguousarray(whole.to_numpy(dtype=np.float64))
    else:
        coded = np.empty((len(frame), len(columns)))
        for i, column in enumerate(columns):
            coded[:, i] = _code_column(frame[column.name], column, name_row)
    if np.isinf(coded).any():
        row, i = np.argwhere(np.isinf(coded))[0]
        raise InputError(
            f"Column {names[i]!r} has an infinite value ({coded[row, i]}) in {name_row(int(row))}. "
            "Replace it with a number, or leave the cell empty."
        )
    return coded


def as_text(values: Collection[object]) -> list[str]:
    """Categories as text, so that 1, 1.0 and "1" are the same one."""
    return [
        str(int(value))
        if isinstance(value, float | np.floating) and value.is_integer()
        else str(value)
        for value in values
    ]


def as_numbers(values: pd.Series) -> Array:
    """Durations as days. NaN for a gap, and for whatever is no number."""
    if _is_duration(values):
        return _days(values, "timedelta64[us]", lambda one: pd.Timedelta(one).to_timedelta64())
    if values.dtype.kind == "c":
        kind_of(values)  # refuses it
    if values.dtype.kind not in "fiub":
        cells = values.astype(object)
        values = pd.to_numeric(cells.mask(cells.isna()), errors="coerce")
    return np.asarray(values.to_numpy(dtype=np.float64, na_value=np.nan))


def shown(value: object) -> str:
    """A value in a message."""
    return "nothing" if pd.isna(value) else repr(value) if isinstance(value, str) else str(value)


def in_column(value: float, column: Column, digits: int = 5) -> str:
    """A number, or the date that it stands for."""
    if column.kind == "date" and abs(value) < _FAR_DAYS:
        return str(np.datetime64(int(value), "D"))
    return roughly(value, digits)


def factorise(values: pd.Series) -> tuple[Array, list[str]]:
    """Each row's position among the distinct texts, in order of appearance; -1 for a gap."""
    if values.dtype == object and types.infer_dtype(values) != "string":
        values = pd.Series(as_text(values), dtype=object).mask(values.isna().to_numpy())
    codes, distinct = pd.factorize(values)
    return codes, as_text(distinct)


def _is_plain(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "fiub"


def _is_duration(values: pd.Series) -> bool:
    if values.dtype == object:
        return types.infer_dtype(values, skipna=True) in ("timedelta", "timedelta64")
    return bool(values.dtype.kind == "m")


def _days(values: pd.Series, dtype: str, convert: Callable[[Any], Any]) -> Array:
    """By microseconds, which reach every year; pandas' nanoseconds end at 1677 and 2262."""
    if values.dtype.kind in "mM" and not isinstance(values.dtype, pd.ArrowDtype):
        ticks = values.to_numpy(dtype=dtype)
    else:
        codes, distinct = pd.factorize(values)
        ticks = np.array([*map(convert, distinct), "NaT"], dtype=dtype)[codes]
    return np.where(np.isnat(ticks), np.nan, ticks.astype(np.int64) / _MICROSECONDS_A_DAY)


def _moment(date: Any) -> np.datetime64:
    """In UTC."""
    if isinstance(date, pd.Period):
        return np.datetime64(int(date.asfreq("s", "start").ordinal), "s")
    return cast(np.datetime64, pd.Timestamp(date).to_datetime64())


def _levels(values: pd.Series, favoured: Array | None) -> tuple[str, ...]:
    codes, texts = factorise(values)
    counts = np.bincount(codes + 1, minlength=len(texts) + 1)[1:]
    near = (
        counts
        if favoured is None
        else np.bincount(codes[favoured] + 1, minlength=len(texts) + 1)[1:]
    )
    return chosen_levels(texts, counts, near)


def _code_column(values: pd.Series, column: Column, name_row: RowNamer) -> Array:
    if column.kind == "category":
        codes, texts = factorise(values)
        position = {level: float(i) for i, level in enumerate(column.levels)}
        if any(map(is_pseudonym, column.levels)):
            texts = [hashed if (hashed := pseudonym(one)) in position else one for one in texts]
        return np.array([position.get(text, OTHER) for text in texts] + [np.nan])[codes]
    present = values.notna().to_numpy()
    if not present.any():
        return np.full(len(values), np.nan)
    found = kind_of(values)
    if column.kind == "number" and found != "date":
        coded = as_numbers(values)
    elif column.kind == "date" and found != "number":
        dates = values
        if found == "category":
            dates = pd.to_datetime(
                values.astype(object), errors="coerce", utc=True, format="ISO8601"
            )
        coded = _days(dates, "datetime64[us]", _moment)
    else:
        coded = np.full(len(values), np.nan)
    unread = np.flatnonzero(present & np.isnan(coded))
    if len(unread):
        raise InputError(
            f"Column {column.name!r} held {column.kind}s when the model was fitted, but "
            f"{name_row(int(unread[0]))} has {values.iloc[unread[0]]!r}. Correct that cell, or "
            "leave it empty."
        )
    return coded
