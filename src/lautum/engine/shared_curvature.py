"""The curvatures of very many independent classes, from one decomposition.

A class bends the loss sharply at a few rows, and faintly at the rest. Those few are taken exactly,
and the rest at their mean, which leaves the classes only a scale apart.
"""

import numpy as np
from scipy.linalg import solve_triangular

from lautum.engine.design import Design
from lautum.support.arrays import Array

_MOST_EXACT_ROWS = 96


def shared_curvature(design: Design, curvature: Array) -> tuple[float, Array]:
    """The log determinant of the precision, and each raw prediction's posterior variance.

    `curvature` is weighted, and like the variances it is (rows, classes).
    """
    rows = design.rows
    if rows < design.width:
        spectrum, vectors = np.linalg.eigh(design.gram)
        turned = vectors * np.sqrt(np.maximum(spectrum, 0))
    else:
        spectrum, vectors = np.linalg.eigh(design.features.T @ design.features)
        turned = design.features @ vectors
    count = min(rows // 5, _MOST_EXACT_ROWS)
    sharpest = np.argpartition(-curvature, count, axis=0)
    faint = np.take_along_axis(curvature, sharpest[count:], axis=0).mean(axis=0)
    bent = np.outer(faint, np.maximum(spectrum, 0))
    log_det, variance = float(np.log1p(bent).sum()), turned**2 @ (1 / (1 + bent.T))
    missed = curvature - faint
    for k, own in enumerate(sharpest[:count].T):
        scaled = turned[own] * np.sqrt(np.maximum(missed[own, k], 0))[:, None]
        pulled = scaled / (1 + bent[k])
        lower = np.linalg.cholesky(np.eye(count) + pulled @ scaled.T)
        log_det += 2 * float(np.log(lower.diagonal()).sum())
        explained = solve_triangular(lower, pulled, lower=True, check_finite=False) @ turned.T
        variance[:, k] -= np.einsum("ji,ji->i", explained, explained)
        missed[own, k] = 0
    # Each row's own curvature is put right, since leaving the row out takes exactly that away.
    return log_det, variance / (1 + missed * variance)
