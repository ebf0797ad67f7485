"""A user's LightGBM or XGBoost model as plain trees, which a file can hold without pickle."""

import copy
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags

from lautum.data.frames import as_frame
from lautum.features.columns import Column, as_text, code, kind_of
from lautum.features.trees import Trees
from lautum.stages.xgboost_trees import Unsupported, trees_of_xgboost
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed

Link = Literal["identity", "log", "logit", "softmax"]
_MEANS: dict[str, Any] = {
    "identity": np.asarray,
    "log": np.exp,
    "logit": expit,
    "softmax": lambda raw: softmax(raw, axis=1),
}
# Both libraries' objectives.
_LINKS: dict[Link, str] = {
    "identity": "regression regression_l1 huber fair quantile mape reg:squarederror "
    "reg:squaredlogerror reg:pseudohubererror reg:absoluteerror reg:quantileerror",
    "log": "poisson gamma tweedie count:poisson reg:gamma reg:tweedie",
    "logit": "binary cross_entropy binary:logistic reg:logistic",
    "softmax": "multiclass multi:softprob multi:softmax",
}
_WRAPPERS = ("LGBMRegressor", "LGBMClassifier", "XGBRegressor", "XGBClassifier")


@dataclass(eq=False, repr=False)
class BoostedModel(BaseEstimator):
    """It predicts as the model that it was made from, and is never fitted again."""

    made_from: str
    trees: Trees
    intercept: Array
    link: Link
    columns: tuple[Column, ...]  # named as in X; a category's code is its position plus `first`
    first: int  # 1 leaves the code 0 for a gap
    by_name: bool
    classes: Array | None

    @property
    def classes_(self) -> Array | None:
        return self.classes

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def predict(self, X: Any) -> Array:
        if self.classes is None:
            return self._mean(X)[:, 0]
        return np.asarray(self.classes[self.predict_proba(X).argmax(axis=1)])

    def predict_proba(self, X: Any) -> Array:
        mean = self._mean(X)
        return np.hstack([1 - mean, mean]) if mean.shape[1] == 1 else mean

    def _mean(self, X: Any) -> Array:
        frame, named = as_frame(X)
        names = [column.name for column in self.columns]
        if not (named and self.by_name):
            frame = frame.set_axis(names, axis=1)
        coded = code(frame, self.columns).copy()
        for i in (i for i, column in enumerate(self.columns) if column.kind == "category"):
            named_ones = np.where(coded[:, i] >= 0, coded[:, i] + self.first, np.nan)
            coded[:, i] = np.nan_to_num(named_ones) if self.first else named_ones
        return np.asarray(_MEANS[self.link](self.trees.features(coded) + self.intercept))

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


def is_native(given: Any) -> bool:
    """Whether it is a fitted `Booster`, which has no `fit` and knows no class's name."""
    given = given.estimator if isinstance(given, FrozenEstimator) else given
    return _library(given) is not None and type(given).__name__ == "Booster"


def native_classes(given: Any, labels: pd.Series) -> Array:
    booster = given.estimator if isinstance(given, FrozenEstimator) else given
    if _library(booster) == "lightgbm":
        count = booster.num_model_per_iteration()
    else:
        count = int(
            json.loads(booster.save_config())["learner"]["learner_model_param"]["num_class"]
        )
    seen, classes = set(as_text(labels.dropna().unique())), np.arange(max(count, 2))
    if seen and seen <= {"False", "True"} and len(classes) == 2:
        return classes.astype(bool)
    if odd := sorted(seen.difference(as_text(classes))):
        raise InputError(
            f"A native Booster knows its classes only as {listed(classes)}, and the labels have "
            f"{listed(odd)}. Code the labels as they were when it was trained."
        )
    return classes


def portable(stage: Any, X: Any, classes: Array | None) -> Any:
    """With plain trees for a booster, also at the end of a pipeline. Otherwise as it is."""
    inner = stage.estimator if isinstance(stage, FrozenEstimator) else stage
    if isinstance(inner, Pipeline) and _library(last := inner.steps[-1][1]):
        if (trees := portable(last, None, classes)) is last:
            return stage
        pipeline = copy.copy(inner)
        pipeline.steps = [*inner.steps[:-1], (inner.steps[-1][0], trees)]
        return FrozenEstimator(pipeline)
    if not (_library(inner) and type(inner).__name__ in (*_WRAPPERS, "Booster")):
        return stage
    try:
        return _converted(inner, X, classes)
    except Unsupported as error:
        if is_native(inner):
            raise InputError(
                f"This Booster cannot be a first stage: {error}. Give its predictions to fit as a "
                "column of X, or use its scikit-learn form."
            ) from error
        return stage  # it predicts for itself, and `save` says that it cannot be saved


def _library(model: Any) -> str | None:
    library = type(model).__module__.partition(".")[0]
    return library if library in ("lightgbm", "xgboost") else None


def _converted(model: Any, X: Any, classes: Array | None) -> BoostedModel:
    """`X` is None within a pipeline, whose earlier steps make the columns."""
    if not is_native(model):
        classes = getattr(model, "classes_", None)
    if _library(model) == "lightgbm":
        booster = getattr(model, "booster_", model)
        text, names = booster.model_to_string(), booster.feature_name()
        objective, *options = (re.findall(r"(?m)^objective=(.*)$", text) or ["custom"])[0].split()
        if "sqrt" in options or "\nis_linear=1" in text:
            raise Unsupported("it has linear leaves, or was fitted to the label's root")
        trees = Trees(text, booster.num_model_per_iteration(), 1.0)
        steepness = [float(one[8:]) for one in options if one.startswith("sigmoid:")]
        trees = trees.times(
            (steepness or [1.0])[0] / (trees.rounds if "\naverage_output" in text else 1)
        )
        names = [] if names == [f"Column_{i}" for i in range(len(names))] else names
        frame, by_name = _in_its_order(X, names, booster.num_feature())
        columns = _with_categories(frame, booster.pandas_categorical or [])
        intercept, first = np.zeros(trees.outputs), 0
    else:
        trees, intercept, objective, names, width, categories = trees_of_xgboost(model)
        frame, by_name = _in_its_order(X, names, width)
        known = [levels or _own_categories(frame.iloc[:, i]) for i, levels in categories.items()]
        columns, first = _with_categories(frame, known), 1
    link = next((link for link, each in _LINKS.items() if objective in each.split()), None)
    if link is None:
        raise Unsupported(f"its objective is {objective!r}")
    if classes is not None and link not in ("logit", "softmax"):
        raise Unsupported(f"its objective, {objective!r}, gives no probabilities")
    if trees.outputs > 1 and (classes is None or link != "softmax"):
        raise Unsupported("it has several outputs")
    made_from = f"{_library(model)}.Booster" if is_native(model) else type(model).__name__
    return BoostedModel(made_from, trees, intercept, link, columns, first, by_name, classes)


def _in_its_order(X: Any, names: Sequence[str], width: int) -> tuple[pd.DataFrame, bool]:
    """X's columns as the booster takes them, and whether they were found by name."""
    frame, named = as_frame(np.empty((0, width)) if X is None else X)
    # LightGBM writes a space in a name as an underscore.
    own = {name.replace(" ", "_"): name for name in frame} | {name: name for name in frame}
    if named and names and list(names) != list(map(str, range(width))):
        if absent := [name for name in names if name not in own]:
            raise InputError(f"The first stage needs {listed(absent)}, which X lacks. Add it.")
        return frame[[own[name] for name in names]], True
    if frame.shape[1] != width:
        raise InputError(
            f"The first stage takes {width} columns, and X has {frame.shape[1]}. Give those that "
            "it was fitted on, in their order."
        )
    return frame, named


def _own_categories(values: pd.Series) -> list[Any]:
    """Before 3.1, XGBoost kept no category's name, and took the codes of whatever it was given."""
    if not isinstance(values.dtype, pd.CategoricalDtype):
        raise Unsupported(f"it does not name the categories of {values.name!r}")
    return list(values.cat.categories)


def _with_categories(frame: pd.DataFrame, known: list[list[Any]]) -> tuple[Column, ...]:
    """`known` has the booster's categories for each such column in turn."""
    named = [name for name, values in frame.items() if kind_of(values) == "category"]
    if len(named) != len(known):
        raise Unsupported(f"it has {len(known)} column(s) of categories, and X has {len(named)}")
    levels = dict(zip(named, map(tuple, map(as_text, known)), strict=True))
    return tuple(
        Column(name, "category", levels[name]) if name in levels else Column(name, "number")
        for name in frame
    )
