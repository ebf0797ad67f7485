"""Rows that are at risk only from their entry: late entrants, and the spells of one subject."""

import numpy as np

from lautum.features.columns import RowNamer
from lautum.rows import Rows
from lautum.support.arrays import Array
from lautum.support.errors import InputError

_ROUNDING = 1e-9  # of a time, within which a spell starts where another stops


def entries(rows: Rows) -> Array:
    """Return the time after which each row is at risk; 0 for one that always was."""
    return np.asarray(rows.y["entry"]) if "entry" in rows.y.columns else np.zeros(len(rows))


def at_risk(rows: Rows, weights: Array, times: Array, *, entered: bool = True) -> Array:
    """Return the sum of `weights` over the rows that have not left by each time, and `entered`."""

    def from_then(values: Array) -> Array:
        order = np.argsort(values)
        sums = np.append(np.cumsum(weights[order][::-1])[::-1], 0)
        return np.asarray(sums[np.searchsorted(values[order], times)])

    starts = entries(rows)
    to_come = from_then(np.where(starts > 0, starts, -1)) if entered else 0.0
    return np.asarray(np.maximum(from_then(rows.y["time"]) - to_come, 0))


def first_spells(rows: Rows) -> Array:
    """Return for each row the position of the spell with which its unbroken follow-up began."""
    places = np.arange(len(rows))
    if not entries(rows).any():
        return places
    order, earlier, later = _in_sequence(rows)
    follows = np.zeros(len(rows), dtype=bool)
    follows[later] = np.isclose(entries(rows)[later], rows.y["time"][earlier], _ROUNDING, 0)
    first = np.empty_like(places)
    first[order] = order[np.maximum.accumulate(np.where(follows[order], 0, places))]
    return first


def exits(rows: Rows) -> Array:
    """Return the time at which each unbroken follow-up ends."""
    first, place = np.unique_inverse(first_spells(rows))
    last = np.zeros(len(first))
    np.maximum.at(last, place, rows.y["time"])
    return last


def refuse_impossible_spells(rows: Rows, name_row: RowNamer) -> None:
    """Raise if two spells of a group overlap, or one comes after its event."""
    if "entry" not in rows.y.columns:
        return
    _, earlier, later = _in_sequence(rows)
    overlap = entries(rows)[later] < rows.y["time"][earlier] * (1 - _ROUNDING)
    for i in np.flatnonzero(overlap | rows.y["event"][earlier])[:1]:
        one, other = (name_row(int(rows.position[row[i]])) for row in (earlier, later))
        if overlap[i]:
            raise InputError(
                f"The spells in {one} and {other} are of one group, and overlap. With an entry, a "
                "group is one subject, whose rows each start at or after the time of the last."
            )
        raise InputError(
            f"The spell in {other} comes after its subject's event, in {one}. Only the first "
            "event is modelled: remove the spells after it, and mark it in its own spell alone."
        )


def _in_sequence(rows: Rows) -> tuple[Array, Array, Array]:
    """Return the rows in order of group and time, and each pair of a group's successive rows."""
    order = np.lexsort((entries(rows), rows.y["time"], rows.group, rows.domain))
    same = (np.diff(rows.group[order]) == 0) & (np.diff(rows.domain[order]) == 0)
    return order, order[:-1][same], order[1:][same]
