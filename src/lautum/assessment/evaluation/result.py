"""The record of a model's evaluation on new rows, and its form for JSON."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal

import pandas as pd

from lautum.assessment.result import SCHEMA_VERSION, Assessment, plain
from lautum.assessment.tables import CALIBRATION
from lautum.outcomes.intervals import Estimate

Verdict = Literal["as_expected", "worse", "unclear"]
Reason = Literal[
    "no_labels",
    "new_classes",
    "few_rows",
    "same_labels",
    "short_follow_up",
    "no_expectation",
    "fitted_rows",
    "imprecise",
    "miscalibrated",
    "higher_loss",
    "no_better",
    "biased",
    "lower_loss",
    "similar_loss",
]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation:
    """A model's measures on new rows, beside those that its assessment gave.

    Users get its subclass in `api/results.py`, which prints, and which describes each field.
    """

    verdict: Verdict = "unclear"
    reason: Reason = "no_labels"
    advice: str = ""
    metrics: dict[str, Estimate]
    expected: dict[str, Estimate]
    guessing: dict[str, Estimate]
    shift: pd.DataFrame
    calibration: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=CALIBRATION))
    thresholds: pd.DataFrame | None = None
    proportional_hazards: pd.DataFrame | None = None
    rows: int
    labelled_rows: int = 0
    extrapolated_rows: int
    events: int | None = None
    groups: int | None = None
    until: float | None = None
    warnings: list[str] = field(default_factory=list)
    assessment: Assessment
    # Internal: what a report holds in place of the fields that quote rows.
    substitutes: dict[str, Any] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        """Return plain JSON types, with null for NaN and frames as lists of records."""
        about = ("task", "label", "positive_class", "horizon", "level")
        kept = {name: getattr(self.assessment, name) for name in about}
        kept |= {one.name: getattr(self, one.name) for one in fields(self)}
        del kept["assessment"], kept["substitutes"]
        return {"schema_version": SCHEMA_VERSION, **plain(kept)}
