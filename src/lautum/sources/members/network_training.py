"""Training one small ReLU network by Adam, with a moving average of its weights.

One averaged network predicts as well as the mean of three plain ones, after fewer passes.
scikit-learn's network cannot average, and at this size spends most of its time outside the sums.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lautum import tuning
from lautum.support.arrays import Array

Layers = tuple[tuple[Array, Array], ...]  # each one's weights and intercepts

_HELD_SHARE = 1 / 8
_BATCH = 128
_FEWEST_STEPS = 25  # between two checks on the held-out rows
_MOST_STEPS = 80  # a small batch's time goes to Python, and not to its sums
_LEAST_GAIN = 2e-3
_MOMENTUM = 0.9
_MEMORY = 0.999  # of the squared gradient
_FLOOR = 1e-12  # added to a gradient: that of a dead unit would get subnormal, which is very slow


class Budget(NamedTuple):
    units: int  # of each of two layers
    epochs: int  # at most
    patience: int  # epochs without a gain on the held-out rows


class Trained(NamedTuple):
    layers: Layers
    explained: float  # the R squared on the held-out rows


def train_network(
    features: Array, labels: Array, weight: Array, budget: Budget, rng: np.random.Generator
) -> Trained:
    """Return the network of least held-out squared error. `labels` are (rows, outputs).

    The arrays are in single precision, and `weight` averages 1.
    """
    held, used = np.split(rng.permutation(len(labels)), [int(_HELD_SHARE * len(labels))])
    batch = max(min(_BATCH, len(used) // 8), len(used) // _MOST_STEPS)
    steps = max(len(used) // batch, _FEWEST_STEPS)
    sizes = (features.shape[1], budget.units, budget.units, labels.shape[1])
    adam = _Adam(sizes, rng)
    tested = features[held]
    best = adam.average.copy()
    least = np.inf
    last_gain = 0
    for epoch in range(budget.epochs):
        passes = [rng.permutation(used) for _ in range(-(-steps * batch // len(used)))]
        for own in np.concatenate(passes)[: steps * batch].reshape(steps, batch):
            adam.step(features[own], labels[own], weight[own, None] / batch)
        errors = _activations(_layers(adam.average, sizes), tested)[-1] - labels[held]
        loss = np.average((errors**2).sum(axis=1), weights=weight[held])
        if loss < least * (1 - _LEAST_GAIN):
            last_gain = epoch
        if loss < least:
            least = loss
            best = adam.average.copy()
        if epoch - last_gain >= budget.patience:
            break
    centred = labels[held] - np.average(labels[held], axis=0, weights=weight[held])
    total = np.average((centred**2).sum(axis=1), weights=weight[held])
    return Trained(_layers(best, sizes), float(1 - least / total) if total else 0.0)


class _Adam:
    """Kingma and Ba's optimiser, on one flat vector that the layers are views of."""

    def __init__(self, sizes: tuple[int, ...], rng: np.random.Generator) -> None:
        count = sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))
        self.point, self.gradient, self.mean, self.square, self.move, self.decay = np.zeros(
            (6, count), np.float32
        )
        self.layers = _layers(self.point, sizes)
        self.gradients = _layers(self.gradient, sizes)
        for layer, (decay, _) in zip(self.layers, _layers(self.decay, sizes), strict=True):
            bound = np.sqrt(6 / sum(decay.shape))  # Glorot's
            for values in layer:
                values[:] = rng.uniform(-bound, bound, values.shape)
            decay[:] = tuning.WEIGHT_DECAY
        self.average = self.point.copy()
        self.steps = 0

    def step(self, features: Array, labels: Array, shares: Array) -> None:
        """Move by one batch, whose rows have those `shares` of its loss. All is done in place."""
        self._backpropagate(features, labels, shares)
        gradient = self.gradient
        move = self.move
        gradient += np.multiply(self.point, self.decay, out=move)
        gradient += _FLOOR
        self.steps += 1
        self.mean *= _MOMENTUM
        self.mean += gradient
        self.square *= _MEMORY
        self.square += np.square(gradient, out=gradient)
        np.sqrt(self.square, out=move)
        move += 3e-7
        np.divide(self.mean, move, out=move)
        # Both moments are sums, so these turn them into means.
        of_mean = (1 - _MOMENTUM) / (1 - _MOMENTUM**self.steps)
        of_square = (1 - _MEMORY) / (1 - _MEMORY**self.steps)
        move *= tuning.NETWORK_RATE * of_mean / of_square**0.5
        self.point -= move
        if self.steps % 2 == 0:
            np.subtract(self.point, self.average, out=move)
            move *= 2 / min(max(self.steps / 3, 2), tuning.AVERAGED_STEPS)
            self.average += move

    def _backpropagate(self, features: Array, labels: Array, shares: Array) -> None:
        *inputs, errors = _activations(self.layers, features)
        errors -= labels
        errors *= shares
        ones = np.ones(len(errors), np.float32)
        for i in reversed(range(len(inputs))):
            np.dot(inputs[i].T, errors, out=self.gradients[i][0])
            np.dot(ones, errors, out=self.gradients[i][1])
            if i:
                errors = np.dot(errors, self.layers[i][0].T)
                errors *= inputs[i] > 0


def _layers(flat: Array, sizes: tuple[int, ...]) -> Layers:
    """Return views of a vector as each layer's weights and intercepts."""
    layers = []
    for inputs, outputs in pairwise(sizes):
        own, flat = np.split(flat, [(inputs + 1) * outputs])
        layers.append((own[:-outputs].reshape(inputs, outputs), own[-outputs:]))
    return tuple(layers)


def _activations(layers: Layers, features: Array) -> list[Array]:
    """Return the features, and then each layer's outputs."""
    found = [features]
    for weights, intercepts in layers:
        values = found[-1] @ weights
        values += intercepts
        found.append(values if len(found) == len(layers) else np.maximum(values, 0, out=values))
    return found
