"""How unusual a row's numbers are together, though each may be usual by itself."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.utils.extmath import randomized_svd

from lautum.features.encoder import Encoder
from lautum.support.arrays import Array

MOST_COMPONENTS = 30
_LEAST_VARIANCE = 1e-5  # of the mean feature's, so that rounding is never unusual


@dataclass(frozen=True)
class Novelty:
    """Mahalanobis's distance under a few principal components plus isotropic noise."""

    encoder: Encoder  # of numbers only
    centre: Array  # (numbers,)
    components: Array  # (numbers, count), orthonormal
    variances: Array  # (count + 1,): along each, and last in each other direction
    limit: float = np.inf  # on the squared distance

    @classmethod
    def of(cls, encoder: Encoder, centre: Array, root: Array, count: int) -> "Novelty":
        """Return the distance with up to `count` components, for the covariance root @ root.T."""
        count = min(count, *root.shape)
        if count < len(root):  # columns differ in noise, so first scale each by its own
            components, values, _ = randomized_svd(root, count, random_state=0)
            noise = np.maximum((root**2).sum(axis=1) - components**2 @ values**2, 0)
            noise = np.sqrt(noise + 0.3 * np.median(noise) + _LEAST_VARIANCE)
            encoder = replace(encoder, scale=encoder.scale * noise)
            centre = centre / noise
            root = root / noise[:, None]
        width = len(root)
        total = float(np.vdot(root, root))
        components, values, _ = randomized_svd(root, count, random_state=0)
        rest = (total - values @ values) / max(width - count, 1)
        variances = np.append(values**2, max(rest, 0)) + _LEAST_VARIANCE * total / width + 1e-12
        return cls(encoder, centre, components, variances)

    def distances(self, coded: Array) -> Array:
        """Return each row's squared Mahalanobis distance from the centre."""
        centred = self.encoder.features(coded) - self.centre
        along = (centred @ self.components) ** 2
        across = np.maximum(np.einsum("ij,ij->i", centred, centred) - along.sum(axis=1), 0)
        return np.asarray(along @ (1 / self.variances[:-1]) + across / self.variances[-1])

    def marks(self, coded: Array) -> Array:
        """Return a mask of the rows whose squared distance exceeds `limit`."""
        return np.asarray(self.distances(coded) > self.limit)


def numbers_only(encoder: Encoder) -> Encoder:
    """Return the encoder without its indicators."""
    none = slice(0)
    return replace(
        encoder,
        indicators=encoder.indicators[none],
        codes=encoder.codes[none],
        shares=encoder.shares[none],
    )
