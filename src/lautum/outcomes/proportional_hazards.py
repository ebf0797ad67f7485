"""Grambsch and Therneau's score test of proportional hazards, on the ranks of the event times."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import chi2, rankdata

from lautum.support.arrays import Array

SCORE = "(risk score)"
FEWEST_EVENTS = 10
COLUMNS = ("column", "chi_squared", "degrees_of_freedom", "p_value", "adjusted_p_value")
_FEWEST_APART = 5  # events on each side of a term's usual value
_RIDGE = 0.01  # on standardized terms: all but flat, yet finite if they are collinear or separate
_MOST_STEPS = 30


@dataclass(frozen=True)
class Spells:
    """Rows that are at risk after their `entry`, up to and including their `exit`."""

    entry: Array  # -inf for a row that is at risk from time 0 itself
    exit: Array
    event: Array  # whether the exit was the event
    weight: Array
    group: Array  # from 0 up

    @cached_property
    def times(self) -> Array:
        """Return the distinct times of events."""
        return np.unique(self.exit[self.event])

    @cached_property
    def groups_with_events(self) -> int:
        return len(np.unique(self.group[self.event]))

    @cached_property
    def span(self) -> tuple[Array, Array]:
        """Return where each row's time at risk starts and stops in `times`, as a slice does."""
        first, last = (np.searchsorted(self.times, end, "right") for end in (self.entry, self.exit))
        return first, last

    @cached_property
    def time_of(self) -> Array:
        """Return each event's place in `times`."""
        return np.asarray(self.span[1][self.event] - 1)

    @cached_property
    def ties(self) -> tuple[Array, Array]:
        """Return each event's weight, and the share of its ties that went before, as Efron has."""
        tied = np.bincount(self.time_of)[self.time_of]
        weights = np.bincount(self.time_of, self.weight[self.event])[self.time_of] / tied
        return weights, (rankdata(self.time_of, "ordinal") - rankdata(self.time_of, "min")) / tied

    @cached_property
    def ranks(self) -> Array:
        """Return the rank of each of `times` among the events, from -0.5 to 0.5."""
        tied = np.bincount(self.time_of)
        return np.asarray((np.cumsum(tied) - tied / 2) / tied.sum() - 0.5)

    def at_risk(self, values: Array) -> Array:
        """Return the sums of values, (rows, any), over each event's risk set: (events, any)."""
        first, last = self.span
        size = len(self.times) + 1
        sums = []
        for one in values.T:
            net = np.bincount(last, one, size) - np.bincount(first, one, size)
            whole = np.cumsum(net[::-1])[::-1][1:]
            tied = np.bincount(self.time_of, one[self.event])
            sums.append(whole[self.time_of] - self.ties[1] * tied[self.time_of])
        return np.column_stack(sums)

    def over_time(self, values: Array) -> Array:
        """Return the sums of values, (events, any), over each row's time at risk: (rows, any)."""
        sums = np.zeros((len(self.times) + 1, values.shape[1]))
        np.add.at(sums, self.time_of + 1, values)
        sums = sums.cumsum(axis=0)
        return np.asarray(sums[self.span[1]] - sums[self.span[0]])


def proportional_hazards_table(
    spells: Spells, score: Array, columns: Mapping[str, Array]
) -> pd.DataFrame:
    """Return a test for the risk score, and for each column beside it, with Holm's adjustment.

    Each column comes as its terms, (rows, terms). The table is empty with too few events.
    """
    records = []
    if spells.groups_with_events >= FEWEST_EVENTS and len(spells.times) > 1:
        score = _testable(score[:, None], spells)
        for name, given in ((SCORE, score), *columns.items()):
            if count := (terms := _testable(given, spells)).shape[1]:
                others = score[:, :0] if given is score else score
                statistic = trend_statistic(spells, terms, others)
                records.append((name, statistic, count, float(chi2.sf(statistic, count))))
    table = pd.DataFrame(records, columns=COLUMNS[:-1])
    rising = table["p_value"].astype(float).sort_values(kind="stable")
    adjusted = (rising * np.arange(len(table), 0, -1)).cummax().clip(upper=1)
    return table.assign(adjusted_p_value=adjusted)


def trend_statistic(spells: Spells, terms: Array, others: Array) -> float:
    """Return the chi-squared for a trend in the effects of `terms`, in a Cox model with `others`.

    With weights or groups, it is the smaller of the usual statistic and the sandwich one.
    """
    x = np.hstack([others, terms])
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    fit = _fitted(spells, x)
    own = slice(others.shape[1], None)
    ranks = spells.ranks[spells.time_of]
    mixed = fit.information(ranks)[:, own]
    projection = np.linalg.solve(fit.information(1.0) + _RIDGE * np.eye(x.shape[1]), mixed)
    score = fit.score(ranks)[own] - fit.score(1.0) @ projection
    variances = [fit.information(ranks**2)[own, own] - mixed.T @ projection]
    if np.ptp(spells.weight) or spells.group.max() + 1 < len(x):
        parts = fit.residuals(ranks)[:, own] - fit.residuals(np.ones(len(ranks))) @ projection
        sums = np.column_stack([np.bincount(spells.group, one) for one in parts.T])
        units = spells.groups_with_events  # the sandwich is too small with few of them
        variances.append(sums.T @ sums * units / max(units - x.shape[1] - terms.shape[1], 1))
    return max(min(float(score @ np.linalg.pinv(one) @ score) for one in variances), 0.0)


def _testable(terms: Array, spells: Spells) -> Array:
    """Return the terms in which enough events differ for the chi-squared law to hold."""
    seen = terms[spells.event]
    apart = np.abs(seen - np.median(seen, axis=0)) > 1e-9
    return terms[:, apart.sum(axis=0) >= _FEWEST_APART]


class _PartialLikelihood:
    """Cox's, at given coefficients. Its methods take a factor on the terms at each event."""

    def __init__(self, spells: Spells, x: Array, coefficients: Array) -> None:
        self.spells = spells
        self.x = x
        self.hazards = spells.weight * np.exp(np.clip(x @ coefficients, -15, 15))
        sums = spells.at_risk(self.hazards[:, None] * np.column_stack([np.ones(len(x)), x]))
        self.totals = sums[:, :1]
        self.means = sums[:, 1:] / self.totals

    @cached_property
    def _covariances(self) -> Array:
        """Return the terms' covariance in each event's risk set, (events, terms, terms)."""
        weighted = self.hazards[:, None] * self.x
        squares = [self.spells.at_risk(weighted * one[:, None]) / self.totals for one in self.x.T]
        return np.asarray(np.stack(squares, 1) - self.means[:, None] * self.means[:, :, None])

    def score(self, factor: Array | float) -> Array:
        spells = self.spells
        seen = (factor * spells.weight[spells.event]) @ self.x[spells.event]
        return np.asarray(seen - (factor * spells.ties[0]) @ self.means)

    def information(self, factor: Array | float) -> Array:
        return np.tensordot(factor * self.spells.ties[0], self._covariances, 1)

    def residuals(self, factor: Array) -> Array:
        """Return each row's part in the score, (rows, terms)."""
        spells = self.spells
        steps = (factor * spells.ties[0])[:, None] / self.totals
        expected = self.x * spells.over_time(steps) - spells.over_time(steps * self.means)
        parts = -self.hazards[:, None] * expected
        schoenfeld = self.x[spells.event] - self.means
        parts[spells.event] += (factor * spells.weight[spells.event])[:, None] * schoenfeld
        return np.asarray(parts)


def _fitted(spells: Spells, x: Array) -> _PartialLikelihood:
    """Return the partial likelihood at its maximum, by Newton's method with short steps."""
    coefficients = np.zeros(x.shape[1])
    for _ in range(_MOST_STEPS):
        fit = _PartialLikelihood(spells, x, coefficients)
        curvature = fit.information(1.0) + _RIDGE * np.eye(x.shape[1])
        step = np.linalg.solve(curvature, fit.score(1.0) - _RIDGE * coefficients)
        if (size := np.abs(step).max()) < 1e-4:
            break
        coefficients = coefficients + step / max(size, 1)
    return fit
