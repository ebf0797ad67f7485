"""What a fit says of itself."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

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

Verdict = Literal["borrow", "target_only", "unclear"]
UpdateVerdict = Literal["update", "source_only", "unclear"]
UseVerdict = Literal["useful", "no_better", "unclear"]


def _no_rows(*columns: str) -> Callable[[], pd.DataFrame]:
    """For a table that an older file lacks."""
    return lambda: pd.DataFrame(columns=columns)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Assessment(CopiedWhole):
    """How good the model will be on new target rows, and whether borrowing helped.

    Print it for a summary. No figure comes from a row that its model had seen.

    Attributes:
        advice: whether the model is of use, and what to do next.
        use_verdict: "useful" when the model clearly beats a constant guess, "no_better" when it
            gains nothing on that, otherwise "unclear".
        positive_class: of two classes, the event, which every figure is about.
        events: how many target rows have the event.
        constant: the constant guess: the target's mean label or rate, or its commonest class.
        target_rows: the labelled ones. With none, the model is the sources', and `metrics` is a
            forecast from how they fare when left out.
        unlabelled_rows: the target's other rows.
        groups: how many groups, such as patients, the labelled rows form; None if each is its own.
        verdict: "borrow" or "target_only" when one is clearly better, otherwise "unclear".
        update_verdict: "update" when the model clearly beats the sources' model unchanged,
            "source_only" when it clearly loses to it, otherwise "unclear".
        metrics: each measure's `estimate`, `low` and `high`. Its losses also draw on how the
            sources fare when they are left out.
        left_out_metrics: the same, from the target's left-out rows alone.
        baselines: as `metrics`, for "constant", "target_only" and "source_only".
        left_out_baselines: the same, from the target's left-out rows alone.
        horizon: for an event in time, the time by which its risk is predicted and counted.
        curves: the same: `predicted` and `observed` survival at each `time` and `risk_group`.
        threshold: the model's, if it has one.
        thresholds: for two classes, a row per `threshold`: `sensitivity`, `specificity`, `ppv`,
            `npv`, `error_rate` and `net_benefit`, each with `_low` and `_high`, and
            `net_benefit_all`, that of acting on every row.
        importance: a row per `column`, most important first. Its `importance` is how far it moves
            the prediction, as a standard deviation on the scale of the label, its logarithm or
            its log-odds. `change` is the same for what the target altered in the sources' model.
        profiles: the mean prediction of this model (`target`) and the sources' (`sources`), as a
            leading `column` is set to each `value` or `level`. Among many classes, it is the
            probability `of` the class that moves most.
        subgroups: a row per `subgroup`, with its `rows` and measures. A saved file pools those of
            under five rows.
        counts: a row per `site`, the target first: its `rows`, `groups`, `events` and
            `rows_with_gaps`.
        strategies: a row per strategy, with its share of the model and its risk. Its `iskl` is
            the mean of its candidates' information, each by its share of the strategy.
        sources: a row per source, with its weight and effect.
        path: the paper's weighted learner as the sources' weight grows, with its `risk`, inverse
            temperature `gamma` and information `iskl`. Its `squared_bias` and `variance` are what
            they add to the risk; the bias is right on average, so it may fall below 0.
            `risk_own_intercept` is the risk when the target keeps a level of its own.
        columns: how each column was typed, and whether it was used.
        shift: a row per column, largest first: how far the target's values lie from the sources',
            in standard deviations, and in what way.
        calibration: left-out predictions and labels, averaged in bins of five rows or more. For
            many classes, the likeliest class's probability and how often it was right.
        coefficients: the model's table, with `first_stage="linear"`.
        left_out: each target row's label and left-out prediction. It is never saved.
        warnings: what makes these figures less certain.
        doubts: in a sentence each, the warnings to settle before relying on the figures.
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
    advice: str = ""
    use_verdict: UseVerdict = "unclear"
    positive_class: Any = None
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
    # Internal: what files, pickles and reports hold in place of the fields that quote rows.
    substitutes: dict[str, Any] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        return vars(shareable(self))

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON types, with null for NaN and frames as lists of records."""
        kept = {f.name: getattr(self, f.name) for f in fields(self)}
        del kept["left_out"], kept["substitutes"]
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


def shareable(assessment: Assessment) -> Assessment:
    """Return the assessment without its rows, the cells that it quotes, or its small subgroups."""
    return replace(assessment, left_out=None, substitutes={}, **assessment.substitutes)


def cut_short_at(assessment: Assessment) -> float | None:
    """The time at which its figures stop, if the follow-up ends before the horizon."""
    if assessment.curves is None:
        return None
    last = float(assessment.curves["time"].max())
    return None if last == assessment.horizon else last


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
