"""Writing a workbook in which numbers and dates keep their type, and text is never a formula."""

import io
import math
import tempfile
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from lautum.files.source import Heading, ShownNumber
from lautum.support.errors import InputError
from lautum.support.writing import atomic_write

_OPTIONS = {"constant_memory": True, "remove_timezone": True, "use_zip64": True}
_MOST_DIGITS = 15  # the significant digits that a spreadsheet keeps
_MOST_FROZEN = 10  # rows; more would fill the window
_FIRST_DAY = (1900, 3)  # (year, month); spreadsheets disagree about earlier dates


@contextmanager
def workbook_writer(output: Path) -> Iterator[Callable[[pd.DataFrame, Heading], None]]:
    """Yield a function that adds a table's rows. The file is written when the block ends."""
    # Zipped in memory, since XlsxWriter leaves its archive open if writing to a file fails.
    packed = io.BytesIO()
    with atomic_write(output) as file, tempfile.TemporaryDirectory() as scratch:
        try:
            with xlsxwriter.Workbook(packed, _OPTIONS | {"tmpdir": scratch}) as book:
                yield _Sheet(book, output).write
        except FileCreateError as error:
            cause = error.args[0]  # an OSError, which is reported as for any output
            traceback.clear_frames(cause.__traceback__)  # closes the archive before its buffer
            raise cause from None
        file.write(packed.getvalue())


class _Sheet:
    def __init__(self, book: Any, output: Path) -> None:
        self._output = output
        self._style = cache(lambda code: book.add_format({"num_format": code}))
        self._sheet = book.add_worksheet("predictions")
        self._sheet.add_write_handler(str, type(self._sheet).write_string)
        self._rows = 0

    def write(self, table: pd.DataFrame, heading: Heading) -> None:
        if not self._rows:
            self._sheet.set_column(0, table.shape[1] - 1, 18)
            for top in (*heading.above, heading.names):
                self._write_row([None if cell == "" else cell for cell in top])
            if len(heading.above) < _MOST_FROZEN:
                self._sheet.freeze_panes(self._rows, 0)
        for cells in table.astype(object).where(table.notna(), None).to_numpy().tolist():
            self._write_row(cells)

    def _write_row(self, cells: list[object]) -> None:
        for column, cell in enumerate(cells):
            value, code = _value_and_format(cell)
            if self._sheet.write(self._rows, column, value, code and self._style(code)):
                raise InputError(
                    f"Row {self._rows:,} does not fit in {self._output}: a sheet holds 1,048,576 "
                    "rows, and a cell 32,767 characters. "
                    f"Give --output {self._output.with_suffix('.csv')}."
                )
        self._rows += 1


def _value_and_format(cell: object) -> tuple[object, str | None]:
    """Return what to write, and its number format. What a sheet cannot hold becomes text."""
    if cell is None:
        return None, "General"  # without a format, an empty row at the end would not be written
    if isinstance(cell, float):
        return (cell if math.isfinite(cell) else str(cell)), None
    if isinstance(cell, int | Decimal):
        return (cell if abs(cell) < 10**_MOST_DIGITS else str(cell)), None
    if isinstance(cell, ShownNumber):
        digits = "0" if cell.value.is_integer() else "0.00"
        if cell.unit == "%":
            return Decimal(repr(cell.value)).scaleb(-2), f"{digits}%"
        return cell.value, f'"{cell.unit}"#,##{digits}'
    if isinstance(cell, date) and (cell.year, cell.month) >= _FIRST_DAY:
        timed = isinstance(cell, datetime) and cell.time() != time()
        return cell, "yyyy-mm-dd hh:mm:ss" if timed else "yyyy-mm-dd"
    if isinstance(cell, time):
        return cell, "hh:mm:ss"
    if isinstance(cell, timedelta):
        return cell / timedelta(days=1), "[h]:mm:ss"
    return str(cell).removesuffix(" 00:00:00") if isinstance(cell, date) else str(cell), None
