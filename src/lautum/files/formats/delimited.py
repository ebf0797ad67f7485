"""CSV and its kin: the separator, each row's line, and rows that do not fit the header."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, takewhile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lautum.files.cells.numbers import read_number
from lautum.files.formats.decoding import TextFile, check_unpacked_size, is_gzip
from lautum.files.formats.splitting import CLOSED, Record, Splitter
from lautum.files.header.comments import starts_with_hash
from lautum.files.header.layout import SAMPLE_ROWS, Row, find_layout
from lautum.files.options import ReadOptions
from lautum.files.source import Block, Heading, Source
from lautum.support.errors import InputError
from lautum.support.limits import MAX_FIELD_CHARACTERS, MAX_LINE_CHARACTERS
from lautum.support.missing_marks import is_missing_mark
from lautum.support.names import counted

# In order of preference at a tie: commas also turn up inside numbers and sentences.
_DELIMITERS = {"\t": "tab", ";": "semicolon", "|": "pipe", ",": "comma", " ": "space"}
_MARKUP = re.compile(r'\s*(<!doctype html|<\?xml |<html[ >]|\[?\s*\{\s*"[^"]*"\s*:)', re.IGNORECASE)
_DECLARED = re.compile(r'^"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_BLOCK_CHARACTERS = 2**19
_SAMPLE_CHARACTERS = 2**21


class DelimitedSource(Source):
    """An open CSV file, or one with another separator."""

    delimiter: str

    def __init__(self, path: Path, options: ReadOptions, expected: Sequence[str]) -> None:
        super().__init__(path, options, expected)
        check_unpacked_size(path, streamed=True)
        self._uneven: dict[int, Record] = {}  # rows that are read as empty, for `copy_of`
        self._file = TextFile(path, options.encoding, self.notes)
        with self._file.open():
            start = self._file.read(_SAMPLE_CHARACTERS // 8)
            if self._file.lines_read < SAMPLE_ROWS:
                start += self._file.read(_SAMPLE_CHARACTERS)
            if _MARKUP.match(start):
                raise InputError(f"{path} holds HTML, XML or JSON. Save the table as CSV or .xlsx.")
            declared = _DECLARED.match(start)
            if declared:
                start = start[declared.end() - 1 :]
            self.delimiter = _given_delimiter(options) or (
                declared[1] if declared else self._guess_delimiter(start)
            )
            self._splitter = Splitter(self.delimiter)
            find_layout(self._first_rows(start), self)

    def describe(self) -> str:
        form = [f"{_DELIMITERS.get(self.delimiter, repr(self.delimiter))}-separated"]
        if self._file.encoding not in (None, "utf-8"):
            form.append(str(self._file.encoding))
        if is_gzip(self.path):
            form.append("gzipped")
        return ", ".join(form)

    def check_fits_in_memory(self) -> None:
        check_unpacked_size(self.path, streamed=False)

    def _first_rows(self, text: str) -> Iterator[Row]:
        """Yield a sample of the first rows that are not empty, starting with those in `text`."""
        filled: dict[int, Record] = {}
        start = self.options.header_line or 0
        characters = 0
        rows = 0  # not counting lines that may be comments
        while text:
            for line, record in zip(*self._records(text), strict=True):
                if (
                    line >= start
                    and rows < SAMPLE_ROWS
                    and not self._splitter.is_empty(record.text)
                ):
                    self.check_width(record.width)
                    filled[line] = record
                    characters += len(record.text)
                    if not starts_with_hash(record.text):
                        rows += 1
            enough = rows == SAMPLE_ROWS or characters > _SAMPLE_CHARACTERS
            text = "" if enough else self._file.read(_SAMPLE_CHARACTERS // 8)
        for line, cells in zip(filled, self._splitter.rows(list(filled.values())), strict=True):
            yield Row(line, cells, line + filled[line].text.count("\r"))

    def blocks(self, positions: Sequence[int], rows: int) -> Iterator[Block]:
        file = self._file
        width = len(self.header)
        reported = 0
        # Each column of a block has a fixed cost, so wide tables get larger blocks.
        characters = min(max(_BLOCK_CHARACTERS, 2048 * width), MAX_LINE_CHARACTERS)
        blank: list[int] = []
        with file.open():
            while file.lines_read < self.last_line_above and file.read(0):
                pass
            while text := file.read(characters):
                uneven: list[int] = []
                if (cells := self._splitter.regular(text, width)) is not None:
                    lines = np.arange(len(cells)) + file.lines_read - len(cells) + 1
                elif records := self._fitted(text, blank, uneven):
                    cells = self._splitter.split(records.values(), width)
                    lines = np.array(list(records))
                else:
                    continue
                size = file.bytes_read - reported
                yield self.check_lengths(Block(cells, lines, size, np.array(uneven, np.int64)))
                reported = file.bytes_read

    def copy_of(self, block: Block, position: int) -> pa.Array:
        """Return a column as written. The extra cells of a row that is too long join its last."""
        cells = block.column(position)
        is_last = position == len(self.header) - 1
        uneven = [line for line in block.skipped.tolist() if line in self._uneven]
        if not uneven:
            return cells
        rows = self._splitter.rows([self._uneven[line] for line in uneven])
        ends = (row[position : None if is_last else position + 1] for row in rows)
        texts = pa.array([self.delimiter.join(end) or None for end in ends], pa.string())
        return pc.replace_with_mask(cells, pa.array(np.isin(block.lines, uneven)), texts)

    def heading(self) -> Heading:
        file = self._file
        count = self.last_line_above if self.header_line is None else self.header_line - 1
        with file.open():
            text = ""
            while file.lines_read < count and (line := file.read(0)):
                text += line
        text = _DECLARED.sub("", text)
        above = self._splitter.rows(self._splitter.records(text)[0]) if text else []
        return Heading(self.written_header, above)

    def _records(self, text: str) -> tuple[list[int], list[Record]]:
        """Return the lines and records of the text just read.

        A row that runs past it is put back.
        """
        records, unclosed = self._splitter.records(text)
        first = self._file.lines_read - text.count("\n") + 1
        *lines, line = accumulate((1 + row.text.count("\r") for row in records), initial=first)
        if unclosed:
            rest = text.split("\n", line - first)[-1]
            if self._file.ended or CLOSED.match(unclosed):
                raise InputError(
                    f"{self.where(line)}: a quote opens a cell and is not closed. "
                    'Close it, or write a quote that belongs to the text as "" inside quotes.'
                )
            if len(unclosed) > 2 * MAX_FIELD_CHARACTERS or len(rest) > MAX_LINE_CHARACTERS:
                raise self.too_long(line)
            self._file.put_back(rest)
        return lines, records

    def _fitted(self, text: str, blank: list[int], uneven: list[int]) -> dict[int, str]:
        """Return records of the header's width, by line.

        `blank` holds lines that no row yet follows. `uneven` gains those that --ragged skips.
        """
        records: dict[int, str] = {}
        for line, (record, count) in zip(*self._records(text), strict=True):
            if count == 1 and not record.strip():
                if len(self.header) == 1:  # there, a blank line between rows is an empty cell
                    blank.append(line)
                continue
            fitted = record if count == len(self.header) else self._mend(record, count, line)
            emptied = fitted is None or (line in self.skipped_lines and fitted != record)
            if emptied and self.copies_all:
                self._uneven[line] = Record(record, count)
            if fitted is None:
                uneven.append(line)
                fitted = self._splitter.delimiter * (len(self.header) - 1)
            records |= dict.fromkeys(blank, "") | {line: fitted}
            blank.clear()
        return records

    def _mend(self, record: str, count: int, line: int) -> str | None:
        """Return a record of `count` cells fitted to the header's width, or None to skip it."""
        self.check_width(count)
        width = len(self.header)
        delimiter = self._splitter.delimiter
        if line in self.skipped_lines or self._splitter.is_empty(record):
            return delimiter * (width - 1)
        start, *beyond = record.rsplit(delimiter, max(count - width, 0))
        fitted = start + delimiter * (width - count)
        long = not all(map(self._splitter.is_empty, beyond))
        if not long and count >= self.least_width:
            return fitted
        if self.options.ragged == "skip":
            self.record("left out {} with too many or too few cells", [line])
            return None
        if self.options.ragged == "pad" and not long:
            self.record("filled {} that ended early with empty cells", [line])
            return fitted
        if long:
            advice = "Put quotes round a cell that holds the separator, or give --ragged skip"
        else:
            advice = "Give --ragged pad to fill short rows with empty cells, or --ragged skip"
        raise InputError(
            f"{self.where(line)} has {counted(count, 'cell')}, but the table has "
            f"{counted(self.least_width, 'column')}. {advice} to leave such rows out."
        )

    def _guess_delimiter(self, text: str) -> str:
        """Return the separator that gives the most rows one width."""
        above = (self.options.header_line or 1) - 1
        lines = [line[: 2**16] for line in text.split("\n")[above:] if line.strip()]
        # Comments are prose. The last may be the header, so it still counts.
        comments = sum(1 for _ in takewhile(starts_with_hash, lines))
        first = max(comments - 1, 0) if comments < len(lines) else 0
        sample = lines[first : first + SAMPLE_ROWS]
        headed = not (self.options.no_header or self.options.columns)
        if headed and sample and not re.search("[,;|\t ]", sample[0].strip()):
            below = [line for line in sample[1:] if not is_missing_mark(line)]
            if all(map(read_number, below)) and any("," in line for line in below):
                return ";"  # one column, whose commas belong to its numbers
        best = ","
        most = 0
        text = "\n".join(sample) + "\n"
        for delimiter in _DELIMITERS:
            splitter = Splitter(delimiter)
            records, unclosed = splitter.records(text)
            if unclosed:  # the cells before that quote still count
                records, _ = splitter.records(text.removesuffix(unclosed) + "\n")
            rows = [record.width for record in records]
            widths = Counter(width for width in rows if width > 1)
            agreeing = max(widths.values(), default=0)
            if any(len(line) == 2**16 for line in sample):  # cut lines have no common width
                agreeing = sum(widths.values()) if max(widths, default=0) > 8 else 0
            if delimiter == " ":
                # Spaces are also in any sentence or date, so they need rows of plain numbers.
                cells = "".join(sample[-1:]).replace('"', "").split()
                numbers = sum(read_number(cell) is not None for cell in cells) > 1
                if most or not numbers or agreeing < len(rows):
                    continue
            if agreeing > most and (4 * widths.total() > len(rows) or rows[0] > 1):
                best = delimiter
                most = agreeing
        return best


def _given_delimiter(options: ReadOptions) -> str | None:
    """Return the character that --delimiter names, or None without that flag."""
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
