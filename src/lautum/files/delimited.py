"""CSV and its kin. Arrow splits a regular block; Python's csv module takes any other."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from lautum.files.cells import Block, Source, by_position
from lautum.files.decoding import TextFile, check_unpacked_size
from lautum.files.gaps import is_usual_gap
from lautum.files.layout import SAMPLE_ROWS, Row, find_layout
from lautum.files.numbers import read_number
from lautum.files.options import ReadOptions
from lautum.support.errors import InputError
from lautum.support.limits import MAX_FIELD_CHARACTERS, MAX_LINE_CHARACTERS
from lautum.support.names import counted

# In order of preference at a tie: commas also turn up inside numbers and sentences.
_DELIMITERS = {"\t": "tab", ";": "semicolon", "|": "pipe", ",": "comma", " ": "space"}
_MARKUP = re.compile(r'\s*(<!doctype html|<\?xml |<html[ >]|\[?\s*\{\s*"[^"]*"\s*:)', re.IGNORECASE)
_BLOCK_CHARACTERS = 2**19
_SAMPLE_CHARACTERS = 2**21


class DelimitedSource(Source):
    delimiter: str

    def __init__(self, path: Path, options: ReadOptions, expected: Sequence[str]) -> None:
        super().__init__(path, options, expected)
        csv.field_size_limit(max(csv.field_size_limit(), MAX_FIELD_CHARACTERS))
        check_unpacked_size(path, streamed=True)
        self._file = TextFile(path, options.encoding)
        with self._file.open():
            start = self._file.read(_SAMPLE_CHARACTERS // 8)
            if self._file.lines_read < SAMPLE_ROWS:
                start += self._file.read(_SAMPLE_CHARACTERS)
            if _MARKUP.match(start):
                raise InputError(f"{path} holds HTML, XML or JSON. Save the table as CSV or .xlsx.")
            declared = re.match(r'"?sep=(.)"?[,;\t]*\n', start, re.IGNORECASE)
            if declared:
                start = start[declared.end() - 1 :]
            self.delimiter = _given_delimiter(options) or (
                declared[1] if declared else self._guess_delimiter(start)
            )
            rows = (
                row
                for row in self._records(start, 1)
                if row.line >= (options.header_line or 0) and "".join(row.cells).strip()
            )
            self._layout = find_layout(list(islice(rows, SAMPLE_ROWS)), self)
        self.header, self.header_line = self._layout.names, self._layout.header_line

    def describe(self) -> str:
        form = [f"{_DELIMITERS.get(self.delimiter, repr(self.delimiter))}-separated"]
        if self._file.encoding not in (None, "utf-8"):
            form.append(str(self._file.encoding))
        return ", ".join(form + ["gzipped"] * self._file.packed)

    def check_fits_in_memory(self) -> None:
        check_unpacked_size(self.path, streamed=False)

    def blocks(self, positions: Sequence[int], rows: int) -> Iterator[Block]:
        # Each column of a block has a fixed cost, so wide tables get larger blocks.
        characters = min(max(_BLOCK_CHARACTERS, 2048 * len(self.header)), MAX_LINE_CHARACTERS)
        file, reported = self._file, 0
        blank: list[int] = []
        with file.open():
            while file.lines_read < self._layout.last_line_above and file.read(0):
                pass
            while True:
                first = file.lines_read + 1
                if not (text := file.read(characters)):
                    return
                if len(self.header) > 1 and text.isspace() and self.delimiter not in text:
                    continue
                cells = None if blank else self._split_regular(text, file.lines_read - first + 1)
                if cells is None:
                    cells, lines = self._split_any(text, first, blank)
                else:
                    lines = np.arange(first, file.lines_read + 1)
                yield self.check_lengths(Block(cells, lines, file.bytes_read - reported))
                reported = file.bytes_read

    def _split_regular(self, text: str, lines: int) -> pa.Table | None:
        """Split a block in which each line is one full row, or return None if it is not one."""
        width, delimiter = len(self.header), self.delimiter
        if delimiter == " " or not delimiter.isascii() or width == 1:
            return None
        if '"' in text:
            if f'{delimiter} "' in text or '  "' in text or '\n "' in text or text[0] == " ":
                return None
            if text.count('"') % 2:
                return None
        if text[0] == "\n" or "\n\n" in text:
            return None
        names = [str(position) for position in range(width)]
        content = text.encode()
        try:
            cells = pyarrow.csv.read_csv(
                pa.BufferReader(content),
                pyarrow.csv.ReadOptions(
                    column_names=names, use_threads=False, block_size=len(content) + 1
                ),
                pyarrow.csv.ParseOptions(delimiter=delimiter),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            return None  # a ragged row, which the other way will name
        if len(cells) != lines or "\n" in (cells.column(width - 1)[-1].as_py() or ""):
            return None  # a quoted line break
        return cells

    def _split_any(self, text: str, first: int, blank: list[int]) -> tuple[pa.Table, np.ndarray]:
        """Split row by row. `blank` carries over the blank lines that no row has yet followed."""
        width = len(self.header)
        rows: list[list[str]] = []
        lines: list[int] = []
        for row in self._records(text, first, blank if width == 1 else None):
            cells = row.cells if len(row.cells) == width else self._mend(row)
            if cells is not None:
                # In a table of one column, a blank line between rows is an empty cell.
                rows += [[""]] * len(blank) + [cells]
                lines += [*blank, row.line]
                blank.clear()
        columns = zip(*rows, strict=True) if rows else [()] * width
        arrays = [pa.array([cell or None for cell in column], pa.string()) for column in columns]
        return by_position(arrays), np.array(lines, dtype=np.int64)

    def _mend(self, row: Row) -> list[str] | None:
        """Fit a row with too many or too few cells to the header. None leaves it out."""
        width, cells = len(self.header), row.cells
        fitted = (cells + [""] * width)[:width]
        if row.line in self.skipped_lines or not "".join(cells).strip():
            return fitted
        long = bool("".join(cells[width:]).strip())
        if not long and len(cells) >= self._layout.least_width:
            return fitted
        if self.options.ragged == "skip":
            self.record("left out {} with too many or too few cells", [row.line])
            return None
        if self.options.ragged == "pad" and not long:
            self.record("filled {} that ended early with gaps", [row.line])
            return fitted
        if long:
            advice = "Put quotes round a cell that holds the separator, or give --ragged skip"
        else:
            advice = "Give --ragged pad to fill short rows with gaps, or --ragged skip"
        raise InputError(
            f"{self.where(row.line)} has {counted(len(cells), 'cell')}, but the table has "
            f"{counted(self._layout.least_width, 'column')}. {advice} to leave such rows out."
        )

    def _records(self, text: str, first: int, blank: list[int] | None = None) -> Iterator[Row]:
        """The rows that start in `text`. The last may draw on the file for a quoted line break."""
        record: list[str] = []
        ended = False

        def lines() -> Iterator[str]:
            nonlocal ended
            for line in _lines(text):
                if len(line) > MAX_FIELD_CHARACTERS and '"' not in line:
                    self.check_width(line.count(self.delimiter) + 1)
                record.append(line)
                yield line
            while record and (line := self._file.read(0)):
                record.append(line)
                yield line
            ended = True

        line = first
        try:
            for cells in _split(lines(), self.delimiter):
                if ended or (len(record) > 1 and not _well_quoted(record, self.delimiter)):
                    raise InputError(
                        f"{self.where(line)}: a quote opens a cell and is not closed. "
                        'Close it, or write a quote that belongs to the text as "" inside quotes.'
                    )
                if len(cells) > 1 or record[0].strip():
                    self.check_width(len(cells))
                    yield Row(line, cells, line + len(record) - 1)
                elif blank is not None:
                    blank.append(line)
                line += len(record)
                record.clear()
        except csv.Error as error:
            raise self.too_long(line) from error

    def _guess_delimiter(self, text: str) -> str:
        """The separator that gives the most rows one width."""
        above = (self.options.header_line or 1) - 1
        lines = (line[: 2**16] for line in islice(_lines(text), above, None) if line.strip())
        sample = list(islice(lines, SAMPLE_ROWS))
        headed = not (self.options.no_header or self.options.columns)
        if headed and sample and not re.search("[,;|\t ]", sample[0].strip()):
            below = [line for line in sample[1:] if not is_usual_gap(line)]
            if all(map(read_number, below)) and any("," in line for line in below):
                return ";"  # one column, whose commas belong to its numbers
        best, most = ",", 0
        for delimiter in _DELIMITERS:
            try:
                rows = list(_split(sample, delimiter))
            except csv.Error:
                continue
            widths = Counter(len(row) for row in rows if len(row) > 1)
            agreeing = max(widths.values(), default=0)
            if any(len(line) == 2**16 for line in sample):  # cut lines have no common width
                agreeing = sum(widths.values()) * (max(widths, default=0) > 8)
            if delimiter == " ":
                # Spaces are also in any sentence or date, so they need rows of plain numbers.
                numbers = rows and sum(read_number(cell) is not None for cell in rows[-1]) > 1
                if most or not numbers or agreeing < len(rows):
                    continue
            if agreeing > most and (4 * widths.total() > len(rows) or len(rows[0]) > 1):
                best, most = delimiter, agreeing
        return best


def _lines(text: str) -> Iterator[str]:
    # str.splitlines would also split at form feeds and Unicode's line separators.
    return (match[0] for match in re.finditer(".*\n", text))


def _split(lines: Iterable[str], delimiter: str, *, strict: bool = False) -> Iterator[list[str]]:
    if delimiter == " ":
        lines = (line.strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _well_quoted(record: list[str], delimiter: str) -> bool:
    """Whether line breaks were quoted on purpose, and not swallowed after a stray quote."""
    after_quote = re.compile(f'" +(?=[\n{re.escape(delimiter)}])')
    try:
        list(_split((after_quote.sub('"', line) for line in record), delimiter, strict=True))
    except csv.Error:
        return False
    return True


def _given_delimiter(options: ReadOptions) -> str | None:
    if options.delimiter is None:
        return None
    by_name = {name: delimiter for delimiter, name in _DELIMITERS.items()} | {"\\t": "\t"}
    delimiter = by_name.get(options.delimiter.lower(), options.delimiter)
    if len(delimiter) != 1 or delimiter in '"\r\n\x00':
        raise InputError(
            "--delimiter takes one character, or comma, semicolon, tab, pipe or space, "
            f"not {options.delimiter!r}."
        )
    return delimiter
