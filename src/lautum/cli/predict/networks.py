"""`lautum predict` for a network with its head, on a table of texts or a folder of images."""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from lautum.api.from_files.parts import Part, row_for_row
from lautum.api.from_files.predictions import Wanted
from lautum.cli.shared.terminal import inert, tell, warn
from lautum.files.copies import CellForm
from lautum.files.options import ReadOptions, Schema, Selection
from lautum.files.partitions import folder_files
from lautum.files.paths import existing
from lautum.files.reading import read_header
from lautum.files.source import Heading
from lautum.files.streaming import TableStream
from lautum.files.table import Table
from lautum.ranking.network_model import NetworkModel, prediction_table
from lautum.storage.networks import SavedNetwork, restore_network
from lautum.support.errors import InputError, listed
from lautum.support.names import NameIndex

_ROWS_AT_ONCE = 8192  # bounds the memory that their features take


def predict_inputs(
    saved: SavedNetwork, data: Path, reading: ReadOptions, wanted: Wanted, form: CellForm
) -> Generator[Part, None, None]:
    """Yield (predictions, columns to write beside them) for each chunk of texts or images."""
    if saved.column is not None:
        yield from _of_texts(restore_network(saved), saved.column, data, reading, wanted, form)
    elif wanted.keep or wanted.keep_all:
        flag = "--keep" if wanted.keep else "--keep-all"
        raise InputError(f"This model takes images, which have no columns. Leave out {flag}.")
    else:
        yield from _of_images(restore_network(saved), existing(data))


def _of_texts(
    model: NetworkModel,
    column: str,
    data: Path,
    reading: ReadOptions,
    wanted: Wanted,
    form: CellForm,
) -> Iterator[Part]:
    """Yield (predictions, kept columns) for each chunk of a table of texts."""
    schema: Schema = {column: {"kind": "text"}}
    header = read_header(folder_files(data)[0], reading, schema)
    if NameIndex(header).get(column) is None:
        # A lone column of another name may be the first of a list of texts without a header.
        if len(header) > 1 or not (reading.no_header or reading.columns):
            raise InputError(
                f"{data} lacks the column {column!r}, which held the texts at fit. It has "
                f"{listed(header)}. Rename one, or give --no-header for a plain list of texts."
            )
        column = header[0]
    selection = Selection(
        only=[column], keep=wanted.keep, keep_all=wanted.keep_all, keep_empty_rows=True
    )
    stream = TableStream(data, reading, selection, schema={column: {"kind": "text"}})

    def predict(chunk: Table) -> pd.DataFrame:
        return _predicted(model, chunk.frame[column].fillna("").tolist())

    yield from row_for_row(stream, predict, form=form)
    tell(stream.warnings)


def _of_images(model: NetworkModel, data: Path) -> Iterator[Part]:
    """Yield (predictions, file names) once, with an empty row for each unreadable image."""
    from lautum.cli.shared.examples import find_images, unreadable_images

    paths, warnings = find_images(data) if data.is_dir() else ([data], [])
    faults = unreadable_images(paths)
    readable = [row for row, path in enumerate(paths) if path not in faults]
    if not readable:
        raise InputError(f"{faults[paths[0]]} This model takes an image, or a folder of them.")
    for warning in (*warnings, *(f"{fault} Its row is empty." for fault in faults.values())):
        warn(inert(warning))
    predicted = _predicted(model, [paths[row] for row in readable]).set_axis(readable)
    names = [str(path.relative_to(data) if data.is_dir() else path) for path in paths]
    names = [name.encode(errors="backslashreplace").decode() for name in names]
    files = pd.DataFrame({"file": names})
    yield Part(predicted.reindex(files.index), files, Heading(["file"]))


def _predicted(model: NetworkModel, inputs: list[Any]) -> pd.DataFrame:
    starts = range(0, len(inputs), _ROWS_AT_ONCE)
    parts = [prediction_table(model, inputs[start : start + _ROWS_AT_ONCE]) for start in starts]
    return pd.concat(parts, ignore_index=True)
