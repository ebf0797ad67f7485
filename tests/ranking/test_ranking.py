import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import softmax
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score

from lautum import LautumWarning, rank_features
from lautum.outcomes.intervals import share_of_rows
from lautum.ranking.comparison import rank
from lautum.ranking.inputs import read_labels
from lautum.ranking.probe import fit_probe


def blobs(rng, y, width, distance):
    centres = np.random.default_rng(0).normal(size=(y.max() + 1, width))
    return distance * centres[y] / np.sqrt(width) + rng.normal(size=(len(y), width))


@pytest.mark.parametrize("classes", [2, 5])
def test_signal_orders_the_representations_and_noise_is_told_from_the_best(classes):
    rng = np.random.default_rng(1)
    y = np.arange(100) % classes
    strong = blobs(rng, y, 200, 4)
    features = {
        "noise": rng.normal(size=(100, 1000)),
        "weak": blobs(rng, y, 200, 2.2),
        "strong": strong,
        "twin": strong + 1e-3 * rng.normal(size=strong.shape),
    }
    table = rank_features(features, y)
    assert set(table.index[:2]) == {"strong", "twin"}
    assert list(table.index[2:]) == ["weak", "noise"]
    assert list(table["versus_best"]) == ["best", "unclear", "worse", "worse"]
    assert ("auc" in table) == (classes == 2)
    for metric in ("log_loss", "error_rate", "brier"):
        assert (table[f"{metric}_low"] <= table[metric]).all()
        assert (table[metric] <= table[f"{metric}_high"]).all()


def test_noise_scores_as_a_guess_whatever_its_width():
    rng = np.random.default_rng(2)
    y = np.arange(20) % 2
    tables = [
        rank_features({width: rng.normal(size=(20, width)) for width in (1, 19, 256, 2000)}, y)
        for _ in range(30)
    ]
    means = pd.concat(tables).drop(columns="versus_best").groupby("name").mean()
    assert means["log_loss"].between(0.66, 0.8).all()
    assert means["error_rate"].between(0.42, 0.5).all()
    assert means["auc"].between(0.42, 0.58).all()
    assert np.ptp(means["log_evidence"]) < 1
    assert np.mean([(table["versus_best"] == "worse").mean() for table in tables]) < 0.1


@pytest.mark.parametrize(("classes", "width"), [(2, 5), (2, 300), (4, 300)])
def test_figures_match_the_heads_loss_on_new_rows(classes, width):
    rng = np.random.default_rng(3)
    found = []
    for _ in range(40):
        y = rng.integers(classes, size=1080)
        X = blobs(rng, y, width, 1.5 if width == 5 else 3)
        ranking = rank({"x": X[:80]}, read_labels(y[:80], "auto"), 0.9)
        p = softmax(ranking.best.probe.raw(X[80:]), axis=1)
        new = y[80:]
        true = {"log_loss": log_loss(new, p), "error_rate": np.mean(p.argmax(axis=1) != new)}
        if classes == 2:
            true |= {"auc": roc_auc_score(new, p[:, 1]), "brier": brier_score_loss(new, p[:, 1])}
        found += [{"metric": m, "true": true[m], **vars(ranking.figure("x", m))} for m in true]
    for _, one in pd.DataFrame(found).groupby("metric"):
        assert one["estimate"].mean() == pytest.approx(one["true"].mean(), rel=0.12)
        assert one["true"].between(one["low"], one["high"]).mean() >= 0.85


@pytest.mark.parametrize(("width", "distance"), [(300, 5.5), (5, 5)])
def test_intervals_cover_where_classes_all_but_separate(width, distance):
    rng = np.random.default_rng(12)
    y = np.arange(4080) % 2
    covered = []
    new = blobs(rng, y[80:], width, distance)
    for _ in range(60):
        ranking = rank({"x": blobs(rng, y[:80], width, distance)}, read_labels(y[:80], "auto"), 0.9)
        true = brier_score_loss(y[80:], softmax(ranking.best.probe.raw(new), axis=1)[:, 1])
        covered.append(
            ranking.figure("x", "brier").low <= true <= ranking.figure("x", "brier").high
        )
    assert np.mean(covered) >= 0.85


@pytest.mark.parametrize("width", [5, 50, 300])
def test_a_quantitys_interval_covers_and_its_dependence_is_that_between_samples(width):
    rng = np.random.default_rng(13)
    found = []
    weights = np.full(width, 3 / np.sqrt(width))
    new = rng.normal(size=(1000, width))
    for _ in range(150):
        X = rng.normal(size=(60, width))
        y = X @ weights + rng.normal(size=60)
        ranking = rank({"x": X}, read_labels(y, "auto"), 0.9)
        true = 1 + np.mean((ranking.best.probe.raw(new)[:, 0] - new @ weights) ** 2)
        losses = (ranking.best.left_out[:, 0] - y) ** 2
        figure = ranking.figure("x", "squared_error")
        variance = ranking.best.dependence * losses.var() / 60
        found.append((figure.low <= true <= figure.high, (figure.estimate - true) ** 2, variance))
    covered, miss, variance = np.mean(found, axis=0)
    assert covered >= 0.85
    assert miss == pytest.approx(variance, rel=0.35)


def test_few_features_keep_the_interval_of_independent_rows():
    rng = np.random.default_rng(14)
    y = np.arange(200) % 2
    found = rank({"x": blobs(rng, y, 5, 1.5)}, read_labels(y, "auto"), 0.9).figure(
        "x", "error_rate"
    )
    usual = share_of_rows(np.full(200, found.estimate), 0.9)
    assert (found.low, found.high) == pytest.approx((usual.low, usual.high))


def test_of_two_equally_good_wide_representations_one_is_seldom_called_worse():
    rng = np.random.default_rng(15)
    y = np.arange(80) % 4
    tables = [rank_features({name: blobs(rng, y, 300, 3) for name in "ab"}, y) for _ in range(150)]
    # Either may come first, so a one-sided test at 5% allows 10%.
    assert np.mean([table["versus_best"].iloc[1] == "worse" for table in tables]) <= 0.1


@pytest.mark.parametrize("width", [4, 200])
def test_regression_error_matches_that_on_new_rows(width):
    rng = np.random.default_rng(4)
    found = []
    for _ in range(40):
        factors = rng.normal(size=(1050, 3))
        X = factors[:, np.arange(width) % 3] + 0.5 * rng.normal(size=(1050, width))
        y = 1e6 + 100 * (factors[:, 0] + 0.5 * rng.normal(size=1050))
        features = {"noise": rng.normal(size=(50, 500)), "x": X[:50]}
        ranking = rank(features, read_labels(y[:50], "auto"), 0.9)
        assert ranking.table.index[0] == "x"
        true = np.mean((ranking.best.probe.raw(X[50:])[:, 0] - y[50:]) ** 2)
        found.append((ranking.table["squared_error"].iloc[0], true))
    estimate, true = np.mean(found, axis=0)
    assert estimate == pytest.approx(true, rel=0.1)


def test_a_rows_own_label_does_not_reach_its_prediction():
    rng = np.random.default_rng(5)
    y = np.arange(40) % 3
    X = blobs(rng, y, 100, 4)
    changed = y.copy()
    changed[7] = (y[7] + 1) % 3
    before, after = (fit_probe(X, labels, 3).left_out[7] for labels in (y, changed))
    np.testing.assert_allclose(np.exp(before), np.exp(after), atol=0.05)


def test_a_clearly_higher_loss_overrules_the_score():
    rng = np.random.default_rng(11)
    y = np.arange(400) % 2
    features = {
        "separates": (2 * y - 1) * (0.1 + rng.exponential(size=400)),
        "gaussian": 3.2 * y + rng.normal(size=400),
    }
    table = rank_features(features, y)
    scores = {name: fit_probe(x[:, None], y, 2).score for name, x in features.items()}
    assert scores["gaussian"] < scores["separates"]
    assert list(table["versus_best"].items()) == [("separates", "best"), ("gaussian", "worse")]


def test_one_feature_keeps_its_magnitude():
    x = np.random.default_rng(6).normal(size=200)
    assert rank_features({"x": x}, x > 1)["error_rate"].item() < 0.08  # its sign alone: 0.16


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(1, 60), st.integers(-8, 8), st.booleans(), st.integers(0, 99))
def test_units_and_the_order_of_rows_change_nothing(width, power, is_quantity, seed):
    rng = np.random.default_rng(seed)
    y = np.arange(30) % 3
    X = blobs(rng, y, width, 2)
    order = rng.permutation(30)
    y = y + rng.normal(size=30) if is_quantity else y
    moved = (X[order] + 5) * 10.0**power
    pd.testing.assert_frame_equal(
        rank_features({"x": X}, y), rank_features({"x": moved}, y[order]), rtol=1e-5
    )


@pytest.mark.parametrize(
    ("y", "task", "metric"),
    [
        (["a", "b"] * 10, "auto", "brier"),
        ([True, False] * 10, "auto", "brier"),
        (pd.Series([1, 2] * 10, dtype="Int64"), "auto", "brier"),
        (pd.Categorical(["a", "b"] * 10, categories=["z", "a", "b"]), "auto", "brier"),
        ([0.0, 1.0] * 10, "auto", "squared_error"),
        ([0.0, 1.0] * 10, "classification", "brier"),
        ([0, 1] * 10, "regression", "squared_error"),
    ],
)
def test_the_task_follows_the_labels_type(y, task, metric):
    X = np.random.default_rng(7).normal(size=(20, 3))
    forms = {"array": X, "frame": pd.DataFrame(X), "sparse": sparse.csr_array(X), "list": list(X)}
    table = rank_features(forms, y, task=task)
    assert table.columns[0] == metric
    assert np.ptp(table[metric]) < 1e-9


@pytest.mark.parametrize("y", [np.arange(20) % 2, np.arange(20.0)])
def test_constant_features_come_last(y):
    signal = y + 0.1 * np.random.default_rng(8).normal(size=20)
    table = rank_features({"wide": np.full((20, 50), 0.1), "one": np.ones(20), "x": signal}, y)
    assert table.index[0] == "x"
    assert table.notna().all(axis=None)


def test_copies_and_unlabelled_rows_are_left_out_with_a_warning():
    rng = np.random.default_rng(9)
    y = ["a", "b"] * 15
    X = rng.normal(size=(30, 100))
    with pytest.warns(LautumWarning) as caught:
        table = rank_features({"x": np.vstack([X, X, X[:1]])}, [*y, *y, None])
    pd.testing.assert_frame_equal(table, rank_features({"x": X}, y))
    assert [str(warning.message) for warning in caught] == [
        "Left out 1 row without a label, first row 60.",
        "Left out 30 rows with the same features and label as an earlier row, first row 30.",
    ]


def test_equal_rows_of_discrete_features_are_no_copies():
    x = np.arange(40) % 2
    assert len(rank({"x": x}, read_labels(x, "auto"), 0.9).labels.values) == 40


def test_a_class_with_one_row_is_named_and_the_result_is_plain_json():
    X = np.random.default_rng(10).normal(size=(20, 30))
    result = rank({"x": X}, read_labels(["rare"] + ["common"] * 19, "auto"), 0.9).to_dict()
    assert "'rare'" in result["warnings"][0]
    assert json.loads(json.dumps(result, allow_nan=False))["ranking"][0]["auc"] is None


@pytest.mark.parametrize(
    ("features", "y", "options", "message"),
    [
        ({}, [0, 1] * 3, {}, "by name"),
        (np.ones((6, 2)), [0, 1] * 3, {}, "by name"),
        ({"a": np.ones((5, 2))}, [0, 1] * 3, {}, r"'a' have the shape \(5, 2\).*6 labels"),
        ({"a": list("abcdef")}, [0, 1] * 3, {}, "'a' are not a table of numbers"),
        ({"a": [1, 2, np.inf, 4, 5, 6]}, [0, 1] * 3, {}, "'a' hold inf in column 0 of row 2"),
        ({"a": range(6)}, ["x"] * 6, {}, "more than one class"),
        ({"a": range(6)}, [1.5] * 6, {}, "nothing to predict"),
        ({"a": range(6)}, list(range(6)), {}, "regression"),
        ({"a": range(3)}, [0, 1, 0], {}, "4 labelled rows"),
        ({"a": range(6)}, [0, 1] * 3, {"task": "regresion"}, "Did you mean 'regression'"),
        ({"a": range(6)}, [0, 1] * 3, {"level": 90}, "between 0 and 1"),
    ],
)
def test_a_mistake_is_named(features, y, options, message):
    with pytest.raises(ValueError, match=message):
        rank_features(features, y, **options)


def test_ranking_needs_no_torch():
    code = "import sys; from lautum import rank_features; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_unbalanced_classes_get_their_mean_recall():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], [170, 15, 15])
    noise = rng.normal(size=(200, 3))
    table = rank_features({"noise": noise, "telling": noise + 8 * np.eye(3)[y]}, y)
    assert table["error_rate"]["noise"] < 0.2
    assert list(table["recall"]) == pytest.approx([1, 1 / 3], abs=0.05)
