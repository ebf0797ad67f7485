"""LightGBM's trees as arrays: the path to each leaf, and the rows that follow each edge."""

from collections.abc import Sequence

import numpy as np

from lautum.features.trees import Fields, Trees, text_blocks
from lautum.support.arrays import Array

_SPLITS_AT_ONCE = 3000
_ZERO = 1e-35  # LightGBM's
_ZERO_IS_MISSING = 1  # a kind of missing value in a split's `decision_type`


def forests_of(trees: Trees) -> list["Forest"]:
    """Return the trees, in batches of a size that bounds the memory."""
    parsed = text_blocks(trees.text)[1]
    batches = np.cumsum([int(tree["num_leaves"]) for tree in parsed]) // _SPLITS_AT_ONCE
    each = (np.flatnonzero(batches == batch) for batch in np.unique(batches))
    return [Forest([parsed[i] for i in some], some % trees.outputs, trees.scale) for some in each]


class Forest:
    """Some trees. Of s splits, split i has the edges i, to its left, and s + i; 2s is `no_edge`."""

    def __init__(self, trees: Sequence[Fields], outputs: Array, scale: float) -> None:
        leaves = _joined(trees, "num_leaves", int)
        self.leaf_values = scale * _joined(trees, "leaf_value", float)
        self.leaf_outputs = np.repeat(outputs, leaves)
        self._columns = _joined(trees, "split_feature", int)
        self._thresholds = _joined(trees, "threshold", float)
        self._decisions = _joined(trees, "decision_type", int)
        self.no_edge = 2 * len(self._columns)
        self.edge_columns = np.concatenate([self._columns, self._columns, [-1]])
        self.paths = _paths(trees, leaves)  # (leaves, most edges)
        self._on_categories = np.flatnonzero(self._decisions & 1)
        of_tree = np.repeat(np.arange(len(trees)), leaves - 1)[self._on_categories]
        self._categories = _sets(trees, of_tree, self._thresholds[self._on_categories].astype(int))

    def followed(self, columns: Array) -> Array:
        """Return which rows follow each edge, (edges, rows), given (columns, rows)."""
        splits = len(self._columns)
        followed = np.ones((2 * splits + 1, columns.shape[1]), bool)
        left = followed[:splits]
        kinds = self._decisions >> 2 & 3
        by_default = self._decisions & 2 > 0
        if_missing = np.where(kinds > 0, by_default, self._thresholds >= 0)
        for column in np.unique(self._columns):
            own = np.flatnonzero(self._columns == column)
            cells = columns[column]
            goes = cells <= self._thresholds[own, None]
            goes[:, np.isnan(cells)] = if_missing[own, None]
            if (as_missing := kinds[own] == _ZERO_IS_MISSING).any():
                goes[np.ix_(as_missing, abs(cells) <= _ZERO)] = by_default[own[as_missing], None]
            left[own] = goes
        none = self._categories.shape[1] - 1
        for column in np.unique(self._columns[self._on_categories]):
            own = self._columns[self._on_categories] == column
            cells = columns[column]
            codes = np.where((cells > -1) & (cells < none), cells, none).astype(np.intp)
            left[self._on_categories[own]] = self._categories[own][:, codes]
        np.logical_not(left, out=followed[splits:-1])
        return followed


def _joined(trees: Sequence[Fields], field: str, kind: type) -> Array:
    """Return a field's numbers, tree after tree."""
    return np.array(list(map(kind, " ".join(tree.get(field, "") for tree in trees).split())), kind)


def _paths(trees: Sequence[Fields], leaves: Array) -> Array:
    """Return the edges from each leaf up to its root, padded with the edge that is none."""
    splits = int(leaves.sum()) - len(trees)
    first_leaves = np.cumsum(leaves) - leaves
    first_leaf = np.tile(np.repeat(first_leaves, leaves - 1), 2)
    first_split = np.tile(np.repeat(first_leaves - np.arange(len(trees)), leaves - 1), 2)
    children = np.append(_joined(trees, "left_child", int), _joined(trees, "right_child", int))
    is_leaf = children < 0
    to_leaf = np.full(leaves.sum(), 2 * splits)
    to_leaf[(first_leaf + ~children)[is_leaf]] = np.flatnonzero(is_leaf)
    to_split = np.full(splits, 2 * splits)
    to_split[(first_split + children)[~is_leaf]] = np.flatnonzero(~is_leaf)
    above = np.concatenate([to_split, to_split, [2 * splits]])
    paths = [to_leaf]
    while (above[paths[-1]] < 2 * splits).any():
        paths.append(above[paths[-1]])
    return np.column_stack(paths)


def _sets(trees: Sequence[Fields], of_tree: Array, numbers: Array) -> Array:
    """Return which codes go left, (splits on categories, codes). The last code never does."""
    words = []
    for place in np.unique(of_tree):
        bounds = _joined([trees[place]], "cat_boundaries", int)
        own = _joined([trees[place]], "cat_threshold", int)
        words += [own[bounds[i] : bounds[i + 1]] for i in numbers[of_tree == place]]
    padded = np.zeros((len(words), max(map(len, words), default=0) + 1), "<u4")
    for row, own in zip(padded, words, strict=True):
        row[: len(own)] = own
    return np.unpackbits(padded.view(np.uint8), axis=1, bitorder="little").astype(bool)
