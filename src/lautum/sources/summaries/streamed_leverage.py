"""The two further passes that find which of a stream's rows its features would single out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from lautum.rows import Rows
from lautum.sources.summaries.leverage import Whitening, safe_features
from lautum.sources.summaries.parts import Advance, Part, Passes
from lautum.support.arrays import Array

Encoding = Callable[[Part, Advance], Iterator[Rows]]  # a part's rows, with features as inputs


@dataclass(frozen=True)
class _Products:
    """A pass that adds up the unweighted X'X, with a first column of ones."""

    encoding: Encoding
    kept: Array

    def __call__(self, part: Part, advance: Advance) -> Array:
        total = np.zeros((self.kept.sum() + 1,) * 2)
        for rows in self.encoding(part, advance):
            features = np.column_stack([np.ones(len(rows)), rows.inputs[:, self.kept]])
            total += features.T @ features
        return total


@dataclass(frozen=True)
class _Suspects:
    """A pass that gathers the rows of high leverage. There are at most 20 for each feature."""

    encoding: Encoding
    kept: Array
    centre: Array
    whitening: Whitening

    def __call__(self, part: Part, advance: Advance) -> Array:
        centred = (rows.inputs[:, self.kept] - self.centre for rows in self.encoding(part, advance))
        found = map(self.whitening.of_high_leverage, centred)
        return np.vstack([np.empty((0, len(self.centre))), *found])


def safe_in_stream(passes: Passes, encoding: Encoding, kept: Array) -> Array:
    """Return a mask of the safe features among those `kept`, judged on every row."""
    products = np.asarray(sum(passes.run("Checking", _Products(encoding, kept))))
    count = products[0, 0]
    centre = products[0, 1:] / count
    gram = products[1:, 1:] - count * np.outer(centre, centre)
    suspects = passes.run("Checking", _Suspects(encoding, kept, centre, Whitening.of(gram)))
    return safe_features(gram, [np.vstack(list(suspects))], [int(count)])
