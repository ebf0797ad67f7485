"""From a header as written to distinct names, and from the user's names to columns."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from lautum.files.options import ReadOptions, Selection
from lautum.files.source import Block, Source, is_text
from lautum.support.errors import InputError, nearest
from lautum.support.findings import Finding, texts
from lautum.support.names import NameIndex, fold, positional_name, quote

_NO_NAME = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.\d+")  # the last two are pandas' and R's


class Header:
    """A file's columns, under the spellings of `known` where they match."""

    def __init__(self, source: Source, known: Sequence[str]) -> None:
        self.source = source
        self.names: list[str] = []
        self.unnamed: list[int] = []
        self.repeats: dict[int, int] = {}  # a position, and the earlier one with the same name
        written = [*source.header, *source.partition]
        taken = {fold(name) for name in written}
        folded = Counter(map(fold, known))
        known_twins = {name for name in known if folded[fold(name)] > 1}
        first: dict[str, int] = {}
        last_number: dict[str, int] = {}
        for position, name in enumerate(written):
            if _NO_NAME.fullmatch(name):
                self.unnamed.append(position)
                name = positional_name(position)
                fresh = name not in taken
            else:
                # A model that was fitted in Python may know both `t` and `T`.
                key = name if name in known_twins else fold(name)
                fresh = first.setdefault(key, position) == position
                if not fresh:
                    self.repeats[position] = first[fold(name)]
            stem = name
            while not fresh:
                number = last_number.get(fold(stem), 1) + 1
                last_number[fold(stem)] = number
                name = f"{stem}_{number}"
                fresh = fold(name) not in taken
            taken.add(fold(name))
            self.names.append(name)
        self._respell(known)
        self.index = NameIndex(self.names)

    def _respell(self, known: Sequence[str]) -> None:
        """Give each column the spelling of the `known` name that it matches."""
        own = NameIndex(self.names)
        theirs = NameIndex(known)
        for position, name in enumerate(self.names if known else ()):
            # Both ways, so that `a b` does not take the place of an `a_b` in the same file.
            if (match := theirs.get(name)) is not None and own.get(match) == name:
                self.names[position] = match

    def found(self, names: Iterable[str]) -> list[str]:
        """Return the file's own names for those of these names that it has."""
        return [match for name in names if (match := self.index.get(name)) is not None]

    def choose(self, selection: Selection) -> tuple[list[int], list[int], set[str]]:
        """Return the positions to type, those to keep as text, and the names asked for."""
        special = (selection.required, selection.categories, selection.domains, selection.text)
        named = set(
            self.found(name for names in (*special, selection.only or ()) for name in names)
        )
        dropped = set(self.found(selection.drop))
        positions = {name: position for position, name in enumerate(self.names)}
        typed = [
            position
            for name, position in positions.items()
            if name not in dropped and (selection.only is None or name in named)
        ]
        kept = [positions[name] for name in dict.fromkeys(self.found(selection.keep))]
        self._refuse_repeats(typed + kept)
        return typed, kept, named

    def _refuse_repeats(self, wanted: Iterable[int]) -> None:
        source = self.source
        wanted = set(wanted)
        for position, earlier in self.repeats.items():
            if not source.options.rename_repeats and wanted & {position, earlier}:
                raise InputError(
                    f"{source.where(source.header_line) if source.header_line else source.name}: "
                    f"columns {earlier + 1} and {position + 1} are both named "
                    f"{quote(self.names[earlier])}. Rename one, or give --rename-repeats "
                    f"to call the second {quote(self.names[position])}."
                )

    def spare(self, start: Block) -> set[int]:
        """Return the positions of the unnamed columns that hold nothing, or only an index."""
        source = self.source
        spare = set()
        leading = source.header_line is not None
        for position in self.unnamed:
            if str(position) not in start.cells.column_names:
                continue
            cells = start.column(position).drop_null()
            if is_text(cells):
                cells = cells.filter(pc.invert(pc.utf8_is_space(cells)))
            if not len(cells):
                spare.add(position)
            elif source.typed or (leading and len(spare) == position and _is_index(cells)):
                spare.add(position)
                note = f"Left out column {position + 1}, an index without a name."
                source.notes.append(Finding("index", note))
        return spare


def _is_index(cells: pa.Array) -> bool:
    """Return whether the cells are whole numbers, or row names that all differ.

    The numbers may repeat, as they do where frames were stacked.
    """
    written = pc.cast(cells, "string")
    if pc.all(pc.match_substring_regex(written, r"^\s*\d+\s*$")).as_py():
        return True
    fractions = pc.all(pc.match_substring_regex(written, r"^\s*-?\d*[.,]?\d+\s*$")).as_py()
    return not fractions and len(written.unique()) == len(written)


def check_names(headers: Sequence[Header], selection: Selection, options: ReadOptions) -> None:
    """Refuse a name that is in no file, and a required one that is not in each."""
    for position, header in enumerate(headers):
        for name in selection.required:
            if position or name not in selection.first_may_lack:
                _require(name, [header])
    if not selection.allow_absent:
        for name in (
            *(*(selection.only or ()), *selection.drop, *selection.keep),
            *(*selection.categories, *selection.domains, *selection.text),
            *(*options.categorical, *options.numeric),
        ):
            if name not in selection.first_may_lack:
                _require(name, headers)


def _require(name: str, headers: Sequence[Header]) -> None:
    """Refuse a name that none of these headers has."""
    if any(header.index.get(name) is not None for header in headers):
        return
    files = " or ".join(header.source.name for header in headers)
    names = dict.fromkeys(name for header in headers for name in header.names)
    # The header may have been taken from the wrong line or sheet.
    cautions = texts(note for each in headers for note in each.source.notes + each.source.cautions)
    raise InputError(
        " ".join([f"There is no column {name!r} in {files}.", nearest(name, names), *cautions])
    )
