"""Predictions keep to what the rows support: the sources' event rate, and the target's range."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from lautum import TransferClassifier, TransferRegressor


@pytest.mark.parametrize(
    ("stage", "task"), [("trees", "binary"), ("trees", "count"), ("auto", "binary")]
)
def test_a_rare_event_is_predicted_at_the_sources_rate(stage, task):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(12_020, 4))
    risk = expit(X[:2020] @ [1, 0.7, -0.5, 0] - 4.5)
    y = 1.0 * (rng.random(2020) < risk)
    y[:20] = np.nan
    options = {"target_domain": "mine", "first_stage": stage}
    model = TransferClassifier(**options)
    if task == "count":
        model = TransferRegressor(loss="poisson", **options)
    model.fit(X[:2020], y, sample_domain=np.repeat(["mine", "theirs"], [20, 2000]))
    predict = model.predict if task == "count" else lambda new: model.predict_proba(new)[:, 1]
    # A logistic regression has the source's rate on its rows, and allows for the new rows' own X.
    expected = LogisticRegression().fit(X[20:2020], y[20:]).predict_proba(X[2020:])
    assert predict(X[2020:]).mean() == pytest.approx(expected[:, 1].mean(), rel=0.04)


@pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
@pytest.mark.parametrize("theirs", [0.0, 3.0])
def test_only_a_slope_that_the_sources_share_is_carried_far(theirs):
    rng = np.random.default_rng(0)
    x = np.r_[rng.uniform(0, 2, 40), rng.uniform(0, 100, 400)]
    y = 100 + np.repeat([3.0, theirs], [40, 400]) * x + rng.normal(size=440)
    model = TransferRegressor(target_domain="mine", first_stage="linear")
    model.fit(pd.DataFrame({"x": x}), y, sample_domain=np.repeat(["mine", "theirs"], [40, 400]))
    new = pd.DataFrame({"x": [1.0, 10, 90]})
    predicted = model.predict(new) - 100
    assert predicted[0] == pytest.approx(3, abs=0.5)
    if theirs:
        assert predicted[2] == pytest.approx(270, rel=0.1)
        assert not model.extrapolated(new)[:2].any()
    else:
        assert predicted[1] == predicted[2] < 15
        assert model.extrapolated(new).tolist() == [False, True, True]
