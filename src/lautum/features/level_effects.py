"""Features for random effects at the target: of an identifier's levels, periods and words."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lautum.features.terms import Term
from lautum.rows import Rows
from lautum.support.arrays import Array


@dataclass(frozen=True)
class RandomTerm:
    """A term whose effects differ between sites, with their deviation at unit dispersion."""

    term: Term
    deviation: float

    def moved(self, places: Array) -> Self:
        return replace(self, term=self.term.moved(places))


@dataclass(frozen=True)
class LevelEffects:
    """The terms side by side, each times its deviation, so that their weights have one prior."""

    terms: tuple[RandomTerm, ...]

    @property
    def width(self) -> int:
        return sum(one.term.width for one in self.terms)

    @property
    def cell_places(self) -> set[int]:
        return {place for one in self.terms for place in one.term.cell_places}

    def features(self, rows: Rows) -> Array:
        """Return (rows, width)."""
        return np.hstack([one.deviation * one.term.matrix(rows).toarray() for one in self.terms])
