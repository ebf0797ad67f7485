"""The terms worth trying: periods of each date, levels of each identifier, words of each text."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import fdtrc

from lautum import tuning
from lautum.features.calendar import Period, period_of
from lautum.features.categories import FEWEST_ROWS_OF_A_CATEGORY
from lautum.features.columns import Column, factorise
from lautum.features.derived import EffectsOf
from lautum.features.terms import Factor, Term, fit_dummies, fit_words
from lautum.rows import Rows
from lautum.support.arrays import Array
from lautum.support.names import case_sensitive

# What recurs, and so says something of a later date too.
SEASONS: tuple[tuple[Period, ...], ...] = (
    ("hour",),
    ("weekday",),
    ("month",),
    ("weekday", "hour"),
    ("month", "hour"),  # as daylight and its saving move
    ("day of the month",),
    ("day of the year",),
)
# The days that the dates must span, to tell such a season from a trend.
_LEAST_SPAN = {"month": 700, "day of the year": 700, "day of the month": 90}
# What all the sites went through at one time, such as a storm or a holiday.
_PERIODS: tuple[Period, ...] = (
    "year",
    "calendar month",
    "week",
    "day",
    "quarter of a day",
    "day and hour",
)
_CROSSED_PERIODS: tuple[Period, ...] = ("day", "quarter of a day")
_MOST_CROSSED = 3  # columns of a few categories, such as regions, that are crossed with periods
_FEW_CATEGORIES = 12
_MOST_DATES = 6
_MOST_CODE_COLUMNS = 20
_FEWEST_CODES = 10
_STEPS_OF_AN_AMOUNT = 2  # large jumps, as from none to one, that even an amount may have
_SCREENED_ROWS = 20_000
_SEASON_BY_CHANCE = 0.02
_CODE_BY_CHANCE = 1e-3
_MOST_EFFECTS = 400_000  # of one term: its levels or words, times the outputs


class Proposal(NamedTuple):
    """A term, its matrix for the source rows, and the derived column that it would add to."""

    place: int
    of: EffectsOf
    term: Term
    matrix: sparse.csr_array


def level_factor(rows: Rows, place: int) -> Factor:
    """Return the factor of a column's levels, which tells cases apart only where the rows do."""
    texts = factorise(pd.Series(rows.cells_of(place)))[1]
    return Factor(place, "cased levels" if case_sensitive(texts) else "levels")


def encoded_places(columns: Sequence[Column], rows: Rows, residuals: Array) -> list[int]:
    """Return the places of the columns with many levels: categories, and numbers that are codes."""
    many = [i for i, one in enumerate(columns) if len(one.categories) > tuning.MANY_LEVELS]
    some = np.random.RandomState(0).permutation(len(rows))[:_SCREENED_ROWS]
    chances = {
        i: _chance_of_smooth(rows.inputs[some, i], residuals[some])
        for i, column in enumerate(columns)
        if column.kind == "number" and not column.order and not (rows.inputs[:64, i] % 1 > 0).any()
    }
    likeliest = sorted(chances, key=chances.__getitem__)[:_MOST_CODE_COLUMNS]
    return sorted([*many, *(i for i in likeliest if chances[i] < _CODE_BY_CHANCE / len(chances))])


def date_places(columns: Sequence[Column]) -> list[int]:
    """Return the places of the dates that get a calendar."""
    return [i for i, column in enumerate(columns) if column.kind == "date"][:_MOST_DATES]


def recurs(period: Period, days: Array, residuals: Array) -> bool:
    """Return whether a part of the calendar comes round often enough to be told from a trend.

    A season of the year must also show: the changes from month to month must be alike across the
    years, which a wandering level's are not.
    """
    known = ~np.isnan(days)
    if not known.any() or np.ptp(days[known]) < _LEAST_SPAN.get(period, 0):
        return False
    if period not in ("month", "day of the year"):
        return True
    means = pd.DataFrame(residuals[known]).groupby(period_of(days[known], "calendar month")).mean()
    changes = means.diff().dropna()
    by_month = changes.groupby(changes.index % 12)
    degrees = len(changes) - len(by_month)
    within = ((changes - by_month.transform("mean")) ** 2).to_numpy().sum()
    between = ((changes - changes.mean()) ** 2).to_numpy().sum() - within
    if degrees < 1 or len(by_month) < 2:
        return False
    statistic = between / (len(by_month) - 1) / (within / degrees + 1e-300)
    return bool(fdtrc(len(by_month) - 1, degrees, statistic) < _SEASON_BY_CHANCE)


def crossed_places(columns: Sequence[Column]) -> list[int]:
    """Return the places of the columns whose categories may each have periods of their own."""
    sizes = {i: len(column.categories) for i, column in enumerate(columns)}
    few = [i for i, size in sizes.items() if 1 < size <= _FEW_CATEGORIES]
    return sorted(few, key=sizes.__getitem__)[-_MOST_CROSSED:] if date_places(columns) else []


def proposals(
    columns: Sequence[Column],
    rows: Rows,
    levels: Sequence[int],
    zones: Mapping[str, str],
    residuals: Array,
) -> list[Proposal]:
    """Return the terms that have something to estimate, the coarsest first and words last."""
    most = _MOST_EFFECTS // residuals.shape[1]
    values: dict[Factor, Array] = {}
    found = []
    shapes = set()
    for place, of, factors in _factors(columns, rows, levels, zones, residuals):
        values |= {one: one.values(rows) for one in factors if one not in values}
        if not all(np.fmin.reduce(values[one]) < np.fmax.reduce(values[one]) for one in factors):
            continue
        term, matrix = fit_dummies(factors, values, rows.group, most)
        # A date with no time of day has as many hours as days, which would repeat that term.
        shape = (place, *np.sort(np.bincount(matrix.indices)).tolist())
        if term.width > 1 and shape not in shapes:
            shapes.add(shape)
            found.append(Proposal(place, of, term, matrix))
    found.sort(key=lambda one: (one.of != "season", one.term.width))
    for place in (i for i, column in enumerate(columns) if column.kind == "text"):
        words, matrix = fit_words(rows, place, min(most, tuning.MOST_WORDS))
        found += [Proposal(place, "words", words, matrix)] if words.width else []
    return found


def _factors(
    columns: Sequence[Column],
    rows: Rows,
    levels: Sequence[int],
    zones: Mapping[str, str],
    residuals: Array,
) -> Iterator[tuple[int, EffectsOf, tuple[Factor, ...]]]:
    """Yield each term's column, what it has effects of, and its factors."""
    crossed = [level_factor(rows, place) for place in crossed_places(columns)]
    for place in date_places(columns):
        zone = zones.get(columns[place].name)
        for periods in SEASONS:
            if recurs(periods[0], rows.inputs[:, place], residuals):
                yield place, "season", tuple(Factor(place, period, zone) for period in periods)
        for period in _PERIODS:
            yield place, "period", (Factor(place, period, zone),)
        for period in _CROSSED_PERIODS:
            for other in crossed:
                yield place, "period", (Factor(place, period, zone), other)
    for place in levels:
        yield place, "level", (level_factor(rows, place),)


def _chance_of_smooth(values: Array, residuals: Array) -> float:
    """Return the p-value of neighbouring whole numbers differing so much, if they are no codes.

    It is 1 unless they differ about as much as any two do (von Neumann's ratio), as codes would.
    """
    known = ~np.isnan(values)
    _, which, sizes = np.unique(values[known], return_inverse=True, return_counts=True)
    common = sizes >= FEWEST_ROWS_OF_A_CATEGORY
    degrees = len(which) - len(sizes)
    recur = np.count_nonzero(common) >= _FEWEST_CODES and sizes[common].sum() > len(which) / 2
    if (values[known] % 1).any() or not recur:
        return 1.0
    residuals = residuals[known]
    means = np.column_stack([np.bincount(which, each) for each in residuals.T]) / sizes[:, None]
    within = ((residuals - means[which]) ** 2).sum() / degrees
    means = means[common]
    sizes = sizes[common]
    precisions = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
    jumps = (np.diff(means, axis=0) ** 2).sum(axis=1) * precisions
    neighbours = np.sort(jumps)[:-_STEPS_OF_AN_AMOUNT].mean()
    centred = means - np.average(means, axis=0, weights=sizes)
    overall = (centred**2).sum(axis=1) @ sizes / len(precisions)
    if neighbours - within < (overall - within) / 5:
        return 1.0
    return float(fdtrc(2 * len(sizes) / 3, degrees, neighbours / (within + 1e-300)))
