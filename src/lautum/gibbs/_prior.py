"""A Gaussian prior, as the change of variables that makes it the engine's N(0, I)."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from lautum.engine.curvature import SingularError
from lautum.gibbs.arguments import read_array
from lautum.support.arrays import Array
from lautum.support.errors import InputError

_ROUNDING = 1e-10  # of a correlation matrix's entries and eigenvalues
_COLLINEAR = 1e-9  # singular value, over the largest, of columns scaled to length 1


@dataclass(frozen=True)
class Prior:
    """weights = mean + R z, with z ~ N(0, I). Every output has the same R."""

    mean: Array  # (features, outputs)
    free: Array  # the features whose weights vary; R is zero on the others
    root: Array  # R on those: its diagonal, or (free, width)

    @classmethod
    def of(cls, mean: Array, variance: Array, name: str = "prior_variance") -> "Prior":
        """Return the prior with this mean, (features, outputs), and variances or covariance."""
        diagonal = variance if variance.ndim == 1 else variance.diagonal()
        if (diagonal < 0).any():
            raise InputError(f"{name} must not be negative, but has {diagonal.min():g}.")
        free = np.flatnonzero(diagonal)
        scale = np.sqrt(diagonal[free])
        if variance.ndim == 1 or not variance.any():
            return cls(mean, free, scale)
        # Judged as correlations, so that the weights' units do not matter.
        correlation = variance[np.ix_(free, free)] / np.outer(scale, scale)
        values, vectors = np.linalg.eigh(correlation)
        stray = np.count_nonzero(variance) > np.count_nonzero(correlation)
        if stray or np.abs(correlation - correlation.T).max() > 1e-6 or values[0] < -1e-6:
            raise InputError(f"As a matrix, {name} must be symmetric and positive semi-definite.")
        kept = values > len(values) * np.finfo(float).eps * values[-1]
        if kept.all():  # triangular, so that columns in unlike units are mixed least
            return cls(mean, free, scale[:, None] * np.linalg.cholesky(correlation))
        return cls(mean, free, scale[:, None] * vectors[:, kept] * np.sqrt(values[kept]))

    @property
    def width(self) -> int:
        """Return the dimension of z, which is the rank of the prior covariance."""
        return int(self.root.shape[-1])

    def whiten(self, features: Array) -> Array:
        """Return features @ R, (rows, width): the design matrix for z."""
        if len(self.free) < len(self.mean):
            features = features[:, self.free]
        return features * self.root if self.root.ndim == 1 else features @ self.root

    def colour(self, values: Array) -> Array:
        """Return R @ values, (features, ...), for values of shape (width, ...)."""
        result = np.zeros((len(self.mean), *values.shape[1:]))
        diagonal = self.root.ndim == 1
        result[self.free] = (
            (values.T * self.root).T if diagonal else np.tensordot(self.root, values, 1)
        )
        return result

    def given(self, frozen: Array, weights: Array) -> "Prior":
        """Return the prior conditional on the `frozen` features' weights being as in `weights`."""
        mean = self.mean.copy()
        varies = ~np.isin(self.free, frozen)
        root = self.root[varies]
        if self.root.ndim == 2 and not varies.all():
            known = self.free[~varies]
            length = np.linalg.norm(self.root[~varies], axis=1)[:, None]
            left, values, right = np.linalg.svd(self.root[~varies] / length)
            rank = np.count_nonzero(values > _ROUNDING)
            innovation = left[:, :rank].T @ ((weights[known] - mean[known]) / length)
            mean[self.free[varies]] += root @ (right[:rank].T / values[:rank]) @ innovation
            root = root @ right[rank:].T
        mean[frozen] = weights[frozen]
        return Prior(mean, self.free[varies], root if varies.any() else np.empty(0))

    def flat_for(self, features: Array) -> "Prior":
        """Return a parametrisation for ERM, in which the prior only says which weights may move.

        It makes the features orthonormal, so the fit does not square their condition number. Raises
        `SingularError` if they do not determine the free weights.
        """
        if self.width == 0:
            return self
        if self.width > len(features):
            raise SingularError
        _, to_basis = column_basis(self.whiten(features))
        if to_basis.shape[1] < self.width:
            raise SingularError
        return replace(self, root=self.colour(to_basis)[self.free])


def column_basis(features: Array) -> tuple[Array, Array]:
    """Return an orthonormal basis Q of the columns, (rows, rank), and T with Q = features @ T."""
    length = np.linalg.norm(features, axis=0)
    length[length == 0] = 1
    left, values, right = np.linalg.svd(features / length, full_matrices=False)
    kept = values > _COLLINEAR * values.max(initial=0.0)
    return left[:, kept], right[kept].T / values[kept] / length[:, None]


def read_prior(mean: ArrayLike, variance: ArrayLike, features: int, outputs: int) -> Prior:
    """Return the `Prior` for a user's `prior_mean` and `prior_variance`, once checked.

    With several outputs, a mean that has more columns than `outputs` adds classes.
    """
    means = read_array(mean, "prior_mean")
    variances = read_array(variance, "prior_variance")
    by_class = outputs > 1 and means.ndim == 2
    if by_class:
        outputs = max(outputs, means.shape[1])
    if means.shape not in ((), (features,), (features, outputs)):
        also = f", or an array of shape {(features, outputs)}" if outputs > 1 else ""
        raise InputError(
            f"prior_mean must be a number, or one for each of the {features} features{also}. Its "
            f"shape is {means.shape}."
        )
    if variances.shape not in ((), (features,), (features, features)):
        raise InputError(
            f"prior_variance must be a number, one for each of the {features} features, or their "
            f"covariance matrix. Its shape is {variances.shape}."
        )
    means = np.zeros((features, outputs)) + (means[:, None] if means.ndim == 1 else means)
    return Prior.of(means, np.full(features, variances) if variances.ndim == 0 else variances)
