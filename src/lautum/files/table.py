"""A typed table, or a chunk of one, with the place of each row in its file."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from lautum.files.options import Schema
from lautum.files.source import Lines, Mask
from lautum.support.findings import Finding
from lautum.support.names import find_column


@dataclass(frozen=True)
class Table:
    """The typed rows of a file or of a chunk, with their lines and the types of their columns."""

    path: Path
    name: str  # in a message: the path, with the sheet if several are read
    frame: pd.DataFrame  # numbers, datetime64[us] dates, and str with NaN if missing; from row 0
    lines: Lines  # where each row starts in the file, from 1
    unit: str  # what `lines` counts: "line", or "row" in a workbook or a Parquet file
    kept: pd.DataFrame  # the columns of `Selection.keep`, in the form asked for
    # Which rows of `kept` are in `frame`. With `keep_empty_rows`, a total is in `kept` alone.
    is_data: Mask
    schema: Schema
    size: float  # the bytes of the file that these rows stand for, for a progress bar
    # For a whole table only. A stream has these itself.
    notes: list[Finding] = field(default_factory=list)  # what was read, in a few lines
    warnings: list[Finding] = field(default_factory=list)  # rows left out, and doubtful cells

    def column(self, name: str) -> str:
        """Return the frame's name for the column that the user calls `name`."""
        return find_column(name, self.frame.columns, where=self.path)

    def where(self, position: int) -> str:
        """Return a row's place for a message, as in "wine.csv, line 12"."""
        return f"{self.name}, {self.unit} {self.lines[position]}"
