"""Target encodings, cross-fitted: a source row's value comes from the other sites' labels.

The target's values come from other sites too, so a model learns from the sources how far to trust
them. A term is kept only where the left-out rows show that it helps.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri

from lautum import tuning
from lautum.features.columns import Column
from lautum.features.terms import Words
from lautum.rows import Rows
from lautum.sources.encoding.backfitting import (
    Block,
    Response,
    backfit,
    ridge_step,
    variance_ratio,
)
from lautum.sources.encoding.proposals import Proposal, date_places
from lautum.support.arrays import Array
from lautum.support.threads import in_parallel

_FOLDS = 5
_DOMINANT = 0.75  # a site with more of the rows is too much to leave out
_BINS = 12
_MOST_COVARIATES = 20
_SCREENED_ROWS = 5000
_PENALTY_STEPS = 15
_SLIGHT_PENALTY = 1e-6
_CLEARLY_DIFFER = 3.0  # standard errors
_SMALL_GAIN = 0.005  # of the correlation, which does not justify a lower penalty
_HELPS_BY_CHANCE = 0.02  # that any term is kept, where none has an effect


class CrossFitted(NamedTuple):
    """One proposed term's results."""

    effects: Array  # (its width, outputs), from all the rows
    left_out: Array  # (rows, outputs): its part of each row's prediction by the other folds
    helps: bool
    deviation: float  # of the effects that a site has of its own, at unit dispersion
    fold: Array  # each row's, numbered from 0
    fold_effects: list[Array]  # the effects from the rows outside each fold


def dominant_site(rows: Rows) -> int | None:
    """Return the site whose own labels must serve to encode its rows, if there is one."""
    sizes = np.bincount(rows.domain)
    return int(sizes.argmax()) if sizes.max() > _DOMINANT * len(rows) else None


def cross_fit(
    response: Response,
    columns: Sequence[Column],
    proposed: Sequence[Proposal],
    *,
    seed: int,
    threads: int,
) -> list[CrossFitted]:
    """Return each term's results, in a model that also has the sites and the other columns.

    The `proposed` words must come last. It is empty if the rows' groups allow no folds.
    """
    rows = response.rows
    if not proposed:
        return []
    fold = _even_folds(rows, seed)
    folds = np.unique(fold).tolist()
    training = [~np.isin(rows.group, rows.group[fold == left]) for left in folds]
    if not all(used.any() for used in training):
        return []
    encoded = {one.place for one in proposed if one.of == "level"}
    blocks = [Block(_dummies(rows.domain)), *_covariates(response, columns, encoded)]
    blocks += [_trend(rows.inputs[:, place]) for place in date_places(columns)]
    first = len(blocks)
    blocks += [Block(one.matrix) for one in proposed if not isinstance(one.term, Words)]
    if texts := [one.matrix for one in proposed if isinstance(one.term, Words)]:
        each = zip(blocks, backfit(response, blocks, training[0]), strict=True)
        others = response.residuals(sum(block.matrix @ effects for block, effects in each))
        others = (_within_sites(*others, rows.domain), others[1])
        blocks += [Block(words, _penalty(words, *others, training[0])) for words in texts]
    masks = [*training, np.ones(len(rows), dtype=bool)]
    *fits, whole = in_parallel(lambda used: backfit(response, blocks, used), masks, threads)

    def left_out(k: int) -> Array:
        values = np.empty((len(rows), len(response.outputs)))
        for left, effects in zip(folds, fits, strict=True):
            np.copyto(values, blocks[k].matrix @ effects[k], where=(fold == left)[:, None])
        return values

    parts = [left_out(k) for k in range(first, len(blocks))]
    total = reduce(np.add, chain(parts, map(left_out, range(1, first))))
    residuals, weight = response.residuals(total)
    residuals = _within_sites(residuals, weight, rows.domain)
    clear = -ndtri(_HELPS_BY_CHANCE / len(proposed))
    kept = response.share_kept(total)  # a target's dispersion has the outliers in it
    numbered = np.searchsorted(folds, fold)
    return [
        CrossFitted(
            whole[k],
            part,
            _z_of_gain(_within_sites(part, weight, rows.domain), residuals, weight) > clear,
            _site_deviation(one, response, residuals, weight) * kept**0.5,
            numbered,
            [effects[k] for effects in fits],
        )
        for k, (one, part) in enumerate(zip(proposed, parts, strict=True), first)
    ]


def _even_folds(rows: Rows, seed: int) -> Array:
    """Return each row's fold: whole sites, in folds of even size, but for a dominant site."""
    sizes = np.bincount(rows.domain)
    dominant = dominant_site(rows)
    filled = np.zeros(_FOLDS)
    of_site = np.zeros(len(sizes), np.intp)
    for site in np.argsort(-sizes, kind="stable"):
        of_site[site] = filled.argmin()
        filled[of_site[site]] += sizes[site] * (site != dominant)
    dealt = rows.dealt(_FOLDS, np.random.RandomState(seed))
    return np.where(rows.domain == dominant, dealt, of_site[rows.domain])


def _dummies(values: Array) -> sparse.csr_array:
    """Return an indicator for each distinct value, a missing one included."""
    codes = pd.factorize(values, use_na_sentinel=False)[0].astype(np.int32)
    return sparse.csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1, dtype=np.int32)))


def _covariates(response: Response, columns: Sequence[Column], encoded: set[int]) -> list[Block]:
    """Return the other columns that explain most, as categories or bins, to adjust for."""
    inputs = response.rows.inputs
    residuals, weight = response.residuals()
    some = np.random.RandomState(0).permutation(len(inputs))[:_SCREENED_ROWS]

    def binned(i: int, values: Array) -> sparse.csr_array:
        known = inputs[some, i][~np.isnan(inputs[some, i])]
        if columns[i].kind == "number" and len(known):
            edges = np.unique(np.quantile(known, np.arange(1, _BINS) / _BINS))
            values = np.where(np.isnan(values), -1, np.searchsorted(edges, values))
        return _dummies(values)

    def explained(i: int) -> float:
        matrix = binned(i, inputs[some, i])
        sums = matrix.T @ (weight[some, None] * residuals[some])
        between = (sums**2).sum(axis=1) / (matrix.T @ weight[some] + 1e-300)
        return float((between - noise).sum())

    noise = weight[some] @ (residuals[some] ** 2).sum(axis=1) / len(some)
    plain = [i for i, one in enumerate(columns) if one.kind in ("number", "category")]
    gains = {i: explained(i) for i in plain if i not in encoded}
    chosen = sorted(gains, key=gains.__getitem__, reverse=True)[:_MOST_COVARIATES]
    return [Block(binned(i, inputs[:, i])) for i in chosen if gains[i] > 2 * noise]


def _trend(days: Array) -> Block:
    """Return a straight line in a date, so that no season takes a trend for its own."""
    centred = np.nan_to_num(days - pd.Series(days).mean())
    return Block(sparse.csr_array(centred[:, None] / (centred.std() or 1.0)), _SLIGHT_PENALTY)


def _penalty(words: sparse.csr_array, residuals: Array, weight: Array, used: Array) -> float:
    """Return the ridge penalty at which the words go best with the rows that are not `used`.

    That is by correlation, since the models that take the words' effect scale it themselves.
    """
    effects = np.zeros((words.shape[1], residuals.shape[1]))
    fitted = np.zeros_like(residuals)
    held = (weight * ~used)[:, None]
    penalties = weight.mean() * np.array(tuning.WORD_PENALTIES)
    best = (0.0, penalties[0])
    for penalty in penalties:
        block = Block(words, penalty)
        effects += ridge_step(block, effects, residuals - fitted, weight * used, _PENALTY_STEPS)
        fitted = words @ effects
        centred = fitted - np.average(fitted, axis=0, weights=held[:, 0])
        agreement = np.sum(held * centred * residuals) / (np.sum(held * centred**2) + 1e-300) ** 0.5
        if agreement < (1 + _SMALL_GAIN) * best[0]:
            break
        best = (agreement, penalty)
    return float(best[1])


def _within_sites(values: Array, weight: Array, domain: Array) -> Array:
    """Return the values less their site's weighted mean."""
    sites = _dummies(domain)
    means = sites.T @ (weight[:, None] * values) / (sites.T @ weight)[:, None]
    return np.asarray(values - sites @ means)


def _z_of_gain(part: Array, residuals: Array, weight: Array) -> float:
    """Return the score test's z for a term's part, in the left-out rows' residuals without it."""
    scores = weight * (part * (residuals + part)).sum(axis=1)
    return float(scores.sum() / (np.linalg.norm(scores) + 1e-300))


def _site_deviation(one: Proposal, response: Response, residuals: Array, weight: Array) -> float:
    """Return the deviation of a level's effect at one site, in the left-out residuals.

    It is 0 unless a score test shows that there is one.
    """
    if isinstance(one.term, Words):
        return 0.0
    present = np.diff(one.matrix.indptr) > 0
    cells = _dummies(response.rows.domain[present] * one.term.width + one.matrix.indices)
    weighted = (weight[:, None] * residuals)[present]
    squares = float(np.vdot(weighted, residuals[present]))
    totals = cells.T @ weight[present]
    sums = cells.T @ weighted
    noise = response.noise or squares / len(weighted)
    # Each cell's squares of single rows are taken off, which leaves the products of its pairs.
    pairs = (sums**2).sum() - (weighted**2).sum()
    error = noise * np.sqrt(2 * max(totals @ totals - weight[present] @ weight[present], 0))
    if pairs <= _CLEARLY_DIFFER * error or not error:
        return 0.0
    return float(variance_ratio(sums, totals, squares, len(weighted), response.noise) ** 0.5)
