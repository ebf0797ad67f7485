"""Which of the user's columns gets the credit for each derived column and each term."""

import numpy as np
from scipy import sparse

from lautum.features.derived import Derived, Duration, TargetEncoding
from lautum.features.level_effects import LevelEffects
from lautum.features.terms import ABSENT, Dummies, Term
from lautum.fitting.model import Model


class Players:
    """The user's columns, and then each set of them from which something is derived together.

    Such a set, as of the two dates of a duration, shares its value equally.
    """

    def __init__(self, model: Model) -> None:
        count = len(model.columns)
        self._numbers = {frozenset([i]): i for i in range(count)}
        derived = [self._number(_origins(one)) for one in model.derived for _ in range(one.width)]
        self.owners = np.array([*range(count), *derived], np.intp)  # of each coded column
        for effects in (map_ for map_ in model.maps if isinstance(map_, LevelEffects)):
            for one in effects.terms:
                self.of_term(one.term)
        self.count = len(self._numbers)
        entries = [(1 / len(own), i, place) for own, i in self._numbers.items() for place in own]
        shares, *places = np.reshape(entries, (-1, 3)).T
        # (players, the user's columns)
        self.credit = sparse.csr_array((shares, np.array(places, int)), shape=(self.count, count))

    def of_term(self, term: Term) -> int:
        """Return the player of a term's levels or words."""
        return self._number(_places(term))

    def _number(self, places: set[int]) -> int:
        return self._numbers.setdefault(frozenset(places - {ABSENT}), len(self._numbers))


def _origins(derived: Derived) -> set[int]:
    """Return the places of the columns that a derived one is made of."""
    if isinstance(derived, TargetEncoding):
        return {place for term in derived.terms for place in _places(term)}
    return {derived.start, derived.place} if isinstance(derived, Duration) else {derived.place}


def _places(term: Term) -> set[int]:
    return {one.place for one in term.factors} if isinstance(term, Dummies) else {term.place}
