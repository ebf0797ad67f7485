"""LightGBM's text format, cut down to what predicts, and checked before LightGBM sees it.

The full text has each column's exact least and greatest value, and the rows in each leaf. And
LightGBM trusts it: a wrong child or column would be read out of bounds, or loop for ever.
"""

import re
from collections.abc import Sequence

import numpy as np

from lautum.features.trees import Fields, text_blocks, tree_text
from lautum.storage.records import require
from lautum.support.arrays import Array

_NUMBER = r"-?(?:\d{1,30}(?:\.\d{1,30})?(?:e[-+]?\d{1,3})?|inf)"
_WHOLE = r"-?\d{1,10}"
_SPLITS = ("split_feature", "threshold", "decision_type", "left_child", "right_child")
_CATEGORIES = ("cat_boundaries", "cat_threshold")
_FAULT = "a tree is malformed"


def bare_text(text: str) -> str:
    """Return the text of the same trees with only what predicts. Bare text is unchanged."""
    head, trees = text_blocks(text)
    columns, outputs = text_shape(text)
    require(trees and len(trees) % outputs == 0, _FAULT)
    _check(trees, columns)
    bare = [{name: tree[name] for name in _predicting(tree)} for tree in trees]
    return tree_text(columns, outputs, bare, is_averaged="average_output" in head)


def text_shape(text: str) -> tuple[int, int]:
    """Return how many columns the trees take, and how many outputs they give."""
    head = text_blocks(text.partition("\nTree=")[0])[0]
    last = _whole([head], "max_feature_idx", 1).item()
    outputs = _whole([head], "num_class", 1).item()
    require(len(head.get("feature_names", "").split()) == last + 1 > 0 and outputs > 0, _FAULT)
    return last + 1, outputs


def split_counts(text: str) -> tuple[int, int]:
    """Return how many trees there are, and how many splits in all."""
    trees = text_blocks(text)[1]
    return len(trees), sum(int(tree["num_leaves"]) - 1 for tree in trees)


def _predicting(tree: Fields) -> tuple[str, ...]:
    """Return the names of the tree's fields that predict."""
    splits = _SPLITS if int(tree["num_leaves"]) > 1 else ()
    categories = _CATEGORIES if int(tree["num_cat"]) else ()
    return ("num_leaves", "num_cat", *splits, "leaf_value", *categories)


def _check(trees: Sequence[Fields], columns: int) -> None:
    """Refuse a malformed tree. A field is read for all the trees at once, for a quick load."""
    leaves = _whole(trees, "num_leaves", 1)
    sets = _whole(trees, "num_cat", 1)
    require(((sets >= 0) & (sets < leaves)).all(), _FAULT)
    require(all(tree.get("is_linear", "0") == "0" for tree in trees), _FAULT)
    require(np.isfinite(_numbers(trees, "leaf_value", leaves)).all(), _FAULT)

    splits = leaves - 1
    _check_children(trees, leaves)
    features = _whole(trees, "split_feature", splits)
    require(((features >= 0) & (features < columns)).all(), _FAULT)
    decisions = _whole(trees, "decision_type", splits)
    require(((decisions >= 0) & (decisions < 12)).all(), _FAULT)
    # An odd decision is on a category, and its threshold picks one of the tree's sets.
    thresholds = _numbers(trees, "threshold", splits)
    picks_a_set = (thresholds >= 0) & (thresholds <= np.repeat(sets, splits) - 1)
    require(picks_a_set[decisions % 2 == 1].all(), _FAULT)
    _check_sets([tree for tree, count in zip(trees, sets, strict=True) if count], sets[sets > 0])


def _check_children(trees: Sequence[Fields], leaves: Array) -> None:
    """Require one parent of each leaf (negative) and split but the root, so every walk ends."""
    splits = leaves - 1
    children = np.array([_whole(trees, side, splits) for side in ("left_child", "right_child")])
    size = np.repeat(leaves, splits)
    require(((children >= -size) & (children < size - 1) & (children != 0)).all(), _FAULT)
    roots = np.cumsum(leaves + splits) - splits  # among the nodes of all the trees
    parents = np.bincount((np.repeat(roots, splits) + children).ravel())
    require((parents <= 1).all(), _FAULT)


def _check_sets(trees: Sequence[Fields], sets: Array) -> None:
    """Require that each tree's sets of categories are runs of its 32-bit words, in order."""
    bounds = _whole(trees, "cat_boundaries", sets + 1)
    lasts = np.cumsum(sets + 1) - 1
    rises = np.delete(np.diff(bounds), lasts[:-1])
    require(not bounds[lasts - sets].any() and (rises >= 0).all(), _FAULT)
    require(bounds[lasts].all(), _FAULT)
    bits = _whole(trees, "cat_threshold", bounds[lasts])
    require(((bits >= 0) & (bits < 2**32)).all(), _FAULT)


def _whole(blocks: Sequence[Fields], name: str, counts: Array | int) -> Array:
    """Return the whole numbers of a field, block after block."""
    return np.fromstring(_joined(blocks, name, counts, _WHOLE), np.int64, sep=" ")


def _numbers(blocks: Sequence[Fields], name: str, counts: Array) -> Array:
    """Return the real numbers of a field, block after block. Only "inf" may be infinite."""
    text = _joined(blocks, name, counts, _NUMBER)
    numbers = np.fromstring(text, sep=" ")
    require(np.isinf(numbers).sum() == text.count("inf"), _FAULT)
    return numbers


def _joined(blocks: Sequence[Fields], name: str, counts: Array | int, form: str) -> str:
    """Return a field's words, which must match `form` and number `counts` in each block.

    A block that is to have none is not read.
    """
    each = zip(blocks, np.broadcast_to(counts, len(blocks)).tolist(), strict=True)
    fields = [(block.get(name, ""), count) for block, count in each if count]
    require(all(field.count(" ") + 1 == count for field, count in fields), _FAULT)
    text = " ".join(field for field, _ in fields)
    require(not (fields and re.search(f" (?!{form} |\\Z)", f" {text} ", re.ASCII)), _FAULT)
    return text
