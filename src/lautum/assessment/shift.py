"""How far the target's values lie from the sources', column by column.

It is a standardized difference, less what chance would give: of a number's mean and spread, of
the shares of a column's categories, and of its share of missing values.
"""

import numpy as np
import pandas as pd

from lautum.data.dataset import Dataset
from lautum.features.columns import OTHER, Column, in_column
from lautum.features.encoder import MISSING
from lautum.sources.cell_size import FEWEST_ROWS_BEHIND
from lautum.sources.pooling.pool import Sources
from lautum.support.arrays import Array
from lautum.support.names import roughly

_MOST_CELLS = 2_000_000

Difference = tuple[float, str]  # its square, and in words


def shift_table(data: Dataset, sources: Sources | None) -> pd.DataFrame:
    """Return each column's standardized difference from the sources, the largest first."""
    records = []
    rows = data.whole.rows
    if sources and sources.labels_seen and len(rows) >= FEWEST_ROWS_BEHIND:
        coded = rows.sample(max(_MOST_CELLS // max(len(data.columns), 1), 200), 0).inputs
        spreads = np.zeros(len(data.columns))
        if (site := sources.of_rows) and site.source_models:
            spreads = site.recoding.ours(
                site.source_models.deviations / site.recoding.factors, len(sources.only_codes), 0
            )
        for i, column in enumerate(data.columns):
            found = [_of_shares(column, i, coded[:, i], sources)]
            if column.is_numeric:
                found.append(_of_numbers(column, i, coded[:, i], sources, spreads[i]))
            size = float(np.sqrt(max(sum(square for square, _ in found), 0)))
            records.append(
                (column.name, size, max(found)[1] if size else "", data.place_in_x(column))
            )
    records.sort(key=lambda one: (-one[1], one[3]))
    table = pd.DataFrame([one[:3] for one in records], columns=["column", "shift", "detail"])
    return table.astype({"shift": float})


def _of_numbers(
    column: Column, i: int, values: Array, sources: Sources, spread: float
) -> Difference:
    """Return the squared standardized difference in a number's mean and spread, and its words."""
    encoder = sources.encoder
    values = values[~np.isnan(values)]
    centre = sources.value_range[0][i]
    scale = 0.0
    limits = (-np.inf, np.inf)
    for k in np.flatnonzero(encoder.numbers == i):
        centre = encoder.centre[k]
        scale = encoder.scale[k]
        limits = (encoder.low[k], encoder.high[k])
    if len(values) < FEWEST_ROWS_BEHIND or np.isnan(centre):
        return 0.0, ""
    mean = float(values.mean())
    if limits[0] < np.median(values) < limits[1]:  # as the sources' were, or one cell would decide
        values = values.clip(*limits)
    own = float(values.std(ddof=1))
    apart = float(values.mean() - centre)
    unit = max(np.hypot(own, spread or scale) / np.sqrt(2), abs(apart) / 100)
    if not unit:
        return 0.0, ""
    location = (apart / unit) ** 2
    width = ((own - spread) / unit) ** 2 if spread else 0.0
    said = f"mean {in_column(mean, column, 3)} against {in_column(centre, column, 3)}"
    if width > location:
        said = f"standard deviation {roughly(own, 3)} against {roughly(spread, 3)}"
    return location + width - (1.5 if spread else 1) / len(values), said


def _of_shares(column: Column, i: int, values: Array, sources: Sources) -> Difference:
    """Return the squared difference in the shares of categories and missing values, and its words.

    With two categories this is the usual standardized difference of proportions.
    """
    encoder = sources.encoder
    named = not column.is_numeric
    codes = np.array([MISSING, OTHER, *range(len(column.categories))])
    cells = np.where(np.isnan(values), MISSING, values if named else OTHER)
    own = np.bincount((cells - MISSING).astype(np.intp), minlength=len(codes)) / len(cells)
    theirs = np.zeros(len(codes))
    marks = encoder.indicators == i
    theirs[(encoder.codes[marks] - MISSING).astype(np.intp)] = encoder.shares[marks]
    rest = sources.only_codes[i] if named and sources.only_codes[i] >= 0 else OTHER
    theirs[int(rest - MISSING)] += max(1 - theirs.sum(), 0)
    if np.isnan(sources.value_range[0][i]) and not named:
        theirs = 1.0 * (codes == MISSING)
    seen = own + theirs > 0
    parts = np.divide(2 * (own - theirs) ** 2, own + theirs, np.zeros(len(codes)), where=seen)
    most = int(np.argmax(own - theirs)) if named and own[0] == theirs[0] else int(parts.argmax())
    most = most if named else 0
    what = ("empty", "other categories", *map(repr, column.categories))[most]
    said = f"{what} {own[most]:.0%} against {theirs[most]:.0%}"
    return float(parts.sum()) - (seen.sum() - 1) / len(cells), said
