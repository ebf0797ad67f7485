"""Trees that see which source a row is from, as a member of the first stage."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from lautum import tuning
from lautum.features.columns import Column
from lautum.features.link_predictor import LinkPredictor, Term
from lautum.features.trees import SiteTrees
from lautum.rows import Rows
from lautum.sources.members.boosting import Plan, Work, domain_intercepts, fit_trees
from lautum.sources.members.member import BaseModels, Member, SourceData, is_narrow
from lautum.support.arrays import Array

_MOST_SITES = 12  # each costs a pass through the trees at prediction


@dataclass(frozen=True)
class SiteTreesMember(Member):
    """Boosted trees with the site as one more column."""

    trees: SiteTrees  # which predict for each of the largest sites
    intercept: Array  # (outputs,): the mean of the sites'

    stored_name = "SiteTreesMember"
    stored_parts: ClassVar[Mapping[str, type]] = {"SiteTrees": SiteTrees}
    disclosure = "Trees that tell the sources apart."
    share = tuning.SITE_TREES_SHARE
    has_tree_optimism = True

    @classmethod
    def suits(cls, data: SourceData) -> bool:
        """Return whether there are several sites, and at least half the rows can be used.

        Trees on a small part of the rows would only weaken the other members.
        """
        sample = data.refit_sample
        has_most_rows = len(sample) >= len(data.rows) / 2
        narrow = is_narrow(data.work.outcome, data.base.encoder)
        return bool(narrow and sample.domain.any() and has_most_rows)

    @classmethod
    def fit(cls, data: SourceData) -> Self:
        assert data.base.boosted
        rows = data.refit_sample
        intercepts = domain_intercepts(data.work.outcome, rows)
        largest = np.argsort(-np.bincount(rows.domain), kind="stable")
        sites = largest[: tuning.QUICK_SITES if data.quick_plan else _MOST_SITES]
        plan = data.quick_plan or Plan(data.base.boosted.rounds[-1])
        trees = fit_site_trees(data.work, rows, intercepts[rows.domain], plan, sites)
        return cls(trees, intercepts.mean(axis=0))

    def predictor(self, base: BaseModels) -> LinkPredictor:
        """Return the intercept plus the mean over the sites of the trees' outputs."""
        count = len(self.trees.sites)
        mean = np.tile(np.eye(len(self.intercept)), (count, 1)) / count
        return LinkPredictor(self.intercept, (Term(self.trees, mean),))


def fit_site_trees(work: Work, rows: Rows, start: Array, plan: Plan, sites: Array) -> SiteTrees:
    """Return trees that see the site, boosted from the raw `start`, to predict for `sites`."""
    rows = rows.with_inputs(np.column_stack([rows.inputs, rows.domain]))
    columns = (*work.columns, Column("site", "category"))
    grown = fit_trees(work.outcome, rows, columns, start, extra=False, seed=work.seed, plan=plan)
    return SiteTrees(grown.trees, sites.astype(float))
