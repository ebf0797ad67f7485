"""The bytes of a saved file: a fixed start, a JSON document, raw arrays and a checksum.

docs/saved-files.md lays them out. The start and the checksum are the same in every format version,
so that any release can tell a newer file from a damaged one.
"""

import hashlib
import os
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lautum.support.errors import InputError
from lautum.support.limits import MAX_MODEL_BYTES
from lautum.support.writing import atomic_write

FORMAT_VERSION = 3
MAGIC = b"\x89LAUTUM\n"
MAX_DOCUMENT_BYTES = MAX_MODEL_BYTES // 8  # parsed JSON takes many times its size

PathLike = str | os.PathLike[str]

_START = struct.Struct("<8sIQQ")  # magic, format version, bytes of the document and of the arrays
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_FRESH_COPY = "Get a fresh copy, or save it again."


@dataclass(frozen=True)
class Container:
    """A file's format version, JSON document, arrays' bytes and SHA-256 checksum in hex."""

    version: int
    document: bytes
    arrays: memoryview
    checksum: str


def is_saved_file(path: PathLike) -> bool:
    """Return whether a path is a file that starts as Lautum's do. It may still be damaged."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def write_container(path: PathLike, document: bytes, arrays: Sequence[bytes]) -> None:
    array_bytes = sum(map(len, arrays))
    _check_size(f"Cannot save {path}: it would take", len(document), array_bytes)
    checksum = hashlib.sha256()
    with atomic_write(path) as file:
        start = _START.pack(MAGIC, FORMAT_VERSION, len(document), array_bytes)
        for part in (start, document, *arrays):
            checksum.update(part)
            file.write(part)
        file.write(checksum.digest())


def read_container(path: Path) -> Container:
    """Return a file's parts, or refuse it as damaged, too large or of a newer format.

    Sizes are checked before anything is read, and the checksum before anything is parsed.
    """
    if not path.is_file():
        what = "a folder" if path.is_dir() else "a pipe or a device"
        raise InputError(f"{path} is {what}. Give a file that Lautum saved.")
    with path.open("rb") as file:
        start = file.read(_START.size)
        size = os.fstat(file.fileno()).st_size
        _check_start(path, start)
        _, version, document_bytes, array_bytes = _START.unpack(start)
        expected = _START.size + document_bytes + array_bytes + _CHECKSUM_BYTES
        if size != expected:
            fault = "is cut short" if size < expected else "has been altered"
            raise InputError(
                f"{path} {fault}: it has {size:,} bytes, and its start says {expected:,}. "
                f"{_FRESH_COPY}"
            )
        _check_size(f"Cannot load {path}: it takes", document_bytes, array_bytes)
        document = file.read(document_bytes)
        arrays = file.read(array_bytes)
        stored = file.read()
    checksum = hashlib.sha256(start + document)
    checksum.update(arrays)
    if checksum.digest() != stored:
        raise InputError(
            f"{path} is damaged or has been altered: its checksum does not match. {_FRESH_COPY}"
        )
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} was saved by a newer Lautum, in format version {version}, and this one reads "
            f"up to version {FORMAT_VERSION}. Upgrade Lautum."
        )
    if version < 1:
        raise InputError(f"{path} is damaged: there is no format version 0. {_FRESH_COPY}")
    return Container(version, document, memoryview(arrays), checksum.hexdigest())


def _check_start(path: Path, start: bytes) -> None:
    """Raise an InputError unless `start` is the whole header of one of Lautum's files."""
    if not start:
        raise InputError(f"{path} is empty. {_FRESH_COPY}")
    if not MAGIC.startswith(start[: len(MAGIC)]):
        if start.startswith((b"\x80\x04", b"\x80\x05")):
            raise InputError(
                f"{path} is a pickle, which Lautum never loads, as that could run code. Write the "
                "file with the model's save method."
            )
        if b"LAUTUM" in start[:12] and not start[:1].isalnum():
            raise InputError(
                f"{path} has been altered, as by an editor or a transfer as text. {_FRESH_COPY}"
            )
        raise InputError(
            f"{path} is not a file that Lautum saved, or its start is damaged. Give a file "
            "written by save or --save."
        )
    if len(start) < _START.size:
        raise InputError(f"{path} is cut short: it has only {len(start)} bytes. {_FRESH_COPY}")


def _check_size(subject: str, document_bytes: int, array_bytes: int) -> None:
    total = _START.size + document_bytes + array_bytes + _CHECKSUM_BYTES
    for size, limit, what in (
        (total, MAX_MODEL_BYTES, ""),
        (document_bytes, MAX_DOCUMENT_BYTES, " for names and trees"),
    ):
        if size > limit:
            raise InputError(
                f"{subject} {size:,} bytes{what}, and the limit is {limit:,}. Fit with fewer "
                "columns or classes."
            )
