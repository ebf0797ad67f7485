"""`lautum evaluate`: whether a saved model does as expected on new rows."""

from pathlib import Path
from typing import Annotated

import typer

from lautum.api.from_files.roles import Roles
from lautum.cli.shared.flags import flag
from lautum.cli.shared.outputs import check_ending, check_outputs, check_standard_output
from lautum.cli.shared.reading import with_reading_options
from lautum.cli.shared.terminal import note
from lautum.files.options import ReadOptions
from lautum.support.errors import InputError


@with_reading_options
def evaluate(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A saved model.", show_default=False)
    ],
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA", help="A table of new rows, or a folder of them.", show_default=False
        ),
    ],
    *,
    labels: dict[str, str | None],
    domain: Annotated[
        str | None, flag("Data", "COL", "Each row's site, if not the column of the fit.")
    ] = None,
    group: Annotated[
        str | None, flag("Data", "COL", "Marks dependent rows, such as one patient's visits.")
    ] = None,
    exposure: Annotated[
        str | None, flag("Data", "COL", "For counts, if not the column of the fit.")
    ] = None,
    weight: Annotated[
        str | None, flag("Data", "COL", "How much of its population each row stands for.")
    ] = None,
    as_json: Annotated[
        bool, flag("Output", None, "Print the whole evaluation as JSON.", "--json")
    ] = False,
    report: Annotated[
        Path | None, flag("Output", "FILE.html", "Write a page to read, print or send.")
    ] = None,
    reading: ReadOptions,
) -> None:
    """Check a saved model on new rows: does it do as expected, and which columns have moved?

    The label's columns are found by their names at the fit. Without them, the shift alone is given.

    Example:  lautum evaluate mine.lautum this-year.csv --report check.html
    """
    check_outputs({"--report": report}, [model, data])
    check_standard_output([model, data])
    check_ending("--report", report, ".html", "HTML")

    from lautum.api.from_files.evaluations import evaluate_file
    from lautum.cli.fit.work import show, show_notes
    from lautum.storage import models
    from lautum.storage.container import is_saved_file
    from lautum.storage.files import read_file
    from lautum.support.findings import texts

    if is_saved_file(data):
        raise InputError(f"{data} is no table. Give the model first: lautum evaluate MODEL DATA.")
    given = {name: column for name, column in labels.items() if column is not None}
    roles = Roles(labels=given, domain=domain, group=group, exposure=exposure, weight=weight)
    evaluation, notes = evaluate_file(read_file(model, models.KIND).contents, data, reading, roles)
    show_notes(texts(notes))
    if report is not None:
        evaluation.to_html(report)
        note(f"Wrote the report to {report}.")
    show(evaluation, as_json=as_json)
