"""The target's times and codes, rewritten as its summaries have them, since those cannot change."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from lautum.api.given import Given
from lautum.data.text_columns import with_leading_zeros
from lautum.features.columns import Column, as_numbers, factorise, kind_of
from lautum.files.cells.zones import LOCAL, SEVERAL, is_utc, local_to_utc, utc_to_local
from lautum.files.options import Schema
from lautum.sources.summary import SourceSummary
from lautum.support.errors import InputError, listed
from lautum.support.findings import Finding
from lautum.support.names import NameIndex


def like_summaries(
    given: Given, frame: pd.DataFrame, summaries: Sequence[SourceSummary]
) -> tuple[Given, pd.DataFrame]:
    """Return the arguments and the features, with the summaries' time zones and leading zeros."""
    if not summaries:
        return given, frame
    frame = frame.copy(deep=False)
    schema: Schema = dict(given.reading["schema"]) if given.reading else {}
    index = NameIndex(frame.columns)
    zones: dict[str, dict[str, str]] = {}
    columns: dict[str, list[Column]] = {}
    for summary in summaries:
        for column in summary.columns if summary.content else ():
            if name := index.get(column.name):
                columns.setdefault(name, []).append(column)
                if their_zone := summary.zones.get(column.name):
                    zones.setdefault(name, {})[their_zone] = summary.name or "summary"
    notes = list(given.notes)
    for name, theirs in zones.items():
        own = schema[name].get("zone") if name in schema else None
        if own and (zone := _common_zone(name, own, theirs)) != own:
            times = frame[name].to_numpy()
            frame[name] = utc_to_local(times, own) if zone == LOCAL else local_to_utc(times, zone)
            schema[name] = schema[name] | {"zone": zone}
            how = "without their zone" if zone == LOCAL else f"in {zone}"
            notes.append(Finding("types", f"Read the times in {name!r} {how}, as in the sources."))
    for name, same in columns.items():
        if (codes := _with_their_zeros(frame[name], same)) is not None:
            frame[name] = codes
            schema[name] = {"kind": kind_of(codes)}
    reading = given.reading
    if reading:
        reading = reading | {"schema": schema}
    return replace(given, reading=reading, notes=notes), frame


def _common_zone(name: str, own: str, theirs: dict[str, str]) -> str:
    """Return the zone to read the column in. `theirs` has a source's name for each zone."""
    shifted = [zone for zone in theirs if zone != LOCAL and not is_utc(zone)]
    if LOCAL in theirs and shifted:
        raise InputError(
            f"The times in {name!r} have a zone in source {theirs[shifted[0]]!r}, and none in "
            f"{theirs[LOCAL]!r}. Have one made again like the other, or leave that column out."
        )
    if LOCAL in theirs and own == SEVERAL:
        raise InputError(
            f"The times in {name!r} have several offsets from UTC, and no zone in source "
            f"{theirs[LOCAL]!r}. Write yours as local times, without their offsets."
        )
    if LOCAL in theirs:
        return LOCAL
    if own != LOCAL or not shifted:
        return own
    if len(theirs) > 1 or SEVERAL in theirs:
        raise InputError(
            f"The times in {name!r} have no zone, and several offsets from UTC in "
            f"{listed(theirs.values())}. Give yours their zone, as in 2025-01-31 09:30-08:00, or "
            "with .dt.tz_localize."
        )
    return shifted[0]


def _with_their_zeros(values: pd.Series, same: Sequence[Column]) -> pd.Series | None:
    """Return 7 as the summaries' code 007, or 007 as their number 7; None if nothing changes."""
    categories = {category for column in same for category in column.categories}
    if any(category[:1] == "0" and category.isdigit() for category in categories):
        places, texts = factorise(values)
        padded = with_leading_zeros(texts, categories)
        if padded != texts:
            return pd.Series([*padded, None], dtype=object).iloc[places].set_axis(values.index)
    elif kind_of(values) == "category" and all(c.kind == "number" and not c.order for c in same):
        texts = factorise(values)[1]
        if all(map(str.isdecimal, texts)) and any(text[0] == "0" != text for text in texts):
            return pd.Series(as_numbers(values), index=values.index)
    return None
