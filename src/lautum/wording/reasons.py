"""A row's largest reasons, in words."""

from collections.abc import Mapping
from datetime import datetime

import numpy as np
import pandas as pd

from lautum.explaining.explainer import Explained
from lautum.outcomes import Outcome
from lautum.support.names import roughly
from lautum.wording.rounding import significant

_REASONS = 3
_MOST_CHARACTERS = 40  # of a cell that is quoted
_DIGITS = 4  # of a number in a cell, unless it has more before its point
_NEGLIGIBLE = 1e-6  # of a row's largest reason


def reasons(explained: Explained, cells: Mapping[str, pd.Series], outcome: Outcome) -> pd.DataFrame:
    """Return the columns reason_1 to reason_3, as in "age = 71 raises the hazard by 40%".

    `cells` has the values of each explained column, in order, under the name to show. A column that
    makes no difference is no reason, so a row may have fewer.
    """
    names = list(cells)
    values = [series.tolist() for series in cells.values()]
    sizes = np.abs(explained.values)
    largest = np.argsort(-sizes, axis=1, kind="stable")[:, :_REASONS]
    matters = np.take_along_axis(sizes, largest, 1) > _NEGLIGIBLE * sizes.max(1, initial=0)[:, None]
    distinct, which = np.unique(explained.weights, axis=0, return_inverse=True)
    moved = [outcome.explained_in_words(weights) for weights in distinct]
    texts = np.full((len(sizes), _REASONS), None)
    for row, rank in np.argwhere(matters).tolist():
        i = largest[row, rank]
        effect = _effect(float(explained.values[row, i]), moved[which.flat[row]], outcome)
        texts[row, rank] = f"{_cell(names[i], values[i][row])} {effect}"
    titles = [f"reason_{rank + 1}" for rank in range(_REASONS)]
    return pd.DataFrame(texts, columns=titles, dtype="string")


def _cell(name: str, value: object) -> str:
    """Return a column's name with its value."""
    if pd.isna(value):
        return f"{name} (missing)"
    if isinstance(value, datetime):
        return f"{name} = {value:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    if isinstance(value, int | float):
        whole_digits = len(f"{abs(value):.0f}")
        return f"{name} = {roughly(value, max(whole_digits, _DIGITS))}"
    text = " ".join(str(value).split())
    return f"{name} = {text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + '...'}"


def _effect(change: float, moved: str, outcome: Outcome) -> str:
    """Return the direction and the size of a change in the raw prediction."""
    verb = "raises" if change > 0 else "lowers"
    factor = outcome.link_scale.ratio(abs(change))
    if factor is None:
        return f"{verb} {moved} by {significant(abs(change), 3)}"
    if factor >= (2 if change > 0 else 10):
        return f"{verb} {moved} {significant(factor, 2)}-fold"
    share = factor - 1 if change > 0 else 1 - 1 / factor
    return f"{verb} {moved} by {f'{share:.0%}' if share >= 0.01 else 'under 1%'}"
