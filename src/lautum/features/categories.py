"""Which of a column's categories get a code of their own, and how an identifier's are named."""

import re
from collections.abc import Sequence
from hashlib import blake2b

import numpy as np

from lautum.support.arrays import Array

MOST_CATEGORIES = 100
FEWEST_ROWS_OF_A_CATEGORY = 5  # a rarer category teaches little, and may be somebody's name
_PSEUDONYM = re.compile(r"#[0-9a-f]{16}")


def priority(rows: int, target_rows: int, name: str) -> tuple[int, int, str]:
    """Return a key that sorts first the categories that recur in the target, then the commonest."""
    recurring = target_rows if target_rows > 1 else 0
    return -recurring, -rows, name


def chosen_categories(names: Sequence[str], rows: Array, target_rows: Array) -> tuple[str, ...]:
    """Return the categories that get a code of their own, sorted, given their counts of rows."""
    common = np.flatnonzero(rows >= FEWEST_ROWS_OF_A_CATEGORY).tolist()
    ranked = sorted(priority(rows[i], target_rows[i], names[i]) for i in common)
    return tuple(sorted({name for *_, name in ranked[:MOST_CATEGORIES]}))


def pseudonym(value: str) -> str:
    """Return a hash that stands for an identifier's value in models and reports."""
    return "#" + blake2b(value.encode(errors="replace"), digest_size=8).hexdigest()


def is_pseudonym(category: str) -> bool:
    return _PSEUDONYM.fullmatch(category) is not None
