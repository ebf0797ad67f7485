"""From a source's parts to its summary: a point near the mode from a sample, then the moments."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from lautum.data.detectors.outliers import LABEL_LEAP, outlying_labels
from lautum.data.horizon import supported_horizon
from lautum.data.late_entry import refuse_late_entry
from lautum.data.optimistic_bias import leak_warning
from lautum.data.spellings import spellings_by_key
from lautum.features.columns import Column, RowNamer, factorise, kind_of
from lautum.features.encoder import Encoder, fit_encoder
from lautum.features.trees import Trees
from lautum.outcomes import Outcome, outcome_for
from lautum.outcomes.baseline import even_baseline
from lautum.rows import Rows
from lautum.sources.baseline import with_source_baseline
from lautum.sources.linear.categories import informative_categories, too_many_categories
from lautum.sources.linear.moments import Moments, moments
from lautum.sources.linear.ridge import Expansion, expand_about, fit_linear, newton_passes
from lautum.sources.members.boosting import Boosted, Work, boost
from lautum.sources.pooling.event import with_event
from lautum.sources.site import Statistics, piled_ends
from lautum.sources.sketch import sketch_of
from lautum.sources.summaries.disclosure import (
    NO_STATISTIC,
    Coding,
    Disclosure,
    all_but_constant,
    coarse_range,
    identifiers_in,
    on_a_grid,
    settle_disclosure,
    without_small_leaves,
)
from lautum.sources.summaries.dominance import (
    CAPPED,
    Dominance,
    dominant_note,
    dominant_rows,
    weight_cap,
)
from lautum.sources.summaries.leverage import (
    few_enough,
    only_features,
    only_moments,
    safe_among,
    sample_clears,
    withheld_note,
)
from lautum.sources.summaries.missing_codes import survey_without_codes
from lautum.sources.summaries.parts import Advance, Chunk, Part, Passes
from lautum.sources.summaries.streamed_leverage import safe_in_stream
from lautum.sources.summaries.survey import Survey
from lautum.sources.summary import FEWEST_ROWS_BEHIND as FEWEST
from lautum.sources.summary import SourceSummary
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.support.findings import Cell, Finding
from lautum.support.names import by_name, counted, in_order, key_among
from lautum.support.threads import thread_count

FEWEST_IN_SOURCE = 20
MOST_FEATURES = 10_000  # their X'X takes 800 MB

Sums = TypeVar("Sums", Moments, Dominance)


@dataclass(frozen=True, kw_only=True)
class Request:
    task: str
    name: str | None
    trees: bool
    allow_small: bool
    horizon: float | None = None
    pos_label: object = None
    keep_columns: tuple[str, ...] = ()  # used as they are, whatever they look like
    # The rest come from the table.
    label: str | None = None
    width: int = 0
    named: bool = True
    has_exposure: bool = False


@dataclass(frozen=True)
class LabelRule:
    """Which rows are used: those of the outcome's classes, or with a label in the usual range."""

    outcome: Outcome
    usual: tuple[float, float] = (-np.inf, np.inf)
    mean_weight: float = 1.0
    most_weight: float = np.inf
    dominant: tuple[int, ...] = ()  # positions of rows that are left out, as the sums show them

    def without(self, positions: Array) -> "LabelRule":
        return replace(self, dominant=(*self.dominant, *positions.tolist()))

    def apply(self, chunk: Chunk, name_position: RowNamer) -> tuple[Chunk, Rows]:
        """Those rows as they came, and their labels and offsets."""
        outcome = self.outcome
        name_row = chunk.namer(name_position)
        if outcome.classes is None:
            labels, _ = outcome.read(chunk.labels, name_row)
        else:
            strata = outcome.strata(chunk.labels, name_row)
            key = key_among(outcome.classes)
            position = {key(text): float(i) for i, text in enumerate(outcome.classes)}
            texts = factorise(chunk.labels)[1]
            labels = strata.each([position.get(key(text), np.nan) for text in texts], np.nan)
        used = (labels >= self.usual[0]) & (labels <= self.usual[1])
        used &= ~np.isin(chunk.positions, self.dominant)
        rows = chunk.rows(outcome, np.where(used, labels, np.nan), name_row)
        if chunk.weights is not None:
            weights = np.minimum(chunk.weights.to_numpy(), self.most_weight)
            rows = replace(rows, weight=weights / self.mean_weight)
        return (chunk, rows) if used.all() else (chunk.take(np.flatnonzero(used)), rows.take(used))


@dataclass(frozen=True)
class Encoding:
    """Reads a part's rows, with their features as inputs."""

    rule: LabelRule
    coding: Coding
    encoder: Encoder

    def __call__(self, part: Part, advance: Advance) -> Iterator[Rows]:
        for whole in part.chunks():
            chunk, rows = self.rule.apply(whole.weighed(part.name_row), part.name_row)
            if len(rows):
                coded = self.coding.code(chunk.frame, chunk.namer(part.name_row))
                yield replace(rows, inputs=self.encoder.features(coded), position=chunk.positions)
            advance(whole.size)


@dataclass(frozen=True)
class Expanding:
    """A pass that adds up the moments about one point."""

    encoding: Encoding
    slopes: Array
    intercept: Array
    centre: float  # of the labels

    def __call__(self, part: Part, advance: Advance) -> tuple[Moments | None, Dominance | None]:
        total = None
        dominance = None
        for rows in self.encoding(part, advance):
            raw = rows.inputs @ self.slopes + self.intercept
            total = _added(total, moments(self.encoding.rule.outcome, rows, raw))
            dominance = _added(dominance, Dominance.of(rows, rows.position, self.centre))
        return total, dominance


def summary_of(passes: Passes, request: Request) -> tuple[SourceSummary, list[Finding]]:
    """The summary, and warnings for its owner, which may name rows and so stay out of it."""
    outcome = outcome_for(request.task)
    outcome = outcome.about(request.pos_label) if outcome.is_timed else outcome
    survey, passes = survey_without_codes(passes, outcome, request.width, request.keep_columns)
    labelled = survey.counts.total()
    found = list(survey.warnings)
    _check_size(labelled, request)
    if survey.first_unlabelled is not None:
        said = (
            f"Left out {counted(survey.unlabelled, 'row')} with no label (the first is "
            f"{passes.name_row(survey.first_unlabelled)})."
        )
        found.append(Finding("unlabelled", said))
    (drawn,) = survey.held
    rule = _label_rule(survey, drawn, request, passes.name_row, found)
    rule = _weighing(rule, survey)
    if len(drawn.positions) == labelled and rule.outcome.has_dispersion:
        sample, rows = rule.apply(drawn, passes.name_row)
        rule = rule.without(sample.positions[dominant_rows(rows)])
    return _summary(passes, request, survey, rule, found)


def _weighing(rule: LabelRule, survey: Survey) -> LabelRule:
    """Return the rule with the mean weight, and a cap if a row would outweigh the rest."""
    count = survey.counts.total()
    if not survey.total_weight:
        return rule
    cap = weight_cap(survey.heaviest, survey.total_weight) if count >= FEWEST else np.inf
    total = survey.total_weight - np.maximum(survey.heaviest - cap, 0).sum()
    return replace(rule, mean_weight=total / count, most_weight=cap)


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
        label=request.label,
        classes=None if rule.outcome.classes is None else tuple(rule.outcome.classes),
        rows=None,
        notes=(NO_STATISTIC,),
        columns=tuple(Column(name, kind_of(values)) for name, values in drawn.frame.items()),
        named=request.named,
        has_exposure=request.has_exposure and not rule.outcome.is_timed,
        content=None,
    )
    if len(rows) < FEWEST or all_but_constant(rows.labels[:, None])[0][0]:
        return empty, [*found, Finding("empty", f"This summary teaches nothing. {empty.notes[0]}")]

    if rule.outcome.is_timed:
        refuse_late_entry(sample.frame, replace(rows, position=np.arange(len(rows))))
    identifiers = identifiers_in(sample.frame, rows.labels, request.keep_columns)
    told = settle_disclosure(sample.frame, sample.namer(passes.name_row), identifiers)
    columns = told.coding.columns
    gridded = on_a_grid(told) if request.trees else None  # trees see every level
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
    found += leak_warning(
        rule.outcome, rows.with_inputs(told.coded), columns, [np.arange(len(rows))]
    )
    outcome = with_source_baseline(rule.outcome, rows.with_inputs(told.coded), told.encoder)
    rows = outcome.placed(replace(rows, position=sample.positions))
    stream = None if whole else passes
    on_baseline = replace(rule, outcome=outcome)
    statistics, dominance, kept = _statistics(told, rows, on_baseline, survey, stream, gridded)
    if stream and outcome.has_dispersion and len(dominance.dominant):
        return _summary(passes, request, survey, rule.without(dominance.dominant), earlier)
    used = statistics.moments.rows
    withheld = withheld_note(columns, told.encoder, kept) + [CAPPED] * (rule.most_weight < np.inf)
    found += [Finding("disclosure", note) for note in withheld]
    if rule.dominant:
        withheld.append(dominant_note(len(rule.dominant)))
        first = passes.name_row(rule.dominant[0])
        mend = "To keep it, cap the label or take its logarithm at every site."
        found.append(Finding("disclosure", f"{withheld[-1]} The first is {first}. {mend}"))
    if outcome.has_dispersion and (wild := labelled - used - len(rule.dominant)):
        said = f"Left out {counted(wild, 'row')} for a label far from all the others: "
        limits = Cell("below {:.3g} or above {:.3g}".format(*rule.usual))
        found.append(Finding("wild label", said, limits, "."))
    summary = replace(
        empty,
        rows=used,
        notes=(*told.notes, *withheld),
        columns=columns,
        content=statistics,
        baseline=outcome.baseline,
        sketch=sketch_of(outcome, rows.with_inputs(told.coded)) if whole else None,
    )
    about = outcome if outcome.is_timed else outcome.about(request.pos_label)
    return with_event(summary, about), found


def _check_size(rows: int, request: Request) -> None:
    if not rows:
        raise InputError("The source has no labelled row. Check the label column.")
    if rows < FEWEST_IN_SOURCE and not request.allow_small:
        raise InputError(
            f"The source has only {counted(rows, 'labelled row')}, and a summary of fewer than "
            f"{FEWEST_IN_SOURCE} tells much about each. If that is acceptable, pass "
            "allow_small=True (--allow-small)."
        )


def _label_rule(
    survey: Survey, sample: Chunk, request: Request, name_position: RowNamer, found: list[Finding]
) -> LabelRule:
    """Leave out a rare class, whose column of X'y would be its rows, and any wild label."""
    outcome = survey.outcome
    counts = survey.counts
    if outcome.has_classes:
        keys = sorted((key for key in counts if counts[key] >= FEWEST), key=in_order)
        if rare := counts.total() - sum(counts[key] for key in keys):
            said = (
                f"Left out {counted(rare, 'row')} whose class has fewer than {FEWEST} rows. Such "
                "a class is not named in the summary."
            )
            found.append(Finding("rare class", said))
        spellings = spellings_by_key(sample.labels, FEWEST)
        return LabelRule(outcome_for(outcome.task, [t for key in keys for t in spellings[key]]))

    _, rows = LabelRule(outcome).apply(sample, name_position)
    if outcome.is_timed:
        horizon = request.horizon
        if horizon is None:
            horizon, chosen = supported_horizon(rows.time)
            found.append(chosen)
        baseline = even_baseline(rows, horizon, fewest_at_zero=FEWEST)
        return LabelRule(outcome.having_seen(sample.labels).on(baseline))
    wild = outlying_labels(rows.labels, rows.offset, outcome.ordinary_distance)
    if rows.offset.any() and not len(wild):  # a vast count may have a vast exposure
        return LabelRule(outcome)
    middle = float(np.median(rows.labels))
    reach = float(np.abs(np.delete(rows.labels, wild) - middle).max())
    reach = LABEL_LEAP * max(reach, outcome.ordinary_distance)
    return LabelRule(outcome, (middle - reach, middle + reach))


def _statistics(
    told: Disclosure,
    rows: Rows,
    rule: LabelRule,
    survey: Survey,
    passes: Passes | None,
    gridded: Array | None,
) -> tuple[Statistics, Dominance, Array]:
    """Return the statistics, the labels' dominance, and a mask of the features that they keep.

    `passes` is None when the sample is the whole source, and `gridded` when it has no trees.
    """
    outcome = rule.outcome
    keys = list(survey.counts)
    rates = rows.rates if outcome.has_dispersion else np.full(1, np.nan)
    rows, shift = outcome.unsampled(rows, dict(zip(keys, survey.rates(keys), strict=True)))
    sample = [rows.with_inputs(told.encoder.features(told.coded))]
    fit = fit_linear(outcome, sample)
    centre = rows.mean(rows.labels)
    dominance = Dominance.of(rows, rows.position, centre)
    encoding = Encoding(rule, told.coding, told.encoder)

    def over_all_rows(slopes: Array, intercepts: Array) -> Expansion:
        nonlocal dominance
        assert passes is not None
        work = Expanding(encoding, slopes, intercepts[0], centre)
        total = None
        whole = None
        for sums, labels in passes.run("Summarizing", work):
            total = _added(total, sums)
            whole = _added(whole, labels)
        if total is None or whole is None:
            raise InputError("The source changed while it was being read. Run this again.")
        dominance = whole
        return Expansion.of(outcome, [total])

    if passes is None:
        found = expand_about(outcome, sample, fit.slopes, fit.intercepts - shift)
    else:
        found = newton_passes(over_all_rows, fit.slopes, fit.intercepts - shift)
    centred = sample[0].inputs - sample[0].inputs.mean(axis=0)
    kept = few_enough(centred, fit.quadratic, found.sums.rows - 1)
    if passes is None:
        kept[kept] = safe_among([centred[:, kept]])
    elif not sample_clears([centred[:, kept]], only_moments(found.sums, kept)):
        kept[kept] = safe_in_stream(passes, encoding, kept)
    (low,), (high,) = coarse_range(rates[:, None])
    piles = piled_ends(rates)  # each is many rows' value, so it need not be rounded
    low, high = (
        end if end in piles else rounded
        for end, rounded in ((rates.min(), low), (rates.max(), high))
    )
    is_number = [column.kind != "category" for column in told.coding.columns]
    stage = None if gridded is None else _boosted(outcome, told, rows.with_inputs(gridded), shift)
    statistics = Statistics(
        encoder=only_features(told.encoder, kept),
        moments=found.sums if kept.all() else only_moments(found.sums, kept),
        penalty=fit.quadratic.penalty,
        constants=told.constants,
        value_range=coarse_range(np.where(is_number, told.coded, np.nan)),
        label_range=(float(low), float(high)),
        label_spread=(float(rates.mean()), float(rates.std())),
        boosted=stage,
        label_piles=piles,
    )
    return statistics, dominance, kept


def _boosted(outcome: Outcome, told: Disclosure, rows: Rows, shift: Array) -> Boosted | None:
    """`shift` is what sampling by class added to the intercept."""
    order = by_name([column.name for column in told.coding.columns])  # the trees' draws go by it
    rows = rows.with_inputs(rows.inputs.take(order, axis=1))
    columns = tuple(told.coding.columns[i] for i in order)
    encoder = informative_categories(outcome, rows, columns, fit_encoder(rows.inputs, columns))
    linear = fit_linear(outcome, [rows.with_inputs(encoder.features(rows.inputs))])
    stage = boost(Work(outcome, columns, 0, thread_count(None)), rows, encoder, linear)
    if stage is None:
        return None
    intercept = stage.intercept - (1 - stage.linear_share) * shift
    trees = tuple(one.renumbered(order) for one in stage.trees if isinstance(one, Trees))
    relevance = stage.relevance[np.argsort(order)]
    return without_small_leaves(Boosted(stage.linear_share, intercept, trees, relevance))


def _added(total: Sums | None, more: Sums | None) -> Sums | None:
    return total + more if total and more else total or more
