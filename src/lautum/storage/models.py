"""The kind of file that holds a fitted estimator."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NotRequired, TypedDict

import numpy as np
import pandas as pd

from lautum.assessment.later.record import LogRatio, TimeCost
from lautum.assessment.result import Assessment, shareable
from lautum.features.local import LocalBasis, LocalFeatures
from lautum.features.novelty import Novelty
from lautum.features.recoding import Recoded, RecodedTrees, Recoding
from lautum.features.scale_trees import ScaleTrees
from lautum.files.options import Schema
from lautum.fitting.model import Model
from lautum.fitting.reference import Reference
from lautum.fitting.stack import OwnOutputs
from lautum.outcomes import Outcome, outcome_for
from lautum.outcomes.baseline import Baseline
from lautum.outcomes.intervals import Estimate
from lautum.outcomes.residuals import ResidualDistribution
from lautum.outcomes.tasks import TASKS
from lautum.predicting.predictor import Predictor, Signature
from lautum.storage.consistency import (
    check_assessment,
    check_map_recoded,
    check_model,
    check_recoded,
    check_residuals,
    with_every_measure,
)
from lautum.storage.derived import DERIVED
from lautum.storage.disclosure import row_leak
from lautum.storage.estimators import ESTIMATORS, StoredEstimator, restored_estimator
from lautum.storage.kinds import Kind
from lautum.storage.members import member_records
from lautum.storage.model_description import describe_model
from lautum.storage.parts import PARTS, check_parameters
from lautum.storage.records import Inconsistent, Record, require
from lautum.support.arrays import Array
from lautum.support.errors import LautumWarning
from lautum.support.limits import MAX_CLASSES


class Reading(TypedDict):
    """How the command read the files that a model was fitted on, for `lautum predict`."""

    schema: Schema  # the reader's settled types of the features, the exposure and numeric labels
    exposure: NotRequired[str | None]  # the exposure column's name
    domain: NotRequired[str | None]  # that of --domain


@dataclass(frozen=True)
class StoredOutcome:
    """The fields of an `Outcome` that a file keeps."""

    task: str
    classes: Array | None
    family: str | None = None
    event: int = -1  # the event's position among the classes
    baseline: Baseline | None = None
    parameters: dict[str, Array] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class SavedModel:
    """The contents of a fitted estimator's file."""

    parameters: dict[str, Any]  # the constructor's; without `first_stage` if that is `estimator`
    model: Model
    assessment: Assessment
    estimator: StoredEstimator | None  # the user's own first stage, fitted
    signature: Signature
    reading: Reading | None

    @property
    def schema(self) -> Schema:
        """Return the types that the fit's reader settled; none if it parsed no column."""
        return self.reading["schema"] if self.reading else {}

    def predictor(self) -> Predictor:
        """Return the `Predictor` of new rows. Warn if the model can disclose its target rows."""
        if leak := row_leak(self.model):
            warnings.warn(leak, LautumWarning, stacklevel=3)
        return Predictor(
            self.model, self.signature, self.estimator and restored_estimator(self.estimator)
        )


def without_categories(reading: Reading | None) -> Reading | None:
    """Return the reading without its categories, since one may identify a single row."""
    if reading is None:
        return None
    schema: Any = {
        name: {key: value for key, value in type_.items() if key != "levels"}
        for name, type_ in reading["schema"].items()
    }
    return reading | {"schema": schema, "exposure": reading.get("exposure")}


def _scrubbed(saved: SavedModel) -> SavedModel:
    """Return the contents without the rows and cells that the assessment and the reader hold."""
    return replace(
        saved, assessment=shareable(saved.assessment), reading=without_categories(saved.reading)
    )


def _restored_outcome(stored: StoredOutcome) -> Outcome:
    """Return the `Outcome` of the stored task, with its classes, event and baseline checked."""
    require(any(task.name == stored.task for task in TASKS), "its task is unknown")
    outcome = outcome_for(stored.task, stored.classes, family=stored.family)
    classes = stored.classes
    count = 0 if classes is None else len(set(classes.tolist()))
    distinct = classes is None or (classes.shape == (count,) and 2 <= count <= MAX_CLASSES)
    require(
        outcome.suits_classes(classes) and distinct, f"a {stored.task} task has {count} classes"
    )
    has_event = count == 2 or stored.baseline
    require(
        stored.event == -1 or (has_event and 0 <= stored.event < count), "its event is no class"
    )
    require(outcome.suits_baseline(stored.baseline), "its baseline does not suit its task")
    outcome = replace(outcome, event=stored.event, parameters=stored.parameters)
    check_parameters(outcome)
    return outcome.on(stored.baseline)


def _check(saved: SavedModel) -> None:
    """Require that the model, its assessment, X's signature and the first stage all agree."""
    model = saved.model
    signature = saved.signature
    outcome = saved.model.outcome
    require(saved.assessment.task == outcome.task, "the assessment is of another task")
    require(saved.assessment.family == outcome.family, "the assessment is of another family")
    require(outcome.class_list == saved.assessment.classes, "the classes do not match the model")
    require(outcome.positive_class == saved.assessment.positive_class, "it has two events")
    if signature.has_exposure:
        require("exposure" in outcome.declared.options, "its task has no exposure")
    if signature.names is None:
        require(
            saved.estimator and not (signature.named or signature.domain_name), "X has no columns"
        )
    else:
        features = set(signature.features)
        aside = {signature.domain_name, signature.exposure_name} - {None}
        require(
            len(features) == len(signature.names) - len(aside)
            and features >= {column.name for column in model.columns},
            "the model's columns are not among X's",
        )
    staged = any(isinstance(map_, OwnOutputs) for map_ in model.maps)
    require(staged == (saved.estimator is not None), "the first stage does not match the model")
    if saved.estimator:
        _try_first_stage(saved, saved.estimator)


def _try_first_stage(saved: SavedModel, stage: StoredEstimator) -> None:
    """Require that the first stage and the model together can predict a row of zeros."""
    if saved.signature.names is None or any(part.name == "Backbone" for part in stage.walk()):
        return  # it would need a network
    names = saved.signature.features
    row = pd.DataFrame(np.zeros((1, len(names))), columns=names if saved.signature.named else None)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # as when the stage was fitted without column names
            saved.model.predict(saved.predictor().rows(row))
    except ValueError as error:
        raise Inconsistent("the first stage does not fit the rest of the model") from error


def _describe(saved: SavedModel) -> Iterator[str]:
    return describe_model(saved.model, saved.assessment, saved.signature, saved.estimator)


KIND = Kind(
    name="model",
    records=(
        Record("SavedModel", SavedModel, _check, scrub=_scrubbed, stored_as={"estimator": "stage"}),
        Record("Signature", Signature),
        Record(
            "Model",
            Model,
            check_model,
            stored_as={"confidence_level": "level", "missing_shares": "gap_shares"},
        ),
        Record("StoredOutcome", StoredOutcome, restore=_restored_outcome, standing_for=Outcome),
        Record(
            "Assessment",
            Assessment,
            check_assessment,
            restore=with_every_measure,
            standing_for=Assessment,
        ),
        Record("Estimate", Estimate),
        Record("TimeCost", TimeCost),
        Record("LogRatio", LogRatio),
        Record("Reference", Reference),
        Record("Novelty", Novelty),
        Record("ResidualDistribution", ResidualDistribution, check_residuals),
        Record("ScaleTrees", ScaleTrees),
        # A new feature map needs only a line here: `check_model` tries it out.
        Record("LocalFeatures", LocalFeatures),
        Record("LocalBasis", LocalBasis),
        Record("Recoded", Recoded, check_map_recoded),
        Record("OwnOutputs", OwnOutputs),
        Record("RecodedTrees", RecodedTrees, check_recoded),
        Record("Recoding", Recoding),
        *DERIVED,
        *ESTIMATORS,
        *PARTS,
    ),
    describe=_describe,
    registered=member_records,
)
