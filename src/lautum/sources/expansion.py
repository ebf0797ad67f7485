"""The sources whose rows are at hand, as a site. Nothing after this step touches those rows."""

import numpy as np

from lautum.data.dataset import Dataset
from lautum.features.encoder import fit_encoder, value_range
from lautum.features.recoding import own_recoding
from lautum.outcomes.outcome import Conversion
from lautum.sources.boosting import boost
from lautum.sources.ridge import fit_linear
from lautum.sources.site import Site, Statistics, piled_ends
from lautum.support.threads import in_parallel


def expand(data: Dataset, *, trees: bool, seed: int, threads: int) -> Site:
    outcome, columns, rows = data.outcome, data.columns, data.source_rows()
    encoder = fit_encoder(rows.inputs, columns)
    domains = rows.with_inputs(encoder.features(rows.inputs)).by_domain()
    pooled = fit_linear(outcome, domains)
    members = [pooled]
    if len(domains) > 1:
        members = in_parallel(lambda one: fit_linear(outcome, [one]), domains, threads)
    del domains  # their features take as much memory as the table
    stage = None
    if trees:
        stage = boost(outcome, rows, columns, encoder, pooled, seed=seed, threads=threads)
    (low, high), rates = value_range(rows.inputs), rows.rates
    statistics = Statistics(
        encoder=encoder,
        moments=pooled.quadratic,
        penalty=pooled.quadratic.penalty,
        constants=np.where((low == high) & (data.is_number | (low >= 0)), low, np.nan),
        value_range=(low, high),
        label_range=(float(rates.min()), float(rates.max())),
        label_spread=(np.nan, np.nan),
        stage=stage,
        label_piles=piled_ends(rates),
    )
    same = Conversion(np.eye(outcome.outputs), np.zeros(outcome.outputs))
    alone = tuple(fit.quadratic for fit in members)
    return Site(data.source_names, columns, statistics, own_recoding(columns), same, alone)
