"""Stochastic gradient Langevin dynamics."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lautum.gibbs.arguments import Seed, read_count, read_positive, read_seed
from lautum.gibbs.sampling.chain import (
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
from lautum.support.errors import ConvergenceError, InputError

_EXCESS_VARIANCE = 0.05  # the bias that an adapted step accepts, in return for mixing
_STABLE = 0.5  # step * largest curvature; the chain diverges at 2
_CHANGES_KEPT = 48
_RETRIES = 8


def sgld(
    value_and_gradient: Callable[..., tuple[Any, Any]],
    start: ArrayLike,
    *,
    gamma: float = 1.0,
    draws: int = 5000,
    chains: int = 1,
    warmup: int | None = None,
    thin: int = 1,
    step: float | Callable[[int], float] | None = None,
    rows: int | None = None,
    batch_size: int | None = None,
    random_state: Seed = 0,
    verbose: bool = False,
) -> Chain:
    """Return approximate draws from exp(-gamma * value), by Langevin steps with no rejection.

    A step is w - step * gradient + sqrt(2 step / gamma) * N(0, I). The draws are a little too
    wide: at curvature h and with no minibatches, by the factor 1 / (1 - step h / 2) in variance.
    A chain can linger in a flat tail. For bounded weights, use `mala`.

    Parameters
    ----------
    value_and_gradient : takes d weights and returns the value and its gradient. For a Gibbs
        posterior the value is the mean loss minus log(prior) / gamma.
    rows, batch_size : give both for minibatches. The function is then called with a second
        argument, the positions of `batch_size` of the `rows` rows, and takes its mean over those.
    start : d weights, or a row for each chain.
    draws : how many each chain keeps, one in every `thin` steps, after `warmup` steps (by
        default 1,500 to 10,000, according to d).
    step : a number, or a schedule: a function of the steps taken so far, warm-up included. By
        default warm-up learns a preconditioner, and a step that widens the variance by about 5%.
    verbose : show a progress bar.

    Warns if the chains have not mixed or are much too wide, and raises ConvergenceError if one
    diverges.
    """
    starts = checked_starts(start, chains)
    if (rows is None) != (batch_size is None):
        raise InputError("Minibatches need both rows, the size of the data, and batch_size.")
    if rows is not None:
        rows = read_count(rows, "rows")
        batch_size = min(rows, read_count(batch_size, "batch_size"))

    def evaluate(weights: Array, batch: Array | None) -> tuple[float, Array]:
        returned = value_and_gradient(*((weights,) if batch is None else (weights, batch)))
        return checked_gradient(returned, len(weights), "value_and_gradient")

    density = Density(
        evaluate,
        read_positive(gamma, "gamma"),
        lambda rng: None if rows is None else rng.choice(rows, batch_size, replace=False),
    )
    plan = checked_plan(len(starts[0]), draws, warmup, thin, step, schedules=True)
    rng = read_seed(random_state)
    chain = run_chains(run_sgld, density, starts, plan, rng, verbose=verbose)
    return warn_if_doubtful(chain)


def run_sgld(
    density: Density,
    start: Vector,
    plan: Plan,
    rng: np.random.Generator,
    advance: Callable[[float], None],
) -> Run:
    """Return one chain's draws after warm-up, with its last step and its excess variance."""
    walker = _Walker(density, start, rng, advance, adapt=plan.step is None)
    schedule = _warm_up(walker, plan.warmup) if plan.step is None else plan.step

    def step_at(taken: int) -> float:
        if callable(schedule):
            return read_positive(schedule(taken), f"step({taken})")
        return schedule

    if plan.step is not None:
        for taken in range(plan.warmup):
            walker.take_step(step_at(taken))

    kept = []
    changes = []
    curvatures = []
    for draw in range(plan.draws):
        for taken in range(draw * plan.thin, (draw + 1) * plan.thin):
            step = step_at(plan.warmup + taken)
            previous = walker.gradient
            walker.take_step(step)
        kept.append(density.space.to_numpy(walker.position))
        if draw % math.ceil(plan.draws / _CHANGES_KEPT) == 0:
            changes.append((walker.gradient - previous) * math.sqrt(step))
        if draw % math.ceil(plan.draws / 5) == 0:
            curvatures.append(step * walker.largest_curvature(math.sqrt(step / density.gamma)))
    # Exact for a normal density, where a share of the gradient's changes is the chain's own motion.
    from_step = min(float(np.median(curvatures)) / 2, 0.9)
    from_noise = density.gamma * walker.gradient_noise(changes) / 2
    from_noise = max(from_noise * (1 - from_step) - 2 * from_step**2, 0.0)
    return Run(np.stack(kept), step, excess_variance=(from_step + from_noise) / (1 - from_step))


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
        self.noise = density.space.noise(len(start), rng)
        self.preconditioner = Preconditioner.identity(len(start), density.space, adapt=adapt)
        self.position = start
        value, self.gradient = evaluate_start(density, start, density.draw_batch(rng))
        # A typical draw lies d / (2 gamma) above the least value; this is far beyond any.
        self.ceiling = value + 1e6 * (abs(value) + len(start) / density.gamma)

    def take_step(
        self, step: float, window: Window | None = None, ceiling: float = math.inf
    ) -> None:
        self.advance(1)
        density = self.density
        preconditioner = self.preconditioner
        here = preconditioner.whiten_gradient(self.gradient)
        move = langevin_move(here, self.noise(), step, density.gamma)
        self.position = self.position + preconditioner.displacement(move)
        batch = density.draw_batch(self.rng)
        value, self.gradient = density.value_and_gradient(self.position, batch)
        if not -math.inf < value < min(ceiling, self.ceiling) or escaped(self.position):
            raise ConvergenceError(
                f"The chain diverged at step size {step:.3g}: the value reached {value:.3g}. Try a "
                "step ten times smaller (it must be under 2 / the largest curvature), or leave "
                "step unset to have it chosen. If it was unset, check that there is a prior, or "
                "use MALA, which also copes with weights that are bounded."
            )
        if window is not None:
            window.add(move, preconditioner.whiten_gradient(self.gradient))

    def gradient_noise(self, changes: list[Vector]) -> float:
        """Return the variance of a minibatch's gradient, from its changes between adjacent steps.

        The eigenvalues of its covariance C are averaged with themselves as weights, tr(C^2) /
        tr(C), so that a network's many idle directions do not hide the noisy ones.
        """
        if len(changes) < 2:
            return 0.0
        to_numpy = self.density.space.to_numpy
        whiten = self.preconditioner.whiten_gradient
        stacked = np.stack([to_numpy(whiten(change)) for change in changes]).astype(float)
        products = stacked @ stacked.T / 2
        trace = np.diag(products).mean()
        trace_of_square = np.mean(products[np.triu_indices(len(changes), 1)] ** 2)
        return float(trace_of_square / trace) if trace else 0.0

    def largest_curvature(self, distance: float) -> float:
        """Return an estimate of the whitened Hessian's largest eigenvalue at the position.

        It uses power iteration on differences of one batch's gradient. They start `distance` apart,
        and move towards one standard deviation.
        """
        density = self.density
        preconditioner = self.preconditioner
        batch = density.draw_batch(self.rng)
        here = density.value_and_gradient(self.position, batch)[1]
        direction = self.noise()
        found = []
        for _ in range(40):
            move = direction * (distance / math.sqrt(squared_norm(direction)))
            nearby = self.position + preconditioner.displacement(move)
            there = density.value_and_gradient(nearby, batch)[1]
            change = preconditioner.whiten_gradient(there - here)
            curvature = math.sqrt(squared_norm(change)) / distance
            if not 0 < curvature < math.inf:
                distance *= 10 if curvature == 0 else 0.1
                continue
            found.append(curvature)
            if len(found) == 6:
                break
            direction = change
            distance *= min(max((density.gamma * curvature) ** -0.5 / distance, 0.03), 30) ** 0.7
        return max(found[-2:], default=1.0)


def _warm_up(walker: _Walker, warmup: int) -> float:
    """Return the step size, after learning the preconditioner as the step falls to an accurate one.

    The variance is too large by about step * (curvature + gamma * gradient noise) / 2.
    """
    gamma = walker.density.gamma
    taken = 0
    curvature = walker.largest_curvature(1e-3)
    noise = 0.0
    for steps, ridge in windows(warmup):
        accurate = 2 * _EXCESS_VARIANCE / (curvature + gamma * noise)
        # Long steps first, as in gradient descent, carry the chain in from a distant start.
        cooled = 1.0 if ridge is None else min(max(2.5 * taken / warmup - 0.75, 0.0), 1.0)
        step = (_STABLE / curvature) ** (1 - cooled) * accurate**cooled
        window, changes, shortened = _run_window(walker, step, steps)
        taken += steps
        if ridge is None:
            curvature /= shortened
        else:
            walker.preconditioner = window.improved(gamma, ridge)
            # The window made the average curvature one, however flat this spot may be.
            curvature = max(walker.largest_curvature(gamma**-0.5), 1.0)
        noise = walker.gradient_noise(changes)
    return 2 * _EXCESS_VARIANCE / (curvature + gamma * noise)


def _run_window(walker: _Walker, step: float, steps: int) -> tuple[Window, list[Vector], float]:
    """Return the window, some changes of the gradient, and the factor by which the step was cut.

    It takes the steps, and starts again with shorter ones if the chain diverges.
    """
    density = walker.density
    origin = (walker.position, walker.gradient)
    shortened = 1.0
    values = [
        density.value_and_gradient(walker.position, density.draw_batch(walker.rng))[0]
        for _ in range(5)
    ]
    # A steep wall can throw the chain far into a flat tail, from which it would never return.
    ceiling = max(values) + 5 * np.ptp(values) + (10 + 2 * len(walker.position)) / density.gamma
    while True:
        last_try = shortened <= 0.25**_RETRIES
        window = Window(walker.preconditioner)
        changes = []
        try:
            for index in range(steps):
                previous = walker.gradient
                walker.take_step(step * shortened, window, math.inf if last_try else ceiling)
                # Adjacent changes share a batch, so at least every other one is passed over.
                if index % max(2, steps // _CHANGES_KEPT) == 0:
                    changes.append(walker.gradient - previous)
        except ConvergenceError:
            if last_try:
                raise
            walker.position, walker.gradient = origin
            shortened = shortened / 4
        else:
            return window, changes, shortened
