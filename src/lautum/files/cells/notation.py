"""Settling how a column writes its numbers: the decimal mark, percent signs and currencies."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from lautum.files.cells.categories import as_text
from lautum.files.cells.column import Column
from lautum.files.cells.numbers import Mark, Numbers, read_number, read_numbers, shift
from lautum.files.source import Mask
from lautum.support.findings import Cell
from lautum.support.names import shell_word

Values = NDArray[np.float64]


def stored_numbers(column: Column, cells: pa.Array) -> Values:
    """Return Arrow's numbers or durations as floats, with NaN for a missing value."""
    if pa.types.is_duration(cells.type) and not column.type.get("durations_as_stored"):
        column.note("durations in days")
        cells = pa.array(cells.to_numpy(zero_copy_only=False) / np.timedelta64(1, "D"))
    elif pa.types.is_duration(cells.type):
        cells = cells.cast(pa.int64())
    elif pa.types.is_decimal(cells.type):
        cells = cells.cast(pa.string())  # the direct cast can miss the nearest float
    values = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    if column.missing.extra and np.isinf(values).any():
        values = read_numbers(as_text(cells), column.missing).values
    return _checked(column, _without_missing_codes(column, values), percent=None)


def written_numbers(column: Column, numbers: Numbers, excess: Values | None = None) -> Values:
    """Return the numbers as the column means them. `excess` is that of its `Bounds`."""
    column.refuse_words(numbers.words)
    values = numbers.values
    if (thousands := _thousands(column, numbers)) is not None:
        values = shift(values, 3, where=thousands)
    values = _without_missing_codes(column, values)
    if excess is not None:
        values = values + excess
    if numbers.percent is not None and _percent_reading(column, numbers.percent) == "fraction":
        values = shift(values, -2, where=numbers.percent)
    _note_currencies(column, numbers.currencies)
    return _checked(column, values, numbers.percent)


def _without_missing_codes(column: Column, values: Values) -> Values:
    """Return the values with NaN for each number given to --missing, so -99 finds -99.0."""
    numbers = filter(None, map(read_number, column.missing.extra))
    codes = [code.value for code in numbers if code.mark < Mark.POINT_OR_THOUSANDS]
    return np.where(np.isin(values, codes), np.nan, values) if codes else values


def _checked(column: Column, values: Values, percent: Mask | None) -> Values:
    """Return the values, or refuse an infinite one, or one above 1 that lacks its percent sign."""
    if (infinite := np.isinf(values)).any():
        row = int(infinite.argmax())
        flag = f"--missing {shell_word(column.cell(row)[:40])}"
        raise column.error(
            row, "is infinite.", f"Correct it, or give {flag} to read it as missing."
        )
    if column.type.get("percent") == "fraction" and not column.options.percent:
        bare = (np.abs(values) > 1) & (True if percent is None else ~percent)
        if bare.any():
            other = "" if column.origin == "schema" else ", or --percent number to read 12% as 12"
            raise column.error(
                int(bare.argmax()),
                "has no percent sign, in a column where 12% is read as 0.12.",
                f"Add the sign, or give --percent fraction if this cell is a fraction too{other}.",
            )
    return values


def _percent_reading(column: Column, percent: Mask) -> str:
    """Return "fraction" if the column reads 12% as 0.12, and "number" if as 12."""
    reading = column.options.percent or column.type.get("percent")
    if reading is None and column.origin in ("earlier rows", "schema"):
        column.warn(
            "percent",
            int(percent.argmax()),
            "has a percent sign, which this column had not before, and was divided by 100."
            + column.about_flags(" If the column holds 12 for 12%, give --percent number."),
        )
    reading = reading or "fraction"
    column.type["percent"] = reading
    column.note("12% as 0.12" if reading == "fraction" else "12% as 12")
    return reading


def _note_currencies(column: Column, signs: tuple[str, ...]) -> None:
    column.currencies.update(signs)
    for sign in signs:
        column.note("in ", Cell(sign))
    if len(column.currencies) > 1:
        mixed = Cell(", ".join(sorted(column.currencies)))
        column.warn_of_column(
            "currency", " mixes currencies (", mixed, "). The amounts were not converted."
        )


def _thousands(column: Column, numbers: Numbers) -> Mask | None:
    """Return which cells have one mark that separates thousands, or None if none does.

    It also settles the column's decimal mark.
    """
    if numbers.plain is not None:
        plain = numbers.plain.name.lower()
        if column.decimal == plain or (column.decimal is None and numbers.starts_with_proof()):
            _use_decimal(column, plain)
            return None
    _learn_decimal(column, numbers)
    if not (numbers.marks >= Mark.POINT_OR_THOUSANDS).any():
        return None
    if column.decimal is None:
        row = int(numbers.marks.argmax())  # the first doubtful comma, or else point
        _use_decimal(column, _decimal_from_outside(column, numbers, row))
    grouping = Mark.COMMA_OR_THOUSANDS if column.decimal == "point" else Mark.POINT_OR_THOUSANDS
    thousands: Mask = numbers.marks == grouping
    if not thousands.any():
        return None
    column.note("thousands separators")
    _remember_decimal(column)
    return thousands


def _learn_decimal(column: Column, numbers: Numbers) -> None:
    """Take the decimal mark that the cells show beyond doubt. Refuse a mix without --decimal."""
    if not (shown := numbers.proofs()):
        return
    usual = column.decimal or min(shown, key=shown.__getitem__)
    odd = "comma" if usual == "point" else "point"
    if odd in shown and column.options.decimal is None:
        raise column.error(
            shown[odd],
            f"has a decimal {odd}, but the cells above it have decimal {usual}s.",
            f"Correct it, or give --decimal {usual} to accept both.",
        )
    if odd in shown and column.options.decimal:
        _use_decimal(column, column.options.decimal)
    else:
        _use_decimal(column, usual)


def _use_decimal(column: Column, decimal: str) -> None:
    """Set the column's decimal mark, and keep it for later files if they could doubt it."""
    column.decimal = decimal
    if decimal == "comma":
        column.note("decimal commas")
    if decimal == "comma" or column.source.delimiter == ";":
        _remember_decimal(column)


def _remember_decimal(column: Column) -> None:
    column.type["decimal"] = str(column.decimal)
    column.type["delimiter"] = column.source.delimiter or ""


def _decimal_from_outside(column: Column, numbers: Numbers, row: int) -> str:
    """Return "point" or "comma" for a column whose own cells fit both, or refuse the `row`.

    It goes by the flag, the file's other columns, and then earlier data.
    """
    if (flag := column.options.decimal) is not None:
        if column.dialect.decimals - {flag}:
            column.warn("decimal", row, f"was read by --decimal {flag}, unlike other columns.")
        return flag
    doubt = Mark(numbers.marks[row])
    if decimal := column.dialect.decimal_for(doubt):
        return decimal
    if column.type.get("delimiter") == (column.source.delimiter or ""):
        before = column.type["decimal"]
        flagged = column.about_flags(f", as by --decimal {before}")
        column.warn("decimal", row, f"was read like earlier data{flagged}.")
        return before
    marks = ["point", "comma"] if doubt is Mark.POINT_OR_THOUSANDS else ["comma", "point"]
    value = numbers.values[row]
    raise column.error(
        row,
        f"could be {value:g} or {value * 1000:.0f}.",
        f"Give --decimal {marks[0]} for the first, or --decimal {marks[1]} for the second.",
    )
