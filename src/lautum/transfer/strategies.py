"""The strategies, as grids of Gaussian priors."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from lautum.support.arrays import Array
from lautum.transfer.candidates import Candidate, Part, Target
from lautum.transfer.moments import Quadratic
from lautum.transfer.settings import Settings
from lautum.transfer.sources import Sources
from lautum.transfer.stack import Stack

Freedom = tuple[tuple[Part, float | Array], ...]


class Prior(NamedTuple):
    """How far a head may move from its first stage, in units of one row's noise."""

    mass: float
    intercept: float | None = None  # None leaves it to the target's rows
    slope: float = 0.0  # on the first stage's output
    linear: float = 0.0
    local: float = 0.0
    kept: float = 1.0  # the share of the first stage that the head starts from


# Wide priors too: some targets are almost noiseless or separable.
_TARGET_ONLY = [
    *(Prior(1, linear=scale) for scale in (0.1, 0.4, 1, 2.5)),
    *(Prior(0.5, linear=scale) for scale in (6, 20, 80)),
    Prior(1, linear=0.4, local=1),
    Prior(1, linear=1, local=1),
    Prior(0.5, linear=0.4, local=3),
    Prior(0.5, linear=2.5, local=3),
]
_TWO_STAGE = [
    Prior(2, 0.1, slope=0.05),
    Prior(2, 0.35, slope=0.1),
    Prior(1, slope=0.3),
    Prior(0.5, slope=1.5),
    Prior(0.3, slope=1.5, kept=0),
]
# A linear first stage is mostly mended by a linear correction, and trees by a local one.
_FINE_TUNE_LINEAR = [
    Prior(0.4, 0.1, slope=0.05, local=0.3),
    Prior(0.8, 0.3, slope=0.05, local=0.8),
    Prior(0.5, slope=0.3, local=0.8),
    Prior(0.4, slope=0.3, local=2.5),
    Prior(1.2, slope=0.3, linear=0.8, local=0.8),
    Prior(0.6, slope=1, linear=3, local=2.5),
    Prior(1.5, 0.3, slope=0.1, linear=0.25),
    Prior(0.5, slope=0.3, linear=0.8),
    Prior(0.35, slope=1, linear=3),
    Prior(0.25, slope=1, linear=10),
]
_FINE_TUNE_OTHER = [
    Prior(1, 0.1, slope=0.05, local=0.3),
    Prior(11, 0.3, slope=0.05, local=0.8),
    Prior(3, slope=0.3, local=0.8),
    Prior(1.3, slope=0.3, local=2.5),
    Prior(0.45, slope=1, local=8),
    Prior(0.6, slope=0.3, linear=0.8, local=0.8),
    Prior(0.2, slope=1, linear=3, local=2.5),
    Prior(0.3, slope=0.3, linear=0.8),
    Prior(0.15, slope=1, linear=10),
]
_WEAK, _STRONG = 0.25, 1.75  # a first stage's spread, in units of the noise
_ON_FEATURES = (0.4, 1, 2.5, 6, 20, 80)


class Strategies:
    def __init__(
        self, stack: Stack, target: Target, sources: Sources | None, settings: Settings
    ) -> None:
        self.stack = stack
        self.sources = sources
        self.settings = settings
        self.task = target.task
        self.unit = target.task.unit(target.labels)
        self.zero = stack.weights()
        self.linear = stack.within("target")
        self.local, self.correction = (
            stack.within(name) if name in stack.maps else None for name in ("local", "correction")
        )

    def candidates(self) -> list[Candidate]:
        """Those of the chosen strategies, and of the target-only baseline."""
        candidates = list(self._heads("target_only", _TARGET_ONLY, self.zero))
        if "weighted" in self.settings.strategies:
            candidates += self._weighted()
        for name in ("two_stage", "fine_tune"):
            if name not in self.settings.strategies:
                continue
            for i, stage in enumerate(self._stages):
                linear = i == 0 and self.settings.first_stage != "predictor"
                tuned = _FINE_TUNE_LINEAR if linear else _FINE_TUNE_OTHER
                priors = _TWO_STAGE if name == "two_stage" else tuned
                candidates += self._heads(name, priors, stage)
            if self.settings.first_stage == "transformer":
                candidates += self._heads_on_features(name)
        return candidates

    def source_only(self) -> Candidate | None:
        """The sources' model unchanged: the user's first stage, or the best that we fit."""
        if not self._stages:
            return None
        frozen = ((self.stack.intercept, 1e-9 * self.unit),)
        return Candidate("source_only", self._stages[-1], frozen, own_intercept=False)

    def path(self) -> list[Candidate]:
        """The paper's weighted learner on the pooled sources, from no borrowing to all of it."""
        if not self.sources:
            return []
        pooled, chosen = self.sources.pooled, self.settings.source_weight
        weights = sorted({0.0, *_source_weights(pooled), *([] if chosen is None else [chosen])})
        return [self._borrowed(pooled, self._pooled_parts, weight, own=False) for weight in weights]

    def _heads(self, strategy: str, priors: list[Prior], stage: Array) -> Iterator[Candidate]:
        slope, local, widening, trust = None, self.local, 1.0, 1.0
        if strategy != "target_only":
            slope, local = self.stack.along(stage), self.correction
            widening, trust = self._by_strength(slope)
        for prior in priors:
            if prior.local and not local:
                continue
            scales = (
                (slope, prior.slope * (widening if prior.kept else 1)),
                (self.linear, prior.linear * widening),
                (local, prior.local),
            )
            parts = [self._scaled(part, scale) for part, scale in scales if part and scale]
            yield Candidate(
                strategy,
                stage if prior.kept else self.zero,
                (self._intercept(prior.intercept), *parts),
                prior.mass,
                own_intercept=prior.intercept is None,
                trust=trust,
            )

    def _by_strength(self, stage: Part) -> tuple[float, float]:
        """How much to widen a first stage's corrections, and how far to trust it.

        A small change to a strong model is large beside the noise.
        """
        if not self.sources or self.settings.first_stage == "predictor":
            return 1.0, 1.0
        source = self.sources.staged[1] if self.sources.staged else self.sources.pooled
        here = stage.spread / self.unit / np.sqrt(source.dispersion * self.task.outputs)
        trust = _trust(max(here, source.strength)) * self._agreement
        return float(np.clip(here / _STRONG, 1, 10)), trust

    @cached_property
    def _agreement(self) -> float:
        """Trust in the pool. It is far weaker than its members when they contradict each other."""
        assert self.sources
        strengths, rows = np.array([(one.strength, one.rows) for one in self.sources.singly]).T
        # The median, since a source with fewer rows than features may seem to have no noise.
        members = float(np.quantile(strengths, 0.5, weights=rows, method="inverted_cdf"))
        return _trust(self.sources.pooled.strength, weak=0.55 * members) if members > 0 else 1.0

    def _heads_on_features(self, strategy: str) -> Iterator[Candidate]:
        """Heads on a transformer's features: from nothing, and from the sources' head."""
        corrections = [self._scaled(self.linear, scale) for scale in (0.5, 3)]
        extras = [(one,) for one in corrections] if strategy == "fine_tune" else [()]
        features = self.stack.within("staged")
        for mean, scale, extra in product([self.zero, *self._stages], _ON_FEATURES, extras):
            freedom = (self._intercept(), self._scaled(features, scale), *extra)
            yield Candidate(strategy, mean, freedom, 0.5)

    def _weighted(self) -> Iterator[Candidate]:
        if not self.sources:
            return
        pooled, singly = self.sources.pooled, self.sources.singly
        chosen = self.settings.source_weight
        weights = _source_weights(pooled) if chosen is None else [chosen]
        for weight, own in product(weights, (True, False)):
            candidate = self._borrowed(pooled, self._pooled_parts, weight, own=own)
            mass = (weight or 1.0) ** 0.25 * (0.7 if own else 1.4)
            yield replace(candidate, mass=mass, trust=_trust(pooled.strength) * self._agreement)
        for i, one in enumerate(singly if len(singly) > 1 and chosen is None else ()):
            parts = self._eigen_parts(one)
            for weight in (1.0, 0.1):
                candidate = self._borrowed(one, parts, weight, own=True)
                mass, trust = 1.5 / len(singly), _trust(one.strength)
                yield replace(candidate, mass=mass, trust=trust, source=i)

    @cached_property
    def _stages(self) -> list[Array]:
        """Each first stage's prediction, as weights on the stacked features."""
        stack, sources = self.stack, self.sources
        identity = np.eye(self.task.outputs)
        if self.settings.first_stage == "predictor":
            return [stack.weights(staged=identity)]
        if not sources:
            return []
        fitted = sources.staged[1] if sources.staged else sources.pooled
        slopes = fitted.slopes()
        name = "staged" if sources.staged else "source"
        linear = stack.weights(fitted.intercept(slopes), **{name: slopes})
        boosted = []
        for i, one in enumerate(sources.boosted):
            trees = {f"trees{i}.{j}": identity for j in range(len(one.trees))}
            boosted.append(one.linear_share * linear + stack.weights(one.intercept, **trees))
        return [linear, np.mean(boosted, axis=0)] if boosted else [linear]

    def _intercept(self, scale: float | None = None) -> tuple[Part, float]:
        free = 3.0 if self.task.has_dispersion else 1.3
        return self.stack.intercept, (scale or free) * self.unit

    def _scaled(self, part: Part, scale: float) -> tuple[Part, float]:
        return part, (scale * self.unit / part.spread if part.spread > 1e-100 else 0.0)

    @cached_property
    def _pooled_parts(self) -> tuple[Part, Part | None]:
        assert self.sources
        return self._eigen_parts(self.sources.pooled)

    def _eigen_parts(self, source: Quadratic) -> tuple[Part, Part | None]:
        """The directions that a source has seen, and the rest."""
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
        """The source's loss times `weight`, and its ridge, are the prior (the power prior)."""
        (seen, unseen), own = parts, own or weight == 0
        slopes = quadratic.slopes(weight)
        level = self._intercept()[1] if own else (weight * quadratic.weight) ** -0.5
        freedom: Freedom = (
            (self.stack.intercept, level),
            (seen, (weight * quadratic.curvatures + quadratic.penalty) ** -0.5),
            *([(unseen, quadratic.penalty**-0.5)] if unseen else []),
        )
        mean = self.stack.weights(quadratic.intercept(slopes), source=slopes)
        return Candidate("weighted", mean, freedom, own_intercept=own, source_weight=weight)


def _trust(strength: float, weak: float = _WEAK) -> float:
    """Borrowing from a source that has found nothing is learning alone, with the wrong priors."""
    return float(np.clip((strength / weak) ** 3, 0.03, 1))


def _source_weights(source: Quadratic) -> list[float]:
    """From a weight at which the source counts as a few rows, up to 1."""
    return [float(weight) for weight in np.geomspace(min(5 / source.rows, 0.03), 1, 6)]
