"""A saved model's predictions for a table, a chunk of rows at a time."""

from collections.abc import Generator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from lautum.api.explanations import explainer_of
from lautum.api.from_files.new_rows import NewRows
from lautum.api.from_files.parts import Part, row_for_row
from lautum.api.from_files.writing import Written, write_parts
from lautum.files.copies import CellForm
from lautum.files.options import ReadOptions
from lautum.files.table import Table
from lautum.files.writing import Output, cell_form
from lautum.predicting.doubts import Doubts
from lautum.storage.models import SavedModel
from lautum.support.errors import InputError, checked_threshold
from lautum.support.findings import Finding
from lautum.support.progress import progress
from lautum.wording.reasons import reasons


class Wanted(NamedTuple):
    """The values of the flags of `lautum predict`. `times` are those of --at."""

    keep: Sequence[str] = ()
    exposure: str | None = None
    threshold: float | None = None
    times: Sequence[float] = ()
    level: float | None = None
    quantiles: Sequence[float] = ()
    keep_all: bool = False
    explain: bool = False


class TablePredictions:
    """A table's predictions, with `notes` to read before them and `warnings` to read after."""

    def __init__(self, saved: SavedModel, data: Path, reading: ReadOptions, wanted: Wanted) -> None:
        if wanted.exposure is not None and not saved.signature.has_exposure:
            raise InputError("This model was fitted without an exposure. Leave out --exposure.")
        self._model = saved.model
        self._predictor = saved.predictor()
        self._wanted = wanted
        self._new = NewRows(
            saved, data, reading, wanted.keep, wanted.exposure, keep_all=wanted.keep_all
        )
        self._outcome, self._classes = saved.model.outcome.with_text_classes()
        self._threshold = wanted.threshold or checked_threshold(saved.parameters.get("threshold"))
        if self._threshold is not None:
            self._outcome.need_two_classes("--threshold")
        self._doubts = Doubts(saved.model, data, self._new.columns)
        self._no_interval = saved.model.why_no_interval()
        if wanted.quantiles and (reason := saved.model.why_no_quantiles()):
            raise InputError(reason)
        if wanted.level and self._no_interval:
            raise InputError(f"--level has no interval to set. {self._no_interval}")
        self._explainer = (
            explainer_of(self._predictor, saved.assessment) if wanted.explain else None
        )
        self.notes = [
            *self._new.stream.notes,
            *self._new.notes,
            *self._outcome.prediction_notes(self._threshold),
        ]

    def write(self, output: Output, *, show: bool = False) -> Written:
        """Write the command's output as CSV, xlsx or Parquet, and return what was written."""
        parts = self._parts(cell_form(output), show=show)
        return write_parts(parts, output, keep_all=self._wanted.keep_all)

    def _parts(self, form: CellForm, *, show: bool) -> Generator[Part, None, None]:
        """Yield predictions and kept columns, with classes and kept cells in that form."""
        stream = self._new.stream

        def predict(chunk: Table) -> pd.DataFrame:
            table = self._predicted(chunk, form != "text")
            advance(chunk.size)
            return table

        with progress("Predicting", stream.total_size, show=show) as advance:
            yield from row_for_row(stream, predict, form=form)

    def warnings(self) -> list[Finding]:
        """Return the warnings about the rows that have been predicted."""
        lacking = self._outcome.interval_warnings(self._no_interval) if self._no_interval else []
        return [*lacking, *self._new.stream.warnings, *self._doubts.findings(marks_shown=True)]

    def _predicted(self, chunk: Table, typed: bool) -> pd.DataFrame:
        """Return the chunk's table of predictions, a row for each of its data rows."""
        model = self._model
        rows = self._new.coded(self._predictor, chunk, self._new.exposure(chunk))
        wanted = self._wanted
        prediction = model.predict(
            rows, interval=self._no_interval is None, level=wanted.level, quantiles=wanted.quantiles
        )
        self._doubts.add(rows, prediction, chunk.where)
        columns = self._outcome.table(prediction.values, prediction.interval)
        decided = self._outcome.decided(prediction.values, self._threshold)
        if typed and decided.dtype == object:  # classes, and not the risk of a cause
            decided = pd.array([self._classes[text] for text in decided])
        columns["prediction"] = decided
        if prediction.quantiles is not None:
            names = (f"quantile_{probability}" for probability in wanted.quantiles)
            columns |= zip(names, prediction.quantiles.T, strict=True)
        columns |= self._outcome.risk_columns(prediction.raw, wanted.times)
        table = pd.DataFrame(columns | {"extrapolated": prediction.extrapolated})
        if self._explainer is None:
            return table
        explained = self._explainer.explain(rows, self._new.features(chunk))
        in_file = [self._new.columns[name] for name in explained.columns]
        cells = {name: chunk.frame[name] for name in in_file}
        return pd.concat([table, reasons(explained, cells, self._outcome)], axis=1)
