"""The parts of an assessment that describe the data, and need no label."""

import numpy as np
import pandas as pd

from lautum.assessment.result import Assessment
from lautum.assessment.shift import shift_table
from lautum.data.dataset import Dataset
from lautum.fitting.first_stage import FirstStage
from lautum.fitting.settings import Settings
from lautum.support.findings import texts

RISKS = ["train_loss", "generalization_error", "risk"]
STRATEGIES = ["strategy", "share", *RISKS, "difference", "difference_se", "iskl", "alpha"]
PATH = ["alpha", "source_weight", *RISKS]
CALIBRATION = ["rows", "predicted", "observed"]


def described(data: Dataset, stage: FirstStage, settings: Settings) -> Assessment:
    """With no figure yet."""
    outcome = data.outcome
    nothing = outcome.table(outcome.prediction(np.empty((0, outcome.outputs))))
    return Assessment(
        task=outcome.task,
        label=data.label,
        classes=None if outcome.classes is None else outcome.classes.tolist(),
        target_domain=data.target_domain,
        target_rows=len(data.rows),
        unlabelled_rows=len(data.unlabelled or ()),
        level=settings.level,
        verdict="unclear",
        update_verdict="unclear",
        metrics={},
        baselines={},
        strategies=pd.DataFrame(columns=STRATEGIES),
        sources=_sources(stage),
        path=pd.DataFrame(columns=PATH, dtype=float),
        columns=_columns(data),
        shift=shift_table(data, stage.sources),
        calibration=pd.DataFrame(columns=CALIBRATION),
        coefficients=None,
        left_out=pd.DataFrame({"label": [], **nothing}).rename_axis("row"),
        warnings=texts(data.warnings),
    )


def _sources(stage: FirstStage) -> pd.DataFrame:
    """A model of the user's own comes last, with no rows."""
    known = zip(stage.sources.names, stage.sources.singly, strict=True) if stage.sources else ()
    records = [(name, one.rows, np.nan, "unclear") for name, one in known]
    records += [(stage.lender, 0, np.nan, "unclear")] if stage.lender else []
    return pd.DataFrame(records, columns=["source", "rows", "source_weight", "effect"])


def _columns(data: Dataset) -> pd.DataFrame:
    every = [*((column, "") for column in data.columns), *data.unused]
    every.sort(key=lambda one: (bool(one[1]), data.place_in_x(one[0])))
    records = [(column.name, column.kind, not why, why) for column, why in every]
    return pd.DataFrame(records, columns=["column", "type", "used", "note"])
