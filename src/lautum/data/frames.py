"""Arrays, lists, and pandas or polars frames, as one kind of frame."""

import os
import re
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from typing import Any

import joblib
import numpy as np
import pandas as pd
from pandas.api import types
from scipy import sparse
from sklearn.utils import _safe_indexing

from lautum.features.columns import as_text
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed, nearest
from lautum.support.findings import Finding
from lautum.support.limits import MAX_COLUMNS, MAX_SPARSE_CELLS
from lautum.support.names import NameIndex, all_numbers, one_spelling

_BAND = re.compile(r"(?i)(\W|under|over)*\d")  # as 20-24, (20, 25] or <20


def as_frame(X: Any) -> tuple[pd.DataFrame, bool]:
    """Return a frame with text names and rows from 0, and whether the names are the user's."""
    if isinstance(X, str | os.PathLike):
        raise InputError("X must be a table, not a path. Read it first, as with pandas.read_csv.")
    if type(X).__name__ == "LazyFrame":
        raise InputError("X is a lazy frame. Pass X.collect().")
    if type(X).__module__.startswith(("polars", "pyarrow")) and hasattr(X, "columns"):
        X = _from_arrow(X)
    if isinstance(X, pd.DataFrame):
        named = list(X.columns) != list(range(X.shape[1]))
        frame = X.reset_index(drop=True)
    else:
        named = False
        matrix = _as_matrix(dense(X))
        frame = pd.DataFrame(matrix, copy=False)
        if matrix.dtype.kind == "U":  # NumPy turns numbers into text when they are stacked with it
            frame = frame.apply(_numbers_if_all_are)
    frame.columns = [str(name) if named else f"x{i}" for i, name in enumerate(frame.columns)]
    if frame.columns.has_duplicates:
        repeated = listed(frame.columns[frame.columns.duplicated()].unique())
        raise InputError(f"X has more than one column named {repeated}. Rename or drop one.")
    if frame.shape[1] == 0:
        raise InputError(
            f"X has 0 feature(s) (shape={frame.shape}) while a minimum of 1 is required."
        )
    return frame, named


def from_records(X: Any) -> Any:
    """Return one row's dict, a list of those, or a dict of columns as a frame; else X as it is."""
    if isinstance(X, Mapping) and not sparse.issparse(X):  # as a dok_matrix is
        has_columns = any(map(types.is_list_like, X.values()))
        return _from_columns(X) if has_columns else _from_rows([X])
    if isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
        return _from_rows(X)
    return X


def _from_rows(rows: Sequence[Any]) -> pd.DataFrame:
    """Return dicts as a frame. One that lacks a key is refused, as it would be alone."""
    for i, row in enumerate(rows):
        if not isinstance(row, Mapping):
            raise InputError(f"X is a list of dicts, but row {i} is no dict. Make it one.")
        if row.keys() != rows[0].keys():
            lacking, other = (i, 0) if rows[0].keys() - row.keys() else (0, i)
            keys = listed(key for key in rows[other] if key not in rows[lacking])
            raise InputError(
                f"Row {lacking} of X lacks {keys}, which row {other} has. Give each the same "
                "keys; None is missing."
            )
    columns = {key: [row[key] for row in rows] for key in rows[0]}
    return _with_cells_kept(pd.DataFrame(list(rows)), columns)


def _from_columns(X: Mapping[Any, Any]) -> pd.DataFrame:
    if len({len(one) if types.is_list_like(one) else None for one in X.values()}) > 1:
        raise InputError(
            "X's values must all be single cells, for one row, or all be lists of one length."
        )
    # pandas would join series by their indexes, and so add rows or reorder them.
    indexes = [one.index for one in X.values() if isinstance(one, pd.Series)]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise InputError("X's series differ in their index. Give them one, or give lists.")
    lists = {key: one for key, one in X.items() if isinstance(one, list | tuple)}
    return _with_cells_kept(pd.DataFrame(dict(X)), lists)


def _with_cells_kept(frame: pd.DataFrame, columns: Mapping[Any, Sequence[Any]]) -> pd.DataFrame:
    """Return the frame with NaN for each missing cell of `columns`, and their others unchanged.

    Beside a missing cell, pandas would round a long identifier and make (0, 5] into (0.0, 5.0].
    """
    for name, cells in columns.items():
        if any(pd.isna(cell) is True for cell in cells):
            values = pd.Series(cells, frame.index, object)
            present = values.notna().to_numpy()
            values[~present] = np.nan
            typed = values.infer_objects()
            is_same = present.any() and as_text(typed[present]) == as_text(values[present])
            frame[name] = typed if is_same else values
    return frame


def _from_arrow(X: Any) -> pd.DataFrame:
    """Return a polars or Arrow table as a pandas frame.

    A polars Enum may be any fixed set, so it stays ordered only if it holds ranges such as 20-24.
    """
    frame = X.to_pandas()
    if type(X).__module__.startswith("polars"):
        for name, values in frame.select_dtypes("category").items():
            if not all(map(_BAND.match, values.cat.categories)):
                frame[name] = values.cat.as_unordered()
    return frame


def dense(X: Any, what: str = "X") -> Any:
    """Return a sparse matrix as an array; anything else as it is."""
    if not sparse.issparse(X):
        return X
    rows = X.shape[0]
    columns = X.shape[-1] if X.ndim > 1 else 1
    if rows * columns > MAX_SPARSE_CELLS or columns > MAX_COLUMNS:
        raise InputError(
            f"{what} is sparse, with {rows:,} rows and {columns:,} columns. It would be made "
            f"dense, for which the limits are {MAX_SPARSE_CELLS:,} cells and {MAX_COLUMNS:,} "
            "columns. Give categories as they are, without one-hot encoding; reduce the columns, "
            "as with TruncatedSVD; or predict fewer rows at a time."
        )
    return X.toarray()


def is_table(X: Any) -> bool:
    """Return False for texts and images: a flat sequence, or an array of over two dimensions."""
    if hasattr(X, "shape"):
        return len(X.shape) == 2
    if not isinstance(X, list | tuple) or not len(X):
        return True
    row = X[0]
    if isinstance(row, list | tuple):  # lists of words differ in length
        return all(len(other) == len(row) for other in X) and np.ndim(row) == 1
    return getattr(row, "ndim", None) == 1


def fingerprints(X: Any) -> pd.DataFrame:
    """Return a hash of each text or image, (items, 4), so that only copies have equal rows."""
    texts = (item if isinstance(item, str) else joblib.hash(item) for item in X)
    digests = b"".join(blake2b(text.encode(errors="replace")).digest()[:16] for text in texts)
    return as_frame(np.frombuffer(digests, "<u4").reshape(-1, 4) / 2**32)[0]


def column_named(frame: pd.DataFrame, wanted: str | int, parameter: str) -> str:
    """Return the name of the column that `wanted` names or gives the position of."""
    found = NameIndex(frame.columns, [one_spelling]).get(str(wanted))
    is_position = (
        isinstance(wanted, int | np.integer) and -frame.shape[1] <= wanted < frame.shape[1]
    )
    if is_position and (found is None or all_numbers(frame.columns)):
        return str(frame.columns[wanted])
    if found is not None:
        return found
    # A ColumnTransformer puts its step's name in front.
    if len(passed := [name for name in frame.columns if name.endswith(f"__{wanted}")]) == 1:
        return str(passed[0])
    advice = nearest(wanted, frame.columns)
    if list(frame.columns) == [f"x{i}" for i in range(frame.shape[1])]:
        advice = (
            "It came without column names, as it does after most steps of a Pipeline. There, let "
            'the column through by ColumnTransformer(..., remainder="passthrough"), and call the '
            'pipeline\'s set_output(transform="pandas").'
        )
    elif parameter == "domain_column":
        advice += " In a Pipeline, the earlier steps must let that column through unchanged."
    raise InputError(f"{parameter}: X has no column {wanted!r}. {advice}")


def select_columns(X: Any, names: Sequence[str], wanted: Sequence[str]) -> Any:
    """Return the `wanted` columns in the user's own kind of table, whose columns are `names`."""
    position = {name: i for i, name in enumerate(names)}
    kept = [position[name] for name in wanted if name in position]
    if kept == list(range(len(names))):
        return X
    if isinstance(X, pd.DataFrame):
        return X.iloc[:, kept]
    if hasattr(X, "column_names"):  # an Arrow table
        return X.select(kept)
    if sparse.issparse(X):
        return X.tocsr()[:, kept]
    return X[:, kept] if hasattr(X, "shape") else [[row[i] for i in kept] for row in X]


def length(X: Any) -> int:
    """Return the number of rows of any table or sequence."""
    return int(
        X.shape[0] if hasattr(X, "shape") else len(X if hasattr(X, "__len__") else np.asarray(X))
    )


def rows_of(values: Any, rows: Array) -> Any:
    """Return the rows at these positions, of any container. None or a scalar is returned as is."""
    if values is None or np.isscalar(values):
        return values
    if sparse.issparse(values):
        return values.tocsr()[rows]
    if isinstance(values, list | tuple | pd.Index | pd.Categorical):
        return [values[i] for i in rows]
    return _safe_indexing(values if hasattr(values, "shape") else np.asarray(values), rows)


def check_lengths(arguments: Mapping[str, Any], rows: int) -> None:
    """Refuse an argument of the wrong length, which would go unseen once some rows are taken."""
    for name, values in arguments.items():
        if not (values is None or np.isscalar(values)):
            as_series(values, name, rows)


def as_series(values: Any, name: str, rows: int) -> pd.Series:
    """Return the values as a series indexed from 0, or raise unless there is one for each row."""
    if isinstance(values, str):
        raise InputError(
            f"{name} takes one value a row, not a column's name. Pass {name}=table[{values!r}]."
        )
    if hasattr(values, "to_pandas"):
        values = values.to_pandas()
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if not isinstance(values, pd.Series | pd.Index | pd.Categorical):
        values = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
        if values.ndim == 2 and values.shape[1] == 1:
            values = values[:, 0]
        if values.ndim != 1:
            raise InputError(
                f"{name} should be a 1d array, one value a row, but has shape {values.shape}."
            )
    if len(values) != rows:
        raise InputError(
            f"Found inconsistent numbers of samples: X has {rows} rows and {name} has "
            f"{len(values)}. Give one value for each row."
        )
    return pd.Series(values).reset_index(drop=True).infer_objects()


def misaligned(**given: Any) -> list[Finding]:
    """Return a warning for each pandas object whose index is the first one's, reordered."""
    indexes = {
        name: one.index for name, one in given.items() if isinstance(one, pd.Series | pd.DataFrame)
    }
    found = []
    first = next(iter(indexes), "")
    for name, index in indexes.items():
        if len(index) != len(indexes[first]) or index.equals(indexes[first]):
            continue
        labels = np.concatenate([one.to_numpy(dtype=object) for one in (index, indexes[first])])
        own, theirs = pd.factorize(labels)[0].reshape(2, -1)
        if (own != theirs).any() and (np.sort(own) == np.sort(theirs)).all():
            called = "" if index.name is None else f" ({index.name!r})"
            said = (
                f"The index of {name}{called} holds the labels of {first}'s in another order, from "
                f"row {np.argmax(own != theirs)} on. Rows were paired by position. To pair them by "
                f"index, pass {name}.loc[{first}.index]; if they are in order, {name}.to_numpy()."
            )
            found.append(Finding("index", said))
    return found


def _numbers_if_all_are(texts: pd.Series) -> pd.Series:
    """Return the texts as numbers if all that are present parse, and otherwise as texts."""
    texts = texts.mask(texts.isin(["nan", "None", ""]))
    numbers = pd.to_numeric(texts, errors="coerce")
    return numbers if numbers.count() == texts.count() else texts


def _as_matrix(X: Any) -> Any:
    matrix = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
    if matrix.ndim == 1 and len(matrix) and isinstance(matrix[0], list | tuple | np.ndarray):
        raise InputError("X's rows differ in length. Give each the same columns; None is missing.")
    if matrix.ndim != 2:
        raise InputError(
            f"Expected a 2D table for X, got {matrix.ndim}D data. Reshape your data with "
            "X.reshape(-1, 1) for one column or X.reshape(1, -1) for one row. For texts or "
            "images, pass a transformer as first_stage."
        )
    return matrix


def columns_named(frame: pd.DataFrame, given: Any, parameter: str) -> list[str]:
    """Return the frame's names for the columns that a parameter lists."""
    names = [given] if isinstance(given, str) else () if given is None else given
    return [column_named(frame, name, parameter) for name in names]
