"""Noise models: whether the dispersion is fixed or estimated, and what follows from that."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import ndtri

from lautum import tuning
from lautum.engine.evidence import log_evidence
from lautum.outcomes.intervals import conformal_quantile, rows_needed
from lautum.outcomes.residuals import ResidualDistribution
from lautum.rows import Rows
from lautum.support.arrays import Array

_PENALTIES = 60


class Noise(NamedTuple):
    """What a model knows of how far labels fall from its predictions."""

    confidence_level: float
    dispersion: float
    quantile: float  # of the absolute scaled left-out residuals, at that level
    residuals: ResidualDistribution | None = None  # without it, they are taken to be normal
    log_scales: Array | float = 0.0  # by the sources' trees, of the rows being predicted

    @property
    def score(self) -> float:
        """Return the normal score of an interval's upper end."""
        return float(ndtri((1 + self.confidence_level) / 2))

    def at_level(self, level: float) -> "Noise":
        """Return the noise for intervals at another level."""
        other = self._replace(confidence_level=level)
        return other._replace(quantile=self.quantile * (other.score / self.score))

    def residual_quantiles(self, scores: Array, mean: Array) -> Array:
        """Return the scaled residuals' quantiles at normal scores, (rows or 1, scores)."""
        if self.residuals:
            return self.residuals.at(scores, mean, self.log_scales)
        return self.quantile * (scores / self.score)[None]


class DispersionFloor(NamedTuple):
    """The least dispersion that any candidate may have."""

    best: int  # the place of the candidate whose left-out residuals set it
    least: Array  # (groups + 1,): without each group in turn, and last with all the rows


def sums_without_groups(rows: Rows, values: Array) -> Array:
    """Return (groups + 1,): the values' sum without each group in turn, and last the whole sum."""
    return np.asarray(values.sum() - np.append(np.bincount(rows.group, values), 0))


class NoiseModel(ABC):
    """How a dispersion enters the priors, the marginal likelihood and the intervals."""

    free_intercept: ClassVar[float]  # the prior deviation of an intercept of the target's own
    wary_relief: ClassVar[float]  # the share of the Occam factor forgiven for a coefficient

    @abstractmethod
    def evidence(self, deviance: Array, log_det: Array, rows: Array) -> tuple[Array, Array]:
        """Return the log marginal likelihood of so many rows, and the likeliest 1 / dispersion."""

    @abstractmethod
    def target_evidence(
        self, deviance: Array, log_det: Array, rows: Array, labels: Array
    ) -> tuple[Array, Array]:
        """Return the log marginal likelihood and the dispersion, even for an exact fit."""

    @abstractmethod
    def ridge_penalties(self, row_curvature: float, total_variance: float) -> Array:
        """Return the ridge penalties to try on a source whose features have that total variance.

        The largest still lets the target's rows move the slopes.
        """

    @abstractmethod
    def best_ridge(
        self, squares: float, explained: Array, log_dets: Array, free: int
    ) -> tuple[int, float]:
        """Return the place of the penalty of highest marginal likelihood, and its dispersion.

        Each penalty's fit explains part of the sum of `squares`, on `free` degrees of freedom.
        """

    @abstractmethod
    def draw_shares(self, shares: Array, posterior: Array, widths: Array, level: float) -> Array:
        """Return each candidate's share of the posterior draws behind an interval.

        `shares` go by the tempered marginal likelihood, and `posterior` by the full one. `widths`
        are the candidates' mean squared distances from the average's left-out predictions.
        """

    @abstractmethod
    def with_model_error(self, draws: Array, rows: int) -> Array:
        """Return the draws of the weights, with any error that a fit to so many rows misses."""

    @abstractmethod
    def source_only_error(self, standard_error: float | None) -> float | None:
        """Return the part of a source-only prediction's standard error that its interval adds."""

    @abstractmethod
    def residual_quantile(self, residuals: Array, level: float, weight: Array) -> float:
        """Return the quantile that calibrates an interval; NaN if there is none."""

    @abstractmethod
    def why_no_interval(self, noise: Noise) -> str | None:
        """Return why too little is known of the noise for an interval, or None if enough is."""


class FixedDispersion(NoiseModel):
    """The mean fixes the variance. An interval is a credible one, for a probability."""

    free_intercept = tuning.FREE_LOGIT
    wary_relief = tuning.WARY_LOGIT_RELIEF

    def evidence(self, deviance: Array, log_det: Array, rows: Array) -> tuple[Array, Array]:
        return log_evidence(deviance, log_det), np.ones_like(deviance)

    def target_evidence(
        self, deviance: Array, log_det: Array, rows: Array, labels: Array
    ) -> tuple[Array, Array]:
        return self.evidence(deviance, log_det, rows)

    def ridge_penalties(self, row_curvature: float, total_variance: float) -> Array:
        most_curvature = 0.25  # of one row's logistic loss
        return np.geomspace(0.3 * most_curvature, 30 * most_curvature * total_variance, _PENALTIES)

    def best_ridge(
        self, squares: float, explained: Array, log_dets: Array, free: int
    ) -> tuple[int, float]:
        return int(np.argmax(log_evidence(-explained, log_dets))), 1.0

    def draw_shares(self, shares: Array, posterior: Array, widths: Array, level: float) -> Array:
        """Return the full posterior without its widest candidates.

        A few of those would make up most of a variance, though they lie beyond the interval's ends.
        """
        order = np.argsort(widths)
        kept = max(1 - tuning.TRIMMED_TAILS * (1 - level), 0.5)
        trimmed = np.empty(len(order))
        trimmed[order] = np.diff(np.minimum(np.cumsum(posterior[order]), kept), prepend=0)
        return trimmed / kept

    def with_model_error(self, draws: Array, rows: int) -> Array:
        error = tuning.UNMODELLED_LOGIT * min(1, tuning.UNMODELLED_ROWS / rows) ** 0.5
        return np.hstack([draws, error * np.eye(len(draws), 1)], dtype=np.float32)

    def source_only_error(self, standard_error: float | None) -> float | None:
        return standard_error

    def residual_quantile(self, residuals: Array, level: float, weight: Array) -> float:
        return math.nan

    def why_no_interval(self, noise: Noise) -> None:
        return None


class EstimatedDispersion(NoiseModel):
    """The dispersion is integrated out. An interval is for a new label.

    Its calibration on left-out residuals already covers the errors that the posterior misses.
    """

    free_intercept = tuning.FREE_INTERCEPT
    wary_relief = tuning.WARY_RELIEF

    def evidence(self, deviance: Array, log_det: Array, rows: Array) -> tuple[Array, Array]:
        return log_evidence(deviance, log_det, rows), rows / deviance

    def target_evidence(
        self, deviance: Array, log_det: Array, rows: Array, labels: Array
    ) -> tuple[Array, Array]:
        deviance = np.maximum(deviance, 1e-24 * float(np.mean(labels**2)) + 1e-200)
        evidence = log_evidence(deviance, log_det, rows)
        return np.where(rows >= 3, evidence, 0.0), deviance / np.maximum(rows - 1, 1)

    def ridge_penalties(self, row_curvature: float, total_variance: float) -> Array:
        return np.geomspace(1e-4 * row_curvature, 30 * row_curvature * total_variance, _PENALTIES)

    def best_ridge(
        self, squares: float, explained: Array, log_dets: Array, free: int
    ) -> tuple[int, float]:
        residual = np.maximum(squares - explained, 1e-12 * squares + 1e-300)
        best = int(np.argmax(log_evidence(residual, log_dets, free)))
        return best, float(residual[best] / free)

    def draw_shares(self, shares: Array, posterior: Array, widths: Array, level: float) -> Array:
        return shares

    def with_model_error(self, draws: Array, rows: int) -> Array:
        return draws

    def source_only_error(self, standard_error: float | None) -> float:
        return 0.0

    def residual_quantile(self, residuals: Array, level: float, weight: Array) -> float:
        return conformal_quantile(residuals, level, weight)

    def why_no_interval(self, noise: Noise) -> str | None:
        if not math.isnan(noise.quantile):
            return None
        return (
            f"An interval at level {noise.confidence_level:g} needs at least "
            f"{rows_needed(noise.confidence_level)} target rows whose labels vary. "
            "Label more rows, or fit with a lower level."
        )


class RelativeDispersion(EstimatedDispersion):
    """An estimated dispersion whose deviance is not in the label's squared units."""

    def target_evidence(
        self, deviance: Array, log_det: Array, rows: Array, labels: Array
    ) -> tuple[Array, Array]:
        return super().target_evidence(deviance, log_det, rows, np.ones(1))
