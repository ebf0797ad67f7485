"""The target's candidates, fitted and averaged, and the model that they make."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lautum.data.dataset import FEWEST_FOR_ESTIMATE, Dataset
from lautum.engine.solve import Head
from lautum.features.encoder import fewer_categories, fit_encoder, only_features
from lautum.features.local import distance_weights
from lautum.fitting.averaging import Average
from lautum.fitting.blend import Blend
from lautum.fitting.candidates import (
    Candidate,
    Fitted,
    Target,
    fit_candidate,
    fold_out,
    solve_candidate,
)
from lautum.fitting.dependence import worth_of_rows
from lautum.fitting.dispersion import with_dispersion_floor
from lautum.fitting.first_stage import FirstStage
from lautum.fitting.model import Model
from lautum.fitting.ranges import held_left_out, label_bounds, raw_limits
from lautum.fitting.row_spread import with_residuals
from lautum.fitting.seen import fit_novelties, seen_range
from lautum.fitting.settings import SOURCE_ONLY, Settings
from lautum.fitting.slopes import with_slopes_limited
from lautum.fitting.stack import Stack
from lautum.fitting.strategies import Strategies
from lautum.fitting.uncertainty import residual_quantile, spread, without_local_draws
from lautum.fitting.unchanged import unchanged_limits, unchanged_model
from lautum.outcomes.noise import Noise
from lautum.outcomes.outcome import Outcome
from lautum.rows import Rows
from lautum.sources.pooling.pool import Sources
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.support.limits import MAX_TARGET_CATEGORIES
from lautum.support.progress import progress
from lautum.support.threads import in_parallel

_FEWEST_FOR_A_SCALE = 5
_MOST_UNLABELLED = 4000
_THREADED_ROWS = 400  # below this, a candidate's time goes to Python, which threads only slow


class AtFixedAlpha(NamedTuple):
    """A candidate's fit when the target's share of the loss is held fixed."""

    head: Head
    raw: Array  # fitted; like the next, without the offset
    left_out: Array
    dispersion: float
    iskl: float


class TargetFit:
    """The fitted candidates. `every` averages all, and `chosen` the strategies asked for."""

    def __init__(self, data: Dataset, stage: FirstStage, settings: Settings) -> None:
        """`data` holds the target's rows alone."""
        self.data = data
        self.stage = stage
        self.sources = stage.sources
        self.settings = settings
        rows = data.rows
        outcome = data.outcome
        seen = rows
        if data.unlabelled:  # shuffled, so that a file's order does not shape the local features
            seen = rows + data.unlabelled.sample(_MOST_UNLABELLED, settings.seed)
            seen = seen.take(np.random.RandomState(settings.seed).permutation(len(seen)))
        if stage.sources and len(seen) < _FEWEST_FOR_A_SCALE:
            own = stage.sources.encoder
        else:
            own = fit_encoder(seen.inputs, data.columns)
            own = fewer_categories(own, data.columns, MAX_TARGET_CATEGORIES)
        self.encoder = own
        maps = stage.maps(own, seen)
        if learned := data.target_encoded:  # which the target-only baseline may not use
            plain = maps["alone"] = only_features(own, ~np.isin(own.origins, learned))
            maps.pop("local", None)
            if plain.width:
                maps["local"] = stage.local(plain, seen, distance_weights(plain, seen.inputs))
        if data.level_effects:
            maps["levels"] = data.level_effects
        stack = Stack(maps, rows, outcome.outputs)
        self.stack = stack
        rows = rows.with_inputs(stack.features).regrouped()
        rows = replace(rows, weight=rows.weight / rows.weight.mean())
        target = Target(outcome, rows, rows.weight * rows.efficiency)
        self.strategies = Strategies(stack, target, stage, settings)
        candidates = self.strategies.candidates()
        if len(rows.folds) < len(rows):
            alone = [candidate for candidate in candidates if candidate.strategy == "target_only"]
            pilot = Average(target, _fit_all(target, alone[:3], settings))
            target = replace(target, worth=worth_of_rows(pilot, stack.of("target")))

        target = self._with_extra_parameters(target, candidates)

        frozen = self.strategies.source_only()
        fitted = _fit_all(target, [*candidates, frozen] if frozen else candidates, settings)
        self.unchanged = Average(target, fitted[-1:]) if frozen else None
        if frozen and SOURCE_ONLY not in settings.fitted:
            fitted.pop()
        self.target = target
        self.every = Average(target, fitted)
        chosen = np.isin(self.every.strategy, settings.strategies)
        if self.unchanged and settings.strategies == (SOURCE_ONLY,):
            self.chosen = self.unchanged
        elif chosen.any():
            self.chosen = self.every if chosen.all() else self.every.only(chosen)
        else:
            raise InputError(
                f"There is no source to borrow from, which {' and '.join(settings.strategies)} "
                "would need. Give source rows or summaries, or allow the target_only strategy."
            )
        if stage.pooled_trees:
            self.chosen = Blend(
                self.chosen, stage.pooled_trees, stack, self.strategies.starts[-1].weights
            )
        enough = round(rows.units) >= FEWEST_FOR_ESTIMATE
        self.can_estimate = enough and target.outcome.can_estimate(target.rows.labels)

    @cached_property
    def model(self) -> Model:
        """Return the model of the chosen average, which holds no row."""
        average = self.chosen
        coded = self.data.rows.inputs
        level = self.settings.confidence_level
        maps = tuple(self.stack.maps.values())
        seen_low, seen_high = seen_range(self.data, self.sources, maps)
        quantile = np.nan
        if self.can_estimate:
            quantile = residual_quantile(average, self.left_out(average), level)
        if average is self.unchanged:
            return self._with_residuals(self._unchanged_model(quantile))
        draws = spread(average, self.settings.seed, level, is_linear=self.stage.is_linear)
        if not np.isnan(quantile):
            variance = self.target.rows.mean(average.left_out_spread[1])
            draws = without_local_draws(draws, self.stack, variance)
        model = Model(
            outcome=self.outcome_of(average).for_new_rows(),
            columns=self.data.columns,
            maps=maps,
            weights=average.weights,
            spread=draws,
            raw_limits=raw_limits(self.target, self.range_sources(average)),
            seen_low=seen_low,
            seen_high=seen_high,
            missing_shares=np.isnan(coded).mean(axis=0),
            confidence_level=level,
            dispersion=float(average.mean([one.dispersion for one in average.fitted])),
            residual_quantile=quantile,
            bounds=label_bounds(self.target, self.range_sources(average)),
            novelties=fit_novelties(coded, self.encoder, self.sources),
        )
        if self.stage.is_linear and self.sources:
            model = with_slopes_limited(model, coded, self.sources)
        return self._with_residuals(model)

    def _with_residuals(self, model: Model) -> Model:
        """Return the model with the distribution of its residuals, if its labels have one."""
        if np.isnan(model.residual_quantile):
            return model
        average = self.chosen
        rows = self.target.rows.with_inputs(self.data.rows.inputs)
        is_unchanged = average is self.unchanged  # then no draws add to its dispersion
        variance = np.zeros(len(rows)) if is_unchanged else average.left_out_spread[1]
        stage = self.stage if average.borrows else None
        return with_residuals(model, rows, self.left_out(average), variance, stage)

    def outcome_of(self, average: Average) -> Outcome:
        """Return the outcome with the extra parameters that go with an average's predictions."""
        if average is self.unchanged:
            return self.target.outcome.with_parameters_of(self.data.outcome)
        return self.target.outcome if average.borrows else self._outcome_alone

    @cached_property
    def _outcome_alone(self) -> Outcome:
        """Return the outcome with extra parameters that owe nothing to the sources."""
        if not self.every.borrows:
            return self.target.outcome
        alone = self.every.only(self.every.strategy == "target_only")
        return self.target.with_parameters_given(alone.left_out, None).outcome

    def _with_extra_parameters(self, target: Target, candidates: list[Candidate]) -> Target:
        """Return the target with the outcome's extra parameters, if any, fitted to its rows."""
        alone = [one for one in candidates if one.strategy == "target_only"]
        borrowing = [one for one in candidates[len(alone) :] if one.source is None]
        source_baseline = self.sources.baseline if borrowing and self.sources else None
        pilots = alone[1:4] + borrowing[::10]

        def scores(outcome: Outcome, rows: Rows) -> Array:
            """Return the left-out raw predictions of the average of a few candidates."""
            trial = Target(outcome, rows, target.worth)
            return Average(trial, _fit_all(trial, pilots, self.settings)).left_out

        outcome = target.outcome if borrowing else target.outcome.unborrowed()
        outcome = outcome.fitted_to_target(target.rows, target.worth, source_baseline, scores)
        return Target(outcome, outcome.placed(target.rows), target.worth)

    def _unchanged_model(self, quantile: float) -> Model:
        """Return the sources' model. The target's labels set its intervals, but no prediction."""
        updated = self.every
        unchanged = self.chosen
        apart = updated.left_out_spread[1] + (updated.raw - unchanged.raw)[:, 0] ** 2
        error = self.data.outcome.noise_model.source_only_error(float(np.sqrt(apart.mean())))
        noise = Noise(self.settings.confidence_level, unchanged.fitted[0].dispersion, quantile)
        return unchanged_model(self.data, self.stage, noise, error)

    def range_sources(self, average: Average) -> Sources | None:
        """Return the sources whose labels widen an average's range: none, if it borrows nothing."""
        return self.sources if average.borrows else None

    def left_out(self, average: Average) -> Array:
        """Return an average's left-out raw predictions, limited and offset as `predict` would."""
        raw = self._chosen_left_out if average is self.chosen else average.left_out
        if average is self.unchanged:
            limits, bounds = unchanged_limits(self.data.outcome, self.sources)
            return np.asarray(raw.clip(*bounds).clip(*limits) + self.target.rows.offset[:, None])
        return held_left_out(self.target, raw, self.range_sources(average))

    def at_fixed_alpha(self, candidate: Candidate) -> AtFixedAlpha:
        """Return a candidate's fit, where the other rows make up a left-out group's weight."""
        target = self.target
        folds = self.target.rows.folds
        loss = self.target.outcome.loss
        head, _ = solve_candidate(target, candidate)
        boost = len(folds) / max(len(folds) - 1, 1)
        heavier, _ = solve_candidate(target, candidate, head.state, boost)
        without = fold_out(target, heavier, folds)
        offset = target.rows.offset[:, None]
        left_out = without.raw[np.argsort(folds.rows)]
        dispersion = without.dispersion.mean()
        left, fitted = (
            loss.value(loss.read(target.rows.y), r) for r in (left_out + offset, head.raw)
        )
        iskl = head.problem.weight @ (left - fitted) / dispersion + without.widening / boost
        return AtFixedAlpha(head, head.raw - offset, left_out, float(dispersion), float(iskl))

    @cached_property
    def _chosen_left_out(self) -> Array:
        """Return the chosen left-out raw predictions, refitted at any fixed source weight."""
        if not self.settings.source_weight:
            return self.chosen.left_out
        refitted = [self.at_fixed_alpha(one.candidate).left_out for one in self.chosen.fitted]
        return self.chosen.mean(refitted, self.chosen.row_shares[:, :, None]) + self.chosen.lift


def _fit_all(target: Target, candidates: list[Candidate], settings: Settings) -> list[Fitted]:
    """Return the fitted candidates, under any floor that the outcome sets on their dispersion."""
    with progress("Fitting the target", len(candidates), show=settings.verbose) as advance:

        def fit(candidate: Candidate) -> Fitted:
            fitted = fit_candidate(target, candidate)
            advance(1)
            return fitted

        fitted = in_parallel(
            fit, candidates, settings.threads if len(target) >= _THREADED_ROWS else 1
        )
    return with_dispersion_floor(target, fitted)
