"""What files hold: their tables, and how the reader takes each column."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from lautum.api.from_files.task import settle_task
from lautum.app.controls import Settings
from lautum.app.records import Column, Survey, Table
from lautum.app.work.arguments import reading_of
from lautum.data.detectors.text import is_free_text
from lautum.features.columns import as_text
from lautum.files.chunks import FileReader
from lautum.files.formats.sheet_names import sheet_names
from lautum.files.options import ReadOptions, Selection
from lautum.files.reading import read_tables
from lautum.sources.learned import LearnedSources
from lautum.sources.summary import SourceSummary
from lautum.storage.container import is_saved_file
from lautum.storage.files import read_file
from lautum.support.errors import InputError
from lautum.support.findings import texts
from lautum.support.names import by_name
from lautum.support.progress import progress

_MOST_VALUES = 1000  # to choose from
_EXAMPLES = 3
_EXAMPLE_CHARACTERS = 40


def listed(files: Sequence[str]) -> list[Table]:
    """Return each file's tables. One that cannot be read as it is says why."""
    tables = []
    with progress("Finding the tables", len(files)) as advance:
        for file in files:
            try:
                tables += [_saved(file)] if is_saved_file(file) else _tables(file)
            except InputError as error:
                tables.append(Table(file, problem=str(error)))
            advance(1)
    return tables


def _saved(file: str) -> Table:
    saved = read_file(file)
    contents = saved.contents
    source = contents.parts[0] if isinstance(contents, LearnedSources) else contents
    if isinstance(source, SourceSummary):
        return Table(file, saved=saved.kind.name, label=source.label)
    return Table(file, saved=saved.kind.name, is_model=True)


def _tables(file: str) -> list[Table]:
    sheets: list[str | None] = [*sheet_names(Path(file))] or [None]
    return [_measured(Table(file, sheet, alone=len(sheets) == 1)) for sheet in sheets]


def _measured(table: Table) -> Table:
    try:
        reader = FileReader(table.file, ReadOptions(sheet=table.sheet), Selection(), ())
        rows = sum(map(len, reader.untyped([0])))
    except InputError as error:
        return replace(table, problem=str(error))
    return replace(table, rows=rows, columns=reader.header.names)


def surveyed(tables: Sequence[Table], flags: Settings) -> Survey:
    """Return the first table's columns, read together with the other tables as a fit does."""
    selection = Selection(drop=flags.get("drop", ()), text=flags.get("text", ()))
    sheets = [None if table.alone else table.sheet for table in tables]
    paths = [table.file for table in tables]
    with progress("Reading the rows"):
        read = read_tables(paths, reading_of(flags), selection, sheets=sheets)
    own, *others = read
    columns = {}
    with progress("Looking at the columns", own.frame.shape[1]) as advance:
        for name, cells in own.frame.items():
            elsewhere = [table.frame[name] for table in others if name in table.frame]
            columns[name] = _column(cells, own.schema[name]["kind"], elsewhere)
            advance(1)
    return Survey(
        len(own.frame),
        columns,
        texts(note for table in read for note in table.notes),
        texts(warning for table in read for warning in table.warnings),
    )


def _column(cells: pd.Series, kind: str, elsewhere: Sequence[pd.Series]) -> Column:
    counts = cells.value_counts(sort=False)
    counts = counts[counts > 0]
    name = str(cells.name)
    if kind == "category" and is_free_text(name, as_text(counts.index), len(cells)):
        kind = "text"
    theirs = pd.concat(elsewhere).dropna() if elsewhere else cells[:0]
    labels = pd.concat([cells, theirs]) if len(theirs) else cells
    may_be_label = kind in ("number", "category") and labels.count()
    return Column(
        name,
        kind if labels.count() else "empty",
        examples=[cell_text(value) for value in counts.index[:_EXAMPLES]],
        empty=int(cells.isna().sum()),
        distinct=len(counts),
        values=_values(counts, kind),
        elsewhere=list(_values(theirs.value_counts(sort=False), kind)),
        task=settle_task(labels, None)[0] if may_be_label else None,
    )


def _values(counts: pd.Series, kind: str) -> dict[str, int]:
    """Return the rows of each value, in order, if the values are few and could be codes."""
    if kind in ("date", "text") or len(counts) > _MOST_VALUES:
        return {}
    if kind == "number" and np.any(counts.index % 1) and len(counts) > 20:
        return {}
    names = as_text(counts.index)
    return {names[i]: int(counts.iloc[i]) for i in by_name(names)}


def cell_text(value: object) -> str:
    """Return a cell as short text, with a date's month in letters so that its order shows."""
    if pd.isna(value):
        return ""
    if isinstance(value, date):
        return f"{value.day} {value:%b %Y %H:%M}".removesuffix(" 00:00")
    text = f"{value:.7g}" if isinstance(value, float) and value % 1 else as_text([value])[0]
    return text if len(text) <= _EXAMPLE_CHARACTERS else f"{text[:_EXAMPLE_CHARACTERS]}…"
