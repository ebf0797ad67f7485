"""Sparse terms of a model: dummy variables for a factor's levels, and TF-IDF for a text's words.

A level or word is known by a number, which for anything that the user wrote is a hash. One that
under five rows have, or under five groups, gets no column.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import murmurhash3_32

from lautum.features.calendar import Period, local_days, period_of
from lautum.features.categories import FEWEST_ROWS_OF_A_CATEGORY
from lautum.features.columns import factorise
from lautum.features.words import hashed_words
from lautum.rows import Rows
from lautum.support.arrays import Array
from lautum.support.names import fold_spacing, key_of

ABSENT = -1  # the place of a column that this fit does not have
_HASHES = 2**32
_LASTING = ("year", "calendar month", "week")


@dataclass(frozen=True)
class Factor:
    """A column's values as levels, or a date's as periods."""

    place: int
    reading: Literal["levels", "cased levels"] | Period
    zone: str | None = None  # whose clocks a time is read by

    @property
    def reads_cells(self) -> bool:
        return self.reading in ("levels", "cased levels")

    def values(self, rows: Rows) -> Array:
        """Return a number for each row's level, or NaN. Only an hour may have a fraction."""
        if self.place == ABSENT:
            return np.full(len(rows), np.nan)
        if self.reading == "levels" or self.reading == "cased levels":
            codes, texts = factorise(pd.Series(rows.cells_of(self.place)))
            found = [_hash(text, cased=self.reading == "cased levels") for text in texts]
            return np.array([*found, np.nan])[codes]
        return period_of(local_days(rows.inputs[:, self.place], self.zone), self.reading)

    def moved(self, places: Array) -> Self:
        """Return it for rows that hold its column j at `places[j]`."""
        return replace(self, place=int(places[self.place]))


@dataclass(frozen=True)
class Dummies:
    """An indicator for each level of a factor, or for each combination of several factors'."""

    factors: tuple[Factor, ...]
    keys: Array  # of the levels, sorted

    @property
    def place(self) -> int:
        """Return the place of its first factor's column."""
        return self.factors[0].place

    @property
    def width(self) -> int:
        return len(self.keys)

    @property
    def cell_places(self) -> set[int]:
        """Return the places of the columns whose cells it reads as they were written."""
        return {factor.place for factor in self.factors if factor.reads_cells}

    @property
    def is_lasting(self) -> bool:
        """Return whether its levels are years, months or weeks, of which the last is held."""
        return len(self.factors) == 1 and self.factors[0].reading in _LASTING

    def matrix(self, rows: Rows) -> sparse.csr_array:
        """Return (rows, width). A row with a missing or unknown level has no entry.

        A date beyond the last year, month or week takes that one, so that a trend's level holds.
        """
        present, keys = _combined([factor.values(rows) for factor in self.factors])
        if self.width and self.is_lasting:
            keys = keys.clip(self.keys[0], self.keys[-1])
        return _incidence(len(rows), present, keys, self.keys)

    def moved(self, places: Array) -> Self:
        return replace(self, factors=tuple(factor.moved(places) for factor in self.factors))


@dataclass(frozen=True)
class Words:
    """The TF-IDF of a text's words and word pairs, scaled to length 1."""

    place: int
    keys: Array  # the hashes, sorted
    idf: Array

    @property
    def width(self) -> int:
        return len(self.keys)

    @property
    def cell_places(self) -> set[int]:
        return {self.place}

    def matrix(self, rows: Rows) -> sparse.csr_array:
        """Return (rows, width). A row with no known word has no entry."""
        return _tf_idf(_incidence(len(rows), *_occurrences(rows, self.place), self.keys), self.idf)

    def moved(self, places: Array) -> Self:
        return replace(self, place=int(places[self.place]))


Term = Dummies | Words


def fit_dummies(
    factors: tuple[Factor, ...], values: Mapping[Factor, Array], groups: Array, most: int
) -> tuple[Dummies, sparse.csr_array]:
    """Return dummies for the `most` commonest levels, and their matrix for these rows.

    `values` has each factor's, and `groups` each row's group.
    """
    present, keys = _combined([values[factor] for factor in factors])
    known, _ = _common(present, keys, groups, most)
    return Dummies(factors, known), _incidence(len(groups), present, keys, known)


def fit_words(rows: Rows, place: int, most: int) -> tuple[Words, sparse.csr_array]:
    """Return the term of a text's `most` commonest words, and its matrix for these rows."""
    present, keys = _occurrences(rows, place)
    known, counts = _common(present, keys, rows.group, most)
    idf = (1 + np.log(len(rows) / counts)).round(1).astype(np.float32)
    matrix = _tf_idf(_incidence(len(rows), present, keys, known), idf)
    return Words(place, known.astype(np.int32), idf), matrix


def texts_of(rows: Rows, place: int) -> tuple[Array, list[str]]:
    """Return each row's position among a column's distinct texts, of which the last is empty."""
    if place == ABSENT:
        return np.zeros(len(rows), np.intp), [""]
    codes, texts = factorise(pd.Series(rows.cells_of(place)))
    return codes % (len(texts) + 1), [*texts, ""]


def _hash(text: str, *, cased: bool) -> int:
    """Return a level's hash, which ignores spacing, leading zeros and, unless `cased`, case."""
    text = fold_spacing(text.encode(errors="replace").decode())
    text = text.lstrip("0") or "0" if text.isdecimal() else text
    return int(murmurhash3_32(text if cased else str(key_of(text)), positive=True))


def _combined(values: list[Array]) -> tuple[Array, Array]:
    """Return the rows that have every factor, and one key for each one's combination of levels."""
    present = np.flatnonzero(~np.isnan(sum(values)))
    keys = np.zeros(len(present), np.int64)
    for each in values:
        keys = keys * _HASHES + each[present].astype(np.int64)
    return present, keys


def _occurrences(rows: Rows, place: int) -> tuple[Array, Array]:
    """Return the row and the hash of each word that a row has."""
    codes, texts = texts_of(rows, place)
    found = hashed_words(texts)[codes]
    return np.repeat(np.arange(len(rows)), np.diff(found.indptr)), found.indices


def _common(present: Array, keys: Array, groups: Array, most: int) -> tuple[Array, Array]:
    """Return the sorted keys that enough groups have, at most `most`, and how many have each."""
    codes, distinct = pd.factorize(keys, sort=True)
    pairs = pd.unique(groups[present].astype(np.int64) * len(distinct) + codes)
    counts = np.bincount(pairs % max(len(distinct), 1), minlength=len(distinct))
    commonest = np.argsort(-counts, kind="stable")[:most]
    kept = np.sort(commonest[counts[commonest] >= FEWEST_ROWS_OF_A_CATEGORY])
    return distinct[kept], counts[kept]


def _incidence(count: int, present: Array, keys: Array, known: Array) -> sparse.csr_array:
    """Return (count, known), with 1 where the row `present[i]` has the key `keys[i]`."""
    places = pd.Index(known).get_indexer(keys)
    found = places >= 0
    ends = np.cumsum(np.bincount(present[found] + 1, minlength=count + 1))
    entries = (np.ones(ends[-1]), places[found].astype(np.int32), ends.astype(np.int32))
    return sparse.csr_array(entries, shape=(count, len(known)))


def _tf_idf(incidence: sparse.csr_array, idf: Array) -> sparse.csr_array:
    lengths = np.sqrt(incidence @ idf.astype(float) ** 2)
    incidence.data = idf[incidence.indices] / np.repeat(lengths, np.diff(incidence.indptr))
    return incidence
