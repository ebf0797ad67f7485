"""Checks of the arguments that a user gives to the algorithms at fixed settings.

Each raises an `InputError` for a bad value, which it calls `name`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from lautum.engine.losses import LOGISTIC, LOSSES, POISSON, SOFTMAX, Loss
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed, nearest

Pair = tuple[ArrayLike, ArrayLike]
Method = Literal["leave_one_out", "asymptotic"]  # of estimating the generalization error
Seed = int | np.random.Generator | None

_MOST_CLASSES = 100_000


@dataclass(frozen=True)
class CheckedPair:
    """A user's (X, y), as finite floats."""

    features: Array
    labels: Array
    names: tuple[str, ...] | None = None  # of the columns, where they came in a frame

    def __len__(self) -> int:
        return len(self.labels)


def one_of(value: object, known: Sequence[str], name: str) -> str:
    """Return `value`, which must be one of `known`."""
    if not isinstance(value, str) or value not in known:
        raise InputError(f"Unknown {name} {value!r}. {nearest(value, known)}")
    return value


def read_loss(name: object) -> Loss:
    """Return the loss of this name."""
    return LOSSES[one_of(name, list(LOSSES), "loss")]


def read_number(value: Any, name: str, most: float = np.inf) -> float:
    """Return `value` as a float, which must be from 0 to `most`, both included."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, Real) or not 0 <= float(value) <= most:
        raise InputError(f"{name} must be a number from 0 to {most:g}, not {value!r}.")
    return float(value)


def read_positive(value: Any, name: str) -> float:
    """Return `value` as a float, which must be finite and above 0."""
    if not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise InputError(f"{name} must be a finite number above 0, not {value!r}.")
    return float(value)


def read_count(value: Any, name: str, least: int = 1) -> int:
    """Return `value` as an int, which must be `least` or more."""
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")
    return int(value)


def read_list(values: Any, name: str) -> list[Any]:
    """Return `values` as a list, which must be flat and not empty."""
    items = np.asarray(values, dtype=object)
    if items.ndim != 1 or len(items) == 0:
        raise InputError(f"{name} must be a list of one or more numbers, not {values!r}.")
    return list(items)


def read_seed(random_state: Seed) -> np.random.Generator:
    """Return a NumPy Generator for this seed, or the Generator that was given."""
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise InputError(
            "random_state must be a whole number (0 or more), a NumPy Generator or None, not "
            f"{random_state!r}."
        ) from error


def read_shared(shared: Any, size: int) -> Array:
    """Return a mask, (size,), of the weights that the two-stage learner takes from the source."""
    chosen = np.asarray(sorted(shared) if isinstance(shared, set) else shared)
    if chosen.dtype == bool and chosen.shape == (size,):
        return chosen
    if chosen.size == 0:
        return np.full(size, False)
    if chosen.ndim != 1 or chosen.dtype.kind not in "iu":
        raise InputError(
            f"shared must be a list of positions, such as [0, 1], or a mask of {size} booleans, "
            f"not {shared!r}."
        )
    outside = chosen[(chosen < -size) | (chosen >= size)]
    if len(outside):
        raise InputError(f"shared must hold positions from 0 to {size - 1}, not {outside[0]}.")
    return np.isin(np.arange(size), chosen.astype(int) % size)


def read_array(values: Any, name: str) -> Array:
    """Return a copy of `values` as finite floats.

    It is a copy so that results computed on demand do not follow later edits.
    """
    if hasattr(values, "toarray"):
        raise InputError(f"{name} is sparse. Make it dense with .toarray().")
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cmMSU":
            raise TypeError(f"its type is {array.dtype}")
        array = np.array(array, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} must hold real numbers only, with none missing ({error}). Encode text and "
            "fill in missing values first: nothing is encoded here."
        ) from error
    if np.ma.is_masked(values):
        array[np.ma.getmaskarray(values)] = np.nan
    if not np.isfinite(array).all():
        index = np.argwhere(~np.isfinite(array))[0]
        place = ", ".join(f"{axis} {i}" for axis, i in zip(("row", "column"), index, strict=False))
        raise InputError(
            f"{name} must be finite, but has {array[tuple(index)]}"
            + (f" at {place}." if place else ".")
        )
    return array


def read_features(values: Any, name: str, like: CheckedPair | None = None) -> Array:
    """Return `values` as finite floats, (rows, features), with the columns of `like` if given."""
    features = read_array(values, name)
    if features.ndim != 2:
        raise InputError(
            f"{name} must have shape (rows, features), not {features.shape}. Use .reshape(-1, 1) "
            "for one feature, or .reshape(1, -1) for one row."
        )
    if features.shape[1] == 0:
        raise InputError(f"{name} has no columns. For a mean alone, give it a column of ones.")
    if like is None:
        return features
    if features.shape[1] != like.features.shape[1]:
        raise InputError(
            f"{name} has {features.shape[1]} columns, but the target's X has "
            f"{like.features.shape[1]}. Give both the same columns."
        )
    names = _column_names(values)
    if names and like.names and names != like.names:
        given, expected = next(p for p in zip(names, like.names, strict=True) if p[0] != p[1])
        raise InputError(
            f"{name} has column {given!r} where the target's X has {expected!r}. Give both the "
            f"same columns in the same order: {listed(like.names)}."
        )
    return features


def read_rows(pair: Any, owner: str, loss: Loss, like: CheckedPair | None = None) -> CheckedPair:
    """Return the pair (X, y) as finite floats, with labels that suit `loss`.

    `owner` names the pair in messages; `like` is the target, whose columns it must have.
    """
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise InputError(f"The {owner} must be a pair (X, y), not {type(pair).__name__}.")
    features = read_features(pair[0], f"The {owner}'s X", like)
    labels = read_array(pair[1], f"The {owner}'s y")
    if labels.shape not in ((len(features),), (len(features), 1)):
        raise InputError(
            f"The {owner}'s y must have one label for each of the {len(features)} rows of X, but "
            f"its shape is {labels.shape}."
        )
    if len(labels) == 0:
        raise InputError(f"The {owner} has no rows.")
    _check_labels(labels.ravel(), owner, loss)
    return CheckedPair(features, labels.ravel(), _column_names(pair[0]))


def _column_names(values: Any) -> tuple[str, ...] | None:
    """Return a frame's column names, or None for an array."""
    return tuple(map(str, values.columns)) if hasattr(values, "columns") else None


def _check_labels(labels: Array, owner: str, loss: Loss) -> None:
    if loss is LOGISTIC:
        wrong = (labels != 0) & (labels != 1)
        rule = "0 or 1 (use 'softmax' for more classes)"
    elif loss is SOFTMAX:
        wrong = (labels < 0) | (labels % 1 != 0) | (labels >= _MOST_CLASSES)
        rule = "class numbers 0, 1, 2 and so on"
    elif loss is POISSON:
        wrong = labels < 0
        rule = "counts, 0 or more"
    else:
        return
    if wrong.any():
        row = int(wrong.argmax())
        raise InputError(
            f"The {owner}'s y is {labels[row]:g} at row {row}. Labels for {loss.name} loss must "
            f"be {rule}."
        )
