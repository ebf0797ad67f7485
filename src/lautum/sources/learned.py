"""What a fit keeps of its sources, for a later fit that has none of their rows."""

from dataclasses import dataclass, field, replace
from typing import Self

from lautum.sources.encoding.encodings import Encodings
from lautum.sources.linear.moments import Quadratic
from lautum.sources.sketch import Sketch
from lautum.sources.source_models import SourceModels
from lautum.sources.summary import SourceSummary
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed
from lautum.support.names import NameIndex


@dataclass(frozen=True)
class SiteModel:
    """One source's own linear model, kept in place of sums that would show its rarer rows."""

    name: str
    rows: int
    intercept: Array  # (outputs,): its prediction at the centre of all the sources
    slopes: Array  # (features, outputs)
    penalty: float
    dispersion: float
    sketch: Sketch | None = None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LearnedRows(SourceSummary):
    """The pooled summary of the sources that came as rows, with the models fitted to them."""

    sites: tuple[SiteModel, ...]
    source_models: SourceModels
    given_classes: Array | None  # in the type that the user gave them
    encodings: Encodings = field(default_factory=Encodings)  # make the derived `columns`

    @property
    def source_names(self) -> tuple[str, ...]:
        return tuple(site.name for site in self.sites)

    def without_sketches(self) -> Self:
        return replace(self, sites=tuple(replace(site, sketch=None) for site in self.sites))

    def refuse_member(self, target: str) -> None:
        """Raise an InputError if the site named `target` is one of these sources."""
        if (name := NameIndex(self.source_names).get(target)) is not None:
            raise InputError(
                f"The saved sources were learned from {name!r} too, so they have seen the "
                "target's labels, which would make the estimate optimistic. Save the sources of a "
                "fit that has that site as its target; or, if yours is another site, rename it."
            )

    def quadratics(self) -> tuple[Quadratic, ...]:
        """Return a quadratic approximation to each site's loss, in the order of `sites`.

        Its penalized minimum is the site's own linear model. Its curvature is the pooled one, times
        the site's share of the rows.
        """
        pooled = getattr(self.content, "moments")  # noqa: B009
        if len(self.sites) == 1:
            return (pooled,)
        found = []
        for one in self.sites:
            share = one.rows / pooled.rows
            curvatures = share * pooled.curvatures
            pulls = (curvatures + one.penalty)[:, None] * (pooled.directions.T @ one.slopes)
            found.append(
                replace(
                    pooled,
                    rows=one.rows,
                    weight=share * pooled.weight,
                    mean_response=one.intercept,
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
    """A fit's sources: one part for all that came as rows, and one for each summary.

    Users get its subclass in `api/results.py`, which prints and saves.
    """

    parts: tuple[SourceSummary | LearnedRows, ...]

    def without_sketches(self) -> Self:
        """Return a copy that no fit can recognise, but by name, as holding its target's rows."""
        return replace(self, parts=tuple(part.without_sketches() for part in self.parts))

    def __repr__(self) -> str:
        names = (getattr(part, "source_names", [part.name]) for part in self.parts)
        return f"LearnedSources({listed(name for some in names for name in some)})"
