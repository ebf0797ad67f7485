"""Sites that write the same classes differently. `counts` is (sites, classes), the target first."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtr

from lautum.support.arrays import Array

_ROWS_OF_A_CLASS = 5
_BY_CHANCE = 0.01


def unrelated_sites(counts: Array) -> list[int]:
    """Return the sites that share no class with the target, even by way of other sites."""
    has = counts > 0
    _, family = connected_components(has.astype(float) @ has.T)
    return [
        site
        for site in np.flatnonzero(family != family[0]).tolist()
        if min(has[0].sum(), has[site].sum()) >= 2
        and counts[[0, site]].sum() >= _ROWS_OF_A_CLASS * has[[0, site]].sum()
    ]


def recoded_sites(counts: Array, unnamed: Array) -> tuple[int, list[int]]:
    """Return a site, and the sites that seem to have another class in place of one of its own.

    Each lacks a class of the other's, beyond chance, and no site has both of those classes. A site
    that merely lacks a class does not count. `unnamed` is the most rows that a class may have at
    each site without being named there.
    """
    has = counts > 0
    sizes = counts.sum(axis=1)
    never_meet = has.T.astype(float) @ has == 0
    alpha = _BY_CHANCE / max(counts.shape[1] / 10, 1) ** 2

    def chance_of_lacking(site: int, other: int) -> Array:
        """Return, for each class that only `other` has, the chance that `site` shows none.

        It is infinite for the other classes.
        """
        share = sizes[site] / (sizes[site] + sizes[other])
        chance = bdtr(unnamed[site], counts[other] + unnamed[site], share)
        return np.where(has[other] & ~has[site], chance, np.inf) + 1e-100

    def recoded(one: int) -> list[int]:
        """Return the sites that seem to write a class otherwise than site `one` does."""
        return [
            site
            for site in np.flatnonzero((has & ~has[one]).any(axis=1)).tolist()
            if (has[one] & ~has[site]).any()
            and (
                np.outer(chance_of_lacking(one, site), chance_of_lacking(site, one))[never_meet]
                < alpha
            ).any()
        ]

    if found := recoded(0):
        return 0, found
    largest = int(sizes.argmax())  # a target of one class, or of none, may agree with both codings
    found = recoded(largest) if has[0].sum() <= 1 else []
    return largest, found
