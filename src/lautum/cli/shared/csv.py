"""Writing CSV that a spreadsheet opens as data, never as formulas."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# Spreadsheets in some locales take the full-width signs too.
_FORMULA = r"^(\s*[-=+@\x{ff0d}\x{ff1d}\x{ff0b}\x{ff20}]|[\t\r])"
_HARMLESS = r"^([-+]|[-+](\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?)$"  # a lone sign, or a number
# A semicolon or a tab would start a new cell, and perhaps a formula, where it is the separator.
_NEEDS_QUOTES = r'[",;\t\r\n]'


def csv_header(frame: pd.DataFrame) -> bytes:
    """Return the column names as a UTF-8 line."""
    names = _text_cells(pa.array([str(name) for name in frame.columns], pa.string()))
    return (",".join(names.to_pylist()) + "\n").encode()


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
