"""From a source's parts to its summary: a point near the mode from a sample, then the moments."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from lautum.data.detectors.wild import LABEL_LEAP, wild_labels
from lautum.data.flattery import leak_warning
from lautum.data.follow_up import supported_horizon
from lautum.features.columns import Column, RowNamer, factorise, kind_of
from lautum.features.encoder import Encoder, fit_encoder
from lautum.features.trees import Trees
from lautum.outcomes import Outcome, outcome_for
from lautum.outcomes.baseline import even_baseline
from lautum.rows import Rows
from lautum.sources.baseline import with_source_baseline
from lautum.sources.boosting import Boosted, Work, boost
from lautum.sources.levels import telling_levels, too_many_levels
from lautum.sources.making.disclosure import (
    Coding,
    Disclosure,
    all_but_constant,
    coarse_range,
    on_a_grid,
    rows_singled_out,
    settle_disclosure,
    without_small_leaves,
)
from lautum.sources.making.dominance import Dominance
from lautum.sources.making.missing_codes import survey_without_codes
from lautum.sources.making.parts import Advance, Chunk, Part, Passes
from lautum.sources.making.survey import Survey
from lautum.sources.moments import Moments, moments
from lautum.sources.ridge import Expansion, expand_about, fit_linear, newton_passes
from lautum.sources.site import Statistics, piled_ends
from lautum.sources.summary import FEWEST_ROWS_BEHIND as FEWEST
from lautum.sources.summary import SourceSummary
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.support.findings import Cell, Finding
from lautum.support.names import Key, by_name, counted, in_order, key_of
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
    keep_columns: tuple[str, ...] = ()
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

    def apply(self, chunk: Chunk, name_position: RowNamer) -> tuple[Chunk, Rows]:
        """Those rows as they came, and their labels and offsets."""
        outcome, name_row = self.outcome, chunk.namer(name_position)
        if outcome.classes is None:
            labels, _ = outcome.read(chunk.labels, name_row)
        else:
            strata = outcome.strata(chunk.labels, name_row)
            position = {key_of(text): float(i) for i, text in enumerate(outcome.classes)}
            labels = strata.each([position.get(key, np.nan) for key in strata.keys], np.nan)
        used = (labels >= self.usual[0]) & (labels <= self.usual[1])
        rows = chunk.rows(outcome, np.where(used, labels, np.nan), name_row)
        if chunk.weights is not None:
            rows = replace(rows, weight=chunk.weights.to_numpy() / self.mean_weight)
        return (chunk, rows) if used.all() else (chunk.take(np.flatnonzero(used)), rows.take(used))


@dataclass(frozen=True)
class Expanding:
    """A pass that adds up the moments about one point."""

    rule: LabelRule
    coding: Coding
    encoder: Encoder
    slopes: Array
    intercept: Array
    centre: float  # of the labels

    def __call__(self, part: Part, advance: Advance) -> tuple[Moments | None, Dominance | None]:
        total, dominance = None, None
        for whole in part.chunks():
            chunk, rows = self.rule.apply(whole.weighed(part.name_row), part.name_row)
            if len(rows):
                coded = self.coding.code(chunk.frame, chunk.namer(part.name_row))
                rows = rows.with_inputs(self.encoder.features(coded))
                raw = rows.inputs @ self.slopes + self.intercept
                total = _added(total, moments(self.rule.outcome, rows, raw))
                dominance = _added(
                    dominance, Dominance.of(rows.labels, chunk.positions, self.centre)
                )
            advance(whole.size)
        return total, dominance


def summary_of(passes: Passes, request: Request) -> tuple[SourceSummary, list[Finding]]:
    """The summary, and warnings for its owner, which may name rows and so stay out of it."""
    survey, passes = survey_without_codes(
        passes, outcome_for(request.task), request.width, request.keep_columns
    )
    labelled, found = survey.counts.total(), list(survey.warnings)
    _check_size(labelled, request)
    if survey.first_unlabelled is not None:
        said = (
            f"Left out {counted(survey.unlabelled, 'row')} with no label (the first is "
            f"{passes.name_row(survey.first_unlabelled)})."
        )
        found.append(Finding("unlabelled", said))
    (drawn,) = survey.held
    rule = _label_rule(survey, drawn, request, passes.name_row, found)
    if survey.total_weight:
        rule = replace(rule, mean_weight=survey.total_weight / labelled)
        if survey.most_weight > survey.total_weight / FEWEST:
            said = (
                f"One row has {survey.most_weight / survey.total_weight:.0%} of all the weight, so "
                "this summary's means come close to giving it away. Cap the weights."
            )
            found.append(Finding("disclosure", said))
    sample, rows = rule.apply(drawn, passes.name_row)
    empty = SourceSummary(
        name=request.name,
        task=request.task,
        label=request.label,
        classes=None if rule.outcome.classes is None else tuple(rule.outcome.classes),
        rows=None,
        notes=(f"Fewer than {FEWEST} labels differ from the rest, so it holds no statistic.",),
        columns=tuple(Column(name, kind_of(values)) for name, values in drawn.frame.items()),
        named=request.named,
        has_exposure=request.has_exposure and not rule.outcome.is_timed,
        content=None,
    )
    if len(rows) < FEWEST or all_but_constant(rows.labels[:, None])[0][0]:
        return empty, [*found, Finding("empty", f"This summary teaches nothing. {empty.notes[0]}")]

    told = settle_disclosure(sample.frame, sample.namer(passes.name_row))
    columns = told.coding.columns
    gridded = on_a_grid(told) if request.trees else None  # trees see every level
    chosen = telling_levels(rule.outcome, rows.with_inputs(told.coded), columns, told.encoder)
    told = replace(told, encoder=chosen)
    found += too_many_levels(columns, of_sources=True)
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
    rule = replace(rule, outcome=outcome)
    rows = outcome.placed(replace(rows, position=sample.positions))
    statistics, dominance = _statistics(
        told, rows, rule, survey, None if whole else passes, gridded
    )
    if outcome.has_dispersion:
        found += dominance.warning(passes.name_row)
    used = statistics.moments.rows
    if said := _given_away(told, used, max(request.width, told.encoder.width), whole):
        found.append(Finding("disclosure", said))
    if outcome.has_dispersion and used < labelled:
        said = f"Left out {counted(labelled - used, 'row')} for a label far from all the others: "
        limits = Cell("below {:.3g} or above {:.3g}".format(*rule.usual))
        found.append(Finding("wild label", said, limits, "."))
    summary = replace(empty, rows=used, notes=told.notes, columns=columns, content=statistics)
    return replace(summary, baseline=outcome.baseline), found


def _given_away(told: Disclosure, rows: int, width: int, whole: bool) -> str:
    """A warning, if the statistics would show some row. `whole` is for a sample of all rows."""
    if rows <= width:
        return (
            f"This source has no more rows ({rows:,}) than columns ({width:,}), so its summary "
            "may give its rows away. Send it only to someone who may see them."
        )
    exposed = whole and told.encoder.width and rows_singled_out(told.encoder.features(told.coded))
    if not exposed:
        return ""
    return (
        f"Combining this summary's statistics would give away {counted(exposed, 'row')}, as "
        "when two columns are empty in all but one of the same rows. If that matters, leave "
        "out columns that mark few rows, or nearly the same ones."
    )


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
    outcome, counts = survey.outcome, survey.counts
    if outcome.has_classes:
        keys = sorted((key for key in counts if counts[key] >= FEWEST), key=in_order)
        if rare := counts.total() - sum(counts[key] for key in keys):
            said = (
                f"Left out {counted(rare, 'row')} whose class has fewer than {FEWEST} rows. Such "
                "a class is not named in the summary."
            )
            found.append(Finding("rare class", said))
        codes, texts = factorise(sample.labels)
        spellings: dict[Key, str] = {}
        for position, _ in Counter(codes.tolist()).most_common():
            spellings.setdefault(key_of(texts[position]), texts[position])
        return LabelRule(outcome_for(outcome.task, [spellings[key] for key in keys]))

    _, rows = LabelRule(outcome).apply(sample, name_position)
    if outcome.is_timed:
        horizon = request.horizon
        if horizon is None:
            horizon, chosen = supported_horizon(rows.time)
            found.append(chosen)
        return LabelRule(outcome.on(even_baseline(rows, horizon)))
    wild = wild_labels(rows.labels, rows.offset, outcome.ordinary_distance)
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
) -> tuple[Statistics, Dominance]:
    """`passes` is None when the sample is the whole source, and `gridded` when it has no trees."""
    outcome, keys = rule.outcome, list(survey.counts)
    rates = rows.rates if outcome.has_dispersion else np.full(1, np.nan)
    rows, shift = outcome.unsampled(rows, dict(zip(keys, survey.rates(keys), strict=True)))
    sample = [rows.with_inputs(told.encoder.features(told.coded))]
    fit, centre = fit_linear(outcome, sample), float(rows.labels.mean())
    dominance = Dominance.of(rows.labels, rows.position, centre)

    def over_all_rows(slopes: Array, intercepts: Array) -> Expansion:
        nonlocal dominance
        assert passes is not None
        work = Expanding(rule, told.coding, told.encoder, slopes, intercepts[0], centre)
        total, whole = None, None
        for sums, labels in passes.run("Summarizing", work):
            total, whole = _added(total, sums), _added(whole, labels)
        if total is None or whole is None:
            raise InputError("The source changed while it was being read. Run this again.")
        dominance = whole
        return Expansion.of(outcome, [total])

    if passes is None:
        found = expand_about(outcome, sample, fit.slopes, fit.intercepts - shift)
    else:
        found = newton_passes(over_all_rows, fit.slopes, fit.intercepts - shift)
    (low,), (high,) = coarse_range(rates[:, None])
    piles = piled_ends(rates)  # each is many rows' value, so it need not be rounded
    low, high = (
        end if end in piles else rounded
        for end, rounded in ((rates.min(), low), (rates.max(), high))
    )
    is_number = [column.kind != "category" for column in told.coding.columns]
    stage = None if gridded is None else _boosted(outcome, told, rows.with_inputs(gridded), shift)
    statistics = Statistics(
        encoder=told.encoder,
        moments=found.sums,
        penalty=fit.quadratic.penalty,
        constants=told.constants,
        value_range=coarse_range(np.where(is_number, told.coded, np.nan)),
        label_range=(float(low), float(high)),
        label_spread=(float(rates.mean()), float(rates.std())),
        stage=stage,
        label_piles=piles,
    )
    return statistics, dominance


def _boosted(outcome: Outcome, told: Disclosure, rows: Rows, shift: Array) -> Boosted | None:
    """`shift` is what sampling by class added to the intercept."""
    order = by_name([column.name for column in told.coding.columns])  # the trees' draws go by it
    rows = rows.with_inputs(rows.inputs.take(order, axis=1))
    columns = tuple(told.coding.columns[i] for i in order)
    encoder = telling_levels(outcome, rows, columns, fit_encoder(rows.inputs, columns))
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
