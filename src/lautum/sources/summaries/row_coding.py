"""Any rows of a source, coded and given their derived columns as a fit's sample of them was."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from lautum.data.missing_codes import Codes, without_codes, without_label_codes
from lautum.data.text_columns import in_known_spellings
from lautum.features.columns import OTHER, Column, RowNamer, code, factorise
from lautum.features.derived import Derived, with_derived
from lautum.outcomes import Outcome
from lautum.rows import Rows
from lautum.sources.summaries.label_rule import LabelRule
from lautum.sources.summaries.parts import Chunk
from lautum.support.arrays import Array
from lautum.support.names import NameIndex, fold

# A chunk's sites and groups, if it has any, travel among its labels under these names.
DOMAIN = "domain"
GROUPS = "groups"


@dataclass(frozen=True)
class FoldRule:
    """Which fold's target encodings a row gets, so that none comes from its own label."""

    of_site: Array  # NaN for a site whose rows were dealt among the folds
    of_row: pd.Series  # of that site's rows in the sample, by their position in the source
    of_group: pd.Series  # of their groups, by `group_names`

    def folds(self, chunk: Chunk, domain: Array, count: int) -> Array:
        """Return each row's fold. Any of the `count` serves a group that no fold has seen."""
        folds = pd.Series(self.of_site[domain])
        folds = folds.fillna(pd.Series(chunk.positions).map(self.of_row))
        folds = folds.fillna(group_names(chunk).map(self.of_group))
        return np.asarray(folds.fillna(pd.Series(chunk.positions % count)), np.intp)


@dataclass(frozen=True)
class RowCoding:
    """What a fit did to its sample, in a form that any other rows can be put through."""

    outcome: Outcome  # with the fit's baseline hazard, if it has one
    rule: LabelRule
    label_codes: Sequence[float]  # read as missing
    sites: Mapping[str, int]  # each one's domain, or -1 to leave its rows out
    columns: tuple[Column, ...]  # the user's own
    missing: Codes
    derived: Sequence[tuple[Derived, ...]]  # for each fold
    fold_rule: FoldRule | None = None

    def labelled(self, chunk: Chunk, name_position: RowNamer) -> tuple[Chunk, Rows]:
        """Return the rows that are used: as they came, and with all but their inputs coded."""
        chunk = chunk.weighed(name_position)
        labels = without_label_codes(chunk.labels.first, self.label_codes)
        chunk = replace(chunk, labels=chunk.labels.with_first(labels))
        chunk = chunk.take(np.flatnonzero((self._domain(chunk) >= 0) & labels.notna().to_numpy()))
        if not len(chunk.positions):
            return chunk, Rows.of(np.empty((0, 0)))
        chunk, rows = self.rule.apply(chunk, name_position)
        return chunk, replace(rows, domain=self._domain(chunk), position=np.arange(len(rows)))

    def coded(self, chunk: Chunk, name_position: RowNamer) -> Array:
        """Return the user's own columns, coded."""
        coded = code(chunk.frame, self.columns, chunk.namer(name_position))
        coded = in_known_spellings(chunk.frame, self.columns, coded)
        for i in (i for i, column in enumerate(self.columns) if column.kind == "text"):
            coded[~np.isnan(coded[:, i]), i] = OTHER
        return without_codes(coded, self.missing)

    def rows(self, chunk: Chunk, name_position: RowNamer) -> Rows:
        """Return the rows that are used, with their own weights and positions in the source."""
        chunk, rows = self.labelled(chunk, name_position)
        if not len(rows):
            return rows
        rows = self.outcome.placed(rows).with_inputs(self.coded(chunk, name_position))
        places = {place for one in self.derived[0] for place in one.cell_places}
        rows = rows.with_cells(chunk.frame, [column.name for column in self.columns], places)
        folds = np.zeros(len(rows), np.intp)
        if self.fold_rule:
            folds = self.fold_rule.folds(chunk, rows.domain, len(self.derived))
        inputs = np.empty((len(rows), len(self.columns) + sum(d.width for d in self.derived[0])))
        for k in np.unique(folds):
            inputs[folds == k] = with_derived(rows.take(folds == k), self.derived[k]).inputs
        return replace(rows, inputs=inputs, position=chunk.positions)

    def _domain(self, chunk: Chunk) -> Array:
        """Return each row's domain, or -1."""
        if DOMAIN not in chunk.labels.columns:
            return np.full(len(chunk.positions), max(self.sites.values()))
        codes, names = factorise(chunk.labels[DOMAIN])
        index = NameIndex(self.sites, [fold])
        return np.array([*(self.sites.get(index.get(one) or one, -1) for one in names), -1])[codes]


def group_names(chunk: Chunk) -> pd.Series:
    """Return each row's group in one spelling, or None."""
    none = pd.Series(np.nan, range(len(chunk.positions)))
    codes, names = factorise(chunk.labels.columns.get(GROUPS, none))
    return pd.Series(np.array([*map(fold, names), None], object)[codes], dtype=object)
