"""Sources whose labels or features are in other units than the target's, or never vary."""

from collections.abc import Sequence

import numpy as np

from lautum.data.detectors.sampling import quantiles, some
from lautum.support.arrays import Array

MISMATCH = 20.0
SKEWED_MISMATCH = 300.0  # shares and amounts differ a hundredfold between real populations
_AGREEMENT = 5.0
_SAMPLE_ROWS = 200


def label_factor(source: Array, target: Array) -> float:
    """Return what a source's labels seem to be multiplied by; 1 unless the mismatch is gross."""
    if min(len(source), len(target)) < 3:
        return 1.0
    own = np.array([[np.abs(target).mean()], [target.std()]])
    other = np.array([[np.abs(source).mean()], [source.std()]])
    least = MISMATCH * (5 if min(len(source), len(target)) < 10 else 1)
    return float(_factors(other, own, least)[0])


def feature_factors(coded: Array, target: Array, sources: Sequence[Array]) -> Array:
    """Return (sources, columns): the factor from the target's units to each source's.

    It is 1 unless the mismatch is gross.
    """
    own, own_least = _size_and_spread(coded[some(target, _SAMPLE_ROWS)])
    factors = np.ones((len(sources), coded.shape[1]))
    for i, rows in enumerate(sources):
        other, least = _size_and_spread(coded[some(rows, _SAMPLE_ROWS)])
        factors[i] = _factors(other, own, np.maximum(own_least, least))
    return factors


def summary_factors(source: Array, target: Array, least: Array | float) -> Array:
    """Return each column's factor from the target's units to the source's, or 1.

    Each side gives its means and standard deviations, (2, columns). A mismatch must exceed `least`.
    """
    other = np.array([np.hypot(*source), source[1]])
    own = np.array([np.hypot(*target), target[1]])
    return _factors(other, own, least)


def least_gross(values: Array) -> Array:
    """Return, for each column of a site, the least factor that suggests a change of units."""
    return _size_and_spread(values[some(np.arange(len(values)), _SAMPLE_ROWS)])[1]


def constant_sources(labels: Array, sources: Sequence[Array]) -> list[int]:
    """Return the sources with one label throughout, unless chance would explain that."""
    firsts = {i: labels[rows[0]] for i, rows in enumerate(sources) if np.ptp(labels[rows]) == 0}
    if len(firsts) == len(sources) and len(set(firsts.values())) == 1:
        return list(firsts) if sum(map(len, sources)) > 1 else []
    found = []
    for i, label in firsts.items():
        rows = len(sources[i])
        share = (np.count_nonzero(labels == label) - rows + 1) / (len(labels) - rows + 1)
        if rows >= 3 and share ** (rows - 1) < 1e-3 / len(sources):
            found.append(i)
    return found


def _size_and_spread(values: Array) -> tuple[Array, Array]:
    """Return the columns' typical sizes and spreads, (2, columns), and `least_gross` factors.

    With q20 and q80 the quantiles of the nonzero values, they are |q20| + |q80| and q80 - q20.
    """
    values = np.where(values == 0, np.nan, values)
    low, high = quantiles(values, 0.2, 0.8)
    rows = (~np.isnan(values)).sum(axis=0)
    size = np.abs(low) + np.abs(high)
    spread = high - low
    skewed = (np.sign(low) == np.sign(high)) & (spread > size / 3)
    least = np.select([rows < 5, skewed | (rows < 20)], [np.inf, SKEWED_MISMATCH], MISMATCH)
    return np.array([size, spread]), least


def _factors(other: Array, own: Array, least: Array | float) -> Array:
    """Return each column's rounded ratio of `other` to `own`, or 1 unless it shows other units.

    Both hold sizes and spreads, (2, columns). A change of units moves the two alike, by a factor
    beyond `least`. A narrower population moves only one.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        size, spread = np.log10(other / own)
        found = np.minimum(np.abs(size), np.abs(spread)) > np.log10(least)
        found &= np.abs(size - spread) < np.log10(_AGREEMENT)
        digits = np.where(found, (size + spread) / 2, 0.0)
    # Most units differ by a power of ten. A round factor also owes little to any one target row.
    power = 10.0 ** np.floor(digits)
    rounded = np.rint(10**digits / power) * power
    return np.asarray(
        np.where(np.abs(digits - np.rint(digits)) < 0.2, 10 ** np.rint(digits), rounded)
    )
