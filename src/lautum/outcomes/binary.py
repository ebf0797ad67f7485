"""One of two classes, by the log odds of the second, whichever of them is the event."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, logit, ndtri
from sklearn.metrics import roc_auc_score

from lautum.engine.losses import LOGISTIC
from lautum.features.columns import as_text
from lautum.outcomes.calibration import SLOPE, slope_and_intercept
from lautum.outcomes.classes import Classes
from lautum.outcomes.intervals import Estimate
from lautum.outcomes.measures import OVER_EXPECTED, Measure, Refittable, Trial
from lautum.outcomes.noise import Noise
from lautum.outcomes.outcome import Conversion, Outcome
from lautum.outcomes.pairs import pairs_wanted, pooling_bias
from lautum.rows import Rows
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed
from lautum.support.findings import Finding
from lautum.support.names import key_among

AUC = Measure(
    "auc",
    "AUC",
    "How well it ranks: 0.5 is chance, 1 is perfect.",
    is_rank=True,
    needs_spread=True,
)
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
        auc = _plain_auc(rows, raw[:, 0]) if enough else math.nan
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
        return found | {AUC: _auc(trial, trial.model), SLOPE: slope, INTERCEPT: intercept}

    def calibration(self, rows: Rows, prediction: Array) -> tuple[Array, Array]:
        return prediction[:, self.event], self.events(rows.labels)

    def calibrated(self, label: str, name: Callable[[Any], str]) -> str:
        return f"that {label} is {name(self.positive_class)}"

    def sum_of_terms(self, label: str) -> str:
        return f"the log-odds that {label} is {self.positive_class}"


def _plain_auc(rows: Rows, scores: Array) -> float:
    """Return the weighted AUC of the scores, pooled over all rows."""
    return float(roc_auc_score(rows.labels, scores, sample_weight=rows.weight))


def _auc(trial: Trial, model: Refittable) -> Estimate:
    """Return the leave-pair-out AUC. Pooling rows scored by different models is biased low.

    A sample of pairs measures that bias, and corrects the pooled figure, which uses all pairs.
    """
    rows = trial.rows
    scores = model.left_out[:, 0]
    members = rows.folds
    cases = np.flatnonzero(rows.labels == 1)
    controls = np.flatnonzero(rows.labels == 0)
    case, control = _pairs(cases, controls, pairs_wanted(rows))
    bias = pooling_bias(rows, model, case, control)
    auc = float(np.clip(_plain_auc(rows, scores) - bias, 0, 1))

    # Hanley and McNeil's variance, at a value kept off the ends, on the logit scale.
    sizes = [len(some) * rows.take(some).efficiency for some in (cases, controls)]
    ones, zeros = np.array(sizes) * len(members) / len(rows)
    a = (auc * min(ones, zeros) + 0.5) / (min(ones, zeros) + 1)
    excess = max(ones - 1, 0) * (a / (2 - a) - a**2)
    excess += max(zeros - 1, 0) * (2 * a**2 / (1 + a) - a**2)
    error = math.sqrt((a * (1 - a) + excess) / (ones * zeros)) / (a * (1 - a))
    ends = trial.around(float(logit(a)), error)
    if auc < 0.5:  # a model that has learned nothing often scores so, and is no worse than chance
        ends = replace(ends, high=trial.around(0.0, error).high)
    return Estimate(auc, min(auc, float(expit(ends.low))), max(auc, float(expit(ends.high))))


def _pairs(cases: Array, controls: Array, most: int) -> tuple[Array, Array]:
    """Return every pair, or `most` of them in which each row appears about equally often."""
    if len(cases) * len(controls) <= most:
        return np.repeat(cases, len(controls)), np.tile(controls, len(cases))
    rng = np.random.RandomState(0)
    case, control = (
        rng.permutation(np.resize(rng.permutation(rows), most)) for rows in (cases, controls)
    )
    return case, control
