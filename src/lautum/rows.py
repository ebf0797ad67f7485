"""The one type for rows, from the user's table down to the solver."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lautum.support.arrays import Array

TARGET = -1  # the domain code of a target row


@dataclass(frozen=True)
class Rows:
    inputs: Array  # (rows, any): coded columns, or the features made of them
    labels: Array  # classes are coded 0..k-1
    offset: Array  # added to every raw prediction: the log of an exposure
    time: Array  # for which it was followed, where the label is an event in time; otherwise 0
    event: Array  # whether that time ended in the event, even after the horizon; once placed
    weight: Array  # how much of its population it stands for; 1 on average in each domain
    staged: Array  # (rows, any): the outputs of the user's own first stage
    domain: Array  # TARGET, or a source's number
    group: Array  # rows that depend on each other share a code
    position: Array  # in the user's X

    @classmethod
    def of(cls, inputs: Array, labels: Array | None = None, **given: Array) -> "Rows":
        """Unless `given`, independent rows of one source, with no offset."""
        count = len(inputs)
        usual = {
            "offset": np.zeros(count),
            "time": np.zeros(count),
            "event": np.zeros(count, dtype=bool),
            "weight": np.ones(count),
            "staged": np.empty((count, 0)),
            "domain": np.zeros(count, dtype=np.intp),
            "group": np.arange(count),
            "position": np.arange(count),
        }
        return cls(inputs, np.full(count, np.nan) if labels is None else labels, **usual | given)

    def __len__(self) -> int:
        return len(self.labels)

    def __add__(self, other: "Rows") -> "Rows":
        return Rows(*map(np.concatenate, zip(self.arrays(), other.arrays(), strict=True)))

    def arrays(self) -> list[Array]:
        return [getattr(self, name) for name in self.__dataclass_fields__]

    def take(self, rows: Array | slice) -> "Rows":
        return Rows(*(values[rows] for values in self.arrays()))

    def sample(self, most: int, seed: int) -> "Rows":
        """Up to so many, in their order."""
        if len(self) <= most:
            return self
        return self.take(np.sort(np.random.RandomState(seed).permutation(len(self))[:most]))

    def dealt(self, folds: int, rng: np.random.RandomState) -> Array:
        """Each row's fold, when whole groups are dealt out at random."""
        groups = np.unique_inverse(self.group)[1]
        return np.asarray(rng.permutation(groups.max() + 1)[groups] % folds)

    def renumbered(self) -> "Rows":
        """With domains from 0 up, as `by_domain` needs them after some were left out."""
        return replace(self, domain=np.unique_inverse(self.domain)[1])

    def with_inputs(self, inputs: Array) -> "Rows":
        return replace(self, inputs=inputs)

    @property
    def rates(self) -> Array:
        """The labels for a unit of exposure."""
        return np.asarray(self.labels / np.exp(self.offset))

    def mean(self, values: Array) -> float:
        """Of a figure for each row, in the population that the rows stand for."""
        return float(np.average(values, weights=self.weight))

    @cached_property
    def efficiency(self) -> float:
        """Kish's effective number of rows, over their number."""
        return float(self.weight.mean() ** 2 / (self.weight**2).mean())

    @cached_property
    def units(self) -> float:
        """How many independent rows of equal weight these are worth."""
        return len(np.unique(self.group)) * self.efficiency

    def regrouped(self) -> "Rows":
        """With groups from 0 up, as `folds` needs them."""
        return replace(self, group=np.unique_inverse(self.group)[1])

    def by_domain(self) -> list["Rows"]:
        """Views of each source's rows, which must stand in the order of their domains."""
        ends = np.searchsorted(self.domain, np.arange(self.domain[-1] + 2))
        return [self.take(part) for part in map(slice, ends[:-1], ends[1:])]

    @cached_property
    def folds(self) -> "Folds":
        """A fold for each group. The groups must be numbered from 0."""
        order = np.argsort(self.group, kind="stable")
        return Folds(np.split(order, np.cumsum(np.bincount(self.group))[:-1]))


@dataclass(frozen=True)
class Folds:
    """Sets of rows, each left out in turn. Results a row are in the order of `rows`."""

    sets: Sequence[Array]

    def __len__(self) -> int:
        return len(self.sets)

    @cached_property
    def sizes(self) -> Array:
        return np.array([len(rows) for rows in self.sets])

    @cached_property
    def rows(self) -> Array:
        return np.concatenate(self.sets)

    @cached_property
    def by_size(self) -> list[tuple[Array, Array]]:
        """For each size: which sets have it, and their rows' places in `rows`."""
        starts = np.cumsum(self.sizes) - self.sizes
        found = [np.flatnonzero(self.sizes == size) for size in np.unique(self.sizes)]
        return [(which, starts[which, None] + np.arange(self.sizes[which[0]])) for which in found]
