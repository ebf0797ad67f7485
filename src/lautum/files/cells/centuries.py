"""The century of a two-digit year: a past one, that keeps the column's dates together."""

import numpy as np
from numpy.typing import NDArray

from lautum.files.cells.column import Column
from lautum.files.cells.dates import Moments
from lautum.files.source import Mask

_NEAR_YEARS = 10
_FAR_YEARS = 40
_ROUNDING = 5  # so that the years which a model keeps are no row's own


def in_likeliest_century(column: Column, moments: Moments, short: Mask) -> Moments:
    """Return the dates, with those marked as having `short` years moved by centuries as needed."""
    short = short & ~np.isnat(moments)
    future = short & (moments >= np.datetime64("today") + np.timedelta64(2, "D"))
    if short.any() and (column.origin != "schema" or "years" in column.type):
        moments = _together(column, _moved(moments, future, -1), short)
        column.note("two-digit years")
    elif future.any():  # models of formats 1 and 2 keep no years, and predict as they did
        said = "was read as a date after today. If it is past, write its year with four digits."
        column.warn("century", int(future.argmax()), said)
    remember_years(column, moments)
    return moments


def remember_years(column: Column, moments: Moments) -> None:
    """Keep the span of the column's usual years, by which later two-digit years are read."""
    if column.origin == "schema":
        return
    years = _years(moments[~np.isnat(moments)])
    if len(years):
        usual = np.quantile(years, [0.05, 0.95], method="nearest") // _ROUNDING * _ROUNDING
        ends = [*usual.tolist(), *column.type.get("years", ())]
        column.type["years"] = [min(ends), max(ends)]


def _together(column: Column, moments: Moments, short: Mask) -> Moments:
    """Return past dates with any run of years that today's date cut in two joined again.

    Births in 1925-74 would otherwise be in 1927-74 and 2025-26, as seen from 2026.
    """
    years = _years(moments)
    certain = years[~short & ~np.isnat(moments)]
    if span := column.type.get("years"):
        certain = np.append(certain, np.linspace(min(span), max(span), 50).astype(int))
    every = np.union1d(years[short], certain)
    if len(every) < 2:
        return moments
    steps = np.diff(every)
    restart = every[steps.argmax() + 1]
    seam = every[0] + 100 - every[-1]
    if seam > _NEAR_YEARS or steps.max() < max(_NEAR_YEARS, 3 * seam):
        return moments
    older = short & (years < restart)
    newer = short & (years >= restart)
    if restart >= 2000 and len(certain) and (certain < restart).all():
        return _moved(moments, newer, -1)
    stray = steps.max() >= _FAR_YEARS and not (certain < restart).any()
    if stray:
        # Dates soon to come, as of appointments, that carry on from recent ones.
        later = _moved(moments, older, 1)
        soon = later[older] <= np.datetime64("today") + np.timedelta64(366, "D")
        if (soon | (years[older] + 100 <= certain.max(initial=0))).all():
            return later
    if restart >= 2000 and not len(certain):
        return _moved(moments, newer, -1)
    if stray:
        year = int(years[older][0])
        raise column.error(
            int(older.argmax()),
            f"could be in {year}, far before the column's other dates, or in {year + 100}.",
            "Write the years with four digits.",
        )
    return moments


def _years(moments: Moments) -> NDArray[np.int64]:
    """Return the calendar year of each date."""
    return moments.astype("datetime64[Y]").astype(np.int64) + 1970


def _moved(moments: Moments, rows: Mask, centuries: int) -> Moments:
    """Return the dates, with those in the marked rows moved by so many centuries."""
    months = moments.astype("datetime64[M]")
    moved = months + np.timedelta64(1200 * centuries, "M") + (moments - months)
    return np.where(rows, moved, moments)
