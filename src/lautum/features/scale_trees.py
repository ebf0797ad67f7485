"""Boosted trees that say how far a row's label tends to fall from its prediction."""

from dataclasses import dataclass

import numpy as np

from lautum.features.recoding import Recoding
from lautum.features.trees import Trees
from lautum.support.arrays import Array


@dataclass(frozen=True)
class ScaleTrees:
    """Trees on the sources' columns and, last, the expected label."""

    trees: Trees
    recoding: Recoding | None = None  # from our columns to the sources', where they differ
    label_factor: float = 1.0  # the sources' labels over ours

    def log_scales(self, coded: Array, mean: Array) -> Array:
        """Return the logarithm of each row's expected absolute residual, less a constant."""
        theirs = self.recoding.recode(coded) if self.recoding else coded
        return self.trees.features(np.column_stack([theirs, self.label_factor * mean]))[:, 0]
