"""Summaries made apart come together as their rows would."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st

import lautum
from lautum import summarize

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
NO_RIDGE = 1e-9


def design(X, levels=("north", "south")):
    numbers = X.select_dtypes("number").to_numpy(float)
    wards = [X["ward"] == level for level in levels] if "ward" in X else []
    return np.column_stack([np.ones(len(X)), numbers, *wards]).astype(float)


def least_squares(X, y, new):
    return design(new) @ np.linalg.lstsq(design(X), y)[0]


def said(data, *words):
    return any(all(word in warning.text() for word in words) for warning in data.warnings)


@pytest.mark.parametrize(
    ("task", "classes"),
    [("regression", 0), ("count", 0), ("classification", 2), ("classification", 3)],
)
def test_summaries_alone_or_beside_rows_predict_as_the_rows_do(site, fitted, task, classes):
    (X, y), *sources = (site(n, task, seed, classes) for seed, n in enumerate((30, 500, 300)))
    one, two = (summarize(*rows, task=task, name=n) for n, rows in zip("ab", sources, strict=True))

    def fit(as_rows, summaries):
        tables = [(X, y), *sources[:as_rows]]
        domains = np.repeat(["mine", "a", "b"][: len(tables)], [len(t[1]) for t in tables])
        options = {"sample_domain": domains} if as_rows else {}
        stacked = map(pd.concat, zip(*tables, strict=True))
        return fitted(*stacked, summaries, task, options, target_domain="mine")

    rows, *others = fit(2, []), fit(1, [two]), fit(0, [one, two])
    predict = "predict_proba" if classes else "predict"
    for model in others:
        np.testing.assert_allclose(getattr(model, predict)(X), getattr(rows, predict)(X), atol=0.04)
        table = model.assessment_.sources
        assert table[["source", "rows"]].to_numpy().tolist() == [["a", 500], ["b", 300]]
        assert not model.assessment_.warnings


@pytest.mark.parametrize(("task", "family"), [("classification", "Binomial"), ("count", "Poisson")])
def test_the_mode_is_that_of_statsmodels(site, source_raw, task, family):
    X, y = site(20, task)
    Xs, ys = site(2000, task, seed=1)
    expected = sm.GLM(ys, design(Xs), getattr(sm.families, family)()).fit().params.to_numpy()
    raw = source_raw(X, y, [summarize(Xs, ys, task=task)], task, penalty=NO_RIDGE)
    np.testing.assert_allclose(raw, design(X) @ expected, atol=2e-3)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(seed=st.integers(0, 10**6), sites=st.integers(1, 3))
def test_mapped_moments_are_those_of_the_rows_in_the_common_features(site, aligned, seed, sites):
    rng = np.random.default_rng(seed)
    tables = []
    summaries = []
    for i in range(sites):
        X, y = site(120, seed=seed + i + 1)
        X["dose"] = X["dose"] * rng.uniform(0.3, 3) + rng.normal()
        X["ward"] = np.resize(rng.choice(["north", "south", "west"], rng.integers(1, 4)), 120)
        for column in rng.choice(X.columns, rng.integers(0, 3), replace=False):
            X[column] = X[column].mask(rng.permutation(120) < 25)
        tables.append((X, y))
        theirs = X.assign(ward=X["ward"].str.upper())[rng.permutation(X.columns)]
        summaries.append(summarize(theirs.rename(columns=str.title), y, task="regression"))
    data, sources = aligned(*site(30, seed=seed), summaries)

    gram = cross = 0
    for X, y in tables:
        coded = X.assign(
            ward=X["ward"].map({w.lower(): i for i, w in enumerate(data.columns[2].categories)})
        )
        features = sources.encoder.features(coded.to_numpy(float))
        features -= features.mean(axis=0)
        gram = gram + features.T @ features
        cross = cross + features.T @ y.to_numpy()
    pooled = sources.pooled
    np.testing.assert_allclose(
        pooled.directions * pooled.curvatures @ pooled.directions.T, gram, atol=1e-7
    )
    np.testing.assert_allclose(pooled.directions @ pooled.pulls[:, 0], cross, atol=1e-7)


def test_a_column_that_the_target_lacks_gives_the_refit_without_it(site, source_raw, aligned):
    X, y = site(20)
    Xs, ys = site(300, seed=1)
    summary = summarize(Xs.assign(lab=ys + Xs["age"]), ys, task="regression")
    raw = source_raw(X, y, [summary], penalty=NO_RIDGE)
    np.testing.assert_allclose(raw, least_squares(Xs, ys, X), atol=1e-7)
    assert said(aligned(X, y, [summary])[0], "'lab'", "the target does not have")


def test_a_column_that_a_source_lacks_borrows_nothing(site, source_raw, aligned):
    X, y = site(20)
    Xs, ys = site(300, seed=1)
    summary = summarize(Xs.drop(columns="dose"), ys, task="regression", name="old")
    expected = least_squares(Xs.drop(columns="dose"), ys, X.drop(columns="dose"))
    np.testing.assert_allclose(source_raw(X, y, [summary], penalty=NO_RIDGE), expected, atol=1e-7)
    assert said(aligned(X, y, [summary])[0], "'old'", "no 'dose'")


def test_a_column_that_is_constant_in_the_target_is_kept_for_the_summary(site, fitted):
    X, y = site(20)
    source = site(300, seed=1)
    model = fitted(X.assign(dose=1.0), y, [summarize(*source, task="regression")])
    assert model.coefficients_.loc["dose", "estimate"] < -0.1


@pytest.mark.parametrize("numbered", ["target", "source"])
def test_codes_match_whether_read_as_numbers_or_as_categories(site, source_raw, numbered):
    codes = {"north": 1, "south": 2, "east": 5}
    X, y = site(30)
    Xs, ys = site(300, seed=1)
    own, theirs = (table.assign(ward=table["ward"].map(codes)) for table in (X, Xs))
    if numbered == "target":
        expected = least_squares(Xs, ys, X)
        theirs = theirs.astype({"ward": "category"})
    else:
        as_number = (table.rename(columns={"ward": "code"}) for table in (theirs, own))
        expected = least_squares(next(as_number), ys, next(as_number))
        own = own.astype({"ward": "category"})
    summary = summarize(theirs, ys, task="regression")
    np.testing.assert_allclose(source_raw(own, y, [summary], penalty=NO_RIDGE), expected, atol=1e-6)


def test_other_kinds_and_categories_are_named(site, aligned):
    X, y = site(30)
    Xs, ys = site(300, seed=1)
    Xs = Xs.assign(dose=np.where(Xs["dose"] > 2, "high", "low"), ward=Xs["ward"].str[0])
    data, _ = aligned(X, y, [summarize(Xs, ys, task="regression")])
    assert said(data, "'dose'", "categories there and numbers in the target")
    assert said(data, "'ward'", "'n'", "'north'")


def test_classes_match_by_name_whatever_their_order(site, source_raw):
    X, y = site(30, "classification")
    Xs, ys = site(300, "classification", seed=1)
    summary = summarize(Xs, ys.map({0: "alive", 1: "dead"}), task="classification")
    usual, reversed_ = (
        source_raw(X, y.map(names), [summary], "classification")
        for names in ({0: "alive", 1: "dead"}, {0: "alive", 1: "Dead"})  # "Dead" sorts first
    )
    np.testing.assert_allclose(reversed_, -usual)
    assert np.corrcoef(usual, X["age"])[0, 1] > 0.3


@pytest.mark.parametrize("label", [0, True, "0", 1.0])
def test_a_target_of_one_class_gets_the_other_from_the_summary(site, fitted, label):
    summary = summarize(*site(300, "classification", seed=1), task="classification")
    model = fitted(site(12)[0], [label] * 12, [summary], "classification")
    assert [float(name) for name in model.classes_] == [0, 1]
    assert type(model.classes_.tolist()[0]) is type(label)


def test_a_two_class_source_speaks_only_of_its_own_classes(site, source_raw, aligned):
    (X, y), whole, (Xs, ys) = (site(n, "classification", n, 3) for n in (40, 1500, 6000))
    pair = summarize(Xs[ys > 0], ys[ys > 0], task="classification")
    binary = source_raw(X[y > 0], y[y > 0], [pair], "classification", penalty=NO_RIDGE)
    among_three = source_raw(X, y, [pair], "classification", penalty=NO_RIDGE)
    np.testing.assert_allclose((among_three[:, 2] - among_three[:, 1])[y > 0], binary, atol=1e-6)
    assert said(aligned(X, y, [pair], "classification")[0], "no class '0'")

    # The true log odds of class 2 over class 0 rise by 0.16 a year. Shrunk, they would by 0.09.
    pooled = source_raw(X, y, [summarize(*whole, task="classification"), pair], "classification")
    slope = np.linalg.lstsq(design(X), pooled[:, 2] - pooled[:, 0])[0][1]
    assert slope == pytest.approx(0.16, abs=0.02)


@pytest.mark.parametrize("task", ["regression", "count"])
def test_gross_changes_of_units_are_undone(site, source_raw, aligned, task):
    X, y = site(30, task)
    Xs, ys = site(300, task, seed=1)
    plain = summarize(Xs, ys, task=task)
    other = summarize(Xs.assign(age=Xs["age"] * 1000), ys * 1000, task=task)
    np.testing.assert_allclose(
        *(source_raw(X, y, [one], task, penalty=NO_RIDGE) for one in (other, plain)), atol=1e-3
    )
    data, _ = aligned(X, y, [other], task)
    assert said(data, "labels", "1,000") and said(data, "'age'", "1,000")


@pytest.mark.parametrize("spoil", [lambda y: -8 * y, lambda y: y + 1e6, lambda y: y * 1e-9])
def test_a_spoilt_summary_is_no_worse_than_none(site, fitted, spoil):
    (X, y) = site(30)
    (Xs, ys) = site(300, seed=1)
    (new, truth) = site(500, seed=2)
    losses = [
        np.mean((fitted(X, y, summaries).predict(new) - truth) ** 2)
        for summaries in ([summarize(Xs, spoil(ys), task="regression")], [])
    ]
    assert losses[0] < 1.05 * losses[1]


def test_an_exposure_counts_and_one_on_one_side_is_refused(site, source_raw, aligned):
    X, y = site(30, "count")
    Xs, _ = site(1500, "count", seed=1)
    years = np.random.default_rng(0).uniform(1, 9, 1500)
    ys = np.random.default_rng(1).poisson(years * np.exp(-0.3 * Xs["dose"]))
    summary = summarize(Xs.assign(t=years), ys, task="count", exposure="t")
    expected = sm.GLM(ys, design(Xs), sm.families.Poisson(), exposure=years).fit().params
    raw = source_raw(X, y, [summary], "count", {"exposure": 1.0}, penalty=NO_RIDGE)
    np.testing.assert_allclose(raw, design(X) @ expected, atol=2e-3)
    with pytest.raises(ValueError, match="target has no exposure"):
        aligned(X, y, [summary], "count")


def test_a_wide_source_is_solved_within_the_span_of_its_rows(aligned):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 300))
    y = rng.normal(size=60)
    domains = {"sample_domain": ["mine"] * 20 + ["theirs"] * 40}
    _, sources = aligned(X, y, [], fit_options=domains, target_domain="mine")
    features = sources.encoder.features(X[20:])
    features -= features.mean(axis=0)
    ridge = np.linalg.solve(features.T @ features + 3 * np.eye(300), features.T @ y[20:])
    np.testing.assert_allclose(sources.pooled.slopes(penalty=3.0)[:, 0], ridge, atol=1e-9)
    assert sources.pooled.directions.shape == (300, 39)


def test_trees_follow_the_targets_columns_and_survive_saving(site, fitted, tmp_path):
    def table(rows, seed):
        X, _ = site(rows, seed=seed)
        bump = np.where(X["ward"] == "south", 2, -2) * (abs(X["dose"] - 2) < 1)
        return X, bump + np.random.default_rng(seed).normal(0, 0.3, rows)

    (X, y) = table(20, 0)
    (Xs, ys) = table(800, 1)
    (new, truth) = table(300, 2)
    theirs = Xs.assign(extra=np.arange(800) % 7)[["ward", "extra", "dose", "age"]]
    summary = summarize(theirs, ys, task="regression", trees=True)
    X.loc[:1, "ward"] = "annex"  # so that the codes differ
    model = fitted(X, y, [summary], first_stage="auto")
    assert np.mean((model.predict(new) - truth) ** 2) < 0.15 * truth.var()
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(lautum.load(tmp_path / "model").predict(new), model.predict(new))


def test_what_cannot_be_the_same_problem_is_refused_with_the_reason(site, fitted):
    X, y = site(40, "classification")
    summary = summarize(X, y, task="classification", name="theirs")
    array = summarize(X[["age", "dose"]].to_numpy(), y, task="classification")
    for arguments, reason in [
        ((X, y, [summary], "count"), "summarized for classification.*is for count"),
        ((X, y.rename("died"), [summary], "classification"), "label 'y'.*'died'"),
        ((X, y.map({0: "no", 1: "yes"}), [summary], "classification"), "'0', '1'.*'yes'"),
        ((X.add_prefix("my"), y, [summary], "classification"), "shares no column"),
        ((X.to_numpy(), y, [array], "classification"), "matched by position"),
        ((X, y, ["theirs.lautum"], "classification"), "lautum.load"),
        ((X, y, [summary, summary], "classification"), "twice"),
    ]:
        with pytest.raises(ValueError, match=reason):
            fitted(*arguments)


def test_a_summarys_trees_set_the_columns_relevance_as_rows_do(site, aligned):
    X, y = site(30)
    Xs, ys = site(1500, seed=1)
    X["noise"], Xs["noise"] = (np.random.default_rng(2).normal(size=n) for n in (30, 1500))
    summary = lautum.summarize(Xs[Xs.columns[::-1]], ys, task="regression", trees=True)
    data, summarized = aligned(X, y, [summary], first_stage="auto")
    _, as_rows = aligned(
        pd.concat([X, Xs]),
        pd.concat([y, ys]),
        (),
        first_stage="auto",
        target_domain=True,
        fit_options={"sample_domain": np.arange(1530) < 30},
    )
    assert summarized.boosted.relevance == pytest.approx(as_rows.boosted.relevance, abs=0.1)
    names = [column.name for column in data.columns]
    assert summarized.boosted.relevance[names.index(X.columns[3])] < 0.1


def test_summaries_given_as_an_iterator_are_used_as_a_list_is():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    y = X[:, 0] + rng.normal(size=300)
    summary = summarize(X[30:], y[30:], task="regression")
    listed, iterated = (
        lautum.TransferRegressor(first_stage="linear").fit(X[:30], y[:30], summaries=sources)
        for sources in ([summary], iter([summary]))
    )
    assert iterated.assessment_.sources["rows"].tolist() == [270]
    np.testing.assert_array_equal(iterated.predict(X), listed.predict(X))
