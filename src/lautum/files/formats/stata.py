"""A Stata file, loaded whole by pandas."""

import re
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from lautum.files.cells.categories import cell_text
from lautum.files.options import ReadOptions
from lautum.files.source import Block, Source, too_large
from lautum.support.errors import InputError
from lautum.support.limits import MAX_WORKBOOK_BYTES

STATA_START = re.compile(rb"<stata_dta>|[f-s][\x00-\x02]\x01\x00")
_DAMAGE = (ValueError, LookupError, TypeError, OverflowError, StopIteration, OSError, struct.error)
_ADVICE = "Save it as CSV, with Stata's export delimited."


class StataSource(Source):
    form = "Stata"
    unit = "row"
    typed = True

    def __init__(self, path: Path, options: ReadOptions, expected: Sequence[str]) -> None:
        super().__init__(path, options, expected)
        self._check_size(self.size)
        try:
            with path.open("rb") as file:
                self._frame = pd.read_stata(file)
        except _DAMAGE as error:
            reason = " ".join(str(error).split())[:200]
            raise InputError(
                f"Cannot read the Stata file {path} ({reason!r}). {_ADVICE}"
            ) from error
        self.header = list(self._frame.columns)
        self.check_width(len(self.header))

    def blocks(self, positions: Sequence[int], rows: int) -> Iterator[Block]:
        frame = self._frame.iloc[:, list(positions)]
        # A long text or a label is stored once for many rows, so measure before copying it.
        texts = (values for _, values in frame.items() if values.dtype.kind == "O")
        self._check_size(sum(len(v) for values in texts for v in values if isinstance(v, str)))
        for start in range(0, len(frame), rows):
            part = frame.iloc[start : start + rows]
            cells = pa.table([_cells(v) for _, v in part.items()], list(map(str, positions)))
            lines = np.arange(start, start + len(part)) + 1
            yield self.check_lengths(Block(cells, lines, self.size * len(part) / len(frame)))

    def _check_size(self, size: int) -> None:
        if size > MAX_WORKBOOK_BYTES:
            raise too_large(self.path, MAX_WORKBOOK_BYTES, f". {_ADVICE}")


def _cells(values: pd.Series) -> pa.Array:
    if isinstance(values.dtype, pd.CategoricalDtype):
        if not all(isinstance(level, str) for level in values.cat.categories):
            # Only some values have labels, such as 99 for "refused": these are words among numbers.
            return pa.array([cell_text(value) or None for value in values], pa.string())
        values = values.cat.as_unordered()
    return pa.array(values, from_pandas=True)
