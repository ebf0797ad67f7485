"""Settling a column of dates: whether the day or the month comes first."""

import re

from lautum.files.column_state import ColumnState
from lautum.files.dates import Dates, Moments

_ORDERS = {"dmy": "day first", "mdy": "month first"}
_ALL_SHORT = re.compile(r"\s*(\d\d)[-/.]\d\d[-/.](\d\d)\b")


class DateColumn:
    def __init__(self, column: ColumnState) -> None:
        self._column = column
        self._order: str | None = None  # as this file has shown it; the type's may be another's

    def from_text(self, dates: Dates) -> Moments:
        column = self._column
        column.refuse_words(dates.words)
        shown = dates.proofs()
        if shown and self._order is None:
            if "dmy" in shown and not column.source.options.date_order:
                self._refuse_short_year_first(shown["dmy"])
            self._order = min(shown, key=shown.__getitem__)
        if self._order is None and (doubt := dates.first_doubt()) is not None:
            self._order = self._order_from_outside(dates, doubt)
        if self._order is None:
            return dates.day_first
        for order in shown.keys() - {self._order}:
            raise column.error(
                shown[order],
                f"has the {_ORDERS[order]}, but the dates above it were read with the "
                f"{_ORDERS[self._order]}. Write them all one way.",
            )
        column.type["date_order"] = self._order
        column.note(_ORDERS[self._order])
        return dates.in_order(self._order)

    def _refuse_short_year_first(self, row: int) -> None:
        """If the last part varies like a day and the first like a year, 25/04/03 may be in 2025."""
        column = self._column
        cells = column.cells.drop_null()[:2000].to_pylist()
        parts = [match.groups() for cell in cells if (match := _ALL_SHORT.match(cell))]
        firsts, lasts = {first for first, _ in parts}, {last for _, last in parts}
        if len(lasts) > 2 * len(firsts) > 0 and min(lasts) >= "01" and max(lasts) <= "31":
            raise column.error(
                row,
                "could start with the day or with the year. Give --date-order dmy for the day, "
                "or write the years with four digits.",
            )

    def _order_from_outside(self, dates: Dates, row: int) -> str:
        column = self._column
        if flag := column.source.options.date_order:
            return flag
        if re.match(r"\d+\.", column.cell(row)):  # with points, the custom is day first
            return "dmy"
        if len(column.dialect.date_orders) == 1:
            return next(iter(column.dialect.date_orders))
        if before := column.type.get("date_order"):
            column.warn("order", row, f"was read like earlier data, as by --date-order {before}.")
            return before
        first, second = (f"{dates.in_order(order)[row].item():%d %B %Y}" for order in _ORDERS)
        raise column.error(
            row,
            f"could be {first.lstrip('0')} or {second.lstrip('0')}. "
            "Give --date-order dmy for the first, or --date-order mdy for the second.",
        )
