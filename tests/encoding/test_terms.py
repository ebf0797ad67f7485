"""Calendars, words and mixed-model effects, against pandas, scikit-learn and closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge

from lautum.data.detectors.text import is_free_text
from lautum.features.calendar import local_days, period_of
from lautum.features.columns import Column, code
from lautum.features.terms import Factor, fit_dummies, fit_words
from lautum.features.words import words_in
from lautum.outcomes import outcome_for
from lautum.rows import Rows
from lautum.sources.encoding.backfitting import Block, Response, backfit, variance_ratio
from lautum.sources.encoding.encodings import learn_encodings
from lautum.sources.members.boosting import Work
from lautum.sources.members.stacking import stacking_weights

REGRESSION = outcome_for("regression")


def rows_of(cells, **given):
    frame = pd.DataFrame({"a": cells})
    return Rows.of(np.zeros((len(frame), 1)), **given).with_cells(frame, ["a"], [0])


def one_hot(codes):
    return sparse.csr_array(np.eye(codes.max() + 1)[codes])


@pytest.mark.parametrize("zone", [None, "America/New_York", "+05:30"])
def test_the_calendar_is_that_of_pandas(zone):
    minutes = np.random.default_rng(0).integers(-40_000_000, 40_000_000, 3000)
    times = pd.Series(pd.to_datetime(minutes // 30 * 30, unit="m"))
    days = local_days(code(times.to_frame("t"), [Column("t", "date")])[:, 0], zone)
    local = (times.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else times).dt
    assert period_of(days, "hour") == pytest.approx(local.hour + local.minute / 60)
    assert period_of(days, "weekday").tolist() == local.day_of_week.tolist()
    assert period_of(days, "month").tolist() == local.month.tolist()
    assert period_of(days, "day of the month").tolist() == local.day.tolist()
    assert np.isnan(period_of(local_days(np.array([np.nan]), zone), "month")).all()


def test_words_are_scikit_learns_tf_idf_of_those_that_five_rows_have():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{k}" for k in rng.zipf(1.5, 12)) for _ in range(300)]
    words, matrix = fit_words(rows_of(texts), 0, 10_000)
    theirs = TfidfVectorizer(min_df=5, ngram_range=(1, 2), binary=True, smooth_idf=False)
    theirs = theirs.fit_transform(texts)
    assert matrix.shape == theirs.shape
    np.testing.assert_allclose(
        (matrix @ matrix.T).toarray(), (theirs @ theirs.T).toarray(), atol=0.02
    )
    assert (words.matrix(rows_of(texts)) != matrix).nnz == 0


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don't—STOP, now!", ["don", "t", "stop", "now"]),
        ("great👍👍", ["great", "👍", "👍"]),
        ("Очень ХОРОШО.", ["очень", "хорошо"]),
        ("很好。iPhone", ["很", "好", "iphone"]),
        ("बहुत अच्छा है।", ["बहुत", "अच्छा", "है"]),
        ("cafe\u0301 \ud800", ["caf\u00e9"]),
    ],
)
def test_words_in_several_scripts(text, words):
    assert words_in(text) == words


def test_a_level_or_a_word_needs_five_groups():
    cells = ["one person"] * 9 + ["many"] * 5 + ["few"] * 4
    rows = rows_of(cells, group=np.r_[[0] * 9, 1:10])
    factor = Factor(0, "levels")
    _, levels = fit_dummies((factor,), {factor: factor.values(rows)}, rows.group, 100)
    for matrix in (levels, fit_words(rows, 0, 100)[1]):
        assert matrix.toarray().tolist() == [[cell == "many"] for cell in cells]


def test_a_level_is_the_same_however_it_is_stored():
    same = Factor(0, "levels").values(rows_of([7, 7.0, "7", " 007 "]))
    assert len(set(same)) == 1
    assert len(set(Factor(0, "levels").values(rows_of(["Ab", "aB"])))) == 1
    assert len(set(Factor(0, "cased levels").values(rows_of(["Ab", "aB"])))) == 2


@pytest.mark.parametrize("deviation", [0.0, 0.3, 2.0])
def test_the_variance_component_is_the_true_one(deviation):
    rng = np.random.default_rng(1)
    level = rng.zipf(1.2, 40_000) % 2000
    y = deviation * rng.normal(size=2000)[level] + rng.normal(size=len(level))
    found = variance_ratio(np.bincount(level, y)[:, None], np.bincount(level), y @ y, len(y))
    assert found == pytest.approx(deviation**2, rel=0.15, abs=0.003)


def test_backfitting_finds_the_best_linear_predictors_of_crossed_effects():
    rng = np.random.default_rng(2)
    a, b = (one_hot(rng.integers(300, size=3000)) for _ in range(2))
    y = a @ rng.normal(size=300) + b @ rng.normal(0, 0.5, 300) + rng.normal(size=3000)
    response = Response(REGRESSION, Rows.of(y[:, None], y), np.zeros((3000, 1)), np.zeros(1, int))
    first, second = backfit(response, [Block(a), Block(b)], np.ones(3000, bool))
    design = sparse.hstack([a, 0.5 * b]).toarray()
    exact = Ridge(1.0, fit_intercept=False).fit(design, y).predict(design)
    assert np.std((a @ first + b @ second)[:, 0] - exact) < 0.04 * exact.std()


def test_a_sites_own_labels_do_not_reach_its_encodings():
    rng = np.random.default_rng(3)
    level = rng.integers(200, size=4000)
    y = rng.normal(size=200)[level] + rng.normal(size=4000)
    site = np.repeat(np.arange(4), 1000)
    work = Work(REGRESSION, (Column("a", "category"),), 0, 1)

    def encoded(labels):
        rows = Rows.of(np.full((4000, 1), -1.0), labels, domain=site)
        return learn_encodings(work, rows, pd.DataFrame({"a": level}), {0}, {}).values[0]

    changed = np.where(site == 2, y + rng.normal(size=4000), y)
    before, after = encoded(y), encoded(changed)
    assert np.array_equal(before[site == 2], after[site == 2])
    assert not np.allclose(before[site == 1], after[site == 1])


def test_stacking_finds_the_true_mixture_whatever_the_sites_intercepts():
    rng = np.random.default_rng(4)
    raws = rng.normal(size=(3, 6000, 1))
    site = np.repeat(np.arange(20), 300)
    raws[2, :, 0] += 5 * np.sin(site)  # it knows the sites' levels, which no new site needs
    y = 0.7 * raws[0, :, 0] + 0.3 * raws[1, :, 0] + 5 * np.sin(site) + rng.normal(size=6000)
    found = stacking_weights(REGRESSION, Rows.of(raws[0], y, domain=site), raws, np.ones(3) / 3)
    assert found == pytest.approx([0.7, 0.3, 0], abs=0.05)
    assert found[2] == 0


def test_with_no_evidence_the_weights_are_the_usual_ones():
    usual = np.array([0.4, 0.6])
    raws = np.full((2, 100, 1), np.nan)
    rows = Rows.of(np.zeros((100, 1)), np.zeros(100))
    assert stacking_weights(REGRESSION, rows, raws, usual) == pytest.approx(usual)


@pytest.mark.parametrize(
    ("name", "pattern", "expected"),
    [
        ("note", "seen on ward {k} for a cough", True),
        ("note", "在病房看了{k}次", True),
        ("subject", "about your order of lamp {k}", True),
        ("patient_name", "ann van der berg{k}", False),
        ("part", "AB-{k}-X-Y", False),
        ("when", "{k} 12 2020", False),
    ],
)
def test_what_is_taken_for_text(name, pattern, expected):
    assert is_free_text(name, [pattern.format(k=k) for k in range(200)], 1000) is expected
    assert not is_free_text(name, [pattern.format(k=k) for k in range(20)], 1000)
