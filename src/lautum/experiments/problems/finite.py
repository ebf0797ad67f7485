"""The small finite problem of the identities and the bounds, and its learners simulated."""

from dataclasses import dataclass

import numpy as np

from lautum import theory
from lautum.experiments.results import Estimate, Run, average
from lautum.support.arrays import Array
from lautum.theory.finite import FiniteAnalysis

# loss[shared part, head, symbol]. The weighted learner chooses among all six pairs.
LOSS = np.array(
    [
        [[0.0, 1.0, 0.6], [1.0, 0.1, 0.5], [0.6, 0.7, 0.0]],
        [[0.1, 0.9, 0.3], [0.9, 0.0, 0.8], [0.3, 0.4, 0.9]],
    ]
)
ALPHA = 0.6


@dataclass(frozen=True)
class FiniteProblem:
    """Uniform priors, and one gamma for both stages."""

    gamma: float
    m: int = 5
    n: int = 8
    target: tuple[float, ...] = (0.35, 0.4, 0.25)
    source: tuple[float, ...] = (0.5, 0.3, 0.2)

    def exact(self, loss: Array) -> FiniteAnalysis:
        """Return the exact analysis: two-stage if the loss has three axes, else weighted."""
        law = theory.FiniteLaw(
            theory.IIDRows(self.target, rows=self.m),
            source=theory.IIDRows(self.source, rows=self.n),
        )
        if loss.ndim == 3:
            return theory.finite_two_stage(loss, law, gamma=self.gamma, source_gamma=self.gamma)
        return theory.finite_weighted(loss, law, gamma=self.gamma, alpha=ALPHA)

    def simulated_gaps(self, loss: Array, run: Run) -> tuple[Estimate, Estimate]:
        """Return the same learner's simulated generalization error on the target and the source."""
        repeats = run.repeats(100_000)
        target = run.rng.multinomial(self.m, self.target, repeats) / self.m
        source = run.rng.multinomial(self.n, self.source, repeats) / self.n
        on_target, on_source = self.gaps(loss, target, source, run)
        return average(on_target), average(on_source)

    def gaps(self, loss: Array, target: Array, source: Array, run: Run) -> tuple[Array, Array]:
        """Return a Gibbs draw's generalization gaps on the target and the source, each (repeats,).

        `target` and `source` hold each symbol's share of each data set, (repeats, symbols).
        """
        repeats = len(target)
        table = loss.reshape(-1, loss.shape[-1])

        def draw(energy: Array) -> Array:
            """Return each repeat's Gibbs draw of a hypothesis, by the Gumbel-max trick."""
            return np.asarray((run.rng.gumbel(size=energy.shape) - self.gamma * energy).argmax(1))

        if loss.ndim == 3:
            shared = loss[draw(source @ table.T) // loss.shape[1]]
            chosen = shared[np.arange(repeats), draw(np.einsum("rcz,rz->rc", shared, target))]
        else:
            chosen = table[draw((ALPHA * target + (1 - ALPHA) * source) @ table.T)]
        on_target = self.target - target
        on_source = self.source - source
        return (chosen * on_target).sum(axis=1), (chosen * on_source).sum(axis=1)
