"""`lautum fit`: fit a model for the target, and say how good it will be."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from lautum.api.from_files.roles import Roles
from lautum.cli.shared.flags import FitFlags, flag
from lautum.cli.shared.outputs import check_ending, check_outputs, check_standard_output
from lautum.cli.shared.reading import with_reading_options
from lautum.files.options import ReadOptions
from lautum.support.errors import InputError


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
    roles: Roles,
    domain: Annotated[
        str | None, flag("Data", "COL", "The column that says where each row is from.")
    ] = None,
    target_domain: Annotated[
        str | None, flag("Data", "VALUE", "Your own value in that column. The rest are sources.")
    ] = None,
    source: Annotated[
        list[Path] | None,
        flag(
            "Data",
            "FILE",
            "A related site's table or folder, a summary, or saved sources. Repeatable.",
        ),
    ] = None,
    source_sheet: Annotated[
        list[str] | None,
        flag("Data", "NAME", "A sheet as a source: DATA's own, or FILE:NAME. Repeatable."),
    ] = None,
    subgroup: Annotated[
        str | None, flag("Data", "COL", "Give the error for each value of this column.")
    ] = None,
    date: Annotated[
        str | None, flag("Data", "COL", "When each row was observed. Give the error on later rows.")
    ] = None,
    flags: FitFlags,
    source_weight: Annotated[
        str, flag("Model", "W", "Pool the rows, a source row counting for W target rows.")
    ] = "auto",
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
    sheets = source_sheet or []
    if target_domain is not None and domain is None:
        raise InputError("--target-domain needs --domain, the column in which to look for it.")
    if flags.save_sources is not None and not (sources or sheets) and domain is None:
        raise InputError("--save-sources needs a source. Give --source, or --domain.")
    if coefficients is not None and flags.first_stage != "linear":
        raise InputError(
            "The default model has trees, so it is no table of coefficients. Add "
            "--first-stage linear to get one."
        )
    parameters = flags.parameters(roles)
    parameters["source_weight"] = _weight(source_weight, flags.strategy)
    roles = replace(
        roles.settled(),
        domain=domain,
        target_domain=target_domain,
        group=flags.group,
        text=flags.text or (),
        subgroup=subgroup,
        date=date,
    )
    outputs = {"--report": flags.report, "--save": save, "--coefficients": coefficients}
    check_outputs(outputs | flags.outputs, [data, *sources])
    check_standard_output([data, *sources])
    check_ending("--save", save, ".lautum", "a model, in Lautum's own format")
    flags.check_endings()
    check_ending("--coefficients", coefficients, ".csv", "CSV")

    from lautum.cli.fit.work import fit_files, show, write_outputs, write_sources

    estimator = fit_files(
        data, [*sources, *sheets], reading, roles, parameters, to_save=save is not None
    )
    write_sources(estimator, flags.save_sources)
    write_outputs(estimator, report=flags.report, save=save, coefficients=coefficients)
    show(estimator.assessment_, as_json=flags.as_json)


def _weight(written: str, strategies: list[str] | None) -> float | str:
    """Return the checked value of --source-weight: "auto", or a number from 0 up."""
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
