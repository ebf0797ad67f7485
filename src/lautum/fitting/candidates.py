"""A candidate: one Gibbs posterior over a linear head, and what the target's rows say of it.

Every candidate is a Gaussian prior on the weights of the same stacked features, so an average of
candidates is again one set of weights. Prior variances are in units of the noise variance, which
is integrated out.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from lautum.engine.curvature import should_be_rough
from lautum.engine.design import Block, Design
from lautum.engine.left_out import leave_out
from lautum.engine.solve import Head, Problem, solve
from lautum.outcomes import Outcome
from lautum.outcomes.baseline import Baseline
from lautum.rows import Folds, Rows
from lautum.support.arrays import Array

_KEPT_NUMBERS = 100_000
_TOLERANCE = 3e-2  # on a Newton step in the raw prediction; the error left is about its square


@dataclass(frozen=True)
class Part:
    """Directions in which a head may leave its prior mean."""

    block: Block  # the target's rows, along those directions
    lift: Callable[[Array], Array]  # from steps along them to weights on the stacked features

    @cached_property
    def spread(self) -> float:
        """Return the root mean square of the prediction when each step is standard normal."""
        return float(np.linalg.norm(self.block.features) / np.sqrt(len(self.block.features)))


@dataclass(frozen=True)
class Candidate:
    """A Gaussian prior on the weights of the stacked features, and its prior mass."""

    strategy: str
    mean: Array  # (stacked features, outputs)
    parts: tuple[tuple[Part, float | Array], ...]  # with prior deviations; the intercept first
    mass: float = 1.0  # prior mass, beside the other candidates of its strategy
    own_intercept: bool = True
    source_weight: float = np.nan
    source: int | None = None  # the one source that it borrows from; None for all of them
    trust: float = 1.0  # multiplies its mass, after the strategy's has been shared out
    random_effects: bool = False  # whether its prior was learned from the sources

    @property
    def intercept_sd(self) -> float:
        """Return the intercept's prior standard deviation."""
        return float(self.parts[0][1])

    def design(self) -> Design:
        """Return the design matrix in which the prior is standard normal."""
        parts = [(part.block, scale) for part, scale in self.parts]
        return Design(parts, rough=should_be_rough(len(parts[0][0].features), *self.mean.shape))

    def lifted(self, steps: Array) -> Array:
        """Return the engine's weights, (width, ...), as weights on the stacked features."""
        lifted = np.zeros((len(self.mean), *steps.shape[1:]))
        start = 0
        for part, scale in self.parts:
            end = start + part.block.features.shape[1]
            flat = (steps[start:end].reshape(end - start, lifted[0].size).T * scale).T
            lifted += part.lift(flat).reshape(lifted.shape)
            start = end
        return lifted


@dataclass(frozen=True)
class Target:
    """The target's labelled rows, as every candidate is fitted to them."""

    outcome: Outcome
    rows: Rows  # of stacked features, the first being the constant 1; groups are numbered from 0
    worth: Array  # of each row, beside an independent one

    def __len__(self) -> int:
        return len(self.rows)

    def with_parameters_given(self, scores: Array, borrowed: Baseline | None) -> "Target":
        """Return it with the outcome's extra parameters fitted at these raw predictions."""
        outcome = self.outcome.fitted_given(self.rows, scores, self.worth, borrowed)
        return Target(outcome, outcome.placed(self.rows), self.worth)

    @cached_property
    def least_losses(self) -> Array:
        """Return each row's loss under a perfect fit."""
        return self.outcome.loss.least_value(self.outcome.loss.read(self.rows.y))

    def log_evidence(self, energy: Array, log_det: Array, rows: Array) -> tuple[Array, Array]:
        """Return the log marginal likelihood, up to a shared constant, and the dispersion.

        `energy` is counted from a perfect fit, so it is half the penalised deviance.
        """
        return self.outcome.noise_model.target_evidence(2 * energy, log_det, rows, self.rows.labels)


@dataclass(frozen=True)
class Omission:
    """A candidate's results when each fold in turn is left out."""

    energy: Array  # (folds,): half the penalised deviance
    log_evidence: Array  # (folds,)
    log_det: Array  # (folds,)
    dispersion: Array  # (folds,)
    raw: Array  # (rows of the folds, outputs), without the offset
    variance: Array  # (rows of the folds,): of the first output, at unit dispersion
    widening: float


@dataclass(frozen=True)
class Fitted:
    """A candidate's posterior mode, its marginal likelihood and its left-out results."""

    candidate: Candidate
    intercept_shift: Array  # (outputs,): added to the intercept of the candidate's mean
    in_rows: bool  # as its head's
    raw: Array  # (rows, outputs), without the offset
    energy: float
    log_evidence: float
    log_det: float
    dispersion: float
    without: Omission  # each group; results a row are in the target's order
    gap: float  # the left-out less the fitted loss, summed over the weighted rows
    state: Array = field(repr=False)
    kept_head: Head | None = field(repr=False)

    @property
    def weights(self) -> Array:
        """Return the mode, (stacked features, outputs). It can be too large to keep."""
        mode = self.candidate.design().transpose_times(self.state) if self.in_rows else self.state
        weights = self.candidate.mean + self.candidate.lifted(mode)
        weights[0] += self.intercept_shift
        return weights

    @property
    def iskl(self) -> float:
        """Return the symmetrized KL information, which by Theorem 1 is a posterior draw's gap."""
        return self.gap / self.dispersion + self.without.widening

    def head(self, target: "Target") -> Head:
        """Return the solved head. A large one is solved again, as all would not fit in memory."""
        return self.kept_head or solve_candidate(target, self.candidate, self.state)[0]


def solve_candidate(
    target: Target, candidate: Candidate, start: Array | None = None, boost: float = 1.0
) -> tuple[Head, Array]:
    """Return the solved head and its prior mean. `boost` multiplies the rows' weight."""
    outcome = target.outcome
    mean = candidate.mean.copy()
    offset = target.rows.inputs @ mean + target.rows.offset[:, None]
    if candidate.own_intercept:
        shift = outcome.intercept_beside(target.rows, offset)
        mean[0] += shift
        offset += shift
    offset = outcome.tamed(target.rows.labels, offset)  # a hopeless start loses anyway
    weight = target.worth * outcome.row_weight * boost
    problem = Problem(
        outcome.loss, candidate.design(), outcome.loss.read(target.rows.y), offset, weight
    )
    return solve(problem, start=start, tolerance=_TOLERANCE), mean


def fold_out(target: Target, head: Head, folds: Folds) -> Omission:
    """Return the head's evidence, dispersion and predictions without each fold in turn."""
    least = head.problem.weight * target.least_losses
    energy, log_det, rows = np.empty((3, len(folds)))
    raw = np.empty((len(folds.rows), head.raw.shape[1]))
    variance = np.empty(len(folds.rows))
    widening = 0.0
    for which, places in folds.by_size:
        groups = folds.rows[places]
        left = leave_out(head, groups, keep_covariance=False)
        energy[which] = left.energy - (least.sum() - least[groups].sum(axis=1))
        log_det[which] = left.log_det
        rows[which] = target.worth.sum() - target.worth[groups].sum(axis=1)
        raw[places] = left.raw
        variance[places] = left.covariance[:, :, 0]
        widening += float(left.widening.sum())
    evidence, dispersion = target.log_evidence(energy, log_det, rows)
    raw -= target.rows.offset[folds.rows, None]
    return Omission(energy, evidence, log_det, dispersion, raw, variance, widening)


def fit_candidate(target: Target, candidate: Candidate) -> Fitted:
    """Return the candidate fitted to all the target's rows, and without each group."""
    head, mean = solve_candidate(target, candidate)
    energy = head.energy - float(head.problem.weight @ target.least_losses)
    evidence, dispersion = target.log_evidence(
        *np.array([energy, head.log_det, target.worth.sum()])
    )
    folded = fold_out(target, head, target.rows.folds)
    back = np.argsort(target.rows.folds.rows)
    without = replace(folded, raw=folded.raw[back], variance=folded.variance[back])
    small = len(target) * head.problem.design.width * head.raw.shape[1] <= _KEPT_NUMBERS
    loss = target.outcome.loss
    labels = loss.read(target.rows.y)
    gap = loss.value(labels, without.raw + target.rows.offset[:, None]) - loss.value(
        labels, head.raw
    )
    return Fitted(
        candidate=candidate,
        intercept_shift=mean[0] - candidate.mean[0],
        in_rows=head.in_rows,
        raw=head.raw - target.rows.offset[:, None],
        energy=energy,
        log_evidence=float(evidence),
        log_det=head.log_det,
        dispersion=float(dispersion),
        without=without,
        gap=float(head.problem.weight @ gap),
        state=head.state,
        kept_head=head if small and candidate.source is None else None,
    )
