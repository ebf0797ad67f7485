"""Features for a local correction: the leading eigenfunctions of the kernel exp(-distance).

The distance is a weighted L1 distance between rows' features. The kernel itself would need the
target's rows at prediction, and so would give them away. It is taken on synthetic rows instead,
and cut to too few functions for their weights to tell which rows were fitted.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.utils.extmath import randomized_svd

from lautum import tuning
from lautum.features.encoder import Encoder
from lautum.support.arrays import Array

_SYNTHETIC_ROWS = 400
_MOST_FUNCTIONS = 300
_ROWS_OF_A_COMPONENT = 5
_CACHED_ROWS = 200


@dataclass(frozen=True)
class LocalBasis:
    """The kernel's leading eigenfunctions, each a combination of its values at the anchors."""

    encoder: Encoder
    reach: Array  # each feature's weight in the distance
    anchors: Array  # (synthetic rows, features)
    functions: Array  # (synthetic rows, count)

    @property
    def width(self) -> int:
        """Return the number of features."""
        return int(self.functions.shape[1])

    def features(self, coded: Array) -> Array:
        """Return each eigenfunction at the coded rows, (rows, width)."""
        found = np.empty((len(coded), self.width))
        functions = self.functions.astype(float, copy=False)
        for start in range(0, len(coded), _CACHED_ROWS):
            part = slice(start, start + _CACHED_ROWS)
            found[part] = self.kernel(self.encoder.features(coded[part])) @ functions
        return found

    def kernel(self, features: Array) -> Array:
        """Return exp(-distance) from each row's features to each anchor, (rows, anchors)."""
        count = len(self.encoder.numbers)
        anchors, unmarked, marked = self._parts
        exponents = (features[:, count:] + self.encoder.shares) @ marked
        exponents += unmarked
        if count:
            exponents -= cdist(features[:, :count] * self.reach[:count], anchors, "cityblock")
        return np.asarray(np.exp(exponents, out=exponents))

    @cached_property
    def _parts(self) -> tuple[Array, Array, Array]:
        """Return the anchors' weighted numbers, and two terms of minus the indicators' distance.

        An indicator is 0 or 1, so that is linear: its value with none marked, and what each adds.
        """
        count = len(self.encoder.numbers)
        numbers, indicators = np.split(self.anchors.astype(float), [count], axis=1)
        indicators += self.encoder.shares
        at_0, at_1 = (np.abs(value - indicators) * self.reach[count:] for value in (0, 1))
        return numbers * self.reach[:count], -at_0.sum(axis=1), (at_0 - at_1).T.copy()


def distance_weights(encoder: Encoder, coded: Array, relevance: Array | None = None) -> Array:
    """Return each feature's weight in the distance, scaled so that rows average `REACH` apart.

    A column of greater `relevance` counts for more.
    """
    is_number = np.arange(encoder.width) < len(encoder.numbers)
    weights = np.where(is_number, 1.0, tuning.INDICATOR_DISTANCE)
    if relevance is not None:
        weights *= np.sqrt(relevance[encoder.origins] + tuning.LEAST_RELEVANCE)
    ordered = np.sort(encoder.features(coded[:1000]), axis=0)
    rows = len(ordered)
    mean_difference = (2 * np.arange(rows) - rows + 1) @ ordered * 2 / max(rows * (rows - 1), 1)
    return weights * tuning.REACH / max(float(weights @ mean_difference), 1e-9)


def fit_local(encoder: Encoder, coded: Array, labels: int, reach: Array, seed: int) -> LocalBasis:
    """Return the basis for the target's rows, `coded`, of which `labels` are labelled.

    `reach` has each feature's weight in the distance.
    """
    anchors = _synthetic_rows(encoder, coded[:4000], np.random.default_rng(seed)).astype(np.float32)
    kernel = np.exp(-squareform(pdist(anchors * reach, "cityblock")))
    values, vectors = np.linalg.eigh(kernel)  # SciPy's would hold Python's lock
    count = min(tuning.FUNCTIONS_A_ROW * labels, _MOST_FUNCTIONS)
    kept = np.flatnonzero(values > 1e-6 * values[-1])[-count:]
    functions = (vectors[:, kept] / np.sqrt(values[kept])).astype(np.float32)
    return LocalBasis(encoder, reach, anchors, functions)


def _synthetic_rows(encoder: Encoder, coded: Array, rng: np.random.Generator) -> Array:
    """Return the features of synthetic rows, (rows, features).

    They have the means, spreads, leading correlations and category shares of the real ones.
    """
    shuffled = rng.permuted(coded[np.arange(_SYNTHETIC_ROWS) % len(coded)], axis=0)
    rows = encoder.features(shuffled)
    count = len(encoder.numbers)
    if count:
        numbers = encoder.features(coded)[:, :count]
        centred = (numbers - numbers.mean(axis=0)) / np.sqrt(len(numbers))
        leading = min(max(len(coded) // _ROWS_OF_A_COMPONENT, 1), count, 30)
        _, sizes, components = randomized_svd(centred, leading, random_state=0)
        shared = sizes[:, None] * components
        own = np.sqrt(np.maximum((centred**2).sum(axis=0) - (shared**2).sum(axis=0), 0))
        rows[:, :count] = numbers.mean(axis=0) + rng.normal(size=(len(rows), leading)) @ shared
        rows[:, :count] += own * rng.normal(size=(len(rows), count))
    return rows


@dataclass(frozen=True)
class LocalFeatures:
    """Random Fourier features, as in file format 1. Their weights disclose the fitted rows."""

    encoder: Encoder
    frequencies: Array  # (features, count)

    @property
    def width(self) -> int:
        """Return the number of features."""
        return 2 * self.frequencies.shape[1]

    def features(self, coded: Array) -> Array:
        """Return the cosines and then the sines of the rows' projections, (rows, width)."""
        phase = self.encoder.features(coded) @ self.frequencies
        return np.hstack([np.cos(phase), np.sin(phase)]) / np.sqrt(phase.shape[1])
