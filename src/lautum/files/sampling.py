"""A stratified random sample of files' rows, drawn as they are read and before they are typed.

Every row has its own chance, so a sorted file is sampled fairly. A small site and a rare class have
higher rates than the rest, and weights undo that of the class within each site.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import brentq

from lautum.files.cells.numbers import distinct_cells
from lautum.files.census import Census
from lautum.files.source import Block
from lautum.files.strata import FileStrata, Site, is_nonzero
from lautum.support.arrays import Array

_FLOOR = 0.25  # of an even share of the sample, which each site and each class gets at least
_GROUPS_TOLERANCE = 0.25  # how far whole groups may take a site's sample from its planned size


@dataclass(frozen=True)
class Rates:
    """The chances of being drawn. A row has the higher of its site's and its label's."""

    sites: Mapping[Site, float]
    labels: Mapping[str, float]  # of each class
    nonzero: float  # for a label that is a quantity

    def of_sites(self, sites: list[Site]) -> Array:
        """Return each site's rate. One that appeared after the counting is kept whole."""
        return np.array([self.sites.get(site, 1.0) for site in sites])

    def of_labels(self, block: Block, strata: FileStrata) -> Array:
        """Return the least rate that each row has by its label."""
        labels = strata.labels(block)
        if not self.labels:
            return np.asarray(self.nonzero * is_nonzero(labels))
        values, codes = distinct_cells(labels)
        return np.asarray(np.array([self.labels.get(value, 0.0) for value in values])[codes])


def rates_for(census: Census, rows: int, *, has_classes: bool) -> Rates:
    """Return the rates that draw about so many rows, besides the target's."""
    sites = dict(census.sites)
    sites.pop(None, 0)
    if sum(sites.values()) <= rows:
        return Rates({}, {}, 0.0)
    of_sites = np.array(list(sites.values()))
    of_labels = np.array(list(census.labels.values()) if has_classes else [census.nonzero or 1])
    site_floors = np.minimum(_FLOOR * rows / len(of_sites), of_sites)
    label_floors = np.minimum(_FLOOR * rows / max(len(of_labels), 2), of_labels)

    def excess(rate: float) -> float:
        for_labels = np.maximum(label_floors - rate * of_labels, 0).sum()
        return float(np.maximum(rate * of_sites, site_floors).sum() + for_labels - rows)

    common = brentq(excess, 0.0, 1.0)
    site_rates = dict(zip(sites, np.maximum(common, site_floors / of_sites), strict=True))
    label_rates = label_floors / of_labels
    if has_classes:
        return Rates(site_rates, dict(zip(census.labels, label_rates, strict=True)), 0.0)
    return Rates(site_rates, {}, float(label_rates[0]))


def sites_with_whole_groups(
    blocks: Iterable[tuple[Block, FileStrata]], census: Census, rates: Rates, seed: int
) -> frozenset[Site]:
    """Return the sites whose sample has about its planned size when whole groups are drawn.

    A site of a few huge groups has not: it could vanish, or fill the memory.
    """
    drawn: Counter[Site] = Counter()
    for block, strata in blocks:
        sites, codes = strata.sites(block)
        rate = rates.of_sites(sites)[codes]
        draws = strata.group_draws(block, seed)
        expected = np.bincount(codes, np.where(np.isnan(draws), rate, draws < rate), len(sites))
        for site, count in zip(sites, expected.tolist(), strict=True):
            drawn[site] += count
    planned = {site: rate * census.sites[site] for site, rate in rates.sites.items()}
    return frozenset(
        site for site, size in planned.items() if abs(drawn[site] / size - 1) <= _GROUPS_TOLERANCE
    )


@dataclass
class FileSample:
    """Draws one file's rows, the same ones at every reading."""

    file: int  # its number in the census
    strata: FileStrata
    census: Census
    rates: Rates
    grouped: frozenset[Site]  # the sites that are sampled by whole groups
    seed: int
    weights: list[Array] = field(default_factory=list)  # of each block of the latest reading

    @property
    def among(self) -> int:
        """Return how many rows the file has."""
        return self.census.files[self.file]

    def draw(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """Yield the blocks with only the rows that are drawn, and at least one in all."""
        rng = np.random.RandomState([self.seed, self.file])
        self.weights = []
        spare = None
        for block in filter(len, blocks):
            drawn, weights = self._drawn(block, rng.random_sample(len(block)))
            if drawn.any():
                self.weights.append(weights[drawn])
                yield block.without(~drawn)
            else:
                spare = block.without(np.arange(len(block)) > 0), weights[:1]
        if spare and not self.weights:  # a table needs a row
            self.weights.append(spare[1])
            yield spare[0]

    def _drawn(self, block: Block, draws: Array) -> tuple[Array, Array]:
        """Return which rows are drawn, and every row's weight within its site."""
        sites, codes = self.strata.sites(block)
        of_site = self.rates.of_sites(sites)[codes]
        rate = np.maximum(of_site, self.rates.of_labels(block, self.strata))
        by_group = np.array([site in self.grouped for site in sites])[codes]
        if by_group.any():
            shared = self.strata.group_draws(block, self.seed)
            draws = np.where(by_group & ~np.isnan(shared), shared, draws)
        # No site may vanish: a stray row of the target's domain is found by its site.
        firsts = filter(None, map(self.census.first_rows.get, sites))
        is_first = np.isin(block.lines, [line for file, line in firsts if file == self.file])
        return (draws < rate) | (is_first & ~by_group), of_site / rate
