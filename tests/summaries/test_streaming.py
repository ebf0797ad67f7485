"""Sources larger than the sample: in chunks, from files, and sorted."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm

from lautum import LautumWarning, summarize
from lautum.files import streaming
from lautum.outcomes import outcome_for
from lautum.rows import Labels
from lautum.sources.summaries import parts, survey

NO_RIDGE = 1e-9


@pytest.fixture(autouse=True)
def small_bounds(monkeypatch):
    monkeypatch.setattr(survey, "SAMPLE_ROWS", 1000)
    monkeypatch.setattr(parts, "_CHUNK_CELLS", 1)
    monkeypatch.setattr(streaming, "_CHUNK_ROWS", 1500)


def design(X):
    wards = [X["ward"] == level for level in ("north", "south")]
    return np.column_stack([np.ones(len(X)), X["age"], X["dose"], *wards]).astype(float)


@pytest.mark.parametrize("rare", [False, True])
@pytest.mark.parametrize(
    ("task", "family"),
    [("regression", "Gaussian"), ("classification", "Binomial"), ("count", "Poisson")],
)
def test_a_sorted_source_gives_the_mode_of_all_its_rows(site, source_raw, task, family, rare):
    X, y = site(20, task)
    Xs, ys = site(12_000, task, seed=1)
    if rare:
        ys = ys.where(np.random.default_rng(0).random(len(ys)) < 0.01, 0)
    order = np.lexsort([Xs["age"], Xs["ward"], ys])
    summary = summarize(Xs.iloc[order], ys.iloc[order], task=task)
    expected = sm.GLM(ys, design(Xs), getattr(sm.families, family)()).fit().params.to_numpy()
    raw = source_raw(
        X, y * (0.1 if rare and task == "regression" else 1), [summary], task, penalty=NO_RIDGE
    )
    assert summary.rows == 12_000
    np.testing.assert_allclose(
        raw, design(X) @ expected, atol=0.06 if family != "Gaussian" else 1e-8
    )


def test_many_classes_with_a_rare_one(site, source_raw):
    X, y = site(30, "classification", 0, 3)
    Xs, ys = site(12_000, "classification", 1, 3)
    kept = (ys > 0) | (np.random.default_rng(0).random(len(ys)) < 0.05)
    summary = summarize(Xs[kept], ys[kept], task="classification")
    raw = source_raw(X, y, [summary], "classification")
    expected = design(X) @ sm.MNLogit(ys[kept], design(Xs[kept])).fit(disp=0).params.to_numpy()
    np.testing.assert_allclose(raw[:, 1:] - raw[:, :1], expected, atol=0.4)


def test_the_summary_does_not_depend_on_the_container_or_its_chunks(
    site, assert_same_summary, tmp_path, monkeypatch
):
    X, y = site(6000, "classification")
    expected = summarize(X, y, task="classification")
    X.assign(y=y).to_parquet(tmp_path / "all.parquet", row_group_size=700)
    monkeypatch.setattr(parts, "_CHUNK_CELLS", 10**6)
    for table in (tmp_path / "all.parquet", X.assign(y=y), pl.from_pandas(X.assign(y=y))):
        assert_same_summary(summarize(table, "y", task="classification"), expected)


def test_the_sample_stays_bounded(site):
    X, y = site(40_000)
    found = survey.take_survey(
        parts.Here(parts.FramePart(X, Labels({"label": y}), None), False),
        outcome_for("regression"),
        3,
    )
    (sample,) = found.held
    assert 900 < len(sample.frame) < 1100
    assert np.bincount(sample.positions // 10_000).min() > 200


def test_a_folder_of_mixed_files_is_one_source(site, source_raw, tmp_path):
    X, y = site(20)
    Xs, ys = site(4000, seed=1)
    table = Xs.assign(y=ys)
    table[:2500].to_csv(tmp_path / "a.csv.gz", index=False)
    table[2500:].iloc[:, ::-1].rename(columns=str.upper).to_parquet(tmp_path / "b.parquet")
    summary = summarize(tmp_path, "y", task="regression")
    expected = design(X) @ np.linalg.lstsq(design(Xs), ys)[0]
    np.testing.assert_allclose(source_raw(X, y, [summary], penalty=NO_RIDGE), expected, atol=1e-8)


@pytest.mark.parametrize(
    ("name", "contents", "reason"),
    [
        ("z.parquet", b"PAR1 cut short", r"z\.parquet is damaged"),
        ("z.csv", b"age,y\n1,2\n", r"z\.csv lacks 'dose'"),
        ("z.csv", b"age,dose,ward,y\n1,2,north,3\nold,2,north,3\n", r"z\.csv, line 3"),
        ("z.csv", b"age,dose,ward,y\n1,2,north,3\n1,2,north,-3\n", r"z\.csv, line 3.*negative"),
    ],
)
def test_a_bad_file_in_a_folder_is_named(site, tmp_path, name, contents, reason):
    X, y = site(100, "count")
    X.assign(y=y).to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / name).write_bytes(contents)
    with pytest.raises(ValueError, match=reason):
        summarize(tmp_path, "y", task="count")


def test_rows_outside_the_sample_are_checked_too(site):
    X, y = site(6000)
    with pytest.raises(ValueError, match=r"'age' has an infinite value.*row 5001"):
        summarize(X.assign(age=X["age"].mask(X.index == 5001, np.inf)), y, task="regression")
    with pytest.warns(LautumWarning) as caught:
        summary = summarize(
            X, y.mask(X.index == 5001, 1e7).mask(X.index == 4000), task="regression"
        )
    assert summary.rows == 5998
    assert "row 4000" in str(caught[0].message) and "far from" in str(caught[1].message)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"task": "classification"}, "continuous"),
        ({"y": "why"}, "no column 'why'"),
        ({"y": [1, 2]}, "inconsistent numbers"),
        ({"y": [None] * 30}, "no labelled row"),
        ({"exposure": 2.0}, "counts only"),
        (
            {"X": pd.DataFrame({"y": range(30)}), "y": pd.Series(range(30), name="y")},
            "holds the label",
        ),
        ({"X": "somewhere.csv"}, "names of columns"),
    ],
)
def test_mistakes_are_refused(site, change, reason):
    X, y = site(30)
    with pytest.raises(ValueError, match=reason):
        summarize(**{"X": X, "y": y, "task": "regression", **change})
