"""The posteriors behind the verdicts, against quadrature and simulations with a known truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from sklearn.metrics import log_loss, roc_auc_score

import lautum
from lautum import TransferClassifier, TransferRegressor, TransferSurvival
from lautum.assessment.comparisons import Comparison, reconciled
from lautum.assessment.later.record import LogRatio, TimeCost
from lautum.assessment.posteriors import Component, _posterior, like_the_sources, rank_posterior
from lautum.outcomes import outcome_for
from lautum.outcomes.intervals import Estimate
from lautum.rows import Rows
from lautum.sources.differences.gains import HeldOutFigures

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")


def site(rng, rows, task="regression"):
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    raw = X["a"].to_numpy() * (0.7 if task == "regression" else 1.2)
    if task == "binary":
        return X, 1 * (raw + rng.logistic(size=rows) > 0)
    if task == "survival":
        time = rng.exponential(np.exp(-raw / 2))
        return X, pd.DataFrame({"time": time.clip(0, 2), "event": time < 2})
    return X, raw + rng.normal(size=rows)


def sources_for(kind, task):
    X, y = site(np.random.default_rng(0), 920, task)
    domain = np.where(np.arange(920) < 20, 0, 1 + np.arange(920) % 6)
    return kind(target_domain=0).fit(X, y, sample_domain=domain).sources_.without_sketches()


@pytest.fixture(scope="module")
def sources():
    return sources_for(TransferRegressor, "regression")


def test_the_posterior_is_that_of_quadrature():
    prior = [Component(0.3, 0.05, 0.05), Component(0.7, -0.4, 0.2)]

    def density(x):
        mixture = sum(one.mass * stats.t.pdf(x, 4, one.centre, one.scale) for one in prior)
        return mixture * stats.t.pdf(-0.1, 19, x, 0.2)

    below, above = (integrate.quad(density, *ends)[0] for ends in ((-9, 0), (0, 9)))
    found = _posterior(-0.1, 0.2, 19, prior)
    assert found.below(0) == pytest.approx(below / (below + above), abs=0.003)
    moved = found.plus(1.0, 0.0)
    assert moved.quantile(0.3) == pytest.approx(found.quantile(0.3) + 1, abs=0.01)


def test_many_sites_show_how_far_they_differ():
    rng = np.random.default_rng(1)
    errors = rng.uniform(0.1, 0.4, 2000)
    values = rng.normal(-0.5, np.hypot(0.2, errors))
    found = like_the_sources(values, errors, apart=1.0)
    assert found == pytest.approx((-0.5, 0.2), abs=0.025)


def test_20_rows_show_a_useful_model_but_not_one_of_shuffled_labels(sources):
    rng = np.random.default_rng(2)
    real = []
    shuffled = []
    for _ in range(20):
        X, y = site(rng, 20)
        for found, labels in ((real, y), (shuffled, rng.permutation(y))):
            found.append(TransferRegressor().fit(X, labels, summaries=[sources]).assessment_)
        # Only by the luck of a correlation that chance gives one time in eight.
        by_chance = stats.pearsonr(X["a"], labels, alternative="greater").pvalue
        assert shuffled[-1].use_verdict != "useful" or by_chance < 1 / 8
    assert np.mean([one.use_verdict == "useful" for one in real]) >= 0.8  # a third is explained
    assert not any(one.use_verdict == "no_better" for one in real)
    assert np.mean([one.metrics["r_squared"].estimate for one in real]) == pytest.approx(
        0.3, abs=0.07
    )
    for one in (*real, *shuffled):
        risk = one.metrics["squared_error"].estimate
        ratios = {
            name: risk / each["squared_error"].estimate for name, each in one.baselines.items()
        }
        if one.use_verdict == "useful":
            assert ratios["constant"] < 0.98 and one.use_probability >= 0.8
        if one.verdict == "borrow":
            assert ratios["target_only"] < 0.98 and one.borrow_probability >= 0.9


def test_sources_that_agree_seldom_earn_borrow_from_a_target_that_loses_by_it(sources):
    rng = np.random.default_rng(8)
    slopes = np.array([1.5, 0.1, -0.1])
    new = site(rng, 1000)[0]
    said = []
    for _ in range(24):
        X = site(rng, 20)[0]
        y = X @ slopes + rng.normal(size=20)
        models = [TransferRegressor().fit(X, y, summaries=each) for each in ([sources], [])]
        ours, alone = (1 + np.mean((one.predict(new) - new @ slopes) ** 2) for one in models)
        if ours > 1.05 * alone:
            said.append(models[0].assessment_.verdict == "borrow")
    assert len(said) >= 8 and np.mean(said) < 0.2


def test_no_better_is_at_odds_with_a_gain_in_the_table():
    even = Comparison("constant", _posterior(0.0, 0.005, 999, [Component(1, 0.0, 0.1)]))
    assert even.gains_nothing and not even.loses
    assert even.contradicts(np.log(0.95)) and not even.contradicts(0.0)


def test_the_table_agrees_with_a_verdict_on_later_rows_too():
    gain = Comparison("constant", _posterior(-0.3, 0.02, 999, [Component(1, 0.0, 1.0)]))
    costs = dict.fromkeys(["constant", "target_only", "source_only"], LogRatio(0.0, 0.05))
    cost = TimeCost(
        model=LogRatio(0.1, 0.05), **costs, raw_error=0, period=1, in_days=True, backtests=[]
    )
    assert gain.later(cost).wins
    figures = {
        name: {"squared_error": Estimate(loss, loss / 2, 2 * loss)}
        for name, loss in (("model", 0.95), ("constant", 1.0))
    }
    rows = Rows.of(np.empty((20, 0)))
    found = reconciled(figures, {"constant": gain}, outcome_for("regression"), rows, 0.9, cost)
    assert 0.95 * np.exp(0.1) < 0.98 * found["constant"]["squared_error"].estimate


def test_a_loaded_model_has_the_same_probabilities(sources, tmp_path):
    sources.save(tmp_path / "sources")
    X, y = site(np.random.default_rng(3), 20)
    model = TransferRegressor().fit(X, y, summaries=[lautum.load(tmp_path / "sources")])
    model.save(tmp_path / "model")
    found = lautum.load(tmp_path / "model").assessment_.to_dict()
    direct = TransferRegressor().fit(X, y, summaries=[sources]).assessment_
    assert found["use_probability"] == pytest.approx(direct.use_probability)
    assert found["borrow_probability"] == pytest.approx(direct.borrow_probability)
    assert TransferRegressor().fit(X, y).assessment_.borrow_probability is None


def test_a_gain_of_under_two_percent_is_never_useful_however_sure():
    rng = np.random.default_rng(4)
    X = rng.normal(size=(4000, 2))
    model = TransferRegressor(first_stage="linear").fit(X, 0.1 * X[:, 0] + rng.normal(size=4000))
    assert model.assessment_.use_probability > 0.95
    assert model.assessment_.use_verdict != "useful"
    assert "barely better than guessing" in model.assessment_.advice


def test_the_auc_draws_on_the_sources():
    rng = np.random.default_rng(5)
    sources = sources_for(TransferClassifier, "binary")
    new, truth = site(rng, 3000, "binary")
    misses = []
    for _ in range(12):
        model = TransferClassifier().fit(*site(rng, 20, "binary"), summaries=[sources])
        auc = roc_auc_score(truth, model.predict_proba(new)[:, 1])
        found = model.assessment_
        misses.append(
            [one["auc"].estimate - auc for one in (found.metrics, found.left_out_metrics)]
        )
    shrunk, local = np.sqrt(np.mean(np.square(misses), axis=0))
    assert shrunk < min(0.06, 0.6 * local)


def test_the_aucs_interval_allows_for_a_target_apart_from_sources_that_agree():
    rng = np.random.default_rng(9)
    agreed = HeldOutFigures("auc", 0, np.full(40, 1.1), np.full(40, 0.02))
    holds = []
    for truth in rng.normal(1.1, 0.09, 200):  # as the arcsine of the root
        found = rank_posterior((rng.normal(truth, 0.13), 0.13), 20, agreed).estimate(0.9)
        holds.append(found.low < np.sin(truth) ** 2 < found.high)
    assert 0.86 <= np.mean(holds) <= 0.95


def test_a_lone_sources_doubt_does_not_darken_the_estimate_for_separable_classes(monkeypatch):
    rng = np.random.default_rng(0)
    centres, shift = rng.normal(size=(2, 5, 8)) * [[[1.5]], [[1.2]]]

    def drawn(rows, moved):
        y = rng.integers(5, size=rows)
        return (centres + moved * shift)[y] + rng.normal(size=(rows, 8)), y

    X, y = (np.concatenate(pair) for pair in zip(drawn(30, 1), drawn(200, 0), strict=True))
    model = TransferClassifier(target_domain=True).fit(X, y, sample_domain=np.arange(230) < 30)
    new, labels = drawn(3000, 1)
    truth = log_loss(labels, model.predict_proba(new))
    said = model.assessment_.metrics["log_loss"].estimate
    monkeypatch.setattr("lautum.tuning.ENTROPY_POWER", 0.0)
    model.fit(X, y, sample_domain=np.arange(230) < 30)
    unaware = model.assessment_.metrics["log_loss"].estimate
    assert abs(np.log(said / truth)) < np.log(unaware / truth)


def test_survivals_error_and_concordance_draw_on_the_sources():
    X, y = site(np.random.default_rng(6), 940, "survival")
    domain = np.where(np.arange(940) < 40, 0, 1 + np.arange(940) % 6)
    model = TransferSurvival(target_domain=0, horizon=1.5).fit(X, y, sample_domain=domain)
    found = model.assessment_
    checked = model.evaluate(*site(np.random.default_rng(7), 1500, "survival")).metrics
    for name in ("integrated_brier", "concordance"):
        assert found.metrics[name] != found.left_out_metrics[name]
        assert found.metrics[name].low < checked[name].estimate < found.metrics[name].high
