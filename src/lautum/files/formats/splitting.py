"""Text to cells, by Arrow's parser, and the tidying that it needs first.

Arrow knows neither a space before a quote nor a run of spaces as one separator, and it lets a
stray quote swallow the rows below.
"""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.csv

# A quoted cell, to its closing quote.
CLOSED = re.compile(r'"[^"]*+(?:""[^"]*+)*+"')
_CLOSED_ON_ITS_LINE = r'"[^"\n]*+(?:""[^"\n]*+)*+"'
_BLANK = re.compile(r'\s*+("\s*+"\s*+)?')


class Splitter:
    """Splits at one separator. A record is a row's text, with "\\r" for a quoted line break."""

    def __init__(self, delimiter: str) -> None:
        self._written = delimiter
        self.delimiter = delimiter if delimiter.isascii() else "\x1f"  # Arrow takes one byte
        end = re.escape(delimiter) + r"\n"
        # Line breaks were quoted on purpose only if the cell ends with its quote.
        self._quoted = re.compile(
            rf'(?<![^{end}]) *+({_CLOSED_ON_ITS_LINE}|{CLOSED.pattern}(?= *[{end}])|"(?s:.*))'
        )

    def regular(self, text: str, width: int) -> pa.Table | None:
        """The cells, if the text needs no tidying and each of its lines is one full row."""
        if self._written == " " or not self._written.isascii() or width == 1:
            return None
        spaced = (f'{self.delimiter} "', '  "', '\n "')
        if '"' in text and (text[0] == " " or any(start in text for start in spaced)):
            return None
        try:
            cells = self._parse(text, width, None)
        except pa.ArrowInvalid:
            return None
        if len(cells) != text.count("\n") or "\n" in (cells.column(width - 1)[-1].as_py() or ""):
            return None
        return cells

    def records(self, text: str) -> tuple[list[str], str]:
        """The records up to any quote that is left open, and the text from that quote on."""
        parts = self._quoted.split(text) if '"' in text else [text]
        unclosed = "" if parts[-1] else parts[-2]
        outside = "\0".join(parts[::2])
        if self._written == " ":
            lines = (line.strip().split(" ") for line in outside.split("\n"))
            outside = "\n".join(" ".join(filter(None, line)) for line in lines)
        parts[::2] = outside.replace(self._written, self.delimiter).split("\0")
        parts[1::2] = [part.replace("\n", "\r") for part in parts[1::2]]
        return "".join(parts).split("\n")[:-1], unclosed

    def split(self, records: Sequence[str], width: int) -> tuple[pa.Table, dict[int, int]]:
        """The cells of the records that have this width, and by position the others' widths."""
        others: dict[int, int] = {}
        text = "\n".join([record or '""' for record in records]).replace("\r", "\n") + "\n"
        return self._parse(text, width, others), others

    def widths(self, records: Sequence[str]) -> list[int]:
        others = self.split(records, 1)[1]
        return [others.get(position, 1) for position in range(len(records))]

    def rows(self, records: Sequence[str], widths: Sequence[int]) -> list[list[str]]:
        """Each record's own cells, however many it has."""
        most = max(widths, default=1)
        pairs = list(zip(records, widths, strict=True))
        cells, _ = self.split([record + self.delimiter * (most - n) for record, n in pairs], most)
        columns = [column.to_pylist() for column in cells.columns]
        return [[column[i] or "" for column in columns[:n]] for i, n in enumerate(widths)]

    def is_empty(self, record: str) -> bool:
        return all(map(_BLANK.fullmatch, record.split(self.delimiter)))

    def _parse(self, text: str, width: int, others: dict[int, int] | None) -> pa.Table:
        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            if others is None:
                return "error"
            others[row.number - 1] = row.actual_columns
            return "skip"

        names = [str(position) for position in range(width)]
        content = text.encode()
        return pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=len(content) + 1
            ),
            pyarrow.csv.ParseOptions(delimiter=self.delimiter, invalid_row_handler=set_aside),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
