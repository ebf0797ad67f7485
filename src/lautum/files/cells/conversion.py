"""Deciding a column's kind, and converting its cells to that kind chunk after chunk."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lautum.files.cells.bounds import Bounds, find_bounds
from lautum.files.cells.categories import as_text, verbatim
from lautum.files.cells.centuries import remember_years
from lautum.files.cells.column import Column
from lautum.files.cells.dates import is_date, read_dates
from lautum.files.cells.day_order import written_dates
from lautum.files.cells.durations import written_days
from lautum.files.cells.notation import stored_numbers, written_numbers
from lautum.files.cells.numbers import Mark, Numbers, read_number, read_numbers
from lautum.files.cells.option_lists import are_no_decimals, option_lists
from lautum.files.cells.padded_codes import PADDED, are_codes, has_padding
from lautum.files.cells.real_categories import settle_real_categories
from lautum.files.cells.zones import stored_times
from lautum.files.missing_values import MissingMarks
from lautum.files.source import Lines, Mask, mask
from lautum.support.errors import InputError
from lautum.support.findings import Cell
from lautum.support.missing_marks import is_missing_mark
from lautum.support.names import quote, shell_word

_BAND = r"^\s*\d+ ?(-|\x{2013}|to) ?\d+\s*$"
_LETTERED = r"^([A-Z][\d.]+|\d+[A-Da-d])$"  # codes among numbered ones, as V57 or 3A
_TRUTHS = pa.array(["false", "true"])
_NUMBER_TYPES = (
    *(pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal),
    *(pa.types.is_duration, pa.types.is_null),
)


def convert(column: Column, cells: pa.Array, lines: Lines) -> Any:
    """Return the cells as an array or a series of the column's kind."""
    column.cells = cells
    column.lines = lines
    try:
        return _convert(column, cells)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OverflowError) as error:
        raise InputError(
            f"{column.source.name}, column {column.name!r} holds {cells.type}, which cannot be "
            "read as numbers, dates or text. Leave it out with --drop."
        ) from error
    finally:
        del column.cells


def _convert(column: Column, cells: pa.Array) -> Any:
    """Return the cells in the column's kind, which they settle if nothing has yet."""
    stored = cells.type
    if pa.types.is_dictionary(stored) and not column.settled and cells.null_count < len(cells):
        column.settle("category")
    kind = column.type["kind"] if column.settled else None
    if pa.types.is_dictionary(stored) and kind in ("number", "date"):
        cells = cells.dictionary_decode()
        column.cells = cells
        stored = cells.type
    if kind in (None, "number") and any(is_type(stored) for is_type in _NUMBER_TYPES):
        values = stored_numbers(column, cells)
        if kind is None and not np.isnan(values).all():
            column.settle("number")
        return values
    if (pa.types.is_timestamp(stored) or pa.types.is_date(stored)) and kind in (None, "date"):
        column.settle("date")
        moments = stored_times(column, cells)
        remember_years(column, moments)
        return moments
    if kind == "text":
        return verbatim(cells)
    if pa.types.is_dictionary(stored) and stored.ordered and column.role in ("feature", "label"):
        return _ordered_categories(column, cells)
    cells = as_text(cells)
    column.cells = cells
    if column.role == "feature" and column.origin in ("cells", "earlier rows"):
        column.padded = column.padded or (kind != "date" and has_padding(cells))
    if kind is None:
        return _infer(column, cells)
    if kind == "date":
        return written_dates(column, read_dates(cells, column.missing))
    if kind == "category":
        return _categories(column, cells)
    numbers = read_numbers(cells, column.missing)
    if numbers.words.any():  # True and False are 1 and 0, in a column known to hold numbers
        known = column.type.get("durations", False)
        if (days := written_days(cells, column.missing, known=known)) is not None:
            return days
        truths = pc.index_in(pc.ascii_lower(pc.ascii_trim_whitespace(cells)), _TRUTHS)
        cells = pc.coalesce(truths.cast(cells.type), cells)
        column.cells = cells
        numbers = read_numbers(cells, column.missing)
    if column.type.get("decimal") != "comma" and _holds_option_lists(column, numbers):
        raise column.error(
            int(mask(pc.match_substring_regex(cells, "[,;]")).argmax()),
            "looks like a list of options, in a column of numbers.",
            f"Give --categorical {shell_word(column.name)} to the fit if it is one, or "
            "--decimal comma if it is a decimal.",
        )
    return _numbers(column, numbers, _bounds(column, numbers))


def _infer(column: Column, cells: pa.Array) -> Any:
    """Return cells of text as dates, numbers or categories, and settle the column's kind."""
    missing = column.missing
    start = [cell for cell in cells[:8].to_pylist() if cell and not is_missing_mark(cell)]
    dated = any(map(is_date, start))
    if dated and not (dates := read_dates(cells, missing)).words.any():
        column.settle("date")
        return written_dates(column, dates)
    if dated or any(map(read_number, start)) or not _plainly_words(cells, missing):
        numbers = read_numbers(cells, missing)
        if not numbers.words.any() and np.isnan(numbers.values).all():
            return numbers.values  # nothing yet shows the kind
        if _holds_option_lists(column, numbers):
            column.settle("category")
            column.type["option_lists"] = True
            column.note("lists of options, as 1,3")
            return _categories(column, cells)
        if column.padded and are_codes(column.name, numbers.values):
            column.settle("category")
            column.note("codes with leading zeros")
            return _categories(column, cells)
        bounds = _bounds(column, numbers)
        if _holds_numbers(column, numbers, bounds):
            column.settle("number")
            _notice_codes(column, cells)
            return _numbers(column, numbers, bounds)
        dates = read_dates(cells, missing)
        if _values_prevail(cells, numbers.words & ~dates.words, dates.words):
            column.settle("date")
            return written_dates(column, dates)
    if (days := written_days(cells, missing, known=False)) is not None:
        column.settle("number")
        column.type["durations"] = True
        column.note("durations in days")
        return days
    column.settle("category")
    _notice_unread_values(column, cells)
    return _categories(column, cells)


def _holds_option_lists(column: Column, numbers: Numbers) -> bool:
    """Return whether cells such as `1,3` are lists of ticked options, and not decimals."""
    if numbers.plain is Mark.POINT or column.options.decimal == "comma" or column.role == "label":
        return False
    if column.type.get("words_are_missing"):
        return False
    lists = option_lists(column.cells, column.missing)
    if not lists:
        return False
    return bool(numbers.words.any() or are_no_decimals(lists) or column.dialect.has_decimal_points)


def _bounds(column: Column, numbers: Numbers) -> Bounds | None:
    """Return the bounds, such as `>90`, among the cells that are no numbers; None if none."""
    if not numbers.words.any() or column.type.get("words_are_missing"):
        return None
    bounds = find_bounds(column.cells, numbers.words, plus=column.role != "label")
    return bounds if bounds.rows.any() else None


def _numbers(column: Column, numbers: Numbers, bounds: Bounds | None) -> Any:
    """Return the column's numbers, with a feature's bounds read at their limits."""
    if bounds is None or column.role == "label":  # a censored label is not its limit
        return written_numbers(column, numbers)
    column.note("a bound such as >90 at its limit")
    return written_numbers(column, read_numbers(bounds.cells, column.missing), bounds.excess)


def _holds_numbers(column: Column, numbers: Numbers, bounds: Bounds | None) -> bool:
    """Return whether the column is one of numbers, though it may have some words in it."""
    cells = column.cells
    values = np.isfinite(numbers.values)
    words = numbers.words if bounds is None else numbers.words & ~bounds.rows
    if words.any():
        distinct = cells.filter(words).unique()
        if (
            len(distinct) > 1
            and pc.mean(pc.match_substring_regex(distinct, _LETTERED)).as_py() > 0.8
        ):
            return False
        if pc.any(pc.match_substring_regex(distinct, _BAND)).as_py():  # then 6+ is a band too
            return _values_prevail(cells, values, numbers.words)
    if bounds is None or values.any():
        return _values_prevail(cells, values if bounds is None else values | bounds.rows, words)
    # Only bounds: >90 in every row is a number, but <50 and >=50 are two categories.
    written = len(cells.filter(bounds.rows).unique())
    limits = len(bounds.cells.filter(bounds.rows).unique())
    return column.role != "label" and not words.any() and written == limits


def _ordered_categories(column: Column, cells: pa.DictionaryArray) -> pd.Series:
    """Return an ordered Arrow categorical as a pandas one, with its spellings unified."""
    names = as_text(cells.dictionary)
    column.cells = names
    spelled = _categories(column, names)
    categories = pd.Categorical(spelled, spelled.dropna().unique(), ordered=True)
    positions = cells.indices.cast(pa.int64()).fill_null(-1).to_numpy()
    column.note("ordered")
    return pd.Series(categories.take(positions, allow_fill=True))


def _categories(column: Column, cells: pa.Array) -> Any:
    """Return the cells as a series of categories, each in one spelling."""
    settle_real_categories(column, cells)
    semicolons = column.source.delimiter == ";" and not column.type.get("option_lists")
    series = column.spellings.unify(cells, column.missing, semicolons=semicolons)
    if (twin := column.spellings.twin) and "twin" not in column.warnings:
        both = Cell(f"{quote(twin)} and {quote(twin + '.')}")
        advice = " were read as two categories. If they are one, correct it."
        column.warn_of_column("twin", ": ", both, advice)
    return series


def _notice_unread_values(column: Column, cells: pa.Array) -> None:
    """Warn of many categories that start with a digit: they may be `5 kg`, or foreign dates."""
    distinct = cells[:1000].drop_null().unique()
    digit_first = pc.match_substring_regex(distinct, r"^\W{0,2}\d")
    if len(distinct) > 20 and pc.mean(digit_first).as_py() > 0.9:
        column.warn(
            "unread",
            pc.index(cells, distinct.filter(digit_first)[0]).as_py(),
            "was read as one of many categories. If the column holds numbers or dates, "
            "write them without units, or as 2025-01-31.",
        )


def _notice_codes(column: Column, cells: pa.Array) -> None:
    """Warn if a number near the top has leading zeros, as a code such as 007 does."""
    for row, cell in enumerate(cells[:32].to_pylist()):
        if cell and re.fullmatch(PADDED, cell):
            flag = f"give --categorical {shell_word(column.name)}"
            how = column.about_flags(flag) or "give it the dtype category"
            column.warn("code", row, f"was read as a number. If it is a code, {how}.")


def _plainly_words(cells: pa.Array, missing: MissingMarks) -> bool:
    """Return whether a sample of cells has many words and no number or date.

    That spares reading them all.
    """
    spread = cells.take(np.arange(0, len(cells), max(len(cells) // 500, 1))).unique().to_pylist()
    words = [cell for cell in spread if cell and not missing.among_values(cell)]
    bare = (cell.lstrip("<>=≤≥") for cell in words)
    return len(words) > 10 and not any(read_number(cell) or is_date(cell) for cell in bare)


def _values_prevail(cells: pa.Array, values: Mask, words: Mask) -> bool:
    """Return whether this is a column of values with some words, and not one of categories."""
    if not words.any() or not values.any():
        return not words.any()
    if 4 * words.sum() <= values.sum():
        return True
    kinds_of_word = len(cells.filter(words).unique())
    kinds_of_value = len(cells.filter(values).unique())
    if values.sum() >= words.sum():
        return kinds_of_word <= 10
    fractions = pc.any(pc.match_substring_regex(cells.filter(values), r"[.,]\d*[1-9]")).as_py()
    return kinds_of_word <= 3 and (kinds_of_value > 10 or (fractions and kinds_of_value > 1))
