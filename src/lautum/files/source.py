"""What every file format hands on: blocks of untyped cells, each row with its line."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lautum.files.options import ReadOptions
from lautum.support.errors import InputError
from lautum.support.findings import Finding
from lautum.support.limits import MAX_CELLS, MAX_COLUMNS, MAX_FIELD_CHARACTERS
from lautum.support.names import counted, fold

Lines = NDArray[np.int64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class ShownNumber:
    """A number as a spreadsheet shows it, with a percent sign or a currency."""

    value: float  # 12 for 12%
    unit: str


class Heading(NamedTuple):
    """What a table has besides its rows."""

    names: Sequence[object]  # as written, so they may repeat, or be empty or numbers
    above: Sequence[Sequence[object]] = ()  # the rows of a title
    metadata: Mapping[bytes, bytes] | None = None  # Parquet's, by which pandas restores its types


def number_text(value: float) -> str:
    """Return a stored number as text in which no point can be taken for a thousands separator."""
    text = repr(value).removesuffix(".0")
    return text + "0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text


@dataclass(frozen=True)
class Block:
    """Consecutive rows. Columns are named by their position in the file, from "0"."""

    cells: pa.Table
    lines: Lines
    size: float  # the bytes of the file that these rows stand for
    # Those of `lines` that are not data, and only hold their place.
    skipped: Lines = field(default_factory=lambda: np.zeros(0, np.int64))

    def __len__(self) -> int:
        return len(self.lines)

    def column(self, position: int) -> pa.Array:
        """Return the cells of the column at this position in the file."""
        cells = self.cells.column(str(position))
        return cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()  # which copies

    def is_skipped(self) -> Mask:
        """Return which rows are not data."""
        return np.isin(self.lines, self.skipped)

    def without(self, rows: Mask) -> "Block":
        """Return the block without the rows that are marked."""
        if not rows.any():
            return self
        return replace(self, cells=self.cells.filter(pa.array(~rows)), lines=self.lines[~rows])

    def split(self, rows: int) -> tuple["Block", "Block"]:
        """Return a block of the first `rows` rows, and a block of the rest."""
        share = self.size * rows / len(self)
        early = self.skipped < self.lines[rows]
        return (
            Block(self.cells[:rows], self.lines[:rows], share, self.skipped[early]),
            Block(self.cells[rows:], self.lines[rows:], self.size - share, self.skipped[~early]),
        )


def join(blocks: Sequence[Block]) -> Block:
    """Return the blocks as one, in order."""
    if len(blocks) == 1:
        return blocks[0]
    return Block(
        pa.concat_tables([block.cells for block in blocks]),
        np.concatenate([block.lines for block in blocks]),
        sum(block.size for block in blocks),
        np.concatenate([block.skipped for block in blocks]),
    )


def is_text(cells: pa.Array) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def mask(truths: pa.Array) -> Mask:
    """Return an Arrow array of booleans as a NumPy one, in which null is false."""
    return np.asarray(truths.fill_null(False).to_numpy(zero_copy_only=False))


class Source(ABC):
    """An open file whose header has been found."""

    form = ""
    unit = "line"
    delimiter: str | None = None
    typed = False  # whether the file's own structure rules out stray rows

    def __init__(self, path: Path, options: ReadOptions, expected: Sequence[str]) -> None:
        self.expected = expected  # names from a schema or another file, which mark the header
        self.path = path
        self.options = options
        self.name = str(path)
        self.size = path.stat().st_size
        self.header: list[str] = []  # as written; "" where a column has no name
        self.written_header: list[str] = []  # the same with all its spaces, if the file has them
        self.copies_all = False  # whether `copy_of` will be asked for every column
        self.partition: dict[str, pa.Array] = {}  # a cell for each column that its folders add
        self.numeric_positions: set[int] = set()  # columns whose value labels give way to numbers
        self.events: dict[int, str | None] = {}  # as `Selection.events`, by position
        self.header_line: int | None = None
        self.last_line_above = 0  # the data start after this line
        self.least_width = 0  # a row with fewer cells is ragged
        self.notes: list[Finding] = []
        self.cautions: list[Finding] = []
        self.skipped_lines = _lines_to_skip(path, options.sheet, options.skip_lines)
        self._left_out: dict[str, tuple[int, int]] = {}

    @abstractmethod
    def blocks(self, positions: Sequence[int], rows: int) -> Iterator[Block]:
        """Yield the rows below the header, with at least the columns at `positions`.

        A block has about `rows` rows where the format lets us choose.
        """

    def stored_values(self, block: Block, position: int) -> list[object] | None:
        """Return a column's cells in the types that the file gives them, or None if it has none."""
        return block.column(position).to_pylist() if self.typed else None

    def copy_of(self, block: Block, position: int) -> pa.Array | list[object]:
        """Return a column exactly as the file holds it. A list has a type for each cell."""
        return block.column(position)

    def typed_column(self, block: Block, position: int) -> pa.Array:
        """Return the same in one type, which every block of the file shares."""
        return self.copy_of(block, position)

    def heading(self) -> Heading:
        """Return the header as it was written, with anything above it."""
        return Heading(self.written_header or self.header)

    def describe(self) -> str:
        """Return the file's form, in a few words."""
        return self.form

    def check_fits_in_memory(self) -> None:  # noqa: B027
        """Refuse a file that is past the limits on a table read whole, if opening it has not."""

    def where(self, line: int, column: str | None = None) -> str:
        """Return a place for a message, as in "wine.csv, line 12, column 'acid'"."""
        place = f"{self.name}, {self.unit} {line}"
        return place if column is None else f"{place}, column {column!r}"

    def record(self, event: str, lines: Sequence[int] | Lines) -> None:
        """Count rows that were treated specially. `event` has a `{}` for their number."""
        if len(lines):
            count, first = self._left_out.get(event, (0, int(lines[0])))
            self._left_out[event] = (count + len(lines), first)

    @property
    def warnings(self) -> list[Finding]:
        """Return the `cautions`, and a warning for each event that `record` counted."""
        return self.cautions + [
            Finding(
                "rows",
                f"{self.name}: {event.format(counted(count, 'row'))} "
                f"({'' if count == 1 else 'the first at '}{self.unit} {first}).",
            )
            for event, (count, first) in self._left_out.items()
        ]

    def check_width(self, columns: int) -> None:
        if columns > MAX_COLUMNS:
            raise InputError(
                f"{self.name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
                "Keep only the columns that you need."
            )

    def too_many_cells(self) -> InputError:
        """Return the error for a table that is too large to hold in memory."""
        return InputError(
            f"{self.name} has more than {MAX_CELLS:,} cells, the limit for a table that is "
            "held in memory. Use fewer rows or columns, or summarize it."
        )

    def too_long(self, line: int) -> InputError:
        """Return the error for a cell on this line that is longer than the limit."""
        return InputError(
            f"{self.where(line)}: a cell is longer than the limit of {MAX_FIELD_CHARACTERS:,} "
            "characters. Shorten it, or look there for a quote that is never closed."
        )

    def check_lengths(self, block: Block) -> Block:
        """Return the block, or refuse it if a cell is longer than the limit."""
        for column in block.cells.columns:
            if is_text(column) and column.get_total_buffer_size() > MAX_FIELD_CHARACTERS:
                self.refuse_long(pc.utf8_length(column), block.lines)
        return block

    def refuse_long(self, lengths: pa.Array, lines: Lines) -> None:
        """Refuse the first cell whose length, in characters, is past the limit."""
        row = pc.index(pc.greater(lengths, MAX_FIELD_CHARACTERS), True).as_py()
        if row >= 0:
            raise self.too_long(int(lines[row]))


def too_large(path: Path, limit: int, advice: str) -> InputError:
    """Return the error for a file that unpacks to more than `limit` bytes."""
    return InputError(f"{path} unpacks to more than the limit of {limit / 2**20:,.0f} MiB{advice}")


def _lines_to_skip(path: Path, sheet: str | None, requests: Sequence[str]) -> set[int]:
    """Return the lines of this file or sheet that the values of --skip-line name."""
    lines = set()
    for request in requests:
        file, _, line = str(request).rpartition(":")
        if not line.strip().isdecimal():
            raise InputError(f"--skip-line takes a line's number, or FILE:NUMBER, not {request!r}.")
        book, _, name = file.rpartition(":")  # no sheet's name has a colon
        if book and sheet is not None and fold(name) == fold(sheet):
            file = book
        if not file or file == path.name or Path(file).resolve() == path.resolve():
            lines.add(int(line))
    return lines
