"""A converted booster gives its library's own predictions, or is refused by name."""

import json
import warnings
from dataclasses import replace

import lightgbm
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import lautum
from lautum.stages import xgboost_trees
from lautum.stages.boosted_model import BoostedModel
from lautum.stages.boosters import last_step, portable

xgboost = pytest.importorskip("xgboost")
XGB = {"n_estimators": 6, "n_jobs": 1, "enable_categorical": True}
LGBM = {"n_estimators": 6, "n_jobs": 1, "verbose": -1, "min_child_samples": 5}


def table(levels="xyzu"):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, len(levels), 300)
    X = pd.DataFrame({"a b": rng.normal(size=300), "n": rng.integers(-1, 3, 300)})
    X["ward"] = pd.Categorical(np.array(list(levels))[codes])
    y = np.exp((X["a b"] + X["n"] + codes % 2) / 2)
    X.loc[::9, "a b"] = np.nan
    X.loc[::11, "ward"] = np.nan
    return X, y


def assert_agrees(own, X, given=None):
    """Convert on half the rows, and compare on all."""
    given = X if given is None else given
    converted = portable(FrozenEstimator(own), given[:150], None)
    assert isinstance(last_step(converted), BoostedModel)
    method = "predict_proba" if hasattr(own, "classes_") else "predict"
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        expected = getattr(own, method)(X)
    np.testing.assert_allclose(getattr(converted, method)(given), expected, rtol=2e-5, atol=2e-5)


def through_a_file(stage, X, y, path):
    model = lautum.TransferRegressor(first_stage=stage, strategies=["source_only"])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lautum.LautumWarning)
        model.fit(X[:40], y[:40]).save(path / "model")
    return lautum.load(path / "model")


@pytest.mark.parametrize(
    "options",
    [
        {"booster": "dart", "rate_drop": 0.5},
        {"missing": -1},
        {"missing": 0},
        {"base_score": 1e4},
        {"num_parallel_tree": 3, "subsample": 0.6},
        {"max_cat_to_onehot": 10},
        {"objective": "reg:gamma"},
        {"objective": "reg:tweedie"},
        {"objective": "reg:absoluteerror"},
        {"objective": "reg:quantileerror", "quantile_alpha": 0.3},
        {"objective": "survival:cox"},
    ],
    ids=str,
)
def test_xgboost_options(options):
    X, y = table()
    assert_agrees(xgboost.XGBRegressor(**XGB | options).fit(X, y), X)


@pytest.mark.parametrize(
    "options",
    [
        {"boosting_type": "dart"},
        {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1},
        {"zero_as_missing": True},
        {"use_missing": False},
        {"reg_sqrt": True},
        {"objective": "tweedie"},
        {"objective": "quantile"},
        {"min_child_samples": 1000},
    ],
    ids=str,
)
def test_lightgbm_options(options):
    X, y = table()
    assert_agrees(lightgbm.LGBMRegressor(**LGBM | options).fit(X, y), X)


@pytest.mark.parametrize(
    ("own", "classes"),
    [
        (lightgbm.LGBMClassifier(**LGBM, sigmoid=0.4), 2),
        (lightgbm.LGBMClassifier(**LGBM, objective="multiclassova", sigmoid=2), 3),
        (lightgbm.LGBMClassifier(**LGBM, objective="multiclass", num_class=2), 2),
        (xgboost.XGBClassifier(**XGB, objective="multi:softmax"), 3),
        (xgboost.XGBClassifier(**XGB, booster="dart", rate_drop=0.5), 3),
        (xgboost.XGBClassifier(**XGB, num_parallel_tree=3, subsample=0.8), 3),
    ],
)
def test_classifiers(own, classes):
    X, y = table()
    assert_agrees(own.fit(X, pd.qcut(y, classes, labels=False)), X)


def test_early_stopping():
    X, y = table()
    held_out = [(X[:50], y[50:100])]
    own = xgboost.XGBRegressor(**XGB, early_stopping_rounds=3)
    own.fit(X, y, eval_set=held_out, verbose=False)
    assert own.best_iteration + 1 < own.get_booster().num_boosted_rounds()
    assert_agrees(own, X)


def test_pruned_trees():
    X, y = table()
    X = X.drop(columns="ward")
    assert_agrees(xgboost.XGBRegressor(n_estimators=6, tree_method="exact", gamma=5).fit(X, y), X)


@pytest.mark.parametrize("own", [xgboost.XGBRegressor(**XGB), lightgbm.LGBMRegressor(**LGBM)])
def test_whole_numbers_are_rounded_as_the_library_rounds_them(own, tmp_path):
    rng = np.random.default_rng(0)
    day = rng.integers(1, 29, 300)
    X = 20240100 + day[:, None]
    y = rng.normal(size=29)[day]
    model = through_a_file(FrozenEstimator(own.fit(X, y)), X, y, tmp_path)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        np.testing.assert_allclose(model.predict(X), own.predict(X), atol=1e-5)


def test_cells_absent_from_a_sparse_matrix(tmp_path):
    X, y = table()
    X = X[["n", "ward"]].astype(str)
    assert_agrees(make_pipeline(OneHotEncoder(), xgboost.XGBRegressor(**XGB)).fit(X, y), X)
    matrix = OneHotEncoder().fit_transform(X)
    own = xgboost.XGBRegressor(**XGB).fit(matrix, y)
    model = through_a_file(own.get_booster(), matrix, y, tmp_path)
    for given in (matrix, sparse.csc_array(matrix), matrix.toarray()):
        np.testing.assert_allclose(model.predict(given), own.predict(matrix), atol=1e-5)
    matrix.data[::3] = 0  # a stored zero is a value
    assert_agrees(own, matrix)


def test_nested_pipelines_with_columns_in_another_order(tmp_path):
    X, y = table()
    X = X.drop(columns="ward")
    inner = make_pipeline("passthrough", xgboost.XGBRegressor(**XGB))
    own = make_pipeline(StandardScaler(), inner).fit(X, y)
    model = through_a_file(FrozenEstimator(own), X[["n", "a b"]], y, tmp_path)
    np.testing.assert_allclose(model.predict(X), own.predict(X), atol=1e-5)


@pytest.mark.parametrize("own", [xgboost.XGBRegressor(**XGB), lightgbm.LGBMRegressor(**LGBM)])
@pytest.mark.parametrize(
    "levels",
    [
        ["Bern", "Zürich", "Genève"],
        ["東京", "大阪", "京都", "名古屋"],
        ["Москва", "Казань", "Омск"],
        np.array([30, 7, 10], dtype=np.int32),
    ],
)
def test_categories_in_any_script(own, levels):
    X, y = table(levels)
    own.fit(X, y)
    assert_agrees(own, X)
    if isinstance(levels, list):
        assert_agrees(own, X, X.astype({"ward": object})[["ward", "n", "a b"]])
        assert_agrees(own, X, X.assign(ward=X["ward"].cat.reorder_categories(levels)))


def keeps_whole(own, names):
    """Whether it stored all the bytes of these categories' names, which XGBoost 3.2 does not."""
    saved = json.loads(own.get_booster().save_raw("json"))
    stored = saved["learner"]["gradient_booster"]["model"]["cats"]["enc"]
    return sum(len(column["values"]) for column in stored) == len("".join(names).encode())


def test_categories_that_xgboost_cannot_name_are_refused():
    X, y = table(["Bern", "Zürich", "Genève"])
    own = xgboost.XGBRegressor(**XGB).fit(X, y)
    if keeps_whole(own, X["ward"].cat.categories):
        rows = X[X["ward"] == "Zürich"]
        assert_agrees(own, rows, rows.assign(ward="Zürich"))
    else:
        with pytest.raises(ValueError, match=r"XGBRegressor has only fragments.*'ward'"):
            portable(own, X.assign(ward="Zürich"), None)

    saved = json.loads(own.get_booster().save_raw("json"))
    del saved["learner"]["gradient_booster"]["model"]["cats"]  # as before XGBoost 3.1
    with pytest.raises(ValueError, match="does not name the categories of 'ward'"):
        portable(xgboost.Booster(model_file=bytearray(json.dumps(saved).encode())), X, None)


def test_categories_that_xgboost_itself_confuses_are_refused():
    X, y = table(["\u0431", "\u0432", "\u0433"])  # Cyrillic letters, whose first bytes are equal
    own = xgboost.XGBRegressor(**XGB).fit(X, y)
    if keeps_whole(own, X["ward"].cat.categories):
        assert_agrees(own, X)
    else:
        with pytest.raises(ValueError, match="XGBRegressor confuses the categories"):
            portable(own, X, None)


def test_trees_that_differ_from_the_model_are_refused(monkeypatch):
    X, y = table()
    own = xgboost.XGBRegressor(**XGB).fit(X, y)
    trees = xgboost_trees._trees
    monkeypatch.setattr(xgboost_trees, "_trees", lambda *a: replace(trees(*a), scale=1.001))
    with pytest.raises(ValueError, match=r"XGBRegressor cannot be used.*its own predictions"):
        lautum.TransferRegressor(first_stage=FrozenEstimator(own)).fit(X, y)


def test_leaves_that_xgboost_loses_to_rounding_are_refused():
    X, y = table()
    own = xgboost.XGBRegressor(**XGB | {"n_estimators": 200}, max_depth=2, learning_rate=0.01)
    assert_agrees(own.fit(X, y + 2000), X)
    with pytest.raises(ValueError, match="differ from its own predictions"):
        portable(own.fit(X, y + 1e6), X, None)


def test_a_booster_that_is_not_converted_takes_its_columns_by_name():
    X, y = table()
    X = X[["a b", "n"]].fillna(0)
    own = lightgbm.LGBMRegressor(**LGBM, linear_tree=True).fit(X, y)
    model = lautum.TransferRegressor(first_stage=FrozenEstimator(own), strategies=["source_only"])
    reordered = X[["n", "a b"]][:40]
    np.testing.assert_allclose(model.fit(reordered, y[:40]).predict(reordered), own.predict(X[:40]))


def test_scores_that_are_not_probabilities_are_refused():
    X, y = table()
    own = lightgbm.LGBMClassifier(**LGBM, objective="regression", learning_rate=1.9).fit(X, y > 2)
    with pytest.raises(ValueError, match="LGBMClassifier gives scores that are not probabilities"):
        lautum.TransferClassifier(first_stage=FrozenEstimator(own)).fit(X, y > 2)
