"""From a fit's source rows to what may be kept of them. The fit itself uses all that they hold."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lautum.data.dataset import Dataset
from lautum.data.optimistic_bias import source_leaks
from lautum.features.columns import Column, as_text
from lautum.features.encoder import Encoder, only_features
from lautum.outcomes import Outcome, outcome_for
from lautum.rows import Rows
from lautum.sources.cell_size import FEWEST_ROWS_BEHIND as FEWEST
from lautum.sources.learned import LearnedRows, SiteModel
from lautum.sources.linear.moments import Moments, Quadratic, diagonalise
from lautum.sources.site import Site
from lautum.sources.sketch import sketch_of
from lautum.sources.summaries.disclosure import NO_STATISTIC, all_but_constant, coarse_range
from lautum.sources.summaries.dominance import (
    CAPPED,
    dominant_note,
    dominant_rows,
    heaviest,
    weight_cap,
)
from lautum.sources.summaries.leverage import (
    few_enough,
    safe_among,
    sample_clears,
    withheld_note,
)
from lautum.sources.summary import SourceSummary
from lautum.support.arrays import Array
from lautum.support.names import counted

_SAMPLE_CELLS = 2_000_000
_SCREENED_ROWS = 5000  # these usually spare a pass over all the rows
_SCREENED_FOR_A_FEATURE = 40


def saved_rows(
    site: Site, data: Dataset, expand: Callable[[Dataset], Site], *, named: bool, has_exposure: bool
) -> SourceSummary:
    """Return the summary of `data`'s source rows, from which no row can be worked out.

    `site` is what `expand` made of them. It is made again if some rows must be left out.
    """
    shareable, notes = _shareable(data)
    classes = data.outcome.classes
    empty = SourceSummary(
        name=site.names[0] if len(site.names) == 1 else "saved sources",
        task=data.outcome.task,
        family=data.outcome.family,
        label=data.label,
        classes=None if classes is None else (),
        rows=None,
        notes=(NO_STATISTIC,),
        columns=tuple(Column(one.name, one.kind) for one in site.columns if not one.derived),
        named=named,
        has_exposure=has_exposure,
        content=None,
    )
    labels = data.outcome.disclosed(shareable.rows.labels[~shareable.is_target])
    if not site.columns or len(labels) < FEWEST or all_but_constant(labels[:, None])[0][0]:
        return empty
    site = site if shareable is data else expand(shareable)
    return _learned_rows(replace(empty, notes=tuple(notes)), site, shareable)


def _shareable(data: Dataset) -> tuple[Dataset, list[str]]:
    """Return the data without the source rows that the sums would show, and notes that say so."""
    notes = []
    sources = np.flatnonzero(~data.is_target)
    rows = data.rows.with_inputs(data.rows.inputs[:, :0]).take(sources)
    cap = weight_cap(heaviest(rows.weight), rows.weight.sum()) if len(rows) >= FEWEST else np.inf
    if cap < np.inf:
        capped = np.minimum(rows.weight, cap)
        rows = replace(rows, weight=capped / capped.mean())
        weights = data.rows.weight.copy()
        weights[sources] = rows.weight
        data = replace(data, rows=replace(data.rows, weight=weights))
        notes.append(CAPPED)
    if (shown := data.outcome.in_rare_class(rows.labels, FEWEST)).any():
        count = counted(int(shown.sum()), "row")
        notes.append(f"Left out {count} whose class has fewer than {FEWEST} rows.")
    elif (shown := dominant_rows(data.outcome, rows)).any():
        notes.append(dominant_note(int(shown.sum())))
    return data.without_rows(sources[shown]), notes


def _learned_rows(empty: SourceSummary, site: Site, data: Dataset) -> LearnedRows:
    statistics = site.statistics
    pooled = statistics.moments
    assert isinstance(pooled, Quadratic) and site.source_models and site.outcome
    rows = data.source_rows()
    if site.columns != data.columns:
        rows = rows.with_inputs(site.recoding.recode(rows.inputs))
    outcome, rows = data.outcome.restricted_to(rows)
    classes = outcome.classes
    outcome = outcome_for(outcome.task, classes, family=outcome.family)
    sample = rows.sample(max(_SAMPLE_CELLS // len(site.columns), 1000), 0)
    kept = _safe_features(statistics.encoder, pooled, rows, sample)

    # The centre is the mean of the sources' means, so it would show a tiny one's.
    tiny = min(one.rows for one in site.quadratics) < FEWEST
    centre = (np.zeros_like(pooled.centre) if tiny else pooled.centre)[kept]
    pooled = _within(outcome, pooled, kept, len(site.quadratics))
    underived = sum(not column.derived for column in site.columns)
    members = []
    for name, one, own_rows in zip(site.names, site.quadratics, rows.by_domain(), strict=True):
        own = pooled if _shows_a_row(outcome, own_rows) else _within(outcome, one, kept, 1)
        slopes = own.slopes()
        intercept = own.intercept(slopes) + centre @ slopes
        sketch = sketch_of(outcome, own_rows.with_inputs(own_rows.inputs[:, :underived]))
        members.append(
            SiteModel(name, one.rows, intercept, slopes, own.penalty, own.dispersion, sketch)
        )
    intercept = pooled.intercept(pooled.slopes()) + centre @ pooled.slopes()

    ends = np.hstack(coarse_range(rows.rates[:, None]))
    piled = np.isin(statistics.label_range, statistics.label_piles)
    low, high = np.where(piled, statistics.label_range, ends)
    is_number = [column.is_numeric for column in site.columns]
    # A number that under five rows have is constant only because it is missing in the rest.
    present = np.count_nonzero(~np.isnan(sample.inputs), axis=0)
    content = replace(
        statistics,
        encoder=only_features(statistics.encoder, kept),
        moments=replace(pooled, centre=centre, mean_response=intercept),
        constants=np.where(present >= FEWEST, statistics.constants, np.nan),
        value_range=coarse_range(np.where(is_number, sample.inputs, np.nan)),
        label_range=(float(low), float(high)),
    )
    leaking = source_leaks(data.underived)
    summary = replace(
        empty,
        classes=None if classes is None else tuple(as_text(classes)),
        rows=len(rows),
        notes=(*empty.notes, *withheld_note(site.columns, statistics.encoder, kept)),
        columns=site.columns,
        baseline=site.baseline,
        parameters=dict(site.outcome.parameters),
        content=content,
        leaks=tuple(i for i, column in enumerate(site.columns) if column.name in leaking),
    )
    return LearnedRows(
        **vars(summary),
        sites=tuple(members),
        source_models=site.source_models,
        given_classes=classes,
    )


def _safe_features(encoder: Encoder, pooled: Quadratic, rows: Rows, sample: Rows) -> Array:
    """Return a mask of the features that single out no row, by themselves or in combination."""
    marked = encoder.rarer_side(len(rows))
    flat = all_but_constant(sample.inputs[:, encoder.numbers])[0]
    kept = np.concatenate([~flat, marked >= FEWEST])

    def centred(some: Rows) -> list[Array]:
        own = only_features(encoder, kept)
        features = (own.features(one.inputs) for one in some.by_domain() if len(one))
        return [one - one.mean(axis=0) for one in features]

    if kept.sum() >= (freedom := len(rows) - int(rows.domain[-1]) - 1):
        narrowed = replace(pooled, directions=pooled.directions[kept])
        kept[kept] = few_enough(np.vstack(centred(sample)), narrowed, freedom)
    few = sample.sample(max(_SCREENED_ROWS, _SCREENED_FOR_A_FEATURE * int(kept.sum())), 0)
    if 2 * len(few) > len(rows) or not sample_clears(centred(few), _sums(pooled, kept)):
        kept[kept] = safe_among(centred(rows))
    return kept


def _shows_a_row(outcome: Outcome, rows: Rows) -> bool:
    """Return whether a linear model of these rows alone would be little but a few of them."""
    labels = outcome.disclosed(rows.labels)
    if len(rows) < FEWEST or weight_cap(heaviest(rows.weight), rows.weight.sum()) < np.inf:
        return True
    if np.ptp(labels) and all_but_constant(labels[:, None])[0][0]:
        return True
    if outcome.outputs > 1 and outcome.in_rare_class(rows.labels, FEWEST).any():
        return True  # each class or cause has slopes of its own, which rest on its rows alone
    return bool(dominant_rows(outcome, rows).any())


def _sums(whole: Quadratic, kept: Array) -> Moments:
    return replace(whole, centre=whole.centre[kept], directions=whole.directions[kept]).summed()


def _within(outcome: Outcome, whole: Quadratic, kept: Array, sites: int) -> Quadratic:
    """Return the loss in the features kept, which to second order is the refit on them."""
    if kept.all():
        return whole
    # Within the span of its directions, which for a small site are far fewer than the features.
    span, directions = np.linalg.qr(whole.directions[kept])
    sums = replace(whole, centre=np.zeros(len(directions)), directions=directions).summed()
    found = diagonalise(outcome, sums, sites).lifted(span)
    return replace(found, centre=whole.centre[kept], penalty=whole.penalty)
