"""What a user's own predictor and transformer share: any scikit-learn object as a first stage."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import _safe_indexing

from lautum.data.dataset import ROW_NUMBER, Dataset
from lautum.data.frames import is_table
from lautum.features.columns import unnamed_numbers
from lautum.fitting.first_stage import FirstStage
from lautum.outcomes import Outcome
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed


class OwnStage(FirstStage):
    def __init__(self, given: Any) -> None:
        self.estimator = given

    def needs_labels(self) -> bool:
        return wants_labels(self.estimator)

    def unchecked_outputs(self, X: Any, outcome: Outcome) -> Array:
        raise NotImplementedError

    def outputs(self, X: Any, outcome: Outcome) -> Array:
        outputs = self.unchecked_outputs(X, outcome)
        outputs = outputs.reshape(len(outputs), -1)
        for row in np.flatnonzero(~np.isfinite(outputs).all(axis=1))[:1]:
            raise InputError(
                f"The first stage {type(self.estimator).__name__} gave a missing or infinite value "
                f"for row {row}. Add an imputer to it, or correct that row."
            )
        return outputs

    def attach(self, X: Any, data: Dataset) -> Dataset:
        """For texts or images, the outputs are the columns too."""
        if not isinstance(self.estimator, FrozenEstimator):
            self.estimator = self._fitted(X, data)
        rows = replace(data.rows, staged=self.outputs(X, data.outcome)[data.rows.position])
        if not is_table(X):
            columns = unnamed_numbers(rows.staged.shape[1])
            return replace(data, rows=rows.with_inputs(rows.staged), columns=columns, unused=())
        if numbering := [column.name for column, why in data.unused if why == ROW_NUMBER]:
            data = data.warned(
                "row number",
                f"The first stage gets X as given, {listed(numbering)} included. Unless the stage "
                "leaves that out, drop it from X.",
            )
        return replace(data, rows=rows)

    def _fitted(self, X: Any, data: Dataset) -> Any:
        if len(borrowed := data.rows.take(~data.is_target)):
            labels = data.outcome.as_given(borrowed)
            return clone(self.estimator).fit(_rows_of(X, borrowed.position), labels)
        if self.needs_labels():
            raise InputError(
                f"The first stage {type(self.estimator).__name__} has no source rows to be fitted "
                "on. Give some, or fit it yourself and wrap it in sklearn.frozen.FrozenEstimator."
            )
        return clone(self.estimator).fit(_rows_of(X, data.rows.position))


def can(given: Any, method: str) -> bool:
    return not isinstance(given, type) and hasattr(given, "fit") and hasattr(given, method)


def wants_labels(estimator: Any) -> bool:
    if not hasattr(estimator, "__sklearn_tags__"):
        return False
    tags = estimator.__sklearn_tags__()
    return bool(tags.target_tags.required or tags.estimator_type in ("classifier", "regressor"))


def _rows_of(X: Any, rows: Array) -> Any:
    if sparse.issparse(X):
        return X.tocsr()[rows]
    return [X[i] for i in rows] if isinstance(X, list | tuple) else _safe_indexing(X, rows)
