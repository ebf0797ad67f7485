"""Theorems 1 and 2 and Proposition 3: information on one side, and risks on the other."""

import itertools

import numpy as np

from lautum import theory
from lautum.experiments.problems.finite import ALPHA, LOSS, FiniteProblem
from lautum.experiments.results import Curve, Panel, Run, average
from lautum.support.arrays import Array

_GAMMAS = np.geomspace(0.1, 1000, 13).tolist()


def panels(run: Run) -> list[Panel]:
    """Return the panels for independent and for dependent data sets."""
    return [_independent_sets(run), _copied_rows(run)]


def _independent_sets(run: Run) -> Panel:
    """Return the panel of Theorems 1 and 2 beside simulated errors, against gamma."""
    problems = [FiniteProblem(gamma) for gamma in _GAMMAS]
    flat = LOSS.reshape(-1, 3)
    weighted = [problem.simulated_gaps(flat, run) for problem in run.track(problems, 0.35)]
    two_stage = [problem.simulated_gaps(LOSS, run) for problem in run.track(problems, 0.35)]

    def information(loss: Array, name: str) -> list[float]:
        """Return the information side of the named theorem, at each gamma."""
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
    return Panel("Independent sets", "gamma", "generalization error", _GAMMAS, gaps, "log")


def _copied_rows(run: Run) -> Panel:
    """Return the panel for target rows that may copy source rows, as only Proposition 3 allows."""
    chances = [step / 10 for step in range(10)]
    rows = 3
    flat = LOSS.reshape(-1, 3)
    law = FiniteProblem.target
    problem = FiniteProblem(8, m=rows, n=rows, source=law)
    symbols = np.array(list(itertools.product(range(3), repeat=2 * rows)))
    sources = symbols[:, :rows]
    targets = symbols[:, rows:]
    exact = []
    on_target = []
    on_both = []
    for chance in run.track(chances, 0.3):
        given_source = chance * (targets == sources) + (1 - chance) * np.take(law, targets)
        joint = (np.take(law, sources) * given_source).prod(axis=1)
        sets = theory.FiniteLaw.dependent_sets(joint.reshape((3,) * 2 * rows), n=rows)
        exact.append(theory.finite_weighted(flat, sets, alpha=ALPHA, gamma=problem.gamma))
        drawn = run.rng.choice(len(joint), run.repeats(100_000), p=joint)
        target, source = (np.eye(3)[part[drawn]].mean(axis=1) for part in (targets, sources))
        gap, source_gap = problem.gaps(flat, target, source, run)
        on_target.append(average(gap))
        on_both.append(average(ALPHA * gap + (1 - ALPHA) * source_gap))
    together = [one.identities["Proposition 3"].from_information for one in exact]
    curves = [
        Curve("weighted (Theorem 1)", [one.iskl / (problem.gamma * ALPHA) for one in exact]),
        Curve("weighted, its true error", simulation=on_target),
        Curve("both errors (Proposition 3)", together, on_both),
    ]
    label = "chance that a target row copies a source row"
    return Panel("Dependent sets: Theorem 1 fails", label, "generalization error", chances, curves)
