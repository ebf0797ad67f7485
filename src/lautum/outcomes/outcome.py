"""All that the rest of Lautum may ask of a kind of label."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from lautum.engine.evidence import log_evidence
from lautum.engine.losses import Loss
from lautum.features.columns import RowNamer
from lautum.outcomes.baseline import Baseline
from lautum.outcomes.intervals import Estimate
from lautum.outcomes.measures import Measure, Trial
from lautum.rows import Rows
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed
from lautum.support.names import Key


class Strata(NamedTuple):
    """The sorts of label that a sample of a large source must each hold enough of."""

    codes: Array  # each row's position in `keys`; -1 where there is no label
    keys: list[Key]

    def each(self, values: list[float], unlabelled: float) -> Array:
        return np.asarray(np.array([*values, unlabelled])[self.codes])


class Conversion(NamedTuple):
    """From another site's raw predictions to ours: theirs @ mixing + offset."""

    mixing: Array
    offset: Array
    curvature: float = 1.0  # ours, for each unit of theirs
    classes: Array | None = None  # the positions of theirs, where they lack some

    @property
    def changes_nothing(self) -> bool:
        return np.array_equal(self.mixing, np.eye(len(self.offset))) and not self.offset.any()


class Noise(NamedTuple):
    """What a model knows of how far labels fall from its predictions."""

    confidence_level: float
    dispersion: float
    quantile: float  # of the scaled left-out residuals


@dataclass(frozen=True, eq=False)
class Outcome(ABC):
    """A raw prediction has the shape (rows, outputs), and is on the link scale."""

    classes: Array | None = None  # as the user writes them
    event: int = -1  # of two classes, the place of the one that figures are about
    baseline: Baseline | None = None  # of an event in time
    threshold: float | None = None  # of two classes, the risk from which the event is predicted
    event_value: str | None = None  # the value that marks such an event, if the user named it

    task: ClassVar[str]
    loss: ClassVar[Loss]
    tree_objective: ClassVar[str]  # LightGBM's name for that loss
    row_weight: ClassVar[float] = 1.0  # makes it a negative log-likelihood at unit dispersion
    has_classes: ClassVar[bool] = False
    has_dispersion: ClassVar[bool] = False  # then labels have a scale, a range and a noise
    can_be_memorised: ClassVar[bool] = False  # then `dispersions` sets a floor under the noise
    has_units: ClassVar[bool] = False  # whether raw predictions are in the label's
    takes_exposure: ClassVar[bool] = False
    is_timed: ClassVar[bool] = False  # then each row has a time, and the outcome a baseline
    fewest_for_trees: ClassVar[int] = 0  # of `rare_rows`
    ordinary_distance: ClassVar[float] = 0.0  # a label this near the median is never wild

    measures: ClassVar[tuple[Measure, ...]]  # the first is the mean of `losses`
    shown: ClassVar[tuple[Measure, ...]]  # the same in reading order; the first two are drawn
    risk: ClassVar[Measure]  # in which strategies are shown
    risk_power: ClassVar[float] = 1.0  # from the first measure to that one
    raw_scale: ClassVar[str] = "the label's units"  # in words
    ratio: ClassVar[str | None] = None  # what a coefficient's exponential is called

    @classmethod
    def serves(cls, classes: Array | None) -> bool:
        return True

    @property
    def outputs(self) -> int:
        return 1

    # Labels.

    def about(self, positive: Any) -> "Outcome":
        """With the class that the user calls the event, if any."""
        if positive is not None:
            self.need_two_classes("pos_label (--positive)")
        return self

    def having_seen(self, y: pd.Series) -> "Outcome":
        """Return it ready to read other parts of the column that these labels come from."""
        return self

    @property
    def positive_class(self) -> Any:
        return None

    @property
    def predicts_likeliest(self) -> bool:
        """Whether the error rate is that of the likeliest class, and of no other threshold."""
        return self.threshold in (None, 0.5)

    def need_two_classes(self, what: str) -> None:
        if self.positive_class is None:
            has = "is no class" if self.classes is None else f"has {listed(self.classes.tolist())}"
            raise InputError(f"{what} is for two classes, and the label {has}. Leave it out.")

    def events(self, labels: Array) -> Array | None:
        """Whether each row has the event, where there is such a thing."""
        return None

    @abstractmethod
    def read(
        self, y: pd.Series, name_row: RowNamer, more_classes: Array | None = None
    ) -> tuple[Array, Array | None]:
        """The labels as numbers, NaN for a gap, and their classes if they have any."""

    @abstractmethod
    def as_given(self, rows: Rows) -> Array:
        """The labels for another library's model to learn, which knows of no offset."""

    @abstractmethod
    def strata(self, y: pd.Series, name_row: RowNamer) -> Strata: ...

    @abstractmethod
    def constant_label(self, label: float) -> str:
        """The warning for a target all of whose rows have this label."""

    def rare_rows(self, labels: Array) -> int:
        """How many rows carry most of what the labels tell."""
        return int(np.count_nonzero(labels))

    def observed(self, labels: Array) -> Array:
        """In the shape of `loss.mean`, whose estimate they are."""
        return labels[:, None]

    # Fitting.

    @abstractmethod
    def intercept(self, rows: Rows) -> Array:
        """The one that fits the labels beside the rows' offset."""

    @abstractmethod
    def unit(self, labels: Array) -> float:
        """A change in the raw prediction as large as one row's noise, at unit dispersion."""

    def least_dispersion(self, labels: Array) -> float:
        return 0.0

    def mean_limits(self, rates: Array) -> tuple[float, float]:
        """For a mean that was fitted by squared error, so that its link is finite."""
        return -np.inf, np.inf

    def least_squares_response(self, rows: Rows) -> Array | None:
        """Return (rows, outputs) whose conditional mean is `loss.mean`; None if there is none."""
        return self.observed(rows.rates).astype(float)

    def evidence(self, deviance: Array, log_det: Array, rows: Array) -> tuple[Array, Array]:
        """Return the log marginal likelihood of so many rows, and the likeliest 1 / dispersion."""
        return log_evidence(deviance, log_det), np.ones_like(deviance)

    def tamed(self, labels: Array, offset: Array) -> Array:
        """A start from which the solver cannot overflow."""
        return offset

    def tree_problem(self, labels: Array, start: Array) -> tuple[Array, Array, float]:
        """The labels and start that trees are fitted to, and what to multiply the trees by."""
        return labels, start, 1.0

    def dispersions(self, labels: Array, raw: Array, variance: Array) -> Array:
        """Each left-out row's estimate. `variance` is its raw prediction's, at unit dispersion."""
        raise NotImplementedError

    @abstractmethod
    def raw_of(self, predictor: Any, X: Any) -> Array:
        """A fitted scikit-learn predictor's outputs, on the link scale."""

    def on(self, baseline: Baseline | None) -> "Outcome":
        return self if baseline is None else replace(self, baseline=baseline)

    def placed(self, rows: Rows) -> Rows:
        """With the labels and offsets that its loss reads."""
        return rows if self.baseline is None else self.baseline.placed(rows)

    def shaped(self, rows: Rows, scores: Array, worth: Array, lent: Baseline | None) -> "Outcome":
        """With its baseline, if it has one, fitted to the target's rows."""
        return self

    def for_new_rows(self) -> "Outcome":
        """Without what it knows of single rows."""
        return self

    # Sources.

    def unsampled(self, rows: Rows, rate_of: dict[Key, float]) -> tuple[Rows, Array]:
        """For rows drawn at their strata's rates: rows to fit, and the excess in its intercept."""
        return rows, np.zeros(self.outputs)

    @abstractmethod
    def conversion(self, theirs: "Outcome", rows: int, label_factor: float) -> Conversion:
        """From a site of so many rows, whose labels are `label_factor` times ours."""

    # Predictions.

    def prediction(self, raw: Array) -> Array:
        """Expected labels, (rows,), or class probabilities, (rows, classes)."""
        return self.loss.mean(raw)[:, 0]

    def raw_limits(self, low: Array, high: Array, rows: Rows) -> tuple[Array, Array]:
        """From limits on the rates to limits on the raw prediction."""
        return low, high

    def clipped(self, raw: Array, rows: Rows) -> Array:
        """Return raw predictions held near the range of these rows' labels, if they have one."""
        return raw

    def decided(self, prediction: Array, threshold: float | None) -> Array:
        """What `predict` gives."""
        if threshold is not None:
            self.need_two_classes("threshold (--threshold)")
        return prediction

    def facing(self, raw: Array) -> Array:
        """Raw predictions or weights, turned to be about the event."""
        return raw

    def why_no_interval(self) -> str | None:
        return None

    @abstractmethod
    def interval(self, raw: Array, variance: Array, noise: Noise) -> Array:
        """(rows, 2). `variance` is the posterior's, of each raw prediction."""

    def residuals(self, labels: Array, raw: Array, dispersion: Array, variance: Array) -> Array:
        """Each over its predicted spread, for `Noise.quantile`; none if `interval` needs none."""
        return np.empty(0)

    def table(self, prediction: Array, interval: Array | None = None) -> dict[str, Array]:
        """The columns that show a prediction."""
        ends = {} if interval is None else {"low": interval[:, 0], "high": interval[:, 1]}
        return {"prediction": prediction, **ends}

    # Assessment.

    def losses(self, rows: Rows, raw: Array) -> Array:
        return self.loss.value(rows.labels, raw)

    def row_losses(self, rows: Rows, raw: Array) -> dict[Measure, Array]:
        """For each measure that is the mean of a loss."""
        return {self.measures[0]: self.losses(rows, raw)}

    def comparable_losses(self, rows: Rows, raw: Array) -> dict[Measure, Array]:
        """Return those of `row_losses` by which one site's rows inform another's estimate."""
        return self.row_losses(rows, raw)

    def site_figures(self, rows: Rows, raw: Array) -> dict[Measure, float]:
        """Of one site's rows: the measures that can be forecast for another site. NaN for none."""
        return {one: rows.mean(losses) for one, losses in self.row_losses(rows, raw).items()}

    def can_estimate(self, labels: Array) -> bool:
        return True

    @abstractmethod
    def measure(self, trial: Trial) -> dict[Measure, Estimate]:
        """Those of `measures` that the rows support."""

    def calibration(self, rows: Rows, prediction: Array) -> tuple[Array, Array]:
        """A number predicted for each row, and the one observed that it should average to."""
        return prediction, rows.labels

    def curves(self, rows: Rows, raw: Array) -> pd.DataFrame | None:
        """For an event in time: predicted and observed survival, in groups by risk."""
        return None

    def calibrated(self, label: str, name: Callable[[Any], str]) -> str | None:
        """Where that number is a probability, what it is of. `name` shortens a class."""
        return None

    def sum_of_terms(self, label: str) -> str:
        """What a linear model's terms add up to."""
        return "the prediction"
