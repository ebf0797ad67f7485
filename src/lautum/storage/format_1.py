"""Format 1, frozen: its records' fields, and how they become those of format 2."""

import re
from collections import Counter

import numpy as np

from lautum.storage.records import Stored, require
from lautum.storage.tree_text import text_shape

FIELDS = {
    "SavedModel": "parameters model assessment classes stage names named domain_name has_exposure "
    "reading",
    "Model": "task columns maps weights spread raw_limits seen_low seen_high gap_shares level "
    "dispersion residual_quantile",
    "Assessment": "task label classes target_domain target_rows level verdict update_verdict "
    "metrics baselines strategies sources path columns calibration coefficients left_out warnings "
    "inputs",
    "Estimate": "estimate low high",
    "Task": "name classes",
    "Column": "name kind levels",
    "Encoder": "numbers low high fill centre scale indicators codes shares",
    "LocalFeatures": "encoder frequencies",
    "Trees": "text outputs scale",
    "RecodedTrees": "trees recoding mixing",
    "Recoding": "positions factors tables defaults",
    "Staged": "width encoder",
    "Stage": "name parameters fitted steps output",
    "SavedNetwork": "network probe classes column rows level radius metrics",
    "Probe": "centre scale softening weights intercept",
    "SourceSummary": "name task label classes rows notes columns named has_exposure content",
    "Statistics": "encoder moments penalty constants value_range label_range label_spread stage",
    "Moments": "rows weight centre level gram cross squares",
    "TreeStage": "linear_share intercept trees",
    "Coefficients": "intercept columns codes estimates standard_errors fills",
}
_RENAMED = {"Staged": "OwnOutputs", "Stage": "StoredEstimator", "TreeStage": "Boosted"}


def upgrade(record: Stored) -> Stored:
    """Return a record of format 1 as format 2 has it."""
    fields = dict(record.fields)
    if record.name == "SavedModel":
        model = dict(fields["model"].fields)
        classes = fields.pop("classes")
        task = model.pop("task").fields
        count = 0 if classes is None else len(classes)
        require(task["classes"] == count, f"a {task['name']} task has {task['classes']} classes")
        model["outcome"] = Stored("StoredOutcome", {"task": task["name"], "classes": classes})
        given = {key: fields.pop(key) for key in ("names", "named", "domain_name", "has_exposure")}
        for type_ in fields["reading"]["schema"].values() if fields["reading"] else ():
            if type_["kind"] == "number":
                type_["durations_as_stored"] = True
        fields |= {"model": Stored("Model", model), "signature": Stored("Signature", given)}
    if record.name == "TreeStage":
        fields["relevance"] = _share_of_splits([one.fields["text"] for one in fields["trees"]])
    return Stored(_RENAMED.get(record.name, record.name), fields)


def _share_of_splits(texts: list[str]) -> np.ndarray:
    """Return (columns,): each column's count of splits plus one, scaled to a mean of 1.

    It stands in for the columns' relevance, as format 1 did not keep the gains.
    """
    columns = text_shape(texts[0])[0]
    found = Counter(" ".join(re.findall(r"(?m)^split_feature=(.*)$", "\n".join(texts))).split())
    splits = np.array([found[str(column)] for column in range(columns)]) + 1.0
    return np.asarray(splits / splits.mean())
