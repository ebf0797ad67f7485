"""From raw predictions to what the user is given."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from lautum.features.columns import as_text
from lautum.outcomes.interface.base import OutcomeBase
from lautum.outcomes.noise import Noise
from lautum.rows import Rows
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.support.findings import Finding


class Predicting(OutcomeBase):
    """The methods that make predictions, their intervals and their tables."""

    def prediction(self, raw: Array) -> Array:
        """Return expected labels, (rows,), or class probabilities, (rows, classes)."""
        return self.loss.mean(raw)[:, 0]

    def raw_limits(self, low: Array, high: Array, rows: Rows) -> tuple[Array, Array]:
        """Return limits on the raw prediction, from limits on the rates; by default, none."""
        return np.full_like(low, -np.inf), np.full_like(high, np.inf)

    def clipped(self, raw: Array, rows: Rows) -> Array:
        """Return raw predictions held near the range of these rows' labels, if they have one."""
        return raw

    def decided(self, prediction: Array, threshold: float | None) -> Array:
        """Return what `predict` gives."""
        if threshold is not None:
            self.need_two_classes("threshold (--threshold)")
        return prediction

    def facing(self, raw: Array) -> Array:
        """Return raw predictions or weights, turned to be about the event."""
        return raw

    def explained(self, raw: Array) -> Array:
        """Return the weights, (rows, outputs), of the sum of outputs that reasons add up to."""
        return self.facing(np.ones_like(raw))

    def explained_in_words(self, weights: Array) -> str:
        """Return what a reason raises or lowers, given a row of `explained`."""
        return self.wording.moved

    def with_text_classes(self) -> tuple[Self, dict[str, Any]]:
        """Return it with any classes as a file would hold them (1, not 1.0), and the way back."""
        if self.classes is None:
            return self, {}
        back = dict(zip(as_text(self.classes), self.classes.tolist(), strict=True))
        return replace(self, classes=np.array(list(back), dtype=object)), back

    def prediction_notes(self, threshold: float | None) -> list[Finding]:
        """Return what the reader of a table of predictions must be told of their meaning."""
        return []

    def interval_warnings(self, why_none: str) -> list[Finding]:
        """Return the warnings for a table of predictions that lacks intervals, for that reason."""
        return []

    def why_no_interval(self) -> str | None:
        """Return why this kind of label has no intervals, or None if it has."""
        return None

    @abstractmethod
    def interval(self, raw: Array, variance: Array, noise: Noise) -> Array:
        """Return its ends, (rows, 2). `variance` is the posterior's, of each raw prediction."""

    def why_no_quantiles(self) -> str | None:
        """Return why this kind of label has no quantiles, or None if it has."""
        return "Only a model of amounts, quantities or counts has quantiles. Leave out --quantile."

    def quantiles(self, raw: Array, variance: Array, noise: Noise, scores: Array) -> Array:
        """Return a new label's quantiles at these normal scores, (rows, scores)."""
        raise InputError(self.why_no_quantiles())

    def rate_variance(self, noise: Noise) -> float:
        """Return the variance of a row's log rate that a longer exposure may not average out."""
        return 0.0

    def residuals(self, labels: Array, raw: Array, dispersion: Array, variance: Array) -> Array:
        """Return each residual over its predicted spread; none if `interval` needs no quantile."""
        return np.empty(0)

    def table(self, prediction: Array, interval: Array | None = None) -> dict[str, Array]:
        """Return the columns that show a prediction."""
        ends = {} if interval is None else {"low": interval[:, 0], "high": interval[:, 1]}
        return {"prediction": prediction, **ends}

    def row_predictions(self, rows: Rows, raw: Array) -> Array:
        """Return the `prediction` of labelled rows, whose offset is part of `raw`."""
        return self.prediction(raw)

    def cumulative_hazards(self, raw: Array, times: Any) -> Array:
        """Return each row's cumulative hazard by each time, (rows, times)."""
        raise InputError("This model predicts no event in time, so it has no risk at a time.")

    def incidences(self, raw: Array, times: Any) -> Array:
        """Return each row's risk of each cause by each time, (rows, causes, times)."""
        return np.asarray(-np.expm1(-self.cumulative_hazards(raw, times))[:, None])

    def risk_columns(self, raw: Array, times: Sequence[float]) -> dict[str, Array]:
        """Return the columns that show risks beside the prediction, such as those by `times`."""
        return {f"risk_at_{time:g}": self.incidences(raw, time)[:, 0, 0] for time in times}

    def interval_direction(self, raw: Array) -> Array | None:
        """Return the combination of outputs whose variance `interval` takes, near these rows."""
        return np.ones(1) if self.outputs == 1 else None

    def class_name(self, place: int) -> str:
        """Return the class whose probability is in that column of `prediction`, or ""."""
        return ""

    def label_lines(self, raw_limits: tuple[float, float]) -> list[str]:
        """Return the lines that say what a saved model with these limits holds of the labels."""
        if not np.isfinite(raw_limits).all():
            return []
        low, high = self.prediction(np.array(raw_limits)[:, None])
        return [f"Labels' range, widened and rounded: {low:.6g} to {high:.6g}"]

    def parameter_lines(self) -> list[str]:
        """Return the lines that say what its `parameters` disclose."""
        return []

    def with_parameter_rows(self, coefficients: pd.DataFrame, intercept: Array) -> pd.DataFrame:
        """Return a table of coefficients with rows for any extra parameters.

        `intercept` is the raw prediction of a typical row, (outputs,).
        """
        return coefficients
