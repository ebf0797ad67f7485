"""A pretrained network with the head that a ranking fitted on it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from lautum.outcomes import outcome_for
from lautum.ranking.probe import Probe
from lautum.support.arrays import Array
from lautum.support.errors import InputError


@dataclass(frozen=True, repr=False)
class NetworkModel:
    """What `lautum.load` gives for a file written by `lautum rank --save`.

    Its methods take texts or images, as `Backbone.transform` does.
    """

    backbone_: Any
    classes_: Array | None
    _probe: Probe
    _radius: float | None

    def predict(self, X: Any) -> Array:
        """Return each row's most probable class, or its expected label, (rows,)."""
        raw = self._raw(X)
        return raw[:, 0] if self.classes_ is None else self.classes_[raw.argmax(axis=1)]

    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each of `classes_`, (rows, classes)."""
        if self.classes_ is None:
            raise InputError("This model predicts a number. Use predict or predict_interval.")
        return np.asarray(softmax(self._raw(X), axis=1))

    def predict_interval(self, X: Any) -> Array:
        """Return prediction intervals at the ranking's confidence level, (rows, 2)."""
        if self._radius is None:
            raise InputError(
                "This model has no intervals: it predicts classes, or had too few labelled rows."
            )
        return self._raw(X) + np.array([-self._radius, self._radius])

    def __repr__(self) -> str:
        return f"NetworkModel({self.backbone_!r})"

    def _raw(self, X: Any) -> Array:
        """Return the logits, (rows, classes), or the expected labels, (rows, 1)."""
        features = self.backbone_.transform(X)
        if features.shape[1] != len(self._probe.centre):
            raise InputError(
                f"The network {self.backbone_.name!r} gives {features.shape[1]} features, and its "
                f"head was fitted on {len(self._probe.centre)}. Run lautum rank again."
            )
        return self._probe.raw(features)


def prediction_table(model: NetworkModel, X: Any) -> pd.DataFrame:
    """Return the predictions, with probabilities or intervals, as `lautum predict` writes them."""
    if model.classes_ is not None:
        outcome = outcome_for("classification", model.classes_)
        return pd.DataFrame(outcome.table(model.predict_proba(X)))
    values = model.predict(X)
    radius = model._radius
    ends = None if radius is None else values[:, None] + [-radius, radius]
    return pd.DataFrame(outcome_for("regression").table(values, ends))
