"""A network learner's settings, chosen on the user's own rows."""

import itertools
import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from torch import nn

from lautum.deep._gibbs import NetworkPosterior, Pair
from lautum.gibbs.arguments import Seed, read_seed
from lautum.support.errors import ConvergenceError, InputError, LautumWarning, listed


@dataclass(frozen=True, eq=False)
class SettingsChoice:
    """The `settings` of least estimated risk, and the `posterior` that was fitted with them.

    `table` has a row for each combination, best first: its settings, `train_loss`,
    `generalization_error`, and their sum, `risk`.
    """

    settings: dict[str, Any]
    posterior: NetworkPosterior
    table: pd.DataFrame = field(repr=False)

    def __str__(self) -> str:
        return str(self.table.to_string(index=False, float_format="{:.4g}".format))


def choose_settings(
    learner: Callable[..., NetworkPosterior],
    module: nn.Module,
    target: Pair,
    *,
    grid: Mapping[str, Iterable[Any]],
    random_state: Seed = 0,
    **options: Any,
) -> SettingsChoice:
    """Return the combination of settings of least estimated risk, with its posterior.

    The `learner`, `weighted` or `two_stage`, is fitted at each combination. `grid` lists the values
    to try for any of its keywords, such as {"alpha": [0.2, 0.5], "prior_variance": [0.02, 0.2]},
    and `options` are its other keywords. All combinations leave out the same folds of the target's
    rows, and only the chosen one's warnings are raised. One that does not converge is passed over,
    with a warning. The least of many estimates is optimistic, so it understates the chosen
    posterior's risk.
    """
    if isinstance(learner, nn.Module) or not callable(learner):
        raise InputError("The first argument must be the learner: deep.weighted or deep.two_stage.")
    combinations = _combinations(grid, options)
    if not isinstance(random_state, int):
        random_state = int(read_seed(random_state).integers(2**63))
    records: list[dict[str, Any]] = []
    failures: list[str] = []
    for settings in combinations:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", LautumWarning)
            try:
                fitted = learner(module, target, random_state=random_state, **settings, **options)
            except ConvergenceError as error:
                failures.append(f"Left out {settings}: {error}")
                continue
            gap = fitted.generalization_error()
        if math.isnan(gap):
            raise InputError("The choice needs the generalization error: leave out folds=None.")
        risk = fitted.train_loss + gap
        if all(risk < record["risk"] for record in records):  # the others' draws are let go
            chosen = settings
            posterior = fitted
            doubts = caught
        records.append(
            {**settings, "train_loss": fitted.train_loss, "generalization_error": gap, "risk": risk}
        )
    if not records:
        raise ConvergenceError(f"No combination could be fitted. {failures[0]}")
    for failure in failures:
        warnings.warn(failure, LautumWarning, stacklevel=2)
    for doubt in doubts:
        warnings.warn(doubt.message, stacklevel=2)
    table = pd.DataFrame(records).sort_values("risk", kind="stable", ignore_index=True)
    return SettingsChoice(chosen, posterior, table)


def _combinations(grid: Mapping[str, Iterable[Any]], fixed: Iterable[str]) -> list[dict[str, Any]]:
    """Return every combination of the grid's values, as keywords."""
    example = "as in grid={'prior_variance': [0.02, 0.2]}"
    if not isinstance(grid, Mapping) or not grid:
        raise InputError(f"grid must give the values to try for one keyword or more, {example}.")
    if twice := sorted(set(grid) & {*fixed, "random_state"}):
        raise InputError(f"{listed(twice)} cannot be both fixed and in the grid. Keep one.")
    lists = []
    for name, values in grid.items():
        is_list = isinstance(values, Iterable) and not isinstance(values, str)
        lists.append(list(values) if is_list else [])
        if not lists[-1]:
            raise InputError(f"grid[{name!r}] must be a list of values, {example}, not {values!r}.")
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*lists)]
