"""Usual marks for a missing value that are categories, as a column's other cells show."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from lautum.files.cells.column import Column
from lautum.files.missing_values import MissingMarks

_PLUSES = pa.array(["+", "++", "+++"])
_REGIONS = pa.array(["EU", "EMEA", "APAC", "APJ", "LATAM", "MENA", "ANZ"])
_CONTINENTS = {"europe", "asia", "africa", "oceania"}
_TWO_LETTER_WORDS = {"NO", "OK", "ON", "UP", "JA", "SI", "HI", "LO"}
_CODE = re.compile(r"[A-Z]{2,6}")


def settle_real_categories(column: Column, cells: pa.Array) -> None:
    """Keep `-` beside `+` and `NA` beside `EU`, and refuse a label's `NA` that may be a class."""
    distinct = pc.utf8_trim_whitespace(cells.unique())
    if "-" not in column.missing.real and pc.any(pc.is_in(distinct, _PLUSES)).as_py():
        _keep(column, "-")
    if column.origin == "schema" or "na" in column.missing.real | column.missing.extra:
        return
    has_na = pc.index(distinct, "NA").as_py() >= 0
    if pc.any(pc.is_in(distinct, _REGIONS)).as_py():
        _keep(column, "NA")
        if has_na:
            column.note("NA as a category")
    elif has_na and column.role == "label" and _may_be_a_class(column, distinct):
        raise column.error(
            pc.index(pc.utf8_trim_whitespace(cells), "NA").as_py(),
            "could be a class like the others, or a missing label.",
            "Give --not-missing NA for the first, or --missing NA for the second.",
        )


def _keep(column: Column, word: str) -> None:
    """Make a usual mark for a missing value a real category of this column."""
    column.type["not_missing"] = [*column.type.get("not_missing", ()), word]
    column.missing = MissingMarks(column.type)


def _may_be_a_class(column: Column, distinct: pa.Array) -> bool:
    """Return whether the other classes are codes or continents, and `NA` is missing nowhere."""
    others = {
        cell for cell in distinct.to_pylist() if cell and not column.missing.among_values(cell)
    }
    short = {cell for cell in others if len(cell) == 2} - _TWO_LETTER_WORDS
    codes = bool(short) and all(map(_CODE.fullmatch, others))
    names = {cell.lower() for cell in others}
    continents = bool(names & _CONTINENTS) and not names & {"north america", "america", "americas"}
    return (codes or continents) and not column.dialect.has_na_among_numbers
