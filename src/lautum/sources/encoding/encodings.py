"""The derived columns that a set of source rows gives, with their values for those rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from lautum import tuning
from lautum.features.calendar import Period
from lautum.features.categories import MOST_CATEGORIES
from lautum.features.columns import Column
from lautum.features.derived import Calendar, Derived, Duration, Length, TargetEncoding
from lautum.features.level_effects import RandomTerm
from lautum.features.terms import ABSENT, Dummies, Factor
from lautum.rows import Rows
from lautum.sources.encoding.backfitting import Response
from lautum.sources.encoding.cross_fitting import CrossFitted, cross_fit, dominant_site
from lautum.sources.encoding.proposals import (
    Proposal,
    crossed_places,
    date_places,
    encoded_places,
    proposals,
    recurs,
)
from lautum.sources.members.boosting import FEWEST_ROWS, Work, domain_intercepts
from lautum.support.arrays import Array

_CALENDAR: tuple[Period, ...] = ("hour", "weekday", "day of the year")
_MOST_DURATIONS = 6
_MOST_OUTPUTS = 30
_FEWEST_OF_A_CLASS = 20  # rows; the effects for a rarer class would list its rows' words


@dataclass(frozen=True)
class Encodings:
    """How the sources' derived columns are made, and the terms in which a site may differ."""

    derived: tuple[Derived, ...] = ()
    random: tuple[RandomTerm, ...] = ()

    @property
    def cell_places(self) -> set[int]:
        """Return the places of the columns whose cells it reads as they were written."""
        readers = (*self.derived, *(one.term for one in self.random))
        return {place for one in readers for place in one.cell_places}

    def moved(self, places: Array) -> "Encodings":
        """Return them for rows that hold column j at `places[j]`."""
        places = np.append(places, ABSENT)  # what is absent here stays so
        return Encodings(
            tuple(one.moved(places) for one in self.derived),
            tuple(one.moved(places) for one in self.random),
        )


class CrossFits(NamedTuple):
    """The derived columns as the rows of each fold got them. They are never saved."""

    fold: pd.Series  # of each source row, by its position in X
    derived: list[tuple[Derived, ...]]  # for each fold, from the labels outside it


class Learned(NamedTuple):
    """Encodings, with the source rows' derived columns."""

    encodings: Encodings
    values: list[Array]  # for each of `encodings.derived`, (rows, its width), cross-fitted
    cross_fits: CrossFits | None = None  # None if no derived column comes from labels


def learn_encodings(
    work: Work, rows: Rows, frame: pd.DataFrame, many_levels: set[int], zones: Mapping[str, str]
) -> Learned:
    """Return what the source rows teach. `frame` has the cells of X, and `zones` its time zones.

    `many_levels` are the places of the columns with more levels than get a code.
    """
    columns = work.columns
    response = _response(work, rows)
    residuals = response.residuals()[0] if response else np.zeros((len(rows), 1))
    found = list(_of_dates(columns, rows, zones, residuals))
    random: list[RandomTerm] = []
    cross_fits = None
    if response:
        levels = sorted({*many_levels, *encoded_places(columns, rows, residuals)})
        texts = [i for i, column in enumerate(columns) if column.kind == "text"]
        names = [column.name for column in columns]
        rows = rows.with_cells(frame, names, {*levels, *texts, *crossed_places(columns)})
        proposed = proposals(columns, rows, levels, zones, residuals)
        fitted = cross_fit(response, columns, proposed, seed=work.seed, threads=work.threads)
        results = list(zip(proposed, fitted, strict=True)) if fitted else []
        if any(result.helps for result in fitted):
            cross_fits = _cross_fits(rows, results, [derived for derived, _ in found])
        found += _of_effects(rows, results)
        random = list(_random_terms(columns, rows, results, many_levels))
    encodings = Encodings(tuple(derived for derived, _ in found), tuple(random))
    return Learned(encodings, [values for _, values in found], cross_fits)


def _cross_fits(
    rows: Rows,
    results: Sequence[tuple[Proposal, CrossFitted]],
    of_dates: Sequence[Derived],
) -> CrossFits:
    """Return the makers of the derived columns, with each fold's effects."""
    first = results[0][1]

    def outside(fold: int) -> tuple[Derived, ...]:
        own = [
            (one, result._replace(effects=result.fold_effects[fold], left_out=result.left_out[:0]))
            for one, result in results
        ]
        return (*of_dates, *(one for one, _ in _of_effects(rows.take(slice(0)), own)))

    derived = list(map(outside, range(len(first.fold_effects))))
    return CrossFits(pd.Series(first.fold, rows.position), derived)


def _response(work: Work, rows: Rows) -> Response | None:
    """Return the labels to learn effects from, or None if they are too few."""
    outcome = work.outcome
    rare = outcome.rare_rows(rows.labels) < max(outcome.fewest_for_trees, 1)
    if len(rows) < 2 * FEWEST_ROWS or rare:
        return None
    outputs = np.zeros(1, np.intp)
    if outcome.outputs > 1:
        sizes = outcome.output_sizes(rows.labels)
        outputs = np.argsort(-sizes, kind="stable")[:_MOST_OUTPUTS]
        outputs = np.sort(outputs[sizes[outputs] >= _FEWEST_OF_A_CLASS])
    start = domain_intercepts(outcome, rows)[rows.domain]
    return Response(outcome, rows, start, outputs) if len(outputs) else None


def _of_dates(
    columns: Sequence[Column], rows: Rows, zones: Mapping[str, str], residuals: Array
) -> Iterator[tuple[Derived, Array]]:
    """Yield each calendar part and duration that varies, with its values."""
    dates = date_places(columns) if len(rows) >= FEWEST_ROWS else []
    found: list[Derived] = [
        Calendar(Factor(i, period, zones.get(columns[i].name)))
        for i in dates
        for period in _CALENDAR
        if recurs(period, rows.inputs[:, i], residuals)
    ]
    found += [Duration(*pair) for pair in list(combinations(dates, 2))[:_MOST_DURATIONS]]
    for derived in found:
        values = derived.values(rows)
        if pd.Series(values[:, 0]).nunique() > 1:
            yield derived, values


def _of_effects(
    rows: Rows, results: Sequence[tuple[Proposal, CrossFitted]]
) -> Iterator[tuple[Derived, Array]]:
    """Yield each sum of effects that helps, with its cross-fitted values."""
    helping = [(one, result) for one, result in results if result.helps]
    for place, of in sorted({(one.place, one.of) for one, _ in helping}):
        own = [(one, result) for one, result in helping if (one.place, one.of) == (place, of)]
        terms = tuple(one.term for one, _ in own)
        effects = tuple(result.effects.astype(np.float32) for _, result in own)
        values = np.sum([result.left_out for _, result in own], axis=0)
        yield TargetEncoding(place, of, terms, effects), values
        if of == "words":
            yield Length(place), Length(place).values(rows)


def _random_terms(
    columns: Sequence[Column],
    rows: Rows,
    results: Sequence[tuple[Proposal, CrossFitted]],
    many_levels: set[int],
) -> Iterator[RandomTerm]:
    """Yield the identifiers and periods in which a target may have effects of its own."""
    # Encodings from a site's own labels leave nothing of how it differs.
    unknown = tuning.LEVEL_DEVIATION if dominant_site(rows) is not None else 0.0
    for one, result in results:
        if not isinstance(term := one.term, Dummies):
            continue
        is_code = columns[one.place].kind == "number" and term.width > MOST_CATEGORIES
        if one.of != "level":
            # With no level known, each takes five target rows: one would show its row's date.
            term = replace(term, keys=term.keys[:0])
        elif not (is_code or one.place in many_levels):
            continue
        if deviation := max(result.deviation, unknown * (result.helps and one.of != "period")):
            yield RandomTerm(term, deviation)
