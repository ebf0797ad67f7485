"""Checking the features and labels of a ranking."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from lautum.data.prepare import labels_of
from lautum.outcomes import Outcome, outcome_for
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed, nearest
from lautum.support.findings import Finding
from lautum.support.names import counted

_TASKS = ("auto", "classification", "regression")
_FEWEST_ROWS = 4
_FEW_ROWS = 10
_FEW_A_CLASS = 5


@dataclass(frozen=True)
class Labelled:
    """The checked labels, and which of the given rows they belong to."""

    values: Array  # class codes or numbers, of the rows that are used
    outcome: Outcome
    used: Array  # those rows' positions
    given_rows: int
    name_row: Callable[[int], str]
    notes: tuple[str, ...] = ()

    @property
    def is_unbalanced(self) -> bool:
        """Return whether the largest class has at least three times the rows of the smallest."""
        if self.outcome.classes is None:
            return False
        sizes = np.bincount(self.values)
        return bool(sizes.max() >= 3 * sizes[sizes > 0].min())

    def warnings(self) -> list[Finding]:
        """Return the notes on dropped rows, and any warnings about too few labels."""
        found = list(self.notes)
        rows = len(self.values)
        classes = self.outcome.classes
        if rows < _FEW_ROWS:
            found.append(f"With {rows} labelled rows, the order and the figures are a rough guess.")
        if classes is not None:
            if len(single := classes[np.bincount(self.values) == 1]):
                found.append(
                    f"Classes with one row count as always wrong: {listed(single)}. Label more."
                )
            if _FEW_ROWS <= rows < _FEW_A_CLASS * len(classes):
                found.append(
                    f"With {rows:,} rows for {len(classes):,} classes, the error rate can be "
                    "off by ten points. Label five rows a class or more."
                )
        return [Finding("ranking", text) for text in found]


def read_labels(y: Any, task: str, name_row: Callable[[int], str] = "row {}".format) -> Labelled:
    """Return the checked and coded labels, without the rows whose label is missing."""
    if task not in _TASKS:
        raise InputError(f"There is no task {task!r} for a ranking. {nearest(task, _TASKS)}")
    if isinstance(y, str) or not hasattr(y, "__len__"):
        raise InputError("y must hold a label for each row.")
    series = labels_of(y, len(y), "rank_features")
    labelled = series.notna().to_numpy()
    used = np.flatnonzero(labelled)
    _require_rows(len(used), "labelled rows")
    if task == "auto":
        kind = pd.api.types.infer_dtype(series[labelled])
        is_number = kind in ("floating", "mixed-integer-float", "decimal")
        task = "regression" if is_number else "classification"
    notes: tuple[str, ...] = ()
    if not labelled.all():
        first = name_row(int(labelled.argmin()))
        notes = (
            f"Left out {counted(int(np.sum(~labelled)), 'row')} without a label, first {first}.",
        )
    values, classes = outcome_for(task).read(series, name_row)
    labels = Labelled(values[used], outcome_for(task, classes), used, len(series), name_row, notes)
    if classes is None:
        if np.ptp(labels.values) == 0:
            raise InputError(f"Every label is {values[used[0]]:g}, so there is nothing to predict.")
        return labels
    if len(classes) == len(used):
        raise InputError(
            "Every row has a class of its own, so none can be predicted from the others. If the "
            "label is a quantity, set the task to regression."
        )
    return replace(labels, values=labels.values.astype(np.intp))


def as_matrices(features: Mapping[Any, Any], labels: Labelled) -> dict[Any, Array]:
    """Return each representation as finite floats, (used rows, features), by name."""
    if not isinstance(features, Mapping) or not features:
        raise InputError("Give the representations by name, as in {'bert': X1, 'tfidf': X2}.")
    return {name: _as_matrix(name, X, labels) for name, X in features.items()}


def without_copies(
    matrices: dict[Any, Array], labels: Labelled
) -> tuple[dict[Any, Array], Labelled]:
    """Return the matrices and labels with duplicate rows kept once.

    A row left out would otherwise be predicted from its copy.
    """
    _, first, counts = np.unique(
        np.column_stack([labels.values, *map(_fingerprints, matrices.values())]),
        axis=0,
        return_index=True,
        return_counts=True,
    )
    # With a few discrete features, rows are equal by chance, and are kept.
    if counts.max() == 1 or all(len(np.unique(X)) <= 2 * len(first) for X in matrices.values()):
        return matrices, labels
    kept = np.sort(first)
    _require_rows(len(kept), "different labelled rows")
    copies = np.setdiff1d(np.arange(len(labels.values)), kept)
    note = (
        f"Left out {counted(len(copies), 'row')} with the same features and label as an earlier "
        f"row, first {labels.name_row(int(labels.used[copies[0]]))}."
    )
    labels = replace(
        labels, values=labels.values[kept], used=labels.used[kept], notes=(*labels.notes, note)
    )
    return {name: X[kept] for name, X in matrices.items()}, labels


def _fingerprints(X: Array) -> Array:
    """Return a 52-bit hash of each row, (rows,), which a float holds exactly."""
    return np.array([hash(row.tobytes()) % 2**52 for row in X], dtype=np.float64)


def _as_matrix(name: Any, X: Any, labels: Labelled) -> Array:
    """Return the used rows of X as finite floats, (used rows, features)."""
    try:
        if sparse.issparse(X):
            X = X.toarray()
        elif hasattr(X, "detach"):  # a torch tensor, perhaps on a GPU or with a gradient
            X = X.detach().cpu().double().numpy()
        elif isinstance(X, pd.DataFrame | pd.Series):
            X = X.to_numpy(dtype=np.float64, na_value=np.nan)
        matrix = np.asarray(X, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The features {name!r} are not a table of numbers ({error}). Embed or encode them."
        ) from error
    if matrix.ndim == 1:
        matrix = matrix[:, None]
    if matrix.ndim != 2 or len(matrix) != labels.given_rows or not matrix.size:
        raise InputError(
            f"The features {name!r} have the shape {matrix.shape}, but there are "
            f"{labels.given_rows:,} labels. Give a row of features for each label."
        )
    matrix = matrix[labels.used]
    if not np.isfinite(matrix).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0]
        raise InputError(
            f"The features {name!r} hold {matrix[row, column]} in column {column} of "
            f"{labels.name_row(int(labels.used[row]))}. Fill it in, or leave the row out."
        )
    return matrix


def _require_rows(count: int, what: str) -> None:
    if count < _FEWEST_ROWS:
        raise InputError(f"A ranking needs {_FEWEST_ROWS} {what} or more, and has {count}.")
