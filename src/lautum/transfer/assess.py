"""From fitted candidates to the figures of an assessment."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lautum.support.arrays import Array
from lautum.transfer.averaging import Average
from lautum.transfer.candidates import Candidate, Fitted, fold_out, solve_candidate
from lautum.transfer.intervals import Estimate, standard_error
from lautum.transfer.limits import held_left_out, raw_limits
from lautum.transfer.measures import measure_names, measures
from lautum.transfer.settings import STRATEGIES, Settings
from lautum.transfer.sources import Sources
from lautum.transfer.verdicts import Scored, beats, surely_lower

FEWEST_FOR_ESTIMATE = 3
FEWEST_FOR_VERDICT = 10
_FEWEST_IN_BIN = 5


class Assessor:
    """`every` averages all that was fitted, `model` the strategies that the user chose."""

    def __init__(
        self,
        every: Average,
        model: Average,
        unchanged: Fitted | None,
        sources: Sources | None,
        settings: Settings,
    ) -> None:
        self.every, self.model, self.sources, self.settings = every, model, sources, settings
        self.target = target = every.target
        self.alone = every.only(every.strategy == "target_only")
        self.unchanged = Average(target, [unchanged]) if unchanged else None
        units, varies = len(target.folds.sets), bool(np.ptp(target.labels) > 0)
        self.can_estimate = units >= FEWEST_FOR_ESTIMATE and (
            varies or target.task.name != "regression"
        )
        self.can_judge = units >= FEWEST_FOR_VERDICT and varies

    def figures(self, path: list[Candidate]) -> dict[str, Any]:
        metrics, verdict = self._measures(self.model), self._verdict()
        return {
            "verdict": verdict,
            "update_verdict": self._update_verdict(),
            "metrics": metrics,
            "baselines": {
                "target_only": self._measures(self.alone) if self._borrows(self.model) else metrics,
                "source_only": self._measures(self.unchanged),
            },
            "strategies": self._strategies(),
            "sources": self._sources(verdict),
            "path": self._path(path),
            "calibration": self._calibration(),
        }

    def range_sources(self, average: Average) -> Sources | None:
        """The sources whose labels widen an average's range: none, for the target's own model."""
        return self.sources if self._borrows(average) else None

    @cached_property
    def _models_left_out(self) -> Array:
        """Kept, since a fixed source weight takes a refit of each candidate."""
        if not self.settings.source_weight:
            return self.model.left_out
        refitted = [self._at_fixed_alpha(one.candidate)[1] for one in self.model.fitted]
        return self.model.mean(refitted, self.model.row_shares[:, :, None])

    def left_out(self, average: Average) -> Array:
        raw = self._models_left_out if average is self.model else average.left_out
        if average is self.unchanged:
            return np.asarray(raw + self.target.log_exposure[:, None])
        return held_left_out(self.target, raw, self.range_sources(average))

    def _borrows(self, average: Average) -> bool:
        return bool(np.any(average.strategy != "target_only"))

    def _measures(self, average: Average | None) -> dict[str, Estimate]:
        if average is None or not self.can_estimate:
            return dict.fromkeys(measure_names(self.target.task), Estimate())
        return measures(average, self.left_out(average), self.settings.level)

    def _scored(self, average: Average) -> Scored:
        losses = self.target.task.first_losses(self.target.labels, self.left_out(average))
        return Scored(losses, average.log_evidence)

    def _verdict(self) -> str:
        if not (self.can_judge and self._borrows(self.model)):
            return "unclear"
        borrowing = self._scored(self.every.only(self.every.strategy != "target_only"))
        alone, groups = self._scored(self.alone), self.target.groups
        if beats(
            replace(self._scored(self.model), log_evidence=borrowing.log_evidence), alone, groups
        ):
            return "borrow"
        lost = beats(alone, borrowing, groups) or surely_lower(
            alone.losses, borrowing.losses, groups
        )
        return "target_only" if lost else "unclear"

    def _update_verdict(self) -> str:
        if not (self.can_judge and self.unchanged):
            return "unclear"
        model, unchanged, groups = (
            self._scored(self.model),
            self._scored(self.unchanged),
            self.target.groups,
        )
        if beats(model, unchanged, groups):
            return "update"
        lost = beats(unchanged, model, groups) or surely_lower(
            unchanged.losses, model.losses, groups
        )
        return "source_only" if lost else "unclear"

    def _strategies(self) -> pd.DataFrame:
        alone, records = self._scored(self.alone).losses, []
        for name in (name for name in STRATEGIES if name in self.every.strategy):
            whole = bool(np.all(self.model.strategy == name))
            average = self.model if whole else self.every.only(self.every.strategy == name)
            losses = self._scored(average).losses
            figures = {
                **self._split_risk(average.raw, losses, self.range_sources(average)),
                "difference": (losses - alone).mean(),
                "difference_se": standard_error(losses - alone, self.target.groups),
                "iskl": float(average.mean([one.iskl for one in average.fitted])),
            }
            records.append(
                {
                    "strategy": name,
                    "share": float(self.model.shares[self.model.strategy == name].sum()),
                    **(figures if self.can_estimate else dict.fromkeys(figures, np.nan)),
                    "alpha": float(
                        average.mean([self._alpha(one.candidate) for one in average.fitted])
                    ),
                }
            )
        return pd.DataFrame(records)

    def _split_risk(self, raw: Array, losses: Array, sources: Sources | None) -> dict[str, float]:
        target = self.target
        held = np.clip(raw, *raw_limits(target, sources)) + target.log_exposure[:, None]
        train, risk = (
            float(target.task.first_losses(target.labels, held).mean()),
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

    def _at_fixed_alpha(self, candidate: Candidate) -> tuple[Array, Array]:
        """Fitted and left-out predictions, the other rows making up a left-out group's weight."""
        target, units = self.target, len(self.target.folds.sets)
        head, _ = solve_candidate(target, candidate)
        heavier, _ = solve_candidate(target, candidate, head.state, units / max(units - 1, 1))
        left_out = fold_out(target, heavier, target.folds).raw[np.argsort(target.folds.rows)]
        return head.raw - target.log_exposure[:, None], left_out

    def _path(self, path: list[Candidate]) -> pd.DataFrame:
        target, records = self.target, []
        for candidate in path:
            record = {"alpha": self._alpha(candidate), "source_weight": candidate.source_weight}
            if self.can_estimate:
                raw, left_out = self._at_fixed_alpha(candidate)
                losses = target.task.first_losses(
                    target.labels, held_left_out(target, left_out, self.sources)
                )
                record.update(self._split_risk(raw, losses, self.sources))
            records.append(record)
        names = ["alpha", "source_weight", "train_loss", "generalization_error", "risk"]
        return pd.DataFrame(records[::-1], columns=names, dtype=float)

    def _sources(self, verdict: str) -> pd.DataFrame:
        names = ["source", "rows", "source_weight", "effect"]
        if not self.sources:
            return pd.DataFrame(columns=names)
        candidates = [one.candidate for one in self.every.fitted]
        weights = np.array([candidate.source_weight for candidate in candidates])
        owners = np.array([-1 if c.source is None else c.source for c in candidates])
        weighted = self.every.strategy == "weighted"
        used = self.settings.strategies
        shares = np.zeros(len(candidates))
        if "weighted" in used:
            on_path = weighted | ((self.every.strategy == "target_only") & ("target_only" in used))
            shares[on_path] = self.every.only(on_path).shares
        records = []
        for i, (name, source) in enumerate(
            zip(self.sources.names, self.sources.singly, strict=True)
        ):
            weight = self.settings.source_weight
            if weight is None:
                weight = float(shares @ np.where(weighted & np.isin(owners, (-1, i)), weights, 0.0))
            own = weighted if len(self.sources.names) == 1 else owners == i
            effect = self._effect(own, weights)
            if len(self.sources.names) == 1 and verdict != "unclear":
                effect = "helps" if verdict == "borrow" else "hurts"
            records.append((name, source.rows, weight, effect))
        return pd.DataFrame(records, columns=names)

    def _effect(self, own: Array, weights: Array) -> str:
        """A source helps if pooling it alone wins, and hurts if no weight suits it."""
        if not (self.can_judge and self.sources and own.any()):
            return "unclear"
        alone, groups, compared = (
            self._scored(self.alone),
            self.target.groups,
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

    def _calibration(self) -> pd.DataFrame:
        target = self.target
        predicted, observed = target.task.prediction(self.left_out(self.model)), target.labels
        if target.task.classes == 2:
            predicted = predicted[:, 1]
        elif target.task.classes:
            predicted, observed = predicted.max(axis=1), predicted.argmax(axis=1) == observed
        count = min(10, len(target) // _FEWEST_IN_BIN, max(4, len(target) // 10))
        bins = (
            np.array_split(np.argsort(predicted, kind="stable"), count)
            if count and self.can_estimate
            else []
        )
        records = [(len(rows), predicted[rows].mean(), observed[rows].mean()) for rows in bins]
        return pd.DataFrame(records, columns=["rows", "predicted", "observed"])
