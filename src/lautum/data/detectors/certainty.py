"""Whether a value that looks like a missing-value code is one beyond doubt."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from lautum.data.detectors.codes import fewest_rows
from lautum.support.arrays import Array

Verdict = Literal["missing", "doubtful", "top code", "value"]

_RANGES_BELOW = 1.5
_RANGES_ABOVE = 3.0
_TAIL_REACH = 15.0  # times the greatest value of a skewed amount
_LEAST_AMOUNT = 20.0
_DECADE = 3652.0  # days
_PILE = 3  # rows
_FEWEST_OTHERS = 5
_TOP_CODED = 0.02  # of the rows, in a skewed amount
_NEAR_TOP_CODED = 0.01  # in another column, whose values come near the code
_LEAST_UNSEEN = 100  # a first 99 in new rows is too often real


def far_limits(low: Array, high: Array, mean: Array, is_date: Array) -> Array:
    """Return (2, columns): the limits at and beyond which a usual code cannot be a real value.

    The arguments describe each column's other values.
    """
    width = high - low
    below = np.where(low >= 0, -9.0, low - _RANGES_BELOW * width)
    above = np.where(_is_skewed(low, high, mean), _TAIL_REACH * high, high + _RANGES_ABOVE * width)
    days = np.maximum(_RANGES_ABOVE * width, 2.5 * _DECADE)
    return np.where(is_date, [low - days, high + days], [below, above])


def far_codes(coded: Array, limits: Array, is_date: Array) -> dict[int, list[float]]:
    """Return, by column position, the missing-value codes at or beyond its `far_limits`.

    Only codes that are recognisable from a single row count, such as -999.
    """
    above = np.where(is_date, limits[1], limits[1].clip(min=_LEAST_UNSEEN))
    far = (coded <= limits[0]) | (coded >= above)
    found = {}
    for i in np.flatnonzero(far.any(axis=0)).tolist():
        values = np.unique(coded[far[:, i], i]).tolist()
        if codes := [value for value in values if fewest_rows(value, is_date[i]) == 1]:
            found[i] = codes
    return found


def prevailing_codes(coded: Array, low: Array, high: Array) -> dict[int, list[float]]:
    """Return, by column position, a code such as -999 in a column with hardly any other values.

    `low` and `high` are the columns' extremes, and NaN for those that are not to be searched.
    """
    suspects = np.flatnonzero((low <= -99) | ((low == high) & (low >= 999))).tolist()
    return {
        i: [float(low[i])]
        for i in suspects
        if fewest_rows(low[i], False) == 1
        and np.count_nonzero(coded[:, i] > low[i]) < _FEWEST_OTHERS
        and not (coded[:, i][coded[:, i] > low[i]] < low[i] / 2).any()
    }


def judge(values: Array, codes: Sequence[float], is_date: bool) -> dict[float, Verdict]:
    """Return what each of the codes that `codes_among` found in the values is taken for."""
    rest = values[~np.isnan(values) & ~np.isin(values, codes)]
    verdict = _of_date if is_date else _of_number
    return {code: verdict(code, int(np.count_nonzero(values == code)), rest) for code in codes}


def _is_skewed(low: Array, high: Array, mean: Array) -> Array:
    """Return which columns are skewed amounts: not negative, and with a low mean."""
    return np.asarray((low >= 0) & (high >= _LEAST_AMOUNT) & (mean <= low + (high - low) / 4))


def _is_far(code: float, rest: Array, is_date: bool) -> bool:
    """Return whether the code is at or beyond the `far_limits` of the other values, `rest`."""
    below, above = far_limits(rest.min(), rest.max(), rest.mean(), np.asarray(is_date))
    return not below < code < above


def _of_number(code: float, rows: int, rest: Array) -> Verdict:
    """Return the verdict on a number that occurs in `rows` rows, given the other values."""
    distinct = np.unique(rest)
    if len(distinct) < 2 and code > -99:
        return "value"  # such as a fee of 0 or 99
    if code > 0 and len(distinct) > 2 and np.mean(np.floor(distinct) % 10 == 9) > 0.5:
        return "value"  # a price among prices such as 49 and 199
    if abs(code) <= 9:
        is_clear = code == -9 or (distinct[0] > 0 and len(distinct) >= 4)
        return "missing" if code < 0 and is_clear else "doubtful"
    if _is_far(code, rest, False):
        return "missing"
    if code > 0 and _is_skewed(rest.min(), rest.max(), rest.mean()):
        return "top code" if rows <= max(2, _TOP_CODED * len(rest)) else "doubtful"
    ranges = np.abs(distinct - code).min() / np.ptp(distinct)
    if ranges >= (0.5 if code < 0 else 1):
        return "missing" if rows >= _PILE else "doubtful"
    return "top code" if code > 0 and rows <= max(1, _NEAR_TOP_CODED * len(rest)) else "doubtful"


def _of_date(code: float, rows: int, rest: Array) -> Verdict:
    """Return the verdict on a date that occurs in `rows` rows, given the other dates."""
    if _is_far(code, rest, True):
        return "missing"
    days = np.append(code, rest).astype(np.int64).astype("datetime64[D]")
    day_of_year = days - days.astype("datetime64[Y]")
    if np.mean(day_of_year[1:] == day_of_year[0]) > 0.5:
        return "value"  # years, written as dates
    return "missing" if rows >= _PILE and np.abs(rest - code).min() >= _DECADE else "doubtful"
