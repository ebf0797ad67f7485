"""Shapley values of any function, from a few orders of the players, each with its reverse.

Such a pair is exact for interactions of two players. Every row has the same orders and background
rows, so its values do not depend on the rows beside it.
"""

from collections.abc import Callable

import numpy as np

from lautum.explaining.share import Game, in_parts
from lautum.features.column_map import ColumnMap
from lautum.features.encoder import value_range
from lautum.support.arrays import Array

_STEPS = 160  # evaluations for each row, about
_MOST_PAIRS = 16  # of background rows
_MOST_ALONE = 24  # players; with more, those that matter least take their step together
_CELLS_AT_ONCE = 2_000_000

# Takes the positions of some rows and of one other, and masks, (steps, players), of the players
# that keep the rows' values. Gives the model's outputs, (steps, rows, outputs).
Mixed = Callable[[Array, int, Array], Array]


class Sampler:
    """A function of rows that are known by their positions.

    The background's come first. The last two hold its least and its greatest values.
    """

    def __init__(self, mixed: Mixed, numbers: Array) -> None:
        """`numbers` has each player's value in each row, or NaN where that is no number."""
        self._mixed = mixed
        self._numbers = numbers
        self._players = players = numbers.shape[1]
        self._alone = np.arange(players)
        if players > _MOST_ALONE:
            self._sizes, self._slopes = self._main_effects()
            self._alone = np.argsort(-self._sizes, kind="stable")[: _MOST_ALONE - 1]

    @classmethod
    def of_map(cls, map_: ColumnMap, game: Game, weights: Array) -> "Sampler":
        """Return the sampler of a map's weighted features."""
        coded = np.vstack([game.background, game.rows, *value_range(game.background)])

        def mixed(rows: Array, other: int, masks: Array) -> Array:
            cells = np.where(masks[:, None, game.owners], coded[rows], coded[other])
            each = [map_.features(step) @ weights for step in cells]
            return np.array(each)

        players, first = np.unique(game.owners, return_index=True)
        numbers = np.full((len(coded), game.players), np.nan)
        numbers[:, players] = coded[:, first]
        return cls(mixed, numbers)

    def values(self, rows: Array, along: Array) -> Array:
        """Return (rows, players), given each row's weights of the outputs.

        In a wide table, the lesser players get their linear effects, and share what is left over.
        """
        by_team = self._by_team(rows, along)
        values = np.zeros((len(rows), self._players))
        if lesser := np.setdiff1d(np.arange(self._players), self._alone).tolist():
            runs = np.nan_to_num(self._numbers[rows] - self._numbers[0])
            linear = (runs * (along @ self._slopes))[:, lesser]
            sizes = self._sizes[lesser] + 1e-300
            left_over = by_team[:, -1] - linear.sum(axis=1)
            values[:, lesser] = linear + np.outer(left_over, sizes / sizes.sum())
        values[:, self._alone] = by_team[:, : len(self._alone)]
        return values

    def _by_team(self, rows: Array, along: Array) -> Array:
        """Return the values of the players that are alone, and then of any others together."""
        teams = np.full(self._players, len(self._alone))
        teams[self._alone] = np.arange(len(self._alone))
        count = teams.max() + 1
        references = 2 * int(np.clip(_STEPS // (4 * count), 1, _MOST_PAIRS))
        rng = np.random.default_rng(0)
        values = np.zeros((len(rows), count))
        for reference in range(references):
            ranks = rng.permutation(count)
            masks = ranks[teams] < np.arange(count + 1)[:, None]
            masks = np.vstack([masks, ~masks[1:]])  # they join in that order, and leave in it
            for part in in_parts(len(rows), masks.size, _CELLS_AT_ONCE):
                outputs = self._mixed(rows[part], reference, masks)
                gains = np.diff((outputs * along[part]).sum(axis=2), axis=0)
                values[part] += (gains[:count] - gains[count:])[ranks].T
        return values / (2 * references)

    def _main_effects(self) -> tuple[Array, Array]:
        """Return how far each player alone moves the outputs, and its slope in each."""
        players = np.arange(self._players)
        found = []
        for part in in_parts(self._players, self._players, _CELLS_AT_ONCE):
            masks = np.append(-1, players[part])[:, None] == players
            outputs = self._mixed(np.array([-1]), -2, masks)[:, 0]
            found.append(outputs[1:] - outputs[0])
        moves = np.concatenate(found).T
        runs = self._numbers[-1] - self._numbers[-2]
        slopes = np.divide(moves, runs, out=np.zeros_like(moves), where=runs > 0)
        return abs(moves).mean(axis=0), slopes
