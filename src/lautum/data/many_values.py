"""Columns with too many values for a code each: free text, and categories with many levels."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from lautum.data.detectors.text import is_text
from lautum.features.categories import FEWEST_ROWS_OF_A_CATEGORY, MOST_CATEGORIES
from lautum.features.columns import Column, factorise, typed_column


class ManyValued(NamedTuple):
    """The names of the columns of text, and the others' numbers of levels with five rows."""

    texts: Collection[str] = ()
    levels: Mapping[str, int] = {}

    def typed(self, columns: Sequence[Column]) -> tuple[Column, ...]:
        """Return the columns, with those of text as such."""
        return tuple(Column(one.name, "text") if one.name in self.texts else one for one in columns)


def many_valued(
    frame: pd.DataFrame, texts: Collection[str], categories: Collection[str]
) -> ManyValued:
    """Return the frame's many-valued columns. It is known of `texts` and `categories` what they are."""
    found = list(texts)
    levels = {}
    for name, dtype in frame.dtypes.items():
        if name in texts or dtype.kind in "fiub" or typed_column(name, frame[name]).kind != "category":
            continue
        codes, distinct = factorise(frame[name])
        counts = np.bincount(codes[codes >= 0])
        if name not in categories and is_text(name, distinct, int(counts.sum())):
            found.append(name)
        elif (common := np.count_nonzero(counts >= FEWEST_ROWS_OF_A_CATEGORY)) > MOST_CATEGORIES:
            levels[name] = int(common)
    return ManyValued(found, levels)
