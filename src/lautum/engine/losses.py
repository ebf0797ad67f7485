"""Pointwise losses on a raw prediction (the linear predictor).

`raw` has shape (rows, outputs): one output, or one a class for softmax. `labels` is what
`Loss.read` returns: (rows,) for a loss of one label column, with classes coded 0..k-1, and
(rows, columns) for a loss of several.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Literal

import numpy as np
from scipy.special import expit, exprel, gammaln, logit, xlogy

from lautum.rows import RESPONSE, Labels
from lautum.support.arrays import Array

_LARGEST_LOG_RATE = 300.0  # keeps exp, and its square, finite during a line search

Link = Literal["identity", "log", "logit", "centred log", "cloglog"]
LINKS: dict[str, Callable[[Array], Array]] = {
    "identity": np.asarray,
    "log": np.log,
    "logit": logit,
    "cloglog": lambda mean: np.log(-np.log1p(-mean)),
    "centred log": lambda mean: np.log(mean) - np.log(mean).mean(axis=-1, keepdims=True),
}


class Loss(ABC):
    name: str
    link: Link  # the inverse of `mean`
    is_quadratic = False  # then one Newton step is exact
    is_softmax = False  # otherwise it is a sum over the outputs
    columns: tuple[str, ...] = (RESPONSE,)  # those of the coded labels that it reads

    def __reduce__(self) -> str:
        return self.name.upper()  # losses are compared by identity, which a copy must keep

    def read(self, labels: Labels) -> Array:
        """Return the `labels` that the other methods take: (rows,), or (rows, columns)."""
        columns = [labels[name] for name in self.columns]
        return np.asarray(columns[0]) if len(columns) == 1 else np.column_stack(columns)

    @property
    def link_table(self) -> Array | None:
        """Return (2, points), from `link`'s values to raw ones, if it does not invert `mean`."""
        return None

    @abstractmethod
    def mean(self, raw: Array) -> Array:
        """Return the label's expected value (each class's probability), in the shape of `raw`."""

    @abstractmethod
    def value(self, labels: Array, raw: Array) -> Array:
        """Return each row's loss, (rows,)."""

    @abstractmethod
    def gradient_curvature(self, labels: Array, raw: Array) -> tuple[Array, Array]:
        """Return the loss's first and second derivatives in `raw`, both in its shape.

        For softmax the second is the probabilities p, and a row's Hessian is diag(p) - p p'.
        """

    def least_value(self, labels: Array) -> Array:
        """Return each row's loss under a perfect prediction (the saturated model), (rows,)."""
        return np.zeros(len(labels))


class Squared(Loss):
    """(label - raw)^2."""

    name = "squared"
    link = "identity"
    is_quadratic = True

    def mean(self, raw: Array) -> Array:
        return raw

    def value(self, labels: Array, raw: Array) -> Array:
        return (labels - raw[:, 0]) ** 2

    def gradient_curvature(self, labels: Array, raw: Array) -> tuple[Array, Array]:
        return 2 * (raw - labels[:, None]), np.full(raw.shape, 2.0)


class Logistic(Loss):
    """The Bernoulli negative log-likelihood, where raw is the log odds of label 1."""

    name = "logistic"
    link = "logit"

    def mean(self, raw: Array) -> Array:
        return expit(raw)

    def value(self, labels: Array, raw: Array) -> Array:
        return np.logaddexp(0.0, (1 - 2 * labels) * raw[:, 0])

    def gradient_curvature(self, labels: Array, raw: Array) -> tuple[Array, Array]:
        sign = 1 - 2 * labels[:, None]
        miss_probability = expit(sign * raw)  # exact even where 1 - p would round to zero
        return sign * miss_probability, miss_probability * expit(-sign * raw)


class Poisson(Loss):
    """The Poisson negative log-likelihood, where raw is the log rate."""

    name = "poisson"
    link = "log"

    def mean(self, raw: Array) -> Array:
        return np.exp(np.minimum(raw, _LARGEST_LOG_RATE))

    def value(self, labels: Array, raw: Array) -> Array:
        log_rate = np.minimum(raw[:, 0], _LARGEST_LOG_RATE)
        return np.exp(log_rate) - labels * log_rate + gammaln(labels + 1)

    def gradient_curvature(self, labels: Array, raw: Array) -> tuple[Array, Array]:
        rate = self.mean(raw)
        return rate - labels[:, None], rate

    def least_value(self, labels: Array) -> Array:
        return np.asarray(labels - xlogy(labels, labels) + gammaln(labels + 1))


class Gamma(Loss):
    """Half the gamma deviance, where raw is the log of the mean.

    Its curvature is the expected one, as in Fisher's scoring. The observed one is nearly 0 for a
    small label, whose working residual would then have no variance to estimate.
    """

    name = "gamma"
    link = "log"

    def mean(self, raw: Array) -> Array:
        return np.exp(raw.clip(-_LARGEST_LOG_RATE, _LARGEST_LOG_RATE))

    def value(self, labels: Array, raw: Array) -> Array:
        log_ratio = np.minimum(np.log(labels) - raw[:, 0], _LARGEST_LOG_RATE)
        return np.asarray(np.expm1(log_ratio) - log_ratio)

    def gradient_curvature(self, labels: Array, raw: Array) -> tuple[Array, Array]:
        return 1 - labels[:, None] / self.mean(raw), np.ones(raw.shape)


class Tweedie(Loss):
    """Half the Tweedie deviance at a variance power of 1.5, with a curvature as for `Gamma`."""

    name = "tweedie"
    link = "log"

    def mean(self, raw: Array) -> Array:
        return GAMMA.mean(raw)

    def value(self, labels: Array, raw: Array) -> Array:
        root = self.mean(raw[:, 0] / 2)
        return np.asarray(2 * (np.sqrt(labels) - root) ** 2 / root)

    def gradient_curvature(self, labels: Array, raw: Array) -> tuple[Array, Array]:
        root = self.mean(raw / 2)
        return root - labels[:, None] / root, root


class Hazard(Loss):
    """A subject's negative log-likelihood, where exp(raw) is its cumulative hazard.

    The label is 0 if it was censored. Otherwise it is the share of that hazard which falls in the
    interval of its event, the rest having been survived. `mean` is the chance of an event.
    """

    name = "hazard"
    link = "cloglog"

    def mean(self, raw: Array) -> Array:
        return np.asarray(-np.expm1(-POISSON.mean(raw)))

    def value(self, labels: Array, raw: Array) -> Array:
        hazard = POISSON.mean(raw[:, 0])
        chance = np.maximum(-np.expm1(-labels * hazard), 1e-300)
        return np.asarray((1 - labels) * hazard - (labels > 0) * np.log(chance))

    def gradient_curvature(self, labels: Array, raw: Array) -> tuple[Array, Array]:
        hazard = POISSON.mean(raw)
        share = labels[:, None]
        survived = (1 - share) * hazard
        in_interval = np.minimum(share * hazard, 700)
        event_score = (share > 0) / exprel(in_interval)
        return survived - event_score, survived + event_score * np.maximum(
            in_interval + event_score - 1, in_interval / 2
        )


class CauseHazards(Hazard):
    """The sum of `Hazard` over competing causes, with an output for each.

    A row's labels are its cause (from 1; 0 if censored), that cause's `Hazard` label, and then each
    cause's offset.
    """

    name = "cause_hazards"
    columns = (RESPONSE, "share", "offsets")

    def value(self, labels: Array, raw: Array) -> Array:
        return np.asarray(super().value(*self._stacked(labels, raw)).reshape(raw.shape).sum(axis=1))

    def gradient_curvature(self, labels: Array, raw: Array) -> tuple[Array, Array]:
        gradient, curvature = super().gradient_curvature(*self._stacked(labels, raw))
        return gradient.reshape(raw.shape), curvature.reshape(raw.shape)

    def _stacked(self, labels: Array, raw: Array) -> tuple[Array, Array]:
        """Return `Hazard`'s arguments, with a row for each subject and cause."""
        shares = labels[:, 1:2] * (labels[:, :1] == np.arange(1, raw.shape[1] + 1))
        return shares.ravel(), (raw + labels[:, 2:]).reshape(-1, 1)


class Softmax(Loss):
    """The multinomial negative log-likelihood, where raw holds a logit for each class."""

    name = "softmax"
    link = "centred log"
    is_softmax = True

    def mean(self, raw: Array) -> Array:
        odds = np.exp(raw - raw.max(axis=-1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=-1, keepdims=True))

    def value(self, labels: Array, raw: Array) -> Array:
        shifted = raw - raw.max(axis=1, keepdims=True)
        own = shifted[np.arange(len(labels)), labels.astype(np.intp)]
        odds = np.exp(shifted)
        odds[np.arange(len(labels)), shifted.argmax(axis=1)] = 0  # keeps a tiny loss's digits
        return np.asarray(np.log1p(odds.sum(axis=1)) - own)

    def gradient_curvature(self, labels: Array, raw: Array) -> tuple[Array, Array]:
        probability = self.mean(raw)
        gradient = probability.copy()
        own = np.arange(len(labels)), labels.astype(np.intp)
        gradient[own] = 0
        gradient[own] = -gradient.sum(axis=1)  # exact even where 1 - p would round to zero
        return gradient, probability


SQUARED = Squared()
LOGISTIC = Logistic()
POISSON = Poisson()
GAMMA = Gamma()
TWEEDIE = Tweedie()
SOFTMAX = Softmax()
HAZARD = Hazard()
CAUSE_HAZARDS = CauseHazards()
LOSSES = {loss.name: loss for loss in (SQUARED, LOGISTIC, POISSON, SOFTMAX)}
