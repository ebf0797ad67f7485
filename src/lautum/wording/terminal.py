"""Paragraphs and tables that fit a terminal."""

import textwrap
from collections.abc import Sequence

from rich.cells import cell_len

from lautum.support.inert import inert

WIDTH = 80


def wrapped(text: str, indent: str = "") -> str:
    """Return a paragraph wrapped to the width, later lines indented. A path or flag stays whole."""
    # A wide character takes two cells, so it is followed by a filler while the lines are cut.
    padded = "".join(letter + "\0" if cell_len(letter) > 1 else letter for letter in inert(text))
    lines = textwrap.fill(
        padded, WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
    return lines.replace("\0", "")


def table(rows: Sequence[Sequence[str]], align: str) -> list[str]:
    """Return the rows as aligned lines. `align` has "<" or ">" for each column."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        spaces = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        cells = (
            cell + space if side == "<" else space + cell
            for cell, space, side in zip(row, spaces, align, strict=True)
        )
        lines.append("  ".join(cells).rstrip())
    return lines
