"""The error rate is that of `predict`, and the advice opens with any doubt."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import mean_poisson_deviance
from sklearn.model_selection import KFold, cross_val_score

import lautum
from lautum import TransferClassifier, TransferRegressor

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")


def patients(rows=4600):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    return X, np.where(rng.random(rows) < expit(1.5 * X["a"] - 1.2), "died", "lived")


def fitted(**parameters):
    X, y = patients()
    model = TransferClassifier(target_domain=0, pos_label="died", **parameters)
    return model.fit(X[:600], y[:600], sample_domain=np.arange(600) // 200)


@pytest.mark.parametrize("first_stage", ["linear", "auto"])
def test_the_error_rate_is_that_of_predict_at_its_threshold(first_stage):
    X, y = patients()
    model = fitted(threshold=0.1, first_stage=first_stage)
    rate = model.assessment_.metrics["error_rate"]
    left_out = model.assessment_.left_out
    assert rate.estimate == pytest.approx(np.mean(left_out["prediction"] != left_out["label"]))
    assert rate.low < np.mean(model.predict(X[600:]) != y[600:]) < rate.high


def test_a_threshold_set_after_the_fit_or_after_loading_moves_the_error_rate(tmp_path):
    expected = fitted(threshold=0.1, first_stage="linear").assessment_
    model = fitted(first_stage="linear")
    model.save(tmp_path / "model")
    loaded = lautum.load(tmp_path / "model")
    for one in (model, loaded):
        found = one.set_params(threshold=0.1).assessment_
        assert vars(found.metrics["error_rate"]) == pytest.approx(
            vars(expected.metrics["error_rate"])
        )
        assert found.advice == expected.advice and "threshold 0.1" in str(found)
    unknown = loaded.set_params(threshold=0.123).assessment_
    assert np.isnan(unknown.metrics["error_rate"].estimate) and "Error rate" not in str(unknown)


def test_a_forecast_gives_no_error_rate_of_another_threshold():
    X, y = patients(400)
    labels = pd.Series(y).mask(X.index < 100)
    model = TransferClassifier(target_domain=0, threshold=0.1, first_stage="linear")
    metrics = model.fit(X, labels, sample_domain=X.index // 100).assessment_.metrics
    assert np.isnan(metrics["error_rate"].estimate) and metrics["log_loss"].estimate > 0


def test_another_event_after_the_fit_is_refused(tmp_path):
    model = fitted(first_stage="linear").set_params(pos_label="lived")
    for use in (lambda: model.predict(patients()[0]), lambda: model.save(tmp_path / "model")):
        with pytest.raises(ValueError, match="fitted with 'died' as the event"):
            use()


def test_the_advice_names_a_leak_first_and_does_not_say_use_it():
    X, y = patients(100)
    found = TransferClassifier().fit(X.assign(buried=y == "died"), y).assessment_
    assert found.advice.startswith("Column 'buried' alone all but gives the label away.")
    assert "use it" not in found.advice.lower() and found.use_verdict == "unclear"


def test_a_named_scorer_gets_counts_at_the_mean_exposure():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 2))
    hours = rng.uniform(1, 5, 90)
    y = rng.poisson(hours * np.exp(X[:, 0] / 2))
    model = TransferRegressor(loss="poisson", first_stage="linear")
    scores = cross_val_score(
        model, X, y, cv=KFold(3), scoring="neg_mean_poisson_deviance", params={"exposure": hours}
    )
    model.fit(X[30:], y[30:], exposure=hours[30:])
    expected = mean_poisson_deviance(y[:30], model.predict(X[:30], exposure=hours[30:].mean()))
    assert scores[0] == pytest.approx(-expected)
    with pytest.raises(ValueError, match="fitted with an exposure"):
        model.predict(X)
