"""The parts of an assessment that describe the data, and need no label."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from lautum.assessment.readings import readings
from lautum.assessment.result import PATH, RISKS, Assessment
from lautum.assessment.shift import shift_table
from lautum.data.dataset import Dataset
from lautum.features.columns import Column
from lautum.fitting.first_stage import FirstStage
from lautum.fitting.settings import Settings
from lautum.outcomes import Outcome
from lautum.rows import Rows
from lautum.support.arrays import Array
from lautum.support.findings import texts

STRATEGIES = ["strategy", "share", *RISKS, "difference", "difference_se", "iskl", "alpha"]
CALIBRATION = ["rows", "predicted", "observed"]


def described(data: Dataset, stage: FirstStage, settings: Settings) -> Assessment:
    """Return an assessment that describes the data, and has no estimate yet."""
    outcome = data.outcome
    events = data.outcome.events(data.rows.labels)
    nothing = outcome.table(outcome.prediction(np.empty((0, outcome.outputs))))
    return Assessment(
        task=outcome.task,
        family=outcome.family,
        label=data.label,
        classes=outcome.class_list,
        target_domain=data.target_domain,
        target_rows=len(data.rows),
        unlabelled_rows=len(data.unlabelled or ()),
        groups=group_count(data) if len(data.rows) else None,
        positive_class=outcome.positive_class,
        cause=outcome.cause,
        events=None if events is None else int(events.sum()),
        horizon=outcome.horizon,
        threshold=settings.threshold,
        level=settings.confidence_level,
        verdict="unclear",
        update_verdict="unclear",
        metrics={},
        baselines={},
        strategies=pd.DataFrame(columns=STRATEGIES),
        sources=_sources(stage),
        path=pd.DataFrame(columns=PATH, dtype=float),
        columns=_columns(data),
        shift=shift_table(data.underived, stage.sources),
        calibration=pd.DataFrame(columns=CALIBRATION),
        coefficients=None,
        left_out=pd.DataFrame({"label": [], **nothing}).rename_axis("row"),
        warnings=texts(data.warnings),
    )


def calibration_table(outcome: Outcome, rows: Rows, raw: Array, bins: int) -> pd.DataFrame:
    """Return the mean predicted and observed values in so many bins of the prediction.

    Each bin is taken by itself, since who is censored or enters late depends on the risk.
    """
    records = []
    order = np.argsort(outcome.calibration_of_raw(rows, raw)[0], kind="stable")
    for own in np.array_split(order, bins) if bins else ():
        some = rows.take(own)
        records.append((len(own), *map(some.mean, outcome.calibration_of_raw(some, raw[own]))))
    return pd.DataFrame(records, columns=CALIBRATION)


def leading_columns(
    columns: Sequence[Column], importance: pd.DataFrame, without: Collection[str] = ()
) -> list[int]:
    """Return the places of the user's numbers, dates and categories, the most important first."""
    rank = {name: i for i, name in enumerate(importance["column"])}
    places = [
        i
        for i, one in enumerate(columns)
        if not (one.derived or one.kind == "text" or one.name in without)
    ]
    return sorted(places, key=lambda i: rank.get(columns[i].name, len(rank)))


def group_count(data: Dataset) -> int | None:
    """Return the number of the rows' groups, or None if rows were taken to be independent."""
    count = len(np.unique(data.rows.group))
    return count if data.grouped or count < len(data.rows) else None


def _sources(stage: FirstStage) -> pd.DataFrame:
    """Return the sources' names and rows. A model of the user's own comes last, with no rows."""
    known = zip(stage.sources.names, stage.sources.singly, strict=True) if stage.sources else ()
    records = [(name, one.rows, np.nan, "unclear") for name, one in known]
    records += [(stage.lender, 0, np.nan, "unclear")] if stage.lender else []
    return pd.DataFrame(records, columns=["source", "rows", "source_weight", "effect"])


def _columns(data: Dataset) -> pd.DataFrame:
    """Return each column's type, and how it was used or why not; the unused come last."""
    how = readings(data)
    every = [(one, True, how.get(i, "")) for i, one in enumerate(data.columns) if not one.derived]
    every += [(column, False, why) for column, why in data.unused]
    every.sort(key=lambda one: (not one[1], data.place_in_x(one[0])))
    records = [(column.name, column.kind, used, note) for column, used, note in every]
    return pd.DataFrame(records, columns=["column", "type", "used", "note"])
