"""What every map from coded columns to features has."""

from typing import Protocol, runtime_checkable

from lautum.support.arrays import Array


@runtime_checkable
class ColumnMap(Protocol):
    @property
    def width(self) -> int:
        """Return the number of features."""

    def features(self, coded: Array) -> Array:
        """Return the features, (rows, width), of coded rows, (rows, columns)."""
