"""What the solver, the trees and a first stage need of an outcome."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lautum.outcomes.interface.base import OutcomeBase
from lautum.outcomes.noise import DispersionFloor
from lautum.rows import Rows
from lautum.support.arrays import Array


class Fitting(OutcomeBase):
    """The methods that set up a fit of the weights."""

    @abstractmethod
    def intercept(self, rows: Rows) -> Array:
        """Return the intercept that fits the labels beside the rows' offset."""

    @abstractmethod
    def unit(self, labels: Array) -> float:
        """Return a change in raw prediction as large as one row's noise, at unit dispersion."""

    def dispersion(self, rows: Rows) -> float:
        """Return the dispersion about the offset and an intercept, if far from 1; else 1."""
        return 1.0

    def mean_limits(self, rates: Array) -> tuple[float, float]:
        """Return limits for a mean that was fitted by squared error, so that its link is finite."""
        return -np.inf, np.inf

    def least_squares_response(self, rows: Rows) -> Array | None:
        """Return (rows, outputs) whose conditional mean is `loss.mean`; None if there is none."""
        return self.observed(rows.rates).astype(float)

    def tamed(self, labels: Array, offset: Array) -> Array:
        """Return a start from which the solver cannot overflow."""
        return offset

    def tree_offsets(self, rows: Rows) -> Array:
        """Return what trees add to each raw prediction before their loss, (rows, outputs)."""
        return np.broadcast_to(rows.offset[:, None], (len(rows), self.outputs))

    def tree_problem(self, labels: Array, start: Array) -> tuple[Array, Array, float]:
        """Return the labels and start to fit trees to, and what to multiply the trees by."""
        return labels, start, 1.0

    @abstractmethod
    def raw_of(self, predictor: Any, X: Any) -> Array:
        """Return a fitted scikit-learn predictor's outputs, on the link scale."""

    def intercept_beside(self, rows: Rows, raw: Array) -> Array:
        """Return `intercept_prior_mean` beside raw predictions, which include the offset."""
        return self.intercept_prior_mean(replace(rows, offset=raw[:, 0]))

    def output_sizes(self, labels: Array) -> Array:
        """Return how many rows are of each output's class, if there are several outputs."""
        return np.bincount(labels.astype(np.intp), minlength=self.outputs)

    def intercept_prior_mean(self, rows: Rows) -> Array:
        """Return where a free intercept's wide prior is centred, beside the rows' offset.

        Labels may have any scale, so by default it is where they lie.
        """
        return self.intercept(rows)

    def dispersion_floor(
        self, rows: Rows, raws: Sequence[Array], variances: Sequence[Array]
    ) -> DispersionFloor | None:
        """Return a floor under the candidates' dispersions, if they could fit without error.

        Each has left-out `raws`, without the offset, and their `variances` at unit dispersion.
        """
        return None
