"""The second stage in closed form, where it is one linear layer under a loss of the engine's."""

import math
import warnings
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from lautum import gibbs
from lautum.deep._flat_network import Inputs, NetworkLoss, chunks, row_count
from lautum.engine.losses import LOGISTIC, POISSON, SOFTMAX, SQUARED, Loss
from lautum.gibbs.sampling.chain import without_steps
from lautum.gibbs.sampling.learners import LearnerDraws, SamplerOptions
from lautum.support.arrays import Array
from lautum.support.errors import InputError, LautumWarning, listed

_OTHERWISE = "Otherwise use sampler='mode' or 'mala'."


class _Match(NamedTuple):
    """The user's loss is `scale` times the engine's, plus a term whose mean is `offset`."""

    loss: Loss
    scale: float
    offset: float


class LinearHead:
    """The one layer of a network that is left to learn from the target's `rows`.

    Its weights as a matrix are the engine's: (features + 1, outputs), with the biases last.
    """

    def __init__(self, rows: NetworkLoss, frozen: list[nn.Parameter]) -> None:
        self._rows = rows
        self._network = rows.network
        left = set(self._network.sampled.values()) - set(frozen)
        layers = [
            layer
            for layer in self._network.module.modules()
            if isinstance(layer, nn.Linear) and left <= {layer.weight, layer.bias}
        ]
        if not layers:
            names = [name for name, part in self._network.sampled.items() if part in left]
            raise InputError(
                "sampler='exact' needs shared to name all but the last torch.nn.Linear, but it "
                f"leaves {listed(names)}. {_OTHERWISE}"
            )
        layer = layers[0]
        self.layer = layer
        self._free = np.array([layer.weight in left] * layer.in_features + [layer.bias in left])
        self.is_last = False  # whether its outputs are the module's own; `features` finds out

    @torch.no_grad()
    def features(self, inputs: Inputs) -> Tensor:
        """Return the layer's input for each row, (rows, features)."""
        given: list[Tensor] = []
        made: list[Tensor] = []

        def record(layer: nn.Module, arguments: tuple[Tensor, ...], outputs: Tensor) -> None:
            given.extend(argument.to("cpu", copy=True) for argument in arguments)
            made[:] = outputs, outputs.clone()  # a later layer may work in place

        with self.layer.register_forward_hook(record):
            for rows in chunks(row_count(inputs)):
                outputs = self._network(self._network.take(inputs, rows))
        if any(part.ndim != 2 for part in given) or sum(map(len, given)) != row_count(inputs):
            raise InputError(
                "sampler='exact' needs the last layer to be called once, on one vector of features "
                f"for each row. {_OTHERWISE}"
            )
        self.is_last = outputs is made[0] and torch.equal(*made)
        return torch.cat(given)

    def solve(
        self, gamma: float, prior_mean: float | None, prior_variance: float, options: SamplerOptions
    ) -> LearnerDraws:
        """Return independent draws of the layer's weights, once the rest is frozen.

        A `prior_mean` of None centres the prior on the present weights.
        """
        rows = self._rows
        mean = self._matrix()
        features = np.c_[self.features(rows.inputs).double().numpy(), np.ones(len(rows))]
        labels = rows.labels.cpu().double().numpy().reshape(len(rows), -1)
        match = self._recognise_loss(features, labels)
        if prior_mean is not None:
            mean[self._free] = prior_mean
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", LautumWarning)
            posterior = gibbs.posterior(
                (features, labels),
                loss=match.loss.name,
                gamma=gamma * match.scale,
                prior_variance=prior_variance * self._free,
                prior_mean=mean,
            )
            train_loss = posterior.train_loss
            gap = posterior.generalization_error()
        doubts = {str(warning.message): warning.category for warning in caught}
        for message, category in doubts.items():
            warnings.warn(message, category, stacklevel=3)

        chains = options.chains if gamma < math.inf else 1
        draws = options.draws if gamma < math.inf else 1
        matrices = posterior.sample(chains * draws, random_state=options.random_state)
        vectors = self._vectors(matrices.reshape(-1, *mean.shape)).cpu().numpy()
        return LearnerDraws(
            chain=without_steps(vectors.reshape(chains, draws, -1)),
            gamma=gamma,
            alpha=1.0,
            train_loss=match.scale * train_loss + match.offset,
            _gap=match.scale * gap,
            folds=None,
            monte_carlo_error=0.0,
            effective_sample_size=float(chains * draws),
            r_hat=math.nan,
            pareto_k=np.full(len(rows), math.nan),
            warnings=tuple(doubts),
        )

    def _matrix(self) -> Array:
        """Return the layer's present weights, (features + 1, outputs)."""
        weight = self.layer.weight
        bias = self.layer.bias
        biases = weight.new_zeros(len(weight)) if bias is None else bias
        return torch.vstack([weight.T, biases]).detach().cpu().double().numpy()

    def _vectors(self, matrices: Array) -> Tensor:
        """Return matrices, (count, features + 1, outputs), as vectors of sampled weights."""
        weights = matrices[:, :-1].swapaxes(1, 2)
        biases = matrices[:, -1]
        parts = {self.layer.weight: weights.reshape(len(matrices), -1), self.layer.bias: biases}
        vectors = np.hstack([parts[parameter] for parameter in self._network.sampled.values()])
        return self._network.space.from_numpy(vectors)

    def _recognise_loss(self, features: Array, labels: Array) -> _Match:
        """Return the engine's loss that the user's is a multiple of, or refuse it.

        The two are compared at several weights, which tests all that follows the layer too.
        """
        present = self._matrix()
        free = self._free[:, None]
        longest = np.linalg.norm(features[:, self._free], axis=1).max() or 1.0
        sizes = np.array([0, 1, 2, 4, 4])[:, None, None] / longest  # so outputs are of these sizes
        noise = np.random.default_rng(0).normal(size=(len(sizes), *present.shape))
        probes = np.where(free, sizes * noise, present)
        theirs = np.array([self._rows.each(weights) for weights in self._vectors(probes)])
        rises = theirs[1:] - theirs[0]
        outputs = present.shape[1]
        tolerance = 1e-3 * np.abs(rises).max() + 1e-6 * np.abs(theirs).max()

        losses = [SQUARED, LOGISTIC, POISSON] if outputs == 1 else [SOFTMAX]
        if labels.shape[1] > 1 or (outputs > 1 and not np.isin(labels, range(outputs)).all()):
            losses = []
        for loss in losses:
            with np.errstate(invalid="ignore"):  # a negative label has no Poisson loss
                ours = np.array([loss.value(labels[:, 0], features @ probe) for probe in probes])
                expected = ours[1:] - ours[0]
                scale = float(np.vdot(rises, expected) / np.vdot(expected, expected))
            if scale > 0 and np.abs(rises - scale * expected).max() <= tolerance:
                return _Match(loss, scale, float(np.mean(theirs[0] - scale * ours[0])))
        raise InputError(
            "sampler='exact' needs the loss, as a function of the unshared layer's outputs, to be "
            "the squared error, binary cross-entropy or Poisson loss of one output, or the "
            f"cross-entropy of several, with no class weights or smoothing. {_OTHERWISE}"
        )
