"""All that the rest of Lautum may ask of a kind of label."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from lautum.engine.evidence import log_evidence
from lautum.engine.losses import Loss
from lautum.features.columns import RowNamer, as_text
from lautum.outcomes.baseline import Baseline
from lautum.outcomes.intervals import Estimate
from lautum.outcomes.measures import Measure, Trial
from lautum.outcomes.tasks import Task, task_named
from lautum.rows import RESPONSE, Labels, Rows
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed
from lautum.support.findings import Finding
from lautum.support.names import Key, NameIndex

# Fits a linear model of the rows under an outcome, and returns each row's raw prediction.
LinearScores = Callable[["Outcome", Rows], Array]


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
    # Any others that are fitted beside the weights, such as cut points. A model saves them.
    parameters: Mapping[str, Array] = field(default_factory=dict)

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
    ordinary_distance: ClassVar[float] = 0.0  # a label this near the median is never an outlier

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

    @property
    def declared(self) -> Task:
        """Return its entry in the list of tasks, which declares its label columns."""
        return task_named(self.task)

    def split(self, y: Any) -> Labels:
        """Return the user's `y` as the declared columns, each in the container that it came in.

        Several columns come as a frame or a structured array with their names, or as a list of
        the names that they have in a table.
        """
        names = self.declared.column_names
        if y is None or len(names) == 1:
            return Labels(dict.fromkeys(names, y))
        if isinstance(y, list | tuple) and [type(one) for one in y] == [str] * len(names):
            return Labels(dict(zip(names, y, strict=True)))
        y = y.to_pandas() if hasattr(y, "to_pandas") else y
        fields = getattr(getattr(y, "dtype", None), "names", None) or ()
        given = list(map(str, getattr(y, "columns", fields)))
        found = [NameIndex(given).get(name) for name in names]
        if None in found or len(given) > len(names):
            raise InputError(f"y must be a frame with only the columns {listed(names)}.")
        return Labels({name: y[column] for name, column in zip(names, found, strict=True)})

    def coded(self, first: Array, y: Labels, name_row: RowNamer) -> Labels:
        """Return all the label's columns as checked numbers, with `RESPONSE` first.

        `first` is what `read` made of the first column of `y`. A row where it is NaN is not used,
        and so is not checked.
        """
        return Labels({RESPONSE: first})

    def offset(self, exposure: pd.Series, used: Array, name_row: RowNamer) -> Array:
        """Return what an exposure adds to each raw prediction. Only `used` rows are checked."""
        raise InputError(
            "An exposure is for counts only. Use loss='poisson' (--task count), or leave it out."
        )

    def for_reading(self, positive: Any) -> "Outcome":
        """Return it ready to read labels, given the value that the user calls the event."""
        return self

    def reading_notes(self, y: pd.Series) -> list[Finding]:
        """Return notes on how `read` took the words in the first column."""
        return []

    def read_part(self, y: pd.Series, name_row: RowNamer) -> Array:
        """Return part of the first column as numbers, coded alike in all parts; NaN if unknown."""
        return self.read(y, name_row)[0]

    def about(self, positive: Any) -> "Outcome":
        """Return it with the class that the user calls the event, if any."""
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
        """Return whether the error rate is that of the likeliest class, at no other threshold."""
        return self.threshold in (None, 0.5)

    def need_two_classes(self, what: str) -> None:
        if self.positive_class is None:
            has = "is no class" if self.classes is None else f"has {listed(self.classes.tolist())}"
            raise InputError(f"{what} is for two classes, and the label {has}. Leave it out.")

    def events(self, labels: Array) -> Array | None:
        """Return whether each row has the event, where there is such a thing."""
        return None

    @abstractmethod
    def read(
        self, y: pd.Series, name_row: RowNamer, more_classes: Array | None = None
    ) -> tuple[Array, Array | None]:
        """Return the first column as numbers, NaN where missing, and its classes if it has any."""

    @abstractmethod
    def as_given(self, rows: Rows) -> Array:
        """Return the labels for another library's model to learn, which knows of no offset."""

    @abstractmethod
    def strata(self, y: pd.Series, name_row: RowNamer) -> Strata: ...

    @abstractmethod
    def constant_label(self, label: float) -> str:
        """Return the warning for a target all of whose rows have this label."""

    def rare_rows(self, labels: Array) -> int:
        """Return how many rows carry most of what the labels tell."""
        return int(np.count_nonzero(labels))

    def observed(self, labels: Array) -> Array:
        """Return the labels in the shape of `loss.mean`, whose estimate they are."""
        return labels[:, None]

    # Fitting.

    @abstractmethod
    def intercept(self, rows: Rows) -> Array:
        """Return the intercept that fits the labels beside the rows' offset."""

    @abstractmethod
    def unit(self, labels: Array) -> float:
        """Return a change in raw prediction as large as one row's noise, at unit dispersion."""

    def least_dispersion(self, labels: Array) -> float:
        return 0.0

    def mean_limits(self, rates: Array) -> tuple[float, float]:
        """Return limits for a mean that was fitted by squared error, so that its link is finite."""
        return -np.inf, np.inf

    def least_squares_response(self, rows: Rows) -> Array | None:
        """Return (rows, outputs) whose conditional mean is `loss.mean`; None if there is none."""
        return self.observed(rows.rates).astype(float)

    def evidence(self, deviance: Array, log_det: Array, rows: Array) -> tuple[Array, Array]:
        """Return the log marginal likelihood of so many rows, and the likeliest 1 / dispersion."""
        return log_evidence(deviance, log_det), np.ones_like(deviance)

    def tamed(self, labels: Array, offset: Array) -> Array:
        """Return a start from which the solver cannot overflow."""
        return offset

    def tree_problem(self, labels: Array, start: Array) -> tuple[Array, Array, float]:
        """Return the labels and start to fit trees to, and what to multiply the trees by."""
        return labels, start, 1.0

    def dispersions(self, labels: Array, raw: Array, variance: Array) -> Array:
        """Return each left-out row's estimate. `variance` is that of `raw`, at unit dispersion."""
        raise NotImplementedError

    @abstractmethod
    def raw_of(self, predictor: Any, X: Any) -> Array:
        """Return a fitted scikit-learn predictor's outputs, on the link scale."""

    @property
    def parameter_shapes(self) -> dict[str, tuple[int | None, ...]]:
        """Return the shape that each of `parameters` has in a saved model; None is any length."""
        return {}

    def on(self, baseline: Baseline | None) -> "Outcome":
        return self if baseline is None else replace(self, baseline=baseline)

    def placed(self, rows: Rows) -> Rows:
        """Return the rows with the labels and offsets that its loss reads."""
        return rows if self.baseline is None else self.baseline.placed(rows)

    def shaped(self, rows: Rows, scores: Array, worth: Array, lent: Baseline | None) -> "Outcome":
        """Return it with its baseline, if it has one, fitted to the target's rows."""
        return self

    def for_new_rows(self) -> "Outcome":
        """Return it without what it knows of single rows."""
        return self

    # Sources.

    def fitted_to_sources(
        self, rows: Rows, features: Callable[[Array], Array], scores: LinearScores
    ) -> "Outcome":
        """Return it with its extra parameters, such as a baseline hazard, fitted to source rows.

        `features` makes a linear model's features from the rows' inputs.
        """
        return self

    def magnitudes(self, rows: Rows) -> Array:
        """Return the sizes by which a few labels could dominate a sum; zeros if they cannot."""
        return np.zeros(len(rows))

    def ranged_labels(self, rows: Rows) -> Array:
        """Return the values whose range and spread a summary records; one NaN for none."""
        return np.full(1, np.nan)

    def disclosed(self, labels: Array) -> Array:
        """Return what a summary must not reveal of each label: five rows must differ in it."""
        return labels

    def in_rare_class(self, labels: Array, fewest: int) -> Array:
        """Return a mask of the rows whose class has fewer than `fewest` rows."""
        return np.zeros(len(labels), dtype=bool)

    def unsampled(self, rows: Rows, rate_of: dict[Key, float]) -> tuple[Rows, Array]:
        """Return rows to fit in place of a stratified sample, and the excess in the intercept."""
        return rows, np.zeros(self.outputs)

    @abstractmethod
    def conversion(self, theirs: "Outcome", rows: int, label_factor: float) -> Conversion:
        """Return the map from a site of so many rows, with labels `label_factor` times ours."""

    # Predictions.

    def prediction(self, raw: Array) -> Array:
        """Return expected labels, (rows,), or class probabilities, (rows, classes)."""
        return self.loss.mean(raw)[:, 0]

    def raw_limits(self, low: Array, high: Array, rows: Rows) -> tuple[Array, Array]:
        """Return limits on the raw prediction, from limits on the rates."""
        return low, high

    def clipped(self, raw: Array, rows: Rows) -> Array:
        """Return raw predictions held near the range of these rows' labels, if they have one."""
        return raw

    def decided(self, prediction: Array, threshold: float | None) -> Array:
        """Return what `predict` gives."""
        if threshold is not None:
            self.need_two_classes("threshold (--threshold)")
        return prediction

    def facing(self, raw: Array) -> Array:
        """Return raw predictions or weights, turned to be about the event."""
        return raw

    def with_text_classes(self) -> tuple["Outcome", dict[str, Any]]:
        """Return it with any classes as a file would hold them (1, not 1.0), and the way back."""
        if self.classes is None:
            return self, {}
        back = dict(zip(as_text(self.classes), self.classes.tolist(), strict=True))
        return replace(self, classes=np.array(list(back), dtype=object)), back

    def prediction_notes(self, threshold: float | None) -> list[Finding]:
        """Return what the reader of a table of predictions must be told of their meaning."""
        return []

    def interval_warnings(self, why_none: str) -> list[Finding]:
        """Return the warnings for a table of predictions that lacks intervals, for that reason."""
        return []

    def why_no_interval(self) -> str | None:
        return None

    @abstractmethod
    def interval(self, raw: Array, variance: Array, noise: Noise) -> Array:
        """Return its ends, (rows, 2). `variance` is the posterior's, of each raw prediction."""

    def residuals(self, labels: Array, raw: Array, dispersion: Array, variance: Array) -> Array:
        """Return each residual over its predicted spread; none if `interval` needs no quantile."""
        return np.empty(0)

    def table(self, prediction: Array, interval: Array | None = None) -> dict[str, Array]:
        """Return the columns that show a prediction."""
        ends = {} if interval is None else {"low": interval[:, 0], "high": interval[:, 1]}
        return {"prediction": prediction, **ends}

    # Assessment.

    def losses(self, rows: Rows, raw: Array) -> Array:
        return self.loss.value(self.loss.read(rows.y), raw)

    def row_losses(self, rows: Rows, raw: Array) -> dict[Measure, Array]:
        """Return each row's loss, for each measure that is the mean of one."""
        return {self.measures[0]: self.losses(rows, raw)}

    def comparable_losses(self, rows: Rows, raw: Array) -> dict[Measure, Array]:
        """Return those of `row_losses` by which one site's rows inform another's estimate."""
        return self.row_losses(rows, raw)

    def site_figures(self, rows: Rows, raw: Array) -> dict[Measure, float]:
        """Return one site's measures that can be forecast for another site; NaN if unknown."""
        return {one: rows.mean(losses) for one, losses in self.row_losses(rows, raw).items()}

    def can_estimate(self, labels: Array) -> bool:
        return True

    @abstractmethod
    def measure(self, trial: Trial) -> dict[Measure, Estimate]:
        """Return those of `measures` that the rows support."""

    def calibration(self, rows: Rows, prediction: Array) -> tuple[Array, Array]:
        """Return a number predicted for each row, and the observed one it should average to."""
        return prediction, rows.labels

    def curves(self, rows: Rows, raw: Array) -> pd.DataFrame | None:
        """Return predicted and observed survival in groups by risk, for an event in time."""
        return None

    def calibrated(self, label: str, name: Callable[[Any], str]) -> str | None:
        """Return what `calibration` gives the probability of, if any. `name` shortens a class."""
        return None

    def sum_of_terms(self, label: str) -> str:
        """Return in words what a linear model's terms add up to."""
        return "the prediction"


def outcome_for(
    task: Any, classes: Array | Sequence[Any] | None = None, positive: Any = None
) -> Outcome:
    """Return the task's outcome for those classes. Before they are known, it only reads labels."""
    if classes is not None and not isinstance(classes, np.ndarray):
        classes = np.fromiter(classes, dtype=object, count=len(classes))
    kinds: list[type[Outcome]] = list(map(resolve_name, task_named(task).outcomes))
    return next(kind for kind in kinds if kind.serves(classes))(classes).about(positive)
