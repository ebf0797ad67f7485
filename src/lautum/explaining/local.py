"""Shapley values of a local correction, approximated by those of Aumann and Shapley.

Its kernel is a product with a factor for each player. Along the straight path between the factors'
logarithms and those of their background means, the gradient has a closed integral.
"""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import exprel

from lautum.explaining.share import Game, in_parts
from lautum.features.local import LocalBasis
from lautum.support.arrays import Array

_REFERENCES = 32
_CACHED_NUMBERS = 40_000


def local_values(basis: LocalBasis, game: Game, weights: Array, along: Array) -> Array:
    """Return (rows, players). `weights` are (the basis's width, outputs)."""
    encoder = basis.encoder
    anchors = np.ascontiguousarray(basis.anchors * basis.reach)
    usual = np.zeros((len(anchors), game.players))
    references = encoder.features(game.background[:_REFERENCES]) * basis.reach
    for reference in references:
        usual += np.exp(-game.by_player(abs(anchors - reference), encoder.origins))
    usual = -np.log(np.maximum(usual / len(references), 1e-300))  # each player's distance
    usual_total = usual.sum(axis=1)
    at_anchors = (basis.functions @ weights).T

    # An indicator takes two values, so its distances are linear in it.
    numbers = len(encoder.numbers)
    off = -encoder.shares * basis.reach[numbers:]
    when_off = abs(anchors[:, numbers:] - off)
    when_on = abs(anchors[:, numbers:] - off - basis.reach[numbers:])
    number_anchors = np.ascontiguousarray(anchors[:, :numbers].T)
    values = np.zeros((len(game.rows), game.players))
    for part in in_parts(len(game.rows), len(anchors) + encoder.width):
        features = encoder.features(game.rows[part]) * basis.reach
        distances = cdist(features, anchors, "cityblock")
        # The logarithmic mean of the kernel at the row and at the background.
        means = np.exp(-np.minimum(distances, usual_total)) * exprel(-abs(distances - usual_total))
        slopes = means * (along[part] @ at_anchors)
        costs = np.empty(features.shape)
        is_on = features[:, numbers:] > off
        costs[:, numbers:] = np.where(is_on, slopes @ when_on, slopes @ when_off)
        costs[:, :numbers] = _weighted_distances(features[:, :numbers], number_anchors, slopes)
        values[part] = slopes @ usual - game.by_player(costs, encoder.origins)
    return values


def _weighted_distances(numbers: Array, anchors: Array, weights: Array) -> Array:
    """Return each number's weighted sum of distances to `anchors`, which is (columns, anchors)."""
    larger = np.empty(numbers.shape)  # |x - a| is 2 max(x, a) - x - a, which saves a pass
    for columns in in_parts(len(anchors), anchors.shape[1], _CACHED_NUMBERS):
        own = anchors[columns]
        for rows in in_parts(len(numbers), own.size, _CACHED_NUMBERS):
            each = np.maximum(numbers[rows, columns, None], own)
            larger[rows, columns] = (each @ weights[rows, :, None])[:, :, 0]
    return np.asarray(2 * larger - numbers * weights.sum(axis=1)[:, None] - weights @ anchors.T)
