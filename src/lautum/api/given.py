"""What a fit was given."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lautum.data.frames import rows_of
from lautum.features.columns import RowNamer, by_position
from lautum.storage.models import Reading
from lautum.support.arrays import Array
from lautum.support.findings import Finding

_FOR_EACH_ROW = ("X", "y", "sample_domain", "groups", "exposure")


@dataclass(frozen=True)
class Given:
    """The arguments of `fit`."""

    X: Any
    y: Any
    sample_domain: Any = None
    groups: Any = None
    summaries: Any = ()
    exposure: Any = None
    targets: Collection[str] | None = None  # domains to take together, for `target_domain`
    # The rest are for rows that were read from files.
    name_row: RowNamer = by_position
    reading: Reading | None = None  # with it, X's types stand as they are
    notes: Sequence[Finding] = ()
    warnings: Sequence[Finding] = ()

    @property
    def for_each_row(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _FOR_EACH_ROW}

    def take(self, rows: Array) -> "Given":
        some = {name: rows_of(values, rows) for name, values in self.for_each_row.items()}
        return replace(self, **some, name_row=lambda row: self.name_row(int(rows[row])))
