"""`lautum demo`: fit on a few real rows, then reveal the rest."""

from typing import Annotated

import typer

from lautum.cli.shared.terminal import say


def demo(
    seed: Annotated[
        int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="Draw other penguins to weigh.")
    ] = 0,
) -> None:
    """Try Lautum on real penguins, and check its error estimate against the truth."""
    from lautum.cli.demo.penguins import story

    for part in story(seed):
        say(part)
