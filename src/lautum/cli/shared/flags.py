"""How the commands declare their flags."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

TaskChoice = Literal["regression", "classification", "count"]


def flag(panel: str, metavar: str | None, text: str, *names: str) -> Any:
    return typer.Option(
        *names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False
    )


# Those that several commands share.
Label = Annotated[str, flag("Data", "COL", "The column to predict.")]
Task = Annotated[
    TaskChoice | None,
    flag("Data", "TASK", "regression, classification or count. By default, inferred."),
]
Drop = Annotated[list[str] | None, flag("Data", "COL", "Leave out. Repeatable.")]
Use = Annotated[
    list[str] | None, flag("Data", "COL", "Use it, though it looks like an id. Repeatable.")
]
Group = Annotated[
    str | None, flag("Data", "COL", "Marks dependent rows, such as one patient's visits.")
]
Exposure = Annotated[str | None, flag("Data", "COL", "For counts: each row's time or population.")]
Weight = Annotated[
    str | None, flag("Data", "COL", "How much of its population each row stands for.")
]
Positive = Annotated[
    str | None, flag("Data", "VALUE", "Of two classes, the event. By default, the later one.")
]
Threshold = Annotated[
    float | None, flag("Model", "P", "Of two classes, predict the event from this probability up.")
]
Strategy = Annotated[
    list[str] | None,
    flag(
        "Model",
        "NAME",
        "Only target_only, weighted, two_stage, fine_tune or source_only. Repeatable.",
    ),
]
FirstStage = Annotated[
    Literal["auto", "trees", "linear"],
    flag("Model", "KIND", "auto (the default); trees is quicker; linear gives coefficients."),
]
Level = Annotated[float, flag("Model", "P", "Of every interval; 0.9 by default.")]
AsJson = Annotated[bool, flag("Output", None, "Print the whole assessment as JSON.", "--json")]
Report = Annotated[Path | None, flag("Output", "FILE.html", "Write a page to read, print or send.")]
SaveSources = Annotated[
    Path | None, flag("Output", "FILE", "Save what the sources taught, for a later --source.")
]
