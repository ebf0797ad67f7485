"""Columns derived from the user's: a date's calendar, a text's length, and target encodings.

They follow the user's columns in a coded matrix, and every model takes them as it takes those.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from lautum.features.terms import ABSENT, Factor, Term, texts_of
from lautum.rows import Rows
from lautum.support.arrays import Array

EffectsOf = Literal["level", "words", "season", "period"]


@dataclass(frozen=True)
class Calendar:
    """A part of a date, such as its weekday."""

    factor: Factor
    width = 1
    cell_places = frozenset[int]()

    @property
    def place(self) -> int:
        return self.factor.place

    def name(self, names: Sequence[str]) -> str:
        """Return its name, given those of the user's columns."""
        return f"{names[self.place]} ({self.factor.reading})"

    def values(self, rows: Rows) -> Array:
        return self.factor.values(rows)[:, None]

    def moved(self, places: Array) -> Self:
        return replace(self, factor=self.factor.moved(places))


@dataclass(frozen=True)
class Duration:
    """The days from one date to another."""

    start: int
    place: int
    width = 1
    cell_places = frozenset[int]()

    def name(self, names: Sequence[str]) -> str:
        return f"{names[self.place]} (days since {names[self.start]})"

    def values(self, rows: Rows) -> Array:
        if ABSENT in (self.start, self.place):
            return np.full((len(rows), 1), np.nan)
        return np.asarray(rows.inputs[:, [self.place]] - rows.inputs[:, [self.start]])

    def moved(self, places: Array) -> Self:
        return replace(self, start=int(places[self.start]), place=int(places[self.place]))


@dataclass(frozen=True)
class Length:
    """The log of one more than a text's number of characters, less its spaces."""

    place: int
    width = 1

    @property
    def cell_places(self) -> set[int]:
        return {self.place}

    def name(self, names: Sequence[str]) -> str:
        return f"{names[self.place]} (length)"

    def values(self, rows: Rows) -> Array:
        codes, texts = texts_of(rows, self.place)
        return np.log1p([len("".join(text.split())) for text in texts])[codes, None]

    def moved(self, places: Array) -> Self:
        return replace(self, place=int(places[self.place]))


@dataclass(frozen=True)
class TargetEncoding:
    """The summed effects of a column's levels, periods or words; 0 for those that it never saw."""

    place: int
    of: EffectsOf
    terms: tuple[Term, ...]
    effects: tuple[Array, ...]  # for each term, (its width, the encoding's)

    @property
    def width(self) -> int:
        return int(self.effects[0].shape[1])

    @property
    def cell_places(self) -> set[int]:
        return {place for term in self.terms for place in term.cell_places}

    def name(self, names: Sequence[str]) -> str:
        return f"{names[self.place]} ({self.of} effect)"

    def values(self, rows: Rows) -> Array:
        each = zip(self.terms, self.effects, strict=True)
        return np.asarray(sum(term.matrix(rows) @ effects for term, effects in each))

    def moved(self, places: Array) -> Self:
        terms = tuple(term.moved(places) for term in self.terms)
        return replace(self, place=int(places[self.place]), terms=terms)


Derived = Calendar | Duration | Length | TargetEncoding


def with_derived(rows: Rows, derived: Sequence[Derived]) -> Rows:
    """Return rows of the user's columns with the derived ones after them."""
    if not derived:
        return rows
    return rows.with_inputs(np.hstack([rows.inputs, *(one.values(rows) for one in derived)]))
