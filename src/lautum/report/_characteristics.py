"""The table of the rows' characteristics, with a column for each site."""

import math
from typing import Any

import pandas as pd

from lautum.assessment.characteristics import ALL_ROWS, MISSING
from lautum.assessment.result import QUARTILES, Assessment
from lautum.features.columns import Column, in_column
from lautum.wording.rounding import as_share

_SITES_ACROSS = 4
_WITHHELD = "*"


def characteristics_tables(assessment: Assessment) -> list[dict[str, Any]]:
    """Return the table in parts that fit a page, each with its "sites" and "rows".

    A row is (column, level, a text for each site), with "" for the column after its first row.
    """
    table = assessment.characteristics
    dates = set(assessment.columns["column"][assessment.columns["type"] == "date"])
    lines: dict[str, dict[str, dict[str, str]]] = {}
    for one in table.to_dict("records"):
        level, text = _cell(one, is_date=one["column"] in dates)
        lines.setdefault(one["column"], {}).setdefault(level, {})[one["site"]] = text
    names = table["site"].unique().tolist()
    across = math.ceil(len(names) / max(math.ceil(len(names) / _SITES_ACROSS), 1))
    parts = []
    for sites in (names[i : i + across] for i in range(0, len(names), across or 1)):
        rows = []
        for column, levels in lines.items():
            described = {site for cells in levels.values() for site in cells}
            for i, (level, cells) in enumerate(levels.items()):
                empty = "-" if level.startswith("median (") else "0"
                texts = [cells.get(site, empty if site in described else "-") for site in sites]
                rows.append(("" if i else "Rows" if column == ALL_ROWS else column, level, texts))
        parts.append({"sites": sites, "rows": rows})
    return parts


def without_withheld(shift: pd.DataFrame, assessment: Assessment) -> pd.DataFrame:
    """Return rows of the shift table, less the shares and means that would fill a withheld cell."""
    table = assessment.characteristics
    own = table[table["site"].isin(assessment.counts["site"][:1])]
    hidden = own[(own["level"] != "") & own["rows"].isna()]
    of_levels = shift["column"].isin(hidden["column"][hidden["level"] != MISSING])
    is_of_gaps = shift["detail"].astype(str).str.startswith("empty")
    of_gaps = shift["column"].isin(hidden["column"]) & is_of_gaps
    return shift.assign(detail=shift["detail"].mask(of_levels | of_gaps, "withheld"))


def _cell(record: dict[Any, Any], *, is_date: bool) -> tuple[str, str]:
    """Return the title of a record's line, and its figures as text."""
    rows = record["rows"]
    if record["column"] == ALL_ROWS:
        groups = "" if math.isnan(record["groups"]) else f" in {record['groups']:,.0f} groups"
        return "", f"{rows:,.0f}{groups}"
    if record["level"]:
        share = record["share"]
        return record["level"], _WITHHELD if math.isnan(
            rows
        ) else f"{rows:,.0f} ({as_share(share)})"
    column = Column("", "date" if is_date else "number")
    low, median, high = (
        _WITHHELD if math.isnan(record[name]) else in_column(record[name], column, 9)
        for name in QUARTILES
    )
    return (
        "median (quartiles)",
        median if low == high == _WITHHELD else f"{median} ({low} to {high})",
    )
