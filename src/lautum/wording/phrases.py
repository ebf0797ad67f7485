"""The words for an assessment, which the text and the report share."""

import math

import pandas as pd
from rich.cells import cell_len, set_cell_size

from lautum.assessment.result import Assessment
from lautum.data.dataset import FEWEST_FOR_ESTIMATE, FEWEST_FOR_VERDICT
from lautum.outcomes import Outcome, outcome_for
from lautum.outcomes.intervals import Estimate
from lautum.outcomes.measures import Measure
from lautum.sources.faring import FEWEST_FOR_FORECAST
from lautum.support.inert import inert
from lautum.support.names import counted
from lautum.wording.rounding import last_place, rounded, side_by_side

_NOTABLE_SHIFT = 0.5

STRATEGIES = {
    "target_only": "learns from the target's rows alone",
    "weighted": "pools in the sources' rows, each at a weight",
    "two_stage": "recalibrates the sources' model",
    "fine_tune": "corrects the sources' model, column by column",
    "source_only": "is the sources' model, unchanged",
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
    if not assessment.target_rows:
        return "no labels yet", "This is the sources' model, unchanged."
    if assessment.verdict == "unclear":
        if assessment.target_rows < FEWEST_FOR_VERDICT:
            return "unclear", f"It takes {FEWEST_FOR_VERDICT} labelled target rows to judge."
        strategies = assessment.strategies
        if not strategies["share"][strategies["strategy"] != "target_only"].any():
            return "unclear", "This model does not borrow, so borrowing was not judged."
    return _VERDICTS[assessment.verdict]


def update_verdict(assessment: Assessment) -> tuple[str, str] | None:
    """The same for whether to update the sources' model, where there is one to judge."""
    unchanged = assessment.baselines["source_only"][outcome_of(assessment).risk.name]
    if math.isnan(unchanged.estimate) or assessment.target_rows < FEWEST_FOR_VERDICT:
        return None
    word, why = _UPDATES[assessment.update_verdict]
    if is_unchanged(assessment) and assessment.update_verdict == "update":
        return word, "An updated model would clearly beat this unchanged one."
    return word, why


def is_unchanged(assessment: Assessment) -> bool:
    strategies = assessment.strategies
    return bool((strategies["share"][strategies["strategy"] == "source_only"] == 1).any())


def has_source_rows(assessment: Assessment) -> bool:
    return bool(assessment.sources["rows"].any())


def shifted(assessment: Assessment, most: int) -> pd.DataFrame:
    """The columns in which the target differs enough to matter."""
    return assessment.shift[assessment.shift["shift"] >= _NOTABLE_SHIFT].head(most)


def why_no_estimate(assessment: Assessment) -> str | None:
    if not math.isnan(assessment.metrics[outcome_of(assessment).risk.name].estimate):
        return None
    if not assessment.target_rows:
        return (
            f"There is no forecast of the error: that takes the rows of {FEWEST_FOR_FORECAST} "
            "sources or more. The model still predicts."
        )
    return (
        f"There is no estimate of the error: that takes {FEWEST_FOR_ESTIMATE} independent target "
        "rows or more, whose labels are not all the same. The model still predicts."
    )


def compared(assessment: Assessment) -> dict[str, dict[str, Estimate]]:
    """The measures of the model, and of each baseline that has any, under their titles."""
    models = {"This model": assessment.metrics}
    if assessment.target_rows and not assessment.sources.empty:
        titles = [("Target only", "target_only"), ("Sources only", "source_only")]
        for title, name in titles[: 1 if is_unchanged(assessment) else 2]:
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
    return not math.isnan(shown.estimate + local.estimate) and shown != local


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
    sources = assessment.sources[assessment.sources["rows"] > 0]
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
    parts = [counted(rows, "row")] if rows else []
    if has_source_rows(assessment):
        parts.append(counted(int(sources["rows"].sum()), "source row"))
    parts += [f"your {short(name)}" for name in sources["source"][sources["rows"] == 0]]
    return f"{words} from {' and '.join(parts)}."


def level_name(assessment: Assessment) -> str:
    return f"{100 * assessment.level:.6g}%"
