"""Saved sources from a source alone: a fit with no target, on as many of its rows as fit."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lautum.api.frame_cells import part_reader
from lautum.api.from_files.fitting import with_sampling_weights
from lautum.api.from_files.task import suited_outcome
from lautum.api.given import Given
from lautum.api.parameters import Parameters
from lautum.api.training import Training
from lautum.data.late_entry import shared_spells
from lautum.files.options import Schema
from lautum.outcomes.tasks import task_named
from lautum.rows import Labels
from lautum.sources.learned import LearnedRows, LearnedSources
from lautum.sources.summaries.every_row import with_every_row
from lautum.sources.summaries.parts import Chunk, FramePart, Part, Passes
from lautum.sources.summaries.reduction import Request, check_size
from lautum.sources.summaries.row_coding import DOMAIN, GROUPS
from lautum.sources.summaries.sample_coding import FittedSample
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.support.findings import Finding
from lautum.support.threads import single_threaded_algebra


class Sample(NamedTuple):
    """The rows of a source that fit in memory."""

    given: Given  # with the rows' own weights alone
    positions: Array  # in the source, rising
    weights: Array | None  # of the sampling, if it favoured rare labels
    notes: Sequence[Finding]  # on the sampling
    undrawn: int  # rows
    passes: Passes | None  # over all the rows, if some are undrawn and a cluster can read them


class Taught(NamedTuple):
    sources: LearnedSources
    notes: Sequence[Finding]  # on how the rows were read
    warnings: Sequence[Finding]  # for the owner; they may name rows, and are not saved


def check_options(
    domain: Any, groups: Any, texts: Sequence[str], name: str | None, *, saved_sources: bool
) -> None:
    """Refuse the options of `summarize` that do not go with what it is asked to make."""
    if domain is not None and name is not None:
        raise InputError("domain (--domain) names the sources. Leave out name (--name).")
    if domain is None and not saved_sources and (groups is not None or texts):
        raise InputError(
            "A summary has no groups (--group) or text_columns (--text). Leave those out, or ask "
            "for saved sources, with domain (--domain) or saved_sources=True (--saved-sources)."
        )


def learn_from(sample: Sample, request: Request, *, show: bool) -> Taught:
    """Return the saved sources, with large trees from every row if a cluster can read them."""
    given = sample.given
    check_size(given.y.first.count(), request)
    one_site = np.full(len(given.X), request.name or "source", dtype=object)
    parameters = Parameters(
        keep_columns=request.keep_columns, text_columns=request.text_columns, verbose=show
    )
    training = Training(
        replace(
            given,
            sample_domain=one_site if given.sample_domain is None else given.sample_domain,
            sample_weight=with_sampling_weights(given, sample.weights),
            targets=(),
        ),
        suited_outcome(request.task, given, request.order),
        vars(parameters)
        | {key: getattr(request, key) for key in ("horizon", "pos_label", "censored")},
        "summarize",
    )
    assert training.learned
    (learned,) = training.learned.parts
    said = [*training.target.warnings, *(Finding("disclosure", one) for one in learned.notes)]
    said += [*shared_spells(training.data.rows), *sample.notes]
    if sample.passes and isinstance(learned, LearnedRows):
        with single_threaded_algebra():
            learned, notes = _with_every_row(sample, training, learned)
        said += notes
    return Taught(LearnedSources((learned,)), training.given.notes, said)


def _with_every_row(
    sample: Sample, training: Training, learned: LearnedRows
) -> tuple[LearnedRows, list[Finding]]:
    """Return the sources with their large trees boosted on the cluster, and notes on that."""
    assert sample.passes and training.widened
    given = sample.given
    reading = training.given.reading
    read: Callable[[Any], Part] = partial(
        _read, schema=reading["schema"] if reading else {}, task=learned.task
    )
    design = {DOMAIN: given.sample_domain, GROUPS: given.groups}
    labels = given.y.with_columns(**{key: one for key, one in design.items() if one is not None})
    frame = given.X if learned.named else given.X.set_axis(training.signature.names, axis=1)
    part: Any = FramePart(frame, labels, given.exposure, given.sample_weight)
    part = part if given.reading else read(part)
    positions = sample.positions
    chunk = Chunk(part.frame, part.labels, part.exposure, part.weights, positions, positions, 0.0)
    if training.given.positions is not None:  # without the rows of weight 0
        positions = positions[training.given.positions]
    fitted = FittedSample(chunk, positions, training.data, training.widened.cross_fits, learned)
    weights = np.ones(len(frame)) if sample.weights is None else sample.weights
    stands_for = weights * (len(frame) + sample.undrawn) / weights.sum()
    return with_every_row(fitted, stands_for, sample.passes, read, training.settings.seed)


def _read(part: Part, *, schema: Schema, task: str) -> Part:
    """Return a frame's part with its text parsed by the sample's types. A file's is already."""
    if not isinstance(part, FramePart):
        return part
    declared = task_named(task)
    own = Labels(declared.own(part.labels.columns))
    read = part_reader(schema, declared)(replace(part, labels=own))
    return replace(read, labels=part.labels.with_columns(**read.labels.columns))
