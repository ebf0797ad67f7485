"""Which cells of one column are missing values."""

from lautum.files.options import ColumnType
from lautum.support.missing_marks import MISSING_MARKS
from lautum.support.names import fold

# Among numbers or dates, case cannot matter, and a lone point is SAS's and Stata's missing value.
_MARKS_AMONG_VALUES = frozenset(fold(mark) for mark in MISSING_MARKS) | {"."}


class MissingMarks:
    """The marks for a missing value in one column: the usual ones, and the user's changes."""

    def __init__(self, column: ColumnType) -> None:
        self.extra = frozenset(fold(word) for word in column.get("missing", ()))
        self.real = frozenset(fold(word) for word in column.get("not_missing", ()))

    def among_values(self, cell: str) -> bool:
        """Return whether a cell is a missing value in a column of numbers or dates."""
        folded = fold(cell)
        return folded in _MARKS_AMONG_VALUES or folded in self.extra

    def among_categories(self, trimmed: str, folded: str) -> bool:
        """Return whether a cell, given trimmed and folded, is missing among categories."""
        usual = trimmed in MISSING_MARKS and folded not in self.real
        return usual or not folded or folded in self.extra
