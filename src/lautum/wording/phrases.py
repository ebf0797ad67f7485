"""The words for an assessment, which the text and the report share."""

import math

import pandas as pd
from rich.cells import cell_len, set_cell_size

from lautum.assessment.result import Assessment, cut_short_at
from lautum.assessment.result import outcome_of as outcome_of
from lautum.data.dataset import FEWEST_FOR_ESTIMATE, FEWEST_FOR_VERDICT
from lautum.outcomes.intervals import Estimate
from lautum.outcomes.measures import Measure
from lautum.sources.differences.site_metrics import FEWEST_FOR_FORECAST
from lautum.support.inert import inert
from lautum.support.names import counted, roughly
from lautum.wording.rounding import (
    NOTHING,
    as_share,
    last_place,
    place_apart,
    rounded,
    side_by_side,
)

_NOTABLE_SHIFT = 0.5
_LIKELY = 0.8
PROBABLY = 0.7
_NO_NEED = "The model borrows only as far as the rows support, so there is no need to choose."
_RARE = 0.15  # when guessing errs on a smaller share of rows, an error rate says little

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
        f"These rows do not show whether borrowing helps. {_NO_NEED}",
    ),
}
_UPDATES = {
    "update": ("worth it", "This model clearly beats the sources' model unchanged."),
    "source_only": ("not worth it", "The sources' model does clearly better unchanged."),
    "unclear": ("unclear", "The sources' model may do as well unchanged; either serves."),
}


def verdict(assessment: Assessment) -> tuple[str, str]:
    """Return the verdict on borrowing in a word or two, and a sentence that explains it."""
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
        if is_unchanged(assessment):
            return "unclear", "A model of the target's rows alone may do as well as this one."
    probability = assessment.borrow_probability
    if assessment.verdict != "unclear" or probability is None:
        return _VERDICTS[assessment.verdict]
    if probability >= PROBABLY and is_behind(assessment, "target_only"):
        return _VERDICTS["unclear"]
    helps = f"The chance that borrowing helps is {chance(probability)}"
    slightly = ", but it may help only slightly" if probability >= _LIKELY else ""
    return "unclear", f"{helps}{slightly}. {_NO_NEED}"


def is_behind(assessment: Assessment, baseline: str) -> bool:
    """Return whether the table gives the model a loss no lower than the baseline's."""
    first = outcome_of(assessment).measures[0].name
    return assessment.metrics[first].estimate >= assessment.baselines[baseline][first].estimate


def chance(probability: float) -> str:
    """Return a probability to the nearest 5%, and never as a certainty."""
    return f"{min(max(round(20 * probability), 1), 19) / 20:.0%}"


def update_verdict(assessment: Assessment) -> tuple[str, str] | None:
    """Return the verdict on updating the sources' model, and why; None if none can be given."""
    unchanged = assessment.baselines["source_only"][outcome_of(assessment).risk.name]
    if math.isnan(unchanged.estimate) or assessment.target_rows < FEWEST_FOR_VERDICT:
        return None
    word, why = _UPDATES[assessment.update_verdict]
    if is_unchanged(assessment) and assessment.update_verdict == "update":
        return word, "An updated model would clearly beat this unchanged one."
    return word, why


def is_unchanged(assessment: Assessment) -> bool:
    """Return whether the model is the sources' model, unchanged."""
    strategies = assessment.strategies
    return bool((strategies["share"][strategies["strategy"] == "source_only"] == 1).any())


def has_source_rows(assessment: Assessment) -> bool:
    return bool(assessment.sources["rows"].any())


def shifted(assessment: Assessment, most: int) -> pd.DataFrame:
    """Return the first `most` rows of `assessment.shift` whose shift is large enough to matter."""
    return assessment.shift[assessment.shift["shift"] >= _NOTABLE_SHIFT].head(most)


def why_no_estimate(assessment: Assessment) -> str | None:
    """Return sentences on why the error has no estimate, or None if it has one."""
    if not math.isnan(assessment.metrics[outcome_of(assessment).risk.name].estimate):
        return None
    if not assessment.target_rows:
        return (
            f"There is no forecast of the error: that takes the rows of {FEWEST_FOR_FORECAST} "
            "sources or more. The model still predicts."
        )
    varied = "whose labels are not all the same" if assessment.horizon is None else "and an event"
    return (
        f"There is no estimate of the error: that takes {FEWEST_FOR_ESTIMATE} independent target "
        f"rows or more, {varied}. The model still predicts."
    )


def compared(assessment: Assessment) -> dict[str, dict[str, Estimate]]:
    """Return {model's title: {measure's name: estimate}} for the model and its known baselines."""
    models = {"This model": assessment.metrics}
    if not assessment.target_rows:
        return models
    titles = {"constant": "Guessing"}
    if not assessment.sources.empty:
        titles["target_only"] = "Target only"
        if not is_unchanged(assessment):
            titles["source_only"] = "Sources only"
    for name, title in titles.items():
        figures = assessment.baselines[name]
        if not math.isnan(figures[outcome_of(assessment).risk.name].estimate):
            models[title] = figures
    return models


def is_rare(assessment: Assessment) -> bool:
    """Return whether nearly all rows are of one class, so that guessing it seldom errs."""
    guessed = assessment.baselines["constant"]
    shares = (guessed[one.name].estimate for one in outcome_of(assessment).shown if one.percent)
    return any(share < _RARE for share in shares)


def meaningless(assessment: Assessment) -> list[Measure]:
    """Return the measures to hide because the model's predictions are nearly constant.

    For such a model, they show only the noise of leaving rows out.
    """
    if assessment.use_verdict == "useful" or not assessment.target_rows:
        return []
    measures = outcome_of(assessment).shown
    below_chance = any(
        one.is_rank and assessment.metrics[one.name].estimate < 0.5 for one in measures
    )
    flat = below_chance or assessment.use_verdict == "no_better"
    return [one for one in measures if one.needs_spread and (below_chance if one.is_rank else flat)]


def measure_rows(assessment: Assessment) -> dict[Measure, list[list[str]]]:
    """Return, for each measure to show, [estimate, low, high] as texts for each model compared."""
    models = compared(assessment).values()
    measures = outcome_of(assessment).shown
    if is_rare(assessment):
        measures = tuple(sorted(measures, key=lambda one: one.percent - one.is_rank))
    return {
        measure: side_by_side([model[measure.name] for model in models], percent=measure.percent)
        for measure in measures
        if not math.isnan(assessment.metrics[measure.name].estimate)
        and measure not in meaningless(assessment)
    }


def at_threshold(assessment: Assessment) -> str | None:
    """Return a sentence giving sensitivity, specificity, PPV and NPV at the threshold, or None."""
    table = assessment.thresholds
    if table is None or assessment.threshold is None:
        return None
    found = table[table["threshold"] == assessment.threshold]
    if found.empty:  # it was set after the model was loaded
        return None
    (row,) = found.itertuples()
    shares = [row.sensitivity, row.specificity, row.ppv, row.npv]
    written = (NOTHING if math.isnan(share) else as_share(share) for share in shares)
    return "At the threshold {:g}: sensitivity {}, specificity {}, PPV {}, NPV {}.".format(
        assessment.threshold, *written
    )


def is_shrunk(assessment: Assessment) -> bool:
    """Return whether the risk shown is a shrinkage estimate, which draws on the sources' losses."""
    name = outcome_of(assessment).risk.name
    shown = (assessment.same_period_metrics or assessment.metrics)[name]
    local = assessment.left_out_metrics[name]
    return not math.isnan(shown.estimate + local.estimate) and shown != local


def strategy_risks(assessment: Assessment) -> list[str]:
    """Return each strategy's risk as text, shrunk by the same factor as the model's own."""
    outcome = outcome_of(assessment)
    shrinkage = 1.0
    shown = assessment.metrics[outcome.risk.name]
    risks = assessment.strategies["risk"].astype(float)
    if is_shrunk(assessment) or assessment.time_cost:
        shrinkage = shown.estimate / assessment.left_out_metrics[outcome.risk.name].estimate
    shrunk = [shrinkage * risk**outcome.risk_power for risk in risks]
    return [rounded(risk, place_apart(shrunk, last_place(shown))) for risk in shrunk]


def notable_sources(assessment: Assessment, most: int) -> pd.DataFrame:
    """Return at most `most` rows of `assessment.sources`, of the sources that have rows.

    If there are more, those that help and those that hurt are taken by turns, and then the unclear
    ones, each by descending weight.
    """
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
    """Return the count of each effect, as in "2 help, 1 hurts, 30 unclear"."""
    counts = sources["effect"].value_counts().sort_index()
    return ", ".join(
        f"{count:,} {effect if count == 1 else effect.removesuffix('s')}"
        for effect, count in counts.items()
    )


def short(name: object, most: int = 30) -> str:
    """Return a name within `most` terminal cells, cut in the middle to keep its ending."""
    text = inert(name)
    if cell_len(text) <= most:
        return text
    half = (most - 3) // 2
    start, end = (set_cell_size(part, half).rstrip() for part in (text, text[::-1]))
    return f"{start}...{end[::-1]}"


def label_name(assessment: Assessment) -> str:
    """Return the label's name in quotes, or "the label" if it has none."""
    return "the label" if assessment.label is None else f"'{short(assessment.label)}'"


def predicted(assessment: Assessment) -> str:
    """Return what is predicted, as words to follow "Predicts"."""
    if assessment.horizon is not None:
        cause = "" if assessment.cause is None else f"cause '{short(assessment.cause, 20)}' of "
        return f"the risk of {cause}{label_name(assessment)} by the time {assessment.horizon:g}"
    if (event := assessment.positive_class) is None:
        return label_name(assessment)
    return f"whether {label_name(assessment)} is '{short(event, 20)}' (the event)"


def subject(assessment: Assessment) -> str:
    """Return a sentence on what is predicted for whom, and from how many rows."""
    rows = assessment.target_rows
    sources = assessment.sources
    domain = assessment.target_domain
    words = f"Predicts {predicted(assessment)}"
    words += "" if domain is None else f" for '{short(domain)}'"
    events = "" if assessment.events is None else f" ({counted(assessment.events, 'event')})"
    groups = "" if assessment.groups is None else f" in {counted(assessment.groups, 'group')}"
    parts = [counted(rows, "row") + events + groups] if rows else []
    if has_source_rows(assessment):
        parts.append(counted(int(sources["rows"].sum()), "source row") + _source_groups(assessment))
    parts += [f"your {short(name)}" for name in sources["source"][sources["rows"] == 0]]
    return f"{words} from {' and '.join(parts)}."


def _source_groups(assessment: Assessment) -> str:
    """Return " in N groups", summed over the sources; "" unless each has its groups counted."""
    each = assessment.counts.reindex(columns=["groups"])["groups"][1:]
    if each.empty or each.isna().any() or each.sum() == assessment.sources["rows"].sum():
        return ""
    return f" in {counted(int(each.sum()), 'group')}"


def cut_short(assessment: Assessment) -> str:
    """Return " up to the time T only" if the follow-up ends before the horizon; otherwise ""."""
    last = cut_short_at(assessment)
    return "" if last is None else f" up to the time {roughly(last)} only"


def level_name(assessment: Assessment) -> str:
    """Return the confidence level as a percentage, such as "90%"."""
    return f"{100 * assessment.level:.6g}%"


def reading(kind: str, note: str) -> str:
    """Return how a column was read, as in "a date, with its calendar"."""
    return ", ".join(filter(None, [kind if kind == "text" else f"a {kind}", note]))
