"""The one type for rows, and the one for their labels, from the user's table down to the solver."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lautum.support.arrays import Array

TARGET = -1  # the domain code of a target row
RESPONSE = "label"  # the first column of coded labels


@dataclass(frozen=True)
class Labels:
    """Named columns with one entry a row, whose meaning only their `Outcome` knows.

    As given, they are the columns that its task declares. Once coded they are arrays of numbers,
    and the first is `RESPONSE`. A row is unlabelled if its entry in the first column is missing.
    """

    columns: Mapping[str, Any]

    def __getitem__(self, name: str) -> Any:
        return self.columns[name]

    @property
    def first(self) -> Any:
        return next(iter(self.columns.values()))

    @property
    def by_argument(self) -> dict[str, Any]:
        """Return the columns by the names that messages use, in which the first is "y"."""
        _, *others = self.columns
        return {"y": self.first} | {name: self[name] for name in others}

    @property
    def names(self) -> tuple[str, ...]:
        """Return the user's name for each column, or "" where it has none."""
        names = (getattr(values, "name", "") for values in self.columns.values())
        return tuple(name if isinstance(name, str) else "" for name in names)

    def with_first(self, values: Any) -> "Labels":
        return self.with_columns(**{next(iter(self.columns)): values})

    def with_columns(self, **columns: Any) -> "Labels":
        return Labels({**self.columns, **columns})

    def map(self, change: Callable[[Any], Any]) -> "Labels":
        """Return the labels with `change` applied to each column."""
        return Labels({name: change(values) for name, values in self.columns.items()})

    def take(self, rows: Array | slice) -> "Labels":
        """Return those rows. A series is numbered from 0 again."""
        if isinstance(self.first, pd.Series):
            return self.map(lambda values: values.iloc[rows].reset_index(drop=True))
        return self.map(lambda values: values[rows])

    @staticmethod
    def concat(parts: Sequence["Labels"]) -> "Labels":
        """Return the rows of all the parts, in order."""
        each = Labels({name: [part[name] for part in parts] for name in parts[0].columns})
        if isinstance(parts[0].first, pd.Series):
            return each.map(lambda pieces: pd.concat(pieces, ignore_index=True))
        return each.map(np.concatenate)


@dataclass(frozen=True)
class Rows:
    """Rows as numbers: each field has one entry a row."""

    inputs: Array  # (rows, any): coded columns, or the features made of them
    y: Labels  # coded
    offset: Array  # added to every raw prediction: the log of an exposure
    weight: Array  # how much of its population it stands for; 1 on average in each domain
    staged: Array  # (rows, any): the outputs of the user's own first stage
    domain: Array  # TARGET, or a source's number
    group: Array  # rows that depend on each other share a code
    position: Array  # in the user's X
    cells: Array  # records of the values that no code can stand for, as written: see `cells_of`

    @classmethod
    def of(cls, inputs: Array, labels: Labels | Array | None = None, **given: Array) -> "Rows":
        """Return the rows. Unless `given`, they are independent, of one source, with no offset."""
        count = len(inputs)
        usual = {
            "offset": np.zeros(count),
            "weight": np.ones(count),
            "staged": np.empty((count, 0)),
            "domain": np.zeros(count, dtype=np.intp),
            "group": np.arange(count),
            "position": np.arange(count),
            "cells": np.empty(count, dtype=[]),
        }
        if not isinstance(labels, Labels):
            labels = Labels({RESPONSE: np.full(count, np.nan) if labels is None else labels})
        return cls(inputs, labels, **usual | given)

    @property
    def labels(self) -> Array:
        """Return the response, (rows,): the first label column, with classes coded 0..k-1."""
        response: Array = self.y[RESPONSE]
        return response

    def with_labels(self, labels: Array) -> "Rows":
        """Return the rows with another response, and any other label columns as they are."""
        return replace(self, y=self.y.with_first(labels))

    def __len__(self) -> int:
        return len(self.labels)

    def __add__(self, other: "Rows") -> "Rows":
        theirs = other._arrays()
        both = {name: np.concatenate([own, theirs[name]]) for name, own in self._arrays().items()}
        return Rows(y=Labels.concat([self.y, other.y]), **both)

    def _arrays(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__ if name != "y"}

    def take(self, rows: Array | slice) -> "Rows":
        some = {name: values[rows] for name, values in self._arrays().items()}
        return Rows(y=self.y.take(rows), **some)

    def sample(self, most: int, seed: int) -> "Rows":
        """Return up to `most` rows drawn at random, in their order."""
        if len(self) <= most:
            return self
        return self.take(np.sort(np.random.RandomState(seed).permutation(len(self))[:most]))

    def dealt(self, folds: int, rng: np.random.RandomState) -> Array:
        """Return each row's fold, when whole groups are dealt out at random."""
        groups = np.unique_inverse(self.group)[1]
        return np.asarray(rng.permutation(groups.max() + 1)[groups] % folds)

    def renumbered(self) -> "Rows":
        """Return the rows with domains from 0 up, as `by_domain` needs them."""
        return replace(self, domain=np.unique_inverse(self.domain)[1])

    def with_inputs(self, inputs: Array) -> "Rows":
        return replace(self, inputs=inputs)

    def with_cells(
        self, frame: pd.DataFrame, names: Sequence[str], places: Collection[int]
    ) -> "Rows":
        """Return the rows with their cells of X, the `frame`, in the columns at these places."""
        cells = np.empty(len(self), dtype=[(str(place), object) for place in sorted(places)])
        for place in places:
            cells[str(place)] = frame[names[place]].iloc[self.position].to_numpy(object)
        return replace(self, cells=cells)

    def cells_of(self, place: int) -> Array:
        """Return the texts or levels, as written, of the column at a place in `inputs`."""
        cells: Array = self.cells[str(place)]
        return cells

    @property
    def rates(self) -> Array:
        """Return the labels for a unit of exposure."""
        return np.asarray(self.labels / np.exp(self.offset))

    def mean(self, values: Array) -> float:
        """Return the weighted mean of a figure for each row."""
        return float((values * self.weight).sum() / self.weight.sum())

    @cached_property
    def efficiency(self) -> float:
        """Return Kish's effective number of rows, over their number."""
        return float(self.weight.mean() ** 2 / (self.weight**2).mean())

    @cached_property
    def units(self) -> float:
        """Return how many independent rows of equal weight these are worth."""
        return len(np.unique(self.group)) * self.efficiency

    def regrouped(self) -> "Rows":
        """Return the rows with groups from 0 up, as `folds` needs them."""
        return replace(self, group=np.unique_inverse(self.group)[1])

    def by_domain(self) -> list["Rows"]:
        """Return views of each source's rows, which must stand in the order of their domains."""
        ends = np.searchsorted(self.domain, np.arange(self.domain[-1] + 2))
        return [self.take(part) for part in map(slice, ends[:-1], ends[1:])]

    @cached_property
    def folds(self) -> "Folds":
        """Return a fold for each group. The groups must be numbered from 0."""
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
        """Return for each size which sets have it, and their rows' places in `rows`."""
        starts = np.cumsum(self.sizes) - self.sizes
        found = [np.flatnonzero(self.sizes == size) for size in np.unique(self.sizes)]
        return [(which, starts[which, None] + np.arange(self.sizes[which[0]])) for which in found]
