"""From a source's parts to its summary: a point near the mode from a sample, then the moments."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from lautum.data.detectors.wild import LABEL_LEAP, wild_labels
from lautum.features.columns import Column, RowNamer, factorise, kind_of
from lautum.features.encoder import Encoder
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.support.names import counted
from lautum.transfer.linear_source import MOST_PASSES, SETTLED, Domain, fit_linear
from lautum.transfer.moments import Moments, diagonalise
from lautum.transfer.prepare import log_exposure_of
from lautum.transfer.summaries.disclosure import (
    Coding,
    Disclosure,
    all_but_constant,
    coarse_range,
    rows_singled_out,
    settle_disclosure,
)
from lautum.transfer.summaries.parts import Advance, Chunk, Part, Passes
from lautum.transfer.summaries.summary import FEWEST_ROWS_BEHIND as FEWEST
from lautum.transfer.summaries.summary import Key, SourceSummary, Statistics, in_order, key_of
from lautum.transfer.summaries.survey import Survey, read_labels, row_namer, take_survey
from lautum.transfer.summaries.tree_stage import fit_stage
from lautum.transfer.tasks import Task, TaskName

FEWEST_IN_SOURCE = 20
MOST_FEATURES = 10_000  # their X'X takes 800 MB


@dataclass(frozen=True, kw_only=True)
class Request:
    task: TaskName
    name: str | None
    trees: bool
    allow_small: bool
    # The rest come from the table.
    label: str | None = None
    width: int = 0
    named: bool = True
    has_exposure: bool = False


@dataclass(frozen=True)
class LabelRule:
    """Which rows are used, and their labels as numbers."""

    task: TaskName
    classes: tuple[Key, ...] = ()
    usual: tuple[float, float] = (-np.inf, np.inf)

    def apply(self, chunk: Chunk, name_row: RowNamer) -> tuple[Chunk, Array, Array]:
        """The rows, their labels and their log exposure."""
        found = read_labels(chunk, self.task, name_row)
        values = found.numbers
        if self.task == "classification":
            position = {key: float(i) for i, key in enumerate(self.classes)}
            values = found.each([position.get(key, np.nan) for key in found.keys], np.nan)
        used = (values >= self.usual[0]) & (values <= self.usual[1])
        log_exposure = log_exposure_of(chunk.exposure, self.task, len(values), name_row, used)
        if used.all():
            return chunk, values, log_exposure
        return chunk.take(np.flatnonzero(used)), values[used], log_exposure[used]


@dataclass(frozen=True)
class Expanding:
    """A pass that adds up the moments about one point."""

    task: Task
    rule: LabelRule
    coding: Coding
    encoder: Encoder
    slopes: Array
    intercept: Array

    def __call__(self, part: Part, advance: Advance) -> Moments | None:
        total = None
        for whole in part.chunks():
            chunk, labels, log_exposure = self.rule.apply(whole, row_namer(whole, part.name_row))
            if len(labels):
                coded = self.coding.code(chunk.frame, row_namer(chunk, part.name_row))
                domain = Domain(self.encoder.features(coded), labels, log_exposure)
                total = _added(total, domain.moments(self.task, self.slopes, self.intercept))
            advance(whole.size)
        return total


def summary_of(passes: Passes, request: Request) -> tuple[SourceSummary, list[str]]:
    """The summary, and warnings for its owner, which may name rows and so stay out of it."""
    survey = take_survey(passes, request.task, request.width)
    labelled, warnings = survey.counts.total(), list(dict.fromkeys(survey.warnings))
    _check_size(labelled, request)
    if survey.first_unlabelled is not None:
        warnings.append(
            f"Left out {counted(survey.unlabelled, 'row')} with no label (the first is "
            f"{passes.name_row(survey.first_unlabelled)})."
        )
    (drawn,) = survey.held
    rule, classes = _label_rule(survey, drawn, row_namer(drawn, passes.name_row), warnings)
    sample, labels, log_exposure = rule.apply(drawn, row_namer(drawn, passes.name_row))
    empty = SourceSummary(
        name=request.name,
        task=request.task,
        label=request.label,
        classes=classes,
        rows=None,
        notes=(f"Fewer than {FEWEST} labels differ from the rest, so it holds no statistic.",),
        columns=tuple(Column(name, kind_of(values)) for name, values in drawn.frame.items()),
        named=request.named,
        has_exposure=request.has_exposure,
        content=None,
    )
    if len(labels) < FEWEST or all_but_constant(labels[:, None])[0][0]:
        return empty, [*warnings, f"This summary teaches nothing. {empty.notes[0]}"]

    task = Task(request.task, len(rule.classes))
    told = settle_disclosure(sample.frame, row_namer(sample, passes.name_row))
    if told.encoder.width > MOST_FEATURES:
        raise InputError(
            f"This source has {told.encoder.width:,} features, and a summary holds at most "
            f"{MOST_FEATURES:,}. Leave out some columns."
        )
    whole = len(drawn.positions) == labelled
    statistics = _statistics(
        task, told, labels, log_exposure, rule, survey, None if whole else passes, request.trees
    )
    rows, width = statistics.moments.rows, max(request.width, told.encoder.width)
    if rows <= width:
        warnings.append(
            f"This source has no more rows ({rows:,}) than columns ({width:,}), so its summary "
            "may give its rows away. Send it only to someone who may see them."
        )
    elif (
        whole
        and told.encoder.width
        and (exposed := rows_singled_out(told.encoder.features(told.coded)))
    ):
        warnings.append(
            f"Combining this summary's statistics would give away {counted(exposed, 'row')}, as "
            "when two columns are empty in all but one of the same rows. If that matters, leave "
            "out columns that mark few rows, or nearly the same ones."
        )
    if not rule.classes and rows < labelled:
        warnings.append(
            f"Left out {counted(labelled - rows, 'row')} for a label far from all the others: "
            f"below {rule.usual[0]:.3g} or above {rule.usual[1]:.3g}."
        )
    columns = told.coding.columns
    return replace(
        empty, rows=rows, notes=told.notes, columns=columns, content=statistics
    ), warnings


def _check_size(rows: int, request: Request) -> None:
    if not rows:
        raise InputError("The source has no labelled row. Check the label column.")
    if rows < FEWEST_IN_SOURCE and not request.allow_small:
        raise InputError(
            f"The source has only {counted(rows, 'labelled row')}, and a summary of fewer than "
            f"{FEWEST_IN_SOURCE} tells much about each. If that is acceptable, pass "
            "allow_small=True (--allow-small)."
        )


def _label_rule(
    survey: Survey, sample: Chunk, name_row: RowNamer, warnings: list[str]
) -> tuple[LabelRule, tuple[str, ...] | None]:
    """Leave out a rare class, whose column of X'y would be its rows, and any wild label."""
    if survey.task == "classification":
        counts = survey.counts
        classes = tuple(sorted((key for key in counts if counts[key] >= FEWEST), key=in_order))
        if rare := counts.total() - sum(counts[key] for key in classes):
            warnings.append(
                f"Left out {counted(rare, 'row')} whose class has fewer than {FEWEST} rows. Such "
                "a class is not named in the summary."
            )
        codes, texts = factorise(sample.labels)
        spellings: dict[Key, str] = {}
        for position, _ in Counter(codes.tolist()).most_common():
            spellings.setdefault(key_of(texts[position]), texts[position])
        return LabelRule(survey.task, classes), tuple(spellings[key] for key in classes)

    _, labels, log_exposure = LabelRule(survey.task).apply(sample, name_row)
    wild = wild_labels(labels, log_exposure if survey.task == "count" else None)
    if log_exposure.any() and not len(wild):  # a vast count may have a vast exposure
        return LabelRule(survey.task), None
    middle = float(np.median(labels))
    reach = float(np.abs(np.delete(labels, wild) - middle).max())
    reach = LABEL_LEAP * max(reach, 2.0 if survey.task == "count" else 0.0)
    return LabelRule(survey.task, usual=(middle - reach, middle + reach)), None


def _statistics(
    task: Task,
    told: Disclosure,
    labels: Array,
    log_exposure: Array,
    rule: LabelRule,
    survey: Survey,
    passes: Passes | None,
    trees: bool,
) -> Statistics:
    """`passes` is None when the sample is the whole source."""
    rates = labels / np.exp(log_exposure)
    shift = np.zeros(task.outputs)
    if task.classes:  # sampling by class moves only the intercept
        logs = np.log(survey.rates(list(rule.classes)))
        shift = logs[1:] - logs[0] if task.classes == 2 else logs - logs.mean()
    elif task.name == "count":  # a zero that stands for several is one with more exposure
        zero, other = survey.rates([0.0, 1.0])
        log_exposure = log_exposure + np.log(other / zero) * (labels == 0)
    sample = Domain(told.encoder.features(told.coded), labels, log_exposure)
    fit = fit_linear(task, [sample])
    slopes, intercept = fit.slopes, fit.intercepts[0] - shift
    if passes is None:
        moments = sample.moments(task, slopes, intercept)
    else:
        moments = _over_all_rows(
            passes, Expanding(task, rule, told.coding, told.encoder, slopes, intercept)
        )
    (low,), (high,) = coarse_range(rates[:, None])
    return Statistics(
        encoder=told.encoder,
        moments=moments,
        penalty=fit.quadratic.penalty,
        constants=told.constants,
        value_range=coarse_range(np.where(_is_number(told.coding.columns), told.coded, np.nan)),
        label_range=(np.nan, np.nan) if task.classes else (float(low), float(high)),
        label_spread=(np.nan, np.nan)
        if task.classes
        else (float(rates.mean()), float(rates.std())),
        stage=fit_stage(task, told, labels, log_exposure, shift) if trees else None,
    )


def _over_all_rows(passes: Passes, work: Expanding) -> Moments:
    """Newton steps, a pass each. One is enough unless the sample misled."""
    task = work.task
    for _ in range(MOST_PASSES):
        total = None
        for one in passes.run("Summarizing", work):
            total = _added(total, one)
        if total is None:
            raise InputError("The source changed while it was being read. Run this again.")
        # Squared loss is expanded exactly, and a step with softmax's curvature may overshoot.
        if task.name == "regression" or task.outputs > 1:
            break
        quadratic = diagonalise(task, total)
        slopes = quadratic.slopes()
        step, shift = (
            slopes - work.slopes,
            total.level - total.centre @ work.slopes - work.intercept,
        )
        if np.vdot(step, total.gram @ step) / total.weight + shift @ shift < SETTLED:
            break
        work = replace(work, slopes=slopes, intercept=quadratic.intercept(slopes))
    assert total is not None
    return total


def _added(total: Moments | None, more: Moments | None) -> Moments | None:
    return total + more if total and more else total or more


def _is_number(columns: tuple[Column, ...]) -> Array:
    return np.array([column.kind != "category" for column in columns], dtype=bool)
