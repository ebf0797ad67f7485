"""A user's own predictor, whose outputs the second stage recalibrates and corrects."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lautum import tuning
from lautum.data.dataset import Dataset
from lautum.data.frames import rows_of
from lautum.features.columns import as_text
from lautum.fitting.first_stage import Start
from lautum.fitting.settings import Settings
from lautum.fitting.stack import FeatureMap, OwnOutputs, Stack
from lautum.outcomes import Outcome
from lautum.sources.differences.site_metrics import SourceOnlyMetrics, source_only_metrics
from lautum.sources.members.left_out import site_folds, splits
from lautum.stages.boosters import is_native, last_step, library_of, native_classes
from lautum.stages.inputs import in_fitted_order
from lautum.stages.own import OwnStage, can, wants_labels
from lautum.stages.survival_models import checked_for_survival, log_cumulative_hazard
from lautum.support.arrays import Array
from lautum.support.errors import InputError


class OwnPredictor(OwnStage):
    """A stage whose one start is the estimator's prediction, on the link scale."""

    @classmethod
    def serves(cls, given: Any) -> bool:
        if is_native(given):
            return True
        return can(given, "predict") and (not can(given, "transform") or wants_labels(given))

    def needs_labels(self) -> bool:
        return True

    def attach(self, X: Any, data: Dataset) -> Dataset:
        data = super().attach(X, data)
        if data.outcome.declared.estimator == "survival":
            return checked_for_survival(self.estimator, self.title, data)
        if data.outcome.declared.estimator == "classifier" and hasattr(
            self.estimator, "predict_proba"
        ):
            self._require_probabilities(X)
        if not data.outcome.parameter_shapes:
            return data
        rows = data.keeping(data.is_target).whole.rows or data.rows
        own = in_fitted_order(self.estimator, rows_of(X, np.sort(rows.position)))
        return replace(data, outcome=data.outcome.borrowing_from_model(self.estimator, own))

    def _require_probabilities(self, X: Any) -> None:
        """Refuse a booster whose `predict_proba` gives raw scores, as under a custom objective."""
        if not library_of(last_step(self.estimator)):
            return
        found = np.asarray(self.estimator.predict_proba(in_fitted_order(self.estimator, X)))
        if found.ndim != 2 or found.min() < 0 or found.max() > 1:
            raise InputError(
                f"The first stage {self.title} gives scores that are not probabilities. Train it "
                "with a built-in objective, or give its scores to fit as a column of X."
            )

    def unchecked_outputs(self, X: Any, outcome: Outcome) -> Array:
        if outcome.declared.estimator == "survival":
            raw = log_cumulative_hazard(self.estimator, X, outcome)
        else:
            raw = outcome.raw_of(self.estimator, X)
        if raw.size != len(raw) * outcome.outputs:
            raise InputError(
                f"The first stage {self.title} predicts {raw[0].size} labels "
                "a row. Give one that was fitted to this label alone."
            )
        return raw

    def classes(self, labels: pd.Series) -> Array | None:
        """Return a Booster's classes, or a frozen model's if the labels lack some; else None."""
        if is_native(self.given):
            return native_classes(self.given, labels)
        known = getattr(self.given, "classes_", None) if self.is_frozen else None
        own = set(as_text(labels.dropna().unique()))
        # Otherwise they are written differently, which `raw_of` explains.
        return np.asarray(known) if known is not None and own < set(as_text(known)) else None

    def unchanged(self, data: Dataset, settings: Settings) -> SourceOnlyMetrics | None:
        """Return each source's metrics under a refit to the others.

        It is None for a frozen model, which may have been fitted to these very rows.
        """
        if self.is_frozen or not data.source_names:
            return None

        rows = data.source_rows()
        raw = np.full((len(rows), data.outcome.outputs), np.nan)
        fold = site_folds(rows, np.random.RandomState(settings.seed), None)
        for tested, others in splits(rows, fold):
            is_classifier = data.outcome.declared.estimator == "classifier"
            if len(others) and (np.ptp(others.labels) or not is_classifier):
                refitted = OwnPredictor(self.fitted_to(others))
                raw[tested] = refitted.outputs(rows_of(self.X, rows.position[tested]), data.outcome)
        return source_only_metrics(data.outcome, rows, raw)

    def has_model(self) -> bool:
        return True

    def source_maps(self) -> dict[str, FeatureMap]:
        return super().source_maps() | {"staged": OwnOutputs(self.outcome.outputs)}

    def starts(self, stack: Stack) -> list[Start]:
        return [Start(stack.weights(staged=np.eye(stack.outputs)), tuning.FINE_TUNE_OTHER, None)]
