"""What the regressor and the classifier share: the path from the user's inputs to a model."""

import os
import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from lautum.data.frames import as_frame, select_columns
from lautum.features.columns import RowNamer, by_position, code
from lautum.support.arrays import Array
from lautum.support.errors import InputError, LautumWarning, listed, nearest
from lautum.support.names import counted
from lautum.support.threads import single_threaded_algebra
from lautum.transfer.assessment import Assessment
from lautum.transfer.first_stage import (
    fingerprints,
    fit_stage,
    is_table,
    stage_outputs,
    with_outputs,
)
from lautum.transfer.fit import fit_target, sources_of
from lautum.transfer.model import Model, Prediction
from lautum.transfer.options import settings_of
from lautum.transfer.prepare import domains_of, labels_of, log_exposure_of, prepare, refuse_label_in
from lautum.transfer.screening import screen, with_doubts
from lautum.transfer.summaries.matching import as_summaries, match
from lautum.transfer.summaries.pooling import with_summaries
from lautum.transfer.tasks import Rows, TaskName
from lautum.transfer.text_columns import in_known_spellings, untyped_text, wholly_new


class TransferEstimator(BaseEstimator):
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"sample_domain": True, "groups": True}

    target_domain: Any
    domain_column: str | int | None
    first_stage: Any
    keep_columns: Sequence[str]

    assessment_: Assessment
    first_stage_: Any  # the user's own, fitted; otherwise None
    _model: Model
    _names: tuple[str, ...] | None  # of X's columns at fit; None for texts and images
    _domain_name: str | None  # which of them held the domains
    _has_exposure: bool

    @property
    def coefficients_(self) -> pd.DataFrame:
        """The model as one table in the data's own units; see `first_stage="linear"`."""
        check_is_fitted(self)
        if self.assessment_.coefficients is None:
            raise AttributeError(
                "This model has trees or other nonlinear parts, so it is no table of coefficients. "
                'Fit with first_stage="linear" (--first-stage linear) to get one.'
            )
        return self.assessment_.coefficients

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _task(self) -> TaskName:
        raise NotImplementedError

    def _fit(
        self,
        X: Any,
        y: Any,
        *,
        sample_domain: Any = None,
        groups: Any = None,
        summaries: Any = (),
        exposure: Any = None,
        name_row: RowNamer = by_position,
        typed: bool = False,
    ) -> Self:
        """For the command: `name_row` gives a row's line, and `typed` says that X's types stand."""
        task, settings = self._task(), settings_of(self.get_params(deep=False))
        own_stage = settings.first_stage in ("predictor", "transformer")
        stage, names, named, domain_name = None, None, False, None
        if is_table(X) or not own_stage:
            frame, named = as_frame(X)
            names, domain_name = tuple(frame.columns), self._domain_column(frame, sample_domain)
            if domain_name is not None:
                sample_domain = frame.pop(domain_name)
                frame = frame.infer_objects()
                X = select_columns(X, names, list(frame.columns)) if own_stage else X
        else:
            frame = fingerprints(X)
        if not (rows := len(frame)):
            raise InputError("X has no rows (0 samples). A fit needs at least one labelled row.")
        labels = labels_of(y, rows, type(self).__name__)
        if named:
            refuse_label_in(frame, labels)
        summaries = as_summaries(summaries, tabular=names is not None)
        domain, source_names = domains_of(
            sample_domain, self.target_domain, rows, name_row, alone=bool(summaries)
        )
        matched = match(summaries, task, frame, labels, named=named, taken=source_names)

        data = prepare(
            task,
            frame,
            labels,
            domain,
            source_names,
            groups=groups,
            exposure=exposure,
            target_domain=self.target_domain,
            name_row=name_row,
            more_classes=matched.more_classes,
            widen=matched.widened,
        )
        kept = self._kept_columns(frame)
        data = screen(data, {*kept, *matched.needed(data)})
        if names is not None and not (typed or own_stage):
            data = data.warned(*untyped_text(frame, data, kept))
        if own_stage:
            stage = fit_stage(self.first_stage, X, data)
            data = with_outputs(data, stage, X)

        with single_threaded_algebra():
            data, sources = with_summaries(
                data, sources_of(data, settings), matched.summaries, settings, exposure is not None
            )
            self._model, self.assessment_ = fit_target(data, sources, settings)
        self.assessment_ = with_doubts(self.assessment_, data)
        self.first_stage_, self._names, self._domain_name = stage, names, domain_name
        self._has_exposure = exposure is not None
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.pop("n_features_in_", None)
        if names is not None:
            self.n_features_in_ = len(names)
        if named:
            self.feature_names_in_ = np.array(names, dtype=object)
        if data.classes is not None:
            self.classes_ = data.classes
        for warning in self.assessment_.warnings:
            warnings.warn(warning, LautumWarning, stacklevel=3)
        return self

    def _rows(self, X: Any, exposure: Any = None, name_row: RowNamer = by_position) -> Rows:
        """New rows, as the model takes them."""
        check_is_fitted(self)
        model, task, classes = self._model, self._model.task.name, getattr(self, "classes_", None)
        if self._names is None:
            staged = stage_outputs(self.first_stage_, X, task, classes)
            frame, _ = as_frame(staged)
        else:
            frame, X = self._as_fitted(X)
            staged = np.empty((len(frame), 0))
            if self.first_stage_ is not None:
                staged = stage_outputs(self.first_stage_, X, task, classes)
        log_exposure = log_exposure_of(exposure, task, len(frame), name_row)
        coded = in_known_spellings(frame, model.columns, code(frame, model.columns, name_row))
        return Rows(coded, np.empty(0), log_exposure, staged)

    def _predict(self, X: Any, *, interval: bool = False) -> Prediction:
        """Without an exposure, and without warnings."""
        rows = self._rows(X)
        return self._model.predict(rows, interval=interval)

    def _checked(self, X: Any, exposure: Any = None, *, interval: bool = False) -> Prediction:
        """Predict, and warn of whatever was done to the rows or the result."""
        check_is_fitted(self)
        if self._has_exposure != (exposure is not None):
            raise InputError(
                "This model was fitted with an exposure. Pass exposure=, or exposure=1 for rates."
                if self._has_exposure
                else "This model was fitted without an exposure. Fit it with one, or leave it out."
            )
        rows = self._rows(X, exposure)
        prediction = self._model.predict(rows, interval=interval)
        if unknown := wholly_new(self._model.columns, rows.coded):
            warnings.warn(
                f"No row of X has a category that fit saw in {listed(unknown)}. Expect larger "
                "errors than were estimated, or write the categories as they were at fit.",
                LautumWarning,
                stacklevel=3,
            )
        if prediction.emptied:
            warnings.warn(
                f"Every row of X is empty in {listed(prediction.emptied)}, which had values at "
                "fit. The gaps were filled in, so expect larger errors than were estimated.",
                LautumWarning,
                stacklevel=3,
            )
        if prediction.held.any():
            warnings.warn(
                f"{counted(int(prediction.held.sum()), 'prediction')} had to be held to the range "
                f"of the training labels, the first in row {np.argmax(prediction.held)}. "
                "extrapolated(X) marks them.",
                LautumWarning,
                stacklevel=3,
            )
        return prediction

    def extrapolated(self, X: Any) -> Array:
        """Mark each row that lies outside what the model saw, or whose prediction was held."""
        prediction = self._predict(X)
        return np.asarray(prediction.outside | prediction.held)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model and its assessment, without any training row, for `lautum.load`."""
        from lautum.storage import save_model

        save_model(self, path)

    def _domain_column(self, frame: pd.DataFrame, sample_domain: Any) -> str | None:
        wanted = self.domain_column
        if wanted is None:
            return None
        if sample_domain is not None:
            raise InputError("Both domain_column and sample_domain give the domains. Use only one.")
        return column_named(frame, wanted, "domain_column")

    def _kept_columns(self, frame: pd.DataFrame) -> list[str]:
        given = [self.keep_columns] if isinstance(self.keep_columns, str) else self.keep_columns
        return [
            column_named(frame, name, "keep_columns") for name in (() if given is None else given)
        ]

    def _as_fitted(self, X: Any) -> tuple[pd.DataFrame, Any]:
        """The frame under the names that `fit` saw, and X as the first stage saw it."""
        assert self._names is not None
        frame, named = as_frame(X)
        others = [name for name in self._names if name != self._domain_name]
        if named and hasattr(self, "feature_names_in_"):
            _check_names(list(frame.columns), self._names, [c.name for c in self._model.columns])
        else:
            if frame.shape[1] not in (len(self._names), len(others)):
                raise InputError(
                    f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                    f"{len(self._names)} features as input. Give the columns that fit was given."
                )
            frame.columns = others if frame.shape[1] == len(others) else list(self._names)
        if self.first_stage_ is not None:
            X = select_columns(X, list(frame.columns), others)
        return frame, X


def column_named(frame: pd.DataFrame, wanted: str | int, parameter: str) -> str:
    """A column by its name or position."""
    if str(wanted) in frame.columns:
        return str(wanted)
    if isinstance(wanted, int | np.integer) and -frame.shape[1] <= wanted < frame.shape[1]:
        return str(frame.columns[wanted])
    raise InputError(f"{parameter}: X has no column {wanted!r}. {nearest(wanted, frame.columns)}")


def _check_names(given: list[str], fitted: Sequence[str], needed: Sequence[str]) -> None:
    missing, unknown = set(needed) - set(given), set(given) - set(fitted)
    faults = []
    if missing:
        faults.append(f"it lacks {listed(name for name in needed if name in missing)}")
    if unknown:
        faults.append(f"it adds {listed(name for name in given if name in unknown)}")
    if faults:
        raise InputError(
            f"X's columns differ from those at fit: {' and '.join(faults)}. Give the same columns, "
            "in any order."
        )
