"""How the commands declare their flags."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from lautum.support.errors import InputError, checked_horizon

TaskChoice = Literal["regression", "classification", "count", "survival"]
_TIMED = "Time to an event"


def flag(panel: str, metavar: str | None, text: str, *names: str) -> Any:
    return typer.Option(
        *names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False
    )


# Those that several commands share.
Label = Annotated[str | None, flag("Data", "COL", "The column to predict.")]
Time = Annotated[str | None, flag(_TIMED, "COL", "How long each subject was followed.")]
Event = Annotated[
    str | None,
    flag(_TIMED, "COL", "In place of --label: 1 for an event, 0 if censored; or see --positive."),
]
Horizon = Annotated[
    float | None, flag(_TIMED, "T", "Predict up to this time. By default, as follow-up allows.")
]
Task = Annotated[
    TaskChoice | None,
    flag("Data", "TASK", "regression, classification or count. By default, inferred."),
]
Drop = Annotated[list[str] | None, flag("Data", "COL", "Leave out. Repeatable.")]
Use = Annotated[
    list[str] | None, flag("Data", "COL", "Use it as it is: no id, no code. Repeatable.")
]
Group = Annotated[
    str | None, flag("Data", "COL", "Marks dependent rows, such as one patient's visits.")
]
Exposure = Annotated[str | None, flag("Data", "COL", "For counts: each row's time or population.")]
Weight = Annotated[
    str | None, flag("Data", "COL", "How much of its population each row stands for.")
]
Positive = Annotated[
    str | None,
    flag("Data", "VALUE", "The event's value. Of two classes, the later one by default."),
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


def label_and_task(
    label: str | None, task: str | None, time: str | None, event: str | None, horizon: float | None
) -> tuple[str, str | None]:
    """A time to an event is named by two columns, and any other label by one."""
    checked_horizon(horizon, "--horizon")
    if time is None and event is None and horizon is None and task != "survival":
        if label is None:
            raise InputError("Give --label, the column to predict; or --time and --event.")
        return label, task
    if time is None or event is None or label is not None or task not in (None, "survival"):
        raise InputError(
            "A time to an event takes --time and --event, and no --label or other --task."
        )
    return event, "survival"
