"""The sources whose rows are at hand, as a site. Nothing after this step touches those rows."""

import numpy as np

from lautum.data.dataset import Dataset
from lautum.features.encoder import fit_encoder, value_range
from lautum.features.recoding import own_recoding
from lautum.outcomes.outcome import Conversion
from lautum.sources.boosting import Work, boost
from lautum.sources.levels import telling_levels
from lautum.sources.ridge import fit_linear
from lautum.sources.site import Site, Statistics, piled_ends
from lautum.support.errors import InputError
from lautum.support.threads import in_parallel


def expand(data: Dataset, *, trees: bool, seed: int, threads: int) -> Site:
    outcome, columns, rows = data.outcome, data.columns, data.source_rows()
    encoder = telling_levels(outcome, rows, columns, fit_encoder(rows.inputs, columns))
    _check_memory(len(rows), encoder.width)
    domains = rows.with_inputs(encoder.features(rows.inputs)).by_domain()
    pooled = fit_linear(outcome, domains)
    members = [pooled]
    if len(domains) > 1:
        members = in_parallel(lambda one: fit_linear(outcome, [one]), domains, threads)
    del domains  # their features take as much memory as the table
    stage = None
    if trees:
        stage = boost(Work(outcome, columns, seed, threads), rows, encoder, pooled)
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


def _check_memory(rows: int, width: int) -> None:
    """Ask at once for the least that the linear model holds, rather than fail minutes into it."""
    side = min(rows, width)
    # The features; then a Gram matrix and its eigenvectors, or a copy and a basis of the rows.
    numbers = rows * width + 2 * side * width
    try:
        np.empty(numbers)  # untouched, so it takes no time
    except MemoryError as error:
        raise InputError(
            f"The sources' {rows:,} rows of {width:,} features need over {8 * numbers / 1e9:.1f} "
            "GB of memory, which is more than is free. Leave columns out of X (--drop), or, for "
            "many rows, give the source as a summary (lautum.summarize, or lautum summarize)."
        ) from error
