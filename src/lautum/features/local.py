"""Features for a local correction: random Fourier features of the kernel exp(-distance).

The distance is a weighted L1 distance between rows' features. The kernel itself would need the
target's rows at prediction, which a saved model must not hold.
"""

from dataclasses import dataclass

import numpy as np

from lautum import tuning
from lautum.features.encoder import Encoder
from lautum.support.arrays import Array

_MOST_ROWS_IN_ROW_SPACE = 1000  # past this, a head's cost grows with the square of its features


@dataclass(frozen=True)
class LocalFeatures:
    encoder: Encoder
    frequencies: Array  # (features, count)

    @property
    def width(self) -> int:
        return 2 * self.frequencies.shape[1]

    def features(self, coded: Array) -> Array:
        phase = self.encoder.features(coded) @ self.frequencies
        return np.hstack([np.cos(phase), np.sin(phase)]) / np.sqrt(phase.shape[1])


def fit_local(
    encoder: Encoder, coded: Array, seed: int, relevance: Array | None, most: int
) -> LocalFeatures:
    """Scale the distance so that two typical target rows are `REACH` apart.

    A column counts for more in it when it is relevant. There are at most `most` frequencies.
    """
    rng = np.random.default_rng(seed)
    weights = np.where(
        np.arange(encoder.width) < len(encoder.numbers), 1.0, tuning.INDICATOR_DISTANCE
    )
    if relevance is not None:
        weights *= np.sqrt(relevance[encoder.origins] + tuning.LEAST_RELEVANCE)
    ordered = np.sort(encoder.features(coded[:1000]), axis=0)
    rows = len(ordered)
    mean_apart = (2 * np.arange(rows) - rows + 1) @ ordered * 2 / max(rows * (rows - 1), 1)
    weights *= tuning.REACH / max(float(weights @ mean_apart), 1e-9)
    count = most if len(coded) <= _MOST_ROWS_IN_ROW_SPACE else 192
    # Cauchy quantiles, evenly spread and shuffled for each feature: less noisy than plain draws.
    quantiles = np.tan(np.pi * ((np.arange(count) + 0.5) / count - 0.5))
    frequencies = weights[:, None] * rng.permuted(np.tile(quantiles, (encoder.width, 1)), axis=1)
    return LocalFeatures(encoder, frequencies.astype(np.float32))
