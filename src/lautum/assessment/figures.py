"""From fitted candidates to the figures of an assessment."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lautum.assessment import tables
from lautum.assessment.coefficients import coefficient_table, unchanged_coefficients
from lautum.assessment.result import Assessment, UpdateVerdict, Verdict
from lautum.assessment.sharpening import sharpened
from lautum.assessment.verdicts import Scored, beats, surely_lower, worth_borrowing
from lautum.data.dataset import FEWEST_FOR_VERDICT
from lautum.fitting.averaging import Average
from lautum.fitting.candidates import Candidate
from lautum.fitting.fit import TargetFit
from lautum.fitting.ranges import held_left_out, label_bounds, raw_limits
from lautum.fitting.settings import SOURCE_ONLY, STRATEGIES
from lautum.outcomes.intervals import Estimate, standard_error
from lautum.outcomes.measures import Trial
from lautum.sources.pooling.pool import Sources
from lautum.support.arrays import Array

_FEWEST_IN_BIN = 5


def assess(fit: TargetFit) -> Assessment:
    return _Figures(fit).whole()


class _Figures:
    def __init__(self, fit: TargetFit) -> None:
        self.fit, self.every, self.model, self.unchanged = fit, fit.every, fit.chosen, fit.unchanged
        self.target, self.sources, self.settings = fit.target, fit.sources, fit.settings
        self.alone = fit.every.only(fit.every.strategy == "target_only")
        self._alone_scored = self._scored(self.alone)
        rows, doubtful = fit.target.rows, fit.data.labels_in_doubt
        self.can_judge = len(rows.folds) >= FEWEST_FOR_VERDICT and np.ptp(rows.labels) > 0
        self.can_judge &= not doubtful

    def whole(self) -> Assessment:
        fit, data, outcome = self.fit, self.fit.data, self.target.outcome
        alone = self.alone if self.model.borrows else self.model
        models = {"model": self.model, "target_only": alone, "source_only": self.unchanged}
        local = {name: self._measures(average) for name, average in models.items()}
        raws = {name: fit.left_out(average) for name, average in models.items() if average}
        figures, verdict = sharpened(fit, local, raws), self._verdict()
        predicted = outcome.prediction(fit.left_out(self.model))
        labels = data.rows.labels if outcome.classes is None else outcome.as_given(data.rows)
        rows = pd.Index(data.rows.position, name="row")
        described, baselines = tables.described(data, fit.stage, self.settings), list(models)[1:]
        return replace(
            described,
            verdict=verdict,
            update_verdict=self._update_verdict(),
            metrics=figures["model"],
            baselines={name: figures[name] for name in baselines},
            left_out_metrics=local["model"],
            left_out_baselines={name: local[name] for name in baselines},
            strategies=self._strategies(),
            sources=self._sources(described.sources, verdict),
            path=self._path(fit.strategies.path()),
            calibration=self._calibration(*outcome.calibration(data.rows.labels, predicted)),
            coefficients=self._coefficients(),
            left_out=pd.DataFrame({"label": labels, **outcome.table(predicted)}, index=rows),
        )

    def _coefficients(self) -> pd.DataFrame | None:
        model, place_of = self.fit.model, self.fit.data.place_in_x
        if not self.fit.stage.is_linear:
            return None
        if self.model is self.unchanged and self.sources:
            return unchanged_coefficients(model, self.sources, place_of)
        return coefficient_table(model, self.model, self.settings.seed, place_of)

    def _measures(self, average: Average | None) -> dict[str, Estimate]:
        target, found = self.target, {}
        if average and self.fit.can_estimate:
            raw = self.fit.left_out(average)
            trial = Trial(target.rows, raw, target.worth, self.settings.level, average)
            found = target.outcome.measure(trial)
        return {one.name: found.get(one, Estimate()) for one in target.outcome.measures}

    def _scored(self, average: Average) -> Scored:
        losses = self.target.outcome.losses(self.target.rows.labels, self.fit.left_out(average))
        return Scored(losses, average.log_evidence)

    def _verdict(self) -> Verdict:
        if not (self.can_judge and self.model.borrows):
            return "unclear"
        borrowers = self.every.only(self.every.strategy != "target_only")
        borrowers = self.model if self.model is self.unchanged else borrowers
        borrowing, alone = self._scored(borrowers), self._alone_scored
        groups = self.target.rows.group
        model = replace(self._scored(self.model), log_evidence=borrowing.log_evidence)
        if worth_borrowing(model, alone, groups, borrowers.trust):
            return "borrow"
        lost = beats(alone, borrowing, groups) or surely_lower(
            alone.losses, borrowing.losses, groups
        )
        return "target_only" if lost else "unclear"

    def _update_verdict(self) -> UpdateVerdict:
        if not (self.can_judge and self.unchanged):
            return "unclear"
        model, unchanged, groups = (
            self._scored(self.every if self.model is self.unchanged else self.model),
            self._scored(self.unchanged),
            self.target.rows.group,
        )
        if beats(model, unchanged, groups):
            return "update"
        lost = beats(unchanged, model, groups) or surely_lower(
            unchanged.losses, model.losses, groups
        )
        return "source_only" if lost else "unclear"

    def _strategies(self) -> pd.DataFrame:
        alone, records = self._alone_scored.losses, []
        fitted = {*self.every.strategy, *self.model.strategy}
        for name in filter(fitted.__contains__, (*STRATEGIES, SOURCE_ONLY)):
            whole = bool(np.all(self.model.strategy == name))
            average = self.model if whole else self.every.only(self.every.strategy == name)
            losses = self._scored(average).losses
            figures = {
                **self._split_risk(average.raw, losses, self.fit.range_sources(average)),
                "difference": (losses - alone).mean(),
                "difference_se": standard_error(losses - alone, self.target.rows.group),
                "iskl": float(average.mean([one.iskl for one in average.fitted])),
            }
            records.append(
                {
                    "strategy": name,
                    "share": self.model.share_of(name),
                    **(figures if self.fit.can_estimate else dict.fromkeys(figures, np.nan)),
                    "alpha": float(
                        average.mean([self._alpha(one.candidate) for one in average.fitted])
                    ),
                }
            )
        return pd.DataFrame(records)

    def _split_risk(self, raw: Array, losses: Array, sources: Sources | None) -> dict[str, float]:
        target = self.target
        held = (
            np.clip(raw, *raw_limits(target, sources)).clip(*label_bounds(target, sources))
            + target.rows.offset[:, None]
        )
        train, risk = (
            float(target.outcome.losses(target.rows.labels, held).mean()),
            float(losses.mean()),
        )
        return {"train_loss": train, "generalization_error": risk - train, "risk": risk}

    def _alpha(self, candidate: Candidate) -> float:
        """The target's share of the loss. A head on a frozen first stage sees the target alone."""
        if not (self.sources and candidate.strategy == "weighted"):
            return 1.0
        source = (
            self.sources.pooled
            if candidate.source is None
            else self.sources.singly[candidate.source]
        )
        return len(self.target) / (len(self.target) + candidate.source_weight * source.rows)

    def _path(self, path: list[Candidate]) -> pd.DataFrame:
        target, records = self.target, []
        for candidate in path:
            record = {"alpha": self._alpha(candidate), "source_weight": candidate.source_weight}
            if self.fit.can_estimate:
                raw, left_out = self.fit.at_fixed_alpha(candidate)
                losses = target.outcome.losses(
                    target.rows.labels, held_left_out(target, left_out, self.sources)
                )
                record.update(self._split_risk(raw, losses, self.sources))
            records.append(record)
        return pd.DataFrame(records[::-1], columns=tables.PATH, dtype=float)

    def _sources(self, table: pd.DataFrame, verdict: str) -> pd.DataFrame:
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
        found, effects = table["source_weight"].tolist(), table["effect"].tolist()
        for i in range(count := len(self.sources.names)):
            found[i] = self.settings.source_weight
            if found[i] is None:
                found[i] = float(shares @ np.where(weighted & np.isin(owners, (-1, i)), weights, 0))
            alone = judged if len(table) == 1 else None
            effects[i] = alone or self._effect(weighted if count == 1 else owners == i, weights)
        return table.assign(source_weight=found, effect=effects)

    def _effect(self, own: Array, weights: Array) -> str:
        """A source helps if pooling it alone wins, and hurts if no weight suits it."""
        if not (self.can_judge and self.sources and own.any()):
            return "unclear"
        alone, groups, compared = (
            self._alone_scored,
            self.target.rows.group,
            len(self.sources.names),
        )
        if compared > 1 and beats(
            self._scored(self.every.only(own)), alone, groups, compared=compared
        ):
            return "helps"
        if self.every.only(own).log_evidence > alone.log_evidence:
            return "unclear"  # too much of it may hurt, but some does not
        in_full = self._scored(self.every.only(own & (weights == weights[own].max())))
        return "hurts" if beats(alone, in_full, groups, compared=compared) else "unclear"

    def _calibration(self, predicted: Array, observed: Array) -> pd.DataFrame:
        target = self.target
        count = min(10, len(target) // _FEWEST_IN_BIN, max(4, len(target) // 10))
        bins = (
            np.array_split(np.argsort(predicted, kind="stable"), count)
            if count and self.fit.can_estimate
            else []
        )
        records = [(len(rows), predicted[rows].mean(), observed[rows].mean()) for rows in bins]
        return pd.DataFrame(records, columns=tables.CALIBRATION)
