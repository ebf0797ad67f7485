"""Columns that say whose row it is, as a patient's number does, and are no category.

More rows bring more patients, but the same towns. So an identifier's values have a few rows each at
any site. A subject belongs to one site, whereas a product or a lecturer recurs across sites.
"""

import re
from typing import Literal

import numpy as np
from scipy.special import fdtrc, ndtri
from scipy.stats import rankdata

from lautum.features.categories import FEWEST_ROWS_OF_A_CATEGORY
from lautum.support.arrays import Array

# Of subjects; of things or people that recur across sites; or of either, for all that one can tell.
Identifies = Literal["subjects", "recurring", "either"]

_SUFFIX = r"( ?(id|identifier|uuid|guid|no|nr|num|number|code|key|name|ref))?"
_PERSON = re.compile(
    r"(patient|pat|subject|subj|usubj|participant|person|individual|respondent|customer|client"
    rf"|user|member|student|employee|household|account|donor|animal|pid|mrn){_SUFFIX}"
    r"|(full |last |family |sur)name|e ?mail( address)?"
)
_ANY_ID = re.compile(r"(.* )?(id|identifier|uuid|guid)|id .*|name")
_NO_SUBJECT = re.compile(
    r"\b(ward|town|city|village|district|county|region|state|country|zip|postcode|department"
    r"|neighbou?rhood|type|category|age|year|month|week|day|hour|product|item|sku|brand|model)\b"
)
_FEWEST_VALUES = 5
_FEW_VALUES = 12  # so few, with many rows each, are options such as a school's subjects
_MOST_ROWS_EACH = 25
_FEWEST_RECURRING = 20  # values; fewer are codes for options, such as a type of admission
_MOST_SHARED = 0.15  # of the rows, as a few patients move between sites


def is_named_as_identifier(name: str) -> bool:
    return bool(_PERSON.fullmatch(_words(name)) or _ANY_ID.fullmatch(_words(name)))


def is_named_for_people(name: str) -> bool:
    return _PERSON.fullmatch(_words(name)) is not None


def identifies(
    name: str, values: Array, sites: Array, labels: Array, *, is_text: bool
) -> Identifies | None:
    """Return what a column identifies, or None if it is an ordinary one.

    `values` are its numbers, or codes for its texts, with none missing. `sites` count from 0.
    """
    distinct, which = np.unique_inverse(values)
    if len(distinct) < _FEWEST_VALUES:
        return None
    held = np.unique(which * (sites.max() + 1) + sites)  # each value once for each site
    held_value, held_site = np.divmod(held, sites.max() + 1)
    site_values = np.bincount(held_site)
    rows_each = np.bincount(sites) / np.maximum(site_values, 1)
    several_sites = np.count_nonzero(site_values) > 1
    shared = np.bincount(held_value) > 1
    large = site_values >= _FEWEST_VALUES
    # A small site's values may all recur, and yet be few among a large site's.
    recurs = (np.bincount(held_site, shared[held_value]) > site_values / 2)[large].any()
    private = several_sites and shared[which].mean() <= _MOST_SHARED and not recurs

    if is_named_for_people(name):
        if len(distinct) == len(values):
            return None
        if not private and len(distinct) <= _FEW_VALUES and rows_each.max() > _MOST_ROWS_EACH:
            return None
        return "recurring" if several_sites and not private else "subjects"
    if _NO_SUBJECT.search(_words(name)) or not large.any() or len(distinct) < 2 * _FEWEST_VALUES:
        return None
    few_rows_each = 1.25 <= rows_each[large].max() <= _MOST_ROWS_EACH
    if is_named_as_identifier(name):
        if several_sites and not private:
            return "recurring" if len(distinct) >= _FEWEST_RECURRING else None
        return "subjects" if few_rows_each else None
    if not few_rows_each or (several_sites and not private):
        return None
    if private and is_text:
        return "subjects"
    if (private or is_text) and _share_labels(which, sites, labels):
        # With too few rows each to be categories, the values could serve only as groups.
        return "subjects" if private or rows_each.max() < FEWEST_ROWS_OF_A_CATEGORY else "either"
    changes = np.count_nonzero(np.diff(values))
    stand_together = changes < len(distinct) + 0.1 * (len(values) - len(distinct))
    return "either" if is_text and stand_together else None


def numbered_afresh(numbers: Array, sites: Array, table: Array, labels: Array) -> bool:
    """Return whether each site numbers its own subjects, so that a shared number is chance.

    Such numbers run without large breaks, and the rows that share one at two sites are no more
    alike than any others, in the labels or in any column of `table`.
    """
    distinct = np.unique(numbers)
    pairs, pair = np.unique([numbers, sites], axis=1, return_inverse=True)
    pair = pair.ravel()
    same = np.flatnonzero(pairs[0, 1:] == pairs[0, :-1])  # one number at two sites, side by side
    sizes = np.unique_counts(pairs[1])[1]
    in_a_run = len(distinct) >= (np.ptp(distinct) + 1) / 4
    if not in_a_run or len(same) < max(_FEWEST_VALUES, sizes.min() / 2):
        return False

    def agreement(values: Array) -> float:
        """Return Fisher's z for the correlation of one number's mean ranks at two sites."""
        ranks = rankdata(np.nan_to_num(values, nan=np.inf))
        means = np.bincount(pair, ranks) / np.bincount(pair)
        for own in (pairs[1] == site for site in np.unique(pairs[1])):
            # Numbers follow the calendar at every site, and so does much else.
            trend = np.column_stack([np.ones(own.sum()), pairs[0, own] - pairs[0, own].mean()])
            means[own] -= trend @ np.linalg.lstsq(trend, means[own])[0]
        one = means[same]
        other = means[same + 1]
        if min(one.std(), other.std()) < 1e-6:
            return 0.0
        correlation = np.clip(np.corrcoef(one, other)[0, 1], -0.999999, 0.999999)
        return float(np.arctanh(correlation) * np.sqrt(len(same) - 4))

    by_chance = -ndtri(0.005 / max(table.shape[1], 1))
    return agreement(labels) < -ndtri(0.01) and all(agreement(one) < by_chance for one in table.T)


def _words(name: str) -> str:
    """Return a name's words in lower case, as "patient id" for `PatientID`."""
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)).lower()


def _share_labels(which: Array, sites: Array, labels: Array) -> bool:
    """Return whether labels differ more between neighbouring values than within one.

    A smooth effect of a number would not do that, and nor would sites that differ.
    """
    known = ~np.isnan(labels)
    which = np.unique_inverse(which[known])[1]
    sites = sites[known]
    sizes = np.bincount(which)
    free = len(which) - len(sizes)
    if len(sizes) < _FEWEST_VALUES or not free:
        return False
    ranks = rankdata(labels[known])
    ranks -= (np.bincount(sites, ranks) / np.maximum(np.bincount(sites), 1))[sites]
    means = np.bincount(which, ranks) / sizes
    within = ((ranks - means[which]) ** 2).sum() / free
    between = (np.diff(means) ** 2 / (1 / sizes[1:] + 1 / sizes[:-1])).mean()
    return bool(fdtrc(2 * len(sizes) / 3, free, between / (within + 1e-12)) < 0.005)
