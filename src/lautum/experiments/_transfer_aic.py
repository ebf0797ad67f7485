"""Where the transfer AIC can be trusted: its penalty, and its choice, beside leave-one-out's.

Six weights with an intercept, and 400 source rows. Each repeat moves the source's weights by a
random amount, so that each learner is sometimes the best.
"""

import warnings
from collections import defaultdict

import numpy as np
from scipy.special import expit

from lautum import gibbs, theory
from lautum.experiments.results import Curve, Estimate, Panel, Run, average
from lautum.support.arrays import Array
from lautum.support.errors import ConvergenceError, LautumWarning

_WEIGHTS = np.array([0.2, 0.6, -0.6, 0.4, -0.4, 0.2])
_D = len(_WEIGHTS)
_SOURCE_ROWS = 400
_METHODS = ("transfer AIC", "leave-one-out")
_ROWS_PER_WEIGHT = {"squared": [2, 3, 5, 10, 20, 40], "logistic": [5, 7, 10, 20, 40]}
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(60)


def panels(run: Run) -> list[Panel]:
    """Return a panel of estimated / true gap for each loss, then one of excess risk for each."""
    top = []
    bottom = []
    label = "target rows for each weight"
    for loss, sizes in _ROWS_PER_WEIGHT.items():
        with warnings.catch_warnings():  # about too few rows, which is the point here
            warnings.simplefilter("ignore", LautumWarning)
            found = [_simulate(loss, size * _D, run) for size in run.track(sizes, 0.5)]
        shares = [
            Curve(name, simulation=[_ratio(at[f"{name} gap"], at["true gap"]) for at in found])
            for name in _METHODS
        ]
        shares.append(Curve("unbiased", [1.0] * len(sizes)))
        risks = [
            Curve(name, simulation=[average(at[name]) for at in found])
            for name in (*_METHODS, "best in hindsight")
        ]
        title = f"{loss.capitalize()} loss"
        top.append(
            Panel(f"{title}: target-only's gap", label, "estimate / truth", sizes, shares, "log")
        )
        bottom.append(
            Panel(f"{title}: the learner chosen", label, "excess risk", sizes, risks, "log", "log")
        )
    return top + bottom


def _simulate(loss: str, m: int, run: Run) -> dict[str, list[float]]:
    """Return lists over the repeats, by name: each choice's excess risk, and target-only's gaps."""
    rng = run.rng
    found = defaultdict(list)
    least = _risk(loss, _WEIGHTS)
    for _ in range(run.repeats(500 if loss == "squared" else 250)):
        shift = rng.normal(size=_D) * np.repeat(rng.uniform(0, [1, 0.4]), [1, _D - 1])
        X, y = target = _sample(loss, _WEIGHTS, m, rng)
        source = _sample(loss, _WEIGHTS + shift, _SOURCE_ROWS, rng)
        choice = theory.transfer_aic(target, source=source, shared=range(1, _D), loss=loss)
        risks = np.array([_risk(loss, one.posterior.mode) for one in choice.candidates])
        train = np.array([one.train_loss for one in choice.candidates])
        left_out = np.array([_left_out_gap(one.posterior) for one in choice.candidates])
        found["transfer AIC"].append(risks[0] - least)
        found["leave-one-out"].append(risks[np.argmin(train + left_out)] - least)
        found["best in hindsight"].append(risks.min() - least)

        raw = X @ _WEIGHTS
        own = (y - raw) ** 2 if loss == "squared" else np.logaddexp(0, raw) - y * raw
        noise = least - own.mean()  # the true weights' gap, which has mean zero
        for one, risk, gap in zip(choice.candidates, risks, left_out, strict=True):
            if one.strategy == "target_only" and np.isfinite(gap):
                found["true gap"].append(risk - one.train_loss - noise)
                found["transfer AIC gap"].append(one.generalization_error)
                found["leave-one-out gap"].append(gap)
    return found


def _left_out_gap(posterior: gibbs.Posterior) -> float:
    """Return the leave-one-out generalization error, or infinity if a refit fails."""
    try:
        return posterior.generalization_error()
    except ConvergenceError:  # the classes are separable without some row
        return np.inf


def _sample(loss: str, weights: Array, rows: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return a data set (X, y) from these true weights; X's first column is the intercept."""
    X = np.c_[np.ones(rows), rng.normal(size=(rows, _D - 1))]
    return X, rng.normal(X @ weights) if loss == "squared" else rng.logistic(X @ weights) > 0


def _risk(loss: str, weights: Array) -> float:
    """Return the weights' population risk on the target."""
    if loss == "squared":
        return 1 + float(((weights - _WEIGHTS) ** 2).sum())

    # The loss is log(1 + exp(raw)) - y raw, and each term needs one Gaussian integral.
    def mean(values: Array) -> float:
        """Return the mean under N(0, 1) of a function with these values at the nodes."""
        return float(np.average(values, weights=_NODE_WEIGHTS))

    length = np.linalg.norm(_WEIGHTS[1:])
    along_truth = weights[0] + weights[1:] @ _WEIGHTS[1:] / length * _NODES
    raw = weights[0] + np.linalg.norm(weights[1:]) * _NODES
    return mean(np.logaddexp(0, raw)) - mean(expit(_WEIGHTS[0] + length * _NODES) * along_truth)


def _ratio(estimates: list[float], truths: list[float]) -> Estimate:
    """Return the ratio of the two means, with its standard error by the delta method."""
    ratio = float(np.mean(estimates) / np.mean(truths))
    residuals = (np.array(estimates) - ratio * np.array(truths)) / np.mean(truths)
    return Estimate(ratio, average(residuals).standard_error)
