"""The sources that came as rows, fitted as one `Site` without the target's rows."""

from dataclasses import replace
from itertools import compress

import numpy as np

from lautum.data.dataset import Dataset
from lautum.features.categories import FEWEST_ROWS_OF_A_CATEGORY
from lautum.features.columns import Column
from lautum.features.encoder import fit_encoder, value_range
from lautum.features.recoding import recoding_of
from lautum.rows import Rows
from lautum.sources.baseline import with_source_baseline
from lautum.sources.encoding.cross_fitting import dominant_site
from lautum.sources.linear.categories import informative_categories
from lautum.sources.linear.ridge import fit_linear
from lautum.sources.members.boosting import Work, boost
from lautum.sources.members.member import BaseModels, SourceData
from lautum.sources.site import Site, Statistics, piled_ends
from lautum.sources.source_models import FitOptions, fit_source_models
from lautum.support.errors import InputError
from lautum.support.threads import in_parallel


def expand(data: Dataset, options: FitOptions, *, seed: int, threads: int) -> Site:
    """Return the statistics and models of the source rows, in their own categories and classes."""
    outcome, rows = data.outcome.restricted_to(data.source_rows())
    columns = _own_categories(data.columns, rows)
    recoding = recoding_of(columns, data.columns)
    if columns != data.columns:
        rows = rows.with_inputs(recoding.recode(rows.inputs))
    encoder = informative_categories(outcome, rows, columns, fit_encoder(rows.inputs, columns))
    _check_memory(len(rows), encoder.width)
    is_ours = columns == data.columns and outcome is data.outcome
    outcome = with_source_baseline(outcome, rows, encoder)
    rows = outcome.placed(rows)
    domains = rows.with_inputs(encoder.features(rows.inputs)).by_domain()
    pooled = fit_linear(outcome, domains)
    each_site = [pooled]
    if len(domains) > 1:
        each_site = in_parallel(lambda one: fit_linear(outcome, [one]), domains, threads)
    del domains  # their features take as much memory as the table
    work = Work(outcome, columns, seed, threads)
    boosted = boost(work, rows, encoder, pooled) if options.trees else None
    low, high = value_range(rows.inputs)
    rates = rows.rates
    statistics = Statistics(
        encoder=encoder,
        moments=pooled.quadratic,
        penalty=pooled.quadratic.penalty,
        constants=np.where((low == high) & (data.is_number | (low >= 0)), low, np.nan),
        value_range=(low, high),
        label_range=(float(rates.min()), float(rates.max())),
        label_spread=(float(rates.mean()), float(rates.std())),
        boosted=boosted,
        label_piles=piled_ends(rates),
    )
    base = BaseModels.of_fit(encoder, pooled, boosted)
    self_encoded = data.target_encoded if dominant_site(rows) is not None else []
    return Site(
        data.source_names,
        columns,
        statistics,
        recoding,
        data.outcome.conversion(outcome, len(rows), 1.0),
        quadratics=tuple(fit.quadratic for fit in each_site),
        source_models=fit_source_models(SourceData(work, rows, base, self_encoded), options),
        is_ours=is_ours,
        baseline=outcome.baseline,
        outcome=outcome,
    )


def _own_categories(columns: tuple[Column, ...], rows: Rows) -> tuple[Column, ...]:
    """Return the columns without the categories that too few of these rows have."""

    def own(column: Column, codes: np.ndarray) -> Column:
        counts = np.bincount(codes[codes >= 0].astype(np.intp), minlength=len(column.categories))
        return replace(
            column,
            categories=tuple(compress(column.categories, counts >= FEWEST_ROWS_OF_A_CATEGORY)),
        )

    return tuple(own(c, rows.inputs[:, i]) if c.categories else c for i, c in enumerate(columns))


def _check_memory(rows: int, width: int) -> None:
    """Raise an InputError now if the linear model's least memory cannot be allocated."""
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
