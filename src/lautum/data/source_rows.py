"""Source rows that are left out: they would bias the estimate, or teach nothing."""

import numpy as np

from lautum.data.dataset import Dataset
from lautum.data.detectors.copies import copies_in_sources
from lautum.data.detectors.scales import constant_sources
from lautum.data.phrases import counted_source_rows, named_sources


def without_shared_groups(data: Dataset) -> Dataset:
    """Return the data without the source rows that share a group with a target row."""
    if not data.grouped:
        return data
    groups = data.rows.group
    shared = np.flatnonzero(~data.is_target & np.isin(groups, groups[data.is_target]))
    if not len(shared):
        return data
    return data.without_rows(shared).warned(
        "shared group",
        f"Left out {counted_source_rows(data, shared)} for sharing a group with a target row, "
        f"which would make the estimate optimistic (the first is {data.name(shared[0])}). If "
        "they are other subjects, give them distinct names.",
    )


def without_constant_sources(data: Dataset) -> Dataset:
    """Return the data without the sources whose label is constant beyond chance."""
    constant = constant_sources(data.rows.labels, data.domain_rows[1:])
    if not constant:
        return data
    return data.keeping(~np.isin(data.rows.domain, constant)).warned(
        "constant source", f"Left out {named_sources(data, constant)}, whose label is constant."
    )


def without_copies(data: Dataset) -> Dataset:
    """Return the data without the source rows that are copies of target rows."""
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
        f"Left out {counted_source_rows(data, copies)} for being a copy of a target row, "
        f"which would make the estimate optimistic ({data.name(copies[0])} copies "
        f"{data.name(originals[0])}).",
    )
