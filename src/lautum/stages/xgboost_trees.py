"""XGBoost's trees written as LightGBM's, so that a saved model needs no XGBoost to open."""

import json
from typing import Any, NamedTuple

import numpy as np

from lautum.features.trees import Trees
from lautum.support.arrays import Array

_GAP_IS_NAN, _GAP_GOES_LEFT, _ON_CATEGORY = 8, 2, 1  # the bits of LightGBM's decision_type
_TRIED_ROWS = 200


class Unsupported(Exception):
    """A booster that plain trees cannot stand for. The message is a clause."""


class Translated(NamedTuple):
    trees: Trees  # a category's code is one more than XGBoost's, and a gap's is 0
    intercept: Array
    objective: str
    names: list[str]
    width: int
    categories: dict[int, list[Any]]  # by column; empty where the booster does not name them


def trees_of_xgboost(model: Any) -> Translated:
    booster = model.get_booster() if hasattr(model, "get_booster") else model
    if booster is not model:
        if not np.isnan(model.missing):
            raise Unsupported(f"it takes {model.missing} for a gap")
        if (best := booster.attr("best_iteration")) is not None:
            booster = booster[: int(best) + 1]  # as its `predict` does
    learner = json.loads(booster.save_raw("json"))["learner"]
    if (kind := learner["gradient_booster"]["name"]) != "gbtree":
        raise Unsupported(f"it is of the kind {kind!r}")
    forest, width = learner["gradient_booster"]["model"], booster.num_features()
    if not forest["trees"] or any(
        int(t["tree_param"]["size_leaf_vector"]) > 1 for t in forest["trees"]
    ):
        raise Unsupported("it has no tree with one value a leaf")
    outputs = max(forest["tree_info"]) + 1
    # LightGBM's trees take the outputs in turn.
    by_output = np.argsort(forest["tree_info"], kind="stable").reshape(outputs, -1).T.ravel()
    head = [
        "tree",
        "version=v4",
        f"num_class={outputs}",
        f"num_tree_per_iteration={outputs}",
        "label_index=0",
        f"max_feature_idx={width - 1}",
        "feature_names=" + " ".join(f"Column_{i}" for i in range(width)),
        "feature_infos=" + " ".join(["none"] * width),
    ]
    blocks = (f"Tree={i}\n{_tree(forest['trees'][one])}\n" for i, one in enumerate(by_output))
    trees = Trees("\n\n".join(["\n".join(head), *blocks, "end of trees\n"]), outputs, 1.0)
    named = [i for i, kind in enumerate(booster.feature_types or ()) if kind == "c"]
    return Translated(
        trees,
        _intercept(booster, trees, forest["trees"], named),
        learner["objective"]["name"],
        booster.feature_names or [],
        width,
        _categories(booster, named),
    )


def _tree(tree: dict[str, Any]) -> str:
    left, right, values = tree["left_children"], tree["right_children"], tree["split_conditions"]
    reached = [0]
    for node in reached:  # pruning leaves nodes behind that nothing leads to
        reached += [left[node], right[node]] if left[node] >= 0 else []
    splits, leaves = ([n for n in reached if (left[n] >= 0) == inner] for inner in (True, False))
    number = {n: i for i, n in enumerate(splits)} | {n: ~i for i, n in enumerate(leaves)}
    parts = (tree[f"categories_{part}"] for part in ("nodes", "segments", "sizes"))
    sets = {n: tree["categories"][at : at + size] for n, at, size in zip(*parts, strict=True)}
    rows, bounds, words = [], [0], list[int]()
    for n in splits:
        if n in sets:  # XGBoost sends the set to the right, and LightGBM to the left
            bits = sum(2 << one for one in sets[n]) + (not tree["default_left"][n])
            words += [bits >> shift & 0xFFFFFFFF for shift in range(0, bits.bit_length() + 1, 32)]
            rule = len(bounds) - 1, _ON_CATEGORY, number[right[n]], number[left[n]]
            bounds.append(len(words))
        else:  # it asks whether a value, rounded to single precision, is below the threshold
            at = np.float32(values[n])
            between = (float(at) + float(np.nextafter(at, np.float32(-np.inf)))) / 2
            decision = _GAP_IS_NAN + _GAP_GOES_LEFT * tree["default_left"][n]
            rule = between, decision, number[left[n]], number[right[n]]  # type: ignore[assignment]
        rows.append((tree["split_indices"][n], *rule))
    names = ("split_feature", "threshold", "decision_type", "left_child", "right_child")
    fields: dict[str, Any] = {"num_leaves": [len(leaves)], "num_cat": [len(bounds) - 1]}
    fields |= dict(zip(names, zip(*rows, strict=True), strict=False))
    fields["leaf_value"] = [float(values[n]) for n in leaves]
    fields |= {"cat_boundaries": bounds, "cat_threshold": words} if words else {}
    return "\n".join(f"{name}={' '.join(map(repr, each))}" for name, each in fields.items())


def _intercept(booster: Any, trees: Trees, theirs: list[Any], named: list[int]) -> Array:
    """What the booster adds to its trees. Trying rows also proves that ours are the same trees."""
    rng, rows = np.random.default_rng(0), np.zeros((_TRIED_ROWS, booster.num_features()))
    columns, values = (
        np.hstack([t[key] for t in theirs]) for key in ("split_indices", "split_conditions")
    )
    for i in np.unique(columns):
        rows[:, i] = rng.choice(np.append(values[columns == i], np.nan), _TRIED_ROWS)
    rows[:, named] = rng.choice([0, 1, np.nan], (_TRIED_ROWS, len(named)))
    margins = booster.inplace_predict(rows, predict_type="margin", validate_features=False)
    rows[:, named] = np.nan_to_num(rows[:, named] + 1)
    added = margins.reshape(_TRIED_ROWS, -1) - trees.features(rows)
    if np.ptp(added, axis=0).max() > 1e-4 * (np.abs(margins).max() + 1):
        raise Unsupported("its predictions are not the sum of its trees")
    return np.asarray(added.mean(axis=0))


def _categories(booster: Any, named: list[int]) -> dict[int, list[Any]]:
    found = (
        booster.get_categories(export_to_arrow=True)
        if named and hasattr(booster, "get_categories")
        else None
    )
    known = [] if found is None or found.empty() else [values for _, values in found.to_arrow()]
    return {i: known[i].to_pylist() if known else [] for i in named}
