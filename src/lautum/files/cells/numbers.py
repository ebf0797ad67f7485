"""Numbers as people write them: either decimal mark, thousands, percent and currency signs."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lautum.files.missing_values import MissingMarks
from lautum.files.source import Mask, mask
from lautum.support.missing_marks import MISSING_MARKS


class Mark(IntEnum):
    """What a cell shows of its decimal mark."""

    NONE = 0
    POINT = 1
    COMMA = 2
    POINT_OR_THOUSANDS = 3  # 1.234
    COMMA_OR_THOUSANDS = 4  # 1,234


class Amount(NamedTuple):
    """One cell read as a number, with the decimal mark and the unit that it shows."""

    value: float  # with a doubtful mark read as decimal, and 12% as 12
    mark: Mark
    unit: str  # "%", a currency, or ""


_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR"
_CURRENCY = rf"(?:US|R|C|A|NZ|HK)?\$|[£¥¢\u20a0-\u20bf]|(?:{_CODES})(?![^ ])|kr\.?(?![^ ])"
_NUMBER = re.compile(
    rf"(?P<sign>[-+]?)(?:(?P<before>{_CURRENCY}) ?(?P<inner_sign>[-+]?))?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?:[eE](?P<exponent>[-+]?\d{1,3}))?"
    rf" ?(?P<after>%|{_CURRENCY}|zł|Kč)?(?P<minus>-?)",
    re.ASCII,
)
_ACCOUNTING_ZERO = re.compile(rf"({_CURRENCY}) *-|- +({_CURRENCY})")  # as Excel shows it
_IN_BRACKETS = re.compile(r"([^\d(]{0,4})\((.+)\)([^\d)]{0,4})")
_DOUBTFUL = r"[1-9]\d{0,2}[.,]\d{3}"
_DOUBTFUL_DIGITS = re.compile(_DOUBTFUL)
_DIGITS = {
    # Groups of two are India's lakhs and crores.
    Mark.POINT: re.compile(
        r"(\d*|[1-9]\d{0,2}([,' ])\d{3}(?:\2\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d*))?"
    ),
    Mark.COMMA: re.compile(r"(\d*|[1-9]\d{0,2}([.' ])\d{3}(?:\2\d{3})*)(?:,(\d+))?"),
}
_TYPOGRAPHY = str.maketrans(
    {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"}
    | dict.fromkeys("\u200b\u200e\u200f\u2060\ufeff")
)
_INFINITE = re.compile(r"[-+]?(inf|infinity|∞)", re.IGNORECASE)
_MISSING_MARKS = pa.array(sorted(MISSING_MARKS))


def plain_characters(cell: str) -> str:
    """Return a trimmed cell without full-width digits, no-break spaces or typographic signs."""
    if not cell.isascii() and not re.search("[²³¹\u2070-\u209f\u2460-\u24ff]", cell):
        cell = unicodedata.normalize("NFKC", cell).translate(_TYPOGRAPHY)
    return cell.strip()


def read_number(cell: str) -> Amount | None:
    """Return the number that a cell holds, or None if it holds none."""
    if len(cell) > 400:
        return None
    cell = plain_characters(cell)
    if brackets := _IN_BRACKETS.fullmatch(cell):  # an accountant's minus
        cell = "-" + "".join(part.strip() for part in brackets.groups())
    parts = _NUMBER.fullmatch(cell)
    if parts is None:
        if zero := _ACCOUNTING_ZERO.fullmatch(cell):
            return Amount(0.0, Mark.NONE, zero[1] or zero[2])
        return Amount(np.inf, Mark.NONE, "") if _INFINITE.fullmatch(cell) else None
    signs = parts["sign"] + (parts["inner_sign"] or "") + parts["minus"]
    if len(signs) > 1 or (parts["before"] and parts["after"]):
        return None
    digits = parts["digits"]
    if _DOUBTFUL_DIGITS.fullmatch(digits):
        mark = Mark.COMMA if "," in digits else Mark.POINT
        if not parts["exponent"]:
            mark = Mark.COMMA_OR_THOUSANDS if "," in digits else Mark.POINT_OR_THOUSANDS
        digits = digits.replace(",", ".")
    else:
        for mark, pattern in _DIGITS.items():  # noqa: B007
            if split := pattern.fullmatch(digits):
                break
        else:
            return None
        if "." not in digits and "," not in digits:
            mark = Mark.NONE
        digits = re.sub(r"\D", "", split[1]) + "." + (split[3] or "")
    value = float(f"{signs}{digits}e{parts['exponent'] or 0}")
    return Amount(value, mark, parts["before"] or parts["after"] or "")


def shift(values: NDArray[np.float64], places: int, *, where: Mask) -> NDArray[np.float64]:
    """Return the values times 10**places in the rows marked `where`.

    The result is exactly that of writing the digits with the decimal point moved.
    """
    where = where & np.isfinite(values)
    distinct, index = np.unique(values[where], return_inverse=True)
    moved = [float(Decimal(repr(value)).scaleb(places)) for value in distinct.tolist()]
    values = values.copy()
    values[where] = np.array(moved)[index]
    return values


@dataclass
class Numbers:
    """A column of text read as numbers, before the doubts about it are settled."""

    cells: pa.Array
    values: NDArray[np.float64]  # NaN at missing values and at words
    words: Mask
    plain: Mark | None = None  # the one mark that the cells may have, if they are bare numbers
    percent: Mask | None = None
    currencies: tuple[str, ...] = ()

    @cached_property
    def marks(self) -> NDArray[np.int8]:
        """Return each cell's `Mark`."""
        assert self.plain is not None
        marked = mask(pc.match_substring(self.cells, "." if self.plain is Mark.POINT else ","))
        marks = marked * np.int8(self.plain)
        if marked.any():
            doubtful = mask(pc.match_substring_regex(self.cells, f"^[-+]?{_DOUBTFUL}$"))
            marks[doubtful] += Mark.POINT_OR_THOUSANDS - Mark.POINT
        return marks

    def proofs(self) -> dict[str, int]:
        """Return the first row to show each decimal mark beyond doubt, by "point" or "comma"."""
        return first_rows(point=self.marks == Mark.POINT, comma=self.marks == Mark.COMMA)

    def starts_with_proof(self) -> bool:
        """Return whether the first few bare numbers show their decimal mark beyond doubt."""
        sign = "." if self.plain is Mark.POINT else ","
        return any(
            cell and sign in cell and not _DOUBTFUL_DIGITS.fullmatch(cell.lstrip("+-"))
            for cell in self.cells[:16].to_pylist()
        )


def read_numbers(cells: pa.Array, missing: MissingMarks) -> Numbers:
    """Return a column of text read as numbers.

    Bare numbers are read at Arrow's speed, and otherwise each distinct cell in turn.
    """
    if not missing.extra and (values := _cast(cells)) is not None:
        return Numbers(cells, values, np.zeros(len(cells), bool), Mark.POINT)
    bare = pc.ascii_trim_whitespace(cells)
    is_missing = pc.is_in(bare, _MISSING_MARKS)
    if missing.extra:
        is_extra = pc.is_in(pc.utf8_lower(bare), pa.array(sorted(missing.extra)))
        is_missing = pc.or_(is_missing, is_extra)
    bare = pc.if_else(is_missing, None, bare)
    if (values := _cast(bare)) is not None:
        return Numbers(bare, values, np.zeros(len(cells), bool), Mark.POINT)
    if not pc.any(pc.match_substring(bare, ".")).as_py():
        values = _cast(pc.replace_substring(bare, ",", "."))
        if values is not None:
            return Numbers(bare, values, np.zeros(len(cells), bool), Mark.COMMA)
    return _read_each(bare, missing)


def _cast(cells: pa.Array) -> NDArray[np.float64] | None:
    """Return the cells as floats, or None unless Arrow can read them all."""
    try:
        # A cast that fails is slow, as it words an error for every cell, so try a few first.
        if len(cells) > 256:
            cells[:64].cast(pa.float64())
        return np.asarray(cells.cast(pa.float64()).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        return None


def first_rows(**masks: Mask) -> dict[str, int]:
    """Return the first marked row of each mask that has one, by the mask's name."""
    return {name: int(rows.argmax()) for name, rows in masks.items() if rows.any()}


def distinct_cells(cells: pa.Array) -> tuple[list[str], NDArray[np.intp]]:
    """Return the distinct cells, with "" for null, and each row's position among them."""
    encoded = cells.fill_null("").dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy().astype(np.intp)


def _read_each(cells: pa.Array, missing: MissingMarks) -> Numbers:
    """Return the column as numbers, by reading each distinct cell in Python."""
    distinct, index = distinct_cells(cells)
    empty = Amount(np.nan, Mark.NONE, "")
    word = Amount(np.nan, Mark.NONE, "")
    read = [empty if missing.among_values(cell) else read_number(cell) or word for cell in distinct]
    units = {number.unit for number in read}
    numbers = Numbers(
        cells,
        values=np.array([number.value for number in read])[index],
        words=np.array([number is word for number in read])[index],
        percent=np.array([number.unit == "%" for number in read])[index] if "%" in units else None,
        currencies=tuple(sorted(units - {"", "%"})),
    )
    numbers.marks = np.array([number.mark for number in read], dtype=np.int8)[index]
    return numbers
