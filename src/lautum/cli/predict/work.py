"""The work of `lautum predict`, whatever kind of model it is given."""

import sys
from contextlib import closing
from pathlib import Path

from lautum.api.from_files.predictions import TablePredictions, Wanted
from lautum.cli.predict.networks import predict_inputs
from lautum.cli.predict.writing import is_workbook, table_writer
from lautum.cli.shared.terminal import note, tell
from lautum.files.options import ReadOptions
from lautum.storage import models, networks
from lautum.storage.container import is_saved_file
from lautum.storage.files import read_file
from lautum.support.errors import InputError
from lautum.support.findings import texts
from lautum.support.inert import inert
from lautum.support.names import counted


def predict_file(
    model: Path,
    data: Path,
    output: Path | None,
    reading: ReadOptions,
    wanted: Wanted,
) -> None:
    """Write the predictions for `data` to `output` or standard output, and print any warnings."""
    if is_saved_file(data):
        raise InputError(f"{data} is no table. Give the model first: lautum predict MODEL DATA.")
    saved = read_file(model, models.KIND, networks.KIND).contents
    rows = 0
    ends = ""
    tabular = isinstance(saved, models.SavedModel)
    if wanted.exposure is not None and not (tabular and saved.signature.has_exposure):
        raise InputError("This model was fitted without an exposure. Leave out --exposure.")
    if tabular:
        show = output is not None or not sys.stdout.isatty()  # a bar would garble rows on a screen
        predictions = TablePredictions(saved, data, reading, wanted)
        for line in texts(predictions.notes):
            note(inert(line))
        parts = predictions.parts(show=show, typed=is_workbook(output))
        if not saved.model.why_no_interval():
            ends = f", with {100 * (wanted.level or saved.model.confidence_level):g}% intervals,"
    elif wanted.threshold is not None or wanted.times:
        raise InputError("--threshold and --at are for a model from lautum fit. Leave them out.")
    elif wanted.level or wanted.quantiles:
        raise InputError("--level and --quantile are for a model from lautum fit. Leave them out.")
    else:
        parts = predict_inputs(saved, data, reading, wanted.keep, typed=is_workbook(output))
    empty = 0
    with table_writer(output) as write, closing(parts):
        for table, beside in parts:
            empty += int(table.isna().all(axis=1).sum())
            for name, values in beside.items():
                while name in table:
                    name = f"input_{name}"
                table[name] = values
            write(table)
            rows += len(table)
    if tabular:
        tell(predictions.warnings())
    if output is not None:
        note(f"Wrote {counted(rows - empty, 'prediction')}{ends} to {output}.")
    if empty:
        note(f"Left {counted(empty, 'row')} without a prediction, so that the rest line up.")
