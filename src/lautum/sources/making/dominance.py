"""Whether a few labels outweigh all the others. X'y is then those rows, scaled."""

from dataclasses import dataclass

import numpy as np

from lautum.features.columns import RowNamer
from lautum.sources.summary import FEWEST_ROWS_BEHIND
from lautum.support.arrays import Array
from lautum.support.findings import Finding

_SHARE_OF_ONE = 2 / 3  # the other rows then blur it by 0.7 of a column's deviation
_SHARE_OF_FEW = 0.9
_ROWS_FOR_FEW = 20  # among fewer, any four rows are much of the whole


@dataclass(frozen=True)
class Dominance:
    """Squared distances of labels from one centre, which add up over chunks."""

    rows: int
    total: float
    largest: Array  # falling
    positions: Array  # of those, in the source

    @classmethod
    def of(cls, labels: Array, positions: Array, centre: float) -> "Dominance":
        squares = (labels - centre) ** 2
        return cls(len(labels), float(squares.sum()), *_largest(squares, positions))

    def __add__(self, other: "Dominance") -> "Dominance":
        squares, positions = (
            np.r_[self.largest, other.largest],
            np.r_[self.positions, other.positions],
        )
        return Dominance(
            self.rows + other.rows, self.total + other.total, *_largest(squares, positions)
        )

    def warning(self, name_position: RowNamer) -> list[Finding]:
        first = name_position(int(self.positions[0]))
        if self.largest[0] > _SHARE_OF_ONE * self.total:
            found = f"The label of {first} outweighs all the others, so this summary shows that row"
        elif self.rows >= _ROWS_FOR_FEW and self.largest.sum() > _SHARE_OF_FEW * self.total:
            found = (
                f"Fewer than {FEWEST_ROWS_BEHIND} labels, that of {first} most, outweigh all the "
                "others, so this summary shows the average of those rows"
            )
        else:
            return []
        mend = "cap the label or take its logarithm at every site, or leave such rows out"
        return [Finding("disclosure", f"{found}, nearly. Before you send it, {mend}.")]


def _largest(squares: Array, positions: Array) -> tuple[Array, Array]:
    kept = min(FEWEST_ROWS_BEHIND - 1, len(squares))
    top = np.argpartition(-squares, kept - 1)[:kept]
    top = top[np.argsort(-squares[top])]
    return squares[top], positions[top]
