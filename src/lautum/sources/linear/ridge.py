"""The ridge model of one source, or of several with an intercept each, as a `Quadratic`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import add

import numpy as np

from lautum.engine.design import Design
from lautum.engine.solve import Problem, solve
from lautum.outcomes import Outcome
from lautum.rows import Rows
from lautum.sources.linear.moments import (
    WIDE,
    Moments,
    Quadratic,
    diagonalise,
    moments,
    side_by_side,
    spectrum,
)
from lautum.sources.linear.site_intercepts import site_intercepts
from lautum.support.arrays import Array

_SEARCH_ROWS = 5000  # rows on which a point near the mode is found, before passes over them all
_INTERCEPT_SD = 5.0
_PENALTY_ROUNDS = 2
_MOST_PASSES = 5
_TOLERANCE = 0.03  # the mean square of a step in the raw prediction; the error is about its square


@dataclass(frozen=True)
class LinearFit:
    """Shared ridge slopes, each domain's intercept, and the loss expanded near them."""

    quadratic: Quadratic
    slopes: Array  # (features, outputs)
    intercepts: Array  # (domains, outputs)


@dataclass(frozen=True)
class Expansion:
    """The domains' pooled moments about one point. Its `fit` is a Newton step from there."""

    outcome: Outcome
    sums: Moments
    centres: Array
    mean_responses: Array

    @classmethod
    def of(cls, outcome: Outcome, domains: Iterable[Moments]) -> "Expansion":
        """Return the domains' moments pooled, each with an intercept of its own."""
        pooled = None
        centres = []
        responses = []
        for count, own in enumerate(domains):
            pooled = own if pooled is None else side_by_side(pooled, count, own)
            centres.append(own.centre)
            responses.append(own.mean_response)
        assert pooled is not None
        return cls(outcome, pooled, np.array(centres), np.array(responses))

    @cached_property
    def fit(self) -> LinearFit:
        """Return the minimiser of the expanded loss plus its ridge penalty."""
        quadratic = diagonalise(self.outcome, self.sums, len(self.mean_responses))
        slopes = quadratic.slopes()
        return LinearFit(quadratic, slopes, self.mean_responses - self.centres @ slopes)


def expand_about(
    outcome: Outcome, domains: Sequence[Rows], slopes: Array, intercepts: Array
) -> Expansion:
    """Return the domains' loss expanded about these slopes and intercepts."""
    each = zip(domains, intercepts, strict=True)
    return Expansion.of(outcome, (moments(outcome, d, d.inputs @ slopes + i) for d, i in each))


def newton_passes(
    expand: Callable[[Array, Array], Expansion], slopes: Array, intercepts: Array
) -> Expansion:
    """Return the last expansion of Newton's method, each step of which reads all the rows.

    One is enough, unless the start was poor.
    """
    for _ in range(_MOST_PASSES):
        found = expand(slopes, intercepts)
        # Squared loss is expanded exactly, and a step with softmax's curvature may overshoot.
        if found.outcome.loss.is_quadratic or found.outcome.outputs > 1:
            break
        sums = found.sums
        moved = found.fit.slopes - slopes
        shift = found.fit.intercepts - intercepts + sums.centre @ moved
        if np.vdot(moved, sums.gram @ moved) / sums.weight + np.mean(shift**2) < _TOLERANCE:
            break
        slopes = found.fit.slopes
        intercepts = found.fit.intercepts
    return found


def fit_linear(outcome: Outcome, domains: Sequence[Rows]) -> LinearFit:
    """Return shared ridge slopes and shrunk intercepts; the penalty is by marginal likelihood."""
    rows = sum(len(domain) for domain in domains)
    width = domains[0].inputs.shape[1]
    if 1.5 * rows >= width:
        fit = _fit_long(outcome, domains)
    else:
        basis = _row_space(np.vstack([domain.inputs for domain in domains]))
        fit = _fit_long(outcome, [d.with_inputs(d.inputs @ basis) for d in domains])
        fit = LinearFit(fit.quadratic.lifted(basis), basis @ fit.slopes, fit.intercepts)
    shrunk = site_intercepts(
        outcome, domains, [d.inputs @ fit.slopes for d in domains], fit.intercepts
    )
    mean_response = fit.quadratic.mean_response + (shrunk - fit.intercepts).mean(axis=0)
    return LinearFit(replace(fit.quadratic, mean_response=mean_response), fit.slopes, shrunk)


def _fit_long(outcome: Outcome, domains: Sequence[Rows]) -> LinearFit:
    """Return the ridge fit, with unshrunk intercepts, of rows not far fewer than the features."""
    rows = sum(len(domain) for domain in domains)
    width = domains[0].inputs.shape[1]
    slopes = np.zeros((width, outcome.outputs))
    intercepts = np.array([outcome.intercept(d) for d in domains])
    if outcome.loss.is_quadratic:
        return expand_about(outcome, domains, slopes, intercepts).fit

    # A softmax step with the simplified curvature may overshoot, so softmax searches every row.
    share = 1.0 if outcome.outputs > 1 else max(_SEARCH_ROWS, 30 * width) / rows
    sample = domains if share >= 0.5 else [_sample(outcome, domain, share) for domain in domains]
    directions = None
    rounds = _PENALTY_ROUNDS
    if width > WIDE:  # each decomposition is slow, so start from a guess: one unit of signal
        labels = np.concatenate([domain.labels for domain in sample])
        variance = sum(float(np.vdot(d.inputs, d.inputs)) for d in sample) / len(labels)
        penalty = variance / outcome.unit(labels) ** 2
        rounds = rounds if outcome.outputs > 1 else 1  # the last step retunes a single output
    else:
        fit = expand_about(outcome, sample, slopes, intercepts).fit
        directions = fit.quadratic.directions
        penalty = fit.quadratic.penalty
    for remaining in reversed(range(rounds)):
        slopes, intercepts = _mode(outcome, sample, penalty, directions, slopes, intercepts)
        fit = expand_about(outcome, sample, slopes, intercepts).fit
        if not remaining or abs(np.log(fit.quadratic.penalty / penalty)) < 0.5:
            break
        directions = fit.quadratic.directions
        penalty = fit.quadratic.penalty
    if outcome.outputs > 1:
        quadratic = replace(fit.quadratic, penalty=penalty)
        return LinearFit(quadratic, slopes, intercepts)
    if sample is domains:
        return fit
    fit = _gradient_step(outcome, domains, fit)
    return newton_passes(partial(expand_about, outcome, domains), fit.slopes, fit.intercepts).fit


def _gradient_step(outcome: Outcome, domains: Sequence[Rows], fit: LinearFit) -> LinearFit:
    """Return a sample's fit moved by all rows' gradient, if that is better. It may save a pass."""
    quadratic = fit.quadratic
    score = -fit.quadratic.penalty * fit.slopes
    total = 0.0
    for domain, intercept in zip(domains, fit.intercepts, strict=True):
        raw = domain.inputs @ fit.slopes + intercept + domain.offset[:, None]
        gradient, curvature = outcome.loss.gradient_curvature(outcome.loss.read(domain.y), raw)
        gradient, curvature = (each * domain.weight[:, None] for each in (gradient, curvature))
        gradient -= curvature * gradient.sum() / curvature.sum()  # the intercept's part
        score -= domain.inputs.T @ gradient
        total += float(curvature.sum())
    precision = quadratic.curvatures * total / quadratic.weight + quadratic.penalty
    step = quadratic.directions @ (quadratic.directions.T @ score / precision[:, None])
    moved = LinearFit(quadratic, fit.slopes + step, fit.intercepts - quadratic.centre @ step)
    return min(moved, fit, key=lambda one: _loss(outcome, domains, one))


def _loss(outcome: Outcome, domains: Sequence[Rows], fit: LinearFit) -> float:
    """Return the fit's total loss over the domains, without its penalty."""
    return sum(
        len(d)
        * d.mean(
            outcome.loss.value(
                outcome.loss.read(d.y), d.inputs @ fit.slopes + intercept + d.offset[:, None]
            )
        )
        for d, intercept in zip(domains, fit.intercepts, strict=True)
    )


def _mode(
    outcome: Outcome,
    domains: Sequence[Rows],
    penalty: float,
    directions: Array | None,
    slopes: Array,
    intercepts: Array,
) -> tuple[Array, Array]:
    """Return the ridge slopes, (features, outputs), and the intercepts, (domains, outputs).

    The search starts from those given, and is faster with the Gram matrix's eigenvectors,
    `directions`.
    """
    rows = reduce(add, (domain.with_inputs(domain.inputs[:, :0]) for domain in domains))
    centres = np.array([domain.inputs.mean(axis=0) for domain in domains])
    common = outcome.intercept(rows)
    sd = penalty**-0.5
    rotated = slopes if directions is None else directions.T @ slopes
    start = np.vstack([rotated / sd, (intercepts + centres @ slopes - common) / _INTERCEPT_SD])

    features = np.zeros((len(rows), len(start)))
    first = 0
    for i, domain in enumerate(domains):
        own = features[first : first + len(domain)]
        centred = domain.inputs - centres[i]
        np.multiply(
            centred if directions is None else centred @ directions, sd, out=own[:, : len(rotated)]
        )
        own[:, len(rotated) + i] = _INTERCEPT_SD
        first += len(own)
    problem = Problem(
        outcome.loss,
        Design.of(features),
        outcome.loss.read(rows.y),
        rows.offset[:, None] + common,
        rows.weight,
    )
    mode = solve(problem, start=start, tolerance=0.1, iterative=directions is None).mode
    slopes = sd * (
        mode[: len(rotated)] if directions is None else directions @ mode[: len(rotated)]
    )
    return slopes, common + mode[len(rotated) :] * _INTERCEPT_SD - centres @ slopes


def _sample(outcome: Outcome, domain: Rows, share: float) -> Rows:
    """Return a share of the rows, and enough to hold some 200 events when those are rare."""
    rows = len(domain)
    rare = outcome.rare_rows(domain.labels)
    count = int(np.ceil(rows * max(share, 200 / max(rare, 1))))
    return domain.take(np.sort(np.random.RandomState(0).permutation(rows)[:count]))


def _row_space(features: Array) -> Array:
    """Return an orthonormal basis, (features, rank), of the rows of a wide matrix."""
    values, vectors = spectrum(features @ features.T)
    return np.asarray(features.T @ (vectors / np.sqrt(values)))
