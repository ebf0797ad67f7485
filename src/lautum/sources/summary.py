"""What a source sends in place of its rows."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lautum.features.columns import Column
from lautum.outcomes.baseline import Baseline
from lautum.sources.site import Statistics
from lautum.sources.sketch import Sketch
from lautum.support.arrays import Array

FEWEST_ROWS_BEHIND = 5  # a stored statistic


@dataclass(frozen=True)
class Coefficients:
    """A printed model. A term is a column's slope, or one of its codes."""

    intercept: float  # NaN if none was printed
    columns: Array  # each term's position among the columns
    codes: Array  # a level's position, MISSING, or NaN for a slope
    estimates: Array
    standard_errors: Array  # NaN where unknown
    fills: Array  # what a slope takes for a gap; NaN where unknown


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SourceSummary:
    """A source without its rows, for `fit(..., summaries=[...])`.

    Make one with `lautum.summarize` or `SourceSummary.from_coefficients`, or open one with
    `lautum.load`. Print it to read what it discloses.

    Attributes:
        name: what an assessment calls it.
        task: "regression", "classification", "count" or "survival".
        label: the name of what it predicts, if known.
        classes: their names, for classification.
        event: of two classes, the one that was named as the event, if any.
        rows: how many it stands for, if known.
        notes: what was withheld or pooled.

    The other fields are internal.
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
    baseline: Baseline | None = None  # of an event in time
    event: str | None = None
    sketch: Sketch | None = None

    @classmethod
    def from_coefficients(
        cls,
        coefficients: Any,
        *,
        task: str,
        standard_errors: Any = None,
        rows: int | None = None,
        label: str | None = None,
        classes: Sequence[Any] | None = None,
        baseline_survival: Mapping[float, float] | None = None,
        name: str | None = None,
    ) -> "SourceSummary":
        """A published linear, logistic, Poisson or Cox model as a source.

        Args:
            coefficients: from each term to its coefficient, in the data's own units, as a dict or
                a series. A term is "intercept", a column's name, or "column=level". Or a frame
                with the terms in its index or a `term` column, `estimate` (or `odds_ratio`,
                `rate_ratio` or `hazard_ratio`), and optionally `standard_error`. Or the table
                of lifelines, statsmodels, R or Stata, as a frame or as the text that it prints.
            task: "regression", "classification" (two classes), "count" or "survival".
            standard_errors: from each term to its coefficient's standard error, if known.
            rows: the size of the study, if known.
            label: the name of what the model predicts.
            classes: the two classes as your labels write them, the event second. By default
                0 and 1, or False and True.
            baseline_survival: for a Cox model, from one or more times to the survival of a subject
                whose terms add up to 0. Terms such as "baseline_survival(365)" say the same. If
                the model subtracts a mean score, give that as a negative intercept.
            name: what the assessment calls this source.
        """
        from lautum.sources.published.summary import published_summary

        return published_summary(
            coefficients, task, standard_errors, rows, label, classes, baseline_survival, name
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file for `lautum.load`, `lautum inspect` and `lautum fit --source`."""
        from lautum.storage.summaries import save_summary

        save_summary(self, path)

    def __getstate__(self) -> dict[str, Any]:
        from lautum.storage.summaries import as_saved

        return dict(vars(as_saved(self)))

    def __str__(self) -> str:
        from lautum.wording.summary import as_text

        return as_text(self)

    def __repr__(self) -> str:
        shown = ("name", "task", "label", "rows")
        return f"SourceSummary({', '.join(f'{key}={getattr(self, key)!r}' for key in shown)})"
