"""The weighted and two-stage Gibbs learners over any torch module."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from lautum.deep._flat_network import FlatNetwork, NetworkLoss, chunks, row_count
from lautum.gibbs.arguments import Seed, read_count, read_positive
from lautum.gibbs.sampling.learners import (
    Folds,
    Learner,
    LearnerDraws,
    SamplerOptions,
    first_stage,
    gaussian_log_prior,
    read_alpha,
    read_source_gamma,
    sample_learner,
)
from lautum.support.errors import InputError

Pair = tuple[Any, Any]
Loss = Callable[[Any, Tensor], Tensor]


@dataclass(frozen=True, kw_only=True, eq=False)
class NetworkPosterior(LearnerDraws):
    """What `weighted` and `two_stage` return: draws of a network's weights.

    `generalization_error()`, `iskl()`, `train_loss` and the diagnostics are as in
    `gibbs.SampledPosterior`. They describe one draw; the average in `predict` is usually better.
    """

    _network: FlatNetwork = field(repr=False)
    _loss: Loss = field(repr=False)

    @property
    def draws(self) -> dict[str, Tensor]:
        """Each sampled parameter's draws by its name, with shape (chains * draws, *its shape)."""
        sampled = self._network.sampled
        pieces = torch.from_numpy(self.chain.draws).split([p.numel() for p in sampled.values()], 1)
        return {
            name: piece.reshape(len(piece), *parameter.shape)
            for (name, parameter), piece in zip(sampled.items(), pieces, strict=True)
        }

    def module(self, draw: int = -1) -> nn.Module:
        """A new copy of the module, in evaluation mode, with the weights of one draw."""
        self._network.load(self._network.space.from_numpy(self.chain.draws[draw]))
        return copy.deepcopy(self._network.module).eval()

    @torch.no_grad()
    def predict(self, X: Any, *, transform: Callable[[Any], Tensor] | None = None) -> Tensor:
        """The module's outputs, averaged over the draws, on the CPU.

        `transform` acts before the average: `torch.nn.Softmax(-1)` averages probabilities.
        """
        network, draws = self._network, self.chain.draws
        inputs = network.read_inputs(X, "X")

        def outputs(rows: slice) -> Tensor:
            result = network(network.take(inputs, rows))
            result = result if transform is None else transform(result)
            if not torch.is_tensor(result):
                raise InputError(
                    f"The outputs are a {type(result).__name__}, which cannot be averaged. Pass a "
                    "transform that returns a tensor, such as lambda outputs: outputs.logits."
                )
            return result.cpu()

        total: Any = 0.0
        for weights in draws:
            network.load(network.space.from_numpy(weights))
            total = (
                total + torch.cat([outputs(rows) for rows in chunks(row_count(inputs))]).double()
            )
        return (total / len(draws)).to(network.space.dtype)

    def expected_loss(self, data: Pair) -> float:
        """A draw's expected mean loss on the rows `(X, y)`, such as a test set."""
        rows, space = NetworkLoss(self._network, self._loss, data, "data"), self._network.space
        return float(np.mean([rows.each(space.from_numpy(w)).mean() for w in self.chain.draws]))


def weighted(
    module: nn.Module,
    target: Pair,
    *,
    source: Pair | None = None,
    loss: Loss,
    alpha: float | None = None,
    gamma: float,
    prior_variance: float = 1.0,
    prior_mean: float | Literal["start"] = 0.0,
    sampler: Literal["sgld", "mala"] = "sgld",
    draws: int = 500,
    chains: int = 1,
    warmup: int | None = None,
    thin: int = 10,
    step: float | Callable[[int], float] | None = None,
    batch_size: int = 128,
    folds: Folds = "auto",
    random_state: Seed = 0,
    verbose: bool = False,
) -> NetworkPosterior:
    """Sample the alpha-weighted Gibbs algorithm of Theorem 1 over a module's parameters.

    Parameters
    ----------
    module : left unchanged. A copy is sampled on the same device, from the present weights, with
        dropout off and batch normalisation's statistics fixed. Parameters with
        requires_grad=False stay as they are. It must not have been trained on the target rows.
    target, source : pairs (X, y) of tensors or arrays; an X that is a dict is passed to the module
        as keywords. With no source this is the plain Gibbs algorithm.
    loss : takes the outputs and the labels, and returns one loss a row.
    alpha : the target's share of the loss, from 0 to 1.
    gamma : multiplies the mean loss. With a log-loss, alpha = m / (m + n) and gamma = m + n give
        the Bayesian posterior of the m target and n source rows together.
    prior_variance, prior_mean : of the normal prior on each weight. "start" centres it on the
        weights at which sampling starts, which suits a pretrained module.
    sampler : `draws`, `chains`, `warmup`, `thin` and `step` are as in `gibbs.sgld` and
        `gibbs.mala`. SGLD takes `batch_size` rows of the target and as many of the source a step.
    folds : how the generalization error is estimated. None reweights the draws to leave each target
        row out, and warns if that cannot be trusted. A number samples again without each of that
        many folds. "auto" reweights, and turns to five folds where that cannot be trusted.
    """
    alpha, gamma = read_alpha(alpha, source), read_positive(gamma, "gamma")
    sampling = SamplerOptions(
        sampler, draws, chains, warmup, thin, step, batch_size, folds, random_state, verbose
    )
    network, rows, others = _prepare(module, target, source, loss, sampling)
    prior = _prior(network, prior_mean, prior_variance)
    learner = Learner(rows, prior, gamma, network.space, others, alpha)
    result = sample_learner(learner, network.weights(), sampling)
    return NetworkPosterior(**vars(result), _network=network, _loss=loss)


def two_stage(
    module: nn.Module,
    target: Pair,
    *,
    source: Pair | None = None,
    loss: Loss,
    shared: str | Sequence[str],
    gamma: float,
    source_gamma: float = math.inf,
    source_steps: int = 200,
    prior_variance: float = 1.0,
    prior_mean: float | Literal["start"] = 0.0,
    sampler: Literal["sgld", "mala"] = "sgld",
    draws: int = 500,
    chains: int = 1,
    warmup: int | None = None,
    thin: int = 10,
    step: float | Callable[[int], float] | None = None,
    batch_size: int = 128,
    folds: Folds = "auto",
    random_state: Seed = 0,
    verbose: bool = False,
) -> NetworkPosterior:
    """Sample the two-stage Gibbs algorithm of Theorem 2: freeze some layers, and sample the rest.

    Parameters
    ----------
    shared : the layers or parameters to freeze, as `module.named_modules()` or
        `module.named_parameters()` names them.
    source : the whole module is first fitted to these rows, by at most `source_steps` steps of
        L-BFGS or, at a finite `source_gamma`, as one Gibbs draw. Leave it out if the module is
        already trained.

    The rest is as in `weighted`. The second stage starts from the first stage's weights.
    """
    gamma, source_gamma = read_positive(gamma, "gamma"), read_source_gamma(source_gamma)
    if source is None and source_gamma < math.inf:
        raise InputError("source_gamma is given, but there is no source.")
    sampling = SamplerOptions(
        sampler, draws, chains, warmup, thin, step, batch_size, folds, random_state, verbose
    )
    network, rows, others = _prepare(module, target, source, loss, sampling)
    frozen = network.named(shared)
    if others is not None:
        prior = _prior(network, prior_mean, prior_variance)
        on_source = Learner(others, prior, source_gamma, network.space)
        steps = read_count(source_steps, "source_steps")
        network.load(first_stage(on_source, network.weights(), sampling, steps))
    network.freeze(frozen)
    learner = Learner(rows, _prior(network, prior_mean, prior_variance), gamma, network.space)
    result = sample_learner(learner, network.weights(), sampling)
    return NetworkPosterior(**vars(result), _network=network, _loss=loss)


def _prepare(
    module: nn.Module, target: Pair, source: Pair | None, loss: Loss, sampling: SamplerOptions
) -> tuple[FlatNetwork, NetworkLoss, NetworkLoss | None]:
    network = FlatNetwork(module)
    rows = NetworkLoss(network, loss, target, "target")
    others = None if source is None else NetworkLoss(network, loss, source, "source")
    sampling.check(len(rows))
    network.fix_batch_statistics((others or rows).inputs)
    for data in (rows, others) if others else (rows,):
        data.check_rows_stand_alone()
    return network, rows, others


def _prior(
    network: FlatNetwork, mean: float | str, variance: float
) -> Callable[[Tensor], tuple[float, Tensor]]:
    variance = read_positive(variance, "prior_variance")
    if isinstance(mean, str) and mean == "start":
        return gaussian_log_prior(network.weights(), variance)
    if not (isinstance(mean, int | float) and math.isfinite(mean)):
        raise InputError(f"prior_mean must be a number or 'start', not {mean!r}.")
    return gaussian_log_prior(mean, variance)
