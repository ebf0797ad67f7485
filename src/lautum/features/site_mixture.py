"""A weighted sum over the sites of trees that see the site, as trees that do not.

A tree becomes one for each side of its splits on the site: far fewer than one for each site.
"""

from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from lautum.features.trees import Fields, SiteTrees, Trees, text_blocks, tree_text
from lautum.support.arrays import Array


class _Split(NamedTuple):
    place: int  # among the original tree's splits
    left: "_Split | float"
    right: "_Split | float"


def site_mixture(own: SiteTrees, weights: Array) -> Trees:
    """Return trees whose outputs are the sum of weight x the outputs at each of the sites.

    They take the same columns, and ignore the last.
    """
    head, trees = text_blocks(own.trees.text)
    site_column = int(head["max_feature_idx"])
    shares = dict(zip(own.sites.astype(int).tolist(), weights.tolist(), strict=True))
    outputs = own.trees.outputs
    by_output: list[list[Fields]] = [[] for _ in range(outputs)]
    for number, tree in enumerate(trees):
        by_output[number % outputs] += _without_site(tree, site_column, shares)
    rounds = zip_longest(*by_output, fillvalue=_written(0.0, {}))
    text = tree_text(site_column + 1, outputs, [tree for each in rounds for tree in each])
    return Trees(text, outputs, own.trees.scale)


def _without_site(tree: Fields, site_column: int, shares: dict[int, float]) -> list[Fields]:
    """Return the fields of the trees that add up to this one's weighted sum over the sites."""
    words = {name: values.split() for name, values in tree.items()}

    def parts(node: int, sites: list[int]) -> list[_Split | float]:
        if not sites:
            return []
        if node < 0:
            return [float(words["leaf_value"][~node]) * sum(shares[site] for site in sites)]
        left, right = (int(words[side][node]) for side in ("left_child", "right_child"))
        if int(words["split_feature"][node]) != site_column:
            pairs = zip_longest(parts(left, sites), parts(right, sites), fillvalue=0.0)
            return [_Split(node, *pair) for pair in pairs]
        # The set of categories that go left is a run of 32-bit words.
        which = int(float(words["threshold"][node]))
        start, end = map(int, words["cat_boundaries"][which : which + 2])
        bits = sum(int(word) << 32 * i for i, word in enumerate(words["cat_threshold"][start:end]))
        goes_left = [site for site in sites if bits >> site & 1]
        return parts(left, goes_left) + parts(right, sorted({*sites} - {*goes_left}))

    root = 0 if int(tree["num_leaves"]) > 1 else -1
    return [_written(part, words) for part in parts(root, list(shares))]


def _written(root: _Split | float, words: dict[str, list[str]]) -> Fields:
    """Return a tree's fields, given the `words` of the tree whose splits it has."""
    places: list[int] = []
    children: list[tuple[int, int]] = []
    leaves: list[float] = []

    def numbered(node: _Split | float) -> int:
        if not isinstance(node, _Split):
            leaves.append(node)
            return -len(leaves)
        number = len(places)
        places.append(node.place)
        children.append((0, 0))
        children[number] = numbered(node.left), numbered(node.right)
        return number

    numbered(root)
    fields: dict[str, list] = {"num_leaves": [len(leaves)], "num_cat": [0], "leaf_value": leaves}
    if places:
        for name in ("split_feature", "threshold", "decision_type"):
            fields[name] = [words[name][place] for place in places]
        fields["left_child"], fields["right_child"] = np.transpose(children).tolist()
        sets = ("num_cat", "cat_boundaries", "cat_threshold")
        fields |= {name: words[name] for name in sets if name in words}
    return {name: " ".join(map(str, values)) for name, values in fields.items()}
