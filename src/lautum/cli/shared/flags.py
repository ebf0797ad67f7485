"""How the commands declare their flags."""

from typing import Any, Literal

import typer

TaskChoice = Literal["regression", "classification", "count"]


def flag(panel: str, metavar: str | None, text: str, *names: str) -> Any:
    return typer.Option(
        *names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False
    )
