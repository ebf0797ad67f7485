"""One of two classes, by the log odds of the second, whichever of them is the event."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, ndtri

from lautum.engine.losses import LOGISTIC
from lautum.features.columns import as_text
from lautum.outcomes.auc import AUC, corrected_auc, plain_auc
from lautum.outcomes.calibration import SLOPE, slope_and_intercept
from lautum.outcomes.classes import Classes
from lautum.outcomes.intervals import Estimate
from lautum.outcomes.measures import OVER_EXPECTED, Measure, Trial
from lautum.outcomes.noise import Noise
from lautum.outcomes.outcome import Conversion, Outcome
from lautum.rows import Rows
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed
from lautum.support.findings import Finding
from lautum.support.names import key_among

INTERCEPT = Measure(
    "calibration_intercept",
    "Calibration intercept",
    "The ideal is 0. Above that, predictions are too low.",
    on_screen=False,
)
_FEWEST_FOR_AUC = 5  # of each class, at a source


class Binary(Classes):
    loss = LOGISTIC
    tree_objective = "binary"
    measures = (*Classes.measures, AUC, SLOPE, INTERCEPT, OVER_EXPECTED)
    shown = (*Classes.shown, AUC, SLOPE, INTERCEPT, OVER_EXPECTED)
    ratio = "odds_ratio"
    worst_brier = 1.0

    @classmethod
    def serves(cls, classes: Array | None) -> bool:
        return classes is not None and len(classes) == 2

    @property
    def outputs(self) -> int:
        return 1

    def about(self, positive: Any) -> "Binary":
        if positive is None:
            return self
        key_of = key_among(as_text(self.classes))
        keys = list(map(key_of, as_text(self.classes)))
        if (key := key_of(as_text([positive])[0])) not in keys:
            raise InputError(
                f"pos_label (--positive) is {positive!r}, but the classes are "
                f"{listed(self.classes.tolist())}. Give one of them."
            )
        return replace(self, event=keys.index(key))

    @property
    def positive_class(self) -> Any:
        return self.classes.tolist()[self.event]

    def events(self, labels: Array) -> Array:
        return np.asarray(labels == self.event % 2)

    def facing(self, raw: Array) -> Array:
        return raw if self.event else -raw

    def decided(self, prediction: Array, threshold: float | None) -> Array:
        if threshold is None:
            return super().decided(prediction, None)
        flagged = prediction[:, self.event] >= threshold
        return np.asarray(self.classes[np.where(flagged, self.event, self.event - 1)])

    def link(self, logs: Array) -> Array:
        return np.diff(logs, axis=-1)

    def observed(self, labels: Array) -> Array:
        return labels[:, None]

    def conversion(self, theirs: Outcome, rows: int, label_factor: float) -> Conversion:
        return Conversion(np.diff(self.places_of(theirs))[None].astype(float), np.zeros(1))

    def prediction(self, raw: Array) -> Array:
        return self.loss.mean(np.hstack([-raw, raw]))

    def prediction_notes(self, threshold: float | None) -> list[Finding]:
        event = f"The event is {self.positive_class!r}"
        return [Finding("event", f"{event}, predicted from a probability of {threshold or 0.5:g}.")]

    def why_no_interval(self) -> None:
        return None

    def interval(self, raw: Array, variance: Array, noise: Noise) -> Array:
        """Return a credible interval for the event's probability."""
        half = ndtri((1 + noise.confidence_level) / 2) * np.sqrt(variance)
        return np.asarray(expit(self.facing(raw) + np.outer(half, [-1, 1])))

    def table(self, prediction: Array, interval: Array | None = None) -> dict[str, Array]:
        columns = super().table(prediction)
        if interval is not None:
            event = list(columns)[1:][self.event]
            columns[f"{event}_low"], columns[f"{event}_high"] = interval.T
        return columns

    def site_figures(self, rows: Rows, raw: Array) -> dict[Measure, float]:
        enough = self.rare_rows(rows.labels) >= _FEWEST_FOR_AUC
        auc = plain_auc(rows, raw[:, 0]) if enough else math.nan
        return super().site_figures(rows, raw) | {AUC: auc}

    def measure(self, trial: Trial) -> dict[Measure, Estimate]:
        found = super().measure(trial)
        if not np.ptp(trial.rows.labels):
            return found
        events = trial.rows.with_labels(1.0 * self.events(trial.rows.labels))
        risks = expit(self.facing(trial.raw[:, 0]))
        found[OVER_EXPECTED] = replace(trial, rows=events).over_expected(risks)
        if trial.model is None:
            return found | {AUC: Estimate(0.5, 0.5, 0.5)}
        slope, intercept = slope_and_intercept(self.loss, trial, trial.model)
        if not self.event:
            intercept = Estimate(-intercept.estimate, -intercept.high, -intercept.low)
        auc = corrected_auc(trial, trial.model, trial.model.left_out[:, 0])
        return found | {AUC: auc, SLOPE: slope, INTERCEPT: intercept}

    def calibration(self, rows: Rows, prediction: Array) -> tuple[Array, Array]:
        return prediction[:, self.event], self.events(rows.labels)

    def status_and_risk(self, rows: Rows, raw: Array) -> tuple[Rows, Array]:
        risks, events = self.calibration(rows, self.row_predictions(rows, raw))
        return rows.with_labels(1.0 * events), risks

    def calibrated(self, label: str, name: Callable[[Any], str]) -> str:
        return f"that {label} is {name(self.positive_class)}"

    def sum_of_terms(self, label: str) -> str:
        return f"the log-odds that {label} is {self.positive_class}"
