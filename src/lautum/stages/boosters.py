"""Replacing a user's LightGBM or XGBoost model by plain trees that predict as it does."""

import copy
import json
import re
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from lautum.features.columns import as_text
from lautum.stages.boosted_model import BoostedModel
from lautum.stages.conversion import Unsupported
from lautum.stages.inputs import in_fitted_order
from lautum.stages.lightgbm_trees import from_lightgbm, lightgbm_predictions
from lautum.stages.xgboost_trees import from_xgboost, xgboost_predictions
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed
from lautum.support.limits import MAX_COLUMNS, MAX_SPARSE_CELLS

_CONVERTED = (
    "Booster",
    "LGBMRegressor",
    "LGBMClassifier",
    "XGBRegressor",
    "XGBClassifier",
    "XGBRFRegressor",
    "XGBRFClassifier",
)
_CONVERTERS = {
    "lightgbm": (from_lightgbm, lightgbm_predictions),
    "xgboost": (from_xgboost, xgboost_predictions),
}
_EPSILON = float(np.finfo(np.float32).eps)
_NEGLIGIBLE = 1e-3  # as a share of the most that the trees can add


def is_native(given: Any) -> bool:
    """Return whether it is a fitted `Booster`, which has no `fit` and knows no class's name."""
    given = given.estimator if isinstance(given, FrozenEstimator) else given
    return library_of(given) is not None and type(given).__name__ == "Booster"


def native_classes(given: Any, labels: pd.Series) -> Array:
    """Return a Booster's classes: 0, 1 and so on, or False and True. Refuse other labels."""
    booster = given.estimator if isinstance(given, FrozenEstimator) else given
    if library_of(booster) == "lightgbm":
        count = booster.num_model_per_iteration()
    else:
        count = int(
            json.loads(booster.save_config())["learner"]["learner_model_param"]["num_class"]
        )
    seen = set(as_text(labels.dropna().unique()))
    classes = np.arange(max(count, 2))
    if seen and seen <= {"False", "True"} and len(classes) == 2:
        return classes.astype(bool)
    if odd := sorted(seen.difference(as_text(classes))):
        raise InputError(
            f"A native Booster knows its classes only as {listed(classes)}, and the labels have "
            f"{listed(odd)}. Code the labels as they were when it was trained."
        )
    return classes


def portable(stage: Any, X: Any, classes: Array | None) -> Any:
    """Return the stage with plain trees for its booster, if it is or ends in one.

    The trees must give the booster's own predictions for every row of X.
    """
    model = last_step(stage)
    if not (library_of(model) and type(model).__name__ in _CONVERTED):
        return stage
    try:
        return _replaced(stage, X, classes)
    except Unsupported as error:
        if is_native(model):
            raise InputError(
                f"This Booster cannot be a first stage: {error}. Give its predictions to fit as a "
                "column of X, or use its scikit-learn form."
            ) from error
        return stage  # it predicts for itself, and `save` says that it cannot be saved


def last_step(model: Any) -> Any:
    """Return the estimator inside any FrozenEstimator and at the end of any Pipeline."""
    while isinstance(model, FrozenEstimator | Pipeline):
        model = model.estimator if isinstance(model, FrozenEstimator) else model.steps[-1][1]
    return model


def library_of(model: Any) -> str | None:
    """Return "lightgbm" or "xgboost" if the model's class is that library's own."""
    library = type(model).__module__.partition(".")[0]
    return library if library in _CONVERTERS else None


def _replaced(stage: Any, X: Any, classes: Array | None) -> Any:
    """Return the stage with its last step converted to plain trees."""
    if isinstance(stage, FrozenEstimator):
        return _replaced(stage.estimator, X, classes)
    if not isinstance(stage, Pipeline):
        return _converted(stage, X, classes)
    X = in_fitted_order(stage, X)
    for _, step in stage.steps[:-1]:
        X = X if step in (None, "passthrough") else step.transform(X)
    name, last = stage.steps[-1]
    pipeline = copy.copy(stage)
    pipeline.steps = [*stage.steps[:-1], (name, _replaced(last, X, classes))]
    return FrozenEstimator(pipeline)


def _converted(model: Any, X: Any, classes: Array | None) -> BoostedModel:
    """Return the booster as plain trees, checked against its own predictions for X."""
    library = str(library_of(model))
    title = f"{library}.Booster"
    if not is_native(model):
        title = type(model).__name__
        classes = getattr(model, "classes_", None)
    if sparse.issparse(X) and (X.shape[1] > MAX_COLUMNS or np.prod(X.shape) > MAX_SPARSE_CELLS):
        raise Unsupported("its sparse input is too large to be made dense")
    convert, own_predictions = _CONVERTERS[library]
    converted = convert(model, X, classes, title)
    if classes is not None and converted.link not in ("logit", "softmax"):
        raise Unsupported("its objective gives no probabilities")
    if converted.trees.outputs > 1 and (classes is None or converted.trees.outputs != len(classes)):
        raise Unsupported("it has several outputs")
    _require_agreement(converted, X, own_predictions(model, X, converted))
    return converted


def _require_agreement(converted: BoostedModel, X: Any, theirs: Array) -> None:
    """Raise unless the converted trees reproduce `theirs`, the booster's predictions for X."""
    ours = converted.mean(X)
    # Of two classes' probabilities, the trees give the second.
    theirs = theirs.reshape(len(ours), -1)[:, -ours.shape[1] :]
    tolerance: Any = _tolerance(converted)
    if converted.link != "identity":
        tolerance = 2 * tolerance * np.abs(theirs) + 8 * _EPSILON
    differ = ~(np.abs(ours - theirs) <= tolerance).all(axis=1)
    if differ.any():
        raise InputError(
            f"The first stage {converted.made_from} cannot be used: its trees, as Lautum reads "
            f"them, differ from its own predictions in {differ.sum():,} of {len(differ):,} rows, "
            f"first in row {differ.argmax()}. Give its predictions to fit as a column of X."
        )


def _tolerance(converted: BoostedModel) -> float:
    """Return the error allowed in a raw prediction for XGBoost's sum in single precision."""
    trees = converted.trees
    leaves = re.findall(r"(?m)^leaf_value=(.*)$", trees.text)
    largest = sum(max(abs(float(value)) for value in line.split()) for line in leaves)
    largest_sum = trees.scale * largest / trees.outputs
    rounding = _EPSILON * (largest_sum + np.abs(converted.intercept).max())
    return float(8 * rounding + min(trees.rounds * rounding, _NEGLIGIBLE * largest_sum))
