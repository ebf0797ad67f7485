"""Fitting a baseline's shape, given each subject's score: a prior shape, and a random walk."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize
from scipy.special import softmax

from lautum import tuning
from lautum.engine.losses import HAZARD
from lautum.outcomes.baseline import Baseline
from lautum.outcomes.later_hazard import with_later_hazard
from lautum.rows import Rows
from lautum.support.arrays import Array

_INTERCEPT_SD = 10.0  # the intercept is the model's own, so here it is all but free
_AT_ZERO = 2.0  # how much freer the hazard at time 0 is than the rest
_CHUNK = 2000


def _steps(count: int, scale: float) -> Array:
    """Return (intervals, steps): a centred random walk's basis, of that root mean square."""
    walk = np.tril(np.ones((count, count)), -1)[:, :-1]
    walk -= walk.mean(axis=0)
    return np.asarray(walk * (scale / (np.sqrt((walk**2).sum() / count) or 1.0)))


class _Walk:
    """The log of each interval's hazard is the prior's, plus `basis` times standard normals."""

    def __init__(
        self, prior: Baseline, rows: Rows, scores: Array, worth: Array, scale: float
    ) -> None:
        count = len(prior.ends)
        self.worth = worth[:, None]
        walk = _steps(int(np.count_nonzero(prior.ends)), scale)
        if prior.at_zero:  # events at once have causes of their own, so they are no step of it
            walk = block_diag(_AT_ZERO * scale, walk)
        self.basis = np.hstack([np.full((count, 1), _INTERCEPT_SD), walk])
        self.logs = np.log(prior.shares + 1e-12)
        lived, self.labels = prior.lived(rows)
        self.offset = scores[:, None] + self.logs + np.log(lived + 1e-300)
        self.mode = minimize(
            self._energy, np.zeros(count), jac=True, hess=self._hessian, method="trust-exact"
        ).x

    def terms(self, steps: Array) -> list[Array]:
        """Return the loss, its gradient and its curvature, (rows, intervals) each."""
        labels = self.labels.ravel()
        raw = (self.offset + self.basis @ steps).reshape(-1, 1)
        each = HAZARD.value(labels, raw), *HAZARD.gradient_curvature(labels, raw)
        return [one.reshape(self.labels.shape) * self.worth for one in each]

    def _energy(self, steps: Array) -> tuple[float, Array]:
        """Return the negative log posterior of the walk's standardised steps, and its gradient."""
        loss, gradient, _ = self.terms(steps)
        return loss.sum() + steps @ steps / 2, gradient.sum(axis=0) @ self.basis + steps

    def _hessian(self, steps: Array) -> Array:
        """Return the Hessian of `_energy`."""
        return np.asarray(
            self.basis.T * self.terms(steps)[2].sum(axis=0) @ self.basis + np.eye(len(steps))
        )

    def fitted(self, groups: Array | None) -> tuple[Array, Array]:
        """Return log evidences and log hazards: of all rows, then without each group."""
        hessian = self._hessian(self.mode)
        evidence = [[-self._energy(self.mode)[0] - np.linalg.slogdet(hessian)[1] / 2]]
        modes = [self.mode[None]]
        if groups is not None:
            sums = np.array(
                [[np.bincount(groups, one) for one in t.T] for t in self.terms(self.mode)]
            )
            for start in range(0, sums.shape[2], _CHUNK):
                loss, gradient, curvature = sums[:, :, start : start + _CHUNK].transpose(0, 2, 1)
                rest = hessian - self.basis.T * curvature[:, None] @ self.basis
                pulls = gradient @ self.basis
                moves = np.linalg.solve(rest, pulls[..., None])[..., 0]
                evidence.append(evidence[0][0] + loss.sum(axis=1) + (moves * pulls).sum(axis=1) / 2)
                modes.append(self.mode + moves)
        return np.hstack(evidence), self.logs + np.vstack(modes) @ self.basis.T


def _fit_shape(
    prior: Baseline,
    rows: Rows,
    scores: Array,
    worth: Array,
    scales: Sequence[float],
    groups: Array | None = None,
) -> tuple[Baseline, Array]:
    """Return the walks' average by evidence, and the intervals' shares without each group."""
    each = [_Walk(prior, rows, scores, worth, scale).fitted(groups) for scale in scales]
    evidence, logs = map(np.array, zip(*each, strict=True))
    shares = softmax(tuning.EVIDENCE_POWER * evidence, axis=0)
    shapes = softmax((shares[:, :, None] * logs).sum(axis=0), axis=1) + 1e-12
    cumulative = np.cumsum(shapes[0])
    return replace(prior, cumulative=cumulative / cumulative[-1]), shapes[1:]


def target_shape(
    even: Baseline, rows: Rows, scores: Array, worth: Array, borrowed: Baseline | None
) -> tuple[Baseline, Array]:
    """Return a shape near any that is `borrowed`, and the intervals' shares without each group."""
    prior = even.shaped_like(borrowed) if borrowed else even
    walks = tuning.BORROWED_WALKS if borrowed else tuning.OWN_WALKS
    return _fit_shape(prior, rows, scores, worth, walks, rows.group)


def source_shape(prior: Baseline, rows: Rows, scores: Array) -> Baseline:
    """Return the sources' shape, with their hazard after the horizon."""
    baseline, _ = _fit_shape(prior, rows, scores, rows.weight, tuning.OWN_WALKS[-1:])
    return with_later_hazard(baseline, rows, scores)
