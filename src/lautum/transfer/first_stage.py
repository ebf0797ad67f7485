"""A first stage of the user's own: any scikit-learn predictor or transformer."""

from dataclasses import replace
from hashlib import blake2b
from typing import Any

import joblib
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import logit
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import _safe_indexing

from lautum.data.frames import as_frame
from lautum.features.columns import as_text, unnamed_numbers
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed
from lautum.transfer.dataset import ROW_NUMBER, Dataset
from lautum.transfer.settings import FirstStage
from lautum.transfer.tasks import TaskName

_LEAST_PROBABILITY = 1e-3  # a forest's 0 or 1 would be an infinite logit


def stage_kind(stage: Any) -> FirstStage:
    if isinstance(stage, str) and stage in ("auto", "linear"):
        return "auto" if stage == "auto" else "linear"
    predicts, transforms = hasattr(stage, "predict"), hasattr(stage, "transform")
    if isinstance(stage, type) or not (hasattr(stage, "fit") and (predicts or transforms)):
        raise InputError(
            "first_stage must be 'auto', 'linear', or a scikit-learn predictor or transformer, "
            f"not {stage!r}."
        )
    return "predictor" if predicts and (not transforms or _needs_labels(stage)) else "transformer"


def is_table(X: Any) -> bool:
    """False for texts and images: a flat sequence, or an array of more than two dimensions."""
    if hasattr(X, "shape"):
        return len(X.shape) == 2
    if not isinstance(X, list | tuple) or not len(X):
        return True
    row = X[0]
    if isinstance(row, list | tuple):  # lists of words differ in length
        return all(len(other) == len(row) for other in X) and np.ndim(row) == 1
    return getattr(row, "ndim", None) == 1


def fingerprints(X: Any) -> pd.DataFrame:
    """Texts or images as numbers that are equal only where they are, so that copies are found."""
    texts = (item if isinstance(item, str) else joblib.hash(item) for item in X)
    digests = b"".join(blake2b(text.encode(errors="replace")).digest()[:16] for text in texts)
    return as_frame(np.frombuffer(digests, "<u4").reshape(-1, 4) / 2**32)[0]


def fit_stage(stage: Any, X: Any, data: Dataset) -> Any:
    """Fit a copy on the sources. It never sees the target's labels, which would flatter it."""
    if isinstance(stage, FrozenEstimator):
        return stage
    borrowed = ~data.is_target
    if not borrowed.any():
        if stage_kind(stage) == "predictor" or _needs_labels(stage):
            raise InputError(
                f"The first stage {type(stage).__name__} has no source rows to be fitted on. Give "
                "some, or fit it yourself and wrap it in sklearn.frozen.FrozenEstimator."
            )
        return clone(stage).fit(_rows_of(X, data.positions))
    labels = data.rows.labels[borrowed]
    if data.classes is not None:
        labels = data.classes[labels.astype(np.intp)]
    else:  # the exposure is added after the first stage, which therefore learns rates
        labels = labels / np.exp(data.rows.log_exposure[borrowed])
    return clone(stage).fit(_rows_of(X, data.positions[borrowed]), labels)


def with_outputs(data: Dataset, stage: Any, X: Any) -> Dataset:
    """Add a fitted stage's outputs. For texts or images they are the columns too."""
    staged = stage_outputs(stage, X, data.task.name, data.classes)[data.positions]
    if not is_table(X):
        rows = replace(data.rows, coded=staged, staged=staged)
        return replace(data, rows=rows, columns=unnamed_numbers(staged.shape[1]), unused=())
    if numbering := [column.name for column, why in data.unused if why == ROW_NUMBER]:
        data = data.warned(
            f"The first stage gets X as given, {listed(numbering)} included. Unless the stage "
            "leaves that out, drop it from X."
        )
    return replace(data, rows=replace(data.rows, staged=staged))


def stage_outputs(stage: Any, X: Any, task: TaskName, classes: Array | None) -> Array:
    """A transformer's features, or a predictor's outputs on the link scale."""
    if stage_kind(stage) == "transformer":
        outputs = stage.transform(X)
        outputs = np.asarray(
            outputs.toarray() if sparse.issparse(outputs) else outputs, dtype=float
        )
    elif classes is not None:
        outputs = _class_scores(stage, X, classes)
    else:
        outputs = np.asarray(stage.predict(X), dtype=float)
        if task == "count":
            outputs = np.log(np.maximum(outputs, _LEAST_PROBABILITY))
    outputs = outputs.reshape(len(outputs), -1)
    if not np.isfinite(outputs).all():
        row = int(np.argmin(np.isfinite(outputs).all(axis=1)))
        raise InputError(
            f"The first stage {type(stage).__name__} gave a missing or infinite value for row "
            f"{row}. Add an imputer to it, or correct that row."
        )
    return outputs


def _class_scores(stage: Any, X: Any, classes: Array) -> Array:
    known, own = as_text(classes), as_text(getattr(stage, "classes_", ()))
    if not own or not set(own) <= set(known):
        raise InputError(
            f"The first stage {type(stage).__name__} must be a classifier of the classes "
            f"{listed(known)}, but its classes are {listed(own) or 'not known'}."
        )
    places = [known.index(name) for name in own]
    if hasattr(stage, "predict_proba") or not hasattr(stage, "decision_function"):
        if hasattr(stage, "predict_proba"):
            given = np.asarray(stage.predict_proba(X))
        else:
            given = 0.1 / len(own) + 0.9 * (np.array(as_text(stage.predict(X)))[:, None] == own)
        probabilities = np.zeros((len(given), len(known)))
        probabilities[:, places] = given
        probabilities = np.clip(probabilities, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        if len(known) == 2:
            return np.asarray(logit(probabilities[:, 1]))
        scores = np.log(probabilities)
    else:
        given = np.asarray(stage.decision_function(X), dtype=float)
        given = np.column_stack([-given, given]) / 2 if given.ndim == 1 else given
        scores = np.repeat(given.min(axis=1, keepdims=True), len(known), axis=1)
        scores[:, places] = given
        if len(known) == 2:
            return np.asarray(scores[:, 1] - scores[:, 0])
    return np.asarray(scores - scores.mean(axis=1, keepdims=True))


def _needs_labels(stage: Any) -> bool:
    if not hasattr(stage, "__sklearn_tags__"):
        return False
    tags = stage.__sklearn_tags__()
    return bool(tags.target_tags.required or tags.estimator_type in ("classifier", "regressor"))


def _rows_of(X: Any, rows: Array) -> Any:
    return [X[i] for i in rows] if isinstance(X, list | tuple) else _safe_indexing(X, rows)
