"""A published model as a site.

A table gives estimates but no Hessian. Each coefficient's curvature comes from its standard error,
or else from the study's size and the target's spread. No target label is used.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lautum.data.dataset import Dataset
from lautum.features.encoder import MISSING, Encoder, rounded_outwards, value_range
from lautum.features.recoding import recoding_of
from lautum.outcomes import outcome_for
from lautum.rows import Rows
from lautum.sources.linear.moments import Moments, moments
from lautum.sources.site import Site, Statistics
from lautum.sources.summary import Coefficients, SourceSummary
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed
from lautum.support.findings import Finding

ASSUMED_ROWS = 1000


def published_notes(summaries: Sequence[SourceSummary]) -> list[Finding]:
    """Return the notes on how each published table was read, and on what it lacks."""
    return [
        Finding("published", f"Source {summary.name!r}: {note}")
        for summary in summaries
        if isinstance(summary.content, Coefficients)
        for note in summary.notes
    ]


def published_site(summary: SourceSummary, table: Coefficients, target: Dataset) -> Site:
    """Return a site whose quadratic loss has the published coefficients as its mode."""
    family = target.outcome.family
    outcome = outcome_for(summary.task, summary.classes, family=family).on(summary.baseline)
    recoding = recoding_of(summary.columns, target.columns)
    coded = recoding.recode(target.rows.inputs)
    shared = np.asarray(~np.isnan(coded).all(axis=0))
    recoding = replace(recoding, positions=np.where(shared, recoding.positions, -1))
    if np.isnan(target.rows.labels).all():
        _refuse_incomplete(summary, table, shared)
    encoder, slopes, errors = _in_features(table, coded, shared)
    features = encoder.features(coded)

    # The prediction at features of 0. A column that the target lacks is missing, or else 0.
    at_zero = np.concatenate([encoder.centre / encoder.scale, encoder.shares]) @ slopes
    lacking = np.where(table.codes == MISSING, 1.0, np.nan_to_num(table.fills))
    intercept = (
        table.intercept + at_zero + (table.estimates * lacking)[~shared[table.columns]].sum()
    )
    raw = features @ slopes + np.nan_to_num(intercept)
    bare = Rows.of(features[:, :0], np.zeros(len(raw)), offset=target.rows.offset)
    per_row = moments(outcome, bare, raw[:, None]).weight / len(raw)

    spread = np.concatenate([np.ones(len(encoder.numbers)), encoder.shares * (1 - encoder.shares)])
    known = np.isfinite(errors)
    implied = float(np.median(1 / (errors**2 * spread)[known])) if known.any() else np.nan
    noise = outcome.link_scale.assumed_dispersion(float(raw.var()) or 1.0)  # an R squared of 0.5
    rows = summary.rows or (noise * implied / per_row if known.any() else ASSUMED_ROWS)
    rows = round(float(np.clip(rows, 2, 1e9)))
    weight = rows * per_row
    if known.any():
        noise = outcome.link_scale.assumed_dispersion(weight / implied)
    curvatures = np.where(known, noise / errors**2, weight * spread)
    curvatures = np.clip(curvatures, 1e-4 * weight, 1e3 * weight)  # none is lost to rounding
    sums = Moments(
        rows=rows,
        weight=weight,
        centre=np.zeros(encoder.width),
        mean_response=np.array([np.nan_to_num(intercept)]),
        gram=np.diag(curvatures),
        cross=(curvatures * slopes)[:, None],
        squares=float(curvatures @ slopes**2) + noise * rows,
    )
    rates = outcome.loss.mean(raw[:, None]) if np.isfinite(intercept) else np.full(1, np.nan)
    unknown = np.full(len(summary.columns), np.nan)
    statistics = Statistics(
        encoder=encoder,
        moments=sums,
        penalty=1.0,
        constants=unknown,
        value_range=(unknown, unknown),
        label_range=(float(rates.min()), float(rates.max())),
        label_spread=(np.nan, np.nan),
        boosted=None,
    )
    conversion = target.outcome.conversion(outcome, rows, 1.0)
    return Site(
        (str(summary.name),),
        summary.columns,
        statistics,
        recoding,
        conversion,
        baseline=summary.baseline,
        published=True,
    )


def _refuse_incomplete(summary: SourceSummary, table: Coefficients, shared: Array) -> None:
    """Raise if the model lacks an intercept, or needs a column that the target does not have."""
    unknown = ~shared[table.columns] & (table.codes != MISSING) & np.isnan(table.fills)
    names = dict.fromkeys(summary.columns[i].name for i in table.columns[unknown])
    if names or np.isnan(table.intercept):
        lacks = f"the target has no {listed(names)}" if names else "it has no intercept or baseline"
        raise InputError(
            f"The published model {summary.name!r} cannot be worked out, since {lacks}. Add "
            "that, or label some of the target's rows, which will then set the intercept."
        )


def _in_features(table: Coefficients, coded: Array, shared: Array) -> tuple[Encoder, Array, Array]:
    """Return an encoder that holds no target value, and the estimates and errors in its terms."""
    usable = shared[table.columns]
    is_slope = usable & np.isnan(table.codes)
    is_indicator = usable & ~np.isnan(table.codes)
    numbers = table.columns[is_slope]
    fills = table.fills[is_slope]
    values = coded[:, numbers]
    least, most = value_range(values)
    centre = np.nanmean(values, axis=0)
    width = np.where(most > least, most - least, np.maximum(np.abs(most), 1.0))
    scale = np.where(most > least, np.nanstd(values, axis=0), width / 4)
    low, high = rounded_outwards(least - 3 * width, most + 3 * width)

    # A published fill needs a missing-value indicator, or the target's fill would replace it.
    filled = np.setdiff1d(numbers[np.isfinite(fills)], table.columns[table.codes == MISSING])
    indicators = np.concatenate([table.columns[is_indicator], filled])
    codes = np.concatenate([table.codes[is_indicator], np.full(len(filled), MISSING)])
    counts = (np.nan_to_num(coded[:, indicators], nan=MISSING) == codes).sum(axis=0)
    shares = (counts + 0.5) / (len(coded) + 1)
    fills = np.where(np.isnan(fills), centre, fills)
    slopes, errors = (
        np.concatenate(
            [figures[is_slope] * scale, figures[is_indicator], np.full(len(filled), default)]
        )
        for figures, default in ((table.estimates, 0.0), (table.standard_errors, np.nan))
    )
    encoder = Encoder(numbers, low, high, fills, centre, scale, indicators, codes, shares)
    return encoder, slopes, errors
