"""Upper bounds on the generalization error, from the tail of the loss.

They need i.i.d. target rows, independent of the source's. The tail is that of loss(W, Z), with W
and a target row Z independent (for the two-stage learner, given each shared part), or of
loss(w, Z) for every fixed w (Remark 6).

Each kind of tail bounds the loss's centred cumulant function by some psi(lambda). Its `_inverse(y)`
returns the infimum over lambda of (y + psi(lambda)) / lambda. Its `_fixed_point(g, m)` returns the
bound on x that x <= `_inverse`(g x / m) implies, where g = gamma alpha / (1 + lautum_ratio).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from lautum.gibbs.arguments import read_count, read_number
from lautum.support.errors import InputError
from lautum.theory import _checks


@dataclass(frozen=True)
class SubGaussian:
    """A loss whose centred cumulant function is at most variance x lambda^2 / 2."""

    variance: float

    def __post_init__(self) -> None:
        _checks.non_negative("variance", self.variance)

    @classmethod
    def of_range(cls, low: float, high: float) -> "SubGaussian":
        """Return the tail of any loss between `low` and `high`, by Hoeffding's lemma."""
        return cls(_checks.non_negative("high - low", high - low) ** 2 / 4)

    def _inverse(self, y: float) -> float:
        return math.sqrt(2 * self.variance * y)

    def _fixed_point(self, g: float, m: int) -> float:
        return 2 * self.variance * g / m


@dataclass(frozen=True)
class SubExponential:
    """The sub-Gaussian condition, but only for |lambda| <= 1 / scale (the paper's b)."""

    variance: float
    scale: float = field(kw_only=True)

    def __post_init__(self) -> None:
        _checks.non_negative("variance", self.variance)
        _checks.non_negative("scale", self.scale)

    def _is_gaussian_at(self, y: float) -> bool:
        """Return whether the sub-Gaussian formula for the inverse holds at y."""
        # The best lambda, sqrt(2 y / variance), must be at most 1 / scale: hence the square,
        # which eq. 79 and Table 2 omit.
        return 2 * self.scale**2 * y <= self.variance

    def _inverse(self, y: float) -> float:
        if self._is_gaussian_at(y):
            return math.sqrt(2 * self.variance * y)
        return self.scale * y + self.variance / (2 * self.scale)

    def _fixed_point(self, g: float, m: int) -> float:
        if m >= 2 * self.scale * g:
            return 2 * self.variance * g / m
        return self._heavy_fixed_point(g, m)

    def _heavy_fixed_point(self, g: float, m: int) -> float:
        """Return the bound where the sub-Gaussian formula does not hold."""
        _require_rows(m, self.scale * g)
        return self.variance * m / (2 * self.scale * (m - self.scale * g))


@dataclass(frozen=True)
class SubGamma:
    """A centred cumulant function of at most variance x lambda^2 / (2 (1 - scale |lambda|))."""

    variance: float
    scale: float = field(kw_only=True)

    def __post_init__(self) -> None:
        _checks.non_negative("variance", self.variance)
        _checks.non_negative("scale", self.scale)

    def _inverse(self, y: float) -> float:
        return math.sqrt(2 * self.variance * y) + self.scale * y

    def _fixed_point(self, g: float, m: int) -> float:
        _require_rows(m, self.scale * g)
        return 2 * self.variance * g * m / (m - self.scale * g) ** 2


@dataclass(frozen=True)
class Cumulant:
    """A centred cumulant function of at most psi(|lambda|), for |lambda| below `limit`."""

    psi: Callable[[float], float]
    limit: float = field(default=math.inf, kw_only=True)

    def __post_init__(self) -> None:
        if not callable(self.psi):
            raise InputError(f"psi must be a function of lambda, not {self.psi!r}.")
        if read_number(self.limit, "limit") == 0:
            raise InputError("limit must be above 0: it is the largest lambda at which psi holds.")

    def _inverse(self, y: float) -> float:
        return self._least_quotient(y, 0.0) if y else 0.0

    def _fixed_point(self, g: float, m: int) -> float:
        # x <= (g x / m + psi) / lambda for every lambda, so x <= psi / (lambda - g / m).
        _require_rows(m, g / self.limit)
        return self._least_quotient(0.0, g / m) if g else 0.0

    def _least_quotient(self, y: float, start: float) -> float:
        """Return the infimum of (y + psi(lambda)) / (lambda - start), by refining a log grid.

        Every lambda gives a valid bound, so an inexact search errs on the safe side. A grid
        copes with a psi that is infinite in places, which Brent's method does not.
        """
        widest = min((self.limit - start) * (1 - 1e-12), 1e30)
        steps = np.geomspace(widest * 1e-60, widest, 241)
        for _ in range(12):
            quotients = [(y + self._psi(start + step)) / step for step in steps.tolist()]
            best = int(np.argmin(quotients))
            steps = np.geomspace(steps[max(best - 1, 0)], steps[min(best + 1, len(steps) - 1)], 17)
        if math.isinf(quotients[best]):
            raise InputError(f"There is no bound: psi is not finite at any lambda above {start:g}.")
        return quotients[best]

    def _psi(self, point: float) -> float:
        """Return psi at this lambda, or infinity where it overflows or is NaN."""
        try:
            with np.errstate(all="ignore"):
                value = float(self.psi(point))
        except (OverflowError, ZeroDivisionError):
            return math.inf
        except ValueError as error:
            raise InputError(f"psi({point:g}) failed: {error}. {_GIVE_LIMIT}") from error
        if value < -1e-12:  # beyond rounding
            raise InputError(
                f"psi({point:g}) is {value:g}, but a centred cumulant function is never negative. "
                + _GIVE_LIMIT
            )
        return math.inf if math.isnan(value) else max(value, 0.0)


_GIVE_LIMIT = "If psi holds only up to some lambda, give that as `limit`."

Tail = SubGaussian | SubExponential | SubGamma | Cumulant


def inverse_legendre_dual(tail: Tail, y: float) -> float:
    """Return the infimum over lambda of (y + psi(lambda)) / lambda (Lemma 2)."""
    return _checked(tail)._inverse(_checks.non_negative("y", y))


def information_bound(tail: Tail, *, mutual: float, m: int) -> float:
    """Return a bound on any learner's |generalization error|, from I(W; Dt | Ds) and m rows.

    This is Theorem 8; with the three named tails, Theorem 3 and Corollaries 1 and 2. Given the
    information in a single target row and m=1, it is the individual-sample bound (eq. 77).
    """
    per_row = _checks.non_negative("mutual", mutual) / read_count(m, "m")
    return inverse_legendre_dual(tail, per_row)


def gibbs_bound(
    tail: Tail,
    *,
    gamma: float,
    m: int,
    alpha: float = 1.0,
    lautum_ratio: float = 0.0,
    mutual: float | None = None,
) -> float:
    """Return a bound on a Gibbs learner's generalization error: Theorems 4 and 5, and Table 2.

    Leave `alpha` at 1 for the two-stage learner. `lautum_ratio` is the paper's C, at most
    lautum / mutual information: 0 is always allowed, and 1 when W is a function of the data plus
    Gaussian noise of fixed covariance. `mutual`, if known, picks the sub-exponential line of
    Table 2. Where there is no bound, this raises a `ValueError` that says why.
    """
    m = read_count(m, "m")
    if math.isinf(read_number(gamma, "gamma")):
        raise InputError(
            "There is no such bound at gamma=inf (ERM). Use information_bound, or the asymptotics."
        )
    ratio = _checks.non_negative("lautum_ratio", lautum_ratio)
    g = gamma * read_number(alpha, "alpha", most=1) / (1 + ratio)
    if mutual is not None and isinstance(tail, SubExponential):
        if tail._is_gaussian_at(_checks.non_negative("mutual", mutual) / m):
            return SubGaussian(tail.variance)._fixed_point(g, m)
        return tail._heavy_fixed_point(g, m)
    return _checked(tail)._fixed_point(g, m)


def _checked(tail: Tail) -> Tail:
    """Return `tail`, which must be one of the four kinds."""
    if not isinstance(tail, Tail):
        raise InputError(
            f"tail must be a SubGaussian, SubExponential, SubGamma or Cumulant, not {tail!r}."
        )
    return tail


def _require_rows(m: int, least: float) -> None:
    if m <= least:
        raise InputError(
            f"There is no bound at m={m}: with this tail it needs more than {least:g} target rows. "
            "Lower gamma or alpha, or use information_bound."
        )
