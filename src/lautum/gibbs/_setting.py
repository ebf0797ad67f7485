"""A learner's data, loss and prior, and their translation into the engine's problem."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lautum.engine.design import Design
from lautum.engine.losses import Loss
from lautum.engine.solve import Head, Problem, solve
from lautum.gibbs._expected import expected_losses
from lautum.gibbs._prior import Prior
from lautum.gibbs.arguments import CheckedPair
from lautum.support.arrays import Array
from lautum.support.errors import InputError, LautumWarning

BATCH_NUMBERS = 4_000_000
_MOST_STIFF_WEIGHTS = 4000
_LARGEST_SIZE = 1e140  # its square, summed over rows, is still a float


@dataclass(frozen=True)
class Setting:
    """All that a Gibbs posterior depends on except gamma, so that many gammas share the work."""

    loss: Loss
    prior: Prior
    target: CheckedPair
    source: CheckedPair | None = None
    alpha: float = 1.0

    @cached_property
    def rows(self) -> CheckedPair:
        """Return the rows that have weight in the loss, the target's first."""
        if self.source is None or self.alpha == 1:
            return self.target
        if self.alpha == 0:
            return self.source
        features = np.vstack([self.target.features, self.source.features])
        return CheckedPair(features, np.concatenate([self.target.labels, self.source.labels]))

    @cached_property
    def share(self) -> Array:
        """Return each row's share of the loss: alpha / m, or (1 - alpha) / n for a source row."""
        parts = ((self.target, self.alpha), (self.source, 1 - self.alpha))
        return np.concatenate([np.full(len(r), a / len(r)) for r, a in parts if r and a > 0])

    @cached_property
    def design(self) -> Design:
        """Return the design matrix of `rows`, scaled so that the prior is N(0, I)."""
        return Design.of(self.prior.whiten(self.rows.features))

    def fit(self, gamma: float) -> "Fit":
        """Return the posterior at this gamma: the prior at 0, and ERM at infinity."""
        prior = self.prior
        rows = self.rows
        if gamma == 0 or prior.width == 0:
            return Fit(self.loss, prior, None)
        if gamma < np.inf:
            design = self.design
            weight = gamma * self.share
        else:
            prior = prior.flat_for(rows.features * np.sqrt(self.share)[:, None])
            design = Design.of(prior.whiten(rows.features), flat=True)
            weight = self.share
        size = max(design.features.max(), -design.features.min(), np.abs(rows.labels).max())
        if float(size) * max(1.0, float(weight.max())) ** 0.5 > _LARGEST_SIZE:
            raise InputError(
                "The data, gamma and prior_variance are together too large for floating point. "
                "Rescale the data, or use gamma=inf for the limit."
            )
        if gamma < np.inf and _is_stiff(design.features, weight, prior.mean.shape[1]):
            design = Design(design.parts, stiff=True)
        problem = Problem(self.loss, design, rows.labels, rows.features @ prior.mean, weight)
        return Fit(self.loss, prior, solve(problem))


def _is_stiff(features: Array, weight: Array, outputs: int) -> bool:
    """Return whether the problem is so ill-conditioned that it must be solved in weight space.

    Where it has too many weights for that, return False, and warn if rounding may spoil it.
    """
    rows, width = features.shape
    if outputs > 1:  # row space subtracts from the prior's variance, which squares the error
        condition = min((weight * np.einsum("iq,iq->i", features, features)).max(), 1e100) ** 2
    elif rows < width:  # a few large columns swamp the rest in the Gram matrix
        columns = np.sort(np.einsum("i,iq,iq->q", weight, features, features))
        rest = 1 + columns[: width - rows + 1].sum() / rows
        condition = columns[-1] / rest if columns[-1] / rest > rest else 1.0
    else:
        return False
    if condition > 1e12 and width * outputs > _MOST_STIFF_WEIGHTS:
        warnings.warn(
            "Rounding may spoil this posterior: gamma * prior_variance * x**2 is huge for some "
            "columns. Rescale them, or give them a smaller prior_variance.",
            LautumWarning,
            stacklevel=5,
        )
    return bool(condition > 1e9 and width * outputs <= _MOST_STIFF_WEIGHTS)


@dataclass(frozen=True)
class Fit:
    """The Gaussian (Laplace) approximation of a posterior. With no `head` it is the prior.

    `head` is the solution for z, where weights = prior mean + R z and z ~ N(0, I) a priori.
    """

    loss: Loss
    prior: Prior
    head: Head | None

    @property
    def is_point(self) -> bool:
        """Return whether the posterior is a point mass: ERM, or no free weight."""
        return self.head.problem.design.flat if self.head else self.prior.width == 0

    @cached_property
    def mode(self) -> Array:
        """Return the weights at the posterior mode, (features, outputs)."""
        return self.prior.mean + (self.prior.colour(self.head.mode) if self.head else 0)

    def covariance_times(self, values: Array) -> Array:
        """Return z's posterior covariance times `values`, (width, outputs, sets)."""
        if self.is_point:
            return np.zeros_like(values)
        if self.head is None:
            return values
        if values.shape[1] == 1:
            return self.head.factor.solve(values)
        return _with_mean_of(values, self.head.factor.solve(_centred(values)))

    def deviations(self, count: int, rng: np.random.Generator) -> Array:
        """Return `count` draws of z less its mode, (width, outputs, count)."""
        shape = (self.prior.width, self.prior.mean.shape[1], count)
        if self.head is None:
            return rng.standard_normal(shape)
        draws = self.head.deviations(count, rng)
        return draws if shape[1] == 1 else _with_mean_of(rng.standard_normal(shape), draws)

    def losses(self, rows: CheckedPair) -> Array:
        """Return each row's loss averaged over the posterior, (rows,)."""
        raw = rows.features @ self.mode
        outputs = self.mode.shape[1]
        if self.is_point:
            return self.loss.value(rows.labels, raw)
        losses = np.empty(len(rows))
        step = max(1, BATCH_NUMBERS // outputs**2)
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            features = self.prior.whiten(rows.features[part])
            if self.head:
                covariance = self.head.factor.new_raw_covariance(features)
            else:
                covariance = (features**2).sum(axis=1)[:, None, None] * np.eye(outputs)
            losses[part] = expected_losses(self.loss, rows.labels[part], raw[part], covariance)
        return losses


def _centred(by_class: Array) -> Array:
    """Return the values less their mean over the classes, which are axis 1."""
    return np.asarray(by_class - by_class.mean(axis=1, keepdims=True))


def _with_mean_of(under_prior: Array, under_posterior: Array) -> Array:
    """Return `under_posterior`, with its mean over the classes taken from `under_prior`.

    The softmax likelihood says nothing about that mean, so it keeps its prior.
    """
    return np.asarray(_centred(under_posterior) + under_prior.mean(axis=1, keepdims=True))
