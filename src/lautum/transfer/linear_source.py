"""The linear model of one source, or of several side by side, as a `Quadratic`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lautum.engine.design import Design
from lautum.engine.solve import Problem, solve
from lautum.support.arrays import Array
from lautum.transfer.moments import (
    WIDE,
    Moments,
    Quadratic,
    diagonalise,
    moments,
    side_by_side,
    spectrum,
)
from lautum.transfer.tasks import Task

_SEARCH_ROWS = 5000  # rows on which a point near the mode is found, before passes over them all
_INTERCEPT_SD = 5.0
_PENALTY_ROUNDS = 2
MOST_PASSES = 5
SETTLED = 0.03  # the mean square of a step in the raw prediction; the error is about its square


@dataclass(frozen=True)
class Domain:
    features: Array
    labels: Array
    log_exposure: Array

    def take(self, rows: Array | slice) -> "Domain":
        return Domain(self.features[rows], self.labels[rows], self.log_exposure[rows])

    def moments(self, task: Task, slopes: Array, intercept: Array) -> Moments:
        raw = self.features @ slopes + intercept
        return moments(task, self.features, self.labels, raw, self.log_exposure)


@dataclass(frozen=True)
class LinearFit:
    quadratic: Quadratic
    slopes: Array  # (features, outputs)
    intercepts: Array  # (domains, outputs)


def fit_linear(task: Task, domains: Sequence[Domain]) -> LinearFit:
    """Ridge slopes shared by the domains and an intercept for each; the penalty by evidence."""
    rows, width = sum(len(domain.labels) for domain in domains), domains[0].features.shape[1]
    if 1.5 * rows >= width:
        return _fit_long(task, domains)
    basis = _row_space(np.vstack([domain.features for domain in domains]))
    fit = _fit_long(task, [Domain(d.features @ basis, d.labels, d.log_exposure) for d in domains])
    return LinearFit(fit.quadratic.lifted(basis), basis @ fit.slopes, fit.intercepts)


def _fit_long(task: Task, domains: Sequence[Domain]) -> LinearFit:
    rows, width = sum(len(domain.labels) for domain in domains), domains[0].features.shape[1]
    slopes = np.zeros((width, task.outputs))
    intercepts = np.array([task.constant(d.labels, d.log_exposure[:, None]) for d in domains])
    if task.name == "regression":
        return _newton_step(task, domains, slopes, intercepts)

    # A softmax step with the simplified curvature may overshoot, so softmax searches every row.
    share = 1.0 if task.outputs > 1 else max(_SEARCH_ROWS, 30 * width) / rows
    sample = domains if share >= 0.5 else [_sample(task, domain, share) for domain in domains]
    directions, rounds = None, _PENALTY_ROUNDS
    if width > WIDE:  # each decomposition is dear, so start from a guess: one unit of signal
        labels = np.concatenate([domain.labels for domain in sample])
        variance = sum(float(np.vdot(d.features, d.features)) for d in sample) / len(labels)
        penalty = variance / task.unit(labels) ** 2
        rounds = rounds if task.outputs > 1 else 1  # the last step mends one output's penalty
    else:
        fit = _newton_step(task, sample, slopes, intercepts)
        directions, penalty = fit.quadratic.directions, fit.quadratic.penalty
    for remaining in reversed(range(rounds)):
        slopes, intercepts = _mode(task, sample, penalty, directions, slopes, intercepts)
        fit = _newton_step(task, sample, slopes, intercepts)
        if not remaining or abs(np.log(fit.quadratic.penalty / penalty)) < 0.5:
            break
        directions, penalty = fit.quadratic.directions, fit.quadratic.penalty
    if task.outputs > 1:
        quadratic = replace(fit.quadratic, penalty=penalty)
        return LinearFit(quadratic, slopes, intercepts)
    if sample is not domains:
        fit = _gradient_step(task, domains, fit)
    for _ in range(0 if sample is domains else MOST_PASSES):
        before, fit = fit, _newton_step(task, domains, fit.slopes, fit.intercepts)
        if _settled(before, fit):
            break
    return fit


def _gradient_step(task: Task, domains: Sequence[Domain], fit: LinearFit) -> LinearFit:
    """Move a sample's fit by all rows' gradient and its own curvature, which often saves a pass."""
    quadratic, pull = fit.quadratic, -fit.quadratic.penalty * fit.slopes
    total = 0.0
    for domain, intercept in zip(domains, fit.intercepts, strict=True):
        raw = domain.features @ fit.slopes + intercept + domain.log_exposure[:, None]
        gradient, curvature = task.loss.gradient_curvature(domain.labels, raw)
        gradient -= curvature * gradient.sum() / curvature.sum()  # the intercept's part
        pull -= domain.features.T @ gradient
        total += float(curvature.sum())
    precision = quadratic.curvatures * total / quadratic.weight + quadratic.penalty
    step = quadratic.directions @ (quadratic.directions.T @ pull / precision[:, None])
    moved = LinearFit(quadratic, fit.slopes + step, fit.intercepts - quadratic.centre @ step)
    return min(moved, fit, key=lambda one: _loss(task, domains, one))


def _loss(task: Task, domains: Sequence[Domain], fit: LinearFit) -> float:
    return sum(
        task.loss.value(d.labels, d.features @ fit.slopes + level + d.log_exposure[:, None]).sum()
        for d, level in zip(domains, fit.intercepts, strict=True)
    )


def _settled(before: LinearFit, after: LinearFit) -> bool:
    quadratic, moved = after.quadratic, after.slopes - before.slopes
    step = quadratic.directions.T @ moved
    shift = after.intercepts - before.intercepts + quadratic.centre @ moved
    mean_square = quadratic.curvatures @ step[:, 0] ** 2 / quadratic.weight + np.mean(shift**2)
    return bool(mean_square < SETTLED)


def _newton_step(
    task: Task, domains: Sequence[Domain], slopes: Array, intercepts: Array
) -> LinearFit:
    pooled, centres, levels = None, [], []
    for count, (domain, intercept) in enumerate(zip(domains, intercepts, strict=True)):
        own = domain.moments(task, slopes, intercept)
        pooled = own if pooled is None else side_by_side(pooled, count, own)
        centres.append(own.centre)
        levels.append(own.level)
    assert pooled is not None
    quadratic = diagonalise(task, pooled, len(domains))
    slopes = quadratic.slopes()
    return LinearFit(quadratic, slopes, np.array(levels) - np.array(centres) @ slopes)


def _mode(
    task: Task,
    domains: Sequence[Domain],
    penalty: float,
    directions: Array | None,
    slopes: Array,
    intercepts: Array,
) -> tuple[Array, Array]:
    """The penalised mode. It is found sooner in `directions` that make the curvature diagonal."""
    labels = np.concatenate([domain.labels for domain in domains])
    exposure = np.concatenate([domain.log_exposure for domain in domains])[:, None]
    centres = np.array([domain.features.mean(axis=0) for domain in domains])
    level, sd = task.constant(labels, exposure), penalty**-0.5
    turned = slopes if directions is None else directions.T @ slopes
    start = np.vstack([turned / sd, (intercepts + centres @ slopes - level) / _INTERCEPT_SD])

    features, first = np.zeros((len(labels), len(start))), 0
    for i, domain in enumerate(domains):
        own = features[first : first + len(domain.labels)]
        centred = domain.features - centres[i]
        np.multiply(
            centred if directions is None else centred @ directions, sd, out=own[:, : len(turned)]
        )
        own[:, len(turned) + i] = _INTERCEPT_SD
        first += len(own)
    problem = Problem(
        task.loss, Design.of(features), labels, exposure + level, np.ones(len(labels))
    )
    mode = solve(problem, start=start, tolerance=0.1, iterative=directions is None).mode
    slopes = sd * (mode[: len(turned)] if directions is None else directions @ mode[: len(turned)])
    return slopes, level + mode[len(turned) :] * _INTERCEPT_SD - centres @ slopes


def _sample(task: Task, domain: Domain, share: float) -> Domain:
    """A share of the rows, and enough of them to hold some 200 events when those are rare."""
    rows, events = len(domain.labels), int(np.count_nonzero(domain.labels))
    rare = min(events, rows - events) if task.classes else events
    count = int(np.ceil(rows * max(share, 200 / max(rare, 1))))
    return domain.take(np.sort(np.random.RandomState(0).permutation(rows)[:count]))


def _row_space(features: Array) -> Array:
    """An orthonormal basis, (features, rank), of the rows of a wide matrix."""
    values, vectors = spectrum(features @ features.T)
    return np.asarray(features.T @ (vectors / np.sqrt(values)))
