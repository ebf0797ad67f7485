"""A fit's coded rows as another site codes them, for what was fitted there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lautum.features.column_map import ColumnMap
from lautum.features.columns import OTHER, Column
from lautum.features.encoder import Encoder
from lautum.features.trees import Trees
from lautum.support.arrays import Array
from lautum.support.names import key_among, key_of


@dataclass(frozen=True)
class Recoding:
    """An entry for each of the other site's columns."""

    positions: Array  # of the same column here; -1 where there is none
    factors: Array  # from our units to theirs
    tables: tuple[Array | None, ...]  # their value for each of our codes; the last is for OTHER
    defaults: Array  # their value for a column that we lack

    def ours(self, theirs: Array, columns: int, lacking: float) -> Array:
        """From a figure for each of their columns to one for each of ours."""
        shared = self.positions >= 0
        ours = np.full(columns, lacking)
        ours[self.positions[shared]] = theirs[shared]
        return ours

    def translated(self, encoder: Encoder) -> Encoder | None:
        """Their encoder in our columns and codes, if it gives the very same features there."""
        numbers = self.positions[encoder.numbers]
        codes = encoder.codes.copy()
        if (self.positions[encoder.origins] < 0).any() or (self.factors != 1).any():
            return None
        if (np.diff(numbers) < 0).any() or any(self.tables[j] is not None for j in encoder.numbers):
            return None
        for k in np.flatnonzero(codes >= 0):
            if len(ours := np.flatnonzero(self.tables[encoder.indicators[k]] == codes[k])) != 1:
                return None
            codes[k] = ours[0]
        indicators = self.positions[encoder.indicators]
        return replace(encoder, numbers=numbers, indicators=indicators, codes=codes)

    def recode(self, coded: Array) -> Array:
        shared = self.positions >= 0
        theirs = np.tile(self.defaults, (len(coded), 1))
        theirs[:, shared] = coded[:, self.positions[shared]] * self.factors[shared]
        for i, table in enumerate(self.tables):
            if table is not None:
                present = ~np.isnan(theirs[:, i])
                theirs[present, i] = table[theirs[present, i].astype(np.intp)]
        return theirs


@dataclass(frozen=True)
class RecodedTrees:
    trees: Trees
    recoding: Recoding
    mixing: Array  # (their outputs, ours)

    @property
    def width(self) -> int:
        return int(self.mixing.shape[1])

    def features(self, coded: Array) -> Array:
        return np.asarray(self.trees.features(self.recoding.recode(coded)) @ self.mixing)

    def times(self, share: float) -> "RecodedTrees":
        return replace(self, mixing=share * self.mixing)


@dataclass(frozen=True)
class Recoded:
    """A map that was learned on another coding of the columns."""

    map: ColumnMap
    recoding: Recoding

    @property
    def width(self) -> int:
        return self.map.width

    def features(self, coded: Array) -> Array:
        return self.map.features(self.recoding.recode(coded))


def recoding_of(theirs: Sequence[Column], ours: Sequence[Column]) -> Recoding:
    """A column of another kind than ours is not shared, unless our categories are its numbers."""
    place = {column.name: i for i, column in enumerate(ours)}
    positions = np.full(len(theirs), -1)
    tables = []
    for j, column in enumerate(theirs):
        table = None
        own = ours[place[column.name]] if column.name in place else None
        if own and own.kind == "category":
            keys = [key_of(level) for level in own.categories]
            if column.kind == "category":
                key = key_among(own.categories, column.categories)
                codes = {key(level): float(i) for i, level in enumerate(column.categories)}
                exact = {level: float(i) for i, level in enumerate(column.categories)}
                found = (exact.get(name, codes.get(key(name), OTHER)) for name in own.categories)
                table = np.array([*found, OTHER])
            elif column.kind == "number" and not column.order:
                values = [key if isinstance(key, float) else np.nan for key in keys]
                table = np.array([*values, np.nan]) if np.isfinite(values).any() else None
        if own and (table is not None or (own.kind, own.order) == (column.kind, column.order)):
            positions[j] = place[column.name]
        tables.append(table)
    return Recoding(positions, np.ones(len(theirs)), tuple(tables), np.full(len(theirs), np.nan))
