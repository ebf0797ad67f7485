"""Measuring a workbook before it is loaded, since the loader cannot stop when memory runs out."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from lautum.files.source import too_large
from lautum.support.errors import InputError
from lautum.support.limits import MAX_FIELD_CHARACTERS, MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES

# A cell that has content: one that is merely formatted closes its own tag.
_CELL = re.compile(rb"""<(?:\w+:)?c\s(?:[^<>]*?\s)?r=["']([A-Za-z]+)(\d{1,12})["'][^<>]*(?<!/)>""")
_SHARED_TEXT_USE = re.compile(rb"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,12})""")
_SHARED_TEXT_END = re.compile(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>")
_SHARED_TEXT_COUNT = re.compile(rb"""uniqueCount=["'](\d{1,30})""")
_MOST_BYTES_A_CHARACTER = 10  # as in &#1114111;


def check_workbook_size(path: Path) -> None:
    """Refuse an .xlsx workbook that is past the limits, and any other zip archive."""
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(
                f"{path} is a binary (.xlsb) workbook. Save it as .xlsx or CSV."
                if "xl/workbook.bin" in archive.namelist()
                else f"{path} is a zip archive, but not an .xlsx or .ods workbook. "
                "Unpack it, or save the table as .xlsx or CSV."
            )
        check_unpacked(path, sum(member.file_size for member in archive.infolist()))
        lengths = _shared_text_lengths(archive, path)
        # Reading each part to its end also checks its declared size and its checksum.
        for member in archive.infolist():
            _check_sheet(pieces(archive, member), lengths, path)


def pieces(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """Yield a part in pieces that end before a tag, and never between a cell and its value."""
    rest = b""
    with archive.open(member) as part:
        while piece := part.read(2**20):
            piece = rest + piece
            cut = max(piece.rfind(start, -4096) for start in (b"<c ", b"<x:c ", b"<si", b"<x:si"))
            cut = len(piece) if cut < 0 else cut
            rest = piece[cut:]
            yield piece[:cut]
    yield rest


def _shared_text_lengths(archive: zipfile.ZipFile, path: Path) -> list[int]:
    """Return the length in bytes of each shared text.

    A workbook stores each text once, and the loader copies it into every cell that uses it.
    """
    lengths = [0]
    for member in archive.infolist():
        if not member.filename.lower().endswith("sharedstrings.xml"):
            continue
        for piece in pieces(archive, member):
            declared = _SHARED_TEXT_COUNT.search(piece)
            if declared and int(declared[1]) > member.file_size:
                raise ValueError("it declares more text than it holds")
            first, *others = map(len, _SHARED_TEXT_END.split(piece))
            lengths[-1] += first
            if lengths[-1] > MAX_FIELD_CHARACTERS * _MOST_BYTES_A_CHARACTER:
                raise InputError(
                    f"{path} has a cell longer than the limit of {MAX_FIELD_CHARACTERS:,} "
                    "characters. Shorten it."
                )
            lengths += others
    return lengths


def _check_sheet(parts: Iterator[bytes], lengths: list[int], path: Path) -> None:
    """Refuse a sheet whose extent, or whose text once copied, is past the limits."""
    rows = 0
    columns = 0
    text = 0
    for piece in parts:
        if not (cells := _CELL.findall(piece)):
            continue
        letters, numbers = zip(*cells, strict=True)
        rows = max(rows, *map(int, set(numbers)))
        columns = max(columns, *map(column_number, set(letters)))
        check_extent(path, rows, columns)
        uses = map(int, _SHARED_TEXT_USE.findall(piece))
        text += sum(lengths[use] for use in uses if use < len(lengths))
        check_unpacked(path, text)


def check_unpacked(path: Path, size: int) -> None:
    if size > MAX_WORKBOOK_BYTES:
        raise too_large(path, MAX_WORKBOOK_BYTES, ". Save the sheet as CSV.")


def check_extent(path: Path, rows: int, columns: int, other_cells: int = 0) -> None:
    if rows * columns + other_cells > MAX_SHEET_CELLS:
        raise InputError(
            f"{path} has a sheet that reaches row {rows:,} and column {columns:,}, and the "
            f"limit is {MAX_SHEET_CELLS:,} cells. Delete any stray cell far from the table, "
            "or save the sheet as CSV."
        )


def column_number(letters: bytes) -> int:
    """Return the number of a sheet's column from its letters: 1 for A, and 27 for AA."""
    number = 0
    for letter in letters.upper()[:8]:
        number = 26 * number + letter - ord("A") + 1
    return number
