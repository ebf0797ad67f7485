"""The weighted and two-stage learners on a loss and a prior of the user's own."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from lautum.gibbs.arguments import Seed, read_array, read_positive, read_shared
from lautum.gibbs.sampling.chain import checked_gradient, checked_starts
from lautum.gibbs.sampling.langevin import Space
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
from lautum.support.arrays import Array
from lautum.support.errors import InputError, LautumWarning, listed

Data = tuple[ArrayLike, ...] | ArrayLike
Function = Callable[..., tuple[Any, Any]]

_SOURCE_STEPS = 10_000


@dataclass(frozen=True, kw_only=True, eq=False)
class SampledPosterior(LearnerDraws):
    """What `sample_weighted` and `sample_two_stage` return.

    Attributes
    ----------
    draws : shape (chains * draws, d), frozen weights included.
    chain : the sampler's own result, for the weights that were not frozen.
    train_loss : a draw's mean loss on the target rows.
    folds : how many folds gave the generalization error; None if reweighting did.
    monte_carlo_error : the standard error of `generalization_error()` that more draws would remove.
    effective_sample_size, r_hat : of the target rows' losses, since different weights can give one
        function.
    pareto_k : for each target row; over 0.7, the draws cannot be reweighted to leave it out.
    warnings : the reasons, if any, not to trust the result.
    """

    draws: Array = field(repr=False)


def sample_weighted(
    target: Data,
    *,
    source: Data | None = None,
    loss: Function,
    start: ArrayLike,
    alpha: float | None = None,
    gamma: float,
    prior_variance: ArrayLike | None = None,
    prior_mean: ArrayLike | None = None,
    log_prior: Function | None = None,
    sampler: Literal["mala", "sgld"] = "mala",
    draws: int = 2500,
    chains: int = 2,
    warmup: int | None = None,
    thin: int = 1,
    step: float | Callable[[int], float] | None = None,
    batch_size: int = 128,
    folds: Folds = "auto",
    random_state: Seed = 0,
    verbose: bool = False,
) -> SampledPosterior:
    """Return draws of the alpha-weighted Gibbs algorithm (Theorem 1) on any differentiable loss.

    Parameters
    ----------
    target, source : a tuple of arrays with an entry for each row, such as (X, y), or one array.
        With no source this is the plain Gibbs algorithm.
    loss : called as loss(w, X, y); returns each row's loss and each row's gradient, with shapes
        (rows,) and (rows, d).
    start : the d weights at which sampling starts.
    alpha : the target's share of the loss, from 0 to 1.
    prior_variance, prior_mean : a normal prior, N(0, 1) by default; numbers, or one a weight.
    log_prior : any other prior: takes w, and returns the log density and its gradient.
    sampler : `draws`, `chains`, `warmup`, `thin` and `step` are as in `mala` and `sgld`. SGLD
        takes `batch_size` rows of the target and as many of the source in each step.
    folds : how the generalization error is estimated. None reweights the draws to leave each target
        row out, and warns if that cannot be trusted. A number samples again without each of that
        many folds. "auto" reweights, and turns to five folds where that cannot be trusted.
    """
    alpha = read_alpha(alpha, source)
    weights = checked_starts(start, 1)[0]
    rows = _Loss(loss, target, "target", weights)
    others = None if source is None else _Loss(loss, source, "source", weights, rows)
    sampling = SamplerOptions(
        sampler, draws, chains, warmup, thin, step, batch_size, folds, random_state, verbose
    )
    sampling.check(len(rows))
    prior = _read_prior(log_prior, prior_mean, prior_variance, weights)
    learner = Learner(rows, prior, read_positive(gamma, "gamma"), Space(), others, alpha)
    result = sample_learner(learner, weights, sampling)
    return SampledPosterior(**vars(result), draws=result.chain.draws)


def sample_two_stage(
    target: Data,
    *,
    source: Data,
    loss: Function,
    start: ArrayLike,
    shared: Sequence[int] | Array,
    gamma: float,
    source_gamma: float = math.inf,
    prior_variance: ArrayLike | None = None,
    prior_mean: ArrayLike | None = None,
    log_prior: Function | None = None,
    sampler: Literal["mala", "sgld"] = "mala",
    draws: int = 2500,
    chains: int = 2,
    warmup: int | None = None,
    thin: int = 1,
    step: float | Callable[[int], float] | None = None,
    batch_size: int = 128,
    folds: Folds = "auto",
    random_state: Seed = 0,
    verbose: bool = False,
) -> SampledPosterior:
    """Return draws of the two-stage Gibbs algorithm (Theorem 2) on any differentiable loss.

    All the weights are fitted to the source, by ERM or, at a finite `source_gamma`, as one Gibbs
    draw. Those in `shared` (positions, or a mask) are frozen, and the others are sampled on the
    target under their prior given the frozen ones. The rest is as in `sample_weighted`.
    """
    gamma = read_positive(gamma, "gamma")
    source_gamma = read_gamma_or_erm(source_gamma, "source_gamma")
    weights = checked_starts(start, 1)[0]
    free = np.flatnonzero(~read_shared(shared, len(weights)))
    if not len(free):
        raise InputError("shared names every weight, so none is left to sample on the target.")
    rows = _Loss(loss, target, "target", weights)
    others = _Loss(loss, source, "source", weights, rows)
    sampling = SamplerOptions(
        sampler, draws, chains, warmup, thin, step, batch_size, folds, random_state, verbose
    )
    sampling.check(len(rows))
    prior = _read_prior(log_prior, prior_mean, prior_variance, weights)

    on_source = Learner(others, prior, source_gamma, Space())
    head = _Head(rows, prior, first_stage(on_source, weights, sampling, _SOURCE_STEPS), free)
    learner = Learner(head, head.log_prior, gamma, Space())
    result = sample_learner(learner, head.fitted[free], sampling)
    whole = np.tile(head.fitted, (len(result.chain.draws), 1))
    whole[:, free] = result.chain.draws
    return SampledPosterior(**vars(result), draws=whole)


class _Loss:
    """The user's loss on one data set."""

    def __init__(
        self, function: Function, data: Data, owner: str, start: Array, like: "_Loss | None" = None
    ) -> None:
        if not callable(function):
            raise InputError(
                f"loss must be a function, not {function!r}. The named losses need no sampling: "
                "use gibbs.weighted or gibbs.two_stage."
            )
        self.function = function
        parts = data if isinstance(data, tuple) else (data,)
        self.columns = [list(getattr(part, "columns", ())) for part in parts]
        try:
            self.arrays = [np.asarray(part) for part in parts]
        except ValueError as error:
            raise InputError(f"The {owner} must be an array, or a tuple such as (X, y).") from error
        if like is not None:
            self._check_like(like)
        shapes = [part.shape for part in self.arrays]
        if len({shape[:1] for shape in shapes}) != 1 or shapes[0][:1] in ((), (0,)):
            raise InputError(
                f"The {owner}'s arrays must have the same number of rows, and some; their shapes "
                f"are {shapes}."
            )
        wrong = np.flatnonzero(~np.isfinite(self.each(start)))
        if len(wrong):
            raise InputError(
                f"The loss on {owner} row {wrong[0]} is not finite at the start. Look for NaN or "
                "infinity in that row, or start elsewhere."
            )
        if like is None:
            _check_gradient(lambda w: self.mean(w, None), start, "loss")

    def __len__(self) -> int:
        return len(self.arrays[0])

    def mean(self, weights: Array, batch: Array | None) -> tuple[float, Array]:
        """Return the mean loss on the rows `batch` (None is all), and its gradient, (d,)."""
        losses, gradients = self._evaluate(weights, batch)
        return float(losses.sum()) / len(losses), gradients.sum(axis=0) / len(losses)

    def each(self, weights: Array) -> Array:
        """Return every row's loss, (rows,)."""
        return self._evaluate(weights, None)[0].copy()

    def _check_like(self, target: "_Loss") -> None:
        for given, expected in zip(self.columns, target.columns, strict=False):
            if given and expected and given != expected:
                raise InputError(
                    f"The source has the columns {listed(given)}. Give it the target's, in the "
                    f"same order: {listed(expected)}."
                )

    def _evaluate(self, weights: Array, batch: Array | None) -> tuple[Array, Array]:
        """Return the batch's losses, (rows,), and their gradients, (rows, d)."""
        arrays = self.arrays if batch is None else [part[batch] for part in self.arrays]
        returned = self.function(weights, *arrays)
        pair = returned if isinstance(returned, tuple | list) else [returned]
        parts = [np.asarray(part, dtype=float) for part in pair]
        shapes = [part.shape for part in parts]
        rows = len(arrays[0])
        if shapes != [(rows,), (rows, len(weights))]:
            raise InputError(
                f"loss must return each row's loss and each row's gradient, with shapes {(rows,)} "
                f"and {(rows, len(weights))}; it returned {shapes}."
            )
        return parts[0], parts[1]


@dataclass(frozen=True)
class _Head:
    """A loss and a prior as functions of the free weights, with the others frozen as fitted."""

    loss: _Loss
    whole_log_prior: Function
    fitted: Array
    free: Array

    def __len__(self) -> int:
        return len(self.loss)

    def mean(self, weights: Array, batch: Array | None) -> tuple[float, Array]:
        """Return the mean loss on the rows `batch`, and its gradient in the free weights."""
        value, gradient = self.loss.mean(self._whole(weights), batch)
        return value, gradient[self.free]

    def each(self, weights: Array) -> Array:
        """Return every row's loss, (rows,)."""
        return self.loss.each(self._whole(weights))

    def log_prior(self, weights: Array) -> tuple[float, Array]:
        """Return the log prior density, and its gradient in the free weights."""
        value, gradient = self.whole_log_prior(self._whole(weights))
        return value, gradient[self.free]

    def _whole(self, weights: Array) -> Array:
        """Return all the weights: these free ones, and the frozen ones as fitted."""
        whole = self.fitted.copy()
        whole[self.free] = weights
        return whole


def _read_prior(
    log_prior: Function | None, mean: ArrayLike | None, variance: ArrayLike | None, start: Array
) -> Function:
    """Return a function from the weights to the log prior density and its gradient."""
    if log_prior is not None:
        if mean is not None or variance is not None:
            raise InputError("Give log_prior, or prior_mean and prior_variance, but not both.")

        def checked(weights: Array) -> tuple[float, Array]:
            return checked_gradient(log_prior(weights), len(weights), "log_prior")

        _check_gradient(checked, start, "log_prior")
        return checked
    means = read_array(0.0 if mean is None else mean, "prior_mean")
    variances = read_array(1.0 if variance is None else variance, "prior_variance")
    if not {means.shape, variances.shape} <= {(), start.shape} or (variances <= 0).any():
        raise InputError(
            f"prior_mean and prior_variance must each be a number, or one for each of the "
            f"{len(start)} weights, and variances above 0. For any other prior give log_prior."
        )
    return gaussian_log_prior(means, variances)


def _check_gradient(function: Function, start: Array, name: str) -> None:
    """Warn if the gradient and finite differences disagree at every scale that is tried.

    A wrong gradient would make SGLD and ERM wrong in silence. The test is made beside the start,
    which is often a kink or a flat point.
    """
    direction = np.random.default_rng(0).standard_normal(len(start))
    errors = []
    for length in (1e-2, 1e-4, 1e-6, 1e-8):
        move = length * direction
        with np.errstate(all="ignore"):
            near, middle, far = (function(start + share * move) for share in (0.5, 1.0, 1.5))
            rise = far[0] - near[0]
            claimed = middle[1] @ move
        if math.isfinite(rise + claimed):
            errors.append(abs(rise - claimed) > 0.02 * abs(rise))
    if errors and all(errors):
        message = f"The gradient that {name} returns does not match its value: check the formula."
        warnings.warn(message, LautumWarning, stacklevel=4)
