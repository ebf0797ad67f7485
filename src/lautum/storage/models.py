"""The kind of file that holds a fitted estimator."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, NotRequired, TypedDict

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from lautum.files.options import Schema
from lautum.storage.container import PathLike
from lautum.storage.files import Kind, write_file
from lautum.storage.model_checks import check_assessment, check_model, check_recoded
from lautum.storage.model_disclosure import FEW_ROWS, describe_model
from lautum.storage.parts import PARTS
from lautum.storage.quotations import without_cells
from lautum.storage.records import Inconsistent, Record, require
from lautum.storage.stages import STAGE, Stage, restored_stage, stored_stage
from lautum.support.arrays import Array
from lautum.support.errors import InputError, LautumWarning
from lautum.transfer.assessment import Assessment
from lautum.transfer.base import TransferEstimator
from lautum.transfer.estimators import TransferClassifier, TransferRegressor
from lautum.transfer.intervals import Estimate
from lautum.transfer.local import LocalFeatures
from lautum.transfer.model import Model
from lautum.transfer.recoding import RecodedTrees, Recoding
from lautum.transfer.stack import Staged


class Reading(TypedDict):
    """How the command read the files that a model was fitted on, for `lautum predict`."""

    schema: Schema  # the reader's settled types of the features, and of the exposure
    exposure: NotRequired[str | None]  # the exposure column's name


@dataclass(frozen=True, kw_only=True)
class SavedModel:
    parameters: dict[str, Any]  # the constructor's; without `first_stage` if it is `stage` itself
    model: Model
    assessment: Assessment
    classes: Array | None
    stage: Stage | None  # the user's own first stage, fitted
    names: tuple[str, ...] | None  # of X's columns; None for texts and images
    named: bool  # whether those names are the user's
    domain_name: str | None
    has_exposure: bool
    reading: Reading | None


def save_model(
    estimator: TransferEstimator, path: PathLike, *, reading: Reading | None = None
) -> None:
    """Write a fitted estimator to a file, whole or not at all.

    Args:
        reading: from the command, `{"schema": table.schema, "exposure": name or None}`. Without
            it, `lautum predict` reads files by the model's own column types.
    """
    check_is_fitted(estimator)
    if type(estimator) not in (TransferClassifier, TransferRegressor):
        raise InputError(
            f"Cannot save a {type(estimator).__name__}: a file cannot hold a subclass's code. "
            "Fit and save a TransferClassifier or TransferRegressor."
        )
    stage, parameters = estimator.first_stage_, estimator.get_params(deep=False)
    if parameters["first_stage"] is stage:
        del parameters["first_stage"]
    saved = SavedModel(
        parameters={name: _stored_parameter(name, value) for name, value in parameters.items()},
        model=estimator._model,
        assessment=estimator.assessment_,
        classes=getattr(estimator, "classes_", None),
        stage=None if stage is None else stored_stage(stage),
        names=estimator._names,
        named=hasattr(estimator, "feature_names_in_"),
        domain_name=estimator._domain_name,
        has_exposure=estimator._has_exposure,
        reading=_without_levels(reading or _loaded_reading(estimator)),
    )
    write_file(path, KIND, saved)
    if (rows := saved.assessment.target_rows) < FEW_ROWS:
        warnings.warn(
            f"This model rests on {rows} target row(s), so the means and weights in {path} come "
            "close to giving them away. Share it only as you would share those rows.",
            LautumWarning,
            stacklevel=3,
        )


def restore_model(saved: SavedModel) -> TransferEstimator:
    stage = None if saved.stage is None else restored_stage(saved.stage)
    given = saved.parameters.get("first_stage", stage)
    first_stage = restored_stage(given) if isinstance(given, Stage) else given
    estimator = _estimator_class(saved)(**saved.parameters | {"first_stage": first_stage})
    estimator._model, estimator.assessment_ = saved.model, saved.assessment
    estimator.first_stage_, estimator._names = stage, saved.names
    estimator._domain_name, estimator._has_exposure = saved.domain_name, saved.has_exposure
    if saved.names is not None:
        estimator.n_features_in_ = len(saved.names)
    if saved.named:
        estimator.feature_names_in_ = np.array(saved.names, dtype=object)
    if saved.classes is not None:
        estimator.classes_ = saved.classes
    estimator._reading = (saved.model, saved.reading)
    return estimator


def _estimator_class(saved: SavedModel) -> type[TransferEstimator]:
    return TransferClassifier if saved.model.task.classes else TransferRegressor


def _loaded_reading(estimator: TransferEstimator) -> Reading | None:
    """That of the file which the estimator came from, unless it has been fitted since."""
    model, reading = getattr(estimator, "_reading", (None, None))
    return reading if model is estimator._model else None


def _without_levels(reading: Reading | None) -> Reading | None:
    """The reader may know a category that one row has. The model's own levels serve instead."""
    if reading is None:
        return None
    schema: Any = {
        name: {key: value for key, value in type_.items() if key != "levels"}
        for name, type_ in reading["schema"].items()
    }
    return {"schema": schema, "exposure": reading.get("exposure")}


def _without_rows(assessment: Assessment) -> Assessment:
    return replace(
        assessment,
        left_out=None,
        warnings=list(map(without_cells, assessment.warnings)),
        inputs=list(map(without_cells, assessment.inputs)),
    )


def _stored_parameter(name: str, value: Any) -> Any:
    if name == "first_stage" and not isinstance(value, str):
        return stored_stage(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return list(value) if isinstance(value, pd.Index | pd.Series) else value


def _check(saved: SavedModel) -> None:
    model, assessment, classes = saved.model, saved.assessment, saved.classes
    known = _estimator_class(saved)().get_params()
    require(saved.parameters.keys() <= known.keys(), "the estimator has an unknown parameter")
    require(assessment.task == model.task.name, "the assessment is of another task")
    if model.task.classes or classes is not None or assessment.classes is not None:
        require(
            classes is not None
            and classes.shape == (model.task.classes,) == (len(set(classes.tolist())),)
            and classes.tolist() == assessment.classes,
            "the classes do not match the model",
        )
    require(model.task.name == "count" or not saved.has_exposure, "only counts have an exposure")
    if saved.names is None:
        require(saved.stage and not saved.named and not saved.domain_name, "X has no columns")
    else:
        features = set(saved.names) - {saved.domain_name}
        require(
            len(features) == len(saved.names) - (saved.domain_name is not None)
            and features >= {column.name for column in model.columns},
            "the model's columns are not among X's",
        )
    staged = any(isinstance(map_, Staged) for map_ in model.maps)
    require(staged == (saved.stage is not None), "the first stage does not match the model")
    if saved.stage:
        _try_stage(saved, saved.stage)


def _try_stage(saved: SavedModel, stage: Stage) -> None:
    """Predict a row of zeros, which finds a first stage that does not fit the rest."""
    if saved.names is None or any(part.name == "Backbone" for part in stage.walk()):
        return  # it would need a network
    names = [name for name in saved.names if name != saved.domain_name]
    zeros = np.zeros((1, len(names)))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # as when the stage was fitted without column names
            restore_model(saved)._predict(
                pd.DataFrame(zeros, columns=names if saved.named else None)
            )
    except ValueError as error:
        raise Inconsistent("the first stage does not fit the rest of the model") from error


KIND = Kind(
    name="model",
    records=(
        Record(SavedModel, _check),
        Record(Model, check_model),
        Record(Assessment, check_assessment, scrub=_without_rows),
        Record(Estimate),
        # A new feature map needs only a line here: `check_model` tries it out.
        Record(LocalFeatures),
        Record(Staged),
        Record(RecodedTrees, check_recoded),
        Record(Recoding),
        STAGE,
        *PARTS,
    ),
    restore=restore_model,
    describe=describe_model,
)
