"""Results as short tables of text."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any

import numpy as np


def aligned(rows: Iterable[Sequence[object]]) -> str:
    """Return the rows as text in aligned columns, with numbers to four digits."""
    cells = [[_text(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def listing(result: Any, *names: str) -> str:
    """Return a line for each named attribute that is not None; by default, the public fields."""
    names = names or tuple(one.name for one in fields(result) if not one.name.startswith("_"))
    values = {name: getattr(result, name) for name in names}
    return aligned((name, value) for name, value in values.items() if value is not None)


def _text(value: Any) -> str:
    """Return a value as text: numbers to four digits, and at most six of an array's."""
    if isinstance(value, str):
        return value
    if np.ndim(value) == 0:
        return f"{value:.4g}"
    numbers = [_text(number) for number in np.ravel(value)[:6]]
    return " ".join(numbers) + (f" ... ({np.size(value)} in all)" if np.size(value) > 6 else "")
