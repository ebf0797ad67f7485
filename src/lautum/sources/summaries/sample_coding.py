"""Working out what a fit did to its sample, and at which sites that can be done again."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from lautum.data.dataset import Dataset
from lautum.data.label_checks import checks_for
from lautum.features.columns import RowNamer, factorise
from lautum.features.recoding import recoding_of
from lautum.outcomes import Outcome
from lautum.rows import Rows
from lautum.sources.encoding.encodings import CrossFits
from lautum.sources.learned import LearnedRows
from lautum.sources.summaries.label_rule import LabelRule
from lautum.sources.summaries.parts import Chunk
from lautum.sources.summaries.row_coding import DOMAIN, GROUPS, FoldRule, RowCoding, group_names
from lautum.sources.summaries.saved_sources import _shareable
from lautum.support.arrays import Array

_ROUNDING = 1e-4  # effects are kept in single precision


class FittedSample(NamedTuple):
    """A sample of a source, and what a fit made of it."""

    chunk: Chunk  # as it came
    positions: Array  # in the source, of each row of the fit's X
    data: Dataset
    cross_fits: CrossFits | None
    learned: LearnedRows


class SampleCoding(NamedTuple):
    """How to code a source's other rows."""

    coding: RowCoding
    rows: Rows  # the sample's, as the members saw them, with their positions in the source
    mean_weights: Array  # of each site's rows, as they come
    altered: Array  # the sites whose sample the coding does not reproduce, and which it leaves out
    ungrouped: Array  # those that it leaves out since it cannot tell their rows' groups


def sample_coding(sample: FittedSample, name_position: RowNamer) -> SampleCoding:
    """Return the coding that gives the sample's rows what the fit gave them."""
    chunk = sample.chunk
    learned = sample.learned
    data = _shareable(sample.data)[0]
    outcome, rows = data.outcome.restricted_to(data.source_rows())
    inputs = recoding_of(learned.columns, data.columns).recode(rows.inputs)
    rows = replace(rows, inputs=inputs, position=sample.positions[rows.position])
    coding = _first_coding(sample, outcome.with_parameters(learned.parameters), name_position)
    coding = _with_screening(coding, chunk, rows, name_position)
    ungrouped = np.empty(0, np.intp)
    if sample.cross_fits:
        fold_rule = _fold_rule(sample, rows)
        coding = replace(coding, derived=sample.cross_fits.derived, fold_rule=fold_rule)
        if data.grouped and GROUPS not in chunk.labels.columns:
            ungrouped = np.flatnonzero(np.isnan(fold_rule.of_site))

    again = coding.rows(chunk, name_position)
    altered = _differing_sites(rows, again)
    own = pd.Series(again.weight, again.position).reindex(rows.position, fill_value=1.0).to_numpy()
    # A fitted row's weight is its own times that of the sampling, which this mean must allow for.
    means = np.bincount(rows.domain, rows.weight) / np.bincount(rows.domain, rows.weight / own)
    left = {*altered, *ungrouped}
    sites = {name: -1 if site in left else site for name, site in coding.sites.items()}
    return SampleCoding(replace(coding, sites=sites), rows, means, altered, ungrouped)


def _first_coding(sample: FittedSample, outcome: Outcome, name_position: RowNamer) -> RowCoding:
    """Return the coding of the sites, the labels and the columns, before any screening."""
    learned = sample.learned
    labels = sample.chunk.labels
    reader = outcome.with_classes(learned.classes).for_reading(
        outcome.event_value, outcome.censored_value
    )
    seen = factorise(labels[DOMAIN])[1] if DOMAIN in labels.columns else []
    return RowCoding(
        outcome,
        LabelRule(reader.having_seen(labels.first)),
        checks_for(reader).missing_codes(labels.first, sample.chunk.namer(name_position)).missing,
        dict.fromkeys(seen, -1) | {name: i for i, name in enumerate(learned.source_names)},
        tuple(column for column in learned.columns if not column.derived),
        {},
        [learned.encodings.derived],
    )


def _with_screening(
    coding: RowCoding, chunk: Chunk, fitted: Rows, name_position: RowNamer
) -> RowCoding:
    """Return the coding with the values that the fit read as missing, and its labels' range.

    That range is widened by its own width, but only halfway to a label that the fit left out.
    """
    chunk, rows = coding.labelled(chunk, name_position)
    places = pd.Index(fitted.position).get_indexer(chunk.positions)
    kept = places >= 0
    coded = coding.coded(chunk, name_position)[kept]
    blanked = np.isnan(fitted.inputs[places[kept], : coded.shape[1]]) & ~np.isnan(coded)
    missing = {
        int(i): np.unique(coded[blanked[:, i], i]).tolist()
        for i in np.flatnonzero(blanked.any(axis=0))
    }
    labels = rows.labels
    low = labels[kept].min()
    high = labels[kept].max()
    reach = 2 * max(high - low, 1.0)
    below = labels[labels < low].max(initial=low - reach)
    above = labels[labels > high].min(initial=high + reach)
    rule = replace(coding.rule, usual=((low + below) / 2, (high + above) / 2))
    return replace(coding, rule=rule, missing=missing)


def _fold_rule(sample: FittedSample, rows: Rows) -> FoldRule:
    """Return the folds that the sample's sites, rows and groups had."""
    assert sample.cross_fits
    by_position = sample.cross_fits.fold.set_axis(sample.positions[sample.cross_fits.fold.index])
    fold = by_position.loc[rows.position]
    of_site = fold.groupby(rows.domain).first().where(fold.groupby(rows.domain).nunique() == 1)
    of_row = fold[of_site.isna().to_numpy()[rows.domain]]
    groups = group_names(sample.chunk).set_axis(sample.chunk.positions)
    return FoldRule(of_site.to_numpy(), of_row, of_row.groupby(groups.loc[of_row.index]).first())


def _differing_sites(fitted: Rows, again: Rows) -> Array:
    """Return the sites with a row that only one of the two has, or that they code otherwise."""
    both, ours, theirs = np.intersect1d(fitted.position, again.position, return_indices=True)
    same = np.ones(len(both), dtype=bool)
    each = ((*rows.inputs.T, rows.labels, rows.offset) for rows in (fitted, again))
    for one, other in zip(*each, strict=True):
        rounding = _ROUNDING * np.nan_to_num(one).std()
        same &= np.isclose(one[ours], other[theirs], rtol=1e-9, atol=rounding, equal_nan=True)
    return np.union1d(np.delete(fitted.domain, ours[same]), np.delete(again.domain, theirs[same]))
