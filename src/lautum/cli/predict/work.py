"""The work of `lautum predict`, whatever kind of model it is given."""

import sys
from pathlib import Path

from lautum.api.from_files.predictions import TablePredictions, Wanted
from lautum.api.from_files.writing import write_parts
from lautum.cli.predict.networks import predict_inputs
from lautum.cli.shared.terminal import note, say, tell
from lautum.files.options import ReadOptions
from lautum.files.writing import cell_form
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
    to = output or _to_standard_output
    ends = ""
    if isinstance(saved, models.SavedModel):
        show = output is not None or not sys.stdout.isatty()  # a bar would garble rows on a screen
        predictions = TablePredictions(saved, data, reading, wanted)
        for line in texts(predictions.notes):
            note(inert(line))
        written = predictions.write(to, show=show)
        tell(predictions.warnings())
        if not saved.model.why_no_interval():
            ends = f", with {100 * (wanted.level or saved.model.confidence_level):g}% intervals,"
    else:
        _refuse_flags_for_tables(wanted)
        parts = predict_inputs(saved, data, reading, wanted, cell_form(to))
        written = write_parts(parts, to, keep_all=wanted.keep_all)
    if output is not None:
        note(f"Wrote {counted(written.predictions, 'prediction')}{ends} to {output}.")
    for line in texts(written.notes):
        note(inert(line))


def _refuse_flags_for_tables(wanted: Wanted) -> None:
    """Refuse the flags that a network with its head has no use for."""
    if wanted.exposure is not None:
        raise InputError("This model was fitted without an exposure. Leave out --exposure.")
    if wanted.threshold is not None or wanted.times:
        raise InputError("--threshold and --at are for a model from lautum fit. Leave them out.")
    if wanted.explain:
        raise InputError("--explain is for a model from lautum fit. Leave it out.")
    if wanted.level or wanted.quantiles:
        raise InputError("--level and --quantile are for a model from lautum fit. Leave them out.")


def _to_standard_output(lines: bytes) -> None:
    if sys.stdout.isatty():
        say(lines.decode().removesuffix("\n"))
    else:
        sys.stdout.buffer.write(lines)
        sys.stdout.buffer.flush()
