"""The text in a frame, read by the command's cell reader, so that it gives what its file does."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from lautum.data.text_columns import MOST_CODES
from lautum.features.categories import MOST_CATEGORIES, is_pseudonym
from lautum.features.columns import Column as ModelColumn
from lautum.features.columns import RowNamer, by_position, factorise, kind_of, typed_column
from lautum.files.cells.bounds import find_bounds
from lautum.files.cells.categories import Spellings
from lautum.files.cells.column import Column, Origin, Role
from lautum.files.cells.conversion import convert
from lautum.files.cells.dialect import Dialect
from lautum.files.cells.numbers import read_numbers
from lautum.files.cells.zones import LOCAL
from lautum.files.missing_values import MissingMarks
from lautum.files.options import ColumnType, ReadOptions, Schema
from lautum.files.source import Block, Source, is_text
from lautum.outcomes.tasks import Task
from lautum.rows import Labels
from lautum.sources.summaries.parts import FramePart
from lautum.support.errors import listed
from lautum.support.findings import Finding
from lautum.support.missing_marks import is_missing_mark
from lautum.support.names import NameIndex, fold

_REMEDY = (
    "Correct it, or convert the column yourself: with pandas.to_numeric or pandas.to_datetime "
    "(errors='coerce' makes such cells missing), or with astype('category') if it holds categories."
)
_REMEDY_AT_PREDICT = "Correct it, or convert the column with pandas.to_numeric or to_datetime."
_RESPELLED = re.compile(r"-?\d+(\.0|,\d\d?)")  # the reader may write these another way
_MIXED = ("mixed", "mixed-integer")
_TRUTHS = {"False": 0.0, "True": 1.0}
_PLURALS = {"number": "numbers", "date": "dates"}


@dataclass(frozen=True)
class ReadFrame:
    frame: pd.DataFrame
    schema: Schema = field(default_factory=dict)  # of the columns that are not plain numbers
    notes: Sequence[Finding] = ()
    warnings: Sequence[Finding] = ()


class _FrameSource(Source):
    """Stands where a file would, to name the cells of a frame."""

    unit = "row"
    typed = True

    def __init__(self, name: str, name_row: RowNamer) -> None:
        self.name = name
        self.options = ReadOptions()
        self.header_line = None
        self._name_row = name_row

    def blocks(self, positions: Sequence[int], rows: int) -> Iterator[Block]:
        raise NotImplementedError

    def where(self, line: int, column: str | None = None) -> str:
        return f"{self.name}, {self._name_row(line)}, column {column!r}"


def read_frame(
    frame: pd.DataFrame, name_row: RowNamer = by_position, categories: Collection[str] = ()
) -> ReadFrame:
    """Return the frame with its text typed by its cells, but for the columns in `categories`."""
    cells = _cells_of(frame, (name for name, dtype in frame.dtypes.items() if _is_read(dtype)))
    index = NameIndex(categories)
    kept = [name for name, texts in cells.items() if index.get(name) or _holds_options(texts)]
    known: Schema = {name: {"kind": "category"} for name in kept if is_text(cells[name])}
    read = _read(frame, cells, known, "request", name_row)
    for name, dtype in frame.dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype) and typed_column(name, frame[name]).order:
            # For `lautum predict`, which would otherwise expect the positions.
            real = [text for text in map(str, dtype.categories) if is_missing_mark(text)]
            read.schema[name] = {"kind": "category", "not_missing": real}
    return read


def part_reader(schema: Schema, task: Task) -> Callable[[FramePart], FramePart]:
    """Return what reads each part of a table by the types that a sample of its rows showed."""
    return partial(_read_part, schema=schema, task=task)


def _read_part(part: FramePart, *, schema: Schema, task: Task) -> FramePart:
    def name_row(row: int) -> str:
        return by_position(part.start + row)

    names = [name for name, dtype in part.frame.dtypes.items() if _is_read(dtype)]
    known: Schema = {name: schema.get(name, {"kind": "category"}) for name in names}
    read = _read(part.frame, _cells_of(part.frame, names), known, "earlier rows", name_row)
    return replace(
        part,
        frame=read.frame,
        labels=labels_read(part.labels, task, name_row),
        exposure=numbers_if_text(part.exposure, "exposure", name_row),
        warnings=read.warnings,
    )


def read_new_rows(frame: pd.DataFrame, schema: Schema, columns: Sequence[ModelColumn]) -> ReadFrame:
    """Return the rows to predict, with the model's `columns` read as its fit read them.

    Any other column, such as the exposure, is read as numbers.
    """
    by_name = {column.name: column for column in columns}
    known: Schema = {}
    numbers = {}
    for name, dtype in frame.dtypes.items():
        column = by_name.get(name) or ModelColumn(name, "number")
        if dtype.kind not in "OUM" or (name not in schema and _is_verbatim(column)):
            continue
        type_ = schema.get(name) or type_of(column)
        # Local times stay as they are, and dates among categories or numbers are not text.
        local = isinstance(dtype, np.dtype) and type_.get("zone") == LOCAL
        if dtype.kind == "M" and (local or type_["kind"] != "date"):
            continue
        known[name] = type_
        if type_["kind"] == "number" and types.infer_dtype(frame[name]) in _MIXED:
            # A float is not parsed as text is, where 1.234 may be over a thousand.
            is_number = [types.is_float(cell) or types.is_integer(cell) for cell in frame[name]]
            numbers[name] = frame[name].where(is_number)
    frame = frame.copy(deep=False)
    for name, values in numbers.items():
        frame[name] = frame[name].mask(values.notna())
    read = _read(frame, _cells_of(frame, known), known, "schema", by_position)
    for name, values in numbers.items():
        read.frame[name] = values.where(values.notna(), read.frame[name].astype(object))
    return read


def type_of(column: ModelColumn) -> ColumnType:
    """Return how to read a column that its fit did not parse, whose categories are verbatim."""
    if column.kind != "category":
        return {"kind": column.kind}
    would_merge = len(set(map(fold, column.categories))) < len(column.categories)
    if would_merge or any(map(_RESPELLED.fullmatch, column.categories)):
        return {"kind": "text"}
    return {"kind": "category", "not_missing": list(filter(is_missing_mark, column.categories))}


def _is_verbatim(column: ModelColumn) -> bool:
    """Return whether reading its cells could lose a category: a blank, or an unnamed "NA"."""
    names = column.categories
    are_all_named = 0 < len(names) < MOST_CATEGORIES and not any(map(is_pseudonym, names))
    can_be_read = are_all_named and all(map(fold, names))
    return bool(column.order) or (column.kind == "category" and not can_be_read)


def labels_read(y: Labels, task: Task, name_row: RowNamer) -> Labels:
    """Return the labels with text read as numbers, in the columns that are declared as numbers."""
    read = {
        column.name: numbers_if_text(values, argument, name_row)
        for column, (argument, values) in zip(task.columns, y.by_argument.items(), strict=False)
        if column.read_as == "number" and column.name in y.columns
    }
    return y.with_columns(**read)


def numbers_if_text(values: Any, name: str, name_row: RowNamer = by_position) -> Any:
    """Return a series of labels, times or exposures as numbers, if it holds them as text."""
    if not isinstance(values, pd.Series) or not _is_read(values.dtype) or values.dtype.kind == "M":
        return values
    frame = values.to_frame(name)
    read = _read(frame, _cells_of(frame, [name]), {}, "cells", name_row, role="label")
    is_number = name in read.schema and read.schema[name]["kind"] == "number"
    return read.frame[name].rename(values.name) if is_number else values


def _is_read(dtype: Any) -> bool:
    """Return whether it may hold text or times, and is not declared to hold categories."""
    if isinstance(dtype, pd.ArrowDtype) and pa.types.is_dictionary(dtype.pyarrow_dtype):
        return False
    return dtype.kind in "OUM" and not isinstance(dtype, pd.CategoricalDtype)


def _cells_of(frame: pd.DataFrame, names: Iterable[str]) -> dict[str, pa.Array]:
    """Return as Arrow's arrays those of the columns that hold text or times."""
    found = {}
    for name in names:
        values = frame[name]
        if values.dtype.kind == "M":
            cells = pa.array(values, from_pandas=True)
            found[name] = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
        elif kind_of(values) == "category" or types.infer_dtype(values) in ("datetime", "date"):
            codes, texts = factorise(values)
            distinct = pa.array([text.encode(errors="replace") for text in texts], pa.string())
            found[name] = distinct.take(pa.array(codes, mask=codes < 0))
    return found


def _holds_options(cells: pa.Array) -> bool:
    """Return whether the text is a few options, such as 2, 4 and "more"."""
    if not is_text(cells):
        return False
    distinct = cells.drop_null().unique()
    if len(distinct) > min(MOST_CODES, len(cells) // 2):
        return False
    numbers = read_numbers(distinct, MissingMarks({"kind": "number"}))
    words = numbers.words & ~find_bounds(distinct, numbers.words, plus=True).rows
    return bool(words.any() and (numbers.values % 1 == 0).any())


def _read(
    frame: pd.DataFrame,
    cells: dict[str, pa.Array],
    known: Schema,
    origin: Origin,
    name_row: RowNamer,
    role: Role = "feature",
) -> ReadFrame:
    """Return the frame with `cells` converted. `origin` is that of the `known` types."""
    if not cells:
        return ReadFrame(frame)
    source = _FrameSource("The labels" if role == "label" else "X", name_row)
    lines = np.arange(len(frame))
    dialect = Dialect(source, Block(pa.table(cells), lines, 0))
    remedy = _REMEDY_AT_PREDICT if origin == "schema" else _REMEDY
    frame = frame.copy(deep=False)
    schema: Schema = {}
    warnings: list[Finding] = []
    for name, texts in cells.items():
        type_: ColumnType = known[name].copy() if name in known else {"kind": "number"}
        whence = origin if name in known else "cells"
        column = Column(name, type_, whence, source, dialect, Spellings(), role, remedy)
        values = pd.Series(convert(column, texts, lines))
        if type_["kind"] == "category" and name not in known:
            truths = values.map(_TRUTHS)
            if 0 < truths.count() == values.count():
                values = truths
                type_["kind"] = "number"
        frame[name] = values.array
        warnings += column.warnings.values()
        if column.settled:
            schema[name] = type_
    return ReadFrame(frame, schema, _notes(cells, schema), warnings)


def _notes(cells: dict[str, pa.Array], schema: Schema) -> list[Finding]:
    notes = []
    for kind, plural in _PLURALS.items():
        names = [name for name in schema if schema[name]["kind"] == kind and is_text(cells[name])]
        if names:
            notes.append(Finding("types", f"Read the text in {listed(names)} as {plural}."))
    return notes
