"""The design matrix of a linear model, scaled so that the prior on its weights is N(0, I).

Any Gaussian prior N(mean, R R') takes this form: multiply the features by R, and add the mean's
prediction to the offset.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from lautum.support.arrays import Array


class Block:
    """Columns, (rows, columns), that many models share, so their Gram matrix is computed once."""

    def __init__(self, features: Array) -> None:
        self.features = features

    @cached_property
    def gram(self) -> Array:
        """Return features @ features', (rows, rows)."""
        return self.features @ self.features.T


class Design:
    """A design matrix F: blocks side by side, each times its prior standard deviation.

    That is one number, or one a column. With `flat` there is no prior at all, which is empirical
    risk minimisation. `stiff` is for scales too ill-conditioned for a Gram matrix: the problem is
    solved in weight space, whatever that costs. Under either, a softmax factor is valid only for
    the differences between classes. `rough` treats a softmax's classes as independent, for all but
    the mode.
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
        """Return the design of these features, (rows, width), with no scaling."""
        return cls([(Block(features), 1.0)], flat=flat)

    @cached_property
    def features(self) -> Array:
        """Return F, (rows, width)."""
        first, scale = self.parts[0]
        if len(self.parts) == 1 and np.all(scale == 1):
            return first.features
        return np.hstack([block.features * scale for block, scale in self.parts])

    @cached_property
    def gram(self) -> Array:
        """Return F F', (rows, rows)."""
        gram = np.zeros((self.rows, self.rows))
        for block, scale in self.parts:
            if np.ndim(scale) == 0:
                gram += scale**2 * block.gram
            else:
                scaled = block.features * scale
                gram += scaled @ scaled.T
        return gram

    def transpose_times(self, values: Array) -> Array:
        """Return F' @ values, (width, outputs), without building F."""
        return np.vstack([((values.T @ block.features) * s).T for block, s in self.parts])

    def take(self, rows: Array) -> "Design":
        """Return the same design on these rows only."""
        parts = [(Block(block.features[rows]), scale) for block, scale in self.parts]
        return Design(parts, flat=self.flat, stiff=self.stiff, rough=self.rough)
