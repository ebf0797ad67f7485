"""The sources' linear model, and their boosted trees."""

import numpy as np

from lautum import tuning
from lautum.fitting.first_stage import FirstStage, Start
from lautum.fitting.stack import FeatureMap, Stack
from lautum.sources.members.boosting import Boosted
from lautum.support.arrays import Array


class Boosting(FirstStage):
    name = "trees"
    boosts = True

    @property
    def boosted(self) -> Boosted | None:
        return self.sources.boosted if self.sources else None

    def source_maps(self) -> dict[str, FeatureMap]:
        trees = enumerate(self.boosted.trees if self.boosted else ())
        return super().source_maps() | {f"trees{i}": one for i, one in trees}

    def relevance(self) -> Array | None:
        return self.boosted.relevance if self.boosted else None

    def starts(self, stack: Stack) -> list[Start]:
        if not (boosted := self.boosted):
            return super().starts(stack)
        (linear,) = super().starts(stack)
        trees = {f"trees{i}": np.eye(stack.outputs) for i in range(len(boosted.trees))}
        weights = boosted.linear_share * linear.weights + stack.weights(boosted.intercept, **trees)
        return [linear, Start(weights, tuning.FINE_TUNE_OTHER, linear.judged_by)]
