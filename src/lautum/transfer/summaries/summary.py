"""What a source sends in place of its rows."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lautum.features.columns import Column
from lautum.features.encoder import Encoder
from lautum.support.arrays import Array
from lautum.support.names import fold
from lautum.transfer.moments import Moments
from lautum.transfer.tasks import TaskName
from lautum.transfer.trees import Trees

FEWEST_ROWS_BEHIND = 5  # a stored statistic
_TRUTHS = {"false": 0.0, "true": 1.0}

Key = float | str


def key_of(text: str) -> Key:
    """The form in which one class or category is equal at every site: 1, "1.0" and True are."""
    folded = fold(text)
    try:
        number = float(_TRUTHS.get(folded, folded))
    except ValueError:
        return folded
    # Codes such as 007, 1_2, 2e1 and 250.10 are not the numbers that Python would read.
    plain = math.isfinite(number) and folded in (repr(number), repr(number).removesuffix(".0"))
    return number if plain or folded in _TRUTHS else folded


def in_order(key: Key) -> tuple[bool, Key]:
    return isinstance(key, str), key


@dataclass(frozen=True)
class TreeStage:
    """A first stage: linear_share x the linear model + intercept + the sum of the trees."""

    linear_share: float
    intercept: Array  # (outputs,)
    trees: tuple[Trees, ...]


@dataclass(frozen=True)
class Statistics:
    """A source's loss about its own mode, in its own features."""

    encoder: Encoder
    moments: Moments
    penalty: float  # the ridge at which that mode was found
    constants: Array  # for each column with one value, that value or code; otherwise NaN
    value_range: tuple[Array, Array]  # of each column
    label_range: tuple[float, float]  # for counts, of the rate
    label_spread: tuple[float, float]  # its mean and standard deviation, which show its units
    stage: TreeStage | None


@dataclass(frozen=True)
class Coefficients:
    """A printed model. A term is a column's slope, or one of its codes."""

    intercept: float  # NaN if none was printed
    columns: Array  # each term's position among the columns
    codes: Array  # a level's position, GAP, or NaN for a slope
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
        task: "regression", "classification" or "count".
        label: the name of what it predicts, if known.
        classes: their names, for classification.
        rows: how many it stands for, if known.
        notes: what was withheld or pooled.

    The other fields are internal.
    """

    name: str | None
    task: TaskName
    label: str | None
    classes: tuple[str, ...] | None
    rows: int | None
    notes: tuple[str, ...]
    columns: tuple[Column, ...]
    named: bool  # false for an array, whose columns can only be matched by position
    has_exposure: bool | None
    content: Statistics | Coefficients | None  # None where too few rows allow no statistic

    @classmethod
    def from_coefficients(
        cls,
        coefficients: Any,
        *,
        task: TaskName,
        standard_errors: Any = None,
        rows: int | None = None,
        label: str | None = None,
        classes: Sequence[Any] | None = None,
        name: str | None = None,
    ) -> "SourceSummary":
        """A published linear, logistic or Poisson model as a source.

        Args:
            coefficients: from each term to its coefficient, in the data's own units, as a dict or
                a series. A term is "intercept", a column's name, or "column=level". Or a frame
                with the terms in its index or a `term` column, `estimate` (or `odds_ratio`, or
                `rate_ratio`), and optionally `standard_error`.
            task: "regression", "classification" (two classes) or "count".
            standard_errors: from each term to its coefficient's standard error, if known.
            rows: the size of the study, if known.
            label: the name of what the model predicts.
            classes: the two classes as your labels write them, the event second. By default
                0 and 1, or False and True.
            name: what the assessment calls this source.
        """
        from lautum.transfer.summaries.published import published_summary

        return published_summary(coefficients, task, standard_errors, rows, label, classes, name)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file for `lautum.load`, `lautum inspect` and `lautum fit --source`."""
        from lautum.storage import save_summary

        save_summary(self, path)

    def __str__(self) -> str:
        from lautum.transfer.summaries.description import as_text

        return as_text(self)

    def __repr__(self) -> str:
        shown = ("name", "task", "label", "rows")
        return f"SourceSummary({', '.join(f'{key}={getattr(self, key)!r}' for key in shown)})"
