"""The flags that say how to read a table, shared by every command that reads one."""

import csv
import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, Literal

import typer

from lautum.files.options import ReadOptions
from lautum.support.errors import InputError


def _flag(kind: Any, flag: str, metavar: str | None, text: str, **settings: Any) -> Any:
    """Return the annotation that declares one reading flag to Typer."""
    option = typer.Option(
        flag,
        metavar=metavar,
        help=text,
        rich_help_panel="Reading files",
        show_default=False,
        **settings,
    )
    return Annotated[kind if kind is bool else kind | None, option]


# By the field of ReadOptions that each one fills.
_FLAGS = {
    "sheet": _flag(str, "--sheet", "NAME", "The sheet of a workbook, by name or number."),
    "no_header": _flag(bool, "--no-header", None, "There is no header: use column_1, column_2..."),
    "columns": _flag(
        list[str],
        "--columns",
        "A,B,...",
        "Names for a file that has no header. With --header-line, they replace it.",
    ),
    "header_line": _flag(int, "--header-line", "N", "The line that holds the header."),
    "skip_lines": _flag(list[str], "--skip-line", "N", "Leave out line N, or FILE:N. Repeatable."),
    "categorical": _flag(list[str], "--categorical", "COL", "Read as categories. Repeatable."),
    "numeric": _flag(
        list[str], "--numeric", "COL", "Read as numbers, words as missing. Repeatable."
    ),
    "missing": _flag(list[str], "--missing", "WORD", "Another missing-value mark. Repeatable."),
    "not_missing": _flag(list[str], "--not-missing", "WORD", "A real category, such as NA."),
    "decimal": _flag(
        Literal["point", "comma"], "--decimal", None, "The decimal mark, which settles 1,234."
    ),
    "percent": _flag(
        Literal["fraction", "number"],
        "--percent",
        None,
        "Read 12% as 0.12 (the default), or as 12.",
    ),
    "date_order": _flag(Literal["dmy", "mdy"], "--date-order", None, "Settles 03/04/2025."),
    "ragged": _flag(
        Literal["pad", "skip"],
        "--ragged",
        None,
        "Fill short rows with blanks, or skip uneven rows.",
    ),
    "rename_repeats": _flag(bool, "--rename-repeats", None, "Call a second column x x_2."),
    "delimiter": _flag(str, "--delimiter", "CHAR", "The separator, tab or space, if misjudged."),
    "encoding": _flag(str, "--encoding", "NAME", "If not UTF-8, UTF-16 or Windows-1252."),
}


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Return the command with the reading flags, which it receives as its parameter `reading`.

    Put it below the Typer decorator, on a function such as
    `def fit(data: Path, ..., *, reading: ReadOptions) -> None`.
    """
    signature = inspect.signature(command, eval_str=True)
    own = [parameter for parameter in signature.parameters.values() if parameter.name != "reading"]
    shared = [
        inspect.Parameter(
            f"reading_{field}",
            inspect.Parameter.KEYWORD_ONLY,
            default=False if getattr(ReadOptions, field) is False else None,
            annotation=annotation,
        )
        for field, annotation in _FLAGS.items()
    ]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        given = {field: arguments.pop(f"reading_{field}") for field in _FLAGS}
        given["columns"] = [name for row in csv.reader(given["columns"] or ()) for name in row]
        if given["header_line"] is not None and given["header_line"] < 1:
            raise InputError(f"--header-line counts from 1, and cannot be {given['header_line']}.")
        plain: dict[str, Any] = {
            field: tuple(value) if isinstance(value, list) else value
            for field, value in given.items()
            if value is not None
        }
        command(**arguments, reading=ReadOptions(**plain))

    run.__signature__ = signature.replace(parameters=own + shared)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in own + shared}
    return run
