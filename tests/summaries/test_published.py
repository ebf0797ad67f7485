"""A printed table of coefficients as a source."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss

from lautum import SourceSummary, TransferClassifier

TABLE = {"intercept": -3.8, "Age": 0.08, "dose": -0.5, "ward=South": 1.0}
ERRORS = {"Age": 0.01, "dose": 0.1, "ward=South": 0.2}
published = SourceSummary.from_coefficients


def by_hand(X):
    return (-3.8 + 0.08 * X["age"] - 0.5 * X["dose"] + (X["ward"] == "south")).to_numpy()


@pytest.mark.parametrize("task", ["regression", "classification", "count"])
@pytest.mark.parametrize(
    "known",
    [{}, {"rows": 30}, {"standard_errors": ERRORS}, {"rows": 500, "standard_errors": ERRORS}],
)
def test_the_sources_model_is_the_printed_one_unshrunk(site, source_raw, task, known):
    X, y = site(25, task)
    X.loc[0, "age"] = 400
    raw = source_raw(X, y, [published(TABLE, task=task, **known)], task)
    np.testing.assert_allclose(raw, by_hand(X), atol=1e-9)


@pytest.mark.parametrize("first_stage", ["auto", "linear"])
def test_source_only_is_the_printed_models_loss(site, fitted, first_stage):
    X, y = site(40, "classification")
    score = published(TABLE, task="classification", classes=("well", "ill"), rows=800)
    labels = y.map({0: "well", 1: "ill"})
    assessment = fitted(X, labels, [score], "classification", first_stage=first_stage).assessment_
    expected = log_loss(y, expit(by_hand(X)))
    assert assessment.baselines["source_only"]["log_loss"].estimate == pytest.approx(expected)
    assert assessment.sources["rows"].tolist() == [800] and not assessment.warnings


def test_standard_errors_are_the_priors_spread(site, aligned):
    score = published(TABLE, task="classification", standard_errors=ERRORS)
    _, sources = aligned(*site(40, "classification"), [score], "classification")
    precision = sources.pooled.directions**2 @ sources.pooled.curvatures
    np.testing.assert_allclose(precision**-0.5 / [*sources.encoder.scale, 1], [0.01, 0.1, 0.2])


def test_a_miscalibrated_score_is_updated(site, fitted):
    X, y = site(150, "classification")
    new, truth = site(2000, "classification", seed=1)
    score = published(TABLE | {"intercept": -6.0}, task="classification", rows=5000)
    model, alone = (fitted(X, y, given, "classification") for given in ([score], []))
    assert model.assessment_.update_verdict == "update"
    assert log_loss(truth, model.predict_proba(new)) < log_loss(truth, alone.predict_proba(new))


def test_constant_columns_numbered_levels_and_odds_ratios(source_raw):
    X = pd.DataFrame({"smoker": 1, "stage": [1, 2, 3, 2, 1, 1], "grade": list("131212")})
    terms = ["(Intercept)", "smoker", "stage=1", "stage=2", "stage=4", "grade"]
    table = pd.DataFrame({"Term": terms, "Odds ratio": [0.1, 2, 1, 3, 9, 1.5]})
    score = published(table, task="classification")
    odds = 0.1 * 2 * np.where(X["stage"] == 2, 3, 1) * 1.5 ** X["grade"].astype(int)
    np.testing.assert_allclose(source_raw(X, [0, 1] * 3, [score], "classification"), np.log(odds))


@pytest.mark.parametrize(
    ("term", "column"),
    [
        ("age>=65", "age>=65"),
        ("egfr <= 30", "eGFR<=30"),
        ("stage==4", "stage==4"),
        ("sex=male", "sex=male"),
        (1100, "1100.0"),
        ("1100.0", 1100),
    ],
)
def test_a_term_is_any_column_of_that_name(source_raw, term, column):
    X = pd.DataFrame({column: [0, 1, 1, 0, 1, 0], "band": [">=65", "<65"] * 3})
    score = published({"intercept": -1, term: 2.5, "band=>=65": 0.5}, task="classification")
    raw = source_raw(X, [0, 1] * 3, [score], "classification")
    np.testing.assert_allclose(raw, -1 + 2.5 * X[column] + 0.5 * (X["band"] == ">=65"))


def test_our_own_table_is_such_a_source(site, fitted, source_raw):
    X, y = site(80)
    X.loc[:9, "dose"] = np.nan
    model = fitted(X, y, [])
    raw = source_raw(X[:30], y[:30], [published(model.coefficients_, task="regression")])
    np.testing.assert_allclose(raw, model.predict(X[:30]), atol=1e-8)


def test_what_is_missing_from_the_table_or_the_target_is_said(site, aligned):
    score = published({"age": 0.08, "bmi": 0.1, "ward=S": 1.0}, task="regression")
    said = " ".join(one.text() for one in aligned(*site(30), [score])[0].warnings)
    for words in ("'bmi'", "not the published model", "no intercept", "1,000 rows", "'S' there"):
        assert words in said


def test_the_event_is_never_guessed(site, fitted):
    X, y = site(30, "classification")
    score = published(TABLE, task="classification")
    with pytest.raises(ValueError, match="the event second"):
        fitted(X, y.map({0: "none", 1: "event"}), [score], "classification")


@pytest.mark.parametrize(
    ("table", "options", "reason"),
    [
        ({"age": "0,3"}, {}, "'age' has '0,3'"),
        ({"age": np.nan}, {}, "'age' needs a finite"),
        ({"age": 1, "AGE": 2}, {}, "twice"),
        ({"age=": 1}, {}, "Cannot read the term"),
        ({1100: 1, "1100.0": 2}, {}, "twice"),
        ({"age": 1, "age=3": 1}, {}, "both a slope and levels"),
        ({"intercept": 1}, {}, "one other term"),
        ([0.1, 0.2], {}, "dict"),
        (pd.DataFrame({"term": ["age"], "b": [1]}), {}, "needs a column 'estimate'"),
        ({"age": 1}, {"standard_errors": {"age": -1}}, "positive standard error"),
        ({"age": 1}, {"standard_errors": {"aeg": 1}}, "no coefficient for 'aeg'"),
        ({"age": 1}, {"rows": 0.5}, "whole number"),
        ({"age": 1}, {"classes": ["a", "A"]}, "two different"),
        ({"age": 1}, {"task": "logistic"}, "no task 'logistic'"),
    ],
)
def test_a_bad_table_is_refused(table, options, reason):
    with pytest.raises(ValueError, match=reason):
        published(table, **{"task": "classification", **options})


@pytest.mark.parametrize(
    ("terms", "words"),
    [({"intercept": -3, "dose": 1, "age": 0.05}, "has no 'age'"), ({"dose": 1}, "no intercept")],
)
def test_a_score_that_cannot_be_worked_out_needs_labels(terms, words):
    score = SourceSummary.from_coefficients(terms, task="classification")
    with pytest.raises(ValueError, match=words):
        TransferClassifier().fit(pd.DataFrame({"dose": np.arange(12.0) / 7}), summaries=[score])
