"""What the loader does not tell of a sheet: percentages, merges, errors and unsaved formulas."""

import re
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from lautum.files.formats.sheet_limits import column_number, pieces

Place = tuple[int, int]  # a row and a column, from 0

_FORMULA = re.compile(
    rb"""<(?:\w+:)?c(\s(?:[^<>]*?\s)?r=["']([A-Za-z]+)(\d{1,12})["'][^<>]*)>\s*"""
    rb"<(?:\w+:)?f\b[^<>]*(?:/>|>[^<>]*</(?:\w+:)?f>)\s*(<(?:\w+:)?(?:v|is)\b[^<>]*>([^<>]*))?"
)
_TEXT_RESULT = re.compile(rb"""\st=["'](?:str|inlineStr)["']""")
_CELL = re.compile(
    rb"""<(?:\w+:)?c(\s(?:[^<>]*?\s)?r=["']([A-Za-z]+)(\d{1,12})["'][^<>]*)(?<!/)>"""
)
_ERROR = re.compile(
    _CELL.pattern + rb"\s*(?:<(?:\w+:)?f\b[^<>]*(?:/>|>[^<>]*</(?:\w+:)?f>)\s*)?"
    rb"<(?:\w+:)?v\b[^<>]*>(#[\w/!?]{1,20})<"
)
_STYLE = re.compile(rb"""\ss=["'](\d{1,12})["']""")
_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]')  # a percent sign here does not scale the number


@dataclass
class Marks:
    """The places of a sheet's cells that need more than the loader tells."""

    unsaved: list[Place] = field(default_factory=list)  # formulas without results
    merged: list[tuple[Place, Place]] = field(default_factory=list)  # first and last cells
    percentages: list[Place] = field(default_factory=list)  # numbers shown as 35% for 0.35
    corrected: dict[Place, object] = field(default_factory=dict)  # cells that the loader misreads


def unsaved_formulas(path: Path, sheet: str) -> list[Place]:
    """Return the cells of an .xlsx sheet that hold a formula without its result.

    A program that cannot work formulas out leaves no result, or zeros.
    """
    empty = []
    zero = []
    computed = False
    with zipfile.ZipFile(path) as archive:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        for piece in pieces(archive, _part_of(archive, book, sheet)):
            if b"<f" not in piece and b":f" not in piece:
                continue
            for attributes, letters, number, tag, result in _FORMULA.findall(piece):
                place = int(number) - 1, column_number(letters) - 1
                if result == b"0":
                    zero.append(place)
                elif result or (tag and _TEXT_RESULT.search(attributes)):
                    computed = True
                else:
                    empty.append(place)
    awaits = any(e.get("fullCalcOnLoad") in ("1", "true") for e in book.iterfind("{*}calcPr"))
    return empty + zero if awaits and not computed else empty


def percentage_cells(path: Path, sheet: str) -> list[Place]:
    """Return the cells of an .xlsx sheet that have a percentage format."""
    with zipfile.ZipFile(path) as archive:
        if not (styles := _percentage_styles(archive)):
            return []
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        return [
            (int(number) - 1, column_number(letters) - 1)
            for piece in pieces(archive, _part_of(archive, book, sheet))
            for attributes, letters, number in _CELL.findall(piece)
            if (int(style[1]) if (style := _STYLE.search(attributes)) else 0) in styles
        ]


def error_cells(path: Path, sheet: str) -> dict[Place, str]:
    """Return what each cell of an .xlsx sheet that holds an error shows, such as #N/A."""
    with zipfile.ZipFile(path) as archive:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        return {
            (int(number) - 1, column_number(letters) - 1): error.decode()
            for piece in pieces(archive, _part_of(archive, book, sheet))
            if b">#" in piece
            for _, letters, number, error in _ERROR.findall(piece)
        }


def _percentage_styles(archive: zipfile.ZipFile) -> set[int]:
    """Return the positions of the cell styles that show a percentage."""
    part = next((name for name in archive.namelist() if name.lower() == "xl/styles.xml"), None)
    if part is None:
        return set()
    styles = ElementTree.fromstring(archive.read(part))
    formats = _BUILT_IN_FORMATS | {
        entry.get("numFmtId", ""): entry.get("formatCode", "")
        for entry in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    return {
        position
        for position, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        if "%" in _LITERAL.sub("", formats.get(style.get("numFmtId", ""), ""))
    }


def _part_of(archive: zipfile.ZipFile, book: ElementTree.Element, sheet: str) -> zipfile.ZipInfo:
    """Return the member of the archive that holds this sheet."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    entries = {entry.get("name"): entry for entry in book.iterfind(".//{*}sheet")}
    attributes = {key.rpartition("}")[2]: value for key, value in entries[sheet].items()}
    target = targets[attributes["id"]].lower().removeprefix("/").removeprefix("xl/")
    return {part.filename.lower(): part for part in archive.infolist()}[f"xl/{target}"]
