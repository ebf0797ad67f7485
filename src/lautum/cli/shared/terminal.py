"""Printing. A user's names and values stay text: they never steer the terminal or become markup.

Commands print through `say`, `note` and `warn`, and not through Rich, which reads `[red]` as a
colour. Wrap a name in `inert` when it goes into a line, so that it cannot start a line of its own.
"""

import sys
from collections.abc import Iterable
from typing import TextIO

from lautum.support.findings import Finding, texts
from lautum.support.inert import inert


def say(text: object = "") -> None:
    """Print a result on standard output."""
    _write(text, sys.stdout)


def note(text: object = "") -> None:
    """Print a remark on standard error, where it does not mix with a result."""
    _write(text, sys.stderr)


def warn(text: object) -> None:
    note(f"Warning: {text}")


def tell(findings: Iterable[Finding]) -> None:
    """Print each distinct finding as a warning."""
    for text in texts(findings):
        warn(inert(text))


def _write(text: object, stream: TextIO | None) -> None:
    if stream is None:  # closed by the caller
        return
    lines = "".join(f"{inert(line)}\n" for line in str(text).split("\n"))
    encoding = stream.encoding or "utf-8"
    stream.write(lines.encode(encoding, "backslashreplace").decode(encoding))
    stream.flush()
