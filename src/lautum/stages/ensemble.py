"""The default: trees, small networks and trees that see the site, with priors that are rehearsed.

All of that needs the sources' rows. With summaries alone, or a vast table, it is the tree stage.
"""

from itertools import product

import numpy as np

from lautum import tuning
from lautum.data.dataset import FEWEST_FOR_VERDICT, Dataset
from lautum.features.encoder import Encoder
from lautum.features.local import fit_local
from lautum.features.networks import Networks
from lautum.features.trees import SiteTrees
from lautum.fitting.candidates import Candidate
from lautum.fitting.first_stage import Start
from lautum.fitting.settings import Settings
from lautum.fitting.stack import FeatureMap, Stack
from lautum.rows import Rows
from lautum.sources.boosting import Work
from lautum.sources.networks import fit_networks
from lautum.sources.pooling.pool import Sources
from lautum.sources.rehearsal import rehearse
from lautum.sources.site_trees import fit_pooled_trees, fit_site_trees
from lautum.stages.trees import Boosting
from lautum.support.progress import progress

_FEWEST_ROWS = 200  # for a network
_REFITTED_CELLS = 600_000  # rows x columns x outputs, in each of the many refits of the trees
_MOST_REFITTED, _FEWEST_REFITTED = 8000, 1000  # rows
_MOST_OUTPUTS, _MOST_FEATURES = 20, 2000


class Ensemble(Boosting):
    name = "auto"
    networks: Networks | None = None
    site_trees: SiteTrees | None = None

    def fit(self, data: Dataset, sources: Sources | None, settings: Settings) -> None:
        super().fit(data, sources, settings)
        own = sources.of_rows if sources else None
        if not (sources and own and own.stage):
            return
        if data.outcome.outputs > _MOST_OUTPUTS or sources.encoder.width > _MOST_FEATURES:
            return
        rows, target = data.source_rows(), data.rows.take(data.is_target)
        # Networks and site trees know only the rows, so beside summaries they count for less.
        self.rows_share = len(rows) / sources.labels_seen
        most = _REFITTED_CELLS // (len(data.columns) * data.outcome.outputs)
        some = rows.sample(min(max(most, _FEWEST_REFITTED), _MOST_REFITTED), self.seed).renumbered()
        work = Work(data.outcome, data.columns, self.seed, settings.threads)
        with progress("Learning how sites differ", 3, show=settings.verbose) as advance:
            if len(rows) >= _FEWEST_ROWS:
                self.networks = fit_networks(work, rows, own.encoder)
            advance(1)
            self.rehearsal = rehearse(work, some, sources.encoder, own.stage)
            advance(1)
            if len(some) < len(rows) / 2:
                return  # trees on so small a part of the rows would only weaken the rest
            rounds = own.stage.rounds[-1]
            if some.domain.max() > 0:
                self.site_trees, self.site_level = fit_site_trees(work, some, rounds)
            if len(np.unique(target.group)) >= FEWEST_FOR_VERDICT and self.rows_share > 0.5:
                self.pooled_trees = fit_pooled_trees(work, some, target, rounds)

    def maps(self, own: Encoder, rows: Rows) -> dict[str, FeatureMap]:
        more: dict[str, FeatureMap | None] = {"networks": self.networks, "sites": self.site_trees}
        more["pooled"] = self.pooled_trees.map if self.pooled_trees else None
        if self.sources and self.rehearsal and (found := self.rehearsal.departures):
            more["rehearsed"] = fit_local(self.sources.encoder, rows.inputs, found.reach, self.seed)
        return super().maps(own, rows) | {name: one for name, one in more.items() if one}

    def starts(self, stack: Stack) -> list[Start]:
        starts = super().starts(stack)
        if not (self.networks or self.site_trees):
            return starts
        linear, trees = starts
        weights, same = trees.weights, np.eye(stack.outputs)
        if self.site_trees:
            count = len(self.site_trees.sites)
            sites = stack.weights(self.site_level, sites=np.tile(same, (count, 1)) / count)
            weights = weights + self.rows_share * tuning.SITE_TREES_SHARE * (sites - weights)
        if self.networks:
            networks = stack.weights(networks=same)
            weights = weights + self.rows_share * tuning.NETWORKS_SHARE * (networks - weights)
        return [linear, trees._replace(weights=weights)]

    def rehearsed(self, stack: Stack, best: Start, free_intercept: float) -> list[Candidate]:
        if not (self.rehearsal and (found := self.rehearsal.departures)):
            return []
        scale = found.linear[:, None]
        parts = (
            (stack.along(best.weights), found.slope),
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
