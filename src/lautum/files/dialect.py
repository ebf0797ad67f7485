"""Settling `1,234` and `03/04/2025`: by the column, a flag, or the rest of the file."""

from collections.abc import Callable, Iterator
from functools import cached_property

import pyarrow as pa

from lautum.files.cells import Block, Source, is_text
from lautum.files.dates import read_dates
from lautum.files.gaps import Gaps
from lautum.files.numbers import Mark, read_numbers

_SAMPLE_ROWS = 2000
MARKS = {"point": Mark.POINT, "comma": Mark.COMMA}


class Dialect:
    """What a file's columns show, taken together. It is worked out only if a doubt arises."""

    def __init__(self, source: Source, start: Block) -> None:
        self._source = source
        self._start = start.cells.slice(0, _SAMPLE_ROWS)
        self._gaps = Gaps({"kind": "number", "missing": list(source.options.missing)})

    def _columns(self) -> Iterator[pa.Array]:
        return (column.combine_chunks() for column in self._start.columns if is_text(column))

    def _gather(self, shown_by: Callable[[pa.Array], set[str]]) -> set[str]:
        return set().union(*map(shown_by, self._columns()))

    @cached_property
    def decimals(self) -> set[str]:
        """The decimal marks that the file's columns of numbers show beyond doubt."""

        def shown_by(cells: pa.Array) -> set[str]:
            numbers = read_numbers(cells, self._gaps)
            if 10 * numbers.words.sum() > len(cells):
                return set()
            return {name for name, mark in MARKS.items() if numbers.first(mark) is not None}

        return self._gather(shown_by)

    @cached_property
    def date_orders(self) -> set[str]:
        def shown_by(cells: pa.Array) -> set[str]:
            if read_dates(cells[:20], self._gaps).words.sum() > 2:
                return set()
            return set(read_dates(cells, self._gaps).proofs())

        return self._gather(shown_by)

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
