"""Acts on the accidents that `lautum.checks` finds, and says what was done."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from lautum.data.detectors.copies import copies_in_sources
from lautum.data.detectors.repeats import near_repeat, repeated_rows
from lautum.data.detectors.scales import constant_sources, feature_factors, label_factor
from lautum.data.detectors.wild import wild_cells, wild_labels
from lautum.features.encoder import value_range
from lautum.support.arrays import Array
from lautum.support.errors import listed
from lautum.support.names import counted
from lautum.transfer.assess import FEWEST_FOR_ESTIMATE, FEWEST_FOR_VERDICT
from lautum.transfer.assessment import Assessment
from lautum.transfer.dataset import TARGET, Dataset
from lautum.transfer.text_columns import unshared_categories
from lautum.transfer.usable import unusable_columns, without_lone_levels

_MOST_OF_A_KIND = 3  # warnings
_GROUPS = "groups (--group)"


def screen(data: Dataset, keep_columns: Collection[str]) -> Dataset:
    """Mend what can be mended, and warn. The columns named are used whatever they look like."""
    given = len(data.rows)
    data = _without_shared_groups(data)
    if data.task.has_dispersion:
        data = _rescale_labels(_check_wild_labels(data))
    data = _rescale_features(_without_constant_sources(data))
    low, high = value_range(data.rows.coded)
    data, unusable = unusable_columns(data, low, high, keep_columns)
    data = _check_wild_cells(data, low, high, unusable).without_columns(unusable)
    data = _without_copies(data)
    if len(data.rows) < given:
        data = without_lone_levels(data, keep_columns)
    data = _check_repeats(data)
    return data.warned(
        *unshared_categories(data), *_classes_of_one_row(data), *_too_little_to_go_on(data)
    )


def with_doubts(assessment: Assessment, data: Dataset) -> Assessment:
    """Give no verdict when one label would decide it."""
    if not len(data.wild_labels):
        return assessment
    sources = assessment.sources.assign(effect="unclear")
    return replace(assessment, verdict="unclear", update_verdict="unclear", sources=sources)


def _without_shared_groups(data: Dataset) -> Dataset:
    if data.groups is None:
        return data
    shared = np.flatnonzero(~data.is_target & np.isin(data.groups, data.groups[data.is_target]))
    if not len(shared):
        return data
    return data.without_rows(shared).warned(
        f"Left out {_source_rows(data, shared)} for sharing a group with a target row, which would "
        f"flatter the estimate (the first is {data.name(shared[0])}). If each domain numbers its "
        "groups afresh, give them distinct names."
    )


def _check_wild_labels(data: Dataset) -> Dataset:
    labels, is_count = data.rows.labels, data.task.name == "count"
    own, *others = (
        rows[wild_labels(labels[rows], data.rows.log_exposure[rows] if is_count else None)]
        for rows in data.domain_rows
    )
    if len(own):
        data = replace(data, wild_labels=data.positions[own]).warned(
            f"The target's label in {data.name(own[0])}, {labels[own[0]]:g}, is far from all the "
            f"others{_and_more(len(own), 'label')}. It was kept and dominates the estimated error, "
            "so there is no verdict. If it is a mistake or a code for a gap, correct or remove it."
        )
    if not sum(map(len, others)):
        return data
    wild = np.sort(np.concatenate(others))
    return data.without_rows(wild).warned(
        f"Left out {_source_rows(data, wild)} for a label far from all the others (the first is "
        f"{data.name(wild[0])}, with {labels[wild[0]]:g})."
    )


def _without_constant_sources(data: Dataset) -> Dataset:
    constant = constant_sources(data.rows.labels, data.domain_rows[1:])
    if not constant:
        return data
    return data.keeping(~np.isin(data.domain, constant)).warned(
        f"Left out {_sources(data, constant)}, whose label is constant."
    )


def _rescale_labels(data: Dataset) -> Dataset:
    target, *sources = data.domain_rows
    rates = data.rows.labels / np.exp(data.rows.log_exposure)
    ordinary = rates[target[~np.isin(data.positions[target], data.wild_labels)]]
    factors = np.array([*(label_factor(rates[rows], ordinary) for rows in sources), 1.0])
    if (factors == 1).all():
        return data
    said = [
        f"The labels of {_sources(data, np.flatnonzero(factors == factor))} are on another scale "
        f"than the target's, and were {undone(factor)}. Check their units."
        for factor in np.unique(factors[factors != 1])
    ]
    rows = replace(data.rows, labels=data.rows.labels / factors[data.domain])
    return replace(data, rows=rows).warned(*_first_few(said))


def _rescale_features(data: Dataset) -> Dataset:
    target, *sources = data.domain_rows
    if not sources:
        return data
    factors = np.where(data.is_number, feature_factors(data.rows.coded, target, sources), 1.0)
    if (factors == 1).all():
        return data
    coded, said = data.rows.coded.copy(), []  # the user's own array, perhaps
    for rows, divisors in zip(sources, factors, strict=True):
        coded[rows] /= divisors
    for factor in np.unique(factors[factors != 1]):
        which, columns = map(np.unique, np.nonzero(factors == factor))
        said.append(
            f"In {_sources(data, which)}, the values of {data.name_columns(columns)} are on "
            f"another scale than the target's, and were {undone(factor)}. Check their units."
        )
    return replace(data, rows=replace(data.rows, coded=coded)).warned(*_first_few(said))


def _check_wild_cells(data: Dataset, low: Array, high: Array, unused: Collection[int]) -> Dataset:
    coded, said = data.rows.coded, []
    wanted = data.is_number & ~np.isin(np.arange(len(data.columns)), list(unused))
    by_rows: dict[tuple[int, ...], list[int]] = {}
    for column, found in wild_cells(coded, wanted, low, high, data.domain_rows).items():
        by_rows.setdefault(tuple(found), []).append(column)
    for rows, columns in by_rows.items():
        own = [row for row in rows if data.domain[row] == TARGET]
        first = (own or rows)[0]
        where = "the target" if own else _sources(data, [data.domain[first]])
        finding = (
            f"In {data.name_columns(columns)}, the value {coded[first, columns[0]]:g} "
            f"({data.name(first)}, {where}) is far from the others"
            f"{_and_more(len(rows) * len(columns), 'cell')}."
        )
        if own:  # new rows may have the same code, so the model must see it as they will
            said.append(f"{finding} It was kept. If it is a mistake or marks a gap, empty it.")
        else:
            coded = coded.copy() if coded is data.rows.coded else coded
            coded[np.ix_(rows, columns)] = np.nan
            said.append(f"{finding} It was read as a gap.")
    return replace(data, rows=replace(data.rows, coded=coded)).warned(*_first_few(said))


def _without_copies(data: Dataset) -> Dataset:
    target, *sources = data.domain_rows
    if not sources:
        return data
    copies, originals = copies_in_sources(
        data.rows.coded, data.rows.labels, data.is_number, target, sources
    )
    if not len(copies):
        return data
    return data.without_rows(copies).warned(
        f"Left out {_source_rows(data, copies)} for being a copy of a target row, which would "
        f"flatter the estimate ({data.name(copies[0])} copies {data.name(originals[0])})."
    )


def _check_repeats(data: Dataset) -> Dataset:
    if data.groups is not None:
        return data
    target, labels = data.domain_rows[0], data.rows.labels
    coded = data.rows.coded[target]
    if (first := repeated_rows(coded)) is not None:
        repeats, originals = np.array([target, target[first]])[:, target[first] != target]
        found = (
            f"{len(repeats):,} of the target's {len(target):,} rows repeat an earlier row "
            f"({data.name(repeats[0])} repeats {data.name(originals[0])})"
        )
        if (labels[repeats] == labels[originals]).all():
            groups = np.arange(len(labels))
            groups[repeats] = originals
            return replace(data, groups=groups).warned(
                f"{found}. Each set of repeats was treated as one group. To say yourself which "
                f"rows belong together, use {_GROUPS}."
            )
        found += ", labels aside"
    elif pair := near_repeat(coded, data.is_number):
        later, earlier = (data.name(target[row]) for row in pair)
        found = f"Most target rows all but repeat another ({later} repeats {earlier})"
    else:
        return data
    return data.warned(
        f"{found}. They were treated as independent, so the estimate may be far too hopeful. If "
        f"rows belong together, as one patient's do, mark them with {_GROUPS}."
    )


def _classes_of_one_row(data: Dataset) -> list[str]:
    if data.classes is None:
        return []
    lone = np.count_nonzero(np.bincount(data.rows.labels.astype(np.intp)) == 1)
    if lone < max(FEWEST_FOR_VERDICT, len(data.rows) / 2):
        return []
    return [
        f"{lone:,} of the {len(data.classes):,} classes have one row each, which is too few to "
        "learn from, and a saved model names every class. If the label is a quantity, use "
        "regression; otherwise merge the rare classes."
    ]


def _too_little_to_go_on(data: Dataset) -> list[str]:
    target = data.domain_rows[0]
    said = [] if data.columns else ["No column can be used, so only the labels were learned from."]
    units = len(target) if data.groups is None else len(np.unique(data.groups[target]))
    has = f"The target has only {counted(units, 'row' if units == len(target) else 'group')}"
    if units < FEWEST_FOR_ESTIMATE:
        return [
            *said,
            f"{has}, so the model's error cannot be estimated. That takes {FEWEST_FOR_ESTIMATE}, "
            f"and a verdict takes {FEWEST_FOR_VERDICT}.",
        ]
    if units < FEWEST_FOR_VERDICT:
        said.append(
            f"{has}, so the estimate is rough and may be too hopeful. A verdict takes "
            f"{FEWEST_FOR_VERDICT}."
        )
    label = data.rows.labels[target[0]]
    if (data.rows.labels[target] != label).any():
        return said
    widened = "There is no verdict, and the intervals were widened to allow for unseen"
    if data.classes is not None:
        name = str(data.classes[int(label)])
        return [*said, f"The target has only one class, {name!r}. {widened} classes."]
    if data.task.name == "regression":
        return [*said, f"The target's label is constant, {label:g}, so no error is estimated."]
    ending = f"{widened} events." if label == 0 else "There is no verdict."
    return [*said, f"Every count in the target is {label:g}. {ending}"]


def _sources(data: Dataset, which: Collection[int]) -> str:
    return f"source{'s' * (len(which) > 1)} {listed(data.source_names[i] for i in which)}"


def _source_rows(data: Dataset, rows: Array) -> str:
    return f"{counted(len(rows), 'row')} of {_sources(data, np.unique(data.domain[rows]))}"


def _and_more(count: int, noun: str) -> str:
    return f", like {counted(count - 1, f'more {noun}')}" if count > 1 else ""


def undone(factor: float) -> str:
    return f"divided by {factor:,g}" if factor > 1 else f"multiplied by {1 / factor:,.4g}"


def _first_few(warnings: list[str]) -> list[str]:
    if len(warnings) <= _MOST_OF_A_KIND + 1:
        return warnings
    rest = len(warnings) - _MOST_OF_A_KIND
    return [*warnings[:_MOST_OF_A_KIND], f"{rest:,} more cases like the last were handled alike."]
