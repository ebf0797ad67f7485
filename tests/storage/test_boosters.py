"""A LightGBM or XGBoost model as a first stage, saved, predicts what its library does."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator

import lautum


def table(task):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"])
    X["ward"] = pd.Categorical(rng.choice(list("xyzuvw"), 300))
    score = X["a"] + X["ward"].isin(["x", "u"]) + rng.normal(size=300) / 2
    X.loc[::7, "a"] = np.nan
    if task in ("squared", "poisson"):
        return X, score if task == "squared" else rng.poisson(np.exp(score / 2))
    return X, pd.qcut(score, task, labels=False)


def booster(library, task):
    classes = isinstance(task, int)
    if library == "lightgbm":
        kind = lightgbm.LGBMClassifier if classes else lightgbm.LGBMRegressor
        return kind(
            n_estimators=8, n_jobs=1, verbose=-1, objective=task if task == "poisson" else None
        )
    xgboost = pytest.importorskip("xgboost")
    kind = xgboost.XGBClassifier if classes else xgboost.XGBRegressor
    objective = {"objective": "count:poisson"} if task == "poisson" else {}
    return kind(n_estimators=8, n_jobs=1, enable_categorical=True, **objective)


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize("task", ["squared", "poisson", 2, 3])
@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_a_saved_booster_predicts_as_its_library_does(library, task, native, tmp_path):
    X, y = table(task)
    own = booster(library, task).fit(X[12:], y[12:])
    stage = FrozenEstimator(own)
    if native:
        stage = own.booster_ if library == "lightgbm" else own.get_booster()
    model = lautum.TransferClassifier()
    method = "predict_proba"
    if isinstance(task, str):
        model = lautum.TransferRegressor(loss=task)
        method = "predict"
    model.set_params(first_stage=stage, strategies=["source_only"]).fit(X[:12], y[:12])
    model.save(tmp_path / "model")
    found = getattr(lautum.load(tmp_path / "model"), method)(X)
    np.testing.assert_allclose(found, getattr(own, method)(X), atol=1e-5)
