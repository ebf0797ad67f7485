"""The words for an assessment, which the text and the report share."""

import math

import pandas as pd
from rich.cells import cell_len, set_cell_size

from lautum.assessment.result import Assessment
from lautum.data.dataset import FEWEST_FOR_ESTIMATE, FEWEST_FOR_VERDICT
from lautum.outcomes import Outcome, outcome_for
from lautum.outcomes.intervals import Estimate
from lautum.outcomes.measures import Measure
from lautum.support.inert import inert
from lautum.wording.rounding import last_place, rounded, side_by_side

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


def verdict(assessment: Assessment) -> tuple[str, str]:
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


def update_verdict(assessment: Assessment) -> tuple[str, str] | None:
    """The same for whether to update the sources' model, where there is one to judge."""
    if "Sources only" not in compared(assessment) or assessment.target_rows < FEWEST_FOR_VERDICT:
        return None
    return _UPDATES[assessment.update_verdict]


def why_no_estimate(assessment: Assessment) -> str | None:
    if not math.isnan(assessment.metrics[outcome_of(assessment).risk.name].estimate):
        return None
    return (
        f"There is no estimate of the error: that takes {FEWEST_FOR_ESTIMATE} independent target "
        "rows or more, whose labels are not all the same. The model still predicts."
    )


def compared(assessment: Assessment) -> dict[str, dict[str, Estimate]]:
    """The measures of the model, and of each baseline that has any, under their titles."""
    models = {"This model": assessment.metrics}
    if not assessment.sources.empty:
        for title, name in (("Target only", "target_only"), ("Sources only", "source_only")):
            if not math.isnan(
                assessment.baselines[name][outcome_of(assessment).risk.name].estimate
            ):
                models[title] = assessment.baselines[name]
    return models


def measure_rows(assessment: Assessment) -> dict[Measure, list[list[str]]]:
    """For each measure that could be estimated, the written figures of each model compared."""
    models = compared(assessment).values()
    return {
        measure: side_by_side([model[measure.name] for model in models], percent=measure.percent)
        for measure in outcome_of(assessment).shown
        if not math.isnan(assessment.metrics[measure.name].estimate)
    }


def outcome_of(assessment: Assessment) -> Outcome:
    return outcome_for(assessment.task, assessment.classes)


def is_sharpened(assessment: Assessment) -> bool:
    """Whether the losses shown draw on the sources, or on the target's left-out rows alone."""
    name = outcome_of(assessment).risk.name
    shown, local = assessment.metrics[name], assessment.left_out_metrics[name]
    return not math.isnan(shown.estimate) and shown != local


def strategy_risks(assessment: Assessment) -> list[str]:
    """Moved as the model's own was, so that they can be read beside it."""
    outcome, moved = outcome_of(assessment), 1.0
    shown, risks = (
        assessment.metrics[outcome.risk.name],
        assessment.strategies["risk"].astype(float),
    )
    if is_sharpened(assessment):
        moved = shown.estimate / assessment.left_out_metrics[outcome.risk.name].estimate
    return [rounded(moved * risk**outcome.risk_power, last_place(shown)) for risk in risks]


def notable_sources(assessment: Assessment, most: int) -> pd.DataFrame:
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


def label_name(assessment: Assessment) -> str:
    return "the label" if assessment.label is None else f"'{short(assessment.label)}'"


def subject(assessment: Assessment) -> str:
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


def level_name(assessment: Assessment) -> str:
    return f"{100 * assessment.level:.6g}%"
