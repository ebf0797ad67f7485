"""Finding among X's columns those that a user's model was fitted on."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from lautum.data.frames import as_frame, select_columns
from lautum.support.errors import InputError, listed


def in_fitted_order(model: Any, X: Any) -> Any:
    """Return the columns of X that a scikit-learn model names, in its order.

    X is returned unchanged if it lacks one, since some models do without those they never use.
    """
    names = _names_of(X)
    own = _by_fitted_name(names)
    fitted = list(getattr(model, "feature_names_in_", ()))
    if not fitted or not own.keys() >= set(fitted):
        return X
    return select_columns(X, names, [own[name] for name in fitted])


def require_columns(fitted: Sequence[str], X: Any, title: str) -> None:
    """Refuse a table with named columns that lacks any of those in `fitted`."""
    own = _by_fitted_name(_names_of(X))
    absent = [name for name in fitted if name not in own]
    if own and absent:
        raise InputError(f"The first stage {title} needs {listed(absent)}, which X lacks. Add it.")


def booster_columns(
    X: Any, fitted: Sequence[str], width: int, title: str
) -> tuple[pd.DataFrame, bool]:
    """Return X's columns in a booster's order, and whether to match later tables by name."""
    frame, named = as_frame(X)
    numbered = ([str(i) for i in range(width)], [f"Column_{i}" for i in range(width)])
    if named and fitted and list(fitted) not in numbered:
        require_columns(fitted, frame, title)
        own = _by_fitted_name(list(frame))
        return frame[[own[name] for name in fitted]], True
    if frame.shape[1] != width:
        raise InputError(
            f"The first stage {title} takes {width} columns, and X has {frame.shape[1]}. Give "
            "those that it was fitted on, in their order."
        )
    return frame, named


def _names_of(X: Any) -> list[str]:
    """Return X's column names, or none if it has none."""
    # An Arrow table's `columns` are its values.
    names = X.schema.names if hasattr(type(X), "column_names") else getattr(X, "columns", ())
    return [str(name) for name in names]


def _by_fitted_name(names: Sequence[str]) -> dict[str, str]:
    """Return a map to each of these names from every spelling that a fitted model may use."""
    # LightGBM writes a space in a name as an underscore.
    return {name.replace(" ", "_"): name for name in names} | {name: name for name in names}
