"""Each summary as a site of this fit, with any gross change of units undone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lautum.data.dataset import Dataset
from lautum.data.detectors.scales import MISMATCH, SKEWED_MISMATCH, least_gross, summary_factors
from lautum.features.encoder import Encoder, fit_encoder
from lautum.features.recoding import Recoding, recoding_of
from lautum.sources.learned import LearnedRows
from lautum.sources.pooling.other_family import in_our_family
from lautum.sources.pooling.published import published_site
from lautum.sources.site import Site, Statistics
from lautum.sources.summary import Coefficients, SourceSummary, outcome_of_summary
from lautum.support.arrays import Array
from lautum.support.errors import InputError


def sites_of(summaries: Sequence[SourceSummary], target: Dataset, has_exposure: bool) -> list[Site]:
    """Return a site for each summary that holds anything. `target` includes its unlabelled rows."""
    own = fit_encoder(target.rows.inputs, target.columns)
    sites = []
    for summary in summaries:
        if isinstance(content := summary.content, Coefficients):
            sites.append(published_site(summary, content, target))
        elif content:
            _check_exposure(summary, has_exposure)
            summary = in_our_family(summary, target)
            assert isinstance(summary.content, Statistics)
            sites.append(_site(summary, summary.content, target, own))
    return sites


def _check_exposure(summary: SourceSummary, has_exposure: bool) -> None:
    """Refuse rates beside plain counts: they differ by a factor that neither side states."""
    if summary.has_exposure and not has_exposure:
        raise InputError(
            f"Source {summary.name!r} has labels for a unit of exposure, and the target has no "
            "exposure. Give each row's, in the source's unit, with exposure= (--exposure). If "
            "every row has one unit, pass exposure=1, or name a column of ones."
        )
    if has_exposure and not summary.has_exposure:
        raise InputError(
            f"Source {summary.name!r} has labels with no exposure, and the target has one. Have "
            "it made again with exposure= (--exposure), in the target's unit, or fit without one."
        )


def _site(summary: SourceSummary, statistics: Statistics, target: Dataset, own: Encoder) -> Site:
    """Return the summary as a site, with the maps from its columns and labels to the target's."""
    recoding = recoding_of(summary.columns, target.columns)
    encoder = statistics.encoder
    defaults = statistics.constants.copy()
    defaults[encoder.numbers] = encoder.fill
    factors = _feature_factors(summary, encoder, recoding, target, own)
    theirs = outcome_of_summary(summary)
    factor = _label_factor(statistics, target)
    site = Site(
        (str(summary.name),),
        summary.columns,
        statistics,
        replace(recoding, factors=factors, defaults=defaults),
        target.outcome.conversion(theirs, statistics.moments.rows, factor),
        label_factor=factor,
        baseline=summary.baseline,
        outcome=theirs,
    )
    if not isinstance(summary, LearnedRows):
        return site
    same = summary.columns == target.columns and (factors == 1).all()
    return replace(
        site,
        names=summary.source_names,
        quadratics=summary.quadratics(),
        source_models=summary.source_models,
        is_ours=bool(same and site.conversion.changes_nothing),
    )


def _feature_factors(
    summary: SourceSummary, encoder: Encoder, recoding: Recoding, target: Dataset, own: Encoder
) -> Array:
    """Return each source column's unit over the target's: 1 unless they differ grossly."""
    factors = np.ones(len(recoding.positions))
    places = recoding.positions[encoder.numbers]
    measured = np.flatnonzero(target.underived.is_number)
    theirs = np.flatnonzero(np.isin(places, np.intersect1d(own.numbers, measured)))
    ours = np.searchsorted(own.numbers, places[theirs])
    rows = (np.nan_to_num(target.rows.inputs[:, places[theirs]]) != 0).sum(axis=0)
    centre = encoder.centre[theirs]
    scale = encoder.scale[theirs]
    # An amount that is mostly zero may really be tiny at one site.
    sparse = (centre > scale / 10) & (centre < scale) & (scale < own.scale[ours])
    least: Array | float = SKEWED_MISMATCH
    if isinstance(summary, LearnedRows) and len(rows):  # as strictly as their rows would be
        least = least_gross(target.rows.inputs[:, places[theirs]])
        least = np.where((centre > scale / 10) & (centre < 2 * scale), SKEWED_MISMATCH, least)
    factors[encoder.numbers[theirs]] = summary_factors(
        np.array([centre, scale]),
        np.array([own.centre, own.scale])[:, ours],
        np.where((rows >= 5) & ~sparse, least, np.inf),
    )
    return factors


def _label_factor(statistics: Statistics, target: Dataset) -> float:
    """Return the source's labels over the target's in scale: 1 unless they differ grossly."""
    ordinary = target.rows.take(~np.isin(target.rows.position, target.outlier_positions))
    rates = target.outcome.ranged_labels(ordinary)
    rates = rates[~np.isnan(rates)]
    if len(rates) < 3:
        return 1.0
    theirs, ours = np.array([statistics.label_spread, (rates.mean(), rates.std())])[:, :, None]
    return float(summary_factors(theirs, ours, MISMATCH * (5 if len(rates) < 10 else 1))[0])
