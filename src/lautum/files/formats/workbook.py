"""One sheet of an .xlsx or .ods workbook, measured before it is loaded."""

import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from lautum.files.cells.categories import cell_text
from lautum.files.copies import as_column, shown
from lautum.files.formats.open_document import is_open_document, measured_sheets
from lautum.files.formats.sheet_limits import check_unpacked, check_workbook_size
from lautum.files.formats.sheet_marks import (
    Marks,
    Place,
    error_cells,
    percentage_cells,
    unsaved_formulas,
)
from lautum.files.header.layout import Row, find_layout
from lautum.files.options import ReadOptions
from lautum.files.source import Block, Heading, ShownNumber, Source, number_text
from lautum.support.errors import InputError, listed, nearest
from lautum.support.findings import Finding
from lautum.support.limits import MAX_SHEET_CELLS
from lautum.support.missing_marks import is_missing_mark
from lautum.support.names import NameIndex, positional_name, shell_word

WORKBOOK_START = b"PK\x03\x04"
_DAMAGE = (
    *(CalamineError, zipfile.BadZipFile, zlib.error, ExpatError, SyntaxError),
    *(EOFError, OSError, RuntimeError, ValueError, KeyError, OverflowError),
)


@contextmanager
def refusing_damage(path: Path) -> Iterator[None]:
    """Turn what the loaders raise for a damaged workbook into an InputError."""
    try:
        yield
    except BaseException as error:
        panic = type(error).__name__ == "PanicException"  # Rust's, which cannot be imported
        if isinstance(error, InputError) or not (panic or isinstance(error, _DAMAGE)):
            raise
        raise InputError(
            f"{path} is a damaged or incomplete workbook ({str(error)[:200]!r}). "
            "Save it again, or get a new copy."
        ) from error


class WorkbookSource(Source):
    """One sheet of a workbook, held in memory."""

    unit = "row"

    def __init__(self, path: Path, options: ReadOptions, expected: Sequence[str]) -> None:
        super().__init__(path, options, expected)
        self._rows, marks = self._load()
        self._typed_columns: dict[int, pa.Array] = {}
        self._unsaved = [(row, column) for row, column in marks.unsaved if self._has(row, column)]
        for row, column in self._unsaved:
            self._rows[row][column] = ""
        self._correct(marks)
        self._fill_down(marks.merged)
        rows = (
            Row(line, cells, line)
            for line, values in enumerate(self._rows, 1)
            if line >= (options.header_line or 0)
            and "".join(cells := [shown(value) for value in values]).strip()
        )
        find_layout(rows, self)
        self._name_merged_across(marks.merged)

    def blocks(self, positions: Sequence[int], rows: int) -> Iterator[Block]:
        above = self.last_line_above
        if body := self._rows[above:]:
            self._name_unsaved_formulas(positions, body)
            columns = {str(i): _column(values) for i, values in enumerate(zip(*body, strict=True))}
            lines = np.arange(above + 1, above + len(body) + 1)
            yield self.check_lengths(Block(pa.table(columns), lines, self.size))

    def stored_values(self, block: Block, position: int) -> list[object]:
        return [self._rows[line - 1][position] for line in block.lines]

    def copy_of(self, block: Block, position: int) -> list[object]:
        each = zip(block.lines.tolist(), self.stored_values(block, position), strict=True)
        return [self._errors.get((line - 1, position), value) for line, value in each]

    @cached_property
    def _errors(self) -> dict[Place, str]:
        """Return the errors, such as #N/A, which the loader gives as empty cells."""
        with refusing_damage(self.path):
            return {} if is_open_document(self.path) else error_cells(self.path, self._sheet_name)

    def typed_column(self, block: Block, position: int) -> pa.Array:
        if position not in self._typed_columns:
            body = self._rows[self.last_line_above :]
            self._typed_columns[position] = as_column([row[position] for row in body])
        return self._typed_columns[position].take(block.lines - self.last_line_above - 1)

    def heading(self) -> Heading:
        top = self._rows[: self.last_line_above]
        if self.header_line is None:
            return Heading(self.header, top)
        return Heading(self.header if self.options.columns else top[-1], top[:-1])

    def _correct(self, marks: Marks) -> None:
        """Replace the cells that the loader misreads, and give percentages their sign."""
        for (row, column), value in marks.corrected.items():
            if self._has(row, column):
                self._rows[row][column] = value
        for row, column in marks.percentages:
            if self._has(row, column) and type(self._rows[row][column]) in (float, int):
                percent = Decimal(repr(self._rows[row][column])).scaleb(2)
                self._rows[row][column] = ShownNumber(float(percent), "%")

    def _has(self, row: int, column: int) -> bool:
        """Return whether the sheet has a cell at this place, counted from 0."""
        return 0 <= row < len(self._rows) and column < len(self._rows[row])

    def _fill_down(self, merged: Sequence[tuple[Place, Place]]) -> None:
        """Copy a merged cell's value into each of its rows. An empty row stays empty."""
        filled = [any(value != "" for value in row) for row in self._rows] if merged else []
        cells = 0
        characters = 0
        for (first, column), (last, _) in merged:
            if not self._has(first, column):
                continue
            value = self._rows[first][column]
            rows = range(first, min(last + 1, len(filled)))
            cells += len(rows)
            characters += len(rows) * len(str(value))
            if cells > MAX_SHEET_CELLS:
                raise InputError(f"{self.path} has merged cells that overlap. Save it again.")
            check_unpacked(self.path, characters)
            for row in filter(filled.__getitem__, rows):
                self._rows[row][column] = value

    def _name_merged_across(self, merged: Sequence[tuple[Place, Place]]) -> None:
        """Warn of numbers that are merged across columns."""
        # Words that are merged across are a heading or a note.
        lines = {
            row + 1
            for (row, first), (_, last) in merged
            if last > first and row >= self.last_line_above and self._has(row, first)
            if isinstance(self._rows[row][first], float | ShownNumber)
        }
        event = "found {} with a number merged across columns, and gave it to the first only"
        self.record(event, sorted(lines))

    def _name_unsaved_formulas(self, positions: Sequence[int], body: list[list[Any]]) -> None:
        """Warn of formulas without results, and refuse a column that holds nothing else."""
        wanted = set(range(len(self.header)) if self.copies_all else positions)
        first_lines = dict[int, int]()
        for row, column in self._unsaved:
            line = row + 1
            if column in wanted and line > self.last_line_above and line not in self.skipped_lines:
                first_lines.setdefault(column, line)
        for count, (column, line) in enumerate(first_lines.items()):
            name = self.header[column] or positional_name(column)
            text = (
                f"{self.where(line, name)} holds a formula whose result was never saved. Open the "
                "workbook in Excel or LibreOffice and save it"
            )
            if column in positions and all(values[column] == "" for values in body):
                raise InputError(f"{text}, or give --drop {shell_word(name)} if it is not needed.")
            if count < 3:
                self.cautions.append(
                    Finding("formula", f"{text}. Such cells were read as missing.")
                )

    def _load(self) -> tuple[list[list[Any]], Marks]:
        """Return the chosen sheet's rows of values, and its marks."""
        with refusing_damage(self.path):
            if is_open_document(self.path):
                sheets = measured_sheets(self.path)
                sheet = self._chosen_sheet(merged_cells=False)
                marks = sheets[sheet.name]
            else:
                check_workbook_size(self.path)
                sheet = self._chosen_sheet(merged_cells=True)
                marks = Marks(unsaved_formulas(self.path, sheet.name), sheet.merged_cell_ranges)
                marks.percentages = percentage_cells(self.path, sheet.name)
            rows = list(sheet.to_python(skip_empty_area=False)) if sheet.height else []
            return rows, marks

    def _chosen_sheet(self, *, merged_cells: bool) -> Any:
        """Return the sheet that --sheet names, or else the first visible one with a table."""
        with self.path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        sheet_named = partial(workbook.get_sheet_by_name, load_merged_cells=merged_cells)
        sheets = [
            sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet
        ]
        names = [sheet.name for sheet in sheets]
        if (wanted := self.options.sheet) is not None:
            name = NameIndex(names).get(wanted)
            if name is None and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
                name = names[int(wanted) - 1]
            if name is None:
                raise InputError(
                    f"There is no sheet {wanted!r} in {self.path}. {nearest(wanted, names)}"
                )
            sheet = sheet_named(name)
        else:
            visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
            sheet = self._first_table(sheet_named, visible)
        self._sheet_name: str = sheet.name
        self.form = f"sheet {sheet.name!r}"
        return sheet

    def _first_table(self, sheet_named: Callable[[str], Any], names: list[str]) -> Any:
        """Return the first sheet of several rows and columns, which a page of notes is not."""
        fallback = None
        for name in names:
            sheet = sheet_named(name)
            if sheet.height > 1 and sheet.width > 1:
                break
            if sheet.height > (fallback.height if fallback else 0):
                fallback = sheet
        else:
            if fallback is None:
                raise InputError(f"{self.path} is empty.")
            sheet = fallback
        others = [name for name in names if name != sheet.name]
        if any(sheet_named(name).height for name in others):
            text = f"{self.path}: read the sheet {sheet.name!r}. Give --sheet for {listed(others)}."
            self.cautions.append(Finding("sheet", text))
        return sheet


def _column(values: Sequence[Any]) -> pa.Array:
    """Return a column as numbers or as durations if every cell allows, and else as text."""
    if all(type(value) in (float, int) or value == "" for value in values):
        return pa.array([None if value == "" else float(value) for value in values], pa.float64())
    if any(isinstance(value, timedelta) for value in values):
        values = [_as_duration(value) if isinstance(value, time) else value for value in values]
        if all(isinstance(value, timedelta) or is_missing_mark(str(value)) for value in values):
            spans = [value if isinstance(value, timedelta) else None for value in values]
            return pa.array(spans, pa.duration("us"))
    return pa.array([_among_text(value) or None for value in values], pa.string())


def _as_duration(clock: time) -> timedelta:
    """Return the time since midnight."""
    return datetime.combine(date.min, clock) - datetime.min


def _among_text(value: Any) -> str:
    """Return a cell as text in which no decimal point can be taken for a thousands mark."""
    if isinstance(value, ShownNumber):
        return number_text(value.value) + value.unit
    if isinstance(value, timedelta):
        value = value / timedelta(days=1)
    return number_text(value) if isinstance(value, float) else cell_text(value)
