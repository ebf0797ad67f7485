"""A fit's coded rows as another site codes them, for trees that were fitted there."""

from dataclasses import dataclass

import numpy as np

from lautum.support.arrays import Array
from lautum.transfer.trees import Trees


@dataclass(frozen=True)
class Recoding:
    """An entry for each of the other site's columns."""

    positions: Array  # of the same column here; -1 where there is none
    factors: Array  # from our units to theirs
    tables: tuple[Array | None, ...]  # their value for each of our codes; the last is for OTHER
    defaults: Array  # their value for a column that we lack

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
