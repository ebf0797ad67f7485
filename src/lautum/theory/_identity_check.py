"""Theorems 1 and 2 on a user's own law of data, with each side simulated apart from the other."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lautum.gibbs import Posterior
from lautum.gibbs.arguments import Pair, Seed, read_count, read_seed
from lautum.support.errors import InputError
from lautum.theory._printing import aligned

DrawRows = Callable[[np.random.Generator], Pair]

_ROUNDING = 1e-12  # of a correlation matrix's eigenvalues


@dataclass(frozen=True)
class IdentityCheck:
    """Two independent estimates of the generalization error, each with its standard error.

    `from_risks` uses losses alone. `from_information` is `iskl` / (gamma alpha), and `iskl`, in
    nats, uses the posteriors' densities alone.
    """

    from_risks: float
    from_risks_error: float
    from_information: float
    from_information_error: float
    iskl: float

    def __str__(self) -> str:
        error = math.hypot(self.from_risks_error, self.from_information_error)
        return aligned(
            [
                ("", "estimate", "standard error"),
                ("from_risks", self.from_risks, self.from_risks_error),
                ("from_information", self.from_information, self.from_information_error),
                ("difference", self.from_risks - self.from_information, error),
            ]
        )


def check_identity(
    learner: Callable[..., Posterior],
    *,
    target: DrawRows,
    source: DrawRows | None = None,
    repeats: int = 300,
    random_state: Seed = 0,
) -> IdentityCheck:
    """Return both sides of generalization error = I_SKL / (gamma alpha), simulated separately.

    Parameters
    ----------
    learner : called as learner(rows), or learner(rows, source=rows), and returns a
        `gibbs.Posterior`: for example, partial(gibbs.weighted, alpha=0.3, gamma=100).
    target, source : each takes a NumPy Generator, and returns a new data set (X, y).
    repeats : for each side. A repeat fits two target sets beside one source set.

    The sides agree for squared loss. For the other losses the posterior is a Laplace approximation
    and so not quite a Gibbs learner, and their difference shows by how much.
    """
    repeats = read_count(repeats, "repeats", 2)
    rng = read_seed(random_state)
    if not callable(learner):
        raise InputError(
            "learner must be a function that fits a data set, such as "
            f"functools.partial(gibbs.posterior, gamma=20), not {type(learner).__name__}."
        )
    for name, generator in (("target", target), ("source", source or target)):
        if not callable(generator):
            raise InputError(
                f"{name} must be a function that takes a NumPy Generator and returns a new (X, y), "
                f"not {type(generator).__name__}: the identity is an average over data sets."
            )
    scales: set[float] = set()

    def two_fits() -> tuple[list[Posterior], list[Pair]]:
        """Return the posteriors of two new target sets beside one source set, and those sets."""
        given = {} if source is None else {"source": source(rng)}
        sets = [target(rng), target(rng)]
        fits = [learner(rows, **given) for rows in sets]
        scales.update(map(_scale, fits))
        if len(scales) > 1:
            raise InputError(
                "The learner's gamma * alpha changes with the data, and the identity is for fixed "
                "settings. Choose them once, outside the learner."
            )
        return fits, sets

    divergences = np.array([_mean_divergence(*two_fits()[0]) for _ in range(repeats)])
    gaps = np.array([_mean_gap(*two_fits()) for _ in range(repeats)])
    scale = scales.pop()
    return IdentityCheck(
        from_risks=float(gaps.mean()),
        from_risks_error=float(gaps.std(ddof=1) / math.sqrt(repeats)),
        from_information=float(divergences.mean() / scale),
        from_information_error=float(divergences.std(ddof=1) / math.sqrt(repeats) / scale),
        iskl=float(divergences.mean()),
    )


def _scale(fit: object) -> float:
    """Return the posterior's gamma * alpha, which must be finite and above 0."""
    if not isinstance(fit, Posterior):
        raise InputError(
            "learner must return the result of gibbs.posterior, gibbs.weighted or gibbs.two_stage, "
            f"not {type(fit).__name__}: the information needs the posterior's density."
        )
    if not 0 < fit.gamma * fit.alpha < math.inf:
        raise InputError(
            f"The identity divides by gamma * alpha, and here gamma={fit.gamma:g} and "
            f"alpha={fit.alpha:g}. Give a finite gamma, and keep both above 0."
        )
    return fit.gamma * fit.alpha


def _mean_gap(fits: list[Posterior], sets: list[Pair]) -> float:
    """Return the two fits' mean of test loss less training loss.

    Each is tested on the other's rows, so that the two sets' sampling noise cancels.
    """
    tested = zip(fits, sets, reversed(sets), strict=True)
    return sum(fit.expected_loss(new) - fit.expected_loss(own) for fit, own, new in tested) / 2


def _mean_divergence(one: Posterior, other: Posterior) -> float:
    """Return the mean of the two KL divergences between Gaussian posteriors, on their free weights.

    I_SKL is E log p(W | D) with W drawn given D, less the same with W drawn given another set. So
    it is the expected divergence between the posteriors of two independent sets.
    """
    if one.mode.shape != other.mode.shape:
        raise InputError(
            f"Two target sets gave weights of shapes {one.mode.shape} and {other.mode.shape}. If a "
            "set can lack a class, give prior_mean the shape (features, classes)."
        )
    shift = (one.mode - other.mode).ravel()
    both = one.covariance + other.covariance
    free = both.diagonal() > 0
    if shift[~free].any():
        raise InputError(
            "The frozen weights differ between two fits to one source set. Fit them to the source "
            "alone, with a fixed random_state."
        )
    if not free.any():
        return 0.0
    spread = np.sqrt(both.diagonal()[free])
    block = np.ix_(free, free)
    values, vectors = np.linalg.eigh(both[block] / spread / spread[:, None])
    basis = vectors[:, values > _ROUNDING] / spread[:, None]
    first, second = (basis.T @ fit.covariance[block] @ basis for fit in (one, other))
    apart = np.outer(shift[free] @ basis, shift[free] @ basis)
    traces = np.linalg.solve(first, second + apart) + np.linalg.solve(second, first + apart)
    return float(np.trace(traces) - 2 * len(first)) / 4
