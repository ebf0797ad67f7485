"""A prediction on the link scale that is linear in some feature maps."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lautum.features.column_map import ColumnMap
from lautum.features.folding import folded
from lautum.features.recoding import Recoded, Recoding
from lautum.support.arrays import Array

_FEWEST_FOR_FOLDING = 2000  # rows, which repay the time that it takes


class Term(NamedTuple):
    """A feature map, and what its features are multiplied by."""

    map: ColumnMap
    coefficients: Array  # (the map's width, outputs)


@dataclass(frozen=True)
class LinkPredictor:
    """raw(x) = intercept + the sum over the terms of map.features(x) @ coefficients."""

    intercept: Array  # (outputs,)
    terms: tuple[Term, ...] = ()

    def raw(self, coded: Array) -> Array:
        """Return the predictions for coded rows on the link scale, (rows, outputs)."""
        total = np.tile(self.intercept, (len(coded), 1))
        for term in self.terms:
            map_, coefficients = folded(*term) if len(coded) >= _FEWEST_FOR_FOLDING else term
            total = total + map_.features(coded) @ coefficients
        return total

    def recoded(self, recoding: Recoding) -> "LinkPredictor":
        """Return the predictor for another fit's rows, which `recoding` turns into this one's."""
        terms = (Term(Recoded(term.map, recoding), term.coefficients) for term in self.terms)
        return LinkPredictor(self.intercept, tuple(terms))

    def converted(self, mixing: Array, offset: Array) -> "LinkPredictor":
        """Return the predictor of raw @ mixing + offset, as for other classes or units."""
        terms = (Term(term.map, term.coefficients @ mixing) for term in self.terms)
        return LinkPredictor(self.intercept @ mixing + offset, tuple(terms))


def weighted_sum(weighted: Iterable[tuple[float, LinkPredictor]]) -> LinkPredictor:
    """Return the sum of weight x predictor. A map that several of them use gets one term."""
    intercepts = []
    terms: dict[int, Term] = {}
    for weight, predictor in weighted:
        intercepts.append(weight * predictor.intercept)
        for map_, coefficients in predictor.terms:
            before = terms[id(map_)].coefficients if id(map_) in terms else 0.0
            terms[id(map_)] = Term(map_, before + weight * coefficients)
    return LinkPredictor(np.sum(intercepts, axis=0), tuple(terms.values()))
