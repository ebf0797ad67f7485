"""The command's own choice of a log link for a skewed amount, by a quick cross-validation.

A second whole fit would double the time, and the target's few rows alone could not judge it.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lautum.api.given import Given
from lautum.api.preparing import screened, table_of, with_columns_named
from lautum.assessment.later.quick_model import QuickModel, corrected
from lautum.data.dataset import FEWEST_FOR_VERDICT, Dataset
from lautum.features.columns import as_numbers
from lautum.outcomes import Outcome
from lautum.stages import stage_for
from lautum.support.arrays import Array
from lautum.support.findings import Finding
from lautum.support.threads import single_threaded_algebra

_MOST_ROWS = 4000
_FOLDS = 4


def better_alternative(
    outcome: Outcome, given: Given, parameters: dict[str, Any], seed: int
) -> tuple[Outcome, Finding] | None:
    """Return the outcome's alternative and a note, if its left-out squared error is lower."""
    labels = as_numbers(pd.Series(given.y.first))
    other = outcome.alternative(labels)
    if other is None:
        return None
    labelled = np.random.RandomState(seed).permutation(np.flatnonzero(~np.isnan(labels)))
    data = _screened(outcome, given.take(np.sort(labelled[:_MOST_ROWS])), parameters)
    # The skew may have been a missing-value code's, or that of sites in other units.
    if data.rows.units < FEWEST_FOR_VERDICT or outcome.alternative(data.rows.labels) is None:
        return None
    trees = stage_for(parameters["first_stage"]).boosts
    with single_threaded_algebra():
        usual, its = (_squared_errors(one, data, trees, seed) for one in (outcome, other))
    gain = 1 - data.rows.mean(its) / (data.rows.mean(usual) or np.nan)
    if not gain >= 0.01:
        return None
    said = (
        f"Task: {other.task}, with the {other.family} loss, since {given.y.first.name!r} is a "
        f"skewed amount, and a quick model's left-out squared error was {gain:.0%} lower on a log "
        f"link. To choose otherwise, give --task {outcome.task}."
    )
    return other, Finding("task", said)


def _screened(outcome: Outcome, given: Given, parameters: dict[str, Any]) -> Dataset:
    """Return the rows as a fit would screen them, with every site as a source."""
    given = replace(given.weighed(), targets=None if given.sample_domain is None else ())
    frame, signature, given = table_of(given, None, False)
    parameters = with_columns_named(parameters, frame, signature) | {"target_domain": None}
    stage = stage_for(parameters["first_stage"])
    return screened(given, frame, signature, outcome, stage, parameters, "The fit").data


def _squared_errors(outcome: Outcome, data: Dataset, trees: bool, seed: int) -> Array:
    """Return each row's squared error under a quick model that lacks its fold."""
    rows = data.rows
    fold = rows.dealt(_FOLDS, np.random.RandomState(seed))

    def errors_of(own: Array) -> Array:
        others = rows.take(~own)
        model = QuickModel(outcome, data.columns, others, trees=trees, seed=seed)
        raw = corrected(outcome, lambda some: model.raw(some.inputs), others, rows.take(own))
        return np.asarray(outcome.prediction(raw) - rows.labels[own])

    errors = np.empty(len(rows))
    for own in fold == np.unique(fold)[:, None]:
        errors[own] = errors_of(own) ** 2
    return errors
