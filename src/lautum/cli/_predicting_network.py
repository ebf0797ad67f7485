"""`lautum predict` for a network with its head, on a table of texts or a folder of images."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from lautum.cli._csv import csv_header, csv_rows
from lautum.cli._predicting import _writer
from lautum.cli._terminal import inert, note, warn
from lautum.deep._model import NetworkModel
from lautum.files.file_reader import FileReader
from lautum.files.options import ReadOptions, Schema, Selection
from lautum.files.paths import existing, list_files
from lautum.files.streaming import TableStream
from lautum.storage import is_saved_file
from lautum.storage.files import read_file
from lautum.storage.networks import KIND, SavedNetwork, restore_network
from lautum.support.errors import InputError, listed
from lautum.support.names import NameIndex, counted

_ROWS_AT_ONCE = 8192  # bounds the memory that their features take

Part = tuple[pd.DataFrame, pd.DataFrame]  # predictions, and the columns to put beside them


def holds_network(model: Path) -> bool:
    return is_saved_file(model) and read_file(model).kind is KIND


def predict_with_network(
    model: Path,
    data: Path,
    output: Path | None,
    reading: ReadOptions,
    *,
    keep: Sequence[str],
    exposure: str | None,
) -> None:
    saved: SavedNetwork = read_file(model, KIND).contents
    if exposure is not None:
        raise InputError("This model was fitted without an exposure. Leave out --exposure.")
    if saved.column is not None:
        parts = _of_texts(restore_network(saved), saved.column, data, reading, keep)
    elif keep:
        raise InputError("This model takes images, which have no columns. Leave out --keep.")
    else:
        parts = _of_images(restore_network(saved), existing(data))
    rows = 0
    with _writer(output) as write:
        for table, beside in parts:
            for name, values in beside.items():
                while name in table:
                    name = f"input_{name}"
                table[name] = values.to_numpy()
            write((b"" if rows else csv_header(table)) + csv_rows(table))
            rows += len(table)
    if output is not None:
        note(f"Wrote {counted(rows, 'prediction')} to {output}.")


def _of_texts(
    model: NetworkModel, column: str, data: Path, reading: ReadOptions, keep: Sequence[str]
) -> Iterator[Part]:
    schema: Schema = {column: {"kind": "text"}}
    header = FileReader(list_files(data)[0], reading, Selection(), schema).header.names
    if NameIndex(header).get(column) is None:
        # A lone column of another name may be the first of a list of texts without a header.
        if len(header) > 1 or not (reading.no_header or reading.columns):
            raise InputError(
                f"{data} lacks the column {column!r}, which held the texts at fit. It has "
                f"{listed(header)}. Rename one, or give --no-header for a plain list of texts."
            )
        column = header[0]
    selection = Selection(only=[column], keep=keep, keep_empty_rows=True)
    stream = TableStream(data, reading, selection, schema={column: {"kind": "text"}})
    for chunk in stream:
        yield _predicted(model, chunk.frame[column].fillna("").tolist()), chunk.kept
    for warning in stream.warnings:
        warn(warning)


def _of_images(model: NetworkModel, data: Path) -> Iterator[Part]:
    from lautum.cli._examples import find_images, unreadable_images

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
    yield predicted.reindex(range(len(paths))), pd.DataFrame({"file": names})


def _predicted(model: NetworkModel, inputs: list[Any]) -> pd.DataFrame:
    starts = range(0, len(inputs), _ROWS_AT_ONCE)
    parts = [_columns(model, inputs[start : start + _ROWS_AT_ONCE]) for start in starts]
    return pd.concat(parts, ignore_index=True)


def _columns(model: NetworkModel, inputs: list[Any]) -> pd.DataFrame:
    if model.classes_ is not None:
        chances = model.predict_proba(inputs)
        frame = pd.DataFrame(chances, columns=[f"probability_{name}" for name in model.classes_])
        frame.insert(0, "prediction", model.classes_[chances.argmax(axis=1)])
        return frame
    values = model.predict(inputs)
    if model._radius is None:
        return pd.DataFrame({"prediction": values})
    return pd.DataFrame(
        {"prediction": values, "low": values - model._radius, "high": values + model._radius}
    )
