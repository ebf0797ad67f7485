"""Deciding a column's kind, and converting its cells to that kind chunk after chunk."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lautum.files.cells.categories import as_text, verbatim
from lautum.files.cells.column import Column
from lautum.files.cells.dates import UNIT, is_date, read_dates
from lautum.files.cells.day_order import written_dates
from lautum.files.cells.notation import stored_numbers, written_numbers
from lautum.files.cells.numbers import read_number, read_numbers
from lautum.files.gaps import Gaps, is_usual_gap
from lautum.files.source import Lines, Mask
from lautum.support.errors import InputError
from lautum.support.findings import Cell
from lautum.support.names import quote, shell_word

_PLUSES = pa.array(["+", "++", "+++"])
_TRUTHS = pa.array(["false", "true"])
_NUMBER_TYPES = (
    *(pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal),
    *(pa.types.is_duration, pa.types.is_null),
)
_TO_MOMENTS = pc.CastOptions(pa.timestamp("us"), allow_time_truncate=True)  # but no wrapping round


def convert(column: Column, cells: pa.Array, lines: Lines) -> Any:
    """Return the cells as an array or a series of the column's kind."""
    column.cells, column.lines = cells, lines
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
    stored = cells.type
    if pa.types.is_dictionary(stored) and not column.settled and cells.null_count < len(cells):
        column.settle("category")
    kind = column.type["kind"] if column.settled else None
    if pa.types.is_dictionary(stored) and kind in ("number", "date"):
        column.cells = cells = cells.dictionary_decode()
        stored = cells.type
    if kind in (None, "number") and any(is_type(stored) for is_type in _NUMBER_TYPES):
        values = stored_numbers(column, cells)
        if kind is None and not np.isnan(values).all():
            column.settle("number")
        return values
    if (pa.types.is_timestamp(stored) or pa.types.is_date(stored)) and kind in (None, "date"):
        column.settle("date")
        return cells.cast(options=_TO_MOMENTS).to_numpy(False).astype(UNIT)
    if kind == "text":
        return verbatim(cells)
    column.cells = cells = as_text(cells)
    if kind is None:
        return _infer(column, cells)
    if kind == "date":
        return written_dates(column, read_dates(cells, column.gaps))
    if kind == "category":
        return _categories(column, cells)
    numbers = read_numbers(cells, column.gaps)
    if numbers.words.any():  # True and False are 1 and 0, in a column known to hold numbers
        truths = pc.index_in(pc.ascii_lower(pc.ascii_trim_whitespace(cells)), _TRUTHS)
        numbers = read_numbers(pc.coalesce(truths.cast(cells.type), cells), column.gaps)
    return written_numbers(column, numbers)


def _infer(column: Column, cells: pa.Array) -> Any:
    gaps = column.gaps
    start = [cell for cell in cells[:8].to_pylist() if cell and not is_usual_gap(cell)]
    dated = any(map(is_date, start))
    if dated and not (dates := read_dates(cells, gaps)).words.any():
        column.settle("date")
        return written_dates(column, dates)
    if dated or any(map(read_number, start)) or not _plainly_words(cells, gaps):
        numbers = read_numbers(cells, gaps)
        if not numbers.words.any() and np.isnan(numbers.values).all():
            return numbers.values  # nothing yet shows the kind
        if _values_prevail(cells, np.isfinite(numbers.values), numbers.words):
            column.settle("number")
            _notice_codes(column, cells)
            return written_numbers(column, numbers)
        dates = read_dates(cells, gaps)
        if _values_prevail(cells, numbers.words & ~dates.words, dates.words):
            column.settle("date")
            return written_dates(column, dates)
    column.settle("category")
    _notice_unread_values(column, cells)
    return _categories(column, cells)


def _categories(column: Column, cells: pa.Array) -> Any:
    # Beside a plus, a minus is the result of a test and not a gap.
    if "-" not in column.gaps.real:
        trimmed = pc.utf8_trim_whitespace(cells.unique())
        if pc.any(pc.is_in(trimmed, _PLUSES)).as_py():
            column.type["not_missing"] = [*column.type.get("not_missing", ()), "-"]
            column.gaps = Gaps(column.type)
    series = column.spellings.unify(cells, column.gaps, semicolons=column.source.delimiter == ";")
    if (twin := column.spellings.twin) and "twin" not in column.warnings:
        both = Cell(f"{quote(twin)} and {quote(twin + '.')}")
        advice = " were read as two categories. If they are one, correct it."
        column.warn_of_column("twin", ": ", both, advice)
    return series


def _notice_unread_values(column: Column, cells: pa.Array) -> None:
    """Many categories that all start with a digit may be `5 kg`, or dates in another tongue."""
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
    for row, cell in enumerate(cells[:32].to_pylist()):
        if cell and cell[0] == "0" and re.fullmatch(r"\d{3,}", cell):
            advice = f"If it is a code, give --categorical {shell_word(column.name)}."
            column.warn("code", row, f"was read as a number. {advice}")


def _plainly_words(cells: pa.Array, gaps: Gaps) -> bool:
    """Whether a spread of cells holds many words and no value, which spares reading them all."""
    spread = cells.take(np.arange(0, len(cells), max(len(cells) // 500, 1))).unique().to_pylist()
    words = [cell for cell in spread if cell and not gaps.among_values(cell)]
    return len(words) > 10 and not any(read_number(cell) or is_date(cell) for cell in words)


def _values_prevail(cells: pa.Array, values: Mask, words: Mask) -> bool:
    """Whether this is a column of values with some words in it, rather than one of categories."""
    if not words.any() or not values.any():
        return not words.any()
    if 4 * words.sum() <= values.sum():
        return True
    kinds_of_word, kinds_of_value = (len(cells.filter(rows).unique()) for rows in (words, values))
    if values.sum() >= words.sum():
        return kinds_of_word <= 10
    fractions = pc.any(pc.match_substring_regex(cells.filter(values), r"[.,]\d*[1-9]")).as_py()
    return kinds_of_word <= 3 and (kinds_of_value > 10 or (fractions and kinds_of_value > 1))
