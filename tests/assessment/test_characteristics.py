"""The table of each site's characteristics, beside pandas, and what it withholds."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

import lautum
from lautum import TransferClassifier, TransferRegressor
from lautum.assessment.cell_suppression import quartiles, withheld
from lautum.report._characteristics import without_withheld

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
QUARTILES = ["lower_quartile", "median", "upper_quartile"]


def patients(sizes):
    rng = np.random.default_rng(0)
    count = sum(sizes.values())
    X = pd.DataFrame(
        {
            "age": rng.normal(60, 12, count),
            "ward": rng.choice(["east", "north", "west"], count),
            "smoker": rng.integers(2, size=count),
            "stage": pd.Categorical.from_codes(rng.integers(3, size=count), ["I", "II", "X"], True),
            "seen": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(300, size=count), "D"),
        }
    )
    y = pd.Series(X["age"] + rng.normal(0, 12, count) > 60, name="ill")
    return X, y, pd.Series(np.repeat(list(sizes), list(sizes.values())))


def fitted(X, y, site, **given):
    model = TransferClassifier(target_domain="ours", first_stage="linear")
    return model.fit(X, y, sample_domain=site, **given)


def cells(assessment):
    return assessment.characteristics.set_index(["site", "column", "level"]).sort_index()


def test_it_agrees_with_pandas_and_is_in_the_json_the_file_and_the_report(tmp_path):
    X, y, site = patients({"ours": 80, "a": 200, "b": 120})
    X.loc[::8, "age"] = np.nan
    model = fitted(X, y, site)
    table = cells(model.assessment_)
    stage = (X["stage"].cat.codes + 1).map("{} of 3".format)
    for name, own in X.assign(ill=y, stage=stage).groupby(site):
        for column in ("ill", "ward", "smoker", "stage"):
            wanted = own[column].astype(str).value_counts().to_dict()
            assert table.loc[name, column]["rows"].to_dict() == wanted
        assert table.loc[(name, "age", "(missing)"), "share"] == own["age"].isna().mean()
        found = table.loc[(name, "age", ""), QUARTILES]
        np.testing.assert_allclose(found, own["age"].quantile([0.25, 0.5, 0.75]), atol=1.5)
        assert not own["age"].isin(found).any()
    model.save(tmp_path / "model")
    loaded = lautum.load(tmp_path / "model").assessment_
    as_json = json.dumps(model.assessment_.to_dict()["characteristics"], allow_nan=False)
    assert loaded.to_dict()["characteristics"] == json.loads(as_json)
    page = loaded.to_html()
    assert f'data-title="b">{y[site == "b"].sum()} (' in page
    assert 'data-title="b">2020-0' in page


def test_no_total_fixes_a_withheld_cell():
    rng = np.random.default_rng(0)
    tried = 0
    for _ in range(40):
        counts = rng.choice([0, 1, 2, 4, 5, 6, 9, 30, 50, 80], (rng.integers(2, 5), 4))
        hidden = withheld(counts)
        assert not np.isin(counts[~hidden], [1, 2, 3, 4]).any()
        places = np.argwhere(hidden)
        sums = np.vstack([places[:, axis] == np.arange(4)[:, None] for axis in (0, 1)])
        for i in np.flatnonzero(np.isin(counts[hidden], [1, 2, 3, 4])):
            goal = np.eye(len(places))[i]
            low, high = (linprog(s * goal, A_eq=sums, b_eq=sums @ counts[hidden]) for s in (1, -1))
            assert -high.fun - low.fun > 0.99
            tried += 1
    assert tried > 100


def test_small_cells_are_withheld_with_whatever_would_give_them_away():
    X, y, site = patients({"ours": 60, "a": 200, "b": 90, "c": 70})
    X.loc[[0, 1, 61, 62], "ward"] = "annex"
    X.loc[300:310, "ward"] = "annex"
    X.loc[[5, 70], "age"] = np.nan
    y[site == "c"] = np.arange(70) < 3
    found = fitted(X, y, site).assessment_
    table = cells(found)["rows"]
    assert table.min() >= 5
    assert table["ours", "ward"].isna().sum() == 2
    assert table[:, "ward", "annex"].isna().sum() >= 3  # the target, "a", and another source
    assert table["c", "ill"].isna().all()
    counts = found.counts.set_index("site")
    assert counts["events"].isna().tolist() == [False, False, False, True]
    assert counts["rows_with_gaps"][["ours", "a"]].isna().all()


def test_the_reports_shift_does_not_fill_a_withheld_cell():
    X, y, site = patients({"ours": 50, "a": 100})
    X["smoker"] = np.where(site == "ours", X.index < 2, X["smoker"])
    found = fitted(X, y, site).assessment_
    assert "0.04" in found.shift["detail"][0]
    assert without_withheld(found.shift, found)["detail"][0] == "withheld"


def test_five_rows_of_one_patient_are_too_few_and_patients_are_counted():
    X, y, site = patients({"ours": 120, "a": 180})
    groups = X.index // 6
    X.loc[:11, "ward"] = "Zqx"
    found = fitted(X, y, site, groups=groups, subgroups=X.index < 60).assessment_
    assert "Zqx" not in set(found.characteristics["level"])
    assert np.isnan(cells(found).loc[("ours", "ward", "(other)"), "rows"])
    sizes = found.characteristics.query("column == '(all rows)'")
    assert sizes["groups"].tolist() == [20, 30]
    assert found.subgroups["groups"].tolist() == [10, 10]
    assert "180 source rows in 30 groups" in " ".join(str(found).split())


@pytest.mark.parametrize("visits", [1, 7])
def test_no_quartile_is_one_subjects_value(visits):
    own = 2.0 ** np.arange(40)
    found = quartiles(np.repeat(own, visits), np.repeat(np.arange(40), visits))
    assert (np.diff(found) > 0).all()
    assert np.abs(found[:, None] / own - 1).min() > 0.01
    assert np.isnan(quartiles(own[:19], np.arange(19))).tolist() == [True, False, True]
    assert np.isnan(quartiles(np.repeat(own[:9], visits), np.repeat(np.arange(9), visits))).all()


def test_many_and_tiny_sources_are_pooled():
    X, y, site = patients({"ours": 30, "tiny": 3} | {f"s{i}": 12 + i for i in range(24)})
    found = fitted(X[["age", "ward"]], y, site).assessment_
    sizes = found.characteristics.query("column == '(all rows)'").set_index("site")["rows"]
    assert len(sizes) == 22
    assert sizes["(other sources)"] == 3 + 12 + 13 + 14 + 15
    assert found.counts.set_index("site")["events"][["tiny", "s0"]].isna().all()


@pytest.mark.parametrize(
    ("labelled", "wanted"), [(0, {"target": 60}), (58, {"target": 60}), (30, {"target": 30})]
)
def test_a_summary_is_not_described_and_a_few_unlabelled_rows_are_not_set_apart(labelled, wanted):
    X, _, _ = patients({"ours": 160})
    y = X.pop("age")
    X = X[["ward", "smoker"]]
    summary = lautum.summarize(X[60:], y[60:], task="regression")
    model = TransferRegressor(first_stage="linear")
    model.fit(X[:60], y[:60].where(X.index[:60] < labelled), summaries=[summary])
    sizes = model.assessment_.characteristics.query("column == '(all rows)'")
    rest = {"(unlabelled)": 30} if labelled == 30 else {}
    assert dict(zip(sizes["site"], sizes["rows"], strict=True)) == wanted | rest


def test_a_target_of_three_rows_is_not_described_and_its_model_can_be_evaluated():
    X, y, site = patients({"ours": 3, "a": 60})
    model = fitted(X, y, site)
    assert set(model.assessment_.characteristics["site"]) == {"a"}
    assert model.evaluate(X, y).labelled_rows == 63
