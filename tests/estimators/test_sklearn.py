"""The estimators among scikit-learn's own tools."""

import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.metrics import mean_poisson_deviance, r2_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from typer.testing import CliRunner

from lautum import LautumWarning, TargetKFold, TransferClassifier, TransferRegressor, load
from lautum.cli import app

_NO_REPEATS = {
    f"check_sample_weight_equivalence_on_{kind}_data": "a weight is no count of repeats"
    for kind in ("dense", "sparse")
}


@parametrize_with_checks(
    [TransferRegressor(), TransferClassifier()], expected_failed_checks=lambda _: _NO_REPEATS
)
def test_check_estimator(estimator, check):
    check(estimator)


def test_a_pipeline_passes_the_domains_on(sites):
    s = sites()
    scaled = StandardScaler().fit(s.X)
    model = s.estimator(first_stage="linear")
    expected = clone(model).fit(scaled.transform(s.X), s.y, sample_domain=s.domain)
    pipeline = make_pipeline(StandardScaler(), model)
    by_name = clone(pipeline).fit(s.X, s.y, transferregressor__sample_domain=s.domain)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = clone(pipeline).fit(s.X, s.y, sample_domain=s.domain)
    for fitted in (by_name, routed):
        np.testing.assert_array_equal(
            fitted.predict(s.X_test), expected.predict(scaled.transform(s.X_test))
        )


@pytest.mark.parametrize("task", ["count", "classes"])
def test_pickles_clones_and_threads_give_the_same_model(sites, task):
    s = sites(task, m=420 if task == "count" else 30, n=100, p=3)  # 420 rows are worth threads
    s.domain[:50] = "other"
    model = s.fit(n_jobs=1)
    again = clone(model).set_params(n_jobs=2).fit(s.X, s.y, sample_domain=s.domain)
    for other in (pickle.loads(pickle.dumps(model)), again):
        assert s.loss(other) == s.loss(model)
        assert other.assessment_.to_dict() == model.assessment_.to_dict()
    plain = model.assessment_.to_dict()
    assert json.loads(json.dumps(plain, allow_nan=False)) == plain
    assert "left_out" not in plain
    assert model.assessment_.strategies["share"].sum() == pytest.approx(1)


def test_cross_validation_scores_target_rows_however_the_domains_come(sites):
    s = sites()
    model = s.estimator(first_stage="linear")
    folds = TargetKFold(3, target_domain="target")
    expected = []
    for train, test in folds.split(s.X, sample_domain=s.domain):
        fitted = clone(model).fit(s.X[train], s.y[train], sample_domain=s.domain[train])
        expected.append(r2_score(s.y[test], fitted.predict(s.X[test])))

    domains = {"sample_domain": s.domain}
    plain = cross_val_score(model, s.X, s.y, cv=folds, groups=s.domain, params=domains)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = cross_val_score(model, s.X, s.y, cv=folds, params=domains)
    in_a_column = cross_val_score(
        clone(model).set_params(domain_column="site"),
        pd.DataFrame(s.X).add_prefix("x").assign(site=s.domain),
        s.y,
        cv=TargetKFold(3, target_domain="target", domain_column="site"),
    )
    np.testing.assert_allclose([plain, routed, in_a_column], [expected] * 3)


def test_groups_and_exposure_are_routed_too(sites):
    s = sites("count")
    given = {"sample_domain": s.domain, "groups": np.arange(330) // 2, "exposure": np.ones(330)}
    folds = TargetKFold(2, target_domain="target")
    with sklearn.config_context(enable_metadata_routing=True):
        scores = cross_val_score(
            s.estimator(first_stage="linear"), s.X, s.y, cv=folds, params=given
        )
    assert np.isfinite(scores).all()


@pytest.fixture
def claims(sites):
    s = sites("count", m=24, n=200, p=4)
    years = np.random.default_rng(1).uniform(0.5, 2, len(s.y))
    X = pd.DataFrame(s.X).add_prefix("x").assign(site=s.domain, years=years)
    y = np.random.default_rng(2).poisson(years * np.exp(1 + s.X @ [0.4, -0.3, 0.3, 0.2]))
    where = {"target_domain": "target", "domain_column": "site"}
    model = s.estimator(first_stage="linear", **where)
    return X, y, GridSearchCV(model, {"source_weight": [0.0, 1.0]}, cv=TargetKFold(2, **where))


def test_an_exposure_in_a_column_serves_any_scorer_and_a_saved_model(claims, tmp_path):
    X, y, search = claims
    search.set_params(scoring="neg_mean_poisson_deviance").fit(X, y, exposure="years")
    expected = []
    features = X.drop(columns="years")
    for train, test in search.cv.split(X):
        model = clone(search.best_estimator_)
        model.fit(features.iloc[train], y[train], exposure=X["years"].iloc[train])
        predicted = model.predict(features.iloc[test], exposure=X["years"].iloc[test])
        expected.append(-mean_poisson_deviance(y[test], predicted))
    assert search.best_params_ == {"source_weight": 1.0}
    assert search.best_score_ == pytest.approx(np.mean(expected))

    search.best_estimator_.save(tmp_path / "model")
    X.to_csv(tmp_path / "new.csv", index=False)
    rates = load(tmp_path / "model").predict(features, exposure=1)
    written = CliRunner().invoke(
        app, ["predict", *(str(tmp_path / n) for n in ("model", "new.csv"))]
    )
    np.testing.assert_allclose(
        pd.read_csv(io.StringIO(written.stdout))["prediction"], rates * X["years"]
    )
    with pytest.raises(ValueError, match="no column 'years'"):
        search.predict(features)


def test_a_search_that_scores_without_the_exposure_is_warned_and_is_no_tie(claims):
    X, y, search = claims
    with pytest.warns(LautumWarning, match="score was given no exposure"):
        search.fit(X.drop(columns="years"), y, exposure=X["years"])
    assert search.best_params_ == {"source_weight": 1.0}


def test_a_grid_search_finds_that_a_good_source_deserves_weight(sites):
    s = sites(m=24)
    search = GridSearchCV(
        s.estimator(first_stage="linear"),
        {"source_weight": [0.0, 1.0]},
        cv=TargetKFold(2, target_domain="target"),
    )
    with sklearn.config_context(enable_metadata_routing=True):
        search.fit(s.X, s.y, sample_domain=s.domain)
    assert search.best_params_ == {"source_weight": 1.0}
    assert search.best_estimator_.assessment_.target_rows == 24


def test_folds_test_each_target_row_once_and_keep_groups_apart():
    domain = np.repeat(["source", "target"], 12)
    groups = np.r_[np.arange(12), np.arange(12) // 2].astype(float)
    groups[[11, 23]] = np.nan  # rows without a group are not one group
    folds = TargetKFold(3, target_domain="target")
    splits = list(folds.split(np.zeros((24, 1)), groups=groups, sample_domain=domain))
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(12, 24))
    for train, test in splits:
        assert not set(groups[train]) & set(groups[test])
        assert set(range(6, 12)) <= set(train)


def test_folds_without_domains_say_how_to_give_them():
    with pytest.raises(ValueError, match="needs each row's domain"):
        next(TargetKFold(target_domain="target").split(np.zeros((9, 1))))
