"""What a source sends in place of its rows."""

from dataclasses import dataclass, field, replace
from typing import Self

from lautum.features.columns import Column
from lautum.outcomes import Outcome, outcome_for
from lautum.outcomes.baseline import Baseline
from lautum.sources.site import Statistics
from lautum.sources.sketch import Sketch
from lautum.support.arrays import Array


@dataclass(frozen=True)
class Coefficients:
    """A published model. Each array has an entry per term: a column's slope, or a category."""

    intercept: float  # NaN if none was published
    columns: Array  # each term's position among the columns
    codes: Array  # a category's position, MISSING, or NaN for a slope
    estimates: Array
    standard_errors: Array  # NaN where unknown
    fills: Array  # what a slope takes for a missing value; NaN where unknown


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SourceSummary:
    """A source without its rows: its columns, and its statistics or its published coefficients.

    Users get its subclass in `api/results.py`, which prints and saves, and which describes the
    public fields.
    """

    name: str | None
    task: str
    label: str | None
    classes: tuple[str, ...] | None
    rows: int | None
    notes: tuple[str, ...]
    columns: tuple[Column, ...]
    named: bool  # false for an array, whose columns can only be matched by position
    has_exposure: bool | None
    content: Statistics | Coefficients | None  # None where too few rows allow no statistic
    family: str | None = None  # of the loss, where the task has several
    baseline: Baseline | None = None  # of an event in time
    parameters: dict[str, Array] = field(default_factory=dict)  # of its outcome
    event: str | None = None
    sketch: Sketch | None = None
    leaks: tuple[int, ...] = ()  # positions of the columns that all but gave its label away
    zones: dict[str, str] = field(default_factory=dict)  # of its times, by the column's name

    def without_sketches(self) -> Self:
        """Return a copy that no fit can recognise as holding its target's rows."""
        return replace(self, sketch=None)

    def __repr__(self) -> str:
        shown = ("name", "task", "label", "rows")
        return f"SourceSummary({', '.join(f'{key}={getattr(self, key)!r}' for key in shown)})"


def outcome_of_summary(summary: SourceSummary) -> Outcome:
    """Return the outcome that its statistics are of, with any extra parameters."""
    outcome = outcome_for(summary.task, summary.classes, family=summary.family)
    return outcome.with_parameters(summary.parameters).on(summary.baseline)
