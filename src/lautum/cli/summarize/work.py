"""The work of `lautum summarize`."""

import csv
from contextlib import nullcontext
from pathlib import Path

import pandas as pd

from lautum.api.results import SourceSummary, public
from lautum.api.streams import summarize_stream
from lautum.cli.shared.roles import Roles
from lautum.cli.shared.task import MOST_NUMBERED_CLASSES, settle_task
from lautum.cli.shared.terminal import note, tell
from lautum.cli.summarize.published import read_coefficients
from lautum.files.options import ReadOptions
from lautum.files.streaming import TableStream
from lautum.sources.summaries.cluster import connected
from lautum.sources.summaries.reduction import Request
from lautum.storage.container import is_saved_file
from lautum.support.errors import InputError
from lautum.support.findings import Finding, texts
from lautum.support.names import counted, shell_word
from lautum.support.progress import progress
from lautum.wording.terminal import wrapped


def of_table(
    source: Path,
    reading: ReadOptions,
    roles: Roles,
    scheduler: str | None,
    *,
    name: str | None,
    trees: bool,
    allow_small: bool,
) -> SourceSummary:
    if is_saved_file(source):
        raise InputError(f"{source} is a file that Lautum saved, and not a table. Give the rows.")
    with nullcontext() if scheduler is None else connected(scheduler) as client:
        stream = TableStream(source, reading, roles.selection())
        task, why = _task_of(stream, roles)
        for line in texts([*stream.notes, why]):
            note(wrapped(line, "  "))
        request = Request(
            task=task,
            name=name,
            trees=trees,
            allow_small=allow_small,
            horizon=roles.horizon,
            pos_label=roles.positive,
            keep_columns=tuple(map(stream.column, roles.keep)),
        )
        summary, warnings = summarize_stream(
            stream, roles.label, roles.beside, roles.weight, request, show=True, client=client
        )
    tell(one for one in warnings if one.text() not in summary.notes)  # those are shown later
    return public(summary)


def of_coefficients(
    source: Path,
    reading: ReadOptions,
    roles: Roles,
    *,
    name: str | None,
    rows: int | None,
    classes: str | None,
) -> SourceSummary:
    table = read_coefficients(source, reading)
    try:
        return SourceSummary.from_coefficients(
            table,
            task=str(roles.task),
            rows=rows,
            label=roles.label or None,
            classes=None if classes is None else [c.strip() for c in next(csv.reader([classes]))],
            name=name,
        )
    except InputError as error:
        raise InputError(f"{source}: {error}") from error


def write_summary(summary: SourceSummary, output: Path) -> None:
    summary.save(output)
    for line in summary.notes if summary.content else ():
        note(wrapped(line, "  "))
    rows = "" if summary.rows is None else f" of {counted(summary.rows, 'row')}"
    note(f"Wrote the summary{rows} to {output} ({output.stat().st_size:,} bytes).")
    note(f"Before you send it, read what it discloses: lautum inspect {shell_word(str(output))}")


def _task_of(stream: TableStream, roles: Roles) -> tuple[str, Finding]:
    """The file may be sorted by its label, so read that column until it leaves no doubt."""
    label = stream.column(roles.label)
    found = pd.Series()
    chunks = (chunk for piece in stream.pieces() for chunk in stream.read(piece, [], [label]))
    with progress("Reading the labels", stream.total_size) as advance:
        for chunk in chunks:
            labels = chunk.frame[label].dropna()
            if len(found) > 2 * MOST_NUMBERED_CLASSES:
                labels = labels[~labels.isin(found)]
            found = pd.concat([found, labels]) if len(found) else labels
            settled = roles.task or roles.exposure or found.dtype.kind not in "fi"
            if len(found) and (settled or found.nunique() > MOST_NUMBERED_CLASSES):
                break
            advance(chunk.size)
    exposed = roles.exposure is not None
    return settle_task(found.rename(label), roles.task, exposed=exposed, whole_column=False)
