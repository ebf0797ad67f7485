"""A summary's statistics: a point near the mode from a sample, then the moments about it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from lautum.features.encoder import Encoder, fit_encoder, only_features
from lautum.features.trees import Trees
from lautum.outcomes import Outcome
from lautum.rows import Rows
from lautum.sources.linear.categories import informative_categories
from lautum.sources.linear.moments import Moments, moments
from lautum.sources.linear.ridge import Expansion, expand_about, fit_linear, newton_passes
from lautum.sources.members.boosting import Boosted, Work, boost
from lautum.sources.site import Statistics, piled_ends
from lautum.sources.summaries.disclosure import (
    Coding,
    Disclosure,
    coarse_range,
    without_small_leaves,
)
from lautum.sources.summaries.dominance import (
    Dominance,
)
from lautum.sources.summaries.label_rule import LabelRule
from lautum.sources.summaries.leverage import (
    few_enough,
    only_moments,
    safe_among,
    sample_clears,
)
from lautum.sources.summaries.parts import Advance, Part, Passes
from lautum.sources.summaries.streamed_leverage import safe_in_stream
from lautum.sources.summaries.survey import Survey
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.support.names import by_name
from lautum.support.threads import thread_count

Sums = TypeVar("Sums", Moments, Dominance)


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
        outcome = self.encoding.rule.outcome
        for rows in self.encoding(part, advance):
            raw = rows.inputs @ self.slopes + self.intercept
            total = _added(total, moments(outcome, rows, raw))
            dominance = _added(dominance, Dominance.of(outcome, rows, rows.position, self.centre))
        return total, dominance


def statistics_of(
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
    rates = outcome.ranged_labels(rows)
    rows, shift = outcome.unsampled(rows, survey.rate_of)
    sample = [rows.with_inputs(told.encoder.features(told.coded))]
    fit = fit_linear(outcome, sample)
    centre = rows.mean(outcome.magnitudes(rows))
    dominance = Dominance.of(outcome, rows, rows.position, centre)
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
    is_number = [column.kind != "category" for column in told.columns]
    boosted = None if gridded is None else _boosted(outcome, told, rows.with_inputs(gridded), shift)
    statistics = Statistics(
        encoder=only_features(told.encoder, kept),
        moments=found.sums if kept.all() else only_moments(found.sums, kept),
        penalty=fit.quadratic.penalty,
        constants=told.constants,
        value_range=coarse_range(np.where(is_number, told.coded, np.nan)),
        label_range=(float(low), float(high)),
        label_spread=(float(rates.mean()), float(rates.std())),
        boosted=boosted,
        label_piles=piles,
    )
    return statistics, dominance, kept


def _boosted(outcome: Outcome, told: Disclosure, rows: Rows, shift: Array) -> Boosted | None:
    """Return trees that may be shared. `shift` is what sampling added to the intercept."""
    order = by_name([column.name for column in told.columns])  # the trees' draws go by it
    rows = rows.with_inputs(rows.inputs.take(order, axis=1))
    columns = tuple(told.columns[i] for i in order)
    encoder = informative_categories(outcome, rows, columns, fit_encoder(rows.inputs, columns))
    linear = fit_linear(outcome, [rows.with_inputs(encoder.features(rows.inputs))])
    boosted = boost(Work(outcome, columns, 0, thread_count(None)), rows, encoder, linear)
    if boosted is None:
        return None
    intercept = boosted.intercept - (1 - boosted.linear_share) * shift
    trees = tuple(one.renumbered(order) for one in boosted.trees if isinstance(one, Trees))
    relevance = boosted.relevance[np.argsort(order)]
    return without_small_leaves(Boosted(boosted.linear_share, intercept, trees, relevance))


def _added(total: Sums | None, more: Sums | None) -> Sums | None:
    return total + more if total and more else total or more
