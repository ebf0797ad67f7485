"""A fit, from the user's inputs to a predictor and its assessment. It runs one way:

prepare, screen, expand, pool, first stage, candidates, average, assess.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lautum.api.given import Given
from lautum.api.parameters import settings_of
from lautum.api.reading import with_spellings_merged, with_text_read
from lautum.assessment.doubts import with_doubts
from lautum.assessment.figures import assess, coefficients_of
from lautum.assessment.forecast import forecast
from lautum.assessment.importance import explained
from lautum.assessment.result import Assessment
from lautum.assessment.subgroups import read_subgroups, subgroup_tables
from lautum.assessment.tables import site_counts
from lautum.data import missing_codes
from lautum.data.categories import coded_as_new
from lautum.data.dataset import Dataset
from lautum.data.follow_up import read_times
from lautum.data.follow_up_leaks import time_among_features
from lautum.data.frames import (
    as_frame,
    as_series,
    column_named,
    fingerprints,
    is_table,
    misaligned,
    select_columns,
)
from lautum.data.horizon import with_follow_up
from lautum.data.late_entry import refuse_late_entry
from lautum.data.order import in_canonical_order
from lautum.data.prepare import (
    domains_of,
    labels_of,
    named_domains,
    prepare,
    refuse_label_in,
    split_domains,
)
from lautum.data.screening import screen
from lautum.fitting.fit import TargetFit
from lautum.fitting.missing import with_missing_rules
from lautum.outcomes import Outcome
from lautum.outcomes.event_codes import refuse_reversed_source, words_read
from lautum.predicting.predictor import Predictor, Signature
from lautum.sources.baseline import lent_baselines
from lautum.sources.expansion import expand
from lautum.sources.learned import LearnedSources
from lautum.sources.linear.categories import too_many_categories
from lautum.sources.pooling.arrival import sites_of
from lautum.sources.pooling.event import event_of, with_event
from lautum.sources.pooling.matching import as_summaries, match
from lautum.sources.pooling.mismatches import mismatches
from lautum.sources.pooling.pool import Sources, pool
from lautum.sources.pooling.printed import published_notes
from lautum.sources.source_models import FitOptions
from lautum.sources.summaries.saved_sources import saved_rows
from lautum.sources.summary import SourceSummary
from lautum.stages import stage_for
from lautum.support.errors import InputError
from lautum.support.findings import texts, without_cells
from lautum.support.progress import progress
from lautum.support.threads import single_threaded_algebra
from lautum.wording.advice import advice

_NOISE = ("dispersion", "residual_quantile")  # the fields of a model that left-out rows give


class Trained(NamedTuple):
    predictor: Predictor
    assessment: Assessment
    first_stage: Any  # the user's own, fitted
    sources: LearnedSources | None


class Training:
    """Making one takes the steps up to the pool, which is all that the sources need."""

    def __init__(
        self, given: Given, outcome: Outcome, parameters: dict[str, Any], owner: str
    ) -> None:
        """`owner` names the estimator."""
        self.settings = settings_of(parameters)
        self.first_stage = stage_for(parameters["first_stage"])
        unpaired = misaligned(**given.for_each_row)
        self.given = given = given.weighed()
        has_own = self.first_stage.estimator is not None
        frame, self.signature, given = _table_of(given, parameters["domain_column"], has_own)
        given, frame = with_text_read(given, frame, outcome, self.signature.exposure_name)
        data, summaries = self._screened(given, frame, outcome, parameters, owner)
        self.given = replace(self.given, notes=(*self.given.notes, *published_notes(summaries)))
        event = event_of(data.outcome, parameters.get("pos_label"), summaries)
        data = replace(data, outcome=data.outcome.about(event))
        if self.settings.threshold is not None:
            data.outcome.need_two_classes("threshold (--threshold)")
        data = in_canonical_order(data)
        self.subgroups = read_subgroups(self.given.subgroups, len(frame), data)
        self.data = self.first_stage.attach(given.X, data)
        if not (data.is_target.any() or data.source_names or summaries or self.first_stage.lender):
            raise _no_labels(data)
        show = self.settings.verbose and bool(data.source_names)
        with single_threaded_algebra(), progress("Fitting the sources", show=show):
            target, self.sources, self.learned = self._pooled(summaries)
        if self.sources and self.sources.baseline:
            self.data, target = (one.on(self.sources.baseline) for one in (self.data, target))
        found = (*given.warnings, *unpaired, *target.warnings)
        self.target = replace(
            target,
            outcome=replace(target.outcome, threshold=self.settings.threshold),
            warnings=tuple(one.edited(given.without_folders) for one in found),
        )

    def finish(self) -> Trained:
        target = self.target
        stage = self.first_stage
        settings = self.settings
        exposure = None
        with single_threaded_algebra():
            stage.fit(self.data, self.sources, settings)
            if len(target.rows):
                fit = TargetFit(target, stage, settings)
                judged = self._as_for_new_rows(fit)
                noise = {name: getattr(judged.model, name) for name in _NOISE}
                model = replace(fit.model, **noise)
                assessment = replace(assess(judged), coefficients=coefficients_of(fit))
                subgroups, to_save = subgroup_tables(judged, self.subgroups)
            elif stage.has_model() and settings.strategies != ("target_only",):
                held_out = stage.unchanged(self.data, settings)
                model, assessment = forecast(target, stage, held_out, settings)
                subgroups = to_save = assessment.subgroups
            else:
                raise _no_labels(target)
            importance, profiles = explained(model, target, stage)
        notes = [one.edited(self.given.without_folders) for one in self.given.notes]
        model = with_missing_rules(model, target, self.sources, importance)
        if self.signature.has_exposure and len(target.rows):
            exposure = float(np.exp(target.rows.offset).mean())
        if (positions := self.given.positions) is not None and assessment.left_out is not None:
            own = assessment.left_out.index.to_numpy(np.intp)
            assessment.left_out.index = pd.Index(positions[own], name="row")
        assessment = replace(
            with_doubts(assessment, target.warnings),
            subgroups=subgroups,
            importance=importance,
            profiles=profiles,
            counts=site_counts(self.data, assessment.sources),
            inputs=texts(notes),
            substitutes={
                "warnings": without_cells(assessment.warnings, target.warnings),
                "inputs": without_cells(texts(notes), notes),
                "subgroups": to_save,
            },
        )
        return Trained(
            Predictor(model, self.signature, stage.estimator, exposure),
            replace(assessment, advice=advice(assessment)),
            stage.fitted,
            self.learned,
        )

    def _as_for_new_rows(self, fit: TargetFit) -> TargetFit:
        """Return the fit to assess: one in which no row has a level that it alone secures."""
        data = self.data
        coded = coded_as_new(data.rows, data.columns, self.summary_categories)[data.is_target]
        if np.array_equal(coded, fit.data.rows.inputs, equal_nan=True):
            return fit
        target = replace(fit.data, rows=fit.data.rows.with_inputs(coded))
        return TargetFit(target, self.first_stage, self.settings)

    def _screened(
        self,
        given: Given,
        frame: pd.DataFrame,
        outcome: Outcome,
        parameters: dict[str, Any],
        owner: str,
    ) -> tuple[Dataset, Sequence[SourceSummary]]:
        signature = self.signature
        stage = self.first_stage
        name_row = given.name_row
        summaries = as_summaries(given.summaries, tabular=signature.names is not None)
        unlabelled = given.y is None and (summaries or stage.lender)
        labels = labels_of(
            np.full(len(frame), np.nan) if unlabelled else given.y, len(frame), owner
        )
        if signature.named:
            refuse_label_in(frame, labels)
            if given.time is not None:
                refuse_label_in(frame, as_series(given.time, "the time", len(frame)))
        coded_labels = missing_codes.label_codes(outcome, labels, name_row)
        labels = missing_codes.without_label_codes(labels, coded_labels.missing)
        target = parameters["target_domain"] if given.targets is None else None
        if given.targets is None:
            alone = bool(summaries or stage.lender)
            domain, names = domains_of(
                given.sample_domain, target, len(frame), name_row, alone=alone
            )
        else:
            every = named_domains(given.sample_domain, len(frame), name_row)
            domain, names = split_domains(*every, given.targets)
        self.given, frame, labels = with_spellings_merged(given, frame, labels, domain, summaries)
        matched = match(
            summaries, outcome, frame, labels, named=signature.named, taken=names, target=target
        )
        more = matched.more_classes
        self.summary_categories = matched.categories
        data = prepare(
            outcome.about(parameters["pos_label"]) if outcome.is_timed else outcome,
            frame,
            labels,
            domain,
            names,
            groups=given.groups,
            exposure=given.exposure,
            weights=given.sample_weight,
            target_domain=target,
            name_row=name_row,
            more_classes=stage.classes(labels) if more is None and outcome.has_classes else more,
            widen=matched.widened,
        )
        label = data.label or next((one.label for one in summaries), None)
        data = replace(data, label=label, many_targets=given.targets is not None)
        kept = _kept_columns(frame, parameters["keep_columns"])
        if outcome.is_timed:
            times = read_times(given.time, labels.notna().to_numpy(), name_row)
            lent = lent_baselines(matched.summaries)
            data = with_follow_up(data, times, parameters["horizon"], lent)
            refuse_late_entry(frame, data.rows, kept)
            if parameters["pos_label"] is None:
                for one in matched.summaries:
                    refuse_reversed_source(labels, str(one.name), one.event)
                self.given = replace(self.given, notes=[*self.given.notes, *words_read(labels)])
        data = missing_codes.with_label_codes(data, coded_labels)
        data = data.with_all_rows(lambda whole: missing_codes.read_column_codes(whole, kept))
        data = screen(
            data, frame, {*kept, *matched.needed(data.whole)}, matched.classes, matched.categories
        )
        return time_among_features(data, kept), matched.summaries

    def _pooled(
        self, summaries: Sequence[SourceSummary]
    ) -> tuple[Dataset, Sources | None, LearnedSources | None]:
        """The target, with a warning for whatever did not match, and the sources in two forms."""
        data = self.data
        stage = self.first_stage
        settings = self.settings
        signature = self.signature
        target = data.keeping(data.is_target)
        sites = []
        parts = list(summaries)
        exposed = signature.has_exposure
        if summaries:
            sites = sites_of(summaries, target.whole, exposed)
            found = mismatches(summaries, sites, target.whole)
            target = target.with_warnings(found)
        if data.source_names:
            wanted = not len(target.rows) and stage.estimator is None
            options = FitOptions(stage.boosts, stage.learns, wanted, settings.verbose)
            as_site = partial(expand, options=options, seed=settings.seed, threads=settings.threads)
            sites.insert(0, as_site(data))
            if signature.names is not None:
                kept = saved_rows(
                    sites[0], data, as_site, named=signature.named, has_exposure=exposed
                )
                parts.insert(0, kept)
        target = target.with_warnings(too_many_categories(data.columns, of_sources=bool(sites)))
        if not sites:
            return target, None, None
        parts = [with_event(part, data.outcome) for part in parts]
        learned = None if signature.names is None else LearnedSources(tuple(parts))
        return target, pool(data.outcome, sites, data.columns), learned


def _no_labels(data: Dataset) -> InputError:
    where = "" if data.target_domain is None else f" {data.target_domain!r}"
    return InputError(
        f"The target{where} has no labelled row (0 samples), and no source whose model could "
        "serve. Label at least one row, or give a source and let the strategies borrow."
    )


def _table_of(
    given: Given, domain_column: Any, has_own: bool
) -> tuple[pd.DataFrame, Signature, Given]:
    """The features as a frame, and what was given with domains and exposure taken out of X."""
    names = None
    named = False
    domain_name = None
    exposure_name = None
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
        reads_text=True,
    )
    return frame, signature, given


def _kept_columns(frame: pd.DataFrame, given: Any) -> list[str]:
    names = [given] if isinstance(given, str) else () if given is None else given
    return [column_named(frame, name, "keep_columns") for name in names]
