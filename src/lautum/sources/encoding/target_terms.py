"""The levels, periods and words that get a random effect at the target. No label is read."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from lautum import tuning
from lautum.features.categories import FEWEST_ROWS_OF_A_CATEGORY
from lautum.features.columns import Column
from lautum.features.level_effects import LevelEffects, RandomTerm
from lautum.features.terms import ABSENT, Dummies, Factor, fit_dummies, fit_words
from lautum.rows import Rows
from lautum.sources.encoding.proposals import SEASONS, date_places, level_factor

_MOST_FEATURES = 1000  # of one term


def level_effects(
    columns: Sequence[Column],
    rows: Rows,
    learned: Sequence[RandomTerm],
    unlearned: Collection[int],
    zones: Mapping[str, str],
) -> LevelEffects | None:
    """Return the map for the target's labelled rows, or None if nothing recurs.

    A level needs five rows among the sources, or five among these. The sources' `learned` terms
    have their own deviations. The columns at `unlearned`, and any text, get a usual one.
    """
    found = [
        replace(one, term=_in_target(one.term, rows))
        for one in (*learned, *_usual(columns, rows, unlearned, zones))
        if isinstance(one.term, Dummies) and ABSENT not in (f.place for f in one.term.factors)
    ]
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


def _usual(
    columns: Sequence[Column], rows: Rows, places: Collection[int], zones: Mapping[str, str]
) -> Iterator[RandomTerm]:
    """Yield terms with no levels yet, for the columns of which the sources taught nothing."""
    none = np.empty(0, np.int64)
    for place in sorted(places):
        if place in date_places(columns):
            zone = zones.get(columns[place].name)
            for periods in SEASONS[:4]:
                factors = tuple(Factor(place, period, zone) for period in periods)
                yield RandomTerm(Dummies(factors, none), tuning.LEVEL_DEVIATION)
        elif columns[place].kind == "category":
            yield RandomTerm(Dummies((level_factor(rows, place),), none), tuning.LEVEL_DEVIATION)


def _in_target(known: Dummies, rows: Rows) -> Dummies:
    """Return the term for the levels that the rows have, and that are `known` or common here."""
    values = {factor: factor.values(rows) for factor in known.factors}
    own, matrix = fit_dummies(known.factors, values, rows.group, _MOST_FEATURES)
    if own.width == 1 and matrix.nnz == len(rows):  # a constant, such as the hour of plain dates
        return replace(own, keys=own.keys[:0])
    counts = np.bincount(known.matrix(rows).indices, minlength=known.width)
    commonest = np.argsort(-counts, kind="stable")[: _MOST_FEATURES - own.width]
    return replace(own, keys=np.union1d(own.keys, known.keys[commonest[counts[commonest] > 0]]))
