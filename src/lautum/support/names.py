"""Compare names and categories as a person would, whatever their case and spacing."""

import csv
import math
import re
import shlex
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial

from lautum.support.errors import InputError, nearest

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff\u00ad"))
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_PLAIN = _INVISIBLE | _FULL_WIDTH
_TRUTHS = {"false": 0.0, "true": 1.0}
# Neither 007, which is a code, nor 1,100, which could be two numbers.
_NUMBER = re.compile(r"[+-]?(0|[1-9]\d*)(\.\d*|,(?!\d{3}$)\d+)?(e[+-]?\d{1,2})?", re.ASCII)

Key = float | str


def fold(text: str) -> str:
    """Return the form in which two spellings of one name or category are equal.

    Case, outer spaces, runs of inner spaces, invisible marks, full-width letters and the way
    an accent is encoded make no difference. Punctuation does: `A+` is not `A-`.
    """
    return fold_spacing(text).casefold()


def fold_spacing(text: str) -> str:
    """Return the text folded in every way but its case."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_PLAIN))
    return " ".join(text.split())


def squeeze(name: str) -> str:
    """Return a name folded further, so that `blood_pressure` equals `BloodPressure`."""
    return fold(name).replace(" ", "").replace("_", "")


def words_of(name: str) -> str:
    """Return a name as lower-case words, so that `aliveAt_end` is "alive at end"."""
    return " ".join(re.findall(r"[^\W\d_]+|\d+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))))


def number_in(name: str) -> float | None:
    """Return the number that a column is named by, such as a wavelength, or None."""
    folded = fold(name)
    if not _NUMBER.fullmatch(folded) or len(folded) > 30:
        return None
    if folded.isdigit():
        return int(folded)
    number = float(f"{float(folded.replace(',', '.')):.14g}")  # 0.1 + 0.2 names the column 0.3
    return int(number) if number.is_integer() else number


def all_numbers(names: Iterable[str]) -> bool:
    """Return whether every name is a number."""
    return all(number_in(name) is not None for name in names)


def one_spelling(name: str) -> str:
    """Return one spelling for names such as 1100 and 1100.0, and any other name as it is."""
    number = number_in(name)
    return name if number is None else str(number)


def by_name(names: Sequence[str]) -> list[int]:
    """Return the positions that sort the names, with numbers first and x2 before x10."""

    def key(i: int) -> tuple[object, ...]:
        if (number := number_in(names[i])) is not None:
            return 0, number, names[i]
        return 1, re.sub(r"\d+", lambda digits: digits[0].zfill(20), squeeze(names[i])), names[i]

    return sorted(range(len(names)), key=key)


def key_of(text: str) -> Key:
    """Return the form in which a class or category is equal at every site.

    1, "1.0" and True have one key.
    """
    folded = fold(text)
    try:
        number = float(_TRUTHS.get(folded, folded))
    except ValueError:
        return folded
    # Codes such as 007, 1_2, 2e1 and 250.10 are not the numbers that Python would read.
    plain = math.isfinite(number) and folded in (repr(number), repr(number).removesuffix(".0"))
    return number if plain or folded in _TRUTHS else folded


def case_sensitive(*sites: Iterable[str]) -> set[str]:
    """Return the folded categories that one site has in several cases, as `AA` and `Aa`."""
    found: set[str] = set()
    for categories in sites:
        counts = Counter(map(key_of, set(map(fold_spacing, categories))))
        found.update(key for key, count in counts.items() if count > 1 and isinstance(key, str))
    return found


def fold_unless(sensitive: Collection[str], text: str) -> str:
    """Return the text folded, but with its case if its folded form is in `sensitive`."""
    folded = fold(text)
    return fold_spacing(text) if folded in sensitive else folded


def key_among(*sites: Iterable[str]) -> Callable[[str], Key]:
    """Return a `key_of` that keeps apart the categories which one site tells by their case."""
    return partial(_key_keeping_case, case_sensitive(*sites))


def _key_keeping_case(sensitive: set[str], text: str) -> Key:
    """Return `key_of` the text, but with its case if that key is in `sensitive`."""
    key = key_of(text)
    return fold_spacing(text) if key in sensitive else key


def in_order(key: Key) -> tuple[bool, Key]:
    """Return a sorting key that puts numbers before words."""
    return isinstance(key, str), key


def positional_name(position: int) -> str:
    """Return the name of a column that has none, from its position counted from 0."""
    return f"column_{position + 1}"


_SPELLINGS = (fold, squeeze, one_spelling)


class NameIndex:
    """Finds a name among known ones: as written, else folded, without spacing, or as a number."""

    def __init__(
        self, names: Iterable[str], spellings: Sequence[Callable[[str], str]] = _SPELLINGS
    ) -> None:
        self._spellings: list[tuple[Callable[[str], str], dict[str, str | None]]] = []
        names = list(names)
        for respell in (str, *spellings):
            found: dict[str, str | None] = {}
            for name in names:
                key = respell(name)
                found[key] = name if found.get(key, name) == name else None  # two fit: take neither
            self._spellings.append((respell, found))

    def get(self, name: str) -> str | None:
        """Return the known name that this one means, or None if none or several do."""
        for respell, found in self._spellings:
            if (match := found.get(respell(name))) is not None:
                return match
        if name.isascii() and name.isdigit():
            return self.get(f"column_{name}")
        return None


def paired(
    names: Sequence[str], known: Sequence[str], *spellings: Callable[[str], str]
) -> dict[str, str]:
    """Return the known name that each name means, unless another name suits that one better."""
    own = NameIndex(names, spellings or _SPELLINGS)
    theirs = NameIndex(known, spellings or _SPELLINGS)
    found = {name: theirs.get(name) for name in names}
    return {
        name: match for name, match in found.items() if match is not None and own.get(match) == name
    }


def find_column(name: str, columns: Iterable[str], *, where: object = "the table") -> str:
    """Return the column that the user means by `name`, or refuse with the nearest real names."""
    columns = list(columns)
    match = NameIndex(columns).get(name)
    if match is None:
        raise InputError(f"There is no column {name!r} in {where}. {nearest(name, columns)}")
    return match


def quote(cell: object, most: int = 40) -> str:
    """Return a cell for a message: quoted, shortened, and with control characters escaped."""
    text = str(cell)
    return repr(text if len(text) <= most else text[:most] + "...")


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, as in "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def roughly(value: float, digits: int = 2) -> str:
    """Return a number to so many significant digits, as in 670 or 67,000, and not 6.7e+02.

    Four digits have no separator, since they may be a year.
    """
    value = float(f"{value:.{digits}g}")
    return f"{value:,.13g}" if abs(value) >= 10_000 else f"{value:.9g}"


def comma_list(text: str | None) -> list[str] | None:
    """Return the items of a flag such as A,B,C, of which any may be quoted; None without it."""
    if text is None:
        return None
    return [one.strip() for one in next(csv.reader([text], skipinitialspace=True), [])]


def shell_word(text: str) -> str:
    """Return a name or a cell as it would be typed after a flag."""
    return shlex.quote(text) if text.isprintable() else repr(text)
