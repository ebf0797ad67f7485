"""A LightGBM model's trees, with the link and the categories that its `predict` applies."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd

from lautum.features.columns import Column, as_text, kind_of
from lautum.features.trees import Trees
from lautum.stages.boosted_model import BoostedModel, Link
from lautum.stages.conversion import Unsupported, input_for_library, link_of
from lautum.stages.inputs import booster_columns
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed

_OBJECTIVES: dict[Link, str] = {
    "identity": "regression regression_l1 huber fair quantile mape",
    "log": "poisson gamma tweedie",
    "logit": "binary cross_entropy multiclassova",
    "softmax": "multiclass",
}


def from_lightgbm(model: Any, X: Any, classes: Array | None, title: str) -> BoostedModel:
    """Return a Booster, or its scikit-learn form, as plain trees that take the columns of X."""
    booster = getattr(model, "booster_", model)
    frame, by_name = booster_columns(X, booster.feature_name(), booster.num_feature(), title)
    text = booster.model_to_string()
    objective, *options = (re.findall(r"(?m)^objective=(.*)$", text) or ["custom"])[0].split()
    link = link_of(objective, _OBJECTIVES)
    if "\nis_linear=1" in text:
        raise Unsupported("it has linear leaves")
    trees = Trees(text, booster.num_model_per_iteration(), 1.0)
    if "\naverage_output" in text:
        trees = trees.times(1 / trees.rounds)
    for option in options:
        if option.startswith("sigmoid:"):
            trees = trees.times(float(option.removeprefix("sigmoid:")))
    # An array of numbers holds the codes of any categories.
    holds_codes = not by_name and "category" not in (kind_of(v) for _, v in frame.items())
    categories = [] if holds_codes else booster.pandas_categorical or []
    return BoostedModel(
        made_from=title,
        trees=trees,
        intercept=np.zeros(trees.outputs),
        link="sqrt" if "sqrt" in options else link,
        columns=_columns(frame, categories, title),
        first=0,
        by_name=by_name,
        classes=classes,
        float32=isinstance(X, np.ndarray) and X.dtype.kind in "iu",  # as LightGBM converts these
    )


def lightgbm_predictions(model: Any, X: Any, converted: BoostedModel) -> Array:
    """Return LightGBM's own predictions for X: probabilities, if the model is a classifier."""
    given = input_for_library(X, converted)
    with warnings.catch_warnings():
        # An array's columns are in the booster's order.
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        return np.asarray(getattr(model, "predict_proba", model.predict)(given))


def _columns(frame: pd.DataFrame, categories: list[list[Any]], title: str) -> tuple[Column, ...]:
    """Return the booster's columns. LightGBM lists categories by column order, not by name."""
    names = [name for name, values in frame.items() if kind_of(values) == "category"]
    if len(names) != len(categories):
        raise InputError(
            f"The first stage {title} was trained with {len(categories)} column(s) of categories, "
            f"and X has {listed(names) or 'none'}. Give each column the type that it had then, as "
            'by astype("category").'
        )
    by_name = dict(zip(names, categories, strict=True))
    return tuple(
        Column(name, "category", tuple(as_text(by_name[name])))
        if name in by_name
        else Column(name, "number")
        for name in frame
    )
