"""A file for each format, and the choice among them by a file's first bytes."""

from collections.abc import Sequence

from lautum.files.formats.delimited import DelimitedSource
from lautum.files.formats.parquet import ParquetSource
from lautum.files.formats.workbook import WorkbookSource
from lautum.files.options import ReadOptions
from lautum.files.paths import PathLike, existing
from lautum.files.source import Source
from lautum.support.errors import InputError

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old (.xls) or password-protected workbook. Save it as .xlsx or CSV",
    b"%PDF-": "a PDF. Export the table as CSV or .xlsx",
    b"\xfd7zXZ\x00": "packed with xz. Unpack it, or pack it with gzip",
    b"BZh91AY": "packed with bzip2. Unpack it, or pack it with gzip",
    b"\x28\xb5\x2f\xfd": "packed with Zstandard. Unpack it, or pack it with gzip",
    b"ARROW1\x00": "an Arrow (Feather) file. Save it as Parquet or CSV",
    b"SQLite format": "a SQLite database. Export the table as CSV",
}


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
