"""One of several ordered classes, or grades, by a cumulative logit model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy.special import logit, softmax

from lautum import tuning
from lautum.engine.cumulative_logit import CumulativeLogit, grade_probabilities
from lautum.features.columns import RowNamer, as_text
from lautum.features.trees import Objective
from lautum.outcomes.baseline import Baseline
from lautum.outcomes.calibration import SLOPE, slope_and_intercept
from lautum.outcomes.classes import BRIER, ERROR_RATE, LOG_LOSS, Classes
from lautum.outcomes.cut_points import (
    Graded,
    among_more_grades,
    best_intercept,
    cuts_of,
    even_cuts,
    fit_cuts,
    matching_cuts,
)
from lautum.outcomes.grade_order import grades_of, in_labels_type, in_words
from lautum.outcomes.intervals import Estimate, mean_loss
from lautum.outcomes.measures import Measure, Trial
from lautum.outcomes.outcome import Conversion, FitScores, Outcome, Strata
from lautum.outcomes.wording import Wording
from lautum.rows import TARGET, Rows
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.support.names import Key, key_among

RANKED_PROBABILITY = Measure(
    "ranked_probability_score",
    "Ranked probability score",
    "The squared errors of the cumulative probabilities, added up. Lower is better.",
    spread=tuning.BOUNDED_SPREAD,
)
_CUTS = "cut_points"
_ROUNDS = 2  # of fitting the weights and the cut points in turn
_MOST_SOURCE_CELLS = 100_000  # rows x grades, to fit cut points to


@dataclass(frozen=True, eq=False)
class Ordinal(Classes):
    """A raw prediction is one score, and `parameters` has the cut points that turn it into grades.

    Its classes stand in their order. Given before the labels are read, they declare that order.
    """

    classes: Array = None  # type: ignore[assignment]  # until the labels have been read
    offered: tuple[Sequence[str], ...] = ()  # the orders of the sources that have no rows
    cuts_from: Literal["target", "source"] = "target"
    # The target's positions, and for each, the cut points had its group been left out.
    left_out: tuple[Array, Array] | None = None

    task = "ordinal"
    wording = Wording(label="one of {classes:,} ordered grades", guess=Classes.wording.guess)
    measures = (RANKED_PROBABILITY, *Classes.measures, SLOPE)
    shown = (RANKED_PROBABILITY, *Classes.shown, SLOPE)
    risk = RANKED_PROBABILITY
    ratio = "odds_ratio"
    least_variation = 0.5

    @property
    def outputs(self) -> int:
        return 1

    @property
    def scale_names(self) -> list[str]:
        return as_text(self.classes)

    @property
    def cuts(self) -> Array:
        """Return the cut points; before any are fitted, those of equally likely grades."""
        return self.parameters[_CUTS] if self.parameters else even_cuts(len(self.classes))

    @cached_property
    def loss(self) -> CumulativeLogit:  # type: ignore[override]
        return CumulativeLogit(self.cuts)

    @property
    def tree_objective(self) -> Objective:  # type: ignore[override]
        return Objective(self.loss.value, self.loss.gradient_curvature)

    # Reading.

    def beside(self, offered: Sequence[Sequence[str]]) -> Self:
        return replace(self, offered=tuple(offered))

    def read(
        self, y: pd.Series, name_row: RowNamer, more_classes: Array | None = None
    ) -> tuple[Array, Array]:
        more = [] if more_classes is None else as_text(more_classes)
        classes = in_labels_type(self._grades(y, name_row, more), y)
        return replace(self, classes=classes).read_part(y, name_row), classes

    def strata(self, y: pd.Series, name_row: RowNamer) -> Strata:
        self._grades(y, name_row)  # refuses a label outside the order
        return self._by_class(y)

    def sorted_keys(self, keys: Sequence[Key], y: pd.Series) -> list[Key]:
        every = replace(self, classes=in_labels_type(self._grades(y, str), y)).keys
        return [key for key in every if key in keys]

    def need_two_classes(self, what: str) -> None:
        raise InputError(f"{what} is for two classes, and not for ordered grades. Leave it out.")

    def published_classes(self, given: Sequence[Any] | None) -> tuple[str, ...]:
        raise InputError(
            "A published model of ordered grades cannot be a source. Give its linear predictor to "
            "the fit as a column of X."
        )

    def _grades(self, y: pd.Series, name_row: RowNamer, more: Sequence[str] = ()) -> list[Any]:
        return grades_of(y, self.class_names, self.offered, more, name_row)

    # Fitting.

    def rare_rows(self, labels: Array) -> int:
        return len(labels) - int(self._counts(labels).max())

    def observed(self, labels: Array) -> Array:
        return np.asarray(labels[:, None] / len(self.cuts))

    def mean_limits(self, rates: Array) -> tuple[float, float]:
        least = float(np.clip(0.2 * min(rates.mean(), len(self.cuts) - rates.mean()), 1e-4, 0.02))
        return least / len(self.cuts), 1 - least / len(self.cuts)

    def intercept(self, rows: Rows) -> Array:
        return np.array([best_intercept(self.cuts, Graded(rows.labels, rows.offset, rows.weight))])

    def intercept_prior_mean(self, rows: Rows) -> Array:
        """Return the best intercept, since the cut points may lie anywhere."""
        return self.intercept(rows)

    def link(self, logs: Array) -> Array:
        """Return the mean log odds of passing a cut point: the score, if odds are proportional."""
        at_most = softmax(logs, axis=-1).cumsum(axis=-1)[..., :-1]
        return np.asarray(-logit(at_most.clip(1e-9, 1 - 1e-9)).mean(axis=-1, keepdims=True))

    # The cut points.

    @property
    def parameter_shapes(self) -> dict[str, tuple[int | None, ...]]:
        return {_CUTS: (len(self.classes) - 1,)}

    def suits_parameters(self) -> bool:
        return bool(self.parameters and (np.diff(self.cuts) > 0).all())

    def started(self, rows: Rows) -> "Ordinal":
        """Return it with the cut points of the grades' shares: the sources', if any have rows."""
        labelled = ~np.isnan(rows.labels)
        of_sources = labelled & (rows.domain != TARGET)
        used = of_sources if of_sources.any() else labelled
        sizes = np.bincount(rows.labels[used].astype(np.intp), rows.weight[used], len(self.classes))
        return self._at(cuts_of(np.log(sizes + 0.5)))

    def for_new_rows(self) -> "Ordinal":
        return self._at(self.cuts)

    def with_parameters_of(self, other: Outcome) -> "Ordinal":
        return self._at(other.parameters[_CUTS])

    def unborrowed(self) -> "Ordinal":
        return replace(self, cuts_from="target")

    def borrowing(self, theirs: Outcome, rows: int) -> "Ordinal":
        if self.cuts_from == "source":
            return self
        cuts = self._among_ours(theirs, rows)
        return replace(self._at(cuts), cuts_from="source")

    def borrowing_from_model(self, predictor: Any, X: Any) -> "Ordinal":
        logs = self.class_scores(predictor, X)
        cuts = matching_cuts(self.link(logs)[:, 0], softmax(logs.clip(logs.max() - 20), axis=1))
        return replace(self._at(cuts), cuts_from="source")

    def fitted_given(
        self, rows: Rows, scores: Array, worth: Array, borrowed: Baseline | None
    ) -> "Ordinal":
        return self._refitted(self.unborrowed(), rows, scores.ravel(), worth, 0.0)

    def fitted_to_target(
        self, rows: Rows, worth: Array, borrowed: Baseline | None, scores: FitScores
    ) -> "Ordinal":
        is_borrowed = self.cuts_from == "source"
        fitted = self if is_borrowed else self.started(rows)
        for _ in range(1 if is_borrowed else _ROUNDS):
            left_out = scores(fitted, rows)[:, 0]
            fitted = fitted._refitted(self, rows, left_out, worth, tuning.CUT_POINTS_SLOPE)
        return fitted

    def fitted_to_sources(
        self, rows: Rows, features: Callable[[Array], Array], scores: FitScores
    ) -> "Ordinal":
        """Return it with cut points about 0, which are fitted in turn with a linear model."""
        rows = rows.sample(max(_MOST_SOURCE_CELLS // len(self.classes), 5000), 0).renumbered()
        rows = rows.with_inputs(features(rows.inputs))
        fitted = self.started(rows)
        for _ in range(_ROUNDS):
            cuts, _ = fit_cuts(
                even_cuts(len(self.classes)),
                Graded(rows.labels, scores(fitted, rows)[:, 0], rows.weight),
                tuning.OWN_GRADE_DEPARTURES[-1:],
                slope_sd=tuning.CUT_POINTS_SLOPE,
            )
            fitted = self._at(cuts - cuts.mean())
        return fitted

    def _refitted(
        self, prior: "Ordinal", rows: Rows, scores: Array, worth: Array, slope_sd: float
    ) -> "Ordinal":
        """Return it with the target's cut points, about the prior's if those are a source's.

        Their level stays, so that each candidate's prior decides how far the intercept moves.
        """
        graded = Graded(rows.labels, scores, worth)
        is_borrowed = prior.cuts_from == "source"
        cuts = prior.cuts if is_borrowed else even_cuts(len(self.classes))
        scales = tuning.GRADE_DEPARTURES if is_borrowed else tuning.OWN_GRADE_DEPARTURES
        cuts, without = fit_cuts(cuts, graded, scales, slope_sd=slope_sd, groups=rows.group)
        level = best_intercept(self.cuts, graded) - best_intercept(cuts, graded)
        order = np.argsort(rows.position)
        left_out = (rows.position[order], without[rows.group[order]] + level)
        return replace(self._at(cuts + level), left_out=left_out)

    def _at(self, cuts: Array) -> "Ordinal":
        return Ordinal(self.classes, parameters={_CUTS: cuts})

    # Sources.

    def unsampled(self, rows: Rows, rate_of: dict[Key, float]) -> tuple[Rows, Array]:
        """Return the rows weighted to stand for the source: sampling by grade bends the odds."""
        rates = np.array([rate_of[key] for key in self.keys])[rows.labels.astype(np.intp)]
        return replace(rows, weight=rows.weight / rates / np.mean(1 / rates)), np.zeros(1)

    def conversion(self, theirs: Outcome, rows: int, label_factor: float) -> Conversion:
        """Return the shift that brings their cut points level with any that were borrowed."""
        places = self._places_in_order(theirs)
        shift = 0.0
        if self.cuts_from == "source":
            spacing = self.loss.gradient_curvature(np.arange(len(self.classes)), np.zeros((1, 1)))
            apart = (self.cuts - self._among_ours(theirs, rows))[places[:-1]]
            shift = np.average(apart, weights=spacing[1][places[:-1], 0] + 1e-9)
        some = places if len(places) < len(self.classes) else None
        return Conversion(np.ones((1, 1)), np.array([shift]), 1.0, some)

    def _among_ours(self, theirs: Outcome, rows: int) -> Array:
        """Return the cut points of a site of so many rows, among these grades."""
        places = self._places_in_order(theirs)
        return among_more_grades(theirs.parameters[_CUTS], places, len(self.classes), rows)

    def _places_in_order(self, theirs: Outcome) -> Array:
        """Return the positions of their grades. Refuse any other grade, or another order."""
        names = as_text(theirs.class_names or ())
        key = key_among(self.scale_names)
        if set(map(key, names)) <= set(map(key, self.scale_names)):
            places = self.places_of(theirs)
            if (np.diff(places) > 0).all():
                return places
        raise InputError(
            f"A source has the grades {in_words(names)}, and this fit has "
            f"{in_words(self.scale_names)}. Give every site the same order (--order)."
        )

    # Predicting.

    def prediction(self, raw: Array) -> Array:
        return grade_probabilities(self.cuts, raw)

    def row_predictions(self, rows: Rows, raw: Array) -> Array:
        if self.left_out is None:
            return self.prediction(raw)
        positions, cuts = self.left_out
        return grade_probabilities(cuts[np.searchsorted(positions, rows.position)], raw)

    def explained_in_words(self, weights: Array) -> str:
        return "the odds of a higher grade"

    def why_no_interval(self) -> str:
        return "Ordered grades have no interval: each grade's probability shows the spread."

    def label_lines(self, raw_limits: tuple[float, float]) -> list[str]:
        return [f"Grades: {' < '.join(map(repr, self.classes.tolist()))}", *self.parameter_lines()]

    def parameter_lines(self) -> list[str]:
        if not self.parameters:
            return []
        cuts = ", ".join(f"{cut:.3g}" for cut in self.cuts)
        return [f"Cut points, which show how common each grade is: {cuts}"]

    def with_parameter_rows(self, coefficients: pd.DataFrame, intercept: Array) -> pd.DataFrame:
        """Return it with the cut points in place of the intercept, which they take in."""
        pairs = list(pairwise(self.scale_names))
        cuts = {
            "estimate": self.cuts - coefficients["estimate"]["intercept"],
            "rule": [
                f"the log-odds of {low} or lower is this less the terms' sum" for low, _ in pairs
            ],
        }
        names = pd.Index([f"cut_point({low}|{high})" for low, high in pairs], name="term")
        return pd.concat([coefficients.drop("intercept"), pd.DataFrame(cuts, index=names)])

    # Assessing.

    def losses(self, rows: Rows, raw: Array) -> Array:
        at_most = rows.labels[:, None] <= np.arange(len(self.cuts))
        predicted = self.row_predictions(rows, raw).cumsum(axis=1)[:, :-1]
        return np.asarray(((predicted - at_most) ** 2).sum(axis=1))

    def row_losses(self, rows: Rows, raw: Array) -> dict[Measure, Array]:
        predicted = self.row_predictions(rows, raw)
        own = predicted[np.arange(len(rows)), rows.labels.astype(np.intp)]
        return {
            RANKED_PROBABILITY: self.losses(rows, raw),
            LOG_LOSS: -np.log(np.maximum(own, 1e-300)),
            BRIER: self.briers(rows.labels, predicted),
            ERROR_RATE: 1.0 * (predicted.argmax(axis=1) != rows.labels),
        }

    def measure(self, trial: Trial) -> dict[Measure, Estimate]:
        rows = trial.rows
        score = mean_loss(
            self.losses(rows, trial.raw),
            trial.confidence_level,
            rows,
            least_variation=self.least_variation,
            unseen_loss=1.0 if self.has_too_few_events(rows.labels) else None,
        )
        found = super().measure(trial)
        found[RANKED_PROBABILITY] = replace(score, high=min(score.high, float(len(self.cuts))))
        if trial.model is not None and np.ptp(rows.labels):
            found[SLOPE] = slope_and_intercept(self.loss, trial, trial.model)[0]
        return found

    def calibration(self, rows: Rows, prediction: Array) -> tuple[Array, Array]:
        """Return the expected and the observed grade, as positions from 1."""
        return prediction @ np.arange(1, len(self.classes) + 1), rows.labels + 1

    def calibrated(self, label: str, name: Callable[[Any], str]) -> None:
        return None

    def sum_of_terms(self, label: str) -> str:
        return (
            f"a score. A cut point less that score is the log-odds that {label} lies below it, so "
            "an odds ratio above 1 means higher grades"
        )
