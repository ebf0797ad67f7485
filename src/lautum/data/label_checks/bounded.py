"""The checks that suit any label, and the steps at which a kind of label may add its own."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from lautum.data.class_codes import Summarized
from lautum.data.dataset import Dataset
from lautum.data.detectors.drift import chance_of_drift
from lautum.data.detectors.leaks import leaking_columns
from lautum.data.horizon import SourceBaseline
from lautum.data.missing_codes import LabelCodes
from lautum.features.columns import Column, RowNamer
from lautum.outcomes import Outcome
from lautum.rows import Labels, Rows
from lautum.support.arrays import Array
from lautum.support.errors import listed
from lautum.support.findings import Finding
from lautum.support.names import Key


class SourceSample(NamedTuple):
    """What the first pass over a source shows of its labels."""

    labels: pd.Series  # the sample's first label column, as it came
    rows: Callable[[Outcome], Rows]  # codes the sample's labels
    counts: Counter[Key]  # of the whole source's rows, by stratum
    fewest: int  # rows that a summary needs behind any figure


class UsableLabels(NamedTuple):
    """Which of a source's labels go into its summary."""

    outcome: Outcome  # reads them, and makes any that it does not know NaN
    usual: tuple[float, float] = (-np.inf, np.inf)  # a label outside this range is an outlier
    warnings: Sequence[Finding] = ()


@dataclass(frozen=True)
class LabelChecks:
    """The checks for a label that has no units and cannot be an outlier, such as a proportion."""

    outcome: Outcome
    unordered: ClassVar[bool] = False  # whether the labels are codes, whose sizes mean nothing

    def missing_codes(self, labels: pd.Series, name_row: RowNamer) -> LabelCodes:
        """Return the missing-value codes, such as -999, in the first label column."""
        return LabelCodes([], np.zeros(len(labels), dtype=bool), [])

    def more_classes(self, offered: Callable[[], Array | None]) -> Array | None:
        """Return those of a first stage's classes that the labels are to be coded among."""
        return None

    def refuse_unused_columns(self, table: pd.DataFrame, y: Labels) -> None:
        """Raise if a column that the fit will not see changes what the labels mean."""

    def refuse_rows(self, frame: pd.DataFrame, rows: Rows, kept: Collection[str] = ()) -> None:
        """Raise if the rows are of a design that is not modelled. Positions are in `frame`."""

    def refuse_groups(self, rows: Rows, name_row: RowNamer) -> None:
        """Raise if the labels of one group's rows contradict each other."""

    def started(
        self, data: Dataset, y: Labels, horizon: Any, baselines: Sequence[SourceBaseline]
    ) -> Dataset:
        """Return the data with first values for the outcome's extra parameters."""
        return data

    def mended(self, data: Dataset) -> Dataset:
        """Return the data with outlying labels and other units dealt with."""
        return data

    def compared_across_sites(self, data: Dataset, summarized: Sequence[Summarized]) -> Dataset:
        """Return the data, with a warning if the sites code their labels differently."""
        return data

    def with_distribution_checked(self, data: Dataset) -> Dataset:
        """Return the data, with a warning if the labels' distribution makes a fit unreliable."""
        return data

    def leaks(
        self, rows: Rows, columns: Sequence[Column], sites: Sequence[Array], kept: Collection[str]
    ) -> list[Finding]:
        """Return a warning of the columns, other than those `kept`, that give the label away."""
        names = {columns[i].name for i in self.leak_positions(rows, columns, sites)} - set(kept)
        if not names:
            return []
        said = (
            f"{'Each of the columns' if len(names) > 1 else 'Column'} {listed(sorted(names))} "
            "alone all but gives the label away. If it is made from the label, or known only "
            "afterwards, the estimate is far too optimistic: leave it out of X (--drop)."
        )
        return [Finding("leak", said)]

    def leak_positions(
        self, rows: Rows, columns: Sequence[Column], sites: Sequence[Array]
    ) -> set[int]:
        """Return the positions of the columns that `leaks` warns of."""
        if not columns:
            return set()
        is_text = np.array([column.kind == "category" for column in columns])
        return {
            int(i)
            for labels in ([rows.labels, rows.rates] if rows.offset.any() else [rows.labels])
            for i in leaking_columns(rows.inputs, labels, is_text, sites, classes=self.unordered)
        }

    def chance_of_drift(self, dates: Array, rows: Rows, features: Array) -> float:
        """Return the p-value of a drift in the labels with the date, given the other features."""
        return chance_of_drift(dates, rows.rates, features, classes=self.unordered)

    def usable_in_summary(self, sample: SourceSample, horizon: float | None) -> UsableLabels:
        """Return the rule for which labels a summary uses."""
        return UsableLabels(self.outcome)
