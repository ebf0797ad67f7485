"""Which of a column's categories get a code of their own, and the hashes that hide their names."""

import re
from collections.abc import Collection, Sequence
from hashlib import blake2b

import numpy as np

from lautum.support.arrays import Array
from lautum.support.names import case_sensitive, fold_spacing, key_of

MOST_CATEGORIES = 100
FEWEST_ROWS_OF_A_CATEGORY = 5  # a rarer category teaches little, and may be somebody's name
_MOST_OPTIONS = 12
_PSEUDONYM = re.compile(r"#[0-9a-f]{16}")


def priority(rows: int, target_rows: int, name: str) -> tuple[int, int, str]:
    """Return a key that sorts first the categories that recur in the target, then the commonest."""
    recurring = target_rows if target_rows > 1 else 0
    return -recurring, -rows, name


def fewest_rows(rows: Array) -> int:
    """Return how many rows a category needs for a code, given each category's row count.

    It is 2 in a small table with a few categories of a few rows each, and otherwise 5.
    """
    options = np.count_nonzero(rows > 1)
    is_small = options <= _MOST_OPTIONS and rows.sum() < 2 * FEWEST_ROWS_OF_A_CATEGORY * options
    return 2 if is_small and rows[rows > 1].sum() >= 0.8 * rows.sum() else FEWEST_ROWS_OF_A_CATEGORY


def chosen_categories(names: Sequence[str], rows: Array, target_rows: Array) -> tuple[str, ...]:
    """Return the categories that get a code of their own, sorted, given their counts of rows."""
    common = np.flatnonzero(rows >= fewest_rows(rows)).tolist()
    ranked = sorted(priority(rows[i], target_rows[i], names[i]) for i in common)
    return tuple(sorted({name for *_, name in ranked[:MOST_CATEGORIES]}))


def digests(texts: Sequence[str]) -> list[str]:
    """Return a hash of each category. It ignores spacing, and case unless two differ in it."""
    sensitive = case_sensitive(texts)
    return [_digest(text, exact=key_of(text) in sensitive) for text in texts]


def digests_to_try(text: str) -> tuple[str, str]:
    """Return the two hashes that `digests` may have given this text, the more exact first."""
    return _digest(text, exact=True), _digest(text, exact=False)


def pseudonyms(texts: Sequence[str]) -> list[str]:
    """Return the hashes that stand for these categories in models, summaries and reports."""
    found = zip(texts, digests(texts), strict=True)
    return [text if is_pseudonym(text) else f"#{digest}" for text, digest in found]


def as_named_in(categories: Collection[str], texts: list[str]) -> list[str]:
    """Return the texts, each replaced by its pseudonym if that is among the categories."""
    known = set(filter(is_pseudonym, categories))
    if not known:
        return texts
    tried = ((f"#{digest}" for digest in digests_to_try(text)) for text in texts)
    return [
        next((name for name in names if name in known), text)
        for text, names in zip(texts, tried, strict=True)
    ]


def is_pseudonym(category: str) -> bool:
    return _PSEUDONYM.fullmatch(category) is not None


def _digest(text: str, *, exact: bool) -> str:
    key = f"={fold_spacing(text)}" if exact else f"~{key_of(text)}"
    return blake2b(key.encode(errors="replace"), digest_size=8).hexdigest()
