"""The Laplace approximation for very many independent classes, from one eigendecomposition.

A class's curvature (the loss's second derivative) is large at a few rows, and small at the rest.
Those few are taken exactly and the rest at their mean, so that the classes' precisions differ only
by a scale and a low-rank term.
"""

import numpy as np
from scipy.linalg import solve_triangular

from lautum.engine.design import Design
from lautum.support.arrays import Array

_MOST_EXACT_ROWS = 96


def shared_curvature(design: Design, curvature: Array) -> tuple[float, Array]:
    """Return the precision's log determinant, and each linear predictor's posterior variance.

    `curvature` is weighted, and like the variances it is (rows, classes).
    """
    rows = design.rows
    if rows < design.width:
        spectrum, vectors = np.linalg.eigh(design.gram)
        rotated = vectors * np.sqrt(np.maximum(spectrum, 0))
    else:
        spectrum, vectors = np.linalg.eigh(design.features.T @ design.features)
        rotated = design.features @ vectors
    count = min(rows // 5, _MOST_EXACT_ROWS)
    largest_first = np.argpartition(-curvature, count, axis=0)
    base_curvature = np.take_along_axis(curvature, largest_first[count:], axis=0).mean(axis=0)
    eigenvalues = np.outer(base_curvature, np.maximum(spectrum, 0))
    log_det = float(np.log1p(eigenvalues).sum())
    variance = rotated**2 @ (1 / (1 + eigenvalues.T))
    excess = curvature - base_curvature
    for k, exact_rows in enumerate(largest_first[:count].T):
        scaled = rotated[exact_rows] * np.sqrt(np.maximum(excess[exact_rows, k], 0))[:, None]
        solved = scaled / (1 + eigenvalues[k])
        lower = np.linalg.cholesky(np.eye(count) + solved @ scaled.T)
        log_det += 2 * float(np.log(lower.diagonal()).sum())
        explained = solve_triangular(lower, solved, lower=True, check_finite=False) @ rotated.T
        variance[:, k] -= np.einsum("ji,ji->i", explained, explained)
        excess[exact_rows, k] = 0
    # Correct for each row's own curvature, since leaving the row out removes exactly that.
    return log_det, variance / (1 + excess * variance)
