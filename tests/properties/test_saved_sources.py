"""Rows and their saved sources agree on the event and the exposure, and are known as each other."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from typer.testing import CliRunner

import lautum
from lautum.cli import app
from lautum.outcomes import outcome_for
from lautum.rows import Rows
from lautum.sources.sketch import Sketch, sketch_of

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
SITES = np.repeat(["mine", "north", "south"], [40, 200, 200])


def table(seed, rows=440):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    X["ward"] = rng.choice(["east", "west"], rows)
    died = rng.random(rows) < expit(1.5 * X["a"] - 1)
    return X, pd.Series(np.where(died, "died", "survived"), name="y"), rng


def reloaded(sources, folder):
    sources.save(folder / "sources.lautum")
    return lautum.load(folder / "sources.lautum")


def classifier(**options):
    return lautum.TransferClassifier(first_stage="linear", **options)


@pytest.mark.parametrize("event", ["died", "survived"])
def test_saved_sources_keep_their_event(event, tmp_path):
    X, y, _ = table(0)
    first = classifier(target_domain="mine", pos_label=event, threshold=0.2)
    sources = first.fit(X, y, sample_domain=SITES).sources_
    for _ in range(2):  # and so do the sources of a fit that was given them
        later = classifier(threshold=0.2).fit(
            X[:40], y[:40], summaries=[reloaded(sources, tmp_path)]
        )
        assert later.assessment_.positive_class == event
        assert (later.predict(X) == first.predict(X)).mean() > 0.98
        sources = later.sources_


def test_summaries_and_scores_name_an_event_and_the_fits_own_wins(tmp_path):
    X, y, _ = table(1)
    summary = lautum.summarize(X[40:], y[40:], task="classification", pos_label="died")
    score = lautum.SourceSummary.from_coefficients(
        {"intercept": 1, "a": -1.5}, task="classification", classes=("died", "survived")
    )

    def event(sources, **options):
        given = [reloaded(one, tmp_path) for one in sources]
        return classifier(**options).fit(X[:40], y[:40], summaries=given).assessment_.positive_class

    assert event([summary]) == "died"
    assert event([summary], pos_label="survived") == "survived"
    assert event([summary, score], pos_label="died") == "died"
    with pytest.raises(ValueError, match=r"'died' in source.*'survived' in.*pos_label"):
        event([summary, score])
    with pytest.raises(ValueError, match="pos_label"):
        lautum.summarize(X, y, task="classification", pos_label="dead")


def test_the_command_keeps_the_event(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y, _ = table(2)
    X.assign(y=y)[:40].to_csv("mine.csv", index=False)
    X.assign(y=y)[40:].to_csv("theirs.csv", index=False)
    CliRunner().invoke(app, "summarize theirs.csv --label y --positive died --output s.lautum")
    fit = "fit mine.csv --label y --source s.lautum --first-stage linear --json"
    assert json.loads(CliRunner().invoke(app, fit).stdout)["positive_class"] == "died"


@pytest.mark.parametrize("seed", range(2))
def test_saved_sources_keep_their_exposure(seed, tmp_path):
    X, _, rng = table(seed)
    years = rng.uniform(50, 150, len(X))
    y = rng.poisson(years * np.exp(0.5 * X["a"] - 3))

    def counts(**options):
        return lautum.TransferRegressor(loss="poisson", first_stage="linear", **options)

    exposed = counts(target_domain="mine").fit(X, y, sample_domain=SITES, exposure=years)
    sources = reloaded(exposed.sources_, tmp_path)
    later = counts().fit(X[:40], y[:40], summaries=[sources], exposure=years[:40])
    np.testing.assert_allclose(*(m.predict(X, exposure=1) for m in (later, exposed)), rtol=0.05)
    with pytest.raises(ValueError, match=r"target has no exposure.*--exposure"):
        counts().fit(X[:40], y[:40], summaries=[sources])
    plain = counts(target_domain="mine").fit(X, y, sample_domain=SITES).sources_
    with pytest.raises(ValueError, match=r"no exposure, and the target has one"):
        counts().fit(X[:40], y[:40], summaries=[plain], exposure=years[:40])


@pytest.mark.parametrize("as_summary", [False, True])
@pytest.mark.parametrize(("gone", "added"), [(0, 0), (0, 60), (50, 0), (20, 20)])
def test_a_source_is_known_as_the_target_under_any_name(as_summary, gone, added, tmp_path):
    X, y, _ = table(3, 500)
    sources = classifier(target_domain="mine").fit(X[:440], y[:440], sample_domain=SITES).sources_
    if as_summary:
        sources = lautum.summarize(X[240:440], y[240:440], task="classification", name="south")
    own = X.assign(y=y)[240 + gone : 440 + added].sample(frac=1, random_state=0)
    with pytest.raises(ValueError, match=r"'south'.*too optimistic"):
        classifier(target_domain="renamed").fit(
            own[["ward", "c", "b", "a"]], own["y"], summaries=[reloaded(sources, tmp_path)]
        )


@pytest.mark.parametrize("values", [2, 4, 1000])
@pytest.mark.parametrize("size", [20, 200])
def test_a_fresh_sample_of_the_same_population_is_not(values, size):
    rng = np.random.default_rng(0)
    outcome = outcome_for("regression")

    def site():
        return Rows.of(1.0 * rng.integers(values, size=(size, 2)), 1.0 * (rng.random(size) < 0.2))

    chances = np.array(
        [sketch_of(outcome, site()).chance(size, outcome, site()) for _ in range(150)]
    )
    assert chances.min() > 1e-4 and (chances < 0.05).mean() < 0.1


def test_many_summaries_make_a_refusal_by_chance_no_likelier(monkeypatch):
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.normal(size=(660, 3)), columns=[*"abc"]), rng.normal(size=660)
    summaries = [
        lautum.summarize(X[i : i + 60], y[i : i + 60], task="regression", name=f"site {i}")
        for i in range(60, 660, 60)
    ]
    monkeypatch.setattr(Sketch, "chance", lambda *_: 5e-6)
    model = lautum.TransferRegressor(first_stage="linear")
    with pytest.raises(ValueError, match="A sketch shows"):
        model.fit(X[:60], y[:60], summaries=summaries[:1])
    model.fit(X[:60], y[:60], summaries=summaries)
    assert any("A sketch suggests" in one for one in model.assessment_.warnings)
