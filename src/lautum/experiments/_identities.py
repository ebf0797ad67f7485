"""Theorems 1, 2, 6 and 7 and Proposition 3: information on one side, and risks on the other."""

import numpy as np

from lautum import theory
from lautum.experiments.problems.finite import LOSS, FiniteProblem
from lautum.experiments.results import Curve, Panel, Run
from lautum.support.arrays import Array

_GAMMAS = np.geomspace(0.1, 1000, 13).tolist()


def panels(run: Run) -> list[Panel]:
    problems = [FiniteProblem(gamma) for gamma in _GAMMAS]
    flat = LOSS.reshape(-1, 3)
    weighted = [problem.simulated_gaps(flat, run) for problem in run.track(problems, 0.2)]
    two_stage = [problem.simulated_gaps(LOSS, run) for problem in run.track(problems, 0.2)]

    def information(loss: Array, name: str) -> list[float]:
        return [problem.exact(loss).identities[name].from_information for problem in problems]

    gaps = [
        Curve("weighted (Theorem 1)", information(flat, "Theorem 1"), [t for t, _ in weighted]),
        Curve("two-stage (Theorem 2)", information(LOSS, "Theorem 2"), [t for t, _ in two_stage]),
        Curve(
            "weighted, on the source",
            information(flat, "Theorem 1, source side"),
            [s for _, s in weighted],
        ),
    ]
    worst = [_worst_differences(gamma, run) for gamma in run.track(_GAMMAS, 0.6)]
    differences = [Curve(name, [at[name] for at in worst]) for name in worst[0]]
    return [
        Panel(
            "Information against a simulated gap",
            "gamma",
            "generalization error",
            _GAMMAS,
            gaps,
            "log",
        ),
        Panel(
            "The two sides, on random problems with dependent rows",
            "gamma",
            "largest difference",
            _GAMMAS,
            differences,
            "log",
            "log",
        ),
    ]


def _worst_differences(gamma: float, run: Run) -> dict[str, float]:
    rng, worst = run.rng, dict[str, float]()
    for _ in range(run.repeats(40)):
        law = theory.FiniteLaw(
            theory.DependentRows(rng.dirichlet(np.ones(27)).reshape(3, 3, 3)),
            source=theory.DependentRows(rng.dirichlet(np.ones(9)).reshape(3, 3)),
        )
        loss, alpha = rng.random((2, 3, 3)), rng.uniform(0.05, 0.95)
        weighted = theory.finite_weighted(loss.reshape(-1, 3), law, alpha=alpha, gamma=gamma)
        two_stage = theory.finite_two_stage(loss, law, gamma=gamma, source_gamma=gamma)
        for name, (left, right) in (weighted.identities | two_stage.identities).items():
            worst[name] = max(worst.get(name, 0.0), abs(left - right))
    return worst
