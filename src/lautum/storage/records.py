"""The dataclasses that a file may hold, and the checks that their fields must pass."""

import dataclasses
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import UnionType
from typing import Any, Literal

import numpy as np

from lautum.support.arrays import Array


class Inconsistent(ValueError):
    """What a file holds is nothing that Lautum would have written. The message is a clause."""


def require(condition: object, fault: str) -> None:
    """Raise Inconsistent, with the clause `fault`, unless the condition holds."""
    if not condition:
        raise Inconsistent(fault)


@dataclass(frozen=True)
class Stored:
    """A record as a file holds it: its stored name and fields, independent of today's classes."""

    name: str
    fields: dict[str, Any]


def each_record(value: Any, change: Callable[[Stored], Any]) -> Any:
    """Return a copy of a value with `change` applied to each record, the innermost first."""
    if isinstance(value, Stored):
        return change(Stored(value.name, each_record(value.fields, change)))
    if isinstance(value, dict):
        return {key: each_record(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(each_record(item, change) for item in value)
    return value


def require_fields(stored: Stored, known: Mapping[str, Iterable[str]]) -> Stored:
    """Return the record, which must have a known name and exactly that name's fields."""
    require(stored.name in known, f"it names an unknown type, {stored.name[:40]!r}")
    odd = sorted(set(stored.fields) ^ set(known[stored.name]))
    require(not odd, f"{stored.name} lacks or adds the fields {odd[:6]}")
    return stored


@dataclass(frozen=True)
class Record:
    """A dataclass that may be stored field by field, under a name that never changes.

    A field is stored under its own name, unless `stored_as` gives the one that files know it by.
    So classes and fields can be renamed without touching the format.

    Loading holds each field to its annotation, and then calls `check`, which uses `require`.
    `scrub` returns the copy that is stored, without whatever must not be disclosed, and `restore`
    what is loaded in its place.
    """

    name: str
    type: type
    check: Callable[[Any], None] = lambda value: None
    scrub: Callable[[Any], Any] = lambda value: value
    restore: Callable[[Any], Any] = lambda value: value
    standing_for: Any = ()  # a class whose instances, of any subclass, are stored as this record
    stored_as: Mapping[str, str] = dataclasses.field(default_factory=dict)

    @cached_property
    def fields(self) -> dict[str, str]:
        """Return the attribute that each stored field fills, by the field's stored name."""
        names = [field.name for field in dataclasses.fields(self.type) if field.init]
        return {self.stored_as.get(name, name): name for name in names}

    @cached_property
    def annotations(self) -> dict[str, Any]:
        """Return each field's type, by its attribute's name."""
        return typing.get_type_hints(self.type)

    def build(self, values: dict[str, Any]) -> Any:
        """Return the checked object. A field that an older file lacks takes its default."""
        for name, value in values.items():
            require(
                conforms(value, self.annotations[self.fields[name]]),
                f"{self.name}.{name} has the wrong type or value",
            )
        built = self.type(**{self.fields[name]: value for name, value in values.items()})
        self.check(built)
        return self.restore(built)


def conforms(value: Any, hint: Any) -> bool:
    """Return whether a value, with all that it contains, has the type that `hint` annotates."""
    hint = np.ndarray if hint == Array else hint  # NumPy's versions declare it in different ways
    origin = typing.get_origin(hint) or hint
    parts = typing.get_args(hint)
    if hint is Any:
        return True
    if origin in (typing.Union, UnionType):
        return any(conforms(value, part) for part in parts)
    if origin is Literal:
        return isinstance(value, str | int | None) and value in parts
    if typing.is_typeddict(hint):
        hints = typing.get_type_hints(hint)
        return (
            isinstance(value, dict)
            and hint.__required_keys__ <= value.keys() <= hints.keys()
            and all(conforms(item, hints[key]) for key, item in value.items())
        )
    if origin in (int, float):
        if isinstance(value, int | np.integer):
            return not isinstance(value, bool) and abs(int(value)) < 2**64
        return origin is float and isinstance(value, float | np.floating)
    if not isinstance(value, origin):
        return False
    if origin in (dict, Mapping) and parts:
        return all(conforms(k, parts[0]) and conforms(v, parts[1]) for k, v in value.items())
    if origin is tuple and parts and parts[-1] is not ...:
        return len(value) == len(parts) and all(map(conforms, value, parts))
    if origin in (tuple, list, Sequence) and parts:
        return all(conforms(item, parts[0]) for item in value)
    return True


def require_array(
    values: np.ndarray, shape: tuple[int | None, ...], what: str, *, finite: bool = True
) -> None:
    """Require real numbers in a given shape, in which None stands for any length."""
    fits = values.ndim == len(shape) and all(
        wanted in (None, length) for wanted, length in zip(shape, values.shape, strict=True)
    )
    require(fits, f"{what} has the shape {values.shape}, which does not match the rest")
    require(values.dtype.kind in "fiub", f"{what} does not hold numbers")
    require(not finite or np.isfinite(values).all(), f"{what} holds a missing or infinite number")
