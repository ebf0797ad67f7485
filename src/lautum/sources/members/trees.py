"""The sources' boosted trees as a member of the first stage."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lautum.features.link_predictor import LinkPredictor, Term, weighted_sum
from lautum.sources.members.linear import LinearMember
from lautum.sources.members.member import BaseModels, Member, SourceData


@dataclass(frozen=True)
class TreesMember(Member):
    """The boosted trees of `BaseModels`. Their parameters are saved with the statistics."""

    stored_name = "TreesMember"
    disclosure = None
    share = 1.0  # they include the linear model, which half of them were boosted from
    is_base = True
    has_tree_optimism = True

    @classmethod
    def suits(cls, data: SourceData) -> bool:
        return data.base.boosted is not None

    @classmethod
    def fit(cls, data: SourceData) -> Self:
        return cls()

    def predictor(self, base: BaseModels) -> LinkPredictor:
        """Return linear_share x the linear model + intercept + trees; with no trees, that model."""
        linear = LinearMember().predictor(base)
        if not (boosted := base.boosted):
            return linear
        identity = np.eye(len(boosted.intercept))
        terms = tuple(Term(trees, identity) for trees in boosted.trees)
        return weighted_sum(
            [(boosted.linear_share, linear), (1.0, LinkPredictor(boosted.intercept, terms))]
        )
