"""`lautum predict`: a row of predictions for each row of a table."""

from pathlib import Path
from typing import Annotated

import typer

from lautum.cli._outputs import check_outputs, check_standard_output
from lautum.cli._reading import with_reading_options
from lautum.files.options import ReadOptions
from lautum.support.errors import InputError

_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".parquet", ".gz", ".json", ".tsv")


@with_reading_options
def predict(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A saved model.", show_default=False)
    ],
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA",
            help="A table (CSV, xlsx or Parquet) or a folder of them, of any size; or images.",
            show_default=False,
        ),
    ],
    *,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here, not to standard output.")
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="Copy this column, such as an id. Repeatable."),
    ] = None,
    exposure: Annotated[
        str | None,
        typer.Option(metavar="COL", help="For counts, if not the column of the fit; 1 for rates."),
    ] = None,
    reading: ReadOptions,
) -> None:
    """Predict each row of a table, as CSV: probabilities or intervals, and a flag for odd rows.

    Example:  lautum predict mine.lautum new.csv --keep id --output predictions.csv
    """
    check_outputs({"--output": output}, [model, data])
    if output is None:
        check_standard_output([model, data])
    elif output.suffix.lower() in _OTHER_FORMATS:
        raise InputError(
            f"Predictions are written as CSV. Give --output {output.with_suffix('.csv')}."
        )

    from lautum.cli._predicting import predict_file
    from lautum.cli._predicting_network import holds_network, predict_with_network

    run = predict_with_network if holds_network(model) else predict_file
    run(model, data, output, reading, keep=keep or (), exposure=exposure)
