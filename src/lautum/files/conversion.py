"""Deciding a column's kind, and converting its cells to that kind chunk after chunk."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lautum.files.categories import Spellings, as_text, verbatim
from lautum.files.cells import Lines, Mask
from lautum.files.column_state import ColumnState
from lautum.files.date_column import DateColumn
from lautum.files.dates import UNIT, is_date, read_dates
from lautum.files.gaps import Gaps, is_usual_gap
from lautum.files.number_column import NumberColumn
from lautum.files.numbers import read_number, read_numbers
from lautum.files.options import Kind
from lautum.support.errors import InputError
from lautum.support.findings import Cell
from lautum.support.names import quote, shell_word

_PLUSES = pa.array(["+", "++", "+++"])
_TRUTHS = pa.array(["false", "true"])


class ColumnReader:
    def __init__(self, state: ColumnState, spellings: Spellings) -> None:
        self.state = state
        self.spellings = spellings
        spellings.prefer(state.type.get("levels", ()))
        self._numbers, self._dates = NumberColumn(state), DateColumn(state)

    def convert(self, cells: pa.Array, lines: Lines) -> Any:
        """Return the cells as an array or a series of the column's kind."""
        state = self.state
        state.cells, state.lines = cells, lines
        try:
            return self._convert(cells)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OverflowError) as error:
            raise InputError(
                f"{state.source.name}, column {state.name!r} holds {cells.type}, which cannot be "
                "read as numbers, dates or text. Leave it out with --drop."
            ) from error
        finally:
            del state.cells

    def _convert(self, cells: pa.Array) -> Any:
        state, stored = self.state, cells.type
        if pa.types.is_dictionary(stored) and not state.settled and cells.null_count < len(cells):
            self._settle("category")
        kind = state.type["kind"] if state.settled else None
        if _is_numeric(stored) and kind in (None, "number"):
            values = self._numbers.from_stored(cells)
            if kind is None and not np.isnan(values).all():
                self._settle("number")
            return values
        if (pa.types.is_timestamp(stored) or pa.types.is_date(stored)) and kind in (None, "date"):
            self._settle("date")
            return cells.cast(pa.timestamp("us"), safe=False).to_numpy(False).astype(UNIT)
        if kind == "text":
            return verbatim(cells)
        state.cells = cells = as_text(cells)
        if kind is None:
            return self._infer(cells)
        if kind == "date":
            return self._dates.from_text(read_dates(cells, state.gaps))
        if kind == "category":
            return self._categories(cells)
        numbers = read_numbers(cells, state.gaps)
        if numbers.words.any():  # True and False are 1 and 0, in a column known to hold numbers
            truths = pc.index_in(pc.ascii_lower(pc.ascii_trim_whitespace(cells)), _TRUTHS)
            numbers = read_numbers(pc.coalesce(truths.cast(cells.type), cells), state.gaps)
        return self._numbers.from_text(numbers)

    def _settle(self, kind: Kind) -> None:
        self.state.type["kind"], self.state.settled = kind, True

    def _infer(self, cells: pa.Array) -> Any:
        gaps = self.state.gaps
        start = [cell for cell in cells[:8].to_pylist() if cell and not is_usual_gap(cell)]
        dated = any(map(is_date, start))
        if dated and not (dates := read_dates(cells, gaps)).words.any():
            self._settle("date")
            return self._dates.from_text(dates)
        if dated or any(map(read_number, start)) or not _plainly_words(cells, gaps):
            numbers = read_numbers(cells, gaps)
            if not numbers.words.any() and np.isnan(numbers.values).all():
                return numbers.values  # nothing yet shows the kind
            if _values_prevail(cells, np.isfinite(numbers.values), numbers.words):
                self._settle("number")
                self._notice_codes(cells)
                return self._numbers.from_text(numbers)
            dates = read_dates(cells, gaps)
            if _values_prevail(cells, numbers.words & ~dates.words, dates.words):
                self._settle("date")
                return self._dates.from_text(dates)
        self._settle("category")
        self._notice_unread_values(cells)
        return self._categories(cells)

    def _categories(self, cells: pa.Array) -> Any:
        state = self.state
        # Beside a plus, a minus is the result of a test and not a gap.
        if "-" not in state.gaps.real:
            trimmed = pc.utf8_trim_whitespace(cells.unique())
            if pc.any(pc.is_in(trimmed, _PLUSES)).as_py():
                state.type["not_missing"] = [*state.type.get("not_missing", ()), "-"]
                state.gaps = Gaps(state.type)
        series = self.spellings.unify(cells, state.gaps, semicolons=state.source.delimiter == ";")
        if (twin := self.spellings.take_twin()) and "twin" not in state.warnings:
            both = Cell(f"{quote(twin)} and {quote(twin + '.')}")
            advice = " were read as two categories. If they are one, correct it."
            state.warn_of_column("twin", ": ", both, advice)
        return series

    def _notice_unread_values(self, cells: pa.Array) -> None:
        """Many categories that all start with a digit may be `5 kg`, or dates in another tongue."""
        distinct = cells[:1000].drop_null().unique()
        digit_first = pc.match_substring_regex(distinct, r"^\W{0,2}\d")
        if len(distinct) > 20 and pc.mean(digit_first).as_py() > 0.9:
            self.state.warn(
                "unread",
                pc.index(cells, distinct.filter(digit_first)[0]).as_py(),
                "was read as one of many categories. If the column holds numbers or dates, "
                "write them without units, or as 2025-01-31.",
            )

    def _notice_codes(self, cells: pa.Array) -> None:
        for row, cell in enumerate(cells[:32].to_pylist()):
            if cell and cell[0] == "0" and re.fullmatch(r"\d{3,}", cell):
                advice = f"If it is a code, give --categorical {shell_word(self.state.name)}."
                self.state.warn("code", row, f"was read as a number. {advice}")


def _is_numeric(stored: pa.DataType) -> bool:
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_null)
    return any(test(stored) for test in kinds)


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
