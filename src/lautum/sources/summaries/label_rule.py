"""Which of a source's rows go into its summary, and with what weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lautum.data.label_checks import checks_for
from lautum.data.label_checks.bounded import SourceSample
from lautum.features.columns import RowNamer
from lautum.outcomes import Outcome
from lautum.rows import Rows
from lautum.sources.cell_size import FEWEST_ROWS_BEHIND as FEWEST
from lautum.sources.summaries.dominance import (
    weight_cap,
)
from lautum.sources.summaries.parts import Chunk
from lautum.sources.summaries.survey import Survey
from lautum.support.arrays import Array
from lautum.support.findings import Finding


@dataclass(frozen=True)
class LabelRule:
    """Which rows are used: those of the outcome's classes, or with a label in the usual range."""

    outcome: Outcome
    usual: tuple[float, float] = (-np.inf, np.inf)
    mean_weight: float = 1.0
    most_weight: float = np.inf
    dominant: tuple[int, ...] = ()  # positions of rows that are left out, as the sums show them

    def without(self, positions: Array) -> "LabelRule":
        return replace(self, dominant=(*self.dominant, *positions.tolist()))

    def apply(self, chunk: Chunk, name_position: RowNamer) -> tuple[Chunk, Rows]:
        """Return the rows that are used: as they came, and with coded labels and offsets."""
        outcome = self.outcome
        name_row = chunk.namer(name_position)
        labels = outcome.read_part(chunk.labels.first, name_row)
        used = (labels >= self.usual[0]) & (labels <= self.usual[1])
        used &= ~np.isin(chunk.positions, self.dominant)
        rows = chunk.rows(outcome, np.where(used, labels, np.nan), name_row)
        if chunk.weights is not None:
            weights = np.minimum(chunk.weights.to_numpy(), self.most_weight)
            rows = replace(rows, weight=weights / self.mean_weight)
        return (chunk, rows) if used.all() else (chunk.take(np.flatnonzero(used)), rows.take(used))


def label_rule(
    survey: Survey, horizon: float | None, name_position: RowNamer
) -> tuple[LabelRule, Sequence[Finding]]:
    """Return the rule that suits the survey's sample, and warnings of what it leaves out."""
    (drawn,) = survey.held

    def rows(outcome: Outcome) -> Rows:
        return LabelRule(outcome).apply(drawn, name_position)[1]

    sample = SourceSample(drawn.labels.first, rows, survey.counts, FEWEST)
    usable = checks_for(survey.outcome).usable_in_summary(sample, horizon)
    return _weighing(LabelRule(usable.outcome, usable.usual), survey), usable.warnings


def _weighing(rule: LabelRule, survey: Survey) -> LabelRule:
    """Return the rule with the mean weight, and a cap if a row would outweigh the rest."""
    count = survey.counts.total()
    if not survey.total_weight:
        return rule
    cap = weight_cap(survey.heaviest, survey.total_weight) if count >= FEWEST else np.inf
    total = survey.total_weight - np.maximum(survey.heaviest - cap, 0).sum()
    return replace(rule, mean_weight=total / count, most_weight=cap)
