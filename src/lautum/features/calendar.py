"""The calendar of a date or time, which is coded as days since 1970."""

from typing import Literal

import numpy as np
import pandas as pd

from lautum.support.arrays import Array

Period = Literal[
    "hour",
    "weekday",
    "day of the month",
    "month",
    "day of the year",
    "year",
    "calendar month",
    "week",
    "day",
    "quarter of a day",
    "day and hour",
]

MICROSECONDS_A_DAY = 86_400e6
_FAR_DAYS = 100_000  # pandas' time zones end in the year 2262
_THURSDAY = 3  # 1 January 1970, when Monday is 0
_NUDGE = 1e-8  # of a day, so that rounding never puts 09:00 in the hour before


def local_days(days: Array, zone: str | None) -> Array:
    """Return times in UTC as the clocks of a zone show them; unchanged with no zone."""
    if zone is None:
        return days
    near = np.nan_to_num(days).clip(-_FAR_DAYS, _FAR_DAYS)
    utc = pd.DatetimeIndex((near * MICROSECONDS_A_DAY).astype(np.int64).astype("datetime64[us]"))
    ahead = utc.tz_localize("UTC").tz_convert(zone).tz_localize(None) - utc
    return np.asarray(days + ahead / pd.Timedelta(days=1))


def period_of(days: Array, period: Period) -> Array:
    """Return the number of each time's period, or NaN. An hour keeps its minutes, as a fraction."""
    days = days + _NUDGE
    whole = np.floor(days)
    match period:
        case "hour":
            return np.asarray(np.floor((days - whole) * 24 * 60) / 60)
        case "weekday":
            return np.asarray((whole + _THURSDAY) % 7)
        case "week":
            return np.asarray(np.floor((whole + _THURSDAY) / 7))
        case "day":
            return np.asarray(whole)
        case "quarter of a day":
            return np.asarray(np.floor(days * 4))
        case "day and hour":
            return np.asarray(np.floor(days * 24))
    dates = np.nan_to_num(whole).astype(np.int64).astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    month = months.astype(np.int64)
    day = (dates - months).astype(np.int64)
    # Every month counts 31 days, so that a fixed holiday has one number in leap years too.
    found = {
        "day of the month": day + 1,
        "month": month % 12 + 1,
        "day of the year": month % 12 * 31 + day + 1,
        "year": month // 12,
        "calendar month": month,
    }
    return np.where(np.isnan(days), np.nan, found[period])
