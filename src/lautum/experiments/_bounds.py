"""Theorems 3, 4, 5 and 8, Table 2 and the individual-sample bound, above the exact error."""

import math

import numpy as np

from lautum import theory
from lautum.experiments.problems.finite import ALPHA, LOSS, FiniteProblem
from lautum.experiments.problems.mean import MeanProblem
from lautum.experiments.results import Curve, Panel, Run
from lautum.support.arrays import Array

_ROWS = [2, 4, 8, 16, 32, 64]
_ERROR = "generalization error"
_TARGET_ROWS = "target rows, m"


def panels(run: Run) -> list[Panel]:
    """Return four panels of bounds above the true generalization error."""
    return [panel(run) for panel in run.track([_weighted, _two_stage, _other_tails, _mean])]


def _weighted(run: Run) -> Panel:
    """Return the panel of the weighted learner's error and bounds, against m."""
    curves = _sub_gaussian([FiniteProblem(8, m=m) for m in _ROWS], LOSS.reshape(-1, 3), run)
    return Panel("Weighted learner, gamma = 8", _TARGET_ROWS, _ERROR, _ROWS, curves, "log", "log")


def _two_stage(run: Run) -> Panel:
    """Return the panel of the two-stage learner's error and bounds, against gamma."""
    gammas = np.geomspace(0.5, 256, 10).tolist()
    curves = _sub_gaussian([FiniteProblem(gamma) for gamma in gammas], LOSS, run)
    return Panel("Two-stage learner, m = 5", "gamma", _ERROR, gammas, curves, "log", "log")


def _sub_gaussian(problems: list[FiniteProblem], loss: Array, run: Run) -> list[Curve]:
    """Return the curves of the true error and three sub-Gaussian bounds, a point a problem."""
    exact = [problem.exact(loss) for problem in problems]
    simulated = [problem.simulated_gaps(loss, run)[0] for problem in problems]
    tightest = [one.gibbs_bound(lautum_ratio=one.lautum / one.mutual) for one in exact]
    return [
        Curve("true error", [one.generalization_error for one in exact], simulated),
        Curve("Theorem 3", [one.information_bound() for one in exact]),
        Curve("Theorems 4 and 5, C = 0", [one.gibbs_bound() for one in exact]),
        Curve("Theorems 4 and 5, C = L / I", tightest),
    ]


def _other_tails(run: Run) -> Panel:
    """Return the panel of bounds for a rare large loss, whose range says less than its variance."""
    loss = np.array([[0, 1, 8.0], [1, 0, 0], [0.6, 0.5, 1]])
    target = (0.6, 0.38, 0.02)
    gamma = 1.0
    rows = [6, 10, 16, 25, 40, 64, 100]
    problems = [FiniteProblem(gamma, m=m, target=target) for m in rows]
    exact = [problem.exact(loss) for problem in problems]
    centred = loss - (loss @ target)[:, None]
    variance = float((centred**2 @ target).max())
    reach = float(np.abs(centred).max())

    def psi(point: float) -> float:
        """Return the largest centred cumulant function over the hypotheses and the two signs."""
        exponents = np.log(target) + point * np.vstack([centred, -centred])
        return float(np.logaddexp.reduce(exponents, axis=1).max())

    def gibbs_bounds(tail: theory.SubGamma | theory.SubExponential) -> list[float]:
        return [theory.gibbs_bound(tail, gamma=gamma, alpha=ALPHA, m=m) for m in rows]

    own_cumulant = [
        theory.information_bound(theory.Cumulant(psi), mutual=one.mutual, m=m)
        for one, m in zip(exact, rows, strict=True)
    ]
    simulated = [problem.simulated_gaps(loss, run)[0] for problem in problems]
    # Both tails follow from Bernstein's inequality for a variable within `reach` of its mean.
    sub_exponential = theory.SubExponential(2 * (math.e - 2) * variance, scale=reach)
    curves = [
        Curve("true error", [one.generalization_error for one in exact], simulated),
        Curve("Theorem 8, exact psi", own_cumulant),
        Curve("Theorems 4 and 5, C = 0", [one.gibbs_bound() for one in exact]),
        Curve("Table 2, sub-exponential", gibbs_bounds(sub_exponential)),
        Curve("Table 2, sub-gamma", gibbs_bounds(theory.SubGamma(variance, scale=reach / 3))),
    ]
    return Panel("A rare large loss", _TARGET_ROWS, _ERROR, rows, curves, "log", "log")


def _mean(run: Run) -> Panel:
    """Return the panel of mean estimation's error and individual-sample bound, against m."""
    rows = [3, 10, 30, 100, 300, 1000]
    problems = [MeanProblem(m=m) for m in rows]
    exact = [problem.exact("target only") for problem in problems]
    simulated = [problem.simulated("target only", run).generalization_error for problem in problems]
    curves = [
        Curve("true error", [one.generalization_error for one in exact], simulated),
        Curve("individual-sample bound", [one.individual_sample_bound() for one in exact]),
    ]
    title = "Mean estimation: 1 / m against 1 / sqrt(m)"
    return Panel(title, _TARGET_ROWS, _ERROR, rows, curves, "log", "log")
