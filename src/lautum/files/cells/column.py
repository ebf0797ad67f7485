"""What is known of one column while a file is read, and how to name its cells in a message."""

from dataclasses import dataclass, field
from typing import Literal

import pyarrow as pa

from lautum.files.cells.categories import Spellings
from lautum.files.cells.dialect import Dialect
from lautum.files.missing_values import MissingMarks
from lautum.files.options import ColumnType, Kind
from lautum.files.source import Lines, Mask, Source
from lautum.support.errors import InputError
from lautum.support.findings import Cell, Finding
from lautum.support.names import quote, shell_word

# Where a column's kind comes from. That of a schema is final, as a model may rest on it.
Origin = Literal["cells", "request", "earlier rows", "schema"]
# A "label" is also its time, exposure or weight, a "domain" also a group, and a "category" is a
# feature that the user declared to be one.
Role = Literal["feature", "category", "label", "domain"]


@dataclass
class Column:
    """One column of a file as it is read: its type so far, its current cells, and its warnings."""

    name: str
    type: ColumnType  # updated as each chunk is read
    origin: Origin
    source: Source
    dialect: Dialect
    spellings: Spellings
    role: Role = "feature"
    remedy: str | None = None  # advice for every error, when the caller has no flags
    # The decimal mark and date order seen in this file. `type` may hold another file's.
    decimal: str | None = None
    order: str | None = None
    # The chunk in hand.
    cells: pa.Array = field(init=False)
    lines: Lines = field(init=False)

    def __post_init__(self) -> None:
        self.options = self.source.options
        self.settled = self.origin != "cells"  # false until a cell with a value shows the kind
        self.padded = False  # whether a cell had leading zeros, as 007 has
        self.missing = MissingMarks(self.type)
        self.currencies: set[str] = set()
        self.details: dict[Finding, None] = {}  # how the cells were written, for the notes
        self.warnings: dict[str, Finding] = {}  # by kind, so that a stream gives each once
        self.spellings.start_file(self.type.get("levels"), any_case=self.role == "domain")

    def settle(self, kind: Kind) -> None:
        """Fix the column's kind, so that later cells must fit it."""
        self.type["kind"] = kind
        self.settled = True

    def note(self, *pieces: str | Cell) -> None:
        """Record how the cells were written, for the file's notes."""
        self.details[Finding("form", *pieces)] = None

    def cell(self, row: int) -> str:
        """Return the text of a cell in the current chunk."""
        return str(self.cells[row].as_py()).strip()

    def _about(self, kind: str, row: int, text: str) -> Finding:
        """Return a finding that names and quotes a cell, and then says `text` of it."""
        place = self.source.where(int(self.lines[row]), self.name)
        return Finding(kind, f"{place}: ", Cell(quote(self.cell(row))), f" {text}")

    def error(self, row: int, problem: str, remedy: str) -> InputError:
        """Return the error that refuses a cell. The column's own `remedy` replaces this one."""
        return InputError(self._about("refusal", row, f"{problem} {self.remedy or remedy}").text())

    def about_flags(self, text: str) -> str:
        """Return `text`, which names a flag, or "" if the caller has no flags."""
        return "" if self.remedy else text

    def warn(self, kind: str, row: int, text: str) -> None:
        """Warn of a cell, unless the column already has a warning of this kind."""
        self.warnings.setdefault(kind, self._about(kind, row, text))

    def warn_of_column(self, kind: str, *pieces: str | Cell) -> None:
        """Warn of the column as a whole, in place of any earlier warning of this kind."""
        self.warnings[kind] = Finding(kind, f"{self.source.name}, column {self.name!r}", *pieces)

    def refuse_words(self, words: Mask) -> None:
        """Refuse the first word among numbers or dates, unless words count as missing there."""
        if not words.any():
            return
        row = int(words.argmax())
        kind = self.type["kind"]
        name = shell_word(self.name)
        if self.type.get("words_are_missing"):
            self.warn("words", row, "was read as missing, like any other word in this column.")
            return
        flags = [f"--missing {shell_word(self.cell(row)[:40])} if it marks a missing value"]
        if kind == "number":
            flags.append(f"--numeric {name} to read every word there as missing")
        if self.origin != "schema":
            flags.append(f"--categorical {name} if the column holds categories")
        if (line := int(self.lines[row])) == (self.source.header_line or 0) + 1:
            flags.append(f"--skip-line {line} if that {self.source.unit} is not data")
            if self.source.header_line:
                flags.append(f"--header-line {line} if it is the header")
        others = f", the first of {words.sum():,} such cells" if words.sum() > 1 else ""
        raise self.error(
            row,
            f"is not a {kind}, in a column of {kind}s{others}.",
            f"Correct it, or give {', or '.join(flags)}.",
        )
