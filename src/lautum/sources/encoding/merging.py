"""The derived columns of several sets of sources, as one list.

A column that two sets both make is made once, as their mean. Side by side, each would be absent
from the other's rows, and the pooled linear model would count its effect twice.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lautum.features.columns import Column
from lautum.features.derived import Derived, TargetEncoding
from lautum.rows import Rows
from lautum.support.arrays import Array

_OTHER_UNITS = 3.0  # labels whose deviations differ by more are not averaged


class DerivedSet(NamedTuple):
    """What one set of sources derives, for this fit's columns, and the labels that it saw."""

    derived: tuple[Derived, ...]
    rows: int
    class_names: tuple[str, ...]
    deviation: float

    def agrees_with(self, other: "DerivedSet") -> bool:
        """Return whether their effects are of one label, on one scale."""
        low, high = sorted((self.deviation, other.deviation))
        return self.class_names == other.class_names and high <= _OTHER_UNITS * low


class Merged:
    """The sets' derived columns, each once, and which of those each set's own are."""

    def __init__(self, sets: Sequence[DerivedSet], names: Sequence[str]) -> None:
        """`names` are those of the user's columns."""
        self._sets = sets
        self._makers: dict[str, list[tuple[int, Derived]]] = {}
        self._keys: list[list[str]] = [[] for _ in sets]
        for k, own in enumerate(sets):
            for one in own.derived:
                shared = not isinstance(one, TargetEncoding) or (
                    one.width == 1 and own.agrees_with(sets[0])
                )
                key = one.name([*names, "absent"]) + "'" * (0 if shared else k)
                while key in names or key in self._keys[k]:
                    key += "*"
                self._makers.setdefault(key, []).append((k, one))
                self._keys[k].append(key)
        self.derived = tuple(map(self._mean, self._makers))

    def columns(self, of_set: int | None = None) -> list[Column]:
        """Return all the derived columns, or those of one set in its own order."""
        return [
            Column(f"{key} {j + 1}" if j else key, "number", derived=True)
            for key in (self._makers if of_set is None else self._keys[of_set])
            for j in range(self._makers[key][0][1].width)
        ]

    def values(self, rows: Rows, cross_fitted: Sequence[Array]) -> list[Array]:
        """Return the columns for the first set's own rows, whose part of each is `cross_fitted`."""
        own = dict(zip(self._keys[0], cross_fitted, strict=True))
        return [
            np.sum(
                [share * (one.values(rows) if k else own[key]) for k, one, share in each], axis=0
            )
            for key, each in zip(self._makers, map(self._shares, self._makers), strict=True)
        ]

    def _shares(self, key: str) -> list[tuple[int, Derived, float]]:
        """Return the set, the maker and the share of each part of a column."""
        makers = self._makers[key]
        makers = makers if isinstance(makers[0][1], TargetEncoding) else makers[:1]
        rows = sum(self._sets[k].rows for k, _ in makers)
        return [(k, one, self._sets[k].rows / rows) for k, one in makers]

    def _mean(self, key: str) -> Derived:
        parts = [(one, share) for _, one, share in self._shares(key)]
        encodings = [(one, share) for one, share in parts if isinstance(one, TargetEncoding)]
        if len(encodings) < 2:
            return parts[0][0]
        terms = tuple(term for one, _ in encodings for term in one.terms)
        effects = tuple(share * each for one, share in encodings for each in one.effects)
        return replace(encodings[0][0], terms=terms, effects=effects)
