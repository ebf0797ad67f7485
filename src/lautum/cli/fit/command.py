"""`lautum fit`: fit a model for the target, and say how good it will be."""

import math
from pathlib import Path
from typing import Annotated, Literal

import typer

from lautum.cli.shared.flags import TaskChoice, flag
from lautum.cli.shared.outputs import check_ending, check_outputs, check_standard_output
from lautum.cli.shared.reading import with_reading_options
from lautum.files.options import ReadOptions
from lautum.support.errors import InputError, checked_level


@with_reading_options
def fit(
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA",
            help="A table (CSV, xlsx or Parquet): the target's rows, or those of every domain.",
            show_default=False,
        ),
    ],
    *,
    label: Annotated[str, flag("Data", "COL", "The column to predict.")],
    domain: Annotated[
        str | None, flag("Data", "COL", "The column that says where each row is from.")
    ] = None,
    target_domain: Annotated[
        str | None, flag("Data", "VALUE", "Your own value in that column. The rest are sources.")
    ] = None,
    source: Annotated[
        list[Path] | None,
        flag("Data", "FILE", "A related site's table, folder or summary. Repeatable."),
    ] = None,
    task: Annotated[
        TaskChoice | None,
        flag("Data", "TASK", "regression, classification or count. By default, inferred."),
    ] = None,
    drop: Annotated[list[str] | None, flag("Data", "COL", "Leave out. Repeatable.")] = None,
    use: Annotated[
        list[str] | None, flag("Data", "COL", "Use it, though it looks like an id. Repeatable.")
    ] = None,
    group: Annotated[
        str | None, flag("Data", "COL", "Marks dependent rows, such as one patient's visits.")
    ] = None,
    exposure: Annotated[
        str | None, flag("Data", "COL", "For counts: each row's time or population.")
    ] = None,
    strategy: Annotated[
        list[str] | None,
        flag(
            "Model", "NAME", "Use only target_only, weighted, two_stage or fine_tune. Repeatable."
        ),
    ] = None,
    first_stage: Annotated[
        Literal["auto", "trees", "linear"],
        flag("Model", "KIND", "auto (the default); trees is quicker; linear gives coefficients."),
    ] = "auto",
    source_weight: Annotated[
        str, flag("Model", "W", "Pool the rows, a source row counting for W target rows.")
    ] = "auto",
    level: Annotated[float, flag("Model", "P", "Of every interval; 0.9 by default.")] = 0.9,
    as_json: Annotated[
        bool, flag("Output", None, "Print the whole assessment as JSON.", "--json")
    ] = False,
    report: Annotated[
        Path | None, flag("Output", "FILE.html", "Write a page to read, print or send.")
    ] = None,
    save: Annotated[
        Path | None, flag("Output", "FILE", "Save the model, for lautum predict.")
    ] = None,
    coefficients: Annotated[
        Path | None, flag("Output", "FILE", "Write them as CSV. Needs --first-stage linear.")
    ] = None,
    reading: ReadOptions,
) -> None:
    """Fit a model for your site, borrowing from others, and say how good it will be.

    One file:  lautum fit all.csv --label y --domain site --target-domain mine

    Several:   lautum fit mine.csv --label y --source a.csv --source b.csv
    """
    sources = source or []
    if target_domain is not None and domain is None:
        raise InputError("--target-domain needs --domain, the column in which to look for it.")
    if coefficients is not None and first_stage != "linear":
        raise InputError(
            "The default model has trees, so it is no table of coefficients. Add "
            "--first-stage linear to get one."
        )
    checked_level(level, "--level")
    parameters = {
        "strategies": strategy or "auto",
        "source_weight": _weight(source_weight, strategy),
        "first_stage": first_stage,
        "level": level,
    }
    outputs = {"--report": report, "--save": save, "--coefficients": coefficients}
    check_outputs(outputs, [data, *sources])
    check_standard_output([data, *sources])
    check_ending("--save", save, ".lautum", "a model, in Lautum's own format")
    check_ending("--report", report, ".html", "HTML")
    check_ending("--coefficients", coefficients, ".csv", "CSV")

    from lautum.cli.fit.work import fit_files, show, write_outputs
    from lautum.cli.shared.roles import Roles

    roles = Roles(
        label=label,
        task=task,
        domain=domain,
        target_domain=target_domain,
        group=group,
        exposure=exposure,
        drop=drop or (),
        keep=use or (),
    )
    estimator = fit_files(data, sources, reading, roles, parameters)
    write_outputs(estimator, report=report, save=save, coefficients=coefficients)
    show(estimator.assessment_, as_json=as_json)


def _weight(written: str, strategies: list[str] | None) -> float | str:
    if written == "auto":
        return written
    try:
        weight = float(written)
    except ValueError:
        weight = math.nan
    if not 0 <= weight < math.inf:
        raise InputError(f"--source-weight must be auto or a number from 0 up, not {written!r}.")
    if strategies and not {"weighted", "auto"} & set(strategies):
        raise InputError(
            "--source-weight fits the weighted strategy, which --strategy leaves out. "
            "Give only one of the two."
        )
    return weight
