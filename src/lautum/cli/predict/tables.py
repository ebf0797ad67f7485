"""`lautum predict` for a model of a table, a chunk of rows at a time."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from lautum.cli.predict.new_rows import NewRows
from lautum.cli.predict.parts import Part, row_for_row
from lautum.cli.shared.terminal import note, tell, warn
from lautum.features.columns import as_text
from lautum.files.options import ReadOptions
from lautum.files.table import Table
from lautum.predicting.doubts import Doubts
from lautum.predicting.predictor import Predictor
from lautum.rows import Rows
from lautum.storage.models import SavedModel
from lautum.support.errors import InputError, checked_threshold
from lautum.support.findings import texts
from lautum.support.inert import inert
from lautum.support.progress import progress


class Wanted(NamedTuple):
    """What the flags ask for."""

    keep: Sequence[str]
    exposure: str | None
    threshold: float | None
    times: Sequence[float]


def predict_rows(
    saved: SavedModel,
    data: Path,
    reading: ReadOptions,
    wanted: Wanted,
    *,
    show: bool,
    typed: bool,
) -> Generator[Part, None, None]:
    """Yield predictions and kept columns. Unless `typed`, classes and kept cells are text."""
    model = saved.model
    predictor = saved.predictor()
    new = NewRows(saved, data, reading, wanted.keep, wanted.exposure)
    for line in (*texts(new.stream.notes), *new.notes):
        note(line)
    outcome = model.outcome
    classes = {}
    if outcome.classes is not None:  # as a file would hold them: 1, and not 1.0
        classes = dict(zip(as_text(outcome.classes), outcome.classes.tolist(), strict=True))
        outcome = replace(outcome, classes=np.array(list(classes), dtype=object))
    threshold = wanted.threshold or checked_threshold(saved.parameters.get("threshold"))
    if threshold is not None:
        outcome.need_two_classes("--threshold")
    if (event := outcome.positive_class) is not None:
        note(
            inert(f"The event is {event!r}, predicted from a probability of {threshold or 0.5:g}.")
        )
    if outcome.baseline:
        note(f"The prediction is the risk of the event by the time {outcome.baseline.horizon:g}.")
    doubts = Doubts(model, data, new.columns)
    no_interval = model.why_no_interval()

    def predict(chunk: Table) -> pd.DataFrame:
        rows = _coded(predictor, new, chunk)
        prediction = model.predict(rows, interval=no_interval is None)
        doubts.add(rows, prediction, chunk.where)
        columns = outcome.table(prediction.values, prediction.interval)
        columns["prediction"] = outcome.decided(prediction.values, threshold)
        if typed and classes:
            columns["prediction"] = np.array([classes[c] for c in columns["prediction"]], object)
        for time in wanted.times:
            columns[f"risk_at_{time:g}"] = -np.expm1(-model.hazards(prediction, time)[:, 0])
        advance(chunk.size)
        return pd.DataFrame(columns | {"extrapolated": prediction.extrapolated})

    with progress("Predicting", new.stream.total_size, show=show) as advance:
        yield from row_for_row(new.stream, predict, typed=typed)
    if no_interval and outcome.has_dispersion:
        warn(no_interval)
    tell([*new.stream.warnings, *doubts.findings(marks_shown=True)])


def _coded(predictor: Predictor, rows: NewRows, chunk: Table) -> Rows:
    try:
        return predictor.rows(rows.features(chunk), rows.exposure(chunk), chunk.where)
    except ValueError as error:
        if predictor.estimator is None or isinstance(error, InputError):
            raise
        gaps = np.flatnonzero(chunk.frame.isna().any(axis=1))
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        advice = f"Fill the gaps, the first in {chunk.where(gaps[0])}." if len(gaps) else ""
        raise InputError(
            f"The model's first stage cannot take {chunk.path}: {reason}. {advice}".rstrip()
        ) from error
