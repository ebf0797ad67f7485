"""Ordered classes: the model against independent fits, its order, and every road to it."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.preprocessing import StandardScaler
from typer.testing import CliRunner

import lautum
from lautum import TransferClassifier
from lautum.cli import app
from lautum.engine.cumulative_logit import CumulativeLogit
from lautum.engine.design import Design
from lautum.engine.solve import Problem, solve
from lautum.outcomes.cut_points import Graded, even_cuts, fit_cuts
from lautum.report import plot_predictions
from lautum.sources.summaries import survey

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
GRADES = ["slight", "mild", "moderate", "grave"]  # in no alphabetical order
CUTS = np.array([-1.0, 0.3, 2.0])
SCORE = "ranked_probability_score"


def site(rows, seed, cuts=CUTS, bend=0.0):
    """Return columns, their grades as an ordered categorical, and the true P(grade or lower)."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    score = 1.2 * X["a"] - 0.6 * X["b"] + bend * (X["c"].abs() - 0.8)
    at_most = expit(cuts - score.to_numpy()[:, None])
    codes = (rng.random((rows, 1)) > at_most).sum(axis=1)
    y = pd.Series(pd.Categorical.from_codes(codes, GRADES, ordered=True), name="grade")
    return X, y, at_most


def linear(**parameters):
    return TransferClassifier(**{"first_stage": "linear"} | parameters)


def cumulative(model, X):
    return model.predict_proba(X).cumsum(axis=1)[:, :-1]


def error(model, **truth):
    X, _, at_most = site(1000, 99, **truth)
    return np.abs(cumulative(model, X) - at_most).mean()


def run(words, code=0):
    result = CliRunner().invoke(app, words.split(), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return " ".join(result.output.split())


@pytest.fixture(scope="module")
def peer():
    ordinal = pytest.importorskip("statsmodels.miscmodels.ordinal_model")
    X, y, _ = site(1500, 0)
    fit = ordinal.OrderedModel(y, X, distr="logit").fit(method="bfgs", gtol=1e-8, disp=False)
    return X, y, fit, fit.model.transform_threshold_params(fit.params)[1:-1]


def test_with_flat_priors_the_slopes_and_cut_points_are_statsmodels(peer):
    X, y, fit, theirs = peer
    labels = y.cat.codes.to_numpy(float)
    ones = np.ones(len(y))
    design = Design.of(X.to_numpy(), flat=True)
    head = solve(Problem(CumulativeLogit(theirs), design, labels, 0 * ones[:, None], ones))
    np.testing.assert_allclose(head.mode[:, 0], fit.params[:3], atol=1e-4)
    assert head.energy == pytest.approx(-fit.llf)
    cuts, _ = fit_cuts(even_cuts(4), Graded(labels, head.raw[:, 0], ones), [100.0])
    np.testing.assert_allclose(cuts, theirs, atol=3e-3)


def test_the_estimators_coefficients_and_probabilities_are_near_statsmodels(peer):
    X, y, fit, cuts = peer
    model = linear().fit(X, y)
    table = model.coefficients_
    names = ["cut_point(slight|mild)", "cut_point(mild|moderate)", "cut_point(moderate|grave)"]
    assert list(table.index) == ["a", "b", "c", *names]
    np.testing.assert_allclose(table["estimate"], [*fit.params[:3], *cuts], atol=0.02)
    np.testing.assert_allclose(table["odds_ratio"][:3], np.exp(table["estimate"][:3]))
    np.testing.assert_allclose(table["standard_error"][:3], fit.bse[:3], rtol=0.15)
    np.testing.assert_allclose(model.predict_proba(X), fit.predict(X), atol=0.01)
    by_hand = expit(table["estimate"][3:].to_numpy() - (X @ table["estimate"][:3]).values[:, None])
    np.testing.assert_allclose(cumulative(model, X), by_hand, atol=1e-9)


def test_the_loss_has_the_derivatives_of_its_values():
    loss = pickle.loads(pickle.dumps(CumulativeLogit(CUTS)))
    labels = np.tile(np.arange(4.0), 3)
    raw = np.repeat([-30.0, 0.4, 6.0], 4)[:, None]
    below, at, above = (loss.value(labels, raw + step) for step in (-1e-3, 0, 1e-3))
    gradient, curvature = loss.gradient_curvature(labels, raw)
    np.testing.assert_allclose(gradient[:, 0], (above - below) / 2e-3, atol=1e-6)
    np.testing.assert_allclose(curvature[:, 0], (above - 2 * at + below) / 1e-6, atol=1e-6)


def test_left_out_cut_points_are_near_those_of_a_refit():
    X, y, _ = site(30, 1)
    rows = Graded(y.cat.codes.to_numpy(float), X["a"].to_numpy(), np.ones(30))
    whole, without = fit_cuts(even_cuts(4), rows, [0.7, 2.0], groups=np.arange(30))
    others = (Graded(*(np.delete(one, i) for one in rows)) for i in range(30))
    refitted = np.diff([fit_cuts(even_cuts(4), one, [0.7, 2.0])[0] for one in others])
    moved = np.abs(refitted - np.diff(whole)).mean()
    assert np.abs(np.diff(without) - refitted).mean() < 0.25 * moved


@pytest.mark.parametrize("rows", [20, 80])
def test_predictions_are_unbiased_and_the_estimate_is_honest(rows):
    source = lautum.summarize(*site(1000, 1000)[:2], task="ordinal")
    new, _, at_most = site(1000, 99, CUTS + 0.5)
    biases, losses, figures = [], [], []
    for seed in range(12):
        model = linear().fit(*site(rows, seed, CUTS + 0.5)[:2], summaries=[source])
        errors = cumulative(model, new) - at_most
        biases.append(errors.mean(axis=0))
        losses.append((errors**2 + at_most * (1 - at_most)).sum(axis=1).mean())
        figures.append(model.assessment_.metrics[SCORE])
    assert np.abs(np.mean(biases, axis=0)).max() < 0.25 / rows**0.5
    assert np.mean([one.estimate for one in figures]) == pytest.approx(np.mean(losses), rel=0.12)
    assert sum(one.low < loss < one.high for one, loss in zip(figures, losses, strict=True)) >= 9


@pytest.fixture(scope="module")
def whole():
    X, y, _ = site(640, 2, bend=3.0)
    domain = np.append(np.zeros(40, int), np.arange(600) % 3 + 1)
    model = TransferClassifier(target_domain=0).fit(X, y, sample_domain=domain)
    return X, y, domain, model


def test_trees_and_networks_learn_what_a_linear_model_cannot(whole):
    X, y, domain, model = whole
    straight = linear(target_domain=0).fit(X, y, sample_domain=domain)
    assert error(model, bend=3.0) < 0.6 * error(straight, bend=3.0)
    assert model.assessment_.use_verdict == "useful"
    assert list(model.classes_) == GRADES
    far = model.predict_proba(pd.concat([X, 1e6 * X]))
    assert (far >= 0).all()
    np.testing.assert_allclose(far.sum(axis=1), 1)


def test_saved_models_and_saved_sources_predict_alike(whole, tmp_path):
    X, y, _, model = whole
    model.save(tmp_path / "model")
    loaded = lautum.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert "Ranked probability score" in loaded.assessment_.to_html()
    model.sources_.save(tmp_path / "sources")
    sources = lautum.load(tmp_path / "sources")
    assert "Cut points" in str(sources)
    later = TransferClassifier().fit(X[:40], y[:40].astype(str), summaries=[sources])
    assert list(later.classes_) == GRADES
    assert np.abs(later.predict_proba(X) - model.predict_proba(X)).mean() < 0.02
    assert error(TransferClassifier().fit(X[:40], summaries=[sources]), bend=3.0) < 0.08


def test_evaluate_gives_the_score_of_the_probabilities_and_plots_name_the_grades(whole):
    model = whole[-1]
    X, y, _ = site(300, 3, bend=3.0)
    evaluation = model.evaluate(X, y.astype(str))
    at_most = y.cat.codes.to_numpy()[:, None] <= np.arange(3)
    by_hand = ((cumulative(model, X) - at_most) ** 2).sum(axis=1).mean()
    assert evaluation.metrics[SCORE].estimate == pytest.approx(by_hand)
    assert evaluation.verdict != "worse"
    assert "too low" in model.evaluate(*site(300, 3, CUTS - 3, 3.0)[:2]).advice
    assert "<img" in evaluation.to_html()
    ticks = plot_predictions(model.assessment_).get_yticklabels()
    assert [one.get_text() for one in ticks] == GRADES


def test_cut_points_that_cross_are_in_no_file(tmp_path):
    X, y, _ = site(100, 0)
    summary = lautum.summarize(X, y, task="ordinal")
    with pytest.raises(ValueError, match="parameters are impossible"):
        replace(summary, parameters={"cut_points": CUTS[::-1].copy()}).save(tmp_path / "summary")


def test_the_target_moves_the_sources_cut_points():
    own = np.array([-1.0, 1.7, 2.0])
    source = lautum.summarize(*site(1000, 1)[:2], task="ordinal")
    X, y, _ = site(200, 2, own)
    unchanged = linear(strategies=["source_only"]).fit(X, y, summaries=[source])
    assert error(unchanged) < 0.02
    assert error(linear().fit(X, y, summaries=[source]), cuts=own) < 0.035
    alone = linear(strategies=["target_only"])
    with_source = cumulative(alone.fit(X, y, summaries=[source]), X)
    np.testing.assert_allclose(with_source, cumulative(alone.fit(X, y), X), atol=1e-3)


@pytest.mark.parametrize("absent", ["slight", "moderate", "grave"])
def test_a_grade_that_a_site_lacks_keeps_its_place(absent):
    X, y, _ = site(700, 4)
    domain = np.arange(700) >= 100
    share = (y == absent).mean()
    for lacking, low, high in ((domain, 0.6, 1.4), (~domain, 1e-3, 0.3)):
        kept = ~(lacking & (y == absent))
        model = linear(target_domain=False).fit(X[kept], y[kept], sample_domain=domain[kept])
        assert low < model.predict_proba(X)[:, GRADES.index(absent)].mean() / share < high
        assert (absent in model.sources_.parts[0].classes) == (lacking is not domain)


def test_summaries_with_other_grades_are_brought_level():
    X, y, _ = site(3000, 5)
    codes = y.cat.codes.to_numpy()
    top = lautum.summarize(X[:1400], np.maximum(codes[:1400], 2), task="ordinal", name="top")
    every = lautum.summarize(X[1400:], codes[1400:], task="ordinal", name="every")
    assert top.classes == ("2", "3")
    assert error(linear().fit(site(20, 6)[0], summaries=[top, every])) < 0.02


def test_a_stream_that_oversamples_a_rare_grade_gives_the_same_source(tmp_path, monkeypatch):
    cuts = np.array([-1.0, 0.3, 4.5])
    X, y, _ = site(6000, 7, cuts)
    X.assign(grade=y).to_csv(tmp_path / "source.csv", index=False)
    monkeypatch.setattr(survey, "SAMPLE_ROWS", 1000)
    path = tmp_path / "source.csv"
    summary = lautum.summarize(path, "grade", task="ordinal", order=GRADES, trees=True)
    model = TransferClassifier(first_stage="trees").fit(X[:20] + 1, summaries=[summary])
    assert error(model, cuts=cuts) < 0.025
    assert model.predict_proba(X)[:, -1].mean() == pytest.approx((y == "grave").mean(), rel=0.2)


def test_the_order_is_declared_or_that_of_the_numbers():
    X, y, _ = site(40, 8)
    expected = linear().fit(X, y).predict_proba(X)
    numbers = np.array([2, 9, 10, 11])[y.cat.codes]
    for labels, ordered, classes in (
        (y.astype(str), GRADES, GRADES),
        (numbers, True, [2, 9, 10, 11]),
        (numbers.astype(str), True, ["2", "9", "10", "11"]),
        (-numbers, [-2, -9, -10, -11], [-2, -9, -10, -11]),
    ):
        model = linear(ordered=ordered).fit(X, labels)
        assert model.classes_.tolist() == classes
        np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-9)
    assert list(linear(ordered=False).fit(X, y).classes_) == sorted(GRADES)
    plain = lautum.summarize(*site(100, 9)[:2], task="classification")
    found = linear().fit(X, y, summaries=iter([plain])).assessment_
    assert (found.task, len(found.sources)) == ("classification", 1)


def test_a_scorer_that_takes_the_classes_to_be_sorted_gets_the_right_score(whole):
    X, y, _, model = whole
    own = model.predict_proba(X)[np.arange(len(y)), y.cat.codes]
    assert get_scorer("neg_log_loss")(model, X, y.astype(str)) == pytest.approx(np.log(own).mean())


def test_bad_grades_and_orders_get_one_message():
    X, y, _ = site(40, 8)
    words = y.astype(str)
    typo = words.mask(words.index == 7, "graev")
    upside_down = lautum.summarize(*site(200, 9)[:2], task="ordinal", order=GRADES[::-1])
    for message, attempt in {
        "row 7 is 'graev', which is outside the order 'slight' < 'mild'": lambda: linear(
            ordered=GRADES
        ).fit(X, typo),
        "row 7 is 'graev'": lambda: lautum.summarize(X, typo, task="ordinal", order=GRADES),
        "have no known order": lambda: linear(ordered=True).fit(X, words),
        "no known order": lambda: lautum.summarize(X, words, task="ordinal"),
        "each once": lambda: linear(ordered=["mild", "mild"]).fit(X, words),
        "ordered must be": lambda: linear(ordered="yes").fit(X, words),
        "the same order": lambda: linear().fit(X, y, summaries=[upside_down]),
        "not for ordered grades": lambda: linear(threshold=0.3).fit(X, y),
        "order is for": lambda: lautum.summarize(X, y, task="classification", order=GRADES),
    }.items():
        with pytest.raises(ValueError, match=message):
            attempt()


def test_a_first_stage_of_ones_own_lends_its_cut_points():
    X, y, _ = site(640, 10)
    domain = np.arange(640) >= 40
    for stage in (LogisticRegression(), StandardScaler()):
        model = TransferClassifier(first_stage=stage, target_domain=False)
        assert error(model.fit(X, y, sample_domain=domain)) < 0.06
    shares = FrozenEstimator(DummyClassifier().fit(X, y))
    model = TransferClassifier(first_stage=shares, ordered=GRADES).fit(X[:10])
    expected = y.value_counts(normalize=True)[GRADES]
    np.testing.assert_allclose(model.predict_proba(X[:1])[0], expected, atol=1e-6)


def test_sites_dates_groups_weights_and_missing_labels():
    X, y, _ = site(180, 11)
    fits = lautum.fit_sites(linear(), X, y, sample_domain=np.arange(180) % 3)
    assert fits.metric == SCORE
    assert fits.predict_proba(X, sample_domain=np.arange(180) % 3).shape == (180, 4)
    weight = np.where(y == "grave", 4.0, 1.0)
    model = linear().fit(
        X, y.mask(y.index < 9), groups=y.index // 2, sample_weight=weight, date=np.arange(180)
    )
    wanted = np.average(y == "grave", weights=weight)
    predicted = np.average(model.predict_proba(X)[:, -1], weights=weight)
    assert predicted == pytest.approx(wanted, abs=0.03)
    assert model.assessment_.same_period_metrics[SCORE].high < model.assessment_.metrics[SCORE].high


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y, _ = site(340, 12)
    table = X.assign(grade=y)
    table[:40].to_csv("own.csv", index=False)
    table[:40].to_parquet("own.parquet")
    table[40:].to_csv("other.csv", index=False)
    order = f"--order {','.join(GRADES)}"
    fit = "--label grade --first-stage linear"
    assert "no known order" in run(f"fit own.csv {fit} --task ordinal", 2)
    assert "own.csv, line" in run(f"fit own.csv {fit} --order slight,mild,grave", 2)
    assert "--order is for" in run(f"fit own.csv {fit} {order} --task count", 2)
    assert "Task: ordinal, since 'grade' is ordered" in run(f"fit own.parquet {fit}")
    assert "Log loss" in run(f"fit own.parquet {fit} --task classification")
    run(f"summarize other.csv --label grade {order} --output other.lautum")
    assert "ordinal, as in" in run(f"fit own.csv {fit} --source other.lautum --save model.lautum")
    assert "Grades: 'slight' < 'mild'" in run("inspect model.lautum")
    assert "Ranked probability score" in run("evaluate model.lautum other.csv")
    run("predict model.lautum other.csv --output predicted.csv")
    predicted = pd.read_csv("predicted.csv")[[f"probability_{name}" for name in GRADES]]
    run(f"fit own.csv {fit} {order} --source other.csv --save rows.lautum")
    assert (
        np.abs(predicted - lautum.load("rows.lautum").predict_proba(X[40:])).max(axis=None) < 0.05
    )
