"""A fit's coded rows as another site codes them, for trees that were fitted there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lautum.features.columns import OTHER, Column
from lautum.features.trees import Trees
from lautum.support.arrays import Array
from lautum.support.names import key_of


@dataclass(frozen=True)
class Recoding:
    """An entry for each of the other site's columns."""

    positions: Array  # of the same column here; -1 where there is none
    factors: Array  # from our units to theirs
    tables: tuple[Array | None, ...]  # their value for each of our codes; the last is for OTHER
    defaults: Array  # their value for a column that we lack

    def ours(self, theirs: Array, columns: int, lacking: float) -> Array:
        """From a figure for each of their columns to one for each of ours."""
        shared, ours = self.positions >= 0, np.full(columns, lacking)
        ours[self.positions[shared]] = theirs[shared]
        return ours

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


def recoding_of(theirs: Sequence[Column], ours: Sequence[Column]) -> Recoding:
    """A column of another kind than ours is not shared, unless our categories are its numbers."""
    place = {column.name: i for i, column in enumerate(ours)}
    positions, tables = np.full(len(theirs), -1), []
    for j, column in enumerate(theirs):
        table, own = None, ours[place[column.name]] if column.name in place else None
        if own and own.kind == "category":
            keys = [key_of(level) for level in own.levels]
            if column.kind == "category":
                codes = {key_of(level): float(i) for i, level in enumerate(column.levels)}
                table = np.array([*(codes.get(key, OTHER) for key in keys), OTHER])
            elif column.kind == "number":
                values = [key if isinstance(key, float) else np.nan for key in keys]
                table = np.array([*values, np.nan]) if np.isfinite(values).any() else None
        if own and (table is not None or own.kind == column.kind):
            positions[j] = place[column.name]
        tables.append(table)
    return Recoding(positions, np.ones(len(theirs)), tuple(tables), np.full(len(theirs), np.nan))


def own_recoding(columns: Sequence[Column]) -> Recoding:
    """Each code as it is, even where two levels are spelled almost alike."""
    tables = tuple(
        np.append(np.arange(len(column.levels)), OTHER) if column.kind == "category" else None
        for column in columns
    )
    return replace(recoding_of(columns, columns), tables=tables)
