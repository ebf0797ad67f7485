"""`lautum predict`: a row of predictions for each row of a table."""

from pathlib import Path
from typing import Annotated

import typer

from lautum.cli.shared.outputs import check_ending, check_outputs, check_standard_output
from lautum.cli.shared.reading import with_reading_options
from lautum.files.options import ReadOptions
from lautum.support.errors import checked_level, checked_threshold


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
        Path | None,
        typer.Option(metavar="FILE", help="A .csv, .xlsx or .parquet; else standard output."),
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="Copy this column, such as an id. Repeatable."),
    ] = None,
    keep_all: Annotated[
        bool,
        typer.Option("--keep-all", help="Give the whole table back, with the predictions last."),
    ] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add each row's three largest reasons, in words.")
    ] = False,
    exposure: Annotated[
        str | None,
        typer.Option(metavar="COL", help="For counts, if not the column of the fit; 1 for rates."),
    ] = None,
    level: Annotated[
        float | None,
        typer.Option(metavar="P", help="Of the intervals, if not the level of the fit."),
    ] = None,
    quantile: Annotated[
        list[float] | None,
        typer.Option(metavar="P", help="For a numeric label, this quantile too. Repeatable."),
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(metavar="P", help="For two classes, if not the threshold of the fit."),
    ] = None,
    at: Annotated[
        list[float] | None,
        typer.Option(metavar="T", help="For a time to an event, the risk by then too. Repeatable."),
    ] = None,
    reading: ReadOptions,
) -> None:
    """Predict each row of a table, as CSV: probabilities or intervals, and a flag for odd rows.

    Example:  lautum predict mine.lautum new.csv --keep id --output predictions.csv
    """
    check_outputs({"--output": output}, [model, data])
    if output is None:
        check_standard_output([model, data])
    if not (output and output.suffix.lower() in (".xlsx", ".parquet")):
        check_ending("--output", output, ".csv", "a table, as CSV, xlsx or Parquet")
    checked_threshold(threshold, "--threshold")
    if level is not None:
        checked_level(level, "--level")
    quantiles = [checked_level(one, "--quantile") for one in quantile or ()]

    from lautum.api.from_files.predictions import Wanted
    from lautum.cli.predict.work import predict_file

    wanted = Wanted(keep or (), exposure, threshold, at or (), level, quantiles, keep_all, explain)
    predict_file(model, data, output, reading, wanted)
