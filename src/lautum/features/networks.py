"""The mean of a few small networks, as a feature map."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from lautum.engine.losses import LINKS
from lautum.features.encoder import Encoder
from lautum.support.arrays import Array

KNOTS = np.linspace(0.01, 0.99, 15)  # the quantiles between which a normal score is interpolated
_INPUT_LIMIT = 3.0  # of an input, in standard deviations


@dataclass(frozen=True)
class NetworkInputs:
    """The mean of each scaled number and its normal score, the indicators, and periodic terms."""

    encoder: Encoder
    quantiles: Array  # (knots, numbers), of the scaled numbers
    frequencies: Array  # (count, numbers)

    def features(self, coded: Array) -> Array:
        """Return (rows, inputs): the encoder's features, then the numbers' sines and cosines."""
        features = self.encoder.features(coded).astype(np.float32)
        numbers = features[:, : len(self.encoder.numbers)]
        for values, (knots, half_scores) in zip(numbers.T, self._curves, strict=True):
            scores = np.interp(values, knots, half_scores)
            values.clip(-_INPUT_LIMIT, _INPUT_LIMIT, out=values)
            values[:] = values / 2 + scores
        phases = (numbers[:, None] * self.frequencies).reshape(len(numbers), self.frequencies.size)
        return np.hstack([features, np.sin(phases) / 4, np.cos(phases) / 4])

    @cached_property
    def _curves(self) -> list[tuple[Array, Array]]:
        """Return each number's distinct knots, and half the mean of their normal scores."""
        each = (np.unique_all(knots) for knots in self.quantiles.T)
        scores = ndtri(KNOTS)
        return [
            (one.values, np.bincount(one.inverse_indices, scores) / one.counts / 2) for one in each
        ]


@dataclass(frozen=True)
class Networks:
    """An ensemble of networks with ReLU layers, each of which predicts the label's mean."""

    inputs: NetworkInputs
    members: tuple[tuple[tuple[Array, Array], ...], ...]  # each layer's weights and intercepts
    centre: Array  # (outputs,)
    scale: float
    limits: tuple[float, float]  # of the mean
    link: str
    link_table: Array | None = None  # as `Loss.link_table`

    @property
    def width(self) -> int:
        """Return the number of features."""
        return len(self.centre)

    def features(self, coded: Array) -> Array:
        """Return the members' mean prediction on the link scale, (rows, outputs)."""
        # In double precision, so that a row's result does not depend on the rows beside it.
        inputs = self.inputs.features(coded).astype(float)
        total = np.zeros((len(coded), self.width))
        for *hidden, (last, intercept) in self.members:
            values = inputs
            for weights, intercepts in hidden:
                values = values @ weights
                values += intercepts
                np.maximum(values, 0, out=values)
            total += values @ last + intercept
        mean = self.centre + self.scale * total / len(self.members)
        raw = LINKS[self.link](mean.clip(*self.limits))
        return raw if self.link_table is None else np.asarray(np.interp(raw, *self.link_table))
