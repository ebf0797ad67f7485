"""What a fit says of itself."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, Literal

import numpy as np
import pandas as pd

from lautum.outcomes.intervals import Estimate

SCHEMA_VERSION = 1

Verdict = Literal["borrow", "target_only", "unclear"]
UpdateVerdict = Literal["update", "source_only", "unclear"]


def _no_rows(*columns: str) -> Callable[[], pd.DataFrame]:
    """For a table that an older file lacks."""
    return lambda: pd.DataFrame(columns=columns)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Assessment:
    """How good the model will be on new target rows, and whether borrowing helped.

    Print it for a summary. No figure comes from a row that its model had seen.

    Attributes:
        target_rows: the labelled ones. With none, the model is the sources', and `metrics` is a
            forecast from how they fare when left out.
        unlabelled_rows: the target's other rows.
        verdict: "borrow" or "target_only" when one is clearly better, otherwise "unclear".
        update_verdict: "update" when the model clearly beats the sources' model unchanged,
            "source_only" when it clearly loses to it, otherwise "unclear".
        metrics: each measure's `estimate`, `low` and `high`. Its losses also draw on how the
            sources fare when they are left out.
        left_out_metrics: the same, from the target's left-out rows alone.
        baselines: as `metrics`, for "target_only" and "source_only".
        left_out_baselines: the same, from the target's left-out rows alone.
        strategies: a row per strategy, with its share of the model and its risk.
        sources: a row per source, with its weight and effect.
        path: the weighted learner's risk as the sources' weight grows.
        columns: how each column was typed, and whether it was used.
        shift: a row per column, largest first: how far the target's values lie from the sources',
            in standard deviations, and in what way.
        calibration: left-out predictions and labels, averaged in bins of five rows or more. For
            many classes, the likeliest class's probability and how often it was right.
        coefficients: the model's table, with `first_stage="linear"`.
        left_out: each target row's label and left-out prediction. It is never saved.
        warnings: what makes these figures less certain.
        inputs: what the command read, a line a file.
    """

    task: str
    label: str | None
    classes: list[Any] | None
    target_domain: str | None
    target_rows: int
    level: float
    verdict: Verdict
    update_verdict: UpdateVerdict
    metrics: dict[str, Estimate]
    baselines: dict[str, dict[str, Estimate]]
    strategies: pd.DataFrame
    sources: pd.DataFrame
    path: pd.DataFrame
    columns: pd.DataFrame
    calibration: pd.DataFrame
    coefficients: pd.DataFrame | None
    left_out: pd.DataFrame | None
    warnings: list[str]
    left_out_metrics: dict[str, Estimate] = field(default_factory=dict)
    left_out_baselines: dict[str, dict[str, Estimate]] = field(default_factory=dict)
    unlabelled_rows: int = 0
    shift: pd.DataFrame = field(default_factory=_no_rows("column", "shift", "detail"))
    inputs: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON types, with null for NaN and frames as lists of records."""
        kept = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "left_out"}
        return {"schema_version": SCHEMA_VERSION, **plain(kept)}

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """The report, as one self-contained page. Given a path, it is also written there."""
        from lautum.report import assessment_page

        return assessment_page(self, path)

    def _repr_html_(self) -> str:
        from lautum.report import assessment_page

        return assessment_page(self, fragment=True)

    def __str__(self) -> str:
        from lautum.wording.screen import as_text

        return as_text(self)

    __repr__ = __str__


def plain(value: Any) -> Any:
    """As JSON types."""
    if isinstance(value, pd.DataFrame):
        value = value.reset_index(drop=value.index.name is None).to_dict("records")
    elif isinstance(value, Estimate):
        value = vars(value)
    elif isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)
