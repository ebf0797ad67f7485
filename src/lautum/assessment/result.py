"""The record of a fit's assessment, and its forms for sharing and for JSON."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from lautum.assessment.later.record import TimeCost
from lautum.outcomes import Outcome, outcome_for
from lautum.outcomes.intervals import Estimate
from lautum.support.copying import CopiedWhole

SCHEMA_VERSION = 1
RISKS = ("train_loss", "generalization_error", "risk")
PATH = (
    *("alpha", "source_weight", *RISKS),
    *("gamma", "iskl", "squared_bias", "variance", "risk_own_intercept"),
)
PROFILES = ("column", "value", "level", "of", "target", "sources")
COUNTS = ("site", "rows", "groups", "events", "rows_with_gaps")
QUARTILES = ("lower_quartile", "median", "upper_quartile")
CHARACTERISTICS = ("site", "column", "level", "rows", "groups", "share", *QUARTILES)

Verdict = Literal["borrow", "target_only", "unclear"]
UpdateVerdict = Literal["update", "source_only", "unclear"]
UseVerdict = Literal["useful", "no_better", "unclear"]


def _no_rows(*columns: str) -> Callable[[], pd.DataFrame]:
    """Return a maker of an empty table with these columns, for a field's default."""
    return lambda: pd.DataFrame(columns=columns)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Assessment(CopiedWhole):
    """A fit's figures, verdicts and tables.

    Users get its subclass in `api/results.py`, which prints, and which describes each field.
    """

    task: str
    label: str | None
    classes: list[Any] | None
    target_domain: str | None
    target_rows: int
    level: float  # the confidence level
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
    advice: str = ""
    use_verdict: UseVerdict = "unclear"
    use_probability: float | None = None
    borrow_probability: float | None = None
    family: str | None = None
    positive_class: Any = None
    cause: Any = None
    events: int | None = None
    constant: Any = None
    horizon: float | None = None
    curves: pd.DataFrame | None = None
    threshold: float | None = None
    thresholds: pd.DataFrame | None = None
    importance: pd.DataFrame = field(default_factory=_no_rows("column", "importance", "change"))
    profiles: pd.DataFrame = field(default_factory=_no_rows(*PROFILES))
    subgroups: pd.DataFrame = field(default_factory=_no_rows("subgroup", "rows"))
    counts: pd.DataFrame = field(default_factory=_no_rows(*COUNTS))
    groups: int | None = None
    doubts: list[str] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    time_cost: TimeCost | None = None
    same_period_metrics: dict[str, Estimate] = field(default_factory=dict)
    characteristics: pd.DataFrame = field(default_factory=_no_rows(*CHARACTERISTICS))
    proportional_hazards: pd.DataFrame | None = None
    # Internal: what files, pickles and reports hold in place of the fields that quote rows.
    substitutes: dict[str, Any] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        """Return the fields to pickle, which hold no more than a saved file."""
        return vars(shareable(self))

    def to_dict(self) -> dict[str, Any]:
        """Return plain JSON types, with null for NaN and frames as lists of records.

        Infinity is null too, and `schema_version` numbers the layout.
        """
        kept = {f.name: getattr(self, f.name) for f in fields(self)}
        del kept["left_out"], kept["substitutes"]
        return {"schema_version": SCHEMA_VERSION, **plain(kept)}


def outcome_of(assessment: Assessment) -> Outcome:
    """Return the outcome whose measures the assessment holds."""
    return outcome_for(
        assessment.task, assessment.classes, assessment.positive_class, family=assessment.family
    )


def shareable(assessment: Assessment) -> Assessment:
    """Return the assessment without its rows, the cells that it quotes, or its small subgroups."""
    return replace(assessment, left_out=None, substitutes={}, **assessment.substitutes)


def cut_short_at(assessment: Assessment) -> float | None:
    """Return the time at which the figures stop, or None unless that is before the horizon."""
    if assessment.curves is None:
        return None
    last = float(assessment.curves["time"].max())
    return None if last == assessment.horizon else last


def plain(value: Any) -> Any:
    """Return the value as JSON types: a frame as its records, and None for NaN or infinity."""
    if isinstance(value, pd.DataFrame):
        value = value.reset_index(drop=value.index.name is None).to_dict("records")
    elif isinstance(value, Estimate | TimeCost):
        value = asdict(value)
    elif isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)
