"""The first pass: count the labels, and draw a bounded sample from all of a source.

A row is in the sample if a hash of its position lies below a rate, so the sample does not depend
on how the source was cut up, and a sorted file is sampled fairly. A rare class, or a rare count
above zero, has a higher rate than the rest.
"""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from lautum.outcomes.outcome import Outcome, Strata
from lautum.sources.summaries.dominance import heaviest
from lautum.sources.summaries.parts import Advance, Chunk, Part, Passes, joined
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.support.findings import Finding
from lautum.support.limits import MAX_CLASSES
from lautum.support.names import Key

SAMPLE_ROWS = 50_000
_SAMPLE_CELLS = 5_000_000
_ROWS_OF_A_STRATUM = 200


def sample_rows(columns: int) -> int:
    return int(np.clip(_SAMPLE_CELLS // columns, SAMPLE_ROWS // 10, SAMPLE_ROWS))


@dataclass
class Survey:
    outcome: Outcome
    wanted: int  # rows in the sample, roughly
    totals: Counter[Key] | None = None  # the whole source's counts, where a pass has found them
    counts: Counter[Key] = field(default_factory=Counter)
    unlabelled: int = 0
    total_weight: float = 0.0  # of the labelled rows, if they have weights
    heaviest: Array = field(default_factory=lambda: np.empty(0))  # of their weights
    first_unlabelled: int | None = None
    held: list[Chunk] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)

    def rates(self, keys: list[Key]) -> list[float]:
        """Return each stratum's sampling rate. Rates only fall, so no row is ever missed."""
        counts = self.totals or self.counts
        even = self.wanted / max(counts.total(), 1)
        return [min(max(even, _ROWS_OF_A_STRATUM / max(counts[key], 1)), 1.0) for key in keys]

    @property
    def rate_of(self) -> dict[Key, float]:
        """Return the sampling rate of every stratum."""
        return dict(zip(self.counts, self.rates(list(self.counts)), strict=True))

    def count(self, chunk: Chunk, strata: Strata) -> None:
        found = np.bincount(strata.codes + 1, minlength=len(strata.keys) + 1).tolist()
        for key, count in zip(strata.keys, found[1:], strict=True):
            self.counts[key] += count
        if found[0] and not self.unlabelled:
            self.first_unlabelled = int(chunk.positions[np.argmax(strata.codes < 0)])
        self.unlabelled += found[0]
        self._check_classes()

    def draw(self, chunk: Chunk, strata: Strata) -> Chunk:
        drawn = _uniform(chunk.ordinals) < strata.each(self.rates(strata.keys), 0.0)
        return chunk if drawn.all() else chunk.take(np.flatnonzero(drawn))

    def thin(self) -> None:
        """Hold the rows drawn earlier to the present rates."""
        for i, chunk in enumerate(self.held):
            self.held[i] = self.draw(chunk, self.outcome.strata(chunk.labels.first, str))
        self.held = [joined(self.held)] if self.held else []

    def absorb(self, other: "Survey") -> None:
        self.counts.update(other.counts)
        if not self.unlabelled:
            self.first_unlabelled = other.first_unlabelled
        self.unlabelled += other.unlabelled
        self.total_weight += other.total_weight
        self.heaviest = heaviest(np.r_[self.heaviest, other.heaviest])
        self.held += other.held
        self.warnings += other.warnings
        self._check_classes()

    def _check_classes(self) -> None:
        if len(self.counts) > MAX_CLASSES:
            raise InputError(
                f"The label has more than {MAX_CLASSES:,} classes, which is the limit. If it is a "
                "quantity, use regression; otherwise merge the rare classes."
            )


@dataclass(frozen=True)
class Counting:
    """Tells parts that are read apart the final rates, so that each sends only its share."""

    outcome: Outcome

    def __call__(self, part: Part, advance: Advance) -> Survey:
        survey = Survey(self.outcome, 0)
        for chunk in part.chunks(labels_only=True):
            survey.count(chunk, self.outcome.strata(chunk.labels.first, chunk.namer(part.name_row)))
            advance(chunk.size)
        return survey


@dataclass(frozen=True)
class Sampling:
    outcome: Outcome
    wanted: int
    totals: Counter[Key] | None

    def __call__(self, part: Part, advance: Advance) -> Survey:
        survey = Survey(self.outcome, self.wanted, self.totals)
        fresh = 0
        for whole in part.chunks():
            chunk = whole.weighed(part.name_row)
            name_row = chunk.namer(part.name_row)
            strata = self.outcome.strata(chunk.labels.first, name_row)
            labelled = strata.codes >= 0
            chunk.rows(self.outcome, np.where(labelled, 0.0, np.nan), name_row)  # to check them
            survey.count(chunk, strata)
            if chunk.weights is not None:
                weights = chunk.weights.to_numpy()[labelled]
                survey.total_weight += float(weights.sum())
                survey.heaviest = heaviest(np.r_[survey.heaviest, weights])
            if len((drawn := survey.draw(chunk, strata)).positions):
                survey.held.append(drawn)
                fresh += len(drawn.positions)
            if fresh > self.wanted // 2 and survey.counts.total() > self.wanted:
                survey.thin()
                fresh = 0
            advance(chunk.size)
        survey.thin()
        survey.warnings += part.warnings
        return survey


def take_survey(passes: Passes, outcome: Outcome, columns: int) -> Survey:
    totals = None
    if passes.apart:
        counted = Survey(outcome, 0)
        for one in passes.run("Counting", Counting(outcome)):
            counted.absorb(one)
        totals = counted.counts
    survey = Survey(outcome, sample_rows(columns))
    for one in passes.run("Sampling", Sampling(outcome, survey.wanted, totals)):
        survey.absorb(one)
    survey.thin()
    return survey


def _uniform(positions: Array) -> Array:
    """Return a number in [0, 1) for each position, by the finaliser of SplitMix64."""
    mixed = (positions.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray(((mixed ^ (mixed >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53)
