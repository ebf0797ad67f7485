"""The ERM learners under a constant Hessian, where Propositions 1 and 2 are exact."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lautum.gibbs.arguments import read_shared
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.theory import _checks
from lautum.theory._laws import FiniteLaw, enumerate_sets
from lautum.theory._printing import listing


@dataclass(frozen=True)
class QuadraticAnalysis:
    """The two sides of Proposition 1 or 2, each computed from its own definition.

    `mean_squared_distance` is in the Hessian's norm, between the fitted weights and those fitted
    with the target's population risk in place of its rows. For independent sets it is alpha
    times `generalization_error`, with an alpha of 1 for the two-stage learner.
    """

    generalization_error: float
    mean_squared_distance: float

    def __str__(self) -> str:
        return listing(self)


def quadratic_erm(
    points: ArrayLike,
    law: FiniteLaw,
    *,
    hessian: ArrayLike,
    alpha: float | None = None,
    shared: ArrayLike | None = None,
) -> QuadraticAnalysis:
    """Return both sides of Proposition 1 or 2, for ERM under a quadratic loss.

    The loss is (z - w)' hessian (z - w) / 2, where symbol k stands for z = `points[k]`.

    Give `alpha` for the weighted learner (Proposition 1), or the `shared` coordinates for the
    two-stage learner (Proposition 2).
    """
    z = _checks.finite_array("points", points, ["symbols", "coordinates"])
    d = z.shape[1]
    curvature = _checks.covariance_matrix("hessian", hessian, d, invertible=True)
    sets = enumerate_sets(law, symbols=len(z), coordinates=d)

    # Either fit is source mean + (target mean - source mean) @ response.
    if shared is None:
        alpha = _checks.target_share(1.0 if alpha is None else alpha, law.source is not None)
        response = alpha * np.eye(d)
    elif alpha is None:
        _checks.require_source(law.source is not None, "The two-stage learner")
        own = ~read_shared(shared, d)
        response = np.zeros((d, d))
        response[:, own] = np.linalg.solve(curvature[np.ix_(own, own)], curvature[own]).T
    else:
        raise InputError("Give alpha (weighted learner) or shared (two-stage learner), not both.")

    def squared_norm(vectors: Array) -> Array:
        """Return v' hessian v, for each v along the last axis."""
        return (vectors @ curvature * vectors).sum(axis=-1)

    def mean_loss(weights: Array, shares: Array) -> Array:
        """Return the weights' mean loss on rows in which the symbols have these shares."""
        centre = shares @ z
        return (
            squared_norm(weights - centre) + shares @ squared_norm(z) - squared_norm(centre)
        ) / 2

    z = z - sets.target_law @ z  # so that the squares above do not cancel
    source_mean = (sets.source @ z)[:, None, :]
    fitted = source_mean + (sets.target @ z - source_mean) @ response
    on_population = source_mean + (sets.target_law @ z - source_mean) @ response
    gaps = mean_loss(fitted, sets.target_law) - mean_loss(fitted, sets.target)
    joint = np.exp(sets.log_joint)
    return QuadraticAnalysis(
        generalization_error=float((joint * gaps).sum()),
        mean_squared_distance=float((joint * squared_norm(fitted - on_population)).sum()),
    )
