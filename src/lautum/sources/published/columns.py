"""What each column of a published table of coefficients holds, by its heading.

The headings are those of lifelines, statsmodels, R (with broom), Stata, and Lautum's own table.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

from lautum.support.names import fold

# Each role's headings as a pattern, in lower case and with only letters and digits.
_RATIOS = {
    "odds_ratio": "oddsratios?|a?or",
    "hazard_ratio": "haz(ard)?ratios?|a?hr",
    "rate_ratio": "(incidence)?rateratios?|irr|rr",
    "any_ratio": "exp(coef|b|beta|estimate)",
}
_OF = f"(coef|{'|'.join(_RATIOS.values())})?"
_CONFIDENCE = r"(\d\d)?(ci)?"
_ERROR = "(se|standarderrors?|stderr(or)?)"
_ROLES = {
    "term": "terms?|variables?|predictors?|covariates?|parameter",
    "estimate": "estimates?|coefficients?|coefs?|beta|params|log(hr|or|irr)",
    **_RATIOS,
    "robust_error": f"(robust|bootstrap|jackknife|linearized){_ERROR}",
    "error": f"{_ERROR}(coef)?|loghrse|bse",
    "lower": rf"{_OF}(conf|{_CONFIDENCE})low(er)?{_CONFIDENCE}|\d\dconf",
    "upper": f"{_OF}(conf|{_CONFIDENCE})(high|upper){_CONFIDENCE}|interval",
    "interval": r"(\d\d)?(ci|conf(idence)?interval)(\d\d)?",
    "statistic": "[zt](value|stat|statistic)?|statistic",
    "fill": "ifmissing",
    "class": "class",
    "null_value": "cmpto",
    # These add nothing to the others.
    "redundant": "p|pval(ues?)?|pr?[zt]|log2p|atleast|atmost|rule",
}
RATIO_ROLES = tuple(_RATIOS)
_QUANTILE = re.compile(r"\[?(0?\.\d+)\]?|(\d\d?(?:\.\d+)?) ?%")  # "[0.025", or "97.5 %"
_UNNAMED = re.compile(r"(unnamed: ?\d+|column_\d+|\.\.\.\d+)?")


def roles_of(headings: Iterable[str]) -> defaultdict[str, list[str]]:
    """Return the headings that have each role, in order. The rest are "unnamed" or "unknown"."""
    roles = defaultdict[str, list[str]](list)
    role = ""
    for heading in headings:
        follows_limit = role in ("interval", "lower")
        role = role_of(heading)
        # Stata writes one heading over both limits.
        roles["upper" if role == "unnamed" and follows_limit else role].append(heading)
    if roles["upper"] and not roles["lower"]:
        roles["lower"] = roles.pop("interval", [])
    return roles


def confidence_level(heading: str) -> float | None:
    """Return the confidence level that a limit's heading states, such as 0.95, or None."""
    if (quantile := _quantile(heading)) is not None:
        return abs(1 - 2 * quantile)
    stated = re.search(r"[5-9]\d(\.\d+)?", heading)
    return float(stated[0]) / 100 if stated else None


def role_of(heading: str) -> str:
    """Return what a column with this heading holds."""
    folded = fold(heading)
    if _UNNAMED.fullmatch(folded):
        return "unnamed"
    if (quantile := _quantile(heading)) is not None:
        return "lower" if quantile < 0.5 else "upper"
    if "(-coef)" in folded:  # R's inverse of the ratio
        return "redundant" if folded == "exp(-coef)" else "unknown"
    bare = re.sub(r"[\W_]", "", folded)
    return next((role for role, form in _ROLES.items() if re.fullmatch(form, bare)), "unknown")


def _quantile(heading: str) -> float | None:
    """Return the probability that a heading such as "[0.025" or "97.5 %" states, or None."""
    found = _QUANTILE.fullmatch(heading.strip())
    if found is None:
        return None
    return float(found[1]) if found[1] else float(found[2]) / 100
