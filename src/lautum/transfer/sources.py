"""All that a fit keeps of its sources. Nothing after this step touches their rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lautum.features.columns import Column, unnamed_numbers
from lautum.features.encoder import Encoder, fit_encoder, value_range
from lautum.support.arrays import Array
from lautum.support.threads import in_parallel
from lautum.transfer.linear_source import Domain, LinearFit, fit_linear
from lautum.transfer.moments import Quadratic
from lautum.transfer.recoding import RecodedTrees
from lautum.transfer.tasks import Rows, Task
from lautum.transfer.trees import FEWEST_ROWS, Trees, fit_trees


@dataclass(frozen=True)
class Boosted:
    """A first stage: linear_share x the pooled linear model + intercept + the sum of the trees."""

    linear_share: float
    intercept: Array  # (outputs,)
    trees: tuple[Trees | RecodedTrees, ...]


@dataclass(frozen=True)
class Sources:
    names: tuple[str, ...]
    encoder: Encoder  # of the features that the quadratics are in
    pooled: Quadratic
    singly: tuple[Quadratic, ...]  # one for each name
    boosted: tuple[Boosted, ...]
    label_range: tuple[float, float]  # for counts, of the rate
    value_range: tuple[Array, Array]  # of each column
    staged: tuple[Encoder, Quadratic] | None = None  # a linear model on a transformer's features
    relevance: Array | None = None  # of each column to the first stages; 1 on average


def fit_sources(
    task: Task,
    rows: Rows,
    domain: Array,
    names: Sequence[str],
    columns: tuple[Column, ...],
    *,
    trees: bool,
    transformed: bool,
    seed: int,
    threads: int,
) -> Sources:
    """`domain` gives each row's position in `names`."""
    if np.any(np.diff(domain) < 0):
        order = np.argsort(domain, kind="stable")
        rows, domain = rows.take(order), domain[order]
    encoder = fit_encoder(rows.coded, columns)
    features = encoder.features(rows.coded)
    domains = _split(features, rows, domain)
    pooled = fit_linear(task, domains)
    staged = None
    if transformed:
        scaler = fit_encoder(rows.staged, unnamed_numbers(rows.staged.shape[1]))
        on_features = fit_linear(task, _split(scaler.features(rows.staged), rows, domain))
        staged = scaler, on_features.quadratic

    jobs: list[Callable[[], Any]] = []
    if trees and len(rows) >= FEWEST_ROWS and encoder.width:
        linear = features @ pooled.slopes + pooled.intercepts[domain]
        levels = np.array([task.constant(d.labels, d.log_exposure[:, None]) for d in domains])
        jobs += [
            lambda: Boosted(
                1.0,
                np.zeros(task.outputs),
                (fit_trees(task, rows, columns, linear, extra=True, seed=seed),),
            ),
            lambda: Boosted(
                0.0,
                levels.mean(axis=0),
                (fit_trees(task, rows, columns, levels[domain], extra=False, seed=seed),),
            ),
        ]
    boosted = in_parallel(lambda job: job(), jobs, threads)
    singly: list[LinearFit] = [pooled]
    if len(domains) > 1:
        singly = in_parallel(lambda one: fit_linear(task, [one]), domains, threads)
    rates = rows.labels / np.exp(rows.log_exposure)
    return Sources(
        names=tuple(names),
        encoder=encoder,
        pooled=pooled.quadratic,
        singly=tuple(fit.quadratic for fit in singly),
        boosted=tuple(boosted),
        label_range=(float(rates.min()), float(rates.max())),
        value_range=value_range(rows.coded),
        staged=staged,
        relevance=_relevance(encoder, pooled.quadratic, boosted[-1].trees[0]) if boosted else None,
    )


def _relevance(encoder: Encoder, linear: Quadratic, trees: Trees) -> Array:
    """The mean of a column's share of the trees' gain and of the linear terms' variance."""
    gains = trees.gains()
    variances = linear.directions**2 @ linear.curvatures * (linear.slopes() ** 2).sum(axis=1)
    both = gains, np.bincount(encoder.origins, variances, len(gains))
    return np.asarray(sum(part / (part.mean() or 1.0) for part in both) / 2)


def _split(features: Array, rows: Rows, domain: Array) -> list[Domain]:
    ends = np.searchsorted(domain, np.arange(domain[-1] + 2))
    parts = map(slice, ends[:-1], ends[1:])
    return [Domain(features[part], rows.labels[part], rows.log_exposure[part]) for part in parts]
