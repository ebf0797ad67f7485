"""The estimators' base class, and the fitting functions that the command also calls."""

import os
import traceback
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from lautum.api import results
from lautum.api.given import Given
from lautum.api.parameters import Parameters
from lautum.api.pickling import pickled_state
from lautum.api.saving import save_estimator
from lautum.assessment.result import Assessment
from lautum.data.frames import misaligned
from lautum.fitting.model import Prediction
from lautum.outcomes import Outcome, outcome_for
from lautum.predicting.doubts import Doubts
from lautum.predicting.predictor import Predictor
from lautum.rows import Labels, Rows
from lautum.sources.learned import LearnedSources
from lautum.sources.pooling.matching import as_summaries
from lautum.storage.models import Reading
from lautum.support.arrays import Array
from lautum.support.copying import CopiedWhole
from lautum.support.errors import InputError, LautumWarning, checked_level
from lautum.support.findings import Finding, warn_of

# What fits, explains, evaluates or parses text is imported on first use, for a quick `load`.
if TYPE_CHECKING:
    from lautum.api.training import Training


class TransferEstimator(CopiedWhole, Parameters, BaseEstimator):
    __metadata_request__fit: ClassVar[dict[str, bool]] = {
        "sample_domain": True,
        "groups": True,
        "sample_weight": True,
        "subgroups": True,
        "date": True,
    }

    assessment_: results.Assessment
    first_stage_: Any  # the user's own, fitted; otherwise None
    sources_: results.LearnedSources | None  # None with no source, and once loaded or unpickled

    @property
    def coefficients_(self) -> pd.DataFrame:
        """Return the coefficients in the data's own units. They need `first_stage="linear"`.

        The index is the `term`: "intercept", a column's name, "column=level" or "column=(missing)".
        With many classes, each `class` has its own terms. `estimate`, `low`, `high` and
        `standard_error` are per unit of the column, or against its first level; a date counts days
        since 1970. `odds_ratio`, `rate_ratio` or `hazard_ratio`, with `_low` and `_high`, is their
        exponential. A number is held between `at_least` and `at_most`, and a missing one is given
        `if_missing`. `rule` says what an unlisted level adds, and the range of the sum.

        The terms add up to the prediction on the link scale. With many classes, the softmax of the
        sums gives the probabilities. For grades, the sum is subtracted from each `cut_point`.
        """
        self._check_fitted()
        if self.assessment_.coefficients is None:
            raise AttributeError(
                "This model has trees or other nonlinear parts, so it is no table of coefficients. "
                'Fit with first_stage="linear" (--first-stage linear) to get one.'
            )
        return self.assessment_.coefficients

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return pickled_state(super().__getstate__())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_predictor")

    def extrapolated(self, X: Any) -> Array:
        """Return a mask of the rows outside what the model saw, or whose prediction was clipped.

        A row is marked when:

        - A number lies beyond the range seen by over 5% of it (more with few rows), or is under
          half of the least of an amount that was always positive.
        - Its numbers are unusual together: on the leading principal components, its squared
          distance is three times the 95th percentile of the target's rows.
        - A category is new, or a date lies outside the target's when the label drifts with it.
        - It is empty, or lacks a column that matters and was never empty in the fit.
        - In a linear model, a value lies far past the target's rows, along a slope that the sources
          do not support. The value is held at that limit if the slope is mostly the target's.
        """
        rows = self._rows(X)
        return self._predictor.model.predict(rows).extrapolated

    def explain(self, X: Any, *, exposure: Any = None) -> pd.DataFrame:
        """Return each row's prediction, split into `baseline` and a Shapley value for each column.

        The baseline is the mean for rows like the target's. A row of the frame adds up to the
        prediction before any clipping: in the label's units for a quantity, and else on the link
        scale. With many classes it is of the likeliest, and with causes of `pos_label`. An
        `exposure` that is no column of X is part of the baseline; without one, this explains rates.
        """
        from lautum.api.explanations import explanation

        self._check_fitted()
        warn_of(misaligned(X=X, exposure=exposure), 1)
        return explanation(self._predictor, self.assessment_, X, exposure, self._rows)

    def evaluate(
        self,
        X: Any,
        y: Any = None,
        *,
        sample_domain: Any = None,
        groups: Any = None,
        exposure: Any = None,
        sample_weight: Any = None,
    ) -> results.Evaluation:
        """Return whether the model does as expected on new rows, and which columns have moved.

        The arguments are as for `fit`. Rows without a label count for the shift alone, and those
        of other domains than the target are left out. The shift is measured from the target's rows,
        or from the sources' if this is their model unchanged.
        """
        from lautum.api.evaluating import evaluated, with_named_columns

        self._check_fitted()
        given = Given(X, self._labels(y), sample_domain, groups, (), exposure, sample_weight)
        given = with_named_columns(given, self._predictor, type(self).__name__)
        rows = self._rows(X)
        evaluation = evaluated(self._predictor, self.assessment_, rows, given, self._reader())
        for warning in evaluation.warnings:
            warnings.warn(warning, LautumWarning, stacklevel=2)
        return evaluation

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model and its assessment, without any training row, for `lautum.load`."""
        self._check_fitted()
        save_estimator(self, path)

    def _check_fitted(self) -> None:
        """Refuse an estimator that is not fitted, or whose parameters now contradict its fit."""
        check_is_fitted(self)

    def _exposure_for_scoring(self) -> float | None:
        """Return the target's mean exposure, with a warning; None if X has it or none is known.

        A grid search passes no exposure. Raising would make every score NaN, and the search would
        then choose its first candidate.
        """
        fitted = self._predictor
        if not fitted.mean_exposure or fitted.signature.exposure_name is not None:
            return None
        message = (
            "The score was given no exposure, so each row got the target's mean exposure, and "
            "the score is only a rough guide. Pass exposure=. In a search or a "
            "cross-validation, keep the exposure in X and give fit that column's name."
        )
        warn_of([Finding("no exposure", message)], 2)
        return fitted.mean_exposure

    def _task(self) -> str:
        """Return the name of the estimator's task, such as "regression", for `_outcome`."""
        raise NotImplementedError

    def _outcome(self, given: Given | None = None) -> Outcome:
        """Return the outcome that reads the estimator's labels, or those `given` to a fit."""
        return outcome_for(self._task())

    def _reader(self) -> Outcome:
        """Return the fitted outcome, ready to read labels as the fit did."""
        return self._predictor.model.outcome

    def _labels(self, y: Any) -> Labels:
        """Return `y` as the columns that the estimator's task declares."""
        return self._outcome().split(y)

    def _fit(self, given: Given) -> Self:
        """Return the estimator, fitted, and issue the fit's warnings."""
        for warning in fit_quietly(self, given).warnings:
            warnings.warn(warning, LautumWarning, stacklevel=3)
        return self

    def _adopt(self, predictor: Predictor, assessment: Assessment, reading: Reading | None) -> None:
        """Set the fitted attributes, after a fit or a load."""
        self._predictor = predictor.with_missing_marks(reading["schema"] if reading else {})
        self.assessment_ = results.public(assessment)
        self._reading = reading
        self.first_stage_ = predictor.estimator
        self.sources_ = None
        signature = predictor.signature
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.pop("n_features_in_", None)
        if signature.names is not None:
            self.n_features_in_ = len(signature.names)
        if signature.named:
            self.feature_names_in_ = np.array(signature.names, dtype=object)
        if predictor.model.outcome.declared.estimator == "classifier":
            self.classes_ = predictor.model.outcome.classes

    def _rows(self, X: Any, exposure: Any = None) -> Rows:
        """Return X coded as the training rows were."""
        self._check_fitted()
        return self._predictor.rows(X, exposure, owner=type(self).__name__, read=self._read)

    def _read(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the frame with its text columns parsed as at fit, and issue any warnings."""
        from lautum.api.frame_cells import read_new_rows

        schema = self._reading["schema"] if self._reading else {}
        read = read_new_rows(frame, schema, self._predictor.model.columns)
        warn_of(read.warnings, 5)
        return read.frame

    def _predict(
        self,
        X: Any,
        exposure: Any = None,
        *,
        interval: bool = False,
        level: float | None = None,
        quantiles: Sequence[float] = (),
    ) -> Prediction:
        """Return the prediction, and warn of unusual rows and of clipped values."""
        self._check_fitted()
        level = None if level is None else checked_level(level)
        model = self._predictor.model
        exposed = self._predictor.signature.has_exposure
        warn_of(misaligned(X=X, exposure=exposure), 2)
        if exposure is None:
            exposure = self._predictor.signature.exposure_name
        if exposed and exposure is None and scorer_calls():  # which pass X alone
            exposure = self._exposure_for_scoring()
        if exposed != (exposure is not None):
            raise InputError(
                "This model was fitted with an exposure. Pass exposure=, or exposure=1 for rates."
                if exposed
                else "This model was fitted without an exposure. Fit it with one, or leave it out."
            )
        rows = self._rows(X, exposure)
        doubts = Doubts(model)
        prediction = model.predict(rows, interval=interval, level=level, quantiles=quantiles)
        doubts.add(rows, prediction)
        warn_of(doubts.findings(), 2)
        return prediction


def scorer_calls() -> set[str]:
    """Return the functions of a scikit-learn scorer that are on the stack, by name."""
    frames = (frame for frame, _ in traceback.walk_stack(None))
    return {
        frame.f_code.co_name
        for frame in frames
        if frame.f_globals.get("__name__", "").startswith("sklearn.metrics.")
    }


def fit_quietly(estimator: TransferEstimator, given: Given) -> Assessment:
    """Fit the estimator, and return its assessment, which holds the warnings. None is issued."""
    training = _training(estimator, given)
    had_sources = hasattr(estimator, "assessment_") and not estimator.assessment_.sources.empty
    if had_sources and not (training.sources or training.first_stage.lender):
        training.target = training.target.warned(
            "sources lost",
            "This model had borrowed from sources, and was now fitted without any, so it has "
            "forgotten all that they taught. Give their rows again, or keep a fit's sources_ "
            "(--save-sources) and pass summaries=[sources] with all of the target's rows.",
        )
    trained = training.finish()
    estimator._adopt(trained.predictor, trained.assessment, training.given.reading)
    estimator.first_stage_ = trained.first_stage
    estimator.sources_ = results.public(trained.sources)
    return trained.assessment


def learn_sources(
    estimator: TransferEstimator, given: Given
) -> tuple[LearnedSources | None, list[Finding]]:
    """Return the `sources_` that a fit would have, and its warnings of source rows left out."""
    training = _training(estimator, given)
    left_out = [one for one in training.target.warnings if one.kind in ("shared group", "copies")]
    return training.learned, left_out


def _training(estimator: TransferEstimator, given: Given) -> "Training":
    from lautum.api.training import Training

    given = replace(given, summaries=as_summaries(given.summaries, tabular=True))
    outcome = estimator._outcome(given)
    parameters = estimator.get_params(deep=False)
    return Training(given, outcome, parameters, type(estimator).__name__)
