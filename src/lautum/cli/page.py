"""`lautum app`: a page in the browser, for people who do not use a terminal."""

from typing import Annotated

import typer

from lautum.cli.shared.terminal import note, say

DEMO = "lautum.cli.demo.penguins:write_files"


def page(
    port: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=65535, help="Listen here, and not on a free port."),
    ] = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
) -> None:
    """Open a page in your browser, to fit, predict and check with no flags or code.

    It runs on this machine alone. Ctrl-C stops it, and removes the files that you gave it.
    """
    from lautum.app.server import serve

    serve(port or 0, browser=not no_browser, demo=DEMO, announce=_announce)


def _announce(address: str) -> None:
    note("Lautum's page is at this address. Keep this window open, and press Ctrl-C to stop.")
    say(address)
