"""Competing risks: a proportional hazard for each cause, combined as Aalen and Johansen do."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from lautum.engine.losses import CAUSE_HAZARDS, LINKS, POISSON
from lautum.features.columns import RowNamer, as_text, factorise, shown
from lautum.features.trees import Objective
from lautum.outcomes import censoring
from lautum.outcomes.baseline import FEWEST_BEHIND, Baseline
from lautum.outcomes.event_codes import is_censoring, read_causes
from lautum.outcomes.intervals import Estimate
from lautum.outcomes.measures import Measure, Refittable, Rescored, Trial
from lautum.outcomes.noise import Noise
from lautum.outcomes.outcome import Conversion, Outcome
from lautum.outcomes.shape import source_shape, target_shape
from lautum.outcomes.spells import entries
from lautum.outcomes.survival import Survival
from lautum.outcomes.wording import Wording
from lautum.rows import RESPONSE, Labels, Rows
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed
from lautum.support.names import key_of

_STEP = 1e-4  # of a numerical derivative


def _counts(labels: Array, raw: Array) -> Array:
    """Return each cause's count of one or none, in the shape of `raw`."""
    return np.asarray(labels[:, None] == np.arange(1, raw.shape[1] + 1))


def _tree_losses(labels: Array, raw: Array) -> Array:
    return np.asarray((POISSON.mean(raw) - _counts(labels, raw) * raw).sum(axis=1))


def _tree_derivatives(labels: Array, raw: Array) -> tuple[Array, Array]:
    """Return Poisson's, with the curvature doubled as LightGBM does to steady its steps."""
    rates = POISSON.mean(raw)
    return rates - _counts(labels, raw), 2 * rates


@dataclass(frozen=True, eq=False)
class CompetingRisks(Survival):
    """A prediction is one cause's cumulative incidence by the horizon.

    The `classes` are the causes, and each has an output: the log of its cumulative hazard. The
    response is the cause by the horizon, from 1, and the label `cause` is that at any time.
    """

    classes: Array = None  # type: ignore[assignment]
    event: int = 0

    loss = CAUSE_HAZARDS
    tree_objective = Objective(_tree_losses, _tree_derivatives)
    wording = Wording(output="cause", prediction="Risk by the horizon")
    _worst_brier = 2.0

    @classmethod
    def serves(cls, classes: Array | None) -> bool:
        return classes is not None

    @property
    def outputs(self) -> int:
        return len(self.classes)

    @property
    def cause(self) -> Any:
        return self.classes.tolist()[self.event]

    def about(self, positive: Any) -> Self:
        if positive is None:
            return self
        (text,) = as_text([positive])
        if (place := self._places([text])[0]) < 0:
            if key_of(text) in map(key_of, self.seen):  # too rare for the summary to tell of
                return self
            raise InputError(
                f"pos_label (--positive) is {positive!r}, and the causes are "
                f"{listed(as_text(self.classes))}. Give the one whose risk is wanted."
            )
        return replace(self, event=int(place))

    def read_part(self, y: pd.Series, name_row: RowNamer) -> Array:
        """Return the causes. In a source, one that is too rare to tell of counts as censoring."""
        causes = read_causes(y, self.classes)
        places, texts = factorise(y)
        known = [is_censoring(text, self.censored_value) for text in texts]
        unknown = (causes == 0) & ~np.array([*known, True])[places]
        if unknown.any() and not self.seen:
            row = int(unknown.argmax())
            raise InputError(
                f"The event of {name_row(row)} is {shown(y.iloc[row])}, and the model's causes "
                f"are {listed(as_text(self.classes))}. Write the events as they were at the fit."
            )
        return causes

    def coded(self, first: Array, y: Labels, name_row: RowNamer) -> Labels:
        offsets = np.zeros((len(first), self.outputs))
        coded = super().coded(first, y, name_row)
        return coded.with_columns(cause=first, share=1.0 * (first > 0), offsets=offsets)

    def placed(self, rows: Rows) -> Rows:
        if self.baseline is None:
            return rows
        each = [own for _, own in self._by_cause(rows)]
        shares = np.sum([one.labels for one in each], axis=0)
        offsets = np.column_stack([one.offset for one in each])
        y = rows.y.with_first(rows.y["cause"] * (shares > 0))
        return replace(rows, y=y.with_columns(share=shares, offsets=offsets))

    def suits_classes(self, classes: object | None) -> bool:
        return True

    def suits_baseline(self, baseline: Baseline | None) -> bool:
        return baseline is not None and set(baseline.causes) >= set(as_text(self.classes))

    def events(self, labels: Array) -> Array:
        return np.asarray(labels == self.event + 1)

    def constant_label(self, label: float) -> str:
        said = "one cause in every row" if label else "no event by the horizon"
        return f"The target has {said}, so no error is estimated. The model still predicts."

    def intercept(self, rows: Rows) -> Array:
        return self.intercept_beside(rows, np.zeros((len(rows), self.outputs)))

    def intercept_beside(self, rows: Rows, raw: Array) -> Array:
        offsets = raw + rows.y["offsets"]
        shares = rows.y["share"][:, None] * _counts(rows.labels, raw)
        each = zip(shares.T, offsets.T, strict=True)
        own = (replace(rows.with_labels(share), offset=offset) for share, offset in each)
        return np.hstack([Survival.intercept(self, one) for one in own])

    def output_sizes(self, labels: Array) -> Array:
        return np.bincount(labels.astype(np.intp), minlength=self.outputs + 1)[1:]

    def tree_offsets(self, rows: Rows) -> Array:
        """Return the log of each cause's exposure, with half of an event's interval."""
        offsets = rows.y["offsets"]
        shares = rows.y["share"][:, None] * _counts(rows.labels, offsets)
        return np.asarray(offsets + np.log(1 - shares / 2))

    def tree_problem(self, labels: Array, start: Array) -> tuple[Array, Array, float]:
        return labels, start, 1.0

    def raw_of(self, predictor: Any, X: Any) -> Array:
        raise InputError(
            f"The first stage {type(predictor).__name__} predicts one kind of event, and there "
            "are competing causes. Give its output as a column of X instead."
        )

    def in_rare_class(self, labels: Array, fewest: int) -> Array:
        return np.asarray(
            np.append(False, self.output_sizes(labels) < fewest)[labels.astype(np.intp)]
        )

    def without_rare_causes(self, labels: Array, fewest: int) -> Outcome:
        events = self.output_sizes(labels)
        kept = (events >= fewest) | (np.arange(self.outputs) == events.argmax())
        return replace(self, classes=self.classes[kept])

    def restricted_to(self, rows: Rows) -> tuple[Outcome, Rows]:
        seen = self.output_sizes(rows.labels) > 0
        if seen.all() or not seen.any():
            return self, rows
        numbers = np.append(0.0, np.cumsum(seen) * seen)
        y = rows.y.with_first(numbers[rows.labels.astype(np.intp)]).with_columns(
            cause=numbers[rows.y["cause"].astype(np.intp)], offsets=rows.y["offsets"][:, seen]
        )
        return replace(self, classes=self.classes[seen], event=0), replace(rows, y=y)

    def as_coded_among(self, classes: Sequence[str], rows: Rows) -> Rows:
        return rows  # they are recognised by their times

    def label_mismatches(self, classes: Sequence[str], labels: Array) -> list[tuple[str, str]]:
        absent = np.delete(self.classes, self._places(classes))
        return [("classes", f"no cause {listed(as_text(absent))} there.")] if len(absent) else []

    def conversion(self, theirs: Outcome, rows: int, label_factor: float) -> Conversion:
        """Return the shift of each cause to our horizon. One that they lack has half an event."""
        assert isinstance(theirs, CompetingRisks)
        places = self._places(as_text(theirs.classes))
        offset = np.full(self.outputs, -np.log(2 * rows))
        for place, own in zip(places, theirs._baselines, strict=True):
            offset[place] = super().conversion(Survival(baseline=own), rows, 1.0).offset[0]
        some = places if len(places) < self.outputs else None
        return Conversion(np.eye(self.outputs)[places], offset, 1.0, some)

    def prediction(self, raw: Array) -> Array:
        return self.incidences(raw, self.baseline.horizon)[:, self.event, 0]

    def explained(self, raw: Array) -> Array:
        return np.tile(np.eye(self.outputs)[self.event], (len(raw), 1))

    def explained_in_words(self, weights: Array) -> str:
        return f"the hazard of {as_text(self.classes)[self.event]!r}"

    def incidences(self, raw: Array, times: Any) -> Array:
        return self._aalen_johansen(raw, self._shares, self._checked(times))

    def cumulative_hazards(self, raw: Array, times: Any) -> Array:
        """Return the cumulative hazard of all the causes together."""
        passed = self.baseline.shares_passed(self._checked(times))
        return np.asarray(POISSON.mean(raw) @ self._shares @ passed.T)

    def risk_columns(self, raw: Array, times: Sequence[float]) -> dict[str, Array]:
        risks = self.incidences(raw, [self.baseline.horizon, *times]).T
        found = {
            f"risk_at_{time:g}": risk[self.event]
            for time, risk in zip(times, risks[1:], strict=True)
        }
        for end, risk in zip(["", *(f"_at_{time:g}" for time in times)], risks, strict=True):
            found |= zip((f"incidence_{cause}{end}" for cause in self.classes), risk, strict=True)
        return found

    def interval_direction(self, raw: Array) -> Array:
        """Return the mean gradient of the risk's complementary log-log: the delta method."""
        moved = [self._scores(raw + step).mean() for step in _STEP * np.eye(self.outputs)]
        return np.asarray((np.array(moved) - self._scores(raw).mean()) / _STEP)

    def interval(self, raw: Array, variance: Array, noise: Noise) -> Array:
        return super().interval(self._scores(raw), variance, noise)

    def label_lines(self, raw_limits: tuple[float, float]) -> list[str]:
        return [f"Causes: {', '.join(map(repr, self.classes.tolist()))}"]

    def with_parameter_rows(self, coefficients: pd.DataFrame, intercept: Array) -> pd.DataFrame:
        """Return it with each cause's baseline, as if that cause were the only one."""
        tables = [
            Survival(baseline=own)
            .with_parameter_rows(coefficients[coefficients["cause"] == cause], level[None])
            .assign(cause=cause)
            for cause, own, level in zip(
                self.class_names or (), self._baselines, intercept, strict=True
            )
        ]
        return pd.concat(tables)

    def about_each_cause(self) -> list[Self]:
        return [replace(self, event=place) for place in range(self.outputs)]

    def stored_name(self, measure: Measure) -> str:
        cause = key_of(as_text(self.classes)[self.event])
        return f"{measure.name} of {cause}" if measure.is_rank else measure.name

    def label_columns(self, rows: Rows) -> dict[str, Array]:
        causes = np.append(np.array(None), self.classes)[rows.labels.astype(np.intp)]
        return super().label_columns(rows) | {"label": self.events(rows.labels), "cause": causes}

    def calibrated(self, label: str, name: Callable[[Any], str]) -> str:
        return "of the predicted cause"

    def sum_of_terms(self, label: str) -> str:
        return "a score for each cause, and that cause's hazard is its baseline's times exp(score)"

    def _places(self, names: Sequence[str]) -> Array:
        """Return each name's position among the causes, or -1."""
        place = {key_of(name): i for i, name in enumerate(as_text(self.classes))}
        return np.array([place.get(key_of(name), -1) for name in names], dtype=np.intp)

    def _of_each_cause(self, baseline: Baseline) -> list[Baseline]:
        """Return each cause's baseline, or that of them all for one that has none."""
        own = {key_of(name): one for name, one in baseline.causes.items()}
        common = replace(baseline, causes={})
        return [own.get(key_of(name), common) for name in as_text(self.classes)]

    @property
    def _baselines(self) -> list[Baseline]:
        return self._of_each_cause(self.baseline)

    @property
    def _shares(self) -> Array:
        """Return each interval's share of each cause's hazard, (causes, intervals)."""
        return np.array([one.shares for one in self._baselines])

    def _by_cause(self, rows: Rows) -> Iterator[tuple[Baseline, Rows]]:
        """Yield each cause's baseline, and the rows on it with the other causes as censoring."""
        causes = rows.y["cause"]
        for number, baseline in enumerate(self._baselines, 1):
            own = causes == number
            y = {RESPONSE: 1.0 * own, "event": own, "competing": (causes > 0) & ~own}
            yield baseline, baseline.placed(replace(rows, y=rows.y.with_columns(**y)))

    def _aalen_johansen(self, raw: Array, shares: Array, times: Array) -> Array:
        """Return the incidences, (rows, causes, times). Hazards are constant in an interval."""
        hazards = POISSON.mean(raw)[:, :, None] * shares
        total = hazards.sum(axis=1, keepdims=True) + 1e-300
        before = np.cumsum(np.pad(total, [(0, 0), (0, 0), (1, 0)])[:, :, :-1], axis=2)
        claims = np.exp(-before) * hazards / total
        whole = claims * -np.expm1(-total)
        last = self.baseline.interval_of(times)
        passed = self.baseline.shares_passed(times)[np.arange(len(times)), last]
        earlier = np.pad(np.cumsum(whole, axis=2), [(0, 0), (0, 0), (1, 0)])[:, :, last]
        return np.asarray(earlier - claims[:, :, last] * np.expm1(-total[:, :, last] * passed))

    def _all_risks(self, rows: Rows, raw: Array) -> Array:
        """Return the incidences by each of `_times`, given that a row reached the first entry."""
        shares = self._shapes(rows) if self.left_out else self._shares
        first = entries(rows).min()
        risks = self._aalen_johansen(raw, shares, np.append(first, self._times))
        gone = risks[:, :, :1] * (first > 0)
        alive = np.maximum(1 - gone.sum(axis=1, keepdims=True), 1e-12)
        return np.asarray(((risks[:, :, 1:] - gone) / alive).clip(0, 1))

    def _status(self, rows: Rows, times: Array) -> tuple[Array, Array]:
        events, weights = censoring.status_at(rows, times)
        return events & self.events(rows.labels)[:, None], weights

    def _risks(self, rows: Rows, raw: Array) -> Array:
        return self._all_risks(rows, raw)[:, self.event]

    def _briers(self, rows: Rows, raw: Array) -> Array:
        """Return the sum over the causes."""
        ended, weights = censoring.status_at(rows, self._times)
        events = _counts(rows.labels, raw)[:, :, None] & ended[:, None]
        return np.asarray(weights * ((events - self._all_risks(rows, raw)) ** 2).sum(axis=1))

    def _scores(self, raw: Array) -> Array:
        return LINKS["cloglog"](self.prediction(raw).clip(1e-300, 1 - 1e-12))[:, None]

    def _for_ranking(self, rows: Rows) -> Rows:
        """Return the rows as Wolbers et al. (2009) do: after another cause, it never comes."""
        own = self.events(rows.labels)
        times = np.where((rows.labels > 0) & ~own, np.inf, rows.y["time"])
        return replace(rows, y=rows.y.with_first(1.0 * own).with_columns(time=times))

    def _slope(self, trial: Trial, model: Refittable) -> Estimate:
        """Return the slope of the predicted cause's own hazard."""
        place = [self.event]
        offset = trial.rows.y["offsets"][:, place]
        shares = trial.rows.y["share"] * self.events(trial.rows.labels)
        rows = replace(trial.rows.with_labels(shares), offset=offset[:, 0])
        own = replace(trial, rows=rows, raw=trial.raw[:, place] + offset)
        return super()._slope(own, Rescored(model, lambda raw: raw[:, place]))

    def _target_shape(
        self, prior: Baseline, rows: Rows, scores: Array, worth: Array, borrowed: Baseline | None
    ) -> tuple[Baseline, Array]:
        lent = self._of_each_cause(borrowed) if borrowed else [None] * self.outputs
        each = zip(self.on(prior)._by_cause(rows), scores.T, lent, strict=True)
        fitted = [target_shape(even, own, raw, worth, like) for (even, own), raw, like in each]
        causes, shapes = zip(*fitted, strict=True)
        return self._joined(prior, causes), np.stack(shapes, axis=1)

    def _source_shape(self, rows: Rows, scores: Array) -> Baseline:
        """Return the causes' shapes. One with too few events to hide them has that of them all."""
        common = source_shape(self.baseline, rows, np.logaddexp.reduce(scores, axis=1))
        each = zip(self._by_cause(rows), scores.T, self.output_sizes(rows.labels), strict=True)
        causes = [
            source_shape(even, own, raw) if events >= FEWEST_BEHIND else common
            for (even, own), raw, events in each
        ]
        return self._joined(common, causes)

    def _joined(self, common: Baseline, causes: Sequence[Baseline]) -> Baseline:
        return replace(common, causes=dict(zip(as_text(self.classes), causes, strict=True)))
