"""What the sources' rows teach, beyond what a summary of them could hold."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lautum.data.categories import coded_as_new
from lautum.features.encoder import Encoder
from lautum.features.networks import Networks
from lautum.features.trees import SiteTrees
from lautum.outcomes import Outcome
from lautum.rows import Rows
from lautum.sources.differences.cross_validation import (
    SiteCrossValidation,
    cross_validate,
    left_out,
    refitting,
)
from lautum.sources.differences.site_metrics import FEWEST_FOR_FORECAST, source_only_metrics
from lautum.sources.members.boosting import Boosted, Work
from lautum.sources.members.networks import fit_networks
from lautum.sources.members.site_trees import fit_site_trees
from lautum.support.arrays import Array
from lautum.support.progress import progress

_FEWEST_ROWS = 200  # for a network
_REFITTED_CELLS = 600_000  # rows x columns x outputs, in each of the many refits of the trees
# rows
_MOST_REFITTED = 8000
_FEWEST_REFITTED = 1000
_MOST_OUTPUTS = 20
_MOST_FEATURES = 2000
_DESCRIBED_CELLS = 500_000


class FitOptions(NamedTuple):
    """What a fit wants of the sources' rows, beside their linear model."""

    trees: bool
    ensemble: bool  # networks, trees that see the site, and the rehearsal
    forecast: bool  # how each site fares with the others' model, even without that rehearsal
    verbose: bool


@dataclass(frozen=True)
class SourceModels:
    deviations: Array  # of each column's numbers
    site_intercept: Array  # the intercept that goes with the site trees
    networks: Networks | None = None
    site_trees: SiteTrees | None = None
    cross_validation: SiteCrossValidation | None = None
    shift: Array | None = None  # added to the intercept of the blend of trees and networks


def learn(
    work: Work, rows: Rows, encoder: Encoder, trees: Boosted | None, options: FitOptions
) -> SourceModels:
    sample = rows.sample(max(_DESCRIBED_CELLS // max(len(work.columns), 1), 500), 0).inputs
    numbers = encoder.numbers
    deviations = np.zeros(len(work.columns))
    scaled = encoder.features(sample)[:, : len(numbers)]
    present = np.maximum((~np.isnan(sample[:, numbers])).mean(axis=0), 1e-9)
    deviations[numbers] = scaled.std(axis=0) / np.sqrt(present) * encoder.scale
    found = SourceModels(deviations, np.zeros(work.outcome.outputs))
    some = refitted_rows(work, rows)
    as_new = refitted_rows(work, rows.with_inputs(coded_as_new(rows, work.columns, {})))
    if trees and options.ensemble and suits_ensemble(work.outcome, encoder):
        with progress("Learning how sites differ", 3, show=options.verbose) as advance:
            if len(rows) >= _FEWEST_ROWS and not work.outcome.is_timed:  # they fit a mean label
                found = replace(found, networks=fit_networks(work, rows, encoder))
            advance(1)
            found = replace(found, cross_validation=cross_validate(work, as_new, encoder, trees))
            advance(1)
            # Trees on a small part of the rows would only weaken the rest.
            if some.domain.any() and len(some) >= len(rows) / 2:
                site_trees, level = fit_site_trees(work, some, trees.rounds[-1])
                found = replace(found, site_trees=site_trees, site_intercept=level)
    wanted = options.forecast and some.domain[-1] + 1 >= FEWEST_FOR_FORECAST
    if not wanted or (found.cross_validation and found.cross_validation.unchanged):
        return found
    rng = np.random.RandomState(work.seed)
    for like in (trees, None)[: 1 + bool(trees)]:  # a few small sites are too little for trees
        raw = left_out(work, as_new, refitting(work, encoder, like), rng)
        if unchanged := source_only_metrics(work.outcome, some, raw):
            cross_validation = found.cross_validation or SiteCrossValidation(None, (), None)
            return replace(found, cross_validation=replace(cross_validation, unchanged=unchanged))
    return found


def suits_ensemble(outcome: Outcome, encoder: Encoder) -> bool:
    return outcome.outputs <= _MOST_OUTPUTS and encoder.width <= _MOST_FEATURES


def refitted_rows(work: Work, rows: Rows) -> Rows:
    most = _REFITTED_CELLS // max(len(work.columns) * work.outcome.outputs, 1)
    return rows.sample(min(max(most, _FEWEST_REFITTED), _MOST_REFITTED), work.seed).renumbered()
