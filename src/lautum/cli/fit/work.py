"""What `lautum fit` prints and writes."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lautum.api.base import TransferEstimator, fit_quietly
from lautum.api.from_files.fitting import later_notes, read_files
from lautum.api.from_files.roles import Roles
from lautum.api.given import Given
from lautum.api.results import Evaluation
from lautum.api.sites import SiteFits
from lautum.assessment.result import Assessment
from lautum.cli.shared.terminal import note, say, warn
from lautum.files.options import ReadOptions
from lautum.files.writing.csv import csv_line, csv_rows
from lautum.storage.disclosure import refuse_tiny_model
from lautum.support.errors import InputError
from lautum.support.findings import texts
from lautum.support.writing import atomic_write
from lautum.wording.terminal import wrapped

_MOST_NOTES = 8


def fit_files(
    data: Path,
    sources: Sequence[Path | str],
    reading: ReadOptions,
    roles: Roles,
    parameters: dict[str, Any],
    *,
    to_save: bool = False,
) -> TransferEstimator:
    """Return the fitted estimator, and print what was read. Warnings are in its assessment."""
    estimator, given = read_files(data, sources, reading, roles, parameters)
    show_what_was_read(given)
    assessment = fit_quietly(estimator, given)
    show_notes(later_notes(given, assessment))
    if to_save:  # before any file is written
        refuse_tiny_model(assessment)
    return estimator


def write_sources(estimator: TransferEstimator, path: Path | None) -> None:
    """Save the estimator's `sources_` to `path`, if one is given."""
    if path is not None:
        if estimator.sources_ is None:
            raise InputError("No source could be used, so --save-sources has nothing to save.")
        estimator.sources_.save(path)
        for line in (line for part in estimator.sources_.parts for line in part.notes):
            note(wrapped(f"In the saved sources: {line}", "  "))
        note(f"Saved what the sources taught to {path}.")


def write_outputs(
    estimator: TransferEstimator,
    *,
    report: Path | None,
    save: Path | None,
    coefficients: Path | None,
) -> None:
    if save is not None:
        estimator.save(save)
        note(f"Saved the model to {save}.")
    if report is not None:
        estimator.assessment_.to_html(report)
        note(f"Wrote the report to {report}.")
    if coefficients is not None:
        table = estimator.coefficients_.reset_index()
        with atomic_write(coefficients) as file:
            file.write(csv_line(table.columns) + csv_rows(table))
        note(f"Wrote the coefficients to {coefficients}.")


def show(result: Assessment | Evaluation | SiteFits, *, as_json: bool) -> None:
    """Print the result as text, or as JSON with its warnings on standard error."""
    if as_json:
        for warning in result.warnings:
            warn(warning)
        say(json.dumps(result.to_dict(), indent=2, allow_nan=False))
    else:
        note()
        say(result)


def show_what_was_read(given: Given) -> None:
    """Print the notes on the files, and always the last, which names the task."""
    *notes, task = texts(given.notes)
    show_notes(notes)
    show_notes([task])


def show_notes(notes: list[str]) -> None:
    """Print the first few notes, and a count of the rest."""
    if len(notes) > _MOST_NOTES + 1:
        rest = f"{len(notes) - _MOST_NOTES:,} more such lines are in --report and --json."
        notes = [*notes[:_MOST_NOTES], rest]
    for line in notes:
        note(wrapped(line, "  "))
