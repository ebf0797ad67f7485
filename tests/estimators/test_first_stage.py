"""A first stage of the user's own, on tables, texts and images."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures
from sklearn.svm import LinearSVC

from lautum import TransferClassifier, TransferRegressor

DOMAIN = np.repeat(["source", "target"], [200, 30])


@pytest.mark.parametrize(
    ("task", "stage"),
    [
        ("regression", Ridge()),
        ("count", PoissonRegressor(alpha=0.01)),
        ("binary", RandomForestClassifier(10, min_samples_leaf=10, random_state=0)),
        ("binary", LinearSVC()),
        ("classes", LogisticRegression()),
        ("classes", PCA(8)),
    ],
)
def test_a_stage_is_cloned_fitted_on_the_source_and_helps(sites, task, stage):
    s = sites(task, m=20)
    model = s.fit(first_stage=stage, strategies=["two_stage", "fine_tune"])
    assert not hasattr(stage, "n_features_in_")
    expected = type(stage)(**stage.get_params()).fit(s.X[:300], s.y[:300])
    output = "predict" if hasattr(stage, "predict") else "transform"
    np.testing.assert_allclose(
        getattr(model.first_stage_, output)(s.X_test), getattr(expected, output)(s.X_test)
    )
    assert s.loss(model) < 1.05 * s.loss(s.alone())


def test_a_transformers_features_feed_the_head(sites):
    s = sites(p=3)
    s.y, s.y_test = (3 * X[:, 0] * X[:, 1] + 0.1 * y for X, y in ((s.X, s.y), (s.X_test, s.y_test)))
    assert s.loss(s.fit(first_stage=PolynomialFeatures())) < 0.1 * np.var(s.y_test)


def test_a_frozen_model_needs_no_source_rows_and_is_the_baseline(sites):
    s = sites()
    frozen = FrozenEstimator(Ridge().fit(s.X[:300], s.y[:300]))
    X = s.X[300:]
    y = s.y[300:]
    model = TransferRegressor(first_stage=frozen).fit(X, y)
    unchanged = model.assessment_.baselines["source_only"]["squared_error"].estimate
    assert unchanged == pytest.approx(np.mean((frozen.predict(X) - y) ** 2))
    assert s.loss(model) < s.loss(s.alone())
    with pytest.raises(ValueError, match=r"no source rows.*FrozenEstimator"):
        TransferRegressor(first_stage=Ridge()).fit(X, y)


@pytest.mark.parametrize("hold", [lambda X: X, pl.from_pandas])
def test_a_stage_gets_its_columns_in_order_and_without_the_domain(sites, hold):
    s = sites()
    X = pd.DataFrame(s.X).add_prefix("x").assign(site=s.domain)
    model = s.estimator(first_stage=Ridge(), domain_column="site").fit(hold(X), s.y)
    assert list(model.first_stage_.feature_names_in_) == list(X.columns[:-1])
    for new in (X[X.columns[::-1]], X.drop(columns="site")):
        np.testing.assert_allclose(model.predict(hold(new)), model.predict(hold(X)))


def test_a_stage_learns_from_the_mended_source(sites, warning):
    s = sites()
    s.X = np.column_stack([s.X, np.arange(330)])
    expected = Ridge().fit(s.X[1:300], s.y[1:300])
    s.y[:300] *= 1000
    s.y[0] = 1e9
    model = s.fit(first_stage=Ridge())
    np.testing.assert_allclose(model.first_stage_.coef_, expected.coef_)
    warning(model, "first stage gets X as given, 'x8' included")


def test_a_stage_learns_rates_when_there_is_an_exposure(sites):
    s = sites("count")
    model = s.estimator(first_stage=PoissonRegressor(alpha=0))
    model.fit(s.X, 50 * s.y, sample_domain=s.domain, exposure=50)
    assert model.first_stage_.predict(s.X).mean() == pytest.approx(s.y.mean(), rel=0.1)


def reviews(rows, seed):
    rng = np.random.default_rng(seed)
    moods = rng.choice(["bad", "good"], rows)
    texts = [
        " ".join([*(f"{mood}{i}" for i in rng.integers(0, 30, 2)), f"word{rng.integers(50)}"])
        for mood in moods
    ]
    return texts, moods


@pytest.mark.parametrize(
    ("stage", "hold"),
    [
        (CountVectorizer(), list),
        (make_pipeline(CountVectorizer(), MultinomialNB()), np.array),
        (CountVectorizer(), lambda texts: pd.Series(texts, index=np.arange(len(texts))[::-1])),
        (CountVectorizer(), pl.Series),
    ],
)
def test_texts(stage, hold):
    (texts, moods) = reviews(230, 0)
    (new, truth) = reviews(100, 1)
    model = TransferClassifier(target_domain="target", first_stage=stage)
    model.fit(hold(texts), moods, sample_domain=DOMAIN)
    assert model.assessment_.warnings == []
    assert model.score(hold(new), truth) > 0.9


def test_a_text_stage_never_sees_copies_of_target_texts(warning):
    texts, moods = reviews(230, 0)
    texts[:30] = texts[200:]
    moods[:30] = moods[200:]
    stage = make_pipeline(CountVectorizer(), MultinomialNB())
    model = TransferClassifier(target_domain="target", first_stage=stage)
    model.fit(texts, moods, sample_domain=DOMAIN)
    warning(model, "Left out 30 rows", "row 0 copies row 200")
    assert model.first_stage_[-1].class_count_.sum() == 170


@pytest.mark.parametrize("hold", [np.asarray, list])
def test_images(hold):
    images = np.random.default_rng(0).random((330, 5, 5, 3))
    redness = images[..., 0].mean(axis=(1, 2))
    colours = FunctionTransformer(lambda some: np.mean(some, axis=(1, 2)))
    model = TransferRegressor(target_domain="target", first_stage=colours)
    model.fit(hold(images[:230]), redness[:230], sample_domain=DOMAIN)
    assert model.score(hold(images[230:]), redness[230:]) > 0.95


def test_a_stage_that_does_not_fit_the_task_is_named(sites):
    with pytest.raises(ValueError, match="LinearRegression must be a classifier"):
        sites("binary").fit(first_stage=LinearRegression())
    gaps = FunctionTransformer(lambda X: np.where(np.arange(len(X))[:, None] == 4, np.nan, X))
    with pytest.raises(ValueError, match="missing or infinite value for row 4"):
        sites().fit(first_stage=gaps)
    with pytest.raises(ValueError, match="pass a transformer as first_stage"):
        TransferClassifier().fit(*reviews(20, 0))
