"""From a source's parts to its summary: the steps in order, and the warnings for its owner."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from lautum.data.label_checks import checks_for
from lautum.data.many_values import many_valued
from lautum.features.columns import Column, kind_of
from lautum.outcomes import outcome_for
from lautum.sources.baseline import with_source_baseline
from lautum.sources.cell_size import FEWEST_ROWS_BEHIND as FEWEST
from lautum.sources.linear.categories import informative_categories, too_many_categories
from lautum.sources.members.boosting import FEWEST_ROWS
from lautum.sources.pooling.event import with_event
from lautum.sources.sketch import sketch_of
from lautum.sources.summaries.disclosure import (
    NO_STATISTIC,
    all_but_constant,
    identifiers_in,
    on_a_grid,
    settle_disclosure,
)
from lautum.sources.summaries.dominance import (
    CAPPED,
    dominant_note,
    dominant_rows,
)
from lautum.sources.summaries.label_rule import LabelRule, label_rule
from lautum.sources.summaries.leverage import (
    withheld_note,
)
from lautum.sources.summaries.missing_codes import survey_without_codes
from lautum.sources.summaries.more_rows import with_more_rows
from lautum.sources.summaries.parts import Passes
from lautum.sources.summaries.statistics import statistics_of
from lautum.sources.summaries.survey import Survey
from lautum.sources.summary import SourceSummary
from lautum.support.errors import InputError, listed
from lautum.support.findings import Cell, Finding
from lautum.support.names import counted

FEWEST_IN_SOURCE = 20
MOST_FEATURES = 10_000  # their X'X takes 800 MB


@dataclass(frozen=True, kw_only=True)
class Request:
    """What is asked of a summary."""

    task: str
    name: str | None
    trees: bool
    allow_small: bool
    horizon: float | None = None
    pos_label: object = None
    censored: object = None
    order: Sequence[object] | None = None  # of grades, if the user declared it
    keep_columns: tuple[str, ...] = ()  # used as they are, whatever they look like
    text_columns: tuple[str, ...] = ()  # for saved sources only
    # The rest come from the table.
    label: str | None = None
    width: int = 0
    named: bool = True
    has_exposure: bool = False
    zones: dict[str, str] = field(default_factory=dict)


def summary_of(passes: Passes, request: Request) -> tuple[SourceSummary, list[Finding]]:
    """Return the summary, and warnings for its owner, which may name rows and stay out of it."""
    outcome = outcome_for(request.task, request.order)
    outcome = outcome.for_reading(request.pos_label, request.censored)
    survey, passes = survey_without_codes(passes, outcome, request.width, request.keep_columns)
    labelled = survey.counts.total()
    found = list(survey.warnings)
    check_size(labelled, request)
    if survey.first_unlabelled is not None:
        said = (
            f"Left out {counted(survey.unlabelled, 'row')} with no label (the first is "
            f"{passes.name_row(survey.first_unlabelled)})."
        )
        found.append(Finding("unlabelled", said))
    (drawn,) = survey.held
    found += _unlearned(drawn.frame) if labelled >= FEWEST_ROWS else []
    rule, warnings = label_rule(survey, request.horizon, passes.name_row)
    found += warnings
    if len(drawn.positions) == labelled:
        sample, rows = rule.apply(drawn, passes.name_row)
        rule = rule.without(sample.positions[dominant_rows(rule.outcome, rows)])
    return _summary(passes, request, survey, rule, found)


def _summary(
    passes: Passes, request: Request, survey: Survey, rule: LabelRule, earlier: list[Finding]
) -> tuple[SourceSummary, list[Finding]]:
    """Return the summary of the rows that the rule uses, and all the warnings for its owner."""
    found = list(earlier)
    labelled = survey.counts.total()
    (drawn,) = survey.held
    sample, rows = rule.apply(drawn, passes.name_row)
    empty = SourceSummary(
        name=request.name,
        task=request.task,
        family=rule.outcome.family,
        label=request.label,
        classes=rule.outcome.class_names,
        rows=None,
        notes=(NO_STATISTIC,),
        columns=tuple(Column(name, kind_of(values)) for name, values in drawn.frame.items()),
        named=request.named,
        has_exposure=request.has_exposure,
        content=None,
    )
    if len(rows) < FEWEST or all_but_constant(rows.labels[:, None])[0][0]:
        return empty, [*found, Finding("empty", f"This summary teaches nothing. {empty.notes[0]}")]

    checks = checks_for(rule.outcome)
    checks.refuse_rows(sample.frame, replace(rows, position=np.arange(len(rows))))
    identifiers = identifiers_in(sample.frame, rows.labels, request.keep_columns)
    told = settle_disclosure(sample.frame, sample.namer(passes.name_row), identifiers)
    columns = told.columns
    gridded = on_a_grid(told) if request.trees else None  # trees see every category
    chosen = informative_categories(
        rule.outcome, rows.with_inputs(told.coded), columns, told.encoder
    )
    told = replace(told, encoder=chosen)
    found += too_many_categories(columns, of_sources=True)
    if told.encoder.width > MOST_FEATURES:
        raise InputError(
            f"This source has {told.encoder.width:,} features, and a summary holds at most "
            f"{MOST_FEATURES:,}. Leave out some columns."
        )
    whole = len(drawn.positions) == labelled
    screened = (rows.with_inputs(told.coded), columns, [np.arange(len(rows))])
    if leaks := checks.leak_positions(*screened):
        found += checks.leaks(*screened, ())
    unsampled, _ = rule.outcome.unsampled(rows.with_inputs(told.coded), survey.rate_of)
    outcome = with_source_baseline(rule.outcome, unsampled, told.encoder)
    rows = outcome.placed(replace(rows, position=sample.positions))
    stream = None if whole else passes
    on_baseline = replace(rule, outcome=outcome)
    statistics, dominance, kept = statistics_of(told, rows, on_baseline, survey, stream, gridded)
    if stream and len(dominance.dominant):
        return _summary(passes, request, survey, rule.without(dominance.dominant), earlier)
    if stream:
        statistics = with_more_rows(statistics, told, on_baseline, survey, stream)
    used = statistics.moments.rows
    withheld = withheld_note(columns, told.encoder, kept)
    if rule.most_weight < np.inf:
        withheld.append(CAPPED)
    found += [Finding("disclosure", note) for note in withheld]
    if rule.dominant:
        withheld.append(dominant_note(len(rule.dominant)))
        first = passes.name_row(rule.dominant[0])
        mend = "To keep it, cap the label or take its logarithm at every site."
        found.append(Finding("disclosure", f"{withheld[-1]} The first is {first}. {mend}"))
    if np.isfinite(rule.usual[0]) and (outliers := labelled - used - len(rule.dominant)):
        said = f"Left out {counted(outliers, 'row')} for a label far from all the others: "
        limits = Cell("below {:.3g} or above {:.3g}".format(*rule.usual))
        found.append(Finding("outlying label", said, limits, "."))
    summary = replace(
        empty,
        rows=used,
        notes=(*told.notes, *withheld),
        columns=columns,
        content=statistics,
        baseline=outcome.baseline,
        parameters=dict(outcome.parameters),
        sketch=sketch_of(outcome, rows.with_inputs(told.coded)) if whole else None,
        leaks=tuple(sorted(leaks)),
        zones=request.zones,
    )
    return with_event(summary, outcome.about(request.pos_label)), found


def _unlearned(frame: pd.DataFrame) -> list[Finding]:
    """Return a list with a note of the dates and texts, of which saved sources learn more."""
    texts = many_valued(frame, (), ()).texts
    names = [name for name, values in frame.items() if name in texts or kind_of(values) == "date"]
    said = (
        f"A summary learns nothing from the calendar or the words of {listed(names)}. Saved "
        "sources do, and disclose more: pass saved_sources=True (--saved-sources)."
    )
    return [Finding("saved sources", said)] if names else []


def check_size(rows: int, request: Request) -> None:
    """Refuse a source of so many labelled rows, if they are too few."""
    if not rows:
        raise InputError("The source has no labelled row. Check the label column.")
    if rows < FEWEST_IN_SOURCE and not request.allow_small:
        raise InputError(
            f"The source has only {counted(rows, 'labelled row')}, and a summary of fewer than "
            f"{FEWEST_IN_SOURCE} tells much about each. If that is acceptable, pass "
            "allow_small=True (--allow-small)."
        )
