"""Rows that are not data: empty ones, the header again, a total at the foot."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lautum.files.cells.numbers import Mark, read_numbers
from lautum.files.gaps import Gaps
from lautum.files.source import Block, Mask, Source, is_text, join, mask
from lautum.support.names import fold

_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|totaal|totale|somme|合计|合計|итого):?")
_MOST_CHUNK_BYTES = 2**26


def data_rows(source: Source, blocks: Iterable[Block], *, keep_empty: bool) -> Iterator[Block]:
    for block in blocks:
        if source.skipped_lines:
            skipped = np.isin(block.lines, list(source.skipped_lines))
            source.record("left out {} by --skip-line", block.lines[skipped])
            block = block.without(skipped)
        if len(block) and not source.typed:
            repeated = _header_again(block, source)
            source.record("left out {} repeating the header", block.lines[repeated])
            empty = _empty(block)
            if keep_empty:
                source.record("kept {} with every cell empty", block.lines[empty])
            block = block.without(repeated if keep_empty else repeated | empty)
        yield block


def _empty(block: Block) -> Mask:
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
    """Files that were joined end to end repeat their header."""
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
    """Regroup blocks into chunks of `rows` rows, or into one. The last loses a row of totals."""
    waiting: list[Block] = []
    count = held = 0
    whole = True
    for block in blocks:
        waiting.append(block)
        count += len(block)
        if rows is None:
            continue
        held += block.cells.get_total_buffer_size()
        if source.typed and count:  # no row of totals to wait for
            yield join(waiting)
            waiting, count = [], 0
        # Two rows are held back, so that a total is never alone in the last chunk.
        while count > 3 and (count >= rows + 3 or held > _MOST_CHUNK_BYTES):
            chunk, rest = join(waiting).split(min(rows, count - 3))
            waiting, count, held, whole = [rest], len(rest), 0, False
            yield chunk
    if count:
        last = join(waiting)
        if not source.typed and _ends_with_total(last, whole=whole):
            source.record("left out {} of totals", last.lines[-1:])
            last = last.without(np.arange(count) == count - 1)
        while rows is not None and len(last) > rows:
            chunk, last = last.split(rows)
            yield chunk
        yield last


def _ends_with_total(block: Block, *, whole: bool) -> bool:
    """Whether the last row is called a total, and holds the sum of some column."""
    texts = [column for column in block.cells.columns if is_text(column)]
    labelled = (column for column in texts if _TOTAL.fullmatch(fold(column[-1].as_py() or "")))
    label = next(labelled, None)
    if len(block) < 3 or label is None or pc.index(label, label[-1]).as_py() < len(block) - 1:
        return False
    for column in block.cells.columns:
        numbers = read_numbers(column.combine_chunks().cast(pa.string()), Gaps({"kind": "number"}))
        for grouping in (Mark.COMMA_OR_THOUSANDS, Mark.POINT_OR_THOUSANDS):
            values = np.where(numbers.marks == grouping, 1000, 1) * numbers.values
            above = values[:-1][np.isfinite(values[:-1])]
            if np.count_nonzero(above) < 2:
                continue
            # In a stream, the rows of earlier chunks are in the total too.
            larger = not whole and values[-1] > np.abs(above).sum()
            if larger or np.isclose(values[-1], above.sum(), rtol=1e-3, atol=0):
                return True
    return False
