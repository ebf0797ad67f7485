"""Every container and type of column, and each mistake's message."""

import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.svm import SVC

from lautum import (
    LautumWarning,
    TargetKFold,
    TransferClassifier,
    TransferRegressor,
    rank_features,
    summarize,
)
from lautum.features.columns import as_numbers, code, infer_columns

ROWS = 90
DOMAIN = np.repeat(["there", "here"], [60, 30])


def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "size": rng.normal(size=ROWS).round(2),
            "rooms": rng.integers(1, 6, ROWS).astype(float),
            "colour": pd.Series(rng.choice(["red", "green", "blue"], ROWS), dtype=object),
            "new": rng.random(ROWS) < 0.5,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, ROWS), "D"),
        }
    )
    y = X["size"] + X["rooms"] + 2 * (X["colour"] == "red") + X["new"] + rng.normal(0, 0.3, ROWS)
    for i, name in enumerate(["size", "rooms", "colour", "day"]):
        X.loc[i::17, name] = None
    return X, y.to_numpy()


def fit(X, y, domain=DOMAIN, *, kind=TransferRegressor, **parameters):
    parameters = {"target_domain": "here", "first_stage": "linear", **parameters}
    return kind(**parameters).fit(X, y, sample_domain=domain)


@pytest.fixture(scope="module")
def model():
    return fit(*table())


CONTAINERS = {
    "nullable": lambda X: X.convert_dtypes(),
    "pyarrow": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "dictionary": lambda X: pa.table(X.astype({"colour": "category"})).to_pandas(
        types_mapper=pd.ArrowDtype
    ),
    "categorical": lambda X: X.astype(
        {"colour": pd.CategoricalDtype(["x", "red", "green", "blue"])}
    ),
    "objects": lambda X: X.astype(object).where(X.notna(), pd.NA),
    "sparse columns": lambda X: X.astype({"rooms": "Sparse[float]", "new": "Sparse[bool]"}),
    "zoned": lambda X: X.assign(day=X["day"].dt.tz_localize("UTC")),
    "dates": lambda X: X.assign(day=X["day"].dt.date),
    "periods": lambda X: X.assign(day=X["day"].dt.to_period("D")),
    "decimals": lambda X: X.assign(size=[decimal.Decimal(str(value)) for value in X["size"]]),
    "shuffled index": lambda X: X.set_axis(np.random.default_rng(0).integers(0, 50, ROWS)),
    "polars": pl.from_pandas,
    "polars enum": lambda X: pl.from_pandas(X).cast(
        {"colour": pl.Enum(["red", "green", "blue"]), "rooms": pl.UInt8, "day": pl.Date}
    ),
    "arrow table": pa.table,
    "array": lambda X: X.to_numpy(),
    "lists": lambda X: X.to_numpy().tolist(),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_the_container_does_not_change_the_model(model, name):
    X, y = table()
    held = CONTAINERS[name](X)
    other = fit(held, y)
    assert list(other.assessment_.columns["type"]) == list(model.assessment_.columns["type"])
    np.testing.assert_allclose(other.predict(held), model.predict(X))
    np.testing.assert_allclose(model.predict(held), model.predict(X))


@pytest.mark.parametrize(
    "hold",
    [
        list,
        pl.Series,
        lambda values: pd.Series(values, index=np.arange(ROWS)[::-1]).convert_dtypes(),
        lambda values: pd.DataFrame({"a": values}),
        pd.Categorical,
        pa.array,
    ],
)
def test_labels_and_domains_are_read_by_position_from_any_container(model, hold):
    X, y = table()
    np.testing.assert_allclose(fit(X, hold(y), hold(DOMAIN)).predict(X), model.predict(X))


@pytest.mark.parametrize(
    "classes",
    [
        ["no", "yes"],
        [False, True],
        [-1, 7],
        [0.0, 1.0],
        [datetime.date(2020, 1, d) for d in (1, 2)],
    ],
)
def test_classes_come_back_as_they_were_given(classes):
    X, y = table()
    labels = [classes[int(high)] for high in y > np.median(y)]
    model = fit(X, pd.Series([None, *labels[1:]]).convert_dtypes(), kind=TransferClassifier)
    assert list(model.classes_) == classes
    assert np.mean(model.predict(X) == np.array(labels)) > 0.8


def test_numbers_stacked_with_a_text_domain_stay_numbers():
    X, y = table()
    X = X[["size", "rooms"]].to_numpy()
    model = fit(np.column_stack([X, DOMAIN]), y, None, domain_column=-1)
    np.testing.assert_allclose(model.predict(X), fit(X, y).predict(X))


def test_a_domain_column_is_no_feature_and_is_optional_later(model):
    X, y = table()
    given = X.assign(site=(DOMAIN == "here") + 1.0)
    other = fit(given, y, None, domain_column="site", target_domain=2)
    assert "site" in given
    for new in (X, given, given[given.columns[::-1]]):
        np.testing.assert_allclose(other.predict(new), model.predict(X))


def test_one_row_no_row_and_an_unseen_category_can_be_predicted(model):
    X, _ = table()
    for row in (0, 2, 3, 50):
        np.testing.assert_allclose(model.predict(X.iloc[[row]]), model.predict(X)[row])
    assert model.predict_interval(X.iloc[:0]).shape == (0, 2)
    colours = X.iloc[[70] * 4].assign(colour=["red", "green", "blue", "mauve"])
    *known, unseen = model.predict(colours)
    assert min(known) < unseen < max(known)
    assert list(model.extrapolated(colours)) == [False, False, False, True]


def test_rows_without_a_label_are_counted_and_never_scored():
    X, y = table()
    y = np.where(np.isin(np.arange(ROWS), [4, 70, 71]), np.nan, y)
    with pytest.warns(LautumWarning) as caught:
        model = fit(X, y)
    source, target = (str(one.message) for one in caught)
    assert "1 source row has no label" in source and "row 4" in source
    assert "2 target rows have no label" in target and "row 70" in target
    kept = np.arange(ROWS) != 4
    with pytest.warns(LautumWarning):
        without = fit(X[kept], y[kept], DOMAIN[kept])
    np.testing.assert_allclose(model.predict(X), without.predict(X))
    assert list(model.assessment_.left_out.index) == [*range(60, 70), *range(72, 90)]


def spoil(values, row, value):
    return [value if i == row else item for i, item in enumerate(values)]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda X, y: fit(X, y, target_domain="her"), "target domain 'her'. Did you mean 'here'"),
        (lambda X, y: fit(X, y, target_domain=None), "target_domain is not set.*'here'"),
        (lambda X, y: fit(X, y, None), "the rows have no domains"),
        (lambda X, y: fit(X, y, spoil(DOMAIN, 5, None)), "no domain, the first being row 5"),
        (lambda X, y: fit(X, y, None, domain_column="color"), "Did you mean 'colour'"),
        (lambda X, y: fit(X, y, domain_column="colour"), "Use only one"),
        (lambda X, y: fit(X, y, keep_columns=["room"]), "keep_columns.*Did you mean 'rooms'"),
        (lambda X, y: fit(X, np.full(ROWS, np.nan)), "'here' has no labelled row"),
        (lambda X, y: fit(X[:0], y[:0], DOMAIN[:0]), "X has no rows"),
        (lambda X, y: fit(X, y[1:]), "X has 90 rows and y has 89"),
        (lambda X, y: fit(X, spoil(y, 3, np.inf)), "label of row 3, inf, is infinite"),
        (lambda X, y: fit(X, spoil(y, 3, "tall")), "label of row 3, 'tall', is not a number"),
        (lambda X, y: fit(X, X["day"].bfill()), "label of row 0.*is not a number"),
        (lambda X, y: fit(X, spoil(abs(y), 3, -1), loss="poisson"), "row 3.*negative count"),
        (lambda X, y: fit(X, y, kind=TransferClassifier), "continuous.*Use regression"),
        (lambda X, y: fit(X, [1, "a"] * 45, kind=TransferClassifier), "mix text and numbers"),
        (lambda X, y: fit(X, ["a"] * 90, kind=TransferClassifier), "more than one class"),
        (lambda X, y: fit(X.assign(size=spoil(y, 8, np.inf)), y), "'size' has an inf.* in row 8"),
        (lambda X, y: fit(X.rename(columns={"new": "day"}), y), "more than one column named 'day'"),
        (lambda X, y: fit(X["size"], y), "Expected a 2D table"),
        (lambda X, y: fit([[1, 2], [3]] * 45, y), "rows differ in length"),
        (lambda X, y: fit(X, y, strategies=["finetune"]), "Did you mean 'fine_tune'"),
        (lambda X, y: fit(X, y, strategies=[]), "strategies is empty"),
        (lambda X, y: fit(X, y, source_weight=-1), "source_weight must be"),
        (lambda X, y: fit(X, y, source_weight=1, strategies="two_stage"), "Set only one"),
        (lambda X, y: fit(X, y, None, target_domain=None, strategies="weighted"), "no source"),
        (lambda X, y: fit(X, y, first_stage="forest"), "first_stage must be"),
        (lambda X, y: fit(X, y, level=90), "level must lie between 0 and 1"),
        (lambda X, y: fit(X, y, loss="absolute"), "loss must be"),
        (lambda X, y: fit(X, y, n_jobs=0), "n_jobs must be"),
    ],
)
def test_a_mistake_at_fit_is_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake(*table())


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.coo_array, sparse.lil_array])
@pytest.mark.parametrize("stage", ["linear", MaxAbsScaler()])
def test_a_sparse_matrix_gives_the_model_of_its_array(kind, stage):
    X, y = table()
    X = np.column_stack([pd.get_dummies(X["colour"]), X["size"].fillna(0), DOMAIN == "here"])
    where = {"domain_column": -1, "target_domain": 1, "first_stage": stage}
    expected = fit(X, y, None, **where).predict(X)
    np.testing.assert_allclose(fit(kind(X), y, None, **where).predict(kind(X)), expected)
    assert str(summarize(kind(X), y, task="regression")) == str(summarize(X, y, task="regression"))


def test_a_vast_sparse_matrix_is_refused_with_the_limit():
    with pytest.raises(ValueError, match=r"25,000,000 cells.*TruncatedSVD"):
        TransferRegressor().fit(sparse.eye_array(10**6), np.arange(10**6))


@pytest.mark.parametrize("kind", [TransferRegressor, TransferClassifier])
@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (np.zeros(ROWS, dtype=[("event", bool), ("days", float)]), "'event', 'days'.*survival"),
        (pd.Series([[0, 1]] * ROWS), "row 0 holds several.*Multi-label"),
        (pl.Series([[0], [0, 1]] * 45), "Multi-label"),
        ([{"a"}, {"a", "b"}] * 45, "Multi-label"),
        ([[0, 1]] * ROWS, "Multi-label"),
        (sparse.eye_array(ROWS), "Multi-label"),
        (pd.DataFrame(np.ones((ROWS, 2))), "multi-output"),
    ],
)
def test_several_labels_a_row_are_refused_for_what_they_are(kind, y, cause):
    with pytest.raises(ValueError, match=cause):
        fit(table()[0], y, kind=kind)


@pytest.mark.parametrize("classes", [3, 4])
def test_a_first_stage_that_scores_pairs_of_classes_is_named(classes):
    X = np.random.default_rng(0).normal(size=(ROWS, 2))
    y = np.arange(ROWS) % classes
    pairs = SVC(decision_function_shape="ovo")
    for stage in (pairs, FrozenEstimator(make_pipeline(MaxAbsScaler(), clone(pairs)).fit(X, y))):
        with pytest.raises(ValueError, match='Set decision_function_shape="ovr"'):
            fit(X, y, kind=TransferClassifier, first_stage=stage)


@pytest.mark.parametrize("name", ["y", "sample_domain", "groups", "exposure"])
def test_a_series_in_another_order_is_read_by_position_with_a_warning(name):
    X, y = table()
    given = {
        "y": abs(y).round(),
        "sample_domain": DOMAIN,
        "groups": X.index,
        "exposure": abs(y) + 1,
    }
    given = {key: pd.Series(np.asarray(values)) for key, values in given.items()}
    model = TransferRegressor(loss="poisson", target_domain="here", first_stage="linear")
    expected = model.fit(X, **given).predict(X, exposure=1)
    for index, warned in ((X.index[::-1], True), (X.index + 1, False)):
        model.fit(X, **given | {name: given[name].set_axis(index)})
        said = [text for text in model.assessment_.warnings if "index" in text]
        assert [f"index of {name} " in text for text in said] == [True] * warned
    np.testing.assert_array_equal(model.predict(X, exposure=1), expected)


def test_whatever_takes_a_series_warns_of_its_order(model):
    X, y = table()
    counts = TransferRegressor(loss="poisson", first_stage="linear")
    counts.fit(X, abs(y).round(), exposure=1)
    y = pd.Series(abs(y) + 1, index=X.index[::-1] // 2)
    X = X.set_axis(X.index // 2)
    for call in (
        lambda: summarize(X, y, task="regression"),
        lambda: summarize(X, np.arange(ROWS), task="count", exposure=y),
        lambda: rank_features({"new": X[["new"]]}, y),
        lambda: counts.predict(X, exposure=y),
        lambda: model.score(X, y),
        lambda: next(TargetKFold().split(X, y)),
    ):
        with pytest.warns(LautumWarning, match="index of .* in another order"):
            call()


FAR = [datetime.date(9999, 12, 31), datetime.date(1600, 1, 1), None, datetime.date(2020, 1, 2)]


@pytest.mark.parametrize(
    "hold",
    [
        pd.Series,
        lambda days: pd.Series(np.array(days, "datetime64[s]")),
        lambda days: pd.Series(np.array(days, "datetime64[s]")).dt.tz_localize("UTC"),
        lambda days: pd.Series([day and datetime.datetime(*day.timetuple()[:3]) for day in days]),
        lambda days: pd.Series([day and pd.Period(str(day), "D") for day in days]),
        lambda days: pd.Series(days, dtype=pd.ArrowDtype(pa.date32())),
        lambda days: (
            pa.array(days).cast(pa.timestamp("ms", "UTC")).to_pandas(types_mapper=pd.ArrowDtype)
        ),
        lambda days: pl.Series(days).to_pandas(),
    ],
)
def test_dates_of_any_year_are_days_since_1970(hold):
    frame = pd.DataFrame({"day": hold(FAR)})
    expected = [np.nan if day is None else (day - datetime.date(1970, 1, 1)).days for day in FAR]
    np.testing.assert_array_equal(code(frame, infer_columns(frame))[:, 0], expected)


@pytest.mark.parametrize("dtype", [object, "timedelta64[s]", pd.ArrowDtype(pa.duration("ms"))])
def test_durations_are_days_as_features_and_as_labels(dtype):
    stays = pd.Series([datetime.timedelta(hours=36), None, datetime.timedelta(-2)], dtype=dtype)
    frame = pd.DataFrame({"stay": stays})
    for days in (code(frame, infer_columns(frame))[:, 0], as_numbers(stays)):
        np.testing.assert_array_equal(days, [1.5, np.nan, -2])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.drop(columns="rooms"), "lacks 'rooms'"),
        (lambda X: X.rename(columns={"size": "Size"}), "lacks 'size' and it adds 'Size'"),
        (lambda X: X.to_numpy()[:, :3], "X has 3 features.*expecting 5"),
        (
            lambda X: X.assign(size=spoil(X["size"], 6, "big")),
            "row 6, column 'size': 'big' is not a number",
        ),
        (lambda X: X.assign(size=np.inf), "'size' has an infinite value"),
        (lambda X: X.assign(day=3), "'day' held dates"),
    ],
)
def test_a_mistake_at_predict_is_named(model, change, message):
    with pytest.raises(ValueError, match=message):
        model.predict(change(table()[0]))


def test_names_and_paths_in_place_of_values_say_what_to_pass():
    X, y = table()
    with pytest.raises(ValueError, match=r"Pass sample_domain=table\['site'\]"):
        fit(X, y, "site")
    with pytest.raises(ValueError, match=r"Pass exposure=table\['years'\]"):
        TransferRegressor(loss="poisson").fit(X, np.arange(ROWS), exposure="years")
    with pytest.raises(ValueError, match="not a path"):
        fit("rows.csv", y)
    with pytest.raises(ValueError, match="collect"):
        fit(pl.from_pandas(X).lazy(), y)
