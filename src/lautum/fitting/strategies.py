"""The strategies, as grids of Gaussian priors."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product

import numpy as np

from lautum import tuning
from lautum.fitting.candidates import Candidate, Part, Target
from lautum.fitting.first_stage import FirstStage, Start
from lautum.fitting.settings import Settings
from lautum.fitting.stack import Stack
from lautum.sources.linear.moments import Quadratic, working
from lautum.support.arrays import Array

Freedom = tuple[tuple[Part, float | Array], ...]
_GIVEN_LEVELS = 3  # of a grid's priors: its narrowest, as those effects take the others' place
_BEST_SOURCES = 4
_WORST_SOURCES = 2


class Strategies:
    """The target's stacked features and first stage, from which candidates are made."""

    def __init__(self, stack: Stack, target: Target, stage: FirstStage, settings: Settings) -> None:
        self.stack = stack
        self.stage = stage
        self.sources = stage.sources
        self.settings = settings
        self.starts = stage.starts(stack)
        self.outcome = target.outcome
        self.rows = target.rows
        self.unit = target.outcome.unit(target.rows.labels)
        self.zero = stack.weights()
        self.linear = stack.within("target")
        self.alone = stack.within("alone") if "alone" in stack.maps else self.linear
        self.local, self.correction = (
            stack.within(name) if name in stack.maps else None for name in ("local", "correction")
        )

    def candidates(self) -> list[Candidate]:
        """Return the candidates of the chosen strategies, after those of `target_only`."""
        candidates = self._with_levels(list(self._heads("target_only", tuning.TARGET_ONLY, None)))
        if "weighted" in self.settings.fitted:
            candidates += self._weighted()
        for name in ("two_stage", "fine_tune"):
            if name not in self.settings.fitted:
                continue
            for start in self.starts:
                priors = tuning.TWO_STAGE if name == "two_stage" else start.corrections
                heads = list(self._heads(name, priors, start))
                is_best = name == "fine_tune" and start is self.starts[-1]
                candidates += self._with_levels(heads) if is_best else heads
            if self.stage.free_map:
                candidates += self._heads_on_features(name, self.stack.within(self.stage.free_map))
        if "fine_tune" in self.settings.fitted and self.starts:
            best = self.starts[-1]
            learned = []
            for one in self.stage.random_effects(self.stack, best, self._intercept()[1]):
                assert best.judged_by
                trust = self._by_strength(one.parts[1][0], best.judged_by)[1]
                learned.append(replace(one, trust=trust))
            candidates += self._with_levels(learned, tuning.LEARNED_LEVEL_LADDER, len(learned))
        return candidates

    def source_only(self) -> Candidate | None:
        """Return the first stage's best model as a candidate that cannot move, if there is one."""
        if not self.starts:
            return None
        frozen = ((self.stack.intercept, 1e-9 * self.unit),)
        return Candidate("source_only", self.starts[-1].weights, frozen, own_intercept=False)

    def path(self, *, own: bool) -> list[Candidate]:
        """Return the paper's weighted learner on the pooled sources, from no borrowing to all.

        With `own`, the target has an intercept of its own, which the paper's learner has not.
        """
        if not self.sources:
            return []
        pooled = self.sources.pooled
        chosen = self.settings.source_weight
        weights = sorted({0.0, *_source_weights(pooled), *([] if chosen is None else [chosen])})
        return [self._borrowed(pooled, self._pooled_parts, weight, own=own) for weight in weights]

    def _heads(
        self, strategy: str, priors: Sequence[tuning.Prior], start: Start | None
    ) -> Iterator[Candidate]:
        """Yield a candidate for each prior, centred on `start`, or on zero without one."""
        slope = None
        local = self.local
        widening = 1.0
        trust = 1.0
        if start:
            slope = self.stack.along(start.weights)
            local = self.correction
            if start.judged_by:
                widening, trust = self._by_strength(slope, start.judged_by)
        for prior in priors:
            if prior.local and not local:
                continue
            scales = (
                (slope, prior.slope * (widening if prior.kept else 1)),
                (self.linear if start else self.alone, prior.linear * widening),
                (local, prior.local),
            )
            parts = [self._scaled(part, scale) for part, scale in scales if part and scale]
            yield Candidate(
                strategy,
                start.weights if start and prior.kept else self.zero,
                (self._intercept(prior.intercept), *parts),
                prior.mass,
                own_intercept=prior.intercept is None,
                trust=trust,
            )

    def _with_levels(
        self,
        candidates: list[Candidate],
        ladder: Sequence[tuple[float, float]] = tuning.LEVEL_LADDER,
        count: int = _GIVEN_LEVELS,
    ) -> list[Candidate]:
        """Return the candidates, then the first few again with the levels' random effects."""
        if "levels" not in self.stack.maps or not candidates:
            return candidates
        levels = self.stack.within("levels")
        first = candidates[:count]
        scale = sum(one.mass for one in candidates) / sum(one.mass for one in first)
        return candidates + [
            replace(one, parts=(*one.parts, (levels, multiple)), mass=one.mass * mass * scale)
            for one, (multiple, mass) in product(first, ladder)
        ]

    def _by_strength(self, stage: Part, source: Quadratic) -> tuple[float, float]:
        """Return the factor that widens a first stage's corrections, and the trust in it.

        A small change to a strong model is large beside the noise.
        """
        here = stage.spread / self.unit / np.sqrt(source.dispersion * self.outcome.outputs)
        trust = _trust(max(here, source.strength)) * self._agreement
        return float(np.clip(here / tuning.STRONG, 1, 10)), trust

    @cached_property
    def _agreement(self) -> float:
        """Return trust in the pool, which is far weaker than its sources if they disagree."""
        assert self.sources
        strengths, rows = np.array([(one.strength, one.rows) for one in self.sources.singly]).T
        # The median, since a source with fewer rows than features may seem to have no noise.
        members = float(np.quantile(strengths, 0.5, weights=rows, method="inverted_cdf"))
        return (
            _trust(self.sources.pooled.strength, tuning.AGREEMENT * members) if members > 0 else 1.0
        )

    def _heads_on_features(self, strategy: str, features: Part) -> Iterator[Candidate]:
        """Yield heads on a transformer's features, centred on zero and on each start."""
        corrections = [self._scaled(self.linear, scale) for scale in tuning.BESIDE_FEATURES]
        extras = [(one,) for one in corrections] if strategy == "fine_tune" else [()]
        means = [self.zero, *(start.weights for start in self.starts)]
        for mean, scale, extra in product(means, tuning.ON_FEATURES, extras):
            freedom = (self._intercept(), self._scaled(features, scale), *extra)
            yield Candidate(strategy, mean, freedom, 0.5)

    def _weighted(self) -> Iterator[Candidate]:
        """Yield power priors at several weights, from the pooled sources and from each alone."""
        if not self.sources:
            return
        pooled = self.sources.pooled
        singly = self.sources.singly
        chosen = self.settings.source_weight
        weights = _source_weights(pooled) if chosen is None else [chosen]
        for weight, own in product(weights, (True, False)):
            candidate = self._borrowed(pooled, self._pooled_parts, weight, own=own)
            mass = tuning.OWN_INTERCEPT_MASS if own else tuning.SHARED_INTERCEPT_MASS
            mass *= (weight or 1.0) ** tuning.WEIGHT_POWER
            yield replace(candidate, mass=mass, trust=_trust(pooled.strength) * self._agreement)
        for i in self._tried_alone(singly) if len(singly) > 1 and chosen is None else ():
            one = singly[i]
            parts = self._eigen_parts(one)
            for weight in tuning.SINGLE_SOURCE_WEIGHTS:
                candidate = self._borrowed(one, parts, weight, own=True)
                mass = tuning.SINGLE_SOURCE_MASS / len(singly)
                trust = _trust(one.strength)
                yield replace(candidate, mass=mass, trust=trust, source=i)

    def _tried_alone(self, singly: Sequence[Quadratic]) -> list[int]:
        """Return the places of the sources that get candidates of their own.

        The others' prior mass is not shared out, so that luck in this choice counts for little.
        """
        if self.settings.tries_every_source or len(singly) <= _BEST_SOURCES + _WORST_SOURCES:
            return list(range(len(singly)))
        rows = self.rows
        start = np.tile(self.outcome.intercept(rows), (len(rows), 1))
        step, weight = working(self.outcome, rows, start, least=0.05)
        errors = self.stack.of("source") @ np.array([one.slopes() for one in singly]) - step
        errors -= np.average(errors, axis=1, weights=weight, keepdims=True)
        order = np.argsort((errors**2).sum(axis=2) @ weight, kind="stable").tolist()
        return sorted(order[:_BEST_SOURCES] + order[-_WORST_SOURCES:])

    def _intercept(self, scale: float | None = None) -> tuple[Part, float]:
        """Return the intercept's part and prior deviation, which is wide if `scale` is None."""
        free = self.outcome.noise_model.free_intercept
        return self.stack.intercept, (scale or free) * self.unit

    def _scaled(self, part: Part, scale: float) -> tuple[Part, float]:
        """Return the part, and the deviation at which it moves predictions by `scale` units."""
        return part, (scale * self.unit / part.spread if part.spread > 1e-100 else 0.0)

    @cached_property
    def _pooled_parts(self) -> tuple[Part, Part | None]:
        """Return `_eigen_parts` of the pooled sources."""
        assert self.sources
        return self._eigen_parts(self.sources.pooled)

    def _eigen_parts(self, source: Quadratic) -> tuple[Part, Part | None]:
        """Return the directions that a source's rows span, and the rest if there are any."""
        directions = source.directions
        seen = self.stack.within(
            "source", source.centre, lambda features: features @ directions, directions.__matmul__
        )
        if directions.shape[0] == directions.shape[1]:
            return seen, None
        return seen, self.stack.within(
            "source",
            source.centre,
            lambda features: features - features @ directions @ directions.T,
            lambda steps: steps - directions @ (directions.T @ steps),
        )

    def _borrowed(
        self,
        quadratic: Quadratic,
        parts: tuple[Part, Part | None],
        weight: float,
        *,
        own: bool,
    ) -> Candidate:
        """Return the power prior: the source's loss times `weight`, plus its ridge penalty."""
        seen, unseen = parts
        own = own or weight == 0
        slopes = quadratic.slopes(weight)
        intercept_sd = self._intercept()[1] if own else (weight * quadratic.weight) ** -0.5
        freedom: Freedom = (
            (self.stack.intercept, intercept_sd),
            (seen, (weight * quadratic.curvatures + quadratic.penalty) ** -0.5),
            *([(unseen, quadratic.penalty**-0.5)] if unseen else []),
        )
        mean = self.stack.weights(quadratic.intercept(slopes), source=slopes)
        return Candidate("weighted", mean, freedom, own_intercept=own, source_weight=weight)


def _trust(strength: float, weak: float = tuning.WEAK) -> float:
    """Return a factor of at most 1 on the prior mass of a source with that signal-to-noise ratio.

    To borrow from a source that has found nothing is to learn alone, with the wrong priors.
    """
    return float(np.clip((strength / weak) ** 3, tuning.LEAST_TRUST, 1))


def _source_weights(source: Quadratic) -> list[float]:
    """Return six weights, evenly on the log scale, from that of a few source rows up to 1."""
    return [float(weight) for weight in np.geomspace(min(5 / source.rows, 0.03), 1, 6)]
