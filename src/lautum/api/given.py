"""The arguments of a fit, as one record."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from lautum.data.frames import as_series, check_lengths, length, rows_of
from lautum.data.weights import read_weights
from lautum.features.columns import RowNamer, by_position
from lautum.rows import Labels
from lautum.storage.models import Reading
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.support.findings import Finding

_BESIDE = ("sample_domain", "groups", "exposure", "sample_weight", "subgroups", "date")


@dataclass(frozen=True)
class Given:
    """The arguments of `fit`."""

    X: Any
    y: Labels  # each column in the container that it came in
    sample_domain: Any = None
    groups: Any = None
    summaries: Any = ()
    exposure: Any = None
    sample_weight: Any = None
    subgroups: Any = None
    date: Any = None
    positions: Array | None = None  # in the user's X, if these rows are a subset of it
    targets: Collection[str] | None = None  # domains that together replace `target_domain`
    is_of_a_fold: bool = False  # of `fit_sites`: the summaries are then many other sites'
    # The rest are for rows that were read from files.
    name_row: RowNamer = by_position
    reading: Reading | None = None  # how X was parsed; if set, X is not parsed again
    categorical: Collection[str] = ()  # columns that the user said hold categories
    notes: Sequence[Finding] = ()
    warnings: Sequence[Finding] = ()
    without_folders: Callable[[str], str] = str  # shortens the files' paths in a finding

    @property
    def for_each_row(self) -> dict[str, Any]:
        """Return the arguments that have an entry for each row, by the names that messages use."""
        return {"X": self.X} | self.y.by_argument | {name: getattr(self, name) for name in _BESIDE}

    def take(self, rows: Array) -> "Given":
        """Return the arguments for the rows at these positions only."""
        some = {name: rows_of(getattr(self, name), rows) for name in ("X", *_BESIDE)}
        return replace(
            self,
            **some,
            y=self.y.map(lambda values: rows_of(values, rows)),
            positions=rows if self.positions is None else self.positions[rows],
            name_row=lambda row: self.name_row(int(rows[row])),
        )

    def weighed(self) -> "Given":
        """Return the arguments with the weights as a checked array, and no rows of weight 0."""
        if self.sample_weight is None:
            return self
        rows = length(self.X)
        given = as_series(self.sample_weight, "sample_weight", rows)
        labelled = np.zeros(rows, dtype=bool)
        if self.y.first is not None:
            labelled = pd.notna(np.asarray(self.y.first, dtype=object)).ravel()
        weights = read_weights(given, np.resize(labelled, rows), self.name_row)
        if not weights.any():
            raise InputError("Every weight is zero, which leaves no row. Give some a weight.")
        weighed = replace(self, sample_weight=weights)
        if weights.all():
            return weighed
        check_lengths({name: one for name, one in self.for_each_row.items() if name != "X"}, rows)
        return weighed.take(np.flatnonzero(weights))
