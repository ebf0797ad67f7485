"""From a target's file and its sources to an estimator, and the arguments to fit it with."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from lautum.api.base import TransferEstimator
from lautum.api.estimators import TransferClassifier, estimator_for
from lautum.api.from_files.alternative import better_alternative
from lautum.api.from_files.arguments import assemble, with_truths_as_numbers
from lautum.api.from_files.loading import Loader
from lautum.api.from_files.roles import Roles
from lautum.api.from_files.sources import load_files, sheet_place
from lautum.api.from_files.summaries import summary_notes, task_of_summaries
from lautum.api.from_files.task import as_labels, declared_order, settle_task, suited_outcome
from lautum.api.given import Given
from lautum.api.parameters import settings_of
from lautum.assessment.result import Assessment
from lautum.data.weights import read_weights
from lautum.files.options import ReadOptions
from lautum.files.paths import list_files
from lautum.outcomes import Outcome
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.support.findings import texts
from lautum.support.folders import folder_remover


def read_files(
    data: Path,
    sources: Sequence[Path | str],
    reading: ReadOptions,
    roles: Roles,
    parameters: dict[str, Any],
) -> tuple[TransferEstimator, Given]:
    """Return an unfitted estimator, and the arguments for `fit_quietly` or `fit_every_site`.

    The arguments' notes say what was read, and the last says which task was chosen. A source that
    is a `str`, and not a `Path`, names a sheet: NAME in the target's workbook, or FILE:NAME.
    """
    checked = TransferClassifier(**parameters).get_params()
    settings = settings_of(checked)  # a bad parameter is refused before any long read
    selection = roles.selection(may_be_unlabelled=bool(sources))
    loader = Loader(reading, roles, selection, settings.seed, settings.verbose)
    files = load_files(data, sources, loader)
    given, found = assemble(files, roles)
    task, why = task_of_summaries(given, roles) or settle_task(
        given.y.first, roles.task, exposed=given.exposure is not None
    )
    outcome = suited_outcome(task, given)
    given = replace(
        with_truths_as_numbers(given, reading.categorical),
        y=given.y.with_first(as_labels(given.y.first, task)),
        sample_weight=with_sampling_weights(given, files.weights),
    )
    if not (roles.task or given.summaries):
        chosen = better_alternative(outcome, given, checked | found, settings.seed)
        outcome, why = chosen or (outcome, why)
    found |= {"horizon": roles.horizon, "censored": roles.censored}
    if "order" in outcome.declared.options:
        found |= {"ordered": declared_order(roles) or True}
    estimator = _estimator(outcome, parameters | found)
    paths = [data, *(sheet_place(data, one)[0] if isinstance(one, str) else one for one in sources)]
    return estimator, replace(
        given,
        notes=[*files.notes, *given.notes, *summary_notes(given), why],
        warnings=[*files.warnings, *given.warnings],
        without_folders=folder_remover(chain(paths, *map(list_files, paths))),
    )


def later_notes(given: Given, assessment: Assessment) -> list[str]:
    """Return the notes that the fit added to those from reading, such as on merged spellings."""
    earlier = texts(note.edited(given.without_folders) for note in given.notes)
    return [note for note in assessment.inputs if note not in earlier]


def with_sampling_weights(given: Given, of_sampling: Array | None) -> Any:
    """Return the rows' own weights times those of the sampling; None if there are neither."""
    if of_sampling is None:
        return given.sample_weight
    if given.sample_weight is None:
        return of_sampling
    labelled = given.y.first.notna().to_numpy()
    return of_sampling * read_weights(given.sample_weight, labelled, given.name_row)


def _estimator(outcome: Outcome, parameters: dict[str, Any]) -> TransferEstimator:
    """Return the outcome's estimator, with those of the parameters that it has."""
    task = outcome.task
    estimator = estimator_for(outcome)
    own = estimator.get_params()
    for name, flag in (("pos_label", "--positive"), ("threshold", "--threshold")):
        if name not in own and parameters.get(name) is not None:
            raise InputError(f"{flag} is for two classes, and the task is {task}. Leave it out.")
    estimator.set_params(**{name: value for name, value in parameters.items() if name in own})
    return estimator
