"""The `lautum` command. Commands import the numerical libraries only when they run."""

from typing import Annotated

import typer

from lautum._version import __version__
from lautum.cli.demo.command import demo
from lautum.cli.evaluate import evaluate
from lautum.cli.fit.command import fit
from lautum.cli.inspect import inspect
from lautum.cli.page import page
from lautum.cli.predict.command import predict
from lautum.cli.rank.command import rank
from lautum.cli.reproduce import reproduce
from lautum.cli.shared.ending import Commands, whole_process
from lautum.cli.shared.flags import with_common_flags
from lautum.cli.shared.repeats import CheckedCommand
from lautum.cli.shared.terminal import say
from lautum.cli.sites.command import sites
from lautum.cli.summarize.command import summarize


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"lautum {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Borrow from related data for a small sample, and learn how good the model will be."""


def make_app() -> typer.Typer:
    """Return the Typer application, with flags for the tasks now in `TASKS`."""
    made = typer.Typer(
        cls=Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    made.callback()(_root)
    made.command("app", cls=CheckedCommand)(page)
    for command in (demo, fit, sites, predict, evaluate, summarize, inspect, rank, reproduce):
        made.command(cls=CheckedCommand)(with_common_flags(command))
    return made


app = make_app()


def main() -> None:
    with whole_process():
        app()
