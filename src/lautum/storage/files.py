"""Reading a saved file of any kind."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from lautum.files.paths import existing, unreadable
from lautum.storage.container import PathLike, read_container
from lautum.storage.kinds import Kind, checked_contents, parsed_document
from lautum.storage.records import (
    Inconsistent,
    Stored,
)
from lautum.support.errors import InputError

# Each kind's module, which defines KIND. It is imported only when such a file is met.
KINDS = {
    "model": "lautum.storage.models",
    "network model": "lautum.storage.networks",
    "summary": "lautum.storage.summaries",
    "set of sources": "lautum.storage.sources",
}

# What parsing and NumPy raise on values that do not fit together.
_PARSING_ERRORS = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    RecursionError,
)


@dataclass(frozen=True)
class SavedFile:
    """A file that was read and checked: its kind, its contents, and what wrote it."""

    kind: Kind
    contents: Any  # as today's classes
    stored: Stored  # as the file has them, in its own format version
    format_version: int
    written_by: str  # Lautum's version
    checksum: str


def read_file(path: PathLike, *wanted: Kind) -> SavedFile:
    """Return a checked file, which must be of a `wanted` kind if any is named."""
    path = existing(path)
    try:
        container = read_container(path)
    except OSError as error:
        raise unreadable(path, error) from error
    try:
        document = parsed_document(container.document)
        kind = _kind(path, document["kind"], wanted)
        contents = checked_contents(kind, document, container.arrays, container.version)
    except InputError:
        raise
    except _PARSING_ERRORS as error:
        fault = str(error) if isinstance(error, Inconsistent) else "its parts do not fit together"
        raise misfit(path, fault) from error
    return SavedFile(kind, *contents, container.version, document["written_by"], container.checksum)


def misfit(path: PathLike, fault: str) -> InputError:
    """Return the error for a file whose checksum is right, but whose contents have a fault."""
    return InputError(
        f"{path} has a valid checksum, but is not as Lautum writes it: {fault}. Get a fresh copy, "
        "or save it again."
    )


def kind_named(name: str) -> Kind:
    """Return the kind of file of this name, importing its module."""
    kind: Kind = import_module(KINDS[name]).KIND
    return kind


def _kind(path: Path, name: str, wanted: tuple[Kind, ...]) -> Kind:
    """Return the kind that a file names. Refuse one that is unknown or not wanted."""
    if name not in KINDS:
        raise InputError(
            f"{path} holds a {name[:40]!r}, a kind of file that this Lautum does not know. "
            "Upgrade Lautum."
        )
    if wanted and all(name != kind.name for kind in wanted):
        raise InputError(f"{path} holds a {name}, and a {wanted[0].name} is needed here.")
    return kind_named(name)
