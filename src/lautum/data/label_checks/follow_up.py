"""The checks for a time to an event: its horizon, late entry, and leaks from the follow-up."""

from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd

from lautum.data.dataset import Dataset
from lautum.data.follow_up_leaks import follow_up_leaks, leaks_by_way
from lautum.data.horizon import SourceBaseline, supported_horizon, with_follow_up
from lautum.data.label_checks.bounded import LabelChecks, SourceSample, UsableLabels
from lautum.data.late_entry import refuse_entry_column, refuse_late_entry
from lautum.features.columns import Column, as_numbers
from lautum.outcomes.baseline import even_baseline
from lautum.outcomes.event_codes import refuse_reversed_source
from lautum.rows import Labels, Rows
from lautum.support.arrays import Array
from lautum.support.findings import Finding


class FollowUpChecks(LabelChecks):
    """The labels have a column `time`, and the outcome has a baseline hazard."""

    def refuse_unused_columns(self, table: pd.DataFrame, y: Labels) -> None:
        refuse_entry_column(table, as_numbers(y["time"]))

    def refuse_rows(self, frame: pd.DataFrame, rows: Rows, kept: Collection[str] = ()) -> None:
        refuse_late_entry(frame, rows, kept)

    def started(
        self, data: Dataset, y: Labels, horizon: Any, baselines: Sequence[SourceBaseline]
    ) -> Dataset:
        data = with_follow_up(data, horizon, baselines)
        if self.outcome.event_value is None:
            for source in baselines:
                refuse_reversed_source(y.first, source.name, source.event)
        return data

    def leaks(
        self, rows: Rows, columns: Sequence[Column], sites: Sequence[Array], kept: Collection[str]
    ) -> list[Finding]:
        return follow_up_leaks(rows, columns, sites, kept)

    def leak_positions(
        self, rows: Rows, columns: Sequence[Column], sites: Sequence[Array]
    ) -> set[int]:
        return {int(i) for places in leaks_by_way(rows, columns, sites).values() for i in places}

    def usable_in_summary(self, sample: SourceSample, horizon: float | None) -> UsableLabels:
        """Return the outcome on a constant hazard, up to the horizon or one that is chosen."""
        rows = sample.rows()
        warnings = []
        if horizon is None:
            horizon, chosen = supported_horizon(rows.y["time"])
            warnings.append(chosen)
        baseline = even_baseline(rows, horizon, fewest_at_zero=sample.fewest)
        return UsableLabels(self.outcome.having_seen(sample.labels).on(baseline), warnings=warnings)
