"""A fit's rows with derived columns, learned from its source rows or brought by saved sources."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from lautum import tuning
from lautum.data.dataset import Dataset
from lautum.data.optimistic_bias import check_encoded_leaks
from lautum.features.columns import OTHER, as_text
from lautum.features.derived import with_derived
from lautum.features.terms import ABSENT
from lautum.rows import Rows
from lautum.sources.encoding.encodings import Encodings, Learned, learn_encodings
from lautum.sources.encoding.merging import DerivedSet, Merged
from lautum.sources.encoding.target_terms import level_effects, without_decisive_cells
from lautum.sources.learned import LearnedRows
from lautum.sources.members.boosting import Work
from lautum.sources.site import Statistics
from lautum.sources.summary import SourceSummary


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
        learned = None
        if data.source_names:
            work = Work(data.outcome, data.columns, seed, threads)
            learned = learn_encodings(work, data.source_rows(), frame, many, zones)
        saved = [one for one in summaries if isinstance(one, LearnedRows)]
        every = [learned.encodings] if learned else []
        every += [_for_columns(one, names) for one in saved]
        merged = Merged(_sets(data, saved, every), names)

        self.cross_fits = learned and learned.cross_fits
        self.encodings = Encodings(merged.derived, learned.encodings.random if learned else ())
        self._random = next((each.random for each in every if each.random), ())
        self.summaries = _renamed(summaries, merged, first=int(bool(learned)))

        texts = {i for i, column in enumerate(data.columns) if column.kind == "text"}
        read = {place for each in every for place in each.cell_places} - {ABSENT} | texts | many
        data = data.with_rows(lambda rows: rows.with_cells(frame, names, read))
        target = data.rows.take(data.is_target)
        taught = Encodings(merged.derived, self._random)
        effects = level_effects(data.columns, target, taught, many, zones)
        self.data = replace(_with_derived(data, merged, learned), level_effects=effects)
        self.data = check_encoded_leaks(self.data)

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


def _for_columns(saved: LearnedRows, names: Sequence[str]) -> Encodings:
    """Return the saved sources' encodings, for rows with these columns."""
    theirs = [column.name for column in saved.columns if not column.derived]
    return saved.encodings.moved(pd.Index(names).get_indexer(theirs))


def _sets(
    data: Dataset, saved: Sequence[LearnedRows], every: Sequence[Encodings]
) -> list[DerivedSet]:
    """Return a set for the source rows, if there are any, and one for each of the saved sources."""
    labels = []
    if data.source_names:
        rates = data.rows.rates[~data.is_target]
        classes = tuple(as_text(data.outcome.class_names or ()))
        labels.append((len(rates), classes, rates.std()))
    for one in saved:
        assert isinstance(one.content, Statistics)
        labels.append((one.content.moments.rows, one.classes or (), one.content.label_spread[1]))
    return [DerivedSet(each.derived, *own) for each, own in zip(every, labels, strict=True)]


def _renamed(summaries: Sequence[SourceSummary], merged: Merged, first: int) -> list[SourceSummary]:
    """Return the summaries with this fit's names for derived columns. Sets count from `first`."""
    found = list(summaries)
    saved = [i for i, one in enumerate(summaries) if isinstance(one, LearnedRows)]
    for number, i in enumerate(saved, first):
        own = [column for column in found[i].columns if not column.derived]
        found[i] = replace(found[i], columns=(*own, *merged.columns(number)))
    return found


def _with_derived(data: Dataset, merged: Merged, learned: Learned | None) -> Dataset:
    """Return the data with every derived column. The source rows' own are cross-fitted."""
    if not (derived := merged.derived):
        return data
    rows = with_derived(data.rows.take(data.is_target), derived)
    if learned:
        sources = data.source_rows()
        values = merged.values(sources, learned.values)
        rows += sources.with_inputs(np.hstack([sources.inputs, *values]))
    return replace(
        data,
        columns=(*data.columns, *merged.columns()),
        rows=rows,
        unlabelled=data.unlabelled and with_derived(data.unlabelled, derived),
        derived=derived,
    )
