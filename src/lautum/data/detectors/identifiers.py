"""Columns that say whose row it is, as a patient's number does, and are no category.

More rows bring more patients, but the same towns. So an identifier's values have a few rows each at
any site, and either belong to one site or stand together in the table.
"""

import re

import numpy as np
from scipy.special import fdtrc
from scipy.stats import rankdata

from lautum.support.arrays import Array

_SUFFIX = r"(id|identifier|uuid|guid|no|nr|num|number|code|key|name|ref)"
_SOMEBODY = re.compile(
    r"(patient|subject|participant|person|individual|respondent|customer|client|user|member"
    rf"|student|employee|household|account|donor|animal|pid|mrn) ?{_SUFFIX}?"
)
_ANY_ID = re.compile(r"(.* )?(id|identifier|uuid|guid)|id .*")
_NOBODY = re.compile(
    r"\b(ward|town|city|village|district|county|region|state|country|zip|postcode|department"
    r"|type|category|age|year|month|week|day|hour)\b"
)
_FEWEST_VALUES = 5
_MOST_ROWS_EACH = 25


def repeats_often(own: Array) -> bool:
    """Whether the target's values are several, and a fifth of its rows repeat one."""
    own = own[~np.isnan(own)]
    return _FEWEST_VALUES <= len(np.unique(own)) <= 0.8 * len(own)


def is_identifier(name: str, own: Array, theirs: Array, labels: Array, is_text: bool) -> bool:
    """`own` repeats often and has those labels. `theirs` is the column in the largest source."""
    words = " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)).lower()
    labels, own, theirs = labels[~np.isnan(own)], own[~np.isnan(own)], theirs[~np.isnan(theirs)]
    values, which = np.unique(own, return_inverse=True)
    others = np.unique(theirs)
    if _SOMEBODY.fullmatch(words):
        return True
    each, each_there = len(own) / len(values), len(theirs) / max(len(others), 1)
    if _NOBODY.search(words) or each > _MOST_ROWS_EACH or each_there > 2.5 * each:
        return False
    if len(values) + len(others) < 2 * _FEWEST_VALUES:
        return False
    private = len(others) > 0 and np.isin(values, others).mean() <= 0.1
    together = np.count_nonzero(np.diff(own)) < len(values) + 0.1 * (len(own) - len(values))
    if _ANY_ID.fullmatch(words) or (private and (is_text or together)):
        return True
    return bool((private or together) and _share_labels(which, rankdata(labels)))


def _share_labels(which: Array, labels: Array) -> bool:
    """Whether labels differ more between neighbouring values than within one: no smooth effect."""
    sizes = np.bincount(which)
    means, free = np.bincount(which, labels) / sizes, len(which) - len(sizes)
    within = ((labels - means[which]) ** 2).sum() / free
    between = (np.diff(means) ** 2 / (1 / sizes[1:] + 1 / sizes[:-1])).mean()
    return bool(fdtrc(2 * len(sizes) / 3, free, between / (within + 1e-12)) < 0.005)
