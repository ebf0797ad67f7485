"""Reading the file of `lautum summarize --published`."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from lautum.cli.shared.terminal import tell
from lautum.files.options import ReadOptions, Selection
from lautum.files.reading import read_header, read_table
from lautum.sources.published.columns import roles_of
from lautum.sources.published.table import NO_FIGURE
from lautum.sources.published.text import table_in_text

_CONSOLE_OUTPUT = (".txt", ".log", ".out", ".rout")


def read_coefficients(source: Path, reading: ReadOptions) -> pd.DataFrame:
    """Return the table in a file, or in a program's saved output, with its terms in `term`."""
    if source.suffix.lower() in _CONSOLE_OUTPUT and source.is_file():
        text = source.read_text(reading.encoding or "utf-8-sig", errors="replace")
        if (printed := table_in_text(text)) is not None:
            return printed
    reading = replace(reading, missing=[*reading.missing, *filter(None, NO_FIGURE)])
    header = read_header(source, reading)
    roles = roles_of(header)
    terms = next(iter(roles["term"]), header[0])
    words = [terms, *roles["interval"], *roles["redundant"], *roles["unknown"]]
    table = read_table(source, reading, Selection(text=words))
    tell(table.warnings)
    return table.frame.rename(columns={terms: "term"})
