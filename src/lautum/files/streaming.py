"""Reading a file, or a folder of files, a chunk at a time."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from lautum.files.chunks import FileReader, Shared
from lautum.files.copies import CellForm
from lautum.files.formats import open_source
from lautum.files.formats.parquet import ParquetSource
from lautum.files.header.names import check_names
from lautum.files.options import ReadOptions, Schema, Selection
from lautum.files.partitions import FolderFile, folder_files
from lautum.files.paths import PathLike, existing
from lautum.files.source import Heading, Source
from lautum.files.table import Table
from lautum.support.errors import InputError, listed
from lautum.support.findings import Finding
from lautum.support.names import find_column

_CHUNK_ROWS = 2**15
_CHUNK_CELLS = 2**21


@dataclass(frozen=True)
class Piece:
    """A share of a stream that can be read by itself, as by another process."""

    file: int  # its position in the stream's `files`
    size: float
    groups: range | None = None  # some row groups of a Parquet file; None for the whole file


class TableStream:
    """Typed chunks in bounded memory. Each loop over the stream reads the files again.

    Columns outside `schema` are typed by the first chunk, and a later cell that does not fit is
    refused by its line. Every chunk has the same columns and types, with numbers as float64.
    The chunks' `size` adds up to `total_size`. Each file of a folder needs the first's columns.
    """

    def __init__(
        self,
        path: PathLike,
        options: ReadOptions | None = None,
        selection: Selection | None = None,
        *,
        schema: Schema | None = None,
        chunk_rows: int | None = None,
    ) -> None:
        self.path = existing(path)
        files = folder_files(path)
        self.files = [file.path for file in files]
        self._partitions = [file.partition for file in files]
        self._options = options or ReadOptions()
        self._selection = selection or Selection()
        self._shared = Shared(schema, streamed=True)
        self.rows = 0  # read so far in the latest loop
        reader, first = self._settle(files, chunk_rows)
        self._first_file = reader.source.path
        self._first_names = reader.header.names
        # The loops will repeat the rest, but not what only typing a column brings to light.
        self._first_warnings = reader.column_warnings(kinds=("code", "unread", "twin", "percent"))
        self.schema = first.schema
        self._shared.types = self.schema
        self.kept_columns: list[str] = list(first.kept.columns)
        self.heading = self._heading(reader.source)
        self.notes = reader.notes(whole=False)
        self.warnings: list[Finding] = []  # complete once a loop has ended
        self.total_size = sum(existing(file).stat().st_size for file in self.files)

    def _settle(self, files: list[FolderFile], chunk_rows: int | None) -> tuple[FileReader, Table]:
        """Return the reader and first chunk of the first file with rows, which set the types."""
        # A partition without a value cannot show its column's type.
        for file in sorted(files, key=lambda f: sum(v.null_count for v in f.partition.values())):
            reader = FileReader(file, self._options, self._selection, self._shared.types)
            check_names([reader.header], self._selection, self._options)
            width = max(len(reader.header.names), 1)
            usual_rows = max(min(_CHUNK_ROWS, _CHUNK_CELLS // width), 256)
            self._chunk_rows = chunk_rows or usual_rows
            with closing(reader.chunks(self._shared, max(self._chunk_rows, usual_rows))) as chunks:
                for first in chunks:
                    return reader, first
        raise reader.no_rows()

    def _heading(self, source: Source) -> Heading:
        """Return the heading of the kept columns: the file's own, if all of them are kept."""
        if not self._selection.keep_all:
            return Heading(self.kept_columns)
        own = source.heading()
        if source.header_line is None and not source.typed:
            return own._replace(names=self.kept_columns)
        return own._replace(names=[*own.names, *source.partition])

    def column(self, name: str) -> str:
        """Return the chunks' name for the column that the user calls `name`."""
        return find_column(name, self.schema, where=self.path)

    def __iter__(self) -> Iterator[Table]:
        return self.chunks()

    def chunks(self, *, form: CellForm = "text") -> Iterator[Table]:
        """Yield every chunk. Its kept columns are in that `form`."""
        self.rows = 0
        self.warnings = []
        for piece in self.pieces():
            for chunk in self.read(piece, self.warnings, form=form):
                self.rows += len(chunk.frame)
                yield chunk

    def pieces(self, most_rows: int | None = None) -> list[Piece]:
        """Return a piece for each file.

        `most_rows` cuts a Parquet file further, between row groups.
        """
        pieces = []
        for i, file in enumerate(self.files):
            size = existing(file).stat().st_size
            source = open_source(file, self._options, self._first_names) if most_rows else None
            if not (most_rows and isinstance(source, ParquetSource) and sum(source.group_rows)):
                pieces.append(Piece(i, size))
                continue
            rows = source.group_rows
            step = max(most_rows // max(rows), 1)
            for start in range(0, len(rows), step):
                groups = range(start, min(start + step, len(rows)))
                pieces.append(Piece(i, size * sum(rows[start : groups.stop]) / sum(rows), groups))
        return pieces

    def read(
        self,
        piece: Piece,
        warnings: list[Finding],
        only: Sequence[str] = (),
        *,
        form: CellForm = "text",
    ) -> Iterator[Table]:
        """Yield one piece's chunks, with every column or `only` some, and add to `warnings`."""
        columns = list(only or self.schema)
        file = self.files[piece.file]
        keep = () if self._selection.keep_all else self.kept_columns
        selection = replace(self._selection, only=columns, drop=(), keep=keep)
        in_folder = FolderFile(file, self._partitions[piece.file])
        reader = FileReader(in_folder, self._options, selection, self._first_names)
        if piece.groups is not None and isinstance(reader.source, ParquetSource):
            reader.source.groups = piece.groups
        if piece.file == 0:
            warnings += self._first_warnings
        self._compare_with_first(file, reader.header.names, warnings)
        for chunk in reader.chunks(self._shared, self._chunk_rows, form=form):
            if list(chunk.kept) != self.kept_columns:
                chunk = replace(chunk, kept=chunk.kept[self.kept_columns])
            in_order = list(chunk.schema) == columns
            yield chunk if in_order else replace(chunk, frame=chunk.frame[columns])
        warnings += reader.warnings
        if not reader.rows and piece.groups is None:
            warnings.append(Finding("no rows", str(reader.no_rows())))

    def where(self, file: int, line: int) -> str:
        """Return a row's place for a message, given its file's position and its line."""
        return open_source(self.files[file], self._options, self._first_names).where(line)

    def _compare_with_first(self, file: Path, names: list[str], warnings: list[Finding]) -> None:
        """Refuse a file that lacks a column of the first file, and warn of extra columns."""
        here = set(names)
        first = set(self._first_names)
        if absent := [name for name in (*self.schema, *self.kept_columns) if name not in here]:
            raise InputError(
                f"{file} lacks {listed(absent)}, which {self._first_file} has. "
                "Every file of a folder needs the same columns: mend it, or move it out."
            )
        extra = [name for name in names if name not in first]
        if extra and self._selection.keep_all:
            raise InputError(
                f"{file} has {listed(extra)}, which {self._first_file} lacks. For --keep-all, "
                "every file of a folder needs the same columns: mend it, or move it out."
            )
        if extra and self._selection.only is None:
            text = f"{file}: left out {listed(extra)}, which {self._first_file} lacks."
            warnings.append(Finding("extra columns", text))
