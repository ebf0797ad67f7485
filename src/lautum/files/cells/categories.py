"""Categories and text: one spelling for each category, and typed cells written as text."""

import math
import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lautum.files.cells.numbers import distinct_cells
from lautum.files.missing_values import MissingMarks
from lautum.files.source import is_text
from lautum.support.names import case_sensitive, fold, fold_spacing, fold_unless

_SHORT_DECIMAL = re.compile(r"(-?(?:0|[1-9]\d*))[.,](\d\d?)")
_TRUTHS = {"true": "True", "false": "False"}
# A column of identifiers must not fill the memory of a stream.
_MOST_REMEMBERED = 10_000
_MOST_CHECKED_FOR_TWINS = 200  # beyond this they are names or sentences


def as_text(cells: pa.Array) -> pa.Array:
    """Return cells of any type as the text that a CSV file would hold."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if is_text(cells):
        return cells
    if pa.types.is_boolean(cells.type):
        return pc.if_else(cells, "True", "False")
    if pa.types.is_floating(cells.type) or pa.types.is_temporal(cells.type):
        encoded = cells.dictionary_encode()
        written = [cell_text(value) or None for value in encoded.dictionary.to_pylist()]
        return pa.array(written, pa.string()).take(encoded.indices)
    return cells.cast(pa.string())


def cell_text(value: object) -> str:
    """Return a value as text: 3.0 as "3", NaN as "", and a midnight as its date alone."""
    if isinstance(value, float):
        if math.isnan(value):
            return ""
        whole = value.is_integer() and abs(value) < 1e16
        return str(int(value)) if whole else repr(value)
    text = str(value)
    return text if isinstance(value, str) else text.removesuffix(" 00:00:00")


def to_series(cells: pa.Array) -> pd.Series:
    """Return Arrow's text as a series of pandas' own text type, with NaN where it is missing."""
    series = cells.to_pandas().astype(pd.Series([""]).dtype)  # older pyarrow may give objects
    return series.where(series.notna(), np.nan) if series.dtype == object else series


def verbatim(cells: pa.Array) -> pd.Series:
    """Return the cells as text without outer spaces. Only an empty cell is missing."""
    trimmed = pc.utf8_trim_whitespace(as_text(cells))
    return to_series(pc.if_else(pc.equal(trimmed, ""), None, trimmed))


class Spellings:
    """The one spelling of each category of a column: the commonest where it first appears.

    Case is left to the fit, which knows the sites, but for domains and a model's own categories.
    """

    def __init__(self, *, bounded: bool = False) -> None:
        self._bounded = bounded
        self._chosen: dict[str, str] = {}
        self._sensitive: set[str] | None = None  # the folded ones whose case counts; None for all
        self.example: tuple[str, str] | None = None  # a spelling, and what it was changed to
        self.twin: str | None = None  # in the latest cells, both with and without a full stop

    def start_file(self, categories: Sequence[str] | None, *, any_case: bool) -> None:
        """Take the spellings of these categories where none is chosen yet."""
        self.example = None
        if categories or any_case:
            self._sensitive = case_sensitive(categories or ())
        for category in categories or ():
            self._chosen.setdefault(self._key(category), category)

    @property
    def categories(self) -> list[str]:
        """Return the spellings that are chosen so far."""
        return list(self._chosen.values())

    def _key(self, text: str) -> str:
        """Return the form in which two spellings of one category are equal."""
        return fold_spacing(text) if self._sensitive is None else fold_unless(self._sensitive, text)

    def unify(self, cells: pa.Array, missing: MissingMarks, *, semicolons: bool) -> pd.Series:
        """Return the cells in their chosen spellings, with NaN for a missing value.

        With `semicolons` as the file's separator, `2,5` is the category `2.5`.
        """
        distinct, index = distinct_cells(cells)
        chosen = self._chosen
        new = []
        if self._bounded and len(chosen) + len(distinct) > _MOST_REMEMBERED:
            chosen = dict(chosen)
        spelled: list[str | None] = [None] * len(distinct)
        for position in np.argsort(-np.bincount(index), kind="stable").tolist():
            tidy = tidied(distinct[position], semicolons)
            if missing.among_categories(tidy, fold(tidy)):
                continue
            key = self._key(tidy)
            if key not in chosen:
                chosen[key] = tidy
                new.append(key)
            elif chosen[key] != tidy:
                self.example = self.example or (tidy, chosen[key])
            spelled[position] = chosen[key]
        stems = (key.removesuffix(".") for key in new if len(chosen) <= _MOST_CHECKED_FOR_TWINS)
        twins = (chosen[stem] for stem in stems if stem in chosen and f"{stem}." in chosen)
        self.twin = next(twins, None)
        return to_series(pa.array(spelled, pa.string()).take(index))


def tidied(cell: str, semicolons: bool) -> str:
    """Return a category with single spaces, and one form for short decimals and booleans."""
    cell = " ".join(unicodedata.normalize("NFC", cell).split())
    if cell[-1:].isdigit() and (number := _SHORT_DECIMAL.fullmatch(cell)):
        if number[2] == "0" and (semicolons or "." in cell):
            return number[1]  # a missing value in a column makes pandas write 3 as 3.0
        return cell.replace(",", ".") if semicolons else cell
    return _TRUTHS.get(cell.lower(), cell)
