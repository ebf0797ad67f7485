"""Trees that see which site a row is from: among the sources, or with the target beside them."""

from dataclasses import dataclass, replace

import numpy as np

from lautum.features.columns import Column
from lautum.features.trees import SiteTrees
from lautum.rows import Rows
from lautum.sources.members.boosting import Work, domain_intercepts, fit_trees
from lautum.support.arrays import Array
from lautum.support.threads import in_parallel

_MOST_SITES = 12  # each costs a pass through the trees at prediction
_FOLDS = 4


@dataclass(frozen=True)
class PooledTrees:
    """Boosting on the sources and the target together."""

    map: SiteTrees
    intercept: Array  # (outputs,)
    left_out: Array  # for each target row, the raw prediction of a refit without its fold


def fit_site_trees(work: Work, rows: Rows, rounds: int) -> tuple[SiteTrees, Array]:
    """The trees for the largest sites, and the mean site's intercept."""
    levels = domain_intercepts(work.outcome, rows)
    largest = np.argsort(-np.bincount(rows.domain), kind="stable")[:_MOST_SITES]
    return _fit(work, rows, levels[rows.domain], rounds, largest), levels.mean(axis=0)


def fit_pooled_trees(work: Work, sources: Rows, target: Rows, rounds: int) -> PooledTrees:
    target = replace(target, domain=np.full(len(target), sources.domain.max() + 1))
    rows = sources + target
    fold = target.dealt(_FOLDS, np.random.RandomState(work.seed))

    def without(left: int) -> tuple[SiteTrees, Array]:
        kept = rows.take(np.append(np.ones(len(sources), dtype=bool), fold != left))
        level = work.outcome.intercept(kept)
        return _fit(work, kept, np.tile(level, (len(kept), 1)), rounds, target.domain[:1]), level

    *refits, whole = in_parallel(without, range(_FOLDS + 1), work.threads)
    left_out = np.empty((len(target), work.outcome.outputs))
    for left, (trees, level) in enumerate(refits):
        left_out[fold == left] = trees.features(target.inputs[fold == left]) + level
    return PooledTrees(*whole, left_out)


def _fit(work: Work, rows: Rows, start: Array, rounds: int, sites: Array) -> SiteTrees:
    rows = rows.with_inputs(np.column_stack([rows.inputs, rows.domain]))
    columns = (*work.columns, Column("site", "category"))
    grown = fit_trees(
        work.outcome, rows, columns, start, extra=False, seed=work.seed, rounds=rounds
    )
    return SiteTrees(grown.trees, sites.astype(float))
