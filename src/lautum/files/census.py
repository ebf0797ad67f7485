"""One pass over files in bounded memory, which counts their rows, sites, labels and categories."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from lautum.features.categories import MOST_CATEGORIES
from lautum.files.cells.dates import is_date
from lautum.files.cells.numbers import distinct_cells, read_number
from lautum.files.source import Block, is_text
from lautum.files.strata import FileStrata, Site, cell_texts, is_nonzero
from lautum.support.limits import MAX_CLASSES
from lautum.support.missing_marks import is_missing_mark


@dataclass
class ColumnCount:
    """What a column's size in memory depends on."""

    values: set[str] = field(default_factory=set)  # the first that differ, up to a limit
    text_bytes: int = 0
    is_categorical: bool = False  # by the file's own type

    def add(self, block: Block, position: int) -> None:
        cells = block.column(position)
        self.is_categorical |= pa.types.is_dictionary(cells.type)
        self.text_bytes += cells.nbytes if is_text(cells) else 0
        if len(self.values) < MOST_CATEGORIES:
            distinct = cell_texts(block, position).unique().drop_null()
            self.values.update(distinct[:MOST_CATEGORIES].to_pylist())

    @property
    def holds_words(self) -> bool:
        """Return whether over a fifth of its values are neither numbers nor dates."""
        filled = [value.strip() for value in self.values if not is_missing_mark(value)]
        words = sum(not (read_number(value) or is_date(value)) for value in filled)
        return self.is_categorical or 5 * words > len(filled)


@dataclass
class Census:
    """The counts of all the blocks that were added."""

    sites: Counter[Site] = field(default_factory=Counter)
    first_rows: dict[Site, tuple[int, int]] = field(default_factory=dict)  # their file and line
    labels: Counter[str] = field(default_factory=Counter)  # given up once past `MAX_CLASSES`
    nonzero: int = 0  # labels
    files: Counter[int] = field(default_factory=Counter)
    columns: dict[str, ColumnCount] = field(default_factory=lambda: defaultdict(ColumnCount))

    def add(self, file: int, block: Block, strata: FileStrata, columns: dict[int, str]) -> None:
        """Count a block of this file. `columns` has the name at each position that is used."""
        self.files[file] += len(block)
        sites, codes = strata.sites(block)
        found, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
        for code, first, count in zip(found, firsts, counts.tolist(), strict=True):
            self.sites[sites[code]] += count
            self.first_rows.setdefault(sites[code], (file, int(block.lines[first])))
        labels = strata.labels(block)
        self.nonzero += int(is_nonzero(labels).sum())
        if len(self.labels) <= MAX_CLASSES:
            values, codes = distinct_cells(labels)
            self.labels.update(dict(zip(values, np.bincount(codes).tolist(), strict=True)))
            del self.labels[""]
        for position, name in columns.items():
            self.columns[name].add(block, position)
