"""Checks for models from which the target's rows could be recovered."""

from lautum.assessment.result import Assessment
from lautum.features.local import LocalFeatures
from lautum.fitting.model import Model
from lautum.support.errors import InputError
from lautum.support.names import counted

FEW_ROWS = 5


def too_few_rows(assessment: Assessment) -> str | None:
    """Return words such as "3 target rows" if so few would be disclosed; otherwise None."""
    rows = assessment.target_rows or assessment.unlabelled_rows
    units = assessment.groups or rows
    if not 0 < units < FEW_ROWS:
        return None
    return counted(units, "target row" if units == rows else "target group")


def refuse_tiny_model(assessment: Assessment, verb: str = "save") -> None:
    """Raise an InputError if the target has so few rows that the model would disclose them."""
    if size := too_few_rows(assessment):
        raise InputError(
            f"Cannot {verb} a model of {size}: its means and weights would give their values "
            f"away. That takes {FEW_ROWS}. Until then, keep the sources (sources_, "
            "--save-sources), and fit from them when you need predictions."
        )


def row_leak(model: Model) -> str | None:
    """Return a warning if the model's weights can give its target rows away; otherwise None."""
    if not any(isinstance(map_, LocalFeatures) for map_ in model.maps):
        return None
    return (
        "This model was fitted by Lautum 0.1, and a search of its weights can recover its target "
        "rows, with their labels. Share its file only as you would those rows, or fit it again."
    )
