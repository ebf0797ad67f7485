"""The time to an event, by proportional hazards, from follow-up that is cut short."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from lautum import tuning
from lautum.engine.losses import HAZARD, LINKS
from lautum.features.columns import Column, RowNamer, as_text, factorise
from lautum.outcomes import censoring
from lautum.outcomes.at_horizon import HORIZON_AUC, as_two_classes, horizon_auc, site_auc
from lautum.outcomes.baseline import Baseline, even_baseline, from_survival, survival_rows
from lautum.outcomes.calibration import SLOPE, slope_and_intercept
from lautum.outcomes.concordance import corrected_concordance, paired_rows
from lautum.outcomes.event_codes import read_events, words_read
from lautum.outcomes.follow_up import events_and_times, read_times
from lautum.outcomes.intervals import Estimate, mean_loss
from lautum.outcomes.later_hazard import with_later_hazard
from lautum.outcomes.measures import OVER_EXPECTED, Measure, Trial
from lautum.outcomes.noise import Noise
from lautum.outcomes.outcome import Conversion, FitScores, Outcome, Strata
from lautum.outcomes.proportional_hazards import Spells, proportional_hazards_table
from lautum.outcomes.shape import fit_shape
from lautum.outcomes.wording import Wording
from lautum.rows import RESPONSE, Labels, Rows
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.support.findings import Finding

INTEGRATED_BRIER = Measure(
    "integrated_brier",
    "Integrated Brier",
    "The squared error of the survival curve, over time. Lower is better.",
)
CONCORDANCE = Measure(
    "concordance",
    "Concordance",
    "How well it ranks who has the event first: 0.5 is chance, 1 is perfect.",
    is_rank=True,
    needs_spread=True,
)
_TIMES = 20  # at which the Brier score is taken
_FEW_EVENTS = 5
_MOST_GROUPS = 3
_FEWEST_IN_GROUP = 15
_MOST_SOURCE_ROWS = 10_000  # to fit a baseline to, unless events are rare
_ROUNDS = 2  # of fitting the weights and the baseline in turn


@dataclass(frozen=True, eq=False)
class Survival(Outcome):
    """A prediction is the risk of the event by the horizon.

    Its coded labels are the response that the `Hazard` loss reads, the `time` of follow-up, and
    `event`: whether that time ended in the event, even after the horizon.
    """

    baseline: Baseline = None  # type: ignore[assignment]  # until the follow-up has been read
    until: float = math.inf  # the time up to which the target's rows can be assessed
    # The target's positions, and for each, the intervals' shares had its group been left out.
    left_out: tuple[Array, Array] | None = None
    seen: tuple[str, ...] = ()  # the event column's values, where it is read in parts

    task = "survival"
    loss = HAZARD
    tree_objective = "poisson"
    wording = Wording(prediction="Risk by the horizon", intercept="baseline survival")
    fewest_for_trees = 20
    measures = (INTEGRATED_BRIER, CONCORDANCE, HORIZON_AUC, SLOPE, OVER_EXPECTED)
    shown = (CONCORDANCE, INTEGRATED_BRIER, HORIZON_AUC, SLOPE, OVER_EXPECTED)
    risk = INTEGRATED_BRIER
    ratio = "hazard_ratio"
    raw_scale = "log hazard"

    def about(self, positive: Any) -> "Survival":
        return replace(self, event_value=None if positive is None else as_text([positive])[0])

    def split(self, y: Any) -> Labels:
        events, times = events_and_times(y)
        return Labels({"event": events, "time": times})

    def coded(self, first: Array, y: Labels, name_row: RowNamer) -> Labels:
        times = read_times(y["time"], ~np.isnan(first), name_row)
        return Labels({RESPONSE: first, "time": times, "event": first > 0})

    def for_reading(self, positive: Any) -> "Survival":
        return self.about(positive)

    def reading_notes(self, y: pd.Series) -> list[Finding]:
        return words_read(y) if self.event_value is None else []

    def having_seen(self, y: pd.Series) -> "Survival":
        return replace(self, seen=tuple(factorise(y)[1]))

    def read(
        self, y: pd.Series, name_row: RowNamer, more_classes: Array | None = None
    ) -> tuple[Array, None]:
        return read_events(y, self.event_value, self.seen, name_row), None

    def suits_baseline(self, baseline: Baseline | None) -> bool:
        return baseline is not None

    def published_baseline(self, survival: Mapping[Any, Any]) -> tuple[Baseline | None, float]:
        return from_survival(survival) if survival else (None, np.nan)

    def published_intercept(self, intercept: float, log_hazard: float) -> float:
        return float(np.nan_to_num(intercept)) + log_hazard

    def as_given(self, rows: Rows) -> Array:
        """Return a structured array of events and times, as scikit-survival takes."""
        fields = np.dtype([("event", bool), ("time", float)])
        return np.asarray(np.rec.fromarrays([rows.labels > 0, rows.y["time"]], dtype=fields))

    def strata(self, y: pd.Series, name_row: RowNamer) -> Strata:
        return Strata(np.where(np.isnan(self.read(y, name_row)[0]), -1, 0), [0.0])

    def constant_label(self, label: float) -> str:
        said = "every event at the same time" if label else "no event by the horizon"
        return f"The target has {said}, so no error is estimated. The model still predicts."

    def events(self, labels: Array) -> Array:
        return np.asarray(labels > 0)

    def observed(self, labels: Array) -> Array:
        return self.events(labels)[:, None]

    def intercept(self, rows: Rows) -> Array:
        top = rows.offset.max()
        events = float(rows.weight @ (rows.labels > 0))
        lived = rows.weight @ (np.exp(rows.offset - top) * (1 - rows.labels / 2))
        intercept = np.array([np.log((events or 0.5) / lived) - top])
        if events:  # one Newton step, for intervals in which an event is likely
            gradient, curvature = HAZARD.gradient_curvature(
                rows.labels, intercept + rows.offset[:, None]
            )
            intercept -= np.clip(rows.weight @ gradient / (rows.weight @ curvature), -1, 1)
        return intercept

    def unit(self, labels: Array) -> float:
        return 1.0

    def tamed(self, labels: Array, offset: Array) -> Array:
        return np.asarray(np.minimum(offset, 15))

    def tree_problem(self, labels: Array, start: Array) -> tuple[Array, Array, float]:
        """Return a count of one or none, for a subject who lived half its last interval."""
        return 1.0 * (labels > 0), start + np.log(1 - labels / 2)[:, None], 1.0

    def least_squares_response(self, rows: Rows) -> None:
        """Return None: a censored time is no estimate of a mean."""

    def comparable_losses(self, rows: Rows, raw: Array) -> dict[Measure, Array]:
        """Return each site's losses, weighted for its own censoring; NaN if it ends too soon."""
        losses = np.full(len(rows), np.nan)
        for own in rows.domain == np.unique(rows.domain)[:, None]:
            if self._is_followed(site := rows.take(own)):
                losses[own] = self.losses(site, raw[own])
        return {INTEGRATED_BRIER: losses}

    def raw_of(self, predictor: Any, X: Any) -> Array:
        """Return the log hazard from its survival curve, or else its prediction as a log ratio."""
        if not hasattr(predictor, "predict_survival_function"):
            return np.asarray(predictor.predict(X), dtype=float)
        curves = predictor.predict_survival_function(X)
        horizon = self.baseline.horizon
        survival = np.array([curve(min(horizon, curve.domain[1])) for curve in curves], dtype=float)
        return LINKS["cloglog"](np.clip(1 - survival, 1e-4, 1 - 1e-9))

    def fitted_given(
        self, rows: Rows, scores: Array, worth: Array, borrowed: Baseline | None
    ) -> "Survival":
        prior = even_baseline(rows, self.baseline.horizon, borrowed)
        if borrowed:
            prior = prior.shaped_like(borrowed)
        walks = tuning.BORROWED_WALKS if borrowed else tuning.OWN_WALKS
        baseline, shapes = fit_shape(prior, rows, scores, worth, walks, rows.group)
        until = censoring.followed_until(rows, baseline.horizon)
        order = np.argsort(rows.position)
        left_out = (rows.position[order], shapes[rows.group[order]])
        return replace(self, baseline=baseline, until=until, left_out=left_out)

    def fitted_to_target(
        self, rows: Rows, worth: Array, borrowed: Baseline | None, scores: FitScores
    ) -> "Survival":
        fitted = self.fitted_given(rows, np.zeros(len(rows)), worth, borrowed)
        for _ in range(_ROUNDS):
            rows = fitted.placed(rows)
            fitted = fitted.fitted_given(rows, scores(fitted, rows)[:, 0], worth, borrowed)
        return fitted

    def on(self, baseline: Baseline | None) -> "Survival":
        return self if baseline is None else replace(self, baseline=baseline, left_out=None)

    def for_new_rows(self) -> "Survival":
        return Survival(baseline=self.baseline)

    def fitted_to_sources(
        self, rows: Rows, features: Callable[[Array], Array], scores: FitScores
    ) -> "Survival":
        """Return it on the rows' baseline, which is fitted in turn with a linear model."""
        most = max(_MOST_SOURCE_ROWS, 300 * len(rows) // max(self.rare_rows(rows.labels), 1))
        rows = rows.sample(most, 0).renumbered()
        rows = rows.with_inputs(features(rows.inputs))
        raw = np.zeros(len(rows))
        for remaining in reversed(range(_ROUNDS + 1)):
            baseline, _ = fit_shape(self.baseline, rows, raw, rows.weight, tuning.OWN_WALKS[-1:])
            if remaining:
                raw = scores(self.on(baseline), baseline.placed(rows))[:, 0]
        return self.on(with_later_hazard(baseline, rows, raw))

    def borrowed_baseline(self, offered: Sequence[Baseline | None]) -> Baseline | None:
        first = next(filter(None, offered), None)
        return first.until(self.baseline.horizon) if first and self.baseline else None

    def identifying_labels(self, rows: Rows) -> Array:
        """Return the times, since whether an event counts depends on the horizon."""
        return np.asarray(rows.y["time"])

    def disclosed(self, labels: Array) -> Array:
        return np.asarray(np.sign(labels))

    def prediction_notes(self, threshold: float | None) -> list[Finding]:
        said = f"The prediction is the risk of the event by the time {self.baseline.horizon:g}."
        return [Finding("horizon", said)]

    def conversion(self, theirs: Outcome, rows: int, label_factor: float) -> Conversion:
        """Return the shift from their horizon's log cumulative hazard to ours."""
        source = theirs.baseline
        horizon = self.baseline.horizon
        share = source.by(horizon) if source and source.horizon != horizon else 1.0
        return Conversion(np.ones((1, 1)), np.log([share]))

    def interval(self, raw: Array, variance: Array, noise: Noise) -> Array:
        """Return a credible interval for the risk."""
        return HAZARD.mean(
            raw + np.outer(ndtri((1 + noise.confidence_level) / 2) * np.sqrt(variance), [-1, 1])
        )

    def row_predictions(self, rows: Rows, raw: Array) -> Array:
        """Return the risks by the horizon, whatever each row's own follow-up was."""
        return self.prediction(raw - rows.offset[:, None])

    def cumulative_hazards(self, raw: Array, times: Any) -> Array:
        times = np.atleast_1d(np.asarray(times, dtype=float))
        if times.ndim > 1 or not np.all(
            (times >= 0) & (times <= self.baseline.horizon * (1 + 1e-9))
        ):
            raise InputError(
                f"Give a list of times from 0 up to the horizon, {self.baseline.horizon:g}. For "
                "later ones, fit with a later horizon (--horizon)."
            )
        return np.asarray(np.exp(np.minimum(raw, 700)) * self.baseline.at(times))

    def with_parameter_rows(self, coefficients: pd.DataFrame, intercept: float) -> pd.DataFrame:
        """Return it with a typical subject's baseline: at columns of 0 it may round to 0 or 1."""
        table = coefficients.copy()
        table.loc["intercept", ["estimate", "low", "high"]] -= intercept
        rule = "survival is the baseline's to the power exp(sum of the terms)"
        table.loc["intercept", "rule"] = rule
        return pd.concat([table, survival_rows(self.baseline, intercept)])

    def label_columns(self, rows: Rows) -> dict[str, Array]:
        return {"label": rows.labels > 0, "time": rows.y["time"]}

    def why_uninformative(self, labels: pd.Series | None, events: int | None) -> str | None:
        return None if events else "no event"

    def losses(self, rows: Rows, raw: Array) -> Array:
        """Return Graf's Brier score, averaged over time by the trapezium rule."""
        events, weights = censoring.status_at(rows, self._times)
        briers = weights * (events - self._risks(rows, raw)) ** 2
        return np.asarray((briers[:, 1:] + briers[:, :-1]).mean(axis=1) / 2)

    def site_figures(self, rows: Rows, raw: Array) -> dict[Measure, float]:
        followed = self._is_followed(rows)
        some = paired_rows(rows)
        ranked = censoring.concordance(rows.take(some), (raw[:, 0] - rows.offset)[some])[0]
        risks = self._risks(rows, raw)[:, -1]
        return {
            INTEGRATED_BRIER: rows.mean(self.losses(rows, raw)) if followed else math.nan,
            CONCORDANCE: ranked if self.rare_rows(rows.labels) >= _FEW_EVENTS else math.nan,
            HORIZON_AUC: site_auc(rows, risks, self._times[-1]) if followed else math.nan,
        }

    @property
    def is_cut_short(self) -> bool:
        return self.until < self.baseline.horizon

    def for_scoring(self, rows: Rows, until: float | None) -> "Survival":
        return replace(self, until=censoring.followed_until(rows, until or self.baseline.horizon))

    def can_estimate(self, labels: Array) -> bool:
        return bool(np.ptp(labels) > 0 and self.until > 0)

    def measure(self, trial: Trial) -> dict[Measure, Estimate]:
        rows = trial.rows
        found = {}
        if self._is_followed(rows):  # as a subgroup may not be
            missed = 0.5 if self.rare_rows(rows.labels) < _FEW_EVENTS else None
            losses = self.losses(rows, trial.raw)
            brier = mean_loss(
                losses, trial.confidence_level, rows, least_variation=0.5, unseen_loss=missed
            )
            observed = rows.with_labels(censoring.observed_risk(rows, self._times[-1:])[:, 0])
            found[INTEGRATED_BRIER] = replace(brier, high=min(brier.high, 1.0))
            risks = self._risks(rows, trial.raw)[:, -1]
            found[OVER_EXPECTED] = replace(trial, rows=observed).over_expected(risks)
            found[HORIZON_AUC] = horizon_auc(trial, risks, self._times[-1])
        if trial.model is None:
            return found | {CONCORDANCE: Estimate(0.5, 0.5, 0.5)}
        slope, _ = slope_and_intercept(HAZARD, trial, trial.model)
        return found | {CONCORDANCE: corrected_concordance(trial, trial.model), SLOPE: slope}

    def calibration(self, rows: Rows, prediction: Array) -> tuple[Array, Array]:
        last = self._times[-1:]
        predicted = 1 - (1 - prediction) ** self.baseline.at(last)
        return predicted, censoring.observed_risk(rows, last)[:, 0]

    def curves(self, rows: Rows, raw: Array) -> pd.DataFrame:
        count = int(np.clip(len(rows) // _FEWEST_IN_GROUP, 1, _MOST_GROUPS))
        tables = []
        order = np.argsort(raw[:, 0] - rows.offset, kind="stable")
        risks = self._risks(rows, raw)
        for number, own in enumerate(np.array_split(order, count), 1):
            some = rows.take(own)
            each = risks[own], censoring.observed_risk(some, self._times)
            predicted, observed = 1 - np.average(each, axis=1, weights=some.weight)
            observed[self._times > censoring.followed_until(some, self._times[-1])] = np.nan
            figures = {"time": self._times, "predicted": predicted, "observed": observed.clip(0)}
            tables.append(pd.DataFrame({"risk_group": number, "rows": len(own), **figures}))
        return pd.concat(tables, ignore_index=True)

    def status_and_risk(self, rows: Rows, raw: Array) -> tuple[Rows, Array]:
        return as_two_classes(rows, self._times[-1]), self._risks(rows, raw)[:, -1]

    def proportional_hazards(
        self, rows: Rows, raw: Array, columns: Iterable[tuple[str, Array]]
    ) -> pd.DataFrame:
        entry = np.full(len(rows), -np.inf)
        spells = Spells(entry, rows.y["time"], self.events(rows.labels), rows.weight, rows.group)
        return proportional_hazards_table(spells, raw[:, 0] - rows.offset, dict(columns))

    def label_characteristics(self, rows: Rows, name: str) -> list[tuple[Column, Array]]:
        event = Column(f"{name} by the time {self.baseline.horizon:g}", "category", ("no", "yes"))
        follow_up = Column("(time followed)", "number")
        return [(event, 1.0 * self.events(rows.labels)), (follow_up, rows.y["time"])]

    def calibrated(self, label: str, name: Callable[[Any], str]) -> str:
        return "of the event"

    def sum_of_terms(self, label: str) -> str:
        return "a score, and a subject's survival is the baseline survival to the power exp(score)"

    @property
    def _times(self) -> Array:
        """Return the evenly spaced times at which the Brier score is taken."""
        return np.linspace(0, min(self.until, self.baseline.horizon), _TIMES + 1)[1:]

    def _is_followed(self, rows: Rows) -> bool:
        """Return whether the rows' follow-up reaches the last of `_times`."""
        return bool(censoring.followed_until(rows, self._times[-1]) == self._times[-1])

    def _risks(self, rows: Rows, raw: Array) -> Array:
        """Return each row's risk by each of `_times`, (rows, times)."""
        shares = self.baseline.at(self._times)
        if self.left_out:
            positions, shapes = self.left_out
            own = shapes[np.searchsorted(positions, rows.position)]
            shares = own @ self.baseline.shares_passed(self._times).T
        return HAZARD.mean(raw - rows.offset[:, None] + np.log(shares + 1e-300))
