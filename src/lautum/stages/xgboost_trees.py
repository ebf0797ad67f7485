"""XGBoost's trees written as LightGBM's, so that a saved model needs no XGBoost to open."""

import json
from collections import Counter
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from lautum.features.columns import Column, as_text, kind_of
from lautum.features.trees import Fields, Trees, tree_text
from lautum.stages.boosted_model import INVERSE_LINKS, BoostedModel, Link, SurvivalKind
from lautum.stages.conversion import Unsupported, input_for_library, link_of
from lautum.stages.inputs import booster_columns
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed

# the bits of LightGBM's decision_type
_MISSING_IS_NAN = 8
_MISSING_GOES_LEFT = 2
_ON_CATEGORY = 1
_OBJECTIVES: dict[Link, str] = {
    "identity": "reg:squarederror reg:squaredlogerror reg:pseudohubererror reg:absoluteerror "
    "reg:quantileerror",
    "log": "count:poisson reg:gamma reg:tweedie survival:cox survival:aft",
    "logit": "binary:logistic binary:logitraw reg:logistic",
    "softmax": "multi:softprob multi:softmax",
}
_WITHOUT_PROBABILITIES = ("binary:logitraw", "multi:softmax")  # from `Booster.predict`


def from_xgboost(model: Any, X: Any, classes: Array | None, title: str) -> BoostedModel:
    """Return a Booster, or its scikit-learn form, as plain trees that take the columns of X."""
    booster = _booster_of(model)
    width = booster.num_features()
    frame, by_name = booster_columns(X, booster.feature_names or [], width, title)
    learner = json.loads(booster.save_raw("json"))["learner"]
    boosting = learner["gradient_booster"]
    if boosting["name"] not in ("gbtree", "dart"):
        raise Unsupported(f"it is of the kind {boosting['name']!r}")
    forest = boosting.get("gbtree", boosting)["model"]
    columns = _columns(frame, booster.feature_types, forest.get("cats", {}).get("enc"), title)
    # Later versions keep dropout's weights in the forest itself.
    weights = (boosting | forest).get("weight_drop", [1.0] * len(forest["trees"]))
    # After early stopping, only the scikit-learn form stops at the best round.
    best = None if booster is model else booster.attr("best_iteration")
    rounds = booster.num_boosted_rounds() if best is None else int(best) + 1
    trees = _trees(forest, weights[: forest["iteration_indptr"][rounds]], width)
    objective = learner["objective"]["name"]
    link = link_of(objective, _OBJECTIVES)
    if objective == "binary:logitraw" and classes is None:
        link = "identity"
    # How base_score becomes a margin depends on the objective and the release, so it is measured.
    empty = np.full((1, width), np.nan)
    margin = booster.inplace_predict(
        empty, iteration_range=(0, rounds), predict_type="margin", validate_features=False
    )
    empty[:, [column.kind == "category" for column in columns]] = 0
    missing = getattr(model, "missing", None)
    survival, aft_scale = survival_objective(model)
    return BoostedModel(
        made_from=title,
        trees=trees,
        intercept=margin.ravel() - trees.features(empty)[0],
        link=link,
        columns=columns,
        first=1,
        by_name=by_name,
        classes=classes,
        float32=True,
        missing=None if pd.isna(missing) else float(missing or 0),
        absent_is_missing=sparse.issparse(X),
        survival=survival,
        aft_scale=aft_scale,
    )


def xgboost_predictions(model: Any, X: Any, converted: BoostedModel) -> Array:
    """Return XGBoost's own predictions for X: probabilities, if the model is a classifier."""
    given = input_for_library(X, converted)
    from_margin = _objective(model)["name"] in _WITHOUT_PROBABILITIES
    if not hasattr(model, "get_booster"):
        given = given.tocsr() if sparse.issparse(given) else given
        kind = "margin" if from_margin else "value"
        found = model.inplace_predict(given, predict_type=kind, validate_features=False)
    elif from_margin or converted.classes is None:
        found = model.predict(given, output_margin=from_margin, validate_features=False)
    else:
        found = model.predict_proba(given, validate_features=False)
    return np.asarray(INVERSE_LINKS[converted.link](found) if from_margin else found)


def survival_objective(model: Any) -> tuple[SurvivalKind | None, float]:
    """Return the kind of survival model that XGBoost fitted, if any, and the scale of an AFT's."""
    objective = _objective(model)
    if objective["name"] == "survival:aft":
        error = objective["aft_loss_param"]
        return error["aft_loss_distribution"], float(error["aft_loss_distribution_scale"])
    return ("cox" if objective["name"] == "survival:cox" else None), 1.0


def _objective(model: Any) -> Any:
    """Return the objective's name and parameters, as XGBoost's configuration has them."""
    return json.loads(_booster_of(model).save_config())["learner"]["objective"]


def _booster_of(model: Any) -> Any:
    return model.get_booster() if hasattr(model, "get_booster") else model


def _columns(
    frame: pd.DataFrame, types: list[str] | None, stored: list[Any] | None, title: str
) -> tuple[Column, ...]:
    """Return the booster's columns, from its feature types and its stored categories."""
    columns = []
    for i, (name, values) in enumerate(frame.items()):
        is_category = kind_of(values) == "category"
        if not types or types[i] != "c":
            columns.append(Column(name, "number"))
        elif stored and stored[i]["values"]:
            columns.append(Column(name, "category", _categories(stored[i], values, title)))
        elif is_category:
            raise InputError(
                f"The first stage {title} does not name the categories of {name!r}, so they "
                "cannot be matched to those in X. Train it on a data frame, with XGBoost 3.1 or "
                "later."
            )
        else:
            raise Unsupported(f"it does not name the categories of {name!r}")
    return tuple(columns)


def _categories(stored: dict[str, Any], values: pd.Series, title: str) -> tuple[str, ...]:
    """Return a column's categories in the order of the booster's codes.

    From pandas, XGBoost 3.2 measures the names in characters but cuts their UTF-8 by bytes, so it
    keeps only fragments of any that are not ASCII. Those are recognised among X's categories.
    """
    if "offsets" not in stored:
        return tuple(as_text(stored["values"]))
    text = bytes(byte % 256 for byte in stored["values"])
    pieces = [text[start:end] for start, end in pairwise(stored["offsets"])]
    own = as_text(values.astype("category").cat.categories)
    for names in (own, sorted(own)):
        offsets = [0, *accumulate(map(len, names))]
        if offsets != stored["offsets"] or not "".join(names).encode().startswith(text):
            continue
        counts = Counter(pieces)
        if confused := [name for name, one in zip(names, pieces, strict=True) if counts[one] > 1]:
            raise InputError(
                f"The first stage {title} confuses the categories {listed(confused)} of "
                f"{values.name!r} in its own predictions, as XGBoost cuts short names that are "
                "not ASCII. Train it with numbers or ASCII names for these categories."
            )
        return tuple(names)
    foreign = {name.encode() for name in own if not name.isascii()}
    if text.isascii() or foreign.intersection(pieces):  # whole names, as from Arrow or polars
        return tuple(piece.decode(errors="replace") for piece in pieces)
    raise InputError(
        f"The first stage {title} has only fragments of the categories of {values.name!r}, as "
        f"XGBoost cuts short names that are not ASCII. Give that column all the {len(pieces)} "
        "categories that it was trained with, in their order, as by "
        f"X.astype({{{values.name!r}: training[{values.name!r}].dtype}})."
    )


def _trees(forest: dict[str, Any], weights: list[float], width: int) -> Trees:
    """Return the forest's first `len(weights)` trees in LightGBM's format, times those weights."""
    each = forest["trees"][: len(weights)]
    if not each or any(int(tree["tree_param"]["size_leaf_vector"]) > 1 for tree in each):
        raise Unsupported("it has no tree with one value a leaf")
    outputs = max(forest["tree_info"]) + 1
    # LightGBM's trees take the outputs in turn.
    by_output = (
        np.argsort(forest["tree_info"][: len(each)], kind="stable").reshape(outputs, -1).T.ravel()
    )
    trees = [_tree(each[one], weights[one]) for one in by_output]
    return Trees(tree_text(width, outputs, trees), outputs, 1.0)


def _tree(tree: dict[str, Any], weight: float) -> Fields:
    """Return one XGBoost tree in LightGBM's text format, with its leaves times `weight`."""
    left = tree["left_children"]
    right = tree["right_children"]
    values = tree["split_conditions"]
    reached = [0]
    for node in reached:  # pruning leaves nodes behind that nothing leads to
        reached += [left[node], right[node]] if left[node] >= 0 else []
    splits, leaves = ([n for n in reached if (left[n] >= 0) == inner] for inner in (True, False))
    number = {n: i for i, n in enumerate(splits)} | {n: ~i for i, n in enumerate(leaves)}
    parts = (tree[f"categories_{part}"] for part in ("nodes", "segments", "sizes"))
    sets = {n: tree["categories"][at : at + size] for n, at, size in zip(*parts, strict=True)}
    rows = []
    bounds = [0]
    words = list[int]()
    for n in splits:
        if n in sets:  # XGBoost sends the set to the right, and LightGBM to the left
            bits = sum(2 << one for one in sets[n]) + (not tree["default_left"][n])
            words += [bits >> shift & 0xFFFFFFFF for shift in range(0, bits.bit_length() + 1, 32)]
            rule = len(bounds) - 1, _ON_CATEGORY, number[right[n]], number[left[n]]
            bounds.append(len(words))
        else:  # XGBoost asks whether a float32 is below the threshold, and LightGBM if at or below
            at = np.float32(values[n])
            between = (float(at) + float(np.nextafter(at, np.float32(-np.inf)))) / 2
            decision = _MISSING_IS_NAN + _MISSING_GOES_LEFT * tree["default_left"][n]
            rule = between, decision, number[left[n]], number[right[n]]  # type: ignore[assignment]
        rows.append((tree["split_indices"][n], *rule))
    names = ("split_feature", "threshold", "decision_type", "left_child", "right_child")
    fields: dict[str, Any] = {"num_leaves": [len(leaves)], "num_cat": [len(bounds) - 1]}
    fields |= dict(zip(names, zip(*rows, strict=True), strict=False))
    fields["leaf_value"] = [weight * values[n] for n in leaves]
    fields |= {"cat_boundaries": bounds, "cat_threshold": words} if words else {}
    return {name: " ".join(map(repr, each)) for name, each in fields.items()}
