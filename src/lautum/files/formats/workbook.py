"""One sheet of an .xlsx workbook, measured before it is loaded."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from lautum.files.cells.categories import cell_text
from lautum.files.formats.sheet_limits import check_workbook_size
from lautum.files.header.layout import Row, find_layout
from lautum.files.options import ReadOptions
from lautum.files.source import Block, Source
from lautum.support.errors import InputError, listed, nearest
from lautum.support.findings import Finding
from lautum.support.names import NameIndex

_DAMAGE = (
    *(CalamineError, zipfile.BadZipFile, zlib.error),
    *(EOFError, OSError, RuntimeError, ValueError, OverflowError),
)


class WorkbookSource(Source):
    unit = "row"

    def __init__(self, path: Path, options: ReadOptions, expected: Sequence[str]) -> None:
        super().__init__(path, options, expected)
        self._rows = self._load()
        rows = (
            Row(line, cells, line)
            for line, values in enumerate(self._rows, 1)
            if line >= (options.header_line or 0)
            and "".join(cells := [cell_text(value) for value in values]).strip()
        )
        find_layout(rows, self)

    def blocks(self, positions: Sequence[int], rows: int) -> Iterator[Block]:
        above = self.last_line_above
        if body := self._rows[above:]:
            columns = {str(i): _column(values) for i, values in enumerate(zip(*body, strict=True))}
            lines = np.arange(above + 1, above + len(body) + 1)
            yield self.check_lengths(Block(pa.table(columns), lines, self.size))

    def _load(self) -> list[list[Any]]:
        try:
            check_workbook_size(self.path)
            with self.path.open("rb") as file:
                return self._chosen_sheet(CalamineWorkbook.from_filelike(file))
        except BaseException as error:
            panic = type(error).__name__ == "PanicException"  # Rust's, which cannot be imported
            if isinstance(error, InputError) or not (panic or isinstance(error, _DAMAGE)):
                raise
            raise InputError(
                f"{self.path} is a damaged or incomplete workbook ({str(error)[:200]!r}). "
                "Save it again, or get a new copy."
            ) from error

    def _chosen_sheet(self, workbook: Any) -> list[list[Any]]:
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
            sheet = workbook.get_sheet_by_name(name)
        else:
            visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
            sheet = self._first_table(workbook, visible)
        self.form = f"sheet {sheet.name!r}"
        return list(sheet.to_python(skip_empty_area=False)) if sheet.height else []

    def _first_table(self, workbook: Any, names: list[str]) -> Any:
        """The first sheet of several rows and columns, which a page of notes is not."""
        fallback = None
        for name in names:
            sheet = workbook.get_sheet_by_name(name)
            if sheet.height > 1 and sheet.width > 1:
                break
            if sheet.height > (fallback.height if fallback else 0):
                fallback = sheet
        else:
            if fallback is None:
                raise InputError(f"{self.path} is empty.")
            sheet = fallback
        others = [name for name in names if name != sheet.name]
        if any(workbook.get_sheet_by_name(name).height for name in others):
            text = f"{self.path}: read the sheet {sheet.name!r}. Give --sheet for {listed(others)}."
            self.cautions.append(Finding("sheet", text))
        return sheet


def _column(values: Sequence[Any]) -> pa.Array:
    if all(type(value) in (float, int) or value == "" for value in values):
        return pa.array([None if value == "" else float(value) for value in values], pa.float64())
    return pa.array([_among_text(value) or None for value in values], pa.string())


def _among_text(value: Any) -> str:
    text = cell_text(value)
    # The sheet stores this as a number, so it must not be taken for thousands.
    doubtful = isinstance(value, float) and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text)
    return text + "0" if doubtful else text
