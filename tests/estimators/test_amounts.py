"""Amounts, by the gamma and Tweedie losses, in Python and from the command."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import GammaRegressor, Ridge
from sklearn.metrics import mean_tweedie_deviance
from sklearn.utils.estimator_checks import parametrize_with_checks
from typer.testing import CliRunner

import lautum
from lautum import TransferRegressor
from lautum.cli import app
from lautum.engine.design import Design
from lautum.engine.losses import GAMMA, TWEEDIE
from lautum.engine.solve import Problem, solve
from lautum.sources.summaries import survey

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
POWERS = {"gamma": 2, "tweedie": 1.5}
SLOPES = np.array([0.6, -0.4, 0.0])
each_loss = pytest.mark.parametrize("loss", POWERS)


def costs(loss, rows, seed=0, level=1000.0):
    """Return X, amounts from the loss's own family, and their true means."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    mean = level * np.exp(X.to_numpy() @ SLOPES)
    claims = 1.5 * np.sqrt(mean / level)
    y = rng.gamma(3, mean / 3) if loss == "gamma" else rng.gamma(rng.poisson(claims), mean / claims)
    return X, y, mean


def fitted(loss, X, y, first_stage="linear", **given):
    """Return a model whose target is the first 40 rows, with three sources."""
    sites = np.where(np.arange(len(X)) < 40, 3, np.arange(len(X)) % 3)
    model = TransferRegressor(loss=loss, target_domain=3, first_stage=first_stage, n_jobs=1)
    return model.fit(X, y, sample_domain=sites, **given)


def log_error(predicted, mean):
    return np.abs(np.log(predicted / mean)).mean()


def reloaded(saved, folder):
    saved.save(folder / "saved.lautum")
    return lautum.load(folder / "saved.lautum")


@each_loss
def test_with_no_source_it_agrees_with_statsmodels(loss):
    sm = pytest.importorskip("statsmodels.api")
    X, y, _ = costs(loss, 1500)
    exposure = np.random.default_rng(1).uniform(0.2, 3, len(y))
    y = y * exposure
    family = sm.families.Tweedie(var_power=POWERS[loss])
    peer = sm.GLM(y, sm.add_constant(X), family, exposure=exposure).fit()

    design = Design.of(1e4 * sm.add_constant(X).to_numpy())  # a flat prior
    own = {"gamma": GAMMA, "tweedie": TWEEDIE}[loss]
    head = solve(Problem(own, design, y, np.log(exposure)[:, None], np.ones(len(y))))
    np.testing.assert_allclose(1e4 * head.mode[:, 0], peer.params, atol=1e-5)
    assert 2 * own.value(y, head.raw).sum() == pytest.approx(peer.deviance)

    model = TransferRegressor(loss=loss, first_stage="linear").fit(X, y, exposure=exposure)
    table = model.coefficients_
    np.testing.assert_allclose(table["estimate"], peer.params, atol=0.01)
    np.testing.assert_allclose(table["standard_error"], peer.bse, rtol=0.15)
    np.testing.assert_allclose(table["rate_ratio"][1:], np.exp(peer.params[1:]), rtol=0.01)
    assert log_error(model.predict(X, exposure=exposure), peer.fittedvalues) < 0.01


@each_loss
def test_the_default_model_predicts_the_mean_with_lopsided_intervals(loss, tmp_path):
    X, y, _ = costs(loss, 640)
    model = fitted(loss, X, y, "auto")
    new, labels, mean = costs(loss, 4000, seed=1)
    predicted = model.predict(new)
    assert log_error(predicted, mean) < 0.2
    low, high = model.predict_interval(new).T
    assert 0.85 < np.mean((low <= labels) & (labels <= high)) < 0.97
    assert np.mean(high - predicted > predicted - low) > 0.95
    quantiles = model.predict_quantiles(new, [0.001, 0.1, 0.5, 0.999])
    assert (np.diff(quantiles) >= 0).all()
    assert quantiles.min() > 0 if loss == "gamma" else quantiles.min() == 0

    metrics = model.assessment_.metrics
    assert metrics.keys() > TransferRegressor().fit(X[:20], y[:20]).assessment_.metrics.keys()
    root = metrics["root_mean_squared_error"]
    assert root.high**2 == pytest.approx(metrics["squared_error"].high)
    assert f"{loss.title()} deviance" in model.assessment_.to_html()

    loaded = reloaded(model, tmp_path)
    np.testing.assert_array_equal(loaded.predict_interval(new), model.predict_interval(new))
    evaluation = loaded.evaluate(new, labels)
    deviance = mean_tweedie_deviance(labels, predicted, power=POWERS[loss])
    assert evaluation.metrics[f"{loss}_deviance"].estimate == pytest.approx(deviance)
    assert evaluation.verdict == "as_expected"

    sources = reloaded(model.sources_, tmp_path)
    for other in POWERS:
        own, labels, _ = costs(other, 40, seed=2)
        later = TransferRegressor(loss=other).fit(own, labels, summaries=[sources])
        assert log_error(later.predict(new), mean) < 0.25


@each_loss
def test_the_units_change_only_the_predictions_units(loss):
    X, y, _ = costs(loss, 340)
    small, large = (fitted(loss, X, y * unit, "trees").predict(X) / unit for unit in (1e-7, 1e9))
    assert log_error(small, large) < 0.01


@each_loss
def test_a_summary_of_either_family_serves(loss, tmp_path):
    X, y, mean = costs(loss, 30, seed=3)
    for family in POWERS:
        summary = reloaded(lautum.summarize(*costs(family, 2000)[:2], task="amount"), tmp_path)
        assert summary.family == family
        model = TransferRegressor(loss=loss, first_stage="linear", source_weight=1)
        table = model.fit(X, y, summaries=[summary]).coefficients_
        np.testing.assert_allclose(table["estimate"][1:], SLOPES, atol=0.06)
        assert log_error(model.predict(X), mean) < 0.15


def test_a_stream_of_rare_claims_keeps_their_mean(tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "SAMPLE_ROWS", 1000)
    X, y, _ = costs("gamma", 20_000)
    y *= np.random.default_rng(1).random(len(y)) < 0.03
    X.assign(cost=y).to_parquet(tmp_path / "claims.parquet")
    summary = lautum.summarize(tmp_path / "claims.parquet", "cost", task="amount", trees=True)
    model = TransferRegressor(loss="tweedie").fit(X[:50], summaries=[summary])
    assert model.predict(X).mean() == pytest.approx(y.mean(), rel=0.15)


def test_two_claims_do_not_rule_out_all_others():
    X, y, _ = costs("gamma", 940)
    y *= np.random.default_rng(1).random(len(y)) < 0.1
    y[:40] = np.r_[900, 900, np.zeros(38)]
    assert (fitted("tweedie", X, y).predict(X) > y.mean() / 100).all()


@pytest.mark.parametrize("claims", [0, 1])
def test_under_two_claims_give_a_model_but_no_estimate(claims):
    X, y, _ = costs("tweedie", 340)
    y[claims:40] = 0
    y[:claims] = 900
    model = fitted("tweedie", X, y)
    assert 0 < model.predict(X).mean() < y.mean() / 2
    assert np.isnan(model.assessment_.metrics["tweedie_deviance"].estimate)
    assert any("no error is estimated" in one for one in model.assessment_.warnings)


@pytest.mark.parametrize("stage", [Ridge(), GammaRegressor()], ids=["negative", "gamma"])
def test_a_first_stage_of_ones_own_is_used_and_saved(stage, tmp_path):
    X, y, mean = costs("gamma", 340, level=1e-5)
    model = reloaded(fitted("gamma", X, y, stage), tmp_path)
    assert log_error(model.predict(X), mean) < 0.25


def test_later_rows_widen_the_bias_in_the_labels_units():
    X, y, _ = costs("gamma", 340)
    assessment = fitted("gamma", X, y, date=np.arange(340) % 40).assessment_
    now, later = assessment.same_period_metrics, assessment.metrics
    assert later["bias"].high - now["bias"].high > 5
    assert later["root_mean_squared_error"].high ** 2 == pytest.approx(later["squared_error"].high)


@pytest.mark.parametrize(
    ("loss", "label", "said"),
    [("tweedie", -3, "negative amount"), ("gamma", -3, "negative"), ("gamma", 0, "'tweedie'")],
)
def test_an_impossible_amount_is_refused_by_its_row(loss, label, said):
    X, y, _ = costs("gamma", 30)
    y[7] = label
    with pytest.raises(ValueError, match=f"row 7.*{said}"):
        TransferRegressor(loss=loss).fit(X, y)


@each_loss
def test_python_suggests_the_loss_but_keeps_its_own(loss):
    X, y, _ = costs(loss, 100)
    assessment = TransferRegressor().fit(X, y).assessment_
    assert assessment.task == "regression"
    assert f"Consider loss={loss!r}" in str(assessment)
    for labels in (np.sqrt(y) + 500, y - 500, np.round(y / 500)):
        assert not TransferRegressor(first_stage="linear").fit(X, labels).assessment_.inputs


@parametrize_with_checks(
    [TransferRegressor(loss="gamma", first_stage="linear")],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "a weight is no count of repeats"
        for kind in ("dense", "sparse")
    },
)
def test_check_estimator(estimator, check):
    check(estimator)


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Run the command on a table of X and y, and return its JSON and its notes."""
    monkeypatch.chdir(tmp_path)

    def run(X, y, words, verb="fit"):
        X.assign(cost=y).to_csv("rows.csv", index=False)
        result = CliRunner().invoke(app, f"{verb} rows.csv --label cost {words}".split())
        assert result.exit_code == 0, result.output
        found = json.loads(result.stdout) if "--json" in words else None
        return found, " ".join(result.stderr.split())

    return run


@each_loss
def test_the_command_chooses_a_log_link_where_it_predicts_better(loss, command):
    X, y, mean = costs(loss, 400)
    y *= mean / 1000
    found, notes = command(X, y, "--first-stage linear --json")
    assert (found["task"], found["family"]) == ("amount", loss)
    assert "lower on a log link. To choose otherwise, give --task regression." in notes
    found, notes = command(X, y, "--first-stage linear --json --task regression")
    assert found["task"] == "regression"
    assert "Consider" not in notes


def test_the_command_keeps_regression_for_a_skewed_sum(command):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.exponential(size=(300, 2)), columns=["a", "b"])
    y = 100 * X["a"] + 20 * X["b"] + rng.uniform(1, 20, len(X))
    assert command(X, y, "--first-stage linear --json")[0]["task"] == "regression"


@pytest.mark.parametrize(("flag", "task"), [("", "regression"), ("--task amount", "amount")])
def test_the_command_follows_a_summarys_task(flag, task, command):
    command(*costs("tweedie", 300)[:2], f"--output source.lautum {flag}", "summarize")
    found, _ = command(*costs("gamma", 60, seed=1)[:2], "--source source.lautum --json")
    assert (found["task"], found["family"]) == (task, "tweedie" if flag else None)
