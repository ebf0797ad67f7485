"""Figures written with as many digits as their error supports."""

import math
from collections.abc import Sequence

from lautum.outcomes.intervals import Estimate

NOTHING = "-"
_MOST_EXTRA_DIGITS = 2
_LARGE = {12: "trillion", 9: "billion"}  # by power of ten


def last_place(figure: Estimate) -> int:
    """Return the power of ten of the last digit to show.

    The interval's half-width keeps one significant digit, or two if the first is under 3. With no
    interval, the estimate keeps three.
    """
    size = abs(figure.estimate)
    sides = (figure.estimate - figure.low, figure.high - figure.estimate)
    errors = [side for side in sides if side > 1e-12 * size and side < math.inf]
    if errors:
        error = sum(errors) / len(errors)
        # If the interval excludes zero, keep two digits, so that estimates can be compared.
        excludes_zero = figure.low > 0 or figure.high < 0
        return math.floor(math.log10(min(error / 3, size / 10 if excludes_zero else math.inf)))
    return math.floor(math.log10(size)) - 2 if 0 < size < math.inf else 0


def place_apart(values: Sequence[float], place: int) -> int:
    """Return `place`, or up to two digits more if those tell more of the values apart."""
    places = range(place, place - _MOST_EXTRA_DIGITS - 1, -1)
    return max(places, key=lambda one: len({rounded(value, one) for value in values}))


def rounded(value: float, place: int) -> str:
    """Return the value as text, with separators, rounded to a multiple of 10**place; or "-"."""
    if math.isnan(value):
        return NOTHING
    if math.isinf(value):
        return str(value)
    if abs(value) >= 0.1:  # at most six decimals, as for an R squared very near 1
        place = max(place, -6)
    value = round(float(value), -place) + 0.0  # the sum turns -0.0 into 0.0
    if value == 0 and not -6 <= place <= 0:
        return "0"
    if abs(value) >= 1e15 or place < -6:
        digits = min(max(math.floor(math.log10(abs(value))) - place, 0), 4)
        return f"{value:.{digits}e}"
    for power, word in _LARGE.items():
        if abs(value) >= 10**power and place >= power - 4:
            return f"{value / 10**power:.{max(power - place, 0)}f} {word}"
    return f"{value:,.{max(-place, 0)}f}"


def side_by_side(
    figures: Sequence[Estimate], *, percent: bool = False, apart: bool = True
) -> list[list[str]]:
    """Return [estimate, low, high] as texts for each figure.

    Each is rounded as the first is, unless its own precision differs by two digits or more.
    With `apart`, estimates that would then look the same get more digits.
    """
    if percent:
        figures = [Estimate(*(100 * end for end in vars(one).values())) for one in figures]
    first = last_place(figures[0])
    common = min(first, 0) if percent else first
    if apart:
        common = place_apart([one.estimate for one in figures], common)
    written = []
    for one in figures:
        own = last_place(one)
        place = common if abs(own - first) < 2 else own
        ends = [rounded(end, min(place, 0) if percent else place) for end in vars(one).values()]
        written.append([f"{end}%" if percent and end != NOTHING else end for end in ends])
    return written


def with_interval(ends: Sequence[str], joint: str = " to ") -> str:
    """Return [estimate, low, high] as "estimate (low to high)", or "-" with no estimate."""
    estimate, low, high = ends
    if "," in low + high:  # a comma between them would look like one more separator
        joint = joint.replace(",", ";")
    return estimate if estimate == NOTHING else f"{estimate} ({low}{joint}{high})"


def as_share(share: float) -> str:
    """Return a share as a percentage, which reads 0% or 100% only when it is exactly so."""
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 - 1e-12 else f"{share:.0%}"


def as_weight(weight: float) -> str:
    """Return a source's weight as text, to two or three significant digits; "-" for NaN."""
    if math.isnan(weight):
        return NOTHING
    if 0 < weight < 0.001:
        return "<0.001"
    return f"{weight:#.2g}" if 0 < weight < 1 else f"{weight:.3g}"


def significant(value: float, digits: int) -> str:
    """Return the value to so many significant digits."""
    size = abs(value)
    return rounded(value, math.floor(math.log10(size)) - digits + 1 if 0 < size < math.inf else 0)
