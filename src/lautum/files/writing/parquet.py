"""Writing Parquet, in which each column keeps its type."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from lautum.files.cells.categories import cell_text
from lautum.files.source import Heading
from lautum.support.errors import InputError
from lautum.support.writing import atomic_write


@contextmanager
def parquet_writer(output: Path) -> Iterator[Callable[[pd.DataFrame, Heading], None]]:
    """Yield a function that adds a table's rows. The first table sets the columns' types."""
    writer = None
    with atomic_write(output) as file, ExitStack() as stack:

        def write(table: pd.DataFrame, heading: Heading) -> None:
            nonlocal writer
            columns = [_column(series) for _, series in table.items()]
            if writer is None:
                fields = zip(_names(table, heading), (one.type for one in columns), strict=True)
                schema = pa.schema(fields, heading.metadata)
                writer = stack.enter_context(pyarrow.parquet.ParquetWriter(file, schema))
            each = zip(columns, writer.schema, strict=True)
            columns = [_cast(column, field, output) for column, field in each]
            writer.write_table(pa.table(columns, schema=writer.schema))

        yield write


def _column(series: pd.Series) -> pa.Array:
    """Return a series in Arrow's types. One that is empty and has no type is text."""
    column = pa.array(series)
    return column.cast(pa.string()) if series.dtype == object and not series.count() else column


def _names(table: pd.DataFrame, heading: Heading) -> list[str]:
    """Return the names as they were written, unless one is empty or repeats."""
    written = list(map(cell_text, heading.names))
    counts = Counter(written)
    each = zip(written, table.columns, strict=True)
    return [name if name and counts[name] == 1 else distinct for name, distinct in each]


def _cast(column: pa.Array, field: pa.Field, output: Path) -> pa.Array:
    """Return a later file's column in the type of the first file's, or refuse it."""
    try:
        return column if column.type == field.type else column.cast(field.type)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InputError(
            f"Column {field.name!r} holds {field.type} in one file and {column.type} in another, "
            f"and Parquet takes one type. Give --output {output.with_suffix('.xlsx')}."
        ) from error
