"""From a file of published coefficients to a summary."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from lautum.api.results import SourceSummary
from lautum.files.options import ReadOptions, Selection
from lautum.files.reading import read_header, read_table
from lautum.sources.published.columns import roles_of
from lautum.sources.published.table import NO_FIGURE
from lautum.sources.published.text import table_in_text
from lautum.support.errors import InputError
from lautum.support.findings import Finding

_CONSOLE_OUTPUT = (".txt", ".log", ".out", ".rout")


def summarize_coefficients(
    source: Path,
    reading: ReadOptions,
    *,
    task: str,
    label: str | None,
    name: str | None,
    rows: int | None,
    classes: Sequence[str] | None,
) -> tuple[SourceSummary, Sequence[Finding]]:
    """Return the published model as a summary, and the reader's warnings."""
    table, warnings = _read(source, reading)
    try:
        summary = SourceSummary.from_coefficients(
            table, task=task, rows=rows, label=label, classes=classes, name=name
        )
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    return summary, warnings


def _read(source: Path, reading: ReadOptions) -> tuple[pd.DataFrame, Sequence[Finding]]:
    """Return the table of coefficients, with its terms in the column `term`, and any warnings."""
    if source.suffix.lower() in _CONSOLE_OUTPUT and source.is_file():
        text = source.read_text(reading.encoding or "utf-8-sig", errors="replace")
        if (found := table_in_text(text)) is not None:
            return found, []
    reading = replace(reading, missing=[*reading.missing, *filter(None, NO_FIGURE)])
    header = read_header(source, reading)
    roles = roles_of(header)
    terms = next(iter(roles["term"]), header[0])
    words = [terms, *roles["interval"], *roles["redundant"], *roles["unknown"]]
    table = read_table(source, reading, Selection(text=words))
    return table.frame.rename(columns={terms: "term"}), table.warnings
