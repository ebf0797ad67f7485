"""A source's rows as parts that can be read again and again, a chunk at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

import numpy as np
import pandas as pd

from lautum.data.prepare import offset_of
from lautum.data.weights import read_weights
from lautum.features.columns import RowNamer, by_position
from lautum.outcomes import Outcome
from lautum.rows import Labels, Rows
from lautum.support.arrays import Array
from lautum.support.findings import Finding
from lautum.support.progress import progress

_CHUNK_CELLS = 2**20

Result = TypeVar("Result")
Advance = Callable[[float], None]


@dataclass(frozen=True)
class Chunk:
    """Some of a source's rows, as they came."""

    frame: pd.DataFrame  # the features
    labels: Labels
    exposure: pd.Series | None
    weights: pd.Series | None
    positions: Array  # in the whole source, however that was cut up
    ordinals: Array  # the same, counting rows where a file's positions count lines
    size: float  # its share of the part's

    def namer(self, name_position: RowNamer) -> RowNamer:
        return lambda row: name_position(int(self.positions[row]))

    def take(self, rows: Array | slice) -> "Chunk":
        frame = self.frame.iloc[rows].reset_index(drop=True)
        labels = self.labels.take(rows)
        exposure, weights = (
            None if each is None else each.iloc[rows] for each in (self.exposure, self.weights)
        )
        places = self.positions[rows], self.ordinals[rows]
        return Chunk(frame, labels, exposure, weights, *places, self.size)

    def rows(self, outcome: Outcome, first: Array, name_row: RowNamer) -> Rows:
        """Return the rows without inputs. `first` is their first label column, NaN if unused."""
        offset = offset_of(self.exposure, outcome, len(first), name_row, ~np.isnan(first))
        labels = outcome.coded(first, self.labels, name_row)
        return outcome.placed(Rows.of(np.empty((len(first), 0)), labels, offset=offset))

    def weighed(self, name_position: RowNamer) -> "Chunk":
        """Return it with the weights checked, and without the rows whose weight is 0."""
        if self.weights is None:
            return self
        labelled = self.labels.first.notna().to_numpy()
        weights = read_weights(self.weights, labelled, self.namer(name_position))
        return replace(self, weights=pd.Series(weights)).take(np.flatnonzero(weights))


def joined(chunks: Sequence[Chunk]) -> Chunk:
    if len(chunks) == 1:
        return chunks[0]
    labels = Labels.concat([chunk.labels for chunk in chunks])
    frame, exposure, weights = (
        None if each[0] is None else pd.concat(each, ignore_index=True)
        for each in zip(*((c.frame, c.exposure, c.weights) for c in chunks), strict=True)
    )
    positions, ordinals = np.hstack([(c.positions, c.ordinals) for c in chunks])
    return Chunk(frame, labels, exposure, weights, positions, ordinals, 0.0)


class Part(Protocol):
    @property
    def size(self) -> float:
        """Return the length of its progress bar, to which its chunks' sizes add up."""

    @property
    def warnings(self) -> Sequence[Finding]:
        """Return what the latest reading found."""

    def chunks(self, *, labels_only: bool = False) -> Iterator[Chunk]: ...

    def name_row(self, position: int) -> str: ...


class Passes(Protocol):
    """Runs one piece of work on every part of a source."""

    apart: bool  # whether parts are read with no knowledge of each other
    client: Any  # the `distributed.Client` that reads them, or None
    show: bool  # whether to draw progress

    def run(self, title: str, work: Callable[[Part, Advance], Result]) -> Iterator[Result]: ...

    def tasks(self, work: Callable[[Part, Advance], Result]) -> list[Any]:
        """Return the work on each part as a delayed task, whose result may stay on a cluster."""

    def name_row(self, position: int) -> str: ...


@dataclass
class Here:
    """The whole source as one part, read in this process."""

    part: Part
    show: bool
    apart: bool = False
    client: Any = None

    def run(self, title: str, work: Callable[[Part, Advance], Result]) -> Iterator[Result]:
        with progress(title, self.part.size, show=self.show) as advance:
            result = work(self.part, advance)
        yield result

    def tasks(self, work: Callable[[Part, Advance], Result]) -> list[Any]:
        raise NotImplementedError("There is no cluster to run tasks on.")

    def name_row(self, position: int) -> str:
        return self.part.name_row(position)


@dataclass(frozen=True)
class FramePart:
    frame: pd.DataFrame
    labels: Labels
    exposure: Any  # a series, a number for every row, or None
    weights: pd.Series | None = None
    start: int = 0
    warnings: Sequence[Finding] = ()

    @property
    def size(self) -> float:
        return len(self.frame)

    def chunks(self, *, labels_only: bool = False) -> Iterator[Chunk]:
        rows = len(self.frame)
        step = max(_CHUNK_CELLS // max(self.frame.shape[1], 1), 2048)
        exposure = self.exposure
        if np.isscalar(exposure):
            exposure = pd.Series(np.full(rows, exposure))
        positions = self.start + np.arange(rows)
        whole = Chunk(self.frame, self.labels, exposure, self.weights, positions, positions, rows)
        for first in range(0, rows, step):
            yield replace(whole.take(slice(first, first + step)), size=min(step, rows - first))

    def name_row(self, position: int) -> str:
        return by_position(position)
