"""The work of `lautum fit`, once its flags have been checked."""

import json
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from lautum.cli._csv import csv_header, csv_rows
from lautum.cli._inputs import Inputs, Roles, assemble
from lautum.cli._sources import load_files
from lautum.cli._summarizing import task_of_summaries, with_streamed
from lautum.cli._task import as_classes, settle_task
from lautum.cli._terminal import note, say, warn
from lautum.files.options import ReadOptions
from lautum.storage import save_model
from lautum.support.errors import LautumWarning
from lautum.support.writing import atomic_write
from lautum.transfer.assessment import Assessment
from lautum.transfer.base import TransferEstimator
from lautum.transfer.estimators import TransferClassifier, TransferRegressor
from lautum.transfer.options import settings_of
from lautum.transfer.text import wrapped

_MOST_NOTES = 8


def fit_files(
    data: Path,
    sources: Sequence[Path],
    reading: ReadOptions,
    roles: Roles,
    parameters: dict[str, Any],
) -> tuple[TransferEstimator, Inputs]:
    """Read, say what was read, and fit. Every warning ends up in the assessment."""
    settings_of(TransferRegressor(**parameters).get_params())  # a bad flag, before any long read
    inputs = assemble(load_files(data, sources, reading, roles.selection()), roles)
    task, why = task_of_summaries(inputs, roles) or settle_task(
        inputs.labels, roles.task, exposed=inputs.exposure is not None
    )
    inputs = with_streamed(inputs, task, reading, roles, parameters["first_stage"] == "auto")
    _show_notes(inputs.notes, why)

    estimator = _estimator(task, inputs, parameters)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", LautumWarning)
        estimator._fit(
            inputs.features,
            as_classes(inputs.labels) if task == "classification" else inputs.labels,
            sample_domain=inputs.domains,
            groups=inputs.groups,
            summaries=inputs.summaries,
            exposure=inputs.exposure,
            name_row=inputs.name_row,
            typed=True,
        )
    estimator.assessment_ = replace(
        estimator.assessment_,
        inputs=[*inputs.notes, why],
        warnings=list(dict.fromkeys([*inputs.warnings, *estimator.assessment_.warnings])),
    )
    return estimator, inputs


def write_outputs(
    estimator: TransferEstimator,
    inputs: Inputs,
    *,
    report: Path | None,
    save: Path | None,
    coefficients: Path | None,
) -> None:
    if save is not None:
        exposure = None if inputs.exposure is None else str(inputs.exposure.name)
        save_model(estimator, save, reading={"schema": inputs.schema, "exposure": exposure})
        note(f"Saved the model to {save}.")
    if report is not None:
        estimator.assessment_.to_html(report)
        note(f"Wrote the report to {report}.")
    if coefficients is not None:
        table = estimator.coefficients_.reset_index()
        with atomic_write(coefficients) as file:
            file.write(csv_header(table) + csv_rows(table))
        note(f"Wrote the coefficients to {coefficients}.")


def show(assessment: Assessment, *, as_json: bool) -> None:
    if as_json:
        for warning in assessment.warnings:
            warn(warning)
        say(json.dumps(assessment.to_dict(), indent=2, allow_nan=False))
    else:
        note()
        say(assessment)


def _estimator(task: str, inputs: Inputs, parameters: dict[str, Any]) -> TransferEstimator:
    shared = {
        "target_domain": inputs.target_domain,
        "keep_columns": tuple(inputs.keep_columns),
        "verbose": True,
        **parameters,
    }
    if task == "classification":
        return TransferClassifier(**shared)
    return TransferRegressor(loss="poisson" if task == "count" else "squared", **shared)


def _show_notes(notes: list[str], task: str) -> None:
    if len(notes) > _MOST_NOTES + 1:
        rest = f"{len(notes) - _MOST_NOTES:,} more such lines are in --report and --json."
        notes = [*notes[:_MOST_NOTES], rest]
    for line in (*notes, task):
        note(wrapped(line, "  "))
