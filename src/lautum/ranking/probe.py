"""A linear head on frozen features, with the predictions that it makes for left-out rows.

The head is ridge regression on the label, or on the classes' indicators, averaged over its prior
variance by the evidence (marginal likelihood). For classes, a temperature turns its scores into
probabilities. The variance and the temperature that score a row are both found without that row.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, softmax

from lautum.engine.ridge_path import RidgePath, ridge_path
from lautum.support.arrays import Array

_VARIANCES = np.logspace(-2.5, 3, 12)  # prior variance of a typical prediction / noise variance
_UNIT_VARIANCE = int(np.abs(np.log(_VARIANCES)).argmin())
_WIDE_VARIANCES = np.logspace(-2.5, 8, 22)  # a numeric label may be almost free of noise
_INVERSE_TEMPERATURES = np.geomspace(0.5, 128, 17)
_VARIANCE_FLOOR = 0.01  # of the columns' median variance, so a near-constant column stays small
_MOST_PAIRED = 1000  # rows of each class from which the AUC is computed
_DEPENDENCE_ROWS = 500  # rows from which the losses' dependence is measured


@dataclass(frozen=True)
class Probe:
    """The fitted head. It holds weights on features, and no training row."""

    centre: Array  # (width,)
    scale: Array  # (width,)
    softening: float | None  # added to a row's squared length before it is divided by its length
    weights: Array  # (width, outputs)
    intercept: Array  # (outputs,)

    def raw(self, features: Array) -> Array:
        """Return logits (rows, classes), or expected labels (rows, 1)."""
        standard = (np.asarray(features, dtype=np.float64) - self.centre) / self.scale
        return np.asarray(_normalise_rows(standard, self.softening) @ self.weights + self.intercept)


@dataclass(frozen=True)
class ScoredHead:
    """A fitted head, with its leave-one-out predictions and what a ranking needs of them."""

    probe: Probe
    left_out: Array  # (rows, outputs): log probabilities, or predicted labels
    log_evidence: float  # up to a constant that is the same for every representation
    score: float  # the sort key of a ranking; lower is better
    misordered: Array | None  # of two classes, each minority row's share of discordant pairs
    dependence: float  # variance of the mean loss / its variance if the losses were independent


def fit_probe(features: Array, labels: Array, classes: int) -> ScoredHead:
    """Return the head fitted to `features`, (rows, width), with its leave-one-out results.

    `labels` are class codes from 0, or numbers when `classes` is 0.
    """
    centre = features.mean(axis=0)
    standard = features - centre
    standard[:, np.ptp(features, axis=0) == 0] = 0  # rounding must not pass for a feature
    variances = np.einsum("jp,jp->p", standard, standard) / len(standard)
    typical = np.median(variances[variances > 0]) if variances.any() else 1.0
    scale = np.sqrt(variances + _VARIANCE_FLOOR * typical)
    standard /= scale
    softening = _softening(standard) if classes and variances.any() else None
    design = _normalise_rows(standard, softening)
    shift = design.mean(axis=0)
    design -= shift
    length = np.sqrt(np.vdot(design, design) / len(design)) or 1.0
    design /= length

    targets = np.eye(classes)[labels] if classes else labels[:, None]
    mean = targets.mean(axis=0)
    grid = _VARIANCES if classes else _WIDE_VARIANCES
    path = ridge_path(design, targets - mean, grid, free_outputs=max(classes - 1, 1))
    posterior = softmax(path.log_evidence)
    weights = design.T @ np.tensordot(posterior * grid, path.residuals, 1) / length
    intercept = mean - shift @ weights
    left_out_posterior = softmax(path.left_out_log_evidence, axis=0)
    left_out = targets - np.einsum("gj,gjk->jk", left_out_posterior, path.left_out_residuals)
    best = int(posterior.argmax())
    log_evidence = float(path.log_evidence[best] - np.log(posterior[best] * len(grid)))

    inverse_temperature = 1.0
    score = -log_evidence
    if classes:
        # With few labels, tuning the head on each representation adds more noise to their order
        # than it removes, so all are scored at one variance.
        score = float(np.mean(path.left_out_residuals[_UNIT_VARIANCE] ** 2))
        inverse_temperature, by_row = _inverse_temperatures(left_out, labels)
        left_out = log_softmax(by_row[:, None] * left_out, axis=1)
        losses = -left_out[np.arange(len(labels)), labels]
        slopes = by_row[:, None] * (np.exp(left_out) - targets)
    else:
        losses = (left_out[:, 0] - labels) ** 2
        slopes = 2 * (left_out - targets)
    likely = np.flatnonzero(posterior > 0.01)
    dependences = [_dependence(path, int(at), losses, slopes) for at in likely]
    return ScoredHead(
        Probe(
            centre, scale, softening, inverse_temperature * weights, inverse_temperature * intercept
        ),
        left_out,
        log_evidence,
        score,
        _misordered(path, best, labels) if classes == 2 else None,
        float(np.average(dependences, weights=posterior[likely])),
    )


def _dependence(path: RidgePath, at: int, losses: Array, slopes: Array) -> float:
    """Return the variance of the mean leave-one-out loss, over that of independent losses.

    Each row helps to predict the others, so the losses are correlated. Two rows' covariance is the
    product of each one's effect on the other's loss, here taken to first order from the losses'
    `slopes` in the predictions, at the grid point `at`. The result is near 1 for few features, near
    2 for many independent ones, and higher for about as many features as rows.
    """
    rows = len(losses)
    chosen = np.argsort(losses)[:: -(1 + rows // _DEPENDENCE_ROWS)]
    scaled = path.basis[chosen] * np.sqrt(path.fitted_share[at])
    hat = scaled @ scaled.T + 1 / rows
    influence = hat / (1 - np.diag(hat))[:, None]  # of a column's residual on a row's prediction
    effects = influence * (slopes[chosen] @ path.left_out_residuals[at, chosen].T)
    np.fill_diagonal(effects, 0)
    covariance = np.vdot(effects, effects.T) / (len(chosen) * (len(chosen) - 1))
    variance = losses[chosen].var()
    return float(np.clip(1 + (rows - 1) * covariance / variance, 1, rows)) if variance else 1.0


def _softening(standard: Array) -> float:
    """Return the constant added to each row's squared length before it is normalised.

    It is the mean squared length times (3 / effective rank)^2. In many dimensions a row's length is
    a nuisance, and in few it is the signal. So the lengths are made equal when the effective rank
    is high, and hardly changed when it is 1.
    """
    gram = standard @ standard.T if len(standard) < standard.shape[1] else standard.T @ standard
    total = np.trace(gram)
    effective_rank = total**2 / np.vdot(gram, gram)
    return float(total / len(standard) * (3 / effective_rank) ** 2)


def _normalise_rows(standard: Array, softening: float | None) -> Array:
    """Return each row x divided by sqrt(|x|^2 + softening); unchanged if that is None."""
    if softening is None:
        return standard
    lengths = np.sqrt(np.einsum("jp,jp->j", standard, standard) + softening)
    return np.asarray(standard / lengths[:, None])


def _inverse_temperatures(scores: Array, labels: Array) -> tuple[float, Array]:
    """Return the inverse temperature fitted to all rows, and without each row, (rows,).

    Each is a posterior geometric mean over a grid.

    One row's worth of label noise, as in Platt's scaling, keeps separable classes from being
    predicted with certainty.
    """
    rows = len(labels)
    below = scores - scores.max(axis=1, keepdims=True)
    noise = 1 / (rows + 2)
    own = (1 - noise) * below[np.arange(rows), labels] + noise * below.mean(axis=1)
    log_likelihood = np.array(
        [t * own - np.log(np.exp(t * below).sum(axis=1)) for t in _INVERSE_TEMPERATURES]
    )
    total = log_likelihood.sum(axis=1)
    logs = np.log(_INVERSE_TEMPERATURES)
    others = softmax(total[:, None] - log_likelihood, axis=0)
    return float(np.exp(logs @ softmax(total))), np.exp(logs @ others)


def _misordered(path: RidgePath, at: int, labels: Array) -> Array | None:
    """Return each minority-class row's share of discordant pairs, at the grid point `at`.

    The mean is 1 - AUC, with ties counted as half. Pairs are left out together, since rows scored
    by different fits give an AUC that is too low. Large classes are thinned. The result is None if
    the rarer class has fewer than two rows.
    """
    rare = int(np.bincount(labels).argmin())
    few = np.flatnonzero(labels == rare)
    many = np.flatnonzero(labels != rare)
    if len(few) < 2:
        return None
    few, many = (rows[:: 1 + len(rows) // _MOST_PAIRED] for rows in (few, many))
    of_few, of_many = path.pair_residuals(at, few, many, rare)
    lead = np.round(1 - of_few + of_many, 9)
    return np.asarray((1 - np.sign(lead)).mean(axis=1) / 2)
