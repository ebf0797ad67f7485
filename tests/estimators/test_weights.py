"""Rows that stand for different shares of their population."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss

import lautum
from lautum import TransferClassifier, TransferRegressor


def case_control(rng, cases):
    X = rng.normal(size=(100 * cases, 3))
    y = rng.random(len(X)) < expit(X[:, 0] - 3.4)
    rows = np.concatenate([np.flatnonzero(y)[:cases], np.flatnonzero(~y)[:cases]])
    return X[rows], y[rows], np.repeat([y.mean(), 1 - y.mean()], cases)


@pytest.mark.parametrize("source", ["rows", "summary", "linear", "none"])
def test_a_weighted_case_control_sample_gives_the_populations_risk(source):
    rng = np.random.default_rng(0)
    X, y, w = case_control(rng, 60)
    Xs, ys, ws = case_control(rng, 250)
    model = TransferClassifier(first_stage="linear" if source == "linear" else "auto")
    given = {}
    if source == "summary":
        made = lautum.summarize(Xs, ys, task="classification", sample_weight=9 * ws, trees=True)
        given["summaries"] = [made]
    elif source != "none":
        X = np.vstack([X, Xs])
        y = np.append(y, ys)
        w = np.append(w, 9 * ws)
        given["sample_domain"] = np.arange(620) < 120
        model.target_domain = True
    found = model.fit(X, y, sample_weight=w, **given).assessment_
    new = rng.normal(size=(5000, 3))
    risk = expit(new[:, 0] - 3.4)
    predicted = model.predict_proba(new)[:, 1]
    assert predicted.mean() == pytest.approx(risk.mean(), rel=0.2)
    assert np.corrcoef(predicted, risk)[0, 1] > 0.7
    loss = log_loss(y[:120], found.left_out["probability_True"], sample_weight=w[:120])
    assert found.left_out_metrics["log_loss"].estimate == pytest.approx(loss)
    if source != "none":
        ratio = found.baselines["source_only"]["observed_over_expected"].estimate
        assert ratio == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize("task", ["regression", "count", "classes"])
def test_a_row_of_no_weight_is_absent_and_a_domains_scale_changes_nothing(sites, task):
    s = sites(task, n=100, p=3)
    rng = np.random.default_rng(0)
    weights = rng.uniform(0.5, 2, 130) * (rng.random(130) > 0.2)
    kept = weights > 0
    model = s.estimator(first_stage="trees")
    whole = model.fit(s.X, s.y, sample_domain=s.domain, sample_weight=weights).assessment_
    scaled = (weights * np.where(s.target, 64, 1))[kept]
    part = model.fit(s.X[kept], s.y[kept], sample_domain=s.domain[kept], sample_weight=scaled)
    assert whole.to_dict() == part.assessment_.to_dict()
    assert list(whole.left_out.index) == list(np.flatnonzero(kept & s.target))


def test_uneven_weights_widen_an_interval_by_the_effective_rows(sites):
    s = sites(m=200)
    widths = []
    for weights in (np.ones(200), np.tile([1, 1, 1, 30], 50)):
        model = TransferRegressor(first_stage="linear")
        model.fit(s.X[s.target], s.y[s.target], sample_weight=weights)
        widths.append(np.log(s.estimate(model).high / s.estimate(model).low))
    assert widths[1] / widths[0] == pytest.approx((200 / 60.3) ** 0.5, rel=0.2)


def test_a_streamed_summary_is_weighted_least_squares(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.uniform(0, 3, 500), "w": rng.integers(0, 4, 500)})
    table["y"] = table["x"] * table["w"] + rng.normal(size=500)
    table.to_csv(tmp_path / "rows.csv", index=False)
    made = lautum.summarize(tmp_path / "rows.csv", "y", task="regression", sample_weight="w")
    sums = made.content.moments
    encoder = made.content.encoder
    peer = LinearRegression().fit(table[["x"]], table["y"], table["w"])
    assert sums.cross[0, 0] / sums.gram[0, 0] / encoder.scale[0] == pytest.approx(peer.coef_[0])
    assert made.rows == (table["w"] > 0).sum()


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf, "much"])
def test_a_bad_weight_is_refused_by_its_row(sites, weight):
    s = sites()
    weights = [1] * 7 + [weight] + [1] * 322
    with pytest.raises(ValueError, match=r"weight.*row 7"):
        s.estimator().fit(s.X, s.y, sample_domain=s.domain, sample_weight=weights)
    with pytest.raises(ValueError, match=r"weight.*row 7"):
        lautum.summarize(s.X, s.y, task="regression", sample_weight=weights)
