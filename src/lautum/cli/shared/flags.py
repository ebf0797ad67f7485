"""How the commands declare their flags."""

from enum import StrEnum
from typing import Any

import typer


class TaskChoice(StrEnum):
    regression = "regression"
    classification = "classification"
    count = "count"  # type: ignore[assignment]  # hides str.count


def flag(panel: str, metavar: str | None, text: str, *names: str) -> Any:
    return typer.Option(
        *names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False
    )
