"""Each accident that users bring, from `fit` to the warning and the loss on new rows."""

import math

import numpy as np
import pandas as pd
import pytest

from lautum import LautumWarning

SEEDS = range(3)


def assert_same_model(one, other, X):
    predict = "predict_proba" if hasattr(one, "classes_") else "predict"
    np.testing.assert_allclose(getattr(one, predict)(X), getattr(other, predict)(X), rtol=1e-3)


def notes(model):
    table = model.assessment_.columns
    return dict(table.loc[~table["used"], ["column", "note"]].to_numpy())


def loss_over_target_only(spoiled):
    return sum(s.loss(s.fit()) for s in spoiled) / sum(s.loss(s.alone()) for s in spoiled)


def add_harmful_sources(s, count):
    rng = np.random.default_rng(count)
    for i in range(count):
        X = rng.normal(size=(100, 8))
        s.add(X, 5 + X @ rng.normal(size=8) + rng.normal(size=100), f"harmful {i}")


@pytest.mark.parametrize("task", ["regression", "count", "binary", "classes"])
def test_honest_data_gets_no_warning(sites, task):
    model = sites(task).fit(first_stage="linear")
    assert model.assessment_.warnings == []
    assert notes(model) == {}


@pytest.mark.parametrize(("task", "decimals"), [("regression", 15), ("binary", 1)])
def test_copies_of_target_rows_are_left_out(sites, warning, task, decimals):
    s = sites(task)
    clean = s.fit()
    s.add(s.X[s.target].round(decimals), s.y[s.target].round(decimals), "source")
    with pytest.warns(LautumWarning, match="copy"):
        model = s.fit()
    warning(model, "Left out 30 rows of source 'source'", "row 330 copies row 300")
    assert s.estimate(model) == s.estimate(clean)
    assert_same_model(model, clean, s.X_test)


def test_copies_are_found_under_another_identifier(sites, warning):
    s = sites()
    s.add(s.X[s.target], s.y[s.target], "registry")
    s.X = np.column_stack([s.X, np.arange(len(s.X))])
    model = s.fit(first_stage="linear")
    warning(model, "Left out 30 rows of source 'registry'")
    assert list(model.assessment_.sources["source"]) == ["source"]


def test_a_name_that_only_its_copy_repeats_is_no_category(sites):
    s = sites()
    s.add(s.X[s.target], s.y[s.target], "source")
    names = [f"patient {i}" for i in np.r_[0:330, 300:330]]
    ward = np.where(s.y > 5, "b", "c")
    ward[[300, 330]] = "a"
    s.X = pd.DataFrame(s.X).add_prefix("x").assign(name=names, ward=ward)
    model = s.fit(first_stage="linear")
    assert list(notes(model)) == ["name"]
    wards = model.coefficients_["estimate"].filter(like="ward=")
    assert "ward=a" not in wards
    assert wards.get("ward=b", 0) > wards.get("ward=c", 0)


def test_chance_matches_among_categories_are_not_copies(sites):
    s = sites("binary", p=5)
    s.X = pd.DataFrame(np.where(s.X > 0, "yes", "no"))
    assessment = s.fit(first_stage="linear").assessment_
    assert assessment.warnings == []
    assert list(assessment.sources["rows"]) == [300]


def test_groups_make_the_estimate_honest_with_several_rows_a_patient(sites):
    estimates = 0
    losses = 0
    plain = 0
    for seed in SEEDS:
        s = sites(m=20, seed=seed)
        rng = np.random.default_rng(seed)
        plain += s.loss(s.fit())
        for _ in range(3):
            s.add(s.X[300:320] + rng.normal(0, 0.02, (20, 8)), s.y[300:320], "target")
        s.y[300:] += rng.normal(0, 0.1, 80)
        model = s.fit(groups=np.r_[np.arange(300), np.tile(np.arange(300, 320), 4)])
        estimates = estimates + s.estimate(model).estimate
        losses = losses + s.loss(model)
    assert 0.6 < estimates / losses < 1.5
    assert losses < 1.15 * plain


def test_source_rows_of_a_target_group_are_left_out(sites, warning):
    s = sites()
    clean = s.fit(first_stage="linear")
    s.add(1.1 * s.X[s.target] + 0.1, s.y[s.target], "source")  # each tablet on another instrument
    model = s.fit(first_stage="linear", groups=np.r_[0:330, 300:330].astype(str))
    warning(model, "Left out 30 rows of source 'source'", "group", "row 330")
    assert_same_model(model, clean, s.X_test)


def test_rows_repeated_whole_are_grouped(sites, warning):
    s = sites()
    clean = s.fit()
    s.add(s.X[s.target], s.y[s.target], "target")
    model = s.fit()
    warning(model, "row 330 repeats row 300", "one group", "groups")
    assert s.estimate(model).estimate == pytest.approx(s.estimate(clean).estimate, rel=0.2)


@pytest.mark.parametrize("jitter", [0, 0.02])
def test_repeated_features_without_groups_become_groups(sites, warning, jitter):
    s = sites()
    noise = np.random.default_rng(0).normal(0, jitter, (30, 8))
    s.add(s.X[s.target] + noise, s.y[s.target] + 0.1, "target")
    model = s.fit(first_stage="linear")
    warning(model, "row 330 repeats row 300", "one group", "groups")
    assert model.assessment_.groups == 30


@pytest.mark.parametrize(
    ("task", "metric", "words"),
    [
        ("binary", "error_rate", "only one class, '0'"),
        ("binary", "brier", "only one class, '0'"),
        ("count", "mean_absolute_error", "Every count in the target is 0"),
    ],
)
def test_a_target_without_events_gets_a_binomial_bound(sites, warning, task, metric, words):
    s = sites(task)
    s.y[s.target] = 0
    model = s.fit(first_stage="linear" if metric == "brier" else "auto")
    warning(model, words)
    assert model.assessment_.verdict == "unclear"
    assert math.isfinite(s.loss(model))
    assert model.assessment_.metrics[metric].high >= 0.9 * (1 - 0.05 ** (1 / 30))


def test_an_identifier_in_a_file_sorted_by_label_is_left_out(sites, warning):
    s = sites()
    order = np.lexsort([s.y, s.target])
    s.X = s.X[order]
    s.y = s.y[order]
    clean = s.fit()
    s.X = pd.DataFrame(s.X).add_prefix("x").assign(id=np.r_[1:301, 1001:1091:3])
    model = s.fit()
    warning(model, "column 'id'", "keep_columns", "--use")
    assert notes(model) == {"id": "looks like a row number"}
    new = pd.DataFrame(s.X_test).add_prefix("x")
    np.testing.assert_allclose(model.predict(new.assign(id=7)), clean.predict(s.X_test))
    np.testing.assert_allclose(model.predict(new), clean.predict(s.X_test))

    kept = s.fit(keep_columns=["id"], first_stage="linear")
    assert kept.assessment_.warnings == []
    assert kept.coefficients_.loc["id", "estimate"] != 0


def test_columns_that_cannot_be_used_are_marked_with_the_reason(sites, warning):
    s = sites()
    s.X = pd.DataFrame(s.X).assign(
        same=3.0,
        word="a",
        nothing=np.nan,
        theirs=np.where(s.target, np.nan, s.y),
        remark=[f"seen on day {i}" for i in range(330)],
        ticked=np.where(s.y > 5, 1, np.nan),
    )
    s.X.columns = s.X.columns.astype(str)
    model = s.fit(first_stage="linear")
    assert notes(model) == {
        "same": "constant",
        "word": "constant",
        "nothing": "empty",
        "theirs": "empty in the target",
        "remark": "free text: its values hardly repeat",
    }
    warning(model, "Left out column 'remark'")


@pytest.mark.parametrize(
    ("task", "m"),
    [
        *(("regression", m) for m in (1, 2, 3, 9, 10)),
        *((task, m) for task in ("count", "binary", "classes") for m in (1, 4)),
    ],
)
def test_a_few_target_rows_still_give_predictions(sites, warning, task, m):
    s = sites(task, m=m)
    model = s.fit(first_stage="auto" if m == 1 else "linear")
    assert math.isfinite(s.loss(model))
    assert math.isnan(s.estimate(model).estimate) == (m < 3)
    if m < 10:
        warning(model, f"only {m} row")
        assert model.assessment_.verdict == "unclear"
    else:
        assert model.assessment_.warnings == []
    if task == "regression":
        assert s.loss(model) < np.var(s.y_test)


def test_few_groups_count_as_few_rows(sites, warning):
    s = sites()
    model = s.fit(first_stage="linear", groups=np.r_[2:302, np.arange(30) % 2])
    warning(model, "only 2 groups")
    assert math.isnan(s.estimate(model).estimate)


@pytest.mark.parametrize(
    ("task", "factor", "words"),
    [
        ("regression", 1000, "divided by 1,000"),
        ("regression", 0.01, "multiplied by 100"),
        ("count", 1000, "divided by 1,000"),
    ],
)
def test_source_labels_on_another_scale_are_rescaled(sites, warning, task, factor, words):
    s = sites(task)
    clean = s.fit(first_stage="linear")
    s.y[:300] *= factor
    model = s.fit(first_stage="linear")
    warning(model, "labels of source 'source'", words)
    assert_same_model(model, clean, s.X_test)


@pytest.mark.parametrize("task", ["regression", "count"])
def test_a_gross_source_label_is_left_out(sites, warning, task):
    s = sites(task)
    s.y[7] = 123456
    model = s.fit()
    warning(model, "Left out 1 row of source 'source'", "row 7", "123456")
    assert s.loss(model) < s.loss(s.alone())


def test_a_source_feature_on_another_scale_is_rescaled(sites, warning):
    s = sites()
    clean = s.fit(first_stage="linear")
    s.X[:300, 2] *= 1000
    given = s.X.copy()
    model = s.fit(first_stage="linear")
    warning(model, "source 'source'", "column 'x2'", "divided by 1,000")
    assert_same_model(model, clean, s.X_test)
    np.testing.assert_array_equal(s.X, given)


@pytest.mark.parametrize(("row", "done"), [(7, "read as missing"), (307, "was kept")])
def test_one_wild_cell_does_no_harm(sites, warning, row, done):
    s = sites()
    clean = s.loss(s.fit())
    s.X[row, 2] = 123456
    model = s.fit()
    warning(model, "'x2'", "123456", f"row {row}", done)
    assert s.loss(model) < 1.15 * clean
    assert s.X[row, 2] == 123456


@pytest.mark.parametrize("noisier", ["source", "target"])
def test_the_dispersion_is_the_targets(sites, noisier):
    spoiled = [sites("count", seed=seed) for seed in SEEDS]
    for seed, s in enumerate(spoiled):
        rng = np.random.default_rng(seed)
        for y in (s.y[:300],) if noisier == "source" else (s.y[300:], s.y_test):
            y[:] = rng.poisson(y * rng.gamma(0.5, 2, len(y)))
    assert loss_over_target_only(spoiled) < 1.0


def test_a_gross_target_label_is_named_and_gives_no_verdict(sites, warning):
    s = sites()
    # the row keeps its number though one before it is left out
    s.y[0] = np.nan
    s.y[311] = 987
    model = s.fit()
    warning(model, "row 311", "987", "no verdict")
    assessment = model.assessment_
    assert assessment.verdict == assessment.update_verdict == "unclear"
    assert list(assessment.sources["effect"]) == ["unclear"]


def test_one_good_source_among_nine_harmful_is_named(sites):
    spoiled = [sites(seed=seed) for seed in SEEDS]
    named = []
    losses = 0
    for s in spoiled:
        add_harmful_sources(s, 9)
        model = s.fit()
        table = model.assessment_.sources.set_index("source")
        assert table["source_weight"].idxmax() == "source"
        named += list(table.index[table["effect"] == "helps"])
        losses += s.loss(model)
    assert set(named) == {"source"}
    assert losses < 0.97 * sum(s.loss(s.alone()) for s in spoiled)


def test_a_column_empty_only_at_prediction_gets_a_warning(sites, recwarn):
    s = sites()
    s.X[::2, 1] = np.nan
    model = s.fit(first_stage="linear")
    new = s.X[s.target][:1]  # one gap is no news in a column that had many
    model.predict(new)
    assert not [w for w in recwarn if "empty" in str(w.message)]
    for rows, column in ((1, 0), (20, 1)):
        new = s.X_test[:rows].copy()
        new[:, column] = np.nan
        with pytest.warns(LautumWarning, match=f"empty in 'x{column}', which had values at fit"):
            assert np.isfinite(model.predict(new)).all()


@pytest.mark.parametrize("task", ["regression", "count", "binary"])
def test_a_source_with_a_constant_label_is_left_out(sites, warning, task):
    s = sites(task)
    s.y[:300] = 1
    model = s.fit()
    warning(model, "Left out source 'source'", "constant")
    assert_same_model(model, s.alone(), s.X_test)


def test_a_constant_target_label_gets_no_estimate(sites, warning):
    s = sites()
    s.y[s.target] = 4.5
    model = s.fit()
    warning(model, "constant, 4.5")
    assert math.isnan(s.estimate(model).estimate)
    np.testing.assert_allclose(model.predict(s.X_test), 4.5, atol=0.05)


def test_an_infinite_value_is_refused_by_its_cell(sites):
    s = sites()
    s.X[12, 3] = -np.inf
    with pytest.raises(ValueError, match=r"'x3' has an infinite value \(-inf\) in row 12"):
        s.fit()


def flip_labels(s):
    s.y[:300] = 1 - s.y[:300]


def shuffle_labels(s):
    np.random.default_rng(0).shuffle(s.y[:300])


def hide_a_class(s):
    s.y[:300] = np.minimum(s.y[:300], 1)


def empty_a_source_column(s):
    s.X[:300, 0] = np.nan


def leave_ten_harmful_sources(s):
    s.X = s.X[300:]
    s.y = s.y[300:]
    s.domain = s.domain[300:]
    add_harmful_sources(s, 10)


@pytest.mark.parametrize(
    ("task", "spoil"),
    [
        ("binary", flip_labels),
        ("regression", shuffle_labels),
        ("classes", hide_a_class),
        ("regression", empty_a_source_column),
        ("regression", leave_ten_harmful_sources),
    ],
)
def test_a_poor_source_does_little_harm(sites, task, spoil):
    spoiled = [sites(task, seed=seed) for seed in SEEDS]
    for s in spoiled:
        spoil(s)
    assert loss_over_target_only(spoiled) < 1.1


def test_a_count_source_that_predicts_absurd_rates_is_ignored(sites):
    s = sites("count")
    s.y[:300] = np.random.default_rng(0).poisson(np.exp(s.X[:300].sum(axis=1)))
    s.X[300:] = 10 * s.X[300:]
    s.X_test = 10 * s.X_test
    assert s.loss(s.fit()) < 1.1 * s.loss(s.alone())


def test_600_columns_with_80_rows_in_all(sites):
    s = sites(m=30, n=50, p=600)
    model = s.fit()
    assert s.loss(model) < 1.1 * s.loss(s.alone())
    assert 0.5 < s.estimate(model).estimate / s.loss(model) < 2


def test_a_class_with_one_row_stays_among_the_classes(sites):
    s = sites("classes")
    s.y[305] = 3
    model = s.fit()
    assert list(model.classes_) == [0, 1, 2, 3]
    left_out = model.assessment_.left_out.filter(like="probability_")
    assert left_out.shape == (30, 4)
    np.testing.assert_allclose(left_out.sum(axis=1), 1)
    assert model.predict_proba(s.X_test).min() > 0
    assert math.isfinite(s.estimate(model).high)
