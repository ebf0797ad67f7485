"""Which features to withhold, so that no combination of the others singles out a few rows.

If Xv is zero outside one row, that row has a leverage of 1, and X'Xv is the row itself. If it is
zero outside two to four rows, X'Xv is their weighted sum. Withholding one feature of v ends that,
and costs little, since on all the other rows it is a combination of the features that stay.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import eigvalsh, lapack, qr, solve_triangular

from lautum.features.columns import Column
from lautum.features.encoder import Encoder
from lautum.sources.cell_size import FEWEST_ROWS_BEHIND as FEWEST
from lautum.sources.linear.moments import Moments, Quadratic
from lautum.support.arrays import Array
from lautum.support.errors import listed

_MOST_LEVERAGE = 0.95  # the other rows then blur it by a quarter of a column's deviation
_HIGH_LEVERAGE = 0.05  # no row below this is a material part of a set of four
_DEPENDENT = 1e-4  # what a set's other rows may leave of a row's residual variance
_MOST_COMPARED = 500  # rows, among which sets are sought
_LEAST_SUPPORT = 0.2  # a sample's variance in any direction, over that of all the rows


@dataclass(frozen=True)
class Whitening:
    """The pivoted Cholesky factor of a centred X'X."""

    basis: Array  # positions of features that span the rest
    factor: Array

    @classmethod
    def of(cls, gram: Array) -> "Whitening":
        if not gram.any():
            return cls(np.empty(0, dtype=np.intp), np.empty((0, 0)))
        factor, pivots, rank, _ = lapack.dpstrf(gram, tol=1e-12 * gram.diagonal().max(), lower=1)
        return cls(pivots[:rank] - 1, np.tril(factor[:rank, :rank]))

    def apply(self, centred: Array) -> Array:
        """Return rows whose products with each other are the entries of the hat matrix."""
        if not len(self.basis):
            return centred[:, :0]
        return np.asarray(solve_triangular(self.factor, centred.T[self.basis], lower=True).T)

    def of_high_leverage(self, centred: Array) -> Array:
        """Return those of the rows that might be singled out."""
        whitened = self.apply(centred)
        return centred[np.einsum("ij,ij->i", whitened, whitened) > _HIGH_LEVERAGE]


def safe_features(gram: Array, suspects: Sequence[Array], sizes: Sequence[int]) -> Array:
    """Return a mask of features among which no combination singles out under five rows.

    `suspects` are each site's rows of high leverage, centred, and `sizes` count all its rows.
    """
    rows = np.vstack(suspects)
    site = np.repeat(np.arange(len(sizes)), [len(one) for one in suspects])
    kept = np.ones(len(gram), dtype=bool)
    while len(rows) and kept.any():
        whitening = Whitening.of(gram[np.ix_(kept, kept)])
        directions = _exposing(whitening.apply(rows[:, kept]), site, np.asarray(sizes)[site])
        if not len(directions):
            break
        kept[np.flatnonzero(kept)[_to_withhold(whitening, directions)]] = False
    return kept


def safe_among(sites: Sequence[Array]) -> Array:
    """Return `safe_features` for each site's centred features, where all are at hand."""
    gram = np.asarray(sum(rows.T @ rows for rows in sites))
    whitening = Whitening.of(gram)
    suspects = [whitening.of_high_leverage(rows) for rows in sites]
    return safe_features(gram, suspects, [len(rows) for rows in sites])


def sample_clears(sites: Sequence[Array], whole: Moments) -> bool:
    """Return whether a centred sample proves that no row of the whole source is singled out.

    A combination that marks a few rows marks either a few of the sample's, or none of them. In
    the second case the sample has no variance where the source has some.
    """
    sample = np.vstack(sites)
    if len(sample) <= sample.shape[1]:
        return False
    whitened = Whitening.of(whole.gram / whole.weight).apply(sample)
    if not whitened.size:
        return True
    least = eigvalsh(whitened.T @ whitened / len(sample), subset_by_index=[0, 0])[0]
    return bool(least >= _LEAST_SUPPORT and safe_among(sites).all())


def few_enough(sample: Array, fit: Quadratic, degrees_of_freedom: int) -> Array:
    """Return a mask of every feature, or, if they would span the rows, of half as many as those.

    They are the ones that span the most. The label counts only beyond chance, since features
    chosen for their luck would make the source's model overconfident.
    """
    width = sample.shape[1]
    if width < degrees_of_freedom or not width:
        return np.ones(width, dtype=bool)
    explained = ((fit.directions @ fit.pulls) ** 2).sum(axis=1)
    by_chance = fit.directions**2 @ fit.curvatures * fit.squares / fit.rows
    priority = 1 + np.maximum(explained / np.maximum(by_chance, 1e-300) - 2 * np.log(width), 0)
    order = qr(sample * priority, mode="r", pivoting=True)[1]
    return np.isin(np.arange(width), order[: degrees_of_freedom // 2])


def only_moments(sums: Moments, kept: Array) -> Moments:
    gram = sums.gram[np.ix_(kept, kept)]
    return replace(sums, centre=sums.centre[kept], gram=gram, cross=sums.cross[kept])


def withheld_note(columns: Sequence[Column], encoder: Encoder, kept: Array) -> list[str]:
    """Return a note that names the columns of the features withheld, if there are any."""
    if kept.all():
        return []
    names = listed(columns[i].name for i in np.unique(encoder.origins[~kept]))
    return [
        f"Withheld {np.count_nonzero(~kept):,} of the {len(kept):,} features, from {names}: with "
        f"the others, they would single out fewer than {FEWEST} rows."
    ]


def _exposing(whitened: Array, site: Array, size: Array) -> Array:
    """Return a whitened direction for each row, or failing that each set, that is singled out."""
    leverage = np.einsum("ij,ij->i", whitened, whitened)
    alone = leverage > _MOST_LEVERAGE * (1 - 1 / size)
    if alone.any():
        return np.asarray(whitened[alone])
    # A tiny site's rows are a small set by its intercept alone, which is not stored.
    order = np.argsort(-leverage, kind="stable")
    order = order[size[order] >= FEWEST][:_MOST_COMPARED]
    rows = whitened[order]
    hat = rows @ rows.T + (site[order, None] == site[order]) / size[order]
    residual = np.eye(len(rows)) - hat
    sets = _dependent_sets(residual)
    return np.array([np.linalg.eigh(residual[np.ix_(s, s)])[1][:, 0] @ rows[s] for s in sets])


def _dependent_sets(residual: Array) -> list[list[int]]:
    """Return sets of under five rows on which I - H is singular, by forward selection from each."""
    seeds = np.flatnonzero(residual.diagonal() < 1.01 - 1 / (FEWEST - 1))
    if not len(seeds):
        return []
    each = np.arange(len(seeds))
    covariance = residual[seeds]
    variance = np.tile(residual.diagonal(), (len(seeds), 1))
    chosen = [seeds]
    factors: list[Array] = []
    found: dict[int, list[int]] = {}
    for _ in range(FEWEST - 2):
        gain = covariance**2 / np.maximum(variance, _DEPENDENT)
        gain[each, seeds] = -1
        best = gain.argmax(axis=1)
        root = np.sqrt(np.maximum(variance[each, best], _DEPENDENT))[:, None]
        factor = (residual[best] - sum(f * f[each, best, None] for f in factors)) / root
        covariance = covariance - factor * factor[each, seeds, None]
        variance = variance - factor**2
        factors.append(factor)
        chosen.append(best)
        for i in np.flatnonzero(variance[each, seeds] < _DEPENDENT).tolist():
            found.setdefault(i, sorted({int(rows[i]) for rows in chosen}))
    return list(found.values())


def _to_withhold(whitening: Whitening, directions: Array) -> Array:
    """Return the features whose loss most lowers the leverage in those directions."""
    inverse = solve_triangular(whitening.factor, np.eye(len(whitening.basis)), lower=True)
    cosines = directions @ inverse / np.linalg.norm(inverse, axis=0)
    triangle, order = qr(cosines, mode="r", pivoting=True)
    sizes = np.abs(triangle.diagonal())
    # Only a few at once, as one feature less may be enough for many rows.
    count = min(np.count_nonzero(sizes >= sizes[0] / 3), len(order) // 8 + 1)
    return np.asarray(whitening.basis[order[:count]])
