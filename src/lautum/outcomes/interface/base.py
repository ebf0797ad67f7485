"""The fields and declarations that every job of an outcome reads."""

from abc import ABC
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from lautum.engine.losses import Loss
from lautum.features.trees import Objective
from lautum.outcomes.baseline import Baseline
from lautum.outcomes.link_scale import LinkScale
from lautum.outcomes.measures import Measure
from lautum.outcomes.noise import FixedDispersion, NoiseModel
from lautum.outcomes.tasks import Task, task_named
from lautum.outcomes.wording import Wording
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed


@dataclass(frozen=True, eq=False)
class OutcomeBase(ABC):
    """What an outcome holds and declares.

    A raw prediction has the shape (rows, outputs), and is on the link scale.
    """

    classes: Array | None = None  # as the user writes them
    event: int = -1  # of two classes or of causes, the place of the one that figures are about
    baseline: Baseline | None = None  # of an event in time
    threshold: float | None = None  # of two classes, the risk from which the event is predicted
    event_value: str | None = None  # the value that marks such an event, if the user named it
    censored_value: str | None = None  # and the one that marks none
    # Any others that are fitted beside the weights, such as cut points. A model saves them.
    parameters: Mapping[str, Array] = field(default_factory=dict)

    task: ClassVar[str]
    family: ClassVar[str | None] = None  # which of several its task has, as `loss=` names it
    loss: ClassVar[Loss]
    tree_objective: ClassVar[str | Objective]  # LightGBM's name for that loss, or our own
    row_weight: ClassVar[float] = 1.0  # makes it a negative log-likelihood at unit dispersion
    noise_model: ClassVar[NoiseModel] = FixedDispersion()
    link_scale: ClassVar[LinkScale] = LinkScale()
    wording: ClassVar[Wording] = Wording()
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
        """Return whether this is its task's kind for a label with those classes."""
        return True

    @property
    def outputs(self) -> int:
        """Return the number of columns of a raw prediction."""
        return 1

    @property
    def declared(self) -> Task:
        """Return its entry in the list of tasks, which declares its label columns."""
        return task_named(self.task)

    @property
    def positive_class(self) -> Any:
        """Return the class that is the event, or None unless there are two classes."""
        return None

    @property
    def cause(self) -> Any:
        """Return the competing cause whose risk is predicted, if there are any."""
        return None

    @property
    def predicts_likeliest(self) -> bool:
        """Return whether the error rate is that of the likeliest class, at no other threshold."""
        return self.threshold in (None, 0.5)

    def need_two_classes(self, what: str) -> None:
        """Refuse the option `what` unless there are two classes."""
        if self.positive_class is None:
            has = "is no class" if self.classes is None else f"has {listed(self.classes.tolist())}"
            raise InputError(f"{what} is for two classes, and the label {has}. Leave it out.")

    @property
    def class_names(self) -> tuple[Any, ...] | None:
        """Return the classes as plain values, or None if it has none."""
        return None if self.classes is None else tuple(self.classes.tolist())

    @property
    def free_outputs(self) -> int:
        """Return how many outputs can move apart: a shift of all the classes changes nothing."""
        return self.outputs - self.loss.is_softmax

    @property
    def class_list(self) -> list[Any] | None:
        """Return `class_names` as the list that an assessment holds."""
        return None if self.classes is None else list(self.classes.tolist())

    @property
    def scale_names(self) -> list[str]:
        """Return the names of the values 1, 2... that `calibration` gives, if they have any."""
        return []

    @property
    def label_in_words(self) -> str:
        """Return what is predicted, such as "a number" or "one of 3 classes"."""
        return self.wording.label.format(classes=len(self.class_names or ()))

    @property
    def horizon(self) -> float | None:
        """Return the time by which an event's risk is predicted, if there is one."""
        return self.baseline.horizon if self.baseline else None

    def events(self, labels: Array) -> Array | None:
        """Return whether each row has the event, where there is such a thing."""
        return None

    def rare_rows(self, labels: Array) -> int:
        """Return how many rows carry most of what the labels tell."""
        return int(np.count_nonzero(labels))

    def observed(self, labels: Array) -> Array:
        """Return the labels in the shape of `loss.mean`, whose estimate they are."""
        return labels[:, None]
