"""A fit's rows as numbers, with what has been noticed about them."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from lautum.features.columns import Column, RowNamer
from lautum.features.derived import Derived, TargetEncoding
from lautum.features.level_effects import LevelEffects
from lautum.outcomes import Outcome
from lautum.outcomes.baseline import Baseline
from lautum.rows import TARGET, Rows
from lautum.support.arrays import Array
from lautum.support.errors import listed
from lautum.support.findings import Cell, Finding

ROW_NUMBER = "looks like a row number"  # a reason to leave a column out
# The fewest independent target rows for an error estimate, and for a verdict.
FEWEST_FOR_ESTIMATE = 3
FEWEST_FOR_VERDICT = 10


@dataclass(frozen=True)
class Dataset:
    outcome: Outcome
    columns: tuple[Column, ...]  # those in use, as in `rows.inputs`
    rows: Rows
    source_names: tuple[str, ...]  # by their domain code
    name_row: RowNamer  # words for a position in the user's X
    label: str | None
    target_domain: str | None
    grouped: bool = False  # whether the user or an identifier gave groups
    identifiers: tuple[str, ...] = ()  # columns whose values no file may show
    given_order: Mapping[str, int] = field(default_factory=dict)  # each column's place in X
    unlabelled: Rows | None = None  # the target's other rows, if it has any
    unused: tuple[tuple[Column, str], ...] = ()  # columns left out, each with the reason
    warnings: tuple[Finding, ...] = ()
    # For each column of numbers or dates that is not in keep_columns: the codes read as missing.
    missing_codes: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    many_targets: bool = False  # the target is several sites, each to be fitted by itself later
    drifting: tuple[str, ...] = ()  # date columns along which the target's label drifts
    labels_in_doubt: bool = False  # some may not mean what they say, so there is no verdict
    # Positions in X of target rows whose label is far from all the others, or may be a code.
    outlier_positions: Array = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    # Of each category column with more levels than get a code: how many have five rows.
    many_levels: Mapping[str, int] = field(default_factory=dict)
    kept: Collection[str] = ()  # the columns in keep_columns
    encoded_elsewhere: Collection[str] = ()  # categories whose levels saved sources know by hashes
    derived: tuple[Derived, ...] = ()  # what makes the last of `columns`
    level_effects: LevelEffects | None = None  # the target's own

    @property
    def is_target(self) -> Array:
        return np.asarray(self.rows.domain == TARGET)

    @property
    def is_number(self) -> Array:
        return np.array([column.kind == "number" for column in self.columns], dtype=bool)

    @cached_property
    def whole(self) -> "Dataset":
        """Return the data with the unlabelled rows in their places, their labels NaN."""
        if self.unlabelled is None:
            return replace(self)
        rows = self.rows + self.unlabelled
        return replace(self, rows=rows.take(np.argsort(rows.position)), unlabelled=None)

    def parted(self) -> "Dataset":
        """Return the data with the unlabelled rows moved to `unlabelled`, undoing `whole`."""
        if not (missing := np.isnan(self.rows.labels)).any():
            return self
        return replace(self, rows=self.rows.take(~missing), unlabelled=self.rows.take(missing))

    def on(self, baseline: Baseline) -> "Dataset":
        """Return the data with its outcome and rows expressed on this baseline hazard."""
        outcome = self.outcome.on(baseline)
        return replace(self, outcome=outcome, rows=outcome.placed(self.rows))

    def with_rows(self, change: Callable[[Rows], Rows]) -> "Dataset":
        """Return the data with one change made to the labelled rows and to the unlabelled."""
        unlabelled = self.unlabelled and change(self.unlabelled)
        return replace(self, rows=change(self.rows), unlabelled=unlabelled)

    @property
    def derived_by(self) -> dict[int, Derived]:
        """Return the maker of each derived column, by the column's place."""
        makers = [one for one in self.derived for _ in range(one.width)]
        return dict(enumerate(makers, len(self.columns) - len(makers)))

    @property
    def target_encoded(self) -> list[int]:
        """Return the places of the derived columns that were learned from labels."""
        return [i for i, one in self.derived_by.items() if isinstance(one, TargetEncoding)]

    @property
    def underived(self) -> "Dataset":
        """Return the data with the user's own columns alone."""
        if not self.derived:
            return self
        columns = tuple(column for column in self.columns if not column.derived)
        narrow = self.with_rows(lambda rows: rows.with_inputs(rows.inputs[:, : len(columns)]))
        return replace(narrow, columns=columns, derived=())

    def with_all_rows(self, step: Callable[["Dataset"], "Dataset"]) -> "Dataset":
        """Return the result of a step that reads no label, and so sees the unlabelled rows too."""
        return step(self.whole).parted()

    @cached_property
    def domain_rows(self) -> list[Array]:
        """Return the positions in `rows` of the target's rows, then of each source's."""
        sizes = np.bincount(self.rows.domain - TARGET, minlength=1)
        return np.split(np.argsort(self.rows.domain, kind="stable"), np.cumsum(sizes)[:-1])

    def name(self, row: int) -> str:
        """Return a row's name for a message, given its position in `rows`."""
        return self.name_row(int(self.rows.position[row]))

    def place_in_x(self, column: Column) -> int:
        """Return the column's place in the user's X. A fit holds columns in order of name."""
        return self.given_order.get(column.name, 0)

    def name_columns(self, which: Collection[int]) -> str:
        """Return words such as "columns 'a' and 'b'", for those positions in `columns`."""
        columns = sorted((self.columns[i] for i in which), key=self.place_in_x)
        return f"column{'s' * (len(which) > 1)} {listed(column.name for column in columns)}"

    def warned(self, kind: str, *pieces: str | Cell | Finding) -> "Dataset":
        """Return the data with one more warning."""
        return self.with_warnings([Finding(kind, *pieces)])

    def with_warnings(self, found: Iterable[Finding]) -> "Dataset":
        return replace(self, warnings=(*self.warnings, *found))

    def keeping(self, kept: Array) -> "Dataset":
        """Return the data with the rows in the mask `kept`, less any source left with none."""
        if kept.all():
            return self
        rows = self.rows.take(kept)
        remaining = np.unique(rows.domain[rows.domain != TARGET])
        domain = np.where(rows.domain == TARGET, TARGET, np.searchsorted(remaining, rows.domain))
        names = tuple(self.source_names[i] for i in remaining)
        return replace(self, rows=replace(rows, domain=domain), source_names=names)

    def source_rows(self) -> Rows:
        """Return the sources' rows, in the order of their domains."""
        order = np.concatenate(self.domain_rows[1:])
        together = (np.diff(order) == 1).all()  # then a view spares a copy
        return self.rows.take(slice(order[0], order[-1] + 1) if together else order)

    def without_rows(self, rows: Array) -> "Dataset":
        """Return the data without the rows at these positions."""
        return self.keeping(np.bincount(rows, minlength=len(self.rows)) == 0)

    def without_columns(self, reasons: dict[int, str]) -> "Dataset":
        """Return the data without the columns at the positions in `reasons`, noted in `unused`."""
        if not reasons:
            return self
        kept = [i for i in range(len(self.columns)) if i not in reasons]
        return replace(
            self,
            columns=tuple(self.columns[i] for i in kept),
            rows=self.rows.with_inputs(self.rows.inputs.take(kept, axis=1)),
            unused=(*self.unused, *((self.columns[i], why) for i, why in reasons.items())),
        )
