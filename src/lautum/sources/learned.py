"""All that a fit keeps of its sources, for a later fit that has none of their rows."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lautum.data.dataset import Dataset
from lautum.features.columns import as_text
from lautum.features.encoder import Encoder
from lautum.outcomes import Outcome, outcome_for
from lautum.sources.lessons import Lessons
from lautum.sources.making.disclosure import all_but_constant, coarse_range
from lautum.sources.moments import Moments, Quadratic, diagonalise
from lautum.sources.site import Site
from lautum.sources.summary import FEWEST_ROWS_BEHIND, SourceSummary
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed
from lautum.support.names import NameIndex

_SAMPLE_CELLS = 2_000_000


@dataclass(frozen=True)
class Member:
    """One source, by its own linear model. Its sums would give its rarer rows away."""

    name: str
    rows: int
    level: Array  # (outputs,): its prediction at the centre of all the sources
    slopes: Array  # (features, outputs)
    penalty: float
    dispersion: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LearnedRows(SourceSummary):
    """A summary of the sources that came as rows, with all that those rows taught."""

    members: tuple[Member, ...]
    lessons: Lessons
    given_classes: Array | None  # in the type that the user gave them

    @property
    def source_names(self) -> tuple[str, ...]:
        return tuple(member.name for member in self.members)

    def refuse_member(self, target: str) -> None:
        if (name := NameIndex(self.source_names).get(target)) is not None:
            raise InputError(
                f"The saved sources were learned from {name!r} too, so they have seen the "
                "target's labels, which would flatter the estimate. Save the sources of a fit that "
                "has that site as its target; or, if yours is another site, rename it."
            )

    def quadratics(self) -> tuple[Quadratic, ...]:
        """Each member's loss: least at its own model, and curved as its share of the pool's."""
        pooled = getattr(self.content, "moments")  # noqa: B009
        if len(self.members) == 1:
            return (pooled,)
        found = []
        for one in self.members:
            share = one.rows / pooled.rows
            curvatures = share * pooled.curvatures
            pulls = (curvatures + one.penalty)[:, None] * (pooled.directions.T @ one.slopes)
            found.append(
                replace(
                    pooled,
                    rows=one.rows,
                    weight=share * pooled.weight,
                    level=one.level,
                    curvatures=curvatures,
                    pulls=pulls,
                    squares=share * pooled.squares,
                    penalty=one.penalty,
                    dispersion=one.dispersion,
                )
            )
        return tuple(found)


@dataclass(frozen=True, eq=False, repr=False)
class LearnedSources:
    """What a fit learned from its sources: a model's `sources_`.

    Give it to a later fit, as in `fit(X, y, summaries=[sources])`, with all of the target's rows.
    It holds no row, and nothing of the target. Print it to read what it discloses.
    """

    parts: tuple[SourceSummary | LearnedRows, ...]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file for `lautum.load`, `lautum inspect` and `lautum fit --source`."""
        from lautum.storage.sources import save_sources

        save_sources(self, path)

    def __str__(self) -> str:
        from lautum.wording.summary import describe_sources

        return "\n".join(describe_sources(self))

    def __repr__(self) -> str:
        names = (getattr(part, "source_names", [part.name]) for part in self.parts)
        return f"LearnedSources({listed(name for some in names for name in some)})"


def learned_rows(site: Site, data: Dataset, *, named: bool, has_exposure: bool) -> LearnedRows:
    """`site` is that of `data`'s source rows. What rests on too few of them is withheld."""
    statistics, pooled, rows = site.statistics, site.statistics.moments, data.source_rows()
    assert isinstance(pooled, Quadratic) and site.lessons
    sample = rows.sample(max(_SAMPLE_CELLS // max(len(site.columns), 1), 1000), 0).inputs
    told = _told(statistics.encoder, sample, len(rows))
    classes = data.outcome.classes
    if classes is not None and site.conversion.classes is not None:
        classes = classes[site.conversion.classes]
    # The centre is the mean of the sources' means, so it would show a tiny one's.
    tiny = min(one.rows for one in site.members) < FEWEST_ROWS_BEHIND
    centre = np.zeros_like(pooled.centre) if tiny else pooled.centre
    members = []
    for name, one in zip(site.names, site.members, strict=True):
        own = one if one.rows >= FEWEST_ROWS_BEHIND else pooled
        slopes = own.slopes()
        level = own.intercept(slopes) + centre @ slopes
        members.append(Member(name, one.rows, level, slopes[told], own.penalty, own.dispersion))
    level = pooled.intercept(pooled.slopes()) + centre @ pooled.slopes()
    pooled = replace(pooled, centre=centre, level=level)
    if not told.all():
        pooled = _within(outcome_for(data.outcome.task, classes), pooled, told, len(members))
    ends = np.hstack(coarse_range(rows.rates[:, None]))
    low, high = np.where(
        np.isin(statistics.label_range, statistics.label_piles), statistics.label_range, ends
    )
    is_number = [column.kind != "category" for column in site.columns]
    return LearnedRows(
        name=site.names[0] if len(site.names) == 1 else "saved sources",
        task=data.outcome.task,
        label=data.label,
        classes=None if classes is None else tuple(as_text(classes)),
        rows=len(rows),
        notes=(),
        columns=site.columns,
        named=named,
        has_exposure=has_exposure,
        baseline=site.baseline,
        event_value=data.outcome.event_value,
        content=replace(
            statistics,
            encoder=_only(statistics.encoder, told),
            moments=pooled,
            value_range=coarse_range(np.where(is_number, sample, np.nan)),
            label_range=(float(low), float(high)),
        ),
        members=tuple(members),
        lessons=site.lessons,
        given_classes=classes,
    )


def _told(encoder: Encoder, sample: Array, rows: int) -> Array:
    """A feature's sums of products are those of the rows that it sets apart."""
    marked = np.rint(np.minimum(encoder.shares, 1 - encoder.shares) * rows)
    flat = all_but_constant(sample[:, encoder.numbers])[0]
    return np.concatenate([~flat, marked >= FEWEST_ROWS_BEHIND])


def _only(encoder: Encoder, kept: Array) -> Encoder:
    numbers, marks = np.split(kept, [len(encoder.numbers)])
    of_marks: Sequence[str] = ("indicators", "codes", "shares")
    return Encoder(**{k: v[marks if k in of_marks else numbers] for k, v in vars(encoder).items()})


def _within(outcome: Outcome, whole: Quadratic, kept: Array, sites: int) -> Quadratic:
    basis = whole.directions[kept]
    gram, cross = basis * whole.curvatures @ basis.T, basis @ whole.pulls
    sums = Moments(
        whole.rows, whole.weight, whole.centre[kept], whole.level, gram, cross, whole.squares
    )
    return replace(diagonalise(outcome, sums, sites), penalty=whole.penalty)
