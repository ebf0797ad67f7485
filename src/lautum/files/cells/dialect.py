"""Settling `1,234` and `03/04/2025`: by the column, a flag, or the rest of the file."""

from collections.abc import Iterator
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from lautum.files.cells.dates import read_dates
from lautum.files.cells.numbers import Mark, read_numbers
from lautum.files.cells.option_lists import option_lists
from lautum.files.missing_values import MissingMarks
from lautum.files.source import Block, Source, is_text

_SAMPLE_ROWS = 2000


class Dialect:
    """The decimal marks and orders of dates that a file's columns show, taken together.

    They are worked out only if a cell is ambiguous.
    """

    def __init__(self, source: Source, start: Block) -> None:
        self._source = source
        self._start = start.cells.slice(0, _SAMPLE_ROWS)
        self._missing = MissingMarks({"kind": "number", "missing": list(source.options.missing)})

    def _texts(self) -> Iterator[pa.Array]:
        """Yield the first rows of each column of text."""
        return (column.combine_chunks() for column in self._start.columns if is_text(column))

    @cached_property
    def _marks(self) -> dict[bool, set[str]]:
        """Return the decimal marks shown, keyed by whether their column could list options."""
        shown: dict[bool, set[str]] = {True: set(), False: set()}
        for cells in self._texts():
            numbers = read_numbers(cells, self._missing)
            if 10 * numbers.words.sum() <= len(cells):
                shown[bool(option_lists(cells, self._missing))].update(numbers.proofs())
        return shown

    @property
    def has_decimal_points(self) -> bool:
        """Return whether the other decimals have points. So do stored numbers, as in Parquet."""
        shown = self._marks[False]
        return shown == {"point"} or (self._source.typed and not shown)

    @property
    def decimals(self) -> set[str]:
        """Return the decimal marks that the file's columns of numbers show beyond doubt."""
        if self._marks[False] == {"point"}:
            return {"point"}
        return self._marks[False] | self._marks[True]

    @cached_property
    def has_na_among_numbers(self) -> bool:
        """Return whether a column of numbers writes a missing value as `NA`."""
        with_na = (cells for cells in self._texts() if pc.index(cells, "NA").as_py() >= 0)
        return any(not read_numbers(cells, self._missing).words.any() for cells in with_na)

    @cached_property
    def date_orders(self) -> set[str]:
        """Return the orders, "dmy" or "mdy", that the file's dates show beyond doubt."""
        shown: set[str] = set()
        for cells in self._texts():
            if read_dates(cells[:20], self._missing).words.sum() <= 2:
                shown.update(read_dates(cells, self._missing).proofs())
        return shown

    def decimal_for(self, doubt: Mark) -> str | None:
        """Return the decimal mark for a column of ambiguous ones, or None if nothing tells."""
        delimiter = self._source.delimiter
        shown = self.decimals
        if doubt is Mark.POINT_OR_THOUSANDS:
            if "comma" not in shown:
                # Semicolons are the custom where 1.234 is a thousand and more.
                return "point" if shown or delimiter != ";" else None
            if delimiter == ",":
                return "point" if "point" in shown else None
        return next(iter(shown)) if len(shown) == 1 else None
