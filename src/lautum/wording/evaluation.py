"""The words for an evaluation on new rows, which the text and the report share."""

import math

import pandas as pd

from lautum.assessment.evaluation.result import Evaluation
from lautum.assessment.result import cut_short_at
from lautum.data.dataset import FEWEST_FOR_VERDICT
from lautum.outcomes.intervals import Estimate
from lautum.outcomes.measures import OVER_EXPECTED, Measure
from lautum.outcomes.quantity import BIAS
from lautum.support.errors import listed
from lautum.support.names import counted, roughly
from lautum.wording import hazards, phrases
from lautum.wording.rounding import NOTHING, side_by_side, with_interval
from lautum.wording.terminal import WIDTH, table, wrapped

VERDICTS = {"as_expected": "as expected", "worse": "worse", "unclear": "unclear"}
_MOST_NAMED = 3
_MOST_LISTED = 6
_FIRST = "First check"
_NO_GUESS = ("no_better", "new_classes")  # it was said, or the guess lacks some of the rows
_MORE_ROWS = "Label more rows, chosen at random, and evaluate again."
_RECALIBRATE = (
    "Fit again with these rows as the target and the earlier ones as a source, which "
    "recalibrates it."
)
# For each reason: what was found, and what to do.
_ADVICE = {
    "no_labels": (
        "No row has a label, so nothing shows how well the model does on them.",
        "Label some, chosen at random, and evaluate again.",
    ),
    "new_classes": (
        "Some rows are of a class that the model can never predict.",
        "If that is another spelling, correct it. If not, fit again with these rows added.",
    ),
    "few_rows": (
        f"It takes {FEWEST_FOR_VERDICT} labelled rows or groups to judge the model{{uneven}}.",
        _MORE_ROWS,
    ),
    "same_labels": (
        "These rows {same}, so they cannot judge the model.",
        f"Check the labels. {_MORE_ROWS}",
    ),
    "short_follow_up": (
        "These rows were followed up to the time {until}, and the expected figures are for the "
        "time {assessed}.",
        "Check the time's units, or evaluate again when their follow-up has reached it.",
    ),
    "no_expectation": (
        "The model had no estimate of its error to compare with. Here, {comparison}.",
        "Fit again with these rows added, to get one.",
    ),
    "fitted_rows": (
        "The model was fitted to these rows, so they cannot judge it.",
        "Evaluate it on rows that it has not seen.",
    ),
    "imprecise": (
        "These rows do not show whether the model does as expected: {comparison}.",
        _MORE_ROWS,
    ),
    "miscalibrated": (
        "The model does worse than expected: {comparison}. Most of that is a change of "
        "level{level}.",
        _RECALIBRATE,
    ),
    "higher_loss": (
        "The model does worse than expected: {comparison}.",
        "Fit again with these rows as the target, and the earlier ones as a source.",
    ),
    "no_better": (
        "Guessing predicts these rows better than the model does, though {comparison}.",
        "Check how the labels are coded, and then fit again with these rows as the target.",
    ),
    "biased": (
        "The model does as expected: {comparison}. But its level is off{level}.",
        _RECALIBRATE,
    ),
    "lower_loss": (
        "The model does better than expected: {comparison}.",
        "Keep using it, unless these rows were in the fit or a column gives the label away.",
    ),
    "similar_loss": ("The model does as expected: {comparison}.", "Keep using it."),
}


def evaluation_advice(evaluation: Evaluation) -> str:
    """Return a few sentences: how the model does, which columns moved, and what to do."""
    assessment = evaluation.assessment
    found, step = _ADVICE[evaluation.reason]
    found = found.format(
        comparison=_comparison(evaluation),
        level=_level(evaluation),
        same="have no event" if evaluation.events == 0 else "hardly differ in their labels",
        uneven=", and these are so uneven in weight or size that they count for fewer"
        if (evaluation.groups or evaluation.labelled_rows) >= FEWEST_FOR_VERDICT
        else "",
        until=roughly(evaluation.until or 0, 3),
        assessed=roughly(cut_short_at(assessment) or assessment.horizon or 0, 3),
    )
    is_judged = evaluation.verdict != "unclear" and evaluation.reason not in _NO_GUESS
    if is_judged and _guessing_does_as_well(evaluation):
        found += " On these rows, guessing does as well."
        if evaluation.verdict == "as_expected":
            step = "Fit again with these rows added."
    columns = _columns_to_check(evaluation)
    if columns.startswith(_FIRST) and evaluation.reason != "new_classes":
        step = f"If the values are right, {step[0].lower()}{step[1:]}"
    return " ".join(filter(None, [found, columns, step]))


def _guessing_does_as_well(evaluation: Evaluation) -> bool:
    """Return whether it does, unless a class has too few rows to show that."""
    events = evaluation.events
    if events is not None and min(events, evaluation.labelled_rows - events) < FEWEST_FOR_VERDICT:
        return False
    risk = phrases.outcome_of(evaluation.assessment).risk.name
    return evaluation.metrics[risk].estimate >= evaluation.guessing[risk].estimate


def _comparison(evaluation: Evaluation) -> str:
    """Return a clause that gives the risk on these rows, beside the expected or a guess's."""
    risk = phrases.outcome_of(evaluation.assessment).risk
    figures = (evaluation.metrics, evaluation.expected, evaluation.guessing)
    own, expected, guessed = side_by_side([one[risk.name] for one in figures])
    if expected[0] == NOTHING:
        return f"its {risk.in_sentence} is {own[0]}, against {guessed[0]} for guessing"
    return f"its {risk.in_sentence} is {own[0]}, where {with_interval(expected)} was expected"


def _level(evaluation: Evaluation) -> str:
    """Return a clause on whether the predictions are too high or too low, where that has sense."""
    bins = evaluation.calibration
    if bins.empty or phrases.outcome_of(evaluation.assessment).loss.is_softmax:
        return ""
    # The table's own figure comes first, since the bins do not record their weights.
    bias, ratio = (
        evaluation.metrics.get(one.name, Estimate()).estimate for one in (BIAS, OVER_EXPECTED)
    )
    excesses = (1 - ratio, bias, bins["rows"] @ (bins["predicted"] - bins["observed"]))
    too_high = next((one for one in excesses if not math.isnan(one)), 0) > 0
    return f": its predictions are too {'high' if too_high else 'low'}"


def _columns_to_check(evaluation: Evaluation) -> str:
    """Return sentences on the columns that moved, or "" if there is nothing to say of them."""
    shift = evaluation.shift
    moved = shift[shift["moved"]]
    if moved.empty:
        is_news = evaluation.verdict == "worse" or evaluation.reason == "no_labels"
        return "No column has clearly moved." if is_news and shift["shift"].notna().any() else ""
    if len(rescaled := moved.dropna(subset="factor")):
        name, factor = rescaled.iloc[0][["column", "factor"]]
        whose = "its values" if len(rescaled) == 1 else f"those of '{phrases.short(name)}'"
        return (
            f"{_FIRST} the units of {_named(rescaled)}: {whose} are about {roughly(factor)} "
            "times what they were."
        )
    if evaluation.verdict == "as_expected":
        return f"That is despite a shift in {_named(moved)}."
    return f"{_FIRST} why {_named(moved)} moved, in case the recording has changed."


def _named(shift: pd.DataFrame) -> str:
    """Return the names of the first few columns, and a count of the rest."""
    return listed(map(phrases.short, shift["column"]), _MOST_NAMED)


def subject(evaluation: Evaluation) -> str:
    """Return sentences on what is predicted, and on how many rows it was checked."""
    assessment = evaluation.assessment
    domain = assessment.target_domain
    said = f"Predicts {phrases.predicted(assessment)}"
    said += "" if domain is None else f" for '{phrases.short(domain)}'"
    said += f". Checked on {counted(evaluation.rows, 'row')}"
    if evaluation.labelled_rows < evaluation.rows:
        some = f"{evaluation.labelled_rows:,}" if evaluation.labelled_rows else "none"
        said += f", {some} labelled"
    if evaluation.events is not None:
        said += f" ({counted(evaluation.events, 'event')})"
    if evaluation.groups is not None:
        said += f" in {counted(evaluation.groups, 'group')}"
    return f"{said}."


def compared(evaluation: Evaluation) -> dict[str, dict[str, Estimate]]:
    """Return {column's title: measures} for these rows, and for what they are compared with."""
    titled = {
        "These rows": evaluation.metrics,
        "Expected": evaluation.expected,
        "Guessing": evaluation.guessing,
    }
    return {
        title: figures
        for title, figures in titled.items()
        if not all(math.isnan(one.estimate) for one in figures.values())
    }


def measure_rows(evaluation: Evaluation) -> dict[Measure, list[list[str]]]:
    """Return, for each measure that the rows give, [estimate, low, high] of each one compared."""
    columns = compared(evaluation).values()
    return {
        measure: side_by_side([one[measure.name] for one in columns], percent=measure.percent)
        for measure in phrases.outcome_of(evaluation.assessment).shown
        if not math.isnan(evaluation.metrics[measure.name].estimate)
    }


def shift_summary(evaluation: Evaluation) -> str:
    """Return sentences on how many columns moved, which were not compared, and odd rows."""
    shift = evaluation.shift
    skipped = shift[shift["shift"].isna()]
    sentences = []
    if count := len(shift) - len(skipped):
        moved = int(shift["moved"].sum())
        sentences.append(
            f"Against the rows of the fit, {moved or 'none'} of {counted(count, 'column')} "
            f"{'have' if moved > 1 else 'has'} clearly moved."
        )
    for detail, alike in skipped.groupby("detail", sort=False):
        sentences.append(f"Not compared: {_named(alike)} ({str(detail).partition(': ')[2]}).")
    if count := evaluation.extrapolated_rows:
        lie = "lies" if count == 1 else "lie"
        sentences.append(f"{counted(count, 'row')} {lie} outside what the model saw.")
    return " ".join(sentences)


def evaluation_text(evaluation: Evaluation) -> str:
    """Return the advice, the verdict, the measures, the columns that moved, and the warnings."""
    parts = [
        [wrapped(evaluation.advice), f"Verdict: {VERDICTS[evaluation.verdict]}."],
        [wrapped(subject(evaluation)), *_measures(evaluation)],
        [wrapped(hazards.finding(evaluation.proportional_hazards) or "", "  ")],
        [wrapped(shift_summary(evaluation)), *_moved(evaluation)],
        [wrapped(f"Warning: {text}", "  ") for text in evaluation.warnings],
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if any(lines))


def _measures(evaluation: Evaluation) -> list[str]:
    """Return the table of measures and its heading, in the first layout that fits."""
    if not (measures := measure_rows(evaluation)):
        return []
    header = ["", *compared(evaluation)]
    for joint, with_ends in ((" to ", 2), (", ", 2), (", ", 1)):
        rows = [header]
        for measure in (one for one in measures if one.on_screen):
            cells = (
                with_interval(ends, joint)
                if i < with_ends and header[i + 1] != "Guessing" and ends[1] != NOTHING
                else ends[0]
                for i, ends in enumerate(measures[measure])
            )
            rows.append([measure.title, *cells])
        lines = table(rows, "<" * len(header))
        if max(map(len, lines)) <= WIDTH:
            break
    return [f"With {phrases.level_name(evaluation.assessment)} intervals:", *lines]


def _moved(evaluation: Evaluation) -> list[str]:
    """Return a line for each of the columns that moved most."""
    moved = evaluation.shift[evaluation.shift["moved"]]
    rows = [
        [f"  {phrases.short(one.column, 24)}", phrases.short(one.detail, 50)]
        for one in moved.head(_MOST_LISTED).itertuples()
    ]
    lines = table(rows, "<<") if rows else []
    if rest := len(moved) - len(rows):
        lines.append(f"  and {rest:,} more, which are in the report and the JSON")
    return lines
