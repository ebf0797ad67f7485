"""Whether the model is of use, by how much, and what to do next."""

import math

from lautum.assessment.result import Assessment
from lautum.data.dataset import FEWEST_FOR_VERDICT
from lautum.outcomes.measures import Measure
from lautum.outcomes.survival_measures import CONCORDANCE
from lautum.wording import later, phrases
from lautum.wording.rounding import last_place, rounded, side_by_side

_OPENINGS = {
    "useful": "This model is of use",
    "no_better": "This model is no better than guessing",
    "unclear": "This model may be no better than guessing",
}
_SLIGHT_GAIN = 0.05
_AT_RANDOM = "chosen at random"


def advice(assessment: Assessment) -> str:
    """Return a few sentences: the first of `doubts`, a comparison to guessing, and what to do."""
    return " ".join([*assessment.doubts[:1], _judgement(assessment)])


def _judgement(assessment: Assessment) -> str:
    """Return sentences on whether the model beats guessing and what to do, or why it is unknown."""
    risk = phrases.outcome_of(assessment).risk.name
    if not assessment.target_rows:
        return (
            "Nothing shows yet how well this model does at this site. Label 20 of its rows, "
            f"{_AT_RANDOM}, and fit again."
        )
    if phrases.why_no_estimate(assessment) or _rarer(assessment) == 0:
        return (
            "These labels are too few or too alike to judge the model by. Label more rows, "
            f"{_AT_RANDOM}, and fit again."
        )
    if math.isnan(assessment.baselines["constant"][risk].estimate):
        return "This model was saved with no comparison to guessing. Fit it again to get one."
    opening = _opening(assessment)
    if assessment.doubts and assessment.use_verdict == "unclear":
        opening = "Taken at face value"
    elif assessment.use_verdict != "useful" and _rarer(assessment) < FEWEST_FOR_VERDICT:
        opening = "These labels are too few to show that the model beats guessing"
    return f"{opening}: {_comparison(assessment)}. {_next_step(assessment)}"


def _opening(assessment: Assessment) -> str:
    """Return the words for the verdict on its use, which follow the chance and size of the gain."""
    verdict = assessment.use_verdict
    chance = assessment.use_probability
    if verdict == "useful":
        said = "This model is of slight use" if _is_slight(assessment) else _OPENINGS[verdict]
        return f"{said} for the causes together" if _is_cause_unproven(assessment) else said
    if _is_barely_better(assessment):
        return "This model is barely better than guessing"
    if chance is not None and verdict == "unclear":
        is_probable = chance >= phrases.PROBABLY
        if is_probable and not _seems_better(assessment):
            return _OPENINGS[verdict]
        said = "This model is probably better than guessing" if is_probable else _OPENINGS[verdict]
        return f"{said} (the chance that it is better is {phrases.chance(chance)})"
    return _OPENINGS[verdict]


def _is_cause_unproven(assessment: Assessment) -> bool:
    """Return whether the verdict, which sums over competing causes, may be owed to the others."""
    return assessment.cause is not None and not assessment.metrics[CONCORDANCE.name].low > 0.5


def _is_slight(assessment: Assessment) -> bool:
    """Return whether its expected loss is at most a little below that of guessing."""
    first = phrases.outcome_of(assessment).measures[0].name
    guessed = assessment.baselines["constant"][first].estimate
    return assessment.metrics[first].estimate > (1 - _SLIGHT_GAIN) * guessed


def _seems_better(assessment: Assessment) -> bool:
    """Return whether it probably beats guessing, and the table has it so."""
    is_probable = (assessment.use_probability or 0) >= phrases.PROBABLY
    return is_probable and not phrases.is_behind(assessment, "constant")


def _is_barely_better(assessment: Assessment) -> bool:
    return _seems_better(assessment) and _is_slight(assessment)


def _comparison(assessment: Assessment) -> str:
    """Return a clause that compares the model with a constant guess on one measure."""
    measure = _plainest(assessment)
    outcome = phrases.outcome_of(assessment)
    figures = [assessment.metrics[measure.name], assessment.baselines["constant"][measure.name]]
    if not measure.is_rank:  # with the others in its table, so that it has the same digits
        figures += [one[measure.name] for one in phrases.compared(assessment).values()]
    as_share = measure.percent or measure.is_rank
    ours, guessed, *_ = (ends[0] for ends in side_by_side(figures, percent=as_share))
    if measure.is_rank:
        return f"it ranks {ours} of pairs rightly by their risk, where chance gets 50%"
    if measure.percent:
        answer = phrases.short(assessment.constant, 20)
        return f"it errs on {ours} of rows, and always answering '{answer}' on {guessed}"
    value = assessment.constant
    if isinstance(value, float):
        value = rounded(value, last_place(figures[0]))
    guess = outcome.wording.guess.format(value=value)
    return f"its {measure.in_sentence} is {ours}, against {guessed} for {guess}"


def _plainest(assessment: Assessment) -> Measure:
    """Return the measure to quote: the first shown if it agrees with the verdict, else the risk."""
    first = next(iter(phrases.measure_rows(assessment)))
    verdict = assessment.use_verdict
    ours = assessment.metrics[first.name].estimate
    guessed = assessment.baselines["constant"][first.name].estimate
    if first.is_rank:
        agrees = verdict == "useful" and ours > guessed and not _is_cause_unproven(assessment)
    elif verdict == "useful" or _seems_better(assessment):
        agrees = ours < guessed
    else:
        agrees = verdict == "unclear" or not ours < guessed
    return first if agrees else phrases.outcome_of(assessment).risk


def _next_step(assessment: Assessment) -> str:
    """Return a sentence on what to do next, which puts doubts and warnings first."""
    if assessment.doubts:
        return "Settle that doubt, as the warnings describe, before you rely on these figures."
    first = "Read the warnings, then " if assessment.warnings else ""
    step = _step(assessment)
    return f"{first}{step}." if first else f"{step[0].upper()}{step[1:]}."


def _step(assessment: Assessment) -> str:
    """Return what the verdicts call for, as a clause."""
    if assessment.use_verdict != "useful":
        if _rarer(assessment) < FEWEST_FOR_VERDICT:
            others = " and as many do not" if assessment.horizon is None else ""
            return f"label more rows, until {FEWEST_FOR_VERDICT} have the event{others}"
        if assessment.use_verdict == "unclear" and not _is_barely_better(assessment):
            return f"label more rows, {_AT_RANDOM}, before you rely on it"
        return "look for more telling columns, closer sources or more labels before using it"
    if _is_cause_unproven(assessment):
        return (
            f"label more rows before you rely on the risk of '{phrases.short(assessment.cause, 20)}"
            "', which it is not shown to rank better than chance"
        )
    if phrases.is_unchanged(assessment):
        if assessment.update_verdict == "update":
            return "fit without the strategy source_only, which would do better still"
    elif assessment.update_verdict == "source_only":
        return "try the strategy source_only, which does better still"
    to_choose = assessment.thresholds is not None and assessment.threshold is None
    if to_choose and phrases.is_rare(assessment):
        return "choose a threshold to act at, since one class is rare"
    if assessment.time_cost:
        return f"use it for {later.new_rows(assessment)}, and then refit"
    return "use it for rows like the labelled ones"


def _rarer(assessment: Assessment) -> float:
    """Return the target rows of the rarer class, or the events in survival; otherwise infinity."""
    if (events := assessment.events) is None:
        return math.inf
    return events if assessment.horizon else min(events, assessment.target_rows - events)
