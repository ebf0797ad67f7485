"""How many rows a fit can hold in memory."""

from collections.abc import Collection

from lautum.features.categories import MOST_CATEGORIES
from lautum.files.cells.dates import is_date
from lautum.files.census import Census
from lautum.support.limits import MAX_CELLS, MAX_SOURCE_CATEGORIES
from lautum.support.memory import usable_memory

# The peak bytes of reading and a default fit, measured on 200,000 rows or more and rounded up.
_ROW_BYTES = 300
_CELL_BYTES = 70
_INDICATOR_BYTES = 12
_CLASS_BYTES = 100
_TEXT_BYTES = 10  # for each byte of a text or a category
_WORD_BYTES = 15  # more for each, in a column that may be read by its words
_DATE_BYTES = 500  # for its calendar and its periods' effects
_PACKING = 10  # more than compression gains on real text
_MOST_CELLS = 0.75 * MAX_CELLS  # a sample of whole groups may be a quarter larger than planned


def surely_fit(cells: float, file_bytes: int) -> bool:
    """Return whether files fit in memory, even if they hold many categories or packed text."""
    most = _ROW_BYTES + _CELL_BYTES + MOST_CATEGORIES * _INDICATOR_BYTES
    return cells * most + file_bytes * _PACKING * _TEXT_BYTES <= usable_memory()


def row_bytes(
    census: Census, features: Collection[str], categorical: Collection[str], classes: int
) -> float:
    """Return the memory that a fit needs for each row. `categorical` columns may hold numbers."""
    categories = {
        name: column
        for name, column in census.columns.items()
        if name in categorical or column.holds_words
    }
    levels = (len(column.values) for name, column in categories.items() if name in features)
    indicators = min(sum(min(count, MOST_CATEGORIES) for count in levels), MAX_SOURCE_CATEGORIES)
    text = sum(column.text_bytes for column in categories.values()) / census.sites.total()
    varied = (one for one in categories.values() if len(one.values) >= MOST_CATEGORIES)
    words = sum(column.text_bytes for column in varied) / census.sites.total()
    dates = sum(any(map(is_date, column.values)) for column in census.columns.values())
    return (
        _ROW_BYTES
        + _CELL_BYTES * len(census.columns)
        + _INDICATOR_BYTES * indicators
        + _CLASS_BYTES * classes
        + _TEXT_BYTES * text
        + _WORD_BYTES * words
        + _DATE_BYTES * dates
    )


def rows_that_fit(bytes_each: float, columns: int) -> int:
    """Return how many rows of this size a fit may hold, of all its files together."""
    return int(min(usable_memory() / bytes_each, _MOST_CELLS / columns))
