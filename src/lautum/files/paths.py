"""Finding the user's files, and telling their formats by their first bytes."""

import os
from collections.abc import Sequence
from pathlib import Path

from lautum.files.cells import Source
from lautum.files.delimited import DelimitedSource
from lautum.files.options import ReadOptions
from lautum.files.parquet import ParquetSource
from lautum.files.workbook import WorkbookSource
from lautum.support.errors import InputError, nearest

PathLike = str | os.PathLike[str]

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old (.xls) or password-protected workbook. Save it as .xlsx or CSV",
    b"%PDF-": "a PDF. Export the table as CSV or .xlsx",
    b"\xfd7zXZ\x00": "packed with xz. Unpack it, or pack it with gzip",
    b"BZh91AY": "packed with bzip2. Unpack it, or pack it with gzip",
    b"\x28\xb5\x2f\xfd": "packed with Zstandard. Unpack it, or pack it with gzip",
    b"ARROW1\x00": "an Arrow (Feather) file. Save it as Parquet or CSV",
    b"SQLite format": "a SQLite database. Export the table as CSV",
}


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


def open_source(path: PathLike, options: ReadOptions, expected: Sequence[str]) -> Source:
    path = existing(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give one of its files.")
    if not path.is_file():
        raise InputError(f"{path} is a pipe or a device. Save the table to a file, and give that.")
    with path.open("rb") as file:
        start = file.read(16)
    if start.startswith(b"PK\x03\x04"):
        return WorkbookSource(path, options, expected)
    if start.startswith(b"PAR1\x15") or path.suffix.lower() == ".parquet":
        return ParquetSource(path, options, expected)
    for signature, what in _OTHER_FORMATS.items():
        if start.startswith(signature):
            raise InputError(f"{path} is {what}.")
    return DelimitedSource(path, options, expected)
