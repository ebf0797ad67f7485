"""Surveying an .ods workbook before it is loaded: its size, and the cells that the loader misreads.

A few bytes there can repeat a cell for ever.
"""

import re
import zipfile
from collections.abc import Iterator
from datetime import timedelta
from itertools import product
from pathlib import Path
from xml.parsers import expat

from lautum.files.formats.open_document_styles import ClockStyles
from lautum.files.formats.sheet_limits import check_extent, check_unpacked
from lautum.files.formats.sheet_marks import Marks, Place

_CELLS = ("table:table-cell", "table:covered-table-cell")
_ERROR = re.compile(r"#[¡¿]?[^\W\d].*|\w+ ?: ?5\d\d")  # #DIV/0! and Err:502, in any language
_DURATION = re.compile(
    r"(?P<minus>-)?P(?:0+Y)?(?:0+M)?(?:(?P<days>\d+)D)?"
    r"(?:T(?:(?P<hours>\d+)H)?(?:(?P<minutes>\d+)M)?(?:(?P<seconds>[\d.]+)S)?)?"
)


def is_open_document(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        if "mimetype" not in archive.namelist():
            return False
        with archive.open("mimetype") as part:
            return part.read(64) == b"application/vnd.oasis.opendocument.spreadsheet"


def measured_sheets(path: Path) -> dict[str, Marks]:
    """Return each sheet's `Marks` by its name, or refuse a workbook that is past the limits."""
    survey = _Survey(path)
    with zipfile.ZipFile(path) as archive:
        check_unpacked(path, sum(member.file_size for member in archive.infolist()))
        styles = ["styles.xml"] if "styles.xml" in archive.namelist() else []
        for name in [*styles, "content.xml"]:
            parser = expat.ParserCreate()
            parser.StartElementHandler = survey.element
            parser.EndElementHandler = survey.end
            parser.CharacterDataHandler = survey.text
            with archive.open(name) as part:
                while piece := part.read(2**20):
                    parser.Parse(piece)
    return survey.sheets


class _Survey:
    """The handlers of an XML parser, which measure an .ods workbook and collect its `Marks`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.sheets = dict[str, Marks]()
        self.marks = Marks()
        self.row = 0
        self.next_row = 0
        self.next_column = 0
        self.width = 0
        self.copies = 1  # of the cell in hand
        self.characters = 0
        self.earlier_cells = 0
        self.cells = 0
        self.column = 0
        self.styles = ClockStyles()
        self.shown: list[str] | None = None  # the text of a cell that may stand for an error

    def element(self, name: str, attributes: dict[str, str]) -> None:
        """Handle an opening tag."""

        def count(attribute: str) -> int:
            return max(int(attributes.get(attribute, 1)), 1)

        self.styles.element(name, attributes)
        if name == "table:table":
            self.marks = Marks()
            self.sheets[attributes.get("table:name", "")] = self.marks
            self.earlier_cells += self.cells  # the loader holds every sheet at once
            self.next_row = 0
            self.width = 0
            self.cells = 0
        elif name == "table:table-row":
            self.row = self.next_row
            self.next_column = 0
            self.next_row += count("table:number-rows-repeated")
        elif name in _CELLS:
            column = self.next_column
            self.column = column
            self.next_column += count("table:number-columns-repeated")
            self.copies = (self.next_column - column) * (self.next_row - self.row)
            self._cell(attributes, column)
            down = count("table:number-rows-spanned")
            across = count("table:number-columns-spanned")
            if down * across > 1:
                last = self.row + down - 1, column + across - 1
                self.marks.merged.append(((self.row, column), last))
        elif name == "text:s":
            self._add_characters(count("text:c"))

    def end(self, name: str) -> None:
        """Handle a closing tag, and empty a cell that turns out to show an error."""
        if self.shown is None:
            return
        if name == "office:annotation":
            self.shown.clear()
        elif name in _CELLS:
            if _ERROR.fullmatch("".join(self.shown).strip()):
                self._correct("")
            self.shown = None

    def _places(self) -> Iterator[Place]:
        """Return the place of each copy of the cell in hand."""
        return product(range(self.row, self.next_row), range(self.column, self.next_column))

    def _correct(self, value: object) -> None:
        """Record the value that replaces the loader's, in each copy of the cell in hand."""
        self.marks.corrected.update(dict.fromkeys(self._places(), value))

    def _mark_value(self, attributes: dict[str, str]) -> None:
        """Record whether the cell in hand is an error, a percentage or a duration."""
        kind = attributes.get("office:value-type")
        if attributes.get("calcext:value-type") == "error":
            self._correct("")
            return
        if kind == "percentage":
            self.marks.percentages += self._places()
        elif kind == "time":
            span = _duration(attributes.get("office:time-value", ""))
            clock = self.styles.is_clock(attributes.get("table:style-name"), self.column)
            if span is not None and (span.days or not clock):
                self._correct(span)
        # The format has no type for errors, so some programs save a zero that shows the error.
        if kind != "string" and not attributes.get("office:value", "").strip("0."):
            self.shown = []

    def _cell(self, attributes: dict[str, str], column: int) -> None:
        """Count a cell towards the limits, and record a formula that has no result."""
        valued = any(key.startswith("office:") for key in attributes)
        formula = attributes.get("table:formula", "")
        if valued or formula:
            self.width = max(self.width, self.next_column)
            self.cells = self.next_row * self.width
            check_extent(self.path, self.next_row, self.width, self.earlier_cells)
            self.text(formula + attributes.get("office:string-value", ""))
            self._mark_value(attributes)
        if formula and not valued:
            self.marks.unsaved.append((self.row, column))

    def text(self, text: str) -> None:
        """Handle the text between tags."""
        self._add_characters(len(text))
        if self.shown is not None:
            self.shown.append(text)

    def _add_characters(self, characters: int) -> None:
        self.characters += characters * self.copies
        check_unpacked(self.path, self.characters)


def _duration(text: str) -> timedelta | None:
    """Return an xsd:duration such as PT36H30M00S, or None if it has no fixed length."""
    if (match := _DURATION.fullmatch(text)) is None:
        return None
    parts = match.groupdict()
    sign = -1 if parts.pop("minus") else 1
    return sign * timedelta(**{unit: float(count or 0) for unit, count in parts.items()})
