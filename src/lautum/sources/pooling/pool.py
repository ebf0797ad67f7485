"""Sites joined as the one `Sources` that a fit borrows from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack, qr
from scipy.sparse.linalg import LinearOperator, cg

from lautum.features.columns import Column
from lautum.features.encoder import Encoder, fewer_categories
from lautum.features.recoding import RecodedTrees
from lautum.features.trees import Trees
from lautum.outcomes import Outcome
from lautum.outcomes.baseline import Baseline
from lautum.sources.linear.moments import Moments, Quadratic, diagonalise, side_by_side
from lautum.sources.members.boosting import Boosted, mean_of
from lautum.sources.pooling.alignment import Terms, common_encoder
from lautum.sources.site import Site
from lautum.support.arrays import Array
from lautum.support.limits import MAX_SOURCE_CATEGORIES


@dataclass(frozen=True)
class Sources:
    """What all the sources give a fit, in common features and the target's units."""

    names: tuple[str, ...]
    encoder: Encoder  # of the features that the quadratics are in
    pooled: Quadratic
    singly: tuple[Quadratic, ...]  # one for each name
    boosted: Boosted | None  # the mean of those sites' that have trees, by their rows
    label_range: tuple[float, float]  # for counts, of the rate
    value_range: tuple[Array, Array]  # of each column
    only_codes: Array  # of each column that has one category throughout; otherwise NaN
    label_piles: tuple[float, ...]
    of_rows: Site | None  # the largest that was learned from rows
    baseline: Baseline | None  # the shape of the largest that has one, up to the fit's horizon
    labels_seen: int  # the sources' total rows; a published model counts none
    outcome: Outcome  # the fit's, with any `parameters` that it has borrowed


def pool(outcome: Outcome, sites: Sequence[Site], columns: Sequence[Column]) -> Sources:
    """Return the sites joined, in the target's columns."""
    outcome, sites = _with_borrowed_parameters(outcome, sites)
    ranges = []
    stages = []
    rows = []
    width = len(columns)
    for site in sites:
        recoding = site.recoding
        statistics = site.statistics
        factors = np.where([table is None for table in recoding.tables], recoding.factors, np.nan)
        ranges += [recoding.ours(end / factors, width, np.nan) for end in statistics.value_range]
        if statistics.boosted:
            stages.append(_in_our_columns(statistics.boosted, site, width))
            rows.append(statistics.moments.rows)
    ends = [end / site.label_factor for site in sites for end in site.statistics.label_range]
    learned = (site for site in sites if site.quadratics)
    return Sources(
        tuple(name for site in sites for name in site.names),
        *_aligned(outcome, sites, columns),
        boosted=mean_of(stages, np.array(rows) / sum(rows)) if stages else None,
        label_range=(float(np.fmin.reduce(ends)), float(np.fmax.reduce(ends))),
        value_range=(np.fmin.reduce(ranges), np.fmax.reduce(ranges)),
        only_codes=np.fmax.reduce([_only_codes(site, width) for site in sites]),
        label_piles=tuple(end / s.label_factor for s in sites for end in s.statistics.label_piles),
        of_rows=max(learned, key=lambda site: site.statistics.moments.rows, default=None),
        baseline=_borrowed_baseline(outcome, sites),
        labels_seen=sum(site.statistics.moments.rows for site in sites if not site.published),
        outcome=outcome,
    )


def _with_borrowed_parameters(
    outcome: Outcome, sites: Sequence[Site]
) -> tuple[Outcome, list[Site]]:
    """Return the outcome with one site's `parameters`, and the sites converted to suit those.

    That site is the largest, and by preference one whose models the first stage blends.
    """
    converted = list(sites)
    sizes = [site.statistics.moments.rows for site in sites]
    for i in sorted(range(len(sites)), key=lambda i: (not sites[i].quadratics, -sizes[i])):
        site = sites[i]
        if site.outcome and site.outcome.parameters:
            outcome = outcome.borrowing(site.outcome, sizes[i])
            conversion = outcome.conversion(site.outcome, sizes[i], site.label_factor)
            is_ours = site.is_ours and conversion.changes_nothing
            converted[i] = replace(site, conversion=conversion, is_ours=is_ours)
    return outcome, converted


def _borrowed_baseline(outcome: Outcome, sites: Sequence[Site]) -> Baseline | None:
    """Return the baseline of the largest site that has one, published models coming last."""
    ranked = sorted(sites, key=lambda site: (site.published, -site.statistics.moments.rows))
    return outcome.borrowed_baseline([site.baseline for site in ranked])


def _only_codes(site: Site, columns: int) -> Array:
    """Return for each target column the code of the site's only category, or NaN."""
    each = zip(site.recoding.tables, site.statistics.constants, strict=True)
    codes = [next(iter(np.flatnonzero(table == only)), np.nan) for table, only in each]
    return site.recoding.ours(np.array(codes, dtype=float), columns, np.nan)


def _in_our_columns(stage: Boosted, site: Site, columns: int) -> Boosted:
    """Return a site's trees so that they read the target's columns and predict on its scale."""
    if site.is_ours:
        return stage
    mixing, offset = site.conversion[:2]
    return Boosted(
        stage.linear_share,
        stage.intercept @ mixing + (1 - stage.linear_share) * offset,
        tuple(RecodedTrees(t, site.recoding, mixing) for t in stage.trees if isinstance(t, Trees)),
        site.recoding.ours(stage.relevance, columns, 0.0),
    )


def _aligned(
    outcome: Outcome, sites: Sequence[Site], columns: Sequence[Column]
) -> tuple[Encoder, Quadratic, tuple[Quadratic, ...]]:
    """Return the common encoder, and in its features the pool's loss and each source's."""
    first = sites[0]
    alone = sites[0].statistics
    unconverted = len(sites) == 1 and first.conversion.changes_nothing
    same = first.recoding.translated(alone.encoder) if unconverted else None
    if same and isinstance(alone.moments, Quadratic):  # its features are the common ones
        return same, alone.moments, first.quadratics
    every = [Terms(site) for site in sites]
    encoder = fewer_categories(common_encoder(every), columns, MAX_SOURCE_CATEGORIES)
    total = None
    singly = list[Quadratic]()
    partial = []
    for site, terms in zip(sites, every, strict=True):
        own = terms.mapped(site.statistics.moments.summed(), encoder)
        total = own if total is None else side_by_side(total, len(singly), own)
        for one in site.quadratics:
            mapped = _diagonal(outcome, terms.mapped(one.summed(), encoder))
            factor = float(site.conversion.mixing[0, 0])
            noise = outcome.link_scale.converted_dispersion(one.dispersion, factor)
            singly.append(replace(mapped, penalty=one.penalty, dispersion=noise))
        if not site.quadratics:
            singly.append(_alone(outcome, site, own))
        if site.conversion.classes is not None and outcome.outputs > 1:
            partial.append((own.gram, site.conversion.classes))
    assert total is not None
    pooled = singly[0]
    if len(singly) > 1:
        pooled = _diagonal(outcome, total, len(singly))
        if partial:
            pooled = _without_absent_classes(outcome, pooled, total, partial)
        if all(site.published for site in sites):
            pooled = _unshrunk(pooled)
    return encoder, pooled, tuple(singly)


def _alone(outcome: Outcome, site: Site, own: Moments) -> Quadratic:
    """Return one summary's or published model's loss, with the penalty that suits it."""
    quadratic = _diagonal(outcome, own)
    if site.published:
        return _unshrunk(quadratic)
    if len(site.conversion.mixing) > 1:  # softmax's curvature is only trusted at the mode itself
        return replace(quadratic, penalty=site.statistics.penalty)
    return quadratic


def _unshrunk(quadratic: Quadratic) -> Quadratic:
    """Return the quadratic rescaled so that its ridge estimate is the original unpenalised one."""
    inflation = 1 + quadratic.penalty / quadratic.curvatures
    return replace(quadratic, pulls=quadratic.pulls * inflation[:, None])


def _diagonal(outcome: Outcome, sums: Moments, intercepts: int = 1) -> Quadratic:
    """Return `diagonalise`, within the span of the rows if they are far fewer than the features."""
    if len(sums.gram) < max(2 * sums.rows, 200):
        return diagonalise(outcome, sums, intercepts)
    factor, pivots, rank, _ = lapack.dpstrf(sums.gram, lower=1)
    basis = qr(np.tril(factor[:, :rank])[np.argsort(pivots)], mode="economic")[0]
    within = replace(
        sums,
        centre=sums.centre @ basis,
        gram=basis.T @ sums.gram @ basis,
        cross=basis.T @ sums.cross,
    )
    return replace(diagonalise(outcome, within, intercepts).lifted(basis), centre=sums.centre)


def _without_absent_classes(
    outcome: Outcome, pooled: Quadratic, total: Moments, partial: list[tuple[Array, Array]]
) -> Quadratic:
    """Return the pooled loss in which each site informs only contrasts of its own classes.

    `partial` has the Gram matrix and the classes of each site that lacks some.
    """
    directions = pooled.directions
    shape = pooled.pulls.shape
    precision = (pooled.curvatures + pooled.penalty)[:, None]

    def curvature_times(steps: Array) -> Array:
        """Return the corrected curvature times a flat vector of steps."""
        steps = steps.reshape(shape)
        slopes = directions @ steps
        excess = np.zeros_like(total.cross)
        for gram, classes in partial:
            unseen = slopes.copy()
            common = slopes[:, classes].mean(axis=1, keepdims=True)
            unseen[:, classes] = common if outcome.loss.is_softmax else 0
            excess += gram @ unseen
        return np.asarray(precision * steps - directions.T @ excess).ravel()

    size = (pooled.pulls.size,) * 2
    scaling = np.broadcast_to(precision, shape).ravel()
    steps, _ = cg(
        LinearOperator(size, curvature_times, dtype=float),
        pooled.pulls.ravel(),
        M=LinearOperator(size, lambda pulls: pulls / scaling, dtype=float),
        maxiter=100,  # an early stop only leaves some shrinkage
    )
    return replace(pooled, pulls=precision * steps.reshape(shape))
