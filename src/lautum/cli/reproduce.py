"""`lautum reproduce`: rerun the published experiments."""

import os
from pathlib import Path
from typing import Annotated

import typer

from lautum import experiments
from lautum.cli.shared.terminal import say
from lautum.support.errors import InputError, listed
from lautum.support.progress import progress


def reproduce(
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="NAME",
            help=f"One of: {', '.join(experiments.TITLES)}. By default all, in about two minutes.",
            show_default=False,
        ),
    ] = None,
    output: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder to write in. It is made if need be.")
    ] = Path("lautum-experiments"),
) -> None:
    """Rerun the experiments of the paper and the tutorial.

    Each writes a figure, NAME.png, and its numbers, NAME.csv: theory beside simulation.
    """
    known = list(experiments.TITLES)
    if name is not None and name not in known:
        raise InputError(
            f"There is no experiment {name!r}. Choose from {listed(known, most=len(known))}, or "
            "give no name to run them all."
        )
    _prepare(output)
    names = known if name is None else [name]
    for number, current in enumerate(names, start=1):
        with progress(f"{current} ({number} of {len(names)})", total=1) as advance:
            panels = experiments.compute(current, advance=advance)
            figure, table = experiments.write(current, panels, output)
        say(f"{experiments.TITLES[current]}: {figure}, {table}")


def _prepare(folder: Path) -> None:
    """Make the folder, so that a bad one is found before the work and not after."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {folder}: {error.strerror}. Give another --output."
        ) from error
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write in the folder {folder}. Give another --output.")
