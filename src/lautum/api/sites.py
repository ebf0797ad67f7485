"""Fitting with every site as the target in turn (internal-external cross-validation)."""

import os
import re
import warnings
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from lautum.api.base import TransferEstimator, fit_quietly, learn_sources
from lautum.api.given import Given
from lautum.api.reading import alike_at_every_site
from lautum.assessment.across import Across, across_sites
from lautum.assessment.result import SCHEMA_VERSION, plain
from lautum.data.frames import (
    as_frame,
    check_lengths,
    column_named,
    from_records,
    length,
    misaligned,
    rows_of,
)
from lautum.data.prepare import named_domains
from lautum.features.columns import by_position, rows_numbered
from lautum.outcomes.intervals import Estimate
from lautum.storage.disclosure import too_few_rows
from lautum.support.arrays import Array
from lautum.support.copying import CopiedWhole
from lautum.support.errors import InputError, LautumWarning, listed
from lautum.support.findings import warn_of
from lautum.support.progress import progress

_FOLDS = 10  # with no more sites than this, each is fitted from all the others' rows


class _Part(NamedTuple):
    """One site's positions in X, its model, and what that gave for those rows."""

    rows: Array
    model: TransferEstimator
    values: Any


@dataclass(frozen=True, eq=False, repr=False)
class SiteFits(CopiedWhole):
    """A model for every site, and how each fares. `fit_sites` makes it; print it for a summary.

    Attributes:
        table: a row for each site: `site`, `rows`, the error of the others' model there
            (`source_only`) and of the `updated` one, each with `_low` and `_high`, the two
            verdicts, and a `note`. The error is `metric`, from the site's own left-out rows,
            with the cost of time if there is a date.
        metric: the name of the measure of error in `table`.
        models: each site's fitted estimator, with its own `assessment_`.
        new_site: for a site with no labels, each measure's forecast and its interval.
        new_site_model: the model for such a site, whose `sources_` are all the sites.
        heterogeneity: how much the others' model's error differs between sites, in the labelled
            period.
        warnings: those about the whole table. Each site's own are in its assessment.
    """

    models: dict[Any, TransferEstimator]
    new_site_model: TransferEstimator
    across: Across = field(repr=False)

    @property
    def table(self) -> pd.DataFrame:
        return self.across.table

    @property
    def metric(self) -> str:
        return self.across.measure.name

    @property
    def new_site(self) -> dict[str, Estimate]:
        return self.new_site_model.assessment_.metrics

    @property
    def heterogeneity(self) -> dict[str, float]:
        return self.across.heterogeneity

    @property
    def warnings(self) -> list[str]:
        return self.new_site_model.assessment_.warnings

    def predict(self, X: Any, *, sample_domain: Any = None, **options: Any) -> Array:
        """Return each row's prediction by its site's model, (rows,).

        A row of an unknown site is predicted by `new_site_model`, with a warning.
        """
        return _in_order(self._each("predict", X, sample_domain, options))

    def predict_proba(self, X: Any, *, sample_domain: Any = None) -> Array:
        """Return probabilities by each row's site's model, (rows, classes).

        The columns are in the order of `new_site_model.classes_`.
        """
        parts = self._each("predict_proba", X, sample_domain, {})
        classes = pd.Index(self.new_site_model.classes_)
        found = np.zeros((sum(len(part.rows) for part in parts), len(classes)))
        for rows, model, values in parts:
            found[np.ix_(rows, classes.get_indexer(model.classes_))] = values
        return found

    def predict_survival(self, X: Any, times: Any, *, sample_domain: Any = None) -> Array:
        """Return survival probabilities by each row's site's model, (rows, times)."""
        return _in_order(self._each("predict_survival", X, sample_domain, {}, times))

    def predict_incidence(self, X: Any, times: Any, *, sample_domain: Any = None) -> Array:
        """Return cumulative incidences by each row's site's model, (rows, causes, times).

        The causes are in the order of `new_site_model.causes_`.
        """

        def causes_of(model: TransferEstimator) -> pd.Index:
            return pd.Index([0] if model.causes_ is None else model.causes_)

        parts = self._each("predict_incidence", X, sample_domain, {}, times)
        causes = causes_of(self.new_site_model)
        found = np.zeros((sum(len(part.rows) for part in parts), len(causes), np.size(times)))
        for rows, model, values in parts:
            found[np.ix_(rows, causes.get_indexer(causes_of(model)))] = values
        return found

    def explain(self, X: Any, *, sample_domain: Any = None, **options: Any) -> pd.DataFrame:
        """Return each row's `explain` by its site's model, whose own rows set the baseline."""
        parts = self._each("explain", X, sample_domain, options)
        whole = pd.concat([part.values.set_axis(part.rows) for part in parts]).sort_index()
        return whole.set_axis(X.index) if isinstance(X, pd.DataFrame) else whole

    def to_dict(self) -> dict[str, Any]:
        """Return the results as plain JSON types, with each site's whole assessment."""
        whole = self.new_site_model.assessment_
        shared = (
            "task",
            "family",
            "label",
            "classes",
            "positive_class",
            "cause",
            "horizon",
            "level",
            "warnings",
            "inputs",
        )
        own = ("metric", "table", "heterogeneity", "new_site")
        return {
            "schema_version": SCHEMA_VERSION,
            **plain({name: getattr(whole, name) for name in shared}),
            **plain({name: getattr(self, name) for name in own}),
            "assessments": {
                str(site): one.assessment_.to_dict() for site, one in self.models.items()
            },
        }

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """Return the report, as one self-contained page. Given a path, it is also written there."""
        from lautum.report.sites import sites_page

        return sites_page(self.across, path)

    def _repr_html_(self) -> str:
        from lautum.report.sites import sites_page

        return sites_page(self.across, fragment=True)

    def __getstate__(self) -> dict[str, Any]:
        """Return the fields without the models that cannot be saved, and warn of those."""
        small = [site for site, model in self.models.items() if too_few_rows(model.assessment_)]
        if small:
            message = (
                f"The pickle lacks the models of {listed(map(str, small))}, whose few rows they "
                "would give away. new_site_model will predict there."
            )
            warnings.warn(message, LautumWarning, stacklevel=2)
        models = {site: model for site, model in self.models.items() if site not in small}
        across = replace(self.across, sites={site: self.across.sites[site] for site in models})
        return vars(self) | {"models": models, "across": across}

    def __str__(self) -> str:
        from lautum.wording.sites import as_text

        return as_text(self.across)

    __repr__ = __str__

    def _each(
        self, method: str, X: Any, sample_domain: Any, options: dict[str, Any], *arguments: Any
    ) -> list[_Part]:
        """Return what the `method` of each site's model gives for that site's rows of X."""
        if hasattr(self.new_site_model, "n_features_in_"):  # else dicts are its first stage's
            X = from_records(X)
        warn_of(misaligned(X=X, sample_domain=sample_domain, **options), 2)
        domains = _domains(self.new_site_model, X, sample_domain)
        codes, names = named_domains(domains, length(X), by_position)
        check_lengths(options, len(codes))
        known = {model.assessment_.target_domain: model for model in self.models.values()}
        if new := [name for name in names if name not in known]:
            message = (
                f"No site of the fit is called {listed(new)}, so those rows got new_site_model."
            )
            warnings.warn(message, LautumWarning, stacklevel=3)
        models = [known.get(name, self.new_site_model) for name in names]
        parts = []
        for i, model in enumerate(models or [self.new_site_model]):
            rows = np.flatnonzero(codes == i)
            own = {key: rows_of(value, rows) for key, value in options.items()}
            with rows_numbered(rows):
                values = getattr(model, method)(rows_of(X, rows), *arguments, **own)
            parts.append(_Part(rows, model, values))
        return parts


def _in_order(parts: list[_Part]) -> Array:
    """Return the sites' values as one array, in the order of X."""
    order = np.argsort(np.concatenate([part.rows for part in parts]))
    return np.asarray(np.concatenate([part.values for part in parts])[order])


def fit_sites(
    estimator: TransferEstimator,
    X: Any,
    y: Any,
    *,
    sample_domain: Any = None,
    groups: Any = None,
    exposure: Any = None,
    sample_weight: Any = None,
    date: Any = None,
) -> SiteFits:
    """Fit and assess a model for every site, with the other sites as its sources.

    No row is scored by anything that saw its label. Past ten sites, the sites are dealt into ten
    folds, and those of a fold share what was learned from the other nine. Each then tries alone
    only the few sources that suit it best and worst, so that time grows in step with the sites.

    Args:
        estimator: an unfitted Lautum estimator, whose `target_domain` is not read.
        X: the rows of all the sites.
        y: their labels. A site with none gets the others' model.
        sample_domain: each row's site, unless the estimator has a `domain_column`.
        groups: as for `fit`.
        exposure: as for `fit`.
        sample_weight: as for `fit`.
        date: as for `fit`. Each site's figures are then for the period after its own labels. The
            backtests need the others' rows, so the sites are not dealt into folds.
    """
    if not isinstance(estimator, TransferEstimator):
        raise InputError(
            f"fit_sites takes a Lautum estimator, such as TransferClassifier(), and not a "
            f"{type(estimator).__name__}. A model of your own goes in as its first_stage."
        )
    labels = estimator._labels(y)
    given = Given(X, labels, sample_domain, groups, exposure=exposure, sample_weight=sample_weight)
    fits = fit_every_site(estimator, replace(given, date=date))
    for warning in fits.warnings:
        warnings.warn(warning, LautumWarning, stacklevel=2)
    return fits


def fit_every_site(estimator: TransferEstimator, given: Given) -> SiteFits:
    """Return a fitted model for every site. Warnings are stored in the result, and not issued."""
    given = given.weighed()
    domains = _domains(estimator, given.X, given.sample_domain)
    codes, names = named_domains(domains, length(given.X), given.name_row)
    if len(names) < 2:
        raise InputError(f"Every row is of the site {listed(names)}. With one site, use fit.")
    has_own_stage = not isinstance(estimator.first_stage, str)
    given = alike_at_every_site(given, codes, estimator.get_params(deep=False))
    firsts = np.unique(codes, return_index=True)[1]
    values = pd.Series(np.asarray(domains, dtype=object).ravel()[firsts]).infer_objects().tolist()
    verbose = estimator.verbose
    quiet = clone(estimator).set_params(verbose=False)
    sizes = np.bincount(codes)
    by_rows = len(names) <= _FOLDS or has_own_stage or given.date is not None
    fold = np.argsort(np.argsort(-sizes, kind="stable")) % (len(names) if by_rows else _FOLDS)
    models = {}
    with progress("Fitting the sites", len(names) + 1, show=verbose) as advance:
        new = clone(quiet).set_params(target_domain=None)
        fit_quietly(new, replace(given, targets=()))
        advance(1)
        if (horizon := new.assessment_.horizon) is not None:  # the same for every site
            quiet.set_params(horizon=horizon)
        given = replace(given, warnings=())
        for members in (np.flatnonzero(fold == i) for i in range(fold.max() + 1)):
            targets = [names[i] for i in members]
            fold_given = replace(given, targets=targets)
            sources, found = (None, []) if by_rows else learn_sources(quiet, fold_given)
            for i in members:
                model = models[int(i)] = clone(quiet).set_params(target_domain=values[i])
                _fit_site(
                    model, replace(given, warnings=found), sources, np.flatnonzero(codes == i)
                )
                advance(1)
    order = sorted(range(len(names)), key=lambda i: _in_reading_order(names[i]))
    by_site = {values[i]: models[i] for i in order}
    assessments = {site: model.assessment_ for site, model in by_site.items()}
    return SiteFits(by_site, new, across_sites(assessments, new.assessment_))


def _fit_site(model: TransferEstimator, given: Given, sources: Any, rows: Array) -> None:
    """Fit one site's model in place: from all the rows, or from its `rows` and the `sources`."""
    if sources is not None:
        given = replace(given.take(rows), summaries=[sources], is_of_a_fold=True)
    try:
        fit_quietly(model, given)
    except InputError as error:
        raise InputError(f"With {str(model.target_domain)!r} as the target: {error}") from error


def _domains(estimator: TransferEstimator, X: Any, sample_domain: Any) -> Any:
    """Return each row's site: `sample_domain`, or else X's `domain_column`."""
    if sample_domain is not None:
        return sample_domain
    if estimator.domain_column is None:
        raise InputError("The rows have no sites. Pass sample_domain, or set domain_column.")
    frame, _ = as_frame(X)
    return frame[column_named(frame, estimator.domain_column, "domain_column")]


def _in_reading_order(name: str) -> str:
    """Return a sort key by which site 2 comes before site 10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)
