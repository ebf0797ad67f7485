"""Cross-validation that tests on target rows only."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.model_selection import BaseCrossValidator, GroupKFold, KFold

from lautum.data.frames import as_frame, as_series, column_named, length, misaligned
from lautum.data.groups import group_codes
from lautum.data.prepare import domains_of
from lautum.features.columns import by_position
from lautum.rows import TARGET
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.support.findings import warn_of


@dataclass(eq=False, repr=False)
class TargetKFold(BaseCrossValidator):
    """K folds of the target's rows. The sources' rows are in every training set.

    The domains come from `domain_column`, or from `sample_domain`, which metadata routing passes
    on. With neither, `groups` is read as the domains, since that is all that `cross_val_score`
    hands to a splitter without routing. Otherwise `groups` keeps dependent rows together, and a
    tested group's source rows are left out of its training set.
    """

    __metadata_request__split: ClassVar[dict[str, bool]] = {"sample_domain": True, "groups": True}

    n_splits: int = 5
    _: KW_ONLY
    target_domain: Any = None
    domain_column: str | int | None = None
    shuffle: bool = True
    random_state: int | np.random.RandomState | None = 0

    def get_n_splits(
        self, X: Any = None, y: Any = None, groups: Any = None, sample_domain: Any = None
    ) -> int:
        return self.n_splits

    def split(
        self, X: Any, y: Any = None, groups: Any = None, sample_domain: Any = None
    ) -> Iterator[tuple[Array, Array]]:
        """Yield the positions of each fold's training and test rows."""
        # Checked here, since fit cannot see misaligned indexes once they are split into folds.
        warn_of(misaligned(X=X, y=y, groups=groups, sample_domain=sample_domain), 1)
        if sample_domain is None and self.domain_column is not None:
            frame, _ = as_frame(X)
            sample_domain = frame[column_named(frame, self.domain_column, "domain_column")]
        elif sample_domain is None and self.target_domain is not None:
            sample_domain = groups
            groups = None
            if sample_domain is None:
                raise InputError(
                    "TargetKFold needs each row's domain. Set its domain_column, pass the domains "
                    "as groups, or enable metadata routing and pass sample_domain."
                )
        rows = length(X)
        target = np.flatnonzero(
            domains_of(sample_domain, self.target_domain, rows, by_position)[0] == TARGET
        )
        units = np.arange(rows)
        if groups is not None:
            units = group_codes(as_series(groups, "groups", rows))
        folds = (KFold if groups is None else GroupKFold)(
            self.n_splits,
            shuffle=self.shuffle,
            random_state=self.random_state if self.shuffle else None,
        )
        for _, tested in folds.split(target, groups=None if groups is None else units[target]):
            yield np.flatnonzero(~np.isin(units, units[target[tested]])), target[tested]
