"""What `lautum summarize` prints and writes."""

from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

from lautum.api.from_files.learning import learn_from_files
from lautum.api.from_files.published import summarize_coefficients
from lautum.api.from_files.roles import Roles
from lautum.api.from_files.summarizing import SourceTable
from lautum.api.results import LearnedSources, SourceSummary, public
from lautum.cli.fit.work import show_notes
from lautum.cli.shared.terminal import note, tell
from lautum.files.options import ReadOptions
from lautum.sources.summaries.cluster import connected
from lautum.support.findings import texts
from lautum.support.names import comma_list, counted, shell_word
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
    """Return the summary of a table's rows, and print the notes and warnings."""
    with nullcontext() if scheduler is None else connected(scheduler) as client:
        table = SourceTable(source, reading, roles, show=True)
        before = texts(table.notes)
        _show(before)
        summary, warnings = table.summarize(
            name=name, trees=trees, allow_small=allow_small, client=client
        )
    _show(texts(table.notes)[len(before) :])
    tell(warnings)
    return public(summary)


def write_sources(
    source: Path,
    reading: ReadOptions,
    roles: Roles,
    scheduler: str | None,
    output: Path,
    *,
    name: str | None,
    allow_small: bool,
) -> None:
    """Write the saved sources of a table's rows, and print the notes and warnings."""
    with nullcontext() if scheduler is None else connected(scheduler) as client:
        taught = learn_from_files(
            source,
            reading,
            roles,
            name=name or output.stem,
            allow_small=allow_small,
            client=client,
            show=True,
        )
    show_notes(texts(taught.notes))
    tell(taught.warnings)
    LearnedSources(taught.sources.parts).save(output)
    _report(output, "the saved sources")


def of_coefficients(
    source: Path,
    reading: ReadOptions,
    roles: Roles,
    *,
    name: str | None,
    rows: int | None,
    classes: str | None,
) -> SourceSummary:
    """Return the summary of a published model, and print the warnings."""
    summary, warnings = summarize_coefficients(
        source,
        reading,
        task=str(roles.task),
        label=next(iter(roles.labels.values()), None) or None,
        name=name,
        rows=rows,
        classes=comma_list(classes),
    )
    tell(warnings)
    return summary


def _show(notes: Iterable[str]) -> None:
    for line in notes:
        note(wrapped(line, "  "))


def write_summary(summary: SourceSummary, output: Path) -> None:
    summary.save(output)
    _show(summary.notes if summary.content else ())
    rows = "" if summary.rows is None else f" of {counted(summary.rows, 'row')}"
    _report(output, f"the summary{rows}")


def _report(output: Path, what: str) -> None:
    note(f"Wrote {what} to {output} ({output.stat().st_size:,} bytes).")
    note(f"Before you send it, read what it discloses: lautum inspect {shell_word(str(output))}")
