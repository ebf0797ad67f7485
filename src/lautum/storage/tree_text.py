"""LightGBM's text format, cut down to what predicts, and checked before LightGBM sees it.

The full text has each column's exact least and greatest value, and the rows in each leaf. And
LightGBM trusts it: a wrong child or column would be read out of bounds, or loop for ever.
"""

import math
import re

from lautum.features.trees import Fields, text_blocks, tree_text
from lautum.storage.records import require

_NUMBER = re.compile(r"-?(\d{1,30}(\.\d{1,30})?(e[-+]?\d{1,3})?|inf)", re.ASCII)
_WHOLE = re.compile(r"-?\d{1,10}", re.ASCII)
_SPLITS = ("split_feature", "threshold", "decision_type", "left_child", "right_child")
_CATEGORIES = ("cat_boundaries", "cat_threshold")
_FAULT = "a tree is malformed"


def bare_text(text: str) -> str:
    """Return the text of the same trees with only what predicts. Bare text is unchanged."""
    head, trees = text_blocks(text)
    columns, outputs = text_shape(text)
    require(trees and len(trees) % outputs == 0, _FAULT)
    checked = [{name: tree[name] for name in _checked(tree, columns)} for tree in trees]
    return tree_text(columns, outputs, checked, is_averaged="average_output" in head)


def text_shape(text: str) -> tuple[int, int]:
    """Return how many columns the trees take, and how many outputs they give."""
    head = text_blocks(text.partition("\nTree=")[0])[0]
    (last,) = _whole(head, "max_feature_idx", 1)
    (outputs,) = _whole(head, "num_class", 1)
    require(len(head.get("feature_names", "").split()) == last + 1 > 0 and outputs > 0, _FAULT)
    return last + 1, outputs


def split_counts(text: str) -> tuple[int, int]:
    """Return how many trees there are, and how many splits in all."""
    trees = text_blocks(text)[1]
    return len(trees), sum(int(tree["num_leaves"]) - 1 for tree in trees)


def _checked(tree: Fields, columns: int) -> list[str]:
    """Return the names of the tree's fields that predict. Refuse a malformed tree."""
    (leaves,) = _whole(tree, "num_leaves", 1)
    (sets,) = _whole(tree, "num_cat", 1)
    require(leaves > 0 and 0 <= sets < leaves and tree.get("is_linear", "0") == "0", _FAULT)
    require(all(map(math.isfinite, _numbers(tree, "leaf_value", leaves))), _FAULT)
    if leaves == 1:
        return ["num_leaves", "num_cat", "leaf_value"]

    splits = leaves - 1
    left, right = (_whole(tree, side, splits) for side in ("left_child", "right_child"))
    # Each leaf (negative) and each split but the root has one parent, so every walk ends.
    require(sorted(left + right) == [*range(-leaves, 0), *range(1, splits)], _FAULT)
    require(all(0 <= i < columns for i in _whole(tree, "split_feature", splits)), _FAULT)
    decisions = _whole(tree, "decision_type", splits)
    thresholds = _numbers(tree, "threshold", splits)
    for decision, threshold in zip(decisions, thresholds, strict=True):
        # An odd decision is on a category, and its threshold picks one of the tree's sets.
        require(0 <= decision < 12 and (decision % 2 == 0 or 0 <= threshold <= sets - 1), _FAULT)
    if sets:
        bounds = _whole(tree, "cat_boundaries", sets + 1)
        require(bounds[0] == 0 and bounds == sorted(bounds), _FAULT)
        require(
            all(0 <= bits < 2**32 for bits in _whole(tree, "cat_threshold", bounds[-1])), _FAULT
        )
    return ["num_leaves", "num_cat", *_SPLITS, "leaf_value", *(_CATEGORIES if sets else ())]


def _whole(fields: Fields, name: str, count: int) -> list[int]:
    """Return a field's `count` whole numbers."""
    return [int(word) for word in _words(fields, name, count, _WHOLE)]


def _numbers(fields: Fields, name: str, count: int) -> list[float]:
    """Return a field's `count` real numbers. Only "inf" may be infinite."""
    words = _words(fields, name, count, _NUMBER)
    require(all(math.isfinite(float(word)) or word.endswith("inf") for word in words), _FAULT)
    return [float(word) for word in words]


def _words(fields: Fields, name: str, count: int, form: re.Pattern[str]) -> list[str]:
    """Return a field's words, which must number `count` and each match `form`."""
    words = fields.get(name, "").split(" ")
    require(len(words) == count and all(map(form.fullmatch, words)), _FAULT)
    return words
