"""Writing predictions beside the user's own columns."""

from collections.abc import Collection, Generator
from contextlib import closing
from typing import NamedTuple

import pandas as pd

from lautum.api.from_files.parts import Part
from lautum.files.source import Heading
from lautum.files.writing import Output, cell_form, table_writer
from lautum.support.errors import listed
from lautum.support.findings import Finding
from lautum.support.names import counted, fold

_FIRST_ROWS = 100


class Written(NamedTuple):
    """What went into an output."""

    predictions: int  # the rows that have one
    first_rows: pd.DataFrame  # up to 100, under distinct names
    added: dict[str, str]  # the name there of each column of the predictions, such as "low"
    notes: list[Finding]


def write_parts(parts: Generator[Part, None, None], output: Output, *, keep_all: bool) -> Written:
    """Write the parts, and return what was written. With `keep_all`, the kept columns are first."""
    rows = 0
    empty = 0
    first = []
    with table_writer(output) as write, closing(parts):
        for part in parts:
            table, heading = _whole(part) if keep_all else _with_kept_last(part)
            write(table, heading)
            if rows < _FIRST_ROWS:
                first.append(table.iloc[: _FIRST_ROWS - rows].astype(object))
            rows += len(table)
            empty += int(part.predicted.isna().all(axis=1).sum())
    start = part.kept.shape[1] if keep_all else 0
    added = dict(zip(part.predicted, table.columns[start:], strict=False))
    notes = []
    if clashes := {own: name for own, name in added.items() if own != name}:
        said = (
            f"The table has its own {listed(clashes)}, so Lautum wrote {listed(clashes.values())}."
        )
        notes.append(Finding("names", said))
    if heading.above and cell_form(output) == "columns":
        notes.append(Finding("title", "Left out the title, for which Parquet has no place."))
    if empty:
        said = f"Left {counted(empty, 'row')} without a prediction, so that the rest line up."
        notes.append(Finding("rows", said))
    return Written(rows - empty, pd.concat(first, ignore_index=True), added, notes)


def _whole(part: Part) -> tuple[pd.DataFrame, Heading]:
    """Return the user's columns under their own names, and then the predictions."""
    taken = set(map(fold, part.kept.columns))
    names = [_prefixed(name, "lautum_", taken) for name in part.predicted]
    table = pd.concat([part.kept, part.predicted.set_axis(names, axis=1)], axis=1)
    return table, part.heading._replace(names=[*part.heading.names, *names])


def _with_kept_last(part: Part) -> tuple[pd.DataFrame, Heading]:
    """Return the predictions under their own names, and then the kept columns."""
    table = part.predicted.copy(deep=False)
    for kept, values in part.kept.items():
        name = kept
        while name in table:
            name = f"input_{name}"
        table[name] = values
    return table, Heading(list(table.columns))


def _prefixed(name: str, prefix: str, taken: Collection[str]) -> str:
    """Return the name with as many prefixes as set it apart from the folded names `taken`."""
    while fold(name) in taken:
        name = prefix + name
    return name
