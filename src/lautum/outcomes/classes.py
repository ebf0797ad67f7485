"""One of several classes, by softmax."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from lautum.engine.losses import SOFTMAX, Loss
from lautum.features.columns import RowNamer, as_text, factorise, shown
from lautum.features.trees import Objective
from lautum.outcomes.intervals import Estimate, mean_loss, share_of_rows
from lautum.outcomes.measures import Measure, Trial
from lautum.outcomes.noise import Noise
from lautum.outcomes.outcome import Conversion, Outcome, Strata, outcome_for
from lautum.outcomes.wording import Wording
from lautum.rows import Rows
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed
from lautum.support.limits import MAX_CLASSES
from lautum.support.names import Key, key_among, key_of

LOG_LOSS = Measure("log_loss", "Log loss", "The error of the probabilities. Lower is better.")
BRIER = Measure(
    "brier",
    "Brier score",
    "The squared error of the probabilities. Lower is better.",
    on_screen=False,
)
ERROR_RATE = Measure(
    "error_rate", "Error rate", "How often the predicted class is wrong.", percent=True
)
_LEAST_PROBABILITY = 1e-3  # a forest's 0 or 1 would be an infinite logit


class Classes(Outcome):
    classes: Array

    task = "classification"
    tree_objective: ClassVar[str | Objective] = "multiclass"
    loss: ClassVar[Loss] = SOFTMAX
    wording = Wording(label="one of {classes:,} classes", guess="the same odds for every row")
    measures: ClassVar[tuple[Measure, ...]] = (LOG_LOSS, BRIER, ERROR_RATE)
    shown: ClassVar[tuple[Measure, ...]] = (ERROR_RATE, LOG_LOSS, BRIER)
    risk = LOG_LOSS
    raw_scale = "log-odds"
    worst_brier = 2.0
    least_variation = 2**0.5  # of the rows' losses, as `mean_loss` takes it

    @property
    def outputs(self) -> int:
        return len(self.classes)

    @property
    def keys(self) -> list[Key]:
        """Return each class's key, by which differently written names are matched."""
        return [key_of(text) for text in as_text(self.classes)]

    def link(self, logs: Array) -> Array:
        """Return raw predictions, from the classes' log probabilities up to a constant."""
        return np.asarray(logs - logs.mean(axis=-1, keepdims=True))

    def read(
        self, y: pd.Series, name_row: RowNamer, more_classes: Array | None = None
    ) -> tuple[Array, Array]:
        values = _plain_values(y.dropna(), name_row)
        if not len(values) and more_classes is None:
            raise InputError("No row has a label (0 samples). Label some, or give a source.")
        try:
            codes, seen = pd.factorize(values)
            if more_classes is not None:
                more_classes = _new_classes(more_classes, seen)
            every = [one for one in (seen, more_classes) if one is not None and len(one)]
            classes = np.unique(np.hstack(every))
        except TypeError as error:
            message = "The labels mix text and numbers. Write them all the same way."
            raise InputError(message) from error
        if len(classes) < 2:
            raise InputError(
                f"Every label is {shown(classes[0])}, and a classifier needs more than one class. "
                "Add rows of another class, or a source that has them."
            )
        if len(classes) > MAX_CLASSES:
            raise InputError(
                f"The label has {len(classes):,} classes, and the limit is {MAX_CLASSES:,}. If it "
                "is a quantity, use regression; otherwise merge the rare classes."
            )
        labels = np.full(len(y), np.nan)
        labels[y.notna().to_numpy()] = np.searchsorted(classes, seen)[codes]
        return labels, classes

    def read_part(self, y: pd.Series, name_row: RowNamer) -> Array:
        known = as_text(self.classes)
        key = key_among(known)
        position = {key(text): float(i) for i, text in enumerate(known)}
        codes = [position.get(key(text), np.nan) for text in factorise(y)[1]]
        return self._by_class(y).each(codes, np.nan)

    def suits_classes(self, classes: object | None) -> bool:
        return classes is not None

    def published_classes(self, given: Sequence[Any] | None) -> tuple[str, ...]:
        classes = ("0", "1") if given is None else tuple(as_text(given))
        if isinstance(given, str) or len(classes) != 2 or len(set(map(key_of, classes))) != 2:
            raise InputError(
                f"classes must be two different labels, the event second, not {given!r}."
            )
        return classes

    def in_rare_class(self, labels: Array, fewest: int) -> Array:
        return np.asarray(self._counts(labels)[labels.astype(np.intp)] < fewest)

    def as_given(self, rows: Rows) -> Array:
        return np.asarray(self.classes[rows.labels.astype(np.intp)])

    def strata(self, y: pd.Series, name_row: RowNamer) -> Strata:
        _plain_values(y.dropna().drop_duplicates(), name_row)  # refuses fractions
        return self._by_class(y)

    def _by_class(self, y: pd.Series) -> Strata:
        codes, texts = factorise(y)
        return Strata(codes, [key_of(text) for text in texts])

    def constant_label(self, label: float) -> str:
        return (
            f"The target has only one class, {str(self.classes[int(label)])!r}. There is no "
            "verdict, and the intervals were widened to allow for unseen classes."
        )

    def rare_rows(self, labels: Array) -> int:
        return int(self._counts(labels).min())

    def observed(self, labels: Array) -> Array:
        return np.asarray(labels[:, None] == np.arange(self.outputs))

    def intercept(self, rows: Rows) -> Array:
        """Return the link of the classes' shares, each with half a lightest row added."""
        counts = np.bincount(rows.labels.astype(np.intp), rows.weight, len(self.classes))
        return self.link(np.log(counts + 0.5 * rows.weight.min()))

    def intercept_prior_mean(self, rows: Rows) -> Array:
        """Return zeros: log odds have a scale of their own."""
        return np.zeros(self.outputs)

    def unit(self, labels: Array) -> float:
        return 2.0

    def mean_limits(self, rates: Array) -> tuple[float, float]:
        shares = self._counts(rates) / len(rates)
        least = float(np.clip(0.2 * shares[shares > 0].min(), 1e-4, 0.01))
        return least, 1 - least

    def raw_of(self, predictor: Any, X: Any) -> Array:
        return self.link(self.class_scores(predictor, X))

    def class_scores(self, predictor: Any, X: Any) -> Array:
        """Return a classifier's log probabilities up to a constant, (rows, these classes)."""
        known = as_text(self.classes)
        own = as_text(getattr(predictor, "classes_", ()))
        key = key_among(known, own)
        position = {key(name): i for i, name in enumerate(known)}
        if not own or not set(map(key, own)) <= position.keys():
            raise InputError(
                f"The first stage {type(predictor).__name__} must be a classifier of the classes "
                f"{listed(known)}, but its classes are {listed(own) or 'not known'}."
            )
        least = np.log(_LEAST_PROBABILITY)
        if hasattr(predictor, "predict_proba"):
            scores = _logs(predictor.predict_proba(X))
        elif hasattr(predictor, "decision_function"):
            scores = np.asarray(predictor.decision_function(X), dtype=float)
            # Three classes have three pairs, so the shape alone does not tell.
            if scores.ndim > 1 and (scores.shape[1] != len(own) or _scores_pairs(predictor)):
                raise InputError(
                    f"The first stage {type(predictor).__name__} scores pairs of classes, as "
                    'decision_function_shape="ovo" does, and a score for each class is needed. '
                    'Set decision_function_shape="ovr".'
                )
            scores = np.column_stack([-scores, scores]) / 2 if scores.ndim == 1 else scores
            least = scores.min(axis=1, keepdims=True)
        else:
            chosen = np.array(as_text(predictor.predict(X)))[:, None] == own
            scores = _logs(0.1 / len(own) + 0.9 * chosen)
        every = np.full((len(scores), len(known)), least)
        every[:, [position[key(name)] for name in own]] = scores
        return every

    def unsampled(self, rows: Rows, rate_of: dict[Key, float]) -> tuple[Rows, Array]:
        """Return the same rows, and the log rates: sampling by class moves only the intercept."""
        return rows, self.link(np.log([rate_of[key] for key in self.keys]))

    def restricted_to(self, rows: Rows) -> tuple[Outcome, Rows]:
        seen, labels = np.unique_inverse(rows.labels.astype(np.intp))
        if len(seen) in (1, len(self.classes)):
            return self, rows
        return outcome_for(self.task, self.classes[seen]), rows.with_labels(labels.astype(float))

    def label_mismatches(self, classes: Sequence[str], labels: Array) -> list[tuple[str, str]]:
        found = []
        theirs = set(map(key_of, classes))
        ours = as_text(self.classes)
        if theirs and (absent := [name for name in ours if key_of(name) not in theirs]):
            found.append(("classes", f"no class {listed(absent)} there."))
        seen = {key_of(ours[int(label)]) for label in np.unique(labels)}
        if len(seen) > 1 and (new := [name for name in classes if key_of(name) not in seen]):
            found.append(
                ("new classes", f"the class {listed(new)} is there, and in no target row.")
            )
        return found

    def places_of(self, theirs: Outcome) -> Array:
        """Return the position among these classes of each of theirs."""
        assert isinstance(theirs, Classes)
        key = key_among(as_text(self.classes))
        keys = list(map(key, as_text(self.classes)))
        return np.array([keys.index(key(text)) for text in as_text(theirs.classes)])

    def conversion(self, theirs: Outcome, rows: int, label_factor: float) -> Conversion:
        places = self.places_of(theirs)
        mixing = np.eye(self.outputs)[places]
        some = places if len(places) < self.outputs else None
        # A class that the site never saw is given half a row.
        offset = self.link(np.where(mixing.any(axis=0), 0.0, -np.log(2 * rows / len(places))))
        if len(places) == 2:  # a log odds is shared between its classes, at twice the curvature
            return Conversion((mixing[1:] - mixing[:1]) / 2, offset, 2.0, some)
        return Conversion(mixing, offset, 1.0, some)

    def prediction(self, raw: Array) -> Array:
        return self.loss.mean(raw)

    def decided(self, prediction: Array, threshold: float | None) -> Array:
        return np.asarray(self.classes[super().decided(prediction, threshold).argmax(axis=1)])

    def why_no_interval(self) -> str | None:
        return f"Intervals are given for two classes, and this model has {len(self.classes)}."

    def interval(self, raw: Array, variance: Array, noise: Noise) -> Array:
        raise InputError(self.why_no_interval())

    def table(self, prediction: Array, interval: Array | None = None) -> dict[str, Array]:
        titles = (f"probability_{name}" for name in self.classes)
        likeliest = self.decided(prediction, None)
        return {"prediction": likeliest, **dict(zip(titles, prediction.T, strict=True))}

    def explained(self, raw: Array) -> Array:
        """Return the weights of the likeliest class's log probability, less the mean of all."""
        if self.outputs == 1:
            return super().explained(raw)
        return np.eye(self.outputs)[raw.argmax(axis=1)] - 1 / self.outputs

    def explained_in_words(self, weights: Array) -> str:
        place = self.event if self.outputs == 1 else int(weights.argmax())
        return f"the odds of {self.class_name(place)!r}"

    def class_name(self, place: int) -> str:
        return as_text(self.classes)[place]

    def label_lines(self, raw_limits: tuple[float, float]) -> list[str]:
        return [f"Classes: {', '.join(map(repr, self.classes.tolist()))}"]

    def label_columns(self, rows: Rows) -> dict[str, Array]:
        return {"label": self.as_given(rows)}

    def briers(self, labels: Array, prediction: Array) -> Array:
        """Return each row's Brier score, from 0 to `worst_brier`."""
        misses = prediction - (labels[:, None] == np.arange(len(self.classes)))
        return np.asarray((misses**2).sum(axis=1) * self.worst_brier / 2)

    def row_losses(self, rows: Rows, raw: Array) -> dict[Measure, Array]:
        predicted = self.prediction(raw)
        return {
            LOG_LOSS: self.losses(rows, raw),
            BRIER: self.briers(rows.labels, predicted),
            ERROR_RATE: 1.0 * (self.decided(predicted, self.threshold) != self.as_given(rows)),
        }

    def measure(self, trial: Trial) -> dict[Measure, Estimate]:
        rows = trial.rows
        level = trial.confidence_level
        worst = self.worst_brier
        counts = self._counts(rows.labels)
        losses = self.row_losses(rows, trial.raw)
        rare = counts.min() < 2
        rarest = np.full(len(rows), counts.argmin())
        missed = rows.mean(self.loss.value(rarest, trial.raw)) if rare else None
        mean = partial(mean_loss, level=level, rows=rows, least_variation=self.least_variation)
        brier = mean(losses[BRIER], unseen_loss=worst if rare else None)
        return {
            LOG_LOSS: mean(losses[LOG_LOSS], unseen_loss=missed),
            BRIER: replace(brier, high=min(brier.high, worst)),
            ERROR_RATE: share_of_rows(losses[ERROR_RATE], level, rows),
        }

    def calibration(self, rows: Rows, prediction: Array) -> tuple[Array, Array]:
        return prediction.max(axis=1), prediction.argmax(axis=1) == rows.labels

    def calibrated(self, label: str, name: Callable[[Any], str]) -> str | None:
        return "of the likeliest class"

    def sum_of_terms(self, label: str) -> str:
        return "a score for each class, and the softmax of the scores gives the probabilities"

    def _counts(self, labels: Array) -> Array:
        """Return the number of rows of each class."""
        return np.bincount(labels.astype(np.intp), minlength=len(self.classes))


def _new_classes(offered: Array, seen: Array) -> Array:
    """Return the offered classes but those that are one of the seen in another case."""
    key = key_among(as_text(offered), as_text(seen))
    words = {key(one) for one in seen if isinstance(one, str)}
    return offered[[not (isinstance(one, str) and key(one) in words) for one in offered]]


def _scores_pairs(predictor: Any) -> bool:
    """Return whether a classifier's decision function is one-versus-one."""
    if hasattr(predictor, "best_estimator_"):
        return _scores_pairs(predictor.best_estimator_)
    if hasattr(predictor, "steps"):
        return _scores_pairs(predictor.steps[-1][1])
    return getattr(predictor, "decision_function_shape", None) == "ovo"


def _logs(probabilities: Any) -> Array:
    """Return log probabilities, kept finite."""
    return np.log(np.clip(np.asarray(probabilities), _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))


def _plain_values(known: pd.Series, name_row: RowNamer) -> Array:
    """Return labels with none missing, indexed by row, in their plainest type."""
    if isinstance(known.dtype, pd.CategoricalDtype):
        known = known.astype(object)
    values = pd.Series(known.to_numpy()).infer_objects().to_numpy()
    if values.dtype.kind in "fc":
        for odd in np.flatnonzero(~np.isfinite(values) | (values != np.round(values)))[:1]:
            raise InputError(
                f"Unknown label type: continuous. The label of {name_row(int(known.index[odd]))}"
                f" is {values[odd]}, which is no class. Use regression, or give classes as "
                "whole numbers or text."
            )
    return np.asarray(values)
