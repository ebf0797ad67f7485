"""The sources of a fit that come as summaries, or are streamed into them."""

from collections.abc import Sequence
from dataclasses import replace

from lautum.api.from_files.roles import Roles
from lautum.api.from_files.sources import Streamed
from lautum.api.given import Given
from lautum.api.streams import summarize_stream
from lautum.files.options import ReadOptions
from lautum.files.partitions import folder_files
from lautum.files.reading import read_header
from lautum.files.streaming import TableStream
from lautum.outcomes.tasks import task_named
from lautum.sources.learned import LearnedRows
from lautum.sources.summaries.reduction import Request
from lautum.sources.summary import SourceSummary
from lautum.support.errors import InputError, listed
from lautum.support.findings import Finding
from lautum.support.names import NameIndex, counted


def task_of_summaries(given: Given, roles: Roles) -> tuple[str, Finding] | None:
    """Return a summary's task and a note, if the labels are whole numbers, which suit any."""
    saved = [one for one in given.summaries if isinstance(one, SourceSummary)]
    labels = given.y.first.dropna()
    if roles.task or roles.exposure or not saved or (len(labels) and labels.dtype.kind not in "fi"):
        return None
    task = saved[0].task
    declared = task_named(task)
    if declared.column_names != list(roles.labels):
        raise InputError(f"Give {declared.flags}, since {_named(saved[0])} is of such a label.")
    two_classes = labels.nunique() == 2 and "exposure" not in declared.options
    if (labels % 1).any() or two_classes:
        return None
    return task, Finding("task", f"Task: {task}, as in {_named(saved[0])}.")


def with_streamed(
    given: Given,
    task: str,
    reading: ReadOptions,
    roles: Roles,
    keep_columns: Sequence[str],
    *,
    trees: bool,
    show: bool,
) -> Given:
    """Return it with each source that is too large to load summarized, in the target's columns."""
    summaries = []
    notes = list(given.notes)
    warnings = list(given.warnings)
    for source in given.summaries:
        if isinstance(source, Streamed):
            stream, doubts = _opened(source, list(given.X), task, reading, roles)
            request = Request(
                task=task,
                name=source.name,
                trees=trees,
                allow_small=True,
                horizon=roles.horizon,
                pos_label=roles.positive,
                keep_columns=tuple(filter(NameIndex(stream.schema).get, keep_columns)),
            )
            summary, said = summarize_stream(
                stream, roles.labels, roles.exposure, roles.weight, request, show=show
            )
            streamed = f"Streamed {source.path}: {counted(summary.rows or 0, 'row')}."
            notes += [*stream.notes, Finding("read", streamed)]
            warnings += doubts
            said = [one for one in said if one.kind != "leak"]  # the summary carries those
            warnings += [Finding(one.kind, f"Source {source.name!r}: ", one) for one in said]
        else:
            summary = source
            notes.append(Finding("read", f"Read {_named(summary)}."))
        summaries.append(summary)
    return replace(given, summaries=summaries, notes=notes, warnings=warnings)


def _named(summary: SourceSummary) -> str:
    if isinstance(summary, LearnedRows):
        return f"the saved sources {listed(summary.source_names, 3)}"
    return f"the summary {summary.name!r}"


def _opened(
    source: Streamed, features: list[str], task: str, reading: ReadOptions, roles: Roles
) -> tuple[TableStream, list[Finding]]:
    """Return the stream, and warnings of the columns that it leaves out."""
    header = read_header(folder_files(source.path)[0], reading)
    index = NameIndex(header)
    ours = Roles(
        labels=roles.labels,
        task=task,
        exposure=roles.exposure,
        positive=roles.positive,
        weight=roles.weight,
    )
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
        said = f"Left out {listed(extra)} of {source.path}, which the target lacks."
        warnings.append(Finding("streamed", said))
    if marks:
        said = (
            f"{source.path} is streamed as one source, without regard to {listed(marks)}. If it "
            "holds rows of the target or of its groups, remove them: they make the estimate "
            "optimistic."
        )
        warnings.append(Finding("doubt", said))
    return stream, warnings
