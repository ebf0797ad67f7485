"""One file from its cells to typed chunks. Reading whole and streaming both go through here."""

from collections import defaultdict
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from lautum.data.detectors.text import is_free_text
from lautum.files.cells.categories import Spellings
from lautum.files.cells.column import Column, Origin, Role
from lautum.files.cells.conversion import convert
from lautum.files.cells.dialect import Dialect
from lautum.files.copies import CellForm
from lautum.files.formats import open_source
from lautum.files.header.names import Header
from lautum.files.header.stray_rows import data_rows, in_chunks
from lautum.files.kept import KeptColumns
from lautum.files.options import ColumnType, ReadOptions, Schema, Selection
from lautum.files.paths import PathLike, unreadable
from lautum.files.source import Block
from lautum.files.table import Table
from lautum.support.errors import InputError, listed
from lautum.support.findings import Cell, Finding
from lautum.support.limits import MAX_CELLS
from lautum.support.names import counted, quote

_BLOCK_CELLS = 2**23
_PLURALS = {"number": "Numbers", "date": "Dates", "category": "Categories", "text": "Text"}


class Shared:
    """The column types and the spellings of categories that the files of one reading share."""

    def __init__(self, schema: Schema | None, *, streamed: bool) -> None:
        self.types = dict(schema or {})  # grows as files settle their columns
        self.final = frozenset(self.types)
        self.spellings: dict[str, Spellings] = defaultdict(partial(Spellings, bounded=streamed))


class Sample(Protocol):
    """Chooses which of a file's rows are read."""

    @property
    def among(self) -> int:
        """Return how many rows the file has."""

    def draw(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """Yield the blocks with only the chosen rows."""


@contextmanager
def named_failures(path: PathLike) -> Iterator[None]:
    """Turn a lack of memory or an OSError in the block into an InputError that names the file."""
    try:
        yield
    except MemoryError as error:
        raise InputError(
            f"There is not enough memory to read {path}. Use fewer rows or columns."
        ) from error
    except OSError as error:
        raise unreadable(Path(path), error) from error


class FileReader:
    """An open file. Its columns take the spellings of the `known` names that they match."""

    def __init__(
        self, path: PathLike, options: ReadOptions, selection: Selection, known: Iterable[str]
    ) -> None:
        known = list(known)
        with named_failures(path):
            self.source = open_source(path, options, known)
        self.header = Header(self.source, known)
        self.selection = selection
        self.rows = 0
        self.sample: Sample | None = None  # it answers for the memory, in place of the limits
        self.columns: dict[int, Column] = {}  # by position
        self._kept = KeptColumns(self.header)

    def chunks(
        self, shared: Shared, rows: int | None, *, form: CellForm = "text"
    ) -> Generator[Table, None, None]:
        """Yield chunks of at most `rows` rows, or with None the whole table as one.

        The kept columns are in that `form`.
        """
        source = self.source
        names = self.header.names
        typed, kept, named = self.header.choose(self.selection)
        if not typed + kept:
            raise InputError(f"No column of {source.name} is left to read.")
        source.copies_all = self.selection.keep_all or (form == "columns" and bool(kept))
        with named_failures(source.path):
            if rows is None and not self.sample:
                source.check_fits_in_memory()
            self._ask_for_numbers(shared)
            blocks = self._blocks(sorted({*typed, *kept}), rows or self._block_rows)
            if self.selection.keep_all:
                kept = list(range(len(names)))
            if self.sample:
                blocks = self.sample.draw(blocks)
            elif rows is None:
                blocks = self._within_limit(blocks)
            for block in in_chunks(source, blocks, rows):
                if not self.rows:
                    spare = self.header.spare(block)
                    typed = [p for p in typed if p not in spare or names[p] in named]
                    self._start(typed, block.without(block.is_skipped()), shared)
                self.rows += len(block)
                yield self._table(block, kept, copy=rows is not None, form=form)

    def untyped(self, positions: list[int]) -> Iterator[Block]:
        """Yield the rows that `chunks` would type, with at least the columns at `positions`."""
        with named_failures(self.source.path):
            self._ask_for_numbers(Shared(None, streamed=True))
            yield from self._blocks(positions, self._block_rows)

    @property
    def _block_rows(self) -> int:
        """Return how many rows to read at a time, where the caller has no wish."""
        return min(max(_BLOCK_CELLS // max(len(self.header.names), 1), 1024), 2**16)

    def _ask_for_numbers(self, shared: Shared) -> None:
        """Tell the source which columns are numbers, by a flag, their role, a model or a file."""
        source = self.source
        requested = self.requested_types()
        types = requested | shared.types
        needed = self.header.found([*self.selection.numbers, *self.selection.events])
        source.numeric_positions = {
            position
            for position, name in enumerate(self.header.names)
            if (types[name]["kind"] == "number" if name in types else name in needed)
        }
        source.events = {
            self.header.names.index(name): positive
            for given, positive in self.selection.events.items()
            for name in self.header.found([given])
            if name not in requested
        }

    def _blocks(self, positions: list[int], rows: int) -> Iterator[Block]:
        """Yield the file's rows, with the columns of its partition after its own."""
        source = self.source
        width = len(source.header)
        own = [position for position in positions if position < width]
        blocks = source.blocks(own or [0], rows)  # it takes a column to count the rows
        every_row = self.selection.keep_empty_rows
        # In a table that is given back whole, a blank row is a gap; in a lone column, a cell.
        keep_empty = every_row and not (self.selection.keep_all and width > 1)
        for block in data_rows(source, blocks, every_row=every_row, keep_empty=keep_empty):
            cells = block.cells
            for position, value in enumerate(source.partition.values(), width):
                cells = cells.append_column(str(position), value.take(np.zeros(len(block), int)))
            yield replace(block, cells=cells)

    def no_rows(self) -> InputError:
        """Return the error for a file with a header and no rows."""
        return InputError(f"{self.source.name} has a header but no rows.")

    def _table(self, whole: Block, kept: list[int], *, copy: bool, form: CellForm) -> Table:
        """Return a block as a typed table, with the columns at the positions `kept` copied.

        Without `copy`, the frame is a read-only view that the caller will rebuild.
        """
        skipped = whole.is_skipped()
        block = whole.without(skipped)
        values = {
            column.name: convert(column, block.column(position), block.lines)
            for position, column in self.columns.items()
        }
        copies = {self.header.names[place]: self._kept.column(whole, place, form) for place in kept}
        if self.selection.keep_empty_rows:
            self._name_empty_rows(block, values.values())
        index = pd.RangeIndex(len(block))
        return Table(
            path=self.source.path,
            name=self.source.name,
            frame=pd.DataFrame(values, index=index, copy=copy),
            lines=block.lines,
            unit=self.source.unit,
            kept=pd.DataFrame(copies, index=pd.RangeIndex(len(whole))),
            is_data=~skipped,
            schema={column.name: column.type for column in self.columns.values()},
            size=block.size,
        )

    def _name_empty_rows(self, block: Block, columns: Iterable[Any]) -> None:
        """Warn of rows in which every column that is used is missing.

        An example is a row of units that has cells only in the other columns.
        """
        empty = np.ones(len(block), bool)
        for values in columns:
            empty &= np.asarray(pd.isna(values))
            if not empty.any():
                return
        self.source.record("kept {} with no value in any column that is used", block.lines[empty])

    def _within_limit(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """Yield the blocks, and refuse the file once they pass `MAX_CELLS` cells."""
        cells = 0
        for block in blocks:
            cells += len(block) * block.cells.num_columns
            if cells > MAX_CELLS:
                raise self.source.too_many_cells()
            yield block

    def _start(self, positions: list[int], start: Block, shared: Shared) -> None:
        """Make a `Column` for each position, with the type that is known or requested for it."""
        dialect = Dialect(self.source, start)
        requested = self.requested_types()
        options = self.source.options
        roles = self._roles()
        for position in positions:
            name = self.header.names[position]
            known: ColumnType = {"kind": "number"}
            origin: Origin = "cells"
            if name in shared.types:
                known = shared.types[name].copy()
                origin = "schema" if name in shared.final else "earlier rows"
                if name in requested and requested[name]["kind"] == known["kind"]:
                    known = requested[name] | known
            elif name in requested:
                known = requested[name].copy()
                origin = "request"
            if options.missing:
                known["missing"] = sorted({*known.get("missing", ()), *options.missing})
            if options.not_missing:
                known["not_missing"] = sorted({*known.get("not_missing", ()), *options.not_missing})
            spellings = shared.spellings[name]
            role = roles.get(name, "feature")
            self.columns[position] = Column(
                name, known, origin, self.source, dialect, spellings, role
            )

    def _roles(self) -> dict[str, Role]:
        """Return the role of each column that is not an ordinary feature, by name."""
        named: dict[Role, Iterable[str]] = {
            "category": self.source.options.categorical,
            "label": [*self.selection.required, *self.selection.categories],
            "domain": self.selection.domains,
        }
        return {name: role for role, names in named.items() for name in self.header.found(names)}

    def requested_types(self) -> Schema:
        """Return the column types that the flags and the selection ask for, by name."""
        options = self.source.options
        selection = self.selection
        found = self.header.found
        requests: list[tuple[Iterable[str], ColumnType]] = [
            (options.numeric, {"kind": "number", "words_are_missing": True}),
            ([*options.categorical, *selection.categories], {"kind": "category"}),
            (selection.domains, {"kind": "category", "not_missing": ["NA"]}),
            (selection.text, {"kind": "text"}),
        ]
        if both := set(found(options.numeric)) & set(found(options.categorical)):
            raise InputError(f"{listed(sorted(both))} cannot be both --numeric and --categorical.")
        return {name: request for names, request in requests for name in found(names)}

    def notes(self, *, whole: bool) -> list[Finding]:
        """Return notes on the file's form, its columns' types, and any merged spellings.

        They count the rows only if the `whole` file was read.
        """
        source = self.source
        size = counted(len(self.columns), "column")
        if whole and self.sample and self.sample.among > self.rows:
            size = f"{self.rows:,} of {counted(self.sample.among, 'row')}, and {size}"
        elif whole:
            size = f"{counted(self.rows, 'row')} and {size}"
        notes = [Finding("read", f"Read {source.name} ({source.describe()}): {size}.")]
        notes += source.notes
        groups = defaultdict(list)
        for column in self.columns.values():
            title = _PLURALS[column.type["kind"]] if column.settled else "Empty"
            guessed = column.type["kind"] == "category" and column.role == "feature"
            if guessed and is_free_text(column.name, column.spellings.categories, self.rows):
                title = _PLURALS["text"]
            groups[title, tuple(column.details)].append(column.name)
        for (title, details), names in groups.items():
            pieces = [piece for detail in details for piece in (", ", detail)]
            bracket = [" (", *pieces[1:], ")"] if details else []
            notes.append(Finding("types", title, *bracket, f": {listed(names)}."))
        examples = [
            f"{quote(example[0])} as {quote(example[1])} in {column.name!r}"
            for column in self.columns.values()
            if (example := column.spellings.example)
        ]
        if examples:
            merged = Cell(" and ".join(examples[:2]))
            notes.append(Finding("spellings", "Spellings were merged, such as ", merged, "."))
        return notes

    @property
    def warnings(self) -> list[Finding]:
        """Return the warnings about the file, and then those about its columns."""
        return self.source.warnings + self.column_warnings()

    def column_warnings(self, kinds: Collection[str] | None = None) -> list[Finding]:
        """Return the columns' warnings, of these `kinds` or of all.

        Only three of each kind are given in full, since a wide table may have one in every column.
        """
        by_kind: dict[str, dict[str, Finding]] = defaultdict(dict)
        for column in self.columns.values():
            for kind, warning in column.warnings.items():
                if kinds is None or kind in kinds:
                    by_kind[kind][column.name] = warning
        warnings = []
        for kind, found in by_kind.items():
            warnings += list(found.values())[:3]
            if others := list(found)[3:]:
                warnings[-1] = Finding(kind, warnings[-1], f" The same holds in {listed(others)}.")
        return warnings
