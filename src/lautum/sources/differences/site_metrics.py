"""Held-out site metrics: left-out sources' losses, in figures that each rest on several rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lautum.outcomes import Outcome
from lautum.rows import Rows
from lautum.sources.cell_size import FEWEST_ROWS_BEHIND
from lautum.support.arrays import Array

FEWEST_FOR_FORECAST = 3  # sites


@dataclass(frozen=True)
class HeldOutLosses:
    """The left-out rows' losses in one measure, if their site had `labels` labels of its own."""

    measure: str
    labels: int
    means: Array  # of each site
    sizes: Array
    relative: Array  # each loss over its site's mean, averaged in bins
    variance: float  # of those, before the bins
    variation: float  # the same about the mean of all sites
    most: float  # the highest bin's loss


@dataclass(frozen=True)
class SourceOnlyMetrics:
    """Each site's metrics under the other sites' model, with no labels of its own."""

    figures: dict[str, Array]  # by measure; NaN where a site supports none
    sizes: Array
    residuals: Array  # absolute, averaged in bins; empty if the outcome's intervals need none


def held_out_losses(
    outcome: Outcome, rows: Rows, raw: Array, labels: int
) -> Iterator[HeldOutLosses]:
    """Yield the losses in each measure that sites can compare. `raw` is without the offset."""
    every = rows.with_inputs(rows.inputs[:, :0])
    for measure, losses in outcome.comparable_losses(
        rows, as_predicted(outcome, rows, raw)
    ).items():
        rows = every.take(~np.isnan(losses))
        losses = losses[~np.isnan(losses)]
        _, sites, sizes = np.unique(rows.domain, return_inverse=True, return_counts=True)
        if losses.any():
            losses = losses * rows.weight / (np.bincount(sites, rows.weight) / sizes)[sites]
            means = (np.bincount(sites, losses) + losses.mean() / 2) / (sizes + 0.5)
            relative = losses / means[sites]
            relative /= relative.mean()
            yield HeldOutLosses(
                measure.name,
                labels,
                means,
                sizes,
                _binned(relative),
                float(relative.var()),
                variation(losses),
                float(_binned(losses)[-1]),
            )


def source_only_metrics(outcome: Outcome, rows: Rows, raw: Array) -> SourceOnlyMetrics | None:
    """Return each site's metrics; None with too few sites. `raw` is NaN for an unpredicted row."""
    tried = ~np.isnan(raw[:, 0])
    tried &= np.bincount(rows.domain, tried)[rows.domain] >= FEWEST_ROWS_BEHIND
    sites, sizes = np.unique_counts(rows.domain[tried])
    if len(sites) < FEWEST_FOR_FORECAST:
        return None
    raw = as_predicted(outcome, rows, raw)[tried]
    rows = rows.take(tried)
    figures: dict[str, Array] = {}
    for about in outcome.about_each_cause():
        each = [about.site_figures(rows.take(at), raw[at]) for at in rows.domain == sites[:, None]]
        figures |= {about.stored_name(key): np.array([one[key] for one in each]) for key in each[0]}
    residuals = outcome.residuals(rows.labels, raw, np.ones(len(rows)), np.zeros(len(rows)))
    residuals = np.abs(residuals)
    if len(residuals) and np.ptp(rows.weight):
        shares = (np.arange(len(rows)) + 0.5) / len(rows)
        residuals = np.quantile(residuals, shares, weights=rows.weight, method="inverted_cdf")
    return SourceOnlyMetrics(figures, sizes, _binned(residuals))


def variation(losses: Array) -> float:
    """Return the squared coefficient of variation of the losses, or 0 if all are 0."""
    return float((losses / losses.mean()).var()) if losses.any() else 0.0


def as_predicted(outcome: Outcome, rows: Rows, raw: Array) -> Array:
    """Return the raw predictions clipped much as a model's are, plus the offset."""
    return np.asarray(outcome.clipped(raw, rows) + rows.offset[:, None])


def _binned(values: Array) -> Array:
    """Return the means of the sorted values in bins of five, less the smallest left over."""
    ordered = np.sort(values)
    spare = len(values) % FEWEST_ROWS_BEHIND
    return np.asarray(ordered[spare:].reshape(-1, FEWEST_ROWS_BEHIND).mean(axis=1))
