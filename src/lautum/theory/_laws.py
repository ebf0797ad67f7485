"""Laws of data sets over a finite alphabet, enumerated."""

import math
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import chain, combinations

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, xlogy

from lautum.gibbs.arguments import read_count
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.theory import _checks
from lautum.theory._information import log, log_total

MOST_CELLS = 50_000_000  # 400 MB of floats


def check_size(**factors: int) -> None:
    """Refuse a table with these sides if it would not fit in memory."""
    cells = math.prod(factors.values())
    if cells > MOST_CELLS:
        sides = " x ".join(
            f"{_spelled(size)} {name.replace('_', ' ')}" for name, size in factors.items()
        )
        raise InputError(
            f"This problem is too large to enumerate: {sides} make {_spelled(cells)} cells, and "
            f"the limit is {MOST_CELLS:,}. Use fewer rows, symbols or hypotheses."
        )


def _spelled(size: int) -> str:
    """Return the number as text, in scientific notation from 10^12."""
    return f"{size:,}" if size < 10**12 else f"{Decimal(size):.2e}"


def _all_sequences(symbols: int, rows: int) -> Array:
    """Return every sequence of symbols in lexicographic order, (symbols ** rows, rows)."""
    check_size(sequences=symbols**rows, rows=rows)
    places = symbols ** np.arange(rows - 1, -1, -1)
    return np.arange(symbols**rows)[:, None] // places % symbols


def _all_counts(symbols: int, rows: int) -> Array:
    """Return the symbol counts of every unordered data set, (sets, symbols).

    They are found by stars and bars, in the lexicographic order of the sorted rows.
    """
    size = math.comb(rows + symbols - 1, rows)
    check_size(sets=size, symbols=symbols)
    places = chain.from_iterable(combinations(range(rows + symbols - 1), symbols - 1))
    bars = np.fromiter(places, dtype=int).reshape(size, symbols - 1)[::-1]
    return np.diff(bars, axis=1, prepend=-1, append=rows + symbols - 1) - 1


def _count(sequences: Array, symbols: int) -> Array:
    """Return how often each symbol occurs in each sequence, (sequences, symbols)."""
    check_size(sets=len(sequences), symbols=symbols)
    return np.stack([(sequences == symbol).sum(axis=1) for symbol in range(symbols)], axis=1)


class IIDRows:
    """The law of `rows` independent rows, each a symbol 0, 1, ... with these probabilities.

    Sets that differ only in the order of their rows are enumerated once. Pass `ordered=True` to
    keep them apart, for a learner of your own that looks at the order.
    """

    def __init__(self, probabilities: ArrayLike, *, rows: int, ordered: bool = False) -> None:
        self._row_law = _checks.distributions("probabilities", probabilities, ["symbols"])
        self._ordered = ordered
        self.rows = read_count(rows, "rows")
        self.symbols = len(self._row_law)

    @property
    def size(self) -> int:
        """Return the number of data sets."""
        if self._ordered:
            return self.symbols**self.rows
        return math.comb(self.rows + self.symbols - 1, self.rows)

    @cached_property
    def sets(self) -> Array:
        """Return the symbols of every data set, in lexicographic order: shape (size, rows)."""
        if self._ordered:
            return _all_sequences(self.symbols, self.rows)
        check_size(sets=self.size, rows=self.rows)
        alphabets = np.tile(np.arange(self.symbols), self.size)
        return np.repeat(alphabets, self.counts.ravel()).reshape(self.size, self.rows)

    @cached_property
    def counts(self) -> Array:
        """Return how often each symbol occurs in each data set: shape (size, symbols)."""
        if self._ordered:
            return _count(self.sets, self.symbols)
        return _all_counts(self.symbols, self.rows)

    @cached_property
    def log_probabilities(self) -> Array:
        """Return the log probability of each data set: shape (size,)."""
        one_order = xlogy(self.counts, self._row_law).sum(axis=1)
        if self._ordered:
            return one_order
        weights = one_order - gammaln(self.counts + 1).sum(axis=1)
        return weights - log_total(weights, axis=0)


class DependentRows:
    """Any law of a sequence of rows: `joint[a, b, c]` is the probability of the rows a, b, c.

    It has the attributes of `IIDRows`, and enumerates every sequence.
    """

    def __init__(self, joint: ArrayLike) -> None:
        table = _joint_table(joint)
        self.rows = table.ndim
        self.symbols = len(table)
        self.size = table.size
        self.sets = _all_sequences(self.symbols, self.rows)
        self.counts = _count(self.sets, self.symbols)
        self.log_probabilities = log(table.ravel())


SetLaw = IIDRows | DependentRows


def _joint_table(joint: ArrayLike) -> Array:
    """Return the checked joint probabilities, with one axis for each row."""
    table = _checks.finite_array("joint", joint)
    if len(set(table.shape)) != 1:
        raise InputError(
            f"joint has shape {table.shape}. It needs one axis for each row, each as long as the "
            "alphabet: reshape a flat table to (symbols,) * rows."
        )
    return _checks.distributions("joint", table.ravel(), ["sequences"]).reshape(table.shape)


class FiniteLaw:
    """The law of the target's data set and, independent of it, the source's."""

    def __init__(self, target: SetLaw, *, source: SetLaw | None = None) -> None:
        given = {"target": target} if source is None else {"target": target, "source": source}
        for name, rows in given.items():
            if not isinstance(rows, SetLaw):
                raise InputError(f"{name} must be IIDRows(probabilities, rows=) or DependentRows.")
        if source is not None and source.symbols != target.symbols:
            raise InputError(
                f"The source has {source.symbols} symbols and the target {target.symbols}. Use one "
                "alphabet for both, with probability 0 for a symbol that one of them lacks."
            )
        self.target = target
        self.source = source
        self._log_joint: Array | None = None

    @classmethod
    def dependent_sets(cls, joint: ArrayLike, *, n: int) -> "FiniteLaw":
        """Return the law whose `joint` table has an axis for each row, the n source rows first.

        If the two sets depend on each other, only Proposition 3 holds.
        """
        table = _joint_table(joint)
        n = read_count(n, "n")
        if n >= table.ndim:
            raise InputError(f"joint has {table.ndim} axes, so n={n} leaves none for the target.")
        law = cls(
            DependentRows(table.sum(axis=tuple(range(n)))),
            source=DependentRows(table.sum(axis=tuple(range(n, table.ndim)))),
        )
        law._log_joint = log(table.reshape(len(table) ** n, -1))
        return law


@dataclass(frozen=True)
class Enumeration:
    """Every pair of data sets. With no source there is one source set, which holds nothing."""

    source: Array  # (source sets, symbols): each symbol's share of the rows
    target: Array  # (target sets, symbols)
    log_joint: Array  # (source sets, target sets)
    independent_sets: bool
    iid_target: bool
    m: int

    @cached_property
    def source_law(self) -> Array:
        """Return the law of a row picked at random from the source set, (symbols,)."""
        return np.exp(self.log_joint).sum(axis=1) @ self.source

    @cached_property
    def target_law(self) -> Array:
        """Return the law of a row picked at random from the target set, (symbols,)."""
        return np.exp(self.log_joint).sum(axis=0) @ self.target


def enumerate_sets(law: FiniteLaw, *, symbols: int, **per_pair: int) -> Enumeration:
    """Return every pair of data sets, with its probability.

    Raises `InputError` unless they fit in memory with the product of `per_pair` numbers for each.
    """
    if not isinstance(law, FiniteLaw):
        raise InputError("law must be a FiniteLaw, as in FiniteLaw(IIDRows([0.5, 0.5], rows=3)).")
    source = law.source
    target = law.target
    if target.symbols != symbols:
        raise InputError(f"The law has {target.symbols} symbols, but the loss has {symbols}.")
    check_size(source_sets=source.size if source else 1, target_sets=target.size, **per_pair)
    log_source = source.log_probabilities if source else np.zeros(1)
    log_product = log_source[:, None] + target.log_probabilities
    log_joint = log_product if law._log_joint is None else law._log_joint
    target_shares = target.counts / target.rows
    row_law = np.exp(target.log_probabilities) @ target_shares
    return Enumeration(
        source=source.counts / source.rows if source else np.zeros((1, symbols)),
        target=target_shares,
        log_joint=log_joint,
        independent_sets=log_joint is log_product or _same_law(log_joint, log_product),
        iid_target=isinstance(target, IIDRows)
        or _same_law(target.log_probabilities, xlogy(target.counts, row_law).sum(axis=1)),
        m=target.rows,
    )


def _same_law(log_p: Array, log_q: Array) -> bool:
    """Return whether two arrays of log probabilities agree to within rounding."""
    return bool(np.allclose(log_p, log_q, rtol=0, atol=1e-11))
