"""Writing a table a part at a time: as CSV, or as a workbook in which text is never a formula."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import count
from pathlib import Path

import pandas as pd
import xlsxwriter

from lautum.cli.shared.csv import csv_header, csv_rows
from lautum.cli.shared.terminal import say
from lautum.support.errors import InputError
from lautum.support.writing import atomic_write

Write = Callable[[pd.DataFrame], object]


def table_writer(output: Path | None) -> AbstractContextManager[Write]:
    return _workbook(output) if output and output.suffix.lower() == ".xlsx" else _csv(output)


@contextmanager
def _csv(output: Path | None) -> Iterator[Write]:
    parts = count()

    def lines(table: pd.DataFrame) -> bytes:
        return (b"" if next(parts) else csv_header(table)) + csv_rows(table)

    if output is not None:
        with atomic_write(output) as file:
            yield lambda table: file.write(lines(table))
    elif sys.stdout.isatty():
        yield lambda table: say(lines(table).decode().removesuffix("\n"))
    else:
        yield lambda table: sys.stdout.buffer.write(lines(table))
        sys.stdout.buffer.flush()


@contextmanager
def _workbook(output: Path) -> Iterator[Write]:
    with (
        atomic_write(output) as file,
        tempfile.TemporaryDirectory() as scratch,
        xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": scratch}) as book,
    ):
        sheet, lines = book.add_worksheet("predictions"), count()
        sheet.add_write_handler(str, type(sheet).write_string)
        sheet.freeze_panes(1, 0)

        def write(table: pd.DataFrame) -> None:
            rows = table.astype(object).where(table.notna(), None).to_numpy().tolist()
            if sheet.dim_rowmax is None:
                sheet.set_column(0, table.shape[1] - 1, 16)
                rows.insert(0, list(map(str, table.columns)))
            for cells in rows:
                if sheet.write_row(line := next(lines), 0, cells):
                    raise InputError(
                        f"Row {line:,} does not fit in {output}: a sheet holds 1,048,576 rows, and "
                        f"a cell 32,767 characters. Give --output {output.with_suffix('.csv')}."
                    )

        yield write
