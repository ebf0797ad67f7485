"""What is fitted to the sources' rows, beyond what a summary of them could hold."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lautum.data.categories import coded_as_new
from lautum.rows import Rows
from lautum.sources import members
from lautum.sources.differences.cross_validation import (
    SiteCrossValidation,
    cross_validate,
    left_out,
    refitting,
)
from lautum.sources.differences.site_metrics import (
    FEWEST_FOR_FORECAST,
    SourceOnlyMetrics,
    source_only_metrics,
)
from lautum.sources.members.blending import WeightedMembers, fit_members
from lautum.sources.members.member import SourceData, is_narrow, refit_sample
from lautum.support.arrays import Array
from lautum.support.progress import progress

_DESCRIBED_CELLS = 500_000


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


def fit_source_models(data: SourceData, options: FitOptions) -> SourceModels:
    """Return the members and the cross-validation that the options ask for and the rows allow."""
    work = data.work
    encoder = data.base.encoder
    trees = data.base.boosted if options.ensemble else None
    kinds = [kind for kind in members.KINDS if trees or kind.is_base]
    as_new = refit_sample(work, data.rows.with_inputs(coded_as_new(data.rows, work.columns, {})))
    narrow = is_narrow(work.outcome, encoder)
    validation = None
    show = bool(options.verbose and trees and narrow)
    with progress("Learning how sites differ", len(kinds) + 1, show=show) as advance:
        blend = fit_members(kinds, data, advance)
        if trees and narrow:
            validation = cross_validate(work, as_new, encoder, trees)
        advance(1)
    lacks_metrics = options.forecast and not (validation and validation.unchanged)
    if lacks_metrics and (metrics := _held_out_metrics(data, as_new)):
        validation = replace(validation or SiteCrossValidation(None, (), None), unchanged=metrics)
    return SourceModels(_deviations(data), blend, validation)


def _held_out_metrics(data: SourceData, as_new: Rows) -> SourceOnlyMetrics | None:
    """Return each site's metrics under the other sites' base models; None with too few sites.

    `as_new` is the refit sample, with its categories coded as a new site's would be.
    """
    work = data.work
    if data.refit_sample.domain[-1] + 1 < FEWEST_FOR_FORECAST:
        return None
    rng = np.random.RandomState(work.seed)
    trees = data.base.boosted
    for like in (trees, None) if trees else (None,):  # a few small sites are too little for trees
        raw = left_out(work, as_new, refitting(work, data.base.encoder, like), rng)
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
