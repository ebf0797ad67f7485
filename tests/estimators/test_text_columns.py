"""Text that was meant as numbers, as dates, or as a category written another way."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from lautum import LautumWarning, TransferClassifier, TransferRegressor, fit_sites, summarize
from lautum.features.columns import OTHER

DOMAIN = np.repeat(["there", "here"], [60, 30])
RNG = np.random.default_rng(0)
X = pd.DataFrame({"dose": RNG.normal(size=90).round(1), "sex": RNG.choice(["male", "female"], 90)})
Y = (X["dose"] + 2 * (X["sex"] == "male") + RNG.normal(0, 0.3, 90)).rename("y")
DAYS = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.integers(0, 40, 90), "D"))


def fit(frame, **parameters):
    model = TransferRegressor(target_domain="here", first_stage="linear", **parameters)
    return model.fit(frame, Y, sample_domain=DOMAIN)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        (DAYS.dt.day.astype(str), DAYS.dt.day),
        (DAYS.dt.day.astype(str).mask(X.index == 3, "?"), DAYS.dt.day.mask(X.index == 3)),
        (DAYS.dt.day.astype(object).mask(DAYS.dt.day > 25, ">=25"), DAYS.dt.day.clip(upper=25)),
        (DAYS.astype(str).astype("string"), DAYS),
        (DAYS.dt.strftime("%d/%m/%y"), DAYS),
    ],
)
def test_numbers_and_dates_stored_as_text_are_read(text, meant):
    expected = fit(X.assign(odd=meant)).predict(X.assign(odd=meant))
    for fitted, new in ((text, text), (text, meant), (meant, text)):
        np.testing.assert_array_equal(
            fit(X.assign(odd=fitted)).predict(X.assign(odd=new)), expected
        )


@pytest.mark.parametrize(
    "values",
    [
        (DAYS.dt.day % 3).astype(str).astype("category"),
        (DAYS.dt.day % 3).map("{:03}".format),
        (DAYS.dt.day % 3).map({0: "2", 1: "4", 2: "more"}),
    ],
)
def test_codes_and_declared_categories_stay_categories(values):
    columns = fit(X.assign(odd=values)).assessment_.columns
    assert list(columns["type"]) == ["number", "category", "category"]


def test_a_word_among_numbers_is_refused_with_what_to_do_in_python():
    with pytest.raises(ValueError, match=r"row 3, column 'odd': 'lost'.*to_numeric.*'category'"):
        fit(X.assign(odd=X["dose"].astype(str).mask(X.index == 3, "lost")))


def test_a_users_own_first_stage_gets_the_text_as_given():
    def length_of_dose(frame):
        return frame["dose"].str.len().to_frame()

    text = X.astype(str)
    stage = make_pipeline(FunctionTransformer(length_of_dose), Ridge())
    model = TransferRegressor(target_domain="here", first_stage=stage)
    model.fit(text, Y, sample_domain=DOMAIN)
    assert np.corrcoef(model.predict(text), Y)[0, 1] > 0.9


def test_a_model_of_an_earlier_format_reads_no_text():
    model = fit(X)
    before = replace(model._predictor.signature, reads_text=False)
    model._predictor = replace(model._predictor, signature=before)
    assert model._rows(X[:1].assign(sex="?")).inputs[0, 1] == OTHER
    assert np.isnan(fit(X)._rows(X[:1].assign(sex="?")).inputs[0, 1])


def test_every_site_reads_text_and_spells_classes_alike():
    sites = np.arange(90) % 3
    classes = np.where(Y > 1, "yes", "no")
    written = np.where(sites == 1, np.char.upper(classes), classes)
    estimator = TransferClassifier(first_stage="linear", domain_column="site")
    clean = X.assign(site=sites, day=DAYS)
    text = clean.astype(str).assign(day=DAYS.dt.strftime("%d/%m/%Y"))
    expected = fit_sites(estimator, clean, classes).predict_proba(clean)
    np.testing.assert_allclose(fit_sites(estimator, text, written).predict_proba(text), expected)


@pytest.mark.parametrize("respelled", [DOMAIN == "there", X.index < 3])
def test_cases_that_differ_by_site_or_by_a_slip_are_one(respelled):
    model = fit(X.assign(sex=X["sex"].mask(respelled, X["sex"].str.upper())))
    np.testing.assert_array_equal(model.predict(X), fit(X).predict(X))
    classes = pd.Series(np.where(Y > 1, "Yes", "No"))
    model = TransferClassifier(target_domain="here", first_stage="linear")
    model.fit(X, classes.mask(respelled, classes.str.lower()), sample_domain=DOMAIN)
    assert list(model.classes_) == ["No", "Yes"]


@pytest.mark.parametrize("as_summary", [False, True])
def test_genotypes_that_a_source_shows_stay_apart_in_a_small_target(as_summary):
    rng = np.random.default_rng(0)
    alleles = np.r_[[0] * 9, [1] * 3, rng.integers(0, 3, 150)]
    noisy = alleles + rng.normal(0, 0.1, 162)
    genotypes = np.array(["AA", "Aa", "aa"])

    def fitted(estimator, X, y, task):
        if as_summary:
            summary = summarize(X[12:], y[12:], task=task)
            return estimator(first_stage="linear").fit(X[:12], y[:12], summaries=[summary])
        model = estimator(first_stage="linear", target_domain=True)
        return model.fit(X, y, sample_domain=np.arange(162) < 12)

    model = fitted(TransferRegressor, pd.DataFrame({"g": genotypes[alleles]}), noisy, "regression")
    np.testing.assert_allclose(model.predict(pd.DataFrame({"g": genotypes})), range(3), atol=0.3)
    model = fitted(TransferClassifier, noisy[:, None], genotypes[alleles], "classification")
    assert list(model.predict([[0], [1], [2]])) == list(genotypes)


def test_a_fitted_classifier_may_write_the_classes_in_another_case():
    classes = np.where(Y > 1, "Yes", "No")
    found = []
    for spelled in (classes, np.char.lower(classes)):
        stage = FrozenEstimator(LogisticRegression().fit(X[["dose"]][:60], spelled[:60]))
        model = TransferClassifier(first_stage=stage).fit(X[["dose"]][60:], classes[60:])
        found.append(model.predict_proba(X[["dose"]]))
    np.testing.assert_array_equal(*found)


def test_categories_that_a_source_codes_otherwise_are_named(warning):
    odd = X["sex"].where(DOMAIN == "here", X["sex"].str[0])
    warning(fit(X.assign(odd=odd)), "'odd'", "none of the categories of 'there'")


def test_case_and_spacing_do_not_change_a_prediction():
    model = fit(X)
    shouted = X.assign(sex=" " + X["sex"].str.upper())
    np.testing.assert_array_equal(model.predict(shouted), model.predict(X))
    assert not model.extrapolated(shouted).any()


def test_a_spelling_that_fits_two_categories_is_neither():
    model = fit(X.assign(sex=X["sex"].map({"male": "Aa", "female": "aa"})))
    assert model.extrapolated(X[:3].assign(sex=["Aa", "aa", "AA"])).tolist() == [False, False, True]


def test_predicting_from_categories_coded_otherwise_warns():
    model = fit(X)
    with pytest.warns(LautumWarning, match="No row of X has a category that fit saw in 'sex'"):
        model.predict(X.assign(sex=X["sex"].str[0]))


def test_the_label_is_refused_as_a_feature():
    with pytest.raises(ValueError, match="X holds the label 'y' itself"):
        fit(X.assign(y=Y))


def test_a_class_for_each_row_warns(warning):
    names = [f"person {row}" for row in range(12)]
    model = TransferClassifier(first_stage="linear").fit(X[:12], names)
    warning(model, "12 of the 12 classes have one row each")
