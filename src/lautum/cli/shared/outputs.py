"""The check that a command makes on its output files, before it starts work."""

import os
import stat
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from lautum.support.errors import InputError

_FORMATS = (".pdf", ".docx", ".png", ".xlsx", ".xls", ".ods", ".parquet", ".gz", ".json", ".tsv")


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse an output that would overwrite an input or another output, or cannot be written.

    `outputs` is keyed by flag, as in `{"--save": save, "--report": report}`. None is a flag that
    was not given. An input may be a folder, all of whose files are read.
    """
    given = {flag: path for flag, path in outputs.items() if path is not None}
    read = [path for path in inputs if path is not None]
    earlier: dict[str, Path] = {}
    for flag, path in given.items():
        if path.exists() and not (path.is_file() or path.is_dir()):
            continue  # a device or a pipe holds nothing to lose
        for source in read:
            if _same(path, source):
                raise InputError(
                    f"{flag} {path} would overwrite the input {source}. Give another name."
                )
            if source.is_dir() and path.resolve().is_relative_to(source.resolve()):
                raise InputError(
                    f"{flag} {path} lies in the input folder {source}, every file of which is "
                    "read. Give a name outside it."
                )
        for other, taken in earlier.items():
            if _same(path, taken):
                raise InputError(f"{other} and {flag} both name {path}. Give each its own file.")
        _check_writable(flag, path)
        earlier[flag] = path


def check_folder(flag: str, path: Path | None) -> None:
    """Refuse a folder for outputs that cannot be made or written in."""
    if path is None:
        return
    if path.is_file() or (path.suffix == ".lautum" and not path.is_dir()):
        raise InputError(f"{flag} takes a folder here, for a file a site. Give the name of one.")
    _check_writable(flag, path / "site.lautum" if path.is_dir() else path)


def check_ending(flag: str, path: Path | None, ending: str, written: str) -> None:
    """Refuse a path with the extension of another format, and suggest `ending` in its place.

    `written` says what the flag writes, for the message.
    """
    others = (*_FORMATS, ".csv", ".html") if ending == ".lautum" else _FORMATS
    if path is not None and path.suffix.lower() in others:
        raise InputError(f"{flag} writes {written}. Give {flag} {path.with_suffix(ending)}.")


def check_standard_output(inputs: Iterable[Path]) -> None:
    """Refuse standard output that is redirected into an input, which `>>` would grow for ever."""
    try:
        written = os.fstat(sys.stdout.fileno())
    except (OSError, AttributeError):  # no real file, as in a notebook
        return
    for source in inputs if stat.S_ISREG(written.st_mode) else ():
        files = source.rglob("*") if source.is_dir() else [source]
        if any(file.exists() and os.path.samestat(written, file.stat()) for file in files):
            raise InputError(f"The output goes into the input {source}. Send it to another file.")


def _same(one: Path, other: Path) -> bool:
    """Return whether they are one file, even through links or other spellings."""
    if one.exists() and other.exists():
        return one.samefile(other)
    return one.resolve() == other.resolve()


def _check_writable(flag: str, path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{flag} {path} is a folder. Give the name of a file to write.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")
    if not os.access(path.resolve().parent, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write {path}: its folder is read-only. Give another {flag}.")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"Cannot write {path}: it is read-only. Give another {flag}.")
