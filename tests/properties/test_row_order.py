"""Rows in another order give the same model."""

import numpy as np
import pandas as pd
import pytest

from lautum import TransferClassifier, TransferRegressor, TransferSurvival

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")


@pytest.mark.parametrize("task", ["quantity", "count", "classes", "survival"])
@pytest.mark.parametrize("grouped", [False, True])
def test_the_order_of_the_rows_changes_no_prediction_or_estimate(task, grouped):
    rng = np.random.default_rng(0)
    rows = 270
    X = pd.DataFrame(
        {
            "dose": rng.normal(size=rows).round(1),
            "age": np.where(rng.random(rows) < 0.1, np.nan, rng.integers(20, 80, rows)),
            "ward": rng.choice(list("abcdefghijklmnop"), rows),
        }
    )
    signal = X["dose"] + (X["ward"] < "e") + rng.normal(size=rows)
    model, y = {
        "quantity": (TransferRegressor(), signal.mask(X.index < 4)),
        "count": (TransferRegressor(loss="poisson"), pd.Series(rng.poisson(np.exp(signal / 2)))),
        "classes": (TransferClassifier(), signal > 0),
        "survival": (
            TransferSurvival(horizon=2),
            pd.DataFrame({"time": np.exp(-signal), "event": rng.random(rows) < 0.7}),
        ),
    }[task]
    site = np.repeat(["ours", "east", "west"], [30, 120, 120])
    patient = np.array([f"p{row // 3}" for row in range(rows)])

    def fitted(order):
        groups = patient[order] if grouped else None
        model.set_params(target_domain="ours")
        model.fit(X.iloc[order], y.iloc[order], sample_domain=site[order], groups=groups)
        predicted = getattr(model, "predict_proba", model.predict)(X)
        return predicted, [one.estimate for one in model.assessment_.metrics.values()]

    as_given = fitted(np.arange(rows))
    shuffled = fitted(rng.permutation(rows))
    np.testing.assert_allclose(shuffled[0], as_given[0], rtol=1e-9)
    np.testing.assert_allclose(shuffled[1], as_given[1], rtol=1e-9)
