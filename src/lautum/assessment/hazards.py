"""The columns whose effects are tested for proportional hazards, as terms of a Cox model."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from lautum.assessment.tables import leading_columns
from lautum.features.columns import Column
from lautum.support.arrays import Array

_MOST_COLUMNS = 20
_MOST_LEVELS = 4


def leading_terms(
    columns: Sequence[Column], inputs: Array, importance: pd.DataFrame
) -> Iterator[tuple[str, Array]]:
    """Yield each leading column's name and terms, (rows, terms), from the coded `inputs`.

    A number is ranked, so that no far value decides the test, and a missing one takes the middle.
    A category has an indicator for each of its commoner levels but the commonest.
    """
    for place in leading_columns(columns, importance)[:_MOST_COLUMNS]:
        values = inputs[:, place]
        if columns[place].is_numeric:
            ranks = rankdata(values, nan_policy="omit")
            terms = np.nan_to_num(ranks - (np.isfinite(ranks).sum() + 1) / 2)[:, None]
        else:
            levels, counts = np.unique_counts(values[~np.isnan(values)])
            common = levels[np.argsort(-counts, kind="stable")[1:_MOST_LEVELS]]
            terms = 1.0 * (values[:, None] == common)
        yield columns[place].name, terms
