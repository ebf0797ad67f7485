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
