"""A published table's coefficients and standard errors, on whichever scale it gives them."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from lautum.sources.published.columns import RATIO_ROLES, confidence_level, role_of, roles_of
from lautum.sources.published.text import table_in_text
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed
from lautum.support.findings import Finding, warn_of
from lautum.support.names import squeeze

BASELINE_TERM = r"(?i)^baseline[ _]survival ?\((.*)\)$"
NO_FIGURE = ("", ".", "(base)", "(omitted)", "(empty)")  # as Stata marks a reference category
_NUMBER = r"(-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)"
_INTERVAL = rf"^[(\[]?\s*{_NUMBER}(?:\s*(?:[-\u2013,;]|to)\s*|\s+){_NUMBER}\s*[)\]]?$"
_USUAL_CONFIDENCE = 0.95


class PublishedTable:
    """A table as it was given. Reading it adds to `notes`."""

    def __init__(self, given: Any, ratio: str | None) -> None:
        """`ratio` is what the model's exponentiated coefficients are called, if anything."""
        given = given.to_pandas() if hasattr(given, "to_pandas") else given
        given = table_in_text(given) if isinstance(given, str) else given
        if isinstance(given, Mapping | pd.Series):
            heading = str(getattr(given, "name", None))  # lifelines' hazard_ratios_ says exp(coef)
            is_ratio = role_of(heading) in RATIO_ROLES
            given = pd.Series(given, dtype=object).to_frame(heading if is_ratio else "estimate")
        if not isinstance(given, pd.DataFrame):
            raise InputError(
                "Give the coefficients as a dict, a series or a frame, by their terms, or as the "
                "text that lifelines, statsmodels, R or Stata prints."
            )
        self._frame = given.rename(columns=str)
        if self._frame.columns.has_duplicates:
            repeated = self._frame.columns[self._frame.columns.duplicated()]
            raise InputError(f"The table has two columns named {listed(repeated)}. Keep one.")
        self._ratio = ratio
        self._roles = roles_of(self._frame.columns)
        if self._roles["class"]:
            raise InputError(
                "This table has coefficients for many classes, and only two are taken."
            )
        self._terms = self._read_terms()
        self.notes: list[str] = []

    def figures(self, *, errors_given: bool) -> pd.DataFrame:
        """Return the columns estimate, error and fill, indexed by term.

        Estimates and their standard errors are on the link scale. A fill is the value that the
        model puts in place of a missing one.
        """
        terms = pd.Index(self._terms, dtype=object)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            published, are_ratios = self._published()
            # A survival among ratios is written as it is.
            logged = are_ratios & terms.str.extract(BASELINE_TERM, expand=False).isna()
            estimates = np.where(logged, np.log(published), published)
            errors = self._errors(estimates, are_ratios)
        self._report_unknown(has_errors=errors_given or bool(np.isfinite(errors).any()))
        figures = {"estimate": estimates, "error": errors, "fill": self._column("fill")}
        return pd.DataFrame(figures, index=terms)

    def _read_terms(self) -> list[str]:
        """Return each row's term, from a column of terms or else from the index."""
        frame = self._frame
        names = list(frame.index)
        numbered = names == list(range(len(names)))
        heading = next(iter(self._roles["term"]), None)
        if heading is None and numbered and frame.shape[1] and _is_text(frame.iloc[:, 0]):
            # R leaves the heading empty, and Stata puts the label's name there.
            heading = frame.columns[0]
            for headings in self._roles.values():
                headings[:] = [other for other in headings if other != heading]
        if heading is not None:
            names = list(frame[heading])
        if heading is not None or not numbered:  # numbers too, as wavelengths
            names = [str(one) if isinstance(one, Real) and pd.notna(one) else one for one in names]
        if not all(isinstance(term, str) and term.strip() for term in names):
            raise InputError("Each coefficient needs its term's name, in a column called 'term'.")
        return [term.strip() for term in names]

    def _column(self, *roles: str) -> Array:
        """Return the numbers of the first column with one of these roles, or else NaN."""
        for role in roles:
            for heading in self._roles[role]:
                return numbers_of(self._frame[heading], self._terms)
        return np.full(len(self._terms), np.nan)

    def _published(self) -> tuple[Array, bool]:
        """Return the coefficients or their ratios, and whether they are ratios."""
        roles = self._roles
        ours = (self._ratio, "any_ratio") if self._ratio else ()
        if len(roles["estimate"]) > 1:
            raise InputError(
                f"The table has coefficients in {listed(roles['estimate'])}. Keep one."
            )
        if roles["estimate"]:
            published = self._column("estimate")
            return published, bool(ours) and self._are_exponentiated(published)
        if any(roles[role] for role in ours):
            return self._column(*ours), True
        wanted = " or ".join(map(repr, ("estimate", *ours[:1])))
        raise InputError(f"The table needs a column {wanted}, and has {listed(self._frame, 12)}.")

    def _are_exponentiated(self, published: Array) -> bool:
        """Return whether the estimates are ratios, as from broom's tidy(exponentiate = TRUE)."""
        if any(self._roles[role] for role in RATIO_ROLES) or not (published > 0).all():
            return False
        heading = self._roles["estimate"][0]
        errors = self._column("robust_error", "error")
        statistics = self._column("statistic")
        as_ratios = _mean_absolute(np.log(published) / errors - statistics)
        if as_ratios < _mean_absolute(published / errors - statistics):
            self.notes.append(f"By its test statistics, {heading!r} holds ratios, and was read so.")
            return True
        lower, upper, _ = self._limits()
        asymmetry = _asymmetry(published, lower, upper)
        log_asymmetry = _asymmetry(np.log(published), np.log(lower), np.log(upper))
        if np.isnan(as_ratios) and (lower > 0).all() and asymmetry > max(0.05, 5 * log_asymmetry):
            raise InputError(
                f"By its confidence limits, {heading!r} holds ratios and not their logarithms. If "
                f"so, name it {self._ratio!r}; otherwise leave out the limits."
            )
        return False

    def _limits(self) -> tuple[Array, Array, str]:
        """Return the lower and upper confidence limits as published, and a heading of them."""
        roles = self._roles
        if roles["lower"] and roles["upper"]:
            return self._column("lower"), self._column("upper"), roles["lower"][0]
        if not roles["interval"]:
            return self._column(), self._column(), ""
        heading = roles["interval"][0]
        cells = self._frame[heading].astype("string").str.strip().str.replace("\u2212", "-")
        decimal_commas = (cells.str.count(r"\d,\d") == 2).fillna(False)
        cells = cells.mask(decimal_commas, cells.str.replace(r"(?<=\d),(?=\d)", ".", regex=True))
        limits = cells.str.extract(_INTERVAL).astype("Float64").to_numpy(float, na_value=np.nan)
        return limits[:, 0], limits[:, 1], heading

    def _errors(self, estimates: Array, are_ratios: bool) -> Array:
        """Return the published standard errors; failing those, what the limits or z imply."""
        implied, how = self._implied_errors(estimates)
        errors = self._column("robust_error", "error")
        if are_ratios and self._are_errors_of_ratios(errors, estimates, implied):
            errors = errors / np.exp(estimates)
            self.notes.append(
                "The standard errors are those of the ratios, as Stata prints them, and were "
                "divided by the ratios."
            )
        lacking = (np.isnan(errors) | (errors == 0)) & np.isfinite(implied)  # 0 by rounding
        if lacking.any():
            self.notes.append(f"Standard errors were worked out from {how}.")
        return np.where(lacking, implied, errors)

    def _implied_errors(self, estimates: Array) -> tuple[Array, str]:
        """Return the standard errors that the limits or else z imply, and words saying which."""
        lower, upper, heading = self._limits()
        if not np.isfinite(upper - lower).any():
            null_values = np.nan_to_num(self._column("null_value"))
            errors = np.abs((estimates - null_values) / self._column("statistic"))
            return np.where(errors > 0, errors, np.nan), "the test statistics"
        # Limits may be of the ratios beside coefficients, as in statsmodels' PHReg.
        off_centre = _mean_absolute(lower + upper - 2 * estimates)
        if (
            not (lower < 0).any()
            and _mean_absolute(np.log(lower * upper) - 2 * estimates) < off_centre
        ):
            lower = np.log(lower)
            upper = np.log(upper)
        level = confidence_level(heading) or _USUAL_CONFIDENCE
        errors = (upper - lower) / (2 * ndtri((1 + level) / 2))
        return np.where(errors > 0, errors, np.nan), f"the confidence limits, taken as {level:.0%}"

    def _are_errors_of_ratios(self, errors: Array, estimates: Array, implied: Array) -> bool:
        """Return whether the standard errors are those of exp(coefficient), as Stata's are."""
        as_published = _mean_absolute(np.log(errors / implied))
        if np.isfinite(as_published):
            return _mean_absolute(np.log(errors / implied) - estimates) < as_published
        headings = self._roles["robust_error"] or self._roles["error"]
        return any(squeeze(heading).endswith("std.err.") for heading in headings[:1])

    def _report_unknown(self, *, has_errors: bool) -> None:
        """Warn of unread columns. Refuse one of numbers if the table has no standard errors."""
        roles = self._roles
        unread = [*roles["unknown"], *roles["unnamed"], *roles["term"][1:]]
        if not has_errors:
            unread += [*roles["lower"], *roles["upper"], *roles["interval"]]
        cells = {name: self._frame[name].dropna().astype(str) for name in unread}
        unread = [name for name in unread if not _is_decoration(cells[name])]
        numeric = [name for name in unread if cells[name].str.match(r"\W*\d").all()]
        if numeric and not has_errors:
            raise InputError(
                f"The table's column {listed(numeric)} is not understood, and no other gives "
                "standard errors. Name it 'standard_error', 'lower 95%' or 'upper 95%' if it is "
                "one of those; otherwise remove it."
            )
        if unread:
            said = f"The table's column {listed(unread)} is not understood, and was not used."
            warn_of([Finding("unread columns", said)], 4)


def numbers_of(cells: pd.Series, terms: Sequence[str]) -> Array:
    """Return a column's numbers, NaN where it is empty. Refuse any other cell by its term."""
    cells = cells.astype(object).map(_plain_figure)
    numbers: Array = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    for row in np.flatnonzero(np.isnan(numbers) & cells.notna().to_numpy())[:1]:
        raise InputError(f"Term {terms[row]!r} has {cells.iloc[row]!r}, which is not a number.")
    return numbers


def _is_decoration(cells: pd.Series) -> bool:
    """Return whether a column is empty, or holds only significance stars or the rows' numbers."""
    numberings = ([str(first + i) for i in range(len(cells))] for first in (0, 1))
    return bool(cells.str.fullmatch(r"[*. ]*").all()) or list(cells) in numberings


def _is_text(cells: pd.Series) -> bool:
    """Return whether no cell is a number."""
    return bool(pd.to_numeric(cells.astype(object), errors="coerce").isna().all())


def _plain_figure(cell: Any) -> Any:
    """Return the cell with an ASCII minus sign, or None if it marks the lack of a figure."""
    if not isinstance(cell, str):
        return cell
    return None if cell.strip() in NO_FIGURE else cell.replace("\u2212", "-")


def _mean_absolute(differences: Array) -> float:
    """Return the mean absolute value of the finite differences, or NaN if there is none."""
    finite = differences[np.isfinite(differences)]
    return float(np.abs(finite).mean()) if len(finite) else np.nan


def _asymmetry(estimates: Array, lower: Array, upper: Array) -> float:
    """Return the mean of |lower + upper - 2 estimate| / (upper - lower); 0 for centred limits."""
    return _mean_absolute((lower + upper - 2 * estimates) / (upper - lower))
