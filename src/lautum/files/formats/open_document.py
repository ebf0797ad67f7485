"""Measuring an .ods workbook before it is loaded. A few bytes there can repeat a cell for ever."""

import zipfile
from pathlib import Path
from xml.parsers import expat

from lautum.files.formats.sheet_limits import check_extent, check_unpacked
from lautum.files.formats.sheet_marks import Marks

_CELLS = ("table:table-cell", "table:covered-table-cell")


def is_open_document(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        if "mimetype" not in archive.namelist():
            return False
        with archive.open("mimetype") as part:
            return part.read(64) == b"application/vnd.oasis.opendocument.spreadsheet"


def measured_sheets(path: Path) -> dict[str, Marks]:
    survey, parser = _Survey(path), expat.ParserCreate()
    parser.StartElementHandler, parser.CharacterDataHandler = survey.element, survey.text
    with zipfile.ZipFile(path) as archive:
        check_unpacked(path, sum(member.file_size for member in archive.infolist()))
        with archive.open("content.xml") as part:
            while piece := part.read(2**20):
                parser.Parse(piece)
    return survey.sheets


class _Survey:
    def __init__(self, path: Path) -> None:
        self.path, self.sheets, self.marks = path, dict[str, Marks](), Marks()
        self.row = self.next_row = self.next_column = self.width = 0
        self.copies = 1  # of the cell in hand
        self.characters = self.earlier_cells = self.cells = 0

    def element(self, name: str, attributes: dict[str, str]) -> None:
        def count(attribute: str) -> int:
            return max(int(attributes.get(attribute, 1)), 1)

        if name == "table:table":
            self.marks = self.sheets[attributes.get("table:name", "")] = Marks()
            self.earlier_cells += self.cells  # the loader holds every sheet at once
            self.next_row = self.width = self.cells = 0
        elif name == "table:table-row":
            self.row, self.next_column = self.next_row, 0
            self.next_row += count("table:number-rows-repeated")
        elif name in _CELLS:
            column = self.next_column
            self.next_column += count("table:number-columns-repeated")
            self.copies = (self.next_column - column) * (self.next_row - self.row)
            self._cell(attributes, column)
            down, across = count("table:number-rows-spanned"), count("table:number-columns-spanned")
            if down * across > 1:
                last = self.row + down - 1, column + across - 1
                self.marks.merged.append(((self.row, column), last))
        elif name == "text:s":
            self._add_characters(count("text:c"))

    def _cell(self, attributes: dict[str, str], column: int) -> None:
        valued = any(key.startswith("office:") for key in attributes)
        formula = attributes.get("table:formula", "")
        if valued or formula:
            self.width = max(self.width, self.next_column)
            self.cells = self.next_row * self.width
            check_extent(self.path, self.next_row, self.width, self.earlier_cells)
            self.text(formula + attributes.get("office:string-value", ""))
        if formula and not valued:
            self.marks.unsaved.append((self.row, column))

    def text(self, text: str) -> None:
        self._add_characters(len(text))

    def _add_characters(self, characters: int) -> None:
        self.characters += characters * self.copies
        check_unpacked(self.path, self.characters)
