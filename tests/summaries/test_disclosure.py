"""Nothing in a summary rests on fewer than five rows."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lautum import LautumWarning, summarize
from lautum.sources.summaries.disclosure import all_but_constant, coarse_range

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")


def saved(summary, folder):
    summary.save(folder / "summary")
    return (folder / "summary").read_bytes()


@pytest.mark.parametrize("rare", [1, 4])
@pytest.mark.parametrize("mark", ["category", "gap in a category", "flag", "sparse number"])
def test_a_mark_on_few_rows_leaves_no_trace_of_which_they_are(
    site, assert_same_summary, mark, rare
):
    X, y = site(100)
    X["ward"] = np.where(np.arange(100) < 60, "north", "south")

    def marking(first):
        marked = X.index.isin(range(first, first + rare))
        changed = {
            "category": {"ward": X["ward"].mask(marked, "leprosy")},
            "gap in a category": {"ward": X["ward"].mask(marked)},
            "flag": {"flag": marked},
            "sparse number": {"flag": marked * X["age"]},
        }
        return summarize(X.assign(**changed[mark]), y, task="regression")

    assert_same_summary(marking(0), marking(20))


def test_rare_names_and_exact_extremes_are_not_in_the_file(site, tmp_path):
    X, y = site(200)
    X.loc[:3, "ward"] = "leprosy"
    X.loc[4:6, "ward"] = "rabies"
    X.loc[10:14, "ward"] = "annex"
    X["patient"] = [f"Name{i}" for i in range(200)]
    summary = summarize(X, y, task="regression", trees=True)
    whole = saved(summary, tmp_path)
    assert b"annex" in whole and not re.search(b"leprosy|rabies|Name", whole)
    for value in np.concatenate([X["age"], X["dose"], y]):
        assert value.tobytes() not in whole and f"{value:.7g}".encode() not in whole
    # The seven rare rows are enough for a pool of their own.
    assert summary.content.encoder.shares.sum() == pytest.approx(193 / 200)


def test_few_gaps_get_no_indicator_and_five_do(site):
    X, y = site(100)
    widths = [
        summarize(X.assign(age=X["age"].mask(X.index < gaps)), y, task="regression")
        for gaps in (0, 4, 5, 96)
    ]
    assert [one.content.encoder.width for one in widths] == [5, 5, 6, 4]


def test_a_rare_class_is_left_out_unnamed(site, tmp_path):
    X, y = site(100, "classification")
    y = y.astype(str).mask(X.index < 4, "leprosy")
    with pytest.warns(LautumWarning, match="4 rows whose class"):
        summary = summarize(X, y, task="classification")
    assert (summary.rows, summary.classes) == (96, ("0", "1"))
    assert b"leprosy" not in saved(summary, tmp_path)


@pytest.mark.parametrize("task", ["regression", "classification", "count"])
def test_four_events_give_no_statistic_and_the_fit_goes_on(site, fitted, task):
    X, y = site(60, task)
    with pytest.warns(LautumWarning, match="teaches nothing"):
        summary = summarize(X, (X.index < 4).astype(int), task=task, name="thin")
    assert summary.content is None
    assessment = fitted(X[:15], y[:15], [summary], task).assessment_
    assert assessment.sources.empty and "'thin': left out" in " ".join(assessment.warnings)


def test_small_sources(site):
    with pytest.raises(ValueError, match=r"only 19 labelled rows.*allow_small"):
        summarize(*site(19), task="regression")
    assert summarize(*site(19), task="regression", allow_small=True).rows == 19
    assert summarize(*site(4), task="regression", allow_small=True).content is None


def test_trees_go_in_only_when_asked_and_no_leaf_speaks_for_few_rows(site):
    X, _ = site(1500)
    y = np.random.default_rng(0).random(1500) < np.where(X["age"] > 82, 0.6, 0.01)
    assert summarize(X, y, task="classification").content.boosted is None
    small = 0
    for trees in summarize(X, y, task="classification", trees=True).content.boosted.trees:
        values, counts = (
            np.array(" ".join(re.findall(f"^{field}=(.*)$", trees.text, re.M)).split(), float)
            for field in ("leaf_value", "leaf_count")
        )
        assert not values[counts < 5].any() and values.any()
        small += (counts < 5).sum()
    assert small


def test_a_wild_label_is_left_out(site, assert_same_summary):
    X, y = site(100)
    with pytest.warns(LautumWarning, match="1 row for a label far"):
        summary = summarize(X, y.mask(X.index == 99, 123456), task="regression")
    assert_same_summary(summary, summarize(X[:99], y[:99], task="regression"))


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([0.0, 0.0, 0.0, 0.0, 1.0, -2.5, np.nan]), min_size=1, max_size=16))
def test_all_but_constant_agrees_with_counting(values):
    counts = pd.Series(values).value_counts()
    (flat,), (usual,) = all_but_constant(np.array(values)[:, None])
    assert flat == (counts.empty or counts.sum() - counts.max() < 5)
    np.testing.assert_equal(usual, counts.idxmax() if flat and counts.max() >= 5 else np.nan)


def test_a_range_is_round_and_hides_an_outlier():
    ages = np.arange(23.0, 88.0)
    low, high = coarse_range(np.column_stack([ages, np.where(ages == 87, 99999, ages)]))
    assert (low.tolist(), high.tolist()) == ([20, 20], [90, 140])


def test_an_identifier_is_named_only_if_it_is_kept(site):
    X, y = site(120)
    X["patient_id"] = [f"P{i // 6}" for i in range(120)]
    assert summarize(X, y, task="regression").columns[-1].categories == ()
    assert (
        len(summarize(X, y, task="regression", keep_columns="patient_id").columns[-1].categories)
        == 20
    )
