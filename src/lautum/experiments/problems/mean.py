"""The mean-estimation problem that three experiments vary, exact and simulated."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lautum import theory
from lautum.experiments.results import Estimate, Run, average
from lautum.support.arrays import Array
from lautum.theory.mean import MeanAnalysis

LEARNERS = ("target only", "weighted", "two-stage")
D = 4  # coordinates
SHARED = 3  # how many of them the two-stage learner shares


class Simulated(NamedTuple):
    generalization_error: Estimate
    excess_risk: Estimate
    first_bias: Estimate  # of the first coordinate, a shared one


@dataclass(frozen=True)
class MeanProblem:
    """Target rows N(0, I), source rows N(shift, source_variance I), and the prior N(0, I).

    The temperatures are the paper's at sigma^2 = 1: half the number of rows in each fit.
    """

    m: int = 10
    n: int = 40
    shift: float = 0.2
    source_variance: float = 1.0
    alpha: float | None = None  # m / (m + n) if not given
    erm: bool = False

    def exact(self, learner: str) -> MeanAnalysis:
        """Return the named learner's risks and informations, in closed form."""
        problem = theory.MeanEstimation(
            target_mean=np.zeros(D),
            target_variance=1,
            m=self.m,
            source_mean=self.shift,
            source_variance=self.source_variance,
            n=self.n,
        )
        if learner == "two-stage":
            return problem.two_stage(shared=range(SHARED), **self._settings(learner))
        return problem.weighted(**self._settings(learner))

    def simulated(self, learner: str, run: Run) -> Simulated:
        """Return the named learner's simulated generalization error, excess risk and bias."""
        # Coordinates are independent, so the repeats can stand side by side as one long vector.
        repeats = run.repeats(4000)
        target = run.rng.normal(size=(self.m, repeats * D))
        source = run.rng.normal(self.shift, self.source_variance**0.5, (self.n, repeats * D))
        settings = self._settings(learner)
        if learner == "two-stage":
            shared = np.arange(repeats * D) % D < SHARED
            law = theory.mean_two_stage_posterior(target, source=source, shared=shared, **settings)
        else:
            law = theory.mean_weighted_posterior(target, source=source, **settings)
        draw = run.rng.normal(law.mean, np.sqrt(law.variance))

        def by_repeat(values: Array) -> Array:
            """Return the sum over each repeat's coordinates, (repeats,)."""
            return np.asarray(values.reshape(repeats, D).sum(axis=1))

        gaps = by_repeat(1 + draw**2 - ((target - draw) ** 2).mean(axis=0))
        gaps_at_truth = by_repeat(1 - (target**2).mean(axis=0))
        return Simulated(
            average(gaps - gaps_at_truth), average(by_repeat(draw**2)), average(draw[::D])
        )

    def _settings(self, learner: str) -> dict[str, float]:
        """Return the named learner's keyword arguments: gamma, and alpha or source_gamma."""
        per_row = math.inf if self.erm else 0.5
        if learner == "two-stage":
            return {"gamma": per_row * self.m, "source_gamma": per_row * self.n}
        if learner == "weighted":
            alpha = self.m / (self.m + self.n) if self.alpha is None else self.alpha
            return {"gamma": per_row * (self.m + self.n), "alpha": alpha}
        return {"gamma": per_row * self.m}
