"""What a first stage is: a model of the sources, which the target's heads start from."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from lautum import tuning
from lautum.data.dataset import Dataset
from lautum.features.encoder import Encoder
from lautum.features.local import LocalBasis, distance_weights, fit_local
from lautum.fitting.candidates import Candidate
from lautum.fitting.settings import Settings
from lautum.fitting.stack import FeatureMap, Stack
from lautum.rows import Rows
from lautum.sources.moments import Quadratic
from lautum.sources.pooling.pool import Sources
from lautum.sources.rehearsal import Rehearsal
from lautum.sources.site_trees import PooledTrees
from lautum.support.arrays import Array


class Start(NamedTuple):
    """One of a first stage's predictions."""

    weights: Array  # on the stacked features
    corrections: Sequence[tuning.Prior]  # that `fine_tune` tries
    judged_by: Quadratic | None  # whose strength says how far to trust it; None is fully


class FirstStage:
    """The sources' linear model, with a local correction. A kind overrides what it changes.

    One is made for each fit, which calls these methods in order. None of them may see the target's
    labels, which would flatter its left-out rows.
    """

    name: ClassVar[str | None] = None  # by which the user asks for it
    boosts: ClassVar[bool] = False  # whether each source is to keep trees
    is_linear: ClassVar[bool] = False  # then the model is a table of coefficients
    free_map: ClassVar[str | None] = None  # a map on whose features whole heads are trained
    estimator: Any = None  # the user's own, if any
    rehearsal: Rehearsal | None = None
    pooled_trees: PooledTrees | None = None  # stacked as "pooled", and blended with the average

    def __init__(self, given: Any) -> None:
        """`given` is the user's `first_stage`."""

    @classmethod
    def serves(cls, given: Any) -> bool:
        return isinstance(given, str) and given == cls.name

    def attach(self, X: Any, data: Dataset) -> Dataset:
        """Add to the rows whatever needs X as the user gave it."""
        return data

    def fit(self, data: Dataset, sources: Sources | None, settings: Settings) -> None:
        """`data` still has the sources' rows, where they came as rows."""
        self.sources, self.seed = sources, settings.seed

    def maps(self, own: Encoder, rows: Rows) -> dict[str, FeatureMap]:
        """The features to stack, given the target's encoder and rows."""
        maps: dict[str, FeatureMap] = {"target": own}
        if self.sources:
            maps["source"] = self.sources.encoder
        if own.width:
            # The target-only baseline must owe nothing to the sources, so it has its own features.
            maps["local"] = self.local(own, rows, None)
            if self.has_model():
                maps["correction"] = self.local(own, rows, self.relevance())
        return maps

    def local(self, own: Encoder, rows: Rows, relevance: Array | None) -> LocalBasis:
        return fit_local(own, rows.inputs, distance_weights(own, rows.inputs, relevance), self.seed)

    def has_model(self) -> bool:
        return self.sources is not None

    def relevance(self) -> Array | None:
        """Of each column, to the local correction."""
        return None

    def starts(self, stack: Stack) -> list[Start]:
        """The last is the best, and stands for the sources' model unchanged."""
        return [linear_start(stack, "source", self.sources.pooled)] if self.sources else []

    def rehearsed(self, stack: Stack, best: Start, free_intercept: float) -> list[Candidate]:
        """Candidates whose priors were learned from the sources."""
        return []


def linear_start(stack: Stack, name: str, fitted: Quadratic) -> Start:
    slopes = fitted.slopes()
    weights = stack.weights(fitted.intercept(slopes), **{name: slopes})
    return Start(weights, tuning.FINE_TUNE_LINEAR, fitted)
