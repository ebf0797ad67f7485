"""Text that was meant as numbers, as dates, or as a category written another way."""

import numpy as np
import pandas as pd
import pytest

from lautum import LautumWarning, TransferClassifier, TransferRegressor

DOMAIN = np.repeat(["there", "here"], [60, 30])
RNG = np.random.default_rng(0)
X = pd.DataFrame({"dose": RNG.normal(size=90).round(1), "sex": RNG.choice(["male", "female"], 90)})
Y = (X["dose"] + 2 * (X["sex"] == "male") + RNG.normal(0, 0.3, 90)).rename("y")
DAYS = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.integers(0, 40, 90), "D"))


def fit(frame, **parameters):
    model = TransferRegressor(target_domain="here", first_stage="linear", **parameters)
    return model.fit(frame, Y, sample_domain=DOMAIN)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (X["dose"].astype(str).mask(X.index == 3, "?"), "to_numeric"),
        (DAYS.astype(str), "to_datetime"),
        (DAYS.dt.strftime("%d/%m/%Y"), "to_datetime"),
        (X["sex"].where(X.index % 2 == 0, X["sex"].str.upper()), "case or spacing"),
        (X["sex"].where(DOMAIN == "here", X["sex"].str[0]), "none of the categories of 'there'"),
    ],
)
def test_text_meant_as_something_else_is_named(values, words, warning):
    warning(fit(X.assign(odd=values)), "'odd'", words)


def test_codes_and_declared_categories_get_no_warning():
    frame = X.assign(code=DAYS.dt.day.astype(str), day=DAYS.astype(str).astype("category"))
    assert fit(frame, keep_columns=None).assessment_.warnings == []


def test_case_and_spacing_do_not_change_a_prediction():
    model, shouted = fit(X), X.assign(sex=" " + X["sex"].str.upper())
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
