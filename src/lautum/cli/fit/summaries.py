"""The sources of `lautum fit` that come as summaries, or are streamed into them."""

from dataclasses import replace

from lautum.api.streams import summarize_stream
from lautum.cli.fit.inputs import Inputs
from lautum.cli.fit.sources import Streamed
from lautum.cli.shared.roles import Roles
from lautum.files.options import ReadOptions
from lautum.files.partitions import folder_files
from lautum.files.reading import read_header
from lautum.files.streaming import TableStream
from lautum.outcomes import outcome_for
from lautum.sources.learned import LearnedRows
from lautum.sources.summaries.reduction import Request
from lautum.sources.summary import SourceSummary
from lautum.support.errors import InputError, listed
from lautum.support.findings import Finding
from lautum.support.names import NameIndex, counted


def task_of_summaries(inputs: Inputs, roles: Roles) -> tuple[str, Finding] | None:
    """Whole numbers could pose any task, and a summary's owner has said which."""
    saved = [one for one in inputs.summaries if isinstance(one, SourceSummary)]
    labels = inputs.labels.dropna()
    if roles.task or roles.exposure or not saved or (len(labels) and labels.dtype.kind not in "fi"):
        return None
    task = saved[0].task
    if outcome_for(task).is_timed:
        raise InputError(f"Give --time and --event, since {_named(saved[0])} is of such a label.")
    two_classes = labels.nunique() == 2 and not outcome_for(task).takes_exposure
    if (labels % 1).any() or two_classes:
        return None
    return task, Finding("task", f"Task: {task}, as in {_named(saved[0])}.")


def with_streamed(
    inputs: Inputs, task: str, reading: ReadOptions, roles: Roles, trees: bool
) -> Inputs:
    """Summarize each source that is too large to load, in the target's columns."""
    summaries = []
    notes = list(inputs.notes)
    warnings = list(inputs.warnings)
    for source in inputs.summaries:
        if isinstance(source, Streamed):
            stream, doubts = _opened(source, list(inputs.features), task, reading, roles)
            request = Request(
                task=task,
                name=source.name,
                trees=trees,
                allow_small=True,
                horizon=roles.horizon,
                pos_label=roles.positive,
                keep_columns=tuple(filter(NameIndex(stream.schema).get, inputs.keep_columns)),
            )
            summary, said = summarize_stream(
                stream, roles.label, roles.beside, roles.weight, request, show=True
            )
            streamed = f"Streamed {source.path}: {counted(summary.rows or 0, 'row')}."
            notes += [*stream.notes, Finding("read", streamed)]
            warnings += doubts
            warnings += [Finding(one.kind, f"Source {source.name!r}: ", one) for one in said]
        else:
            summary = source
            notes.append(Finding("read", f"Read {_named(summary)}."))
        summaries.append(summary)
    return replace(inputs, summaries=summaries, notes=notes, warnings=warnings)


def _named(summary: SourceSummary) -> str:
    if isinstance(summary, LearnedRows):
        return f"the saved sources {listed(summary.source_names, 3)}"
    return f"the summary {summary.name!r}"


def _opened(
    source: Streamed, features: list[str], task: str, reading: ReadOptions, roles: Roles
) -> tuple[TableStream, list[Finding]]:
    """The stream, and warnings of the columns that it leaves out."""
    header = read_header(folder_files(source.path)[0], reading)
    index = NameIndex(header)
    ours = Roles(
        label=roles.label,
        task=task,
        exposure=roles.exposure,
        time=roles.time,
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
            "holds rows of the target or of its groups, remove them: they flatter the estimate."
        )
        warnings.append(Finding("doubt", said))
    return stream, warnings
