"""Candidates averaged by evidence, on the link scale.

The average's left-out prediction for a row uses weights from the evidence without that row, so
the choice among candidates is paid for in the estimated risk.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp, softmax

from lautum import tuning
from lautum.fitting.candidates import Fitted, Omission, Target, fold_out
from lautum.rows import Folds
from lautum.support.arrays import Array

_NEGLIGIBLE = 0.02  # the total share left out of work that needs a candidate solved again
_ALL = slice(None)


def leading(shares: Array) -> Array:
    """Return the positions of the candidates that hold all but a negligible share."""
    order = np.argsort(shares, kind="stable")
    return np.sort(order[np.cumsum(shares[order]) > _NEGLIGIBLE])


class Average:
    """Fitted candidates, with `shares` by prior mass x tempered marginal likelihood."""

    def __init__(self, target: Target, fitted: Sequence[Fitted]) -> None:
        self.target = target
        self.fitted = list(fitted)
        self.strategy = np.array([one.candidate.strategy for one in fitted])
        mass = np.array([one.candidate.mass for one in fitted], dtype=float)
        random_effects = np.array([one.candidate.random_effects for one in fitted])
        totals = {**tuning.STRATEGY_MASS, "random effects": tuning.RANDOM_EFFECTS_MASS}
        families = np.where(random_effects, "random effects", self.strategy)
        for name in np.unique(families):  # so that a grid's size does not set its share
            mass[families == name] *= totals.get(name, 1) / mass[families == name].sum()
        trusts = [one.candidate.trust for one in fitted]
        self.trust = float(np.average(trusts, weights=mass))
        mass *= trusts
        self._log_mass = np.log(mass / mass.sum())
        self._relief = self._separable_relief() if target.outcome.loss.is_softmax else np.zeros(1)
        relief = float(self._relief.mean())
        evidence = np.array([one.log_evidence + relief * one.log_det / 2 for one in fitted])
        self.log_evidence = float(logsumexp(self._log_mass + evidence))
        self.posterior: Array = softmax(self._log_mass + evidence)
        self.shares: Array = softmax(self._log_mass + tuning.EVIDENCE_POWER * evidence)

    @cached_property
    def wary_shares(self) -> Array:
        """Return shares for a coefficient's interval, which favour the wider priors.

        The best guess is that a source is close. An interval must also hold when it is a little
        further off than the few target rows can show.
        """
        forgiven = self.target.outcome.noise_model.wary_relief
        evidence = [one.log_evidence + forgiven * one.log_det / 2 for one in self.fitted]
        return np.asarray(softmax(self._log_mass + tuning.EVIDENCE_POWER * np.array(evidence)))

    @property
    def borrows(self) -> bool:
        """Return whether any candidate uses the sources."""
        return bool(np.any(self.strategy != "target_only"))

    def intercept_variance(self, curvature: float) -> float:
        """Return the intercept's posterior variance, given the rows' total curvature."""
        return float(
            self.mean([1 / (curvature + f.candidate.intercept_sd**-2) for f in self.fitted])
        )

    def share_of(self, strategy: str) -> float:
        """Return the total share of a strategy's candidates."""
        return float(self.shares[self.strategy == strategy].sum())

    def only(self, chosen: Array) -> "Average":
        """Return the average of the candidates in a mask."""
        return Average(self.target, [self.fitted[i] for i in np.flatnonzero(chosen)])

    def mean(self, values: Iterable[Array | float], shares: Array | None = None) -> Array:
        """Return the mean of one value for each candidate, weighted by the shares."""
        shares = self.shares if shares is None else shares
        return np.asarray(sum(share * value for share, value in zip(shares, values, strict=True)))

    @cached_property
    def lift(self) -> float:
        """Return the intercept shift that makes the mean prediction the mean of the candidates'.

        The mean of several log rates is below the log of their mean, most of all for rare events.
        """
        outcome = self.target.outcome
        offset = self.target.rows.offset[:, None]
        if outcome.loss.is_quadratic or outcome.outputs > 1:
            return 0.0
        raws = [one.raw + offset for one in self.fitted]
        rows = self.target.rows
        raw = self.mean(raws)
        wanted = self.mean([rows.mean(outcome.loss.mean(each)[:, 0]) for each in raws])

        def excess(lift: float) -> float:
            return float(rows.mean(outcome.loss.mean(raw + lift)[:, 0]) - wanted)

        return float(brentq(excess, -5, 5)) if excess(-5) < 0 < excess(5) else 0.0

    @cached_property
    def weights(self) -> Array:
        """Return the averaged weights, (stacked features, outputs)."""
        weights = self.mean(one.weights for one in self.fitted)
        weights[0] += self.lift
        return weights

    @cached_property
    def raw(self) -> Array:
        """Return the fitted raw predictions, (rows, outputs), without the offset."""
        return self.mean([one.raw for one in self.fitted]) + self.lift

    @cached_property
    def row_shares(self) -> Array:
        """Return (candidates, rows): the shares when each row's group is left out."""
        folded = [one.without for one in self.fitted]
        return self._fold_shares(folded, relief=self._relief)[:, self.target.rows.group]

    @cached_property
    def left_out(self) -> Array:
        """Return each row's raw prediction by a fit without its group, and without the offset."""
        each = [one.without.raw for one in self.fitted]
        return self.mean(each, self.row_shares[:, :, None]) + self.lift

    @cached_property
    def left_out_spread(self) -> tuple[Array, Array]:
        """Return each left-out row's dispersion, and the variance of its raw prediction."""
        dispersions = [one.without.dispersion[self.target.rows.group] for one in self.fitted]
        variances = [
            dispersion * one.without.variance + (one.without.raw[:, 0] - self.left_out[:, 0]) ** 2
            for dispersion, one in zip(dispersions, self.fitted, strict=True)
        ]
        return self.mean(dispersions, self.row_shares), self.mean(variances, self.row_shares)

    def without(self, folds: Folds) -> Array:
        """Return the raw predictions for the folds' rows, each by a fit without its fold."""
        chosen = leading(self.row_shares.mean(axis=1))
        folded = [fold_out(self.target, self.fitted[i].head(self.target), folds) for i in chosen]
        shares = np.repeat(self._fold_shares(folded, chosen), folds.sizes, axis=1)
        return self.mean([one.raw for one in folded], shares[:, :, None]) + self.lift

    def _fold_shares(
        self, folded: Sequence[Omission], chosen: Array | slice = _ALL, relief: Array | float = 0.0
    ) -> Array:
        """Return (candidates, folds): the shares by the evidence without each fold."""
        evidence = np.array([one.log_evidence + relief * one.log_det / 2 for one in folded])
        return np.asarray(
            softmax(self._log_mass[chosen, None] + tuning.EVIDENCE_POWER * evidence, axis=0)
        )

    def _separable_relief(self) -> Array:
        """Return the share of the Occam factor to ignore for each group, by the others' rows.

        Where classes all but separate, the posterior is a wedge and no bell, and Laplace's evidence
        is far too harsh on wide priors. The best candidate's left-out Brier score, beside that of
        the classes' shares, shows that case.
        """
        target = self.target
        observed = target.outcome.observed(target.rows.labels)

        def others_errors(predicted: Array) -> Array:
            """Return for each group the other groups' total Brier score, plus a half."""
            errors = ((observed - predicted) ** 2).sum(axis=1)
            return np.asarray(errors.sum() - np.bincount(target.rows.group, errors) + 0.5)

        each = [others_errors(target.outcome.prediction(one.without.raw)) for one in self.fitted]
        left = np.min(each, axis=0) / others_errors(observed.mean(axis=0))
        return np.asarray(
            np.clip(1 - tuning.SEPARABLE_SLOPE * left, 0, tuning.MOST_SEPARABLE_RELIEF)
        )
