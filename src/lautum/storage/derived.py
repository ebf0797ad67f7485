"""Derived columns and the target's level effects, in saved files."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from lautum.features.derived import Calendar, Derived, Duration, Length, TargetEncoding
from lautum.features.level_effects import LevelEffects, RandomTerm
from lautum.features.terms import ABSENT, Dummies, Factor, Words
from lautum.rows import Rows
from lautum.storage.records import Record, require, require_array
from lautum.support.arrays import Array


def try_derived(derived: Sequence[Derived], columns: int) -> int:
    """Return the number of derived columns, which must be made from `columns` others."""
    for one in derived:
        require(ABSENT <= one.place < columns, "a derived column has no origin")
        values = one.values(empty_row(columns, one.cell_places))
        require_array(values, (1, one.width), "a derived column", finite=False)
    return sum(one.width for one in derived)


def empty_row(columns: int, cell_places: Collection[int]) -> Rows:
    """Return a row of zeros, whose cells at those places are missing."""
    require(all(ABSENT <= place < columns for place in cell_places), "a term has no column")
    cells = np.full(1, None, dtype=[(str(place), object) for place in cell_places])
    return Rows.of(np.zeros((1, columns)), cells=cells)


def _check_keys(keys: Array) -> None:
    require_array(keys, (None,), "a term's hashes")
    require(keys.dtype.kind == "i" and (np.diff(keys) > 0).all(), "a term's hashes are amiss")


def _check_dummies(term: Dummies) -> None:
    require(1 <= len(term.factors) <= 2, "a term has no factor, or too many")
    _check_keys(term.keys)


def _check_words(term: Words) -> None:
    _check_keys(term.keys)
    require_array(term.idf, term.keys.shape, "Words.idf")
    require((term.idf > 0).all(), "a word's weight is not positive")


def _check_encoding(encoding: TargetEncoding) -> None:
    require(len(encoding.terms) == len(encoding.effects) > 0, "an encoding lacks its effects")
    require_array(encoding.effects[0], (None, None), "TargetEncoding.effects")
    for term, effects in zip(encoding.terms, encoding.effects, strict=True):
        require_array(effects, (term.width, encoding.width), "TargetEncoding.effects")


DERIVED = (
    Record("Factor", Factor),
    Record("Dummies", Dummies, _check_dummies),
    Record("Words", Words, _check_words),
    Record("Calendar", Calendar),
    Record("Duration", Duration),
    Record("Length", Length),
    Record("TargetEncoding", TargetEncoding, _check_encoding),
    Record(
        "RandomTerm",
        RandomTerm,
        lambda one: require(0 < one.deviation < math.inf, "a deviation is not positive"),
    ),
    Record("LevelEffects", LevelEffects),
)
