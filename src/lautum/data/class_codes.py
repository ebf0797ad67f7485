"""Classes that may be spurious: another site's code for a class, or a marker for no label."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lautum.data.dataset import FEWEST_FOR_VERDICT, Dataset
from lautum.data.detectors.classes import recoded_sites, unrelated_sites
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed
from lautum.support.names import key_among

_MASK = -1.0  # skada's and scikit-learn's mark for an unlabelled row


class Summarized(NamedTuple):
    """What a source without rows tells of its classes."""

    name: str
    classes: Sequence[str]
    rows: int
    unnamed: int  # the most rows that a class may have there and not be named


def check_class_codes(
    data: Dataset, classes: list[str], summarized: Sequence[Summarized]
) -> Dataset:
    """Return the data, with a warning if sites seem to code their classes differently."""
    labels = data.rows.labels.astype(np.intp)
    key_of = key_among(classes)
    keys = list(map(key_of, classes))
    names = [*data.source_names, *(site.name for site in summarized)]
    rows = [np.bincount(labels[rows], minlength=len(keys)) for rows in data.domain_rows]
    for site in summarized:
        named = set(map(key_of, site.classes))
        rows.append(np.array([key in named for key in keys]) * -(-site.rows // len(named)))
    counts = np.array(rows)
    if _MASK in keys and _is_a_mask(counts, mask := keys.index(_MASK)):
        data = replace(data, labels_in_doubt=True).warned(
            "masked labels",
            f"{counts[0, mask]:,} of the target's {counts[0].sum():,} rows have the label -1, "
            "which was learned as a class, so there is no verdict. If it marks an unlabelled row, "
            "make it NaN or None (--missing -1). If it is a class, write it as every site does.",
        )
        counts[:, mask] = 0

    def contrast(one: int, others: list[int]) -> str:
        """Return a sentence that lists the classes of site `one` and of the first of `others`."""
        theirs, ours = (listed(np.compress(counts[i], classes)) for i in (others[0], one))
        label = "The label" + (f" {data.label!r}" if data.label else "")
        where = f"source {names[one - 1]!r}" if one else "the target"
        alike = [names[i - 1] for i in others[1:]]
        return (
            f"{label} has the classes {theirs} in source {names[others[0] - 1]!r}, and {ours} in "
            f"{where}." + (f" It differs in {listed(alike)} too." if alike else "")
        )

    if unrelated := unrelated_sites(counts):
        raise InputError(
            f"{contrast(0, unrelated)} With no class in common, nothing can be borrowed. Write "
            "the labels alike at every site, or leave that source out."
        )
    unnamed = np.array([0] * len(data.domain_rows) + [site.unnamed for site in summarized])
    one, others = recoded_sites(counts, unnamed)
    if not others:
        return data
    return replace(data, labels_in_doubt=True).warned(
        "class codes",
        f"{contrast(one, others)} They were fitted as {len(classes)} classes, and there is no "
        "verdict. If the sites code the same classes differently, write them alike.",
    )


def _is_a_mask(counts: Array, mask: int) -> bool:
    """Return whether the class -1, at position `mask`, seems to mark unlabelled target rows.

    `counts` is (sites, classes), the target first. With two classes, -1 is taken for a class.
    """
    own = counts[0]
    theirs = counts[1:].sum(axis=0)
    if len(own) < 3 or not own[mask]:
        return False
    if theirs.any() and not theirs[mask]:
        return True
    return bool(own[mask] > own.sum() / 2 and theirs[mask] <= theirs.sum() / 20)


def check_lone_classes(data: Dataset, classes: Array) -> Dataset:
    """Return the data, with a warning if most classes have a single row."""
    lone = np.count_nonzero(np.bincount(data.rows.labels.astype(np.intp)) == 1)
    if lone < max(FEWEST_FOR_VERDICT, len(data.rows) / 2):
        return data
    return data.warned(
        "doubt",
        f"{lone:,} of the {len(classes):,} classes have one row each, which is too few to "
        "learn from, and a saved model names every class. If the label is a quantity, use "
        "regression; otherwise merge the rare classes.",
    )
