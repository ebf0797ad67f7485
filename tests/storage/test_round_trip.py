"""A loaded model is the model that was saved."""

import datetime
import decimal
import enum
import json
import pickle
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import lautum
from lautum import TransferClassifier, TransferRegressor
from lautum.api.base import fit_quietly
from lautum.api.given import Given
from lautum.rows import Labels
from lautum.storage.codec import Reader, Writer
from lautum.storage.files import read_file

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")


def reloaded(model, folder):
    model.save(folder / "model.lautum")
    return lautum.load(folder / "model.lautum")


def assert_same(model, loaded, X, **exposure):
    assert type(loaded) is type(model)
    assert vars(loaded).keys() >= vars(model).keys()
    assert loaded.get_params() == model.get_params()
    np.testing.assert_array_equal(loaded.extrapolated(X), model.extrapolated(X))
    np.testing.assert_array_equal(
        loaded.predict(X, **exposure), model.predict(X, **exposure), strict=True
    )
    if hasattr(model, "classes_"):
        np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    if model._predictor.model.why_no_interval() is None:
        np.testing.assert_array_equal(
            loaded.predict_interval(X, **exposure), model.predict_interval(X, **exposure)
        )
    assert loaded.assessment_.left_out is None
    assert loaded.assessment_.to_dict() == model.assessment_.to_dict()
    for field in fields(model.assessment_):
        table = getattr(loaded.assessment_, field.name)
        if isinstance(table, pd.DataFrame):
            pd.testing.assert_frame_equal(table, getattr(model.assessment_, field.name))


def test_the_default_model_predicts_identically(boosted, wards, tmp_path):
    odd = wards.X.assign(dose=5 * wards.X["dose"], ward=wards.X["ward"].replace("east", "new"))
    loaded = reloaded(boosted, tmp_path)
    assert_same(boosted, loaded, pd.concat([wards.X, odd]))
    assert str(loaded.assessment_) == str(boosted.assessment_)
    assert boosted.assessment_.left_out is not None
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(loaded)).predict(odd), loaded.predict(odd)
    )


def test_the_same_model_gives_the_same_bytes(boosted, wards, tmp_path):
    refitted = clone(boosted).fit(wards.X, wards.y, sample_domain=wards.site)
    written = set()
    for model in (boosted, boosted, reloaded(boosted, tmp_path), refitted):
        model.save(tmp_path / "again.lautum")
        written.add((tmp_path / "again.lautum").read_bytes())
    assert len(written) == 1


@settings(max_examples=10, deadline=None, derandomize=True)
@given(
    task=st.sampled_from(["squared", "poisson", "exposure", 2, 3]),
    first_stage=st.sampled_from(["linear", "auto"]),
    target_rows=st.sampled_from([5, 12, 25]),
    source_rows=st.sampled_from([0, 70]),
    columns=st.sampled_from([1, 3, 30]),
    names=st.none() | st.lists(st.text(max_size=4), min_size=2, max_size=2, unique=True),
)
def test_any_model_round_trips(
    task, first_stage, target_rows, source_rows, columns, names, tmp_path_factory
):
    rows = target_rows + source_rows
    rng = np.random.default_rng(rows + columns)
    X = rng.normal(size=(rows, columns))
    site = np.arange(rows) < rows - source_rows
    signal = np.tanh(X[:, 0]) + rng.uniform(size=rows)
    options = {"first_stage": first_stage, "target_domain": True}
    given = {"sample_domain": site}
    if names:
        X = pd.DataFrame(X).add_prefix("number ").assign(domain=given.pop("sample_domain"))
        X[names[0]] = rng.choice(names, rows)
        options["domain_column"] = "domain"
    exposure = {"exposure": rng.uniform(1, 2, rows)} if task == "exposure" else {}
    if task in (2, 3):
        model = TransferClassifier(**options)
        y = np.argsort(np.argsort(signal)) * task // rows
    elif task == "squared":
        model = TransferRegressor(**options)
        y = signal
    else:
        model = TransferRegressor(loss="poisson", **options)
        y = rng.poisson(np.exp(signal))
    model.fit(X, y, **given, **exposure)
    assert_same(model, reloaded(model, tmp_path_factory.mktemp("any")), X, **exposure)


@pytest.mark.parametrize(
    "classes",
    [
        np.array([False, True]),
        np.array([3, 10], dtype=np.uint8),
        np.array([0.0, 1.0], dtype=np.float32),
        np.array(["1", "é\n"]),
        np.array(["2024-01-01", "2025-01-01"], dtype="datetime64[us]"),
        np.array([datetime.date(2024, 1, 1), datetime.date(2025, 1, 1)]),
        np.array([decimal.Decimal("1.5"), decimal.Decimal("2")]),
    ],
    ids=lambda classes: type(classes[0]).__name__,
)
def test_classes_keep_their_type(classes, wards, tmp_path):
    X = wards.numbers[:20]
    y = classes[(wards.y[:20] > 0).astype(int)]
    model = TransferClassifier(first_stage="linear").fit(X, y)
    loaded = reloaded(model, tmp_path)
    assert_same(model, loaded, X)
    assert list(map(type, loaded.classes_)) == list(map(type, model.classes_))


def test_parameters_survive_so_that_a_loaded_model_can_be_refitted(wards, tmp_path):
    X = wards.numbers
    y = wards.y
    site = np.where(wards.site == "ours", 7, 8)
    model = TransferRegressor(
        target_domain=np.int64(7),
        strategies=["weighted", "two_stage"],
        first_stage="linear",
        keep_columns=X.columns,
        level=np.float64(0.8),
        random_state=np.random.RandomState(5),
    ).fit(X, y, sample_domain=site)
    loaded = reloaded(model, tmp_path)
    assert (loaded.strategies, loaded.keep_columns) == (model.strategies, ["dose", "age"])
    assert loaded.random_state.rand() == model.random_state.rand()
    pd.testing.assert_frame_equal(
        loaded.fit(X, y, sample_domain=site).coefficients_,
        model.fit(X, y, sample_domain=site).coefficients_,
    )


def test_the_way_of_reading_lasts_until_a_refit(wards, tmp_path):
    X = wards.numbers[:20]
    y = wards.y[:20]
    path = tmp_path / "model.lautum"
    reading = {"schema": {"dose": {"kind": "number", "percent": "number"}}, "exposure": None}
    model = TransferRegressor(first_stage="linear")
    fit_quietly(model, Given(X, Labels({"label": y}), reading=reading))
    model.save(path)
    loaded = reloaded(lautum.load(path), tmp_path)
    assert read_file(path).contents.reading == reading
    loaded.fit(X, y).save(path)
    assert read_file(path).contents.reading is None


def test_what_cannot_be_saved_is_named_and_the_old_file_is_kept(wards, tmp_path):
    class Mine(TransferRegressor):
        pass

    X = wards.numbers[:20]
    y = wards.y[:20]
    path = tmp_path / "model.lautum"
    path.write_bytes(b"earlier")
    model = TransferRegressor(first_stage="linear").fit(X, y)
    with pytest.raises(NotFittedError):
        TransferRegressor().save(path)
    with pytest.raises(ValueError, match="Cannot save a Mine"):
        Mine(first_stage="linear").fit(X, y).save(path)
    with pytest.raises(ValueError, match="no folder"):
        model.save(tmp_path / "absent" / "model.lautum")
    with pytest.raises(ValueError, match="type Site"):
        model.set_params(target_domain=enum.Enum("Site", "OURS").OURS).save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"]


_LEAVES = (
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary() | st.dates()
) | arrays.arrays(
    arrays.boolean_dtypes() | arrays.integer_dtypes(endianness="=") | st.just(np.dtype(float)),
    arrays.array_shapes(min_dims=0, min_side=0, max_side=3),
).flatmap(lambda values: st.sampled_from([values, values.T]))


@settings(max_examples=50, deadline=None, derandomize=True)
@given(
    st.recursive(
        _LEAVES,
        lambda inner: (
            st.lists(inner, max_size=3)
            | st.tuples(inner, inner)
            | st.dictionaries(st.sampled_from(["array", "tuple", "a"]), inner)
        ),
        max_leaves=6,
    )
)
def test_plain_values_round_trip_through_strict_json(value):
    writer = Writer(())
    text = json.dumps(writer.write(value), allow_nan=False)
    back = Reader(memoryview(b"".join(writer.arrays)), lambda record: record).read_all(
        json.loads(text)
    )
    with np.printoptions(floatmode="unique"):
        assert repr(back) == repr(value)


def test_loading_imports_none_of_the_code_that_only_fits_or_explains():
    sample = Path(__file__).parent / "format_3" / "trees.lautum"
    code = "import sys, lautum; lautum.load(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, sample], text=True).split()
    assert "lautum.predicting.predictor" in loaded
    assert not {"lautum.api.training", "lautum.fitting.fit", "lautum.explaining"} & set(loaded)
