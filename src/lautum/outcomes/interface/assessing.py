"""How predictions are scored against labels."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
import pandas as pd

from lautum.features.columns import Column, as_text
from lautum.outcomes.interface.base import OutcomeBase
from lautum.outcomes.intervals import Estimate
from lautum.outcomes.measures import Measure, Trial
from lautum.rows import Rows
from lautum.support.arrays import Array


class Assessing(OutcomeBase):
    """The methods that give losses, measures and calibration."""

    def losses(self, rows: Rows, raw: Array) -> Array:
        """Return each row's loss, (rows,), whose mean is the first measure."""
        return self.loss.value(self.loss.read(rows.y), raw)

    def row_losses(self, rows: Rows, raw: Array) -> dict[Measure, Array]:
        """Return each row's loss, for each measure that is the mean of one."""
        return {self.measures[0]: self.losses(rows, raw)}

    def comparable_losses(self, rows: Rows, raw: Array) -> dict[Measure, Array]:
        """Return those of `row_losses` by which one site informs another; NaN for no loss."""
        return self.row_losses(rows, raw)

    def site_figures(self, rows: Rows, raw: Array) -> dict[Measure, float]:
        """Return one site's measures that can be forecast for another site; NaN if unknown."""
        return {one: rows.mean(losses) for one, losses in self.row_losses(rows, raw).items()}

    def about_each_cause(self) -> list[Self]:
        """Return it once for each competing cause that could be predicted; otherwise alone."""
        return [self]

    def stored_name(self, measure: Measure) -> str:
        """Return the name under which sources keep a figure: with its cause, if it is of one."""
        return measure.name

    def derived_figures(self, figures: dict[str, Estimate]) -> dict[str, Estimate]:
        """Return by name the measures that follow from the mean losses, such as a root."""
        first = vars(figures[self.measures[0].name]).values()
        return {self.risk.name: Estimate(*(end**self.risk_power for end in first))}

    @property
    def is_cut_short(self) -> bool:
        """Return whether its losses stop before the horizon, and so are not like other sites'."""
        return False

    def for_scoring(self, rows: Rows, until: float | None) -> Self:
        """Return it ready to score new rows: over time, no further than `until` or they go."""
        return self

    def can_estimate(self, labels: Array) -> bool:
        """Return whether these labels can show a model's error at all."""
        return True

    @abstractmethod
    def measure(self, trial: Trial) -> dict[Measure, Estimate]:
        """Return those of `measures` that the rows support."""

    def calibration(self, rows: Rows, prediction: Array) -> tuple[Array, Array]:
        """Return a number predicted for each row, and the observed one it should average to."""
        return prediction, rows.labels

    def concordance(self, rows: Rows, raw: Array) -> float:
        """Return the share of comparable pairs that are ranked rightly, for an event in time."""
        return math.nan

    def curves(self, rows: Rows, raw: Array) -> pd.DataFrame | None:
        """Return predicted and observed survival in groups by risk, for an event in time."""
        return None

    def status_and_risk(self, rows: Rows, raw: Array) -> tuple[Rows, Array] | None:
        """Return the rows labelled 1 for the event, and their risks; None with no event to act on.

        The weights allow for censoring, and are 0 where the status is unknown.
        """
        return None

    def proportional_hazards(
        self, rows: Rows, raw: Array, columns: Iterable[tuple[str, Array]]
    ) -> pd.DataFrame | None:
        """Return tests of that assumption, if it is made, given columns' names and terms."""
        return None

    def label_characteristics(self, rows: Rows, name: str) -> list[tuple[Column, Array]]:
        """Return the label as coded columns, for the table that describes each site's rows."""
        if self.classes is None:
            return [(Column(name, "number"), rows.labels)]
        return [(Column(name, "category", tuple(as_text(self.classes))), rows.labels)]

    def final_rows(self, rows: Rows) -> Array:
        """Return a mask of the rows whose labels are described: of a subject's spells, the last."""
        return np.ones(len(rows), dtype=bool)

    def calibrated(self, label: str, name: Callable[[Any], str]) -> str | None:
        """Return what `calibration` gives the probability of, if any. `name` shortens a class."""
        return None

    def sum_of_terms(self, label: str) -> str:
        """Return in words what a linear model's terms add up to."""
        return "the prediction"

    def label_columns(self, rows: Rows) -> dict[str, Array]:
        """Return the columns that show the labels beside their left-out predictions."""
        return {"label": rows.labels}

    def has_too_few_events(self, labels: Array) -> bool:
        """Return whether events are so few that the losses show nothing of their upper tail."""
        return self.rare_rows(labels) < 2

    def why_uninformative(self, labels: pd.Series | None, events: int | None) -> str | None:
        """Return in a few words why a site's left-out labels can judge no model, if they cannot."""
        if labels is not None and labels.nunique() == 1:
            return "all its labels are the same"
        return None
