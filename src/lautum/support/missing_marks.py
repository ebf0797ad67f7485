"""The words that stand for a missing value."""

# Matched as written, since `Na` is sodium and `Nan` is a name. `None` is a real category.
MISSING_MARKS = frozenset(
    [
        *("", "?", "-", "\N{EN DASH}", "\N{EM DASH}", "--", "\\N"),
        *("NA", "na", "N/A", "n/a", "N/a", "N.A.", "n.a.", "<NA>"),
        *("NaN", "nan", "NAN", "NaT", "NULL", "null"),
        *("#N/A", "#n/a", "#NV", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
    ]
)


def is_missing_mark(cell: str) -> bool:
    return cell.strip() in MISSING_MARKS
