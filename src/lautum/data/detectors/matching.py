"""Pairs of rows that are the same but for rounding.

Two cells match when they are equal, or when one is the other rounded to fewer digits. Comparing
every pair would be slow, so each row of the pool carries a bit for each row asked about, and column
after column clears the bits of those that it cannot match. A few columns leave few pairs.
"""

from dataclasses import dataclass

import numpy as np

from lautum.data.detectors.sampling import some
from lautum.features.encoder import value_range
from lautum.support.arrays import Array

_MOST_MATCHES = 20  # a row with more is a common one
_ASKED_AT_ONCE = 512
_POOL_AT_ONCE = 65_536
_SIEVE_COLUMNS = 256
_SINGLE_PRECISION = 1.2e-7
_STEPS = 10.0 ** -np.arange(9)


@dataclass(frozen=True)
class Pairs:
    """Pairs of matching rows, with the log probability of each match by chance."""

    asked: Array  # rows
    found: Array  # rows of the pool
    log_chances: Array  # that any one row of the pool would match so, were the columns independent
    log_fine_chances: Array  # the same, from the numbers that few rows share


class Matcher:
    """Finds rows of `pool` that match given rows, in the label and in the columns named."""

    def __init__(
        self, coded: Array, labels: Array, columns: Array, is_number: Array, pool: Array
    ) -> None:
        self._coded = coded
        self._labels = labels
        self._pool = pool
        self._is_number = np.append(is_number, True)
        sampled = some(pool, 500)
        self._sample = np.sort(np.column_stack([coded[sampled], labels[sampled]]), axis=0)
        low, high = value_range(self._sample)
        self._range = np.nan_to_num(high - low)
        self._coarsest = 10 ** np.floor(np.log10(np.maximum(self._range / 50, 1)))
        self._coarsest[~self._is_number] = 1
        # Columns whose quantiles differ most often tell rows apart best.
        variety = (np.diff(self._sample, axis=0) > 0).sum(axis=0)
        variety = variety + (self._sample != self._sample[len(sampled) // 2]).mean(axis=0)
        columns = np.append(columns, coded.shape[1])
        self._columns = columns[np.argsort(-variety[columns], kind="stable")]

    def pairs(self, asked: Array) -> Pairs:
        """Return the pairs of a row in `asked` and another row of the pool that matches it."""
        starts = range(0, len(asked), _ASKED_AT_ONCE)
        rows, found = np.hstack([self._sieve(asked[i : i + _ASKED_AT_ONCE]) for i in starts])
        chances = np.zeros((2, len(rows)))
        for column in self._columns:
            if not len(rows):
                break
            own = self._values(rows, column)
            tolerance = self._tolerance(own, self._values(found, column), column)
            share = self._share(own, tolerance, column)
            chances[0] += np.log(share)
            chances[1] += np.log(share) * (share < 0.05) * self._is_number[column]
            kept = tolerance >= 0
            if not kept.all():
                rows = rows[kept]
                found = found[kept]
                chances = chances[:, kept]
        return Pairs(rows, found, *chances)

    def _values(self, rows: Array, column: int) -> Array:
        """Return a column's values in these rows. The column after the last is the label."""
        is_label = column == self._coded.shape[1]
        return np.asarray(self._labels[rows] if is_label else self._coded[:, column][rows])

    def _storage_error(self, values: Array, column: int) -> Array:
        """Return how much storage in single precision may have changed each value."""
        return np.asarray(np.minimum(_SINGLE_PRECISION * np.abs(values), self._range[column] / 1e3))

    def _is_rounded(self, values: Array, step: Array, column: int) -> Array:
        """Return which values are multiples of a `step` that the column could be rounded to.

        Zero fits every step, so it counts only for steps within the column's range.
        """
        off = np.abs(values - np.rint(values / step) * step)
        return np.asarray(
            (off <= self._storage_error(values, column) + 1e-15 * np.abs(values))
            & (step <= self._coarsest[column])
            & ((values != 0) | (step < self._range[column]))
        )

    def _tolerance(self, own: Array, other: Array, column: int) -> Array:
        """Return half the step of the rounding that makes two cells equal, or -1 if none does."""
        apart = np.abs(own - other)
        error = self._storage_error(own, column)
        same = (apart <= error) | (np.isnan(own) & np.isnan(other))
        step = 10 ** np.ceil(np.log10(np.where(apart > error, 2 * (apart - error), 1.0)) - 1e-9)
        rounded = self._is_rounded(own, step, column) | self._is_rounded(other, step, column)
        return np.where(same, np.nan_to_num(error), np.where(rounded & (apart > 0), step / 2, -1.0))

    def _share(self, values: Array, tolerance: Array, column: int) -> Array:
        """Return the share of the pool within `tolerance` of each value.

        Missing values sort last, and are equal.
        """
        ordered = self._sample[:, column]
        tolerance = np.maximum(tolerance, 0)
        near = ordered.searchsorted(values + tolerance, "right") - ordered.searchsorted(
            values - tolerance
        )
        return np.asarray((near + 1) / (len(ordered) + 1))

    def _sieve(self, asked: Array) -> Array:
        """Return candidate pairs of an asked row and a pool row, (2, pairs).

        They include every true match, except those of a row with over `_MOST_MATCHES` candidates.
        """
        pairs = []
        matches = np.zeros(len(asked), dtype=np.intp)
        for start in range(0, len(self._pool), _POOL_AT_ONCE):
            pool = self._pool[start : start + _POOL_AT_ONCE]
            bits = None
            for column in self._columns[:_SIEVE_COLUMNS]:
                edges, table = self._lookup(self._values(asked, column), column)
                allowed = table.take(edges.searchsorted(self._values(pool, column), "right"), 0)
                bits = allowed if bits is None else np.bitwise_and(bits, allowed, out=allowed)
                alive = np.flatnonzero(np.bitwise_or.reduce(np.asfortranarray(bits), axis=1))
                if len(alive) < len(pool):
                    pool = pool[alive]
                    bits = bits.take(alive, axis=0)
                if len(pool) <= 2 * len(asked) and np.bitwise_count(bits).sum() <= 2 * len(asked):
                    break
            assert bits is not None
            marks = np.unpackbits(bits.view(np.uint8), axis=1, count=len(asked))
            matches += marks.sum(axis=0, dtype=np.int32)
            rare = np.flatnonzero((matches > 0) & (matches <= _MOST_MATCHES))
            found, which = np.nonzero(marks[:, rare])
            pairs.append(np.array([rare[which], pool[found]]))
        which, found = np.hstack(pairs)
        kept = (matches[which] <= _MOST_MATCHES) & (asked[which] != found)
        return np.array([asked[which], found])[:, kept]

    def _lookup(self, values: Array, column: int) -> tuple[Array, Array]:
        """Return edges that cut the line into intervals, and a row of bits for each interval.

        A bit is set for each of the `values` that a number in the interval may match.

        A value matches all that would round to it, and the few numbers that it would round to.
        """
        steps = self._coarsest[column] * _STEPS[:, None]
        error = self._storage_error(values, column)
        tolerance = (steps * self._is_rounded(values, steps, column)).max(axis=0) * (0.5 + 1e-9)
        low = values - tolerance - 2 * error
        high = values + tolerance + 2 * error
        edges = np.unique(np.concatenate([low, np.nextafter(high, np.inf)]))
        cells = np.arange(len(edges) + 1, dtype=np.int16)[:, None]
        first, last = edges.searchsorted([low, high], "right").astype(np.int16)
        words = (len(values) + 63) // 64  # of 64 bits
        table = np.zeros((len(cells), 64 * words), dtype=bool)
        table[:, : len(values)] = (cells >= first) & (cells <= last)
        for tie in (-1e-6, 1e-6):  # a half may have been rounded either way
            rounded = np.rint(values / steps + tie) * steps
            rounded = np.where(self._is_rounded(rounded, steps, column), rounded, values)
            for side in (-error, error):
                table[edges.searchsorted(rounded + side, "right"), np.arange(len(values))] = True
        return edges, np.packbits(table, axis=1).view(np.uint64)
