"""Hive partitioning: a subfolder named `site=a` gives its files a column `site` that holds `a`."""

import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from lautum.files.cells.dates import is_date
from lautum.files.cells.numbers import read_number
from lautum.files.paths import PathLike, list_files
from lautum.support.missing_marks import is_missing_mark

_MISSING = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class FolderFile:
    """The path of a file, with the value of each partition column of its folder."""

    path: Path
    partition: dict[str, pa.Array]  # of one cell each

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return str(self.path)


def folder_files(path: PathLike) -> list[FolderFile]:
    """Return the files of `list_files`, each with every partition column of the folder.

    As in pyarrow, only the folders below `path` count.
    """
    files = list_files(path)
    named = [_named_values(file.relative_to(path).parent) for file in files]
    keys = dict.fromkeys(key for values in named for key in values)
    types = {key: _column_type([values.get(key) for values in named]) for key in keys}
    return [
        FolderFile(file, {key: pa.array([values.get(key)], types[key]) for key in keys})
        for file, values in zip(files, named, strict=True)
    ]


def _named_values(folders: Path) -> dict[str, str | None]:
    """Return the value of each key in folders named `key=value`, or None if it is missing."""
    values = {}
    for name in folders.parts:
        key, equals, value = name.partition("=")
        if key and equals:
            values[_unescaped(key)] = None if value in ("", _MISSING) else _unescaped(value)
    return values


def _unescaped(text: str) -> str:
    """Return the text with its percent-encoding undone."""
    return unquote(os.fsencode(text), errors="backslashreplace")


def _column_type(values: list[str | None]) -> pa.DataType:
    """Return Arrow's string type if all values are numbers or all dates, else a categorical.

    Strings are typed later, as any other cells are.
    """
    # One file shows a single value, so only the whole folder can tell `1, 2` from `1, 2a`.
    filled = {value for value in values if value and not is_missing_mark(value)}
    if all(map(read_number, filled)) or all(map(is_date, filled)):
        return pa.string()
    return pa.dictionary(pa.int32(), pa.string())
