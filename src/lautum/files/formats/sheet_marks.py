"""What the loader does not tell of a sheet: its formulas without results, and its merged cells."""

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


@dataclass
class Marks:
    unsaved: list[Place] = field(default_factory=list)  # formulas without results
    merged: list[tuple[Place, Place]] = field(default_factory=list)  # first and last cells


def unsaved_formulas(path: Path, sheet: str) -> list[Place]:
    """Of an .xlsx sheet. A program that cannot work formulas out leaves no result, or zeros."""
    empty, zero, computed = [], [], False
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


def _part_of(archive: zipfile.ZipFile, book: ElementTree.Element, sheet: str) -> zipfile.ZipInfo:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    entries = {entry.get("name"): entry for entry in book.iterfind(".//{*}sheet")}
    attributes = {key.rpartition("}")[2]: value for key, value in entries[sheet].items()}
    target = targets[attributes["id"]].lower().removeprefix("/").removeprefix("xl/")
    return {part.filename.lower(): part for part in archive.infolist()}[f"xl/{target}"]
