"""Columns that make the estimated error optimistic: leaks, and dates along which labels drift."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from lautum.data.dataset import Dataset
from lautum.data.detectors.drift import FEWEST_DATES
from lautum.data.detectors.sampling import some
from lautum.data.label_checks import checks_for
from lautum.features.columns import Column
from lautum.features.derived import TargetEncoding
from lautum.features.encoder import fit_encoder
from lautum.features.terms import ABSENT
from lautum.support.arrays import Array
from lautum.support.errors import listed

_TARGET_DRIFT_BY_CHANCE = 0.005
_SOURCE_DRIFT_BY_CHANCE = 0.001  # a source has the rows for a stricter test
_DRIFT_ROWS = 500


def check_optimistic_bias(data: Dataset, kept: Collection[str]) -> Dataset:
    """Return the data with warnings of leaks and drift, in the target and the largest source."""
    if not (sites := _checked_sites(data)):
        return data
    leaks = checks_for(data.outcome).leaks(data.rows, data.columns, sites, kept)
    return _check_drift(data.with_warnings(leaks), sites)


def check_encoded_leaks(data: Dataset) -> Dataset:
    """Return the data with a warning of each text or identifier whose effects leak the label.

    Their codes could not show it. A column that the user keeps is in no such doubt.
    """
    encoded: dict[int, list[int]] = {}
    for place, maker in data.derived_by.items():
        if isinstance(maker, TargetEncoding) and maker.of in ("level", "words"):
            encoded.setdefault(maker.place, []).append(place)
    encoded.pop(ABSENT, None)
    if not (encoded and (sites := _checked_sites(data))):
        return data
    warned = " ".join(one.text() for one in data.warnings if one.kind == "leak")
    for place, own in sorted(encoded.items()):
        name = data.columns[place].name
        if repr(name) not in warned:
            rows = data.rows.with_inputs(data.rows.inputs[:, own])
            columns = [Column(name, "number")] * len(own)
            found = checks_for(data.outcome).leaks(rows, columns, sites, data.kept)
            data = data.with_warnings(list(found)[:1])
    return data


def _checked_sites(data: Dataset) -> list[Array]:
    """Return independent rows of the target and of the largest source, where they have any."""
    target, *sources = data.domain_rows
    sites = filter(len, [target, *sorted(sources, key=len)[-1:]])
    return [_one_of_each(rows, data.rows.group) for rows in sites]


def source_leaks(data: Dataset) -> set[str]:
    """Return the names of the largest source's leaking columns, if the fit warned of any leak."""
    if not any(finding.kind == "leak" for finding in data.warnings):
        return set()
    rows = _one_of_each(sorted(data.domain_rows[1:], key=len)[-1], data.rows.group)
    places = checks_for(data.outcome).leak_positions(data.rows, data.columns, [rows])
    return {data.columns[i].name for i in places}


def _one_of_each(rows: Array, groups: Array) -> Array:
    """Return one random row of each group, since correlated rows could mimic a leak or a drift."""
    rows = np.random.default_rng(0).permutation(some(rows, 5000))
    return np.sort(rows[np.unique(groups[rows], return_index=True)[1]])


def _check_drift(data: Dataset, sites: Sequence[Array]) -> Dataset:
    """Return the data, with a warning and `drifting` set if the label trends with a date."""
    dates = [i for i, column in enumerate(data.columns) if column.kind == "date"]
    drifting: dict[str, str] = {}
    for rows in sites:
        if not dates or len(rows) < FEWEST_DATES:
            continue
        site = data.rows.take(some(rows, _DRIFT_ROWS))
        domain = data.rows.domain[rows[0]]
        in_target = data.is_target[rows[0]]
        alpha = _TARGET_DRIFT_BY_CHANCE if in_target else _SOURCE_DRIFT_BY_CHANCE
        where = "the target" if in_target else f"source {data.source_names[domain]!r}"
        encoder = fit_encoder(site.inputs, data.columns)
        others = encoder.features(site.inputs)[:, ~np.isin(encoder.origins, dates)]
        for i in dates:
            p_value = checks_for(data.outcome).chance_of_drift(site.inputs[:, i], site, others)
            if p_value < alpha / len(dates):
                drifting.setdefault(data.columns[i].name, where)
    if not drifting:
        return data
    names = tuple(sorted(drifting))
    return replace(data, drifting=names).warned(
        "drift",
        f"The label drifts with the date in {listed(names)}, in "
        f"{' and '.join(sorted(set(drifting.values()), reverse=True))}, so later rows may have "
        "larger errors: fit with date= (--date) to get figures for them. Refit as new "
        "labels come.",
    )
