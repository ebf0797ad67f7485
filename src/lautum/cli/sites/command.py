"""`lautum sites`: fit and assess a model for every site."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from lautum.api.from_files.roles import Roles
from lautum.cli.shared.flags import FitFlags, flag
from lautum.cli.shared.outputs import (
    check_folder,
    check_outputs,
    check_standard_output,
)
from lautum.cli.shared.reading import with_reading_options
from lautum.files.options import ReadOptions


@with_reading_options
def sites(
    data: Annotated[
        Path,
        typer.Argument(metavar="DATA", help="A table of every site's rows.", show_default=False),
    ],
    *,
    roles: Roles,
    domain: Annotated[str, flag("Data", "COL", "The column that names each row's site.")],
    date: Annotated[
        str | None, flag("Data", "COL", "When each row was observed. Give the error on later rows.")
    ] = None,
    flags: FitFlags,
    save: Annotated[
        Path | None, flag("Output", "FOLDER", "Save each site's model there, and a new site's.")
    ] = None,
    reading: ReadOptions,
) -> None:
    """Fit a model for every site, borrowing from the others, and compare how they fare.

    Example:  lautum sites registry.csv --label died --domain hospital --report sites.html
    """
    parameters = flags.parameters(roles)
    roles = replace(
        roles.settled(),
        domain=domain,
        every_site=True,
        group=flags.group,
        text=flags.text or (),
        date=date,
    )
    check_outputs(flags.outputs, [data])
    check_folder("--save", save)
    check_standard_output([data])
    flags.check_endings()

    from lautum.cli.fit.work import show
    from lautum.cli.sites.work import fit_file, write_outputs

    fits = fit_file(data, reading, roles, parameters)
    write_outputs(fits, report=flags.report, save=save, save_sources=flags.save_sources)
    show(fits, as_json=flags.as_json)
