"""SGLD's draws widen with its step and its minibatches. MALA's do not, but it rejects more."""

import warnings
from collections.abc import Callable

import numpy as np
from scipy.special import expit

from lautum import gibbs, theory
from lautum.experiments.results import Curve, Estimate, Panel, Run, average
from lautum.gibbs import Chain
from lautum.support.arrays import Array
from lautum.support.errors import LautumWarning

_BATCHES = 25  # of consecutive draws, long enough to be nearly independent
_ROWS = 20
_BATCH_SIZE = 4


def panels(run: Run) -> list[Panel]:
    """Return one panel for a standard normal, and two for a logistic posterior."""
    with warnings.catch_warnings():  # about steps that are too long, which is the point here
        warnings.simplefilter("ignore", LautumWarning)
        return [_gaussian(run), *_logistic(run)]


def _draws(run: Run) -> int:
    """Return the length of a chain, which is a whole number of batches."""
    return _BATCHES * run.repeats(600)


def _batch_mean(values: Array) -> Estimate:
    """Return the mean of a chain's values, with its batch-means standard error."""
    return average(values.reshape(_BATCHES, -1).mean(axis=1))


def _gaussian(run: Run) -> Panel:
    """Return the panel of each sampler's variance on a standard normal, against the step."""
    steps = [0.1, 0.25, 0.5, 0.75, 1, 1.25, 1.5]

    def variance(sampler: Callable[..., Chain], step: float) -> Estimate:
        """Return the variance of the sampler's draws at this step, with its standard error."""
        chain = sampler(
            lambda w: (w @ w / 2, w),
            [0],
            step=step,
            draws=_draws(run),
            warmup=200,
            random_state=run.rng,
        )
        return _batch_mean(chain.draws**2)

    widened = [theory.sgld_covariance([[1]], gamma=1, step=step).item() for step in steps]
    curves = [
        Curve(
            "MALA", [1.0] * len(steps), [variance(gibbs.mala, s) for s in run.track(steps, 0.15)]
        ),
        Curve("SGLD", widened, [variance(gibbs.sgld, s) for s in run.track(steps, 0.1)]),
    ]
    return Panel("A standard normal", "step", "variance of the draws", steps, curves)


def _logistic(run: Run) -> list[Panel]:
    """Return the panels of training loss and of mean squared jump, against the step.

    The density is the Bayes posterior of two logistic weights under the prior N(0, 4 I), which is
    skewed.
    """
    steps = [1, 2, 4, 8, 16]
    prior_variance = 4.0
    X = run.rng.normal(size=(_ROWS, 2))
    signed = X * np.where(run.rng.logistic(X @ [2, -1]) > 0, -1, 1)[:, None]

    def losses(weights: Array) -> Array:
        """Return each row's logistic loss at each pair of weights, (pairs, rows)."""
        return np.asarray(np.logaddexp(0, weights @ signed.T))

    def value_and_gradient(w: Array, batch: Array | None = None) -> tuple[float, Array]:
        rows = signed if batch is None else signed[batch]
        raw = rows @ w
        penalty_gradient = w / (_ROWS * prior_variance)
        value = np.logaddexp(0, raw).sum() / len(rows) + penalty_gradient @ w / 2
        return value, expit(raw) @ rows / len(rows) + penalty_gradient

    axis = np.linspace(-14, 14, 201)
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    prior = np.exp(-(grid**2).sum(axis=1) / (2 * prior_variance))
    exact = theory.finite_posterior(
        losses(grid), range(_ROWS), gamma=_ROWS, prior=prior / prior.sum()
    )

    samplers: dict[str, tuple[Callable[..., Chain], dict[str, int]]] = {
        "MALA": (gibbs.mala, {}),
        "SGLD": (gibbs.sgld, {}),
        f"SGLD, batches of {_BATCH_SIZE}": (gibbs.sgld, {"rows": _ROWS, "batch_size": _BATCH_SIZE}),
    }
    train_losses = []
    speeds = []
    for label, (sampler, batches) in samplers.items():
        options = {"gamma": _ROWS, "draws": _draws(run), "warmup": 200, "random_state": run.rng}
        chains = [
            sampler(value_and_gradient, [0, 0], step=step, **options, **batches)
            for step in run.track(steps, 0.25)
        ]
        formula = [exact.expected_loss()] * len(steps) if label == "MALA" else None
        found = [_batch_mean(losses(chain.draws).mean(axis=1)) for chain in chains]
        train_losses.append(Curve(label, formula, found))
        jumps = [
            (np.diff(chain.draws, axis=0, prepend=chain.draws[:1]) ** 2).sum(1) for chain in chains
        ]
        speeds.append(Curve(label, simulation=[_batch_mean(jump) for jump in jumps]))
    return [
        Panel(
            "A logistic posterior", "step", "training loss of a draw", steps, train_losses, "log"
        ),
        Panel("How fast each moves", "step", "mean squared jump", steps, speeds, "log", "log"),
    ]
