"""Dates in their usual spellings. A time with a zone is moved to UTC."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from lautum.files.cells import Mask
from lautum.files.gaps import Gaps
from lautum.files.numbers import distinct_cells, plain_characters

Moments = NDArray[np.datetime64]
UNIT = "datetime64[us]"

_MONTHS = [
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
]
_MONTH_NUMBERS = {"sept": 9} | {
    spelling: number for number, name in enumerate(_MONTHS, 1) for spelling in (name, name[:3])
}
_TIME = (
    r"(?:(?:t|,? +|:)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt|(?P<zone>[-+]\d\d)(?::?(?P<zone_minutes>\d\d))?)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_NAME = r"(?P<name>[a-z]{3,9})\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FORMS = [
    re.compile(form + _TIME, re.ASCII)
    for form in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        # With points and a short year, both parts need two digits, or 1.2.10 would be a date.
        r"(?!\d\.\d\d?\.\d\d\b|\d\d\.\d\.\d\d\b)"
        rf"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second_part>\d\d?)(?P=mark){_YEAR}",
        rf"{_WEEKDAY}{_DAY}[-/ ]?{_NAME}(?:[-/ ]|, )?{_YEAR}",
        rf"{_WEEKDAY}{_NAME}[-/ ]{_DAY}(?:[-/ ]|, ?){_YEAR}",
        rf"(?P<year>\d{{4}})[-/ ]{_NAME}[-/ ]{_DAY}",
        r"(?P<year>\d{4})年(?P<month>\d\d?)月(?P<day>\d\d?)日",
        rf"{_NAME}[-/ ](?P<year>(?:19|20)\d\d)",
        r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)",
        r"(?P<month>\d\d)/(?P<year>(?:19|20)\d\d)",
    )
]
_LAST_SHORT_YEAR = 39  # 39 is 2039, and 40 is 1940


def read_date(cell: str) -> tuple[datetime | None, datetime | None] | None:
    """The moment if days come before months, and if they come after. None if it is no date."""
    if not 6 <= len(cell) <= 60:
        return None
    cell = plain_characters(cell).lower()
    match = next(filter(None, (form.fullmatch(cell) for form in _FORMS)), None)
    if match is None:
        return None
    parts = match.groupdict()
    if "first" in parts:
        first, second = int(parts["first"]), int(parts["second_part"])
        readings = _moment(parts, second, first), _moment(parts, first, second)
    else:
        month = _MONTH_NUMBERS.get(parts["name"], 0) if "name" in parts else int(parts["month"])
        readings = (_moment(parts, month, int(parts.get("day", 1))),) * 2
    return readings if any(readings) else None


def _moment(parts: dict[str, str], month: int, day: int) -> datetime | None:
    year, hour = int(parts["year"]), int(parts["hour"] or 0)
    if len(parts["year"]) == 2:
        year += 2000 if year <= _LAST_SHORT_YEAR else 1900
    if parts["half"] and hour <= 12:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    seconds = float((parts["second"] or "0").replace(",", "."))
    if seconds >= 61 or year < 1000:
        return None
    if zone := parts["zone"]:
        seconds -= 3600 * int(zone) + 60 * int(zone[0] + (parts["zone_minutes"] or "0"))
    try:
        return datetime(year, month, day, hour, int(parts["minute"] or 0)) + timedelta(0, seconds)
    except (ValueError, OverflowError):
        return None


@dataclass(frozen=True)
class Dates:
    """A column of text read as dates in both orders, with NaT where an order gives none."""

    day_first: Moments
    month_first: Moments
    words: Mask

    def in_order(self, order: str) -> Moments:
        return self.day_first if order == "dmy" else self.month_first

    def proofs(self) -> dict[str, int]:
        """For each order that some cell demands, the first such row."""
        no_day_first, no_month_first = np.isnat(self.day_first), np.isnat(self.month_first)
        demands = {"dmy": no_month_first & ~no_day_first, "mdy": no_day_first & ~no_month_first}
        return {order: int(rows.argmax()) for order, rows in demands.items() if rows.any()}

    def first_doubt(self) -> int | None:
        doubtful = (self.day_first < self.month_first) | (self.day_first > self.month_first)
        return int(doubtful.argmax()) if doubtful.any() else None


def read_dates(cells: pa.Array, gaps: Gaps) -> Dates:
    if not gaps.extra:
        try:
            cells[:64].cast(pa.timestamp("us"))
            moments = cells.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False)
            return Dates(moments, moments, np.zeros(len(cells), bool))
        except pa.ArrowInvalid:
            pass  # not all in ISO form
    distinct, index = distinct_cells(cells)
    read = [(None, None) if gaps.among_values(cell) else read_date(cell) for cell in distinct]
    day_first, month_first = (
        pa.array([pair and pair[order] for pair in read], pa.timestamp("us")).to_numpy(False)
        for order in (0, 1)
    )
    return Dates(
        day_first[index], month_first[index], np.array([pair is None for pair in read])[index]
    )
