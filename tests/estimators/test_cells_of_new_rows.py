"""A cell means the same in a dict, a list, a frame and a file, whatever stands beside it."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction import DictVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from lautum import LautumWarning, TransferRegressor, fit_sites
from lautum.predicting.plain_cells import MOST_ROWS
from lautum.support.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")

ROWS = 240
SITE = np.arange(ROWS) % 3
SHOP = 2**60


def linear(**parameters):
    return TransferRegressor(first_stage="linear", **parameters)


@pytest.fixture(scope="module")
def shops():
    rng = np.random.default_rng(0)
    price = rng.uniform(1, 2, ROWS).round(2)
    X = pd.DataFrame(
        {
            "price": [f"{value:.2f}".replace(".", ",") for value in price],
            "shop": pd.Categorical(SHOP + rng.integers(3, size=ROWS)),
            "band": pd.cut(rng.integers(1, 30, ROWS), [0, 10, 20, 30]),
            "floor": pd.Categorical(rng.choice([1, 2, None], ROWS)),
            "region": pd.Categorical(rng.choice(["NA", "ZA", None], ROWS)),
            "aisle": pd.Categorical(rng.choice(["", "a", None], ROWS)),
        }
    )
    y = price + sum(X[name].cat.codes for name in X.columns[1:])
    return X, linear().fit(X, y + rng.normal(0, 0.01, ROWS))


def on_every_road(model, row, beside):
    """Return the row's prediction alone, and beside one and many other rows."""
    columns = {name: [cell, beside[name]] for name, cell in row.items()}
    tables = (row, [row, beside], columns, [row] + [beside] * MOST_ROWS)
    return [model.predict(X)[0] for X in tables]


# The label is the price plus each category's position, which is -1 for a missing one.
USUAL = {"price": 1.5, "shop": SHOP, "band": "(0, 10]", "floor": 1, "region": "NA", "aisle": ""}


@pytest.mark.parametrize(
    ("name", "cell", "beside", "expected"),
    [
        ("shop", SHOP + 1, None, 2.5),
        ("band", pd.Interval(10, 20), None, 2.5),
        ("price", 1.234, "1,5", 1.234),
        ("price", "1,25", 1.234, 1.25),
        ("floor", "2.0", 1, 2.5),
        ("floor", "", 1, 0.5),
        ("floor", "NA", 1, 0.5),
        ("region", "NA", "za", 1.5),
        ("region", "n/a", "NA", 0.5),
        ("aisle", "", "A", 1.5),
    ],
)
def test_a_cell_means_the_same_beside_any_other(shops, name, cell, beside, expected):
    found = on_every_road(shops[1], USUAL | {name: cell}, USUAL | {name: beside})
    np.testing.assert_allclose(found, expected, atol=0.02)


def test_a_number_that_marks_a_missing_value_does_so_in_any_type(shops):
    schema = {name: {"missing": ["0", "unknown"]} for name in ("price", "floor")}
    predictor = shops[1]._predictor.with_missing_marks(schema)
    expected = predictor.rows(USUAL | {"price": None, "floor": None}).inputs[0]
    assert np.isnan(expected).sum() == 2
    row = USUAL | {"price": 0.0, "floor": 0}
    for many in ([row, USUAL], [row] + [USUAL] * MOST_ROWS):
        found = predictor.rows(many).inputs
        np.testing.assert_array_equal(found[0], expected)
        assert not np.isnan(found[1:]).any()


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA, pd.NaT])
def test_a_first_stage_of_the_users_gets_a_dicts_missing_value_as_nan(missing):
    rng = np.random.default_rng(1)
    X = pd.DataFrame({"a": rng.normal(size=ROWS), "b": rng.choice(["u", "v"], ROWS)})
    X = X.mask(rng.random(X.shape) < 0.2)
    steps = make_column_transformer((SimpleImputer(), ["a"]), (OneHotEncoder(), ["b"]))
    model = TransferRegressor(target_domain=0, first_stage=make_pipeline(steps, Ridge()))
    model.fit(X, X["a"].fillna(0) + X["b"].isna(), sample_domain=SITE)
    expected = model.predict(X[X.isna().all(axis=1)])[0]
    found = on_every_road(model, {"a": missing, "b": missing}, {"a": 1.0, "b": "u"})
    np.testing.assert_allclose(found, expected)


def test_a_model_of_an_array_takes_x0_and_x1_by_name():
    X = np.random.default_rng(2).normal(size=(ROWS, 2))
    model = linear().fit(X, X @ [1, 5])
    for row in ({"x1": 0, "x0": 1}, pd.DataFrame({"x1": [0], "x0": [1]}), [[1, 0]]):
        assert model.predict(row) == pytest.approx([1], abs=0.01)
    named = linear().fit(pd.DataFrame(X, columns=["x1", "x0"]), X @ [1, 5])
    assert named.predict([[1, 0]]) == pytest.approx([1], abs=0.01)


def test_an_exposure_in_text_is_read_as_the_fit_read_it():
    rng = np.random.default_rng(3)
    people = rng.integers(1000, 3000, ROWS)
    X = pd.DataFrame({"a": rng.normal(size=ROWS), "people": [f"{one:,}.0" for one in people]})
    model = linear(loss="poisson").fit(X, rng.poisson(people / 500), exposure="people")
    expected = model.predict(X, exposure=1) * people
    np.testing.assert_allclose(model.predict(X), expected)
    np.testing.assert_allclose(model.predict(X.iloc[0].to_dict()), expected[:1])
    np.testing.assert_allclose(model.predict(X[5:], exposure=X["people"][5:]), expected[5:])


@pytest.fixture(scope="module")
def sites():
    rng = np.random.default_rng(4)
    X = pd.DataFrame({"age": rng.uniform(20, 80, ROWS)})
    return X, fit_sites(
        linear(loss="poisson"), X, rng.poisson(3, ROWS), sample_domain=SITE, exposure=np.ones(ROWS)
    )


def test_the_sites_models_name_a_row_by_its_place_in_the_whole_table(sites):
    fits = sites[1]
    rows = [{"age": 40}] * 5
    with pytest.warns(LautumWarning, match="first in row 5"):
        fits.predict([*rows, {"age": -999}], sample_domain=SITE[:6], exposure=1)
    with pytest.raises(InputError, match="row 5"):
        fits.predict([*rows, {"age": "old"}], sample_domain=SITE[:6], exposure=1)
    with pytest.raises(InputError, match="row 0"):
        fits.models[2].predict({"age": "old"}, exposure=1)


def test_the_sites_models_check_their_arguments_as_one_model_does(sites):
    X, fits = sites
    for exposure in ([1, 1], [1, 1, 1, 1]):
        with pytest.raises(InputError, match="X has 3 rows"):
            fits.predict(X[:3], sample_domain=SITE[:3], exposure=exposure)
    with pytest.warns(LautumWarning, match="index of sample_domain"):
        fits.predict(X[:3], sample_domain=pd.Series(SITE[:3])[::-1], exposure=1)
    with warnings.catch_warnings(action="error"):
        assert fits.predict(X[:0], sample_domain=[], exposure=1).shape == (0,)


def test_the_sites_models_leave_dicts_to_a_first_stage_that_takes_them():
    values = np.random.default_rng(5).normal(size=ROWS)
    X = [{"a": value, f"word_{i % 5}": 1} for i, value in enumerate(values)]
    stage = make_pipeline(DictVectorizer(sparse=False), Ridge())
    fits = fit_sites(TransferRegressor(first_stage=stage), X, values, sample_domain=SITE)
    np.testing.assert_allclose(fits.predict(X[:4], sample_domain=SITE[:4]), values[:4], atol=0.05)
