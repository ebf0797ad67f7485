"""A source's loss, expanded to second order: all that the weighted learner needs of its rows.

Near a fitted point the loss is that of a weighted least-squares problem on a working response.
Its sums are computed by chunk and added. The expansion is exact for squared loss. With several
outputs, each row's Hessian is replaced by its mean eigenvalue, so that one matrix serves them all.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import eigh

from lautum.engine.evidence import ridge_log_dets
from lautum.outcomes import Outcome
from lautum.rows import Rows
from lautum.support.arrays import Array

WIDE = 1500  # features
_CACHED_NUMBERS = 50_000


@dataclass(frozen=True)
class Moments:
    """Curvature-weighted means, and sums of products about them."""

    rows: int
    weight: float  # the intercept's curvature
    centre: Array  # (features,)
    mean_response: Array  # (outputs,): the mean working response
    gram: Array  # (features, features)
    cross: Array  # (features, outputs)
    squares: float  # of the working response

    def summed(self) -> "Moments":
        """Return itself, so that it can stand where a `Quadratic` does."""
        return self

    def __add__(self, other: "Moments") -> "Moments":
        weight = self.weight + other.weight
        centre_shift = other.centre - self.centre
        response_shift = other.mean_response - self.mean_response
        share = other.weight / weight
        between = self.weight * share
        return Moments(
            self.rows + other.rows,
            weight,
            self.centre + share * centre_shift,
            self.mean_response + share * response_shift,
            self.gram + other.gram + between * np.outer(centre_shift, centre_shift),
            self.cross + other.cross + between * np.outer(centre_shift, response_shift),
            self.squares + other.squares + between * float(response_shift @ response_shift),
        )


def working(outcome: Outcome, rows: Rows, raw: Array, least: float = 1e-6) -> tuple[Array, Array]:
    """Return each row's Newton step, (rows, outputs), and its IRLS weight, (rows,).

    A row's curvature is raised to at least the share `least` of the mean.
    """
    gradient, curvature = outcome.loss.gradient_curvature(
        outcome.loss.read(rows.y), raw + rows.offset[:, None]
    )
    if outcome.loss.is_softmax:
        curvature = (1 - (curvature**2).sum(axis=1, keepdims=True)) / (outcome.outputs - 1)
    curvature = curvature.mean(axis=1, keepdims=True)
    curvature = np.maximum(curvature, least * curvature.mean() + 1e-300)
    return -gradient / curvature, outcome.row_weight * rows.weight * curvature[:, 0]


def moments(outcome: Outcome, rows: Rows, raw: Array) -> Moments:
    """Return the rows' loss expanded about the raw predictions `raw`, which exclude the offset."""
    features = rows.inputs
    labels = rows.labels
    own_step, weight = working(outcome, rows, raw)
    response = raw + own_step
    total = float(weight.sum())
    centre = weight @ features / total
    mean_response = weight @ response / total
    root = np.sqrt(weight)[:, None]
    response = (response - mean_response) * root
    width = features.shape[1]
    gram = np.zeros((width, width))
    cross = np.zeros((width, outcome.outputs))
    step = max(2 * width, _CACHED_NUMBERS // max(width, 1))
    for start in range(0, len(labels), step):
        scaled = features[start : start + step] - centre
        scaled *= root[start : start + step]
        gram += scaled.T @ scaled
        cross += scaled.T @ response[start : start + step]
    squares = float(np.vdot(response, response))
    return Moments(len(labels), total, centre, mean_response, gram, cross, squares)


def side_by_side(domains: Moments, count: int, other: Moments) -> Moments:
    """Return the moments of `count` domains and one more, each with an intercept of its own.

    The pool's intercept is the domains' mean, a small domain counting as much as a large one.
    """
    share = 1 / (count + 1)
    return Moments(
        domains.rows + other.rows,
        domains.weight + other.weight,
        domains.centre + share * (other.centre - domains.centre),
        domains.mean_response + share * (other.mean_response - domains.mean_response),
        domains.gram + other.gram,
        domains.cross + other.cross,
        domains.squares + other.squares,
    )


@dataclass(frozen=True)
class Quadratic:
    """Moments in the Gram matrix's eigenbasis, so that one decomposition serves all penalties."""

    rows: int
    weight: float
    centre: Array
    mean_response: Array
    directions: Array  # (features, rank), orthonormal
    curvatures: Array  # (rank,)
    pulls: Array  # (rank, outputs): `cross` in that basis
    squares: float
    penalty: float  # the ridge penalty of highest marginal likelihood on the source's rows
    dispersion: float  # of the source's labels about its own fit

    def slopes(self, source_weight: float = 1.0, penalty: float | None = None) -> Array:
        """Return (features, outputs): the minimiser of source_weight x loss + the ridge penalty."""
        precision = source_weight * self.curvatures + (penalty or self.penalty)
        return self.directions @ (source_weight * self.pulls / precision[:, None])

    def intercept(self, slopes: Array) -> Array:
        """Return the best intercept beside these slopes, (outputs,)."""
        return self.mean_response - self.centre @ slopes

    @property
    def strength(self) -> float:
        """Return the SD of the source's fitted raw predictions, divided by that of its noise."""
        explained = self.curvatures @ (self.directions.T @ self.slopes()) ** 2
        return float(np.sqrt(explained.sum() / self.rows / self.dispersion))

    def summed(self) -> Moments:
        """Return the same loss as `Moments` in the original features."""
        basis = self.directions
        gram = basis * self.curvatures @ basis.T
        cross = basis @ self.pulls
        return Moments(
            self.rows, self.weight, self.centre, self.mean_response, gram, cross, self.squares
        )

    def lifted(self, basis: Array) -> "Quadratic":
        """Return it in the original features, given that it was computed on features @ basis."""
        return replace(self, centre=basis @ self.centre, directions=basis @ self.directions)


def spectrum(gram: Array, scale: float = 0.0) -> tuple[Array, Array]:
    """Return the eigenvalues, ascending, and the eigenvectors as columns.

    Eigenvalues that are negligible beside the largest, or beside `scale`, are dropped.
    """
    if not len(gram):
        return np.zeros(0), gram
    values, vectors = eigh(gram, driver="evr" if len(gram) > WIDE else "evd")  # evr is leaner
    first = np.searchsorted(values, 1e-11 * max(values[-1], scale), side="right")
    return values[first:], vectors[:, first:]


def diagonalise(outcome: Outcome, sums: Moments, intercepts: int = 1) -> Quadratic:
    """Return the moments in their eigenbasis, with the penalty of highest marginal likelihood."""
    curvatures, directions = spectrum(sums.gram, sums.weight)
    pulls = directions.T @ sums.cross
    tuned = _best_penalty(outcome, sums, curvatures, pulls, max(sums.rows - intercepts, 1))
    return Quadratic(
        sums.rows,
        sums.weight,
        sums.centre,
        sums.mean_response,
        directions,
        curvatures,
        pulls,
        sums.squares,
        *tuned,
    )


def _best_penalty(
    outcome: Outcome, sums: Moments, curvatures: Array, pulls: Array, degrees: int
) -> tuple[float, float]:
    """Return the ridge penalty of highest marginal likelihood, and its dispersion."""
    total_variance = max(float(curvatures.sum()) / sums.weight, 1.0)
    penalties = outcome.noise_model.ridge_penalties(sums.weight / sums.rows, total_variance)
    explained = ((pulls**2).sum(axis=1) / (curvatures + penalties[:, None])).sum(axis=1)
    log_dets = (outcome.outputs - outcome.loss.is_softmax) * ridge_log_dets(
        curvatures, 1 / penalties
    )
    best, dispersion = outcome.noise_model.best_ridge(sums.squares, explained, log_dets, degrees)
    return float(penalties[best]), dispersion
