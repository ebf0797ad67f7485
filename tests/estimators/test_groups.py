"""Identifiers of subjects become the groups, and other identifiers stay features."""

import numpy as np
import pandas as pd
import pytest

import lautum
from lautum import TransferRegressor

SITES = np.repeat(["ours", "theirs"], [80, 240])


def visits(seed=0, subjects=80):
    """Four rows for each subject, whose own effect is most of the label."""
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(subjects), 4)
    X = pd.DataFrame({"dose": rng.normal(size=len(who))})
    y = X["dose"] + 3 * rng.normal(size=subjects)[who] + rng.normal(0, 0.5, len(who))
    return X, y, who


def fitted(X, y, groups=None, sites=SITES, **parameters):
    model = TransferRegressor(target_domain="ours", first_stage="linear", **parameters)
    return model.fit(X, y, sample_domain=sites, groups=groups)


@pytest.mark.parametrize(
    ("name", "write"),
    [("patient_name", "Ann {:03}".format), ("tag", "K{:03}".format), ("SubjectID", int)],
)
def test_an_identifier_gives_the_fit_that_groups_do(name, write):
    X, y, who = visits()
    found = fitted(X.assign(**{name: list(map(write, who))}), y)
    given = fitted(X, y, who)
    assert found.assessment_.metrics == given.assessment_.metrics
    np.testing.assert_array_equal(found.predict(X), given.predict(X))
    assert found.assessment_.to_dict()["groups"] == 20
    assert found.assessment_.counts["groups"].tolist() == [20, 60]
    assert "80 rows in 20 groups" in " ".join(str(found.assessment_).split())
    assert ">Groups<" in found.assessment_.to_html()


def test_an_identifier_is_no_feature_beside_the_groups_or_without_target_labels(tmp_path):
    X, y, who = visits(subjects=160)
    X["patient"] = [f"Secret {one // 2}" for one in who]
    sites = np.repeat(["ours", "theirs"], [160, 480])
    for model in (fitted(X, y, who // 2, sites), fitted(X, y.mask(sites == "ours"), None, sites)):
        model.save(tmp_path / "model")
        model.sources_.save(tmp_path / "sources")
        assert not any(b"Secret" in file.read_bytes() for file in tmp_path.iterdir())


def test_keep_columns_leaves_it_a_feature():
    X, y, who = visits()
    X["patient"] = [f"p{one // 2}" for one in who]
    found = fitted(X, y, keep_columns=["patient"]).assessment_
    assert found.groups is None and "patient=p1" in found.coefficients.index


def test_an_identifier_that_recurs_across_sites_stays_a_feature_under_hashes(tmp_path):
    rng = np.random.default_rng(0)
    who = rng.integers(25, size=420)
    y = 3 * rng.normal(size=25)[who] + rng.normal(0, 0.5, 420)
    X = pd.DataFrame({"customer": [f"Secret {chr(65 + one)}" for one in who]})
    model = fitted(X[:320], y[:320])
    model.save(tmp_path / "model")
    model.sources_.save(tmp_path / "sources")
    later = TransferRegressor(first_stage="linear")
    later.fit(X[:80], y[:80], summaries=[lautum.load(tmp_path / "sources")])
    later.save(tmp_path / "later")
    for name in ("model", "later"):
        assert np.mean((lautum.load(tmp_path / name).predict(X[320:]) - y[320:]) ** 2) < 0.4
    assert model.assessment_.groups is None and "Secret" not in model.assessment_.to_html()
    assert not any(b"Secret" in file.read_bytes() for file in tmp_path.iterdir())


@pytest.mark.parametrize("as_column", [False, True])
def test_numbers_that_restart_at_each_site_are_different_subjects(as_column):
    X, y, who = visits()
    restarted = np.where(SITES == "ours", who, who - 20) + 1
    model = fitted(X.assign(patient=restarted), y) if as_column else fitted(X, y, restarted)
    assert model.assessment_.sources["rows"].tolist() == [240]
    np.testing.assert_allclose(model.predict(X), fitted(X, y, who).predict(X))


@pytest.mark.parametrize("shown_by", ["label", "column"])
def test_the_same_subjects_at_two_sites_are_left_out_of_the_source(shown_by):
    X, y, who = visits()
    rng = np.random.default_rng(1)
    same = np.where(SITES == "ours", who, who - 20)
    if shown_by == "label":
        y = X["dose"] + 3 * rng.normal(size=60)[same] + rng.normal(0, 0.5, len(X))
    else:
        X["height"] = rng.normal(170, 9, 60)[same]
    assert fitted(X, y, same).assessment_.sources["rows"].tolist() == [160]


def test_groups_that_only_the_sources_have_are_refused():
    X, y, who = visits()
    with pytest.raises(ValueError, match="No target row has a value in groups"):
        fitted(X, y, np.where(SITES == "ours", np.nan, who))


def test_rows_that_all_but_repeat_give_the_estimate_that_their_groups_do():
    _, y, who = visits(subjects=20)
    rng = np.random.default_rng(2)
    X = rng.normal(size=(20, 6))[who] + rng.normal(0, 0.01, (80, 6))
    found = TransferRegressor().fit(X, y).assessment_
    assert found.groups == 20
    assert found.metrics == TransferRegressor().fit(X, y, groups=who).assessment_.metrics


def saved_bytes(model, folder):
    model.save(folder / "saved")
    return (folder / "saved").read_bytes()


def by_effects(name, write, values, rows_each):
    """A table whose label is the effect of one column's values, and as many new rows."""
    rng = np.random.default_rng(0)
    who = np.tile(np.arange(values), 2 * rows_each)
    X = pd.DataFrame({name: list(map(write, who)), "dose": rng.normal(size=len(who))})
    y = 3 * rng.normal(size=values)[who] + rng.normal(0, 0.3, len(who))
    half = len(who) // 2
    return X[:half], y[:half], X[half:], y[half:]


def test_patients_who_are_seen_at_both_sites_are_still_subjects():
    X, y, who = visits(subjects=40)
    who = np.where((who >= 20) & (who < 25), who - 20, who)
    sites = np.repeat(["ours", "theirs"], 80)
    found = fitted(X.assign(patient_name=[f"Ann {one}" for one in who]), y, sites=sites)
    assert found.assessment_.metrics == fitted(X, y, who, sites).assessment_.metrics


@pytest.mark.parametrize(
    ("name", "values", "rows_each"),
    [("patient_name", 10, 30), ("pt_id", 5, 10), ("name", 8, 6), ("NHS number", 20, 30)],
)
def test_few_subjects_or_many_visits_are_groups_all_the_same(name, values, rows_each, tmp_path):
    X, y, *_ = by_effects(name, "Secret{:03}".format, values, rows_each)
    model = TransferRegressor(first_stage="linear").fit(X, y)
    assert model.assessment_.groups == values
    assert b"Secret" not in saved_bytes(model, tmp_path)


def test_a_column_that_names_the_given_groups_is_no_feature(tmp_path):
    X, y, *_ = by_effects("who", "Secret {}".format, 20, 30)
    model = TransferRegressor(first_stage="linear").fit(X, y, groups=X["who"])
    assert b"Secret" not in saved_bytes(model, tmp_path)


@pytest.mark.parametrize("name", ["animal", "subject", "species_id", "store_id", "variety"])
def test_an_ordinary_category_keeps_its_effects_whatever_its_name(name):
    X, y, new, truth = by_effects(name, "k{}".format, 12, 12)
    model = TransferRegressor(first_stage="linear").fit(X, y)
    assert np.mean((model.predict(new) - truth) ** 2) < 0.2
    assert "no better than guessing" not in model.assessment_.advice


@pytest.mark.parametrize("name", ["first_name", "resident", "hospital_number", "customer_id"])
@pytest.mark.parametrize("rows_each", [6, 16])
@pytest.mark.parametrize("trees", [False, True])
def test_a_summary_names_no_identifier(name, rows_each, trees, tmp_path):
    X, y, *_ = by_effects(name, "Secret{:03}".format, 30, rows_each)
    summary = lautum.summarize(X, y, task="regression", trees=trees)
    assert b"Secret" not in saved_bytes(summary, tmp_path)


def test_a_recurring_identifier_is_borrowed_through_a_summary_in_any_case():
    X, y, new, truth = by_effects("customer_id", "Pq{}x".format, 25, 16)
    summary = lautum.summarize(X, y, task="regression")
    model = TransferRegressor(first_stage="linear").fit(new[:30], truth[:30], summaries=[summary])
    shouted = new.assign(customer_id=new["customer_id"].str.upper())
    np.testing.assert_array_equal(model.predict(shouted), model.predict(new))
    assert np.mean((model.predict(new) - truth) ** 2) < 0.2


@pytest.mark.parametrize(("arms", "rows_each"), [(4, 5), (5, 4)])
def test_twenty_rows_in_a_few_arms_give_each_its_effect(arms, rows_each, tmp_path):
    X, y, new, truth = by_effects("arm", "Secret {}".format, arms, rows_each)
    model = TransferRegressor(first_stage="linear").fit(X, y)
    assert np.mean((model.predict(new) - truth) ** 2) < 0.3
    assert model.assessment_.metrics["squared_error"].estimate < 0.3
    assert (b"Secret" in saved_bytes(model, tmp_path)) == (rows_each >= 5)
    assert any("as hashes" in note for note in model.assessment_.inputs) == (rows_each < 5)


def test_a_whole_number_that_each_site_has_once_is_no_row_number():
    X, y, who = visits(subjects=60)
    X["beds"] = np.where(np.arange(240) % 20 == 0, 7 * who, np.nan)
    model = TransferRegressor(target_domain=0, first_stage="linear")
    model.fit(X, y, sample_domain=who // 5)
    assert not any("identify the rows" in said for said in model.assessment_.warnings)
