"""Writing CSV that a spreadsheet opens as data, never as formulas."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lautum.files.copies import shown
from lautum.files.source import Heading
from lautum.support.writing import atomic_write

# Spreadsheets in some locales take the full-width signs too.
_FORMULA = r"^(\s*[-=+@\x{ff0d}\x{ff1d}\x{ff0b}\x{ff20}]|[\t\r])"
# A lone sign, or a number, which may have separators or be money or a percentage.
_HARMLESS = r"^ *([-+]|[-+][$€£]?(\d[\d.,]*|\.\d+)([eE][-+]?\d+)?%?) *$"
# A semicolon or a tab would start a new cell, and perhaps a formula, where it is the separator.
_NEEDS_QUOTES = r'[",;\t\r\n]'


@contextmanager
def csv_writer(
    output: Path | Callable[[bytes], object],
) -> Iterator[Callable[[pd.DataFrame, Heading], None]]:
    """Yield a function that adds a table's rows to a file, or hands their bytes to `output`."""
    parts = count()
    with ExitStack() as stack:
        put = (
            stack.enter_context(atomic_write(output)).write if isinstance(output, Path) else output
        )

        def write(table: pd.DataFrame, heading: Heading) -> None:
            top = () if next(parts) else (*heading.above, heading.names)
            put(b"".join(map(csv_line, top)) + csv_rows(table))

        yield write


def csv_line(cells: Sequence[object]) -> bytes:
    """Return the cells, such as a header's, as a UTF-8 line."""
    texts = _text_cells(pa.array(list(map(shown, cells)), pa.string()))
    return (",".join(texts.to_pylist()) + "\n").encode()


def csv_rows(frame: pd.DataFrame) -> bytes:
    """Return UTF-8 lines. A number keeps every digit, and a missing value is an empty cell."""
    columns = [_cells(series) for _, series in frame.items()]
    lines = pc.binary_join_element_wise(*columns, ",", null_handling="replace")
    return "\n".join([*lines.to_pylist(), ""]).encode()


def _cells(series: pd.Series) -> pa.Array:
    """Return a column as CSV cells, with null for a missing value."""
    if series.dtype.kind in "fiub":
        return pa.array(series, from_pandas=True).cast(pa.string())
    if series.dtype == object:
        series = series.map(str, na_action="ignore").astype(object)
    return _text_cells(pa.array(series, from_pandas=True).cast(pa.string()))


def _text_cells(texts: pa.Array) -> pa.Array:
    """Return the cells, quoted if need be, with an apostrophe before any possible formula."""
    formula = pc.and_not(
        pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, _HARMLESS)
    )
    texts = pc.if_else(formula, pc.binary_join_element_wise("'", texts, ""), texts)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(texts, _NEEDS_QUOTES), quoted, texts)
