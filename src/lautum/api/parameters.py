"""An estimator's parameters, and their checked form as `Settings`."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
from sklearn.utils import check_random_state

from lautum.fitting.settings import SOURCE_ONLY, STRATEGIES, Settings
from lautum.support.errors import InputError, checked_level, checked_threshold, nearest
from lautum.support.threads import thread_count


@dataclass(kw_only=True, eq=False, repr=False)
class Parameters:
    """The parameters that every estimator has. `TransferRegressor` documents them."""

    target_domain: Any = None
    domain_column: str | int | None = None
    strategies: str | Sequence[str] = "auto"
    source_weight: float | Literal["auto"] = "auto"
    first_stage: Any = "auto"
    keep_columns: Sequence[str] = ()
    text_columns: Sequence[str] = ()
    level: float = 0.9
    random_state: int | np.random.RandomState | None = 0
    n_jobs: int | None = None
    verbose: bool = False


def settings_of(parameters: dict[str, Any]) -> Settings:
    """Return an estimator's parameters as checked `Settings`."""
    strategies = _strategies(parameters["strategies"])
    weight = parameters["source_weight"]
    if isinstance(weight, str) and weight == "auto":
        weight = None
    elif not _is_number(weight) or not 0 <= weight < math.inf:
        raise InputError(f"source_weight must be 'auto' or a number from 0 up, not {weight!r}.")
    elif "weighted" not in strategies:
        raise InputError(
            "A fixed source_weight fits the weighted strategy, which strategies leaves out. "
            "Set only one of the two."
        )
    level = checked_level(parameters["level"])
    n_jobs = parameters["n_jobs"]
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    return Settings(
        strategies=strategies if weight is None else ("weighted",),
        source_weight=None if weight is None else float(weight),
        threshold=checked_threshold(parameters.get("threshold")),
        confidence_level=level,
        seed=int(check_random_state(parameters["random_state"]).randint(2**31 - 1)),
        threads=thread_count(None if n_jobs is None else int(n_jobs)),
        verbose=bool(parameters["verbose"]),
    )


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _strategies(given: Any) -> tuple[str, ...]:
    """Return the checked names of the strategies, in their standard order."""
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if names == ["auto"]:
        return STRATEGIES
    known = (*STRATEGIES, SOURCE_ONLY)
    if not names:
        raise InputError(f"strategies is empty. Give 'auto', or some of {', '.join(known)}.")
    for name in names:
        if name not in known:
            raise InputError(f"There is no strategy {name!r}. {nearest(name, known)}")
    return tuple(name for name in known if name in names)
