"""Telling comment lines above the header from a header that itself starts with `#`."""

from collections.abc import Sequence

from lautum.files.cells.dates import is_date
from lautum.files.cells.numbers import read_number
from lautum.support.missing_marks import is_missing_mark

Cells = Sequence[str]

_SAMPLE_COLUMNS = 64


def starts_with_hash(text: str) -> bool:
    """Return whether a line or its first cell starts with `#`, and not as `#N/A` does."""
    return text.lstrip(' "').startswith("#") and not is_missing_mark(text)


def is_value(cell: str) -> bool:
    """Return whether a cell holds a number or a date."""
    return read_number(cell) is not None or is_date(cell)


def count_comments(marked: Sequence[Cells], below: Sequence[Cells]) -> int:
    """Return how many of the leading rows that start with `#` lie above the header."""
    if not marked or not below:
        return 0
    if _is_header(below[0], below[1:]):
        return len(marked)
    if any(starts_with_hash(cells[0]) for cells in below):
        return 0  # the data start with `#` too
    # The last full row of words names the columns, as VCF's `#CHROM` does.
    width = max(map(_filled, below))
    for position in reversed(range(len(marked))):
        cells = marked[position]
        if _filled(cells) >= width and not any(map(is_value, cells[:_SAMPLE_COLUMNS])):
            return position
    narrow = all(_filled(cells) < width for cells in marked)
    return len(marked) if narrow else 0


def _filled(cells: Cells) -> int:
    """Return the number of cells that are not blank."""
    return sum(bool(cell.strip()) for cell in cells)


def _is_header(cells: Cells, body: Sequence[Cells]) -> bool:
    """Return whether a row has a word atop each column of values, or else of a few categories."""
    if not body or _filled(cells[1:]) < max(_filled(row[1:]) for row in body):
        return False
    over_values = []
    over_categories = []
    for position, cell in enumerate(cells[:_SAMPLE_COLUMNS]):
        column = [row[position] for row in body[:30] if position < len(row)]
        column = [other for other in column if not is_missing_mark(other)]
        if not column or not cell.strip():
            continue
        if 2 * sum(map(is_value, column)) > len(column):
            over_values.append(not (is_value(cell) or is_missing_mark(cell)))
        elif 4 * len(set(column)) <= len(column):
            over_categories.append(cell not in column)
    signs = over_values or over_categories
    return bool(signs) and all(signs)
