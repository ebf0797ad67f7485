"""The time to an event, by proportional hazards, from follow-up that is cut short."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from lautum.engine.losses import HAZARD, LINKS
from lautum.features.columns import RowNamer, as_text, factorise, optional_text
from lautum.features.trees import Objective
from lautum.outcomes import event_codes as codes
from lautum.outcomes.baseline import (
    Baseline,
    even_baseline,
    from_survival,
    survival_rows,
)
from lautum.outcomes.follow_up import follow_up_columns, read_entries, read_times
from lautum.outcomes.noise import Noise
from lautum.outcomes.outcome import Conversion, FitScores, Outcome, Strata
from lautum.outcomes.shape import source_shape, target_shape
from lautum.outcomes.survival_measures import TimeToEvent
from lautum.outcomes.wording import Wording
from lautum.rows import RESPONSE, Labels, Rows
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed
from lautum.support.findings import Finding

_MOST_SOURCE_ROWS = 10_000  # to fit a baseline to, unless events are rare
_ROUNDS = 2  # of fitting the weights and the baseline in turn


@dataclass(frozen=True, eq=False)
class Survival(TimeToEvent):
    """A prediction is the risk of the event by the horizon.

    Its coded labels are the response that the `Hazard` loss reads, the `time` of follow-up, and
    `event`: whether that time ended in the event, even after the horizon. They may have an `entry`.
    """

    seen: tuple[str, ...] = ()  # the event column's values, where it is read in parts

    task = "survival"
    loss = HAZARD
    tree_objective: ClassVar[str | Objective] = "poisson"
    wording = Wording(
        prediction="Risk by the horizon", intercept="baseline survival", moved="the hazard"
    )
    fewest_for_trees = 20
    ratio = "hazard_ratio"
    raw_scale = "log hazard"

    @classmethod
    def serves(cls, classes: Array | None) -> bool:
        return classes is None

    def about(self, positive: Any) -> Self:
        return replace(self, event_value=optional_text(positive))

    def split(self, y: Any) -> Labels:
        return Labels(follow_up_columns(y))

    def coded(self, first: Array, y: Labels, name_row: RowNamer) -> Labels:
        labelled = ~np.isnan(first)
        times = read_times(y["time"], labelled, name_row)
        coded = Labels({RESPONSE: first, "time": times, "event": first > 0})
        if "entry" not in y.columns:
            return coded
        return coded.with_columns(entry=read_entries(y["entry"], times, labelled, name_row))

    def for_reading(self, positive: Any, censored: Any = None) -> Self:
        return replace(
            self, event_value=optional_text(positive), censored_value=optional_text(censored)
        )

    def reading_notes(self, y: pd.Series) -> list[Finding]:
        if (causes := codes.causes_in(y, self.censored_value, ())) is not None:
            return [Finding("event", f"Read {listed(as_text(causes))} as competing causes.")]
        named = self.event_value is not None or self.censored_value is not None
        return [] if named else codes.words_read(y)

    def naming_classes(self, y: pd.Series) -> pd.Series:
        places, texts = factorise(y)
        censored = [codes.is_censoring(text, self.censored_value) for text in texts]
        return y[~np.array([*censored, True])[places]]

    def having_seen(self, y: pd.Series) -> Self:
        return replace(self, seen=tuple(factorise(y)[1]))

    def for_summary(self, y: pd.Series) -> Outcome:
        codes.refuse_unseen_censoring(y, self.censored_value)
        causes = codes.causes_in(y, self.censored_value, ())
        if causes is None:
            return self.having_seen(y)
        return self.with_classes(as_text(causes)).having_seen(y)

    def read(
        self, y: pd.Series, name_row: RowNamer, more_classes: Array | None = None
    ) -> tuple[Array, Array | None]:
        codes.refuse_unseen_censoring(y, self.censored_value)
        others = () if more_classes is None else as_text(more_classes)
        causes = codes.causes_in(y, self.censored_value, others)
        if causes is None:
            return self.read_part(y, name_row), None
        return codes.read_causes(y, causes), causes

    def read_part(self, y: pd.Series, name_row: RowNamer) -> Array:
        return codes.read_events(y, self.event_value, self.censored_value, self.seen, name_row)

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
        return Strata(np.where(y.isna(), -1, 0), [0.0])

    def constant_label(self, label: float) -> str:
        said = "every event at the same time" if label else "no event by the horizon"
        return f"The target has {said}, so no error is estimated. The model still predicts."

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

    def raw_of(self, predictor: Any, X: Any) -> Array:
        """Return the log hazard from its survival curve, or else its prediction as a log ratio."""
        if not hasattr(predictor, "predict_survival_function"):
            return np.asarray(predictor.predict(X), dtype=float)
        curves = predictor.predict_survival_function(X)
        horizon = self.baseline.horizon
        survival = np.array([curve(min(horizon, curve.domain[1])) for curve in curves], dtype=float)
        return LINKS["cloglog"](np.clip(1 - survival, 1e-4, 1 - 1e-9))

    def placed(self, rows: Rows) -> Rows:
        return rows if self.baseline is None else self.baseline.placed(rows)

    def fitted_given(
        self, rows: Rows, scores: Array, worth: Array, borrowed: Baseline | None
    ) -> Self:
        prior = even_baseline(rows, self.baseline.horizon, borrowed)
        baseline, shapes = self._target_shape(prior, rows, scores, worth, borrowed)
        order = np.argsort(rows.position)
        left_out = (rows.position[order], shapes[rows.group[order]])
        return replace(self, baseline=baseline, left_out=left_out).for_scoring(rows, None)

    def fitted_to_target(
        self, rows: Rows, worth: Array, borrowed: Baseline | None, scores: FitScores
    ) -> Self:
        fitted = self.fitted_given(rows, np.zeros((len(rows), self.outputs)), worth, borrowed)
        for _ in range(_ROUNDS):
            rows = fitted.placed(rows)
            fitted = fitted.fitted_given(rows, scores(fitted, rows), worth, borrowed)
        return fitted

    def on(self, baseline: Baseline | None) -> Self:
        return self if baseline is None else replace(self, baseline=baseline, left_out=None)

    def for_new_rows(self) -> Self:
        return type(self)(self.classes, self.event, self.baseline)

    def fitted_to_sources(
        self, rows: Rows, features: Callable[[Array], Array], scores: FitScores
    ) -> Self:
        """Return it on the rows' baseline, which is fitted in turn with a linear model."""
        most = max(_MOST_SOURCE_ROWS, 300 * len(rows) // max(self.rare_rows(rows.labels), 1))
        rows = rows.sample(most, 0).renumbered()
        rows = rows.with_inputs(features(rows.inputs))
        raw = np.zeros((len(rows), self.outputs))
        for _ in range(_ROUNDS):
            fitted = self.on(self._source_shape(rows, raw))
            raw = scores(fitted, fitted.placed(rows))
        return self.on(self._source_shape(rows, raw))

    def borrowed_baseline(self, offered: Sequence[Baseline | None]) -> Baseline | None:
        first = next(filter(None, offered), None)
        return first.until(self.baseline.horizon) if first and self.baseline else None

    def identifying_labels(self, rows: Rows) -> Array:
        """Return the times, since whether an event counts depends on the horizon."""
        return np.asarray(rows.y["time"])

    def disclosed(self, labels: Array) -> Array:
        return np.asarray(np.sign(labels))

    def prediction_notes(self, threshold: float | None) -> list[Finding]:
        event = "the event" if self.cause is None else f"the cause {self.cause!r}"
        said = f"The prediction is the risk of {event} by the time {self.baseline.horizon:g}"
        if self.baseline.start:
            said += f", for a subject who reaches the time {self.baseline.start:g}"
        return [Finding("horizon", f"{said}.")]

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
        return np.asarray(np.exp(np.minimum(raw, 700)) * self.baseline.at(self._checked(times)))

    def _checked(self, times: Any) -> Array:
        times = np.atleast_1d(np.asarray(times, dtype=float))
        if times.ndim > 1 or not np.all(
            (times >= 0) & (times <= self.baseline.horizon * (1 + 1e-9))
        ):
            raise InputError(
                f"Give a list of times from 0 up to the horizon, {self.baseline.horizon:g}. For "
                "later ones, fit with a later horizon (--horizon)."
            )
        return np.asarray(times)

    def with_parameter_rows(self, coefficients: pd.DataFrame, intercept: Array) -> pd.DataFrame:
        """Return it with a typical subject's baseline: at columns of 0 it may round to 0 or 1."""
        table = coefficients.copy()
        table.loc["intercept", ["estimate", "low", "high"]] -= intercept[0]
        rule = "survival is the baseline's to the power exp(sum of the terms)"
        table.loc["intercept", "rule"] = rule
        return pd.concat([table, survival_rows(self.baseline, intercept[0])])

    def label_columns(self, rows: Rows) -> dict[str, Array]:
        return {"label": rows.labels > 0} | self.declared.own(
            {name: values for name, values in rows.y.columns.items() if name != "event"}
        )

    def _target_shape(
        self, prior: Baseline, rows: Rows, scores: Array, worth: Array, borrowed: Baseline | None
    ) -> tuple[Baseline, Array]:
        """Return the target's baseline, and its intervals' shares without each group."""
        return target_shape(prior, rows, scores[:, 0], worth, borrowed)

    def _source_shape(self, rows: Rows, scores: Array) -> Baseline:
        return source_shape(self.baseline, rows, scores[:, 0])
