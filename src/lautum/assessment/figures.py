"""From fitted candidates to the figures of an assessment."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lautum import tuning
from lautum.assessment import tables
from lautum.assessment.coefficients import coefficient_table, unchanged_coefficients
from lautum.assessment.comparisons import Comparison, reconciled, with_shrunk_ranks
from lautum.assessment.guessing import Guess
from lautum.assessment.hazards import leading_terms
from lautum.assessment.later.record import TimeCost
from lautum.assessment.path import alpha_of, path_table, split_risk
from lautum.assessment.posteriors import gain_posterior
from lautum.assessment.result import Assessment, UpdateVerdict, UseVerdict, Verdict
from lautum.assessment.shrinkage import shrunk_estimates, sources_validation
from lautum.assessment.thresholds import thresholds_of
from lautum.assessment.verdicts import Scored, beats
from lautum.data.dataset import FEWEST_FOR_VERDICT
from lautum.fitting.averaging import Average
from lautum.fitting.fit import TargetFit
from lautum.fitting.settings import SOURCE_ONLY, STRATEGIES
from lautum.outcomes.intervals import Estimate, standard_error
from lautum.outcomes.measures import Measure, Trial
from lautum.sources.differences.gains import HeldOutFigures, log_ratio
from lautum.support.arrays import Array

_FEWEST_IN_BIN = 5


def assess(fit: TargetFit, cost: TimeCost | None = None) -> Assessment:
    """Return the figures of the target's left-out rows, and verdicts that allow for any `cost`."""
    return _Figures(fit).whole(cost)


def coefficients_of(fit: TargetFit) -> pd.DataFrame | None:
    """Return the model's table of coefficients, or None if it is not linear."""
    if not fit.stage.is_linear:
        return None
    if fit.chosen is fit.unchanged and fit.sources:
        return unchanged_coefficients(fit.model, fit.sources, fit.data.place_in_x)
    return coefficient_table(fit.model, fit.chosen, fit.settings.seed, fit.data.place_in_x)


def hazard_tests(fit: TargetFit, importance: pd.DataFrame) -> pd.DataFrame | None:
    """Return the tests of proportional hazards on the target's rows, if the outcome has any.

    They take the fitted scores: a left-out one moves with its own row's time, which is a trend.
    """
    rows = fit.target.rows
    terms = leading_terms(fit.data.columns, fit.data.rows.inputs, importance)
    raw = fit.chosen.raw + rows.offset[:, None]
    return fit.target.outcome.proportional_hazards(rows, raw, terms)


def _use_verdict(use: Comparison | None) -> UseVerdict:
    if use and use.wins:
        return "useful"
    return "no_better" if use and use.gains_nothing else "unclear"


def _verdict(borrow: Comparison | None) -> Verdict:
    if borrow and borrow.wins:
        return "borrow"
    return "target_only" if borrow and borrow.loses else "unclear"


class _Figures:
    """A fit, and the averages of its candidates that the assessment compares."""

    def __init__(self, fit: TargetFit) -> None:
        self.fit = fit
        self.every = fit.every
        self.model = fit.chosen
        self.unchanged = fit.unchanged
        self.target = fit.target
        self.sources = fit.sources
        self.settings = fit.settings
        self.outcome = fit.outcome_of(fit.chosen)
        self.alone = fit.every.only(fit.every.strategy == "target_only")
        self._alone_scored = self._scored(self.alone)
        rows = fit.target.rows
        doubtful = fit.data.labels_in_doubt
        self.can_judge = round(rows.units) >= FEWEST_FOR_VERDICT and np.ptp(rows.labels) > 0
        self.can_judge &= fit.can_estimate and not doubtful

    def whole(self, cost: TimeCost | None) -> Assessment:
        """Return the assessment, with its measures, verdicts and tables."""
        fit = self.fit
        data = self.fit.data
        rows = self.target.rows
        outcome = self.outcome
        alone = self.alone if self.model.borrows else self.model
        guess = Guess(self.target)
        models = {"model": self.model, "target_only": alone, "source_only": self.unchanged}
        local = {name: self._measures(average) for name, average in models.items()}
        losses = {
            name: fit.outcome_of(average).row_losses(rows, fit.left_out(average))
            for name, average in models.items()
            if average
        }
        guessed = guess.measures(self.settings.confidence_level) if fit.can_estimate else {}
        local["constant"] = self._by_name(guessed)
        losses["constant"] = guess.row_losses()
        figures = shrunk_estimates(fit, local, losses)
        compared = self._comparisons(guess, losses) if self.can_judge else {}
        level = self.settings.confidence_level
        figures = reconciled(figures, compared, outcome, rows, level, cost)
        figures = with_shrunk_ranks(figures, self._held_out, outcome, rows, level)
        compared = {name: one.later(cost) if cost else one for name, one in compared.items()}
        use, borrow = (compared.get(name) for name in ("constant", "target_only"))
        verdict = _verdict(borrow)
        raw = fit.left_out(self.model)
        predicted = outcome.row_predictions(rows, raw)
        labels = outcome.label_columns(rows)
        threshold = self.settings.threshold
        table = outcome.table(predicted) | {"prediction": outcome.decided(predicted, threshold)}
        table = {"weight": rows.weight} | table if np.ptp(rows.weight) else table
        table = {"group": rows.group} | table if len(rows.folds) < len(rows) else table
        acts = thresholds_of(outcome, rows, raw, level, threshold) if fit.can_estimate else None
        described = tables.described(data, fit.stage, self.settings)
        positions = pd.Index(data.rows.position, name="row")
        baselines = ("constant", "target_only", "source_only")
        return replace(
            described,
            verdict=verdict,
            update_verdict=self._update_verdict(compared.get("source_only")),
            use_verdict=_use_verdict(use),
            use_probability=use.probability if use else None,
            borrow_probability=borrow.probability if borrow else None,
            constant=guess.answer,
            metrics=figures["model"],
            baselines={name: figures[name] for name in baselines},
            left_out_metrics=local["model"],
            left_out_baselines={name: local[name] for name in baselines},
            thresholds=acts,
            strategies=self._strategies(),
            sources=self._sources(described.sources, verdict),
            path=path_table(fit),
            calibration=self._calibration(raw),
            curves=outcome.curves(rows, raw) if fit.can_estimate else None,
            left_out=pd.DataFrame(labels | table, index=positions).sort_index(),
        )

    def _measures(self, average: Average | None) -> dict[str, Estimate]:
        """Return an average's left-out measures by name, empty where there is no estimate."""
        target = self.target
        found = {}
        if average and self.fit.can_estimate:
            raw = self.fit.left_out(average)
            trial = Trial(target.rows, raw, target.worth, self.settings.confidence_level, average)
            found = self.fit.outcome_of(average).measure(trial)
        return self._by_name(found)

    def _by_name(self, found: dict[Measure, Estimate]) -> dict[str, Estimate]:
        """Return all the outcome's measures by name, with an empty estimate for any not found."""
        return {one.name: found.get(one, Estimate()) for one in self.target.outcome.measures}

    def _scored(self, average: Average) -> Scored:
        """Return an average's left-out losses and its log marginal likelihood."""
        losses = self.fit.outcome_of(average).losses(self.target.rows, self.fit.left_out(average))
        return Scored(losses, average.log_evidence)

    @property
    def _held_out(self) -> dict[str, HeldOutFigures]:
        """Return the left-out sources' gains and ranking, if those were of a model like this."""
        validation = sources_validation(self.fit)
        return validation.figures_at(len(self.target.rows)) if validation else {}

    def _comparisons(
        self, guess: Guess, losses: dict[str, dict[Measure, Array]]
    ) -> dict[str, Comparison]:
        """Return the model's comparison with each baseline that differs from it."""
        rows = self.target.rows
        first = self.outcome.measures[0]
        held_out = self._held_out

        ours = losses["model"][first]

        def compared(
            name: str, log_odds: tuple[float, float], **usual: HeldOutFigures
        ) -> Comparison:
            observed = log_ratio(ours, losses[name][first], rows)
            prior = (usual | held_out).get(name)
            posterior = gain_posterior(name, observed, rows.units, prior, log_odds)
            return Comparison(name, posterior, name in held_out)

        def correlation(raw: Array) -> float:
            """Return the log likelihood ratio of a useful model's score against a useless one's."""
            return tuning.USEFUL_SCORE * (guess.score(raw) - tuning.USEFUL_SCORE / 2)

        own = correlation(self.model.left_out)
        borrowed = correlation(self.unchanged.raw) if self.unchanged and self.model.borrows else own
        odds = (borrowed, own if "constant" in held_out else max(own, (own + borrowed) / 2))
        found = {"constant": replace(compared("constant", odds), allowance=guess.excess)}
        if self.model.borrows:
            gain = self._gain_of_a_right_source()
            borrowers = self._borrowers
            evidence = borrowers.log_evidence - self.alone.log_evidence
            # It shows that borrowing fits, and not that the gain is as large as the sources' were.
            fits = np.log(borrowers.trust) + tuning.BORROWING_POWER * evidence
            # Sources that found nothing seem to help a noisy target, merely by predicting less.
            allowance = -(1 - borrowers.trust) * float(gain.values[0])
            borrow = compared("target_only", (fits, fits), target_only=gain)
            found["target_only"] = replace(borrow, allowance=allowance)
        if self.unchanged and self.model is not self.unchanged:
            found["source_only"] = compared("source_only", (0, 0))
        return found

    def _gain_of_a_right_source(self) -> HeldOutFigures:
        """Return the gain of being spared all estimation: half target-only's generalization gap."""
        rows = self.target.rows
        fitted = self.fit.outcome_of(self.alone).losses(rows, self.alone.raw + rows.offset[:, None])
        gap = min(log_ratio(fitted, self._alone_scored.losses, rows)[0], 0.0)
        return HeldOutFigures("target_only", len(rows), np.array([max(gap / 2, -1.0)]), np.zeros(1))

    @property
    def _borrowers(self) -> Average:
        """Return the average of the candidates that use the sources."""
        if self.model is self.unchanged:
            return self.model
        return self.every.only(self.every.strategy != "target_only")

    def _update_verdict(self, update: Comparison | None) -> UpdateVerdict:
        """Return whether the updated or the unchanged model does better, or "unclear"."""
        if self.can_judge and self.unchanged and self.model is self.unchanged:
            updated, unchanged = (self._scored(one).losses for one in (self.every, self.unchanged))
            rows = self.target.rows
            observed = log_ratio(updated, unchanged, rows)
            update = Comparison(
                "source_only", gain_posterior("source_only", observed, rows.units, None)
            )
        if update and update.wins:
            return "update"
        return "source_only" if update and update.loses else "unclear"

    def _strategies(self) -> pd.DataFrame:
        """Return each fitted strategy's share, its risk, and that less target_only's."""
        alone = self._alone_scored.losses
        records = []
        fitted = {*self.every.strategy, *self.model.strategy}
        for name in filter(fitted.__contains__, (*STRATEGIES, SOURCE_ONLY)):
            whole = bool(np.all(self.model.strategy == name))
            average = self.model if whole else self.every.only(self.every.strategy == name)
            losses = self._scored(average).losses
            figures = {
                **split_risk(self.target, average.raw, losses, self.fit.range_sources(average)),
                "difference": self.target.rows.mean(losses - alone),
                "difference_se": standard_error(losses - alone, self.target.rows),
                "iskl": float(average.mean([one.iskl for one in average.fitted])),
            }
            records.append(
                {
                    "strategy": name,
                    "share": self.model.share_of(name),
                    **(figures if self.fit.can_estimate else dict.fromkeys(figures, np.nan)),
                    "alpha": float(
                        average.mean([alpha_of(self.fit, one.candidate) for one in average.fitted])
                    ),
                }
            )
        return pd.DataFrame(records)

    def _sources(self, table: pd.DataFrame, verdict: str) -> pd.DataFrame:
        """Return the table of sources with each one's mean weight and its effect."""
        judged = {"borrow": "helps", "target_only": "hurts"}.get(verdict)
        if not self.sources:
            return table.assign(effect=judged) if judged else table
        candidates = [one.candidate for one in self.every.fitted]
        weights = np.array([candidate.source_weight for candidate in candidates])
        owners = np.array([-1 if c.source is None else c.source for c in candidates])
        weighted = self.every.strategy == "weighted"
        used = self.settings.strategies
        shares = np.zeros(len(candidates))
        if "weighted" in used:
            on_path = weighted | ((self.every.strategy == "target_only") & ("target_only" in used))
            shares[on_path] = self.every.only(on_path).shares
        found = table["source_weight"].tolist()
        effects = table["effect"].tolist()
        for i in range(count := len(self.sources.names)):
            found[i] = self.settings.source_weight
            if found[i] is None:
                found[i] = float(shares @ np.where(weighted & np.isin(owners, (-1, i)), weights, 0))
            alone = judged if len(table) == 1 else None
            effects[i] = alone or self._effect(weighted if count == 1 else owners == i, weights)
        return table.assign(source_weight=found, effect=effects)

    def _effect(self, own: Array, weights: Array) -> str:
        """Return "helps" if a source pooled alone wins, "hurts" if it loses, or "unclear"."""
        if not (self.can_judge and self.sources and own.any()):
            return "unclear"
        alone = self._alone_scored
        rows = self.target.rows
        compared = len(self.sources.names)
        if compared > 1 and beats(
            self._scored(self.every.only(own)), alone, rows, compared=compared
        ):
            return "helps"
        if self.every.only(own).log_evidence > alone.log_evidence:
            return "unclear"  # too much of it may hurt, but some does not
        in_full = self._scored(self.every.only(own & (weights == weights[own].max())))
        return "hurts" if beats(alone, in_full, rows, compared=compared) else "unclear"

    def _calibration(self, raw: Array) -> pd.DataFrame:
        """Return the mean predicted and observed values in up to ten bins of the prediction."""
        rows = self.target.rows
        count = 0
        if self.fit.can_estimate:
            count = min(10, len(rows) // _FEWEST_IN_BIN, max(4, len(rows) // 10))
        return tables.calibration_table(self.outcome, rows, raw, count)
