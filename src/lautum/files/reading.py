"""Reading whole files into typed frames."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lautum.features.columns import as_numbers, order_of, places_in
from lautum.files.cells.categories import to_series
from lautum.files.cells.dates import UNIT
from lautum.files.cells.numbers import read_number
from lautum.files.cells.padded_codes import are_codes
from lautum.files.chunks import FileReader, Sample, Shared, named_failures
from lautum.files.formats.parquet import ParquetSource
from lautum.files.header.names import check_names
from lautum.files.options import ColumnType, Kind, ReadOptions, Schema, Selection
from lautum.files.paths import PathLike, existing
from lautum.files.table import Table
from lautum.support.errors import InputError
from lautum.support.names import quote, shell_word


def read_header(
    path: PathLike, options: ReadOptions | None = None, known: Iterable[str] = ()
) -> list[str]:
    """Return a file's column names, spelled like the `known` ones that they match.

    Only the start of the file is read.
    """
    return FileReader(path, options or ReadOptions(), Selection(), known).header.names


def cell_count(path: PathLike, options: ReadOptions | None = None) -> float:
    """Return the number of cells in a file: exact for Parquet, else guessed from its size."""
    file = existing(path)
    if file.suffix.lower() == ".parquet" and file.is_file():
        source = ParquetSource(file, options or ReadOptions(), ())
        return sum(source.group_rows) * len(source.header)
    return file.stat().st_size / (1.5 if file.suffix.lower() == ".gz" else 5)


def read_table(
    path: PathLike,
    options: ReadOptions | None = None,
    selection: Selection | None = None,
    *,
    schema: Schema | None = None,
) -> Table:
    """Return one file's table. See `read_tables`."""
    return read_tables([path], options, selection, schema=schema)[0]


def read_tables(
    paths: Sequence[PathLike],
    options: ReadOptions | None = None,
    selection: Selection | None = None,
    *,
    schema: Schema | None = None,
    sheets: Sequence[str | None] = (),
    samples: Sequence[Sample] = (),
) -> list[Table]:
    """Return a table for each file, with names, categories and types that agree.

    Spellings are those of the earliest file. A column in `schema` takes its name and type from
    there; any other is typed by its cells. Each frame has its own file's columns, in the order in
    which they were first met. Whole numbers are int64 if no file has a missing value or a fraction
    in the column, and float64 otherwise. `sheets` has one for each path, in place of that of the
    options, and so has `samples`, if only some rows are wanted.
    """
    options = options or ReadOptions()
    read = partial(_read_tables, paths, options, selection or Selection(), schema, sheets, samples)
    tables, types, padded = read({})
    # Only a later file may show that NA, beside EU, or -, beside +, is a category.
    late = {
        name: types[name]
        for table in tables
        for name, own in table.schema.items()
        if name in types
        and own.get("not_missing") != types[name].get("not_missing")
        and table.frame[name].hasnans
    }
    late |= _padded_types(tables, types, padded)
    if late:
        tables, types, _ = read(late)
    order = dict.fromkeys([*(schema or ()), *(name for table in tables for name in table.frame)])
    with named_failures(", ".join(map(str, paths))):
        return _in_agreement(tables, types, list(order))


def open_files(
    paths: Sequence[PathLike],
    options: ReadOptions,
    selection: Selection,
    *,
    known: Iterable[str] = (),
    sheets: Sequence[str | None] = (),
) -> list[FileReader]:
    """Return a reader for each file, with names that agree and have been checked."""
    names = dict.fromkeys(known)
    readers = []
    for path, sheet in zip(paths, sheets or [options.sheet] * len(paths), strict=True):
        readers.append(FileReader(path, replace(options, sheet=sheet), selection, names))
        names |= dict.fromkeys(readers[-1].header.names)
        if sheets and sheet is not None:
            source = readers[-1].source
            source.name = f"{source.name}, {source.form}"
            source.form = "workbook"
    check_names([reader.header for reader in readers], selection, options)
    return readers


def _read_tables(
    paths: Sequence[PathLike],
    options: ReadOptions,
    selection: Selection,
    schema: Schema | None,
    sheets: Sequence[str | None],
    samples: Sequence[Sample],
    learned: Schema,
) -> tuple[list[Table], Schema, set[str]]:
    """Return each file's table, the types that they settled, and the zero-padded columns.

    The types begin as those `learned`.
    """
    shared = Shared(schema, streamed=False)
    readers = open_files(paths, options, selection, known=shared.types, sheets=sheets)
    shared.types |= learned
    for reader, sample in zip(readers, samples, strict=False):
        reader.sample = sample

    tables: list[Table] = []
    for reader in readers:
        chunks = list(reader.chunks(shared, None))
        if not chunks:
            raise reader.no_rows()
        _refuse_numbers_for_categories(chunks[0], reader, tables)
        shared.types |= {
            column.name: column.type for column in reader.columns.values() if column.settled
        }
        notes = reader.notes(whole=True)
        tables.append(replace(chunks[0], notes=notes, warnings=reader.warnings))
    columns = [column for reader in readers for column in reader.columns.values()]
    return tables, shared.types, {column.name for column in columns if column.padded}


def _padded_types(tables: list[Table], types: Schema, padded: set[str]) -> Schema:
    """Return the types of the `padded` columns that all the files settle unlike the first."""
    changed: Schema = {}
    for name in padded.intersection(types):
        cells = pd.concat([table.frame[name] for table in tables if name in table.frame]).dropna()
        values = as_numbers(cells)
        kind: Kind = "category" if are_codes(name, values) else "number"
        if kind != types[name]["kind"] and np.isfinite(values).all():
            changed[name] = types[name] | {"kind": kind}
    return changed


def _refuse_numbers_for_categories(table: Table, reader: FileReader, earlier: list[Table]) -> None:
    """Refuse a column of numbers, such as 1 and 0, where an earlier file has male and female."""
    requested = reader.requested_types()
    for column in reader.columns.values():
        name = column.name
        if (
            column.origin != "earlier rows"
            or column.type["kind"] != "category"
            or name in requested
        ):
            continue
        cells = table.frame[name].dropna()
        distinct = cells.unique()
        if cells.empty or not all(map(read_number, distinct)):
            continue
        others = [other for other in earlier if name in other.frame]
        worded = any(not all(map(read_number, one.frame[name].dropna().unique())) for one in others)
        if worded and not any(other.frame[name].isin(distinct).any() for other in others):
            raise InputError(
                f"{table.where(cells.index[0])}, column {name!r}: {quote(cells.iloc[0])} is a "
                f"number, but in {others[-1].path} the column holds words. Code them alike, or "
                f"give --categorical {shell_word(name)} to read both as categories."
            )


def _in_agreement(tables: list[Table], settled: Schema, order: list[str]) -> list[Table]:
    """Return the tables with their columns in `order`, and each column of one type in all."""
    # A column that is empty everywhere tells a model nothing, so nothing in it can matter later.
    empty: ColumnType = {"kind": "number", "words_are_missing": True}
    columns = [{name: series.array for name, series in table.frame.items()} for table in tables]
    for name in order:
        holders = [values for values in columns if name in values]
        kind = settled.get(name, empty)["kind"]
        whole = kind == "number" and all(_is_whole(np.asarray(values[name])) for values in holders)
        if kind == "category":
            _share_order(holders, name)
        for values in holders:
            cells = values.pop(name)
            if kind == "number":
                cells = np.asarray(cells, np.int64 if whole else np.float64)
            elif cells.dtype.kind == "f":  # empty in this file
                nothing = pa.nulls(len(cells), pa.string())
                cells = np.full(len(cells), "NaT", UNIT) if kind == "date" else to_series(nothing)
            values[name] = cells
    return [
        replace(
            table,
            frame=pd.DataFrame(values, index=table.frame.index),
            schema={name: settled.get(name, empty).copy() for name in values},
        )
        for table, values in zip(tables, columns, strict=True)
    ]


def _share_order(holders: list[dict[str, Any]], name: str) -> None:
    """Give every file's column the order of one file's categories, if that has all their values."""
    every = [values[name] for values in holders]
    orders = [cells.dtype for cells in every if isinstance(cells.dtype, pd.CategoricalDtype)]
    for order in sorted(orders, key=lambda dtype: -len(dtype.categories)):
        places = [places_in(pd.Series(cells), order_of(order)) for cells in every]
        if all((np.isnan(a) == pd.isna(b)).all() for a, b in zip(places, every, strict=True)):
            for values, found in zip(holders, places, strict=True):
                codes = np.nan_to_num(found, nan=-1).astype(int)
                values[name] = pd.Categorical.from_codes(codes, dtype=order)
            return


def _is_whole(values: np.ndarray) -> bool:
    """Return whether all the values are whole numbers that a float holds exactly."""
    return bool(np.all((values == np.rint(values)) & (np.abs(values) <= 2**53)))
