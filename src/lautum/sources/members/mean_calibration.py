"""Intercept corrections that make a first stage predict the sources' mean label.

A mean of log odds gives less than the mean of the risks. And trees crowd a rare event's risk
around the rows that had it, where new rows seldom fall. Both make predictions too low.
"""

import numpy as np

from lautum.outcomes import Outcome
from lautum.rows import Rows
from lautum.support.arrays import Array

_MOST_STEPS = 30
_TOLERANCE = 1e-4
_OVERFITTED_EVENTS = 10.0  # the prior deviation of the optimism, times the number of events
_MOST_OPTIMISM = 0.3


def shift_to_labels(outcome: Outcome, rows: Rows, raw: Array) -> Array:
    """Return the intercept shift, (outputs,), at which the mean prediction is the mean label."""
    return _solve(outcome, rows, raw, 0.0)


def shift_to_reference(outcome: Outcome, rows: Rows, raw: Array, reference: Array) -> Array:
    """Return the intercept shift, (outputs,), at which the mean prediction is `reference`'s."""
    return _solve(outcome, rows, raw, _terms(outcome, rows, reference)[0].sum(axis=0))


def sampled_shift(outcome: Outcome, rows: Rows, raw: Array, reference: Array, among: int) -> Array:
    """Return `shift_to_reference` on a sample out of `among` rows, shrunk by its sampling error."""
    variance = _variance(outcome, rows, raw, reference) * (1 - len(rows) / among)
    return _shrunk(shift_to_reference(outcome, rows, raw, reference), variance, _MOST_OPTIMISM)


def optimism(outcome: Outcome, rows: Rows, raw: Array, reference: Array, held: Array) -> Array:
    """Return how much higher a model's raw predictions run on its training rows than on `held`.

    The reference, a model that hardly overfits, takes out the chance differences between them.
    """
    trained, tested = ((rows.take(own), raw[own], reference[own]) for own in (~held, held))
    found = shift_to_reference(outcome, *tested) - shift_to_reference(outcome, *trained)
    variance = _variance(outcome, rows, raw, reference) * len(rows) / np.count_nonzero(held)
    events = _terms(outcome, rows, raw)[1].sum(axis=0)
    return _shrunk(found, variance, np.minimum(_OVERFITTED_EVENTS / events, _MOST_OPTIMISM))


def _terms(outcome: Outcome, rows: Rows, raw: Array) -> tuple[Array, Array]:
    """Return each row's weighted gradient and curvature, over the dispersion."""
    gradient, curvature = outcome.loss.gradient_curvature(
        outcome.loss.read(rows.y), raw + rows.offset[:, None]
    )
    weight = rows.weight[:, None] / outcome.dispersion(rows)
    return weight * gradient, weight * curvature + 1e-12


def _solve(outcome: Outcome, rows: Rows, raw: Array, wanted: Array | float) -> Array:
    """Return the shift at which the summed gradient is `wanted`, by Newton's method.

    A unit normal prior keeps it finite for classes that the model separates.
    """
    shift = np.zeros(outcome.outputs)
    for _ in range(_MOST_STEPS):
        gradient, curvature = (each.sum(axis=0) for each in _terms(outcome, rows, raw + shift))
        step = np.clip((gradient - wanted + shift) / (curvature + 1), -1, 1)
        shift -= step
        if np.abs(step).max() < _TOLERANCE:
            break
    return shift


def _variance(outcome: Outcome, rows: Rows, raw: Array, reference: Array) -> Array:
    """Return the sampling variance of `shift_to_reference`."""
    gradient, curvature = _terms(outcome, rows, raw)
    differences = gradient - _terms(outcome, rows, reference)[0]
    return np.asarray(len(rows) * differences.var(axis=0) / curvature.sum(axis=0) ** 2)


def _shrunk(estimate: Array, variance: Array, deviation: Array | float) -> Array:
    """Return the posterior mean under a normal prior about 0 with this standard deviation."""
    return np.asarray(estimate * deviation**2 / (deviation**2 + variance))
