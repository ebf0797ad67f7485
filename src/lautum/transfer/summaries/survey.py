"""The first pass: count the labels, and draw a bounded sample from all of a source.

A row is in the sample if a hash of its position lies below a rate, so the sample does not depend
on how the source was cut up, and a sorted file is sampled fairly. A rare class, or a rare count
above zero, has a higher rate than the rest.
"""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from lautum.features.columns import RowNamer, factorise
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.support.limits import MAX_CLASSES
from lautum.transfer.prepare import class_values, log_exposure_of, number_labels
from lautum.transfer.summaries.parts import Advance, Chunk, Part, Passes, joined
from lautum.transfer.summaries.summary import Key, key_of
from lautum.transfer.tasks import TaskName

SAMPLE_ROWS = 50_000
_SAMPLE_CELLS = 5_000_000
_ROWS_OF_A_STRATUM = 200


def sample_rows(columns: int) -> int:
    return int(np.clip(_SAMPLE_CELLS // columns, SAMPLE_ROWS // 10, SAMPLE_ROWS))


@dataclass(frozen=True)
class Labels:
    """A chunk's labels. A stratum is a class, or for numbers 0.0 (zero) or 1.0 (any other)."""

    strata: Array  # positions in `keys`; -1 where there is no label
    keys: list[Key]
    numbers: Array  # empty for classes

    def each(self, values: list[float], unlabelled: float) -> Array:
        return np.asarray(np.array([*values, unlabelled])[self.strata])


def row_namer(chunk: Chunk, name_position: RowNamer) -> RowNamer:
    return lambda row: name_position(int(chunk.positions[row]))


def read_labels(chunk: Chunk, task: TaskName, name_row: RowNamer) -> Labels:
    if task == "classification":
        class_values(chunk.labels.dropna().drop_duplicates(), name_row)  # refuses fractions
        codes, texts = factorise(chunk.labels)
        return Labels(codes, [key_of(text) for text in texts], np.empty(0))
    labelled = chunk.labels.notna().to_numpy()
    numbers = number_labels(chunk.labels, labelled, task, name_row)
    return Labels(np.where(labelled, numbers != 0, -1), [0.0, 1.0], numbers)


@dataclass
class Survey:
    task: TaskName
    wanted: int  # rows in the sample, roughly
    totals: Counter[Key] | None = None  # the whole source's counts, where a pass has found them
    counts: Counter[Key] = field(default_factory=Counter)
    unlabelled: int = 0
    first_unlabelled: int | None = None
    held: list[Chunk] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def rates(self, keys: list[Key]) -> list[float]:
        """They only fall as rows are counted, so a row once passed over is never missed."""
        counts = self.totals or self.counts
        even = self.wanted / max(counts.total(), 1)
        return [min(max(even, _ROWS_OF_A_STRATUM / max(counts[key], 1)), 1.0) for key in keys]

    def count(self, chunk: Chunk, labels: Labels) -> None:
        found = np.bincount(labels.strata + 1, minlength=len(labels.keys) + 1).tolist()
        for key, count in zip(labels.keys, found[1:], strict=True):
            self.counts[key] += count
        if found[0] and not self.unlabelled:
            self.first_unlabelled = int(chunk.positions[np.argmax(labels.strata < 0)])
        self.unlabelled += found[0]
        self._check_classes()

    def draw(self, chunk: Chunk, labels: Labels) -> Chunk:
        drawn = _uniform(chunk.positions) < labels.each(self.rates(labels.keys), 0.0)
        return chunk if drawn.all() else chunk.take(np.flatnonzero(drawn))

    def thin(self) -> None:
        """Hold the rows drawn earlier to the present rates."""
        for i, chunk in enumerate(self.held):
            self.held[i] = self.draw(chunk, read_labels(chunk, self.task, str))
        self.held = [joined(self.held)] if self.held else []

    def absorb(self, other: "Survey") -> None:
        self.counts.update(other.counts)
        if not self.unlabelled:
            self.first_unlabelled = other.first_unlabelled
        self.unlabelled += other.unlabelled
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

    task: TaskName

    def __call__(self, part: Part, advance: Advance) -> Survey:
        survey = Survey(self.task, 0)
        for chunk in part.chunks(labels_only=True):
            survey.count(chunk, read_labels(chunk, self.task, row_namer(chunk, part.name_row)))
            advance(chunk.size)
        return survey


@dataclass(frozen=True)
class Sampling:
    task: TaskName
    wanted: int
    totals: Counter[Key] | None

    def __call__(self, part: Part, advance: Advance) -> Survey:
        survey, fresh = Survey(self.task, self.wanted, self.totals), 0
        for chunk in part.chunks():
            name_row = row_namer(chunk, part.name_row)
            labels = read_labels(chunk, self.task, name_row)
            labelled = labels.strata >= 0
            log_exposure_of(chunk.exposure, self.task, len(labelled), name_row, labelled)
            survey.count(chunk, labels)
            if len((drawn := survey.draw(chunk, labels)).positions):
                survey.held.append(drawn)
                fresh += len(drawn.positions)
            if fresh > self.wanted // 2 and survey.counts.total() > self.wanted:
                survey.thin()
                fresh = 0
            advance(chunk.size)
        survey.thin()
        survey.warnings += part.warnings
        return survey


def take_survey(passes: Passes, task: TaskName, columns: int) -> Survey:
    totals = None
    if passes.apart:
        counted = Survey(task, 0)
        for one in passes.run("Counting", Counting(task)):
            counted.absorb(one)
        totals = counted.counts
    survey = Survey(task, sample_rows(columns))
    for one in passes.run("Sampling", Sampling(task, survey.wanted, totals)):
        survey.absorb(one)
    survey.thin()
    return survey


def _uniform(positions: Array) -> Array:
    """A number in [0, 1) for each position, by the finaliser of SplitMix64."""
    mixed = (positions.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray(((mixed ^ (mixed >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53)
