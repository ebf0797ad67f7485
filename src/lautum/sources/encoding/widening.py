"""A fit's rows with derived columns, learned from its source rows or brought by saved sources."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from lautum import tuning
from lautum.data.dataset import Dataset
from lautum.features.columns import OTHER, Column
from lautum.features.derived import Derived, with_derived
from lautum.features.terms import ABSENT
from lautum.rows import Rows
from lautum.sources.encoding.encodings import Encodings, Learned, learn_encodings
from lautum.sources.encoding.proposals import date_places
from lautum.sources.encoding.target_terms import level_effects, without_decisive_cells
from lautum.sources.learned import LearnedRows
from lautum.sources.members.boosting import Work
from lautum.sources.summary import SourceSummary
from lautum.support.arrays import Array


class Widened:
    """The data and the summaries with derived columns, and the target's random effects."""

    def __init__(
        self,
        data: Dataset,
        frame: pd.DataFrame,
        summaries: Sequence[SourceSummary],
        zones: Mapping[str, str],
        *,
        seed: int,
        threads: int,
    ) -> None:
        """`frame` has the cells of X, and `zones` the time zone of each column that has one."""
        data = _without_codes(data)
        names = [column.name for column in data.columns]
        many = {i for i, name in enumerate(names) if name in data.many_levels}
        learned = Learned(Encodings(), [], np.empty((0, 0)))
        if data.source_names:
            work = Work(data.outcome, data.columns, seed, threads)
            learned = learn_encodings(work, data.source_rows(), frame, many, zones)

        self.cross_fits = learned.cross_fits
        taken = list(names)
        added = _derived_columns(learned.names, taken)
        every = [learned.encodings]
        self.summaries = list(summaries)
        for k, summary in enumerate(summaries):
            if isinstance(summary, LearnedRows):
                own = [column for column in summary.columns if not column.derived]
                theirs = _derived_columns([c.name for c in summary.columns[len(own) :]], taken)
                self.summaries[k] = replace(summary, columns=(*own, *theirs))
                places = pd.Index(names).get_indexer([column.name for column in own])
                every.append(summary.encodings.moved(places))
                added += theirs

        derived = tuple(one for each in every for one in each.derived)
        self.encodings = Encodings(derived, learned.encodings.random)  # to save with the rows
        self._random = next((each.random for each in every if each.random), ())
        texts = {i for i, column in enumerate(data.columns) if column.kind == "text"}
        read = {place for each in every for place in each.cell_places} - {ABSENT} | texts | many
        data = data.with_rows(lambda rows: rows.with_cells(frame, names, read))
        taught = any(each.derived or each.random for each in every)
        unlearned = set() if taught else {*many, *date_places(data.columns)}
        target = data.rows.take(data.is_target)
        effects = level_effects(data.columns, target, self._random, unlearned, zones)
        self.data = replace(
            data,
            columns=(*data.columns, *added),
            rows=_widened(data, derived, learned),
            unlabelled=data.unlabelled and with_derived(data.unlabelled, derived),
            derived=derived,
            level_effects=effects,
        )

    def as_new(self, target: Rows) -> Rows:
        """Return the target's rows without the levels that a fit without them would not know."""
        effects = self.data.level_effects
        return without_decisive_cells(target, effects, self._random) if effects else target


def _without_codes(data: Dataset) -> Dataset:
    """Return the data without the fingerprints of texts, and without a few levels out of many."""
    blank = [
        i
        for i, column in enumerate(data.columns)
        if column.kind == "text"
        or data.many_levels.get(column.name, 0) > tuning.MOST_LEVELS_WITH_CODES
    ]
    if not blank:
        return data

    def blanked(rows: Rows) -> Rows:
        inputs = rows.inputs.copy()
        inputs[:, blank] = np.where(np.isnan(inputs[:, blank]), np.nan, OTHER)
        return rows.with_inputs(inputs)

    columns = (replace(c, categories=()) if i in blank else c for i, c in enumerate(data.columns))
    return replace(data.with_rows(blanked), columns=tuple(columns))


def _derived_columns(names: Sequence[str], taken: list[str]) -> list[Column]:
    """Return columns with these names, changed where `taken`, to which they are then added."""
    for name in names:
        while name in taken:
            name += "'"
        taken.append(name)
    return [Column(name, "number", derived=True) for name in taken[len(taken) - len(names) :]]


def _widened(data: Dataset, derived: Sequence[Derived], learned: Learned) -> Rows:
    """Return the labelled rows with every derived column. The sources' own are cross-fitted."""
    if not derived:
        return data.rows
    target = with_derived(data.rows.take(data.is_target), derived)
    if not data.source_names:
        return target
    sources = data.source_rows()
    others = derived[len(learned.encodings.derived) :]
    values: list[Array] = [sources.inputs, learned.values, *(one.values(sources) for one in others)]
    return target + sources.with_inputs(np.hstack(values))
