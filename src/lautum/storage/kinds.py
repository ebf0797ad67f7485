"""A kind of file: writing its contents, and rebuilding them from its document and arrays."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from lautum._version import __version__
from lautum.storage import format_1, format_2
from lautum.storage.codec import Reader, Unstorable, Writer
from lautum.storage.container import FORMAT_VERSION, PathLike, write_container
from lautum.storage.records import (
    Inconsistent,
    Record,
    Stored,
    each_record,
    require,
    require_fields,
)
from lautum.support.errors import InputError

# Each earlier format, from 1 up. A file passes through every upgrade from its own on.
EARLIER_FORMATS = [format_1, format_2]


@dataclass(frozen=True, kw_only=True)
class Kind:
    """A kind of file. To add one, define KIND in a module, and name that module in `files.KINDS`.

    Attributes:
        name: its key in `files.KINDS`, which also names it in messages.
        records: every dataclass that it may hold. The first is the whole file's contents.
            `parts.PARTS` has the records of columns, encoders and trees.
        registered: returns more records, which a registry declares: the first stage's members.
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


def write_file(path: PathLike, kind: Kind, contents: Any) -> None:
    """Write a whole file or none. Contents that could not be loaded again are refused."""
    writer = Writer(kind.every_record())
    try:
        node = writer.write(contents)
        document = {"kind": kind.name, "written_by": __version__, "contents": node}
        text = json.dumps(document, allow_nan=False, separators=(",", ":")).encode("ascii")
        checked_contents(
            kind, parsed_document(text), memoryview(b"".join(writer.arrays)), FORMAT_VERSION
        )
    except Unstorable as error:
        raise InputError(
            f"Cannot save this {kind.name}: it holds a value of type {error}, which cannot be "
            "stored safely. Use plain numbers or texts in its place."
        ) from error
    except Inconsistent as error:
        raise InputError(f"Cannot save this {kind.name}: {error}. Make it again.") from error
    write_container(path, text, writer.arrays)


def parsed_document(text: bytes) -> dict[str, Any]:
    """Return a file's JSON document, whose keys are "kind", "written_by" and "contents"."""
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
    """Return the pairs as a dict. Refuse a repeated key: it would hide a value from `inspect`."""
    found = dict(pairs)
    require(len(found) == len(pairs), "it repeats a field")
    return found


def checked_contents(
    kind: Kind, document: dict[str, Any], arrays: memoryview, version: int
) -> tuple[Any, Stored]:
    """Return a file's contents twice: checked and upgraded to current classes, and as stored."""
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
