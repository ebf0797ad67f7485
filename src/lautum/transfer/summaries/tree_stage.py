"""A summary's boosted trees: fitted on its sample, and averaged with the other sources'."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lautum.support.arrays import Array
from lautum.support.threads import thread_count
from lautum.transfer.recoding import RecodedTrees
from lautum.transfer.sources import Boosted, Sources, fit_sources
from lautum.transfer.summaries.disclosure import Disclosure, on_a_grid
from lautum.transfer.summaries.sites import Site
from lautum.transfer.summaries.summary import FEWEST_ROWS_BEHIND, TreeStage
from lautum.transfer.tasks import Rows, Task
from lautum.transfer.trees import Trees

_LEAVES = re.compile(r"^leaf_value=(.*)\n(leaf_weight=.*\nleaf_count=(.*))$", re.MULTILINE)


def fit_stage(
    task: Task, told: Disclosure, labels: Array, log_exposure: Array, shift: Array
) -> TreeStage | None:
    """`shift` is what sampling by class added to the intercept. None with too few rows."""
    rows = Rows(on_a_grid(told), labels, log_exposure, np.empty((len(labels), 0)))
    boosted = fit_sources(
        task,
        rows,
        np.zeros(len(rows), dtype=np.intp),
        [""],
        told.coding.columns,
        trees=True,
        transformed=False,
        seed=0,
        threads=thread_count(None),
    ).boosted
    if not boosted:
        return None
    stage = _mixed([(1 / len(boosted), one) for one in boosted])
    trees = tuple(_without_small_leaves(one) for one in stage.trees if isinstance(one, Trees))
    return TreeStage(stage.linear_share, stage.intercept - (1 - stage.linear_share) * shift, trees)


def pooled_stages(of_rows: Sources | None, sites: Sequence[Site]) -> tuple[Boosted, ...]:
    """The mean of the stages of those sources that have trees, by their rows."""
    own = of_rows.boosted if of_rows else ()
    stages = [
        (site.statistics.moments.rows, _recoded(site, stage))
        for site in sites
        if (stage := site.statistics.stage)
    ]
    if not stages:
        return own
    stages += [(of_rows.pooled.rows / len(own), one) for one in own] if of_rows else []  # type: ignore[misc]
    total = sum(rows for rows, _ in stages)
    return (_mixed([(rows / total, stage) for rows, stage in stages]),)


def _recoded(site: Site, stage: TreeStage) -> Boosted:
    mixing, offset = site.outputs.mixing, site.outputs.offset
    return Boosted(
        stage.linear_share,
        stage.intercept @ mixing + (1 - stage.linear_share) * offset,
        tuple(RecodedTrees(trees, site.recoding, mixing) for trees in stage.trees),
    )


def _mixed(stages: Sequence[tuple[float, Boosted]]) -> Boosted:
    return Boosted(
        float(sum(share * stage.linear_share for share, stage in stages)),
        np.sum([share * stage.intercept for share, stage in stages], axis=0),
        tuple(_times(share, trees) for share, stage in stages for trees in stage.trees),
    )


def _times(share: float, trees: Trees | RecodedTrees) -> Trees | RecodedTrees:
    if isinstance(trees, RecodedTrees):
        return replace(trees, mixing=share * trees.mixing)
    return replace(trees, scale=share * trees.scale)


def _without_small_leaves(trees: Trees) -> Trees:
    """LightGBM judges a leaf's size by its curvature, so a leaf may hold too few rows."""

    def silenced(found: re.Match[str]) -> str:
        leaves = zip(found[1].split(), found[3].split(), strict=False)
        values = [value if int(rows) >= FEWEST_ROWS_BEHIND else "0" for value, rows in leaves]
        return f"leaf_value={' '.join(values or found[1].split())}\n{found[2]}"

    text = re.sub(r"^tree_sizes=.*\n", "", _LEAVES.sub(silenced, trees.text), flags=re.MULTILINE)
    return replace(trees, text=text)
