"""A file for each format, and the choice among them by a file's first bytes."""

from collections.abc import Sequence
from pathlib import Path

from lautum.files.formats.delimited import DelimitedSource
from lautum.files.formats.parquet import ParquetSource
from lautum.files.formats.stata import STATA_START, StataSource
from lautum.files.formats.workbook import WORKBOOK_START, WorkbookSource
from lautum.files.options import ReadOptions
from lautum.files.partitions import FolderFile
from lautum.files.paths import PathLike, existing, unrepeatable
from lautum.files.source import Source
from lautum.support.errors import InputError
from lautum.support.names import NameIndex

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old (.xls) or password-protected workbook. Save it as .xlsx or CSV",
    b"%PDF-": "a PDF. Export the table as CSV or .xlsx",
    b"\xfd7zXZ\x00": "packed with xz. Unpack it, or pack it with gzip",
    b"BZh91AY": "packed with bzip2. Unpack it, or pack it with gzip",
    b"\x28\xb5\x2f\xfd": "packed with Zstandard. Unpack it, or pack it with gzip",
    b"ARROW1\x00": "an Arrow (Feather) file. Save it as Parquet or CSV",
    b"SQLite format": "a SQLite database. Export the table as CSV",
    b"$FL2": "an SPSS (.sav) file. Save it as CSV, .xlsx or Stata",
    b"$FL3": "an SPSS (.zsav) file. Save it as CSV, .xlsx or Stata",
    b"HEADER RECORD*******LIB": "a SAS transport (.xpt) file. Export it as CSV, with PROC EXPORT",
    bytes(12) + b"\xc2\xea\x81\x60": "a SAS (.sas7bdat) file. Export it as CSV, with PROC EXPORT",
    b"MATLAB ": "a MATLAB file. Save the table as CSV, with writetable",
    b"\x89HDF": "an HDF5 file. Save the table as Parquet or CSV",
    b"\x93NUMPY": "a NumPy array. Save it as CSV, or give it to Lautum in Python",
    b"Obj\x01": "an Avro file. Save it as Parquet or CSV",
}


def open_source(path: PathLike, options: ReadOptions, expected: Sequence[str]) -> Source:
    """Return the open file, with any partition columns that its folders add."""
    source = _open_file(existing(path), options, expected)
    if isinstance(path, FolderFile):
        own = NameIndex(source.header)  # some writers keep a partition column in the files too
        source.partition = {
            name: value for name, value in path.partition.items() if own.get(name) is None
        }
    return source


def _open_file(path: Path, options: ReadOptions, expected: Sequence[str]) -> Source:
    """Return the source for the format that a file's first bytes show, or refuse it by name."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give one of its files.")
    if not path.is_file():
        raise unrepeatable(f"{path} is a pipe or a device")
    with path.open("rb") as file:
        start = file.read(32)
    if start.startswith(WORKBOOK_START):
        return WorkbookSource(path, options, expected)
    if start.startswith(b"PAR1\x15") or path.suffix.lower() == ".parquet":
        return ParquetSource(path, options, expected)
    if STATA_START.match(start):
        return StataSource(path, options, expected)
    for signature, what in _OTHER_FORMATS.items():
        if start.startswith(signature):
            raise InputError(f"{path} is {what}.")
    return DelimitedSource(path, options, expected)
