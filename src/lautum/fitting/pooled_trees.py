"""Trees boosted on the sources and the target together.

They see the target's labels, so they are no member of the first stage: each target row needs a
prediction from a refit without it.
"""

from dataclasses import dataclass, replace

import numpy as np

from lautum.features.trees import SiteTrees
from lautum.rows import Rows
from lautum.sources.members.boosting import Plan, Work, quickened
from lautum.sources.members.site_trees import fit_site_trees
from lautum.support.arrays import Array
from lautum.support.threads import in_parallel

_FOLDS = 4


@dataclass(frozen=True)
class PooledTrees:
    """Trees that see the site, and predict for the target."""

    map: SiteTrees
    intercept: Array  # (outputs,)
    left_out: Array  # (target rows, outputs): the raw prediction of a refit without the row's fold
    weight: float  # that trees like these earned at left-out sources


def fit_pooled_trees(
    work: Work, sources: Rows, target: Rows, rounds: int, weight: float
) -> PooledTrees:
    """Return the trees of all the rows, with the target's cross-validated predictions."""
    target = replace(target, domain=np.full(len(target), sources.domain.max() + 1))
    rows = sources + target
    fold = target.dealt(_FOLDS, np.random.RandomState(work.seed))

    def without(left: int) -> tuple[SiteTrees, Array]:
        """Return the trees and the intercept that are fitted without one fold of the target."""
        kept = rows.take(np.append(np.ones(len(sources), dtype=bool), fold != left))
        intercept = work.outcome.intercept(kept)
        start = np.tile(intercept, (len(kept), 1))
        plan = quickened(work.outcome, rounds) if left < _FOLDS else Plan(rounds)
        return fit_site_trees(work, kept, start, plan, target.domain[:1]), intercept

    whole, *refits = in_parallel(without, [_FOLDS, *range(_FOLDS)], work.threads)
    left_out = np.empty((len(target), work.outcome.outputs))
    for left, (trees, intercept) in enumerate(refits):
        left_out[fold == left] = trees.features(target.inputs[fold == left]) + intercept
    return PooledTrees(*whole, left_out, weight)
