"""Fitting cut points, given each row's score: prior ones, and the grades' departures from them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit, softmax

from lautum import tuning
from lautum.engine.cumulative_logit import CumulativeLogit, grade_probabilities
from lautum.support.arrays import Array

_INTERCEPT_SD = 10.0  # the intercept is the model's own, so here it is all but free
_LEAST_PROBABILITY = 1e-12
_MOST_STEPS = 100
_LONGEST_STEP = 5.0
_TOLERANCE = 1e-3  # on a Newton step; the error left is about its square


class Graded(NamedTuple):
    """Rows as the cut points are fitted to them."""

    labels: Array
    scores: Array  # raw predictions, (rows,)
    worth: Array


def even_cuts(grades: int) -> Array:
    """Return the cut points at which a score of 0 makes all the grades equally likely."""
    return cuts_of(np.zeros(grades))


def best_intercept(cuts: Array, rows: Graded) -> float:
    """Return the intercept to add to the scores. Half a row more keeps it finite."""
    loss = CumulativeLogit(cuts)
    centre = np.average(rows.scores, weights=rows.worth)
    labels = np.append(rows.labels, [0, len(cuts)])
    scores = np.append(rows.scores, [centre, centre])[:, None]
    worth = np.append(rows.worth, [rows.worth.min() / 4] * 2)
    middles = np.hstack([cuts[0] - 1, (cuts[:-1] + cuts[1:]) / 2, cuts[-1] + 1])
    intercept = float(worth @ middles[labels.astype(np.intp)] / worth.sum() - centre)
    for count in range(_MOST_STEPS):
        gradient, curvature = loss.gradient_curvature(labels, scores + intercept)
        step = float(worth @ gradient[:, 0] / (worth @ curvature[:, 0] + _LEAST_PROBABILITY))
        # Newton's steps, under a shrinking limit so that they cannot cycle.
        intercept -= math.copysign(min(abs(step), _LONGEST_STEP / (count + 1)), step)
        if abs(step) < _TOLERANCE:
            break
    return intercept


def fit_cuts(
    prior: Array,
    rows: Graded,
    scales: Sequence[float],
    *,
    slope_sd: float = 0.0,
    groups: Array | None = None,
) -> tuple[Array, Array]:
    """Return the cut points, and those without each of any groups, (groups, cuts).

    They are averaged over the priors' `scales` by evidence. Their level is such that the scores
    need no intercept. A `slope_sd` lets the scores stretch too, as the next fit of the weights
    would, which spares many turns.
    """
    centre = np.average(rows.scores, weights=rows.worth)
    rows = rows._replace(scores=rows.scores - centre)
    prior = prior - best_intercept(prior, rows)
    each = [_Departures(prior, rows, scale, slope_sd).fitted(groups) for scale in scales]
    evidence, cuts = map(np.array, zip(*each, strict=True))
    shares = softmax(tuning.EVIDENCE_POWER * evidence, axis=0)
    mean = (shares[:, :, None] * cuts).sum(axis=0) + centre
    return mean[0], mean[1:]


def among_more_grades(cuts: Array, places: Array, grades: int, rows: int) -> Array:
    """Return a site's cut points among more `grades`, of which it has those at `places`.

    A grade that none of its rows had is given about half a row.
    """
    every = np.arange(grades - 1)
    passed = np.searchsorted(places, every, side="right")  # of its grades, at each cut point
    found = cuts[np.clip(passed - 1, 0, len(cuts) - 1)]
    far = np.log1p(2 * rows / len(places))
    beyond = every - np.clip(every, places[0], places[-1] - 1)
    found = found + np.sign(beyond) * (far + np.log(np.maximum(np.abs(beyond), 1)))
    return np.asarray(found + np.cumsum(~np.isin(every, places)) * 2 / rows)


def matching_cuts(scores: Array, probabilities: Array) -> Array:
    """Return the cut points at which the scores give the same mean probabilities, as positive."""
    wanted = probabilities.mean(axis=0).cumsum()[:-1]

    def excess(cut: float, share: float) -> float:
        return float(expit(cut - scores).mean() - share)

    ends = (scores.min() - 50, scores.max() + 50)
    return np.array([brentq(excess, *ends, args=(share,)) for share in wanted])


def cuts_of(logs: Array) -> Array:
    """Return the cumulative logits of log probabilities, which may lack their constant."""
    shares = softmax(logs, axis=-1) + _LEAST_PROBABILITY
    above = np.cumsum(shares[..., :0:-1], axis=-1)[..., ::-1]
    return np.asarray(np.log(np.cumsum(shares[..., :-1], axis=-1) / above))


class _Departures:
    """Each grade's log probability at a score of 0 is the prior's, plus a normal departure.

    So the cut points cannot cross. As under a Dirichlet law, a rare grade may depart further. The
    variables are standard normal under the prior: the departures, an intercept and a slope.
    """

    def __init__(self, prior: Array, rows: Graded, scale: float, slope_sd: float) -> None:
        self.rows = rows
        self.slope_sd = slope_sd
        self.logs = np.log(grade_probabilities(prior, np.zeros(1)) + _LEAST_PROBABILITY)
        expected = grade_probabilities(prior, rows.scores[:, None])
        shares = np.average(expected, axis=0, weights=rows.worth) + _LEAST_PROBABILITY
        self.sd = np.minimum(scale / np.sqrt(len(shares) * shares), tuning.MOST_GRADE_DEPARTURE)
        self.mode = minimize(
            self._energy,
            np.zeros(len(shares) + 2),
            jac=True,
            hess=lambda point: self._information(point) + np.eye(len(point)),
            method="trust-exact",
            options={"gtol": 1e-3 * np.sqrt(rows.worth.sum()), "initial_trust_radius": 3.0},
        ).x

    def fitted(self, groups: Array | None) -> tuple[Array, Array]:
        """Return log evidences and cut points: of all rows, then without each group."""
        information = self._information(self.mode)
        log_det = np.linalg.slogdet(information + np.eye(len(information)))[1]
        evidence = np.array([-self._energy(self.mode)[0] - log_det / 2])
        if groups is None:
            return evidence, self._cuts(self.mode)[None]
        losses, gradients = self._terms(self.mode)
        pulls = np.column_stack([np.bincount(groups, one) for one in gradients.T[:-1]])
        kept = 1 - np.bincount(groups, self.rows.worth)[:, None] / self.rows.worth.sum()
        # One step of Fisher scoring, at a fixed slope.
        values, vectors = np.linalg.eigh(information[:-1, :-1])
        moves = (pulls @ vectors / (1 + kept * values)) @ vectors.T
        without = evidence + np.bincount(groups, losses) + (moves * pulls).sum(axis=1) / 2
        # A model's left-out scores already have the move that its intercept makes by itself.
        moves[:, -1] -= pulls[:, -1] / (1 + kept[:, 0] * information[-2, -2])
        points = self.mode + np.pad(moves, ((1, 0), (0, 1)))
        return np.append(evidence, without), self._cuts(points)

    def _cuts(self, point: Array) -> Array:
        """Return the cut points less the intercept, for one point or for each of several."""
        return cuts_of(self.logs + self.sd * point[..., :-2]) - _INTERCEPT_SD * point[..., -2:-1]

    def _raw(self, point: Array) -> Array:
        return np.asarray(self.rows.scores[:, None] * (1 + self.slope_sd * point[-1]))

    def _jacobian(self, point: Array) -> Array:
        """Return the derivatives of `_cuts` in all but the slope, (cuts, grades + 1)."""
        shares = softmax(self.logs + self.sd * point[:-2]) + _LEAST_PROBABILITY
        below = np.tri(len(shares) - 1, len(shares)) * shares
        above = shares - below
        by_logs = below / below.sum(axis=1)[:, None] - above / above.sum(axis=1)[:, None]
        return np.column_stack([by_logs * self.sd, np.full(len(by_logs), -_INTERCEPT_SD)])

    def _terms(self, point: Array) -> tuple[Array, Array]:
        """Return each row's weighted loss, and its gradient, (rows, variables)."""
        labels, scores, worth = self.rows
        loss = CumulativeLogit(self._cuts(point))
        raw = self._raw(point)
        lower, upper = loss.ends_of(labels[:, None])
        narrowness = 1 / np.expm1(upper - lower)
        by_lower = expit(lower - raw) + narrowness
        by_upper = -expit(raw - upper) - narrowness
        jacobian = np.pad(self._jacobian(point), ((1, 1), (0, 0)))
        places = labels.astype(np.intp)
        by_cuts = by_lower * jacobian[places] + by_upper * jacobian[places + 1]
        by_slope = -(by_lower + by_upper) * self.slope_sd * scores[:, None]
        return worth * loss.value(labels, raw), worth[:, None] * np.hstack([by_cuts, by_slope])

    def _energy(self, point: Array) -> tuple[float, Array]:
        """Return the negative log posterior, and its gradient."""
        losses, gradients = self._terms(point)
        return losses.sum() + point @ point / 2, gradients.sum(axis=0) + point

    def _information(self, point: Array) -> Array:
        """Return the rows' Fisher information, which in the cut points is tridiagonal."""
        cuts = self._cuts(point)
        raw = self._raw(point)
        density = expit(cuts - raw) * expit(raw - cuts)
        inverse = 1 / (grade_probabilities(cuts, raw) + 1e-300)
        diagonal = density**2 * (inverse[:, :-1] + inverse[:, 1:])
        beside = -density[:, :-1] * density[:, 1:] * inverse[:, 1:-1]

        def in_cuts(power: int) -> Array:
            weight = self.rows.worth * (-self.slope_sd * self.rows.scores) ** power
            off = np.diag(weight @ beside, 1)
            return np.asarray(np.diag(weight @ diagonal) + off + off.T)

        jacobian = self._jacobian(point)
        with_slope = in_cuts(1).sum(axis=1)[None] @ jacobian
        return np.block(
            [[jacobian.T @ in_cuts(0) @ jacobian, with_slope.T], [with_slope, in_cuts(2).sum()]]
        )
