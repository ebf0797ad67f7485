"""All that the rest of Lautum may ask of a kind of label."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lautum.features.columns import RowNamer, as_text
from lautum.outcomes.baseline import Baseline
from lautum.outcomes.interface.assessing import Assessing
from lautum.outcomes.interface.fitting import Fitting
from lautum.outcomes.interface.predicting import Predicting
from lautum.outcomes.interface.reading import Reading
from lautum.outcomes.tasks import task_named
from lautum.rows import Rows
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.support.names import Key, key_of

# Fits a model of the rows under an outcome, and returns its raw predictions without the offset.
FitScores = Callable[["Outcome", Rows], Array]


class Strata(NamedTuple):
    """The sorts of label that a sample of a large source must each hold enough of."""

    codes: Array  # each row's position in `keys`; -1 where there is no label
    keys: list[Key]

    def each(self, values: list[float], unlabelled: float) -> Array:
        """Return for each row its stratum's value, or `unlabelled`."""
        return np.asarray(np.array([*values, unlabelled])[self.codes])


class Conversion(NamedTuple):
    """From another site's raw predictions to ours: theirs @ mixing + offset."""

    mixing: Array
    offset: Array
    curvature: float = 1.0  # ours, for each unit of theirs
    classes: Array | None = None  # the positions of theirs, where they lack some

    @property
    def changes_nothing(self) -> bool:
        """Return whether it is the identity."""
        return np.array_equal(self.mixing, np.eye(len(self.offset))) and not self.offset.any()


class Outcome(Reading, Fitting, Predicting, Assessing):
    """A kind of label. Its other jobs are in `interface/`; here are those that join sites."""

    def with_classes(self, classes: Array | Sequence[Any] | None) -> "Outcome":
        """Return its task's outcome for those classes, which still reads labels as it does."""
        found = outcome_for(self.task, classes, family=self.family)
        return replace(found, censored_value=self.censored_value)

    def suited_to(self, labels: Array, families: Sequence[str | None] = ()) -> "Outcome":
        """Return the family of its task that suits these labels, and summaries of `families`."""
        return self

    def alternative(self, labels: Array) -> "Outcome | None":
        """Return an outcome that may suit these labels better, if any. Some of them may be NaN."""
        return None

    def calibration_of_raw(self, rows: Rows, raw: Array) -> tuple[Array, Array]:
        """Return `calibration`, given raw predictions. Only the means of all these rows hold."""
        return self.calibration(rows, self.row_predictions(rows, raw))

    # Extra parameters, such as a baseline hazard or cut points.

    @property
    def parameter_shapes(self) -> dict[str, tuple[int | None, ...]]:
        """Return the shape that each of `parameters` has in a saved model; None is any length."""
        return {}

    def suits_parameters(self) -> bool:
        """Return whether a fit could have given its `parameters`, whose shapes are right."""
        return True

    def with_parameters(self, parameters: Mapping[str, Array]) -> "Outcome":
        """Return it with those `parameters`."""
        return replace(self, parameters=parameters)

    def borrowing(self, theirs: "Outcome", rows: int) -> "Outcome":
        """Return it with the `parameters` of a source of so many rows, unless it has another's."""
        return self

    def borrowing_from_model(self, predictor: Any, X: Any) -> "Outcome":
        """Return it with the `parameters` that go with a user's predictor's `raw_of`."""
        return self

    def unborrowed(self) -> "Outcome":
        """Return it ready to fit `parameters` that owe nothing to the sources."""
        return self

    def started(self, rows: Rows) -> "Outcome":
        """Return it with the extra parameters that need only the labels, some of which are NaN."""
        return self

    def on(self, baseline: Baseline | None) -> "Outcome":
        """Return it with that baseline; unchanged for None."""
        return self if baseline is None else replace(self, baseline=baseline)

    def placed(self, rows: Rows) -> Rows:
        """Return the rows with the labels and offsets that its loss reads."""
        return rows

    def fitted_given(
        self, rows: Rows, scores: Array, worth: Array, borrowed: Baseline | None
    ) -> "Outcome":
        """Return it with its extra parameters fitted to the target, at fixed raw `scores`.

        Those are (rows, outputs), without the offset.
        """
        return self

    def for_new_rows(self) -> "Outcome":
        """Return it without what it knows of single rows."""
        return self

    def fitted_to_target(
        self, rows: Rows, worth: Array, borrowed: Baseline | None, scores: FitScores
    ) -> "Outcome":
        """Return it with its extra parameters fitted to the target, in turn with the weights.

        `scores` gives a pilot model's left-out raw predictions, without the offset. `worth` weights
        the rows, and `borrowed` is the sources' baseline.
        """
        return self

    def with_parameters_of(self, other: "Outcome") -> "Outcome":
        """Return it with the other's extra parameters."""
        return replace(self, parameters=other.parameters).on(other.baseline)

    # Sources.

    @abstractmethod
    def strata(self, y: pd.Series, name_row: RowNamer) -> Strata:
        """Return the stratum of each label, for sampling a large source."""

    def for_summary(self, y: pd.Series) -> "Outcome":
        """Return it ready to read the source of which `y` is a sample."""
        return self.having_seen(y)

    def without_rare_causes(self, labels: Array, fewest: int) -> "Outcome":
        """Return it reading as censoring each cause that has fewer events, but the commonest."""
        return self

    def borrowed_baseline(self, offered: Sequence[Baseline | None]) -> Baseline | None:
        """Return the first of the sources' baselines that there is, up to this horizon."""
        return None

    def restricted_to(self, rows: Rows) -> tuple["Outcome", Rows]:
        """Return it and the rows with only the classes that they have, if at least two."""
        return self, rows

    def label_mismatches(self, classes: Sequence[str], labels: Array) -> list[tuple[str, str]]:
        """Return the kind and text of each warning on a source's classes beside the target's."""
        return []

    def as_coded_among(self, classes: Sequence[str], rows: Rows) -> Rows:
        """Return the rows with their classes numbered as another site's are; -1 if it lacks one."""
        places = {key_of(name): i for i, name in enumerate(classes)}
        theirs = np.array(
            [places.get(key_of(one), -1.0) for one in as_text(self.class_names or ())]
        )
        return rows.with_labels(theirs[rows.labels.astype(np.intp)].astype(float))

    def identifying_labels(self, rows: Rows) -> Array:
        """Return the part of each label that is the same in every fit, to recognise its row by."""
        return rows.labels

    def fitted_to_sources(
        self, rows: Rows, features: Callable[[Array], Array], scores: FitScores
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


def outcome_for(
    task: Any,
    classes: Array | Sequence[Any] | None = None,
    positive: Any = None,
    *,
    family: str | None = None,
) -> Outcome:
    """Return the task's outcome for those classes. Before they are known, it only reads labels.

    Without a `family`, it is the one that reads every label of the task.
    """
    if classes is not None and not isinstance(classes, np.ndarray):
        classes = np.fromiter(classes, dtype=object, count=len(classes))
    kinds = [kind for kind in kinds_of(task) if family in (None, kind.family)]
    if not kinds:
        raise InputError(f"The task {task} has no family {family!r}.")
    return next(kind for kind in kinds if kind.serves(classes))(classes).about(positive)


def kinds_of(task: Any) -> list[type[Outcome]]:
    """Return the classes of the task's outcomes."""
    return list(map(resolve_name, task_named(task).outcomes))
