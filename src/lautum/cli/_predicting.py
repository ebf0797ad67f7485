"""The work of `lautum predict`, a chunk of rows at a time."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lautum.cli._csv import csv_header, csv_rows
from lautum.cli._new_rows import NewRows
from lautum.cli._terminal import note, say, warn
from lautum.features.columns import OTHER, as_text
from lautum.files.options import ReadOptions
from lautum.files.table import Table
from lautum.storage import is_saved_file
from lautum.storage.files import read_file
from lautum.storage.models import KIND, SavedModel, restore_model
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed
from lautum.support.names import counted
from lautum.support.progress import progress
from lautum.support.writing import atomic_write
from lautum.transfer.base import TransferEstimator
from lautum.transfer.model import Model, Prediction
from lautum.transfer.tasks import Rows


def predict_file(
    model: Path,
    data: Path,
    output: Path | None,
    reading: ReadOptions,
    *,
    keep: Sequence[str],
    exposure: str | None,
) -> None:
    if is_saved_file(data):
        raise InputError(f"{data} is no table. Give the model first: lautum predict MODEL DATA.")
    saved: SavedModel = read_file(model, KIND).contents
    estimator, rows = restore_model(saved), NewRows(saved, data, reading, keep, exposure)
    stream, no_interval = rows.stream, saved.model.why_no_interval()
    for line in (*stream.notes, *rows.notes):
        note(line)

    flagged, held, first_flagged = 0, 0, ""
    empty, missed = set(rows.columns), set[str]()  # in every chunk; unlike at fit, in some chunk
    shown = output is not None or not sys.stdout.isatty()  # a bar would garble rows on a screen
    with _writer(output) as write, progress("Predicting", stream.total_size, show=shown) as advance:
        for number, chunk in enumerate(stream):
            coded = _coded(estimator, rows, chunk)
            prediction = saved.model.predict(coded, interval=no_interval is None)
            table = _table(prediction, saved, chunk.kept)
            write((b"" if number else csv_header(table)) + csv_rows(table))
            odd = np.flatnonzero(table["extrapolated"])
            if len(odd) and not first_flagged:
                first_flagged = chunk.where(odd[0]) + _odd_cells(saved.model, coded.coded[odd[0]])
            flagged, held = flagged + len(odd), held + int(prediction.held.sum())
            empty = {name for name in empty if chunk.frame[rows.columns[name]].isna().all()}
            missed.update(prediction.emptied)
            advance(chunk.size)

    for warning in stream.warnings:
        warn(warning)
    if emptied := [rows.columns[name] for name in sorted(empty & missed)]:
        warn(
            f"Every row of {data} is empty in {listed(emptied)}, which had values at fit. The gaps "
            "were filled in, so expect larger errors than were estimated."
        )
    if no_interval and not saved.model.task.classes:
        warn(no_interval)
    if flagged:
        within = f" The labels' range limited {counted(held, 'prediction')}." if held else ""
        warn(
            f"Marked {flagged:,} of {counted(stream.rows, 'row')} as extrapolated, for lying "
            f"outside what the model saw (the first is {first_flagged}).{within}"
        )
    if output is not None:
        ends = "" if no_interval else f", with {100 * saved.model.level:g}% intervals,"
        note(f"Wrote {counted(stream.rows, 'prediction')}{ends} to {output}.")


def _odd_cells(model: Model, row: Array) -> str:
    """Where a row lies outside, if anywhere: its prediction may only have been held."""
    names = [
        column.name
        for column, value, low, high in zip(
            model.columns, row, model.seen_low, model.seen_high, strict=True
        )
        if value < low or value > high or (column.levels and value == OTHER)
    ]
    return f", in {listed(names, 3)}" if names else ""


def _coded(estimator: TransferEstimator, rows: NewRows, chunk: Table) -> Rows:
    try:
        return estimator._rows(rows.features(chunk), rows.exposure(chunk), chunk.where)
    except ValueError as error:
        if estimator.first_stage_ is None or isinstance(error, InputError):
            raise
        gaps = np.flatnonzero(chunk.frame.isna().any(axis=1))
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        advice = f"Fill the gaps, the first in {chunk.where(gaps[0])}." if len(gaps) else ""
        raise InputError(
            f"The model's first stage cannot take {chunk.path}: {reason}. {advice}".rstrip()
        ) from error


def _table(prediction: Prediction, saved: SavedModel, kept: pd.DataFrame) -> pd.DataFrame:
    columns: dict[str, Any] = {"prediction": prediction.values}
    subject = ""  # of the interval: the label, or the second class's probability
    if saved.classes is not None:
        names = np.array(as_text(saved.classes), dtype=object)
        columns["prediction"] = names[prediction.values.argmax(axis=1)]
        for name, values in zip(names, prediction.values.T, strict=True):
            columns[f"probability_{name}"] = values
        subject = f"probability_{names[-1]}_"
    if prediction.interval is not None:
        columns[f"{subject}low"], columns[f"{subject}high"] = prediction.interval.T
    columns["extrapolated"] = prediction.outside | prediction.held
    for name, values in kept.items():
        while name in columns:
            name = f"input_{name}"
        columns[name] = values
    return pd.DataFrame(columns)


@contextmanager
def _writer(output: Path | None) -> Iterator[Callable[[bytes], object]]:
    if output is not None:
        with atomic_write(output) as file:
            yield file.write
    elif sys.stdout.isatty():
        yield lambda lines: say(lines.decode().removesuffix("\n"))
    else:
        yield sys.stdout.buffer.write
        sys.stdout.buffer.flush()
