"""The default: trees, small networks and trees that see the site, with priors that are rehearsed.

All of that is learned from rows, in this fit or an earlier one. With summaries alone, or a vast
table, it is the tree stage.
"""

from itertools import product

import numpy as np

from lautum import tuning
from lautum.data.dataset import FEWEST_FOR_VERDICT, Dataset
from lautum.features.encoder import Encoder
from lautum.features.recoding import Recoded
from lautum.fitting.candidates import Candidate
from lautum.fitting.first_stage import Start
from lautum.fitting.settings import STRATEGIES, Settings
from lautum.fitting.stack import FeatureMap, Stack
from lautum.rows import Rows
from lautum.sources.differences.random_effects import feature_places
from lautum.sources.members.boosting import Work
from lautum.sources.members.site_trees import fit_pooled_trees
from lautum.sources.pooling.pool import Sources
from lautum.sources.site import Site
from lautum.sources.source_models import refitted_rows, suits_ensemble
from lautum.stages.trees import Boosting
from lautum.support.arrays import Array
from lautum.support.progress import progress


class Ensemble(Boosting):
    name = "auto"
    learns = True
    site: Site | None = None  # whose lessons are used

    def fit(self, data: Dataset, sources: Sources | None, settings: Settings) -> None:
        super().fit(data, sources, settings)
        if not (sources and (site := sources.of_rows) and (trees := site.statistics.boosted)):
            return
        # Networks and site trees know only the rows, so beside summaries they count for less.
        self.site = site
        self.rows_share = site.statistics.moments.rows / sources.labels_seen
        target = data.rows.take(data.is_target)
        enough = data.source_names and len(np.unique(target.group)) >= FEWEST_FOR_VERDICT
        if not (enough and settings.strategies == STRATEGIES):
            return
        work = Work(data.outcome, data.columns, self.seed, settings.threads)
        rows = data.source_rows()
        some = refitted_rows(work, rows)
        most = len(some) >= len(rows) / 2 and len(rows) > sources.labels_seen / 2
        if most and suits_ensemble(data.outcome, site.statistics.encoder):
            with progress("Pooling the target with the sources", show=settings.verbose):
                self.pooled_trees = fit_pooled_trees(work, some, target, trees.rounds[-1])

    def source_maps(self) -> dict[str, FeatureMap]:
        maps = super().source_maps()
        if (site := self.site) and (source_models := site.source_models):
            for name, one in (
                ("networks", source_models.networks),
                ("sites", source_models.site_trees),
            ):
                if one:
                    maps[name] = one if site.is_ours else Recoded(one, site.recoding)
        return maps

    def maps(self, own: Encoder, rows: Rows) -> dict[str, FeatureMap]:
        maps = super().maps(own, rows)
        if self.pooled_trees:
            maps["pooled"] = self.pooled_trees.map
        if (
            self.site
            and self.sources
            and self.cross_validation
            and (found := self.cross_validation.random_effects)
        ):
            maps["random effects"] = self.local(self.sources.encoder, rows, self._ours(found.reach))
        return maps

    def starts(self, stack: Stack) -> list[Start]:
        starts = super().starts(stack)
        if not (self.site and (source_models := self.site.source_models)):
            return starts
        linear, trees = starts
        weights = trees.weights
        mixing, offset = self.site.conversion[:2]
        if source_models.site_trees:
            count = len(source_models.site_trees.sites)
            level = source_models.site_intercept @ mixing + offset
            sites = stack.weights(level, sites=np.tile(mixing, (count, 1)) / count)
            weights = weights + self.rows_share * tuning.SITE_TREES_SHARE * (sites - weights)
        if source_models.networks:
            networks = stack.weights(offset, networks=mixing)
            weights = weights + self.rows_share * tuning.NETWORKS_SHARE * (networks - weights)
        if source_models.shift is not None:
            weights = weights + stack.weights(self.rows_share * source_models.shift @ mixing)
        return [linear, trees._replace(weights=weights)]

    def _ours(self, by_column: Array) -> Array:
        """From a figure of `RandomEffectsPrior` to one for each of the sources' common features."""
        assert self.site and self.sources
        width = len(self.sources.value_range[0])
        moved = np.array([self.site.recoding.ours(each, width, 0.0) for each in by_column])
        return np.asarray(moved[feature_places(self.sources.encoder)])

    def random_effects(self, stack: Stack, best: Start, free_intercept: float) -> list[Candidate]:
        if not (
            self.site and self.cross_validation and (found := self.cross_validation.random_effects)
        ):
            return []
        scale = self._ours(found.linear)[:, None]
        parts = (
            (stack.along(best.weights), found.slope / np.abs(self.site.conversion.mixing).max()),
            (stack.within("source", None, lambda x: x * scale.T, lambda steps: scale * steps), 1.0),
            (stack.within("random effects"), found.local),
        )
        candidates = []
        for (times, mass), own in product(tuning.LADDER, (False, True)):
            level = free_intercept if own else max(times, 1) * found.intercept
            freedom = ((stack.intercept, level), *((part, times * sd) for part, sd in parts))
            mass *= tuning.OWN_INTERCEPT_SHARE if own else 1 - tuning.OWN_INTERCEPT_SHARE
            candidates.append(
                Candidate("fine_tune", best.weights, freedom, mass, own, random_effects=True)
            )
        return candidates
