"""Section 5.2's example: equal means and a far narrower source.

The KL divergence between the two laws is large, and yet transfer lowers the risk.
"""

import math

import numpy as np

from lautum.experiments.problems.mean import LEARNERS, D, MeanProblem
from lautum.experiments.results import Curve, Estimate, Panel, Run, average

_VARIANCES = np.geomspace(1e-4, 1, 9).tolist()


def panels(run: Run) -> list[Panel]:
    """Return the panels of KL divergence, bias and excess risk, against the source's variance."""
    problems = [MeanProblem(m=50, n=200, shift=0, source_variance=v, erm=True) for v in _VARIANCES]
    biases = []
    risks = []
    for learner in run.track(LEARNERS):
        exact = [problem.exact(learner) for problem in problems]
        _, risk, bias = zip(*(p.simulated(learner, run) for p in problems), strict=True)
        biases.append(Curve(learner, [float(one.bias[0]) for one in exact], bias))
        risks.append(Curve(learner, [one.excess_risk for one in exact], risk))
    divergences = [
        _divergence("KL(target || source)", [1 / v for v in _VARIANCES], run),
        _divergence("KL(source || target)", _VARIANCES, run),
    ]
    label = "source variance / target variance"
    return [
        Panel(
            "The laws part", label, "KL divergence (nats)", _VARIANCES, divergences, "log", "symlog"
        ),
        Panel("The bias stays zero", label, "bias of a shared weight", _VARIANCES, biases, "log"),
        Panel("Borrowing wins", label, "excess risk", _VARIANCES, risks, "log"),
    ]


def _divergence(label: str, ratios: list[float], run: Run) -> Curve:
    """Return the curve of KL(N(0, ratio I) || N(0, I)), exact and simulated, along `ratios`."""

    def simulated(ratio: float) -> Estimate:
        """Return the Monte Carlo estimate of the divergence at this variance ratio."""
        squares = run.rng.chisquare(D, run.repeats(4000))
        return average((squares * (ratio - 1) - D * math.log(ratio)) / 2)

    exact = [D * (ratio - 1 - math.log(ratio)) / 2 for ratio in ratios]
    return Curve(label, exact, [simulated(ratio) for ratio in ratios])
