"""The tables of a fit, whole if they fit in memory together, and otherwise sampled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from lautum.api.from_files import capacity
from lautum.api.from_files.roles import Roles, given_names
from lautum.api.from_files.task import MOST_NUMBERED_CLASSES
from lautum.files.census import Census, ColumnCount
from lautum.files.chunks import FileReader
from lautum.files.options import ReadOptions, Selection
from lautum.files.paths import PathLike, existing
from lautum.files.reading import cell_count, open_files, read_tables
from lautum.files.sampling import FileSample, rates_for, sites_with_whole_groups
from lautum.files.source import Block
from lautum.files.strata import Design, FileStrata
from lautum.files.table import Table
from lautum.support.arrays import Array
from lautum.support.findings import Finding
from lautum.support.limits import MAX_CLASSES
from lautum.support.progress import progress

_SOURCES_SHARE = 0.25  # of the rows that fit, which the sources get however large the target is


class TableFile(NamedTuple):
    """A file or a sheet to read."""

    path: PathLike
    name: str  # its domain where no column gives one; the same for all the files of a folder
    sheet: str | None = None  # only where several sheets of a workbook are read


@dataclass(frozen=True)
class Loaded:
    """The tables that were read, and what sampling did to them."""

    tables: list[Table]
    names: list[str]  # for each table, its domain where no column gives one
    weights: Array | None = None  # of the stacked rows, if a rare class was oversampled
    notes: list[Finding] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
    undrawn: int = 0  # rows


@dataclass(frozen=True)
class Loader:
    """Reads the files of one fit, of which the first is DATA."""

    reading: ReadOptions
    roles: Roles
    selection: Selection
    seed: int
    show: bool

    def load(self, files: Sequence[TableFile]) -> Loaded:
        """Return the files' tables, read together so that their names and types agree."""
        only_target = len(files) == 1 and not self._data_has_sources
        # Only counting finds the empty files of a folder, and DATA may be a folder of sources.
        is_folder = any(file.name == files[0].name for file in files[1:])
        if only_target or (not is_folder and self._surely_fit(files)):
            return Loaded(self._read(files, ()), [file.name for file in files])

        readers = self._opened(files)
        strata = list(map(self._strata, range(len(files)), files, readers))
        census = Census()
        for i, block, columns in self._blocks("Counting the rows", readers):
            census.add(i, block, strata[i], columns)
        # Writers of large folders leave some files empty. A whole source that is empty is refused.
        filled = {file.name for i, file in enumerate(files) if census.files[i]}
        if files[0].name not in filled:
            raise readers[0].no_rows()
        classes = classes_in(census, declared=self.roles.label in self.selection.categories)
        rates = rates_for(census, self._room(census, readers[0], classes), has_classes=classes > 0)
        grouped: frozenset[str | None] = frozenset()
        if self.roles.group and rates.sites:
            blocks = self._blocks("Counting the groups", self._opened(files))
            each = ((block, strata[i]) for i, block, _ in blocks)
            grouped = sites_with_whole_groups(each, census, rates, self.seed)

        empty = {i for i, file in enumerate(files) if not census.files[i] and file.name in filled}
        used = [i for i in range(len(files)) if i not in empty]
        samples = [FileSample(i, strata[i], census, rates, grouped, self.seed) for i in used]
        tables = self._read([files[i] for i in used], samples)
        weights = np.concatenate([part for sample in samples for part in sample.weights])
        return Loaded(
            tables,
            [files[i].name for i in used],
            weights if np.ptp(weights) else None,
            sampling_note(census, weights),
            [Finding("no rows", str(readers[i].no_rows())) for i in sorted(empty)],
            census.sites.total() - len(weights),
        )

    @property
    def _data_has_sources(self) -> bool:
        return self.roles.every_site or self.roles.target_domain is not None

    def _surely_fit(self, files: Sequence[TableFile]) -> bool:
        cells = sum(cell_count(file.path, self.reading) for file in files)
        size = sum(existing(file.path).stat().st_size for file in files)
        return capacity.surely_fit(cells, size)

    def _read(self, files: Sequence[TableFile], samples: Sequence[FileSample]) -> list[Table]:
        paths = [file.path for file in files]
        sheets = _sheets(files)
        return read_tables(paths, self.reading, self.selection, sheets=sheets, samples=samples)

    def _opened(self, files: Sequence[TableFile]) -> list[FileReader]:
        paths = [file.path for file in files]
        return open_files(paths, self.reading, self.selection, sheets=_sheets(files))

    def _strata(self, position: int, file: TableFile, reader: FileReader) -> FileStrata:
        roles = self.roles
        design = Design(roles.label, roles.domain, roles.group)
        is_data = position == 0
        is_target = is_data and not self._data_has_sources
        target = roles.target_domain if is_data else None
        return FileStrata.of(reader, design, file.name, is_target=is_target, target=target)

    def _blocks(
        self, title: str, readers: Sequence[FileReader]
    ) -> Iterator[tuple[int, Block, dict[int, str]]]:
        """Yield each untyped block, with its file's position and the names of the columns used."""
        size = sum(reader.source.size for reader in readers)
        with progress(title, size, show=self.show) as advance:
            for i, reader in enumerate(readers):
                typed, kept, _ = reader.header.choose(self.selection)
                columns = {position: reader.header.names[position] for position in typed + kept}
                for block in filter(len, reader.untyped(sorted(columns))):
                    yield i, block, columns
                    advance(block.size)

    def _room(self, census: Census, data: FileReader, classes: int) -> int:
        """Return how many rows of the sources fit beside the target's."""
        roles = self.roles
        header = data.header
        others = header.found(given_names(*roles.labels.values(), roles.domain, roles.group))
        features = set(header.names).difference(others)
        categorical = header.found([*self.reading.categorical, *self.selection.domains])
        each = capacity.row_bytes(census, features, categorical, classes)
        rows = capacity.rows_that_fit(each, len(census.columns))
        return max(rows - census.sites[None], int(_SOURCES_SHARE * rows), 1)


def classes_in(census: Census, *, declared: bool) -> int:
    """Return how many classes the label has or seems to have, or 0 for a quantity."""
    labels = ColumnCount(set(census.labels))
    count = len(census.labels)
    if count > MAX_CLASSES:
        return 0
    return count if declared or count <= MOST_NUMBERED_CLASSES or labels.holds_words else 0


def _sheets(files: Sequence[TableFile]) -> list[str | None]:
    """Return each file's sheet, or [] if --sheet serves them all."""
    sheets = [file.sheet for file in files]
    return sheets if any(sheets) else []


def sampling_note(census: Census, weights: Array) -> list[Finding]:
    """Return a list with a note of how many rows were used, or [] if all were."""
    own = census.sites[None]
    if len(weights) == census.sites.total():
        return []
    rows = (
        f"the sources' {census.sites.total() - own:,}" if own else f"the {census.sites.total():,}"
    )
    said = (
        f"Used a random sample of {len(weights) - own:,} of {rows} rows, from every site, since "
        "no more fit in memory."
    )
    if np.ptp(weights):
        said += " Rare labels were drawn more often, and weigh less to match."
    return [Finding("sampled", said)]
