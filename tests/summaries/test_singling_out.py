"""No row can be worked out from a summary or from saved sources."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import lautum
from lautum.features.columns import code
from lautum.sources.summaries import saved_sources, survey

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
ROADS = ["summary", "stream", "dask", "saved sources", "sampled sources"]


@pytest.fixture
def shared(site, fitted, monkeypatch, tmp_path):
    """Return a function that gives the summary of some rows, as loaded, by one of the roads."""

    def share(road, X, y, task="regression", weights=None):
        if road in ("stream", "dask"):
            monkeypatch.setattr(survey, "SAMPLE_ROWS", 100)
        if road == "sampled sources":
            monkeypatch.setattr(saved_sources, "_SCREENED_ROWS", 1)
        if road == "dask":
            frames = pytest.importorskip("dask.dataframe")
            rows = frames.from_pandas(X.assign(y=y), npartitions=3)
            made = lautum.summarize(rows, "y", task=task)
        elif "sources" in road:
            own = X.sample(12, random_state=0, ignore_index=True).assign(age=np.arange(50.0, 62))
            labels = pd.concat([y, y.iloc[-12:]], ignore_index=True)
            given = {"sample_domain": ["theirs"] * len(X) + ["mine"] * 12}
            if weights is not None:
                given["sample_weight"] = np.r_[weights, np.ones(12)]
            both = pd.concat([X, own], ignore_index=True)
            made = fitted(both, labels, [], task, given, target_domain="mine").sources_
        else:
            made = lautum.summarize(X, y, task=task, sample_weight=weights)
        made.save(tmp_path / "shared.lautum")
        loaded = lautum.load(tmp_path / "shared.lautum")
        return loaded.parts[0] if "sources" in road else loaded

    return share


def hat_matrix(summary, X):
    features = summary.content.encoder.features(code(X, summary.columns, str))
    design = np.column_stack([np.ones(len(X)), features])
    return design @ np.linalg.pinv(design, 1e-9)


def marked(X, how, rows):
    """Return the table with columns of which one combination is zero outside those rows."""
    odd = X.index.isin(rows)
    flag = (X.index % 3 == 1) & ~odd
    rounding = np.random.default_rng(0).uniform(-0.005, 0.005, len(X))
    changes = {
        "flags": {"diagnosed": 1.0 * flag, "treated": 1.0 * (flag | odd)},
        "missing": {"age": X["age"].mask(flag), "dose": X["dose"].mask(flag | odd)},
        "categories": {
            "wing": X["ward"].mask(odd, X["ward"].map({"north": "east"}).fillna("north"))
        },
        "total": {"total": X["age"] + X["dose"] + 9 * odd + rounding},
    }
    return X.assign(**changes[how])


@pytest.mark.parametrize("road", ROADS)
@pytest.mark.parametrize("how", ["flags", "missing", "categories", "total"])
def test_no_combination_of_columns_is_one_row(site, shared, road, how):
    X, y = site(1200)
    X = marked(X, how, [21])
    summary = shared(road, X, y)
    assert hat_matrix(summary, X).diagonal().max() < 0.1
    assert "Withheld" in " ".join(summary.notes)


@pytest.mark.parametrize("road", ["summary", "stream", "saved sources"])
@pytest.mark.parametrize("count", [2, 4, 5])
def test_a_combination_must_mark_five_rows(site, shared, road, count):
    X, y = site(300, "classification")
    rows = [21, 60, 93, 150, 222][:count]
    X = marked(X, "flags", rows)
    hat = hat_matrix(shared(road, X, y, "classification"), X)
    is_told = np.linalg.eigvalsh(hat[np.ix_(rows, rows)])[-1] > 0.999
    assert is_told == (count == 5)


def test_no_set_of_a_small_table_is_singled_out():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(1.0 * (rng.random((22, 9)) < 0.35)).add_prefix("flag")
    hat = hat_matrix(lautum.summarize(X, rng.normal(size=22), task="regression"), X)
    sets = np.array(list(combinations(range(22), 4)))
    assert np.linalg.eigvalsh(hat[sets[:, :, None], sets[:, None, :]]).max() < 1 - 1e-6


@pytest.mark.parametrize("road", ["summary", "saved sources"])
def test_withholding_gives_the_refit_without_that_feature(site, shared, source_raw, road):
    X, y = site(300)
    X = marked(X, "flags", [21]).drop(columns="ward")
    summary = shared(road, X, y + 2 * X["treated"])
    kept = [summary.columns[i].name for i in summary.content.encoder.numbers]
    new, labels = site(20, seed=1)
    new = marked(new, "flags", []).drop(columns="ward")
    slopes = np.linalg.lstsq(X[kept].assign(one=1), y + 2 * X["treated"])[0]
    found = source_raw(new, labels, [summary], penalty=1e-9)
    np.testing.assert_allclose(found, new[kept].assign(one=1) @ slopes, atol=0.02)


@pytest.mark.parametrize("road", ["summary", "saved sources"])
def test_a_wide_source_keeps_few_features_and_the_one_that_matters(shared, road):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(40, 90))).add_prefix("x").assign(age=rng.normal(55, 4, 40))
    summary = shared(road, X, 3 * X["x77"] + rng.normal(size=40))
    assert hat_matrix(summary, X).diagonal().max() < 0.96
    kept = [summary.columns[i].name for i in summary.content.encoder.numbers]
    assert "x77" in kept and len(kept) <= 20


@pytest.mark.parametrize("road", ROADS)
def test_a_dominant_label_is_left_out(site, shared, road):
    X, _ = site(300)
    y = pd.Series(np.random.default_rng(0).lognormal(3, 1, 300), name="y")
    y[17] = 12 * y.max()
    summary = shared(road, X, y)
    assert summary.rows == 299 and "outweighs" in " ".join(summary.notes)
    assert summary.content.moments.squares == pytest.approx(299 * y.drop(17).var(ddof=0))


@pytest.mark.parametrize("road", ["summary", "saved sources"])
def test_a_dominant_weight_is_capped(site, shared, road):
    X, y = site(101)
    summary = shared(road, X, y, weights=np.r_[1e4, np.ones(100)])
    encoder = summary.content.encoder
    age = summary.content.moments.centre[0] * encoder.scale[0] + encoder.centre[0]
    assert age == pytest.approx(0.2 * X["age"][0] + 0.8 * X["age"][1:].mean())


def test_saved_sources_leave_out_a_rare_class(site, shared, tmp_path):
    X, y = site(100, "classification")
    summary = shared(
        "saved sources", X, y.astype(str).mask(X.index < 2, "leprosy"), "classification"
    )
    assert (summary.rows, summary.classes) == (98, ("0", "1"))
    assert b"leprosy" not in (tmp_path / "shared.lautum").read_bytes()


@pytest.mark.parametrize("task", ["classification", "count"])
def test_saved_sources_with_four_events_hold_no_statistic(site, shared, task):
    X, y = site(60, task)
    assert shared("saved sources", X, y * 0 + (X.index > 55), task).content is None
