"""An assessment as one screen of text."""

from lautum.assessment.result import Assessment
from lautum.wording import phrases
from lautum.wording.rounding import NOTHING, as_share, as_weight, with_interval
from lautum.wording.terminal import WIDTH, table, wrapped

_MOST_SOURCES = 4


def as_text(assessment: Assessment) -> str:
    parts = [_verdicts(assessment), _measures(assessment)]
    if not assessment.target_rows:
        parts += [_shift(assessment)] if len(phrases.shifted(assessment, 1)) else []
    elif not assessment.sources.empty:
        parts.append(_strategies(assessment))
        parts += [_sources(assessment)] if phrases.has_source_rows(assessment) else []
    if assessment.warnings:
        parts.append([wrapped(f"Warning: {text}", "  ") for text in assessment.warnings])
    return "\n\n".join("\n".join(lines) for lines in parts)


def _verdicts(assessment: Assessment) -> list[str]:
    lines = [wrapped("Verdict: {}. {}".format(*phrases.verdict(assessment)))]
    if update := phrases.update_verdict(assessment):
        lines.append(wrapped("Updating: {}. {}".format(*update)))
    return lines


def _measures(assessment: Assessment) -> list[str]:
    subject = wrapped(phrases.subject(assessment))
    if reason := phrases.why_no_estimate(assessment):
        return [subject, wrapped(reason)]
    header = ["", *phrases.compared(assessment)]
    measures = {
        measure.title: figures
        for measure, figures in phrases.measure_rows(assessment).items()
        if measure.on_screen
    }
    for joint in (" to ", ", ", None):  # the first layout that fits
        rows = [header]
        for title, figures in measures.items():
            if joint:
                rows.append([title, *(with_interval(ends, joint) for ends in figures)])
            else:
                rows += [[end, *cells] for end, cells in _stacked(title, figures)]
        lines = table(rows, "<" * len(header))
        if max(map(len, lines)) <= WIDTH:
            break
    return [subject, wrapped(_heading(assessment)), *lines]


def _heading(assessment: Assessment) -> str:
    intervals = f"with {phrases.level_name(assessment)} intervals"
    outcome = phrases.outcome_of(assessment)
    if not assessment.target_rows:
        return (
            "This is a forecast, from how each source fares with the others' model. It holds "
            f"only if the target is like them ({intervals}):"
        )
    if outcome.has_units:
        intervals = f"in the label's units, {intervals}"
    elif not assessment.sources.empty:
        intervals += f" (the verdicts go by {outcome.risk.title.lower()})"
    basis = "the target's and the sources'" if phrases.is_sharpened(assessment) else "its own"
    return f"Expected on new target rows, from {basis} left-out rows, {intervals}:"


def _stacked(title: str, figures: list[list[str]]) -> list[tuple[str, list[str]]]:
    ranges = ["" if low == NOTHING else f"({low}, {high})" for _, low, high in figures]
    return [(title, [ends[0] for ends in figures]), ("", ranges)]


def _strategies(assessment: Assessment) -> list[str]:
    frame = assessment.strategies
    rows = [["Strategy", "Share", phrases.outcome_of(assessment).risk.title, ""]]
    risks = phrases.strategy_risks(assessment)
    for name, share, risk in zip(frame["strategy"], frame["share"], risks, strict=True):
        rows.append([name, as_share(share), risk, phrases.STRATEGIES.get(name, "")])
    return table(rows, "<>><")


def _shift(assessment: Assessment) -> list[str]:
    rows = [["Unlike the sources in", "Shift", "Target against sources"]]
    for one in phrases.shifted(assessment, 5).itertuples():
        rows.append(
            [phrases.short(one.column, 24), f"{one.shift:.1f}", phrases.short(one.detail, 46)]
        )
    return table(rows, "<><")


def _sources(assessment: Assessment) -> list[str]:
    sources = assessment.sources[assessment.sources["rows"] > 0]
    shown = phrases.notable_sources(assessment, _MOST_SOURCES + (len(sources) == _MOST_SOURCES + 1))
    rows = [["Source", "Rows", "Weight", "Effect of pooling its rows"]]
    for one in shown.itertuples():
        name = phrases.short(one.source)
        # Plain "hurts" would seem to contradict a model that gains from it at a small weight.
        effect = "hurts at full weight" if one.effect == "hurts" else one.effect
        rows.append([name, f"{one.rows:,}", as_weight(one.source_weight), effect])
    lines = table(rows, "<>><")
    if len(rest := sources.drop(shown.index)):
        lines.append(f"and {len(rest):,} more: {phrases.tally(rest)}")
    return lines
