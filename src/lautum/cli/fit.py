"""`lautum fit`: fit a model for the target, and say how good it will be."""

import math
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from lautum.cli._outputs import check_outputs, check_standard_output
from lautum.cli._reading import with_reading_options
from lautum.files.options import ReadOptions
from lautum.support.errors import InputError

_OTHER_FORMATS = (".pdf", ".docx", ".png", ".xlsx", ".xls", ".parquet", ".gz", ".json", ".tsv")


class TaskChoice(StrEnum):
    regression = "regression"
    classification = "classification"
    count = "count"  # type: ignore[assignment]  # hides str.count


class _FirstStage(StrEnum):
    auto = "auto"
    linear = "linear"


def flag(panel: str, metavar: str | None, text: str, *names: str) -> Any:
    return typer.Option(
        *names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False
    )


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
        _FirstStage,
        flag("Model", "KIND", "auto (the default) adds trees; linear gives coefficients."),
    ] = _FirstStage.auto,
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
    if exposure is not None and task not in (None, TaskChoice.count):
        raise InputError(f"--exposure is for counts, not for --task {task}. Give --task count.")
    if coefficients is not None and first_stage != _FirstStage.linear:
        raise InputError(
            "The default model has trees, so it is no table of coefficients. Add "
            "--first-stage linear to get one."
        )
    if not 0 < level < 1:
        raise InputError(f"--level must lie between 0 and 1, as 0.9 does, not {level:g}.")
    parameters = {
        "strategies": strategy or "auto",
        "source_weight": _weight(source_weight, strategy),
        "first_stage": first_stage.value,
        "level": level,
    }
    outputs = {"--report": report, "--save": save, "--coefficients": coefficients}
    check_outputs(outputs, [data, *sources])
    check_standard_output([data, *sources])
    check_saved_name("--save", save, "model")
    _check_ending("--report", report, ".html")
    _check_ending("--coefficients", coefficients, ".csv")

    from lautum.cli._fitting import fit_files, show, write_outputs
    from lautum.cli._inputs import Roles

    roles = Roles(
        label=label,
        task=None if task is None else task.value,
        domain=domain,
        target_domain=target_domain,
        group=group,
        exposure=exposure,
        drop=drop or (),
        keep=use or (),
    )
    estimator, inputs = fit_files(data, sources, reading, roles, parameters)
    write_outputs(estimator, inputs, report=report, save=save, coefficients=coefficients)
    show(estimator.assessment_, as_json=as_json)


def check_saved_name(flag: str, path: Path | None, kind: str) -> None:
    """Such a name suggests a wish for another kind of output, and may be that of a table."""
    if path is not None and path.suffix.lower() in (*_OTHER_FORMATS, ".csv", ".html"):
        raise InputError(
            f"{flag} writes a {kind}, in Lautum's own format. Give {flag} "
            f"{path.with_suffix('.lautum')}."
        )


def _check_ending(flag: str, path: Path | None, written: str) -> None:
    """A name that promises another format would give a file that its program cannot open."""
    if path is not None and path.suffix.lower() in _OTHER_FORMATS:
        raise InputError(
            f"{flag} writes {written[1:].upper()}. Give {flag} {path.with_suffix(written)}."
        )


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
