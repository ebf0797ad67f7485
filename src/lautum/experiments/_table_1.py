"""Table 1 for logistic regression, and the shift at which each learner loses to target-only."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from lautum import gibbs, theory
from lautum.experiments.results import Curve, Estimate, Panel, Run, average
from lautum.gibbs.arguments import Pair
from lautum.support.arrays import Array
from lautum.theory.asymptotics import Asymptotics

_LEARNERS = ("target only", "weighted", "two-stage")
_POINTS = np.array([(1.0, *corner) for corner in itertools.product((-1, 0, 1), repeat=3)])
_WEIGHTS = np.array([0.2, 0.8, -0.6, 0.4])  # the target's, intercept first
_DIRECTION = np.array([3, 1, 1, 1]) / math.sqrt(12)  # in which the source's move
_SHARED = [1, 2, 3]
_ROWS = [150, 300, 600]
_SOURCE_MULTIPLE = 5  # n / m
_ALPHA = 1 / (1 + _SOURCE_MULTIPLE)


class _Fits(NamedTuple):
    """Simulated ERM fits: arrays of shape (repeats, shifts), and (repeats, shifts, weights)."""

    gaps: Array
    excess_risks: Array
    weights: Array


def panels(run: Run) -> list[Panel]:
    """Return three panels against the target's rows, and three against the source's shift."""
    simulated = {learner: {m: _simulate(learner, m, run) for m in _ROWS} for learner in _LEARNERS}
    middle = _ROWS[1]
    gaps = []
    unshifted = []
    biases = []
    variances = []
    risks = []
    limits = []
    for learner, by_rows in simulated.items():
        alike = [_asymptotics(learner, m, 0) for m in _ROWS]
        gap = [average(by_rows[m].gaps[:, 0]) for m in _ROWS]
        risk = [average(by_rows[m].excess_risks[:, 0]) for m in _ROWS]
        gaps.append(Curve(learner, [one.generalization_error for one in alike], gap))
        unshifted.append(Curve(learner, [one.variance_term for one in alike], risk))
        shifted = [_asymptotics(learner, middle, shift) for shift in _shifts(middle)]
        bias, variance = _simulated_terms(by_rows[middle].weights)
        total = [average(column) for column in by_rows[middle].excess_risks.T]
        biases.append(Curve(learner, [one.bias_term for one in shifted], bias))
        variances.append(Curve(learner, [one.variance_term for one in shifted], variance))
        risks.append(Curve(learner, [one.excess_risk for one in shifted], total))
        if learner != "target only":
            alone = simulated["target only"]
            found = [_simulated_break_even(_shifts(m), by_rows[m], alone[m], run) for m in _ROWS]
            limits.append(Curve(learner, [_break_even(learner, m) for m in _ROWS], found))
    rows = f"target rows, m (n = {_SOURCE_MULTIPLE}m)"
    shift = "source's shift"
    against_rows = [
        ("No shift: d/m, d/(m+n), d_c/m", "generalization error", gaps),
        ("No shift: the variance term", "excess risk", unshifted),
        ("Where each stops beating target only", shift, limits),
    ]
    against_shift = [
        (f"Bias at m = {middle}", "bias term", biases),
        (f"Variance at m = {middle}", "variance term", variances),
        (f"Bias + variance at m = {middle}", "excess risk", risks),
    ]
    return [
        *(Panel(title, rows, y, _ROWS, curves, "log", "log") for title, y, curves in against_rows),
        *(Panel(title, shift, y, _shifts(middle), curves) for title, y, curves in against_shift),
    ]


def _shifts(m: int) -> list[float]:
    """Return seven shifts that span both learners' break-even points, which fall as 1 / sqrt(m)."""
    return [step * 2 / math.sqrt(m) for step in range(7)]


def _probabilities(shift: float) -> Array:
    """Return P(y = 1) at each of the points, for weights moved by `shift`."""
    return np.asarray(expit(_POINTS @ (_WEIGHTS + shift * _DIRECTION)))


def _law(shift: float) -> tuple[Array, Array, Array]:
    """Return the law of a row at this shift, as (X, y, probabilities)."""
    ones = _probabilities(shift)
    size = len(_POINTS)
    return np.vstack([_POINTS, _POINTS]), np.repeat([1, 0], size), np.r_[ones, 1 - ones] / size


def _asymptotics(learner: str, m: int, shift: float) -> Asymptotics:
    """Return the learner's asymptotic error and risk terms, at m target rows and this shift."""
    target = _law(0)
    source = _law(shift)
    n = _SOURCE_MULTIPLE * m
    if learner == "two-stage":
        return theory.asymptotic_two_stage(
            target, source=source, loss="logistic", shared=_SHARED, m=m, n=n
        )
    alpha = _ALPHA if learner == "weighted" else 1
    return theory.asymptotic_weighted(target, source=source, loss="logistic", alpha=alpha, m=m, n=n)


def _break_even(learner: str, m: int) -> float:
    """Return the shift at which the learner's asymptotic excess risk equals target-only's."""
    alone = _asymptotics("target only", m, 0).excess_risk
    return float(brentq(lambda s: _asymptotics(learner, m, s).excess_risk - alone, 0, 2, xtol=1e-6))


def _simulate(learner: str, m: int, run: Run) -> _Fits:
    """Return the learner's ERM fits to simulated data, at m target rows and each shift."""
    # Target-only needs one fit for all the shifts, and is the noisiest, so it gets more repeats.
    alone = learner == "target only"
    repeats = run.repeats(1200 if alone else 160)
    shifts = _shifts(m)
    size = repeats, len(shifts)
    fits = _Fits(np.empty(size), np.empty(size), np.empty((*size, len(_WEIGHTS))))
    for repeat in run.track(range(repeats), 1 / (len(_ROWS) * len(_LEARNERS))):
        X, y = target = _sampler(m, run)(0)
        if alone:
            posteriors = [gibbs.posterior(target, loss="logistic", gamma=math.inf)]
        else:
            source = _sampler(_SOURCE_MULTIPLE * m, run)
            posteriors = [_fit_with_source(learner, target, source(shift)) for shift in shifts]
        risks = np.array([_risk(posterior.mode) for posterior in posteriors])
        # The gap of the true weights has mean zero, and is most of the noise.
        noise = _risk(_WEIGHTS) - np.logaddexp(0, (1 - 2 * y) * (X @ _WEIGHTS)).mean()
        fits.gaps[repeat] = risks - [posterior.train_loss for posterior in posteriors] - noise
        fits.excess_risks[repeat] = risks - _risk(_WEIGHTS)
        fits.weights[repeat] = [posterior.mode for posterior in posteriors]
    return fits


def _simulated_terms(weights: Array) -> tuple[list[Estimate], list[Estimate]]:
    """Return the bias term and the variance term of the excess risk, at each shift.

    They come from pairs of independent fits, whose errors share the bias alone.
    """
    hessian = _POINTS.T * (_probabilities(0) * (1 - _probabilities(0))) @ _POINTS / len(_POINTS)
    errors = (weights - _WEIGHTS) @ np.linalg.cholesky(hessian)
    pairs = len(weights) // 2
    one = errors[:pairs]
    other = errors[-pairs:]
    biases = (one * other).sum(axis=2) / 2
    variances = ((one - other) ** 2).sum(axis=2) / 4
    return [average(column) for column in biases.T], [average(column) for column in variances.T]


def _sampler(rows: int, run: Run) -> Callable[[float], tuple[Array, Array]]:
    """Return a function from a shift to a data set (X, y).

    It uses common random numbers, so that a repeat's curve is smooth.
    """
    points = run.rng.integers(len(_POINTS), size=rows)
    uniforms = run.rng.random(rows)
    return lambda shift: (_POINTS[points], uniforms < _probabilities(shift)[points])


def _fit_with_source(learner: str, target: Pair, source: Pair) -> gibbs.Posterior:
    """Return the weighted or the two-stage learner's ERM fit."""
    if learner == "weighted":
        return gibbs.weighted(target, source=source, loss="logistic", alpha=_ALPHA, gamma=math.inf)
    return gibbs.two_stage(target, source=source, loss="logistic", shared=_SHARED, gamma=math.inf)


def _risk(weights: Array) -> float:
    """Return the weights' exact logistic risk on the target."""
    raw = _POINTS @ weights
    return float((np.logaddexp(0, raw) - _probabilities(0) * raw).mean())


def _simulated_break_even(shifts: list[float], fits: _Fits, alone: _Fits, run: Run) -> Estimate:
    """Return the shift at which the two mean risks cross, with a bootstrap standard error.

    It is interpolated in shift^2.
    """

    def crossing(risks: Array, baseline: Array) -> float:
        """Return the shift at which the mean of `risks` reaches the mean of `baseline`."""
        rising = np.maximum.accumulate(risks.mean(axis=0))
        return math.sqrt(np.interp(baseline.mean(), rising, np.square(shifts)))

    both = fits.excess_risks, alone.excess_risks
    resampled = [crossing(*(run.rng.choice(rows, len(rows)) for rows in both)) for _ in range(300)]
    return Estimate(crossing(*both), float(np.std(resampled)))
