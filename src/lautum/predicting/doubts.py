"""What to warn of after predicting, gathered over all the chunks of a table."""

from collections.abc import Iterator, Mapping

import numpy as np

from lautum.data.detectors.columns import FEWEST_ROWS
from lautum.data.gap_codes import column_warnings, new_codes
from lautum.data.text_columns import MOST_CODES
from lautum.features.columns import OTHER, RowNamer, by_position
from lautum.fitting.model import Model, Prediction
from lautum.rows import Rows
from lautum.support.arrays import Array
from lautum.support.errors import listed
from lautum.support.findings import Finding
from lautum.support.names import counted


class Doubts:
    def __init__(
        self, model: Model, table: object = "X", names: Mapping[str, str] | None = None
    ) -> None:
        """`names` are the table's own for the model's columns, where they differ."""
        self.model, self.table = model, table
        self.names = [(names or {}).get(column.name, column.name) for column in model.columns]
        self.rows = self.held = self.marked = 0
        self.first_held = self.first_marked = ""
        self.codes: list[Finding] = []  # for a gap, in the first chunk that has any
        self.gaps, self.unseen = np.zeros((2, len(model.columns)), dtype=np.intp)

    def add(self, rows: Rows, prediction: Prediction, name_row: RowNamer = by_position) -> None:
        held, marked = np.flatnonzero(prediction.held), np.flatnonzero(prediction.extrapolated)
        if len(held) and not self.held:
            self.first_held = name_row(held[0])
        if len(marked) and not self.marked:
            odd = self._named(self.model.odd_cells(rows.inputs[marked[:1]])[0], 3)
            self.first_marked = name_row(marked[0]) + (f", in {odd}" if odd else "")
        if len(marked) and not self.codes:
            model = self.model
            codes = new_codes(rows.inputs, model.columns, model.seen_low, model.seen_high)
            self.codes = column_warnings(rows.inputs, model.columns, codes, name_row)
        self.rows += len(rows)
        self.held += len(held)
        self.marked += len(marked)
        self.gaps += np.isnan(rows.inputs).sum(axis=0)
        self.unseen += (rows.inputs == OTHER).sum(axis=0)

    def findings(self, *, marks_shown: bool = False) -> Iterator[Finding]:
        """With `marks_shown`, the user gets a column that says which rows are extrapolated."""
        yield from self.codes
        few = np.array([2 <= len(one.levels) <= MOST_CODES for one in self.model.columns], bool)
        wholly_new = few & (self.unseen >= FEWEST_ROWS) & (self.unseen + self.gaps == self.rows)
        if names := self._named(wholly_new):
            yield Finding(
                "new categories",
                f"No row of {self.table} has a category that fit saw in {names}. Expect larger "
                "errors than were estimated, or write the categories as they were at fit.",
            )
        unlikely = self.model.gap_shares**self.rows < 0.01
        if names := self._named((self.gaps == self.rows) & unlikely):
            yield Finding(
                "emptied",
                f"Every row of {self.table} is empty in {names}, which had values at fit. The gaps "
                "were filled in, so expect larger errors than were estimated.",
            )
        held = counted(self.held, "prediction")
        if marks_shown and self.marked:
            yield Finding(
                "extrapolated",
                f"Marked {self.marked:,} of {counted(self.rows, 'row')} as extrapolated, for lying "
                f"outside what the model saw (the first is {self.first_marked}).",
                f" The labels' range limited {held}." if self.held else "",
            )
        elif self.held:
            yield Finding(
                "held",
                f"{held} had to be held to the range of the training labels, the first in "
                f"{self.first_held}. extrapolated(X) marks them.",
            )

    def _named(self, marked: Array, most: int = 6) -> str:
        return listed((self.names[i] for i in np.flatnonzero(marked)), most)
