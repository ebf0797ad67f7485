"""The two learners by sampling, on any loss: what NumPy functions and torch modules share."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, Protocol

import numpy as np
from scipy import optimize

from lautum.gibbs.arguments import Seed, one_of, read_count, read_number, read_positive, read_seed
from lautum.gibbs.sampling import mixing
from lautum.gibbs.sampling.chain import (
    Chain,
    checked_plan,
    evaluate_start,
    run_chains,
    step_warnings,
)
from lautum.gibbs.sampling.importance import Reweighting, error_of_mean, leave_rows_out
from lautum.gibbs.sampling.langevin import Density, Plan, Space, Vector
from lautum.gibbs.sampling.mala import run_mala
from lautum.gibbs.sampling.sgld import run_sgld
from lautum.support.arrays import Array
from lautum.support.errors import ConvergenceError, InputError, LautumWarning

Folds = int | Literal["auto"] | None

_AUTOMATIC_FOLDS = 5
_ROWS_DIAGNOSED = 100
_DOUBTFUL_SHARE = 0.1  # of the estimate, that may rest on doubtful rows without a warning


class RowLoss(Protocol):
    """A loss on one data set, as a function of the weights that are sampled."""

    def __len__(self) -> int: ...

    def mean(self, weights: Vector, batch: Array | None) -> tuple[float, Vector]:
        """Return the mean loss on these rows (None is all of them), and its gradient."""

    def each(self, weights: Vector) -> Array:
        """Return every row's loss, (rows,)."""


@dataclass(frozen=True)
class Learner:
    """prior(w) exp(-gamma (alpha * target's mean loss + (1 - alpha) * source's mean loss))."""

    target: RowLoss
    log_prior: Callable[[Vector], tuple[float, Vector]]
    gamma: float
    space: Space
    source: RowLoss | None = None
    alpha: float = 1.0

    def density(self, batch_size: int | None, kept: Array | None = None) -> Density:
        """Return the posterior as exp(-gamma * value), where value = loss - log(prior) / gamma.

        With only the `kept` target rows the target's loss is their mean, so alpha stays as it is.
        """
        terms = [(self.alpha, self.target, kept)] if self.alpha > 0 else []
        if self.source is not None and self.alpha < 1:
            terms.append((1 - self.alpha, self.source, None))
        whole = [rows for _, _, rows in terms]

        def draw_batch(rng: np.random.Generator) -> list[Array | None]:
            """Return each data set's row numbers for one step; None means all its rows."""
            # Each data set has a batch of its own, so the few target rows are in every step.
            return [
                rows
                if batch_size is None or len(loss if rows is None else rows) <= batch_size
                else rng.choice(len(loss) if rows is None else rows, batch_size, replace=False)
                for _, loss, rows in terms
            ]

        def value_and_gradient(weights: Vector, batches: Any) -> tuple[float, Vector]:
            log_prior, slope = self.log_prior(weights)
            value = -log_prior / self.gamma
            gradient = slope * (-1 / self.gamma)
            for (share, loss, _), batch in zip(terms, batches or whole, strict=True):
                mean, slope = loss.mean(weights, batch)
                value = value + share * mean
                gradient = gradient + share * slope
            return value, gradient

        return Density(value_and_gradient, self.gamma, draw_batch, self.space)


def gaussian_log_prior(mean: Vector, variance: Vector) -> Callable[[Vector], tuple[float, Vector]]:
    """Return a function that gives the normal log density, less a constant, and its gradient."""

    def log_prior(weights: Vector) -> tuple[float, Vector]:
        slope = (mean - weights) / variance
        return float(slope @ (weights - mean)) / 2, slope

    return log_prior


@dataclass(frozen=True)
class SamplerOptions:
    """The user's choice of sampler and its settings."""

    sampler: str
    draws: int
    chains: int
    warmup: int | None
    thin: int
    step: float | Callable[[int], float] | None
    batch_size: int | None
    folds: Folds
    random_state: Seed
    verbose: bool

    def check(self, target_rows: int, samplers: Sequence[str] = ("mala", "sgld")) -> None:
        """Refuse bad settings before any work is done."""
        one_of(self.sampler, samplers, "sampler")
        self.plan(1)
        read_count(self.chains, "chains")
        read_seed(self.random_state)
        if self.batch_size is not None:
            read_count(self.batch_size, "batch_size")
        if target_rows < 2:
            raise InputError("The generalization error needs at least two target rows.")
        if self.folds not in (None, "auto") and read_count(self.folds, "folds", 2) > target_rows:
            raise InputError(f"folds is {self.folds}, but the target has only {target_rows} rows.")

    def plan(self, size: int) -> Plan:
        """Return the checked run lengths and step for `size` weights."""
        return checked_plan(
            size, self.draws, self.warmup, self.thin, self.step, schedules=self.sampler != "mala"
        )

    def run(
        self, learner: Learner, start: Vector, rng: np.random.Generator, kept: Array | None = None
    ) -> Chain:
        """Return the learner's draws from `start`, on the `kept` target rows (None is all)."""
        return run_chains(
            run_mala if self.sampler == "mala" else run_sgld,
            learner.density(self.batch_size, kept),
            [start] * self.chains,
            self.plan(len(start)),
            rng,
            verbose=self.verbose,
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class LearnerDraws:
    """A learner's draws, its estimated generalization error, and how far to trust them."""

    chain: Chain = field(repr=False)
    gamma: float
    alpha: float
    train_loss: float
    _gap: float = field(repr=False)
    folds: int | None
    monte_carlo_error: float
    effective_sample_size: float
    r_hat: float
    pareto_k: Array = field(repr=False)
    warnings: tuple[str, ...]

    def generalization_error(self) -> float:
        """Return how far a draw's loss on new target rows exceeds `train_loss`, at fixed alpha."""
        return self._gap

    def iskl(self) -> float:
        """Return the symmetrized KL information between a draw and the target rows, in nats.

        It is gamma * alpha * `generalization_error()`, by Theorem 1 or 2.
        """
        return self.gamma * self.alpha * self._gap


def sample_learner(learner: Learner, start: Vector, sampling: SamplerOptions) -> LearnerDraws:
    """Return the learner's draws and estimated generalization error, and warn of any doubt."""
    rng = read_seed(sampling.random_state)
    chain = sampling.run(learner, start, rng)
    losses = _target_losses(learner, chain)
    left_out = leave_rows_out(losses, learner.gamma * learner.alpha)
    effective, r_hat = _mixing_of(losses)
    doubts = step_warnings(chain)
    doubts += mixing.mixing_warnings(effective, r_hat, "the target rows' losses")
    gap = 0.0
    error = 0.0
    folds = None
    if learner.alpha > 0:
        untrusted = _reweighting_warnings(left_out, effective)
        if sampling.folds != "auto":
            folds = sampling.folds
        elif untrusted:
            folds = automatic_folds(learner)
        if folds:
            rerun = partial(sampling.run, learner, start, rng)
            gap, error = gap_by_folds(learner, rerun, rng, folds, losses.mean(axis=2))
        else:
            gap = float(left_out.gaps.mean())
            error = left_out.monte_carlo_error
            doubts += untrusted
    for message in doubts:
        warnings.warn(message, LautumWarning, stacklevel=3)
    return LearnerDraws(
        chain=chain,
        gamma=learner.gamma,
        alpha=learner.alpha,
        train_loss=float(losses.mean()),
        _gap=gap,
        folds=folds,
        monte_carlo_error=error,
        effective_sample_size=effective,
        r_hat=r_hat,
        pareto_k=left_out.pareto_k,
        warnings=tuple(doubts),
    )


def first_stage(learner: Learner, start: Vector, sampling: SamplerOptions, steps: int) -> Vector:
    """Return weights fitted to the source, which is this learner's `target`.

    They are one Gibbs draw or, at infinite gamma, ERM by at most `steps` of L-BFGS.
    """
    space = learner.space
    if learner.gamma < math.inf:
        rng = read_seed(sampling.random_state).spawn(1)[0].spawn(1)[0]  # not the second stage's
        chain = replace(sampling, chains=1).run(learner, start, rng)
        for message in step_warnings(chain):
            warnings.warn(f"In the first stage: {message}", LautumWarning, stacklevel=3)
        return space.from_numpy(chain.draws[-1])

    def objective(weights: Array) -> tuple[float, Array]:
        """Return the source's mean loss and its gradient, as NumPy values."""
        value, gradient = learner.target.mean(space.from_numpy(weights), None)
        return value, space.to_numpy(gradient).astype(float)

    slope = space.to_numpy(evaluate_start(Density(learner.target.mean, 1.0), start)[1])
    tolerance = float(np.finfo(slope.dtype).eps ** (2 / 3) * np.abs(slope).max())
    with np.errstate(all="ignore"):
        found = optimize.minimize(
            objective,
            space.to_numpy(start).astype(float),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": steps, "maxfun": 3 * steps, "ftol": 0.0, "gtol": tolerance},
        )
    if not np.isfinite(found.fun):
        raise ConvergenceError(
            "The first stage found no least loss on the source. Give a finite source_gamma."
        )
    if np.abs(found.jac).max() > 0.01 * np.abs(slope).max() > 1e-3:
        warnings.warn(
            f"The first stage stopped short of the source's least loss, at {found.fun:.3g} after "
            f"{found.nit} steps. Scale the inputs, start closer, or give a finite source_gamma.",
            LautumWarning,
            stacklevel=3,
        )
    return space.from_numpy(found.x)


def _target_losses(learner: Learner, chain: Chain) -> Array:
    """Return each target row's loss at each draw, (chains, draws, rows)."""
    losses = np.stack([learner.target.each(learner.space.from_numpy(w)) for w in chain.draws])
    if not np.isfinite(losses).all():
        row = np.argwhere(~np.isfinite(losses))[0, 1]
        raise InputError(f"The loss on target row {row} is not finite at some of the draws.")
    return losses.reshape(*chain.by_chain.shape[:2], -1)


def _mixing_of(losses: Array) -> tuple[float, float]:
    """Return the losses' effective sample size and R-hat, or NaNs if no loss varies.

    Each is the worse of the mean loss's and the median row's.

    Losses are judged, since a network's weights can differ for ever and give the same function.
    """
    some = losses[:, :, :: math.ceil(losses.shape[2] / _ROWS_DIAGNOSED)]
    series = np.concatenate([losses.mean(axis=2, keepdims=True), some], axis=2)
    series = series[:, :, np.ptp(series, axis=(0, 1)) > 0]
    if not series.size:
        return math.nan, math.nan
    effective = mixing.effective_sample_size(series)
    r_hat = mixing.r_hat(series)
    return float(min(effective[0], np.median(effective))), float(max(r_hat[0], np.median(r_hat)))


def automatic_folds(learner: Learner) -> int:
    """Return the default number of folds: five, or fewer on fewer target rows."""
    return min(_AUTOMATIC_FOLDS, len(learner.target))


def gap_by_folds(
    learner: Learner,
    rerun: Callable[[Array], Chain],
    rng: np.random.Generator,
    folds: int,
    train: Array,
) -> tuple[float, float]:
    """Return the cross-validated generalization gap, and its Monte Carlo standard error.

    `rerun` takes the rows kept, and samples afresh. `train` is each draw's mean training loss,
    (chains, draws).
    """
    rows = len(learner.target)
    fold_of = rng.permutation(rows) % folds
    gap = -train.mean()
    variance = error_of_mean(train) ** 2
    for fold in range(folds):
        chain = rerun(np.flatnonzero(fold_of != fold))
        held_out = _target_losses(learner, chain)[:, :, fold_of == fold].sum(axis=2) / rows
        gap += held_out.mean()
        variance += error_of_mean(held_out) ** 2
    return float(gap), math.sqrt(variance)


def _reweighting_warnings(left_out: Reweighting, effective: float) -> list[str]:
    """Return a message if the importance-sampling estimate is unreliable; else an empty list."""
    sizes = np.abs(left_out.gaps)
    doubtful = left_out.doubtful
    advice = "Pass folds=5 to estimate it by sampling again without each fifth of the rows."
    if sizes[doubtful].sum() > _DOUBTFUL_SHARE * sizes.sum():
        return [
            f"The generalization error cannot be trusted, and is probably too low: {doubtful.sum()}"
            f" of the {len(sizes)} target rows (row {np.argmax(sizes * doubtful)} most of all) "
            f"move the posterior too far for its draws to stand in for one without them. {advice}"
        ]
    if effective < mixing.FEWEST_EFFECTIVE:
        return [
            "The generalization error cannot be trusted, and is probably too low: it comes from "
            f"the spread of draws that have not mixed. {advice}"
        ]
    return []


def read_alpha(alpha: float | None, source: object) -> float:
    """Return the checked alpha, which is required with a source and is 1 without."""
    if alpha is None and source is not None:
        raise InputError("With a source, give alpha: the target's share of the loss, 0 to 1.")
    alpha = read_number(1.0 if alpha is None else alpha, "alpha", most=1)
    if source is None and alpha < 1:
        raise InputError(f"alpha is {alpha:g}, but there is no source to take the other share.")
    return alpha


def read_gamma_or_erm(gamma: float, name: str) -> float:
    """Return the checked gamma: above 0, or infinite for ERM."""
    return math.inf if gamma == math.inf else read_positive(gamma, name)
