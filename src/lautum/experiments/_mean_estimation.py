"""Section 4.2 and Remark 2: the source's shift moves the excess risk, and not the gap."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lautum.experiments.problems.mean import LEARNERS, MeanProblem
from lautum.experiments.results import Curve, Panel, Run

_SWEEPS: dict[str, tuple[str, Sequence[Any], str]] = {
    "m": ("target rows, m", [2, 5, 10, 20, 50, 100, 200], "log"),
    "n": ("source rows, n", [2, 5, 10, 20, 50, 100, 200], "log"),
    "alpha": ("alpha", [step / 10 for step in range(11)], "linear"),
    "shift": ("source's shift", [step / 10 for step in range(9)], "linear"),
}


def panels(run: Run) -> list[Panel]:
    """Return a panel of generalization error for each sweep, then one of excess risk for each."""
    top = []
    bottom = []
    for name, (label, values, scale) in run.track(list(_SWEEPS.items())):
        problems = [replace(MeanProblem(), **{name: value}) for value in values]
        gaps = []
        risks = []
        for learner in LEARNERS:
            exact = [problem.exact(learner) for problem in problems]
            gap, risk, _ = zip(*(p.simulated(learner, run) for p in problems), strict=True)
            gaps.append(Curve(learner, [one.generalization_error for one in exact], gap))
            risks.append(Curve(learner, [one.excess_risk for one in exact], risk))
        title = f"Against {name}"
        top.append(Panel(title, label, "generalization error", values, gaps, scale, scale))
        bottom.append(Panel(title, label, "excess risk", values, risks, scale, scale))
    return top + bottom
