"""The quick roads to a prediction give what the full one does."""

from concurrent.futures import ThreadPoolExecutor

import lightgbm
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import lautum
from lautum import LautumWarning, TransferClassifier, TransferRegressor
from lautum.features.derived import with_derived
from lautum.features.local import LocalBasis
from lautum.features.site_mixture import site_mixture
from lautum.features.trees import SiteTrees, Trees
from lautum.fitting.stack import stacked
from lautum.predicting.plain_cells import MOST_ROWS
from lautum.support.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "dose": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows)),
            "age": rng.integers(20, 90, rows),
            "ward": rng.choice(["north", "South", "7", None], rows),
            "smoker": rng.random(rows) < 0.3,
            "seen": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(400, size=rows), "D"),
        }
    )
    site = np.where(np.arange(rows) < 30, 0, rng.integers(1, 6, rows))
    y = np.sin(2 * X["dose"].fillna(0)) * (1 + site % 3) + X["age"] / 30 + (X["ward"] == "north")
    return X, y + rng.normal(0, 0.5, rows), site


@pytest.fixture(scope="module", params=["quantity", "classes"])
def model(request):
    X, y, site = table(800)
    if request.param == "quantity":
        return TransferRegressor(target_domain=0).fit(X, y, sample_domain=site)
    return TransferClassifier(target_domain=0).fit(X, np.digitize(y, [1, 3]), sample_domain=site)


def predicted(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


def test_folded_weights_give_the_product_of_the_features_and_the_weights(model):
    own = model._predictor.model
    rows = model._rows(table(300, 1)[0])
    assert any(isinstance(one, SiteTrees) and len(one.sites) > 1 for one in own.maps)
    features = stacked(own.maps, with_derived(rows, own.derived))
    expected = (features @ own.weights).clip(*own.raw_limits)
    np.testing.assert_allclose(own.predict(rows).raw, expected, atol=1e-10)


def test_the_kernel_is_that_of_the_weighted_distance(model):
    own = model._predictor.model
    rows = with_derived(model._rows(table(50, 2)[0]), own.derived)
    basis = next(one for one in own.maps if isinstance(one, LocalBasis))
    features = basis.encoder.features(rows.inputs)
    distances = cdist(features * basis.reach, basis.anchors * basis.reach, "cityblock")
    np.testing.assert_allclose(basis.kernel(features), np.exp(-distances), rtol=1e-10)


@pytest.mark.parametrize("outputs", [1, 3])
def test_a_mixture_of_sites_is_the_weighted_sum_of_lightgbms_predictions(outputs):
    rng = np.random.default_rng(outputs)
    X = np.column_stack([rng.normal(size=3000), rng.integers(5, size=3000)])
    site = rng.integers(70, size=3000)
    y = X[:, 0] * (site % 4) + (X[:, 1] == site % 5) + rng.normal(size=3000)
    X[rng.random(X.shape) < 0.1] = np.nan
    settings = {"verbose": -1, "min_data_per_group": 5, "num_leaves": 12, "num_threads": 1}
    if outputs > 1:
        y = np.digitize(y, [-1, 1])
        settings |= {"objective": "multiclass", "num_class": 3}
    data = lightgbm.Dataset(np.column_stack([X, site]), y, categorical_feature=[1, 2])
    trees = Trees(lightgbm.train(settings, data, 15).model_to_string(), outputs, 0.5)
    each = SiteTrees(trees, np.array([0.0, 3, 31, 32, 69, 500]))
    weights = rng.normal(size=6)
    expected = np.einsum("rso,s->ro", each.features(X).reshape(len(X), 6, outputs), weights)
    found = SiteTrees(site_mixture(each, weights), np.zeros(1)).features(X)
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_a_row_alone_as_a_frame_or_a_dict_gets_what_it_does_among_many(model):
    X = table(MOST_ROWS + 1, 3)[0].astype({"ward": object, "age": object})
    X.loc[:6, "ward"] = ["NORTH", " South ", "east", "NA", 7, 7.0, ""]
    X.loc[7:9, "age"] = ["45", None, 500]
    expected = predicted(model, X)[:14]
    marked = model.extrapolated(X)[:14]
    records = X[:14].to_dict("records")
    for i, record in enumerate(records):
        for one in (X[i : i + 1], record, [record], dict(reversed(record.items()))):
            np.testing.assert_allclose(predicted(model, one), expected[i : i + 1], atol=1e-9)
        assert model.extrapolated(record).tolist() == [marked[i]]
    assert marked[[2, 9]].all() and not marked.all()
    for many in (records, X[:14].to_dict("list")):
        np.testing.assert_allclose(predicted(model, many), expected, atol=1e-9)


def test_dicts_are_explained_as_their_frame_is(model):
    X = table(1, 4)[0]
    expected = model.explain(X)
    (record,) = X.to_dict("records")
    for one in (record, [record]):
        pd.testing.assert_frame_equal(model.explain(one), expected)


def test_a_dict_is_checked_as_a_frame_is(model):
    (record,) = table(1, 4)[0].to_dict("records")
    lacking = {name: cell for name, cell in record.items() if name != "age"}
    for message, X in {
        "it lacks 'age'": lacking,
        "it adds 'aeg'": [record | {"aeg": 3}] * 2,
        "Row 1 of X lacks 'age', which row 0 has": [record, lacking],
        "Row 0 of X lacks 'age', which row 2 has": [lacking, lacking, record],
        "infinite value": record | {"dose": np.inf},
        "'age'.*'old'": record | {"age": "old"},
        "lists of one length": record | {"age": [1, 2]},
        "differ in their index": {
            name: pd.Series([cell], [name == "age"]) for name, cell in record.items()
        },
        "row 1 is no dict": [record, [1, 2]],
    }.items():
        with pytest.raises(InputError, match=message):
            model.predict(X)
    with pytest.warns(LautumWarning, match="-999"):
        model.predict(record | {"age": -999})


def test_threads_that_share_a_loaded_model_get_the_same_predictions(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = lautum.load(tmp_path / "model")
    X = table(120, 5)[0]
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda one: predicted(loaded, one), X.to_dict("records")))
    np.testing.assert_allclose(np.concatenate(found), predicted(model, X), atol=1e-9)


def test_among_many_sites_each_still_finds_the_few_that_are_like_it():
    rng = np.random.default_rng(6)
    site = np.arange(30 * 24) % 24
    X = pd.DataFrame(rng.normal(size=(len(site), 2)), columns=["a", "b"])
    y = np.where(site < 3, -2, 2) * X["a"] + rng.normal(size=len(site))
    fits = lautum.fit_sites(TransferRegressor(first_stage="linear"), X, y, sample_domain=site)
    sources = fits.models[0].assessment_.sources
    assert (sources["effect"] != "unclear").sum() <= 6
    assert set(sources.nlargest(2, "source_weight")["source"]) == {"1", "2"}
    found = fits.predict([{"a": 1, "b": 0}, {"a": 0, "b": 0}] * 2, sample_domain=[0, 0, 9, 9])
    np.testing.assert_allclose(found[::2] - found[1::2], [-2, 2], atol=0.5)
