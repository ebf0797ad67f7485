"""Labels or weights that outweigh all the others. The sums are then those rows, scaled."""

from dataclasses import dataclass

import numpy as np

from lautum.outcomes import Outcome
from lautum.rows import Rows
from lautum.sources.cell_size import FEWEST_ROWS_BEHIND as FEWEST
from lautum.support.arrays import Array
from lautum.support.names import counted

_SHARE_OF_ONE = 2 / 3  # the other rows then blur it by 0.7 of a column's deviation
_SHARE_OF_FEW = 0.9
_ROWS_FOR_FEW = 20  # among fewer, any four rows are much of the whole

CAPPED = f"The largest weights are capped, so that no row has over 1/{FEWEST} of all the weight."


@dataclass(frozen=True)
class Dominance:
    """Squares of weighted distances of labels from one centre, which add up over chunks."""

    rows: int
    total: float
    largest: Array  # falling
    positions: Array  # of those, in the source

    @classmethod
    def of(
        cls, outcome: Outcome, rows: Rows, positions: Array, centre: float | Array
    ) -> "Dominance":
        squares = (rows.weight * (outcome.magnitudes(rows) - centre)) ** 2
        return cls(len(rows), float(squares.sum()), *_largest(squares, positions))

    def __add__(self, other: "Dominance") -> "Dominance":
        squares = np.r_[self.largest, other.largest]
        positions = np.r_[self.positions, other.positions]
        return Dominance(
            self.rows + other.rows, self.total + other.total, *_largest(squares, positions)
        )

    @property
    def dominant(self) -> Array:
        """Return the positions of the fewest rows that X'y would show; usually there are none."""
        if self.largest[0] > _SHARE_OF_ONE * self.total:
            return self.positions[:1]
        enough = np.flatnonzero(self.largest.cumsum() > _SHARE_OF_FEW * self.total)
        return self.positions[: enough[0] + 1 if len(enough) and self.rows >= _ROWS_FOR_FEW else 0]


def dominant_rows(outcome: Outcome, rows: Rows) -> Array:
    """Return a mask of the rows to leave out, so that no label outweighs the rest."""
    found = np.zeros(len(rows), dtype=bool)
    bare = rows.with_inputs(rows.inputs[:, :0])
    while len(places := np.flatnonzero(~found)) >= FEWEST:
        rest = bare.take(places)
        totals = np.bincount(rest.domain, rest.weight * outcome.magnitudes(rest))
        centres = totals[rest.domain] / np.bincount(rest.domain, rest.weight)[rest.domain]
        if not len(dominant := Dominance.of(outcome, rest, places, centres).dominant):
            break
        found[dominant] = True
    return found


def dominant_note(count: int) -> str:
    return (
        f"Left out {counted(count, 'row')} whose label outweighs all the others, as the sums "
        "would show such a row."
    )


def heaviest(weights: Array) -> Array:
    """Return the four largest weights, falling."""
    return _largest(weights, weights)[0] if len(weights) else weights


def weight_cap(largest: Array, total: float) -> float:
    """Return the cap under which no row has over a fifth of the weight, or infinity if none has.

    `largest` are the `heaviest` of five weights or more.
    """
    if largest[0] <= total / FEWEST * (1 + 1e-9):
        return np.inf
    return float(((total - largest.cumsum()) / np.arange(FEWEST - 1, 0, -1)).min())


def _largest(squares: Array, positions: Array) -> tuple[Array, Array]:
    kept = min(FEWEST - 1, len(squares))
    top = np.argpartition(-squares, kept - 1)[:kept]
    top = top[np.argsort(-squares[top])]
    return squares[top], positions[top]
