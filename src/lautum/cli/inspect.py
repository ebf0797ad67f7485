"""`lautum inspect`: all that a saved file discloses."""

import json
from pathlib import Path
from typing import Annotated

import typer

from lautum.cli.shared.terminal import say


def inspect(
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="A saved model or summary.", show_default=False),
    ],
    *,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print every stored value, as JSON.")
    ] = False,
) -> None:
    """Show all that a saved file discloses. Read this before you send one."""
    from lautum.storage.files import read_file
    from lautum.storage.inventory import everything, inventory

    saved = read_file(file)
    if as_json:
        whole = {
            "kind": saved.kind.name,
            "format_version": saved.format_version,
            "written_by": saved.written_by,
            "checksum": saved.checksum,
            "contents": everything(saved.stored),
        }
        say(json.dumps(whole, allow_nan=False))
        return
    lines = [
        f"{file}: a {saved.kind.name} of {file.stat().st_size:,} bytes, saved by Lautum "
        f"{saved.written_by} in format version {saved.format_version}.",
        f"Its checksum is right: {saved.checksum}",
        *saved.kind.describe(saved.contents),
        "",
        "Every stored field (--json prints each value in full):",
        *inventory(saved.stored, "  "),
    ]
    say("\n".join(lines))
