"""From a command's flags to the arguments that `api` takes."""

from collections.abc import Callable
from typing import Any, TypeVar

from lautum.api.from_files.roles import Roles
from lautum.app.commands import LABEL_COLUMNS
from lautum.app.controls import Settings, one
from lautum.files.options import ReadOptions
from lautum.support.errors import InputError
from lautum.support.names import comma_list

Number = TypeVar("Number", int, float)


def numbers(flags: Settings, name: str, kind: Callable[[str], Number]) -> list[Number]:
    """Return a flag's values as numbers."""
    try:
        return [kind(value) for value in flags.get(name, ())]
    except ValueError as error:
        wanted = "a whole number" if kind is int else "a number, with a point for decimals"
        raise InputError(f"--{name} must be {wanted}.") from error


def number(flags: Settings, name: str) -> float | None:
    return next(iter(numbers(flags, name, float)), None)


def reading_of(flags: Settings) -> ReadOptions:
    header_line = next(iter(numbers(flags, "header-line", int)), None)
    if header_line is not None and header_line < 1:
        raise InputError(f"--header-line counts from 1, and cannot be {header_line}.")
    single = ("sheet", "delimiter", "encoding", "decimal", "percent", "date-order", "ragged")
    plain: dict[str, Any] = {name: one(flags, name) for name in single}
    plain |= {
        x: tuple(flags.get(x, ())) for x in ("missing", "not-missing", "categorical", "numeric")
    }
    plain |= {name: bool(flags.get(name)) for name in ("no-header", "rename-repeats")}
    return ReadOptions(
        columns=tuple(comma_list(one(flags, "columns")) or ()),
        header_line=header_line,
        skip_lines=tuple(flags.get("skip-line", ())),
        **{name.replace("-", "_"): value for name, value in plain.items()},
    )


def roles_of(flags: Settings) -> Roles:
    """Return the roles as they are given. Those of a fit or a summary are yet to be `settled`."""
    single = ("task", "domain", "target-domain", "group", "exposure", "positive", "censored")
    plain: dict[str, Any] = {
        name.replace("-", "_"): one(flags, name) for name in (*single, "weight", "subgroup", "date")
    }
    return Roles(
        labels={name: flags[name][0] for name in LABEL_COLUMNS if flags.get(name)},
        horizon=number(flags, "horizon"),
        order=comma_list(one(flags, "order")),
        drop=flags.get("drop", ()),
        keep=flags.get("use", ()),
        text=flags.get("text", ()),
        **plain,
    )
