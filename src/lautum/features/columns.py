"""Column types, and a frame as one matrix of numbers and category codes."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Literal, cast
from zlib import crc32

import numpy as np
import pandas as pd
from pandas.api import types

from lautum.features.calendar import MICROSECONDS_A_DAY
from lautum.features.categories import as_named_in, chosen_categories, digests, digests_to_try
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.support.names import roughly

OTHER = -1.0  # the code of any category outside a column's `categories`; a missing value is NaN
_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_DATES = {"datetime", "datetime64", "date", "period"}
_FAR_DAYS = 3_000_000  # beyond the year 9999

Kind = Literal["number", "date", "category", "text"]
RowNamer = Callable[[int], str]

_positions: ContextVar[Array | None] = ContextVar("positions", default=None)


def by_position(row: int) -> str:
    """Return a row's name for a message, as in "row 3"."""
    positions = _positions.get()
    return f"row {row if positions is None else positions[row]}"


@contextmanager
def rows_numbered(positions: Array) -> Iterator[None]:
    """Have this thread's messages name rows by their `positions` in the table they came from."""
    before = _positions.set(positions)
    try:
        yield
    finally:
        _positions.reset(before)


@dataclass(frozen=True)
class Column:
    """A column's name and kind, with the categories that have a code of their own."""

    name: str
    kind: Kind
    categories: tuple[str, ...] = ()
    # An ordered categorical is a number: the position here. These are digests of its categories,
    # since a saved file may not name a rare one.
    order: tuple[str, ...] = ()
    derived: bool = False  # made from the user's columns, which all come before it

    @property
    def is_numeric(self) -> bool:
        """Return whether its codes are amounts: numbers, or dates as days."""
        return self.kind in ("number", "date")


def unnamed_numbers(count: int) -> tuple[Column, ...]:
    """Return `count` columns of numbers, named x0, x1 and so on."""
    return tuple(Column(f"x{i}", "number") for i in range(count))


def kind_of(values: pd.Series) -> Kind:
    """Return whether a series holds numbers, dates or categories. Durations are numbers."""
    if types.is_complex_dtype(values.dtype):
        raise InputError(f"Complex data not supported, as in column {values.name!r}.")
    if types.is_numeric_dtype(values.dtype) or _is_duration(values):
        return "number"
    if isinstance(values.dtype, pd.CategoricalDtype):
        return "category"
    if values.dtype.kind == "M":
        return "date"
    found = types.infer_dtype(values, skipna=True)
    if found in _NUMBERS:
        return "number"
    return "date" if found in _DATES else "category"


def typed_column(name: str, values: pd.Series) -> Column:
    """Return the column with its kind and any order, and no categories yet."""
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered and len(dtype.categories) > 2:
        return Column(name, "number", order=order_of(dtype))
    return Column(name, kind_of(values))


def order_of(dtype: pd.CategoricalDtype) -> tuple[str, ...]:
    """Return a hash of each category's name, in order, as `Column.order` holds them."""
    return tuple(digests(as_text(dtype.categories)))


def places_in(values: pd.Series, order: Sequence[str]) -> Array:
    """Return each value's position in a `Column.order`, or NaN if it has none."""
    codes, texts = factorise(values)
    position = {digest: float(i) for i, digest in enumerate(order)}
    found = [
        position.get(exact, position.get(folded, np.nan))
        for exact, folded in map(digests_to_try, texts)
    ]
    return np.array([*found, np.nan])[codes]


def in_known_order(known: Sequence[Column], frame: pd.DataFrame, name: str) -> Column | None:
    """Return the first `known` ordered column whose order has every value of `frame[name]`."""
    for column in (column for column in known if column.order):
        if np.isnan(places_in(frame[name], column.order)).sum() == frame[name].isna().sum():
            return column
    return None


def without_order(frame: pd.DataFrame, name: str) -> Column:
    """Return an ordered column as plain categories, for a source that has it without the order."""
    return infer_columns(frame[[name]].astype(object).astype("category"))[0]


def infer_columns(frame: pd.DataFrame, favoured: Array | None = None) -> tuple[Column, ...]:
    """Return each column's kind and categories. Those of the `favoured` rows have priority."""
    columns = []
    for name, dtype in frame.dtypes.items():
        column = Column(name, "number") if _is_plain(dtype) else typed_column(name, frame[name])
        if column.kind == "category":
            column = Column(name, "category", _categories(frame[name], favoured))
        columns.append(column)
    return tuple(columns)


def code(frame: pd.DataFrame, columns: Sequence[Column], name_row: RowNamer = by_position) -> Array:
    """Return the frame as a matrix, (rows, columns), with NaN for a missing value.

    Numbers stay as they are, dates are days since 1970, and a category is its position in the
    column's `categories`, or `OTHER`. A text is a fingerprint, by which copies can be found.
    """
    plain = {name for name, dtype in frame.dtypes.items() if _is_plain(dtype)}
    names = [column.name for column in columns]
    if all(one.kind == "number" and not one.order and one.name in plain for one in columns):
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
    """Return categories as text, so that 1, 1.0 and "1" are the same one."""
    return [
        str(int(value))
        if isinstance(value, float | np.floating) and value.is_integer()
        else str(value)
        for value in values
    ]


def optional_text(value: object) -> str | None:
    """Return one category as `as_text` does, or None for None."""
    return None if value is None else as_text([value])[0]


def as_numbers(values: pd.Series) -> Array:
    """Return the values as floats, with durations in days, and NaN for anything else."""
    if _is_duration(values):
        return _days(values, "timedelta64[us]", lambda one: pd.Timedelta(one).to_timedelta64())
    if values.dtype.kind == "c":
        kind_of(values)  # refuses it
    if values.dtype.kind not in "fiub":
        cells = values.astype(object)
        values = pd.to_numeric(cells.mask(cells.isna()), errors="coerce")
    return np.asarray(values.to_numpy(dtype=np.float64, na_value=np.nan))


def shown(value: object) -> str:
    """Return a value as a message shows it, and "nothing" for a missing one."""
    if pd.isna(value):
        return "nothing"
    return repr(value) if isinstance(value, str) else str(value)


def refuse_unless_from_zero(
    numbers: Array, given: pd.Series, what: str, remedy: str, name_row: RowNamer
) -> None:
    """Refuse the first of the numbers, as read from `given`, that is negative or not finite."""
    for row in np.flatnonzero(~(np.isfinite(numbers) & (numbers >= 0)))[:1].tolist():
        has = "none" if pd.isna(given.iloc[row]) else shown(given.iloc[row])
        raise InputError(
            f"A {what} must be a number from 0 up, but {name_row(row)} has {has}. Correct it, or "
            f"{remedy}."
        )


def in_column(value: float, column: Column, digits: int = 5) -> str:
    """Return a coded value for a message: a rounded number, or the date that it stands for."""
    if column.kind == "date" and abs(value) < _FAR_DAYS:
        return str(np.datetime64(int(value), "D"))
    return roughly(value, digits)


def factorise(values: pd.Series) -> tuple[Array, list[str]]:
    """Return each row's code, or -1 if it is missing, and the distinct values as text.

    A code is a position among those texts, which are in order of appearance.
    """
    if values.dtype == object and types.infer_dtype(values) != "string":
        values = pd.Series(as_text(values), dtype=object).mask(values.isna().to_numpy())
    codes, distinct = pd.factorize(values)
    return codes, as_text(distinct)


def _is_plain(dtype: object) -> bool:
    """Return whether a type is one of NumPy's own floats, integers or booleans."""
    return isinstance(dtype, np.dtype) and dtype.kind in "fiub"


def _is_duration(values: pd.Series) -> bool:
    if values.dtype == object:
        return types.infer_dtype(values, skipna=True) in ("timedelta", "timedelta64")
    return bool(values.dtype.kind == "m")


def _days(values: pd.Series, dtype: str, convert: Callable[[Any], Any]) -> Array:
    """Return durations as days, or dates as days since 1970, with NaN for a missing value.

    It counts in microseconds, which reach every year; pandas' nanoseconds end at 1677 and 2262.
    """
    if values.dtype.kind in "mM" and not isinstance(values.dtype, pd.ArrowDtype):
        ticks = values.to_numpy(dtype=dtype)
    else:
        codes, distinct = pd.factorize(values)
        ticks = np.array([*map(convert, distinct), "NaT"], dtype=dtype)[codes]
    return np.where(np.isnat(ticks), np.nan, ticks.astype(np.int64) / MICROSECONDS_A_DAY)


def _moment(date: Any) -> np.datetime64:
    """Return a date, or the start of a period, in UTC."""
    if isinstance(date, pd.Period):
        return np.datetime64(int(date.asfreq("s", "start").ordinal), "s")
    return cast(np.datetime64, pd.Timestamp(date).to_datetime64())


def _categories(values: pd.Series, favoured: Array | None) -> tuple[str, ...]:
    """Return the column's categories that get a code of their own."""
    codes, texts = factorise(values)
    counts = np.bincount(codes + 1, minlength=len(texts) + 1)[1:]
    favoured_counts = counts
    if favoured is not None:
        favoured_counts = np.bincount(codes[favoured] + 1, minlength=len(texts) + 1)[1:]
    return chosen_categories(texts, counts, favoured_counts)


def _code_column(values: pd.Series, column: Column, name_row: RowNamer) -> Array:
    """Return one column of `code`, or refuse a cell that is not of the column's kind."""
    if column.kind == "category":
        codes, texts = factorise(values)
        position = {category: float(i) for i, category in enumerate(column.categories)}
        texts = as_named_in(column.categories, texts)
        return np.array([position.get(text, OTHER) for text in texts] + [np.nan])[codes]
    if column.kind == "text":
        codes, texts = factorise(values)
        marks = [crc32(text.encode(errors="replace")) / 2**32 or np.nan for text in texts]
        return np.array([*marks, np.nan])[codes]
    if column.order:
        return places_in(values, column.order)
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
