"""From the user's labels to checked numbers."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from lautum.features.columns import RowNamer
from lautum.outcomes.baseline import Baseline
from lautum.outcomes.interface.base import OutcomeBase
from lautum.rows import RESPONSE, Labels, Rows
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed
from lautum.support.findings import Finding
from lautum.support.names import Key, NameIndex, in_order


class Reading(OutcomeBase):
    """The methods that read labels, and that check what is stored or published of them."""

    def split(self, y: Any) -> Labels:
        """Return the user's `y` as the declared columns, each in the container that it came in.

        Several columns come as a frame or a structured array with their names, or as a list of
        the names that they have in a table.
        """
        names = self.declared.column_names
        if y is None or len(names) == 1:
            return Labels(dict.fromkeys(names, y))
        if isinstance(y, list | tuple) and [type(one) for one in y] == [str] * len(names):
            return Labels(dict(zip(names, y, strict=True)))
        y = y.to_pandas() if hasattr(y, "to_pandas") else y
        fields = getattr(getattr(y, "dtype", None), "names", None) or ()
        given = list(map(str, getattr(y, "columns", fields)))
        found = [NameIndex(given).get(name) for name in names]
        if None in found or len(given) > len(names):
            raise InputError(f"y must be a frame with only the columns {listed(names)}.")
        return Labels({name: y[column] for name, column in zip(names, found, strict=True)})

    def coded(self, first: Array, y: Labels, name_row: RowNamer) -> Labels:
        """Return all the label's columns as checked numbers, with `RESPONSE` first.

        `first` is what `read` made of the first column of `y`. A row where it is NaN is not used,
        and so is not checked.
        """
        return Labels({RESPONSE: first})

    def offset(self, exposure: pd.Series, used: Array, name_row: RowNamer) -> Array:
        """Return what an exposure adds to each raw prediction. Only `used` rows are checked."""
        raise InputError(
            "An exposure is for amounts and counts only. Use loss='poisson' (--task count), "
            "loss='gamma' or 'tweedie' (--task amount), or leave it out."
        )

    def for_reading(self, positive: Any, censored: Any = None) -> Self:
        """Return it ready to read labels, given the values that the user calls event and none."""
        return self

    def naming_classes(self, y: pd.Series) -> pd.Series:
        """Return those of the labels that name a class."""
        return y

    def beside(self, offered: Sequence[Sequence[str]]) -> Self:
        """Return it ready to read labels, given the classes of each source that has no rows."""
        return self

    def sorted_keys(self, keys: Sequence[Key], y: pd.Series) -> list[Key]:
        """Return some of these labels' strata, in the order in which a summary lists them."""
        return sorted(keys, key=in_order)

    def reading_notes(self, y: pd.Series) -> list[Finding]:
        """Return notes on how `read` took the words in the first column."""
        return []

    def read_part(self, y: pd.Series, name_row: RowNamer) -> Array:
        """Return part of the first column as numbers, coded alike in all parts; NaN if unknown."""
        return self.read(y, name_row)[0]

    def about(self, positive: Any) -> Self:
        """Return it with the class that the user calls the event, if any."""
        if positive is not None:
            self.need_two_classes("pos_label (--positive)")
        return self

    def having_seen(self, y: pd.Series) -> Self:
        """Return it ready to read other parts of the column that these labels come from."""
        return self

    @abstractmethod
    def read(
        self, y: pd.Series, name_row: RowNamer, more_classes: Array | None = None
    ) -> tuple[Array, Array | None]:
        """Return the first column as numbers, NaN where missing, and its classes if it has any."""

    @abstractmethod
    def as_given(self, rows: Rows) -> Array:
        """Return the labels for another library's model to learn, which knows of no offset."""

    @abstractmethod
    def constant_label(self, label: float) -> str:
        """Return the warning for a target all of whose rows have this label."""

    def suits_classes(self, classes: object | None) -> bool:
        """Return whether a saved file of this task may have these classes, or lack any."""
        return classes is None

    def suits_baseline(self, baseline: Baseline | None) -> bool:
        """Return whether a saved fit of this task may have this baseline, or lack one."""
        return baseline is None

    def published_classes(self, given: Sequence[Any] | None) -> tuple[str, ...] | None:
        """Return a published model's two classes as texts, the event second, if it has classes."""
        if given is not None:
            raise InputError(f"A {self.task} model has no classes. Leave them out.")
        return None

    def published_baseline(self, survival: Mapping[Any, Any]) -> tuple[Baseline | None, float]:
        """Return a published baseline hazard's shape, and its last log cumulative hazard.

        `survival` maps times to the baseline survival. If it is empty, the result is (None, NaN).
        """
        if survival:
            raise InputError(f"A {self.task} model has no baseline survival. Leave it out.")
        return None, np.nan

    def published_intercept(self, intercept: float, log_hazard: float) -> float:
        """Return a published model's intercept on the link scale; NaN if it is not known."""
        return intercept
