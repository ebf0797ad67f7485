"""The features of a linear head, scaled so that the prior on its weights is N(0, I).

Any Gaussian prior N(mean, R R') takes this form: multiply the features by R, and add the mean's
prediction to the offset.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from lautum.support.arrays import Array


class Block:
    """Features that many heads share, so that their Gram matrix is computed once."""

    def __init__(self, features: Array) -> None:
        self.features = features

    @cached_property
    def gram(self) -> Array:
        return self.features @ self.features.T


class Design:
    """Blocks side by side, each times its prior standard deviation (one, or one a column).

    With `flat` there is no prior at all, which is empirical risk minimisation. `stiff` is for
    scales that a Gram matrix would lose: it is solved on the weights, whatever that costs. Under
    either, a softmax factor is valid only for the differences between classes. `rough` takes a
    softmax's classes as independent, for all but the mode.
    """

    def __init__(
        self,
        parts: Sequence[tuple[Block, float | Array]],
        *,
        flat: bool = False,
        stiff: bool = False,
        rough: bool = False,
    ) -> None:
        self.parts = tuple(parts)
        self.flat = flat
        self.stiff = stiff or flat
        self.rough = rough
        self.rows = len(self.parts[0][0].features)
        self.width = sum(block.features.shape[1] for block, _ in self.parts)

    @classmethod
    def of(cls, features: Array, *, flat: bool = False) -> "Design":
        return cls([(Block(features), 1.0)], flat=flat)

    @cached_property
    def features(self) -> Array:
        first, scale = self.parts[0]
        if len(self.parts) == 1 and np.all(scale == 1):
            return first.features
        return np.hstack([block.features * scale for block, scale in self.parts])

    @cached_property
    def gram(self) -> Array:
        gram = np.zeros((self.rows, self.rows))
        for block, scale in self.parts:
            if np.ndim(scale) == 0:
                gram += scale**2 * block.gram
            else:
                scaled = block.features * scale
                gram += scaled @ scaled.T
        return gram

    def transpose_times(self, values: Array) -> Array:
        """features' values, without building the features."""
        return np.vstack([((values.T @ block.features) * s).T for block, s in self.parts])

    def take(self, rows: Array) -> "Design":
        parts = [(Block(block.features[rows]), scale) for block, scale in self.parts]
        return Design(parts, flat=self.flat, stiff=self.stiff, rough=self.rough)
