"""Summaries, and any sources that came as rows, as the one `Sources` that a fit keeps."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import lapack, qr
from scipy.sparse.linalg import LinearOperator, cg

from lautum.features.encoder import fit_encoder
from lautum.support.arrays import Array
from lautum.transfer.dataset import Dataset
from lautum.transfer.moments import Moments, Quadratic, diagonalise, moments, side_by_side
from lautum.transfer.settings import Settings
from lautum.transfer.sources import Sources
from lautum.transfer.summaries.alignment import Terms, common_encoder
from lautum.transfer.summaries.mismatches import mismatches
from lautum.transfer.summaries.printed_site import printed_site
from lautum.transfer.summaries.sites import Outputs, Site, recoding_of, site_of
from lautum.transfer.summaries.summary import Coefficients, SourceSummary, Statistics
from lautum.transfer.summaries.tree_stage import pooled_stages
from lautum.transfer.tasks import Task


def with_summaries(
    data: Dataset,
    of_rows: Sources | None,
    summaries: Sequence[SourceSummary],
    settings: Settings,
    has_exposure: bool,
) -> tuple[Dataset, Sources | None]:
    """The data, with a warning for whatever did not match, and all the sources."""
    if not summaries:
        return data, of_rows
    target = data.keeping(data.is_target)
    own, sites = fit_encoder(target.rows.coded, target.columns), []
    for summary in summaries:
        if isinstance(summary.content, Coefficients):
            sites.append(printed_site(summary, summary.content, target))
        elif summary.content:
            site = site_of(summary, summary.content, target, own)
            if summary.has_exposure != has_exposure:  # its range is of another quantity
                site = replace(site, statistics=replace(site.statistics, label_range=(np.nan,) * 2))
            sites.append(site)
    data = data.warned(*mismatches(summaries, sites, target, has_exposure=has_exposure))
    if not sites:
        return data, of_rows
    sources = _pooled(data, of_rows, sites)
    if settings.first_stage == "auto":
        sources = replace(sources, boosted=pooled_stages(of_rows, sites))
    return data, sources


def _pooled(data: Dataset, of_rows: Sources | None, sites: list[Site]) -> Sources:
    task, every = data.task, [Terms(site) for site in sites]
    rows = Terms(_site_of_rows(data, of_rows)) if of_rows else None
    encoder = common_encoder([rows, *every] if rows else every)
    total, singly, partial = None, [], []
    if of_rows and rows:
        total = rows.mapped(rows.site.statistics.moments, encoder)
        for one in of_rows.singly:
            mapped = _diagonal(task, rows.mapped(_as_moments(one), encoder))
            singly.append(replace(mapped, penalty=one.penalty, dispersion=one.dispersion))
    for terms in every:
        site = terms.site
        own = terms.mapped(site.statistics.moments, encoder)
        total = own if total is None else side_by_side(total, len(singly), own)
        singly.append(_alone(task, site, own))
        if site.outputs.classes is not None:
            partial.append((own.gram, site.outputs.classes))
    assert total is not None
    pooled = singly[0]
    if len(singly) > 1:
        pooled = _diagonal(task, total, len(singly))
        if partial:
            pooled = _without_absent_classes(pooled, total, partial)
        if not of_rows and all(site.printed for site in sites):
            pooled = _unshrunk(pooled)

    sites = [rows.site, *sites] if rows else sites
    low, high = np.full((2, len(data.columns)), np.nan)
    for site in sites:
        places, factors = site.recoding.positions, site.recoding.factors
        shared = (places >= 0) & np.array([table is None for table in site.recoding.tables])
        least, most = ((end / factors)[shared] for end in site.statistics.value_range)
        np.fmin.at(low, places[shared], least)
        np.fmax.at(high, places[shared], most)
    ends = [end / site.label_factor for site in sites for end in site.statistics.label_range]
    fields = {
        "names": (*(of_rows.names if of_rows else ()), *(terms.site.name for terms in every)),
        "encoder": encoder,
        "pooled": pooled,
        "singly": tuple(singly),
        "label_range": (float(np.fmin.reduce(ends)), float(np.fmax.reduce(ends))),
        "value_range": (low, high),
    }
    return replace(of_rows, **fields) if of_rows else Sources(boosted=(), **fields)  # type: ignore[arg-type]


def _alone(task: Task, site: Site, own: Moments) -> Quadratic:
    quadratic = _diagonal(task, own)
    if site.printed:
        return _unshrunk(quadratic)
    if len(site.outputs.mixing) > 1:  # softmax's curvature is only trusted at the mode itself
        return replace(quadratic, penalty=site.statistics.penalty)
    return quadratic


def _unshrunk(quadratic: Quadratic) -> Quadratic:
    """Pull so much harder that the mode under the ridge is the one without it."""
    harder = 1 + quadratic.penalty / quadratic.curvatures
    return replace(quadratic, pulls=quadratic.pulls * harder[:, None])


def _diagonal(task: Task, sums: Moments, intercepts: int = 1) -> Quadratic:
    """`diagonalise`, but within the span of the rows when they are far fewer than the features."""
    if len(sums.gram) < max(2 * sums.rows, 200):
        return diagonalise(task, sums, intercepts)
    factor, pivots, rank, _ = lapack.dpstrf(sums.gram, lower=1)
    basis = qr(np.tril(factor[:, :rank])[np.argsort(pivots)], mode="economic")[0]
    within = replace(
        sums,
        centre=sums.centre @ basis,
        gram=basis.T @ sums.gram @ basis,
        cross=basis.T @ sums.cross,
    )
    return replace(diagonalise(task, within, intercepts).lifted(basis), centre=sums.centre)


def _without_absent_classes(
    pooled: Quadratic, total: Moments, partial: list[tuple[Array, Array]]
) -> Quadratic:
    """A site speaks only of the differences between its own classes, so it must pull no others."""
    directions, shape = pooled.directions, pooled.pulls.shape
    precision = (pooled.curvatures + pooled.penalty)[:, None]

    def curvature_times(steps: Array) -> Array:
        steps = steps.reshape(shape)
        slopes, unfounded = directions @ steps, np.zeros_like(total.cross)
        for gram, classes in partial:
            unseen = slopes.copy()
            unseen[:, classes] = slopes[:, classes].mean(axis=1, keepdims=True)
            unfounded += gram @ unseen
        return np.asarray(precision * steps - directions.T @ unfounded).ravel()

    size, scaling = (pooled.pulls.size,) * 2, np.broadcast_to(precision, shape).ravel()
    steps, _ = cg(
        LinearOperator(size, curvature_times, dtype=float),
        pooled.pulls.ravel(),
        M=LinearOperator(size, lambda pulls: pulls / scaling, dtype=float),
        maxiter=100,  # an early stop only leaves some shrinkage
    )
    return replace(pooled, pulls=precision * steps.reshape(shape))


def _as_moments(quadratic: Quadratic, squares: float = 1.0) -> Moments:
    directions = quadratic.directions
    gram, cross = directions * quadratic.curvatures @ directions.T, directions @ quadratic.pulls
    return Moments(
        quadratic.rows, quadratic.weight, quadratic.centre, quadratic.level, gram, cross, squares
    )


def _site_of_rows(data: Dataset, of_rows: Sources) -> Site:
    """The sources that came as rows, already pooled, as one site in the fit's own columns."""
    task, slopes, squares = data.task, of_rows.pooled.slopes(), 0.0
    for rows in map(data.rows.take, data.domain_rows[1:] if task.has_dispersion else ()):
        raw = of_rows.encoder.features(rows.coded) @ slopes
        raw += task.constant(rows.labels, raw + rows.log_exposure[:, None])
        squares += moments(task, raw[:, :0], rows.labels, raw, rows.log_exposure).squares
    low, high = of_rows.value_range
    statistics = Statistics(
        encoder=of_rows.encoder,
        moments=_as_moments(of_rows.pooled, squares),
        penalty=of_rows.pooled.penalty,
        constants=np.where((low == high) & (data.is_number | (low >= 0)), low, np.nan),
        value_range=of_rows.value_range,
        label_range=of_rows.label_range,
        label_spread=(np.nan, np.nan),
        stage=None,
    )
    outputs = Outputs(np.eye(task.outputs), np.zeros(task.outputs))
    own_codes = tuple(
        np.append(np.arange(len(column.levels), dtype=float), -1)
        if column.kind == "category"
        else None
        for column in data.columns
    )
    recoding = replace(recoding_of(data.columns, data.columns), tables=own_codes)
    return Site("", data.columns, statistics, recoding, outputs)
