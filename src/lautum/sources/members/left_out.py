"""Each member's predictions for sites that it was fitted without."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lautum.rows import Rows
from lautum.sources.linear.ridge import fit_linear
from lautum.sources.members.boosting import FEWEST_ROWS, Boosted, boost, quickened
from lautum.sources.members.member import BaseModels, Member, SourceData
from lautum.sources.members.trees import TreesMember
from lautum.support.arrays import Array
from lautum.support.threads import in_parallel

FOLDS = 4
_MANY_SITES = 9  # two thirds of so many are still varied enough to stand for them all


def site_folds(rows: Rows, rng: np.random.RandomState, saw_itself: int | None) -> Array:
    """Return each row's fold: of whole sites, or with only one site, of its groups.

    The site whose own labels reached its derived columns is never left out, and has fold -1.
    """
    sizes = np.bincount(rows.domain)
    if len(sizes) == 1:
        return rows.dealt(FOLDS, rng)
    folds = FOLDS if len(sizes) < _MANY_SITES else FOLDS - 1
    fold = np.argsort(np.argsort(-sizes, kind="stable"))[rows.domain] % folds
    return np.where(rows.domain == saw_itself, -1, fold)


def splits(rows: Rows, fold: Array) -> Iterator[tuple[Array, Rows]]:
    """Yield each fold's mask, and the rows that share no group with it."""
    for tested in fold == np.unique(fold[fold >= 0])[:, None]:
        yield tested, rows.take(~np.isin(rows.group, rows.group[tested])).renumbered()


def left_out(
    kinds: Sequence[type[Member]],
    data: SourceData,
    rows: Rows,
    fold: Array,
    like: Boosted | None,
    *,
    quick: bool = False,
) -> Array:
    """Return raw predictions, (kinds, rows, outputs), by refits without each fold; else NaN.

    The base models' trees are boosted as far as those of `like`; without it there are none. Refits
    that are `quick` give up a little accuracy.
    """
    work = data.work
    encoder = data.base.encoder
    fewest = FEWEST_ROWS if like else 1
    enough = [(own, others) for own, others in splits(rows, fold) if len(others) >= fewest]
    if like and quick:
        data = replace(data, quick_plan=quickened(work.outcome, like.rounds[-1]))
    raws = np.full((len(kinds), len(rows), work.outcome.outputs), np.nan)

    def predict(split: tuple[Array, Rows], threads: int = 1) -> None:
        tested, others = split
        inner = work._replace(threads=threads)
        domains = others.with_inputs(encoder.features(others.inputs)).by_domain()
        linear = fit_linear(work.outcome, domains)
        trees = boost(inner, others, encoder, linear, like, quick=quick) if like else None
        own = replace(data, work=inner, rows=others, base=BaseModels.of_fit(encoder, linear, trees))

        def of_kind(k: int) -> None:
            # A member that found nothing would be left out of the blend, in favour of the trees.
            member = (kinds[k].fit(own) if trees else None) or TreesMember()
            raws[k, tested] = member.predictor(own.base).raw(rows.inputs[tested])

        in_parallel(of_kind, range(len(kinds)), threads)

    # A last fold that would run alone shares its own work among the threads.
    last = enough.pop() if len(enough) % work.threads == 1 else None
    in_parallel(predict, enough, work.threads)
    if last:
        predict(last, work.threads)
    return raws
