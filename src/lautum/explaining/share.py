"""What the explanations of all the kinds of feature map have in common."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from lautum.features.recoding import Recoding
from lautum.support.arrays import Array


class Share(NamedTuple):
    """One part of the model, split among the players."""

    baseline: Array  # (rows,)
    values: Array  # (rows, players)


@dataclass(frozen=True)
class Game:
    """Rows to explain against background rows, in one map's coding of the columns.

    A player is one of the user's columns with all that is derived from it.
    """

    rows: Array  # (rows, columns)
    background: Array  # (background rows, columns)
    owners: Array  # each column's player
    players: int

    def recoded(self, recoding: Recoding) -> "Game":
        """Return the game in another site's coding. A column that we lack is constant there."""
        return replace(
            self,
            rows=recoding.recode(self.rows),
            background=recoding.recode(self.background),
            owners=self.owners[recoding.positions],
        )

    def by_player(self, values: Array, origins: Array) -> Array:
        """Return (rows, players), from the `values` of features of the columns at `origins`."""
        count = len(origins)
        entries = (np.ones(count), (np.arange(count), self.owners[origins]))
        return np.asarray(values @ sparse.csr_array(entries, shape=(count, self.players)))


def centred(values_of: Callable[[Array, Array], Array], outputs: Array, along: Array) -> Share:
    """Return the share that approximate values give, once they average to 0 over the background.

    Exact values do, so this removes most of the error that comes of using few of its rows.
    `outputs` are the background's, and `along` has each row's weights of them. `values_of` takes
    positions, of which the background's come first, and such weights.
    """
    size = len(outputs)
    values = values_of(size + np.arange(len(along)), along)
    for weights in np.unique(along, axis=0):
        mean = values_of(np.arange(size), np.tile(weights, (size, 1))).mean(axis=0)
        values[(along == weights).all(axis=1)] -= mean
    return Share(along @ outputs.mean(axis=0), values)


def in_parts(count: int, numbers_a_row: int, most: int = 250_000) -> list[slice]:
    """Return slices of so many rows, each small enough for the processor's cache."""
    step = max(most // max(numbers_a_row, 1), 1)
    return [slice(start, start + step) for start in range(0, count, step)]
