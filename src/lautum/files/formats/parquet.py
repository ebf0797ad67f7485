"""Parquet, read a batch at a time however large its row groups are."""

import base64
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from lautum.files.options import ReadOptions
from lautum.files.source import Block, Heading, Lines, Source, is_text, too_large
from lautum.support.errors import InputError
from lautum.support.limits import MAX_ARCHIVE_BYTES, MAX_CELLS, MAX_PACKING_RATIO

_BUFFER_BYTES = 2**16
_CODED_BYTES = 2**22
_NEVER_CODED = {"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"}  # Arrow cannot read these as codes
_TOO_TIGHT = ", and is packed tighter than any real table. Split it into smaller files."


class ParquetSource(Source):
    """An open Parquet file, of which `groups` are the row groups to read."""

    form = "Parquet"
    unit = "row"
    typed = True

    def __init__(self, path: Path, options: ReadOptions, expected: Sequence[str]) -> None:
        super().__init__(path, options, expected)
        with self._open() as file:
            self.check_width(file.metadata.num_columns)
            self._schema = file.schema_arrow
            self._stored_names: list[str] = file.schema_arrow.names
            self._rows: int = file.metadata.num_rows
            groups = [file.metadata.row_group(group) for group in range(file.num_row_groups)]
            self._coded = _coded_texts(file.schema_arrow, groups)
            self._categories = _categories(file)
            self._periods = _periods(file.schema_arrow)
            self.group_rows: list[int] = [group.num_rows for group in groups]
            self.groups = range(len(groups))  # those to read
            unpacked = sum(group.total_byte_size for group in groups)
        if unpacked > max(MAX_ARCHIVE_BYTES, MAX_PACKING_RATIO * self.size):
            raise too_large(self.path, MAX_ARCHIVE_BYTES, _TOO_TIGHT)
        self.header = [
            "" if name.startswith("__index_level_") else " ".join(name.split())
            for name in self._stored_names
        ]

    @contextmanager
    def _open(self, coded: Sequence[str] = ()) -> Iterator[pyarrow.parquet.ParquetFile]:
        """Yield Arrow's file, which reads the `coded` columns as dictionaries. Refuse damage."""
        try:
            with pyarrow.parquet.ParquetFile(
                self.path,
                read_dictionary=list(coded),
                coerce_int96_timestamp_unit="us",  # nanoseconds wrap round after 2262
                pre_buffer=False,
                buffer_size=_BUFFER_BYTES,
                page_checksum_verification=True,
            ) as file:
                yield file
        except MemoryError:
            raise
        except InputError:
            raise
        except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
            reason = " ".join(str(error).split())[:200]
            raise InputError(
                f"{self.path} is damaged, incomplete or not a Parquet file ({reason!r}). "
                "Get a new copy."
            ) from error

    def check_fits_in_memory(self) -> None:
        if self._rows * len(self.header) > MAX_CELLS:
            raise self.too_many_cells()

    def blocks(self, positions: Sequence[int], rows: int) -> Iterator[Block]:
        names = [self._stored_names[position] for position in positions]
        # Arrow picks columns by name, which is unsafe if one repeats or is another's prefix.
        by_name = len(set(self._stored_names)) == len(self._stored_names) and not any(
            "." in name for name in self._stored_names
        )
        by_name &= not self.copies_all
        done = sum(self.group_rows[: self.groups.start])
        end = self._rows - sum(self.group_rows[self.groups.stop :])
        with self._open(self._coded) as file:
            for batch in file.iter_batches(
                rows, list(self.groups), columns=names if by_name else None, use_threads=False
            ):
                lines = np.arange(done + 1, done + len(batch) + 1)
                copies = self._copies(batch, lines) if self.copies_all else {}
                batch = batch.select(names if by_name else list(positions))
                batch.validate(full=True)
                columns = [
                    self._spelled_out(self._as_written(column, name), name, lines)
                    for column, name in zip(batch.columns, names, strict=True)
                ]
                cells = pa.table(dict(zip(map(str, positions), columns, strict=True)) | copies)
                done += len(batch)
                size = self.size * len(batch) / max(self._rows, 1)
                yield self.check_lengths(Block(cells, lines, size))
            if done != end:
                raise pa.ArrowInvalid(f"it holds {done} of its {self._rows} rows")

    def _copies(self, batch: pa.RecordBatch, lines: Lines) -> dict[str, pa.Array]:
        """Return every column in its stored type, under the name that `typed_column` reads."""
        batch.validate(full=True)
        return {
            f"copy {position}": self._spelled_out(column, field.name, lines).cast(field.type)
            for position, (column, field) in enumerate(zip(batch, self._schema, strict=True))
        }

    def typed_column(self, block: Block, position: int) -> pa.Array:
        return block.cells.column(f"copy {position}").chunk(0)

    def copy_of(self, block: Block, position: int) -> pa.Array:
        return self._as_written(self.typed_column(block, position), self._stored_names[position])

    def heading(self) -> Heading:
        return Heading(self._stored_names, metadata=self._schema.metadata)

    def _as_written(self, column: pa.Array, name: str) -> pa.Array:
        """Return a column in the type that its writer noted, where Parquet lacks that type."""
        if name in self._periods:
            periods = pd.api.types.pandas_dtype(self._periods[name]).__from_arrow__(column)
            return pa.array(
                np.asarray(periods.asfreq("us", "start").asi8).view("datetime64[us]"),
                from_pandas=True,
            )
        if isinstance(column, pa.ExtensionArray):
            if column.type.extension_name == "arrow.uuid":
                return pa.array([value and str(value) for value in column.to_pylist()], pa.string())
            column = column.storage
        return column.dictionary_encode() if name in self._categories else column

    def _spelled_out(self, column: pa.Array, name: str, lines: Lines) -> pa.Array:
        """Return a column as plain text if we asked for its dictionary, and else as it is.

        Text that is stored once for many rows is measured before it is copied into each.
        """
        if not (pa.types.is_dictionary(column.type) and is_text(column.dictionary)):
            return column
        lengths = pc.utf8_length(column.dictionary).take(column.indices)
        self.refuse_long(lengths, lines)
        if (pc.sum(lengths).as_py() or 0) > MAX_ARCHIVE_BYTES:
            raise too_large(self.path, MAX_ARCHIVE_BYTES, _TOO_TIGHT)
        return column.dictionary_decode() if name in self._coded else column


def _categories(file: pyarrow.parquet.ParquetFile) -> set[str]:
    """Return the names of the categorical columns. Arrow restores only those of text."""
    written = (file.metadata.metadata or {}).get(b"ARROW:schema")
    fields = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(written))) if written else ()
    return {field.name for field in fields if pa.types.is_dictionary(field.type)}


def _periods(schema: pa.Schema) -> dict[str, str]:
    """Return the pandas type of each column of periods, by its name."""
    columns = (schema.pandas_metadata or {}).get("columns", ())
    types = {column.get("field_name"): str(column.get("numpy_type")) for column in columns}
    return {name: type_ for name, type_ in types.items() if type_.startswith("period[")}


def _coded_texts(schema: pa.Schema, groups: Sequence[Any]) -> list[str]:
    """Return the names of the text columns that are small enough to read as dictionaries."""
    texts = {field.name for field in schema if field.type in (pa.string(), pa.large_string())}
    for group in groups if texts else ():
        chunks = (group.column(position) for position in range(group.num_columns))
        texts -= {
            chunk.path_in_schema
            for chunk in chunks
            if chunk.total_uncompressed_size > _CODED_BYTES
            or _NEVER_CODED.intersection(chunk.encodings)
        }
    return sorted(texts) if len(set(schema.names)) == len(schema.names) else []
