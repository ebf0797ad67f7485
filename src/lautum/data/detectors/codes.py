"""Numbers and dates that stand for a missing value, such as -99 or 9999-12-31."""

import re

import numpy as np

from lautum.data.detectors.sampling import some
from lautum.support.arrays import Array

_NINES = re.compile(r"-?9{2,}(\.9+)?|-?9\.99+")  # these are codes even in one row
_KIN = re.compile(r"-?(9+[5-8]|6{3,}|77+|88+|9)|-[1-8]|-999\.25|-?3276[78]|65535|-?214748364[78]")
_ROUND_DAY = re.compile(r"(\d\d(99|00|01)|1904|19[67]0)-(01-01|12-3[01])")
_LIKELY_DAYS = np.array(["1754", "2200"], dtype="datetime64[D]").astype(float)
_MOST_AT_AN_END = 4
_TAIL_ROWS = 10
_LEAP = 8.0


def as_written(value: float, is_date: bool) -> str:
    """Return a coded number or date as the user would write it."""
    return str(np.datetime64(int(value // 1), "D")) if is_date else f"{value:.10g}"


def fewest_rows(value: float, is_date: bool) -> float:
    """Return how many rows must hold the value for it to count as a code; for most, infinity."""
    if not np.isfinite(value):
        return np.inf
    if is_date:
        odd = not _LIKELY_DAYS[0] <= value < _LIKELY_DAYS[1]
        return 1 if odd or _ROUND_DAY.fullmatch(as_written(value, True)) else np.inf
    text = str(np.float32(value)) if value % 1 else as_written(value, False)
    if _NINES.fullmatch(text):
        return 1
    return 3 if _KIN.fullmatch(text) else np.inf


def codes_among(values: Array, is_date: bool = False) -> list[float]:
    """Return the usual codes that lie at either end of the values, and apart from the rest."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    lowest = _at_end(distinct, counts, is_date)
    highest = _at_end(distinct[::-1], counts[::-1], is_date)
    return sorted({*lowest, *highest})


def codes_by_column(
    coded: Array, is_number: Array, is_date: Array, low: Array, high: Array
) -> dict[int, list[float]]:
    """Return the missing-value codes of each column that has any, by its position.

    `low` and `high` are the columns' extremes, which spare most columns a search.
    """
    found = {}
    sampled = some(np.arange(len(coded)), 1000)
    for i in np.flatnonzero(is_number | is_date).tolist():
        ends = [end for end in (low[i], high[i]) if fewest_rows(end, is_date[i]) < np.inf]
        suspect = any(not _ends_a_run(end, coded[sampled, i]) for end in ends)
        if suspect and (codes := codes_among(coded[:, i], is_date[i])):
            found[i] = codes
    return found


def codes_outside(values: Array, is_date: bool, low: float, high: float) -> list[float]:
    """Return the usual codes among new values, however few, beyond the range seen before."""
    found = []
    for beyond, way in ((values[values < low], 1), (values[values > high], -1)):
        distinct, counts = np.unique(beyond, return_counts=True)
        outermost = distinct[::way][:_MOST_AT_AN_END].tolist()
        for value, rows in zip(outermost, counts[::way], strict=False):
            if rows < fewest_rows(value, is_date) or (abs(value) <= 9 and not is_date):
                break
            found.append(value)
    return sorted(found)


def _ends_a_run(end: float, sample: Array) -> bool:
    """Return whether whole numbers lead up to `end` with no break, as to a score of 99."""
    apart = np.abs(sample - end)
    return bool(end > 0 and np.isin(range(1, _MOST_AT_AN_END + 1), apart[apart < 10]).all())


def _at_end(distinct: Array, counts: Array, is_date: bool) -> list[float]:
    """Return the codes at the start of `distinct`, whose values run inwards from one end.

    Codes come in families, such as 97, 98 and 99.
    """
    needed = [fewest_rows(value, is_date) for value in distinct[:-1][:_MOST_AT_AN_END]]
    longest_run = int(np.isfinite(needed).cumprod().sum())
    for run in range(longest_run, 0, -1):
        rows = int(counts[:run].sum())
        if rows >= min(needed[:run]) and _is_apart(
            distinct[run - 1], rows, distinct[run:], counts[run:], is_date
        ):
            return [float(value) for value in distinct[:run]]
    return []


def _is_apart(code: float, rows: int, rest: Array, counts: Array, is_date: bool) -> bool:
    """Return whether a code in so many `rows` lies too far out to be the values' own tail.

    `rest` has the other distinct values, the nearest first, and `counts` their numbers of rows.
    """
    others = int(counts.sum())
    is_digit = abs(code) <= 9 and not is_date
    is_lone_negative = code < 0 <= rest[0] and not is_date
    if others < 5 or (len(rest) == 1 and abs(code) < 99):
        return False
    if is_digit and not (is_lone_negative or (code > rest[0] and rows >= others / 50)):
        return False
    if is_lone_negative and (code <= -9 or (len(rest) >= 20 and rows >= 5 * counts[:3].max())):
        return True
    spacing = abs(code - rest[0])
    steps = np.abs(np.diff(rest[:6]))
    # In an ordinary tail, the spacing below the k last values is about its mean excess over k.
    tail = np.repeat(rest[:_TAIL_ROWS], counts[:_TAIL_ROWS].clip(max=_TAIL_ROWS))
    tail = tail[: min(_TAIL_ROWS, others // 2 + 1)]
    step = np.median(steps) if len(steps) else 0.0
    return bool(spacing >= 3 * step and rows * spacing > _LEAP * np.abs(tail - tail[-1]).mean())
