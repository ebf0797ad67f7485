"""Settling a column of dates: whether the day or the month comes first."""

import re

from lautum.files.cells.centuries import in_likeliest_century
from lautum.files.cells.column import Column
from lautum.files.cells.dates import Dates, Moments
from lautum.files.cells.zones import written_times

_ORDERS = {"dmy": "day first", "mdy": "month first"}
_ALL_SHORT = re.compile(r"\s*(\d\d)[-/.]\d\d[-/.](\d\d)\b")


def written_dates(column: Column, dates: Dates) -> Moments:
    """Return the dates with their order of day and month, century and time zone settled."""
    column.refuse_words(dates.words)
    moments = in_likeliest_century(column, _in_settled_order(column, dates), dates.short_years)
    return written_times(column, moments, dates.offsets)


def _in_settled_order(column: Column, dates: Dates) -> Moments:
    """Return the dates in the column's order of day and month, or refuse a mix of orders."""
    shown = dates.proofs()
    if shown and column.order is None:
        if "dmy" in shown and not column.options.date_order:
            _refuse_short_year_first(column, shown["dmy"])
        column.order = min(shown, key=shown.__getitem__)
    doubtful = (dates.day_first < dates.month_first) | (dates.day_first > dates.month_first)
    if column.order is None and doubtful.any():
        column.order = _order_from_outside(column, dates, int(doubtful.argmax()))
    if column.order is None:
        return dates.day_first
    for order in shown.keys() - {column.order}:
        raise column.error(
            shown[order],
            f"has the {_ORDERS[order]}, but the dates above it were read with the "
            f"{_ORDERS[column.order]}.",
            "Write them all one way.",
        )
    column.type["date_order"] = column.order
    column.note(_ORDERS[column.order])
    return dates.in_order(column.order)


def _refuse_short_year_first(column: Column, row: int) -> None:
    """Refuse dates such as 25/04/03 if the last part varies like a day, and the first less."""
    cells = column.cells.drop_null()[:2000].to_pylist()
    parts = [match.groups() for cell in cells if (match := _ALL_SHORT.match(cell))]
    firsts = {first for first, _ in parts}
    lasts = {last for _, last in parts}
    if len(lasts) > 2 * len(firsts) > 0 and min(lasts) >= "01" and max(lasts) <= "31":
        raise column.error(
            row,
            "could start with the day or with the year.",
            "Give --date-order dmy for the day, or write the years with four digits.",
        )


def _order_from_outside(column: Column, dates: Dates, row: int) -> str:
    """Return "dmy" or "mdy" for a column whose own dates fit both, or refuse the `row`.

    It goes by the flag, the custom of points, the file's other columns, and then earlier data.
    """
    if flag := column.options.date_order:
        return flag
    if re.match(r"\d+\.", column.cell(row)):  # with points, the custom is day first
        return "dmy"
    if len(column.dialect.date_orders) == 1:
        return next(iter(column.dialect.date_orders))
    if before := column.type.get("date_order"):
        flagged = column.about_flags(f", as by --date-order {before}")
        column.warn("order", row, f"was read like earlier data{flagged}.")
        return before
    first = f"{dates.day_first[row].item():%d %B %Y}"
    second = f"{dates.month_first[row].item():%d %B %Y}"
    raise column.error(
        row,
        f"could be {first.lstrip('0')} or {second.lstrip('0')}.",
        "Give --date-order dmy for the first, or --date-order mdy for the second.",
    )
