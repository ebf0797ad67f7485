"""A fit, from the user's inputs to a predictor and its assessment.

The steps, in order: prepare and screen the rows, summarize and pool the sources, fit the first
stage, fit the candidates, average them, and assess the result.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lautum.api.dates import read_dates
from lautum.api.given import Given
from lautum.api.parameters import settings_of
from lautum.api.preparing import screened, table_of, with_columns_named
from lautum.api.reading import with_text_read
from lautum.assessment.characteristics import with_characteristics
from lautum.assessment.doubts import with_doubts
from lautum.assessment.figures import assess, coefficients_of, hazard_tests
from lautum.assessment.forecast import forecast
from lautum.assessment.importance import explained
from lautum.assessment.later.cost import cost_of_time
from lautum.assessment.later.figures import for_later_rows
from lautum.assessment.later.model import reaching_later, with_later_intervals
from lautum.assessment.later.record import TimeCost
from lautum.assessment.result import Assessment
from lautum.assessment.subgroups import read_subgroups, subgroup_tables
from lautum.data.categories import coded_as_new
from lautum.data.dataset import Dataset
from lautum.data.frames import (
    misaligned,
)
from lautum.data.order import in_canonical_order
from lautum.files.cells.zones import LOCAL, SEVERAL, zones_in
from lautum.fitting.fit import TargetFit
from lautum.fitting.missing import with_missing_rules
from lautum.fitting.reference import fit_reference
from lautum.fitting.stack import by_map
from lautum.outcomes import Outcome
from lautum.predicting.predictor import Predictor
from lautum.sources.encoding.widening import Widened
from lautum.sources.expansion import expand
from lautum.sources.learned import LearnedRows, LearnedSources
from lautum.sources.linear.categories import too_many_categories
from lautum.sources.pooling.arrival import sites_of
from lautum.sources.pooling.event import event_of, with_event
from lautum.sources.pooling.matching import as_summaries
from lautum.sources.pooling.membership import check_own_rows
from lautum.sources.pooling.mismatches import mismatches
from lautum.sources.pooling.pool import Sources, pool
from lautum.sources.pooling.published import published_notes
from lautum.sources.source_models import FitOptions
from lautum.sources.summaries.saved_sources import saved_rows
from lautum.sources.summary import SourceSummary
from lautum.stages import stage_for
from lautum.support.errors import InputError
from lautum.support.findings import texts, without_cells
from lautum.support.progress import progress
from lautum.support.threads import single_threaded_algebra
from lautum.wording.advice import advice

_NOISE = ("dispersion", "residual_quantile", "residuals")  # estimated from left-out rows


class Trained(NamedTuple):
    predictor: Predictor
    assessment: Assessment
    first_stage: Any  # the user's own, fitted
    sources: LearnedSources | None


class Training:
    """A fit in two parts: the constructor pools the sources, and `finish` fits the target."""

    def __init__(
        self, given: Given, outcome: Outcome, parameters: dict[str, Any], owner: str
    ) -> None:
        """Prepare the rows and pool the sources. `owner` names the estimator in errors."""
        self.settings = replace(settings_of(parameters), tries_every_source=not given.is_of_a_fold)
        self.first_stage = stage_for(parameters["first_stage"])
        unpaired = misaligned(**given.for_each_row)
        given = given.weighed()
        has_own = self.first_stage.estimator is not None
        frame, self.signature, given = table_of(given, parameters["domain_column"], has_own)
        parameters = with_columns_named(parameters, frame, self.signature)
        tabular = self.signature.names is not None
        given = replace(given, summaries=as_summaries(given.summaries, tabular=tabular))
        given, frame = with_text_read(
            given, frame, outcome, self.signature.exposure_name, parameters["text_columns"]
        )
        data, self.given, summaries, self.summary_categories = screened(
            given, frame, self.signature, outcome, self.first_stage, parameters, owner
        )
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
        self.dates, undated = read_dates(given, frame, self.signature.domain_name, data)
        show = self.settings.verbose and bool(data.source_names)
        with single_threaded_algebra(), progress("Fitting the sources", show=show):
            self.widened = self._widened(frame, summaries)
            if self.widened:
                self.data = self.widened.data
                summaries = self.widened.summaries
            target, self.sources, self.learned = self._pooled(summaries)
        if self.sources:
            borrowing = self.sources.outcome
            self.data, target = (replace(one, outcome=borrowing) for one in (self.data, target))
        if self.sources and self.sources.baseline:
            self.data, target = (one.on(self.sources.baseline) for one in (self.data, target))
        found = [*given.warnings, *unpaired, *undated, *target.warnings]
        if self.dates:  # the figures will allow for any drift
            found = [one for one in found if one.kind != "drift"]
        self.target = replace(
            target,
            outcome=replace(target.outcome, threshold=self.settings.threshold),
            warnings=tuple(one.edited(given.without_folders) for one in found),
        )

    def finish(self) -> Trained:
        """Return the fitted model and its assessment, which is a forecast with no target labels."""
        target = self.target
        stage = self.first_stage
        settings = self.settings
        exposure = None
        with single_threaded_algebra():
            stage.fit(self.data, self.sources, settings)
            if len(target.rows):
                fit = TargetFit(target, stage, settings)
                assessed = self._as_for_new_rows(fit)
                noise = {name: getattr(assessed.model, name) for name in _NOISE}
                model = replace(fit.model, **noise)
                cost = self._cost_of_time(assessed)
                assessment = replace(assess(assessed, cost), coefficients=coefficients_of(fit))
                subgroups, to_save = subgroup_tables(assessed, self.subgroups)
            elif stage.has_model() and settings.strategies != ("target_only",):
                cost = self._cost_of_time(None)
                held_out = stage.unchanged(self.data, settings)
                model, assessment = forecast(target, stage, held_out, settings)
                subgroups = to_save = assessment.subgroups
            else:
                raise _no_labels(target)
            importance, profiles = explained(model, target, stage)
            hazards = hazard_tests(fit, importance) if len(target.rows) else None
        if cost and self.dates:
            assessment = for_later_rows(assessment, cost)
            model = reaching_later(with_later_intervals(model, cost), self.data, self.dates)
        notes = [one.edited(self.given.without_folders) for one in self.given.notes]
        model = with_missing_rules(model, target, self.sources, importance).deriving(target.derived)
        exposed = self.signature.has_exposure
        parts = by_map(model.maps, model.weights)
        reference = fit_reference(target.whole.rows, target.columns, parts, exposed=exposed)
        model = replace(model, reference=reference)
        if exposed and len(target.rows):
            exposure = float(np.exp(target.rows.offset).mean())
        if exposed:
            model = model.with_usual_offset(target.rows if len(target.rows) else self.data.rows)
        if (positions := self.given.positions) is not None and assessment.left_out is not None:
            rows = assessment.left_out.index.to_numpy(np.intp)
            assessment.left_out.index = pd.Index(positions[rows], name="row")
        assessment = replace(
            with_doubts(assessment, target.warnings),
            subgroups=subgroups,
            importance=importance,
            profiles=profiles,
            proportional_hazards=hazards,
            inputs=texts(notes),
            substitutes={
                "warnings": without_cells(assessment.warnings, target.warnings),
                "inputs": without_cells(texts(notes), notes),
                "subgroups": to_save,
            },
        )
        assessment = with_characteristics(assessment, self.data.underived)
        has_weights = self.given.sample_weight is not None and len(set(target.rows.weight)) > 1
        signature = replace(self.signature, has_weights=has_weights)
        return Trained(
            Predictor(model, signature, stage.estimator, exposure),
            replace(assessment, advice=advice(assessment)),
            stage.fitted,
            self.learned,
        )

    def _cost_of_time(self, fit: TargetFit | None) -> TimeCost | None:
        """Return what time costs, or None with no date. A target with no labels has no `fit`."""
        if self.dates is None:
            return None
        trees = self.first_stage.boosts
        return cost_of_time(self.data, self.dates, fit, trees=trees, seed=self.settings.seed)

    def _as_for_new_rows(self, fit: TargetFit) -> TargetFit:
        """Return the fit to assess: `fit`, or a refit with some rare categories coded as unknown.

        A category that is kept only thanks to one row would be unknown without that row, so keeping
        it would make the row's left-out error optimistic.
        """
        data = self.data
        coded = coded_as_new(data.rows, data.columns, self.summary_categories)[data.is_target]
        rows = self.widened.as_new(fit.data.rows) if self.widened else fit.data.rows
        if rows is fit.data.rows and np.array_equal(coded, rows.inputs, equal_nan=True):
            return fit
        target = replace(fit.data, rows=rows.with_inputs(coded))
        return TargetFit(target, self.first_stage, self.settings)

    def _widened(self, frame: pd.DataFrame, summaries: Sequence[SourceSummary]) -> Widened | None:
        """Return the rows with derived columns; None for a first stage that takes X as it is."""
        if not self.first_stage.boosts:
            return None
        zones = {name: zone for name, zone in self._zones.items() if zone not in (LOCAL, SEVERAL)}
        settings = self.settings
        return Widened(
            self.data, frame, summaries, zones, seed=settings.seed, threads=settings.threads
        )

    @property
    def _zones(self) -> dict[str, str]:
        return zones_in(self.given.reading["schema"]) if self.given.reading else {}

    def _pooled(
        self, summaries: Sequence[SourceSummary]
    ) -> tuple[Dataset, Sources | None, LearnedSources | None]:
        """Return the target's rows with any new warnings, the pooled sources, and `sources_`."""
        data = self.data
        stage = self.first_stage
        settings = self.settings
        signature = self.signature
        target = data.keeping(data.is_target)
        sites = []
        parts = list(summaries)
        exposed = signature.has_exposure
        if summaries:
            if not self.given.is_of_a_fold:
                target = target.with_warnings(check_own_rows(summaries, target))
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
                if self.widened and isinstance(kept, LearnedRows):
                    kept = replace(kept, encodings=self.widened.encodings)
                parts.insert(0, replace(kept, zones=self._zones))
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
