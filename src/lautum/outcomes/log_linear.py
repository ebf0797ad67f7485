"""What counts and amounts share: a log link, an exposure, and a variance that is a power."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd

from lautum.features.columns import RowNamer, as_numbers, shown
from lautum.outcomes.noise import DispersionFloor, sums_without_groups
from lautum.outcomes.outcome import Conversion, Outcome
from lautum.outcomes.scalar import Scalar
from lautum.rows import Rows
from lautum.support.arrays import Array
from lautum.support.errors import InputError


class LogLinear(Scalar):
    power: ClassVar[float]  # a label's variance is the dispersion times its mean to this power
    wording = replace(Scalar.wording, limited_sum="the sum of the terms, before any log exposure,")
    fewest_for_trees = 1
    ratio = "rate_ratio"

    def offset(self, exposure: pd.Series, used: Array, name_row: RowNamer) -> Array:
        """Return the exposure's logarithm."""
        values = np.where(used, as_numbers(exposure), 1.0)
        for row in np.flatnonzero(~(np.isfinite(values) & (values > 0)))[:1].tolist():
            raise InputError(
                f"The exposure must be a positive number, but {name_row(row)} has "
                f"{shown(exposure.iloc[row])}. Correct it, or remove the row."
            )
        return np.asarray(np.log(values))

    def conversion(self, theirs: Outcome, rows: int, label_factor: float) -> Conversion:
        curvature = 1 / label_factor ** (2 - self.power)
        return Conversion(np.ones((1, 1)), -np.log([label_factor]), curvature)

    def dispersion_floor(
        self, rows: Rows, raws: Sequence[Array], variances: Sequence[Array]
    ) -> DispersionFloor | None:
        """Return the left-out Pearson dispersion of the candidate that predicts best.

        A candidate that memorises the zeros leaves no deviance, so if it judged the noise itself
        it would find none, and win. The deviance also misjudges the dispersion of small counts.
        """
        labels = rows.labels
        offset = rows.offset[:, None]
        best = min(range(len(raws)), key=lambda i: rows.mean(self.losses(rows, raws[i] + offset)))
        mean = np.maximum(self.prediction(raws[best] + offset), 0.05 * labels.mean() + 1e-100)
        variance = mean**self.power + mean**2 * variances[best]
        terms = (labels - mean) ** 2 / variance * rows.weight
        pearson = sums_without_groups(rows, terms) / np.maximum(
            sums_without_groups(rows, rows.weight), 1
        )
        least = self.least_dispersion(rows, raws) + 1e-9 * terms.mean() + 1e-200
        return DispersionFloor(best, np.maximum(pearson, least))

    def least_dispersion(self, rows: Rows, raws: Sequence[Array]) -> float:
        """Return a dispersion that these labels have, whichever candidate's `raws` are right."""
        return 0.0
