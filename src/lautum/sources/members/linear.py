"""The sources' linear model as a member of the first stage."""

from dataclasses import dataclass
from typing import Self

from lautum.features.link_predictor import LinkPredictor, Term
from lautum.sources.members.member import BaseModels, Member, SourceData


@dataclass(frozen=True)
class LinearMember(Member):
    """The ridge regression of `BaseModels`. Its parameters are saved with the statistics."""

    stored_name = "LinearMember"
    disclosure = None
    share = 1.0
    is_base = True

    @classmethod
    def fit(cls, data: SourceData) -> Self:
        return cls()

    def predictor(self, base: BaseModels) -> LinkPredictor:
        """Return intercept + encoded features @ slopes."""
        return LinkPredictor(base.intercept, (Term(base.encoder, base.slopes),))
