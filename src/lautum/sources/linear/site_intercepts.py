"""The sites' intercepts, shrunk together as far as chance explains their differences.

A small site without events has an intercept near minus infinity. Unshrunk, a few of those would
drag down the sites' mean, and so every risk at a new site.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lautum.outcomes import Outcome
from lautum.rows import Rows
from lautum.support.arrays import Array

_MOST_STEPS = 12
_TOLERANCE = 0.01
_LEAST_VARIANCE = 0.01  # between sites


def site_intercepts(
    outcome: Outcome, sites: Sequence[Rows], scores: Sequence[Array], own: Array
) -> Array:
    """Return random-effects estimates of the intercepts, (sites, outputs).

    `own` are the unshrunk estimates, and `scores` each site's raw predictions without an intercept.
    """
    if len(sites) < 2 or outcome.loss.is_quadratic:
        return own
    each = (replace(one, offset=one.offset + s[:, 0]) for one, s in zip(sites, scores, strict=True))
    dispersion = np.average(list(map(outcome.dispersion, each)), weights=list(map(len, sites)))

    def sums(intercepts: Array) -> Array:
        """Return (3, sites, outputs): the gradient, the curvature, and the gradient's variance."""
        found = []
        for rows, score, intercept in zip(sites, scores, intercepts, strict=True):
            raw = score + intercept + rows.offset[:, None]
            gradient, curvature = outcome.loss.gradient_curvature(outcome.loss.read(rows.y), raw)
            spread = curvature * (1 - curvature) if outcome.loss.is_softmax else curvature
            found.append(
                [rows.weight @ each for each in (gradient, curvature + 1e-12, spread + 1e-12)]
            )
        return np.asarray(np.transpose(found, (1, 0, 2)) / dispersion)

    common = np.median(own, axis=0)
    for _ in range(_MOST_STEPS):
        gradient, curvature, spread = sums(np.broadcast_to(common, own.shape))
        step = np.clip(gradient.sum(axis=0) / curvature.sum(axis=0), -1, 1)
        common = common - step
        if np.abs(step).max() < _TOLERANCE:
            break
    # DerSimonian and Laird's variance between sites, from their scores.
    total = spread.sum(axis=0)
    excess = (gradient**2 / spread).sum(axis=0) - len(sites) + 1
    between = np.maximum(
        excess / (total - (spread**2).sum(axis=0) / total + 1e-12), _LEAST_VARIANCE
    )
    intercepts = common + (own - common) * between / (between + 1 / spread)
    for _ in range(_MOST_STEPS):
        gradient, curvature, _ = sums(intercepts)
        step = np.clip(
            (between * gradient + intercepts - common) / (between * curvature + 1), -1, 1
        )
        intercepts = intercepts - step
        if np.abs(step).max() < _TOLERANCE:
            break
    return np.asarray(intercepts)
