"""Writing a table a part at a time, with a file for each format."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

import pandas as pd

from lautum.files.copies import CellForm
from lautum.files.source import Heading
from lautum.files.writing.csv import csv_writer
from lautum.files.writing.parquet import parquet_writer
from lautum.files.writing.workbook import workbook_writer

Output = Path | Callable[[bytes], object]  # a file, or what takes the bytes of CSV
Write = Callable[[pd.DataFrame, Heading], object]  # the first part's heading is written
_FORMS: dict[str, CellForm] = {".xlsx": "values", ".parquet": "columns"}


def cell_form(output: Output) -> CellForm:
    """Return the form in which this output takes copied cells."""
    return _FORMS.get(output.suffix.lower(), "text") if isinstance(output, Path) else "text"


def table_writer(output: Output) -> AbstractContextManager[Write]:
    """Return a context that gives a function to append rows. A file's ending sets its format."""
    form = cell_form(output)
    if form == "text":
        return csv_writer(output)
    assert isinstance(output, Path)
    return workbook_writer(output) if form == "values" else parquet_writer(output)
