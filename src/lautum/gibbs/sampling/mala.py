"""The Metropolis-adjusted Langevin algorithm."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lautum.gibbs.arguments import Seed, read_positive, read_seed
from lautum.gibbs.sampling.chain import (
    NO_DENSITY,
    Chain,
    checked_gradient,
    checked_plan,
    checked_starts,
    evaluate_start,
    run_chains,
    warn_if_doubtful,
)
from lautum.gibbs.sampling.langevin import (
    Density,
    Plan,
    Run,
    Vector,
    escaped,
    langevin_move,
    squared_norm,
)
from lautum.gibbs.sampling.preconditioner import Preconditioner, Window, windows
from lautum.support.arrays import Array
from lautum.support.errors import ConvergenceError

_TARGET_ACCEPTANCE = 0.6  # 0.574 is best for normal densities; skewed ones want a little more
_JITTER = (-1.0, 0.5)  # on the log of an adapted step: shorter steps free a chain in a steep tail


def mala(
    value_and_gradient: Callable[[Array], tuple[Any, Any]],
    start: ArrayLike,
    *,
    gamma: float = 1.0,
    draws: int = 5000,
    chains: int = 1,
    warmup: int | None = None,
    thin: int = 1,
    step: float | None = None,
    random_state: Seed = 0,
    verbose: bool = False,
) -> Chain:
    """Return draws from exp(-gamma * value), by Langevin proposals with a Metropolis correction.

    Parameters
    ----------
    value_and_gradient : takes d weights and returns the value and its gradient. For a Gibbs
        posterior the value is the mean loss minus log(prior) / gamma. Return infinity where the
        density is zero.
    start : d weights, or a row for each chain. Scattered starts make R-hat a harder test.
    draws : how many each chain keeps, one in every `thin` steps, after `warmup` steps (by
        default 1,500 to 10,000, according to d).
    step : by default the step and a preconditioner are learnt in warm-up. A number is used as it
        is, with no preconditioner. The learnt step accepts 60% of proposals, and the preconditioner
        has the weights' scales, and their correlations if there are at most 200.
    verbose : show a progress bar.

    Warns if the chains have not mixed, and raises ConvergenceError if one diverges or never moves.
    """
    starts = checked_starts(start, chains)
    density = Density(
        lambda w, batch: checked_gradient(value_and_gradient(w), len(w), "value_and_gradient"),
        read_positive(gamma, "gamma"),
    )
    plan = checked_plan(len(starts[0]), draws, warmup, thin, step, schedules=False)
    rng = read_seed(random_state)
    chain = run_chains(run_mala, density, starts, plan, rng, verbose=verbose)
    return warn_if_doubtful(chain)


def run_mala(
    density: Density,
    start: Vector,
    plan: Plan,
    rng: np.random.Generator,
    advance: Callable[[float], None],
) -> Run:
    """Return one chain's draws after warm-up, with its step and acceptance rate."""
    assert not callable(plan.step)
    walker = _Walker(density, start, rng, advance, adapt=plan.step is None)
    if plan.step is None:
        step = _warm_up(walker, plan.warmup)
    else:
        step = plan.step
        for _ in range(plan.warmup):
            walker.take_step(step)

    walker.accepted = 0
    kept = []
    for _ in range(plan.draws):
        for _ in range(plan.thin):
            walker.take_step(step)
        kept.append(density.space.to_numpy(walker.position))
    draws = np.stack(kept)
    if np.all(draws == draws[0]):
        raise ConvergenceError(
            f"The chain never moved after warm-up, at step {step:.3g}. Leave step unset or lower "
            "it, raise warmup, and check that the gradient is that of the value."
        )
    return Run(draws, step, walker.accepted / (plan.draws * plan.thin))


class _Walker:
    """One chain's position, and the transition that moves it."""

    def __init__(
        self,
        density: Density,
        start: Vector,
        rng: np.random.Generator,
        advance: Callable[[float], None],
        *,
        adapt: bool,
    ) -> None:
        self.density = density
        self.rng = rng
        self.advance = advance
        self.jitter = adapt
        self.noise = density.space.noise(len(start), rng)
        self.preconditioner = Preconditioner.identity(len(start), density.space, adapt=adapt)
        self.position = start
        self.accepted = 0
        self.value, self.gradient = evaluate_start(density, start)

    def take_step(self, step: float, window: Window | None = None) -> float:
        """Propose a move, accept or reject it, and return its acceptance probability."""
        self.advance(1)
        if self.jitter:
            step *= math.exp(self.rng.uniform(*_JITTER))
        gamma = self.density.gamma
        here = self.preconditioner.whiten_gradient(self.gradient)
        move = langevin_move(here, self.noise(), step, gamma)
        proposal = self.position + self.preconditioner.displacement(move)
        value, gradient = self.density.value_and_gradient(proposal, None)
        there = self.preconditioner.whiten_gradient(gradient)
        # log q(here | there) - log q(there | here), expanded so that no large terms cancel.
        both = here + there
        proposal_ratio = float(move @ both) / 2 + step * float((here - there) @ both) / 4
        log_ratio = gamma * (self.value - value + proposal_ratio)
        probability = 0.0 if math.isnan(log_ratio) else math.exp(min(log_ratio, 0.0))
        if self.rng.random() < probability:
            if value == -math.inf or escaped(proposal):
                raise ConvergenceError(NO_DENSITY)
            self.position = proposal
            self.value = value
            self.gradient = gradient
            self.accepted += 1
            if window is not None:
                window.add(move, there)
        return probability


def _warm_up(walker: _Walker, warmup: int) -> float:
    """Return the step size, after learning the preconditioner window by window."""
    gamma = walker.density.gamma
    whitened_step = len(walker.position) ** (-1 / 3)  # about right for a standard normal density
    step = whitened_step / max(1.0, gamma * squared_norm(walker.gradient)) ** 0.5
    for steps, ridge in windows(warmup):
        window = None if ridge is None else Window(walker.preconditioner)
        step = _tune_step(walker, step, steps, window)
        if window is not None and ridge is not None:
            improved = window.improved(gamma, ridge)
            if improved is not walker.preconditioner:
                walker.preconditioner = improved
                step = whitened_step
    return step


def _tune_step(walker: _Walker, step: float, steps: int, window: Window | None) -> float:
    """Return a step size tuned to the target acceptance rate, averaged over the later steps.

    The gain falls only when the error changes sign (Kesten's rule), so a step that is wrong by
    many orders of magnitude is soon mended.
    """
    log_steps = [math.log(step)]
    reversals = 0
    last_error = 0.0
    for _ in range(steps):
        error = walker.take_step(math.exp(log_steps[-1]), window) - _TARGET_ACCEPTANCE
        reversals += error * last_error < 0
        last_error = error
        log_step = log_steps[-1] + 2 * error / (1 + reversals) ** 0.7
        log_steps.append(min(max(log_step, -300.0), 300.0))
    return math.exp(np.mean(log_steps[steps // 2 :]))
