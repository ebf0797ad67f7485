"""The work of `lautum fit`, once its flags have been checked."""

import json
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from lautum.api.base import TransferEstimator, fit_quietly
from lautum.api.estimators import TransferClassifier, estimator_for
from lautum.api.given import Given
from lautum.api.parameters import settings_of
from lautum.api.sites import SiteFits
from lautum.assessment.result import Assessment
from lautum.cli.fit.inputs import assemble, with_truths_as_numbers
from lautum.cli.fit.sources import load_files
from lautum.cli.fit.summaries import task_of_summaries, with_streamed
from lautum.cli.shared.csv import csv_header, csv_rows
from lautum.cli.shared.roles import Roles
from lautum.cli.shared.task import as_labels, settle_task
from lautum.cli.shared.terminal import note, say, warn
from lautum.files.options import ReadOptions
from lautum.files.paths import list_files
from lautum.outcomes import outcome_for
from lautum.stages import stage_for
from lautum.storage.disclosure import refuse_tiny_model
from lautum.support.errors import InputError
from lautum.support.findings import texts
from lautum.support.folders import folder_remover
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
    """Every warning ends up in the assessment."""
    estimator, given = read_files(data, sources, reading, roles, parameters)
    assessment = fit_quietly(estimator, given)
    if to_save:  # before any file is written
        refuse_tiny_model(assessment)
    return estimator


def read_files(
    data: Path,
    sources: Sequence[Path | str],
    reading: ReadOptions,
    roles: Roles,
    parameters: dict[str, Any],
) -> tuple[TransferEstimator, Given]:
    """Read, and say what was read. The estimator is yet to be fitted."""
    settings_of(TransferClassifier(**parameters).get_params())  # a bad flag, before any long read
    inputs = assemble(
        load_files(data, sources, reading, roles.selection(may_be_unlabelled=bool(sources))), roles
    )
    task, why = task_of_summaries(inputs, roles) or settle_task(
        inputs.labels, roles.task, exposed=inputs.exposure is not None
    )
    inputs = with_streamed(
        inputs, task, reading, roles, stage_for(parameters["first_stage"]).boosts
    )
    inputs = with_truths_as_numbers(inputs, reading.categorical)
    _show_notes(texts(inputs.notes), why.text())

    found = {"target_domain": inputs.target_domain, "keep_columns": tuple(inputs.keep_columns)}
    estimator = estimator_for(outcome_for(task))
    own = estimator.get_params()
    parameters = parameters | {"horizon": roles.horizon}
    for name, flag in (("pos_label", "--positive"), ("threshold", "--threshold")):
        if name not in own and parameters[name] is not None:
            raise InputError(f"{flag} is for two classes, and the task is {task}. Leave it out.")
    estimator.set_params(verbose=True, **found, **{k: v for k, v in parameters.items() if k in own})
    exposure = None if inputs.exposure is None else str(inputs.exposure.name)
    paths = [data, *(source for source in sources if isinstance(source, Path))]
    given = Given(
        inputs.features,
        as_labels(inputs.labels, task),
        sample_domain=inputs.domains,
        groups=inputs.groups,
        summaries=inputs.summaries,
        exposure=inputs.exposure,
        time=inputs.time,
        sample_weight=inputs.weights,
        subgroups=inputs.subgroups,
        name_row=inputs.name_row,
        reading={"schema": inputs.schema, "exposure": exposure},
        notes=[*inputs.notes, why],
        warnings=inputs.warnings,
        without_folders=folder_remover(chain(paths, *map(list_files, paths))),
    )
    return estimator, given


def write_sources(estimator: TransferEstimator, path: Path | None) -> None:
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
            file.write(csv_header(table) + csv_rows(table))
        note(f"Wrote the coefficients to {coefficients}.")


def show(assessment: Assessment | SiteFits, *, as_json: bool) -> None:
    if as_json:
        for warning in assessment.warnings:
            warn(warning)
        say(json.dumps(assessment.to_dict(), indent=2, allow_nan=False))
    else:
        note()
        say(assessment)


def _show_notes(notes: list[str], task: str) -> None:
    if len(notes) > _MOST_NOTES + 1:
        rest = f"{len(notes) - _MOST_NOTES:,} more such lines are in --report and --json."
        notes = [*notes[:_MOST_NOTES], rest]
    for line in (*notes, task):
        note(wrapped(line, "  "))
