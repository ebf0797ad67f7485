"""A user's own transformer, on whose features the sources and the target each get a head."""

from typing import Any

import numpy as np

from lautum.data.dataset import Dataset
from lautum.data.frames import dense
from lautum.features.columns import unnamed_numbers
from lautum.features.encoder import fit_encoder
from lautum.fitting.first_stage import Start, linear_start
from lautum.fitting.settings import Settings
from lautum.fitting.stack import FeatureMap, OwnOutputs, Stack
from lautum.outcomes import Outcome
from lautum.sources.linear.moments import Quadratic
from lautum.sources.linear.ridge import fit_linear
from lautum.sources.pooling.pool import Sources
from lautum.stages.own import OwnStage, can
from lautum.support.arrays import Array


class OwnTransformer(OwnStage):
    free_map = "staged"
    head: Quadratic | None = None  # the sources' linear model of its features, if they came as rows

    @classmethod
    def serves(cls, given: Any) -> bool:
        return can(given, "transform")

    def unchecked_outputs(self, X: Any, outcome: Outcome) -> Array:
        outputs = self.estimator.transform(X)
        return np.asarray(dense(outputs, "The first stage's output"), dtype=float)

    def fit(self, data: Dataset, sources: Sources | None, settings: Settings) -> None:
        super().fit(data, sources, settings)
        rows = data.source_rows() if data.source_names else data.whole.rows
        self.scaler = fit_encoder(rows.staged, unnamed_numbers(rows.staged.shape[1]))
        if data.source_names:
            domains = rows.with_inputs(self.scaler.features(rows.staged)).by_domain()
            self.head = fit_linear(data.outcome, domains).quadratic

    def source_maps(self) -> dict[str, FeatureMap]:
        return super().source_maps() | {"staged": OwnOutputs(self.scaler.width, self.scaler)}

    def starts(self, stack: Stack) -> list[Start]:
        return [linear_start(stack, "staged", self.head)] if self.head else super().starts(stack)
