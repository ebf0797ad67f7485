"""Warnings about new rows and their predictions, gathered over all the chunks of a table."""

from collections.abc import Iterator, Mapping
from itertools import compress

import numpy as np

from lautum.data.amount_codes import amount_codes
from lautum.data.detectors.columns import FEWEST_ROWS
from lautum.data.missing_codes import column_warnings, new_codes, without_codes
from lautum.data.text_columns import MOST_CODES
from lautum.features.columns import OTHER, RowNamer, by_position
from lautum.fitting.model import Model, Prediction
from lautum.rows import Rows
from lautum.support.arrays import Array
from lautum.support.errors import listed
from lautum.support.findings import Finding
from lautum.support.names import counted

_READ_AS_MISSING = {"None", "NA", "N/A", "n/a", "NULL", "null"}


class Doubts:
    """Counts of the new rows that are unlike those of the fit, with the first of each kind."""

    def __init__(
        self, model: Model, table: object = "X", names: Mapping[str, str] | None = None
    ) -> None:
        """Start the counts at zero. `names` maps the model's column names to the table's."""
        self.model = model
        self.table = table
        self.names = [(names or {}).get(column.name, column.name) for column in model.columns]
        self.rows = 0
        self.held = 0  # predictions that were clipped to the range of the labels
        self.first_held = ""
        self.marked = 0  # rows that are extrapolated
        self.first_marked = ""
        # Warnings of missing-value codes, known and suspected, from the first chunk that has any.
        self.read_codes: list[Finding] = []
        self.codes: list[Finding] = []
        self.exposure_codes: list[Finding] = []
        self.lacking = 0  # rows with a missing value that the model needs
        self.first_lacking = ""
        self.lacked = np.zeros(len(model.columns), dtype=bool)  # the columns of those values
        # For each column, the rows with a missing value, and those with an unknown category.
        self.missing = np.zeros(len(model.columns), dtype=np.intp)
        self.unseen = np.zeros(len(model.columns), dtype=np.intp)

    def add(self, rows: Rows, prediction: Prediction, name_row: RowNamer = by_position) -> None:
        """Count a chunk of rows and its predictions."""
        model = self.model
        known = model.codes_in(rows.inputs)
        if not self.read_codes:
            self.read_codes = column_warnings(
                rows.inputs, model.columns, known, name_row, "missing"
            )
        if rows.offset.any() and not self.exposure_codes:
            self.exposure_codes += amount_codes("exposure", np.exp(rows.offset).round(6), name_row)
        rows = rows.with_inputs(without_codes(rows.inputs, known))
        cells = model.lacking_cells(rows.inputs)
        lacking = np.flatnonzero(cells.any(axis=1))
        if len(lacking) and not self.lacking:
            self.first_lacking = name_row(lacking[0])
        self.lacking += len(lacking)
        self.lacked |= cells.any(axis=0)
        clipped = np.flatnonzero(prediction.held)
        extrapolated = np.flatnonzero(prediction.extrapolated)
        if len(clipped) and not self.held:
            self.first_held = name_row(clipped[0])
        if len(extrapolated) and not self.marked:
            unusual = model.odd_cells(rows.take(extrapolated[:1]))[0]
            odd = self._named(unusual | cells[extrapolated[0]], 3)
            self.first_marked = name_row(extrapolated[0]) + (f", in {odd}" if odd else "")
        if len(extrapolated) and not self.codes:
            codes = new_codes(rows.inputs, model.columns, model.seen_low, model.seen_high)
            self.codes = column_warnings(rows.inputs, model.columns, codes, name_row)
        self.rows += len(rows)
        self.held += len(clipped)
        self.marked += len(extrapolated)
        self.missing += np.isnan(rows.inputs).sum(axis=0)
        self.unseen += (rows.inputs == OTHER).sum(axis=0)

    def findings(self, *, marks_shown: bool = False) -> Iterator[Finding]:
        """Yield the warnings about all the rows that were added.

        With `marks_shown`, the user gets a column that says which rows are extrapolated.
        """
        yield from self.read_codes
        yield from self.codes
        yield from self.exposure_codes
        few = np.array([2 <= len(one.categories) <= MOST_CODES for one in self.model.columns], bool)
        wholly_new = few & (self.unseen >= FEWEST_ROWS) & (self.unseen + self.missing == self.rows)
        if names := self._named(wholly_new):
            yield Finding(
                "new categories",
                f"No row of {self.table} has a category that fit saw in {names}. Expect larger "
                "errors than were estimated, or write the categories as they were at fit.",
            )
        unlikely = self.model.missing_shares**self.rows < 0.01
        emptied = (self.missing == self.rows) & unlikely
        if names := self._named(emptied):
            yield Finding(
                "emptied",
                f"Every row of {self.table} is empty in {names}, which had values at fit. The "
                "missing values were filled in, so expect larger errors than were estimated.",
            )
        if names := self._named(self.lacked & ~emptied):
            yield Finding(
                "missing values",
                f"{self.table} lacks values of {names} that the model needs, in "
                f"{counted(self.lacking, 'row')} (the first is {self.first_lacking}). Expect "
                "larger errors than were estimated there. Such rows are marked as extrapolated.",
                self._lost_categories(),
            )
        clipped = counted(self.held, "prediction")
        if marks_shown and self.marked:
            yield Finding(
                "extrapolated",
                f"Marked {self.marked:,} of {counted(self.rows, 'row')} as extrapolated, for lying "
                f"outside what the model saw (the first is {self.first_marked}).",
                f" The labels' range limited {clipped}." if self.held else "",
            )
        elif self.held:
            yield Finding(
                "held",
                f"{clipped} had to be held to the range of the training labels, the first in "
                f"{self.first_held}. extrapolated(X) marks them.",
            )

    def _lost_categories(self) -> str:
        """Return a hint if pandas may have read a category, such as "NA", as missing; or ""."""
        columns = compress(self.model.columns, self.lacked)
        if any(_READ_AS_MISSING.intersection(column.categories) for column in columns):
            return " If pandas.read_csv took a category for missing, give it keep_default_na=False."
        return ""

    def _named(self, marked: Array, most: int = 6) -> str:
        """Return the names of the marked columns for a message, or "" if there are none."""
        return listed((self.names[i] for i in np.flatnonzero(marked)), most)
