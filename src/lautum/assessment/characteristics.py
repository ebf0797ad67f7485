"""The rows' characteristics by site, as in a clinical paper's first table, and each site's counts.

Neither has a cell of one to four subjects, or lets one be found by subtraction.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lautum.assessment.cell_suppression import (
    FEWEST_FOR_MEDIAN,
    FEWEST_FOR_QUARTILES,
    quartiles,
    subjects,
    withheld,
)
from lautum.assessment.result import CHARACTERISTICS, COUNTS, QUARTILES, Assessment
from lautum.assessment.tables import group_count, leading_columns
from lautum.data.dataset import Dataset
from lautum.features.categories import is_pseudonym
from lautum.features.columns import OTHER, Column, as_text
from lautum.sources.cell_size import FEWEST_ROWS_BEHIND
from lautum.support.arrays import Array

ALL_ROWS = "(all rows)"
MISSING = "(missing)"
OTHER_LEVELS = "(other)"
OTHER_SOURCES = "(other sources)"
UNLABELLED = "(unlabelled)"
MOST_COLUMNS = 50
_MOST_SOURCES = 20
_MOST_LEVELS = 10
_MOST_SORTED = 10_000  # of a site's values, for their quartiles
_MOST_CODES = 5  # a column of so few whole numbers is counted, as a flag or a grade is

Record = dict[str, Any]


@dataclass(frozen=True)
class _Site:
    name: str
    rows: Array  # positions among the labelled rows, and after those, the unlabelled

    @cached_property
    def sample(self) -> Array:
        """Return its rows, or a fixed sample of very many."""
        if len(self.rows) <= _MOST_SORTED:
            return self.rows
        return np.sort(np.random.RandomState(0).choice(self.rows, _MOST_SORTED, replace=False))


def with_characteristics(assessment: Assessment, data: Dataset) -> Assessment:
    """Return the assessment with `characteristics` and `counts`. `data` has the sources' rows."""
    table = _Table(data)
    records = list(table.sizes())
    for column, values in data.outcome.label_characteristics(data.rows, data.label or "(label)"):
        records += table.of_label(column, values)
    leading = leading_columns(data.columns, assessment.importance, data.identifiers)[:MOST_COLUMNS]
    for place in sorted(leading, key=lambda i: data.place_in_x(data.columns[i])):
        records += table.of_column(data.columns[place], place)
    found = pd.DataFrame(records, columns=CHARACTERISTICS)
    found = found.astype(dict.fromkeys(CHARACTERISTICS[3:], float))
    return replace(assessment, characteristics=found, counts=table.counts(assessment.sources))


class _Table:
    """The sites to describe, in blocks over which a model holds each category's share."""

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self.parts = [one for one in (data.rows, data.unlabelled) if one is not None]
        self.groups = np.concatenate([one.group for one in self.parts])
        self.is_grouped = group_count(data) is not None
        names = (data.target_domain or "target", *data.source_names)
        self.every = list(map(_Site, names, data.domain_rows))
        named, self.pooled = self._named_and_pooled(self.every[1:])
        pool = [_together(OTHER_SOURCES, self.pooled)] if self.pooled else []
        self.blocks = [one for one in (self._target(), named + pool) if one]
        self.sites = [site for block in self.blocks for site in block]
        self.hides_gaps = np.zeros(len(self.groups), dtype=bool)  # filled in by `of_column`

    def _target(self) -> list[_Site]:
        """Return the labelled rows and the unlabelled: as one, if the unlabelled are few."""
        target = self.every[0]
        rest = _Site(UNLABELLED, np.arange(len(self.data.rows), len(self.groups)))
        both = [target, rest]
        if not len(target.rows) or subjects(self.groups[rest.rows]) < FEWEST_FOR_QUARTILES:
            both = [_together(target.name, both)]
        return [one for one in both if len(one.rows)]

    def _named_and_pooled(self, sources: list[_Site]) -> tuple[list[_Site], list[_Site]]:
        """Return the sources to describe singly, and the small ones to pool; the largest first."""
        sources = sorted(sources, key=lambda one: -len(one.rows))
        large = [one for one in sources[:_MOST_SOURCES] if self._is_large([one])]
        while True:
            names = {one.name for one in large}
            pooled = [one for one in sources if one.name not in names]
            if not (large and pooled) or self._is_large(pooled):
                break
            large.pop()
        return (large, pooled) if len(pooled) > 1 else (large + pooled, [])

    def _is_large(self, sites: list[_Site]) -> bool:
        return subjects(self.groups[_together("", sites).rows]) >= FEWEST_FOR_MEDIAN

    def _group_count(self, site: _Site) -> float:
        return float(len(np.unique(self.groups[site.rows]))) if self.is_grouped else np.nan

    def sizes(self) -> Iterator[Record]:
        """Yield the rows and groups of each site that has five subjects."""
        for site in self._told(self.sites):
            size = {"rows": len(site.rows), "groups": self._group_count(site), "share": 1.0}
            yield {"site": site.name, "column": ALL_ROWS, "level": "", **size}

    def _told(self, sites: Sequence[_Site]) -> list[_Site]:
        return [one for one in sites if subjects(self.groups[one.rows]) >= FEWEST_ROWS_BEHIND]

    def _final(self, sites: Sequence[_Site]) -> list[_Site]:
        """Return the sites with only the rows whose labels are described."""
        final = self.data.outcome.final_rows(self.data.rows)
        final = np.pad(final, (0, len(self.groups) - len(final)))  # no unlabelled row is
        return [replace(one, rows=one.rows[final[one.rows]]) for one in sites]

    def of_label(self, column: Column, values: Array) -> list[Record]:
        """Return a label column's records. No total over the sites is saved, so each is a block."""
        sites = self._final(self.sites)
        # `counts` gives the events, so one cause's cell cannot hide another's.
        events = self.data.outcome.events(self.data.rows.labels) if column.categories else None
        return self._records(column, values, [[one] for one in sites if len(one.rows)], events)

    def of_column(self, column: Column, place: int) -> list[Record]:
        """Return the records of the column at that place in the rows' inputs."""
        values = np.concatenate([one.inputs[:, place] for one in self.parts])
        records = self._records(column, values, self.blocks)
        hidden = {one["site"] for one in records if one["level"] == MISSING and "rows" not in one}
        for site in (one for one in self.sites if one.name in hidden):
            self.hides_gaps[site.rows] = True
        return records

    def _records(
        self, column: Column, values: Array, blocks: list[list[_Site]], told: Array | None = None
    ) -> list[Record]:
        """Return a record for each site and level, and for each site's quartiles.

        `told` marks rows whose number at each site is given elsewhere.
        """
        levels, codes = self._levels(column, values)
        records = []
        for block in blocks:
            cells = self._cells(block, codes, len(levels))
            if told is not None:
                rest = [replace(site, rows=site.rows[~told[site.rows]]) for site in block]
                cells[np.isnan(self._cells(rest, codes, len(levels)))] = np.nan
            for site, counts in zip(block, cells, strict=True):
                if not self._told([site]):
                    continue
                for level, count in zip(levels, counts.tolist(), strict=True):
                    record: Record = {"site": site.name, "column": column.name, "level": level}
                    if not count:
                        continue
                    if not level:
                        some = site.sample
                        found = quartiles(values[some], self.groups[some])
                        records.append(record | dict(zip(QUARTILES, found, strict=True)))
                    elif np.isnan(count):
                        records.append(record)
                    else:
                        records.append(record | {"rows": count, "share": count / len(site.rows)})
        return sorted(records, key=lambda one: levels.index(one["level"]))

    def _levels(self, column: Column, values: Array) -> tuple[list[str], Array]:
        """Return the levels and each row's place in them. A number's level is ""."""
        missing = np.isnan(values)
        if (found := _categories(column, values, missing)) is None:
            return ["", MISSING], missing.astype(np.intp)
        names, codes = found
        counts = np.bincount(codes[codes >= 0], minlength=len(names))
        groups = self.groups[: len(codes)]  # a label has no value for the unlabelled rows
        kept = [
            i
            for i in np.argsort(-counts, kind="stable")[:_MOST_LEVELS].tolist()
            if _can_show(names[i]) and subjects(groups[codes == i]) >= FEWEST_ROWS_BEHIND
        ]
        kept.sort()
        places = np.full(len(names) + 1, len(kept))
        places[kept] = np.arange(len(kept))
        codes = np.where(missing, len(kept) + 1, places[codes])
        occurs = np.bincount(codes, minlength=len(kept) + 2) > 0
        levels = np.array([*(names[i] for i in kept), OTHER_LEVELS, MISSING], dtype=object)
        return levels[occurs].tolist(), (np.cumsum(occurs) - 1)[codes]

    def _cells(self, block: Sequence[_Site], codes: Array, levels: int) -> Array:
        """Return each site's rows at each level, (sites, levels), with NaN for those withheld."""
        own = [codes[site.rows] for site in block]
        counts = np.reshape([np.bincount(one, minlength=levels) for one in own], (-1, levels))
        behind = counts.copy()
        for i, site in enumerate(block if self.is_grouped else ()):
            groups = self.groups[site.rows]
            behind[i] = [subjects(groups[own[i] == level]) for level in range(levels)]
        return np.where(withheld(behind), np.nan, counts)

    def counts(self, sources: pd.DataFrame) -> pd.DataFrame:
        """Return each site's rows, groups, events and incomplete rows; a summary's rows alone."""
        rows = self.data.rows
        events = self.data.outcome.events(rows.labels)
        marked = {} if events is None else self._marked(events, self._final(self.every))
        if events is not None:  # the assessment gives the target's anyway
            marked[0] = float(events[self.every[0].rows].sum())
        gaps = self._marked(np.asarray(np.isnan(rows.inputs).any(axis=1)), self.every)
        records = [
            (
                site.name,
                len(site.rows),
                self._group_count(site),
                marked.get(i, np.nan),
                np.nan if self.hides_gaps[site.rows].any() else gaps[i],
            )
            for i, site in enumerate(self.every)
        ]
        others = sources[~sources["source"].isin(self.data.source_names) & (sources["rows"] > 0)]
        records += [(one.source, one.rows, np.nan, np.nan, np.nan) for one in others.itertuples()]
        return pd.DataFrame(records, columns=COUNTS)

    def _marked(self, marks: Array, every: Sequence[_Site]) -> dict[int, float]:
        """Return how many rows are marked, or NaN, by each site's place in `every`."""
        place = {site.name: i for i, site in enumerate(every) if i}
        pooled = [place[site.name] for site in self.pooled]
        codes = marks.astype(np.intp)
        found: dict[int, float] = {}
        for block in (pooled, *([i] for i in set(range(len(every))) - set(pooled))):
            cells = self._cells([every[i] for i in block], codes, 2)
            counts = np.where(np.isnan(cells).any(axis=1), np.nan, cells[:, 1])
            found |= dict(zip(block, counts.tolist(), strict=True))
        return found


def _together(name: str, sites: Sequence[_Site]) -> _Site:
    return _Site(name, np.concatenate([site.rows for site in sites]))


def _can_show(level: str) -> bool:
    """Return whether a level is neither a hash nor one of the table's own names."""
    return not is_pseudonym(level) and level not in ("", OTHER_LEVELS, MISSING)


def _categories(
    column: Column, values: Array, missing: Array
) -> tuple[Sequence[str], Array] | None:
    """Return a column's levels and each row's place in them, or -1; None for a measurement."""
    if column.kind == "category" or column.order:  # no file names the levels of an order
        places = [f"{i + 1} of {len(column.order)}" for i in range(len(column.order))]
        codes = np.where(missing, OTHER, values).astype(np.intp)
        return column.categories or places, codes
    first = values[:100][~missing[:100]]  # which spare a measurement the search
    if column.kind == "number" and len(set(first.tolist())) <= _MOST_CODES:
        distinct = np.sort(pd.unique(values[~missing]))
        if 0 < len(distinct) <= _MOST_CODES and not (distinct % 1).any():
            return as_text(distinct), np.where(missing, -1, np.searchsorted(distinct, values))
    return None
