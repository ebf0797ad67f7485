"""Finding the header among a file's first rows, below any title."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import median_high
from typing import NamedTuple

from lautum.files.cells.numbers import read_number
from lautum.files.header.comments import count_comments, is_value, starts_with_hash
from lautum.files.source import Source
from lautum.support.errors import InputError
from lautum.support.findings import Cell, Finding
from lautum.support.limits import MAX_FIELD_CHARACTERS
from lautum.support.missing_marks import is_missing_mark
from lautum.support.names import counted, fold, one_spelling, quote

SAMPLE_ROWS = 100
_MOST_COMMENTS = 10_000
_SAMPLE_COLUMNS = 64


class Row(NamedTuple):
    """A row's cells as text, with its first and last lines in the file."""

    line: int
    cells: list[str]
    last_line: int


def find_layout(filled: Iterable[Row], source: Source) -> None:
    """Set a source's header and where its data start.

    `filled` has its rows that are not empty, from --header-line on.
    """
    options = source.options
    comments, rows = _first_rows(filled, source)
    if options.header_line is not None and (not rows or rows[0].line != options.header_line):
        raise InputError(f"{source.where(options.header_line)} is empty. Check --header-line.")
    if not rows:
        raise InputError(f"{source.name} is empty.")
    if options.header_line is not None:
        start = 0
        headed = not options.no_header
    elif options.no_header or options.columns:
        start = _first_broad(rows)
        # Files with and without a header may be read together.
        headed = bool(options.columns) and _repeats(rows[start].cells, options.columns)
    elif (known := _known_header(rows, source.expected)) is not None:
        start = known
        headed = True
    else:
        start = _header_position(rows)
        headed = True
        _refuse_data_as_header(rows[start], rows[start + 1 :], source)
    if above := [*comments, *rows[:start]]:
        passed = f"Passed over {counted(len(above), source.unit)} above the table, from "
        title = next(cell for cell in above[0].cells if cell.strip())
        source.notes.append(Finding("title", passed, Cell(quote(title)), "."))
    top = rows[start]
    body = rows[start + 1 :] if headed else rows[start:]
    names = _names_of(top.cells, body) if headed else [""] * _usual_width(body)
    if options.columns and (options.header_line is not None or not headed):
        names = _given_names(len(names), rows[start:], source)
    if any(len(name) > MAX_FIELD_CHARACTERS for name in names):
        raise source.too_long(top.line)
    source.header = names
    as_written = headed and [" ".join(cell.split()) for cell in top.cells] == names
    source.written_header = top.cells if as_written else names
    source.header_line = top.line if headed else None
    source.last_line_above = top.last_line if headed else top.line - 1
    source.least_width = len(_trimmed(names) or names)


def _first_rows(filled: Iterable[Row], source: Source) -> tuple[list[Row], list[Row]]:
    """Return the comment lines above the header, and a sample of the rows after them."""
    options = source.options
    marked: list[Row] = []
    below: list[Row] = []
    for row in filled:
        if row.line in source.skipped_lines:
            continue
        if not below and len(marked) < _MOST_COMMENTS and starts_with_hash(row.cells[0]):
            marked.append(row)
        else:
            below.append(row)
        if len(below) == SAMPLE_ROWS:
            break
    if options.header_line is not None or options.no_header or not below:
        count = 0
    elif _repeats(below[0].cells, options.columns or source.expected):
        count = len(marked)
    elif options.columns:
        count = 0
    else:
        count = count_comments([row.cells for row in marked], [row.cells for row in below])
    return marked[:count], (marked[count:] + below)[:SAMPLE_ROWS]


def _usual_width(rows: Sequence[Row]) -> int:
    """Return the commonest number of cells in a row, or 0 for no rows."""
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0] if rows else 0


def _names_of(header: list[str], body: Sequence[Row]) -> list[str]:
    """Return the header's names, with "" added for the rows' names or empty last columns."""
    names = [" ".join(cell.split()) for cell in header]
    width = _usual_width(body)
    if width <= len(names):
        return names
    if not any("".join(row.cells[len(names) :]).strip() for row in body if len(row.cells) == width):
        return names + [""] * (width - len(names))
    if width == len(names) + 1 > 2 and _has_row_names(body, width):
        return ["", *names]  # R writes no cell above them
    return names


def _has_row_names(body: Sequence[Row], width: int) -> bool:
    """Return whether each row starts with a name or a rising number, and not a stray cell."""
    labels = [row.cells[0] for row in body if len(row.cells) == width]
    if not len(set(labels)) == len(body) > 1:
        return False
    if not all(label.isdecimal() and len(label) < 16 for label in labels):
        return not any(map(is_value, labels))
    steps = {int(after) - int(before) for before, after in pairwise(labels)}
    return steps == {1} or (min(steps) > 0 and len(labels) >= 10)


def _given_names(width: int, rows: Sequence[Row], source: Source) -> list[str]:
    """Return the names of --columns, padded with "" to `width`, or refuse a wrong count."""
    names = [" ".join(name.split()) for name in source.options.columns]
    spare = not any("".join(row.cells[len(names) : width]).strip() for row in rows)
    if len(names) > width or not spare:
        raise InputError(
            f"--columns gives {counted(len(names), 'name')}, "
            f"but {source.name} has {counted(width, 'column')}."
        )
    return names + [""] * (width - len(names))


def _repeats(cells: Sequence[str], names: Sequence[str]) -> bool:
    """Return whether the cells hold more than half of the names."""
    own = {one_spelling(fold(cell)) for cell in cells}
    theirs = {one_spelling(fold(name)) for name in names}
    return 2 * len(own & theirs) > len(names)


def _known_header(rows: Sequence[Row], expected: Sequence[str]) -> int | None:
    """Return the position of the first row below any title, if it has the `expected` names."""
    first = _first_broad(rows)
    return first if expected and _repeats(rows[first].cells, expected) else None


def _filled(row: Row) -> int:
    """Return the number of the row's cells that are not blank."""
    return sum(bool(cell.strip()) for cell in row.cells)


def _usual_fill(rows: Sequence[Row]) -> int:
    """Return the median number of filled cells in the lower half of the rows."""
    return median_high(_filled(row) for row in rows[len(rows) // 2 :])


def _first_broad(rows: Sequence[Row]) -> int:
    """Return the position of the first row that fills most of the width, unlike a title."""
    usual = _usual_fill(rows)
    for position, row in enumerate(rows):
        # A header over an index and one column has a single name, but not at the left.
        indexed = usual == 2 == len(row.cells) and not row.cells[0].strip()
        if 2 * _filled(row) > usual or indexed:
            return position
    return 0


def _header_position(rows: Sequence[Row]) -> int:
    """Return the header's position.

    Of the rows of words above the first row of values, it is the one with the most names.
    """
    first = _first_broad(rows)
    usual = _usual_fill(rows)
    if usual <= 3:
        first = _below_preamble(rows, first)
    candidates = []
    for position in range(first, len(rows)):
        row = rows[position]
        if not any(is_value(cell) for cell in row.cells[:_SAMPLE_COLUMNS]):
            candidates.append(position)
        elif _filled(row) >= usual:
            break
    else:
        candidates = []
    if not candidates or sum(_filled(rows[position]) >= usual for position in candidates) > 3:
        # Words all the way down: only a row that ends early can be told from the header.
        full = (p for p in range(first, len(rows)) if len(_trimmed(rows[p].cells)) >= usual)
        return first if len(rows[first].cells) == usual - 1 else next(full, first)

    def names_in(position: int) -> int:
        """Return the number of distinct names in a row."""
        cells = rows[position].cells
        # A row of units or of group names repeats itself; an index column has no name.
        names = {cell.strip() for cell in cells if not is_missing_mark(cell)}
        has_index = not cells[0].strip() and len(names) == usual - 1
        return len(names) + 1 if has_index else len(names)

    best = max(candidates, key=names_in)
    # A first row that is full and has a number for a name or two still is the header.
    return first if first not in candidates and names_in(first) >= names_in(best) else best


def _below_preamble(rows: Sequence[Row], first: int) -> int:
    """Return the position of a header below details of the export, or else `first`.

    Over a narrow table, such details are as wide as a header. A blank line sets them off.
    """
    for position in range(first + 1, min(len(rows) - 1, 10)):
        above, row, below = rows[position - 1 : position + 2]
        if _filled(above) > 2:
            break
        if row.line > above.last_line + 1:
            names = not any(is_value(cell) or is_missing_mark(cell) for cell in _trimmed(row.cells))
            again = _repeats(row.cells, rows[first].cells)
            return position if names and not again and any(map(is_value, below.cells)) else first
    return first


def _trimmed(cells: list[str]) -> list[str]:
    """Return the cells without the blank ones at the end."""
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def _refuse_data_as_header(header: Row, body: Sequence[Row], source: Source) -> None:
    """Refuse a header with a value atop every column of values, unless those form a scale."""
    values = []
    unlike_its_column = False
    width = len(header.cells)
    # The label's name is often the one word in a header of wavelengths, at either end.
    for position in sorted({*range(min(width, _SAMPLE_COLUMNS)), *range(max(width - 8, 0), width)}):
        cell = header.cells[position]
        below = [row.cells[position] for row in body[:30] if position < len(row.cells)]
        below = [other for other in below if not is_missing_mark(other)]
        if is_missing_mark(cell):
            continue
        if is_value(cell):
            values.append(cell)
        elif 2 * sum(map(is_value, below)) >= len(below):
            return
        elif cell not in below and 2 * len(set(below)) <= len(below):
            unlike_its_column = True
    if not values:
        return
    numbers = [number.value for cell in values if (number := read_number(cell))]
    steps = [after - before for before, after in pairwise(numbers)]
    ordered = len(numbers) == len(values) and (
        all(step > 0 for step in steps) or all(step < 0 for step in steps)
    )
    even = bool(steps) and max(steps) - min(steps) < 0.01 * abs(steps[0])
    counting = even and len(steps) >= (2 if steps[0] == 1 else 5)
    if ordered and (counting or (unlike_its_column and steps)):
        return
    raise InputError(
        f"{source.where(header.line)} looks like data, not a header: it holds {quote(values[0])}. "
        "Give --no-header, or the names with --columns NAME,NAME,...; "
        f"if it is the header, give --header-line {header.line}."
    )
