"""Missing-value codes in a summarized source: found in its sample, masked in every pass."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from lautum.data import missing_codes
from lautum.data.amount_codes import check_amount_codes
from lautum.data.label_checks import checks_for
from lautum.features.columns import Column, code, kind_of
from lautum.outcomes import Outcome
from lautum.sources.summaries.parts import Advance, Chunk, Part, Passes, Result
from lautum.sources.summaries.survey import Survey, take_survey
from lautum.support.findings import Finding
from lautum.support.names import find_column


def survey_without_codes(
    passes: Passes, outcome: Outcome, width: int, keep_columns: Collection[str]
) -> tuple[Survey, Passes]:
    """Return the source's counts and sample, and passes that read its clear codes as missing."""
    survey = take_survey(passes, outcome, width)
    if not survey.held:
        return survey, passes
    (sample,) = survey.held
    name_row = sample.namer(passes.name_row)
    every = (Column(name, kind_of(values)) for name, values in sample.frame.items())
    columns = [column for column in every if column.kind != "category"]
    coded = code(sample.frame, columns, name_row)
    kept = [find_column(name, sample.frame.columns, where="the source") for name in keep_columns]
    found, said = missing_codes.column_codes(coded, columns, name_row, kept)
    labels = checks_for(outcome).missing_codes(sample.labels.first, name_row)
    said += check_amount_codes(sample.labels, sample.exposure, sample.weights, name_row)
    if found or labels.missing:
        codes = _Codes({columns[i]: some for i, some in found.items()}, labels.missing)
        passes = _MaskedPasses(passes, codes, passes.apart, passes.client, passes.show)
        survey = take_survey(passes, outcome, width)
    survey.warnings += [*labels.findings, *said]
    return survey, passes


@dataclass(frozen=True)
class _Codes:
    columns: dict[Column, Sequence[float]]
    labels: Sequence[float]


@dataclass(frozen=True)
class _MaskedPart:
    part: Part
    codes: _Codes

    @property
    def size(self) -> float:
        """Return the length of its progress bar."""
        return self.part.size

    @property
    def warnings(self) -> Sequence[Finding]:
        return self.part.warnings

    def name_row(self, position: int) -> str:
        return self.part.name_row(position)

    def chunks(self, *, labels_only: bool = False) -> Iterator[Chunk]:
        """Yield the part's chunks, with the codes set to missing."""
        for chunk in self.part.chunks(labels_only=labels_only):
            frame = chunk.frame.copy(deep=False)
            for column, codes in () if labels_only else self.codes.columns.items():
                cells = code(frame, [column], chunk.namer(self.name_row))[:, 0]
                frame[column.name] = frame[column.name].mask(np.isin(cells, codes))
            labels = missing_codes.without_label_codes(chunk.labels.first, self.codes.labels)
            yield replace(chunk, frame=frame, labels=chunk.labels.with_first(labels))


@dataclass
class _MaskedPasses:
    passes: Passes
    codes: _Codes
    apart: bool
    client: Any
    show: bool

    def run(self, title: str, work: Callable[[Part, Advance], Result]) -> Iterator[Result]:
        """Yield the result of `work` on each masked part."""
        return self.passes.run(title, partial(_on_masked, work, self.codes))

    def tasks(self, work: Callable[[Part, Advance], Result]) -> list[Any]:
        return self.passes.tasks(partial(_on_masked, work, self.codes))

    def name_row(self, position: int) -> str:
        return self.passes.name_row(position)


def _on_masked(
    work: Callable[[Part, Advance], Result], codes: _Codes, part: Part, advance: Advance
) -> Result:
    return work(_MaskedPart(part, codes), advance)
