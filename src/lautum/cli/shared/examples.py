"""Texts from a table, and images from a folder."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lautum.api.from_files.task import as_labels, settle_task
from lautum.data.spellings import merge_spellings
from lautum.deep.images import has_image_suffix, read_image
from lautum.files.options import ReadOptions, Selection
from lautum.files.paths import existing
from lautum.files.reading import read_header, read_table
from lautum.outcomes.tasks import LABEL, task_named
from lautum.ranking.inputs import Labelled, read_labels
from lautum.support.errors import InputError, listed
from lautum.support.findings import texts
from lautum.support.names import counted, fold
from lautum.support.progress import progress

_LITTER = {"__macosx", "thumbs.db", "desktop.ini"}


@dataclass(frozen=True)
class Examples:
    """Labelled texts or images, with the notes and warnings from reading them."""

    inputs: list[Any]  # texts, or images' paths
    labels: Labelled
    column: str | None  # the texts' column; None for images
    notes: list[str]
    warnings: list[str]


def read_examples(
    data: Path, label: str | None, text: str | None, task: str | None, reading: ReadOptions
) -> Examples:
    """Return the labelled texts of a table, or the images of a folder with a subfolder a class."""
    if existing(data).is_dir():
        if label is not None or text is not None or (task and not _as_categories(task, "")):
            raise InputError(
                f"{data} is a folder, whose subfolders name the classes of their images. Leave "
                "out --label, --text and --task, or give a table."
            )
        return _labelled_images(data)
    if label is None or text is None:
        raise InputError(
            "For a table, give --label, the column to predict, and --text, the column of texts. "
            f"{data} has {listed(read_header(data, reading), 12)}."
        )
    if fold(label) == fold(text):
        raise InputError(f"--label and --text both name {label!r}. Give each its own column.")
    return _labelled_texts(data, label, text, task, reading)


def find_images(folder: Path) -> tuple[list[Path], list[str]]:
    """Return the paths of the images at any depth, in order, and any warning about other files."""
    files = []
    seen = set()
    for parent, folders, names in os.walk(folder, onerror=_raise, followlinks=True):
        if Path(parent).resolve() in seen:  # a link back up the tree
            folders.clear()
            continue
        seen.add(Path(parent).resolve())
        folders[:] = sorted(filter(_is_data, folders))
        files += [Path(parent, name) for name in sorted(filter(_is_data, names))]
    others = [path for path in files if not has_image_suffix(path.name)]
    if len(others) == len(files):
        held = f", only {listed((path.name for path in others), 3)}" if others else ""
        raise InputError(f"{folder} holds no images{held}. Give a folder of JPEG or PNG files.")
    passed = f"Passed over {counted(len(others), 'file')} of no known image type: {listed(others)}."
    return [path for path in files if has_image_suffix(path.name)], [passed] if others else []


def unreadable_images(paths: Sequence[Path]) -> dict[Path, str]:
    """Return {path: reason} for each image that cannot be decoded."""
    faults = {}
    with progress("Checking images", len(paths)) as advance:
        for path in paths:
            try:
                read_image(path)
            except InputError as error:
                faults[path] = str(error)
            advance(1)
    return faults


def _labelled_texts(
    data: Path, label: str, text: str, task: str | None, reading: ReadOptions
) -> Examples:
    classes = _as_categories(task, label) if task else []
    selection = Selection(only=[label, text], text=[text], categories=classes)
    table = read_table(data, reading, selection)
    column = table.column(text)
    y = merge_spellings(table.frame[table.column(label)])[0]
    task, why = settle_task(y, task, counts=False)
    labels = read_labels(as_labels(y, task), task, table.where)
    empty = table.frame[column].isna().to_numpy()
    if empty.all():
        raise InputError(f"The column {column!r} of {data} is empty. Give another --text.")
    warnings = texts(table.warnings)
    if empty.any():
        warnings.append(
            f"{column!r} is empty in {counted(int(empty.sum()), 'row')}, first "
            f"{table.where(int(empty.argmax()))}. An empty text is used like any other."
        )
    notes = [f"Read {counted(len(y), 'row')} from {data}, with texts in {column!r}.", why.text()]
    return Examples(table.frame[column].fillna("").tolist(), labels, column, notes, warnings)


def _labelled_images(folder: Path) -> Examples:
    found, warnings = find_images(folder)
    if loose := [path for path in found if path.parent == folder]:
        warnings.append(f"Passed over images that are in no class's subfolder: {listed(loose)}.")
    paths = [path for path in found if path.parent != folder]
    faults = unreadable_images(paths)
    warnings += [f"{fault} It was left out." for fault in faults.values()]
    paths = [path for path in paths if path not in faults]
    classes = [path.relative_to(folder).parts[0] for path in paths]
    if len(set(classes)) < 2:
        only = f"only {classes[0]!r} has" if classes else "none has"
        first = f" {next(iter(faults.values()))}" if faults else ""
        raise InputError(
            f"{folder} needs a subfolder for each of two or more classes, but {only} readable "
            f"images. Arrange them as in {folder / 'cat' / '1.jpg'}.{first}"
        )
    subfolders = {path.name for path in folder.iterdir() if path.is_dir() and _is_data(path.name)}
    if bare := sorted(subfolders - set(classes)):
        warnings.append(f"Subfolders without a readable image are no classes: {listed(bare)}.")
    labels = read_labels(classes, "classification", lambda row: str(paths[row]))
    note = (
        f"Read {counted(len(paths), 'image')} from {folder}, in {len(set(classes)):,} classes: "
        f"{listed(sorted(set(classes)))}."
    )
    return Examples(paths, labels, None, [note], warnings)


def _as_categories(task: str, label: str) -> list[str]:
    """Return [label] if the task reads its label as categories, and otherwise []."""
    return task_named(task).read_as({LABEL.name: label}, "category")


def _is_data(name: str) -> bool:
    """Return whether a file's name is neither hidden nor that of a system file."""
    return not name.startswith(".") and name.lower() not in _LITTER


def _raise(error: OSError) -> None:
    raise error
