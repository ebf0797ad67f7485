"""What the server and its workers exchange: plain values, which need no numerical library."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from lautum.app.controls import ON, SWITCHES, Settings


@dataclass(frozen=True)
class Command:
    """A command of Lautum's. A worker runs it, and the page shows it."""

    verb: str
    files: Sequence[str]
    flags: Settings

    def __str__(self) -> str:
        """Return it as it is typed in a shell, in the folder that has the files."""
        words = ["lautum", self.verb, *(f"./{x}" if x[0] == "-" else x for x in self.files)]
        for name, values in self.flags.items():
            for value in values:
                is_switch = name in SWITCHES and value == ON
                words += [f"--{name}"] if is_switch else [f"--{name}", value]
        return shlex.join(words)


@dataclass(frozen=True)
class Table:
    """A file or one sheet of it; or a file that Lautum saved."""

    file: str
    sheet: str | None = None
    alone: bool = True  # in its file
    rows: int | None = None
    columns: Sequence[str] = ()
    saved: str | None = None  # the kind of a saved file
    is_model: bool = False
    label: str | None = None  # what a summary predicts
    problem: str | None = None  # why it could not be read as it is

    @property
    def key(self) -> str:
        return self.file if self.alone else f"{self.file}:{self.sheet}"

    @property
    def title(self) -> str:
        return self.file if self.alone else f"{self.file}, sheet “{self.sheet}”"


@dataclass(frozen=True)
class Column:
    """How a column of the user's own table was read."""

    name: str
    kind: str  # "number", "date", "category", "text" or "empty"
    examples: Sequence[str] = ()
    empty: int = 0
    distinct: int = 0
    values: Mapping[str, int] = field(default_factory=dict)  # with their rows, unless too many
    elsewhere: Sequence[str] = ()  # the other tables' values, likewise
    task: str | None = None  # what a fit would take it for, as a label


@dataclass(frozen=True)
class Survey:
    """The columns of the chosen tables, with what the reader said of them."""

    rows: int
    columns: Mapping[str, Column]
    notes: Sequence[str]
    warnings: Sequence[str]


@dataclass(frozen=True)
class Model:
    """A saved model, as the forms for new rows need it."""

    file: str
    label: str
    task: str
    inputs: Sequence[Column]
    options: Sequence[str]  # the flags of `predict` that suit it


@dataclass(frozen=True)
class Predicted:
    """One row's prediction, in words."""

    cells: Sequence[str]  # the first few of the user's own
    prediction: str
    figures: Sequence[str]
    reasons: Sequence[str]
    unusual: bool


@dataclass(frozen=True)
class Preview:
    """The first rows of the predictions."""

    columns: Sequence[str]  # the names of each row's `cells`
    figures: Sequence[str]  # and of its `figures`
    rows: Sequence[Predicted]
    total: int
    meaning: Sequence[str]  # what a prediction is


@dataclass(frozen=True, kw_only=True)
class Result:
    """What a command gave. Only the parts that it has are filled."""

    command: Command | None  # which repeats it
    outputs: Mapping[str, str]  # the files that it wrote, by flag
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    verdict: str = ""  # HTML: the top of the report
    report: str = ""  # HTML: the rest
    model: Model | None = None
    preview: Preview | None = None
    disclosure: Sequence[str] = ()
    inventory: Sequence[str] = ()
