"""A fit, from the user's inputs to a predictor and its assessment. It runs one way:

prepare, screen, expand, pool, first stage, candidates, average, assess.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from lautum.api.parameters import settings_of
from lautum.assessment.figures import assess
from lautum.assessment.result import Assessment
from lautum.data.dataset import Dataset
from lautum.data.frames import (
    as_frame,
    column_named,
    fingerprints,
    is_table,
    misaligned,
    select_columns,
)
from lautum.data.prepare import domains_of, labels_of, prepare, refuse_label_in
from lautum.data.screening import screen
from lautum.data.text_columns import untyped_text
from lautum.features.columns import RowNamer, by_position
from lautum.fitting.fit import TargetFit
from lautum.fitting.settings import Settings
from lautum.outcomes import Outcome
from lautum.predicting.predictor import Predictor, Signature
from lautum.sources.expansion import expand
from lautum.sources.levels import too_many_levels
from lautum.sources.pooling.arrival import sites_of
from lautum.sources.pooling.matching import as_summaries, match
from lautum.sources.pooling.mismatches import mismatches
from lautum.sources.pooling.pool import Sources, pool
from lautum.sources.summary import SourceSummary
from lautum.stages import stage_for
from lautum.storage.models import Reading
from lautum.support.errors import InputError
from lautum.support.findings import Finding, texts
from lautum.support.progress import progress
from lautum.support.threads import single_threaded_algebra


@dataclass(frozen=True)
class Given:
    """The arguments of `fit`."""

    X: Any
    y: Any
    sample_domain: Any = None
    groups: Any = None
    summaries: Any = ()
    exposure: Any = None
    # The rest are for rows that were read from files.
    name_row: RowNamer = by_position
    reading: Reading | None = None  # with it, X's types stand as they are
    notes: Sequence[Finding] = ()
    warnings: Sequence[Finding] = ()


def train(
    given: Given, outcome: Outcome, parameters: dict[str, Any], owner: str
) -> tuple[Predictor, Assessment, list[Finding]]:
    """`owner` names the estimator. The findings are those that the assessment tells of."""
    settings, stage = settings_of(parameters), stage_for(parameters["first_stage"])
    has_own = stage.estimator is not None
    unpaired = misaligned(
        X=given.X,
        y=given.y,
        sample_domain=given.sample_domain,
        groups=given.groups,
        exposure=given.exposure,
    )
    frame, signature, given = _table_of(given, parameters["domain_column"], has_own)
    labels = labels_of(given.y, len(frame), owner)
    if signature.named:
        refuse_label_in(frame, labels)
    summaries = as_summaries(given.summaries, tabular=signature.names is not None)
    target, name_row = parameters["target_domain"], given.name_row
    domain, source_names = domains_of(
        given.sample_domain, target, len(frame), name_row, alone=bool(summaries)
    )
    matched = match(summaries, outcome, frame, labels, named=signature.named, taken=source_names)
    data = prepare(
        outcome,
        frame,
        labels,
        domain,
        source_names,
        groups=given.groups,
        exposure=given.exposure,
        target_domain=target,
        name_row=name_row,
        more_classes=matched.more_classes,
        widen=matched.widened,
    )
    kept = _kept_columns(frame, parameters["keep_columns"])
    data = screen(data, frame, {*kept, *matched.needed(data)}, matched.classes)
    if not (given.reading or has_own):
        data = data.with_warnings(untyped_text(frame, data, kept))
    data = stage.attach(given.X, data)

    with single_threaded_algebra():
        with progress("Fitting the sources", show=settings.verbose and bool(data.source_names)):
            own, sources = _pooled(data, matched.summaries, signature, stage.boosts, settings)
        stage.fit(data, sources, settings)
        own = replace(own, warnings=(*given.warnings, *unpaired, *own.warnings))
        fit = TargetFit(own, stage, settings)
        exposure = float(np.exp(own.rows.offset).mean()) if signature.has_exposure else None
        predictor, assessment = (
            Predictor(fit.model, signature, stage.estimator, exposure),
            assess(fit),
        )
    return predictor, replace(assessment, inputs=texts(given.notes)), [*given.notes, *own.warnings]


def _table_of(
    given: Given, domain_column: Any, has_own: bool
) -> tuple[pd.DataFrame, Signature, Given]:
    """The features as a frame, and what was given with domains and exposure taken out of X."""
    names, named, domain_name, exposure_name = None, False, None, None
    if is_table(given.X) or not has_own:
        frame, named = as_frame(given.X)
        names = tuple(frame.columns)
    else:
        frame = fingerprints(given.X)
    if names and domain_column is not None:
        if given.sample_domain is not None:
            raise InputError("Both domain_column and sample_domain give the domains. Use only one.")
        domain_name = column_named(frame, domain_column, "domain_column")
        given = replace(given, sample_domain=frame.pop(domain_name))
    if names and isinstance(given.exposure, str) and given.exposure in frame:
        exposure_name = given.exposure
        given = replace(given, exposure=frame.pop(exposure_name))
    if names and len(names) > frame.shape[1]:
        frame = frame.infer_objects()
        if has_own:
            given = replace(given, X=select_columns(given.X, names, list(frame.columns)))
    if not len(frame):
        raise InputError("X has no rows (0 samples). A fit needs at least one labelled row.")
    signature = Signature(
        names=names,
        named=named,
        domain_name=domain_name,
        has_exposure=given.exposure is not None,
        exposure_name=exposure_name,
    )
    return frame, signature, given


def _kept_columns(frame: pd.DataFrame, given: Any) -> list[str]:
    names = [given] if isinstance(given, str) else () if given is None else given
    return [column_named(frame, name, "keep_columns") for name in names]


def _pooled(
    data: Dataset,
    summaries: Sequence[SourceSummary],
    signature: Signature,
    trees: bool,
    settings: Settings,
) -> tuple[Dataset, Sources | None]:
    """The target's rows, with a warning for whatever did not match, and all the sources."""
    target, sites = data.keeping(data.is_target), []
    if summaries:
        sites = sites_of(summaries, target, signature.has_exposure)
        found = mismatches(summaries, sites, target, has_exposure=signature.has_exposure)
        target = target.with_warnings(found)
    if data.source_names:
        sites.insert(0, expand(data, trees=trees, seed=settings.seed, threads=settings.threads))
    target = target.with_warnings(too_many_levels(data.columns, of_sources=bool(sites)))
    return target, pool(data.outcome, sites, data.columns) if sites else None
