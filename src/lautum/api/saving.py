"""Writing a fitted estimator to a file."""

from typing import Any

import pandas as pd

from lautum.storage.container import PathLike
from lautum.storage.disclosure import refuse_tiny_model
from lautum.storage.estimators import stored_estimator
from lautum.storage.kinds import write_file
from lautum.storage.models import KIND, SavedModel
from lautum.support.errors import InputError


def save_estimator(estimator: Any, path: PathLike) -> None:
    """Write a fitted `TransferEstimator`. Refuse a user's subclass, or a model of too few rows."""
    predictor = estimator._predictor
    assessment = estimator.assessment_
    if not type(estimator).__module__.startswith("lautum."):
        raise InputError(
            f"Cannot save a {type(estimator).__name__}: a file cannot hold a subclass's code. "
            "Fit and save one of Lautum's own estimators."
        )
    refuse_tiny_model(assessment)
    stage = predictor.estimator
    parameters = estimator.get_params(deep=False)
    stored = None if stage is None else stored_estimator(stage)
    # The file must open without LightGBM or XGBoost, so a booster's settings are not kept.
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
    """Return a constructor's parameter in a type that a file can hold."""
    if name == "first_stage" and not isinstance(value, str):
        return stored_estimator(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return list(value) if isinstance(value, pd.Index | pd.Series | range) else value
