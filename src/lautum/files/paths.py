"""Finding the user's files."""

import os
from pathlib import Path

from lautum.support.errors import InputError, nearest

PathLike = str | os.PathLike[str]


def existing(path: PathLike) -> Path:
    """Return the path of a file or folder, or refuse with the nearest real names."""
    path = Path(path)
    try:
        if path.exists():
            return path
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


def unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"Cannot read {path}: {error.strerror or error}.")


def list_files(path: PathLike) -> list[Path]:
    """The file itself, or every file in a folder and its subfolders, in order of name.

    Only hidden files and the markers that other programs leave are passed over. Anything else
    is listed, so that reading names it if it is no table.
    """
    path = existing(path)
    if not path.is_dir():
        return [path]

    def refuse(error: OSError) -> None:
        raise unreadable(Path(error.filename), error) from error

    files = []
    for folder, subfolders, names in os.walk(path, onerror=refuse, followlinks=True):
        subfolders[:] = [name for name in subfolders if not _is_marker(name)]
        files += [Path(folder, name) for name in names if not _is_marker(name)]
    if not files:
        raise InputError(f"The folder {path} holds no file.")
    return sorted(files)


def _is_marker(name: str) -> bool:
    markers = ("_SUCCESS", "_metadata", "_common_metadata", "__MACOSX", "Thumbs.db", "desktop.ini")
    return name in markers or name.startswith((".", "~$", "_committed_", "_started_"))
