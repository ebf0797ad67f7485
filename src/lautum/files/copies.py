"""A file's own cells, for an output that gives the whole table back."""

from collections.abc import Sequence
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, Literal

import pyarrow as pa

from lautum.files.cells.categories import cell_text
from lautum.files.source import ShownNumber, is_text

# What an output holds: text alone, a type for each cell, or a type for each column.
CellForm = Literal["text", "values", "columns"]


def as_texts(cells: pa.Array | Sequence[Any]) -> pa.Array:
    """Return the cells as text, with null for an empty one."""
    if isinstance(cells, pa.Array):
        numbers = pa.types.is_integer(cells.type) or pa.types.is_float64(cells.type)
        if numbers or is_text(cells):
            return cells.cast(pa.string())
    texts = [None if cell is None else shown(cell) for cell in as_values(cells)]
    return pa.array(texts, pa.string())


def as_values(cells: pa.Array | Sequence[Any]) -> list[Any]:
    """Return the cells as Python's numbers, dates and text, with None for an empty one."""
    if not isinstance(cells, pa.Array):
        return [None if cell == "" else cell for cell in cells]
    if pa.types.is_float32(cells.type):  # so that 0.1 does not gain digits
        cells = cells.cast(pa.string()).cast(pa.float64())
    return list(cells.to_pylist())


def as_column(cells: Sequence[Any]) -> pa.Array:
    """Return a sheet's cells in their one type, or as text if they have several."""
    values = [_plain(cell) for cell in as_values(cells)]
    kinds = {type(value) for value in values if value is not None}
    if kinds == {date, datetime}:
        values = [datetime.combine(one, time()) if type(one) is date else one for one in values]
    elif kinds and kinds <= {int, float}:
        whole = all(value is None or (value % 1 == 0 and abs(value) < 2**53) for value in values)
        return pa.array(values, pa.float64()).cast(pa.int64() if whole else pa.float64())
    elif len(kinds) != 1:
        return as_texts(cells)
    return pa.array(values)


def shown(cell: object) -> str:
    """Return a cell as text, with any percent sign."""
    return cell_text(cell.value) + cell.unit if isinstance(cell, ShownNumber) else cell_text(cell)


def _plain(cell: object) -> Any:
    """Return a sheet's percentage as the fraction that it stores, and any other cell as it is."""
    return float(Decimal(repr(cell.value)).scaleb(-2)) if isinstance(cell, ShownNumber) else cell
