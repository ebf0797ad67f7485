"""Every value in a saved file, found from its fields, so that no description can leave one out."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from lautum.storage.records import Stored
from lautum.support.inert import inert

_MOST_CHARACTERS = 60


def everything(value: Any) -> Any:
    """Return all of a value as plain JSON types. NaN is null, and an infinity is text."""
    if isinstance(value, Stored):
        return {"type": value.name, **everything(value.fields)}
    if isinstance(value, pd.DataFrame):
        return everything(value.reset_index(drop=value.index.name is None).to_dict("records"))
    if isinstance(value, np.random.RandomState):
        return everything(value.get_state())
    if isinstance(value, np.ndarray | np.generic):
        finite = value.dtype.kind in "fiub" and np.isfinite(value).all()
        return value.tolist() if finite else everything(value.tolist())
    if isinstance(value, dict):
        return {str(key): everything(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [everything(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value if isinstance(value, str | int | float | None) else str(value)


def inventory(contents: Stored, indent: str = "") -> Iterator[str]:
    """Yield a line for each field: its value if that is short, and otherwise its size."""
    for name, value in contents.fields.items():
        if isinstance(value, Stored):
            yield f"{indent}{inert(name)}:"
            yield from inventory(value, f"{indent}  ")
        else:
            yield f"{indent}{inert(name)}: {inert(_brief(value))}"


def _brief(value: Any) -> str:
    """Return a value as text if that is short, and otherwise its size in words."""
    if isinstance(value, pd.DataFrame):
        return "a table of {:,} by {:,}".format(*value.shape)
    if isinstance(value, np.ndarray) and value.size > 4:
        return " by ".join(f"{length:,}" for length in value.shape) + " values"
    if isinstance(value, list | tuple) and any(isinstance(one, Stored) for one in value):
        kinds = [getattr(item, "name", type(item).__name__) for item in value]
        return ", ".join(f"{kinds.count(kind):,} {kind}" for kind in dict.fromkeys(kinds))
    if isinstance(value, dict | list | tuple) and len(value) > 8:
        return f"{len(value):,} entries"
    if len(text := repr(everything(value))) <= _MOST_CHARACTERS:
        return text
    if isinstance(value, dict | list | tuple | np.ndarray):
        return f"{len(value):,} {'entry' if len(value) == 1 else 'entries'}"
    return f"{len(text):,} characters"
