"""What is fitted to the sources' rows, beyond what a summary of them could hold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lautum.data.categories import coded_as_new
from lautum.rows import Rows
from lautum.sources import members
from lautum.sources.differences.cross_validation import SiteCrossValidation, cross_validate
from lautum.sources.differences.site_metrics import (
    FEWEST_FOR_FORECAST,
    SourceOnlyMetrics,
    source_only_metrics,
)
from lautum.sources.members.blending import WeightedMembers, blend_of, weights_of
from lautum.sources.members.left_out import FOLDS, left_out, site_folds
from lautum.sources.members.member import Member, SourceData, is_narrow, refit_sample
from lautum.sources.members.stacking import stacking_weights
from lautum.sources.members.trees import TreesMember
from lautum.sources.source_residuals import SourceResiduals, fit_source_residuals
from lautum.support.arrays import Array
from lautum.support.progress import progress
from lautum.support.threads import concurrently, in_background

_DESCRIBED_CELLS = 500_000
_STACKED_ROWS = 40_000


class FitOptions(NamedTuple):
    """What a fit wants of the sources' rows, beside their linear model."""

    trees: bool
    ensemble: bool  # every member that suits them, and leave-sites-out cross-validation
    forecast: bool  # held-out site metrics, even without the rest of that cross-validation
    verbose: bool


@dataclass(frozen=True)
class SourceModels:
    """The first stage's members, and what leaving sites out showed."""

    deviations: Array  # (columns,): the standard deviation of each one's numbers; 0 for categories
    blend: WeightedMembers
    cross_validation: SiteCrossValidation | None = None
    residuals: SourceResiduals | None = None


def fit_source_models(data: SourceData, options: FitOptions) -> SourceModels:
    """Return the members and the cross-validation that the options ask for and the rows allow."""
    work = data.work
    trees = data.base.boosted if options.ensemble else None
    kinds = [kind for kind in members.KINDS if (trees or kind.is_base) and kind.suits(data)]
    weights = weights_of([kind.share for kind in kinds])
    as_new = data.rows.with_inputs(coded_as_new(data.rows, work.columns, {}))
    sample = refit_sample(work, as_new)
    encoder = data.base.encoder
    validates = bool(trees and is_narrow(work.outcome, encoder))
    slow = [kind for kind in kinds if kind.is_slow]
    show = options.verbose and validates
    with (
        progress("Learning how sites differ", len(kinds) + 1, show=show) as advance,
        in_background(lambda kind: kind.fit(data), slow, work.threads) as slow_fit,
    ):
        rng = np.random.RandomState(work.seed)
        raw = None
        if validates:
            weights, raw = _stacked(kinds, weights, data, as_new, sample, rng)
        advance(1)

        def validated() -> SiteCrossValidation | None:
            if raw is None or trees is None:
                return None
            return cross_validate(work.outcome, sample, raw, encoder, trees.relevance, rng)

        def fitted() -> SourceModels:
            found = []
            for kind, weight in zip(kinds, weights, strict=True):
                member = None
                if weight or kind.is_base:
                    own = replace(data, weight=weight)
                    member = slow_fit(kind) if kind.is_slow else kind.fit(own)
                found.append(member)
                advance(1)
            residuals = None if raw is None else fit_source_residuals(work, sample, raw)
            return SourceModels(_deviations(data), blend_of(found, weights, data), None, residuals)

        models, validation = concurrently(fitted, validated, work.threads)
    lacks_metrics = options.forecast and not (validation and validation.unchanged)
    if lacks_metrics and (metrics := _held_out_metrics(data, sample)):
        validation = replace(validation or SiteCrossValidation(None, (), None), unchanged=metrics)
    return replace(models, cross_validation=validation)


def _stacked(
    kinds: Sequence[type[Member]],
    usual: Array,
    data: SourceData,
    rows: Rows,
    sample: Rows,
    rng: np.random.RandomState,
) -> tuple[Array, Array]:
    """Return the members' weights, and the `sample`'s left-out predictions."""
    trees = data.base.boosted
    fold = _folds(data, sample, rng)
    if len(sample) < len(rows) / 2:
        (raw,) = left_out([TreesMember], data, sample, fold, trees, quick=True)
        return _weights_at_scale(kinds, usual, data, rows), raw
    raws = left_out(kinds, data, sample, fold, trees, quick=True)
    weights = stacking_weights(data.work.outcome, sample, raws, usual)
    return weights, np.tensordot(weights, raws, 1)


def _folds(data: SourceData, sample: Rows, rng: np.random.RandomState) -> Array:
    """Return the fold of each row of a sample, whose sites are numbered afresh."""
    largest = int(np.bincount(sample.domain).argmax())
    return site_folds(sample, rng, largest if data.self_encoded else None)


def _weights_at_scale(
    kinds: Sequence[type[Member]], usual: Array, data: SourceData, rows: Rows
) -> Array:
    """Return the weights for a large table, from one fold of a far larger sample than the refits'.

    Some members only overtake the others with many rows.
    """
    work = data.work
    sample = rows.sample(_STACKED_ROWS, work.seed).renumbered()
    fold = _folds(data, sample, np.random.RandomState(work.seed))
    shares = np.bincount(fold[fold >= 0]) / len(fold)
    fold = np.where(fold == np.abs(shares - 1 / FOLDS).argmin(), 0, -1)
    raws = left_out(kinds, data, sample, fold, data.base.boosted)
    return stacking_weights(work.outcome, sample, raws, usual)


def _held_out_metrics(data: SourceData, as_new: Rows) -> SourceOnlyMetrics | None:
    """Return each site's metrics under the other sites' base models; None with too few sites.

    `as_new` is the refit sample, with its categories coded as a new site's would be.
    """
    work = data.work
    if data.refit_sample.domain[-1] + 1 < FEWEST_FOR_FORECAST:
        return None
    rng = np.random.RandomState(work.seed)
    trees = data.base.boosted
    # A forecast cannot spare a site, so one that encoded itself is scored without those columns.
    inputs = as_new.inputs.copy()
    inputs[np.ix_(as_new.domain == np.bincount(as_new.domain).argmax(), data.self_encoded)] = 0
    as_new = as_new.with_inputs(inputs)
    for like in (trees, None) if trees else (None,):  # a few small sites are too little for trees
        (raw,) = left_out([TreesMember], data, as_new, site_folds(as_new, rng, None), like)
        if metrics := source_only_metrics(work.outcome, data.refit_sample, raw):
            return metrics
    return None


def _deviations(data: SourceData) -> Array:
    """Return each numeric column's standard deviation in a sample, and 0 for the others."""
    columns = len(data.work.columns)
    encoder = data.base.encoder
    numbers = encoder.numbers
    sample = data.rows.sample(max(_DESCRIBED_CELLS // max(columns, 1), 500), 0).inputs
    scaled = encoder.features(sample)[:, : len(numbers)]
    present = np.maximum((~np.isnan(sample[:, numbers])).mean(axis=0), 1e-9)
    deviations = np.zeros(columns)
    deviations[numbers] = scaled.std(axis=0) / np.sqrt(present) * encoder.scale
    return deviations
