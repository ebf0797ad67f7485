"""An assessment as one screen of text."""

from lautum.assessment.result import Assessment
from lautum.outcomes.intervals import from_columns
from lautum.outcomes.wording import SUGGESTION
from lautum.wording import hazards, later, phrases
from lautum.wording.rounding import side_by_side, with_interval
from lautum.wording.terminal import WIDTH, table, wrapped

_LINES = 24  # before the warnings
_MOST_NAMED = 3
# Plain "hurts" would seem to contradict a model that gains from it at a small weight.
_EFFECTS = {"helps": "Helpful", "hurts": "Unlike the target", "unclear": "No clear effect"}


def as_text(assessment: Assessment) -> str:
    """Return the advice, verdicts and measures, the details that fit, and then the warnings."""
    parts = [[wrapped(assessment.advice), *_verdicts(assessment)], _measures(assessment)]
    room = _LINES - sum(text.count("\n") + 1 for lines in parts for text in lines) - len(parts)
    details = []
    for text in filter(None, _details(assessment)):
        paragraph = wrapped(text, "  ")
        lines = paragraph.count("\n") + 1
        if lines <= room:
            details.append(paragraph)
            room -= lines
    parts += [
        details + _readings(assessment),
        [wrapped(f"Warning: {text}", "  ") for text in assessment.warnings],
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _verdicts(assessment: Assessment) -> list[str]:
    """Return a paragraph for the verdict on borrowing, and one for that on updating, if any."""
    lines = [wrapped("Verdict: {}. {}".format(*phrases.verdict(assessment)))]
    if update := phrases.update_verdict(assessment):
        lines.append(wrapped("Updating: {}. {}".format(*update)))
    return lines


def _measures(assessment: Assessment) -> list[str]:
    """Return the lines that say what is predicted, and give the measures or why there are none."""
    subject = wrapped(phrases.subject(assessment))
    if reason := phrases.why_no_estimate(assessment):
        return [subject, wrapped(reason)]
    header = ["", *phrases.compared(assessment)]
    measures = phrases.measure_rows(assessment)
    # Where one class is rare, every model has about the same error rate.
    rare = phrases.is_rare(assessment)
    shown = [one for one in measures if one.on_screen and not (rare and one.percent)]
    for joint, beside in ((" to ", True), (", ", True), (" to ", False)):  # the first that fits
        rows = [header]
        for measure in shown:
            ours, *others = measures[measure]
            first = with_interval(ours, joint) if beside else ours[0]
            rows.append([measure.title, first, *(ends[0] for ends in others)])
            if not beside:
                rows.append(["", f"({ours[1]} to {ours[2]})", *[""] * len(others)])
        lines = table(rows, "<" * len(header))
        if max(map(len, lines)) <= WIDTH:
            break
    if cost := later.what_time_costs(assessment):
        lines.append(wrapped(cost))
    if hazards.is_violated(tests := assessment.proportional_hazards):
        lines.append(wrapped(hazards.finding(tests) or ""))
    return [subject, wrapped(_heading(assessment)), *lines]


def _heading(assessment: Assessment) -> str:
    """Return the words above the table of measures."""
    intervals = f"with {phrases.level_name(assessment)} intervals"
    outcome = phrases.outcome_of(assessment)
    if not assessment.target_rows:
        when = f" for {later.new_rows(assessment)}" if assessment.time_cost else ""
        return (
            f"This is a forecast{when}, from each source's error under the others' model. It "
            f"holds only if the target is like them ({intervals}):"
        )
    intervals = outcome.wording.measures.format(intervals=intervals, risk=outcome.risk.in_sentence)
    return f"Expected on {later.new_rows(assessment)}{phrases.cut_short(assessment)}, {intervals}:"


def _details(assessment: Assessment) -> list[str | None]:
    """Return the optional paragraphs, most wanted first, with None for any that does not apply."""
    suggestions = [note for note in assessment.inputs if note.startswith(SUGGESTION)]
    if not assessment.target_rows:
        return [*suggestions, _shift(assessment), _columns(assessment)]
    asked_for = [phrases.at_threshold(assessment), _subgroups(assessment), *suggestions]
    usual = [_sources(assessment), _columns(assessment)]
    tests = assessment.proportional_hazards
    return [*asked_for, *usual, None if hazards.is_violated(tests) else hazards.finding(tests)]


def _subgroups(assessment: Assessment) -> str | None:
    """Return a sentence giving the risk in the largest subgroups, or None if there are none."""
    risk = phrases.outcome_of(assessment).risk
    frame = assessment.subgroups
    if frame.empty:
        return None
    largest = frame.nlargest(_MOST_NAMED + 1, "rows").sort_index()
    each = (
        f"{phrases.short(one['subgroup'], 14)} "
        + with_interval(side_by_side([from_columns(risk.name, one)])[0])
        for one in largest.to_dict("records")
    )
    return f"{risk.title} by subgroup: {', '.join(each)}{_more(len(frame) - len(largest))}."


def _sources(assessment: Assessment) -> str | None:
    """Return sentences naming the sources that help, hurt or do neither; None if none has rows."""
    sources = assessment.sources[assessment.sources["rows"] > 0]
    sentences = []
    most = max(_MOST_NAMED + 1 - sources["effect"].nunique(), 1)
    for effect, words in _EFFECTS.items():
        if len(alike := sources[sources["effect"] == effect]):
            names = alike.sort_values("source_weight", ascending=False, kind="stable")["source"]
            named = ", ".join(phrases.short(name, 20) for name in names.head(most))
            sentences.append(f"{words}: {named}{_more(len(alike) - most)}.")
    return f"Sources. {' '.join(sentences)}" if sentences else None


def _columns(assessment: Assessment) -> str | None:
    """Return a sentence naming the most important columns, or None.

    It is None if no column matters, or if the target's rows do not show the model to be useful.
    """
    frame = assessment.importance[assessment.importance["importance"] > 0]
    if frame.empty or (assessment.target_rows and assessment.use_verdict != "useful"):
        return None
    names = ", ".join(phrases.short(name, 20) for name in frame["column"].head(_MOST_NAMED))
    return f"Leading columns: {names}."


def _readings(assessment: Assessment) -> list[str]:
    """Return a paragraph on the columns that gave more than their own values, if any did."""
    columns = assessment.columns
    if (columns := columns[columns["used"] & (columns["note"] != "")]).empty:
        return []
    each = (
        f"as {phrases.reading(*how)}: "
        + ", ".join(phrases.short(name, 20) for name in alike["column"].head(_MOST_NAMED))
        + _more(len(alike) - _MOST_NAMED)
        for how, alike in columns.groupby(["type", "note"], sort=False)
    )
    return [wrapped(f"Read {'; '.join(each)}.", "  ")]


def _shift(assessment: Assessment) -> str | None:
    """Return a sentence on the columns most unlike the sources', or None if none differs much."""
    each = (
        f"{phrases.short(one.column, 24)} ({phrases.short(one.detail, 46)})"
        for one in phrases.shifted(assessment, _MOST_NAMED).itertuples()
    )
    return f"Unlike the sources in: {said}." if (said := ", ".join(each)) else None


def _more(count: int) -> str:
    """Return " and N more", or "" for none."""
    return f" and {count:,} more" if count > 0 else ""
