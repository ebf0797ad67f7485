"""Checks of the numbers and tables that a user passes to `lautum.theory`."""

import math
import numbers
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from lautum.gibbs.arguments import read_number
from lautum.support.arrays import Array
from lautum.support.errors import InputError

# Tables typed with six decimals pass; weights that were never normalised do not.
_SUM_TOLERANCE = 1e-5


def non_negative(name: str, value: object) -> float:
    """Return `value` as a float, which must be finite and 0 or more."""
    if not isinstance(value, numbers.Real) or not 0 <= float(value) < math.inf:
        raise InputError(f"{name} must be a finite number, 0 or more, not {value!r}.")
    return float(value)


def finite_array(name: str, values: ArrayLike, axes: Sequence[str] | None = None) -> Array:
    """Return a non-empty array of finite floats, with one axis for each of `axes` if given."""
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of numbers: {error}") from error
    if axes is not None and array.ndim != len(axes):
        raise InputError(f"{name} must have shape ({', '.join(axes)}), not {array.shape}.")
    if array.size == 0:
        raise InputError(f"{name} is empty.")
    if not np.isfinite(array).all():
        cell = [int(index) for index in np.argwhere(~np.isfinite(array))[0]]
        raise InputError(f"{name}{cell or ''} is {array[tuple(cell)]}. It must be finite.")
    return array


def distributions(name: str, values: ArrayLike, axes: Sequence[str]) -> Array:
    """Return checked probabilities, rescaled to sum to exactly one along the last axis."""
    array = finite_array(name, values, axes)
    if (array < 0).any():
        raise InputError(f"{name} holds a negative probability, {array.min():g}.")
    totals = array.sum(axis=-1, keepdims=True)
    worst = np.unravel_index(np.abs(totals - 1).argmax(), totals.shape)
    if abs(totals[worst] - 1) > _SUM_TOLERANCE:
        where = [int(index) for index in worst[:-1]] or ""
        raise InputError(f"{name}{where} sums to {totals[worst]:g}, not 1. Divide it by its sum.")
    return array / totals


def distribution(name: str, values: ArrayLike | None, size: int, of: str) -> Array:
    """Return checked probabilities, (size,). None gives the uniform distribution."""
    if values is None:
        return np.full(size, 1 / size)
    array = distributions(name, values, [of])
    if len(array) != size:
        raise InputError(f"{name} has {len(array)} probabilities, but there are {size} {of}.")
    return array


def covariance_matrix(name: str, values: ArrayLike, size: int, *, invertible: bool) -> Array:
    """Return a checked covariance matrix, (size, size), positive definite if `invertible`."""
    matrix = finite_array(name, values, ["rows", "columns"])
    if matrix.shape != (size, size):
        raise InputError(f"{name} must have shape {(size, size)}, not {matrix.shape}.")
    least = np.linalg.eigvalsh(matrix)[0]
    scale = np.abs(matrix).max()
    definite = least > 0 if invertible else least >= -1e-12 * scale
    if not definite or np.abs(matrix - matrix.T).max() > 1e-9 * scale:
        kind = "definite" if invertible else "semi-definite"
        raise InputError(f"{name} must be symmetric and positive {kind}.")
    return matrix


def require_source(has_source: bool, learner: str) -> None:
    if not has_source:
        raise InputError(f"{learner} needs a source, and this problem has none.")


def target_share(alpha: float, has_source: bool) -> float:
    """Return the checked alpha, from 0 to 1. It must be 1 where there is no source."""
    alpha = read_number(alpha, "alpha", most=1)
    require_source(has_source or alpha == 1, "An alpha below 1")
    return alpha
