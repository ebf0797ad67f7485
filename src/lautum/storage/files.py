"""Saving and loading a file of any kind."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from lautum._version import __version__
from lautum.files.paths import existing, unreadable
from lautum.storage import format_1, format_2
from lautum.storage.codec import Reader, Unstorable, Writer
from lautum.storage.container import FORMAT_VERSION, PathLike, read_container, write_container
from lautum.storage.records import (
    Inconsistent,
    Record,
    Stored,
    each_record,
    require,
    require_fields,
)
from lautum.support.errors import InputError

# Each kind's module, which defines KIND. It is imported only when such a file is met.
KINDS = {
    "model": "lautum.storage.models",
    "network model": "lautum.storage.networks",
    "summary": "lautum.storage.summaries",
    "set of sources": "lautum.storage.sources",
}
# Each earlier format, from 1 up. A file passes through every upgrade from its own on.
EARLIER_FORMATS = [format_1, format_2]

# What parsing and NumPy raise on values that do not fit together.
_MISFITS = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


@dataclass(frozen=True, kw_only=True)
class Kind:
    """A kind of file. To add one, define KIND in a module, and name that module in `KINDS`.

    Attributes:
        name: its key in `KINDS`, which also names it in messages.
        records: every dataclass that it may hold. The first is the whole file's contents.
            `parts.PARTS` has the records of columns, encoders and trees.
        registered: gives more records, which a registry declares: the first stage's members.
        restore: from the contents to what `lautum.load` returns, but for an estimator.
        describe: from the contents to the lines that `lautum inspect` prints, which should say in
            words what the file discloses. A list of all its fields is added after them.
    """

    name: str
    records: tuple[Record, ...]
    registered: Callable[[], Iterable[Record]] = tuple
    restore: Callable[[Any], Any] = lambda contents: contents
    describe: Callable[[Any], Iterable[str]] = lambda contents: ()

    def every_record(self) -> tuple[Record, ...]:
        return (*self.records, *self.registered())


@dataclass(frozen=True)
class SavedFile:
    kind: Kind
    contents: Any  # as today's classes
    stored: Stored  # as the file has them, in its own format version
    format_version: int
    written_by: str  # Lautum's version
    checksum: str


def write_file(path: PathLike, kind: Kind, contents: Any) -> None:
    """Write a whole file or none. Contents that could not be loaded again are refused."""
    writer = Writer(kind.every_record())
    try:
        node = writer.write(contents)
        document = {"kind": kind.name, "written_by": __version__, "contents": node}
        text = json.dumps(document, allow_nan=False, separators=(",", ":")).encode("ascii")
        _contents(kind, _parsed(text), memoryview(b"".join(writer.arrays)), FORMAT_VERSION)
    except Unstorable as error:
        raise InputError(
            f"Cannot save this {kind.name}: it holds a value of type {error}, which cannot be "
            "stored safely. Use plain numbers or texts in its place."
        ) from error
    except Inconsistent as error:
        raise InputError(f"Cannot save this {kind.name}: {error}. Make it again.") from error
    write_container(path, text, writer.arrays)


def read_file(path: PathLike, *wanted: Kind) -> SavedFile:
    """Read and check a file, of a `wanted` kind, or of any if none is named."""
    path = existing(path)
    try:
        container = read_container(path)
    except OSError as error:
        raise unreadable(path, error) from error
    try:
        document = _parsed(container.document)
        kind = _kind(path, document["kind"], wanted)
        contents = _contents(kind, document, container.arrays, container.version)
    except InputError:
        raise
    except _MISFITS as error:
        fault = str(error) if isinstance(error, Inconsistent) else "its parts do not fit together"
        raise misfit(path, fault) from error
    return SavedFile(kind, *contents, container.version, document["written_by"], container.checksum)


def misfit(path: PathLike, fault: str) -> InputError:
    return InputError(
        f"{path} has a valid checksum, but is not as Lautum writes it: {fault}. Get a fresh copy, "
        "or save it again."
    )


def kind_named(name: str) -> Kind:
    kind: Kind = import_module(KINDS[name]).KIND
    return kind


def _kind(path: Path, name: str, wanted: tuple[Kind, ...]) -> Kind:
    if name not in KINDS:
        raise InputError(
            f"{path} holds a {name[:40]!r}, a kind of file that this Lautum does not know. "
            "Upgrade Lautum."
        )
    if wanted and all(name != kind.name for kind in wanted):
        raise InputError(f"{path} holds a {name}, and a {wanted[0].name} is needed here.")
    return kind_named(name)


def _parsed(text: bytes) -> dict[str, Any]:
    document: dict[str, Any] = json.loads(text.decode("ascii"), object_pairs_hook=_unrepeated)
    require(
        isinstance(document, dict)
        and document.keys() == {"kind", "written_by", "contents"}
        and isinstance(document["kind"], str)
        and isinstance(document["written_by"], str),
        "it does not say what it holds",
    )
    return document


def _unrepeated(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A repeated key would hide its first value from `lautum inspect`."""
    found = dict(pairs)
    require(len(found) == len(pairs), "it repeats a field")
    return found


def _contents(
    kind: Kind, document: dict[str, Any], arrays: memoryview, version: int
) -> tuple[Any, Stored]:
    records = {one.name: one for one in kind.every_record()}
    earlier = EARLIER_FORMATS[version - 1 :]
    known: dict[str, Any] = {name: record.fields for name, record in records.items()}
    if earlier:
        known = {name: fields.split() for name, fields in earlier[0].FIELDS.items()}
    stored = Reader(arrays, partial(require_fields, known=known)).read_all(document["contents"])
    upgraded = stored
    for format_ in earlier:
        upgraded = each_record(upgraded, format_.upgrade)
    contents = each_record(upgraded, lambda one: records[one.name].build(one.fields))
    require(type(contents) is kind.records[0].type, f"it holds no {kind.name}")
    return contents, stored
