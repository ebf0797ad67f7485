"""The model's measures within each subgroup of the target's rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lautum.data.dataset import FEWEST_FOR_ESTIMATE, Dataset
from lautum.data.frames import as_series
from lautum.features.columns import factorise
from lautum.fitting.averaging import Average
from lautum.fitting.fit import TargetFit
from lautum.outcomes.intervals import Estimate, as_columns
from lautum.outcomes.measures import Trial
from lautum.rows import Folds
from lautum.sources.cell_size import FEWEST_ROWS_BEHIND
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.support.names import in_order, key_of

_MOST_SUBGROUPS = 50


def read_subgroups(given: Any, rows: int, data: Dataset) -> Array | None:
    """Return the name of each labelled target row's subgroup, or None if none were given."""
    if given is None:
        return None
    own = as_series(given, "subgroups", rows).iloc[data.rows.position[data.is_target]]
    codes, names = factorise(own)
    if len(names) > _MOST_SUBGROUPS:
        raise InputError(
            f"The target's rows fall into {len(names):,} subgroups (--subgroup), and the limit is "
            f"{_MOST_SUBGROUPS}. Merge them, or cut a number such as an age into bands."
        )
    return np.asarray(np.array([*names, "(empty)"], dtype=object)[codes])


def subgroup_tables(fit: TargetFit, names: Array | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return every subgroup's figures; and the same with the small ones pooled, for files."""
    if names is None:
        return (pd.DataFrame(columns=["subgroup", "rows"]),) * 2
    order = sorted(set(names), key=lambda name: in_order(key_of(name)))
    every = [_record(fit, name, np.flatnonzero(names == name)) for name in order]

    def is_large(rows: Array) -> bool:
        """Return whether the rows have groups enough to show: five visits may be one person's."""
        return len(np.unique(fit.target.rows.group[rows])) >= FEWEST_ROWS_BEHIND

    large = [one for one in every if is_large(names == one["subgroup"])]
    if len(rest := np.flatnonzero(~np.isin(names, [one["subgroup"] for one in large]))):
        pooled = _record(fit, "(small subgroups)", rest)
        told = list(pooled)[: None if is_large(rest) else 2]
        large.append(dict.fromkeys(pooled, np.nan) | {name: pooled[name] for name in told})
    return pd.DataFrame(every), pd.DataFrame(large)


def _record(fit: TargetFit, name: str, own: Array) -> dict[str, Any]:
    """Return one subgroup's size, events and measures. `own` are its rows' positions."""
    target = fit.target
    outcome = fit.outcome_of(fit.chosen)
    found = {}
    rows = target.rows.take(own).regrouped()
    enough = round(rows.units) >= FEWEST_FOR_ESTIMATE and outcome.can_estimate(rows.labels)
    if fit.can_estimate and enough:
        raw = fit.left_out(fit.chosen)[own]
        model = _Within(fit.chosen, own)
        found = outcome.measure(
            Trial(rows, raw, target.worth[own], fit.settings.confidence_level, model)
        )
    record: dict[str, Any] = {"subgroup": name, "rows": len(own)}
    if len(target.rows.folds) < len(target.rows):
        record["groups"] = len(rows.folds)
    if (events := outcome.events(rows.labels)) is not None:
        record["events"] = int(events.sum())
    for measure in outcome.measures:
        record |= as_columns(measure.name, found.get(measure, Estimate()))
    return record


@dataclass(frozen=True)
class _Within:
    """A `Refittable` that is an average restricted to the rows `own`."""

    whole: Average
    own: Array

    @property
    def raw(self) -> Array:
        return np.asarray(self.whole.raw[self.own])

    @property
    def left_out(self) -> Array:
        return np.asarray(self.whole.left_out[self.own])

    def intercept_variance(self, curvature: float) -> float:
        return self.whole.intercept_variance(curvature * len(self.whole.target) / len(self.own))

    def without(self, folds: Folds) -> Array:
        """Return left-out raw predictions. A group is left out whole, even from other subgroups."""
        rows = self.whole.target.rows
        wanted = [self.own[one] for one in folds.sets]
        members = rows.folds.sets
        wider = Folds([np.unique(np.hstack([members[g] for g in rows.group[w]])) for w in wanted])
        starts = np.cumsum(wider.sizes) - wider.sizes
        each = zip(starts, wider.sets, wanted, strict=True)
        return self.whole.without(wider)[np.hstack([i + np.searchsorted(s, w) for i, s, w in each])]
