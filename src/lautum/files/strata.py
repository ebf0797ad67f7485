"""Each row's site, label and group, from cells that are not yet typed.

Typing a chunk may refuse a file that can be read whole, so counting and sampling type nothing.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lautum.files.cells.categories import as_text, tidied
from lautum.files.cells.numbers import distinct_cells
from lautum.files.chunks import FileReader
from lautum.files.source import Block, Mask, mask
from lautum.support.arrays import Array
from lautum.support.names import fold

Site = str | None  # None for the target, whose rows are never sampled


class Design(NamedTuple):
    """The columns by which rows are sampled, as the user spells them."""

    label: str
    domain: str | None
    group: str | None


@dataclass(frozen=True)
class FileStrata:
    """Where one file has the columns of a `Design`; None for one that it lacks."""

    label: int | None
    domain: int | None
    group: int | None
    name: str  # the site of its rows, if it has no domain column
    is_target: bool  # whether all its rows are the target's
    target: str | None  # otherwise, the domain whose rows are
    semicolons: bool

    @classmethod
    def of(
        cls, reader: FileReader, design: Design, name: str, *, is_target: bool, target: str | None
    ) -> "FileStrata":
        """Return the strata of an open file."""
        header = reader.header
        found = (header.found([column] if column else []) for column in design)
        label, domain, group = (header.names.index(own[0]) if own else None for own in found)
        return cls(label, domain, group, name, is_target, target, reader.source.delimiter == ";")

    def sites(self, block: Block) -> tuple[list[Site], Array]:
        """Return the block's sites, which may repeat, and each row's position among them."""
        if self.is_target or self.domain is None:
            return [None if self.is_target else self._key(self.name)], np.zeros(len(block), np.intp)
        cells, codes = distinct_cells(_names(block, self.domain))
        target = self.target and self._key(self.target)
        return [None if key == target else key for key in map(self._key, cells)], codes

    def labels(self, block: Block) -> pa.Array:
        """Return the labels as text, with "" for an empty cell."""
        return pc.utf8_trim_whitespace(cell_texts(block, self.label)).fill_null("")

    def group_draws(self, block: Block, seed: int) -> Array:
        """Return a uniform draw for each row, the same throughout a group; NaN if it has none."""
        cells, codes = distinct_cells(_names(block, self.group))
        groups = np.array([self._key(cell) for cell in cells], dtype=object)
        hashes = pd.util.hash_array(groups, hash_key=f"{seed:016}", categorize=False)
        return np.asarray(np.where(groups == "", np.nan, (hashes >> 11) * 2.0**-53)[codes])

    def _key(self, cell: str) -> str:
        """Return the form in which the reader's spellings of one site or group are equal."""
        return fold(tidied(cell, self.semicolons))


def is_nonzero(labels: pa.Array) -> Mask:
    """Return which of these texts have a digit other than 0."""
    return mask(pc.match_substring_regex(labels, "[1-9]"))


def cell_texts(block: Block, position: int | None) -> pa.Array:
    """Return a column as Arrow writes it; all null if it is absent, or has no text."""
    if position is not None and _has_text(cells := block.column(position)):
        return cells.cast(pa.string())
    return pa.nulls(len(block), pa.string())


def _names(block: Block, position: int | None) -> pa.Array:
    """Return a column as the reader writes categories; all null if it is absent, or has no text."""
    if position is not None and _has_text(cells := block.column(position)):
        return as_text(cells)
    return pa.nulls(len(block), pa.string())


def _has_text(cells: pa.Array) -> bool:
    """Return whether the cells can be written as text. The reader judges those that cannot."""
    stored = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
    return not (pa.types.is_nested(stored) or "binary" in str(stored))
