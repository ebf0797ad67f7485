"""All that a fit keeps of its sources, for a later fit that has none of their rows."""

import os
from dataclasses import dataclass, replace

from lautum.sources.linear.moments import Quadratic
from lautum.sources.sketch import Sketch
from lautum.sources.source_models import SourceModels
from lautum.sources.summary import SourceSummary
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed
from lautum.support.names import NameIndex


@dataclass(frozen=True)
class SiteModel:
    """One source, by its own linear model. Its sums would give its rarer rows away."""

    name: str
    rows: int
    intercept: Array  # (outputs,): its prediction at the centre of all the sources
    slopes: Array  # (features, outputs)
    penalty: float
    dispersion: float
    sketch: Sketch | None = None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LearnedRows(SourceSummary):
    """A summary of the sources that came as rows, with all that those rows taught."""

    sites: tuple[SiteModel, ...]
    source_models: SourceModels
    given_classes: Array | None  # in the type that the user gave them

    @property
    def source_names(self) -> tuple[str, ...]:
        return tuple(member.name for member in self.sites)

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
