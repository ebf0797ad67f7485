"""The model beside its three baselines: one posterior each, for the verdict and the table."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from lautum import tuning
from lautum.assessment.later.record import TimeCost
from lautum.assessment.posteriors import Posterior, rank_posterior
from lautum.outcomes import Outcome
from lautum.outcomes.intervals import Estimate, Figures
from lautum.outcomes.noise import FixedDispersion
from lautum.rows import Rows
from lautum.sources.differences.gains import HeldOutFigures, arcsine

_MARGIN = -math.log1p(-tuning.LEAST_GAIN)


@dataclass(frozen=True)
class Comparison:
    """The log of the model's loss over one baseline's."""

    baseline: str
    posterior: Posterior
    draws_on_sources: bool = False  # whether left-out sources gave its prior
    allowance: float = 0.0  # a gain that says nothing, as that of knowing the target's mean

    @property
    def probability(self) -> float:
        """Return the chance that the model has the lower loss."""
        return self.posterior.below(0.0)

    @property
    def wins(self) -> bool:
        """Return whether the model is clearly better."""
        return self.posterior.below(-max(_MARGIN, self.allowance)) >= self._sure

    @property
    def loses(self) -> bool:
        """Return whether the baseline is clearly better."""
        return self.posterior.below(_MARGIN) <= 1 - self._sure

    @property
    def gains_nothing(self) -> bool:
        """Return whether the model all but surely has no gain worth the name."""
        return self.posterior.below(-_MARGIN) <= 1 - tuning.SURELY_NO_GAIN

    def contradicts(self, log_ratio: float, cost: TimeCost | None = None) -> bool:
        """Return whether its verdict is at odds with this log of the ratio of the losses.

        With a `cost`, that may also be once both have been moved to later rows.
        """
        if cost:
            later = log_ratio + cost.model.mean - cost.of(self.baseline).mean
            return self.contradicts(log_ratio) or self.later(cost).contradicts(later)
        if log_ratio < -_MARGIN:
            return self.loses or self.gains_nothing
        return self.wins or (self.loses and log_ratio < _MARGIN)

    def later(self, cost: TimeCost) -> "Comparison":
        """Return the comparison for later rows, which cost the two models different amounts."""
        ours = cost.model
        theirs = cost.of(self.baseline)
        shared = 2 * tuning.COSTS_CORRELATION * ours.deviation * theirs.deviation
        deviation = math.sqrt(ours.deviation**2 + theirs.deviation**2 - shared)
        return replace(self, posterior=self.posterior.plus(ours.mean - theirs.mean, deviation))

    @property
    def _sure(self) -> float:
        return tuning.GAINS[self.baseline].sure


def reconciled(
    figures: Mapping[str, Figures],
    comparisons: Mapping[str, Comparison],
    outcome: Outcome,
    rows: Rows,
    level: float,
    cost: TimeCost | None,
) -> dict[str, Figures]:
    """Return each model's measures, with risks whose ratios are those of the comparisons.

    The model's own risk stays. A baseline's is moved just far enough for the ratio to lie between
    the posterior's quartiles, where no verdict can contradict it. If no left-out source gave the
    prior, the figures stay those of the target's rows unless a verdict does contradict them.
    """
    found = {name: dict(own) for name, own in figures.items()}
    first = outcome.measures[0].name
    ours = found["model"][first].estimate
    for name, comparison in comparisons.items():
        theirs = found[name][first]
        if not (ours > 0 and theirs.estimate > 0):
            continue
        quartiles = comparison.posterior.estimate(0.5)
        ratio = math.log(ours / theirs.estimate)
        # A few rows already fix the loss of guessing a probability.
        is_known = name == "constant" and isinstance(outcome.noise_model, FixedDispersion)
        is_shrunk = comparison.draws_on_sources and not is_known
        if not (is_shrunk or comparison.contradicts(ratio, cost)):
            continue
        factor = math.exp(ratio - np.clip(ratio, quartiles.low, quartiles.high))
        ends = [factor * end for end in vars(theirs).values()]
        found[name][first] = Estimate(*ends)
        found[name][outcome.risk.name] = Estimate(*(end**outcome.risk_power for end in ends))
    if (guess := comparisons.get("constant")) and guess.draws_on_sources:
        _explain(found, guess, outcome, level, tuning.MODEL_LUCK * min(10 / rows.units, 1) ** 0.5)
    return found


def _explain(
    figures: dict[str, Figures], guess: Comparison, outcome: Outcome, level: float, luck: float
) -> None:
    """Set each model's share of the variance explained, if the outcome has one, by its risk."""
    first = outcome.measures[0].name
    variance = figures["constant"][first].estimate / math.exp(guess.allowance)
    spread = guess.posterior.plus(0.0, luck).estimate(level)
    for measure in (one for one in outcome.measures if one.explains == outcome.measures[0]):
        for name, own in figures.items():
            if name != "constant" and own[first].estimate > 0 and variance > 0:
                left = own[first].estimate / variance
                ends = (spread.estimate, spread.high, spread.low)
                own[measure.name] = Estimate(*(1 - left * math.exp(e - ends[0]) for e in ends))


def with_shrunk_ranks(
    figures: Mapping[str, Figures],
    held_out: Mapping[str, HeldOutFigures],
    outcome: Outcome,
    rows: Rows,
    level: float,
) -> dict[str, Figures]:
    """Return each model's measures, with the AUC or concordance shrunk towards the sources'.

    The baselines were scored on the same rows, so theirs move as far as the model's.
    """
    found = {name: dict(own) for name, own in figures.items()}
    for measure in (one for one in outcome.measures if one.is_rank):
        name = measure.name
        theirs = held_out.get(outcome.stored_name(measure))
        if theirs is None or math.isnan(local := found["model"][name].estimate):
            continue
        observed = arcsine(local, outcome, rows)
        ours = rank_posterior(observed, rows.units, theirs).estimate(level)
        moved = math.asin(ours.estimate**0.5) - observed[0]
        for model, own in found.items():
            if model == "model" or own[name] == figures["model"][name]:
                own[name] = ours
            elif model != "constant":
                ends = np.arcsin(np.sqrt(list(vars(own[name]).values()))) + moved
                own[name] = Estimate(*(np.sin(ends.clip(0, np.pi / 2)) ** 2).tolist())
    return found
