"""Rows that sum up others: subtotals, totals and averages.

A row is left out only if its numbers bear out its name. One that merely looks the part is kept
and named. The decision rests on a file's own blocks, so a stream and a whole table agree.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lautum.files.cells.numbers import Mark, read_numbers
from lautum.files.missing_values import MissingMarks
from lautum.files.source import Block, Mask, Source, is_text, mask
from lautum.support.findings import Finding
from lautum.support.names import fold

_SUMS = "total|totaal|totaux|sum|somme|gesamt|ergebnis|合计|合計|小计|小計|итого"
_MEANS = "average|avg|mean|mittelwert|durchschnitt|moyenne|promedio|gemiddelde|平均"
_OTHERS = "median|min|max|count|std|sd|standard"
_STEMS = f"{_SUMS}|{_MEANS}|{_OTHERS}"
_WORD = rf"(?:sub-?|zwischen)?(?:{_SUMS}|{_MEANS})(?:e|s|me|summe|ergebnis)?"
_LABEL = (
    rf"(?i)^\s*(?:{_WORD}(?:[ :(].{{0,60}})?|.{{1,60}}[ -]{_WORD}"
    r"|median|min|max|m(?:in|ax)imum|count|sd|std\.? ?(?:dev)?|standard deviation)[:.]?\s*$"
)
_MOST_SPANS = 50
_MOST_ROWS_AT_FOOT = 8
_LEAST_ROWS_UNNAMED = 8  # of a total that has no name; fewer may add up by chance
_MOST_REMEMBERED = 10_000

Values = NDArray[np.float64]


class _Named(NamedTuple):
    """A row that is named like a total."""

    row: int
    label: str
    names_group: bool  # as "Lyon Total" does, below "Lyon"


class Totals:
    """Follows a file's blocks, reading their numbers only near a row that is named like a total."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.doubtful: dict[str, list[int]] = defaultdict(list)  # lines, by their label
        self._categories: set[str] = set()  # labels of ordinary rows, such as a rating "Average"
        self._spans: _Spans | None = None
        self._unread: Block | None = None
        self._missed_rows = False

    def name_doubtful(self) -> None:
        """Warn of the rows that look like totals, but were read as data."""
        source = self._source
        if lines := sorted(line for lines in self.doubtful.values() for line in lines):
            others = f", as may {len(lines) - 1:,} more" if lines[1:] else ""
            text = (
                f"{source.where(lines[0])} may be a total or another summary of rows{others}. "
                f"It was read as data. If it is not, give --skip-line {lines[0]}."
            )
            source.cautions.append(Finding("total", text))

    def find(self, block: Block) -> Mask:
        """Return which rows of the file's next block are totals."""
        found = np.zeros(len(block), bool)
        if not (named := self._named(block)):
            self._missed_rows |= self._unread is not None
            self._unread = block
            return found
        values, words = _numbers(block)
        spans = self._caught_up(values)
        # A category's row may add up by chance, so first judge each label over all its rows.
        balance = Counter[str]()
        ordinary = set()
        for (_, label, _), verdict in self._judged(named, values, words, deepcopy(spans)):
            balance[label] += 1 if verdict == "total" else -1
            if label and verdict == "data":
                ordinary.add(label)
        self._categories |= {label for label in ordinary if balance[label] <= 0}
        for (row, label, _), verdict in self._judged(named, values, words, spans):
            if verdict == "total":
                found[row] = True
            elif label:
                self.doubtful[label].append(int(block.lines[row]))
        for label in self.doubtful.keys() & self._categories:
            del self.doubtful[label]
        if len(self._categories) > _MOST_REMEMBERED:
            self._categories.clear()
        return found

    def _judged(
        self, named: list[_Named], values: Values, words: Mask, spans: "_Spans"
    ) -> Iterator[tuple[_Named, str]]:
        """Yield each named row with its verdict: "total", "doubtful" or "data".

        The rows that are no total are added to `spans`.
        """
        named = [each for each in named if each.label not in self._categories]
        plain = np.setdiff1d(np.arange(len(values)), [each.row for each in named])
        usually_words = words[plain].sum(axis=0) > 0.9 * len(plain)
        foot = max(plain.max(initial=-1) + 1, len(values) - _MOST_ROWS_AT_FOOT)
        done = 0
        last_total = -2
        for each in named:
            row, label, names_group = each
            if row == last_total:
                continue
            spans.add(values[done:row])
            done = row
            blanks = (usually_words & ~words[row]).any()
            apart = bool(names_group or blanks or row == last_total + 1)
            bare = bool(row >= foot and re.fullmatch(rf"(grand )?{_WORD}:?", label))
            mean = re.search(_MEANS, label) is not None
            if not label:
                least = _LEAST_ROWS_UNNAMED
            elif names_group or blanks:
                least = 1
            else:
                least = 2
            if (apart or row >= foot or not mean) and spans.summed_up_by(
                values[row], least, mean=mean, any_column=bare and not mean
            ):
                last_total = row
                done = row + 1
                spans.start()
                yield each, "total"
            else:
                yield each, "doubtful" if apart or bare else "data"
        spans.add(values[done:])

    def _named(self, block: Block) -> list[_Named]:
        """Return the block's rows that are named like a total, in order."""
        named = []
        for chunks in block.cells.itercolumns():
            if is_text(chunks) and any(map(_has_stem, chunks.chunks)):
                cells = chunks.combine_chunks()
                distinct = cells.unique()
                labels = distinct.filter(pc.match_substring_regex(distinct, _LABEL)).to_pylist()
                new = [label for label in labels if fold(label) not in self._categories]
                is_new = mask(pc.is_in(cells, pa.array(new, cells.type)))
                for row in np.flatnonzero(is_new).tolist():
                    label = fold(cells[row].as_py())
                    above = cells[max(row - 1, 0)].as_py()
                    group = above and above not in labels and f" {fold(above)} " in f" {label} "
                    named.append(_Named(row, label, bool(group)))
        if not block.cells.column(0)[-1].is_valid:  # a total at the foot may have no name
            named.append(_Named(len(block) - 1, "", False))
        return sorted(named, key=lambda each: each.row)

    def _caught_up(self, values: Values) -> "_Spans":
        """Return the running sums, after adding the last block if it went unread."""
        if self._spans is None or self._missed_rows:
            self._spans = _Spans(values.shape[1:], whole=not self._missed_rows)
        if self._unread is not None:
            self._spans.add(_numbers(self._unread)[0])
        self._unread = None
        self._missed_rows = False
        return self._spans


class _Spans:
    """Running sums of the data: from its start, and from each of the latest totals."""

    def __init__(self, shape: tuple[int, ...], *, whole: bool) -> None:
        self._whole = whole  # whether the first span has every row from the start
        self._running = np.zeros((5, 1, *shape))

    def start(self) -> None:
        """Start a new span, as after a total."""
        fresh = np.zeros_like(self._running[:, :1])
        first = self._running[:, :1]
        later = self._running[:, 1:]
        self._running = np.concatenate([first, later[:, -_MOST_SPANS:], fresh], axis=1)

    def add(self, values: Values) -> None:
        """Add rows to every span. `values` is (rows, 2 readings, columns)."""
        known = np.isfinite(values)
        values = np.where(known, values, 0)
        with np.errstate(all="ignore"):
            parts = (values, values**2, abs(values), known, values != 0)
            self._running += np.array([part.sum(axis=0) for part in parts])[:, None]

    def summed_up_by(self, row: Values, least: int, *, mean: bool, any_column: bool) -> bool:
        """Return whether most of the row's numbers are the sums or the means of one span.

        The span needs `least` values other than 0. At least one number must be a mean if `mean`,
        and else a sum. With `any_column`, that one is enough.
        """
        sums, squares, sizes, counts, nonzero = self._running
        enough = nonzero >= least
        with np.errstate(all="ignore"):
            summed = enough & np.isclose(row, sums, rtol=1e-3, atol=0)
            averaged = enough & np.isclose(row, sums / counts, rtol=5e-3, atol=0)
            constant = np.isclose(squares * counts, sums**2, rtol=1e-12, atol=0)
        if not self._whole:
            summed[0] |= enough[0] & (row > sizes[0])
        # The mean of a constant column is in every row, so it shows nothing either way.
        idle = (averaged & constant & ~summed).any(axis=1).sum(axis=1)
        averaged &= ~constant
        filled = np.isfinite(row[0]).sum() - idle
        named = (averaged if mean else summed).any(axis=1).sum(axis=1)
        matched = (summed | averaged).any(axis=1).sum(axis=1)
        return bool(((named > 0) & (any_column | (2 * matched > filled))).any())


def _has_stem(cells: pa.Array) -> bool:
    """Return whether a column's bytes hold a word such as "total". Few columns' do."""
    letters = bytes(cells.buffers()[2] or b"").translate(None, b"0123456789.,-+:/ ")
    text = letters.decode(errors="ignore").lower()
    return bool(text and pc.match_substring_regex(text, _STEMS).as_py())


def _numbers(block: Block) -> tuple[Values, Mask]:
    """Return the values, (rows, 2, columns), and which cells hold words, (rows, columns).

    The two readings take the mark of `1,234`, and then that of `1.234`, to separate thousands.
    """
    values = []
    words = []
    for column in block.cells.itercolumns():
        numbers = read_numbers(
            column.combine_chunks().cast(pa.string()), MissingMarks({"kind": "number"})
        )
        groupings = (Mark.COMMA_OR_THOUSANDS, Mark.POINT_OR_THOUSANDS)
        with np.errstate(over="ignore"):
            values.append(
                [np.where(numbers.marks == g, 1000, 1) * numbers.values for g in groupings]
            )
        words.append(numbers.words)
    return np.array(values).T, np.array(words).T
