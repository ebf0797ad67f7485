"""The sources' linear model, and their boosted trees."""

from functools import cached_property

from lautum import tuning
from lautum.features.link_predictor import LinkPredictor, Term
from lautum.fitting.first_stage import FirstStage, Start
from lautum.fitting.stack import FeatureMap, Stack
from lautum.sources.members.boosting import Boosted
from lautum.sources.members.member import BaseModels
from lautum.sources.members.trees import TreesMember
from lautum.support.arrays import Array


class Boosting(FirstStage):
    """A stage with two starting points for the target's fit: the linear model, and `predictor`."""

    name = "trees"
    boosts = True

    @property
    def boosted(self) -> Boosted | None:
        """Return the mean of the sources' trees, if any source has some."""
        return self.sources.boosted if self.sources else None

    def predictor(self, base: BaseModels) -> LinkPredictor:
        """Return the stage's best prediction, given the base models of all the sources."""
        return TreesMember().predictor(base)

    def source_maps(self) -> dict[str, FeatureMap]:
        return super().source_maps() | {name: term.map for name, term in self._terms.items()}

    def relevance(self) -> Array | None:
        """Return each column's importance to the sources' trees and linear model, or None."""
        return self.boosted.relevance if self.boosted else None

    def starts(self, stack: Stack) -> list[Start]:
        if not self._best:
            return super().starts(stack)
        (linear,) = super().starts(stack)
        coefficients = {name: term.coefficients for name, term in self._terms.items()}
        weights = stack.weights(self._best.intercept, **coefficients)
        return [linear, Start(weights, tuning.FINE_TUNE_OTHER, linear.judged_by)]

    @cached_property
    def _best(self) -> LinkPredictor | None:
        """Return `predictor` for this fit's sources; None if they have no trees."""
        if not (self.sources and self.boosted):
            return None
        base = BaseModels.of_loss(self.sources.encoder, self.sources.pooled, self.boosted)
        return self.predictor(base)

    @property
    def _terms(self) -> dict[str, Term]:
        """Return the terms of `_best`, by their names in the stack."""
        if not (self.sources and self._best):
            return {}
        return {
            "source" if term.map is self.sources.encoder else f"member{i}": term
            for i, term in enumerate(self._best.terms)
        }
