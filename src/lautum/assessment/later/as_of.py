"""Rows as a model that was fitted at an earlier date would have met them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from lautum.data.dataset import Dataset
from lautum.features.derived import Calendar, TargetEncoding
from lautum.features.terms import Dummies
from lautum.rows import Rows
from lautum.support.arrays import Array

_LEAST_CORRELATION = 0.9
# The days after which each calendar part recurs. A period, such as one week, never does.
_RECURS = {"hour": 1, "weekday": 7, "day of the month": 31, "month": 365, "day of the year": 365}


class Known(NamedTuple):
    """The first and last values of a column of time that a model was fitted to."""

    place: int
    first: float
    last: float


def time_places(data: Dataset, rows: Rows, dates: Array) -> list[int]:
    """Return the places of the user's columns that advance with the rows' dates."""
    found = []
    for place, column in enumerate(data.columns):
        values = rows.inputs[:, place]
        both = ~np.isnan(values + dates)
        if column.derived or not column.is_numeric or not both.any():
            continue
        pair = np.array([values[both], dates[both]])
        if not np.ptp(pair, axis=1).all():
            continue
        # The date itself may be written in digits that leap, as 20231231 does to 20240101.
        if np.corrcoef(pair)[0, 1] > _LEAST_CORRELATION or np.array_equal(*rankdata(pair, axis=1)):
            found.append(place)
    return found


def as_of(data: Dataset, rows: Rows, earlier: Rows, known: Sequence[Known]) -> tuple[Array, Array]:
    """Return the rows' inputs without the effects of periods that were not yet `known`.

    They come twice: as they are, and with each date held at the last known, as trees would hold it.
    An unknown year, month or week has the last known one's effect, as it would in a prediction. Any
    other unknown period has the mean effect of the `earlier` rows.
    """
    inputs = rows.inputs.copy()
    held = inputs.copy()
    for one in known:
        held[:, one.place] = np.minimum(held[:, one.place], one.last)
        for derived in data.derived:
            places = np.array([i for i, maker in data.derived_by.items() if maker is derived])
            if isinstance(derived, TargetEncoding) and derived.place == one.place:
                inputs[:, places] -= _unknown_effects(derived, rows, earlier, one)
                held[:, places] = inputs[:, places]
            elif isinstance(derived, Calendar) and derived.place == one.place:
                new = _is_new(derived.factor.reading, rows, one)
                held[np.ix_(new, places)] = derived.values(_at_last(rows, one))
    return inputs, held


def _unknown_effects(encoding: TargetEncoding, rows: Rows, earlier: Rows, known: Known) -> Array:
    """Return the part of an encoding, (rows, its width), that came from periods not yet known."""
    total = np.zeros((len(rows), encoding.width))
    for term, effects in zip(encoding.terms, encoding.effects, strict=True):
        if not isinstance(term, Dummies):
            continue
        factor = term.factors[0]
        new = _is_new(factor.reading, rows, known)
        if not new.any():
            continue
        last = factor.values(_at_last(rows, known))
        new &= factor.values(rows) != last
        if term.is_lasting and (seen := term.keys <= last).any():
            instead = effects[seen][-1]
        else:
            instead = (term.matrix(earlier) @ effects).mean(axis=0)
        total[new] += term.matrix(rows.take(new)) @ effects - instead
    return total


def _is_new(part: str, rows: Rows, known: Known) -> Array:
    """Return a mask of the rows whose date is later than those known, and is a first for `part`."""
    days = rows.inputs[:, known.place]
    cycle = _RECURS.get(part, np.inf)
    return np.asarray((days > known.last) & (days < known.first + cycle))


def _at_last(rows: Rows, known: Known) -> Rows:
    """Return one row at the last known date."""
    inputs = rows.inputs[:1].copy()
    inputs[:, known.place] = known.last
    return rows.take(slice(1)).with_inputs(inputs)
