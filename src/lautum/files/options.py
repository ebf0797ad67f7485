"""What the user says about a file, and what a command wants from it. No numerical imports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NotRequired, TypedDict

Kind = Literal["number", "date", "category", "text"]


class ColumnType(TypedDict):
    """How one column is read. It holds plain JSON types only."""

    kind: Kind
    missing: NotRequired[list[str]]  # marks for a missing value here, beyond the usual ones
    not_missing: NotRequired[list[str]]  # usual marks that are real categories here
    levels: NotRequired[list[str]]  # spellings for the categories to take; never set by reading
    words_are_missing: NotRequired[bool]
    durations_as_stored: NotRequired[bool]  # in the file's own unit, as in format 1, and not days
    percent: NotRequired[str]  # "fraction" if 12% was read as 0.12, "number" if as 12
    durations: NotRequired[bool]  # written as text, as in "3 days 04:00:00"
    option_lists: NotRequired[bool]  # categories such as "1,3", whose comma is no decimal mark
    zone: NotRequired[str]  # of times: "local" for none, a name, an offset, or "several"
    # The rest only settle a doubt in a later file, which may be written another way.
    decimal: NotRequired[str]
    delimiter: NotRequired[str]  # of the file that had that decimal mark
    date_order: NotRequired[str]
    years: NotRequired[list[int]]  # roughly the first and the last, for two-digit years


Schema = dict[str, ColumnType]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The command's reading flags, one field for each. None leaves the choice to the reader."""

    sheet: str | None = None
    no_header: bool = False
    columns: Sequence[str] = ()
    header_line: int | None = None
    skip_lines: Sequence[str] = ()  # "12"; or among several, "FILE:12" or "FILE:SHEET:12"
    delimiter: str | None = None
    encoding: str | None = None
    decimal: Literal["point", "comma"] | None = None
    percent: Literal["fraction", "number"] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    missing: Sequence[str] = ()
    not_missing: Sequence[str] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    ragged: Literal["pad", "skip"] | None = None
    rename_repeats: bool = False


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The columns that a command wants, named as the user typed them.

    A name that is in none of the files is refused, unless `allow_absent` is set.
    """

    only: Sequence[str] | None = None  # read these, and those that the fields below name
    drop: Sequence[str] = ()  # never typed, so nothing in them can stop the reading
    required: Sequence[str] = ()  # must be in every file, whatever `allow_absent` says
    first_may_lack: Sequence[str] = ()  # but for these of them, in the first file
    categories: Sequence[str] = ()  # categories even if they hold numbers: a class label
    domains: Sequence[str] = ()  # the same, and `NA` is a real value: a domain or a group
    numbers: Sequence[str] = ()  # where these have value labels, the stored numbers are read
    events: Mapping[str, str | None] = field(default_factory=dict)  # a survival event: --positive
    text: Sequence[str] = ()  # as written but for outer spaces; only an empty cell is missing
    keep: Sequence[str] = ()  # copied as text to `Table.kept`, whether or not also typed
    keep_all: bool = False  # every column is copied there, exactly as the file holds it
    keep_empty_rows: bool = False  # for a row out for each row in
    allow_absent: bool = False
