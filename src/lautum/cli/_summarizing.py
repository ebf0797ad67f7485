"""The work of `lautum summarize`, and of `lautum fit` on summaries and streamed sources."""

import csv
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import cast

import pandas as pd

from lautum.cli._inputs import Inputs, Roles
from lautum.cli._sources import Streamed
from lautum.cli._task import MOST_NUMBERED_CLASSES, settle_task
from lautum.cli._terminal import note, warn
from lautum.files.options import ReadOptions, Selection
from lautum.files.paths import list_files
from lautum.files.reading import read_header, read_table
from lautum.files.streaming import TableStream
from lautum.storage import is_saved_file
from lautum.support.errors import InputError, listed
from lautum.support.names import NameIndex, counted, shell_word
from lautum.support.progress import progress
from lautum.transfer.summaries.cluster import connected
from lautum.transfer.summaries.expansion import Request
from lautum.transfer.summaries.published import TERM_COLUMNS
from lautum.transfer.summaries.summarize import summarize_stream
from lautum.transfer.summaries.summary import SourceSummary
from lautum.transfer.tasks import TaskName
from lautum.transfer.text import wrapped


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
        for line in (*stream.notes, why):
            note(wrapped(line, "  "))
        request = Request(task=task, name=name, trees=trees, allow_small=allow_small)
        summary, warnings = summarize_stream(
            stream, roles.label, roles.exposure, request, show=True, client=client
        )
    for warning in warnings:
        warn(warning)
    return summary


def of_coefficients(
    source: Path,
    reading: ReadOptions,
    roles: Roles,
    *,
    name: str | None,
    rows: int | None,
    classes: str | None,
) -> SourceSummary:
    header = read_header(source, reading)
    terms = next(filter(None, map(NameIndex(header).get, TERM_COLUMNS)), header[0])
    table = read_table(source, reading, Selection(text=[terms]))
    for warning in table.warnings:
        warn(warning)
    try:
        return SourceSummary.from_coefficients(
            table.frame.rename(columns={terms: "term"}),
            task=cast(TaskName, roles.task),
            rows=rows,
            label=roles.label,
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


def task_of_summaries(inputs: Inputs, roles: Roles) -> tuple[str, str] | None:
    """Whole numbers could pose any task, and a summary's owner has said which."""
    saved = [one for one in inputs.summaries if isinstance(one, SourceSummary)]
    labels = inputs.labels.dropna()
    if roles.task or roles.exposure or not saved or labels.dtype.kind not in "fi":
        return None
    task = saved[0].task
    if (labels % 1).any() or (labels.nunique() == 2 and task != "count") or labels.empty:
        return None
    return task, f"Task: {task}, as in the summary {saved[0].name!r}."


def with_streamed(
    inputs: Inputs, task: str, reading: ReadOptions, roles: Roles, trees: bool
) -> Inputs:
    """Summarize each source that is too large to load, in the target's columns."""
    summaries, notes, warnings = [], list(inputs.notes), list(inputs.warnings)
    for source in inputs.summaries:
        if isinstance(source, Streamed):
            request = Request(
                task=cast(TaskName, task), name=source.name, trees=trees, allow_small=True
            )
            stream, doubts = _opened(source, list(inputs.features), task, reading, roles)
            summary, said = summarize_stream(
                stream, roles.label, roles.exposure, request, show=True
            )
            notes += [
                *stream.notes,
                f"Streamed {source.path}: {counted(summary.rows or 0, 'row')}.",
            ]
            warnings += [*doubts, *(f"Source {source.name!r}: {text}" for text in said)]
        else:
            summary = source
            notes.append(f"Read the summary {summary.name!r}.")
        summaries.append(summary)
    return replace(inputs, summaries=summaries, notes=notes, warnings=warnings)


def _opened(
    source: Streamed, features: list[str], task: str, reading: ReadOptions, roles: Roles
) -> tuple[TableStream, list[str]]:
    """The stream, and warnings of the columns that it leaves out."""
    header = read_header(list_files(source.path)[0], reading)
    index, ours = NameIndex(header), Roles(label=roles.label, task=task, exposure=roles.exposure)
    if not any(map(index.get, features)):
        raise InputError(
            f"{source.path} shares no feature with the target, which has {listed(features)}. "
            "Give the columns the same names in both."
        )
    stream = TableStream(
        source.path, reading, replace(ours.selection(), only=features, allow_absent=True)
    )
    marks = [found for name in (roles.domain, roles.group) if name and (found := index.get(name))]
    known = {*stream.schema, *marks, *map(index.get, roles.drop)}
    warnings = []
    if extra := [name for name in header if name not in known]:
        warnings.append(f"Left out {listed(extra)} of {source.path}, which the target lacks.")
    if marks:
        warnings.append(
            f"{source.path} is streamed as one source, without regard to {listed(marks)}. If it "
            "holds rows of the target or of its groups, remove them: they flatter the estimate."
        )
    return stream, warnings


def _task_of(stream: TableStream, roles: Roles) -> tuple[TaskName, str]:
    """The file may be sorted by its label, so read that column until it leaves no doubt."""
    label, found = stream.column(roles.label), pd.Series()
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
    task, why = settle_task(found.rename(label), roles.task, exposed=roles.exposure is not None)
    return cast(TaskName, task), why.replace(" different)", " or more different)")
