"""Columns that say whose row it is, as a patient's number does, and are no category.

More rows bring more patients, but the same towns. So an identifier's values have a few rows each at
any site. A subject belongs to one site, whereas a product or a lecturer recurs across sites.
"""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import fdtrc, ndtri
from scipy.stats import rankdata

from lautum.features.categories import FEWEST_ROWS_OF_A_CATEGORY
from lautum.support.arrays import Array

# Of subjects; of things or people that recur across sites; or of either, for all that one can tell.
Identifies = Literal["subjects", "recurring", "either"]

_SUFFIX = r"( ?(id|identifier|uuid|guid|no|nr|num|number|code|key|name|ref))"
_STUDIED = r"(patient|pat|subj|usubj|participant|respondent)"
# Names that nothing but a subject's identifier has.
_SUBJECT = re.compile(
    rf"({_STUDIED}|pt){_SUFFIX}|subject ?id|(pid|mrn){_SUFFIX}?|e ?mail( address)?"
    r"|(nhs|medical record) ?(no|number)|(first|given|full|last|family|sur|fore) ?name"
)
# Names that an ordinary category may have too, as an animal's kind or a school's subjects do.
_ROLE = re.compile(
    rf"({_STUDIED}|subject|person|individual|customer|client|user|member|student|employee"
    rf"|resident|child|household|account|donor|animal)(?P<suffix>{_SUFFIX})?"
)
_ANY_ID = re.compile(r"(.* )?(id|identifier|uuid|guid)|id .*|name")
_NO_SUBJECT = re.compile(
    r"\b(ward|town|city|village|district|county|region|state|country|zip|postcode|department"
    r"|neighbou?rhood|type|category|age|year|month|week|day|hour|product|item|sku|brand|model"
    r"|store|shop|branch|species|diagnosis|icd|drug)\b"
)
_SERIAL_OR_FULL_NAME = re.compile(r".*\d{3}.*|[A-Z]\w+,? [A-Z]\w*\.?")
_FEWEST_SUBJECTS = 3
_FEWEST_VALUES = 5
_FEW_VALUES = 12  # so few may be options, such as a school's subjects
FEW_ROWS_EACH = 10
_MOST_ROWS_EACH = 25
_FEWEST_RECURRING = 20  # values; fewer are codes for options, such as a type of admission
_MOST_SHARED = 0.15  # of the rows, as a few patients move between sites


class _Spread(NamedTuple):
    """How a column's values are spread over the rows and the sites."""

    values: int
    rows_each: float  # at the site where that is most, among those with several values
    several_sites: bool
    shared: float  # the share of the rows whose value is at more than one site
    recurs: bool  # whether most of some site's values are at another site too

    @property
    def private(self) -> bool:
        """Whether there are several sites, and each has its own values."""
        return self.several_sites and self.shared <= _MOST_SHARED and not self.recurs


def is_named_as_identifier(name: str) -> bool:
    return is_named_for_people(name) or _ANY_ID.fullmatch(_words(name)) is not None


def is_named_for_people(name: str) -> bool:
    return is_named_for_subjects(name) or _ROLE.fullmatch(_words(name)) is not None


def is_named_for_subjects(name: str) -> bool:
    return _SUBJECT.fullmatch(_words(name)) is not None


def identifies(
    name: str, values: Array, sites: Array, labels: Array, texts: Sequence[str]
) -> Identifies | None:
    """Return what a column identifies, or None if it is an ordinary one.

    `values` are its numbers, or codes for its distinct `texts`, with none missing. `sites` count
    from 0.
    """
    distinct, which = np.unique_inverse(values)
    if not _FEWEST_SUBJECTS <= len(distinct) < len(values):
        return None
    spread = _spread(which, sites)
    if is_named_for_subjects(name):
        return "either" if spread.recurs or spread.shared > 0.5 else "subjects"
    if role := _ROLE.fullmatch(_words(name)):
        return _by_role(spread, texts, has_suffix=bool(role["suffix"]))
    if _NO_SUBJECT.search(_words(name)):
        return None
    if _ANY_ID.fullmatch(_words(name)):
        return _by_any_id(spread, names=texts if _words(name) == "name" else ())
    if spread.values < 2 * _FEWEST_VALUES or not 1.25 <= spread.rows_each <= _MOST_ROWS_EACH:
        return None
    if spread.several_sites:
        found = spread.private and (texts or _share_labels(which, sites, labels))
        return "subjects" if found else None
    if not texts:
        return None
    if spread.rows_each < FEWEST_ROWS_OF_A_CATEGORY:  # too few for categories, but fit for groups
        return "subjects" if _share_labels(which, sites, labels) else None
    if not _look_like_identifiers(texts):
        return None
    return "either" if _share_labels(which, sites, labels) else "recurring"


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


def _spread(which: Array, sites: Array) -> _Spread:
    """Return how the values, which are numbered from 0, are spread over the rows and sites."""
    held = np.unique(which * (sites.max() + 1) + sites)  # each value once for each site
    held_value, held_site = np.divmod(held, sites.max() + 1)
    site_values = np.bincount(held_site)
    rows_each = np.bincount(sites) / np.maximum(site_values, 1)
    shared = np.bincount(held_value) > 1
    large = site_values >= min(_FEWEST_VALUES, site_values.max())
    # A small site's values may all recur, and yet be few among a large site's.
    recurs = np.bincount(held_site, shared[held_value]) > site_values / 2
    return _Spread(
        values=len(shared),
        rows_each=float(rows_each[large].max()),
        several_sites=bool(np.count_nonzero(site_values) > 1),
        shared=float(shared[which].mean()),
        recurs=bool(recurs[large].any()),
    )


def _by_role(spread: _Spread, texts: Sequence[str], *, has_suffix: bool) -> Identifies | None:
    """Return what a column identifies that is named for a role, as `customer` or `animal` is."""
    serial = _look_like_identifiers(texts)
    many = spread.values > _FEW_VALUES
    if spread.values < _FEWEST_VALUES and not serial:
        return None
    if spread.recurs or spread.shared > 0.5:
        few_rows = not texts and spread.rows_each <= _MOST_ROWS_EACH
        return "recurring" if has_suffix or serial or many or few_rows else None
    if spread.several_sites or serial or many:
        return "subjects"
    if has_suffix or not texts:
        if spread.rows_each <= _MOST_ROWS_EACH:
            return "subjects"
        return "either" if has_suffix else None
    return "either" if all(re.search(r"\d", text) for text in texts) else None


def _by_any_id(spread: _Spread, names: Sequence[str]) -> Identifies | None:
    """Return what a column identifies whose name ends in `id`, or is `name` and holds `names`."""
    if spread.several_sites and not spread.private:
        return "recurring" if spread.values >= _FEWEST_RECURRING else None
    if spread.rows_each < 1.25:
        return None
    if spread.rows_each <= _MOST_ROWS_EACH and _look_like_identifiers(names):
        return "subjects"
    if spread.values < 2 * _FEWEST_VALUES or spread.rows_each > _MOST_ROWS_EACH:
        return "either" if len(names) > _FEW_VALUES or _look_like_identifiers(names) else None
    return "subjects" if spread.private or spread.rows_each < FEW_ROWS_EACH else "either"


def _look_like_identifiers(texts: Sequence[str]) -> bool:
    """Return whether nearly all the texts hold a serial number or are a person's full name."""
    found = [_SERIAL_OR_FULL_NAME.fullmatch(text) is not None for text in texts]
    return bool(found and np.mean(found) >= 0.8)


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
    degrees = len(which) - len(sizes)
    if len(sizes) < _FEWEST_VALUES or not degrees:
        return False
    ranks = rankdata(labels[known])
    ranks -= (np.bincount(sites, ranks) / np.maximum(np.bincount(sites), 1))[sites]
    means = np.bincount(which, ranks) / sizes
    within = ((ranks - means[which]) ** 2).sum() / degrees
    between = (np.diff(means) ** 2 / (1 / sizes[1:] + 1 / sizes[:-1])).mean()
    return bool(fdtrc(2 * len(sizes) / 3, degrees, between / (within + 1e-12)) < 0.005)
