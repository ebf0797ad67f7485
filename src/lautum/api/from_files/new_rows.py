"""Reading new rows as a saved model needs them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lautum.api.frame_cells import type_of
from lautum.features.columns import as_text
from lautum.files.options import ReadOptions, Schema, Selection
from lautum.files.partitions import folder_files
from lautum.files.reading import read_header
from lautum.files.streaming import TableStream
from lautum.files.table import Table
from lautum.predicting.predictor import Predictor
from lautum.rows import Rows
from lautum.storage.models import SavedModel
from lautum.support.errors import InputError, listed
from lautum.support.findings import Finding
from lautum.support.missing_marks import is_missing_mark
from lautum.support.names import (
    NameIndex,
    all_numbers,
    counted,
    find_column,
    paired,
    positional_name,
)

_INPUT = "input"  # the one column of a model of texts or images


class NewRows:
    """A table to predict, read in chunks, each of which gives the arguments of `Predictor.rows`."""

    def __init__(
        self,
        saved: SavedModel,
        data: Path,
        options: ReadOptions,
        keep: Sequence[str],
        exposure: str | None,
        others: Selection | None = None,
        *,
        keep_all: bool = False,
    ) -> None:
        """`others` selects columns beside the model's, such as the label's, to score the rows."""
        self._saved = saved
        self._data = data
        self._can_keep = others is None  # only `lautum predict` has --keep
        self.notes: list[Finding] = []
        types = column_types(saved)
        header = read_header(folder_files(data)[0], options, types)
        self._exposure = self._find_exposure(exposure, header)
        aside = [find_column(name, header, where=data) for name in keep]
        if isinstance(self._exposure, str):
            aside.append(self._exposure)
        if others:
            named = (*others.required, *others.domains)
            aside += [find_column(name, header, where=data) for name in named]
        # From the model's name for each column that it needs, to the file's.
        self.columns = self._find_columns(list(types), header, aside)
        schema: Schema = {self.columns[name]: type_ for name, type_ in types.items()}
        if isinstance(self._exposure, str):
            schema.setdefault(self._exposure, saved.schema.get(self._exposure, {"kind": "number"}))
        for name in saved.schema.keys() & set(others.numbers if others else ()):
            schema.setdefault(find_column(name, header, where=data), saved.schema[name])
        schema = schema or {header[0]: {"kind": "text"}}  # a model of no column still needs rows
        selection = others or Selection(keep_empty_rows=True, keep_all=keep_all)
        selection = replace(selection, only=list(schema), keep=keep)
        real = list(filter(is_missing_mark, as_text(saved.assessment.classes or ())))
        for name in selection.categories:
            schema[find_column(name, header)] = {"kind": "category", "not_missing": real}
        self.stream = TableStream(data, options, selection, schema=schema)

    def features(self, chunk: Table) -> Any:
        """Return the chunk's X: a frame of the fit's columns, or a list of texts or images."""
        saved = self._saved
        frame = chunk.frame
        found = {name: frame[column] for name, column in self.columns.items()}
        if saved.signature.names is None:
            return found[_INPUT].fillna("").tolist()
        names = saved.signature.features
        whole = pd.DataFrame(found, index=frame.index).reindex(columns=names)
        return whole if saved.signature.named else whole.set_axis(range(len(names)), axis=1)

    def coded(self, predictor: Predictor, chunk: Table, exposure: Any) -> Rows:
        """Return the chunk's rows coded for the model, or say why its first stage refuses them."""
        try:
            return predictor.rows(self.features(chunk), exposure, chunk.where)
        except ValueError as error:
            if predictor.estimator is None or isinstance(error, InputError):
                raise
            missing = np.flatnonzero(chunk.frame[list(self.columns.values())].isna().any(axis=1))
            reason = str(error).strip().partition("\n")[0].rstrip(".")
            said = f"The model's first stage cannot take {chunk.path}: {reason}."
            if len(missing):
                said += f" Fill the missing values, the first in {chunk.where(missing[0])}."
            raise InputError(said) from error

    def exposure(self, chunk: Table) -> Any:
        """Return the chunk's exposure column, 1.0 for rates, or None if the model has none."""
        return chunk.frame[self._exposure] if isinstance(self._exposure, str) else self._exposure

    def _find_exposure(self, given: str | None, header: list[str]) -> str | float | None:
        """Return the exposure column's name, 1.0 for rates, or None if the model has none."""
        saved = self._saved
        if not saved.signature.has_exposure:
            return None
        if given is not None:
            return 1.0 if given == "1" else find_column(given, header, where=self._data)
        fitted = saved.reading.get("exposure") if saved.reading else saved.signature.exposure_name
        if fitted is None or NameIndex(header).get(fitted) is None:
            lacking = "" if fitted is None else f", {fitted!r}, which {self._data} lacks"
            raise InputError(
                f"This model was fitted with an exposure{lacking}. Name its column with "
                "--exposure, or give --exposure 1 for rates."
            )
        return find_column(fitted, header)

    def _find_columns(
        self, needed: list[str], header: list[str], aside: list[str]
    ) -> dict[str, str]:
        """Return {model's name: file's name} for the `needed` columns.

        They are matched by name, or else by position among the columns not set `aside`.
        """
        saved = self._saved
        others = [name for name in header if name not in aside]
        if saved.signature.names is None:
            candidates = header if len(header) == 1 else others
            if len(candidates) != 1:
                keep = "Give --keep for each of the others, or remove them."
                raise InputError(
                    f"This model takes one text or image a row, but {self._data} has "
                    f"{counted(len(candidates), 'column')} to choose from ({listed(candidates)}). "
                    f"{keep if self._can_keep else 'Remove the others.'}"
                )
            return {_INPUT: candidates[0]}
        spelled = {name: _as_read(name) for name in needed}
        found = paired(list(spelled.values()), header)
        absent = [
            name for name in saved.signature.names if name in spelled and spelled[name] not in found
        ]
        if not absent:
            return spelled
        nameless = all(name in (str(i), positional_name(i)) for i, name in enumerate(header))
        if saved.signature.named and not (nameless and all_numbers(saved.signature.features)):
            fitted = NameIndex(saved.signature.names)
            unclaimed = [name for name in others if fitted.get(name) is None]
            has = f" Its other columns are {listed(unclaimed)}." if unclaimed else ""
            raise InputError(
                f"{self._data} lacks {listed(absent)}, which the model needs.{has} Rename a "
                "column, or add an empty one where the values are not known."
            )
        features = saved.signature.features
        without = (
            f"{self._data} has no" if saved.signature.named else "The model was fitted without"
        )
        for names in (features, saved.signature.names):
            if len(names) == len(others):
                message = f"{without} names: columns are taken in order."
                self.notes.append(Finding("columns", message))
                in_order = dict(zip(names, others, strict=True))
                return {name: in_order[name] for name in needed}
        unnamed = "" if saved.signature.named else " without names"
        rest = "--keep for any other" if self._can_keep else "remove any other"
        raise InputError(
            f"The model was fitted on {counted(len(features), 'column')}{unnamed}, and "
            f"{self._data} has {len(others):,}. Give those columns in the same order, and {rest}; "
            f"or name them {listed(features, 3)}."
        )


def _as_read(name: str) -> str:
    """Return the name, with pandas' "Unnamed: N" replaced by the reader's name for that column."""
    unnamed = re.fullmatch(r"Unnamed: (\d{1,6})", name)
    return positional_name(int(unnamed[1])) if unnamed else name


def column_types(saved: SavedModel) -> Schema:
    """Return how to read each needed column: as `lautum fit` did, or else by its kind."""
    if saved.signature.names is None:
        return {_INPUT: {"kind": "text"}}
    columns = {column.name: column for column in saved.model.columns}
    if saved.estimator:  # it sees even the columns that the rest of the model leaves out
        features = saved.signature.features
        for column in saved.estimator.columns(features):
            known = columns.setdefault(column.name, column)
            if known.kind == column.kind == "category":
                categories = dict.fromkeys([*column.categories, *known.categories])
                columns[column.name] = replace(column, categories=tuple(categories))
        columns = {name: columns[name] for name in features if name in columns}
    types: Schema = {}
    for name, column in columns.items():
        types[name] = saved.schema[name].copy() if name in saved.schema else type_of(column)
        if types[name]["kind"] == "category":
            types[name]["levels"] = list(column.categories)
    return types
