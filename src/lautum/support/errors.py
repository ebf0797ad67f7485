"""The errors and the warning that every layer shares, and help in wording them."""

import difflib
import math
from collections.abc import Iterable
from numbers import Real
from typing import TypeGuard


class InputError(ValueError):
    """A mistake in what the user gave. The message names the cause and what to do."""


class ConvergenceError(RuntimeError):
    """A solver or sampler did not reach its answer. The message says what to try."""


class LautumWarning(UserWarning):
    """Something in the data makes a result less certain."""


def checked_level(level: object, name: str = "level") -> float:
    """Return a confidence level as a float, or refuse one that is not between 0 and 1."""
    if not is_probability(level):
        raise InputError(f"{name} must lie between 0 and 1, as 0.9 does, not {level!r}.")
    return float(level)


def listed(names: Iterable[object], most: int = 6) -> str:
    """Return the first `most` names, quoted, and a count of the rest."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def nearest(name: object, known: Iterable[object]) -> str:
    """Return a sentence that offers the real names closest to one that was not found."""
    names = [str(candidate) for candidate in known]
    by_folded = {candidate.casefold(): candidate for candidate in names}
    close = difflib.get_close_matches(str(name).casefold(), by_folded, n=3, cutoff=0.5)
    if close:
        return f"Did you mean {' or '.join(repr(by_folded[match]) for match in close)}?"
    return f"Choose from {listed(names, most=12)}." if names else "There is none to choose from."


def is_probability(value: object) -> TypeGuard[float]:
    """Return whether the value is a number strictly between 0 and 1."""
    return not isinstance(value, bool) and isinstance(value, Real) and 0 < float(value) < 1


def checked_threshold(threshold: object, name: str = "threshold") -> float | None:
    """Return a threshold as a float, or None for None. Refuse one not between 0 and 1."""
    if threshold is None:
        return None
    if not is_probability(threshold):
        raise InputError(f"{name} must be a probability between 0 and 1, not {threshold!r}.")
    return float(threshold)


def checked_horizon(horizon: object, name: str = "horizon") -> float | None:
    """Return a horizon as a float, or None for None. Refuse one not positive and finite."""
    if horizon is None:
        return None
    if isinstance(horizon, bool) or not (
        isinstance(horizon, Real) and 0 < float(horizon) < math.inf
    ):
        raise InputError(f"{name} must be a time above 0, in the units of yours, not {horizon!r}.")
    return float(horizon)
