"""Writing a table a part at a time: as CSV, or as a workbook."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import count
from pathlib import Path

import pandas as pd

from lautum.cli.predict.workbook import workbook_writer
from lautum.cli.shared.csv import csv_header, csv_rows
from lautum.cli.shared.terminal import say
from lautum.support.writing import atomic_write

Write = Callable[[pd.DataFrame], object]


def is_workbook(output: Path | None) -> bool:
    """Return whether the output is a workbook, whose cells have types."""
    return output is not None and output.suffix.lower() == ".xlsx"


def table_writer(output: Path | None) -> AbstractContextManager[Write]:
    """Return a context that gives a function to append rows to a workbook, a CSV file or stdout."""
    return workbook_writer(output) if output and is_workbook(output) else _csv(output)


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
