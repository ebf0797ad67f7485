"""Mean estimation in closed form: loss |z - w|^2 and a Gaussian prior (section 4.2, appendix B).

The paper fixes alpha = m / (m + n) and gamma = (m + n) / (2 sigma^2). These forms hold at any.
The two-stage learner is the weighted one at alpha = 0 on the shared coordinates and at alpha = 1
on the others, so everything here is written for an alpha and a gamma per coordinate.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lautum.gibbs.arguments import read_count, read_number, read_positive, read_shared
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.theory import _checks
from lautum.theory._channel import discrete_input, gaussian_input
from lautum.theory._information import Information
from lautum.theory._laws import IIDRows, check_size
from lautum.theory._printing import listing


class MeanPosterior(NamedTuple):
    """A Gaussian with independent coordinates."""

    mean: Array
    variance: Array

    def __str__(self) -> str:
        return listing(self, *self._fields)


@dataclass(frozen=True)
class MeanAnalysis:
    """Expectations over the data and the Gibbs draw W.

    `bias` is E W - target mean, and `variance` the trace of W's covariance, so that
    `excess_risk` = |bias|^2 + variance (eqs. 62 and 63). The informations are between W and the
    target set, given the source set, in nats.
    """

    generalization_error: float
    mutual: float
    lautum: float
    iskl: float
    bias: Array
    variance: float
    excess_risk: float
    population_risk: float
    empirical_risk: float
    _individual_sample_bound: float | None = field(repr=False)

    def __str__(self) -> str:
        return listing(self)

    def individual_sample_bound(self) -> float:
        """Return the generalization bound from the information in one target row (eq. 77).

        With gamma in proportion to m it is of order 1 / sqrt(m), where the truth is of order 1 / m.
        """
        if self._individual_sample_bound is None:
            raise InputError("This bound needs Gaussian target rows: leave out target_shape.")
        return self._individual_sample_bound


class MeanEstimation:
    """Learning the mean of the target's rows, from m of them and n of the source's.

    Rows are i.i.d., and each variance is that of one coordinate. Only `mutual` and `lautum`
    depend on more than these moments. They take the target's rows as Gaussian, unless
    `target_shape=(values, probabilities)` gives a discrete law for each independent coordinate,
    which is then shifted and scaled to the target's mean and variance.
    """

    def __init__(
        self,
        *,
        target_mean: ArrayLike,
        target_variance: float,
        m: int,
        source_mean: ArrayLike | None = None,
        source_variance: float | None = None,
        n: int | None = None,
        prior_mean: ArrayLike = 0.0,
        prior_variance: float = 1.0,
        target_shape: tuple[ArrayLike, ArrayLike] | None = None,
    ) -> None:
        mean = _checks.finite_array("target_mean", np.atleast_1d(target_mean), ["coordinates"])
        self._d = len(mean)
        self._m = read_count(m, "m")
        self._row_variance = _checks.non_negative("target_variance", target_variance)
        self._prior_variance = read_positive(prior_variance, "prior_variance")
        self._prior_shift = _vector("prior_mean", prior_mean, self._d) - mean
        # The variances of the two sample means, and the source's offset from the target.
        self._target_noise = self._row_variance / self._m
        self._source_noise = 0.0
        self._source_shift = np.zeros(self._d)
        self._has_source = source_mean is not None
        if source_mean is not None:
            self._source_shift = _vector("source_mean", source_mean, self._d) - mean
            variance = _checks.non_negative("source_variance", source_variance)
            self._source_noise = variance / read_count(n, "n")
        elif source_variance is not None or n is not None:
            raise InputError("A source needs source_mean, as well as source_variance and n.")
        self._atoms = None if target_shape is None else _sample_mean_law(*target_shape, self._m)

    def weighted(self, *, gamma: float, alpha: float = 1.0) -> MeanAnalysis:
        """Return the analysis of the alpha-weighted Gibbs learner (eqs. 22, 23 and 62 to 65).

        At alpha=1 it is eq. 25.
        """
        return self._analyse(*_weighted_settings(self._d, self._has_source, alpha, gamma))

    def two_stage(
        self, *, shared: ArrayLike, gamma: float, source_gamma: float = math.inf
    ) -> MeanAnalysis:
        """Return the analysis of the two-stage learner (eqs. 24 and 66 to 69).

        It takes the `shared` coordinates from the source.
        """
        _checks.require_source(self._has_source, "The two-stage learner")
        return self._analyse(*_two_stage_settings(self._d, shared, gamma, source_gamma))

    def best_alpha(self, *, gamma: float) -> float:
        """Return the alpha in [0, 1] of least risk, for the weighted learner at this gamma."""
        _checks.require_source(self._has_source, "Choosing alpha")
        if read_number(gamma, "gamma") == 0:
            raise InputError("At gamma=0 the learner ignores the data, so every alpha ties.")
        shift = self._source_shift
        source_error = shift @ shift + self._d * self._source_noise
        curvature = source_error + self._d * self._target_noise
        if curvature == 0:  # both sample means are exact, so every alpha ties
            return 1.0
        prior_term = self._prior_shift @ shift / (2 * gamma * self._prior_variance)
        return float(np.clip((source_error + prior_term) / curvature, 0, 1))

    def best_gamma(self, *, alpha: float = 1.0) -> float:
        """Return the gamma of least risk for the weighted learner: infinite where ERM is best."""
        alpha = _checks.target_share(alpha, self._has_source)
        return self._best_gamma(alpha, np.full(self._d, True))

    def best_two_stage_gammas(self, *, shared: ArrayLike) -> dict[str, float]:
        """Return the `source_gamma` and `gamma` of least risk, to pass to `two_stage`."""
        _checks.require_source(self._has_source, "The two-stage learner")
        mask = read_shared(shared, self._d)
        return {"source_gamma": self._best_gamma(0, mask), "gamma": self._best_gamma(1, ~mask)}

    def _best_gamma(self, alpha: float, mask: Array) -> float:
        """Return the gamma of least risk on the coordinates in `mask`, at this alpha."""
        # The risk is a parabola in the data's share k, and gamma = k / (2 prior_variance (1 - k)).
        start = self._prior_shift[mask]
        move = (1 - alpha) * self._source_shift[mask] - start
        noise = (1 - alpha) ** 2 * self._source_noise + alpha**2 * self._target_noise
        slope = len(start) * self._prior_variance / 2 - start @ move
        curvature = move @ move + len(start) * noise
        if slope >= curvature:
            return math.inf
        return float(max(slope, 0) / (2 * self._prior_variance * (curvature - slope)))

    def _analyse(self, alpha: Array, gamma: Array) -> MeanAnalysis:
        """Return the risks and informations, for an alpha and a gamma per coordinate, each (d,)."""
        k, spread = _shrinkage(gamma, self._prior_variance)
        bias = (1 - k) * self._prior_shift + k * (1 - alpha) * self._source_shift
        from_source = (k * (1 - alpha)) ** 2 * self._source_noise
        from_target = (k * alpha) ** 2 * self._target_noise
        variance = float((from_source + from_target + spread).sum())
        excess_risk = float(bias @ bias) + variance
        gap = float((2 * alpha * k * self._target_noise).sum())

        # The coordinates that the target's rows move are all alike: describe the first.
        moved = from_target > 0
        count = int(moved.sum())
        one = Information(0.0, 0.0)
        bound = 0.0
        if count:
            signal = float(from_target[moved][0])
            noise = float(spread[moved][0])
            ratio = signal / noise if noise else math.inf
            one = discrete_input(*self._atoms, ratio) if self._atoms else gaussian_input(ratio)
            offset = float((bias**2 + from_source)[moved].sum())
            bound = self._individual_sample_bound(count, signal, noise, offset)
        risk = excess_risk + self._d * self._row_variance
        return MeanAnalysis(
            generalization_error=gap,
            mutual=count * one.mutual,
            lautum=count * one.lautum,
            iskl=count * one.iskl,
            bias=bias,
            variance=variance,
            excess_risk=excess_risk,
            population_risk=risk,
            empirical_risk=risk - gap,
            _individual_sample_bound=None if self._atoms else bound,
        )

    def _individual_sample_bound(self, d: int, signal: float, noise: float, offset: float) -> float:
        """Return eq. 77's bound, for the d coordinates that the target's rows move.

        `signal` is W's variance in each from those rows, and `noise` the posterior variance. Given
        the source, the loss on a fresh row is a scaled noncentral chi-square.

        Its lower tail, which is all that bounds the gap from above, is sub-Gaussian with the
        loss's own variance. `offset` is the mean squared distance of E[W | Ds] from the target.
        """
        others = noise + signal * (1 - 1 / self._m)
        in_one_row = d * gaussian_input(signal / self._m / others if others else math.inf).mutual
        scale = signal + noise + self._row_variance
        loss_variance = 2 * d * scale**2 + 4 * scale * offset
        return math.sqrt(2 * loss_variance * in_one_row)


def mean_weighted_posterior(
    target: ArrayLike,
    *,
    gamma: float,
    source: ArrayLike | None = None,
    alpha: float = 1.0,
    prior_mean: ArrayLike = 0.0,
    prior_variance: float = 1.0,
) -> MeanPosterior:
    """Return the weighted learner's posterior given these rows, (rows, coordinates) (eq. 21)."""
    means = _sample_means(target, source)
    settings = _weighted_settings(means.shape[1], source is not None, alpha, gamma)
    return _posterior(means, *settings, prior_mean, prior_variance)


def mean_two_stage_posterior(
    target: ArrayLike,
    *,
    source: ArrayLike,
    shared: ArrayLike,
    gamma: float,
    source_gamma: float = math.inf,
    prior_mean: ArrayLike = 0.0,
    prior_variance: float = 1.0,
) -> MeanPosterior:
    """Return the two-stage learner's posterior given these rows, (rows, coordinates) (eq. 60)."""
    _checks.require_source(source is not None, "The two-stage learner")
    means = _sample_means(target, source)
    settings = _two_stage_settings(means.shape[1], shared, gamma, source_gamma)
    return _posterior(means, *settings, prior_mean, prior_variance)


def _posterior(
    means: Array, alpha: Array, gamma: Array, prior_mean: ArrayLike, prior_variance: float
) -> MeanPosterior:
    """Return the posterior given the sample means, for an alpha and a gamma per coordinate."""
    k, spread = _shrinkage(gamma, read_positive(prior_variance, "prior_variance"))
    centre = alpha * means[0] + (1 - alpha) * means[-1]
    return MeanPosterior((1 - k) * _vector("prior_mean", prior_mean, len(k)) + k * centre, spread)


def _sample_means(target: ArrayLike, source: ArrayLike | None) -> Array:
    """Return the target's sample mean, then any source's: (1 or 2, coordinates)."""
    given = {"target": target} if source is None else {"target": target, "source": source}
    means = [
        _checks.finite_array(name, rows, ["rows", "coordinates"]).mean(axis=0)
        for name, rows in given.items()
    ]
    if len(means[0]) != len(means[-1]):
        raise InputError(f"target has {len(means[0])} coordinates and source {len(means[-1])}.")
    return np.array(means)


def _shrinkage(gamma: Array, prior_variance: float) -> tuple[Array, Array]:
    """Return the data's share k of the posterior mean, and the posterior variance."""
    with np.errstate(divide="ignore", over="ignore"):
        odds = 2 * gamma * prior_variance
        return 1 / (1 + 1 / odds), prior_variance / (1 + odds)


def _weighted_settings(d: int, has_source: bool, alpha: float, gamma: float) -> tuple[Array, Array]:
    """Return the weighted learner's alpha and gamma for each coordinate, each (d,)."""
    alpha = _checks.target_share(alpha, has_source)
    return np.full(d, alpha), np.full(d, read_number(gamma, "gamma"))


def _two_stage_settings(
    d: int, shared: ArrayLike, gamma: float, source_gamma: float
) -> tuple[Array, Array]:
    """Return alpha and gamma, each (d,): 0 and `source_gamma` where shared, else 1 and `gamma`."""
    mask = read_shared(shared, d)
    gammas = read_number(source_gamma, "source_gamma"), read_number(gamma, "gamma")
    return np.where(mask, 0.0, 1.0), np.where(mask, *gammas)


def _vector(name: str, values: ArrayLike, d: int) -> Array:
    """Return one number, or d of them, as a checked array of shape (d,)."""
    array = _checks.finite_array(name, values)
    if array.shape not in ((), (d,)):
        raise InputError(
            f"{name} has shape {array.shape}. Give one number, or {d} like the target."
        )
    return np.broadcast_to(array, d)


def _sample_mean_law(values: ArrayLike, probabilities: ArrayLike, m: int) -> tuple[Array, Array]:
    """Return the values of the standardised mean of m rows, and their probabilities."""
    atoms = _checks.finite_array("target_shape's values", values, ["values"])
    law = _checks.distribution("target_shape", probabilities, len(atoms), "values")
    if np.ptp(atoms[law > 0]) == 0:
        raise InputError("target_shape needs at least two different values that can occur.")
    centred = atoms - law @ atoms
    rows = IIDRows(law, rows=m)
    check_size(sample_means=rows.size, quadrature_points=200)
    return rows.counts @ centred / math.sqrt(m * (law @ centred**2)), np.exp(rows.log_probabilities)
