"""Ridge regression along a grid of prior variances, from one eigendecomposition.

The model is labels = intercept + features w + noise, for several outputs that share one noise
variance. The intercept is flat, w ~ N(0, v * noise variance), and the noise variance is integrated
out under the prior 1 / variance. `solve` fits one such model; this solves the whole grid at
the cost of one, which is what comparing many wide representations needs.
"""

from dataclasses import dataclass

import numpy as np

from lautum.engine.evidence import log_evidence, ridge_log_dets
from lautum.support.arrays import Array


@dataclass(frozen=True)
class RidgePath:
    """The fit at each prior variance of the grid.

    The log evidences (marginal likelihoods) omit a constant that depends on the labels' shape
    alone.
    """

    log_evidence: Array  # (grid,)
    left_out_log_evidence: Array  # (grid, rows): of all the other rows
    left_out_residuals: Array  # (grid, rows, outputs): the label less its left-out prediction
    residuals: Array  # (grid, rows, outputs): the mode is variance * features.T @ residuals
    basis: Array  # (rows, rank): the features' left singular vectors
    fitted_share: Array  # (grid, rank): the shrinkage factor along each of them

    def pair_residuals(self, at: int, one: Array, other: Array, output: int) -> tuple[Array, Array]:
        """Return the leave-pair-out residuals of the rows `one`, and of the rows `other`.

        Each pair of a row from each is left out, at the grid point `at`. Both results are for one
        `output`, and of shape (len(one), len(other)).
        """
        scaled = self.basis * np.sqrt(self.fitted_share[at])
        mean_share = 1 / len(scaled)
        free = 1 - mean_share - (scaled**2).sum(axis=1)
        a = free[one, None]
        b = scaled[one] @ scaled[other].T + mean_share
        d = free[other]
        first = self.residuals[at, one, output][:, None]
        second = self.residuals[at, other, output]
        determinant = a * d - b**2
        return (d * first + b * second) / determinant, (b * first + a * second) / determinant


def ridge_path(features: Array, labels: Array, variances: Array, *, free_outputs: int) -> RidgePath:
    """Return the ridge fits to centred `features` and centred `labels`, (rows, outputs).

    `free_outputs` is the rank that the labels can have: one fewer than their columns when these
    are indicators of classes.
    """
    rows, width = features.shape
    if rows <= width:
        spectrum, basis = np.linalg.eigh(features @ features.T)
        # Centring leaves one direction empty, whose rounding error a wide prior would magnify.
        spectrum = np.where(spectrum > 1e-12 * spectrum[-1], spectrum, 0.0)
    else:
        spectrum, directions = np.linalg.eigh(features.T @ features)
        kept = spectrum > 1e-12 * spectrum[-1]
        spectrum = spectrum[kept]
        basis = features @ (directions[:, kept] / np.sqrt(spectrum))

    signal = np.outer(variances, spectrum)
    fitted_share = signal / (1 + signal)
    shrunk = fitted_share.T[:, :, None] * (basis.T @ labels)[:, None, :]
    fitted = basis @ shrunk.reshape(len(spectrum), len(variances) * labels.shape[1])
    residuals = labels - fitted.reshape(rows, len(variances), -1).transpose(1, 0, 2)
    free_share = 1 - 1 / rows - fitted_share @ (basis**2).T  # one less each row's leverage
    log_det = ridge_log_dets(spectrum, variances)
    squares = np.einsum("gjk,jk->g", residuals, labels)

    # Dropping row j is a rank-one change of both the quadratic form and the determinant.
    other_squares = squares[:, None] - np.einsum("gjk,gjk->gj", residuals, residuals) / free_share
    other_squares = np.maximum(other_squares, 1e-12 * squares[:, None])
    other_log_det = log_det[:, None] + np.log(free_share * rows / (rows - 1))
    return RidgePath(
        log_evidence=free_outputs * log_evidence(squares, log_det, rows - 1),
        left_out_log_evidence=free_outputs * log_evidence(other_squares, other_log_det, rows - 2),
        left_out_residuals=residuals / free_share[:, :, None],
        residuals=residuals,
        basis=basis,
        fitted_share=fitted_share,
    )
