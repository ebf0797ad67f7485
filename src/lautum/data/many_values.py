"""Columns with too many values for a code each: free text, and categories with many levels."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from lautum.data.detectors.text import is_free_text
from lautum.features.categories import FEWEST_ROWS_OF_A_CATEGORY, MOST_CATEGORIES
from lautum.features.columns import Column, factorise, typed_column


class ManyValued(NamedTuple):
    """The names of the columns that are read by their words or their levels."""

    texts: Collection[str] = ()
    levels: Mapping[str, int] = {}  # with the number of levels that five rows have
    encoded: Collection[str] = ()  # categories whose levels saved sources know by hashes

    def typed(self, columns: Sequence[Column]) -> tuple[Column, ...]:
        """Return the columns, with text as such, and codes as saved sources have them."""

        def one(column: Column) -> Column:
            if column.name in self.texts:
                return Column(column.name, "text")
            is_code = column.name in self.encoded and column.kind == "number"
            return Column(column.name, "category") if is_code else column

        return tuple(map(one, columns))


def many_valued(
    frame: pd.DataFrame, texts: Collection[str], categories: Collection[str]
) -> ManyValued:
    """Return the frame's many-valued columns. Those in `texts` and `categories` are known to be."""
    found = list(texts)
    levels = {}
    for name, dtype in frame.dtypes.items():
        if dtype.kind in "fiub" or typed_column(name, frame[name]).kind != "category":
            continue
        codes, distinct = factorise(frame[name])
        counts = np.bincount(codes[codes >= 0])
        common = counts[counts >= FEWEST_ROWS_OF_A_CATEGORY]
        if name not in (*texts, *categories) and is_free_text(name, distinct, int(counts.sum())):
            found.append(name)
        # A text that mostly recurs word for word, as a product's title does, is a category too.
        recurs = common.sum() > counts.sum() / 2 if name in found else len(common) > MOST_CATEGORIES
        if recurs:
            levels[name] = len(common)
    return ManyValued(found, levels)
