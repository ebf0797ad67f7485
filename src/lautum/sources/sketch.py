"""A sketch of a whole site, by which a later fit can tell that its target is that very site.

Each row is hashed to some random signs, and only their rounded means are kept. Two samples of one
population differ in those means by sampling error, and two that share most rows by far less. One
row moves a mean by a small part of that error, and there are several rows for each mean.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import chi2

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
_SIGNS = 2.0 * np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1) - 1  # of each byte


@dataclass(frozen=True)
class Sketch:
    """The means of random signs that a site's rows hash to."""

    columns: Array  # positions of those that were hashed with the label
    means: Array  # each sign's mean over the rows, rounded

    def chance(self, size: int, outcome: Outcome, rows: Rows) -> float:
        """Return the p-value of these rows being so like the site's, if they are a fresh sample.

        `size` counts the site's rows, and `rows` are coded as those were.
        """
        count = len(rows)
        hashes = _hashes(outcome, rows, self.columns)
        # Equal rows have equal signs, which leaves less variance and fewer degrees of freedom.
        shares = np.unique_counts(hashes)[1] / count
        pairs = float(shares @ shares)
        if pairs == 1:
            return 1.0
        freedom = 1 / (1 / len(self.means) + _concentration(shares[shares > 1 / count], pairs))
        apart = _mean_signs(hashes, len(self.means)) - self.means
        distance = np.mean(apart**2) + 1 / count**2  # a correction for continuity
        expected = (1 - pairs) * (1 / count + 1 / size)
        return float(chi2.cdf(freedom * distance / expected, freedom))


def sketch_of(outcome: Outcome, rows: Rows) -> Sketch | None:
    """Return the sketch of a site's coded rows, or None if they are too few for one."""
    if len(rows) < _FEWEST_ROWS:
        return None
    columns = _telling_columns(outcome, rows.sample(_SAMPLE_ROWS, 0))
    count = int(np.clip(len(rows) // _ROWS_FOR_A_MEAN, _FEWEST_MEANS, MOST_MEANS))
    step = 0.25 / np.sqrt(len(rows))
    means = _mean_signs(_hashes(outcome, rows, columns), count)
    return Sketch(columns, np.round(means / step) * step)


def _concentration(repeated: Array, pairs: float) -> float:
    """Return tr(S^2) / tr(S)^2 for the multinomial covariance S of the rows that repeat."""
    squares = float(repeated @ repeated)
    return (squares - 2 * float((repeated**3).sum()) + squares**2) / (1 - pairs) ** 2


def _telling_columns(outcome: Outcome, sample: Rows) -> Array:
    """Return the columns with the most values, as many as tell nearly all the rows apart."""
    values = 1 + (np.diff(np.sort(sample.inputs, axis=0), axis=0) > 0).sum(axis=0)
    order = np.argsort(-values, kind="stable")[: min(np.count_nonzero(values > 1), _MOST_COLUMNS)]
    for count, hashes in enumerate(_growing_hashes(outcome, sample, order)):
        if count >= _FEWEST_COLUMNS and len(np.unique(hashes)) >= 0.9 * len(sample):
            return order[:count]
    return order


def _hashes(outcome: Outcome, rows: Rows, columns: Array) -> Array:
    """Return each row's 64-bit hash of its label and these columns."""
    *_, hashes = _growing_hashes(outcome, rows, columns)
    return hashes


def _growing_hashes(outcome: Outcome, rows: Rows, columns: Array) -> Iterator[Array]:
    """Yield each row's hash: of its label, and then with one more column each time."""
    hashes = np.zeros(len(rows), dtype=np.uint64)
    label = outcome.identifying_labels(rows)
    for values in (label, *(rows.inputs[:, i] for i in columns)):
        # Single precision, so that a last digit lost in a file changes nothing.
        single = np.nan_to_num(values, nan=-3e38).clip(-3e38, 3e38).astype(np.float32) + 0
        hashes = pd.util.hash_array(hashes + single.view(np.uint32) + np.uint64(1))
        yield hashes


def _mean_signs(hashes: Array, count: int) -> Array:
    """Return (count,): the mean over the rows of each of `count` signs, drawn from their hashes."""
    octets = np.column_stack([hashes, pd.util.hash_array(hashes)]).astype("<u8").view(np.uint8)
    sums = [np.bincount(one, minlength=256) @ _SIGNS for one in octets.T[: -(-count // 8)]]
    return np.asarray(np.concatenate(sums)[:count] / len(hashes))
