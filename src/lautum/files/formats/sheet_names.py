"""The sheets of a workbook that hold something."""

from pathlib import Path

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from lautum.files.formats.open_document import is_open_document, measured_sheets
from lautum.files.formats.sheet_limits import check_workbook_size
from lautum.files.formats.workbook import WORKBOOK_START, refusing_damage


def sheet_names(path: Path) -> list[str]:
    """Return the visible sheets that are not empty; none for a file that is no workbook."""
    with path.open("rb") as file:
        if file.read(len(WORKBOOK_START)) != WORKBOOK_START:
            return []
    with refusing_damage(path):
        if is_open_document(path):
            measured_sheets(path)
        else:
            check_workbook_size(path)
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        names = [
            sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
        return [
            name
            for name in names
            if len(names) == 1 or workbook.get_sheet_by_name(name, load_merged_cells=False).height
        ]
