"""The average of the candidates, blended with trees that saw the target's labels.

Those trees have no marginal likelihood to be weighed by, so their share goes by left-out losses.
As with the candidates, a row's own group has no part in the share that predicts it. They stand in
for the first stage, so they also lose their share as the candidates that start from it do.
"""

from functools import cached_property

import numpy as np
from scipy.special import softmax

from lautum import tuning
from lautum.fitting.averaging import Average
from lautum.fitting.pooled_trees import PooledTrees
from lautum.fitting.stack import Stack
from lautum.outcomes.noise import sums_without_groups
from lautum.rows import Folds
from lautum.support.arrays import Array


class Blend(Average):
    """(1 - trees_share) x the candidates' average + trees_share x the pooled trees."""

    def __init__(self, average: Average, trees: PooledTrees, stack: Stack, start: Array) -> None:
        super().__init__(average.target, average.fitted)
        self._average = average
        self._trees = trees.left_out
        self._trees_weights = stack.weights(trees.intercept, pooled=np.eye(stack.outputs))
        target = self.target
        rows = self.target.rows
        grid = np.array(tuning.POOLED_TREES_SHARES)
        energies = []
        weight = target.worth * target.outcome.row_weight
        for share in grid:
            raw = average.left_out + share * (self._trees - average.left_out) + rows.offset[:, None]
            each = weight * (
                target.outcome.loss.value(target.outcome.loss.read(rows.y), raw)
                - target.least_losses
            )
            energies.append(sums_without_groups(rows, each))
        counts = sums_without_groups(rows, target.worth)
        fit, _ = target.log_evidence(np.array(energies), np.zeros(1), counts)
        usual = trees.weight + tuning.POOLED_TREES_BONUS
        prior = -(((grid - usual) / tuning.POOLED_TREES_DEVIATION) ** 2) / 2
        shares = grid @ softmax(prior[:, None] + tuning.POOLED_TREES_POWER * fit, axis=0)
        like = np.array([one.candidate.mean is start for one in self.fitted])
        self.trees_share = float(shares[-1] * average.shares[like].sum())
        self._row_shares = (shares[rows.group] * average.row_shares[like].sum(axis=0))[:, None]

    def share_of(self, strategy: str) -> float:
        """Return a strategy's share. The trees count as `weighted`, since they pool the rows."""
        own = self.trees_share if strategy == "weighted" else 0.0
        return own + (1 - self.trees_share) * self._average.share_of(strategy)

    @cached_property
    def weights(self) -> Array:
        """Return the blend's weights, (stacked features, outputs)."""
        own = self._average.weights
        return own + self.trees_share * (self._trees_weights - own)

    @cached_property
    def raw(self) -> Array:
        """Return the target rows' fitted raw predictions, without their offset."""
        return np.asarray(self.target.rows.inputs @ self.weights)

    @cached_property
    def left_out(self) -> Array:
        """Return each target row's raw prediction by a fit without its group."""
        own = self._average.left_out
        return np.asarray(own + self._row_shares * (self._trees - own))

    def without(self, folds: Folds) -> Array:
        """Return the raw predictions for the folds' rows, each by a fit without its fold."""
        own = self._average.without(folds)
        return np.asarray(own + self._row_shares[folds.rows] * (self._trees[folds.rows] - own))
