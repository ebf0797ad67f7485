"""The words for an assessment, which the text and the report share."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd
from rich.cells import cell_len, set_cell_size

from lautum.support.inert import inert
from lautum.transfer.assess import FEWEST_FOR_ESTIMATE, FEWEST_FOR_VERDICT
from lautum.transfer.intervals import Estimate
from lautum.transfer.rounding import last_place, rounded, side_by_side

if TYPE_CHECKING:
    from lautum.transfer.assessment import Assessment


@dataclass(frozen=True)
class Measure:
    title: str
    meaning: str
    percent: bool = False


# In the order in which they are shown.
MEASURES = {
    "root_mean_squared_error": Measure(
        "Error (RMSE)", "Root mean squared error, in the label's units."
    ),
    "mean_absolute_error": Measure("Error (MAE)", "Mean absolute error, in the label's units."),
    "bias": Measure("Bias", "Prediction less label, on average. The ideal is 0."),
    "r_squared": Measure("R squared", "1 is perfect; 0 is no better than the average label."),
    "squared_error": Measure("Squared error", "Mean squared error. Lower is better."),
    "poisson_deviance": Measure("Deviance", "Mean Poisson deviance. Lower is better."),
    "error_rate": Measure("Error rate", "How often the likeliest class is wrong.", percent=True),
    "log_loss": Measure("Log loss", "The error of the probabilities. Lower is better."),
    "brier": Measure("Brier score", "The squared error of the probabilities. Lower is better."),
    "auc": Measure("AUC", "How well it ranks: 0.5 is chance, 1 is perfect."),
    "calibration_slope": Measure(
        "Calibration slope", "The ideal is 1. Below that, predictions are too extreme."
    ),
    "calibration_intercept": Measure(
        "Calibration intercept", "The ideal is 0. Above that, predictions are too low."
    ),
    "observed_over_expected": Measure(
        "Observed/expected", "The ideal is 1. Above that, predictions are too low."
    ),
}

STRATEGIES = {
    "target_only": "learns from the target's rows alone",
    "weighted": "pools in the sources' rows, each at a weight",
    "two_stage": "recalibrates the sources' model",
    "fine_tune": "corrects the sources' model, column by column",
}

_VERDICTS = {
    "borrow": ("borrow", "The sources clearly improve on the target's rows alone."),
    "target_only": ("target only", "Borrowing does clearly worse than the target alone."),
    "unclear": (
        "unclear",
        "These rows do not show whether borrowing beats the target alone. The model borrows only "
        "as far as the evidence goes.",
    ),
}
_UPDATES = {
    "update": ("worth it", "This model clearly beats the sources' model unchanged."),
    "source_only": ("not worth it", "The sources' model does clearly better unchanged."),
    "unclear": ("unclear", "The sources' model may do as well unchanged."),
}


def verdict(assessment: "Assessment") -> tuple[str, str]:
    """The verdict in a word or two, and a sentence that explains it."""
    if assessment.sources.empty:
        return "nothing to borrow", "There is no source, so the target stands alone."
    if assessment.verdict == "unclear":
        if assessment.target_rows < FEWEST_FOR_VERDICT:
            return "unclear", f"It takes {FEWEST_FOR_VERDICT} labelled target rows to judge."
        strategies = assessment.strategies
        if not strategies["share"][strategies["strategy"] != "target_only"].any():
            return "unclear", "This model does not borrow, so borrowing was not judged."
    return _VERDICTS[assessment.verdict]


def update_verdict(assessment: "Assessment") -> tuple[str, str] | None:
    """The same for whether to update the sources' model, where there is one to judge."""
    if "Sources only" not in compared(assessment) or assessment.target_rows < FEWEST_FOR_VERDICT:
        return None
    return _UPDATES[assessment.update_verdict]


def why_no_estimate(assessment: "Assessment") -> str | None:
    if not math.isnan(assessment.metrics[risk_measure(assessment)].estimate):
        return None
    return (
        f"There is no estimate of the error: that takes {FEWEST_FOR_ESTIMATE} independent target "
        "rows or more, whose labels are not all the same. The model still predicts."
    )


def compared(assessment: "Assessment") -> dict[str, dict[str, Estimate]]:
    """The measures of the model, and of each baseline that has any, under their titles."""
    models = {"This model": assessment.metrics}
    if not assessment.sources.empty:
        for title, name in (("Target only", "target_only"), ("Sources only", "source_only")):
            if not math.isnan(assessment.baselines[name][risk_measure(assessment)].estimate):
                models[title] = assessment.baselines[name]
    return models


def measure_rows(assessment: "Assessment") -> dict[str, list[list[str]]]:
    """For each measure that could be estimated, the written figures of each model compared."""
    models = compared(assessment).values()
    return {
        name: side_by_side([model[name] for model in models], percent=measure.percent)
        for name, measure in MEASURES.items()
        if name in assessment.metrics and not math.isnan(assessment.metrics[name].estimate)
    }


def risk_measure(assessment: "Assessment") -> str:
    """The measure that strategies are shown in: their risk, in the label's units if it has any."""
    names = {"regression": "root_mean_squared_error", "count": "poisson_deviance"}
    return names.get(assessment.task, "log_loss")


def strategy_risks(assessment: "Assessment") -> list[str]:
    place = last_place(assessment.metrics[risk_measure(assessment)])
    power = 0.5 if assessment.task == "regression" else 1
    return [rounded(risk**power, place) for risk in assessment.strategies["risk"].astype(float)]


def notable_sources(assessment: "Assessment", most: int) -> pd.DataFrame:
    """All the sources if they fit; else those that help or hurt by turns, then the weightiest."""
    sources = assessment.sources
    if len(sources) <= most:
        return sources
    ranked = sources.sort_values("source_weight", ascending=False, kind="stable")
    ranked = ranked.assign(
        unclear=ranked["effect"] == "unclear", turn=ranked.groupby("effect").cumcount()
    )
    chosen = ranked.sort_values(["unclear", "turn"], kind="stable").head(most)
    return chosen.sort_values("effect", kind="stable")[sources.columns]


def tally(sources: pd.DataFrame) -> str:
    """As in "2 help, 1 hurts, 30 unclear"."""
    counts = sources["effect"].value_counts().sort_index()
    return ", ".join(
        f"{count:,} {effect if count == 1 else effect.removesuffix('s')}"
        for effect, count in counts.items()
    )


def short(name: object, most: int = 30) -> str:
    """A user's name on one line, cut in the middle, since numbered names differ at the end."""
    text = inert(name)
    if cell_len(text) <= most:
        return text
    half = (most - 3) // 2
    start, end = (set_cell_size(part, half).rstrip() for part in (text, text[::-1]))
    return f"{start}...{end[::-1]}"


def label_name(assessment: "Assessment") -> str:
    return "the label" if assessment.label is None else f"'{short(assessment.label)}'"


def subject(assessment: "Assessment") -> str:
    """What is predicted for whom, and from how many rows."""
    rows, sources = assessment.target_rows, assessment.sources
    domain = assessment.target_domain
    words = f"Predicts {label_name(assessment)}"
    words += "" if domain is None else f" for '{short(domain)}'"
    words += f" from {rows:,} {'row' if rows == 1 else 'rows'}"
    if not sources.empty:
        borrowed = int(sources["rows"].sum())
        words += f" and {borrowed:,} source {'row' if borrowed == 1 else 'rows'}"
    return f"{words}."


def level_name(assessment: "Assessment") -> str:
    return f"{100 * assessment.level:.6g}%"
