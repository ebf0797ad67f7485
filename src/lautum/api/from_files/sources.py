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

    A source that is a `str`, and not a `Path`, names another sheet of the target's workbook.
    """
    sources = [source for source in given if isinstance(source, Path)]
    sheets = [source for source in given if isinstance(source, str)]
    own_sheet = loader.reading.sheet
    _check_sheets(data, sheets, own_sheet)
    if is_saved_file(data):
        raise InputError(
            f"{data} is a file that Lautum saved, and not a table. Give the target's rows first; "
            "a summary goes after --source, and a model to lautum predict."
        )
    target, *names = domain_names([data, *sources])
    folders = [list_files(source) for source in sources]
    _refuse_repeats([data, *(file for files in folders for file in files)])
    tables = [TableFile(data, str(own_sheet), own_sheet) if sheets else TableFile(data, target)]
    summaries: list[SourceSummary] = []
    for source, name, files in zip(sources, names, folders, strict=True):
        if all(file.suffix == ".lautum" or is_saved_file(file) for file in files):
            own_names = [name] if files == [source] else domain_names(files)
            summaries += chain.from_iterable(map(_summaries, files, own_names))
        elif saved := next(filter(is_saved_file, files), None):
            raise InputError(f"{saved} is no table, like the rest of {source}. Move it out.")
        else:
            tables += [TableFile(file, name) for file in folder_files(source)]
    tables += [TableFile(data, sheet, sheet) for sheet in sheets]
    return Files(**vars(loader.load(tables)), summaries=summaries)


def _check_sheets(data: Path, sheets: list[str], own: str | None) -> None:
    if sheets and existing(data).suffix.lower() not in _WORKBOOKS:
        raise InputError(
            f"--source-sheet needs a workbook, and {data} is none. Give --source FILE."
        )
    if sheets and own is None:
        raise InputError("With --source-sheet, name the target's own sheet too, by --sheet.")
    for name, count in Counter(map(fold, [own or "", *sheets])).items():
        if count > 1:
            raise InputError(f"The sheet {name!r} is given twice. Give each site its own sheet.")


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
