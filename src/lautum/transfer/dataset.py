"""A fit's rows as numbers, with what has been noticed about them."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from lautum.features.columns import Column, RowNamer
from lautum.support.arrays import Array
from lautum.support.errors import listed
from lautum.transfer.tasks import Rows, Task

TARGET = -1  # the domain code of a target row
ROW_NUMBER = "looks like a row number"  # a reason to leave a column out


@dataclass(frozen=True)
class Dataset:
    task: Task
    columns: tuple[Column, ...]  # those in use, as in `rows.coded`
    rows: Rows
    domain: Array  # TARGET, or a position in `source_names`
    source_names: tuple[str, ...]
    groups: Array | None  # codes shared across domains
    positions: Array  # each row's position in the user's X
    name_row: RowNamer  # words for such a position
    classes: Array | None
    label: str | None
    target_domain: str | None
    unused: tuple[tuple[Column, str], ...] = ()  # columns left out, each with the reason
    warnings: tuple[str, ...] = ()
    # Positions in X of target rows whose label is far from all the others.
    wild_labels: Array = field(default_factory=lambda: np.empty(0, dtype=np.intp))

    @property
    def is_target(self) -> Array:
        return np.asarray(self.domain == TARGET)

    @property
    def is_number(self) -> Array:
        return np.array([column.kind == "number" for column in self.columns], dtype=bool)

    @cached_property
    def domain_rows(self) -> list[Array]:
        """The target's rows, then each source's."""
        sizes = np.bincount(self.domain - TARGET)
        return np.split(np.argsort(self.domain, kind="stable"), np.cumsum(sizes)[:-1])

    def name(self, row: int) -> str:
        """A row as the user knows it."""
        return self.name_row(int(self.positions[row]))

    def name_columns(self, which: Collection[int]) -> str:
        return f"column{'s' * (len(which) > 1)} {listed(self.columns[i].name for i in which)}"

    def warned(self, *warnings: str) -> "Dataset":
        return replace(self, warnings=(*self.warnings, *warnings)) if warnings else self

    def keeping(self, kept: Array) -> "Dataset":
        """Only the rows marked; a source with none left is forgotten."""
        if kept.all():
            return self
        domain = self.domain[kept]
        remaining = np.unique(domain[domain != TARGET])
        return replace(
            self,
            rows=self.rows.take(kept),
            domain=np.where(domain == TARGET, TARGET, np.searchsorted(remaining, domain)),
            source_names=tuple(self.source_names[i] for i in remaining),
            groups=None if self.groups is None else self.groups[kept],
            positions=self.positions[kept],
        )

    def without_rows(self, rows: Array) -> "Dataset":
        return self.keeping(np.bincount(rows, minlength=len(self.rows)) == 0)

    def without_columns(self, reasons: dict[int, str]) -> "Dataset":
        if not reasons:
            return self
        kept = [i for i in range(len(self.columns)) if i not in reasons]
        return replace(
            self,
            columns=tuple(self.columns[i] for i in kept),
            rows=replace(self.rows, coded=self.rows.coded.take(kept, axis=1)),
            unused=(*self.unused, *((self.columns[i], why) for i, why in reasons.items())),
        )
