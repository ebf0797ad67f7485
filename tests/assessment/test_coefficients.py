import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit, logit, softmax

from lautum import TransferClassifier, TransferRegressor

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
FAMILIES = {
    "regression": sm.families.Gaussian(),
    "binary": sm.families.Binomial(),
    "count": sm.families.Poisson(),
}


def table(task, rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.normal(60, 10, rows),
            "dose": rng.normal(0.002, 0.001, rows),
            "ward": rng.choice(["east", "north", "west"], rows),
        }
    )
    raw = 0.04 * (X.age - 60) - 300 * X.dose + 0.5 * (X.ward == "west") + 0.8
    y = {
        "regression": raw + rng.normal(size=rows),
        "binary": (rng.random(rows) < expit(raw)).astype(int),
        "multiclass": np.digitize(raw + rng.normal(size=rows), [0, 1]),
        "count": rng.poisson(np.exp(raw)),
    }[task]
    return X, np.asarray(y)


def linear(task, **options):
    if task in ("binary", "multiclass"):
        return TransferClassifier(first_stage="linear", **options)
    loss = "poisson" if task == "count" else "squared"
    return TransferRegressor(first_stage="linear", loss=loss, **options)


def by_hand(coefficients, X):
    total = np.zeros(len(X))
    for term, line in coefficients.iterrows():
        column, _, level = term.partition("=")
        if term == "intercept":
            total += line.estimate
        elif level == "(missing)":
            total += line.estimate * X[column].isna()
        elif level:
            total += line.estimate * (X[column] == level)
        else:
            total += line.estimate * X[column].clip(line.at_least, line.at_most).fillna(
                line.if_missing
            )
    return np.asarray(total)


@pytest.mark.parametrize("task", FAMILIES)
def test_without_a_source_they_agree_with_statsmodels(task):
    X, y = table(task, 4000)
    ours = linear(task).fit(X, y).coefficients_
    peer = smf.glm("y ~ age + dose + ward", X.assign(y=y), family=FAMILIES[task]).fit()
    ours = ours.loc[["intercept", "ward=north", "ward=west", "age", "dose"]]
    errors = peer.bse.to_numpy()
    assert np.abs((ours.estimate - peer.params.to_numpy()) / errors).max() < 0.3
    assert ours.standard_error.to_numpy() == pytest.approx(errors, rel=0.04)
    widths = np.diff(peer.conf_int(0.1))[:, 0]
    assert (ours.high - ours.low).to_numpy() == pytest.approx(widths, rel=0.04)


@pytest.mark.parametrize("task", [*FAMILIES, "multiclass"])
def test_applied_by_hand_they_give_the_predictions(task):
    X, y = table(task, 400)
    domain = np.repeat(["here", "there", "afar"], [40, 200, 160])
    X.loc[100:130, "age"] = X.loc[:3, "dose"] = X.loc[200:220, "ward"] = np.nan
    model = linear(task, target_domain="here").fit(X, y, sample_domain=domain)
    new, _ = table(task, 50, seed=1)
    new.loc[0, "age"] = new.loc[1, "dose"] = new.loc[2, "ward"] = np.nan
    if task == "multiclass":
        raw = [by_hand(part, new) for _, part in model.coefficients_.groupby("class")]
        assert softmax(np.transpose(raw), axis=1) == pytest.approx(model.predict_proba(new))
    elif task == "binary":
        new.loc[3, "age"] = 5000
        assert by_hand(model.coefficients_, new) == pytest.approx(
            logit(model.predict_proba(new)[:, 1])
        )
        assert model.coefficients_.odds_ratio["age"] == pytest.approx(
            np.exp(model.coefficients_.estimate["age"])
        )
    else:
        link = np.log if task == "count" else np.asarray
        assert by_hand(model.coefficients_, new) == pytest.approx(link(model.predict(new)))


def test_the_interval_for_a_probability_agrees_with_statsmodels():
    X, y = table("binary", 2000)
    ours = linear("binary").fit(X, y).predict_interval(X[:20])
    peer = smf.glm("y ~ age + dose + ward", X.assign(y=y), family=FAMILIES["binary"]).fit()
    assert ours == pytest.approx(peer.get_prediction(X[:20]).conf_int(alpha=0.1), abs=0.012)


@pytest.mark.parametrize("shift", [0.0, 0.5])
def test_intervals_cover_the_targets_slopes(shift):
    rng = np.random.default_rng(0)
    covered = []
    domain = np.repeat([0, 1], [40, 300])
    for _ in range(40):
        slopes, change = rng.normal(0, 0.4, (2, 6))
        X = rng.normal(size=(340, 6))
        y = X @ slopes + shift * domain * (X @ change) + rng.normal(size=340)
        found = linear("regression", target_domain=0).fit(X, y, sample_domain=domain).coefficients_
        covered += list((found.low[1:] <= slopes) & (slopes <= found.high[1:]))
    assert np.mean(covered) >= 0.85


def test_a_column_named_intercept_gets_a_term_of_its_own():
    X, y = table("regression", 40)
    terms = linear("regression").fit(X.rename(columns={"age": "intercept"}), y).coefficients_.index
    assert list(terms[:2]) == ["intercept", "intercept (column)"]


def test_with_trees_it_says_how_to_get_a_table():
    with pytest.raises(AttributeError, match='first_stage="linear"'):
        _ = TransferRegressor().fit(*table("regression", 30)).coefficients_
