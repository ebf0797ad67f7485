"""A user's LightGBM or XGBoost model as plain trees, which a file can hold without pickle."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from lautum.data.frames import as_frame
from lautum.features.columns import Column, code
from lautum.features.trees import Trees
from lautum.stages.inputs import require_columns
from lautum.support.arrays import Array

Link = Literal["identity", "log", "logit", "softmax", "sqrt"]
INVERSE_LINKS: dict[str, Any] = {
    "identity": np.asarray,
    "log": np.exp,
    "logit": expit,
    "softmax": lambda raw: softmax(raw, axis=1),
    "sqrt": lambda raw: raw * np.abs(raw),
}
# Cox's model, or the error distribution of an accelerated failure time (AFT) model.
SurvivalKind = Literal["cox", "normal", "logistic", "extreme"]


@dataclass(eq=False, repr=False)
class BoostedModel(BaseEstimator):
    """Trees that predict as the booster that they were made from, and are never fitted again."""

    made_from: str
    trees: Trees
    intercept: Array
    link: Link
    columns: tuple[Column, ...]  # named as in X; a category's code is its position plus `first`
    first: int  # 1 leaves the code 0 for a missing value
    by_name: bool
    classes: Array | None
    float32: bool = False  # whether values are rounded to single precision first
    missing: float | None = None  # a value that stands for a missing one
    absent_is_missing: bool = False  # as XGBoost reads the cells that a sparse matrix leaves out
    survival: SurvivalKind | None = None
    aft_scale: float = 1.0

    @property
    def classes_(self) -> Array:
        if self.classes is None:
            raise AttributeError(f"{self.made_from} is not a classifier.")
        return self.classes

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def predict(self, X: Any) -> Array:
        if self.classes is None:
            return self.mean(X)[:, 0]
        return np.asarray(self.classes[self.predict_proba(X).argmax(axis=1)])

    def predict_proba(self, X: Any) -> Array:
        mean = self.mean(X)
        return np.hstack([1 - mean, mean]) if mean.shape[1] == 1 else mean

    def mean(self, X: Any) -> Array:
        """Return the predictions on the label's scale, (rows, the trees' outputs)."""
        values = self.coded(X)
        if self.absent_is_missing:
            values[~_stored(X, values)] = np.nan
        if self.float32:
            values = values.astype(np.float32)
        if self.missing is not None:
            values[values == np.float32(self.missing)] = np.nan
        if self.first:
            categories = [column.kind == "category" for column in self.columns]
            values[:, categories] = np.nan_to_num(values[:, categories] + self.first)
        return np.asarray(INVERSE_LINKS[self.link](self.trees.features(values) + self.intercept))

    def coded(self, X: Any) -> Array:
        """Return X as a matrix in the booster's column order, with NaN for an unknown category.

        A known category is its position in the column's `categories`, before `first` is added.
        """
        frame, named = as_frame(X)
        names = [column.name for column in self.columns]
        if named and self.by_name:
            require_columns(names, frame, self.made_from)
        else:
            frame = frame.set_axis(names, axis=1)
        coded = code(frame, self.columns)
        categories = np.array([column.kind == "category" for column in self.columns])
        return np.where(categories & (coded < 0), np.nan, coded)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> Self:
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def __repr__(self) -> str:
        return f"BoostedModel(made from {self.made_from})"


def _stored(X: Any, values: Array) -> Array:
    """Return which cells a sparse matrix stores, or would store if X were one."""
    if not sparse.issparse(X):
        return np.asarray(values != 0)
    stored = np.zeros(values.shape, dtype=bool)
    stored[X.tocoo().coords] = True
    return stored
