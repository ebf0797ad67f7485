"""The checks for a label that is an unbounded number."""

import numpy as np
import pandas as pd

from lautum.data.dataset import Dataset
from lautum.data.detectors.certainty import judge
from lautum.data.detectors.outliers import LABEL_LEAP, outlying_labels
from lautum.data.label_checks.bounded import LabelChecks, SourceSample, UsableLabels
from lautum.data.missing_codes import LabelCodes, label_codes
from lautum.data.outliers import check_outlying_labels, check_tail
from lautum.data.units import rescale_labels
from lautum.features.columns import RowNamer


class NumberChecks(LabelChecks):
    """Such a label may be a missing-value code, an outlier, or in other units."""

    def missing_codes(self, labels: pd.Series, name_row: RowNamer) -> LabelCodes:
        return label_codes(labels, name_row, lambda numbers, codes: judge(numbers, codes, False))

    def mended(self, data: Dataset) -> Dataset:
        return rescale_labels(check_outlying_labels(data))

    def with_distribution_checked(self, data: Dataset) -> Dataset:
        labels = data.rows.labels[data.is_target]
        if len(np.unique(labels)) < 2 or self.outcome.can_estimate(labels):
            return data
        said = "Only one of the target's labels is above zero, so no error is estimated."
        return data.warned("constant label", said)

    def usable_in_summary(self, sample: SourceSample, horizon: float | None) -> UsableLabels:
        """Return a range that leaves out the outliers."""
        rows = sample.rows(self.outcome)
        outcome = self.outcome.suited_to(np.array(list(+sample.counts)))
        ordinary = outcome.ordinary_distance
        outliers = outlying_labels(rows.labels, rows.offset, ordinary)
        if rows.offset.any() and not len(outliers):  # a vast count may have a vast exposure
            return UsableLabels(outcome)
        middle = float(np.median(rows.labels))
        reach = float(np.abs(np.delete(rows.labels, outliers) - middle).max())
        reach = LABEL_LEAP * max(reach, ordinary)
        return UsableLabels(outcome, (middle - reach, middle + reach))


class QuantityChecks(NumberChecks):
    """Under squared error, a long tail also makes the estimated error unreliable."""

    def with_distribution_checked(self, data: Dataset) -> Dataset:
        return check_tail(data)
