"""A summary's trees boosted again: on a larger sample here, or on every row on a cluster.

The trees of the first sample show how many rounds the labels can bear, and more rows bear more.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from lautum.features.columns import RowNamer
from lautum.features.encoder import Encoder
from lautum.features.trees import Trees
from lautum.outcomes import Outcome
from lautum.rows import Rows
from lautum.sources.linear.moments import diagonalise
from lautum.sources.members.boosting import Boosted, tree_parameters
from lautum.sources.members.distributed_boosting import TreeRows, boost_here, boost_on_cluster
from lautum.sources.members.mean_calibration import sampled_shift
from lautum.sources.site import Statistics
from lautum.sources.summaries.disclosure import Disclosure, on_a_grid, without_small_leaves
from lautum.sources.summaries.label_rule import LabelRule
from lautum.sources.summaries.parts import Advance, Chunk, Part, Passes
from lautum.sources.summaries.survey import Survey
from lautum.support.arrays import Array
from lautum.support.names import by_name
from lautum.support.progress import progress
from lautum.support.threads import in_parallel, thread_count

MOST_NUMBERS = 16_000_000  # in the sample of one machine, of 8 bytes each
_NUMBERS_FOR_AN_OUTPUT = 8  # beside a row's inputs: its starts, and LightGBM's gradients
_MOST_ROUNDS = 2  # times those of the first sample's trees
_MOST_LEAVES = 4  # likewise


class _Drawn(NamedTuple):
    """Rows of a stratified sample, weighted to stand for the source."""

    inputs: Array  # on the grid, in the order of the columns' names
    labels: Array
    offset: Array
    weight: Array
    linear: Array  # the summary's linear model's raw predictions


@dataclass(frozen=True)
class _Drawing:
    """A pass that draws a part's rows."""

    survey: Survey  # for its rates alone
    rule: LabelRule
    told: Disclosure  # without the first sample's rows
    encoder: Encoder
    slopes: Array
    intercept: Array

    def __call__(self, part: Part, advance: Advance) -> _Drawn:
        found = [self._no_rows()]
        for whole in part.chunks():
            chunk = whole.weighed(part.name_row)
            strata = self.survey.outcome.strata(chunk.labels.first, chunk.namer(part.name_row))
            chunk, rows = self.rule.apply(self.survey.draw(chunk, strata), part.name_row)
            if len(rows):
                found.append(self.drawn(chunk, rows, part.name_row))
            advance(whole.size)
        return _joined(found)

    def drawn(self, chunk: Chunk, rows: Rows, name_position: RowNamer) -> _Drawn:
        """Return the rows that the rule made of this chunk, with their inputs."""
        told = self.told
        coded = told.coding.code(chunk.frame, chunk.namer(name_position))
        linear = self.encoder.features(coded) @ self.slopes + self.intercept
        inputs = on_a_grid(replace(told, coded=coded))
        is_category = np.array([column.kind == "category" for column in told.columns])
        inputs[is_category & (inputs < 0)] = np.nan  # an unnamed category counts as missing
        highest = max(self.survey.rates(list(self.survey.counts)))
        weight = rows.weight * highest / _rates(self.survey, chunk)
        offset = self.rule.outcome.tree_offsets(rows)
        return _Drawn(inputs.take(_order(told), axis=1), rows.labels, offset, weight, linear)

    def _no_rows(self) -> _Drawn:
        none = np.empty(0)
        inputs = np.empty((0, len(self.told.columns)))
        raw = np.empty((0, len(self.intercept)))
        return _Drawn(inputs, none, raw, none, raw)


@dataclass(frozen=True)
class _Run:
    """One run of boosting."""

    outcome: Outcome
    constant: Array | None  # the raw prediction to start from; None for the linear model's
    scale: float  # what the trees are multiplied by
    parameters: dict[str, Any]
    rounds: int

    def rows(self, drawn: _Drawn) -> TreeRows:
        """Return the rows as LightGBM takes them."""
        start = drawn.linear
        if self.constant is not None:
            start = np.broadcast_to(self.constant, start.shape)
        labels = drawn.labels
        start = start + drawn.offset
        if len(labels):
            labels, start, own_scale = self.outcome.tree_problem(labels, start)
            labels = labels * (own_scale / self.scale)  # all parts need the same
        return TreeRows(drawn.inputs, labels, start, drawn.weight)


def with_more_rows(
    statistics: Statistics, told: Disclosure, rule: LabelRule, survey: Survey, passes: Passes
) -> Statistics:
    """Return the statistics with trees that were boosted on more rows than the survey's sample."""
    first = statistics.boosted
    outcome = rule.outcome
    wanted = survey.counts.total()
    if passes.client is None:
        wanted = MOST_NUMBERS // (len(told.columns) + _NUMBERS_FOR_AN_OUTPUT * outcome.outputs)
    if first is None or wanted <= survey.wanted:
        return statistics
    drawing = _drawing(statistics, told, rule, Survey(survey.outcome, wanted, counts=survey.counts))
    chunk, rows = rule.apply(survey.held[0], passes.name_row)
    sample = replace(drawing, survey=survey).drawn(chunk, rows, passes.name_row)
    rows = replace(rows, inputs=sample.inputs, weight=sample.weight / sample.weight.mean())
    constant = outcome.intercept(rows)
    ratios = _rates(drawing.survey, chunk) / _rates(survey, chunk)
    growth = growth_of(outcome, rows, constant, ratios)
    runs = _runs(outcome, first, rows, constant, growth)
    order = _order(told)
    categories = [i for i, place in enumerate(order) if told.columns[place].kind == "category"]
    texts = _boosted(passes, drawing, runs, categories)
    each = zip(texts, runs, strict=True)
    trees = [Trees(text, outcome.outputs, run.scale / 2) for text, run in each]

    intercept = constant / 2
    if not outcome.loss.is_quadratic:
        raw = sample.linear / 2 + intercept + sum(one.features(sample.inputs) for one in trees)
        intercept += sampled_shift(outcome, rows, raw, sample.linear, survey.counts.total())
    boosted = Boosted(
        0.5, intercept, tuple(one.renumbered(order) for one in trees), first.relevance
    )
    return replace(statistics, boosted=without_small_leaves(boosted))


def _drawing(statistics: Statistics, told: Disclosure, rule: LabelRule, survey: Survey) -> _Drawing:
    """Return the pass. Its linear model is that of all rows, to which a fit will add the trees."""
    outcome = rule.outcome
    loss = diagonalise(outcome, statistics.moments.summed())
    slopes = loss.slopes(penalty=statistics.penalty if outcome.outputs > 1 else None)
    told = replace(told, coded=told.coded[:0].copy())
    return _Drawing(survey, rule, told, statistics.encoder, slopes, loss.intercept(slopes))


def growth_of(outcome: Outcome, rows: Rows, constant: Array, ratios: Array) -> float:
    """Return how many times more the new rows tell than these, given the ratios of their rates.

    Rows count by their squared residuals, since more rows without a rare event tell little.
    """
    raw = constant + rows.offset[:, None]
    residuals = outcome.loss.gradient_curvature(outcome.loss.read(rows.y), raw)[0]
    return float(np.average(ratios, weights=rows.weight * (residuals**2).sum(axis=1)))


def more_rounds_and_leaves(growth: float) -> tuple[float, float]:
    """Return the factors for the trees' rounds and leaves, when the rows tell `growth` times more.

    Their leaves in all grow as the root of the rows, so that each leaf rests on more rows too.
    """
    more_rounds = min(growth**0.25, _MOST_ROUNDS)
    return more_rounds, min(growth**0.5 / more_rounds, _MOST_LEAVES)


def _runs(
    outcome: Outcome, first: Boosted, rows: Rows, constant: Array, growth: float
) -> list[_Run]:
    """Return the runs from the linear model and from a constant, as in `boost`."""
    more_rounds, more_leaves = more_rounds_and_leaves(growth)
    runs = []
    for start, trees in zip((None, constant), first.trees, strict=True):
        assert isinstance(trees, Trees)
        parameters = tree_parameters(outcome, *rows.inputs.shape, extra=start is None, seed=0)
        parameters["num_leaves"] = round(more_leaves * parameters["num_leaves"])
        rounds = round(more_rounds * trees.rounds)
        runs.append(_Run(outcome, start, 2 * trees.scale, parameters, rounds))
    return runs


def _boosted(
    passes: Passes, drawing: _Drawing, runs: Sequence[_Run], categories: list[int]
) -> list[str]:
    """Return the text of each run's trees."""
    if passes.client is None:
        drawn = _joined(list(passes.run("Sampling for the trees", drawing)))

        def here(run: _Run) -> str:
            return boost_here(run.rows(drawn), categories, run.parameters, run.rounds)

        with progress("Boosting", show=passes.show):
            return in_parallel(here, runs, thread_count(None))

    import dask

    def on_cluster(run: _Run) -> str:
        parts = list(map(dask.delayed(run.rows), passes.tasks(drawing)))
        return boost_on_cluster(passes.client, parts, categories, run.parameters, run.rounds)

    with progress("Boosting", show=passes.show):
        return list(map(on_cluster, runs))


def _rates(survey: Survey, chunk: Chunk) -> Array:
    """Return the chance of each of these labelled rows to be in the survey's sample."""
    strata = survey.outcome.strata(chunk.labels.first, str)
    return strata.each(survey.rates(strata.keys), 1.0)


def _order(told: Disclosure) -> list[int]:
    """Return the columns' positions in the order of their names, which the trees' draws go by."""
    return by_name([column.name for column in told.columns])


def _joined(parts: Sequence[_Drawn]) -> _Drawn:
    if len(parts) == 1:
        return parts[0]
    return _Drawn(*map(np.concatenate, zip(*parts, strict=True)))
