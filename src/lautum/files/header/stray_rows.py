"""Rows that are not data: empty ones, the header again, totals."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from lautum.files.header.totals import Totals
from lautum.files.source import Block, Mask, Source, is_text, join, mask
from lautum.support.names import fold

_MOST_CHUNK_BYTES = 2**26


def data_rows(
    source: Source, blocks: Iterable[Block], *, every_row: bool, keep_empty: bool
) -> Iterator[Block]:
    """Yield the blocks without their stray rows, or with `every_row` mark those as skipped.

    With `keep_empty`, a row of blank cells counts as data.
    """
    totals = Totals(source)
    for block in blocks:
        data = _plain_rows(source, block, keep_empty=keep_empty)
        if len(data) and not source.typed:
            found = totals.find(data)
            source.record("left out {} of totals", data.lines[found])
            data = data.without(found)
        if every_row:
            yield replace(block, skipped=np.setdiff1d(block.lines, data.lines, assume_unique=True))
        else:
            yield data
    totals.name_doubtful()


def _plain_rows(source: Source, block: Block, *, keep_empty: bool) -> Block:
    """Return the block without skipped lines, repeated headers and empty rows.

    With `keep_empty`, the empty rows stay.
    """
    block = block.without(block.is_skipped())
    if source.skipped_lines:
        skipped = np.isin(block.lines, list(source.skipped_lines))
        source.record("left out {} by --skip-line", block.lines[skipped])
        block = block.without(skipped)
    if len(block) and not source.typed:
        repeated = _header_again(block, source)
        source.record("left out {} repeating the header", block.lines[repeated])
        block = block.without(repeated if keep_empty else repeated | _empty(block))
    return block


def _empty(block: Block) -> Mask:
    """Return which rows have only blank cells."""
    empty = np.ones(len(block), bool)
    for column in block.cells.itercolumns():
        blank = pc.is_null(column)
        if is_text(column):
            blank = pc.or_kleene(blank, pc.utf8_is_space(column))
        empty &= mask(blank)
        if not empty.any():
            break
    return empty


def _header_again(block: Block, source: Source) -> Mask:
    """Return which rows repeat the header, as happens in files joined end to end."""
    named = [(position, name) for position, name in enumerate(source.header) if name]
    if len(named) < 2 or not all(is_text(block.cells.column(position)) for position, _ in named):
        return np.zeros(len(block), bool)
    # Most blocks end here: no cell so much as starts like the column's name.
    again = np.ones(len(block), bool)
    for position, name in named[:3]:
        cells = pc.utf8_lower(pc.utf8_trim_whitespace(block.cells.column(position)))
        again &= mask(pc.starts_with(cells, name.split()[0].lower()))
        if not again.any():
            break
    for row in np.flatnonzero(again):
        again[row] = all(
            fold(block.cells.column(position)[row].as_py() or "") == fold(name)
            for position, name in named
        )
    return again


def in_chunks(source: Source, blocks: Iterable[Block], rows: int | None) -> Iterator[Block]:
    """Yield the blocks regrouped into chunks of at most `rows` rows, or with None as one."""
    waiting: list[Block] = []
    count = 0
    held = 0
    for block in blocks:
        waiting.append(block)
        count += len(block)
        if rows is None:
            continue
        held += block.cells.get_total_buffer_size()
        if source.typed and count:  # its blocks already have that size
            yield join(waiting)
            waiting = []
            count = 0
        # A row is held back, to carry the size of any last blocks that have none.
        while count > 1 and (count > rows or held > _MOST_CHUNK_BYTES):
            chunk, rest = join(waiting).split(min(rows, count - 1))
            waiting = [rest]
            count = len(rest)
            held = 0
            yield chunk
    if count:
        yield join(waiting)
