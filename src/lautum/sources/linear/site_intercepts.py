"""The sites' intercepts, drawn together as far as chance explains their differences.

A small site without events has an intercept of all but minus infinity. Left alone, a few such
would drag the sites' mean, and so every risk at a new site, far down.
"""

from collections.abc import Sequence

import numpy as np

from lautum.outcomes import Outcome
from lautum.rows import Rows
from lautum.support.arrays import Array

_MOST_STEPS = 12
_SETTLED = 0.01
_LEAST_VARIANCE = 0.01  # between sites


def site_intercepts(
    outcome: Outcome, sites: Sequence[Rows], scores: Sequence[Array], own: Array
) -> Array:
    """(sites, outputs). `own` are their separate intercepts, beside the rows' raw `scores`."""
    if len(sites) < 2 or outcome.loss.is_quadratic:
        return own

    def sums(levels: Array) -> Array:
        """(3, sites, outputs): the gradient, the curvature, and the gradient's variance."""
        found = []
        for rows, score, level in zip(sites, scores, levels, strict=True):
            raw = score + level + rows.offset[:, None]
            gradient, curvature = outcome.loss.gradient_curvature(outcome.loss.read(rows.y), raw)
            spread = curvature * (1 - curvature) if outcome.outputs > 1 else curvature
            found.append(
                [rows.weight @ each for each in (gradient, curvature + 1e-12, spread + 1e-12)]
            )
        return np.transpose(found, (1, 0, 2))

    common = np.median(own, axis=0)
    for _ in range(_MOST_STEPS):
        gradient, curvature, spread = sums(np.broadcast_to(common, own.shape))
        step = np.clip(gradient.sum(axis=0) / curvature.sum(axis=0), -1, 1)
        common = common - step
        if np.abs(step).max() < _SETTLED:
            break
    # DerSimonian and Laird's variance between sites, from their scores.
    total = spread.sum(axis=0)
    excess = (gradient**2 / spread).sum(axis=0) - len(sites) + 1
    between = np.maximum(
        excess / (total - (spread**2).sum(axis=0) / total + 1e-12), _LEAST_VARIANCE
    )
    levels = common + (own - common) * between / (between + 1 / spread)
    for _ in range(_MOST_STEPS):
        gradient, curvature, _ = sums(levels)
        step = np.clip((between * gradient + levels - common) / (between * curvature + 1), -1, 1)
        levels = levels - step
        if np.abs(step).max() < _SETTLED:
            break
    return np.asarray(levels)
