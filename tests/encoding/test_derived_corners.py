"""Derived columns where they could do harm: later dates, one source, leaks, several saved sets."""

import numpy as np
import pandas as pd
import pytest

import lautum
from lautum import TransferClassifier, TransferRegressor
from lautum.features.level_effects import LevelEffects

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
EFFECTS = np.random.default_rng(99).normal(size=400)


def fitted(X, y, sources=4, target=60, **options):
    site = np.where(np.arange(len(X)) < target, 0, 1 + np.arange(len(X)) % sources)
    model = TransferRegressor(target_domain=0, **{"first_stage": "trees"} | options)
    return model.fit(X, np.asarray(y), sample_domain=site)


def miss(model, X, truth):
    return np.sqrt(np.mean((model.predict(X) - truth) ** 2))


def dates(days):
    return pd.Timestamp("2021-01-01") + pd.to_timedelta(days, "D")


def products(rng, codes):
    X = pd.DataFrame({"x": rng.normal(size=len(codes)), "product": [f"P{k}" for k in codes]})
    return X, X["x"].to_numpy() + EFFECTS[codes]


@pytest.mark.parametrize("span", [360, 1090])
@pytest.mark.parametrize("shape", ["line", "walk"])
def test_the_days_after_the_last_carry_on_from_its_level(shape, span):
    rng = np.random.default_rng(0)
    steps = np.full(span, 6 / span) if shape == "line" else rng.normal(0, 0.08, span)
    level = np.cumsum(steps)
    days = rng.integers(span, size=4000)
    model = fitted(pd.DataFrame({"d": dates(days)}), level[days] + rng.normal(0, 0.5, 4000))
    later = pd.DataFrame({"d": dates(np.arange(span, span + 21))})
    expected = level[-1] + steps[0] * np.arange(1, 22) if shape == "line" else level[-5:].mean()
    assert miss(model, later, expected) < 0.3


def test_a_season_of_the_year_holds_for_the_next_year():
    rng = np.random.default_rng(0)
    days = np.r_[rng.integers(1090, size=4000), 1090:1455]
    season = np.sin(2 * np.pi * days / 365.25)
    X = pd.DataFrame({"d": dates(days)})
    model = fitted(X[:4000], season[:4000] + rng.normal(0, 0.5, 4000))
    assert miss(model, X[4000:], season[4000:]) < 0.25  # 0.7 without it


@pytest.mark.parametrize("with_a_date", [False, True])
def test_with_one_source_the_target_learns_levels_that_only_it_has(with_a_date):
    rng = np.random.default_rng(1)
    X, truth = products(rng, np.r_[385 + np.arange(120) % 15, rng.integers(270, size=3000)])
    new, right = products(rng, rng.integers(385, 400, 500))
    if with_a_date:
        X["d"], new["d"] = (dates(rng.integers(700, size=len(each))) for each in (X, new))
    model = fitted(X, truth + rng.normal(0, 0.5, len(X)), sources=1, target=120)
    assert miss(model, new, right) < 0.3  # 0.18 at best, and about 1 without


def test_a_category_with_long_names_keeps_its_levels():
    rng = np.random.default_rng(2)
    codes = rng.integers(120, size=4500)
    X = pd.DataFrame({"kind": [f"a{k % 5} b{k // 5 % 5} ward c{k // 25}" for k in codes]})
    y = EFFECTS[codes] + rng.normal(0, 0.5, 4500)
    assert miss(fitted(X[:4000], y[:4000]), X[4000:], EFFECTS[codes[4000:]]) < 0.2
    summary = lautum.summarize(X[40:4000], y[40:4000], task="regression")
    model = TransferRegressor().fit(X[:40], y[:40], summaries=[summary])
    assert model.assessment_.columns["type"].tolist() == ["category"]


def test_no_period_has_an_effect_that_rests_on_under_five_target_rows():
    rng = np.random.default_rng(3)
    days = rng.integers(800, size=5000)
    site = np.where(np.arange(5000) < 30, 0, 1 + np.arange(5000) % 4)
    X = pd.DataFrame({"d": dates(days)})
    model = fitted(X, rng.normal(size=(5, 800))[site, days] + rng.normal(size=5000), target=30)
    assert model.sources_.parts[0].encodings.random
    for effects in (one for one in model._predictor.model.maps if isinstance(one, LevelEffects)):
        assert (effects.features(model._rows(X[:30])) != 0).sum(axis=0).min() >= 5


@pytest.mark.parametrize("through", ["text", "code"])
def test_a_leak_through_words_or_many_levels_is_a_doubt(through):
    rng = np.random.default_rng(4)
    y = rng.random(3000) < 0.4
    filler = [" ".join(f"w{k}" for k in each) for each in rng.integers(90, size=(3000, 5))]
    cells = {
        "text": np.char.add(filler, np.where(y, " patient died", " sent home")),
        "code": np.char.add("B", (2 * rng.integers(150, size=3000) + y).astype(str)),
    }
    X = pd.DataFrame({"x": rng.normal(size=3000), "billing": cells[through]})
    model = TransferClassifier(target_domain=0, first_stage="trees")
    found = model.fit(X, y, sample_domain=np.minimum(np.arange(3000) // 60, 1 + X.index % 4))
    assert "'billing'" in found.assessment_.doubts[0]
    assert found.assessment_.use_verdict != "useful"


def test_an_unseen_level_among_many_is_marked():
    rng = np.random.default_rng(5)
    X, truth = products(rng, rng.integers(300, size=5000))
    model = fitted(X, truth + rng.normal(0, 0.5, 5000))
    assert model.extrapolated(X[:200]).mean() < 0.05
    assert model.extrapolated(products(rng, np.arange(300, 400))[0]).all()


def test_two_sets_of_saved_sources_do_better_than_one():
    rng = np.random.default_rng(6)
    new, right = products(rng, rng.integers(300, size=1000))
    sets = []
    for name in "ab":
        X, truth = products(rng, rng.integers(300, size=3000))
        site = np.char.add(name, (np.arange(3000) % 4).astype(str))
        y = truth + rng.normal(size=3000)
        sets.append(lautum.summarize(X, y, task="regression", domain=site))
    one, both = (TransferRegressor().fit(new, summaries=some) for some in (sets[:1], sets))
    assert miss(both, new, right) < 0.9 * miss(one, new, right)


def test_a_dominant_source_still_gives_a_forecast():
    rng = np.random.default_rng(7)
    X, truth = products(rng, rng.integers(300, size=4000))
    y = np.where(np.arange(4000) < 100, np.nan, truth + rng.normal(0, 0.5, 4000))
    model = TransferRegressor(target_domain=0, first_stage="trees")
    model.fit(X, y, sample_domain=np.digitize(np.arange(4000), [100, 300, 500]))
    expected = model.assessment_.metrics["root_mean_squared_error"]
    assert expected.low < np.hypot(miss(model, X[:100], truth[:100]), 0.5) < expected.high


def test_a_position_counts_the_domains_column_too():
    rng = np.random.default_rng(8)
    tags = rng.choice(["red hat", "blue hat"], (200, 2))
    X = np.column_stack([np.arange(200) // 50, rng.normal(size=200), tags]).astype(object)
    model = TransferRegressor(target_domain="0", domain_column=0, text_columns=[2])
    found = model.set_params(first_stage="trees").fit(X, rng.normal(size=200)).assessment_
    assert found.columns["type"].tolist() == ["number", "text", "category"]
