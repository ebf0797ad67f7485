"""The levels, periods and words that get a random effect at the target. No label is read."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from lautum import tuning
from lautum.features.calendar import Period
from lautum.features.categories import FEWEST_ROWS_OF_A_CATEGORY
from lautum.features.columns import Column
from lautum.features.level_effects import LevelEffects, RandomTerm
from lautum.features.terms import ABSENT, Dummies, Factor, fit_dummies, fit_words
from lautum.rows import Rows
from lautum.sources.encoding.encodings import Encodings
from lautum.sources.encoding.proposals import date_places, level_factor

_MOST_FEATURES = 1000  # of one term
_OWN_SEASONS: tuple[tuple[Period, ...], ...] = (
    ("hour",),
    ("weekday",),
    ("month",),
    ("weekday", "hour"),
)


def level_effects(
    columns: Sequence[Column],
    rows: Rows,
    taught: Encodings,
    many_levels: Collection[int],
    zones: Mapping[str, str],
) -> LevelEffects | None:
    """Return the map for the target's labelled rows, or None if nothing recurs.

    A level needs five rows among the sources, or five among these. It gets the deviation that the
    sources `taught`, or else a usual one. `many_levels` are the places of the identifiers.
    """
    found = [
        replace(one, term=_in_target(one.term, rows))
        for one in taught.random
        if isinstance(one.term, Dummies) and ABSENT not in (f.place for f in one.term.factors)
    ]
    for factors in _untaught(columns, rows, taught, many_levels, zones):
        term = _in_target(Dummies(factors, np.empty(0, np.int64)), rows)
        found.append(RandomTerm(term, tuning.LEVEL_DEVIATION))
    for place in (i for i, column in enumerate(columns) if column.kind == "text"):
        deviation = tuning.WORDS_DEVIATION
        found.append(RandomTerm(fit_words(rows, place, _MOST_FEATURES)[0], deviation))
    found = [one for one in found if one.term.width]
    return LevelEffects(tuple(found)) if found else None


def without_decisive_cells(
    rows: Rows, effects: LevelEffects, learned: Sequence[RandomTerm]
) -> Rows:
    """Return the rows without each level that has an effect only thanks to that row's group.

    They are `rows` itself if there is none. See `data.categories.coded_as_new` for why.
    """
    for term in (one.term for one in effects.terms):
        if not (isinstance(term, Dummies) and len(term.factors) == len(term.cell_places) == 1):
            continue
        matrix = term.matrix(rows)
        present = np.flatnonzero(np.diff(matrix.indptr))
        pairs = np.unique([matrix.indices, rows.group[present]], axis=1)
        decisive = np.bincount(pairs[0], minlength=term.width) == FEWEST_ROWS_OF_A_CATEGORY
        for known in (one.term for one in learned):
            if isinstance(known, Dummies) and known.factors == term.factors:
                decisive &= ~np.isin(term.keys, known.keys)
        if decisive.any():
            rows = replace(rows, cells=rows.cells.copy())
            rows.cells_of(term.factors[0].place)[present[decisive[matrix.indices]]] = None
    return rows


def _untaught(
    columns: Sequence[Column],
    rows: Rows,
    taught: Encodings,
    many_levels: Collection[int],
    zones: Mapping[str, str],
) -> Iterator[tuple[Factor, ...]]:
    """Yield the factors of the identifiers and dates of which the sources taught nothing."""
    for place in sorted({*many_levels} - {one.term.place for one in taught.random}):
        yield (level_factor(rows, place),)
    for place in sorted({*date_places(columns)} - {one.place for one in taught.derived}):
        zone = zones.get(columns[place].name)
        for periods in _OWN_SEASONS:
            yield tuple(Factor(place, period, zone) for period in periods)


def _in_target(known: Dummies, rows: Rows) -> Dummies:
    """Return the term for the levels that the rows have, and that are `known` or common here."""
    values = {factor: factor.values(rows) for factor in known.factors}
    if any(pd.Series(each).nunique() < 2 for each in values.values()):  # as plain dates' hours
        return replace(known, keys=known.keys[:0])
    own, _ = fit_dummies(known.factors, values, rows.group, _MOST_FEATURES)
    counts = np.bincount(known.matrix(rows).indices, minlength=known.width)
    commonest = np.argsort(-counts, kind="stable")[: _MOST_FEATURES - own.width]
    return replace(own, keys=np.union1d(own.keys, known.keys[commonest[counts[commonest] > 0]]))
