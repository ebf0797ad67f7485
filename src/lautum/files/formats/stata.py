"""A Stata file, loaded whole by pandas, with its value labels and date formats."""

import re
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from lautum.files.formats.stata_dates import date_unit, stata_dates
from lautum.files.formats.value_labels import cell_texts, labels_tell_event, number_texts
from lautum.files.options import ReadOptions
from lautum.files.source import Block, Source, too_large
from lautum.support.errors import InputError
from lautum.support.findings import Finding
from lautum.support.limits import MAX_WORKBOOK_BYTES
from lautum.support.names import NameIndex, shell_word

STATA_START = re.compile(rb"<stata_dta>|[f-s][\x00-\x02]\x01\x00")
_DAMAGE = (ValueError, LookupError, TypeError, OverflowError, StopIteration, OSError, struct.error)
_ADVICE = "Save it as CSV, with Stata's export delimited."


class StataSource(Source):
    """A Stata file, held in memory with its value labels and date formats."""

    form = "Stata"
    unit = "row"
    typed = True

    def __init__(self, path: Path, options: ReadOptions, expected: Sequence[str]) -> None:
        super().__init__(path, options, expected)
        self._check_size(self.size)
        try:
            with path.open("rb") as file, pd.read_stata(file, iterator=True) as reader:
                # pandas' own conversions refuse repeated labels, and miss some date formats.
                self._frame = reader.read(convert_dates=False, convert_categoricals=False)
                label_sets = reader.value_labels() if any(reader._lbllist) else {}
                # It has no public name for a column's format or its set of labels.
                self._labels = [label_sets.get(name, {}) for name in reader._lbllist]
                self._date_units = list(map(date_unit, reader._fmtlist))
        except _DAMAGE as error:
            reason = " ".join(str(error).split())[:200]
            raise InputError(
                f"Cannot read the Stata file {path} ({reason!r}). {_ADVICE}"
            ) from error
        self.header = list(self._frame.columns)
        self.check_width(len(self.header))

    def blocks(self, positions: Sequence[int], rows: int) -> Iterator[Block]:
        positions = range(len(self.header)) if self.copies_all else positions
        columns = [self._column(position) for position in positions]
        # A long text or a label is stored once for many rows, so measure before copying it.
        texts = (values for values in columns if values.dtype.kind == "O")
        self._check_size(sum(len(v) for values in texts for v in values if isinstance(v, str)))
        count = len(self._frame)
        for start in range(0, count, rows):
            parts = [pa.array(values[start : start + rows], from_pandas=True) for values in columns]
            cells = pa.table(parts, list(map(str, positions)))
            lines = np.arange(start, start + len(cells)) + 1
            yield self.check_lengths(Block(cells, lines, self.size * len(cells) / count))

    def _column(self, position: int) -> pd.Series:
        """Return a column as dates, as its labels, or as it is stored."""
        values = self._frame.iloc[:, position]
        if values.dtype.kind not in "fi":
            return values
        unit = self._date_units[position]
        if unit and NameIndex(self.options.numeric).get(self.header[position]) is None:
            return self._dates(values, unit)
        labels = self._labels[position]
        codes = values.dropna().unique().tolist()
        if labels.keys().isdisjoint(codes):
            return values
        worded = position in self.events and labels_tell_event(labels, self.events[position])
        if position in self.numeric_positions and not worded:
            note = f"Read {values.name!r} as its stored numbers, in place of their value labels."
            self.notes.append(Finding("value labels", note))
            return values.map(number_texts(codes, labels, self.options.missing))
        texts = values.map(cell_texts(codes, labels))
        # Labels of only some values, such as 99 for "refused", are words among numbers.
        return texts.astype("category") if labels.keys() >= set(codes) else texts

    def _dates(self, values: pd.Series, unit: str) -> pd.Series:
        """Return a column of Stata's counts of this `unit` as dates."""
        try:
            return pd.Series(stata_dates(values.to_numpy(float), unit))
        except OverflowError as error:
            raise InputError(
                f"{self.name}, column {values.name!r} has the date format %t{unit}, but {error}. "
                f"Correct the format, or give --numeric {shell_word(str(values.name))}."
            ) from error

    def _check_size(self, size: int) -> None:
        if size > MAX_WORKBOOK_BYTES:
            raise too_large(self.path, MAX_WORKBOOK_BYTES, f". {_ADVICE}")
