"""Warnings and notes as data, so that files and reports can leave out the cells that they quote."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from lautum.support.errors import LautumWarning

WITHHELD = "[value not saved]"


@dataclass(frozen=True)
class Cell:
    """A value from one of the user's rows, as it is to be shown."""

    shown: str


@dataclass(frozen=True, init=False)
class Finding:
    """A warning or a note of some `kind`, as the pieces of its message.

    Whatever comes from a row goes in a `Cell`, and never into a piece of plain text.
    """

    kind: str
    pieces: "tuple[str | Cell | Finding, ...]"

    def __init__(self, kind: str, *pieces: "str | Cell | Finding") -> None:
        vars(self).update(kind=kind, pieces=pieces)

    def text(self, *, withhold: bool = False) -> str:
        """Return the message. With `withhold`, each cell is replaced by `WITHHELD`."""

        def said(piece: str | Cell | Finding) -> str:
            if isinstance(piece, Cell):
                return WITHHELD if withhold else piece.shown
            return piece if isinstance(piece, str) else piece.text(withhold=withhold)

        return "".join(map(said, self.pieces))

    def edited(self, edit: Callable[[str], str]) -> "Finding":
        """Return the finding with each piece of plain text passed through `edit`."""

        def changed(piece: str | Cell | Finding) -> str | Cell | Finding:
            if isinstance(piece, Cell):
                return piece
            return edit(piece) if isinstance(piece, str) else piece.edited(edit)

        return Finding(self.kind, *map(changed, self.pieces))


def texts(findings: Iterable[Finding]) -> list[str]:
    """Return the findings' messages, each once and in order."""
    return list(dict.fromkeys(finding.text() for finding in findings))


def without_cells(said: Iterable[str], findings: Iterable[Finding]) -> list[str]:
    """Return the texts without the cells that the findings behind them quote."""
    withheld = {one.text(): one.text(withhold=True) for one in findings}
    return [withheld.get(text, text) for text in said]


def warn_of(findings: Iterable[Finding], stacklevel: int = 1) -> None:
    """Raise each message as a Python warning that points `stacklevel` calls above the caller."""
    for text in texts(findings):
        warnings.warn(text, LautumWarning, stacklevel=stacklevel + 2)
