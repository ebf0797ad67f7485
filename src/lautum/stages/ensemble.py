"""The default stage: a blend of the models fitted to the sources, with a random-effects prior.

The blend and the prior are learned from the sources' rows, in this fit or an earlier one. With
summaries alone, or a very large table, it is the same as the tree stage.
"""

from itertools import product

import numpy as np

from lautum import tuning
from lautum.data.dataset import FEWEST_FOR_VERDICT, Dataset
from lautum.features.encoder import Encoder
from lautum.features.link_predictor import LinkPredictor
from lautum.features.recoding import Recoded
from lautum.features.trees import SiteTrees
from lautum.fitting.candidates import Candidate, Part
from lautum.fitting.first_stage import Start
from lautum.fitting.pooled_trees import fit_pooled_trees
from lautum.fitting.settings import STRATEGIES, Settings
from lautum.fitting.stack import FeatureMap, Stack
from lautum.rows import Rows
from lautum.sources.differences.random_effects import RandomEffectsPrior, feature_places
from lautum.sources.members.boosting import Work
from lautum.sources.members.member import BaseModels, is_narrow, refit_sample
from lautum.sources.members.site_trees import SiteTreesMember
from lautum.sources.pooling.pool import Sources
from lautum.sources.site import Site
from lautum.stages.trees import Boosting
from lautum.support.arrays import Array
from lautum.support.progress import progress


class Ensemble(Boosting):
    name = "auto"
    learns = True
    site: Site | None = None  # the sources that came as rows, if they have trees

    def fit(self, data: Dataset, sources: Sources | None, settings: Settings) -> None:
        """Fit the stage and, where the data suit it, trees on the sources and target together."""
        super().fit(data, sources, settings)
        if not (sources and (site := sources.of_rows) and (trees := site.statistics.boosted)):
            return
        self.site = site
        target = data.rows.take(data.is_target)
        enough = data.source_names and len(np.unique(target.group)) >= FEWEST_FOR_VERDICT
        if not (enough and settings.strategies == STRATEGIES):
            return
        work = Work(data.outcome, data.columns, self.seed, settings.threads)
        rows = data.source_rows()
        sample = refit_sample(work, rows)
        covers_most_rows = len(sample) >= len(rows) / 2 and len(rows) > sources.labels_seen / 2
        if covers_most_rows and is_narrow(data.outcome, site.statistics.encoder):
            assert site.source_models
            blend = site.source_models.blend
            like = [isinstance(one, SiteTreesMember) for one in blend.members]
            weight = float(blend.weights[like].sum())
            with progress("Pooling the target with the sources", show=settings.verbose):
                self.pooled_trees = fit_pooled_trees(work, sample, target, trees.rounds[-1], weight)

    def predictor(self, base: BaseModels) -> LinkPredictor:
        """Return the blend of the sources' models.

        Models that saw only the sources given as rows are weighted by those rows' share of all the
        sources' labels, summaries included.
        """
        site = self.site
        if not (site and site.source_models and self.sources):
            return super().predictor(base)
        recoding = None if site.is_ours else site.recoding
        rows_share = site.statistics.moments.rows / self.sources.labels_seen
        return site.source_models.blend.predictor(base, recoding, site.conversion, rows_share)

    @property
    def _prior(self) -> RandomEffectsPrior | None:
        """Return the prior that leave-sites-out cross-validation gave, if any."""
        return self.cross_validation.random_effects if self.site and self.cross_validation else None

    def maps(self, own: Encoder, rows: Rows) -> dict[str, FeatureMap]:
        """Return the feature maps by name, with the pooled trees' and random effects' if any."""
        maps = super().maps(own, rows)
        if self.pooled_trees:
            maps["pooled"] = self.pooled_trees.map
        if self.sources and (prior := self._prior):
            maps["random effects"] = self.local(
                self.sources.encoder, rows, self._by_feature(prior.reach)
            )
        return maps

    def _by_feature(self, by_column: Array) -> Array:
        """Return a (2, columns) array of the prior as one value for each source feature."""
        assert self.site and self.sources
        width = len(self.sources.value_range[0])
        moved = np.array([self.site.recoding.ours(each, width, 0.0) for each in by_column])
        return np.asarray(moved[feature_places(self.sources.encoder)])

    def _like_a_source(self, stack: Stack) -> list[tuple[Part, float]]:
        """Return the parts that move a prediction towards that for one source or another.

        Their prior has the covariance of the trees' predictions across the sources.
        """
        assert self.sources
        unit = 1 / self.sources.pooled.dispersion**0.5  # priors are at unit dispersion
        parts = []
        for name, term in self._terms.items():
            trees = term.map.map if isinstance(term.map, Recoded) else term.map
            if isinstance(trees, SiteTrees) and len(trees.sites) > 1 and stack.outputs == 1:
                count = len(trees.sites)
                contrasts = (np.eye(count) - 1 / count) / count**0.5
                part = stack.within(name, None, contrasts.__rmatmul__, contrasts.__matmul__)
                parts.append((part, unit))
        return parts

    def random_effects(self, stack: Stack, best: Start, free_intercept: float) -> list[Candidate]:
        """Return `fine_tune` candidates centred on `best`, under multiples of the learned prior.

        Each multiple gives two: one with the learned prior on the intercept, and one whose
        intercept has the prior standard deviation `free_intercept`.
        """
        if not (self.site and (prior := self._prior)):
            return []
        scale = self._by_feature(prior.linear)[:, None]
        parts = (
            (stack.along(best.weights), prior.slope / np.abs(self.site.conversion.mixing).max()),
            (stack.within("source", None, lambda x: x * scale.T, lambda steps: scale * steps), 1.0),
            (stack.within("random effects"), prior.local),
            *self._like_a_source(stack),
        )
        candidates = []
        for (multiple, mass), is_free in product(tuning.LADDER, (False, True)):
            intercept = free_intercept if is_free else max(multiple, 1) * prior.intercept
            freedom = ((stack.intercept, intercept), *((part, multiple * sd) for part, sd in parts))
            mass *= tuning.OWN_INTERCEPT_SHARE if is_free else 1 - tuning.OWN_INTERCEPT_SHARE
            candidates.append(
                Candidate("fine_tune", best.weights, freedom, mass, is_free, random_effects=True)
            )
        return candidates
