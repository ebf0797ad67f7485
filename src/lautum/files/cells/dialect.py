"""Settling `1,234` and `03/04/2025`: by the column, a flag, or the rest of the file."""

from collections.abc import Iterator
from functools import cached_property

import pyarrow as pa

from lautum.files.cells.dates import read_dates
from lautum.files.cells.numbers import Mark, read_numbers
from lautum.files.gaps import Gaps
from lautum.files.source import Block, Source, is_text

_SAMPLE_ROWS = 2000


class Dialect:
    """What a file's columns show, taken together. It is worked out only if a doubt arises."""

    def __init__(self, source: Source, start: Block) -> None:
        self._source = source
        self._start = start.cells.slice(0, _SAMPLE_ROWS)
        self._gaps = Gaps({"kind": "number", "missing": list(source.options.missing)})

    def _texts(self) -> Iterator[pa.Array]:
        return (column.combine_chunks() for column in self._start.columns if is_text(column))

    @cached_property
    def decimals(self) -> set[str]:
        """The decimal marks that the file's columns of numbers show beyond doubt."""
        shown: set[str] = set()
        for cells in self._texts():
            numbers = read_numbers(cells, self._gaps)
            if 10 * numbers.words.sum() <= len(cells):
                shown.update(numbers.proofs())
        return shown

    @cached_property
    def date_orders(self) -> set[str]:
        shown: set[str] = set()
        for cells in self._texts():
            if read_dates(cells[:20], self._gaps).words.sum() <= 2:
                shown.update(read_dates(cells, self._gaps).proofs())
        return shown

    def decimal_for(self, doubt: Mark) -> str | None:
        """The decimal mark of a column that shows only doubtful ones, if the file tells."""
        delimiter, shown = self._source.delimiter, self.decimals
        if doubt is Mark.POINT_OR_THOUSANDS:
            if "comma" not in shown:
                # Semicolons are the custom where 1.234 is a thousand and more.
                return "point" if shown or delimiter != ";" else None
            if delimiter == ",":
                return "point" if "point" in shown else None
        return next(iter(shown)) if len(shown) == 1 else None
