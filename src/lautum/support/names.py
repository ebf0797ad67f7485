"""Compare names and categories as a person would, whatever their case and spacing."""

import math
import shlex
import unicodedata
from collections.abc import Callable, Iterable

from lautum.support.errors import InputError, nearest

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff\u00ad"))
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_PLAIN = _INVISIBLE | _FULL_WIDTH
_TRUTHS = {"false": 0.0, "true": 1.0}

Key = float | str


def fold(text: str) -> str:
    """Return the form in which two spellings of one name or category are equal.

    Case, outer spaces, runs of inner spaces, invisible marks, full-width letters and the way
    an accent is encoded make no difference. Punctuation does: `A+` is not `A-`.
    """
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_PLAIN))
    return " ".join(text.casefold().split())


def squeeze(name: str) -> str:
    """Fold a column's name further, so that `blood_pressure` equals `BloodPressure`."""
    return fold(name).replace(" ", "").replace("_", "")


def key_of(text: str) -> Key:
    """The form in which one class or category is equal at every site: 1, "1.0" and True are."""
    folded = fold(text)
    try:
        number = float(_TRUTHS.get(folded, folded))
    except ValueError:
        return folded
    # Codes such as 007, 1_2, 2e1 and 250.10 are not the numbers that Python would read.
    plain = math.isfinite(number) and folded in (repr(number), repr(number).removesuffix(".0"))
    return number if plain or folded in _TRUTHS else folded


def in_order(key: Key) -> tuple[bool, Key]:
    return isinstance(key, str), key


def positional_name(position: int) -> str:
    """The name of a column that has none, from its position counted from 0."""
    return f"column_{position + 1}"


class NameIndex:
    """Finds a name among known ones: as written, else folded, else without its spacing."""

    def __init__(self, names: Iterable[str]) -> None:
        self._spellings: list[tuple[Callable[[str], str], dict[str, str | None]]] = []
        names = list(names)
        for respell in (str, fold, squeeze):
            found: dict[str, str | None] = {}
            for name in names:
                key = respell(name)
                found[key] = name if found.get(key, name) == name else None  # two fit: take neither
            self._spellings.append((respell, found))

    def get(self, name: str) -> str | None:
        for respell, found in self._spellings:
            if (match := found.get(respell(name))) is not None:
                return match
        if name.isascii() and name.isdigit():
            return self.get(f"column_{name}")
        return None


def find_column(name: str, columns: Iterable[str], *, where: object = "the table") -> str:
    """Return the column that the user means by `name`, or refuse with the nearest real names."""
    columns = list(columns)
    match = NameIndex(columns).get(name)
    if match is None:
        raise InputError(f"There is no column {name!r} in {where}. {nearest(name, columns)}")
    return match


def quote(cell: object, most: int = 40) -> str:
    """Show a cell in a message: short, and with control characters escaped."""
    text = str(cell)
    return repr(text if len(text) <= most else text[:most] + "...")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shell_word(text: str) -> str:
    """A name or a cell as it would be typed after a flag."""
    return shlex.quote(text) if text.isprintable() else repr(text)
