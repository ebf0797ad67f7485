"""The checks for a label that is a class."""

from collections.abc import Callable, Sequence

import pandas as pd

from lautum.data.class_codes import Summarized, check_class_codes, check_lone_classes
from lautum.data.dataset import Dataset
from lautum.data.label_checks.bounded import LabelChecks, SourceSample, UsableLabels
from lautum.data.missing_codes import LabelCodes, judge_class_codes, label_codes
from lautum.data.spellings import spellings_by_key
from lautum.features.columns import RowNamer, as_text
from lautum.outcomes import outcome_for
from lautum.support.arrays import Array
from lautum.support.findings import Finding
from lautum.support.names import counted


class ClassChecks(LabelChecks):
    """Classes have no order, may be coded differently at each site, and may be rare."""

    unordered = True

    @property
    def _classes(self) -> Array:
        assert self.outcome.classes is not None
        return self.outcome.classes

    def missing_codes(self, labels: pd.Series, name_row: RowNamer) -> LabelCodes:
        return label_codes(labels, name_row, judge_class_codes)

    def more_classes(self, offered: Callable[[], Array | None]) -> Array | None:
        return offered()

    def compared_across_sites(self, data: Dataset, summarized: Sequence[Summarized]) -> Dataset:
        return check_class_codes(data, as_text(self._classes), summarized)

    def with_distribution_checked(self, data: Dataset) -> Dataset:
        return check_lone_classes(data, self._classes)

    def usable_in_summary(self, sample: SourceSample, horizon: float | None) -> UsableLabels:
        """Return an outcome without the rare classes, whose columns of X'y would be their rows."""
        counts = sample.counts
        common = [key for key in counts if counts[key] >= sample.fewest]
        keys = self.outcome.sorted_keys(common, sample.labels)
        warnings = []
        if rare := counts.total() - sum(counts[key] for key in keys):
            said = (
                f"Left out {counted(rare, 'row')} whose class has fewer than {sample.fewest} rows. "
                "Such a class is not named in the summary."
            )
            warnings.append(Finding("rare class", said))
        spellings = spellings_by_key(sample.labels, sample.fewest)
        classes = [text for key in keys for text in spellings[key]]
        return UsableLabels(outcome_for(self.outcome.task, classes), warnings=warnings)


class GradeChecks(ClassChecks):
    """Classes that have an order, so that a column may give the label away by its size."""

    unordered = False
