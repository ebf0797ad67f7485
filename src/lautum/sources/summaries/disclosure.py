"""What a summary may tell of each column: nothing that rests on fewer than five rows.

An indicator's column of X'X is the sum of the rows that it marks. So a few rows must be marked
neither by an indicator, nor by all the others being off, nor by a number that is all but constant.
What holds in five rows of a sample holds in five rows of its source, so the sample settles this.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from lautum.data.detectors.identifiers import FEW_ROWS_EACH, identifies, is_named_for_subjects
from lautum.data.spellings import merge_spellings
from lautum.features.categories import MOST_CATEGORIES, pseudonyms
from lautum.features.columns import (
    OTHER,
    Column,
    RowNamer,
    code,
    factorise,
    kind_of,
    typed_column,
)
from lautum.features.encoder import Encoder, fit_encoder
from lautum.features.trees import Trees
from lautum.sources.cell_size import FEWEST_ROWS_BEHIND as FEWEST
from lautum.sources.members.boosting import Boosted
from lautum.support.arrays import Array
from lautum.support.errors import listed
from lautum.support.names import Key, NameIndex, key_among

NO_STATISTIC = f"Fewer than {FEWEST} labels differ from the rest, so it holds no statistic."
_LEAVES = re.compile(r"^leaf_value=(.*)\n(leaf_weight=.*\nleaf_count=(.*))$", re.MULTILINE)


class Identifiers(NamedTuple):
    """The names of the columns whose values a summary withholds, and of those that it hashes."""

    withheld: list[str]
    hashed: list[str]


@dataclass(frozen=True)
class Pool:
    """Where one column's categories go."""

    positions: dict[Key, float]
    unnamed: float  # the code of any other category
    missing: float


@dataclass(frozen=True)
class Coding:
    columns: tuple[Column, ...]
    pools: dict[int, Pool]

    def code(self, frame: pd.DataFrame, name_row: RowNamer) -> Array:
        if not self.pools:
            return code(frame, self.columns, name_row)
        coded = np.empty((len(frame), len(self.columns)))
        numbers = [i for i in range(len(self.columns)) if i not in self.pools]
        coded[:, numbers] = code(frame, [self.columns[i] for i in numbers], name_row)
        for i, pool in self.pools.items():
            codes, texts = factorise(frame[self.columns[i].name])
            key_of = key_among(self.columns[i].categories)
            found = [pool.positions.get(key_of(text), pool.unnamed) for text in texts]
            coded[:, i] = np.array([*found, pool.missing])[codes]
        return coded


@dataclass(frozen=True)
class Disclosure:
    columns: tuple[Column, ...]  # as the summary names them
    coding: Coding
    encoder: Encoder
    constants: Array
    coded: Array  # the sample, without what is withheld
    notes: tuple[str, ...]


def identifiers_in(sample: pd.DataFrame, labels: Array, kept: Collection[str]) -> Identifiers:
    """Return the columns of text that are identifiers, but for those `kept`.

    One site cannot tell whether a customer with many rows recurs at others, so theirs is hashed.
    """
    found = Identifiers([], [])
    index = NameIndex(kept)
    for name, values in sample.items():
        if kind_of(values) != "category" or index.get(name):
            continue
        codes, texts = factorise(values)
        present = codes >= 0
        one_site = np.zeros(present.sum(), dtype=np.intp)
        if kind := identifies(name, codes[present], one_site, labels[present], texts):
            personal = is_named_for_subjects(name) or present.sum() < FEW_ROWS_EACH * len(texts)
            (found.withheld if personal and kind != "recurring" else found.hashed).append(name)
    return found


def settle_disclosure(
    sample: pd.DataFrame, name_row: RowNamer, identifiers: Identifiers
) -> Disclosure:
    """Return what may be told of each column. No value of the `identifiers` is readable."""
    withheld, hashed = identifiers
    columns = []
    pools = {}
    pooled = []
    for i, (name, values) in enumerate(sample.items()):
        column = typed_column(name, values)
        if column.kind == "category":
            categories, pools[i], has_rare = _pool(
                values, 0 if name in withheld else MOST_CATEGORIES
            )
            column = replace(column, categories=categories)
            pooled += [name] * (has_rare and name not in withheld)
        columns.append(column)
    coding = Coding(tuple(columns), pools)
    coded = coding.code(sample, name_row).copy()

    flat, constants = all_but_constant(coded)
    is_number = np.array([column.kind != "category" for column in columns])
    constants[~is_number & (constants < 0)] = np.nan
    present = ~np.isnan(coded)
    hidden = flat & is_number & (present & (coded != constants)).any(axis=0)
    coded[:, hidden] = np.where(present[:, hidden], constants[hidden], np.nan)
    encoder = _without_rare_indicators(fit_encoder(coded, coding.columns), len(coded))
    notes = []
    true_category = "For a true category, use keep_columns (--use)."
    if withheld:
        notes.append(
            f"The values of {listed(withheld)} identify subjects, so none is named. {true_category}"
        )
    if hashed:
        notes.append(f"The values of {listed(hashed)} are named by hashes. {true_category}")
    if pooled:
        notes.append(f"Rare categories of {listed(pooled)} are pooled and not named.")
    if hidden.any():
        names = listed(columns[i].name for i in np.flatnonzero(hidden))
        notes.append(f"Too few rows differ from the rest in {names}, so that is withheld.")
    written = tuple(
        replace(one, categories=tuple(pseudonyms(one.categories))) if one.name in hashed else one
        for one in columns
    )
    return Disclosure(written, coding, encoder, constants, coded, tuple(notes))


def all_but_constant(values: Array) -> tuple[Array, Array]:
    """Return for each column whether too few rows differ from its usual value, and that value.

    The value is NaN where the column varies, or where too few rows have it.
    """
    ordered = np.sort(values, axis=0)
    present = (~np.isnan(values)).sum(axis=0)
    every = np.arange(values.shape[1])
    run = present - FEWEST + 1
    flat = run <= 1
    usual = np.full(len(every), np.nan)
    for first in range(min(FEWEST, len(values))):
        value = ordered[first]
        found = value == ordered[np.clip(first + run - 1, first, len(values) - 1), every]
        flat |= found
        usual = np.where(found & ((values == value).sum(axis=0) >= FEWEST), value, usual)
    return flat, usual


def coarse_range(values: Array) -> tuple[Array, Array]:
    """Return each column's range, to one digit of its width, and without far outliers."""
    ordered = np.sort(values, axis=0)
    present = (~np.isnan(values)).sum(axis=0)
    every = np.arange(values.shape[1])
    last = np.maximum(present - 1, 0)
    trim = np.minimum(FEWEST - 1, last // 4)
    inner_low = ordered[trim, every]
    inner_high = ordered[last - trim, every]
    low = np.maximum(ordered[0], inner_low - (inner_high - inner_low))
    high = np.minimum(ordered[last, every], inner_high + (inner_high - inner_low))
    step = 10.0 ** np.floor(np.log10(np.where(high > low, (high - low) / 2, np.nan)))
    low, high = (
        np.where(present < FEWEST, np.nan, np.where(high > low, outwards(end / step) * step, end))
        for end, outwards in ((low, np.floor), (high, np.ceil))
    )
    return low, high


def on_a_grid(disclosure: Disclosure) -> Array:
    """Return its coded rows rounded for trees, whose thresholds lie midway between values."""
    encoder = disclosure.encoder
    coded = disclosure.coded.copy()
    step = 10.0 ** (np.floor(np.log10(encoder.scale)) - 1)
    numbers = np.clip(coded[:, encoder.numbers], encoder.low, encoder.high)
    missing_told = np.isin(encoder.numbers, encoder.indicators)
    numbers = np.where(np.isnan(numbers) & ~missing_told, encoder.fill, numbers)
    coded[:, encoder.numbers] = np.round(numbers / step) * step
    # A number that is constant in the sample may vary in other rows, and stays withheld there.
    is_number = [column.kind != "category" for column in disclosure.columns]
    flat = np.setdiff1d(np.flatnonzero(is_number), encoder.numbers)
    coded[:, flat] = np.where(np.isnan(coded[:, flat]), np.nan, disclosure.constants[flat])
    coded[:, np.setdiff1d(np.arange(coded.shape[1]), encoder.origins)] = 0.0
    return coded


def without_small_leaves(stage: Boosted) -> Boosted:
    """Return the trees with 0 in each leaf of under five rows, which LightGBM may make."""

    def silenced(found: re.Match[str]) -> str:
        leaves = zip(found[1].split(), found[3].split(), strict=False)
        values = [value if int(rows) >= FEWEST else "0" for value, rows in leaves]
        return f"leaf_value={' '.join(values or found[1].split())}\n{found[2]}"

    trees = tuple(
        replace(one, text=re.sub(r"(?m)^tree_sizes=.*\n", "", _LEAVES.sub(silenced, one.text)))
        for one in stage.trees
        if isinstance(one, Trees)
    )
    return replace(stage, trees=trees, relevance=stage.relevance.round(2))


def _pool(values: pd.Series, most: int) -> tuple[tuple[str, ...], Pool, bool]:
    codes, texts = factorise(merge_spellings(values)[0])
    key_of = key_among(texts)
    missing, *found = np.bincount(codes + 1, minlength=len(texts) + 1).tolist()
    counts: Counter[Key] = Counter()
    spellings: dict[Key, str] = {}
    for count, text in sorted(zip(found, texts, strict=True), key=lambda p: (-p[0], p[1])):
        key = key_of(text)
        counts[key] += count
        spellings.setdefault(key, text)
    named = [key for key, count in counts.most_common(most) if count >= FEWEST]
    positions = {key: float(i) for i, key in enumerate(sorted(named, key=spellings.__getitem__))}
    rare = len(codes) - missing - sum(counts[key] for key in named)
    missing_told = min(missing, len(codes) - missing) >= FEWEST
    pool_rows = rare + (0 if missing_told else missing)
    # A pool of too few rows would show as what the named categories leave over, so joins one.
    unnamed = positions[named[0]] if named and pool_rows < FEWEST else OTHER
    pool = Pool(positions, unnamed, np.nan if missing_told else unnamed)
    return tuple(spellings[key] for key in positions), pool, rare > 0


def _without_rare_indicators(encoder: Encoder, rows: int) -> Encoder:
    kept = encoder.rarer_side(rows) >= FEWEST
    return replace(
        encoder,
        scale=_three_digits(encoder.scale),  # it may be a share of the exact range
        indicators=encoder.indicators[kept],
        codes=encoder.codes[kept],
        shares=encoder.shares[kept],
    )


def _three_digits(values: Sequence[float] | Array) -> Array:
    return np.array([float(f"{value:.3g}") for value in values])
