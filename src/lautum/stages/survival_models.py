"""The predictions of a user's survival model, as the log cumulative hazard at the horizon.

A model may predict a survival curve, a hazard ratio, its logarithm, or a time.
"""

from typing import Any, Literal

import numpy as np
from scipy import stats
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator

from lautum.data.dataset import Dataset
from lautum.outcomes import Outcome
from lautum.stages.boosted_model import BoostedModel, SurvivalKind
from lautum.stages.boosters import last_step
from lautum.stages.xgboost_trees import survival_objective
from lautum.support.arrays import Array
from lautum.support.errors import InputError

Prediction = Literal["curve", "time", "log hazard ratio"] | SurvivalKind
_AFT_ERRORS = {"normal": stats.norm, "logistic": stats.logistic, "extreme": stats.gumbel_l}
_LEAST_HAZARD = 1e-12
_MOST_LOG_HAZARD_RATIO = 30


def log_cumulative_hazard(estimator: Any, X: Any, outcome: Outcome) -> Array:
    """Return each row's log cumulative hazard at the horizon.

    For a model without a baseline hazard, it is the log hazard ratio instead.
    """
    kind, scale = _prediction_of(estimator)
    if kind == "curve":
        return outcome.raw_of(_best_of_search(estimator), X)
    predicted = np.asarray(estimator.predict(X), dtype=float)
    if kind == "log hazard ratio":
        return predicted
    with np.errstate(divide="ignore", invalid="ignore"):  # the caller refuses what is not finite
        logs = np.log(predicted)
    if kind == "cox":
        return np.asarray(logs)
    assert outcome.horizon is not None
    residual = np.log(outcome.horizon) - logs
    if kind == "time":  # taken for the median, under a constant hazard
        return np.asarray(np.log(np.log(2)) + residual)
    hazard = -_AFT_ERRORS[kind].logsf(residual / scale)
    return np.asarray(np.log(np.clip(hazard, _LEAST_HAZARD, -np.log(_LEAST_HAZARD))))


def checked_for_survival(estimator: Any, title: str, data: Dataset) -> Dataset:
    """Return the data with a warning if the model has no baseline. Refuse one of another task."""
    kind, _ = _prediction_of(estimator)
    if kind not in ("cox", "log hazard ratio"):
        return data
    model = _final_model(estimator)
    if isinstance(model, BoostedModel):
        other_task = model.link != "identity"
    else:
        other_task = hasattr(model, "__sklearn_tags__") and is_classifier(model)
    too_large = np.abs(np.median(data.whole.rows.staged)) > _MOST_LOG_HAZARD_RATIO
    if kind != "cox" and (other_task or too_large):
        raise InputError(
            f"The first stage {title} gives no survival curve, and its predictions are not log "
            "hazard ratios. Give a survival model, or give its predictions to fit as a column of X."
        )
    if not data.is_target.any():
        raise InputError(
            f"The first stage {title} has no baseline survival, so it gives no risk without "
            "labelled rows. Label some, or give a model that has predict_survival_function."
        )
    return data.warned(
        "intercept",
        f"The first stage {title} has no baseline survival, so source_only ranks rows as it "
        "does, but its level of risk means little.",
    )


def _prediction_of(estimator: Any) -> tuple[Prediction, float]:
    """Return what the model predicts, and the scale of an AFT model's errors."""
    model = _final_model(estimator)
    if isinstance(model, BoostedModel):
        return model.survival or "log hazard ratio", model.aft_scale
    if hasattr(model, "get_booster"):
        kind, scale = survival_objective(model)
        return kind or "log hazard ratio", scale
    if not getattr(model, "_predict_risk_score", True):  # by which scikit-survival's `score` goes
        return "time", 1.0
    has_curves = hasattr(_best_of_search(estimator), "predict_survival_function")
    if has_curves and getattr(model, "fit_baseline_model", True):
        return "curve", 1.0
    return "log hazard ratio", 1.0


def _best_of_search(estimator: Any) -> Any:
    """Return the model that a search chose, since the search passes on no survival curves."""
    inner = estimator.estimator if isinstance(estimator, FrozenEstimator) else estimator
    return getattr(inner, "best_estimator_", inner)


def _final_model(estimator: Any) -> Any:
    """Return the model whose predictions a pipeline, a search or a scorer's wrapper passes on."""
    model = last_step(estimator)
    if hasattr(model, "best_estimator_"):
        return _final_model(model.best_estimator_)
    if type(model).__module__.startswith("sksurv."):
        inner = getattr(model, "final_estimator_", getattr(model, "estimator_", None))
        return model if inner is None else _final_model(inner)
    return model
