"""Interventional Shapley values of boosted trees (Lundberg et al., 2020).

A leaf is a product of conditions, one for each player on its path. So its Shapley values depend
only on which of them a row meets, and are looked up in a table of those patterns. That is exact
for up to eight players a leaf. In a deeper one, the background's players count as independent.
"""

from functools import cache

import numpy as np
from scipy import sparse

from lautum.explaining.forest import Forest
from lautum.explaining.share import Game, Share, in_parts
from lautum.support.arrays import Array

_MOST_TABULATED = 8  # players; a leaf's table has a row for each pattern


def tree_share(
    forests: list[Forest], game: Game, weights: Array, along: Array, sites: Array | None = None
) -> Share:
    """Return the share of trees whose outputs have `weights`, (sites x their outputs, outputs).

    `along` has each row's weights of the model's outputs. With `sites`, the trees' last column
    is the site, and their outputs for each of those sites are weighted.
    """
    count = len(game.rows)
    columns = np.vstack([game.rows, game.background]).T.copy()
    width = len(columns)
    columns = columns if sites is None else np.vstack([columns, np.zeros_like(columns[:1])])
    baseline = np.zeros(along.shape[1])
    values = np.zeros((game.players, count))
    for forest in forests:
        worth = _leaf_weights(forest, weights, sites, width)
        used = np.flatnonzero(worth.any(axis=1))
        followed = forest.followed(columns)
        edges, slots, players = _paths(forest, game.owners)
        depths = (players >= 0).sum(axis=1)
        lengths = (edges != forest.no_edge).sum(axis=1)
        baseline += worth[depths == 0].sum(axis=0)
        for depth in np.unique(depths[used][depths[used] > 0]).tolist():
            alike = used[depths[used] == depth]
            alike = alike[np.argsort(lengths[alike], kind="stable")]
            for part in in_parts(len(alike), depth * max(count, 2 ** min(depth, _MOST_TABULATED))):
                leaves = alike[part]
                steps = slice(lengths[leaves[-1]])
                met = _met(followed, edges[leaves, steps], slots[leaves, steps], depth)
                split = _tabulated if depth <= _MOST_TABULATED else _independent
                reached, each = split(met[:, :, :count], met[:, :, count:])
                baseline += reached @ worth[leaves]
                values += _summed(each, players[leaves, :depth], worth[leaves], along, game.players)
    return Share(along @ baseline, values.T)


def _leaf_weights(forest: Forest, weights: Array, sites: Array | None, width: int) -> Array:
    """Return what reaching each leaf adds to each of the model's outputs, (leaves, outputs)."""
    if sites is None:
        return np.asarray(forest.leaf_values[:, None] * weights[forest.leaf_outputs])
    followed = forest.followed(np.tile(sites, (width + 1, 1)))
    followed[forest.edge_columns != width] = True
    at_site = followed[forest.paths].all(axis=1)  # (leaves, sites)
    by_site = weights.reshape(len(sites), -1, weights.shape[1])[:, forest.leaf_outputs]
    return np.asarray(forest.leaf_values[:, None] * np.einsum("ls,slo->lo", at_site, by_site))


def _paths(forest: Forest, owners: Array) -> tuple[Array, Array, Array]:
    """Return each leaf's edges, the slot of each edge's player, and the player in each slot.

    Edges on the site are left out. An empty slot's player is -1.
    """
    nobody = np.iinfo(np.intp).max
    players = np.append(owners, [nobody, nobody])[forest.edge_columns][forest.paths]
    order = np.argsort(players, axis=1, kind="stable")
    players = np.take_along_axis(players, order, 1)
    real = players != nobody
    edges = np.where(real, np.take_along_axis(forest.paths, order, 1), forest.no_edge)
    slots = np.where(real, np.cumsum(np.diff(players, axis=1, prepend=-1) > 0, axis=1) - 1, 0)
    in_slot = np.full(players.shape, -1)
    in_slot[np.nonzero(real)[0], slots[real]] = players[real]
    return edges, slots, in_slot


def _met(followed: Array, edges: Array, slots: Array, depth: int) -> Array:
    """Return which rows meet each player's condition, (slots, leaves, rows)."""
    met = np.ones((depth, len(edges), followed.shape[1]), bool)
    leaves = np.arange(len(edges))
    for edge, slot in zip(edges.T, slots.T, strict=True):
        met[slot, leaves] &= followed[edge]
    return met


def _tabulated(rows: Array, background: Array) -> tuple[Array, Array]:
    """Return the share of the background in each leaf, and values, (slots, leaves, rows)."""
    depth, leaves, size = background.shape
    starts = np.arange(leaves)[:, None] << depth
    counts = np.bincount((starts + _patterns(background)).ravel(), minlength=leaves << depth)
    shares = counts.reshape(leaves, -1) / size
    table = (shares @ _between_patterns(depth)).reshape(depth, -1)
    return shares[:, -1], table.take(starts + _patterns(rows), axis=1, mode="clip")


def _patterns(met: Array) -> Array:
    """Return the conditions that are met as the bits of a number, (leaves, rows)."""
    patterns = np.zeros(met.shape[1:], np.uint8)
    for bits in met.view(np.uint8)[::-1]:
        patterns += patterns
        patterns += bits
    return patterns


@cache
def _between_patterns(depth: int) -> Array:
    """Return a leaf's values by (slots, one background row's pattern, the row's pattern)."""
    bits = np.arange(2**depth) >> np.arange(depth)[:, None] & 1
    return _of_product(bits[:, None, :], bits[:, :, None])


def _independent(rows: Array, background: Array) -> tuple[Array, Array]:
    """Return the same as `_tabulated`, from each condition's own share of the background."""
    shares = background.mean(axis=2, keepdims=True)
    return shares.prod(axis=0)[:, 0], _of_product(rows, shares)


def _of_product(present: Array, absent: Array) -> Array:
    """Return the Shapley values of a product, whose factors lie along the first axis.

    Owen's integral of the gradient is of a polynomial, so Gauss's quadrature gives it exactly.
    """
    gains = present - absent
    nodes, weights = np.polynomial.legendre.leggauss((len(gains) + 1) // 2)
    slopes = np.zeros(gains.shape)
    for node, weight in zip((nodes + 1) / 2, weights / 2, strict=True):
        factors = node * gains + (absent + 1e-100)  # a factor that is always 0 has no gain
        slopes += weight * factors.prod(axis=0) / factors
    return np.asarray(gains * slopes)


def _summed(each: Array, players: Array, worth: Array, along: Array, count: int) -> Array:
    """Return (players, rows): the leaves' values times their `worth`, summed for each player."""
    if (along == along[0]).all():
        factors = np.tile(worth @ along[0], len(each))
    else:
        each = each * (worth @ along.T)
        factors = np.ones(players.size)
    entries = (factors, players.T.ravel(), np.arange(players.size + 1))
    sums = sparse.csc_array(entries, shape=(count, players.size))
    return np.asarray(sums @ each.reshape(players.size, -1))
