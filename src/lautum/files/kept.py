"""The columns of `--keep` and `--keep-all`: as text, or with types for an output that has them."""

import math
import re
from collections.abc import Sequence

import pandas as pd
import pyarrow as pa

from lautum.files.cells.categories import Spellings
from lautum.files.cells.column import Column
from lautum.files.cells.conversion import convert
from lautum.files.cells.dates import read_dates
from lautum.files.cells.dialect import Dialect
from lautum.files.cells.numbers import Mark, read_number
from lautum.files.copies import CellForm, as_texts, as_values
from lautum.files.header.names import Header
from lautum.files.missing_values import MissingMarks
from lautum.files.options import ReadOptions
from lautum.files.source import Block, ShownNumber, Source
from lautum.support.missing_marks import is_missing_mark

# Digits that a number would not give back: 007, +4930123, 12E3, or more than a sheet holds.
_CODE = re.compile(r"0\d+|\+\d{7,}|\d+[eE]\d+|\d{16,}")
_ZONE = re.compile(r"(?i):\d\d.*([-+]\d|z|utc|gmt)")
_VALUES_PER_WORD = 4


class KeptColumns:
    """Copies a file's columns for an output, chunk after chunk."""

    def __init__(self, header: Header) -> None:
        self.header = header
        self.source = header.source
        self._written: dict[int, WrittenValues] = {}

    def column(self, block: Block, position: int, form: CellForm) -> pd.Series:
        """Return a kept column in that form."""
        source = self.source
        if not source.copies_all:
            if form == "text":
                return self._verbatim(block, position)
            if form == "values":
                return self._typed_copy(block, position)
        is_own = position < len(source.header)  # and not one that its folders add
        if form == "columns":
            column = source.typed_column(block, position) if is_own else block.column(position)
            return pd.Series(pd.arrays.ArrowExtensionArray(column))
        cells = source.copy_of(block, position) if is_own else block.column(position)
        if form == "text":
            return pd.Series(pd.arrays.ArrowExtensionArray(as_texts(cells)))
        values = as_values(cells)
        if source.delimiter:  # a text file has no types but those that its cells show
            typed = self._typed_copy(block, position)
            each = zip(values, typed, strict=True)
            values = [text if one is None or isinstance(one, str) else one for text, one in each]
        return pd.Series(values, dtype=object)

    def _verbatim(self, block: Block, position: int) -> pd.Series:
        """Return a column's cells as text, without their outer spaces."""
        name = self.header.names[position]
        dialect = Dialect(self.source, block)
        text = Column(name, {"kind": "text"}, "request", self.source, dialect, Spellings())
        return convert(text, block.column(position), block.lines)

    def _typed_copy(self, block: Block, position: int) -> pd.Series:
        """Return a kept column's cells as numbers and dates where they are so, else as text."""
        source = self.source
        texts = [
            cell if isinstance(cell, str) else None for cell in self._verbatim(block, position)
        ]
        stored = source.stored_values(block, position) if position < len(source.header) else None
        if stored is not None:
            values = [
                text if text is None or isinstance(value, str | bytes) else value
                for text, value in zip(texts, stored, strict=True)
            ]
        else:
            is_text = self.header.names[position] in self.header.found(source.options.categorical)
            written = self._written.setdefault(position, WrittenValues(source, is_text=is_text))
            values = written.read(texts, Dialect(source, block))
        return pd.Series(values, dtype=object)


class WrittenValues:
    """Types one column of a text file, chunk after chunk. A doubtful cell stays as written."""

    def __init__(self, source: Source, *, is_text: bool) -> None:
        self._source = source
        self._is_text = is_text

    def read(self, cells: Sequence[str | None], dialect: Dialect) -> list[object]:
        """Return each cell as a number or a date if the column holds those, and else as it is."""
        filled = [cell for cell in cells if cell and not is_missing_mark(cell)]
        distinct = list(dict.fromkeys(filled))
        self._is_text |= any(map(_CODE.fullmatch, distinct))
        if self._is_text or not filled:
            return list(cells)
        values = _numbers(distinct, dialect, self._source)
        others = [cell for cell in distinct if cell not in values]
        values |= _dates(others, dialect, self._source.options)
        words = sum(cell not in values for cell in filled)
        if _VALUES_PER_WORD * words > len(filled) - words:
            return list(cells)
        return [values.get(cell or "", cell) for cell in cells]


def _numbers(cells: Sequence[str], dialect: Dialect, source: Source) -> dict[str, object]:
    """Return the value of each cell that is a finite number beyond doubt, by its text."""
    given = source.options.decimal
    values: dict[str, object] = {}
    for cell in cells:
        number = read_number(cell)
        if number is None or not math.isfinite(number.value):
            continue
        value = number.value
        if number.mark is Mark.COMMA and given != "comma":
            if source.delimiter == "," or "point" in dialect.decimals:
                continue  # it may be a list, as in "1,3"
        elif number.mark >= Mark.POINT_OR_THOUSANDS:
            decimal = given or dialect.decimal_for(number.mark)
            if decimal is None:
                continue
            if (decimal == "point") == (number.mark is Mark.COMMA_OR_THOUSANDS):
                value = float(round(1000 * value))
        values[cell] = ShownNumber(value, number.unit) if number.unit else value
    return values


def _is_written_in_full(date: str) -> bool:
    """Return whether a sheet's date would neither add a century or a day, nor lose a zone."""
    parts = re.findall(r"\d+|[^\W\d]+", date)
    return len(parts) >= 3 and bool(re.search(r"\d{4}", date)) and not _ZONE.search(date)


def _dates(cells: Sequence[str], dialect: Dialect, options: ReadOptions) -> dict[str, object]:
    """Return the value of each cell that is a full date with only one reading, by its text."""
    cells = [cell for cell in cells if _is_written_in_full(cell)]
    if not cells:
        return {}
    dates = read_dates(pa.array(cells, pa.string()), MissingMarks({"kind": "date"}))
    orders = set(dates.proofs())
    if not orders:
        orders = {options.date_order} if options.date_order else dialect.date_orders
    readings = [dates.in_order(order).tolist() for order in orders or ("dmy", "mdy")]
    return {
        cell: moments[0]
        for cell, *moments in zip(cells, *readings, strict=True)
        if moments[0] is not None and len(set(moments)) == 1
    }
