"""The estimator of a time to an event, as scikit-survival's users expect it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from lautum.api.base import TransferEstimator
from lautum.api.given import Given
from lautum.assessment.result import Assessment
from lautum.data.frames import as_series, misaligned
from lautum.data.prepare import label_series
from lautum.data.weights import read_weights
from lautum.features.columns import by_position
from lautum.fitting.model import Model, Prediction
from lautum.outcomes import Outcome
from lautum.predicting.predictor import Predictor
from lautum.rows import Rows
from lautum.storage.models import Reading
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.support.findings import warn_of

_POINTS = 100  # equal steps in `unique_times_`, to which the baseline's breakpoints are added


@dataclass(frozen=True, eq=False, repr=False)
class Curve:
    """One subject's survival or cumulative hazard. Call it with times, or plot `y` against `x`."""

    x: Array
    _model: Model
    _prediction: Prediction
    _is_survival: bool

    @property
    def y(self) -> Array:
        """Return the curve's value at each time in `x`."""
        return self(self.x)

    @property
    def domain(self) -> tuple[float, float]:
        """Return the first and last time at which the curve is defined."""
        return 0.0, float(self.x[-1])

    def __call__(self, times: Any) -> Array:
        hazards = self._model.hazards(self._prediction, times).reshape(np.shape(times))
        return np.exp(-hazards) if self._is_survival else hazards[()]


@dataclass(kw_only=True, eq=False, repr=False)
class TransferSurvival(TransferEstimator):
    """Predict the time to an event for a target with few subjects, borrowing from related sources.

    It takes the parameters of `TransferRegressor`, but for `loss`, and has its attributes. Hazards
    are proportional, for each cause if there are competing ones.

    Args:
        horizon: the time up to which it predicts. By default, one that the follow-up supports.
        pos_label: the value that means the event. It is needed unless the values are 0 and 1 or
            plain words such as Dead and Alive, and for a column that is named for censoring. Among
            competing causes, the one that `predict` is about; by default the first.
        censored: the value that means no event. Each other value is then a cause. It is not needed
            for causes that are coded 1 to k beside 0.

    Attributes:
        causes_: the competing causes, in the order of `predict_incidence`; None for one event.
        horizon_: the horizon that was used.
        unique_times_: the times of `predict_survival_function(X, return_array=True)`.
    """

    horizon: float | None = None
    pos_label: Any = None
    censored: Any = None

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        sample_domain: Any = None,
        groups: Any = None,
        summaries: Sequence[Any] = (),
        sample_weight: Any = None,
        subgroups: Any = None,
        date: Any = None,
    ) -> Self:
        """Fit the model and assess it. The arguments are those of `TransferRegressor.fit`.

        `y` is scikit-survival's structured array, or a frame with the columns `time` and `event`.
        Unless `pos_label` says otherwise, an event is 1 or True, and censoring is 0 or False.
        A column `entry` is the time after which each row is at risk. With it, `groups` are
        subjects, and their rows are spells in which the columns keep their values.
        """
        given = Given(
            X, self._labels(y), sample_domain, groups, summaries, None, sample_weight, subgroups
        )
        return self._fit(replace(given, date=date))

    @property
    def causes_(self) -> Array | None:
        check_is_fitted(self)
        return self._predictor.model.outcome.classes

    @property
    def horizon_(self) -> float:
        check_is_fitted(self)
        return float(self.assessment_.horizon or 0)

    @property
    def unique_times_(self) -> Array:
        baseline = self._predictor.model.outcome.baseline
        assert baseline
        return np.union1d(np.linspace(0, self.horizon_, _POINTS + 1), baseline.ends)

    def predict(self, X: Any) -> Array:
        """Return each subject's probability of the event by the horizon, (rows,)."""
        return self._predict(X).values

    def predict_interval(self, X: Any, *, level: float | None = None) -> Array:
        """Return a credible interval for the probability of the event by the horizon, (rows, 2)."""
        return np.asarray(self._predict(X, interval=True, level=level).interval)

    def predict_survival(self, X: Any, times: Any) -> Array:
        """Return the probability of no event by each time, up to the horizon, (rows, times)."""
        prediction = self._predict(X)
        return np.exp(-self._predictor.model.hazards(prediction, times))

    def predict_incidence(self, X: Any, times: Any) -> Array:
        """Return each cause's cumulative incidence by each time, (rows, causes, times).

        With `predict_survival`, they add up to 1.
        """
        raw = self._predict(X).raw
        return self._predictor.model.outcome.incidences(raw, times)

    def predict_survival_function(self, X: Any, return_array: bool = False) -> Array:
        """Return each subject's survival function as a callable, (rows,).

        With `return_array`, return their values at `unique_times_`, (rows, times).
        """
        return self._curves(self._predict(X), return_array, is_survival=True)

    def predict_cumulative_hazard_function(self, X: Any, return_array: bool = False) -> Array:
        """Return each subject's cumulative hazard function as a callable, (rows,).

        With `return_array`, return their values at `unique_times_`, (rows, times).
        """
        return self._curves(self._predict(X), return_array, is_survival=False)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return Harrell's concordance, over all the follow-up; Wolbers's among causes."""
        warn_of(misaligned(X=X, y=y, sample_weight=sample_weight), 1)
        raw = self._predict(X).raw
        given = label_series(self._labels(y), len(raw), type(self).__name__)
        outcome = self._reader()
        labels = outcome.read_part(given.first, by_position)
        known = ~np.isnan(labels)
        rows = Rows.of(raw, outcome.coded(labels, given, by_position))
        if sample_weight is not None:
            weights = as_series(sample_weight, "sample_weight", len(raw))
            rows = replace(rows, weight=read_weights(weights, known, by_position))
        c_index = outcome.concordance(rows.take(known), raw[known])
        if np.isnan(c_index):
            raise InputError("No subject is known to have outlived an event. Score more of them.")
        return c_index

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _task(self) -> str:
        return "survival"

    def _adopt(self, predictor: Predictor, assessment: Assessment, reading: Reading | None) -> None:
        super()._adopt(predictor, assessment, reading)
        self._fitted_pos_label = self.pos_label
        self._fitted_censored = self.censored

    def _reader(self) -> Outcome:
        return super()._reader().for_reading(self._fitted_pos_label, self._fitted_censored)

    def _curves(self, prediction: Prediction, as_array: bool, *, is_survival: bool) -> Array:
        """Return a `Curve` for each row, or their values at `unique_times_`, (rows, times)."""
        model = self._predictor.model
        times = self.unique_times_
        if as_array:
            hazards = model.hazards(prediction, times)
            return np.exp(-hazards) if is_survival else hazards
        each = (replace(prediction, raw=raw[None]) for raw in prediction.raw)
        return np.array([Curve(times, model, one, is_survival) for one in each], dtype=object)
