"""Finding the user's files."""

import os
from pathlib import Path

from lautum.support.errors import InputError, nearest

PathLike = str | os.PathLike[str]
_VERSIONED = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}


def existing(path: PathLike) -> Path:
    """Return the path of a file or folder, or refuse with the nearest real names."""
    path = Path(path)
    try:
        if path.exists():
            return path
        if str(path) == "-":
            raise unrepeatable("- stands for standard input")
        absent = path
        while not absent.parent.exists():
            absent = absent.parent
        if not absent.parent.is_dir():
            raise InputError(f"Cannot read {path}: {absent.parent} is not a folder.")
        beside = sorted(entry.name for entry in absent.parent.iterdir() if entry.name[0] != ".")
    except OSError as error:
        raise unreadable(path, error) from error
    what = "file" if absent == path else "folder"
    raise InputError(f"There is no {what} {absent}. {nearest(absent.name, beside)}")


def unrepeatable(what: str) -> InputError:
    """Return the error for an input that can be read only once, such as a pipe."""
    return InputError(
        f"{what}, and Lautum reads its input more than once. Save it to a file, and give that."
    )


def unreadable(path: Path, error: OSError) -> InputError:
    """Return the error for a file that the system cannot read."""
    return InputError(f"Cannot read {path}: {error.strerror or error}.")


def list_files(path: PathLike) -> list[Path]:
    """Return the file itself, or every file in a folder and its subfolders, in order of name.

    Only hidden files and the markers and scratch folders of other programs are passed over.
    Anything else is listed, so that reading names it if it is no table.
    """
    path = existing(path)
    if not path.is_dir():
        return [path]

    def refuse(error: OSError) -> None:
        raise unreadable(Path(error.filename), error) from error

    files = []
    for folder, subfolders, names in os.walk(path, onerror=refuse, followlinks=True):
        for log in sorted(_VERSIONED.keys() & subfolders):
            raise InputError(
                f"{folder} is a {_VERSIONED[log]} table, whose files also hold its old and deleted "
                "rows. Export the table as plain Parquet, and give that."
            )
        subfolders[:] = [name for name in subfolders if not _is_scratch(name)]
        files += [Path(folder, name) for name in names if not _is_marker(name)]
    if not files:
        raise InputError(f"The folder {path} holds no file.")
    return sorted(files)


def _is_scratch(folder: str) -> bool:
    """Return whether a folder is a program's own, such as Spark's `_temporary`.

    A name like `_year=2025` is a partition.
    """
    return _is_marker(folder) or (folder.startswith("_") and "=" not in folder)


def _is_marker(name: str) -> bool:
    """Return whether a file is hidden, or is another program's marker such as `_SUCCESS`."""
    markers = ("_SUCCESS", "_metadata", "_common_metadata", "__MACOSX", "Thumbs.db", "desktop.ini")
    return name in markers or name.startswith((".", "~$", "_committed_", "_started_"))
