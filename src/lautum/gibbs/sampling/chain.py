"""A sampler's result, and the running and checking that both samplers share."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lautum.gibbs.arguments import read_array, read_count, read_positive
from lautum.gibbs.sampling import mixing
from lautum.gibbs.sampling.langevin import Density, Plan, Run, Vector, squared_norm
from lautum.gibbs.sampling.preconditioner import default_warmup
from lautum.support.arrays import Array
from lautum.support.errors import ConvergenceError, InputError, LautumWarning
from lautum.support.progress import progress

Kernel = Callable[[Density, Vector, Plan, np.random.Generator, Callable[[float], None]], Run]

NO_DENSITY = (
    "The chain diverged: the value keeps falling, or stays level, as the weights grow, so "
    "exp(-gamma * value) is no density. Add a prior, and check that the value is a loss and not a "
    "log-probability."
)
_LARGEST_EXCESS_VARIANCE = 0.3


@dataclass(frozen=True, eq=False)
class Chain:
    """Draws from exp(-gamma * value) after warm-up, with the means to judge them.

    Attributes
    ----------
    by_chain : array of shape (chains, draws, d), as ArviZ takes it.
    step : each chain's last step; an adapted one is in preconditioned coordinates.
    acceptance_rate : the share of proposals accepted after warm-up; 1 for SGLD.
    excess_variance : about how far SGLD's step and minibatches widen the variance, as a
        fraction, in the directions where they act most; 0 for MALA.
    """

    by_chain: Array = field(repr=False)
    step: Array
    acceptance_rate: float
    excess_variance: float

    @property
    def draws(self) -> Array:
        """Return every chain's draws, one after another: shape (chains * draws, d)."""
        return self.by_chain.reshape(-1, self.by_chain.shape[2])

    @cached_property
    def effective_sample_size(self) -> Array:
        """Return each weight's bulk effective sample size, (d,)."""
        return self._by_block(mixing.effective_sample_size)

    @cached_property
    def r_hat(self) -> Array:
        """Return each weight's rank-normalised split R-hat, (d,): near 1 when the chains agree."""
        return self._by_block(mixing.r_hat)

    def _by_block(self, diagnostic: Callable[[Array], Array]) -> Array:
        """Return the diagnostic of each weight, (d,), computed a few weights at a time."""
        if self.by_chain.shape[1] == 1:  # a mode
            return np.full(self.by_chain.shape[2], math.nan)
        width = max(1, 2**20 // len(self.draws))  # ranks take several times the draws' memory
        starts = range(0, self.by_chain.shape[2], width)
        return np.concatenate([diagnostic(self.by_chain[:, :, i : i + width]) for i in starts])


def without_steps(by_chain: Array) -> Chain:
    """Return a `Chain` that holds a mode or independent draws, and so has a step of NaN."""
    return Chain(by_chain, np.full(len(by_chain), math.nan), 1.0, 0.0)


def run_chains(
    kernel: Kernel,
    density: Density,
    starts: list[Vector],
    plan: Plan,
    rng: np.random.Generator,
    *,
    verbose: bool = False,
) -> Chain:
    """Return the draws of one chain from each start, each with its own random numbers."""
    total = len(starts) * (plan.warmup + plan.draws * plan.thin)
    # Overflow far from the mode is expected: the kernels reject the move, or stop with advice.
    with np.errstate(all="ignore"), progress("Sampling", total, show=verbose) as advance:
        runs = [
            kernel(density, start, plan, stream, advance)
            for start, stream in zip(starts, rng.spawn(len(starts)), strict=True)
        ]
        for start, run in zip(starts, runs, strict=True):
            _check_not_diverging(density, start, density.space.from_numpy(run.draws[-1]))
    return Chain(
        np.stack([run.draws for run in runs]),
        np.array([run.step for run in runs]),
        float(np.mean([run.acceptance_rate for run in runs])),
        max(run.excess_variance for run in runs),
    )


def _check_not_diverging(density: Density, start: Vector, end: Vector) -> None:
    """Raise `ConvergenceError` if the value seems to fall without bound along the chain.

    Adaptation can slow such a chain, so that it never overflows. It then ends far below its start,
    and on a steeper slope than the path's average.
    """
    batch = density.draw_batch(np.random.default_rng(0))
    first = density.value_and_gradient(start, batch)[0]
    last, gradient = density.value_and_gradient(end, batch)
    far = 100 * (abs(first) + len(start) / density.gamma)
    if float(gradient @ (start - end)) / 1.2 > first - last > far:
        raise ConvergenceError(NO_DENSITY)


def evaluate_start(density: Density, start: Vector, batch: Any = None) -> tuple[float, Vector]:
    """Return the value and its gradient at the start, which must both be finite."""
    value, gradient = density.value_and_gradient(start, batch)
    if not (math.isfinite(value) and math.isfinite(squared_norm(gradient))):
        raise InputError(
            "The value or its gradient is not finite at the start. Start where the density is "
            "positive, and look for NaN or infinity in the data."
        )
    return value, gradient


def step_warnings(chain: Chain) -> list[str]:
    """Return a message if SGLD's draws are too widely dispersed; otherwise an empty list."""
    if chain.excess_variance <= _LARGEST_EXCESS_VARIANCE:
        return []
    return [
        "SGLD's step and minibatch noise make the draws too wide, by about "
        f"{chain.excess_variance:.0%} in variance. Lower the step, raise batch_size, or use MALA."
    ]


def warn_if_doubtful(chain: Chain) -> Chain:
    """Return the chain, after warning the sampler's caller if its draws cannot be trusted."""
    worst = int(np.argmin(chain.effective_sample_size))
    unmixed = mixing.mixing_warnings(
        chain.effective_sample_size[worst], chain.r_hat.max(), "the slowest weight"
    )
    for message in step_warnings(chain) + unmixed:
        warnings.warn(message, LautumWarning, stacklevel=3)
    return chain


def checked_plan(
    size: int, draws: int, warmup: int | None, thin: int, step: Any, *, schedules: bool
) -> Plan:
    """Return the checked run lengths and step for `size` weights.

    With `schedules`, the step may be a function of the number of steps taken.
    """
    if not (step is None or (schedules and callable(step))):
        step = read_positive(step, "step")
    draws = read_count(draws, "draws", mixing.FEWEST_DRAWS)
    warmup = default_warmup(size) if warmup is None else read_count(warmup, "warmup", 0)
    return Plan(draws, warmup, read_count(thin, "thin"), step)


def checked_starts(start: ArrayLike, chains: int) -> list[Array]:
    """Return a start, (d,), for each chain, from one for all or a row for each."""
    chains = read_count(chains, "chains")
    starts = np.atleast_2d(read_array(start, "start"))
    if starts.ndim != 2 or len(starts) not in (1, chains) or not starts.size:
        raise InputError(
            f"start has shape {np.shape(start)}; give d weights, or shape ({chains}, d) for a "
            "start of each chain's own."
        )
    return [row.copy() for row in np.broadcast_to(starts, (chains, starts.shape[1]))]


def checked_gradient(returned: Any, size: int, name: str) -> tuple[float, Array]:
    """Return the result of a user's function, checked, as a float and a gradient, (size,)."""
    if not (isinstance(returned, tuple | list) and len(returned) == 2):
        raise InputError(f"{name} must return a pair: a number and its gradient.")
    # A copy, since the function may write its next gradient into the same array.
    value = np.asarray(returned[0])
    gradient = np.array(returned[1], dtype=float, ndmin=1)
    if value.size != 1 or gradient.shape != (size,):
        raise InputError(
            f"{name} must return a number and a gradient of shape ({size},); it returned shapes "
            f"{value.shape} and {gradient.shape}."
        )
    return float(value.item()), gradient
