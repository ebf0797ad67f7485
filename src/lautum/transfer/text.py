"""An assessment as one screen of text."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.cells import cell_len

from lautum.support.inert import inert
from lautum.transfer import wording
from lautum.transfer.rounding import NOTHING, as_share, as_weight, with_interval

if TYPE_CHECKING:
    from lautum.transfer.assessment import Assessment

WIDTH = 80
_MOST_SOURCES = 4
_LEFT_TO_THE_REPORT = ("squared_error", "brier", "calibration_intercept")


def as_text(assessment: "Assessment") -> str:
    parts = [_verdicts(assessment), _measures(assessment)]
    if not assessment.sources.empty:
        parts += [_strategies(assessment), _sources(assessment)]
    if assessment.warnings:
        parts.append([wrapped(f"Warning: {text}", "  ") for text in assessment.warnings])
    return "\n\n".join("\n".join(lines) for lines in parts)


def wrapped(text: str, indent: str = "") -> str:
    """A paragraph within the width. A path or a flag is never split."""
    return textwrap.fill(
        inert(text), WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def table(rows: Sequence[Sequence[str]], align: str) -> list[str]:
    """`align` has "<" or ">" for each column."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        spaces = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        cells = (
            cell + space if side == "<" else space + cell
            for cell, space, side in zip(row, spaces, align, strict=True)
        )
        lines.append("  ".join(cells).rstrip())
    return lines


def _verdicts(assessment: "Assessment") -> list[str]:
    lines = [wrapped("Verdict: {}. {}".format(*wording.verdict(assessment)))]
    if update := wording.update_verdict(assessment):
        lines.append(wrapped("Updating: {}. {}".format(*update)))
    return lines


def _measures(assessment: "Assessment") -> list[str]:
    subject = wrapped(wording.subject(assessment))
    if reason := wording.why_no_estimate(assessment):
        return [subject, wrapped(reason)]
    header = ["", *wording.compared(assessment)]
    measures = {
        wording.MEASURES[name].title: figures
        for name, figures in wording.measure_rows(assessment).items()
        if name not in _LEFT_TO_THE_REPORT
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


def _heading(assessment: "Assessment") -> str:
    intervals = f"with {wording.level_name(assessment)} intervals"
    if assessment.task == "regression":
        intervals = f"in the label's units, {intervals}"
    elif not assessment.sources.empty:
        risk = wording.MEASURES[wording.risk_measure(assessment)].title.lower()
        intervals += f" (the verdicts go by {risk})"
    return f"Expected on new target rows, {intervals}:"


def _stacked(title: str, figures: list[list[str]]) -> list[tuple[str, list[str]]]:
    ranges = ["" if low == NOTHING else f"({low}, {high})" for _, low, high in figures]
    return [(title, [ends[0] for ends in figures]), ("", ranges)]


def _strategies(assessment: "Assessment") -> list[str]:
    frame = assessment.strategies
    rows = [["Strategy", "Share", wording.MEASURES[wording.risk_measure(assessment)].title, ""]]
    risks = wording.strategy_risks(assessment)
    for name, share, risk in zip(frame["strategy"], frame["share"], risks, strict=True):
        rows.append([name, as_share(share), risk, wording.STRATEGIES.get(name, "")])
    return table(rows, "<>><")


def _sources(assessment: "Assessment") -> list[str]:
    sources = assessment.sources
    shown = wording.notable_sources(assessment, _MOST_SOURCES + (len(sources) == _MOST_SOURCES + 1))
    rows = [["Source", "Rows", "Weight", "Effect of pooling its rows"]]
    for one in shown.itertuples():
        name = wording.short(one.source)
        # Plain "hurts" would seem to contradict a model that gains from it at a small weight.
        effect = "hurts at full weight" if one.effect == "hurts" else one.effect
        rows.append([name, f"{one.rows:,}", as_weight(one.source_weight), effect])
    lines = table(rows, "<>><")
    if len(rest := sources.drop(shown.index)):
        lines.append(f"and {len(rest):,} more: {wording.tally(rest)}")
    return lines
