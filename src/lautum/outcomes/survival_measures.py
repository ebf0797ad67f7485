"""How predicted risks over time are scored against follow-up that is cut short."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from lautum import tuning
from lautum.engine.losses import HAZARD
from lautum.features.columns import Column, as_text
from lautum.outcomes import censoring
from lautum.outcomes.at_horizon import HORIZON_AUC, horizon_auc, site_auc
from lautum.outcomes.baseline import (
    Baseline,
    first_followed,
)
from lautum.outcomes.calibration import SLOPE, slope_and_intercept
from lautum.outcomes.concordance import corrected_concordance, paired_rows
from lautum.outcomes.intervals import Estimate, mean_loss
from lautum.outcomes.measures import OVER_EXPECTED, Measure, Refittable, Rescored, Trial
from lautum.outcomes.outcome import Outcome
from lautum.outcomes.proportional_hazards import Spells, proportional_hazards_table
from lautum.outcomes.spells import entries, exits, first_spells
from lautum.rows import Rows
from lautum.support.arrays import Array

INTEGRATED_BRIER = Measure(
    "integrated_brier",
    "Integrated Brier",
    "The squared error of the risks over time, summed over any causes. Lower is better.",
    spread=tuning.CENSORED_SPREAD,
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
_LATER = 0.25  # of the time; a target that starts so much later has other losses than the sources
_MOST_GROUPS = 3
_FEWEST_IN_GROUP = 15


@dataclass(frozen=True, eq=False)
class TimeToEvent(Outcome):
    """The measures of `Survival`. A subject's spells are judged by what its first predicts."""

    baseline: Baseline = None  # type: ignore[assignment]  # until the follow-up has been read
    since: float = 0.0  # the times between which the target's rows can be assessed
    until: float = math.inf
    # The target's positions, and for each, the intervals' shares had its group been left out.
    left_out: tuple[Array, Array] | None = None

    measures = (INTEGRATED_BRIER, CONCORDANCE, HORIZON_AUC, SLOPE, OVER_EXPECTED)
    shown = (CONCORDANCE, INTEGRATED_BRIER, HORIZON_AUC, SLOPE, OVER_EXPECTED)
    risk = INTEGRATED_BRIER

    def comparable_losses(self, rows: Rows, raw: Array) -> dict[Measure, Array]:
        """Return each site's losses, weighted for its own censoring; NaN if it ends too soon."""
        losses = np.full(len(rows), np.nan)
        for own in rows.domain == np.unique(rows.domain)[:, None]:
            if self._is_followed(site := rows.take(own)):
                losses[own] = self.losses(site, raw[own])
        return {INTEGRATED_BRIER: losses}

    def events(self, labels: Array) -> Array:
        return np.asarray(labels > 0)

    def why_uninformative(self, labels: pd.Series | None, events: int | None) -> str | None:
        return None if events else "no event"

    def losses(self, rows: Rows, raw: Array) -> Array:
        """Return Graf's Brier score, averaged over time by the trapezium rule."""
        return _integrated(self._briers(rows, self._from_start(rows, raw)))

    def _influences(self, rows: Rows, raw: Array) -> Array:
        """Return figures with the mean of `losses`, whose spread gives that mean's error.

        The censoring weights average 1 at every time, so their own spread adds no error.
        """
        briers = self._briers(rows, self._from_start(rows, raw))
        weights = self._status(rows, self._times)[1]
        weights = weights - np.average(weights, axis=0, weights=rows.weight)
        return _integrated(briers - weights * np.average(briers, axis=0, weights=rows.weight))

    def site_figures(self, rows: Rows, raw: Array) -> dict[Measure, float]:
        followed = self._is_followed(rows)
        some = paired_rows(rows)
        ranked = self.concordance(rows.take(some), self._from_start(rows, raw)[some])
        events = self.events(rows.labels).sum()
        return {
            INTEGRATED_BRIER: rows.mean(self.losses(rows, raw)) if followed else math.nan,
            CONCORDANCE: ranked if events >= _FEW_EVENTS else math.nan,
            HORIZON_AUC: site_auc(*self.status_and_risk(rows, raw)) if followed else math.nan,
        }

    @property
    def is_cut_short(self) -> bool:
        start, horizon = self.baseline.start, self.baseline.horizon
        return self.until < horizon or self.since - start > _LATER * (horizon - start)

    def for_scoring(self, rows: Rows, until: float | None) -> Self:
        until = censoring.followed_until(rows, until or self.baseline.horizon)
        return replace(self, since=first_followed(rows, until), until=until)

    def can_estimate(self, labels: Array) -> bool:
        return bool(np.ptp(labels) > 0 and self.until > 0)

    def measure(self, trial: Trial) -> dict[Measure, Estimate]:
        rows = trial.rows
        found = {}
        scored = trial.model and Rescored(trial.model, self._scores)
        if self._is_followed(rows):  # as a subgroup may not be
            missed = 0.5 if self.rare_rows(rows.labels) < _FEW_EVENTS else None
            losses = self.losses(rows, trial.raw) if missed else self._influences(rows, trial.raw)
            brier = mean_loss(
                losses, trial.confidence_level, rows, least_variation=0.5, unseen_loss=missed
            )
            found[INTEGRATED_BRIER] = replace(brier, high=min(brier.high, self._worst_brier))
            expected, observed = self._expected_and_observed(
                rows, self._from_start(rows, trial.raw)
            )
            counted = replace(trial, rows=rows.with_labels(observed[:, -1]))
            found[OVER_EXPECTED] = counted.over_expected(expected[:, -1])
            status, risks = self.status_and_risk(rows, trial.raw)
            found[HORIZON_AUC] = horizon_auc(replace(trial, rows=status, model=scored), risks)
        if not (trial.model and scored):
            return found | {CONCORDANCE: Estimate(0.5, 0.5, 0.5)}
        ranked = replace(trial, rows=self._for_ranking(rows))
        return found | {
            CONCORDANCE: corrected_concordance(ranked, scored),
            SLOPE: self._slope(trial, trial.model),
        }

    def calibration_of_raw(self, rows: Rows, raw: Array) -> tuple[Array, Array]:
        events, weights = self._status(rows, self._times[-1:])
        return self._risks(rows, raw)[:, -1], (events * weights)[:, 0]

    def concordance(self, rows: Rows, raw: Array) -> float:
        scores = self._scores(raw - rows.offset[:, None])[:, 0]
        return censoring.concordance(self._for_ranking(rows), scores)[0]

    def curves(self, rows: Rows, raw: Array) -> pd.DataFrame:
        count = int(np.clip(len(rows) // _FEWEST_IN_GROUP, 1, _MOST_GROUPS))
        tables = []
        order = np.argsort(self._scores(raw - rows.offset[:, None])[:, 0], kind="stable")
        for number, own in enumerate(np.array_split(order, count), 1):
            some = rows.take(own)
            each = self._expected_and_observed(some, raw[own])
            predicted, observed = 1 - np.average(each, axis=1, weights=some.weight)
            observed[self._times > censoring.followed_until(some, self._times[-1])] = np.nan
            figures = {"time": self._times, "predicted": predicted, "observed": observed.clip(0)}
            tables.append(pd.DataFrame({"risk_group": number, "rows": len(own), **figures}))
        return pd.concat(tables, ignore_index=True)

    def status_and_risk(self, rows: Rows, raw: Array) -> tuple[Rows, Array]:
        events, weights = self._status(rows, self._times[-1:])
        status = replace(rows.with_labels(1.0 * events[:, 0]), weight=rows.weight * weights[:, 0])
        return status, self._risks(rows, self._from_start(rows, raw))[:, -1]

    def proportional_hazards(
        self, rows: Rows, raw: Array, columns: Iterable[tuple[str, Array]]
    ) -> pd.DataFrame:
        entry = np.where(entries(rows) > 0, entries(rows), -np.inf)
        spells = Spells(entry, rows.y["time"], self.events(rows.labels), rows.weight, rows.group)
        return proportional_hazards_table(spells, raw[:, self.event] - rows.offset, dict(columns))

    def label_characteristics(self, rows: Rows, name: str) -> list[tuple[Column, Array]]:
        levels = ("no", *(as_text(self.class_names or ["yes"])))
        event = Column(f"{name} by the time {self.baseline.horizon:g}", "category", levels)
        follow_up = Column("(time followed)", "number")
        followed = rows.y["time"] - entries(rows)[first_spells(rows)]
        return [(event, np.ceil(rows.labels)), (follow_up, followed)]

    def final_rows(self, rows: Rows) -> Array:
        subject = np.unique_inverse(first_spells(rows))[1]
        return np.asarray(rows.y["time"] == exits(rows)[subject])

    def calibrated(self, label: str, name: Callable[[Any], str]) -> str:
        return "of the event"

    def sum_of_terms(self, label: str) -> str:
        return "a score, and a subject's survival is the baseline survival to the power exp(score)"

    @property
    def _times(self) -> Array:
        """Return the evenly spaced times at which the Brier score is taken."""
        until = min(self.until, self.baseline.horizon)
        since = max(self.since, self.baseline.start)
        return np.linspace(since if since < until else 0, until, _TIMES + 1)[1:]

    def _is_followed(self, rows: Rows) -> bool:
        """Return whether the rows' follow-up reaches the last of `_times`."""
        return bool(censoring.followed_until(rows, self._times[-1]) == self._times[-1])

    def _from_start(self, rows: Rows, raw: Array) -> Array:
        """Return each row's raw prediction as its subject's first spell has it."""
        if not entries(rows).any():
            return raw
        offset = rows.offset[:, None]
        return np.asarray((raw - offset)[first_spells(rows)] + offset)

    def _shapes(self, rows: Rows) -> Array:
        """Return the intervals' shares of the hazard, for each row that was left out."""
        if not self.left_out:
            return self.baseline.shares
        positions, shapes = self.left_out
        return np.asarray(shapes[np.searchsorted(positions, rows.position)])

    def _expected_and_observed(self, rows: Rows, raw: Array) -> tuple[Array, Array]:
        """Return figures, (rows, times), whose means are the predicted and the observed risk."""
        events, weights = self._status(rows, self._times)
        # Late entrants are those who lasted, so their plain mean would be too low.
        return self._risks(rows, raw) * (weights if entries(rows).any() else 1), events * weights

    # The rest differ among competing causes.

    _worst_brier = 1.0

    def _status(self, rows: Rows, times: Array) -> tuple[Array, Array]:
        """Return whether the predicted event had come, and the weights, (rows, times) each."""
        return censoring.status_at(rows, times)

    def _risks(self, rows: Rows, raw: Array) -> Array:
        """Return each row's risk by each of `_times`, given that it reached the first entry."""
        passed = self.baseline.shares_passed(self._times)
        if first := entries(rows).min():
            passed = np.maximum(passed - self.baseline.shares_passed(np.array([first])), 0)
        shares = self._shapes(rows) @ passed.T
        return HAZARD.mean(raw - rows.offset[:, None] + np.log(shares + 1e-300))

    def _briers(self, rows: Rows, raw: Array) -> Array:
        """Return each row's weighted squared error at each of `_times`."""
        events, weights = self._status(rows, self._times)
        return np.asarray(weights * (events - self._risks(rows, raw)) ** 2)

    def _scores(self, raw: Array) -> Array:
        """Return one column that rises with the predicted risk."""
        return raw

    def _for_ranking(self, rows: Rows) -> Rows:
        """Return the rows as the concordance compares them."""
        return rows

    def _slope(self, trial: Trial, model: Refittable) -> Estimate:
        return slope_and_intercept(HAZARD, trial, model)[0]


def _integrated(values: Array) -> Array:
    """Return each row's mean over evenly spaced times, by the trapezium rule."""
    return np.asarray((values[:, 1:] + values[:, :-1]).mean(axis=1) / 2)
