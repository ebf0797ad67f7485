"""The flags that `fit`, `sites` and `summarize` have in common, each declared once."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from lautum.api.from_files.roles import Roles
from lautum.cli.shared.outputs import check_ending
from lautum.outcomes.tasks import LABEL, TASKS
from lautum.support.errors import checked_level, checked_threshold
from lautum.support.names import comma_list

Command = Callable[..., None]


def flag(panel: str, metavar: str | None, text: str, *names: str) -> Any:
    """Return a Typer option with the help `text`, listed under the heading `panel`."""
    return typer.Option(
        *names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False
    )


@dataclass(frozen=True, kw_only=True)
class FitFlags:
    """The flags of the commands that fit a model."""

    group: Annotated[
        str | None, flag("Data", "COL", "Marks dependent rows, such as one patient's visits.")
    ] = None
    text: Annotated[
        list[str] | None, flag("Data", "COL", "Read it as free text, by its words. Repeatable.")
    ] = None
    strategy: Annotated[
        list[str] | None,
        flag(
            "Model",
            "NAME",
            "Only target_only, weighted, two_stage, fine_tune or source_only. Repeatable.",
        ),
    ] = None
    first_stage: Annotated[
        Literal["auto", "trees", "linear"],
        flag("Model", "KIND", "auto (the default); trees is quicker; linear gives coefficients."),
    ] = "auto"
    threshold: Annotated[
        float | None,
        flag("Model", "P", "Of two classes, predict the event from this probability up."),
    ] = None
    level: Annotated[float, flag("Model", "P", "Of every interval; 0.9 by default.")] = 0.9
    as_json: Annotated[
        bool, flag("Output", None, "Print the whole assessment as JSON.", "--json")
    ] = False
    report: Annotated[
        Path | None, flag("Output", "FILE.html", "Write a page to read, print or send.")
    ] = None
    save_sources: Annotated[
        Path | None, flag("Output", "FILE", "Save what the sources taught, for a later --source.")
    ] = None

    def parameters(self, roles: Roles) -> dict[str, Any]:
        """Return the estimator's parameters that these flags set, checked."""
        return {
            "strategies": self.strategy or "auto",
            "first_stage": self.first_stage,
            "level": checked_level(self.level, "--level"),
            "pos_label": roles.positive,
            "threshold": checked_threshold(self.threshold, "--threshold"),
            "verbose": True,
        }

    @property
    def outputs(self) -> dict[str, Path | None]:
        """Return the path given to each output flag, or None, by flag."""
        return {"--report": self.report, "--save-sources": self.save_sources}

    def check_endings(self) -> None:
        """Refuse an output file whose extension is that of another format."""
        check_ending("--report", self.report, ".html", "HTML")
        check_ending(
            "--save-sources", self.save_sources, ".lautum", "a file in Lautum's own format"
        )


def with_common_flags(command: Command) -> Command:
    """Return the command with its parameters `roles` and `flags`, if any, expanded into flags.

    The command receives their values as a `Roles` and a `FitFlags`. It must call `roles.settled()`
    itself to check the label flags and infer the task from them. A parameter `labels` gets the
    label flags alone, by name.
    """
    roles = _role_flags()
    command = _expanded(command, "roles", roles, _roles)
    labels = {name: roles[name] for task in TASKS for name in task.column_names}
    command = _expanded(command, "labels", labels, dict)
    return _expanded(command, "flags", inspect.signature(FitFlags).parameters, FitFlags)


def _role_flags() -> dict[str, inspect.Parameter]:
    """Return a keyword parameter for each flag that fills `Roles`, by name.

    The flags for the label's columns, such as --label and --time, come from `TASKS`.
    """
    labels: dict[str, Any] = {}
    for task in TASKS:
        for column in task.columns:
            panel = "Data" if column.name == LABEL.name else task.title
            labels.setdefault(column.name, Annotated[str | None, flag(panel, "COL", column.help)])
    *others, last = (task.name for task in TASKS if task.column_names == [LABEL.name])
    choices: Any = Literal.__getitem__(tuple(task.name for task in TASKS))
    timed = next(task.title for task in TASKS if "horizon" in task.options)
    rest = {
        "task": (choices, "Data", "TASK", f"{', '.join(others)} or {last}. By default, inferred."),
        "order": (str, "Data", "A,B,C", "The label's grades, from the lowest. Implies ordinal."),
        "drop": (list[str], "Data", "COL", "Leave out. Repeatable."),
        "use": (list[str], "Data", "COL", "Use it as it is: no id, no code. Repeatable."),
        "exposure": (str, "Data", "COL", "For counts and amounts: each row's time or population."),
        "weight": (str, "Data", "COL", "How much of its population each row stands for."),
        "horizon": (float, timed, "T", "Predict up to this time. By default, as follow-up allows."),
        "censored": (str, timed, "VALUE", "Means no event. Each other value is then a cause."),
        "positive": (
            str,
            "Data",
            "VALUE",
            "The event's value. Of two classes, the later one by default.",
        ),
    }
    annotations = labels | {
        name: Annotated[kind | None, flag(panel, metavar, text)]
        for name, (kind, panel, metavar, text) in rest.items()
    }
    return {
        name: inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=one)
        for name, one in annotations.items()
    }


def _roles(
    *, drop: list[str] | None, use: list[str] | None, order: str | None, **given: Any
) -> Roles:
    """Return the values of the flags of `_role_flags` as `Roles`."""
    names = dict.fromkeys(name for task in TASKS for name in task.column_names)
    columns = {name: given.pop(name) for name in names}
    labels = {name: column for name, column in columns.items() if column is not None}
    return Roles(labels=labels, drop=drop or (), keep=use or (), order=comma_list(order), **given)


def _expanded(
    command: Command, name: str, flags: Mapping[str, inspect.Parameter], gather: Callable[..., Any]
) -> Command:
    """Return the command with `flags` in place of the parameter `name`.

    That parameter receives `gather(**values of the flags)`.
    """
    signature = inspect.signature(command)
    if name not in signature.parameters:
        return command
    parameters: list[inspect.Parameter] = []
    for parameter in signature.parameters.values():
        parameters += flags.values() if parameter.name == name else [parameter]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        gathered = gather(**{one: arguments.pop(one) for one in flags})
        command(**arguments, **{name: gathered})

    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
