"""What a first stage is: a model of the sources, which the target's heads start from."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from lautum import tuning
from lautum.data.dataset import Dataset
from lautum.features.encoder import Encoder
from lautum.features.local import LocalBasis, distance_weights, fit_local
from lautum.fitting.candidates import Candidate
from lautum.fitting.pooled_trees import PooledTrees
from lautum.fitting.settings import Settings
from lautum.fitting.stack import FeatureMap, Stack
from lautum.rows import Rows
from lautum.sources.differences.cross_validation import SiteCrossValidation
from lautum.sources.differences.site_metrics import SourceOnlyMetrics
from lautum.sources.linear.moments import Quadratic
from lautum.sources.pooling.pool import Sources
from lautum.support.arrays import Array
from lautum.support.threads import in_parallel


class Start(NamedTuple):
    """One of a first stage's predictions."""

    weights: Array  # on the stacked features
    corrections: Sequence[tuning.Prior]  # that `fine_tune` tries
    judged_by: Quadratic | None  # whose strength says how far to trust it; None is fully


class FirstStage:
    """The sources' linear model, with a local correction. A kind overrides what it changes.

    One is made for each fit, which calls these methods in order. None of them may see the target's
    labels, which would make its left-out losses optimistic.
    """

    name: ClassVar[str | None] = None  # by which the user asks for it
    boosts: ClassVar[bool] = False  # whether each source is to keep trees
    learns: ClassVar[bool] = False  # whether more members and a prior are learned from their rows
    is_linear: ClassVar[bool] = False  # then the model is a table of coefficients
    free_map: ClassVar[str | None] = None  # a map on whose features whole heads are trained
    can_restage = True  # whether it can predict rows with one column changed
    threads = 1
    fitted: Any = None  # the user's own, if any
    estimator: Any = None  # the same as it predicts and is saved
    cross_validation: SiteCrossValidation | None = None
    pooled_trees: PooledTrees | None = None  # stacked as "pooled", and blended with the average

    def __init__(self, given: Any) -> None:
        """`given` is the user's `first_stage`."""

    @classmethod
    def serves(cls, given: Any) -> bool:
        """Return whether the user's `first_stage` asks for this kind."""
        return isinstance(given, str) and given == cls.name

    def attach(self, X: Any, data: Dataset) -> Dataset:
        """Return the data with whatever needs X as the user gave it."""
        return data

    @property
    def lender(self) -> str | None:
        """Return the name of the user's model, if it was fitted elsewhere and so is a source."""
        return None

    def classes(self, labels: pd.Series) -> Array | None:
        """Return the classes that such a model predicts, or None to go by the labels."""
        return None

    def unchanged(self, data: Dataset, settings: Settings) -> SourceOnlyMetrics | None:
        """Return each source's metrics under the others' model. `data` is as for `fit`."""
        return self.cross_validation.unchanged if self.cross_validation else None

    def fit(self, data: Dataset, sources: Sources | None, settings: Settings) -> None:
        """Learn from the sources. `data` still has their rows, where they came as rows."""
        self.sources = sources
        self.seed = settings.seed
        self.threads = settings.threads
        if sources and (site := sources.of_rows) and site.source_models:
            self.cross_validation = site.source_models.cross_validation
            if self.cross_validation and not site.conversion.changes_nothing:
                # Its losses are of a label in other units or classes.
                self.cross_validation = replace(self.cross_validation, losses=(), unchanged=None)

    def source_maps(self) -> dict[str, FeatureMap]:
        """Return the maps that its predictions are made of, which owe nothing to the target."""
        return {"source": self.sources.encoder} if self.sources else {}

    def maps(self, own: Encoder, rows: Rows) -> dict[str, FeatureMap]:
        """Return all the maps to stack, given the target's encoder and rows, labelled or not."""
        maps: dict[str, FeatureMap] = {"target": own, **self.source_maps()}
        if own.width:
            # The target-only baseline must owe nothing to the sources, so it has its own features.
            reaches = {"local": distance_weights(own, rows.inputs)}
            if self.has_model():
                reaches["correction"] = distance_weights(own, rows.inputs, self.relevance())
            bases = in_parallel(partial(self.local, own, rows), [*reaches.values()], self.threads)
            maps.update(zip(reaches, bases, strict=True))
        return maps

    def local(self, encoder: Encoder, rows: Rows, reach: Array) -> LocalBasis:
        """Return a Gaussian process's basis. `reach` weights each feature in its distance."""
        labels = int(np.count_nonzero(~np.isnan(rows.labels)))
        return fit_local(encoder, rows.inputs, labels, reach, self.seed)

    def has_model(self) -> bool:
        """Return whether there is any prediction to start from."""
        return self.sources is not None

    def restaged(self, rows: Rows, place: int, donors: Rows) -> Array:
        """Return `rows.staged` as it would be with the donors' cells in X's column `place`."""
        return rows.staged

    def relevance(self) -> Array | None:
        """Return each column's relevance to the local correction, or None if all are alike."""
        return None

    def starts(self, stack: Stack) -> list[Start]:
        """Return the predictions to start from. The last is the best, and is `source_only`."""
        return [linear_start(stack, "source", self.sources.pooled)] if self.sources else []

    def random_effects(self, stack: Stack, best: Start, free_intercept: float) -> list[Candidate]:
        """Return the candidates whose priors were learned from the sources."""
        return []


def linear_start(stack: Stack, name: str, fitted: Quadratic) -> Start:
    """Return the start that is the linear model `fitted`, on the features of the map `name`."""
    slopes = fitted.slopes()
    weights = stack.weights(fitted.intercept(slopes), **{name: slopes})
    return Start(weights, tuning.FINE_TUNE_LINEAR, fitted)
