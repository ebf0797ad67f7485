"""What a member of the first stage must do, and what it is given."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

from lautum.features.encoder import Encoder
from lautum.features.link_predictor import LinkPredictor
from lautum.outcomes import Outcome
from lautum.rows import Rows
from lautum.sources.linear.moments import Quadratic
from lautum.sources.linear.ridge import LinearFit
from lautum.sources.members.boosting import Boosted, Plan, Work
from lautum.support.arrays import Array

_REFITTED_CELLS = 600_000  # rows x columns x outputs, in each of the many refits of the trees
_MOST_REFITTED_ROWS = 8000
_FEWEST_REFITTED_ROWS = 1000
_MOST_OUTPUTS = 20
_MOST_FEATURES = 2000


@dataclass(frozen=True)
class BaseModels:
    """The linear model and the boosted trees: all that a summary holds, and so can be pooled."""

    encoder: Encoder
    intercept: Array  # (outputs,): the linear model's, at a new site
    slopes: Array  # (features, outputs)
    boosted: Boosted | None

    @classmethod
    def of_fit(cls, encoder: Encoder, linear: LinearFit, boosted: Boosted | None) -> Self:
        """Return the base models of a fit to rows, with the mean of the sites' intercepts."""
        return cls(encoder, linear.intercepts.mean(axis=0), linear.slopes, boosted)

    @classmethod
    def of_loss(cls, encoder: Encoder, loss: Quadratic, boosted: Boosted | None) -> Self:
        """Return the base models whose linear model minimises a penalised quadratic loss."""
        slopes = loss.slopes()
        return cls(encoder, loss.intercept(slopes), slopes, boosted)


@dataclass(frozen=True)
class SourceData:
    """The source rows that members are fitted to, with the base models of the same rows."""

    work: Work
    rows: Rows  # coded, with each one's site as its `domain`
    base: BaseModels
    self_encoded: Sequence[int] = ()  # derived columns that the largest site's own labels reached
    quick_plan: Plan | None = None  # for trees, in a refit that may give up a little accuracy
    weight: float = 0.0  # that the member has earned in the blend, if that is known yet

    @cached_property
    def refit_sample(self) -> Rows:
        """Return a sample of the rows that is small enough to refit many times."""
        return refit_sample(self.work, self.rows)


class Member(ABC):
    """A fitted model of the sources, which the first stage blends with the others.

    To add one, subclass this as a frozen dataclass, and list it in `members.KINDS`. Its fields are
    its parameters, and are saved as they are annotated. It may be its own feature map, by having
    `width` and `features`.
    """

    # In saved files, its name and those of the dataclasses that it brings. They never change.
    stored_name: ClassVar[str]
    stored_parts: ClassVar[Mapping[str, type]] = {}
    disclosure: ClassVar[str | None]  # a sentence on what its fields tell a file's reader
    share: ClassVar[float]  # of the blend before any site is left out, taken from those before it
    # Whether it only reads `BaseModels`, which a fit pools over rows and summaries alike.
    is_base: ClassVar[bool] = False
    # Whether it overfits its training rows as the boosted trees do.
    has_tree_optimism: ClassVar[bool] = False
    # Whether its fit is long and on one thread, and so is best started before the others'.
    is_slow: ClassVar[bool] = False

    @classmethod
    def suits(cls, data: SourceData) -> bool:
        """Return whether it is worth fitting to these rows."""
        return True

    @classmethod
    @abstractmethod
    def fit(cls, data: SourceData) -> Self | None:
        """Return the fitted member, or None if it found nothing to predict with."""

    @abstractmethod
    def predictor(self, base: BaseModels) -> LinkPredictor:
        """Return its prediction at a new site, on the link scale and without any offset.

        It is in the columns and classes that the member was fitted to, and the blend recodes it
        to another fit's. A base member's is in those of `base`.
        """


def is_narrow(outcome: Outcome, encoder: Encoder) -> bool:
    """Return whether there are few enough outputs and features for networks and many refits."""
    return outcome.outputs <= _MOST_OUTPUTS and encoder.width <= _MOST_FEATURES


def refit_sample(work: Work, rows: Rows) -> Rows:
    """Return a sample of the rows that is small enough to refit many times, sites renumbered."""
    most = _REFITTED_CELLS // max(len(work.columns) * work.outcome.outputs, 1)
    count = min(max(most, _FEWEST_REFITTED_ROWS), _MOST_REFITTED_ROWS)
    return rows.sample(count, work.seed).renumbered()
