"""A user's scikit-learn or survival model as a first stage, and new rows for it in the command."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
import sklearn
from lightgbm import LGBMRegressor
from scipy import stats
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from typer.testing import CliRunner

import lautum
from lautum.cli import app

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
UNCHANGED = {"strategies": ["source_only"]}
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(400, 3)), columns=list("abc"))
SCORE = (X @ [1.0, -0.7, 0.4]).to_numpy()
Y = SCORE + rng.normal(size=400)
TIME = 365 * rng.exponential(np.exp(-SCORE))
END = rng.uniform(400, 2000, 400)
FOLLOWED = np.rec.fromarrays([TIME <= END, np.minimum(TIME, END)], names=["event", "time"])


def survival_model(own):
    model = lautum.TransferSurvival(first_stage=own, horizon=365, **UNCHANGED)
    return model.fit(X[:60], pd.DataFrame(FOLLOWED[:60]))


def test_columns_are_found_by_name(tmp_path):
    own = make_pipeline(StandardScaler(), Ridge()).fit(X, Y)
    model = lautum.TransferRegressor(first_stage=FrozenEstimator(own), **UNCHANGED)
    wider = X[["c", "a", "b"]].assign(extra=X["a"] ** 2)
    model.fit(wider[:40], Y[:40]).save(tmp_path / "model")
    np.testing.assert_allclose(lautum.load(tmp_path / "model").predict(wider), own.predict(X))
    with pytest.raises(ValueError, match="Ridge needs 'b', which X lacks"):
        model.fit(wider.drop(columns="b"), Y)


@pytest.mark.parametrize("requested", [True, False])
def test_weights_reach_a_pipeline_under_metadata_routing(requested):
    weights = np.linspace(0.1, 5, 400)
    model = lautum.TransferRegressor(target_domain=True, **UNCHANGED)
    with sklearn.config_context(enable_metadata_routing=True):
        scaler = StandardScaler()
        ridge = Ridge(1e-9)
        if requested:
            scaler.set_fit_request(sample_weight=True)
            ridge.set_fit_request(sample_weight=True)
        model.set_params(first_stage=make_pipeline(scaler, make_pipeline(ridge)))
        model.fit(X, Y, sample_domain=X.index < 40, sample_weight=weights)
    expected = Ridge(1e-9).fit(X[40:], Y[40:], weights[40:])
    np.testing.assert_allclose(model.predict(X), expected.predict(X), atol=1e-6)
    # From version 1.10, a pipeline's steps ask for weights by themselves.
    is_routed = requested or sklearn.get_config().get("enable_metadata_auto_requests")
    means = np.average(X[40:], axis=0, weights=weights[40:] if is_routed else None)
    np.testing.assert_allclose(model.first_stage_[0].mean_, means)


@pytest.mark.parametrize(
    "weights",
    [{0: 1, 1: 5}, {False: 1, True: 2.5}, {np.int64(0): 1, np.int64(1): 2}, Counter([0, 1, 1])],
)
def test_class_weights_are_saved(weights, tmp_path):
    labels = np.array(list(weights))[(Y > 0).astype(int)]
    own = LogisticRegression(class_weight=weights).fit(X, labels)
    model = lautum.TransferClassifier(first_stage=FrozenEstimator(own), **UNCHANGED)
    model.fit(X[:40], labels[:40]).save(tmp_path / "model")
    loaded = lautum.load(tmp_path / "model")
    assert loaded.first_stage_.estimator.class_weight == weights
    np.testing.assert_allclose(loaded.first_stage_.predict_proba(X), own.predict_proba(X))


def test_the_command_reads_the_columns_that_only_the_booster_uses(tmp_path):
    regions = pd.Categorical(np.array(["north", "NA", "south"])[X.index % 3])
    table = X.assign(region=regions)
    labels = Y + 4 * (regions == "NA") - 3 * (regions == "south")
    own = LGBMRegressor(n_estimators=8, verbose=-1, n_jobs=1).fit(table, labels)
    wider = table.assign(note="none taken")
    model = lautum.TransferRegressor(first_stage=own.booster_, **UNCHANGED)
    model.fit(wider[::3], labels[::3]).save(tmp_path / "model")
    with pytest.raises(ValueError, match=r"Booster needs 'region', which X lacks"):
        model.predict(X)
    wider.to_csv(tmp_path / "new.csv", index=False)
    files = [str(tmp_path / name) for name in ("model", "new.csv", "out.csv")]
    done = CliRunner().invoke(app, ["predict", *files[:2], "--output", files[2]])
    assert done.exit_code == 0, done.output
    np.testing.assert_allclose(pd.read_csv(files[2])["prediction"], own.predict(table), atol=1e-6)


def test_xgboosts_hazard_ratios_are_logged(tmp_path):
    xgboost = pytest.importorskip("xgboost")
    signed = np.where(FOLLOWED.event, FOLLOWED.time, -FOLLOWED.time)
    for booster in ("gblinear", "gbtree"):
        own = xgboost.XGBRegressor(objective="survival:cox", booster=booster, n_estimators=5)
        model = survival_model(FrozenEstimator(own.fit(X, signed)))
        np.testing.assert_allclose(model.predict(X), -np.expm1(-own.predict(X)), atol=1e-5)
    assert any("no baseline" in said for said in model.assessment_.warnings)
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(lautum.load(tmp_path / "model").predict(X), model.predict(X))

    model.set_params(first_stage=own, target_domain=True)
    model.fit(X, pd.DataFrame(FOLLOWED), sample_domain=X.index < 60)
    by_horizon = np.where(FOLLOWED.time <= 365, signed, -FOLLOWED.time)
    expected = own.fit(X[60:], by_horizon[60:]).predict(X)
    np.testing.assert_allclose(model.predict(X), -np.expm1(-expected), atol=1e-5)


@pytest.mark.parametrize(
    ("errors", "times"),
    [
        ("normal", stats.lognorm(1.3)),
        ("logistic", stats.fisk(1 / 1.3)),
        ("extreme", stats.weibull_min(1 / 1.3)),
    ],
)
def test_an_aft_model_gives_the_risk_of_its_distribution_of_times(errors, times):
    xgboost = pytest.importorskip("xgboost")
    upper = np.where(FOLLOWED.event, FOLLOWED.time, np.inf)
    options = {"aft_loss_distribution": errors, "aft_loss_distribution_scale": 1.3}
    rows = xgboost.DMatrix(X, label_lower_bound=FOLLOWED.time, label_upper_bound=upper)
    own = xgboost.train({"objective": "survival:aft", "max_depth": 2, **options}, rows, 20)
    expected = times.cdf(365 / own.predict(rows))
    np.testing.assert_allclose(survival_model(own).predict(X), expected, atol=1e-5)


def test_scikit_survivals_models_rank_as_they_score_themselves():
    pytest.importorskip("sksurv")
    from sksurv import ensemble, linear_model, svm, tree

    for own in (
        make_pipeline(StandardScaler(), linear_model.IPCRidge()),
        GridSearchCV(linear_model.IPCRidge(), {"alpha": [1]}, cv=2),
        GridSearchCV(tree.SurvivalTree(), {"max_depth": [2]}, cv=2),
        linear_model.CoxnetSurvivalAnalysis(n_alphas=10),
        svm.FastSurvivalSVM(rank_ratio=0.5, fit_intercept=True, random_state=0),
        svm.FastSurvivalSVM(random_state=0),
        ensemble.GradientBoostingSurvivalAnalysis(loss="ipcwls", n_estimators=5),
    ):
        model = survival_model(FrozenEstimator(own.fit(X, FOLLOWED)))
        assert model.score(X, FOLLOWED) == pytest.approx(own.score(X, FOLLOWED), abs=0.01)


@pytest.mark.parametrize(
    "own", [Ridge().fit(X, FOLLOWED.time), LogisticRegression().fit(X, FOLLOWED.event)]
)
def test_a_model_of_another_task_is_refused_for_survival(own):
    with pytest.raises(ValueError, match=f"{type(own).__name__} gives no survival curve"):
        survival_model(FrozenEstimator(own))
