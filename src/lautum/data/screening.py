"""Acts on the accidents that the detectors find, and says what was done."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from lautum.data import missing_codes
from lautum.data.categories import without_rare_categories
from lautum.data.class_codes import Summarized, check_class_codes
from lautum.data.dataset import FEWEST_FOR_ESTIMATE, FEWEST_FOR_VERDICT, Dataset
from lautum.data.detectors.copies import copies_in_sources
from lautum.data.detectors.outliers import outlying_cells, outlying_labels
from lautum.data.detectors.scales import constant_sources, feature_factors, label_factor
from lautum.data.detectors.tails import TOP, tail_share
from lautum.data.groups import with_identifiers, with_pseudonyms, with_repeats_grouped
from lautum.data.optimistic_bias import check_optimistic_bias
from lautum.data.text_columns import unshared_categories
from lautum.data.unlabelled import check_unlabelled
from lautum.data.usable import unusable_columns
from lautum.features.encoder import value_range
from lautum.rows import TARGET
from lautum.support.arrays import Array
from lautum.support.errors import listed
from lautum.support.findings import Cell, Finding
from lautum.support.names import Key, counted

_MOST_OF_A_KIND = 3  # warnings
_LONG_TAIL = 0.5  # of the variance


def screen(
    data: Dataset,
    frame: pd.DataFrame,
    keep_columns: Collection[str],
    summarized: Sequence[Summarized],
    lent: Mapping[str, Collection[Key]],
) -> Dataset:
    """Mend what can be mended, and warn.

    The columns named are used whatever they look like. `lent` has the summaries' categories.
    """
    data = data.with_all_rows(lambda rows: with_identifiers(rows, frame, keep_columns, lent))
    data = _without_shared_groups(data)
    if data.outcome.has_dispersion:
        data = _rescale_labels(_check_wild_labels(data))
    data = check_class_codes(_without_constant_sources(data), summarized)
    data = _without_copies(data.with_all_rows(lambda rows: _check_columns(rows, keep_columns)))
    data = with_repeats_grouped(data.with_all_rows(unshared_categories))
    data = data.with_all_rows(lambda rows: without_rare_categories(rows, keep_columns, lent))
    data = check_unlabelled(check_optimistic_bias(with_pseudonyms(data, lent), keep_columns))
    return _check_target(_check_lone_classes(_check_tail(data)))


def _check_columns(data: Dataset, keep_columns: Collection[str]) -> Dataset:
    data = _rescale_features(data)
    low, high = value_range(data.rows.inputs)
    data, unusable = unusable_columns(data, low, high, keep_columns)
    wanted = data.is_number & np.array(
        [
            i not in unusable and one.name in data.missing_codes
            for i, one in enumerate(data.columns)
        ],
        dtype=bool,
    )
    wild = outlying_cells(data.rows.inputs, wanted, low, high, data.domain_rows)
    return _check_wild_cells(data, wild).without_columns(unusable)


def _without_shared_groups(data: Dataset) -> Dataset:
    if not data.grouped:
        return data
    groups = data.rows.group
    shared = np.flatnonzero(~data.is_target & np.isin(groups, groups[data.is_target]))
    if not len(shared):
        return data
    return data.without_rows(shared).warned(
        "shared group",
        f"Left out {_source_rows(data, shared)} for sharing a group with a target row, which would "
        f"flatter the estimate (the first is {data.name(shared[0])}). If they are other "
        "subjects, give them distinct names.",
    )


def _check_wild_labels(data: Dataset) -> Dataset:
    labels = data.rows.labels
    offset = data.rows.offset
    least = data.outcome.ordinary_distance
    own, *others = (
        rows[outlying_labels(labels[rows], offset[rows], least)] for rows in data.domain_rows
    )
    if len(own):
        wild = np.union1d(data.wild_labels, data.rows.position[own])
        data = replace(data, wild_labels=wild, labels_in_doubt=True).warned(
            "doubt",
            f"The target's label in {data.name(own[0])}, ",
            Cell(f"{labels[own[0]]:g}"),
            f", is far from all the others{_and_more(len(own), 'label')}. It was kept and "
            "dominates the estimated error, so there is no verdict. If it is a mistake, correct "
            "it. If it is a code for a gap, ",
            missing_codes.how_to_empty([labels[own[0]]]),
            ".",
        )
    if not sum(map(len, others)):
        return data
    wild = np.sort(np.concatenate(others))
    return data.without_rows(wild).warned(
        "wild label",
        f"Left out {_source_rows(data, wild)} for a label far from all the others (the first is "
        f"{data.name(wild[0])}, with ",
        Cell(f"{labels[wild[0]]:g}"),
        "). If it is a code for a gap, ",
        missing_codes.how_to_empty([labels[wild[0]]]),
        ".",
    )


def _check_tail(data: Dataset) -> Dataset:
    if not data.outcome.has_units or len(data.wild_labels):
        return data
    share = tail_share(data.rows.labels, data.domain_rows)
    if share < _LONG_TAIL:
        return data
    return data.warned(
        "long tail",
        f"The label has a long tail: {TOP:.0%} of the rows hold {share:.0%} of its variance. A few "
        "rows seldom show such a tail, so the squared error may be far above its interval. Go by "
        "the absolute error, or fit the label's logarithm.",
    )


def _without_constant_sources(data: Dataset) -> Dataset:
    constant = constant_sources(data.rows.labels, data.domain_rows[1:])
    if not constant:
        return data
    return data.keeping(~np.isin(data.rows.domain, constant)).warned(
        "constant source", f"Left out {_sources(data, constant)}, whose label is constant."
    )


def _setting_the_units(data: Dataset) -> list[Array]:
    """Each domain's rows. A target of several sites has no one unit, so there it has none."""
    target, *sources = data.domain_rows
    return [target[:0] if data.many_targets else target, *sources]


def _rescale_labels(data: Dataset) -> Dataset:
    ordinary = ~np.isin(data.rows.position, data.wild_labels)
    rates = data.rows.rates
    target, *sources = (rates[rows[ordinary[rows]]] for rows in _setting_the_units(data))
    whose = "the target's"
    if not len(target) and len(known := list(filter(len, sources))) > 2:
        target = sorted(known, key=lambda labels: np.abs(labels).mean())[len(known) // 2]
        whose = "most others"
    factors = np.array([*(label_factor(theirs, target) for theirs in sources), 1.0])
    if (factors == 1).all():
        return data
    said = [
        f"The labels of {_sources(data, np.flatnonzero(factors == factor))} are on another scale "
        f"than {whose}, and were {undone(factor)}. Check their units."
        for factor in np.unique(factors[factors != 1])
    ]
    rows = replace(data.rows, labels=data.rows.labels / factors[data.rows.domain])
    return _with_first_few(replace(data, rows=rows), [Finding("units", one) for one in said])


def _rescale_features(data: Dataset) -> Dataset:
    target, *sources = _setting_the_units(data)
    whose = "the target's" if len(target) else "the largest source's"
    if not sources:
        return data
    target = target if len(target) else max(sources, key=len)
    factors = np.where(data.is_number, feature_factors(data.rows.inputs, target, sources), 1.0)
    if (factors == 1).all():
        return data
    # the user's own array, perhaps
    coded = data.rows.inputs.copy()
    said = []
    for rows, divisors in zip(sources, factors, strict=True):
        coded[rows] /= divisors
    for factor in np.unique(factors[factors != 1]):
        which, columns = map(np.unique, np.nonzero(factors == factor))
        said.append(
            f"In {_sources(data, which)}, the values of {data.name_columns(columns)} are on "
            f"another scale than {whose}, and were {undone(factor)}. Check their units."
        )
    data = replace(data, rows=data.rows.with_inputs(coded))
    return _with_first_few(data, [Finding("units", one) for one in said])


def _check_wild_cells(data: Dataset, wild: dict[int, Array]) -> Dataset:
    coded = data.rows.inputs
    said = []
    by_rows: dict[tuple[int, ...], list[int]] = {}
    for column, found in wild.items():
        by_rows.setdefault(tuple(found), []).append(column)
    for rows, columns in by_rows.items():
        own = [row for row in rows if data.rows.domain[row] == TARGET]
        first = (own or rows)[0]
        where = "the target" if own else _sources(data, [data.rows.domain[first]])
        done = "It was kept. If it is a mistake or marks a gap, "
        value = coded[first, columns[0]]
        if not own:  # new target rows may have the same code, so the model must see it as they will
            coded = coded.copy() if coded is data.rows.inputs else coded
            coded[np.ix_(rows, columns)] = np.nan
            done = "It was read as a gap. To say so yourself, "
        more = _and_more(len(rows) * len(columns), "cell")
        said.append(
            Finding(
                "wild cell",
                f"In {data.name_columns(columns)}, the value ",
                Cell(f"{value:g}"),
                f" ({data.name(first)}, {where}) is far from the others{more}. {done}",
                missing_codes.how_to_empty([value]),
                ".",
            )
        )
    return _with_first_few(replace(data, rows=data.rows.with_inputs(coded)), said)


def _without_copies(data: Dataset) -> Dataset:
    target, *sources = data.domain_rows
    if not (sources and len(target)):
        return data
    copies, originals = copies_in_sources(
        data.rows.inputs, data.rows.labels, data.is_number, target, sources
    )
    if not len(copies):
        return data
    return data.without_rows(copies).warned(
        "copies",
        f"Left out {_source_rows(data, copies)} for being a copy of a target row, which would "
        f"flatter the estimate ({data.name(copies[0])} copies {data.name(originals[0])}).",
    )


def _check_lone_classes(data: Dataset) -> Dataset:
    if (classes := data.outcome.classes) is None:
        return data
    lone = np.count_nonzero(np.bincount(data.rows.labels.astype(np.intp)) == 1)
    if lone < max(FEWEST_FOR_VERDICT, len(data.rows) / 2):
        return data
    return data.warned(
        "doubt",
        f"{lone:,} of the {len(classes):,} classes have one row each, which is too few to "
        "learn from, and a saved model names every class. If the label is a quantity, use "
        "regression; otherwise merge the rare classes.",
    )


def _check_target(data: Dataset) -> Dataset:
    target = data.domain_rows[0]
    if not data.columns:
        data = data.warned(
            "no column", "No column can be used, so only the labels were learned from."
        )
    if not len(target):
        return data
    labels = data.rows.labels[target]
    units = len(np.unique(data.rows.group[target]))
    has = f"The target has only {counted(units, 'row' if units == len(target) else 'group')}"
    if units < FEWEST_FOR_ESTIMATE:
        return data.warned(
            "few rows",
            f"{has}, so the model's error cannot be estimated. That takes {FEWEST_FOR_ESTIMATE}, "
            f"and a verdict takes {FEWEST_FOR_VERDICT}.",
        )
    if units < FEWEST_FOR_VERDICT:
        data = data.warned(
            "few rows",
            f"{has}, so the estimate is rough and may be too hopeful. A verdict takes "
            f"{FEWEST_FOR_VERDICT}.",
        )
    if np.ptp(labels) > 0:
        return data
    return data.warned("constant label", data.outcome.constant_label(labels[0]))


def _sources(data: Dataset, which: Collection[int]) -> str:
    return f"source{'s' * (len(which) > 1)} {listed(data.source_names[i] for i in which)}"


def _source_rows(data: Dataset, rows: Array) -> str:
    return f"{counted(len(rows), 'row')} of {_sources(data, np.unique(data.rows.domain[rows]))}"


def _and_more(count: int, noun: str) -> str:
    return f", like {counted(count - 1, f'more {noun}')}" if count > 1 else ""


def undone(factor: float) -> str:
    return f"divided by {factor:,g}" if factor > 1 else f"multiplied by {1 / factor:,.4g}"


def _with_first_few(data: Dataset, found: list[Finding]) -> Dataset:
    if (rest := len(found) - _MOST_OF_A_KIND) <= 1:
        return data.with_warnings(found)
    data = data.with_warnings(found[:_MOST_OF_A_KIND])
    return data.warned(found[0].kind, f"{rest:,} more cases like the last were handled alike.")
