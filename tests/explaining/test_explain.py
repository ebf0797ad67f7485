"""`explain` against closed forms, and against Shapley values from every subset of the columns."""

import io
from itertools import permutations, product
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit, logit
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures
from typer.testing import CliRunner

import lautum
from lautum import TransferClassifier, TransferRegressor, TransferSurvival
from lautum.cli import app
from lautum.explaining.forest import forests_of
from lautum.explaining.share import Game
from lautum.explaining.trees import tree_share
from lautum.features.columns import unnamed_numbers
from lautum.features.derived import with_derived
from lautum.features.level_effects import LevelEffects
from lautum.features.trees import Trees
from lautum.fitting.reference import fit_reference
from lautum.fitting.stack import by_map
from lautum.rows import Rows

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
OWN = 60


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(30, 90, rows),
            "dose": rng.lognormal(0, 0.5, rows),
            "smokes": (rng.random(rows) < 0.3).astype(int),
            "ward": rng.choice(["a", "b", "c"], rows),
        }
    )
    X.loc[: OWN - 1, "age"] += 10
    age = (X["age"] - 60) / 20
    signal = age + np.log(X["dose"]) + X["smokes"] * (1 + age) - (X["ward"] == "b")
    site = np.where(np.arange(rows) < OWN, "mine", np.resize(["x", "y"], rows))
    return X, signal.to_numpy(), site, rng


def brute_force(predict, X, background):
    """The mean over all orders of each column's gain, with the others from the background."""
    own = X.iloc[np.repeat(np.arange(len(X)), len(background))].reset_index(drop=True)
    others = pd.concat([background] * len(X), ignore_index=True)
    worth = {}
    for mask in product([False, True], repeat=X.shape[1]):
        mixed = others.assign(**dict(own.loc[:, list(mask)].items()))
        worth[frozenset(np.flatnonzero(mask))] = predict(mixed).reshape(len(X), -1).mean(axis=1)
    values = np.zeros(X.shape)
    orders = list(permutations(range(X.shape[1])))
    for order, step in product(orders, range(X.shape[1])):
        gain = worth[frozenset(order[: step + 1])] - worth[frozenset(order[:step])]
        values[:, order[step]] += gain / len(orders)
    return values


def error(found, true):
    return np.linalg.norm(found.drop(columns="baseline") - true) / np.linalg.norm(true)


def fit(kind, X, y, site, first_stage="linear", options=None, **parameters):
    model = kind(target_domain="mine", first_stage=first_stage, n_jobs=1, **parameters)
    return model.fit(X, y, sample_domain=site, **options or {})


@pytest.fixture(scope="module")
def linear():
    X, signal, site, rng = table(300)
    X.loc[rng.random(300) < 0.15, "dose"] = np.nan
    return fit(TransferRegressor, X, 1000 * (signal + rng.normal(size=300) / 2), site), X


@pytest.fixture(scope="module")
def default():
    X, signal, site, rng = table(500)
    return fit(TransferClassifier, X, rng.random(500) < expit(2 * signal), site, "auto"), X


def test_a_linear_model_gets_its_exact_shapley_values(linear):
    model, X = linear
    found = model.explain(X[100:110])
    true = brute_force(model.predict, X[100:110], X[:OWN])
    np.testing.assert_allclose(found[X.columns], true, atol=1e-6)
    np.testing.assert_allclose(found["baseline"], model.predict(X[:OWN]).mean())


def test_the_default_model_is_near_brute_force_and_adds_up(default):
    model, X = default

    def log_odds(X):
        return logit(model.predict_proba(X)[:, 1])

    found = model.explain(X[100:115])
    np.testing.assert_allclose(found.sum(axis=1), log_odds(X[100:115]), atol=1e-5)
    assert error(found, brute_force(log_odds, X[100:115], X[:OWN])) < 0.12


def test_a_row_has_the_same_reasons_alone_and_from_a_saved_model(default, tmp_path):
    model, X = default
    model.save(tmp_path / "model")
    alone = lautum.load(tmp_path / "model").explain(X.iloc[[7], ::-1])
    assert list(alone) == ["baseline", *X.columns[::-1]]
    together = model.explain(X[:20]).loc[[7], alone.columns]
    pd.testing.assert_frame_equal(alone, together, rtol=1e-6)


def test_trees_get_their_exact_values_with_categories_and_missing_values():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 4)), columns=list("abcd"))
    X["b"] += X["a"]
    X["d"] = rng.integers(-1, 40, 600).astype(float)
    y = X["a"] * X["b"] + X["c"] * (X["d"] % 3)
    X.loc[::7, ["a", "d"]] = np.nan
    settings = {"verbose": -1, "num_threads": 1, "min_data_per_group": 5, "cat_smooth": 1}
    booster = lightgbm.train(settings, lightgbm.Dataset(X, y, categorical_feature=["d"]), 20)
    X.loc[1::5, "c"] = np.nan
    game = Game(X[:15].to_numpy(), X[15:55].to_numpy(), np.arange(4), 4)
    trees = Trees(booster.model_to_string(), 1, 1.0)
    share = tree_share(forests_of(trees), game, np.ones((1, 1)), np.ones((15, 1)))
    true = brute_force(booster.predict, X[:15], X[15:55])
    np.testing.assert_allclose(share.values, true, atol=1e-9)


def test_deep_trees_add_up():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 30))
    settings = {"verbose": -1, "num_threads": 1, "num_leaves": 200, "min_data_in_leaf": 2}
    booster = lightgbm.train(settings, lightgbm.Dataset(X, rng.normal(size=2000)), 3)
    forests = forests_of(Trees(booster.model_to_string(), 1, 1.0))
    assert forests[0].paths.shape[1] > 15
    game = Game(X[:50], X[50:300], np.arange(30), 30)
    share = tree_share(forests, game, np.ones((1, 1)), np.ones((50, 1)))
    np.testing.assert_allclose(share.baseline + share.values.sum(axis=1), booster.predict(X[:50]))


def tasks(signal, rng):
    """For each: the estimator, its parameters, the labels, and the prediction on the link scale."""
    rows = len(signal)
    noisy = signal + rng.logistic(size=rows) / 2
    time = rng.exponential(np.exp(-signal / 2))
    cause = np.where(rng.random(rows) < 0.2, 0, 1 + (rng.random(rows) < expit(signal)))

    def centred_log(model, X):
        logs = np.log(model.predict_proba(X))
        return logs.max(axis=1) - logs.mean(axis=1)

    def log_mean(model, X):
        return np.log(model.predict(X))

    return {
        "first class": (
            *(TransferClassifier, {"pos_label": False}, noisy > 0),
            lambda model, X: logit(model.predict_proba(X)[:, 0]),
        ),
        "classes": (TransferClassifier, {}, np.digitize(noisy, [-0.5, 1]), centred_log),
        "grades": (
            *(TransferClassifier, {"ordered": True}, np.digitize(noisy, [-0.5, 1])),
            lambda model, X: -logit(model.predict_proba(X)[:, 0]),
        ),
        "amounts": (TransferRegressor, {"loss": "gamma"}, time, log_mean),
        "survival": (
            *(TransferSurvival, {}, pd.DataFrame({"time": time, "event": cause > 0})),
            lambda model, X: np.log(-np.log1p(-model.predict(X))),
        ),
        "causes": (
            *(TransferSurvival, {"pos_label": 2}, pd.DataFrame({"time": time, "event": cause})),
            lambda model, X: model._predict(X).raw[:, 1],
        ),
    }


@pytest.mark.parametrize(
    "task", ["first class", "classes", "grades", "amounts", "survival", "causes"]
)
def test_a_row_adds_up_on_the_link_scale(task):
    X, signal, site, rng = table(200)
    kind, parameters, y, link = tasks(signal, rng)[task]
    model = fit(kind, X, y, site, "trees" if task == "classes" else "linear", **parameters)
    gaps = model.explain(X[:30]).sum(axis=1) - link(model, X[:30])
    np.testing.assert_allclose(gaps, gaps[0] if task == "grades" else 0, atol=1e-5)  # a cut point


def test_an_exposure_is_a_column_or_part_of_the_baseline():
    X, signal, site, rng = table(150)
    X["years"] = rng.uniform(1, 5, 150)
    y = rng.poisson(X["years"] * np.exp(signal / 3))
    model = fit(TransferRegressor, X, y, site, options={"exposure": "years"}, loss="poisson")
    found = model.explain(X[:OWN])
    np.testing.assert_allclose(np.exp(found.sum(axis=1)), model.predict(X[:OWN]))
    logs = np.log(X["years"][:OWN])
    np.testing.assert_allclose(found["years"], logs - logs.mean(), atol=0.01)
    given = model.explain(X[:OWN], exposure=2.0)
    np.testing.assert_allclose(np.exp(given.sum(axis=1)), model.predict(X[:OWN], exposure=2.0))
    assert not given["years"].any()


def test_dates_texts_and_identifiers_get_the_credit_for_what_is_derived_from_them():
    _, _, site, rng = table(600)
    day = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, 600), "D"))
    fever = rng.random(600) < 0.5
    words = [" ".join(rng.choice([f"word{i}" for i in range(30)], 7)) for _ in range(600)]
    doctor = rng.integers(0, 40, 600)
    X = pd.DataFrame(
        {
            "day": day,
            "note": words + np.where(fever, " high fever", " feels well").astype(object),
            "doctor": [f"D{i}" for i in doctor],
            "same": 1,
        }
    )
    true = np.column_stack(
        [3.0 * (day.dt.day_of_week > 4), 2.0 * fever, 2.0 * (doctor % 2), 0 * doctor]
    )
    model = fit(TransferRegressor, X, true.sum(axis=1) + rng.normal(size=600) / 4, site, "trees")
    found = model.explain(X[:OWN])
    np.testing.assert_allclose(found.sum(axis=1), model.predict(X[:OWN]), atol=1e-5)
    assert error(found, true[:OWN] - true[:OWN].mean(axis=0)) < 0.3
    assert not found["same"].any()

    # The reference has each random term's mean effect, and no count of a doctor's rows.
    inner = model._predictor.model
    parts = by_map(inner.maps, inner.weights)
    effects, weights = next(part for part in parts if isinstance(part[0], LevelEffects))
    means = effects.features(with_derived(model._rows(X[:OWN]), inner.derived)).mean(axis=0)
    stored = inner.reference.level_means
    np.testing.assert_allclose(stored @ weights, means @ weights)
    assert not np.isclose(stored, means).any()


def test_a_first_stage_of_the_users_is_explained_through_its_own_columns():
    X, signal, site, rng = table(200)
    coding = make_column_transformer((OneHotEncoder(), ["ward"]), remainder="passthrough")
    stage = make_pipeline(coding, PolynomialFeatures(), Ridge(0.1))
    model = fit(TransferRegressor, X, signal + rng.normal(size=200) / 3, site, stage)
    found = model.explain(X[100:110])
    np.testing.assert_allclose(found.sum(axis=1), model.predict(X[100:110]), atol=1e-5)
    assert error(found, brute_force(model.predict, X[100:110], X[:OWN])) < 0.12
    pd.testing.assert_frame_equal(model.explain(X[104:105]), found.loc[[104]])


def test_a_text_that_only_the_users_stage_reads_gets_its_reason():
    X, _, site, rng = table(150)
    fever = rng.random(150) < 0.5
    notes = [
        f"seen on the ward as case {i} with {'fever' * one}" for i, one in enumerate(fever.tolist())
    ]
    X = X[["dose"]].assign(note=notes)
    stage = make_pipeline(make_column_transformer((CountVectorizer(), "note")), Ridge())
    model = fit(TransferRegressor, X, 2.0 * fever + rng.normal(size=150) / 9, site, stage)
    found = model.explain(X[:OWN])
    np.testing.assert_allclose(found.sum(axis=1), model.predict(X[:OWN]), atol=1e-5)
    assert np.corrcoef(found["note"], fever[:OWN])[0, 1] > 0.95


def test_a_wide_sparse_matrix_with_a_stage_of_the_users():
    _, _, site, rng = table(400)
    X = rng.poisson(0.5, (400, 40)).astype(float)
    slopes = rng.normal(size=40)
    model = fit(TransferRegressor, sparse.csr_array(X), X @ slopes, site, Ridge(0.01))
    found = model.explain(sparse.csr_array(X[:10]))
    assert list(found) == ["baseline", *(f"x{i}" for i in range(40))]
    np.testing.assert_allclose(found.sum(axis=1), model.predict(X[:10]), atol=1e-5)
    assert error(found, slopes * (X[:10] - X[:OWN].mean(axis=0))) < 0.03


def test_every_site_explains_its_own_rows_under_the_users_names():
    X, signal, site, _ = table(120)
    X = X.rename(columns={"dose": "baseline"}).assign(site=site).set_axis(range(120, 0, -1))
    fits = lautum.fit_sites(
        TransferRegressor(domain_column="site", first_stage="linear"), X, signal
    )
    found = fits.explain(X)
    assert list(found) == ["baseline", "age", "input_baseline", "smokes", "ward", "site"]
    assert found.index.equals(X.index)
    assert not found["site"].any()
    np.testing.assert_allclose(found.sum(axis=1), fits.predict(X), atol=1e-6)


@pytest.mark.parametrize("files", ["format_1/trees.lautum", "format_2/*.lautum"])
def test_files_of_earlier_formats_are_explained(files):
    for path in (Path(__file__).parents[1] / "storage").glob(files):
        model = lautum.load(path)
        inner = model._predictor.model
        each = zip(inner.columns, inner.seen_low, inner.seen_high, strict=True)
        cells = {c.name: c.categories[0] if c.categories else (2 * a + b) / 3 for c, a, b in each}
        X = pd.DataFrame([cells]).reindex(columns=model.feature_names_in_)
        raw = inner.predict(model._rows(X)).raw
        total = raw.max() - raw.mean() if raw.size > 1 else raw.item()
        assert model.explain(X).to_numpy().sum() == pytest.approx(total, abs=1e-5), path


def test_the_reference_shows_no_value_of_under_five_groups():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(20), 6)
    values = rng.lognormal(size=20)
    reference = fit_reference(Rows.of(values[groups, None], group=groups), unnamed_numbers(1), ())
    assert len(reference.values) == 4
    assert abs(reference.values[:, None] - values).min() > 1e-4
    assert fit_reference(Rows.of(values[:4, None]), unnamed_numbers(1), ()) is None


def reasons(model, X, folder):
    model.save(folder / "model")
    X.to_csv(folder / "new.csv", index=False)
    arguments = ["predict", str(folder / "model"), str(folder / "new.csv"), "--explain"]
    return pd.read_csv(io.StringIO(CliRunner().invoke(app, arguments).stdout))


def test_the_command_words_the_three_largest_reasons(linear, tmp_path):
    model, _ = linear
    X = pd.DataFrame({"age": [95], "dose": [np.nan], "smokes": [0], "ward": ["b"]})
    found = model.explain(X).iloc[0]
    assert found["age"] > 1000
    said = reasons(model, X, tmp_path).iloc[0]
    assert said["reason_1"] == f"age = 95 raises the prediction by {round(found['age'], -1):,.0f}"
    assert said["reason_2"].startswith("ward = b lowers the prediction by ")
    assert said["reason_3"] == f"smokes = 0 lowers the prediction by {-found['smokes']:.0f}"


def test_a_reason_for_a_class_is_a_change_in_its_odds(default, tmp_path):
    model, _ = default
    X = pd.DataFrame({"age": [35, 95], "dose": 1.0, "smokes": [0, 1], "ward": "a"})
    found = np.exp(model.explain(X))
    said = reasons(model, X, tmp_path).filter(like="reason").to_numpy()
    assert f"age = 35 lowers the odds of 'True' {1 / found['age'][0]:.0f}-fold" in said[0]
    assert any(text.startswith("smokes = 1 raises the odds of 'True' ") for text in said[1])
