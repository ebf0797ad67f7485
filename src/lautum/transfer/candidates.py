"""A candidate: one Gibbs posterior over a linear head, and what the target's rows say of it.

Every candidate is a Gaussian prior on the weights of the same stacked features, so an average of
candidates is again one set of weights. Prior variances are in units of the noise variance, which
is integrated out.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from lautum.engine.design import Block, Design
from lautum.engine.left_out import leave_out
from lautum.engine.solve import Head, Problem, solve
from lautum.support.arrays import Array
from lautum.transfer.tasks import Task

_KEPT_NUMBERS = 100_000
_TOLERANCE = 3e-2  # on a Newton step in the raw prediction; the error left is about its square


@dataclass(frozen=True)
class Part:
    """Directions in which a head may leave its prior mean."""

    block: Block  # the target's rows, along those directions
    lift: Callable[[Array], Array]  # from steps along them to weights on the stacked features

    @cached_property
    def spread(self) -> float:
        """The root mean square of the prediction when each step is standard normal."""
        return float(np.linalg.norm(self.block.features) / np.sqrt(len(self.block.features)))


@dataclass(frozen=True)
class Candidate:
    strategy: str
    mean: Array  # (stacked features, outputs)
    parts: tuple[tuple[Part, float | Array], ...]  # with prior deviations; the intercept first
    mass: float = 1.0  # prior mass, beside the other candidates of its strategy
    own_intercept: bool = True
    source_weight: float = np.nan
    source: int | None = None  # the one source that it borrows from; None for all of them
    trust: float = 1.0  # multiplies its mass, after the strategy's has been shared out

    @property
    def intercept_sd(self) -> float:
        return float(self.parts[0][1])

    def lifted(self, steps: Array) -> Array:
        """From the engine's weights, (width, ...), to weights on the stacked features."""
        lifted, start = np.zeros((len(self.mean), *steps.shape[1:])), 0
        for part, scale in self.parts:
            end = start + part.block.features.shape[1]
            flat = (steps[start:end].reshape(end - start, lifted[0].size).T * scale).T
            lifted += part.lift(flat).reshape(lifted.shape)
            start = end
        return lifted


@dataclass(frozen=True)
class Target:
    task: Task
    features: Array  # stacked; the first is the constant 1
    labels: Array
    log_exposure: Array
    groups: Array  # each row's group, numbered from 0
    worth: Array  # of each row, beside an independent one

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def folds(self) -> "Folds":
        order = np.argsort(self.groups, kind="stable")
        return Folds(np.split(order, np.cumsum(np.bincount(self.groups))[:-1]))

    @cached_property
    def least_losses(self) -> Array:
        return self.task.loss.least_value(self.labels)

    def log_evidence(self, energy: Array, log_det: Array, rows: Array) -> tuple[Array, Array]:
        """The log evidence, up to a term that all candidates share, and the dispersion.

        `energy` is counted from a perfect fit, so it is half the penalised deviance.
        """
        if not self.task.has_dispersion:
            return -energy - log_det / 2, np.ones_like(energy)
        # Whole counts vary at least about as a Poisson's do: two rows' worth of belief in that.
        prior_rows = 2.0 if self.task.name == "count" and np.all(self.labels % 1 == 0) else 0.0
        floor = 1e-24 * float(np.mean(self.labels**2)) + 1e-200
        deviance = np.maximum(2 * energy, floor) + prior_rows
        dispersion = deviance / np.maximum(rows + prior_rows - 1, 1)
        evidence = -(rows + prior_rows) / 2 * np.log(deviance) - log_det / 2
        return np.where(rows >= 3, evidence, 0.0), dispersion


@dataclass(frozen=True)
class Folds:
    """Sets of rows, each left out in turn. Results a row are in the order of `rows`."""

    sets: Sequence[Array]

    @cached_property
    def sizes(self) -> Array:
        return np.array([len(rows) for rows in self.sets])

    @cached_property
    def rows(self) -> Array:
        return np.concatenate(self.sets)

    @cached_property
    def by_size(self) -> list[tuple[Array, Array]]:
        """For each size: which sets have it, and their rows' places in `rows`."""
        starts = np.cumsum(self.sizes) - self.sizes
        found = [np.flatnonzero(self.sizes == size) for size in np.unique(self.sizes)]
        return [(which, starts[which, None] + np.arange(self.sizes[which[0]])) for which in found]


@dataclass(frozen=True)
class Folded:
    """A candidate without each fold."""

    log_evidence: Array  # (folds,)
    log_det: Array  # (folds,)
    dispersion: Array  # (folds,)
    raw: Array  # (rows of the folds, outputs), without the exposure
    variance: Array  # (rows of the folds,): of the first output, at unit dispersion
    widening: float


@dataclass(frozen=True)
class Fitted:
    candidate: Candidate
    weights: Array  # (stacked features, outputs)
    raw: Array  # (rows, outputs), without the exposure
    log_evidence: float
    log_det: float
    dispersion: float
    without: Folded  # each group; results a row are in the target's order
    iskl: float
    state: Array = field(repr=False)
    kept_head: Head | None = field(repr=False)

    def head(self, target: "Target") -> Head:
        """A large head is solved again, from its mode, as all of them would not fit in memory."""
        return self.kept_head or solve_candidate(target, self.candidate, self.state)[0]


def solve_candidate(
    target: Target, candidate: Candidate, start: Array | None = None, boost: float = 1.0
) -> tuple[Head, Array]:
    """The head, and its prior mean. `boost` multiplies the rows' weight."""
    task, mean = target.task, candidate.mean.copy()
    offset = target.features @ mean + target.log_exposure[:, None]
    if candidate.own_intercept and task.has_dispersion:
        # These labels have any scale, so the intercept's wide prior is centred where they lie.
        shift = task.constant(target.labels, offset)
        mean[0] += shift
        offset += shift
    if task.name == "count":  # a hopeless start loses anyway, but must not overflow the curvature
        offset = np.minimum(offset, np.log(target.labels.max() or 1.0) + 15)
    design = Design([(part.block, scale) for part, scale in candidate.parts])
    weight = target.worth * task.row_weight * boost
    problem = Problem(task.loss, design, target.labels, offset, weight)
    return solve(problem, start=start, tolerance=_TOLERANCE), mean


def fold_out(target: Target, head: Head, folds: Folds) -> Folded:
    least = head.problem.weight * target.least_losses
    energy, log_det, rows = np.empty((3, len(folds.sets)))
    raw, variance = np.empty((len(folds.rows), head.raw.shape[1])), np.empty(len(folds.rows))
    widening = 0.0
    for which, places in folds.by_size:
        groups = folds.rows[places]
        left = leave_out(head, groups, keep_covariance=False)
        energy[which] = left.energy - (least.sum() - least[groups].sum(axis=1))
        log_det[which] = left.log_det
        rows[which] = target.worth.sum() - target.worth[groups].sum(axis=1)
        raw[places], variance[places] = left.raw, left.covariance[:, :, 0]
        widening += float(left.widening.sum())
    evidence, dispersion = target.log_evidence(energy, log_det, rows)
    raw -= target.log_exposure[folds.rows, None]
    return Folded(evidence, log_det, dispersion, raw, variance, widening)


def fit_candidate(target: Target, candidate: Candidate) -> Fitted:
    head, mean = solve_candidate(target, candidate)
    energy = head.energy - float(head.problem.weight @ target.least_losses)
    evidence, dispersion = target.log_evidence(
        *np.array([energy, head.log_det, target.worth.sum()])
    )
    folded = fold_out(target, head, target.folds)
    back = np.argsort(target.folds.rows)
    without = replace(folded, raw=folded.raw[back], variance=folded.variance[back])
    small = len(target) * head.mode.size <= _KEPT_NUMBERS
    loss, labels = target.task.loss, target.labels
    gap = loss.value(labels, without.raw + target.log_exposure[:, None]) - loss.value(
        labels, head.raw
    )
    return Fitted(
        candidate=candidate,
        weights=mean + candidate.lifted(head.mode),
        raw=head.raw - target.log_exposure[:, None],
        log_evidence=float(evidence),
        log_det=head.log_det,
        dispersion=float(dispersion),
        without=without,
        # Theorem 1 read backwards: the information is a draw's gap, summed over the weighted rows.
        iskl=float(head.problem.weight @ gap / dispersion) + without.widening,
        state=head.state,
        kept_head=head if small and candidate.source is None else None,
    )
