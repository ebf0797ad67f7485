"""The weighted and two-stage Gibbs learners over any torch module."""

import copy
import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from lautum.deep._flat_network import FlatNetwork, Inputs, NetworkLoss, chunks, row_count
from lautum.deep._linear_head import LinearHead
from lautum.deep._mode import ModeSearch
from lautum.gibbs.arguments import Seed, read_count, read_positive
from lautum.gibbs.sampling.learners import (
    Folds,
    Learner,
    LearnerDraws,
    SamplerOptions,
    first_stage,
    gaussian_log_prior,
    read_alpha,
    read_gamma_or_erm,
    sample_learner,
)
from lautum.support.errors import InputError, LautumWarning

Pair = tuple[Any, Any]
Loss = Callable[[Any, Tensor], Tensor]


@dataclass(frozen=True, kw_only=True, eq=False)
class NetworkPosterior(LearnerDraws):
    """What `weighted` and `two_stage` return: draws of a network's weights.

    `generalization_error()`, `iskl()`, `train_loss` and the diagnostics are as in
    `gibbs.SampledPosterior`. They describe one draw; the average in `predict` is usually better.
    A mode is a single draw, whose diagnostics of mixing are NaN.
    """

    _network: FlatNetwork = field(repr=False)
    _loss: Loss = field(repr=False)
    _head: LinearHead | None = field(default=None, repr=False)

    def generalization_error(self) -> float:
        """Return how far a draw's loss on new target rows exceeds `train_loss`, at fixed alpha."""
        if math.isnan(self._gap):
            message = "A mode's generalization error needs refits. Fit again without folds=None."
            warnings.warn(message, LautumWarning, stacklevel=2)
        return self._gap

    def iskl(self) -> float:
        """Return the symmetrized KL information between a draw and the target rows, in nats.

        It is gamma * alpha * `generalization_error()`, by Theorem 1 or 2. Those are not about a
        mode or ERM, which the rows determine, and whose information is infinite.
        """
        if len(self.chain.draws) == 1:
            return math.inf if self.alpha > 0 else 0.0
        return super().iskl()

    @property
    def draws(self) -> dict[str, Tensor]:
        """Return each sampled parameter's draws by name, as (chains * draws, *its shape)."""
        sampled = self._network.sampled
        pieces = torch.from_numpy(self.chain.draws).split([p.numel() for p in sampled.values()], 1)
        return {
            name: piece.reshape(len(piece), *parameter.shape)
            for (name, parameter), piece in zip(sampled.items(), pieces, strict=True)
        }

    def module(self, draw: int = -1) -> nn.Module:
        """Return a new copy of the module, in evaluation mode, with the weights of one draw."""
        self._network.load(self._network.space.from_numpy(self.chain.draws[draw]))
        return copy.deepcopy(self._network.module).eval()

    @torch.no_grad()
    def predict(self, X: Any, *, transform: Callable[[Any], Tensor] | None = None) -> Tensor:
        """Return the module's outputs, averaged over the draws, on the CPU.

        `transform` acts before the average: `torch.nn.Softmax(-1)` averages probabilities.
        """
        network, inputs = self._varying_part(self._network.read_inputs(X, "X"))
        draws = self.chain.draws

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
            parts = [outputs(rows) for rows in chunks(row_count(inputs))]
            total = total + torch.cat(parts).double()
        return (total / len(draws)).to(network.space.dtype)

    def expected_loss(self, data: Pair) -> float:
        """Return a draw's expected mean loss on the rows `(X, y)`, such as a test set."""
        rows = NetworkLoss(self._network, self._loss, data, "data")
        space = self._network.space
        rows.network, rows.inputs = self._varying_part(rows.inputs)
        means = [rows.each(space.from_numpy(weights)).mean() for weights in self.chain.draws]
        return float(np.mean(means))

    def _varying_part(self, inputs: Inputs) -> tuple[FlatNetwork, Inputs]:
        """Return the part of the network that must run for each draw, and its inputs.

        The body under an exact head runs only once.
        """
        if self._head is not None and self._head.is_last:
            return FlatNetwork(self._head.layer), self._head.features(inputs)
        return self._network, inputs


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
    sampler: Literal["sgld", "mala", "mode"] = "sgld",
    draws: int = 500,
    chains: int = 1,
    warmup: int | None = None,
    thin: int = 10,
    step: float | Callable[[int], float] | None = None,
    mode_steps: int = 600,
    batch_size: int = 128,
    folds: Folds = "auto",
    random_state: Seed = 0,
    verbose: bool = False,
) -> NetworkPosterior:
    """Return draws of a module's weights by the alpha-weighted Gibbs algorithm of Theorem 1.

    Parameters
    ----------
    module : left unchanged. A copy is sampled on the same device, from the present weights, with
        dropout off and batch normalisation's statistics fixed. Parameters with
        requires_grad=False stay as they are. It must not have been trained on the target rows.
        Any batch statistics that it lacks come from the source rows, or else the target's.
    target, source : pairs (X, y) of tensors or arrays; an X that is a dict is passed to the module
        as keywords. With no source this is the plain Gibbs algorithm.
    loss : takes the outputs and the labels, and returns one loss a row.
    alpha : the target's share of the loss, from 0 to 1.
    gamma : multiplies the mean loss. With a log-loss, alpha = m / (m + n) and gamma = m + n give
        the Bayesian posterior of the m target and n source rows together. inf is ERM, which is
        found as a mode is, and has no prior.
    prior_variance, prior_mean : of the normal prior on each weight. "start" centres it on the
        weights at which sampling starts, which suits a pretrained module whose source rows you
        lack. Beside those rows it would count them twice: keep 0.
    sampler : `draws`, `chains`, `warmup`, `thin` and `step` are as in `gibbs.sgld` and
        `gibbs.mala`. SGLD takes `batch_size` rows of the target and as many of the source a step.
        "mode" gives the most probable weights alone, by `mode_steps` steps of Adam on such batches,
        at the rate `step` (0.01 by default), which falls to zero over the second half.
    folds : how the generalization error is estimated. None reweights the draws to leave each target
        row out, and warns if that cannot be trusted. A number samples again without each of that
        many folds. "auto" reweights, and turns to five folds where that cannot be trusted.
        A mode cannot be reweighted: "auto" is five folds, and None saves the refits.
    """
    alpha = read_alpha(alpha, source)
    gamma = read_gamma_or_erm(gamma, "gamma")
    if sampler == "exact":
        raise InputError("sampler='exact' is for two_stage's linear head. Use 'mode' here.")
    sampling = SamplerOptions(
        sampler, draws, chains, warmup, thin, step, batch_size, folds, random_state, verbose
    )
    search = ModeSearch(sampling, mode_steps)
    prior = _read_prior(prior_mean, prior_variance)
    network, rows, others = _prepare(module, target, source, loss, sampling)
    learner = Learner(rows, _log_prior(network, *prior), gamma, network.space, others, alpha)
    if sampler == "mode" or gamma == math.inf:
        result = search.learn(learner, network.weights())
    else:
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
    sampler: Literal["sgld", "mala", "mode", "exact"] = "sgld",
    draws: int = 500,
    chains: int = 1,
    warmup: int | None = None,
    thin: int = 10,
    step: float | Callable[[int], float] | None = None,
    mode_steps: int = 600,
    batch_size: int = 128,
    folds: Folds = "auto",
    random_state: Seed = 0,
    verbose: bool = False,
) -> NetworkPosterior:
    """Return draws by the two-stage Gibbs algorithm of Theorem 2, with some layers frozen.

    Parameters
    ----------
    shared : the layers or parameters to freeze, as `module.named_modules()` or
        `module.named_parameters()` names them.
    source : the whole module is first fitted to these rows, by at most `source_steps` steps of
        L-BFGS or, at a finite `source_gamma`, as one Gibbs draw (under "mode" and "exact", as
        that posterior's mode). Leave it out if the module is already trained.
    sampler : also "exact", where only the last `torch.nn.Linear` is left and the loss is squared
        error, cross-entropy (binary or not) or Poisson. The body then runs once, and
        `gibbs.posterior` gives independent draws and leaves out each row, whatever `folds` is.
        Except for squared error, those are of the Laplace approximation.

    The rest is as in `weighted`. The second stage starts from the first stage's weights.
    """
    gamma = read_gamma_or_erm(gamma, "gamma")
    source_gamma = read_gamma_or_erm(source_gamma, "source_gamma")
    if source is None and source_gamma < math.inf:
        raise InputError("source_gamma is given, but there is no source.")
    sampling = SamplerOptions(
        sampler, draws, chains, warmup, thin, step, batch_size, folds, random_state, verbose
    )
    search = ModeSearch(sampling, mode_steps)
    prior = _read_prior(prior_mean, prior_variance)
    network, rows, others = _prepare(module, target, source, loss, sampling)
    frozen = network.named(shared)
    head = LinearHead(rows, frozen) if sampler == "exact" else None
    if others is not None:
        on_source = Learner(others, _log_prior(network, *prior), source_gamma, network.space)
        steps = read_count(source_steps, "source_steps")
        if sampler in ("mode", "exact") and source_gamma < math.inf:
            network.load(search.first_stage(on_source, network.weights()))
        else:
            network.load(first_stage(on_source, network.weights(), sampling, steps))
    network.freeze(frozen)
    learner = Learner(rows, _log_prior(network, *prior), gamma, network.space)
    if head is not None:
        result = head.solve(gamma, *prior, sampling)
    elif sampler == "mode" or gamma == math.inf:
        result = search.learn(learner, network.weights())
    else:
        result = sample_learner(learner, network.weights(), sampling)
    return NetworkPosterior(**vars(result), _network=network, _loss=loss, _head=head)


def _prepare(
    module: nn.Module, target: Pair, source: Pair | None, loss: Loss, sampling: SamplerOptions
) -> tuple[FlatNetwork, NetworkLoss, NetworkLoss | None]:
    """Return a copy of the module, its loss on the target, and its loss on any source."""
    network = FlatNetwork(module)
    rows = NetworkLoss(network, loss, target, "target")
    others = None if source is None else NetworkLoss(network, loss, source, "source")
    sampling.check(len(rows), ("sgld", "mala", "mode", "exact"))
    network.fix_batch_statistics((others or rows).inputs)
    for data in (rows, others) if others else (rows,):
        data.check_rows_stand_alone()
    return network, rows, others


def _read_prior(mean: float | str, variance: float) -> tuple[float | None, float]:
    """Return the checked mean and variance. A mean of None stands for the starting weights."""
    variance = read_positive(variance, "prior_variance")
    if isinstance(mean, str) and mean == "start":
        return None, variance
    if not (isinstance(mean, Real) and math.isfinite(mean)):
        raise InputError(f"prior_mean must be a number or 'start', not {mean!r}.")
    return float(mean), variance


def _log_prior(
    network: FlatNetwork, mean: float | None, variance: float
) -> Callable[[Tensor], tuple[float, Tensor]]:
    """Return a function that gives the normal log prior of the weights, and its gradient."""
    return gaussian_log_prior(network.weights() if mean is None else mean, variance)
