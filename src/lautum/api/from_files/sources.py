"""The files of `lautum fit`: DATA, and each `--source`.

A source is a summary, a table or a folder of tables.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from lautum.api.from_files.loading import Loaded, Loader, TableFile
from lautum.files.partitions import folder_files
from lautum.files.paths import existing, list_files
from lautum.sources.learned import LearnedSources
from lautum.sources.summary import SourceSummary
from lautum.storage.container import is_saved_file
from lautum.storage.files import read_file
from lautum.support.errors import InputError
from lautum.support.names import fold

_WORKBOOKS = (".xlsx", ".xlsm", ".ods")
_ENDINGS = {
    *(".gz", ".csv", ".tsv", ".tab", ".txt", ".dat", ".data"),
    *(".xlsx", ".ods", ".dta", ".parquet", ".lautum"),
}


@dataclass(frozen=True)
class Files(Loaded):
    """A fit's tables (DATA, then each file of a source that came as rows) and its summaries."""

    summaries: Sequence[SourceSummary] = ()


def load_files(data: Path, given: Sequence[Path | str], loader: Loader) -> Files:
    """Return the files, read together so that their names, categories and types agree.

    A source that is a `str`, and not a `Path`, names a sheet, as `sheet_place` reads it.
    """
    sources = [source for source in given if isinstance(source, Path)]
    sheets = [source for source in given if isinstance(source, str)]
    if is_saved_file(data):
        raise InputError(
            f"{data} is a file that Lautum saved, and not a table. Give the target's rows first; "
            "a summary goes after --source, and a model to lautum predict."
        )
    target, *names = domain_names([data, *sources])
    own, *others = sheet_files(TableFile(data, target, loader.reading.sheet), sheets, names)
    folders = [list_files(source) for source in sources]
    books = dict.fromkeys(Path(other.path) for other in others if other.path != data)
    _refuse_repeats([data, *(file for files in folders for file in files), *books])
    tables = [own]
    summaries: list[SourceSummary] = []
    for source, name, files in zip(sources, names, folders, strict=True):
        if all(file.suffix == ".lautum" or is_saved_file(file) for file in files):
            own_names = [name] if files == [source] else domain_names(files)
            summaries += chain.from_iterable(map(_summaries, files, own_names))
        elif saved := next(filter(is_saved_file, files), None):
            raise InputError(f"{saved} is no table, like the rest of {source}. Move it out.")
        else:
            tables += [TableFile(file, name) for file in folder_files(source)]
    return Files(**vars(loader.load(tables + others)), summaries=summaries)


def sheet_place(data: Path, source: str) -> tuple[Path, str]:
    """Return the workbook and sheet of NAME, which is DATA's, or of FILE:NAME."""
    file, _, sheet = source.rpartition(":")  # no sheet's name has a colon
    book = Path(file) if file else data
    return data if book.resolve() == data.resolve() else book, sheet


def sheet_files(own: TableFile, sheets: list[str], taken: list[str]) -> list[TableFile]:
    """Return the target's table and then the sheets', with names that no other source has."""
    if not sheets:
        return [own._replace(sheet=None)]  # --sheet then serves every file
    data = Path(own.path)
    places = [sheet_place(data, sheet) for sheet in sheets]
    books = Counter(book for book, _ in places)
    for book in books:
        if existing(book).suffix.lower() not in _WORKBOOKS:
            raise InputError(
                f"--source-sheet needs a workbook, and {book} is none. Give --source FILE."
            )
    if data in books:
        if own.sheet is None:
            raise InputError("With --source-sheet, name the target's own sheet too, by --sheet.")
        own = own._replace(name=own.sheet)
    given = Counter((book, fold(sheet)) for book, sheet in [(data, own.sheet or ""), *places])
    for (_, name), count in given.items():
        if count > 1:
            raise InputError(f"The sheet {name!r} is given twice. Give each site its own sheet.")
    tables = [own]
    for book, sheet in places:
        name = sheet if book == data else _stem(book)
        repeated = name in (*taken, *(table.name for table in tables))
        if book != data and (repeated or books[book] > 1):
            name = f"{book if repeated else name}: {sheet}"
        tables.append(TableFile(book, name, sheet))
    return tables


def _summaries(path: Path, name: str) -> list[SourceSummary]:
    """Return the summaries in a saved file. A lone summary with no name is called `name`."""
    saved = read_file(path)
    if isinstance(saved.contents, LearnedSources):
        return list(saved.contents.parts)
    if not isinstance(saved.contents, SourceSummary):
        raise InputError(
            f"{path} holds a {saved.kind.name}, which has seen its own target's labels, and so "
            "cannot be a source. To add labels without the sources' rows, fit once with "
            "--save-sources FILE, and later give --source FILE with all of the target's rows."
        )
    return [replace(saved.contents, name=saved.contents.name or name)]


def domain_names(paths: Sequence[Path]) -> list[str]:
    """Return each file's name without folder or extension. Equal names are numbered."""
    names = [_stem(path) for path in paths]
    return [
        f"{name} ({names[: i + 1].count(name)})" if names.count(name) > 1 else name
        for i, name in enumerate(names)
    ]


def _stem(path: Path) -> str:
    while path.suffix.lower() in _ENDINGS:
        path = path.with_suffix("")
    return path.name


def _refuse_repeats(paths: Sequence[Path]) -> None:
    """Refuse a file that is given twice. The first path is the target's."""
    first: dict[Path, int] = {}
    for position, path in enumerate(paths):
        earlier = first.setdefault(existing(path).resolve(), position)
        if earlier == 0 and position:
            sheet = ", or name another of its sheets by --source-sheet"
            raise InputError(
                f"--source {path} is the target's own file. Give another site's"
                f"{sheet * (path.suffix.lower() in _WORKBOOKS)}."
            )
        if earlier != position:
            raise InputError(f"--source {path} is given twice. Give each source once.")
