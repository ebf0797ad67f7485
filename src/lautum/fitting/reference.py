"""The distribution of the target's columns, against which a prediction is explained.

It holds no row. A number's values are rounded means of five rows or more, or five groups, and the
shares of categories and missing values are those that the target's encoder has.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from lautum.features.columns import OTHER, Column
from lautum.features.encoder import fit_encoder
from lautum.features.level_effects import LevelEffects
from lautum.fitting.stack import FeatureMap
from lautum.rows import Rows
from lautum.sources.cell_size import FEWEST_ROWS_BEHIND
from lautum.support.arrays import Array

_MOST_BINS = 24
_MOST_ROWS = 8000

Marginal = tuple[Array, Array]  # a column's coded values, with NaN for missing, and their shares


@dataclass(frozen=True)
class Reference:
    """The marginal distribution of each column, the derived ones included, end to end."""

    sizes: Array  # how many of the values are each column's
    values: Array
    shares: Array
    level_means: Array = field(default_factory=lambda: np.zeros(0))  # see `_level_means`
    offset: float = 0.0  # the mean log exposure

    @classmethod
    def of(cls, marginals: Sequence[Marginal]) -> "Reference":
        sizes = np.array([len(values) for values, _ in marginals], dtype=np.intp)
        return cls(sizes, *np.hstack([np.zeros((2, 0)), *map(np.array, marginals)]))

    def padded(self) -> Marginal:
        """Return the values and the shares, each (most values, columns). Padding has no share."""
        filled = np.arange(self.sizes.max(initial=1)) < self.sizes[:, None]
        values, shares = np.zeros((2, *filled.shape))
        values[filled] = self.values
        shares[filled] = self.shares
        return values.T, shares.T


def fit_reference(
    rows: Rows,
    columns: Sequence[Column],
    parts: Sequence[tuple[FeatureMap, Array]],
    *,
    exposed: bool = False,
) -> Reference | None:
    """Return the reference for the target's rows, or None if they are too few to be hidden.

    `parts` are the model's maps with their weights. `exposed` is whether the rows' offsets are log
    exposures.
    """
    rows = rows.sample(_MOST_ROWS, 0)
    groups = np.unique_inverse(rows.group)[1]
    if groups.max(initial=0) + 1 < FEWEST_ROWS_BEHIND:
        return None
    repeats = groups.max() + 1 < len(rows)
    # Its limits and means are those that the model holds already, so they disclose nothing more.
    encoder = fit_encoder(rows.inputs, columns)
    limits = zip(encoder.low, encoder.high, encoder.centre, strict=True)
    known = dict(zip(encoder.numbers.tolist(), limits, strict=True))
    marginals = []
    for i, column in enumerate(columns):
        present = ~np.isnan(rows.inputs[:, i])
        cells = rows.inputs[present, i]
        if not column.is_numeric:
            values, counts = np.unique_counts(cells if column.categories else 0 * cells + OTHER)
            shares = counts / max(len(cells), 1)
        elif i in known:
            low, high, mean = known[i]
            bins = _binned(cells.clip(low, high), groups[present] if repeats else None, mean)
            values, shares = _like(cells, *bins)
        elif len(np.unique(groups[present])) >= FEWEST_ROWS_BEHIND:
            values, shares = cells[:1], np.ones(1)  # it is constant
        else:
            values, shares = np.full(1, np.nan), np.ones(1)
        marginals.append(with_missing(values, shares, 1 - present.mean()))
    flat = Reference.of(marginals)
    level_means = np.concatenate([np.zeros(0), *_level_means(rows, parts)])
    offset = round(float(rows.offset.mean()), 2) if exposed else 0.0
    return Reference(flat.sizes, flat.values, flat.shares, level_means, offset)


def with_missing(values: Array, shares: Array, missing: float) -> Marginal:
    """Return the distribution in which a share of the values is missing."""
    if not missing:
        return values, shares
    return np.append(values, np.nan), np.append(shares * (1 - missing), missing)


def _level_means(rows: Rows, parts: Sequence[tuple[FeatureMap, Array]]) -> Iterator[Array]:
    """Yield the means of each random term's features, projected onto its weights.

    That keeps the term's mean effect. The means themselves would count each rare level's rows.
    """
    for map_, weights in parts:
        for one in map_.terms if isinstance(map_, LevelEffects) else ():
            own, weights = np.split(weights, [one.term.width])
            means = one.deviation * one.term.matrix(rows).mean(axis=0)
            yield own @ np.linalg.lstsq(own, means)[0]


def _binned(cells: Array, groups: Array | None, mean: float) -> Marginal:
    """Return the rounded means of bins of equal size, moved so that they average to `mean`."""
    order = np.argsort(cells, kind="stable")
    cells = cells[order]
    for count in range(min(len(cells) // FEWEST_ROWS_BEHIND, _MOST_BINS), 1, -1):
        ends = np.arange(count + 1) * len(cells) // count
        bins = () if groups is None else np.split(groups[order], ends[1:-1])
        if all(len(set(one.tolist())) >= FEWEST_ROWS_BEHIND for one in bins):
            break
    else:
        return np.array([mean]), np.ones(1)
    shares = np.diff(ends) / len(cells)
    values = cells[ends[:-1]]
    widths = cells[ends[1:] - 1] - values
    if (varied := widths > 0).any():
        steps = 10.0 ** np.floor(np.log10(widths[varied] / 2))
        means = np.add.reduceat(cells, ends[:-1]) / np.diff(ends)
        values[varied] = np.round(means[varied] / steps) * steps
        values[varied] += (mean - shares @ values) / shares[varied].sum()
    return values, shares


def _like(cells: Array, values: Array, shares: Array) -> Marginal:
    """Return distinct values. If the cells are whole, each is shared between its neighbours."""
    if not (cells % 1).any():
        lower = np.floor(values.round(9))
        upper_part = (values - lower).clip(0, 1)
        values = np.append(lower, lower + 1)
        shares = np.append(shares * (1 - upper_part), shares * upper_part)
    kept = shares > 1e-9
    distinct, which = np.unique_inverse(values[kept])
    return distinct, np.bincount(which, shares[kept]) / shares[kept].sum()
