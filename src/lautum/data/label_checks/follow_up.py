"""The checks for a time to an event: its horizon, late entry, and leaks from the follow-up."""

from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd

from lautum.data.causes import check_causes, rare_causes
from lautum.data.dataset import Dataset
from lautum.data.follow_up_leaks import follow_up_leaks, leaks_by_way
from lautum.data.horizon import SourceBaseline, refuse_late_start, supported_horizon, with_follow_up
from lautum.data.label_checks.bounded import LabelChecks, SourceSample, UsableLabels
from lautum.data.late_entry import (
    refuse_entry_column,
    refuse_late_entry,
    shared_spells,
    ungrouped_spells,
)
from lautum.features.columns import Column, RowNamer, as_numbers
from lautum.outcomes.baseline import even_baseline
from lautum.outcomes.event_codes import refuse_reversed_source
from lautum.outcomes.spells import exits, refuse_impossible_spells
from lautum.rows import Labels, Rows
from lautum.support.arrays import Array
from lautum.support.errors import listed
from lautum.support.findings import Finding


class FollowUpChecks(LabelChecks):
    """The labels have a column `time`, and the outcome has a baseline hazard."""

    def refuse_unused_columns(self, table: pd.DataFrame, y: Labels) -> None:
        if "entry" not in y.columns:
            refuse_entry_column(table, as_numbers(y["time"]))

    def refuse_rows(self, frame: pd.DataFrame, rows: Rows, kept: Collection[str] = ()) -> None:
        if "entry" not in rows.y.columns:
            refuse_late_entry(frame, rows, kept)

    def refuse_groups(self, rows: Rows, name_row: RowNamer) -> None:
        refuse_impossible_spells(rows, name_row)

    def with_distribution_checked(self, data: Dataset) -> Dataset:
        return data.with_warnings(ungrouped_spells(data))

    def started(
        self, data: Dataset, y: Labels, horizon: Any, baselines: Sequence[SourceBaseline]
    ) -> Dataset:
        check_causes(data, baselines)
        data = with_follow_up(data, horizon, baselines)
        if not baselines:
            data = data.with_warnings(rare_causes(data))
        if self.outcome.event_value is None and self.outcome.censored_value is None:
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
        outcome = self.outcome.for_summary(sample.labels)
        rows = sample.rows(outcome)
        warnings = shared_spells(rows)
        if horizon is None:
            horizon, chosen = supported_horizon(exits(rows))
            warnings.append(chosen)
        refuse_late_start(rows, horizon)
        baseline = even_baseline(rows, horizon, fewest_at_zero=sample.fewest)
        whole = outcome.on(baseline)
        # A cause's column of X'Wz is all but the sum of the rows that have it by the horizon.
        usable = whole.without_rare_causes(whole.placed(rows).labels, sample.fewest)
        kept = usable.class_names or ()
        if rare := [one for one in whole.class_names or () if one not in kept]:
            said = (
                f"Counted {listed(rare)} as censoring, and did not name it in the summary: a cause "
                f"needs {sample.fewest} events by the horizon. If it is a slip, correct it."
            )
            warnings.append(Finding("rare cause", said))
        return UsableLabels(usable, warnings=warnings)
