"""Small tables that mix every oddity must give a sound model, or one of our own messages."""

import json

import numpy as np
import pandas as pd
import pytest

from lautum import TransferClassifier, TransferRegressor

COLUMNS = [
    lambda rng, n: rng.normal(size=n),
    lambda rng, n: rng.normal(size=n) * 10.0 ** rng.integers(-15, 15),
    lambda rng, n: rng.normal(size=n) + 1e12,
    lambda rng, n: rng.standard_cauchy(n) ** 3,
    lambda rng, n: rng.integers(0, 3, n),
    lambda rng, n: rng.random(n) < 0.05,
    lambda rng, n: np.arange(n),
    lambda rng, n: np.full(n, 0.1),
    lambda rng, n: np.full(n, np.nan),
    lambda rng, n: rng.choice(["a", "b", "", "é"], n),
    lambda rng, n: pd.Categorical(rng.integers(0, 30, n)),
    lambda rng, n: [f"note {i}" for i in range(n)],
    lambda rng, n: pd.to_datetime(rng.integers(0, 10**9, n), unit="s"),
    lambda rng, n: pd.to_timedelta(rng.integers(0, 100, n), unit="h"),
]
LABELS = {
    "squared": COLUMNS[:8],
    "poisson": [
        lambda rng, n: rng.poisson(10.0 ** rng.integers(-2, 7), n),
        lambda rng, n: rng.lognormal(0, 3, n).round(),
        lambda rng, n: rng.exponential(1e-6, n),
    ],
    "classes": [*COLUMNS[4:6], *COLUMNS[9:11], lambda rng, n: np.arange(n) * 2 // n],
}


def odd_fit(seed):
    rng = np.random.default_rng(seed)

    def one_of(options):
        return options[rng.integers(len(options))]

    sizes = [one_of([1, 2, 3, 5, 12, 25]), *rng.choice([1, 2, 7, 60], rng.integers(0, 4))]
    domain = np.repeat(np.arange(len(sizes)), sizes)
    loss = one_of(list(LABELS))
    rows = len(domain)
    X = pd.DataFrame({f"c{i}": one_of(COLUMNS)(rng, rows) for i in range(one_of([1, 2, 5, 30]))})
    y = one_of(LABELS[loss])(rng, rows)
    if loss != "classes" and rng.random() < 0.2:
        X["leak"] = y
    for name in X.columns[rng.random(X.shape[1]) < 0.3]:
        X[name] = X[name].mask(one_of([rng.random(rows) < 0.4, domain == 0, domain == 1]))
    parameters = {"target_domain": 0, "first_stage": one_of(["auto", "linear"])}
    if loss == "classes":
        model = TransferClassifier(**parameters)
    else:
        model = TransferRegressor(loss=loss, **parameters)
    extras = {"groups": rng.integers(0, rows, rows)} if rng.random() < 0.3 else {}
    order = rng.permutation(rows) if rng.random() < 0.5 else np.arange(rows)
    return (
        model,
        X.iloc[order],
        pd.Series(y).iloc[order],
        {"sample_domain": domain[order], **extras},
    )


@pytest.mark.parametrize("seed", range(40))
def test_an_odd_table_gives_a_sound_model(seed):
    model, X, y, extras = odd_fit(seed)
    if isinstance(model, TransferClassifier) and y.nunique() < 2:
        with pytest.raises(ValueError, match="more than one class"):
            model.fit(X, y, **extras)
        return
    assessment = model.fit(X, y, **extras).assessment_
    if isinstance(model, TransferClassifier):
        np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    else:
        assert np.isfinite(model.predict(X)).all()
        assert model.loss == "squared" or (model.predict(X) >= 0).all()
    assert assessment.strategies["share"].sum() == pytest.approx(1)
    for figure in assessment.metrics.values():
        assert not figure.low > figure.estimate
        assert not figure.estimate > figure.high
    assert assessment.verdict == "unclear" or assessment.target_rows >= 10
    json.dumps(assessment.to_dict(), allow_nan=False)
    assert str(assessment)
