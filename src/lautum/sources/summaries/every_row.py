"""Saved sources' large trees boosted again on a cluster, on every row that the sample stood for."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lautum.features.trees import Trees
from lautum.rows import Rows
from lautum.sources.learned import LearnedRows
from lautum.sources.members.boosting import Work, domain_intercepts
from lautum.sources.members.distributed_boosting import TreeRows, boost_on_cluster
from lautum.sources.members.growing_trees import GrowingTreesMember, enlarged, site_codes
from lautum.sources.summaries.dominance import CAPPED
from lautum.sources.summaries.more_rows import growth_of, more_rounds_and_leaves
from lautum.sources.summaries.parts import Advance, Part, Passes
from lautum.sources.summaries.row_coding import RowCoding
from lautum.sources.summaries.sample_coding import FittedSample, SampleCoding, sample_coding
from lautum.support.arrays import Array
from lautum.support.errors import listed
from lautum.support.findings import Finding
from lautum.support.progress import progress


@dataclass(frozen=True)
class _Coding:
    """A pass that gives a part's rows as LightGBM takes them."""

    read: Callable[[Any], Part]  # parses a part's text as the sample's was parsed
    coding: RowCoding
    mean_weights: Array
    most_weight: float
    sites: Array  # their values in the trees' last column
    intercepts: Array  # (sites, outputs)
    categories: list[int]
    scale: float  # what the trees are multiplied by
    width: int

    def __call__(self, part: Part, advance: Advance) -> TreeRows:
        found = [self.tree_rows(Rows.of(np.empty((0, self.width))))]
        for chunk in self.read(part).chunks():
            if len(rows := self.coding.rows(chunk, part.name_row)):
                weight = np.minimum(rows.weight / self.mean_weights[rows.domain], self.most_weight)
                found.append(self.tree_rows(replace(rows, weight=weight)))
        return TreeRows(*map(np.concatenate, zip(*found, strict=True)))

    def tree_rows(self, rows: Rows) -> TreeRows:
        """Return coded rows with their site as a column, and its intercept to start from."""
        inputs = np.column_stack([rows.inputs, self.sites[rows.domain]])
        codes = inputs[:, self.categories]
        inputs[:, self.categories] = np.where(codes < 0, np.nan, codes)
        labels = rows.labels
        start = self.intercepts[rows.domain]
        if len(rows):
            start = start + self.coding.outcome.tree_offsets(rows)
            labels, start, own_scale = self.coding.outcome.tree_problem(labels, start)
            labels = labels * (own_scale / self.scale)  # all parts need the same
        return TreeRows(inputs, labels, start, rows.weight)


def with_every_row(
    sample: FittedSample,
    stands_for: Array,
    passes: Passes,
    read: Callable[[Any], Part],
    seed: int,
) -> tuple[LearnedRows, list[Finding]]:
    """Return the sources with large trees that saw every row, and notes of what they did see.

    Each row of the sample `stands_for` so many of the source's. The members' weights stay.
    """
    learned = sample.learned
    blend = learned.source_models.blend
    first = next((one for one in blend.members if isinstance(one, GrowingTreesMember)), None)
    if first is None:
        said = "Large trees got no weight in the sample, so the cluster boosted none on the rest."
        return learned, [Finding("sampled", said)]
    found = sample_coding(sample, passes.name_row)
    notes = _left_to_the_sample(found, learned)
    if max(found.coding.sites.values()) < 0:
        return learned, notes
    ratios = stands_for[np.searchsorted(sample.chunk.positions, found.rows.position)]
    member = _boosted(first, found, learned, ratios, passes, read, seed)
    members = tuple(member if one is first else one for one in blend.members)
    models = replace(learned.source_models, blend=replace(blend, members=members))
    counts = re.findall(r"(?m)^leaf_count=(.*)$", member.trees.trees.text)[0]
    said = f"The cluster boosted the large trees on {sum(map(int, counts.split())):,} rows."
    return replace(learned, source_models=models), [Finding("sampled", said), *notes]


def _boosted(
    first: GrowingTreesMember,
    found: SampleCoding,
    learned: LearnedRows,
    ratios: Array,
    passes: Passes,
    read: Callable[[Any], Part],
    seed: int,
) -> GrowingTreesMember:
    """Return the member boosted again, with the more rounds and leaves that more rows bear."""
    import dask

    rows = found.rows
    outcome = found.coding.outcome
    columns = learned.columns
    trees = first.trees.trees
    intercepts = domain_intercepts(outcome, rows)
    categories = [i for i, column in enumerate(columns) if column.kind == "category"]
    coding = _Coding(
        read=read,
        coding=found.coding,
        mean_weights=found.mean_weights,
        most_weight=rows.weight.max() if CAPPED in learned.notes else np.inf,
        sites=site_codes(rows),
        intercepts=intercepts,
        categories=[*categories, len(columns)],
        scale=trees.scale,
        width=len(columns),
    )
    left = np.isin(rows.domain, [*found.altered, *found.ungrouped])
    growth = growth_of(outcome, rows, intercepts[rows.domain], np.where(left, 1.0, ratios))
    more_rounds, more_leaves = more_rounds_and_leaves(max(growth, 1.0))
    work = Work(outcome, columns, seed, 1)
    parameters, rounds = enlarged(work, rows, more_rounds * trees.rounds, more_leaves)
    parts = [*passes.tasks(coding), dask.delayed(coding.tree_rows(rows.take(left)), traverse=False)]
    with progress("Boosting", show=passes.show), warnings.catch_warnings():
        # The encodings go in the graph, since data that is scattered dies with its worker.
        warnings.filterwarnings("ignore", "Sending large graph")
        text = boost_on_cluster(passes.client, parts, coding.categories, parameters, rounds)
    again = replace(first.trees, trees=Trees(text, outcome.outputs, trees.scale))
    return GrowingTreesMember(again, intercepts.mean(axis=0))


def _left_to_the_sample(found: SampleCoding, learned: LearnedRows) -> list[Finding]:
    """Return a note for each reason why the trees see only the sample of some sites."""
    reasons = (
        (found.altered, "some of those were changed or left out, as in a change of units"),
        (found.ungrouped, "the groups were guessed. Name them with groups (--group)"),
    )
    return [
        Finding(
            "sampled",
            f"Of {listed(learned.source_names[i] for i in sites)}, the large trees saw only the "
            f"sampled rows, since {why}.",
        )
        for sites, why in reasons
        if len(sites)
    ]
