"""Text to cells, by Arrow's parser, and the tidying that it needs first.

Arrow knows neither a space before a quote nor a run of spaces as one separator, and it lets a
stray quote swallow the rows below.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.csv

# A quoted cell, to its closing quote.
CLOSED = re.compile(r'"[^"]*+(?:""[^"]*+)*+"')
_CLOSED_ON_ITS_LINE = r'"[^"\n]*+(?:""[^"\n]*+)*+"'
_BLANK = re.compile(r'\s*+("\s*+"\s*+)?')


class Record(NamedTuple):
    """One row's text, and its number of cells."""

    text: str  # of one row, with a carriage return for each quoted line break
    width: int


class Splitter:
    """Splits text into records and cells, by one delimiter."""

    def __init__(self, delimiter: str) -> None:
        self._written = delimiter
        self.delimiter = delimiter if delimiter.isascii() else "\x1f"  # Arrow takes one byte
        end = re.escape(delimiter) + r"\n"
        # Line breaks were quoted on purpose only if the cell ends with its quote.
        self._quoted = re.compile(
            rf'(?<![^{end}]) *+({_CLOSED_ON_ITS_LINE}|{CLOSED.pattern}(?= *[{end}])|"(?s:.*))'
        )

    def regular(self, text: str, width: int) -> pa.Table | None:
        """Return the cells, or None unless the text is tidy and each line is one full row."""
        if self._written == " " or not self._written.isascii() or width == 1:
            return None
        spaced = (f'{self.delimiter} "', '  "', '\n "')
        if '"' in text and (text[0] == " " or any(start in text for start in spaced)):
            return None
        try:
            cells = self._parse(text, width)
        except pa.ArrowInvalid:
            return None
        if len(cells) != text.count("\n") or "\n" in (cells.column(width - 1)[-1].as_py() or ""):
            return None
        return cells

    def records(self, text: str) -> tuple[list[Record], str]:
        """Return the records up to any quote that is left open, and the text from that quote on."""
        parts = self._quoted.split(text) if '"' in text else [text]
        unclosed = "" if parts[-1] else parts[-2]
        outside = "\0".join(parts[::2])
        if self._written == " ":
            lines = (line.strip().split(" ") for line in outside.split("\n"))
            outside = "\n".join(" ".join(filter(None, line)) for line in lines)
        parts[::2] = outside.replace(self._written, self.delimiter).split("\0")
        parts[1::2] = [part.replace("\n", "\r") for part in parts[1::2]]
        # Counted here, since a row far wider than it expects can crash Arrow 17.
        widths = [line.count(self._written) + 1 for line in outside.split("\n")]
        return list(map(Record, "".join(parts).split("\n")[:-1], widths)), unclosed

    def split(self, texts: Iterable[str], width: int) -> pa.Table:
        """Return the cells of records that all have this width."""
        lines = "\n".join([text or '""' for text in texts])
        return self._parse(lines.replace("\r", "\n") + "\n", width)

    def rows(self, records: Sequence[Record]) -> list[list[str]]:
        """Return each record's own cells, however many it has."""
        most = max((record.width for record in records), default=1)
        cells = self.split((text + self.delimiter * (most - n) for text, n in records), most)
        columns = [column.to_pylist() for column in cells.columns]
        return [[column[i] or "" for column in columns[:n]] for i, (_, n) in enumerate(records)]

    def is_empty(self, text: str) -> bool:
        """Return whether every cell of a record is blank."""
        return all(map(_BLANK.fullmatch, text.split(self.delimiter)))

    def _parse(self, text: str, width: int) -> pa.Table:
        """Return the cells as text, with null for an empty one."""
        names = [str(position) for position in range(width)]
        content = text.encode()
        return pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=len(content) + 1
            ),
            pyarrow.csv.ParseOptions(delimiter=self.delimiter),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
