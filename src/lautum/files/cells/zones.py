"""Times with and without a zone, read so that one local time always has one value.

The first cells of a column settle its `zone`. If they have none, the column holds local times, and
a later zone is dropped. Otherwise it holds UTC, and a later time without a zone is in theirs.
"""

import re
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lautum.files.cells.column import Column
from lautum.files.cells.dates import UNIT, Moments, offset_minutes
from lautum.files.options import Schema
from lautum.support.errors import InputError

LOCAL = "local"
SEVERAL = "several"
_OFFSET = re.compile(r"[-+]\d\d:\d\d")
_MINUTE = np.timedelta64(1, "m")
_TO_MOMENTS = pc.CastOptions(pa.timestamp("us"), allow_time_truncate=True)  # but no wrapping round


def stored_times(column: Column, cells: pa.Array) -> Moments:
    """Return Arrow's dates or timestamps in the column's zone."""
    moments: Moments = cells.cast(options=_TO_MOMENTS).to_numpy(False).astype(UNIT)
    if (zone := getattr(cells.type, "tz", None)) is None:
        return written_times(column, moments, np.full(len(moments), np.nan))
    if column.origin != "schema":
        column.type.setdefault("zone", zone)
    if column.type.get("zone") != LOCAL:
        return moments
    column.note("local times, without their zone")
    return utc_to_local(moments, zone)


def zones_in(schema: Schema) -> dict[str, str]:
    """Return the zone of each column of times, by the column's name."""
    return {name: type_["zone"] for name, type_ in schema.items() if "zone" in type_}


def is_utc(zone: str) -> bool:
    return zone.removeprefix("Etc/") in ("UTC", "GMT", "+00:00", "-00:00")


def utc_to_local(moments: Moments, zone: str) -> Moments:
    """Return times in UTC as the clocks of this zone show them."""
    return np.asarray(pd.DatetimeIndex(moments, tz="UTC").tz_convert(zone).tz_localize(None), UNIT)


def written_times(column: Column, moments: Moments, offsets: NDArray[np.float64]) -> Moments:
    """Return the times in the column's zone. Those with `offsets`, in minutes, come in UTC."""
    zoned = ~np.isnan(offsets) & ~np.isnat(moments)
    bare = np.isnan(offsets) & ~np.isnat(moments)
    if column.origin != "schema" and (zoned | bare).any():
        column.type.setdefault("zone", _zone_of(np.unique(offsets[zoned])))
    zone = column.type.get("zone")  # none in models of formats 1 and 2, which take all for UTC
    if zone == LOCAL and zoned.any():
        column.note("local times, without their zone")
        return moments + np.nan_to_num(offsets).astype(np.int64) * _MINUTE
    if zone is None or zone == LOCAL or not bare.any():
        return moments
    if zone == SEVERAL:
        raise column.error(
            int(bare.argmax()),
            "has no time zone, in a column whose other times had several offsets from UTC.",
            "Add its offset, as in 2025-01-31 09:30-08:00, or leave out every one.",
        )
    column.note(f"times without a zone in {zone}")
    try:
        return np.where(bare, local_to_utc(moments, zone), moments)
    except InputError as error:
        problem = f"has no time zone, and the column's zone, {zone!r}, is unknown here."
        raise column.error(int(bare.argmax()), problem, "Add its offset from UTC.") from error


def _zone_of(offsets: NDArray[np.float64]) -> str:
    """Return the zone for a column's distinct offsets: "local", "several", or as "+05:30"."""
    if len(offsets) != 1:
        return SEVERAL if len(offsets) else LOCAL
    hours, minutes = divmod(abs(int(offsets[0])), 60)
    return f"{'-' if offsets[0] < 0 else '+'}{hours:02}:{minutes:02}"


def local_to_utc(local: Moments, zone: str) -> Moments:
    """Return local times of this zone in UTC. An unknown zone is refused."""
    if _OFFSET.fullmatch(zone):
        return local - int(offset_minutes(zone)) * _MINUTE
    try:
        rules = ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError) as error:
        raise InputError(
            f"The time zone {zone!r} is unknown here. Give each time its offset from UTC."
        ) from error
    first = np.ones(len(local), bool)  # of an hour that the clocks repeat
    aware = pd.DatetimeIndex(local).tz_localize(rules, ambiguous=first, nonexistent="shift_forward")
    return np.asarray(aware.tz_convert(None), UNIT)
