"""Translation of this fit's coded rows ("ours") into another site's coding ("theirs")."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lautum.features.categories import is_pseudonym, pseudonyms
from lautum.features.column_map import ColumnMap
from lautum.features.columns import OTHER, Column
from lautum.features.encoder import Encoder
from lautum.features.trees import Trees
from lautum.support.arrays import Array
from lautum.support.names import key_among, key_of


@dataclass(frozen=True)
class Recoding:
    """How to code our rows as another site does, with an entry for each of its columns."""

    positions: Array  # of the same column here; -1 where there is none
    factors: Array  # from our units to theirs
    tables: tuple[Array | None, ...]  # their value for each of our codes; the last is for OTHER
    defaults: Array  # their value for a column that we lack

    def ours(self, theirs: Array, columns: int, lacking: float) -> Array:
        """Return a value for each of our columns, (columns,), given one for each of theirs.

        A column that they do not have gets `lacking`.
        """
        shared = self.positions >= 0
        ours = np.full(columns, lacking)
        ours[self.positions[shared]] = theirs[shared]
        return ours

    def translated(self, encoder: Encoder) -> Encoder | None:
        """Return their encoder in our columns and codes, or None if its features would differ."""
        numbers = self.positions[encoder.numbers]
        codes = encoder.codes.copy()
        if (self.positions[encoder.origins] < 0).any() or (self.factors != 1).any():
            return None
        if (np.diff(numbers) < 0).any() or any(self.tables[j] is not None for j in encoder.numbers):
            return None
        for k in np.flatnonzero(codes >= 0):
            ours = np.flatnonzero(self.tables[encoder.indicators[k]] == codes[k])
            if len(ours) != 1:
                return None
            codes[k] = ours[0]
        indicators = self.positions[encoder.indicators]
        return replace(encoder, numbers=numbers, indicators=indicators, codes=codes)

    def recode(self, coded: Array) -> Array:
        """Return our coded rows in their coding, (rows, their columns)."""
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
    """Trees that were fitted at another site, with their outputs mapped to ours."""

    trees: Trees
    recoding: Recoding
    mixing: Array  # (their outputs, ours)

    @property
    def width(self) -> int:
        """Return the number of features."""
        return int(self.mixing.shape[1])

    def features(self, coded: Array) -> Array:
        """Return the trees' raw outputs for our coded rows, (rows, our outputs)."""
        return np.asarray(self.trees.features(self.recoding.recode(coded)) @ self.mixing)

    def times(self, share: float) -> "RecodedTrees":
        """Return the same trees with their outputs multiplied by `share`."""
        return replace(self, mixing=share * self.mixing)


@dataclass(frozen=True)
class Recoded:
    """A map that was learned on another coding of the columns."""

    map: ColumnMap
    recoding: Recoding

    @property
    def width(self) -> int:
        """Return the number of features."""
        return self.map.width

    def features(self, coded: Array) -> Array:
        """Return the map's features for our coded rows, (rows, width)."""
        return self.map.features(self.recoding.recode(coded))


def recoding_of(theirs: Sequence[Column], ours: Sequence[Column]) -> Recoding:
    """Return the recoding from our columns to theirs, which are matched by name.

    A column of another kind than ours is not shared, unless our categories are its numbers.
    """
    place = {column.name: i for i, column in enumerate(ours)}
    positions = np.full(len(theirs), -1)
    tables = []
    for j, column in enumerate(theirs):
        table = None
        own = ours[place[column.name]] if column.name in place else None
        if own and own.kind == "category":
            keys = [key_of(category) for category in own.categories]
            if column.kind == "category":
                key = key_among(own.categories, column.categories)
                codes = {key(category): float(i) for i, category in enumerate(column.categories)}
                exact = {category: float(i) for i, category in enumerate(column.categories)}
                if any(map(is_pseudonym, own.categories)):
                    hashes = pseudonyms(column.categories)
                    exact |= {name: float(i) for i, name in enumerate(hashes)}
                found = (exact.get(name, codes.get(key(name), OTHER)) for name in own.categories)
                table = np.array([*found, OTHER])
            elif column.kind == "number" and not column.order:
                values = [key if isinstance(key, float) else np.nan for key in keys]
                table = np.array([*values, np.nan]) if np.isfinite(values).any() else None
        if own and (table is not None or (own.kind, own.order) == (column.kind, column.order)):
            positions[j] = place[column.name]
        tables.append(table)
    return Recoding(positions, np.ones(len(theirs)), tuple(tables), np.full(len(theirs), np.nan))
