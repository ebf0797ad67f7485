"""Summarizing files, a piece at a time, here or on a cluster."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from lautum.files.cells.zones import zones_in
from lautum.files.source import Lines
from lautum.files.streaming import Piece, TableStream
from lautum.rows import Labels
from lautum.sources.summaries.cluster import Apart
from lautum.sources.summaries.parts import Chunk, Here, Passes
from lautum.sources.summaries.reduction import Request, summary_of
from lautum.sources.summary import SourceSummary
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.support.findings import Finding
from lautum.support.threads import single_threaded_algebra

_ROWS_OF_A_TASK = 250_000
_ROWS_IN_A_FILE = 2**40  # so that one whole number says which file, and which row of it


@dataclass
class FilePart:
    stream: TableStream
    labels: Mapping[str, str]  # the file's name for each of the label's columns
    exposure: str | None
    weight: str | None
    pieces: Sequence[Piece]
    warnings: list[Finding] = field(default_factory=list)

    @property
    def size(self) -> float:
        return sum(piece.size for piece in self.pieces)

    def chunks(self, *, labels_only: bool = False) -> Iterator[Chunk]:
        self.warnings = []
        wanted = list(self.labels.items())[: 1 if labels_only else None]
        only = [column for _, column in wanted] if labels_only else []
        for piece in self.pieces:
            start = piece.file * _ROWS_IN_A_FILE
            for table in self.stream.read(piece, self.warnings, only):
                frame = table.frame
                labels = Labels({name: frame.pop(column) for name, column in wanted})
                exposure, weights = (
                    frame.pop(name) if name in frame else None
                    for name in (self.exposure, self.weight)
                )
                positions = positions_of(piece.file, table.lines)
                # Only Parquet is cut within a file, and its positions count rows already.
                ordinals = positions if piece.groups else start + np.arange(len(frame))
                start += len(frame)
                yield Chunk(frame, labels, exposure, weights, positions, ordinals, table.size)

    def name_row(self, position: int) -> str:
        file, row = divmod(position, _ROWS_IN_A_FILE)
        return self.stream.where(file, row + 1)


def positions_of(file: int, lines: Lines) -> Array:
    """Return the positions in a stream of the rows at these lines of one of its files."""
    return file * _ROWS_IN_A_FILE + np.asarray(lines, np.int64) - 1


def summarize_stream(
    stream: TableStream,
    labels: Mapping[str, str],
    exposure: str | None,
    weight: str | None,
    request: Request,
    *,
    show: bool,
    client: Any = None,
) -> tuple[SourceSummary, list[Finding]]:
    """Return the stream's summary, and warnings for its owner.

    `labels` has the file's name for each of the label's columns, in their declared order.
    `client` is a `distributed.Client`.
    """
    labels = {name: stream.column(column) for name, column in labels.items()}
    label = next(iter(labels.values()))
    exposure = exposure and stream.column(exposure)
    weight = weight and stream.column(weight)
    width = len(set(stream.schema) - {*labels.values(), exposure, weight})
    if not width:
        raise InputError(f"{stream.path} has no column to predict {label!r} from.")
    passes: Passes
    if client is None:
        passes = Here(FilePart(stream, labels, exposure, weight, stream.pieces()), show)
    else:
        passes = over_files(FilePart(stream, labels, exposure, weight, ()), client, show=show)
    request = replace(request, zones=zones_in(stream.schema))
    request = replace(request, label=label, width=width, has_exposure=exposure is not None)
    with single_threaded_algebra():
        return summary_of(passes, request)


def over_files(whole: FilePart, client: Any, *, show: bool) -> Apart:
    """Return passes with a task for each piece. They share the stream, which may be large."""
    import dask

    stream = whole.stream
    stream.files = [Path(file).absolute() for file in stream.files]  # workers start elsewhere
    whole = replace(whole, pieces=stream.pieces(_ROWS_OF_A_TASK))
    shared = dask.delayed(whole, traverse=False)
    parts = [dask.delayed(_piece_of)(shared, i) for i in range(len(whole.pieces))]
    return Apart(parts, [piece.size for piece in whole.pieces], whole.name_row, client, show)


def _piece_of(whole: FilePart, piece: int) -> FilePart:
    return replace(whole, pieces=[whole.pieces[piece]])
