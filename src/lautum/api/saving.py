"""Estimators to and from the contents of a file."""

from typing import Any

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from lautum.api.base import TransferEstimator
from lautum.api.estimators import estimator_for
from lautum.storage.container import PathLike
from lautum.storage.disclosure import refuse_tiny_model
from lautum.storage.estimators import StoredEstimator, restored_estimator, stored_estimator
from lautum.storage.files import misfit, read_file, write_file
from lautum.storage.models import KIND, SavedModel
from lautum.support.errors import InputError


def load(path: PathLike) -> Any:
    """Load a file that Lautum saved, a model, a summary or a fit's sources. No code in it can run.

    Raises:
        ValueError: if the file is missing, cut, altered or of a newer format, with the reason.
    """
    saved = read_file(path)
    if not isinstance(contents := saved.contents, SavedModel):
        return saved.kind.restore(contents)
    kind = type(estimator_for(contents.model.outcome))
    predictor = contents.predictor()
    if not contents.parameters.keys() <= kind().get_params().keys():
        raise misfit(path, "the estimator has an unknown parameter")
    given = contents.parameters.get("first_stage", predictor.estimator)
    stage = restored_estimator(given) if isinstance(given, StoredEstimator) else given
    estimator = kind(**contents.parameters | {"first_stage": stage})
    estimator._adopt(predictor, contents.assessment, contents.reading)
    return estimator


def save_estimator(estimator: TransferEstimator, path: PathLike) -> None:
    check_is_fitted(estimator)
    predictor = estimator._predictor
    assessment = estimator.assessment_
    if type(estimator) is not type(estimator_for(predictor.model.outcome)):
        raise InputError(
            f"Cannot save a {type(estimator).__name__}: a file cannot hold a subclass's code. "
            "Fit and save one of Lautum's own estimators."
        )
    refuse_tiny_model(assessment)
    stage = predictor.estimator
    parameters = estimator.get_params(deep=False)
    stored = None if stage is None else stored_estimator(stage)
    # Neither library may be needed to open the file, so a booster's settings are not kept.
    if parameters["first_stage"] is stage or (stored and any(one.boosted for one in stored.walk())):
        del parameters["first_stage"]
    saved = SavedModel(
        parameters={name: _stored_parameter(name, value) for name, value in parameters.items()},
        model=predictor.model,
        assessment=assessment,
        estimator=stored,
        signature=predictor.signature,
        reading=estimator._reading,
    )
    write_file(path, KIND, saved)


def _stored_parameter(name: str, value: Any) -> Any:
    if name == "first_stage" and not isinstance(value, str):
        return stored_estimator(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return list(value) if isinstance(value, pd.Index | pd.Series) else value
