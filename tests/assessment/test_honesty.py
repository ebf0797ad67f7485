"""The assessment's claims, against simulations in which the truth is known."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit
from scipy.stats import beta, binomtest, norm
from sklearn.linear_model import Ridge
from sklearn.metrics import brier_score_loss, log_loss, mean_absolute_error, r2_score, roc_auc_score

from lautum import TransferClassifier, TransferRegressor
from lautum.outcomes.intervals import WIDENING, mean_loss, share_of_rows
from lautum.rows import Rows

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
SLOPES = np.array([1.0, -0.8, 0.6, 0.4, 0.0, 0.0])


def draw(rng, rows, task, slopes=SLOPES, shift=0.0):
    X = rng.normal(size=(rows, len(slopes)))
    raw = X @ slopes + shift
    if task == "binary":
        return X, (rng.random(rows) < expit(raw)).astype(int)
    return X, rng.poisson(np.exp(1 + raw / 2)) if task == "count" else raw + rng.normal(size=rows)


def fit(rng, task, rows, *sources, **options):
    parts = [draw(rng, rows, task), *(draw(rng, 300, task, *source) for source in sources)]
    X, y = (np.concatenate(side) for side in zip(*parts, strict=True))
    domain = np.repeat(np.arange(len(parts)), [len(labels) for _, labels in parts])
    model = TransferClassifier() if task == "binary" else TransferRegressor()
    model.set_params(target_domain=0, first_stage="linear", **options)
    if task == "count":
        model.set_params(loss="poisson")
    return model.fit(X, y, sample_domain=domain)


@pytest.mark.parametrize("task", ["regression", "count"])
def test_estimated_risk_and_prediction_intervals_hold_on_new_rows(task):
    rng = np.random.default_rng(0)
    estimates = []
    covered = []
    for _ in range(40):
        model = fit(rng, task, 30, (1.3 * SLOPES, 0.3))
        X, y = draw(rng, 1000, task)
        estimates.append(
            (
                model.assessment_.metrics["mean_absolute_error"],
                mean_absolute_error(y, model.predict(X)),
            )
        )
        low, high = model.predict_interval(X).T
        covered.append(np.mean((low <= y) & (y <= high)))
        assert task != "count" or low.min() >= 0
    assert np.mean([e.estimate / true for e, true in estimates]) == pytest.approx(1, abs=0.08)
    assert np.mean([e.low <= true <= e.high for e, true in estimates]) >= 0.85
    assert 0.87 <= np.mean(covered) <= 0.94


def test_estimated_auc_and_log_loss_are_right_on_average():
    rng = np.random.default_rng(0)
    gaps = []
    for _ in range(40):
        model = fit(rng, "binary", 60, (0 * SLOPES,))
        X, y = draw(rng, 2000, "binary")
        p = model.predict_proba(X)[:, 1]
        metrics = model.assessment_.metrics
        gaps.append(
            (
                metrics["auc"].estimate - roc_auc_score(y, p),
                metrics["log_loss"].estimate - log_loss(y, p),
            )
        )
    assert np.abs(np.mean(gaps, axis=0)).max() < 0.025


def test_leaving_pairs_out_removes_the_pooled_aucs_bias():
    rng = np.random.default_rng(0)
    paired = []
    pooled = []
    slopes = []
    for _ in range(30):
        X = rng.normal(size=(30, 3))
        y = np.arange(30) % 2
        assessment = TransferClassifier(first_stage="linear").fit(X, y).assessment_
        paired.append(assessment.metrics["auc"].estimate)
        pooled.append(roc_auc_score(y, assessment.left_out["probability_1"]))
        slopes.append(assessment.metrics["calibration_slope"])
    assert np.mean([slope.low <= 0 <= slope.high for slope in slopes]) >= 0.7
    assert np.mean(pooled) < 0.42
    assert np.mean(paired) == pytest.approx(0.5, abs=0.05)


def test_measures_equal_other_libraries_on_the_left_out_predictions():
    rng = np.random.default_rng(1)
    assessment = fit(rng, "binary", 150, (SLOPES,)).assessment_
    y = assessment.left_out["label"]
    p = assessment.left_out["probability_1"]
    logits = np.log(p / (1 - p))
    family = sm.families.Binomial()
    expected = {
        "log_loss": log_loss(y, p),
        "brier": brier_score_loss(y, p),
        "error_rate": np.mean((p > 0.5) != y),
        "observed_over_expected": y.sum() / p.sum(),
        "calibration_slope": sm.GLM(y, sm.add_constant(logits), family).fit().params.iloc[1],
        "calibration_intercept": sm.GLM(y, np.ones(len(y)), family, offset=logits)
        .fit()
        .params.iloc[0],
    }
    for name, value in expected.items():
        close = 0.04 if name.startswith("calibration") else 1e-9  # we undo the intercept's shift
        assert assessment.metrics[name].estimate == pytest.approx(value, abs=close), name

    assessment = fit(rng, "regression", 150, (SLOPES,)).assessment_
    y = assessment.left_out["label"]
    predicted = assessment.left_out["prediction"]
    assert assessment.metrics["bias"].estimate == pytest.approx(np.mean(predicted - y))
    assert assessment.metrics["r_squared"].estimate == pytest.approx(
        r2_score(y, predicted), abs=0.01
    )
    table = assessment.strategies
    assert table.risk.to_numpy() == pytest.approx(table.train_loss + table.generalization_error)


def test_verdicts_find_a_good_source_and_seldom_a_useless_one():
    rng = np.random.default_rng(0)
    good = [fit(rng, "regression", 20, (SLOPES,)).assessment_ for _ in range(20)]
    useless = [fit(rng, "regression", 40, (0 * SLOPES,)).assessment_ for _ in range(30)]
    assert np.mean([a.verdict == "borrow" for a in good]) >= 0.6
    assert np.mean([a.update_verdict == "update" for a in good]) <= 0.1
    assert np.mean([a.verdict == "borrow" for a in useless]) <= 0.05
    assert np.mean([a.update_verdict == "update" for a in useless]) >= 0.6


def test_the_paths_gap_follows_theorem_1_under_a_shifted_source():
    # Estimating a mean by the weighted ERM has a gap of 2 alpha variance / m, whatever the source.
    rng = np.random.default_rng(0)
    gaps = []
    for _ in range(60):
        y = np.r_[rng.normal(size=20), 3 + rng.normal(size=60)]
        model = TransferRegressor(target_domain=0, source_weight=1.0, first_stage="linear")
        model.fit(np.ones((80, 1)), y, sample_domain=(np.arange(80) >= 20).astype(int))
        gaps.append(model.assessment_.path.set_index("source_weight").loc[1.0])
    assert gaps[0].alpha == pytest.approx(0.25)
    assert np.mean([gap.generalization_error for gap in gaps]) == pytest.approx(
        2 * 0.25 / 20, rel=0.1
    )


def test_a_source_weight_counts_rows_as_scikit_learns_sample_weight_does():
    rng = np.random.default_rng(0)
    Xt, yt = draw(rng, 200, "regression")
    Xs, ys = draw(rng, 2000, "regression", 0.5 * SLOPES)
    X = np.r_[Xt, Xs]
    y = np.r_[yt, ys]
    domain = np.repeat([0, 1], [200, 2000])
    model = TransferRegressor(target_domain=0, source_weight=0.2, first_stage="linear")
    slopes = model.fit(X, y, sample_domain=domain).coefficients_.estimate.drop("intercept")
    peer = Ridge(alpha=10).fit(X, y, sample_weight=np.where(domain, 0.2, 1))
    assert slopes.to_numpy() == pytest.approx(peer.coef_, abs=0.02)


def test_intervals_equal_their_textbook_forms():
    wrong = np.arange(40) < 7
    widened = 2 * norm.cdf(WIDENING * 1.6448536269514722) - 1
    wilson = binomtest(7, 40).proportion_ci(widened, "wilson")
    assert (share_of_rows(wrong, 0.9).low, share_of_rows(wrong, 0.9).high) == pytest.approx(
        tuple(wilson)
    )
    assert mean_loss(np.zeros(30), 0.9, unseen_loss=1.0).high == pytest.approx(
        beta.ppf(0.95, 1, 30)
    )
    losses = np.random.default_rng(0).exponential(size=20)
    repeated = mean_loss(
        np.repeat(losses, 5), 0.9, Rows.of(np.empty((100, 0)), group=np.repeat(np.arange(20), 5))
    )
    assert vars(repeated) == pytest.approx(vars(mean_loss(losses, 0.9)))
