"""Missing-value codes give what empty cells give, and rows that lack too much are marked."""

import numpy as np
import pandas as pd
import pytest

import lautum
from lautum import LautumWarning, TransferClassifier, TransferRegressor, summarize
from lautum.data import missing_codes
from lautum.features.columns import Column, by_position, code
from lautum.sources.summaries import survey

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
DOMAIN = np.repeat(["mine", "theirs"], [40, 300])
HOLES = np.arange(340) % 9 == 0


def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.integers(18, 86, 340), "idle": rng.normal(size=340)})
    X["seen"] = pd.Timestamp("2020-02-01") + pd.to_timedelta(rng.integers(0, 900, 340), "D")
    return X, X["age"] / 5 + rng.normal(size=340)


def fit(X, y, kind=TransferRegressor, **options):
    model = kind(target_domain="mine", first_stage="linear", **options)
    return model.fit(X, y, sample_domain=DOMAIN)


def spoiled(X, column, value=np.nan):
    return X.assign(**{column: X[column].mask(HOLES, value)})


def kinds_of(column, coded):
    found = missing_codes.column_codes(coded, [column], by_position, ())[1]
    return {one.kind for one in found}


@pytest.mark.parametrize(
    ("values", "codes", "kind"),
    [
        (range(18, 86), [-999], "missing code"),
        (range(18, 86), [999.9], "missing code"),
        (range(-30, 40), [-99] * 9, "missing code"),
        (range(1, 6), [98, 99, 98], "missing code"),
        (range(400, 6000), [-1] * 10, "missing code"),
        (range(18, 86), [99] * 6, "doubt"),
        (range(1, 6), [9] * 20, "doubt"),
        (np.geomspace(10, 20000), [99999] * 2, "top code"),
        (range(18, 100), [], None),
        (range(-120, 100), [], None),
        (range(-1, 2), [], None),
        (range(1, 10), [], None),
        ([0, 33, 66, 99], [], None),
        ([0, 999], [], None),
        ([29, 49, 99, 199], [999] * 30, None),
    ],
)
def test_a_code_is_missing_only_beyond_doubt(values, codes, kind):
    cells = np.r_[codes, np.random.default_rng(0).choice(values, 340)].astype(float)
    assert kinds_of(Column("x", "number"), cells[:, None]) == {kind} - {None}


@pytest.mark.parametrize("day", ["1900-01-01", "2099-12-31", "9999-12-31", "1600-01-01"])
def test_a_date_may_be_a_code(day):
    X = table()[0].astype({"seen": "datetime64[s]"})
    X.loc[5, "seen"] = np.datetime64(day, "s")
    column = Column("seen", "date")
    assert kinds_of(column, code(X, [column])) == {"missing code"}


@pytest.mark.parametrize(
    ("column", "value"), [("age", -999), ("age", -1), ("seen", pd.Timestamp("1900-01-01"))]
)
def test_a_saved_model_reads_codes_as_empty_cells(tmp_path, column, value):
    X, y = table()
    coded = spoiled(X, column, value)
    empty = spoiled(X, column)
    fit(coded, y).save(tmp_path / "m.lautum")
    model = lautum.load(tmp_path / "m.lautum")
    expected = fit(empty, y).predict(empty)
    with pytest.warns(LautumWarning, match=f"{column}.*read as missing"):
        np.testing.assert_allclose(model.predict(coded), expected)
    np.testing.assert_allclose(model.predict(coded[:1]), expected[:1])


def test_a_code_that_fit_never_saw_is_missing_too():
    X, y = table()
    model = fit(X, y)
    coded = spoiled(X, "age", 999)
    np.testing.assert_allclose(model.predict(coded), model.predict(spoiled(X, "age")))
    assert model.extrapolated(coded)[HOLES].all()


def test_a_kept_column_keeps_its_values():
    X, y = table()
    coded = spoiled(X, "age", -999)
    model = fit(coded, y, keep_columns=["age"])
    assert not model.assessment_.warnings
    assert not model.assessment_.counts["rows_with_gaps"].any()
    assert model.predict(coded)[0] != model.predict(spoiled(X, "age"))[0]
    summary = summarize(coded, y, task="regression", keep_columns=["age"])
    assert summary.content.value_range[0][0] < -900


@pytest.mark.parametrize("task", ["regression", "count", "classes"])
def test_a_coded_label_is_no_label(task):
    X, y = table()
    y = (y > 10).astype(int) if task == "classes" else y.round().astype(int)
    options = {"count": {"loss": "poisson"}, "classes": {"kind": TransferClassifier}}.get(task, {})
    coded = fit(X, y.mask(HOLES, -99), **options)
    empty = fit(X, y.mask(HOLES), **options)
    np.testing.assert_allclose(coded.predict(X), empty.predict(X))
    assert coded.assessment_.target_rows == 35
    assert task != "classes" or coded.classes_.dtype.kind == "i"


def test_a_doubtful_label_leaves_no_verdict():
    X, _ = table()
    model = fit(X[["idle"]], X["age"].mask(HOLES, 99))
    assert model.assessment_.verdict == "unclear"
    assert any("--missing 99" in text for text in model.assessment_.warnings)


@pytest.mark.parametrize("streamed", [False, True])
def test_a_summary_reads_codes_as_empty_cells(tmp_path, monkeypatch, streamed):
    monkeypatch.setattr(survey, "SAMPLE_ROWS", 100)
    X, y = table()
    found = []
    for value in (-999, np.nan):
        rows = spoiled(X, "age", value).assign(y=y.mask(y.index % 20 == 1, value))
        rows.to_csv(tmp_path / "rows.csv", index=False)
        source = tmp_path / "rows.csv" if streamed else rows
        found.append(summarize(source, "y", task="regression"))
    assert found[0].rows == 323
    np.testing.assert_allclose(found[0].content.moments.cross, found[1].content.moments.cross)


@pytest.mark.parametrize("rows", [3, 40])
def test_a_target_that_holds_little_but_a_code_can_borrow_from_a_summary(rows):
    X, y = table()
    summaries = [summarize(X[40:], y[40:], task="regression")]
    found = []
    for value in (-999, np.nan):
        own = X[:rows].assign(age=[30, *[value] * (rows - 1)])
        model = TransferRegressor(first_stage="linear").fit(own, None, summaries=summaries)
        found.append(model.predict(own))
    np.testing.assert_allclose(*found)


def test_a_row_without_a_column_that_matters_is_marked(tmp_path):
    X, y = table()
    fit(X, y).save(tmp_path / "m.lautum")
    model = lautum.load(tmp_path / "m.lautum")
    usual = model.extrapolated(X)
    np.testing.assert_array_equal(model.extrapolated(spoiled(X, "age")), usual | HOLES)
    np.testing.assert_array_equal(model.extrapolated(spoiled(X, "idle")), usual)
    with pytest.warns(LautumWarning, match="lacks values of 'age'.* 38 rows"):
        model.predict(spoiled(X, "age"))


def test_after_a_fit_with_missing_values_only_an_empty_row_is_marked():
    X, y = table()
    X = spoiled(X[["age", "idle"]], "age")
    new = pd.DataFrame({"age": [np.nan, np.nan], "idle": [0.0, np.nan]})
    assert fit(X, y).extrapolated(new).tolist() == [False, True]
