"""One of two classes, by the log odds of the second."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, logit, ndtri
from scipy.stats import rankdata

from lautum.engine.design import Design
from lautum.engine.losses import LOGISTIC
from lautum.engine.solve import Problem, solve
from lautum.outcomes.classes import Classes
from lautum.outcomes.intervals import Estimate
from lautum.outcomes.measures import OVER_EXPECTED, Measure, Trial
from lautum.outcomes.outcome import Conversion, Noise, Outcome
from lautum.rows import Folds
from lautum.support.arrays import Array

AUC = Measure("auc", "AUC", "How well it ranks: 0.5 is chance, 1 is perfect.", is_rank=True)
SLOPE = Measure(
    "calibration_slope",
    "Calibration slope",
    "The ideal is 1. Below that, predictions are too extreme.",
)
INTERCEPT = Measure(
    "calibration_intercept",
    "Calibration intercept",
    "The ideal is 0. Above that, predictions are too low.",
    on_screen=False,
)
_PAIRS = 600
_FEWEST_FOR_AUC = 5  # of each class, at a source
_COEFFICIENT_SD = 10.0  # all but flat, yet finite when the predictions separate the classes


class Binary(Classes):
    loss, tree_objective = LOGISTIC, "binary"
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

    def link(self, logs: Array) -> Array:
        return np.diff(logs, axis=-1)

    def observed(self, labels: Array) -> Array:
        return labels[:, None]

    def conversion(self, theirs: Outcome, rows: int, label_factor: float) -> Conversion:
        return Conversion(np.diff(self.places_of(theirs))[None].astype(float), np.zeros(1))

    def prediction(self, raw: Array) -> Array:
        return self.loss.mean(np.hstack([-raw, raw]))

    def why_no_interval(self) -> None:
        return None

    def interval(self, raw: Array, variance: Array, noise: Noise) -> Array:
        """A credible interval for the second class's probability."""
        half = ndtri((1 + noise.level) / 2) * np.sqrt(variance)
        return np.asarray(expit(raw + np.outer(half, [-1, 1])))

    def table(self, prediction: Array, interval: Array | None = None) -> dict[str, Array]:
        columns = super().table(prediction)
        if interval is not None:
            event = list(columns)[-1]
            columns[f"{event}_low"], columns[f"{event}_high"] = interval.T
        return columns

    def site_figures(self, labels: Array, raw: Array) -> dict[Measure, float]:
        enough = self.rare_rows(labels) >= _FEWEST_FOR_AUC
        return super().site_figures(labels, raw) | {
            AUC: _plain_auc(labels, raw[:, 0]) if enough else math.nan
        }

    def measure(self, trial: Trial) -> dict[Measure, Estimate]:
        found = super().measure(trial)
        if np.ptp(trial.rows.labels) > 0:
            found[AUC] = _auc(trial)
            found[SLOPE], found[INTERCEPT] = _calibration(trial)
            found[OVER_EXPECTED] = trial.over_expected(expit(trial.raw[:, 0]))
        return found

    def calibration(self, labels: Array, prediction: Array) -> tuple[Array, Array]:
        return prediction[:, 1], labels

    def calibrated(self, label: str, name: Callable[[Any], str]) -> str:
        return f"that {label} is {name(self.classes[1])}"

    def sum_of_terms(self, label: str) -> str:
        return f"the log-odds that {label} is {self.classes[1]}"


def _plain_auc(labels: Array, scores: Array) -> float:
    cases = labels == 1
    return float((rankdata(scores)[cases].mean() - (cases.sum() + 1) / 2) / (~cases).sum())


def _auc(trial: Trial) -> Estimate:
    """Leave pairs out. Pooling left-out rows is biased low: each was scored by a different model.

    A sample of pairs measures that bias, and corrects the pooled figure, which uses all pairs.
    """
    rows, model = trial.rows, trial.model
    scores, members = model.left_out[:, 0], rows.folds.sets
    cases, controls = np.flatnonzero(rows.labels == 1), np.flatnonzero(rows.labels == 0)
    pooled = _plain_auc(rows.labels, scores)
    case, control = _pairs(cases, controls, max(20, _PAIRS * len(members) // len(rows)))
    if len(members) == len(rows):
        folds = Folds(list(np.column_stack([case, control])))
        paired = model.without(folds)[:, 0].reshape(-1, 2).T
    else:
        both = np.column_stack([rows.group[case], rows.group[control]])
        distinct, which = np.unique(np.sort(both), axis=0, return_inverse=True)
        folds = Folds([np.union1d(members[one], members[other]) for one, other in distinct])
        place = np.repeat(np.arange(len(distinct)), folds.sizes) * len(rows) + folds.rows
        wanted = which.ravel() * len(rows) + np.array([case, control])
        paired = model.without(folds)[np.searchsorted(place, wanted), 0]
    correction = np.sign(paired[0] - paired[1]) - np.sign(scores[case] - scores[control])
    auc = float(np.clip(pooled + correction.mean() / 2, 0, 1))

    # Hanley and McNeil's variance, at a value kept off the ends, on the logit scale.
    ones, zeros = np.array([len(cases), len(controls)]) * len(members) / len(rows)
    a = (auc * min(ones, zeros) + 0.5) / (min(ones, zeros) + 1)
    excess = max(ones - 1, 0) * (a / (2 - a) - a**2)
    excess += max(zeros - 1, 0) * (2 * a**2 / (1 + a) - a**2)
    error = math.sqrt((a * (1 - a) + excess) / (ones * zeros)) / (a * (1 - a))
    ends = trial.around(float(logit(a)), error)
    if auc < 0.5:  # a model that has learned nothing often scores so, and is no worse than chance
        ends = replace(ends, high=trial.around(0.0, error).high)
    return Estimate(auc, min(auc, float(expit(ends.low))), max(auc, float(expit(ends.high))))


def _pairs(cases: Array, controls: Array, most: int) -> tuple[Array, Array]:
    """Every pair, or `most` of them in which each row appears about equally often."""
    if len(cases) * len(controls) <= most:
        return np.repeat(cases, len(controls)), np.tile(controls, len(cases))
    rng = np.random.RandomState(0)
    case, control = (
        rng.permutation(np.resize(rng.permutation(rows), most)) for rows in (cases, controls)
    )
    return case, control


def _calibration(trial: Trial) -> list[Estimate]:
    """The slope of the label on the predicted logit, and the intercept when that slope is 1."""
    rows, found = trial.rows, []
    # Leaving a row out moves the intercept away from its label, which would bias the slope low.
    fitted = expit(trial.model.raw[:, 0])
    give = trial.model.intercept_variance(float(trial.worth @ (fitted * (1 - fitted))))
    pulls = np.bincount(rows.group, trial.worth * (rows.labels - fitted))
    raw = trial.raw + give * pulls[rows.group, None]
    for first in (raw - raw.mean(), None):
        features = np.ones_like(raw) if first is None else np.hstack([first, np.ones_like(raw)])
        design = Design.of(_COEFFICIENT_SD * features)
        head = solve(Problem(LOGISTIC, design, rows.labels, raw, trial.worth))
        variance = head.factor.solve(np.eye(design.width)[:, None])[0, 0, 0]
        value = (first is not None) + _COEFFICIENT_SD * float(head.mode[0, 0])
        found.append(trial.around(value, _COEFFICIENT_SD * math.sqrt(variance)))
    return found
