"""Shapley values of the networks, approximated by Deep SHAP (Lundberg and Lee, 2017).

Between a row and a background row, each unit is replaced by its chord. The network is then linear,
so one pass back through it splits the difference between the two among the inputs.
"""

import numpy as np

from lautum.engine.losses import LINKS
from lautum.explaining.share import Game, in_parts
from lautum.features.networks import Networks
from lautum.support.arrays import Array

_REFERENCES = 16
_TINY = 1e-30

Layers = tuple[tuple[Array, Array], ...]


def network_values(networks: Networks, game: Game, weights: Array) -> Array:
    """Return (rows, players), given each row's `weights` of the networks' outputs."""
    encoder = networks.inputs.encoder
    waves = np.tile(encoder.numbers, 2 * len(networks.inputs.frequencies))
    origins = np.concatenate([encoder.origins, waves])
    members = [tuple((a.astype(float), b) for a, b in layers) for layers in networks.members]
    references = networks.inputs.features(game.background[:_REFERENCES]).astype(float)
    theirs = [_forward(layers, references) for layers in members]
    values = np.zeros((len(game.rows), game.players))
    for part in in_parts(len(game.rows), 4096):
        inputs = networks.inputs.features(game.rows[part]).astype(float)
        ours = [_forward(layers, inputs) for layers in members]
        start = _link_slopes(networks, ours, theirs, weights[part])
        each = zip(members, ours, theirs, strict=True)
        first = np.concatenate([_backward(start, *member) for member in each], axis=2)
        weights_in = np.hstack([layers[0][0] for layers in members]).T
        gains = inputs * (first.sum(axis=0) @ weights_in)
        for slopes, reference in zip(first, references, strict=True):
            gains -= (slopes @ weights_in) * reference
        values[part] = game.by_player(gains / len(references), origins)
    return values


def _forward(layers: Layers, inputs: Array) -> list[Array]:
    """Return each layer's sums, before its ReLU. The last are the network's outputs."""
    sums: list[Array] = []
    for weights, intercepts in layers:
        sums.append((np.maximum(sums[-1], 0) if sums else inputs) @ weights + intercepts)
    return sums


def _backward(slopes: Array, layers: Layers, ours: list[Array], theirs: list[Array]) -> Array:
    """Return the slopes in the first layer's sums, (references, rows, units)."""
    for (weights, _), own, other in zip(layers[:0:-1], ours[-2::-1], theirs[-2::-1], strict=True):
        slopes = (slopes.reshape(-1, slopes.shape[2]) @ weights.T).reshape(*slopes.shape[:2], -1)
        slopes *= np.maximum(own, 0) + np.maximum(other, 0)[:, None]
        slopes /= abs(own) + (abs(other) + _TINY)[:, None]  # the two make a ReLU's chord
    return slopes


def _link_slopes(
    networks: Networks, ours: list[list[Array]], theirs: list[list[Array]], weights: Array
) -> Array:
    """Return the slopes in one member's outputs, (references, rows, outputs)."""
    link = networks.link
    if link == "centred log":  # the centring is linear, so it moves into the weights
        link = "log"
        weights = weights - weights.mean(axis=1, keepdims=True)

    def linked(members: list[list[Array]]) -> tuple[Array, Array]:
        total = np.sum([sums[-1] for sums in members], axis=0)
        mean = networks.centre + networks.scale * total / len(members)
        raw = LINKS[link](mean.clip(*networks.limits))
        return total, raw if networks.link_table is None else np.interp(raw, *networks.link_table)

    own, own_raw = linked(ours)
    other, other_raw = linked(theirs)
    run = own - other[:, None]
    rise = own_raw - other_raw[:, None]
    return np.asarray(weights * np.divide(rise, run, out=np.zeros_like(run), where=abs(run) > 1e-9))
