"""Settling a column of numbers: its decimal mark, its percent signs, its infinite values."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from lautum.files.categories import as_text
from lautum.files.cells import Mask
from lautum.files.column_state import ColumnState
from lautum.files.dialect import MARKS
from lautum.files.numbers import Mark, Numbers, read_number, read_numbers, shift
from lautum.support.findings import Cell
from lautum.support.names import shell_word

Values = NDArray[np.float64]


class NumberColumn:
    def __init__(self, column: ColumnState) -> None:
        self._column, self._options = column, column.source.options
        self._decimal: str | None = None  # as this file has shown it; the type's may be another's
        self._currencies: set[str] = set()
        # So that --missing -99 also finds -99.0.
        codes = filter(None, map(read_number, column.gaps.extra))
        self._gap_codes = [code.value for code in codes if code.mark < Mark.POINT_OR_THOUSANDS]

    def from_stored(self, cells: pa.Array) -> Values:
        values = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        if self._column.gaps.extra and np.isinf(values).any():
            values = read_numbers(as_text(cells), self._column.gaps).values
        return self._checked(self._without_gap_codes(values), percent=None)

    def from_text(self, numbers: Numbers) -> Values:
        self._column.refuse_words(numbers.words)
        values = numbers.values
        if (thousands := self._thousands(numbers)) is not None:
            values = shift(values, 3, where=thousands)
        values = self._without_gap_codes(values)
        if numbers.percent is not None and self._percent_reading(numbers.percent) == "fraction":
            values = shift(values, -2, where=numbers.percent)
        self._note_currencies(numbers.currencies)
        return self._checked(values, numbers.percent)

    def _without_gap_codes(self, values: Values) -> Values:
        if not self._gap_codes:
            return values
        return np.where(np.isin(values, self._gap_codes), np.nan, values)

    def _checked(self, values: Values, percent: Mask | None) -> Values:
        column = self._column
        if (infinite := np.isinf(values)).any():
            row = int(infinite.argmax())
            flag = f"--missing {shell_word(column.cell(row)[:40])}"
            raise column.error(row, f"is infinite. Correct it, or give {flag} to read it as a gap.")
        if column.type.get("percent") == "fraction" and not self._options.percent:
            bare = (np.abs(values) > 1) & (True if percent is None else ~percent)
            if bare.any():
                other = ", or --percent number to read 12% as 12" * (column.origin != "schema")
                raise column.error(
                    int(bare.argmax()),
                    "has no percent sign, in a column where 12% is read as 0.12. Add the sign, "
                    f"or give --percent fraction if this cell is a fraction too{other}.",
                )
        return values

    def _percent_reading(self, percent: Mask) -> str:
        column = self._column
        reading = self._options.percent or column.type.get("percent")
        if reading is None and column.origin in ("earlier rows", "schema"):
            column.warn(
                "percent",
                int(percent.argmax()),
                "has a percent sign, which this column had not before, and was divided by 100. "
                "If the column holds 12 for 12%, give --percent number.",
            )
        column.type["percent"] = reading = reading or "fraction"
        column.note("12% as 0.12" if reading == "fraction" else "12% as 12")
        return reading

    def _note_currencies(self, signs: tuple[str, ...]) -> None:
        column = self._column
        self._currencies.update(signs)
        for sign in signs:
            column.note("in ", Cell(sign))
        if len(self._currencies) > 1:
            mixed = Cell(", ".join(sorted(self._currencies)))
            column.warn_of_column(
                "currency", " mixes currencies (", mixed, "). The amounts were not converted."
            )

    def _thousands(self, numbers: Numbers) -> Mask | None:
        """Settle the decimal mark, and return the cells whose one mark separates thousands."""
        if numbers.plain is not None:
            plain = numbers.plain.name.lower()
            if self._decimal == plain or (self._decimal is None and numbers.starts_with_proof()):
                self._use_decimal(plain)
                return None
        self._learn_decimal(numbers)
        doubts = numbers.marks >= Mark.POINT_OR_THOUSANDS
        if not doubts.any():
            return None
        if self._decimal is None:
            comma = numbers.first(Mark.COMMA_OR_THOUSANDS)
            row = int(doubts.argmax()) if comma is None else comma
            self._use_decimal(self._decimal_from_outside(numbers, row))
        grouping = Mark.COMMA_OR_THOUSANDS if self._decimal == "point" else Mark.POINT_OR_THOUSANDS
        thousands: Mask = numbers.marks == grouping
        if not thousands.any():
            return None
        self._column.note("thousands separators")
        self._remember_decimal()
        return thousands

    def _learn_decimal(self, numbers: Numbers) -> None:
        firsts = {name: numbers.first(mark) for name, mark in MARKS.items()}
        shown = {name: row for name, row in firsts.items() if row is not None}
        if not shown:
            return
        usual = self._decimal or min(shown, key=shown.__getitem__)
        odd = "comma" if usual == "point" else "point"
        if odd in shown and self._options.decimal is None:
            raise self._column.error(
                shown[odd],
                f"has a decimal {odd}, but the cells above it have decimal {usual}s. "
                f"Correct it, or give --decimal {usual} to accept both.",
            )
        self._use_decimal((odd in shown and self._options.decimal) or usual)

    def _use_decimal(self, decimal: str) -> None:
        self._decimal = decimal
        if decimal == "comma":
            self._column.note("decimal commas")
        if decimal == "comma" or self._column.source.delimiter == ";":
            self._remember_decimal()

    def _remember_decimal(self) -> None:
        column = self._column
        column.type["decimal"] = str(self._decimal)
        column.type["delimiter"] = column.source.delimiter or ""

    def _decimal_from_outside(self, numbers: Numbers, row: int) -> str:
        column = self._column
        if (flag := self._options.decimal) is not None:
            if column.dialect.decimals - {flag}:
                column.warn("decimal", row, f"was read by --decimal {flag}, unlike other columns.")
            return flag
        doubt = Mark(numbers.marks[row])
        if decimal := column.dialect.decimal_for(doubt):
            return decimal
        if column.type.get("delimiter") == (column.source.delimiter or ""):
            before = column.type["decimal"]
            column.warn("decimal", row, f"was read like earlier data, as by --decimal {before}.")
            return before
        marks = ["point", "comma"] if doubt is Mark.POINT_OR_THOUSANDS else ["comma", "point"]
        value = numbers.values[row]
        raise column.error(
            row,
            f"could be {value:g} or {value * 1000:.0f}. "
            f"Give --decimal {marks[0]} for the first, or --decimal {marks[1]} for the second.",
        )
