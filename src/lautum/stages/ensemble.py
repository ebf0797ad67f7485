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
from lautum.sources.boosting import Work
from lautum.sources.departures import feature_places
from lautum.sources.lessons import refitted_rows, suits_lessons
from lautum.sources.pooling.pool import Sources
from lautum.sources.site import Site
from lautum.sources.site_trees import fit_pooled_trees
from lautum.stages.trees import Boosting
from lautum.support.arrays import Array
from lautum.support.progress import progress


class Ensemble(Boosting):
    name = "auto"
    learns = True
    site: Site | None = None  # whose lessons are used

    def fit(self, data: Dataset, sources: Sources | None, settings: Settings) -> None:
        super().fit(data, sources, settings)
        if not (sources and (site := sources.of_rows) and (trees := site.statistics.stage)):
            return
        # Networks and site trees know only the rows, so beside summaries they count for less.
        self.site, self.rows_share = site, site.statistics.moments.rows / sources.labels_seen
        target = data.rows.take(data.is_target)
        enough = data.source_names and len(np.unique(target.group)) >= FEWEST_FOR_VERDICT
        if not (enough and settings.strategies == STRATEGIES):
            return
        work = Work(data.outcome, data.columns, self.seed, settings.threads)
        rows = data.source_rows()
        some = refitted_rows(work, rows)
        most = len(some) >= len(rows) / 2 and len(rows) > sources.labels_seen / 2
        if most and suits_lessons(data.outcome, site.statistics.encoder):
            with progress("Pooling the target with the sources", show=settings.verbose):
                self.pooled_trees = fit_pooled_trees(work, some, target, trees.rounds[-1])

    def source_maps(self) -> dict[str, FeatureMap]:
        maps = super().source_maps()
        if (site := self.site) and (lessons := site.lessons):
            for name, one in (("networks", lessons.networks), ("sites", lessons.site_trees)):
                if one:
                    maps[name] = one if site.is_ours else Recoded(one, site.recoding)
        return maps

    def maps(self, own: Encoder, rows: Rows) -> dict[str, FeatureMap]:
        maps = super().maps(own, rows)
        if self.pooled_trees:
            maps["pooled"] = self.pooled_trees.map
        if self.site and self.sources and self.rehearsal and (found := self.rehearsal.departures):
            maps["rehearsed"] = self.local(self.sources.encoder, rows, self._ours(found.reach))
        return maps

    def starts(self, stack: Stack) -> list[Start]:
        starts = super().starts(stack)
        if not (self.site and (lessons := self.site.lessons)):
            return starts
        linear, trees = starts
        weights, (mixing, offset) = trees.weights, self.site.conversion[:2]
        if lessons.site_trees:
            count, level = len(lessons.site_trees.sites), lessons.site_level @ mixing + offset
            sites = stack.weights(level, sites=np.tile(mixing, (count, 1)) / count)
            weights = weights + self.rows_share * tuning.SITE_TREES_SHARE * (sites - weights)
        if lessons.networks:
            networks = stack.weights(offset, networks=mixing)
            weights = weights + self.rows_share * tuning.NETWORKS_SHARE * (networks - weights)
        if lessons.shift is not None:
            weights = weights + stack.weights(self.rows_share * lessons.shift @ mixing)
        return [linear, trees._replace(weights=weights)]

    def _ours(self, by_column: Array) -> Array:
        """From a figure of `Departures` to one for each of the sources' common features."""
        assert self.site and self.sources
        width = len(self.sources.value_range[0])
        moved = np.array([self.site.recoding.ours(each, width, 0.0) for each in by_column])
        return np.asarray(moved[feature_places(self.sources.encoder)])

    def rehearsed(self, stack: Stack, best: Start, free_intercept: float) -> list[Candidate]:
        if not (self.site and self.rehearsal and (found := self.rehearsal.departures)):
            return []
        scale = self._ours(found.linear)[:, None]
        parts = (
            (stack.along(best.weights), found.slope / np.abs(self.site.conversion.mixing).max()),
            (stack.within("source", None, lambda x: x * scale.T, lambda steps: scale * steps), 1.0),
            (stack.within("rehearsed"), found.local),
        )
        candidates = []
        for (times, mass), own in product(tuning.LADDER, (False, True)):
            level = free_intercept if own else max(times, 1) * found.intercept
            freedom = ((stack.intercept, level), *((part, times * sd) for part, sd in parts))
            mass *= tuning.OWN_LEVEL if own else 1 - tuning.OWN_LEVEL
            candidates.append(
                Candidate("fine_tune", best.weights, freedom, mass, own, rehearsed=True)
            )
        return candidates
