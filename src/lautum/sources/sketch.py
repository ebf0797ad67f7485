"""A sketch of a whole site, by which a later fit can tell that its target is that very site.

Each row's values are binned, so that rounding changes few rows, and hashed to some random signs.
Only the signs' rounded means are kept. Those of two samples of one population differ by sampling
error, and those of two that share rows are correlated. One row moves a mean by a small part of that
error, and there are several rows for each mean.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import chi2, norm

from lautum.outcomes import Outcome
from lautum.rows import Rows
from lautum.support.arrays import Array

_FEWEST_ROWS = 10
_ROWS_FOR_A_MEAN = 4
_FEWEST_MEANS = 16
MOST_MEANS = 128
_FEWEST_COLUMNS = 3  # few are hashed, so that a site which has dropped others is still known
_MOST_COLUMNS = 16
_SAMPLE_ROWS = 300  # on which the columns are chosen
_BINNED_ROWS = 2000  # on which the bins are chosen
_BINS_IN_AN_IQR = (2, 4, 8, 16, 64, 256)
_BIN_OFFSET = 0.4871  # keeps round numbers off the bins' edges
_SIGNS = 2.0 * np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1) - 1  # of each byte


@dataclass(frozen=True)
class Sketch:
    """The means of random signs that a site's rows hash to."""

    columns: Array  # positions of those that were hashed with the label
    widths: Array  # of the bins of the label and of those columns; 0 for exact values
    means: Array  # each sign's mean over the rows, rounded

    def chance(self, size: int, outcome: Outcome, rows: Rows) -> float:
        """Return the p-value of these rows being so like the site's, if they are a fresh sample.

        `size` counts the site's rows, and `rows` are coded as those were.
        """
        hashes = _hashes(outcome, rows, self.columns, self.widths)
        counts = np.unique_counts(hashes)[1]
        if len(counts) == 1:
            return 1.0
        means = _mean_signs(hashes, len(self.means))
        tests = (self._by_distance(size, means, counts), self._by_correlation(size, means, counts))
        return min(2 * min(tests), 1.0)

    def _by_distance(self, size: int, means: Array, counts: Array) -> float:
        """Return the p-value of means so near the site's. `counts` has each hash's rows."""
        count = int(counts.sum())
        # Equal rows have equal signs, which leaves less variance and fewer degrees of freedom.
        shares = counts / count
        pairs = float(shares @ shares)
        freedom = 1 / (1 / len(self.means) + _concentration(shares[counts > 1], pairs))
        distance = np.mean((means - self.means) ** 2) + 1 / count**2  # corrected for continuity
        expected = (1 - pairs) * (1 / count + 1 / size)
        return float(chi2.cdf(freedom * distance / expected, freedom))

    def _by_correlation(self, size: int, means: Array, counts: Array) -> float:
        """Return the p-value of means so correlated with the site's, by Fisher's z.

        Samples of n and N rows that share k have the correlation k / sqrt(nN), so this sees a
        part of a site, or a site among other rows. It holds only where few rows are equal.
        """
        count = int(counts.sum())
        norms = np.linalg.norm(means) * np.linalg.norm(self.means)
        if len(counts) < 0.9 * count or not norms:
            return 1.0
        ties = float(counts @ (counts - 1)) / 2
        # An upper bound on the chance that two independent rows are equal.
        equal = (ties + 2 * np.sqrt(ties) + 3) / (count * (count - 1) / 2)
        by_chance = equal / np.sqrt((equal + 1 / count) * (equal + 1 / size))
        found = np.clip(means @ self.means / norms, -0.999, 0.999)
        return float(norm.sf((np.arctanh(found) - np.arctanh(by_chance)) * np.sqrt(len(means) - 3)))


def sketch_of(outcome: Outcome, rows: Rows) -> Sketch | None:
    """Return the sketch of a site's coded rows, or None if they are too few for one."""
    if len(rows) < _FEWEST_ROWS:
        return None
    columns = _telling_columns(outcome, rows.sample(_SAMPLE_ROWS, 0))
    widths = _bin_widths(outcome, rows.sample(_BINNED_ROWS, 0), columns)
    count = int(np.clip(len(rows) // _ROWS_FOR_A_MEAN, _FEWEST_MEANS, MOST_MEANS))
    step = 0.25 / np.sqrt(len(rows))
    means = _mean_signs(_hashes(outcome, rows, columns, widths), count)
    return Sketch(columns, widths, np.round(means / step) * step)


def _concentration(repeated: Array, pairs: float) -> float:
    """Return tr(S^2) / tr(S)^2 for the multinomial covariance S of the rows that repeat."""
    squares = float(repeated @ repeated)
    return (squares - 2 * float((repeated**3).sum()) + squares**2) / (1 - pairs) ** 2


def _telling_columns(outcome: Outcome, sample: Rows) -> Array:
    """Return the columns with the most values, as many as tell nearly all the rows apart."""
    values = 1 + (np.diff(np.sort(sample.inputs, axis=0), axis=0) > 0).sum(axis=0)
    order = np.argsort(-values, kind="stable")[: min(np.count_nonzero(values > 1), _MOST_COLUMNS)]
    for count, hashes in enumerate(_growing_hashes(_values(outcome, sample, order))):
        if count >= _FEWEST_COLUMNS and len(np.unique(hashes)) >= 0.9 * len(sample):
            return order[:count]
    return order


def _bin_widths(outcome: Outcome, sample: Rows, columns: Array) -> Array:
    """Return the widest bins, as powers of two, that still tell nearly all the rows apart."""
    present = [values[np.isfinite(values)] for values in _values(outcome, sample, columns)]
    spreads = np.array([_interquartile_range(values) for values in present])
    scales = np.where(spreads > 0, np.exp2(np.frexp(spreads)[1] - 1.0), 0.0)
    exact = np.zeros(len(scales))
    distinct = len(np.unique(_hashes(outcome, sample, columns, exact)))
    for bins in _BINS_IN_AN_IQR:
        if len(np.unique(_hashes(outcome, sample, columns, scales / bins))) >= 0.99 * distinct:
            return np.asarray(scales / bins)
    return exact


def _interquartile_range(values: Array) -> float:
    """Return the range between the quartiles, or 0 of so few values that it would give one away."""
    if len(values) < _FEWEST_ROWS:
        return 0.0
    return float(np.ptp(np.quantile(values, [0.25, 0.75])))  # SciPy's iqr is ten times as slow


def _values(outcome: Outcome, rows: Rows, columns: Array) -> list[Array]:
    """Return the label, and then each of these columns."""
    label = outcome.identifying_labels(rows)
    return [label, *(rows.inputs[:, i] for i in columns)]


def _hashes(outcome: Outcome, rows: Rows, columns: Array, widths: Array) -> Array:
    """Return each row's 64-bit hash of the bins of its label and these columns."""
    binned = [
        np.floor(values / width + _BIN_OFFSET) if width else values
        for values, width in zip(_values(outcome, rows, columns), widths, strict=True)
    ]
    *_, hashes = _growing_hashes(binned)
    return hashes


def _growing_hashes(columns: list[Array]) -> Iterator[Array]:
    """Yield each row's hash: of the first column, and then with one more each time."""
    hashes = np.zeros(len(columns[0]), dtype=np.uint64)
    for values in columns:
        # Single precision, so that a last digit lost in a file changes nothing.
        single = np.nan_to_num(values, nan=-3e38).clip(-3e38, 3e38).astype(np.float32) + 0
        hashes = pd.util.hash_array(hashes + single.view(np.uint32) + np.uint64(1))
        yield hashes


def _mean_signs(hashes: Array, count: int) -> Array:
    """Return (count,): the mean over the rows of each of `count` signs, drawn from their hashes."""
    octets = np.column_stack([hashes, pd.util.hash_array(hashes)]).astype("<u8").view(np.uint8)
    sums = [np.bincount(one, minlength=256) @ _SIGNS for one in octets.T[: -(-count // 8)]]
    return np.asarray(np.concatenate(sums)[:count] / len(hashes))
