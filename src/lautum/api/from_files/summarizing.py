"""From a source's table, of any size, to its summary."""

from pathlib import Path
from typing import Any

import pandas as pd

from lautum.api.from_files.roles import Roles
from lautum.api.from_files.task import MOST_NUMBERED_CLASSES, declared_order, settle_task
from lautum.api.streams import summarize_stream
from lautum.files.options import ReadOptions
from lautum.files.streaming import TableStream
from lautum.outcomes import outcome_for
from lautum.sources.summaries.reduction import Request
from lautum.sources.summary import SourceSummary
from lautum.storage.container import is_saved_file
from lautum.support.errors import InputError
from lautum.support.findings import Finding
from lautum.support.progress import progress


class SourceTable:
    """A source's table, opened and with its task settled, but not yet summarized.

    `notes` says how it is read. `summarize` adds those that hold once the labels are accepted.
    """

    def __init__(self, path: Path, reading: ReadOptions, roles: Roles, *, show: bool) -> None:
        if is_saved_file(path):
            raise InputError(f"{path} is a file that Lautum saved, and not a table. Give the rows.")
        self._roles = roles
        self._show = show
        self._stream = TableStream(path, reading, roles.selection())
        self._labels = self._first_labels()
        self.task, why = settle_task(
            self._labels, roles.task, exposed=roles.exposure is not None, whole_column=False
        )
        self.notes = [*self._stream.notes, why]

    def summarize(
        self, *, name: str | None, trees: bool, allow_small: bool, client: Any = None
    ) -> tuple[SourceSummary, list[Finding]]:
        """Return the summary, and the warnings that its own notes do not repeat."""
        roles = self._roles
        request = Request(
            task=self.task,
            name=name,
            trees=trees,
            allow_small=allow_small,
            horizon=roles.horizon,
            pos_label=roles.positive,
            censored=roles.censored,
            order=declared_order(roles),
            keep_columns=tuple(map(self._stream.column, roles.keep)),
        )
        summary, warnings = summarize_stream(
            self._stream,
            roles.labels,
            roles.exposure,
            roles.weight,
            request,
            show=self._show,
            client=client,
        )
        reader = outcome_for(self.task).for_reading(roles.positive, roles.censored)
        self.notes += reader.reading_notes(self._labels)
        return summary, [one for one in warnings if one.text() not in summary.notes]

    def _first_labels(self) -> pd.Series:
        """Return enough labels to leave no doubt of the task, even if the file is sorted."""
        stream = self._stream
        roles = self._roles
        label = stream.column(roles.label)
        found = pd.Series()
        chunks = (chunk for piece in stream.pieces() for chunk in stream.read(piece, [], [label]))
        with progress("Reading the labels", stream.total_size, show=self._show) as advance:
            for chunk in chunks:
                labels = chunk.frame[label].dropna()
                if len(found) > 2 * MOST_NUMBERED_CLASSES:
                    labels = labels[~labels.isin(found)]
                found = pd.concat([found, labels]) if len(found) else labels
                settled = roles.task or roles.exposure or found.dtype.kind not in "fi"
                if len(found) and (settled or found.nunique() > MOST_NUMBERED_CLASSES):
                    break
                advance(chunk.size)
        return found.rename(label)
