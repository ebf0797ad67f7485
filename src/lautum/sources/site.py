"""All that is kept of a source, be it rows, a stream, a summary or a published table."""

from dataclasses import dataclass

from lautum.features.columns import Column
from lautum.features.encoder import Encoder
from lautum.features.recoding import Recoding
from lautum.outcomes.baseline import Baseline
from lautum.outcomes.outcome import Conversion, Outcome
from lautum.sources.linear.moments import Moments, Quadratic
from lautum.sources.members.boosting import Boosted
from lautum.sources.source_models import SourceModels
from lautum.support.arrays import Array


@dataclass(frozen=True)
class Statistics:
    """A source's loss about its own mode, in its own features."""

    encoder: Encoder
    moments: Moments | Quadratic  # a summary holds the plain sums
    penalty: float  # the ridge at which that mode was found
    constants: Array  # for each column with one value, that value or code; otherwise NaN
    value_range: tuple[Array, Array]  # of each column
    label_range: tuple[float, float]  # for counts, of the rate
    label_spread: tuple[float, float]  # its mean and standard deviation, which show its units
    boosted: Boosted | None
    label_piles: tuple[float, ...] = ()  # the ends of the labels' range that many rows lie at


@dataclass(frozen=True)
class Site:
    """Statistics, and how their columns and outputs map to the fit's."""

    names: tuple[str, ...]  # several, for sources whose rows were fitted side by side
    columns: tuple[Column, ...]
    statistics: Statistics
    recoding: Recoding
    conversion: Conversion
    quadratics: tuple[Quadratic, ...] = ()  # each of those sources alone
    source_models: SourceModels | None = None  # only of sources that came as rows
    is_ours: bool = False  # whether its columns, units and classes are exactly the fit's
    label_factor: float = 1.0  # what its labels are divided by
    baseline: Baseline | None = None
    outcome: Outcome | None = None  # its own, if it may have `parameters` to lend
    published: bool = False  # its mode is a published model, which must not be shrunk


def piled_ends(labels: Array) -> tuple[float, ...]:
    """Return the ends of the labels' range that many rows lie at, such as a floor of detection."""
    ends = (float(labels.min()), float(labels.max()))
    return tuple(end for end in ends if (labels == end).sum() >= max(5, len(labels) / 200))
