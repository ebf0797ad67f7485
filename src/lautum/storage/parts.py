"""The records that models and summaries are both made of."""

from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast

import numpy as np

from lautum.features.columns import Column
from lautum.features.encoder import Encoder
from lautum.features.trees import Trees
from lautum.outcomes import Outcome
from lautum.outcomes.baseline import Baseline
from lautum.storage.records import Record, require, require_array
from lautum.storage.tree_text import bare_text, text_shape

Value = TypeVar("Value")


def with_bare_trees(value: Value) -> Value:
    """Return a copy whose trees omit LightGBM's record of column extremes and leaf sizes."""
    found: Any = value
    if isinstance(value, Trees):
        found = replace(value, text=bare_text(value.text))
    elif type(value) is tuple:
        found = tuple(map(with_bare_trees, found))
    elif is_dataclass(value) and not isinstance(value, type):
        names = (field.name for field in fields(value) if field.init)
        found = replace(value, **{name: with_bare_trees(getattr(value, name)) for name in names})
    return cast(Value, found)


def _check_column(column: Column) -> None:
    require(len(set(column.categories)) == len(column.categories), "a column repeats a category")
    require(
        column.kind == "category" or not column.categories, "a column of numbers has categories"
    )


def _check_encoder(encoder: Encoder) -> None:
    for positions in (encoder.numbers, encoder.indicators):
        require_array(positions, (None,), "an encoder's list of columns")
        require(positions.dtype.kind == "i" and (positions >= 0).all(), "an encoder has no column")
    for name in ("low", "high", "fill", "centre", "scale"):
        bounded = name not in ("low", "high")
        values = getattr(encoder, name)
        require_array(values, encoder.numbers.shape, f"Encoder.{name}", finite=bounded)
    for name in ("codes", "shares"):
        require_array(getattr(encoder, name), encoder.indicators.shape, f"Encoder.{name}")
    require((encoder.low <= encoder.high).all(), "an encoder's limits are out of order")
    require((encoder.scale > 0).all(), "an encoder has a scale that is not positive")


def _check_trees(trees: Trees) -> None:
    require(bare_text(trees.text) == trees.text, "the trees hold more than their splits and leaves")
    require(text_shape(trees.text)[1] == trees.outputs, "the trees have other outputs than stated")


def check_parameters(outcome: Outcome) -> None:
    """Require that an outcome's stored `parameters` are those of its task."""
    shapes = outcome.parameter_shapes
    require(outcome.parameters.keys() == shapes.keys(), "its parameters do not suit its task")
    for name, values in outcome.parameters.items():
        require_array(values, shapes[name], name)
    require(outcome.suits_parameters(), "its parameters are impossible")


def _check_baseline(one: Baseline) -> None:
    require_array(one.ends, (None,), "Baseline.ends")
    require_array(one.cumulative, one.ends.shape, "Baseline.cumulative")
    require(len(one.later_ends) == len(one.later_cumulative), "its baseline is impossible")
    known = np.hstack([[one.ends, one.cumulative], [one.later_ends, one.later_cumulative]])
    rising = (np.diff(known) > 0).all() and (known[0] >= 0).all() and (known[1] > 0).all()
    rising = rising and np.isfinite(known).all() and one.ends.any() and (one.followed or 0) >= 0
    whole = len(one.ends) and one.cumulative[-1] == 1 and one.ends[-1] <= one.horizon < np.inf
    require(rising and whole, "its baseline is impossible")
    require(one.start == 0 or 0 < one.start < one.ends[0], "its baseline is impossible")
    alike = (np.array_equal(cause.ends, one.ends) for cause in one.causes.values())
    require(all(alike), "its causes' baselines have other intervals")


PARTS = (
    Record("Baseline", Baseline, _check_baseline),
    Record("Column", Column, _check_column, stored_as={"categories": "levels"}),
    Record("Encoder", Encoder, _check_encoder),
    Record("Trees", Trees, _check_trees, scrub=with_bare_trees),
)
