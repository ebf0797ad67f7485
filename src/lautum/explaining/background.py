"""Synthetic rows like the target's, whose values stand in for a column that is left out."""

from functools import cached_property

import numpy as np
from scipy.special import ndtri

from lautum.features.columns import OTHER
from lautum.features.encoder import MISSING, Encoder
from lautum.features.level_effects import LevelEffects
from lautum.features.local import LocalBasis
from lautum.fitting.model import Model
from lautum.fitting.reference import Marginal, Reference, with_missing
from lautum.support.arrays import Array

_PAIRS = 128
_NORMAL_SCORES = ndtri((np.arange(16) + 0.5) / 16)


class Background:
    """The model's reference distribution, and rows that follow it."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.reference = model.reference or _from_encoders(model)
        self.values, self.shares = self.reference.padded()

    @cached_property
    def rows(self) -> Array:
        """Return coded rows with those marginals and the target's correlations (a normal copula).

        Each is followed by its mirror image, so that the first few are balanced too.
        """
        scores = self._scores()
        mirrored = np.stack([scores, -scores], axis=1).reshape(2 * _PAIRS, -1)
        quantiles = (mirrored.argsort(axis=0).argsort(axis=0) + 0.5) / len(mirrored)
        places = np.zeros(quantiles.shape, np.intp)
        for below in self.shares.cumsum(axis=0):
            places += quantiles > below
        return np.take_along_axis(self.values, np.minimum(places, self.reference.sizes - 1), 0)

    def _scores(self) -> Array:
        """Return normal scores, (pairs, columns), without correlations that are due to chance."""
        width = len(self.reference.sizes)
        noise = np.random.default_rng(0).standard_normal((_PAIRS, width))
        if width <= _PAIRS:
            noise = np.linalg.qr(noise)[0]
        # A local basis has made-up rows with the leading correlations of the target's numbers.
        local = next((map_ for map_ in self._model.maps if isinstance(map_, LocalBasis)), None)
        if local is not None and len(numbers := local.encoder.numbers):
            anchors = local.anchors[:, : len(numbers)].astype(float)
            root = np.linalg.qr(anchors - anchors.mean(axis=0), mode="r")
            noise[:, numbers] = noise[:, numbers[: len(root)]] @ root
        return noise


def _from_encoders(model: Model) -> Reference:
    """Return a reference for a model that has none, from its encoders' means, spreads and shares.

    The first encoder is the target's, if it had rows enough for one.
    """
    width = len(model.columns) + sum(one.width for one in model.derived)
    marginals: list[Marginal] = [(np.full(1, np.nan), np.ones(1))] * width
    for encoder in (map_ for map_ in reversed(model.maps) if isinstance(map_, Encoder)):
        for place in np.unique(encoder.origins):
            marginals[place] = _marginal(encoder, place)
    flat = Reference.of(marginals)
    levels = sum(map_.width for map_ in model.maps if isinstance(map_, LevelEffects))
    return Reference(flat.sizes, flat.values, flat.shares, np.zeros(levels))


def _marginal(encoder: Encoder, place: int) -> Marginal:
    """Return a column's categories with their shares, or a normal distribution for a number."""
    own = encoder.indicators == place
    codes = encoder.codes[own]
    shares = encoder.shares[own]
    if place not in encoder.numbers:
        values = np.append(np.where(codes == MISSING, np.nan, codes), OTHER)
        return values, np.append(shares, max(1 - shares.sum(), 0))
    mean = encoder.centre[encoder.numbers == place][0]
    scale = encoder.scale[encoder.numbers == place][0]
    if np.isclose(scale**2, mean * (1 - mean)):  # as for a column of 0 and 1
        return with_missing(np.array([0.0, 1.0]), np.array([1 - mean, mean]), shares.sum())
    even = np.full(len(_NORMAL_SCORES), 1 / len(_NORMAL_SCORES))
    return with_missing(mean + scale * _NORMAL_SCORES, even, shares.sum())
