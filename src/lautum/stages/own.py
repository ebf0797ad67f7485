"""What a user's own predictor and transformer share: any scikit-learn object as a first stage."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from lautum.data.dataset import ROW_NUMBER, Dataset
from lautum.data.frames import is_table, rows_of
from lautum.features.columns import unnamed_numbers
from lautum.fitting.first_stage import FirstStage
from lautum.outcomes import Outcome
from lautum.rows import Rows
from lautum.stages.boosted_model import BoostedModel
from lautum.stages.boosters import is_native, last_step, portable
from lautum.stages.inputs import in_fitted_order, require_columns
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed


class OwnStage(FirstStage):
    """A stage that reads X as given, and stores its outputs in `Rows.staged`."""

    def __init__(self, given: Any) -> None:
        self.given = given
        self.estimator = given
        self.is_frozen = isinstance(given, FrozenEstimator | BoostedModel) or is_native(given)

    @property
    def title(self) -> str:
        """Return the class name of the model itself, within whatever wraps it."""
        model = last_step(self.given)
        return str(getattr(model, "made_from", type(model).__name__))

    @property
    def lender(self) -> str | None:
        """Return the model's name if it was fitted beforehand, and otherwise None."""
        return self.title if self.is_frozen else None

    def needs_labels(self) -> bool:
        """Return whether the estimator is supervised."""
        return wants_labels(self.estimator)

    def unchecked_outputs(self, X: Any, outcome: Outcome) -> Array:
        """Return the estimator's raw predictions or features for X, a row for each row."""
        raise NotImplementedError

    def outputs(self, X: Any, outcome: Outcome) -> Array:
        """Return `unchecked_outputs` as (rows, width). Refuse any that is not finite."""
        with self._naming_absent_columns(self.estimator, X):
            outputs = self.unchecked_outputs(in_fitted_order(self.estimator, X), outcome)
        outputs = outputs.reshape(len(outputs), -1)
        for row in np.flatnonzero(~np.isfinite(outputs).all(axis=1))[:1]:
            raise InputError(
                f"The first stage {self.title} gave a missing or infinite value "
                f"for row {row}. Add an imputer to it, or correct that row."
            )
        return outputs

    def attach(self, X: Any, data: Dataset) -> Dataset:
        """Return the data with the outputs of the estimator, which is fitted unless frozen."""
        self.X = X
        self.outcome = data.outcome
        self.can_restage = is_table(X) and isinstance(X, pd.DataFrame | np.ndarray)
        if not (self.is_frozen or data.source_names) and self.needs_labels():
            self.is_frozen = _is_fitted(self.given)
        self.fitted = self.given if self.is_frozen else self._fitted(X, data)
        with self._naming_absent_columns(self.fitted, X):
            self.estimator = portable(self.fitted, X, data.outcome.classes)
        return data.with_all_rows(lambda whole: self._staged(X, whole))

    def restaged(self, rows: Rows, place: int, donors: Rows) -> Array:
        """Return the outputs for `rows`, with X's column at `place` taken from `donors`."""
        changed, donated = (rows_of(self.X, some.position).copy() for some in (rows, donors))
        if isinstance(changed, pd.DataFrame):
            changed.isetitem(place, donated.iloc[:, place].array)
        else:
            changed[:, place] = donated[:, place]
        return self.outputs(changed, self.outcome)

    @contextmanager
    def _naming_absent_columns(self, model: Any, X: Any) -> Iterator[None]:
        """Turn the model's failure into an InputError that names the columns X lacks, if any."""
        try:
            yield
        except InputError:
            raise
        except (KeyError, ValueError):
            require_columns(getattr(model, "feature_names_in_", ()), X, self.title)
            raise

    def _staged(self, X: Any, data: Dataset) -> Dataset:
        """Return the data with `staged` filled. For texts or images, it is the columns too."""
        rows = replace(data.rows, staged=self.outputs(X, data.outcome)[data.rows.position])
        if not is_table(X):
            columns = unnamed_numbers(rows.staged.shape[1])
            return replace(data, rows=rows.with_inputs(rows.staged), columns=columns, unused=())
        if numbering := [column.name for column, why in data.unused if why == ROW_NUMBER]:
            data = data.warned(
                "row number",
                f"The first stage gets X as given, {listed(numbering)} included. Unless the stage "
                "leaves that out, drop it from X.",
            )
        if coded := [name for name, codes in data.missing_codes.items() if codes]:
            data = data.warned(
                "doubt",
                f"The first stage gets X as given, with the missing codes of {listed(coded)}. "
                "Make them NaN, or if the stage expects them, name the column in keep_columns.",
            )
        return replace(data, rows=rows)

    def fitted_to(self, rows: Rows) -> Any:
        """Return a copy of the user's model, fitted to the weighted rows in X's order."""
        rows = rows.take(np.argsort(rows.position))
        model = clone(self.given)
        X = rows_of(self.X, rows.position)
        y = self.labels_for(rows)
        if not (np.ptp(rows.weight) and self.needs_labels()):
            return model.fit(X, y)
        if _requests_weights(model):
            return model.fit(X, y, sample_weight=rows.weight)
        prefix = ""
        last = model
        while isinstance(last, Pipeline):
            name, last = last.steps[-1]
            prefix += f"{name}__"
        if not has_fit_parameter(last, "sample_weight"):
            raise InputError(
                f"The first stage {self.title} takes no sample_weight. Give one that does, or "
                "fit it yourself and wrap it in sklearn.frozen.FrozenEstimator."
            )
        with config_context(enable_metadata_routing=False):  # which forbids step__sample_weight
            return model.fit(X, y, **{f"{prefix}sample_weight": rows.weight})

    def labels_for(self, rows: Rows) -> Array:
        """Return the rows' labels as the user's estimator takes them."""
        if getattr(last_step(self.given), "objective", None) == "survival:cox":
            # XGBoost reads a negative time as censored.
            return np.where(rows.labels > 0, rows.y["time"], -rows.y["time"])
        return self.outcome.as_given(rows)

    def _fitted(self, X: Any, data: Dataset) -> Any:
        """Return a copy fitted to the source rows; with none, to the target's X alone."""
        if len(borrowed := data.rows.take(~data.is_target)):
            return self.fitted_to(borrowed)
        if self.needs_labels():
            raise InputError(
                f"The first stage {self.title} has no source rows to be fitted "
                "on. Give some, or fit it yourself and wrap it in sklearn.frozen.FrozenEstimator."
            )
        return clone(self.estimator).fit(rows_of(X, data.whole.rows.position))


def can(given: Any, method: str) -> bool:
    """Return whether it is an instance that has `fit` and this method."""
    return not isinstance(given, type) and hasattr(given, "fit") and hasattr(given, method)


def wants_labels(estimator: Any) -> bool:
    """Return whether its scikit-learn tags say that it is supervised."""
    if not hasattr(estimator, "__sklearn_tags__"):
        return False
    tags = estimator.__sklearn_tags__()
    return bool(tags.target_tags.required or tags.estimator_type in ("classifier", "regressor"))


def _requests_weights(estimator: Any) -> bool:
    """Return whether metadata routing is on, and some part of the estimator asks for weights."""
    return bool(
        get_config()["enable_metadata_routing"]
        and get_routing_for_object(estimator).consumes("fit", ["sample_weight"])
    )


def _is_fitted(estimator: Any) -> bool:
    try:
        check_is_fitted(estimator)
    except (NotFittedError, TypeError):
        return False
    return True
