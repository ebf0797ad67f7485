"""Dates, texts and identifiers in simulations with a known truth, on every road."""

import pickle

import numpy as np
import pandas as pd
import pytest

import lautum
from lautum import TransferClassifier, TransferRegressor, TransferSurvival

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
NOISE = 0.5
WORDS = np.array([f"zq{chr(97 + k // 26)}{chr(97 + k % 26)}" for k in range(200)])
TRUTH = np.random.default_rng(100)
OF_WORD = TRUTH.normal(size=200) * (np.arange(200) < 30)
OF_PRODUCT = TRUTH.normal(size=300)
OF_WEEKDAY = np.array([0, 0.2, 0, 0.3, 0.5, -2, -2.5])


def table(rows, seed, start="2021-01-01"):
    """Return columns, and each one's effect."""
    rng = np.random.default_rng(seed)
    words = rng.integers(200, size=(rows, 6))
    product = rng.integers(300, size=rows)
    when = pd.Timestamp(start) + pd.to_timedelta(rng.integers(700 * 24, size=rows), "h")
    X = pd.DataFrame(
        {
            "x": rng.normal(size=rows),
            "remark": [" ".join(each) for each in WORDS[words]],
            "product": [f"SKU{k:04}" for k in product],
            "when": when,
        }
    )
    effects = {
        "x": X["x"].to_numpy(),
        "remark": OF_WORD[words].sum(axis=1),
        "product": OF_PRODUCT[product],
        "when": OF_WEEKDAY[when.day_of_week] + np.sin(when.hour.to_numpy() * np.pi / 6),
    }
    return X, pd.DataFrame(effects)


def sites(rows, target=60):
    return np.r_[np.full(target, "mine"), np.array(list("abcde"))[np.arange(rows - target) % 5]]


def noisy(effects, seed=0):
    return effects.sum(axis=1) + NOISE * np.random.default_rng(seed).normal(size=len(effects))


def error(model, X, effects):
    return np.mean((model.predict(X) - effects.sum(axis=1)) ** 2) + NOISE**2


@pytest.fixture(scope="module")
def data():
    X, effects = table(5000, 0)
    return X, noisy(effects, 7).rename("y"), sites(5000)


@pytest.fixture(scope="module")
def model(data):
    X, y, site = data
    return TransferRegressor(target_domain="mine").fit(X, y, sample_domain=site)


@pytest.fixture(scope="module")
def new():
    return table(2000, 1)


def test_every_column_is_learned_and_the_estimate_holds(model, new):
    # Each column has a variance of about 1, so missing any one would show.
    assert error(model, *new) < 0.45
    rmse = model.assessment_.metrics["root_mean_squared_error"]
    assert rmse.low < error(model, *new) ** 0.5 < rmse.high


def test_the_target_only_baseline_owes_nothing_to_the_sources_encodings(model, data, new):
    X, y, site = data
    alone = TransferRegressor().fit(X[site == "mine"], y[site == "mine"])
    said = model.assessment_.left_out_baselines["target_only"]["squared_error"].estimate
    assert said == pytest.approx(error(alone, *new), rel=0.4)


def test_the_assessment_speaks_of_the_users_own_columns(model, new):
    found = model.assessment_
    assert found.columns.set_index("column")[["type", "note"]].T.to_dict("list") == {
        "x": ["number", ""],
        "remark": ["text", "with its words"],
        "product": ["category", "with an effect for each level"],
        "when": ["date", "with its calendar"],
    }
    importance = found.importance.set_index("column")["importance"]
    assert importance.to_dict() == pytest.approx(new[1].std().to_dict(), rel=0.35)
    assert set(found.shift["column"]) == set(new[0])
    for shown in (str(found), found.to_html()):
        assert "as text, with its words" in " ".join(shown.split())
        assert "effect)" not in shown


def test_it_saves_and_pickles_without_a_readable_vocabulary(model, new, tmp_path):
    model.save(tmp_path / "model")
    model.sources_.save(tmp_path / "sources")
    for copy in (lautum.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(copy.predict_interval(new[0]), model.predict_interval(new[0]))
    files = [(tmp_path / name).read_bytes() for name in ("model", "sources")]
    for content in (*files, pickle.dumps(model)):
        assert b"SKU0" not in content
        assert not any(word.encode() in content for word in WORDS[:30])


def test_saved_sources_give_what_their_rows_give(model, data, new, tmp_path):
    X, y, site = data
    model.sources_.save(tmp_path / "sources")
    sources = [lautum.load(tmp_path / "sources")]
    own = X[site == "mine"][list(X)[::-1]].rename(columns=str.upper)
    again = TransferRegressor().fit(own, y[site == "mine"], summaries=sources)
    assert not again.assessment_.warnings
    renamed = new[0].rename(columns=str.upper)
    assert error(again, renamed, new[1]) == pytest.approx(error(model, *new), rel=0.05)
    unlabelled = TransferRegressor().fit(own, summaries=sources)
    assert error(unlabelled, renamed, new[1]) < 0.45
    linear = TransferRegressor(first_stage="linear").fit(own, y[site == "mine"], summaries=sources)
    assert linear.coefficients_.loc["X", "estimate"] == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("lacking", ["remark", "product", "when"])
def test_saved_sources_serve_a_target_that_lacks_a_column(model, data, new, lacking, tmp_path):
    X, y, site = data
    own = X[site == "mine"].drop(columns=lacking)
    again = TransferRegressor().fit(own, y[site == "mine"], summaries=[model.sources_])
    again.save(tmp_path / "model")
    found = error(lautum.load(tmp_path / "model"), new[0].drop(columns=lacking), new[1])
    assert found < 1.25 * (new[1][lacking].var() + 0.45)
    assert any(lacking in warning for warning in again.assessment_.warnings)


def test_odd_cells_predict_as_if_the_column_said_little(model, new):
    X = new[0].iloc[[0] * 7].reset_index(drop=True)
    X["remark"] = ["", None, "很好", "unheard of words", "hello " * 170_000, "zqzz", " "]
    X["product"] = ["new", None, "007", "SKU9999", "?", "x" * 1000, ""]
    known = new[1].loc[0, ["x", "when"]].sum() + 6 * OF_WORD.mean() + OF_PRODUCT.mean()
    assert model.predict(X) == pytest.approx(known, abs=0.9)


def test_later_dates_keep_their_weekday_and_hour_and_are_marked(model):
    X, effects = table(1000, 2, start="2023-02-01")
    assert error(model, X, effects) < 0.5
    assert model.extrapolated(X).all()


def test_a_row_is_predicted_alone_as_among_others(model, new):
    alone = [model.predict(new[0].iloc[[i]])[0] for i in range(3)]
    assert alone == pytest.approx(model.predict(new[0])[:3])


def test_threads_and_the_order_of_rows_change_nothing(data, new):
    X, y, site = (each[:1500] for each in data)
    order = np.random.default_rng(0).permutation(1500)
    one = TransferRegressor(target_domain="mine", first_stage="trees", n_jobs=1)
    two = TransferRegressor(target_domain="mine", first_stage="trees", n_jobs=2)
    one.fit(X, y, sample_domain=site)
    two.fit(X.iloc[order], y.iloc[order], sample_domain=site[order])
    assert np.array_equal(one.predict(new[0]), two.predict(new[0]))


@pytest.mark.parametrize("task", ["binary", "classes", "count", "survival"])
def test_every_task_uses_them(task, new):
    X, effects = table(5000, 3)
    X = X.drop(columns="x")
    rng = np.random.default_rng(0)
    truth = effects.drop(columns="x").sum(axis=1).to_numpy()
    latent = truth + rng.logistic(size=5000) / 2
    time = rng.exponential(np.exp(-truth / 2))
    kind, y, options = {
        "binary": (TransferClassifier, latent > 0, {}),
        "classes": (TransferClassifier, np.digitize(latent, [-1, 1]), {}),
        "count": (TransferRegressor, rng.poisson(np.exp(truth / 2 + 1)), {"loss": "poisson"}),
        "survival": (
            TransferSurvival,
            pd.DataFrame({"time": time.clip(0, 3), "event": time < 3}),
            {},
        ),
    }[task]
    model = kind(target_domain="mine", first_stage="trees", **options)
    model.fit(X, y, sample_domain=sites(5000))
    test = new[0].drop(columns="x")
    risk = model.predict_proba(test)[:, -1] if kind is TransferClassifier else model.predict(test)
    parts = new[1].drop(columns="x")
    best = parts.corrwith(parts.sum(axis=1).rank())
    assert (parts.corrwith(pd.Series(risk).rank()) > 0.7 * best).all()


def test_whole_numbers_are_codes_only_where_that_helps(new):
    def numbered(X):
        return pd.DataFrame({"c": X["product"].str[3:].astype(int), "x": (20 * X["x"]).round()})

    X, effects = table(5000, 4)
    model = TransferRegressor(target_domain="mine", first_stage="trees")
    model.fit(numbered(X), noisy(effects[["x", "product"]]), sample_domain=sites(5000))
    assert model.assessment_.columns["note"].tolist() == ["with an effect for each level", ""]
    assert error(model, numbered(new[0]), new[1][["x", "product"]]) < 0.33


@pytest.mark.parametrize("column", ["remark", "product"])
def test_a_column_of_pure_noise_costs_nothing_and_gives_no_hope(column, new):
    errors = []
    for seed in range(3):
        X, effects = table(3000, 10 + seed)
        for columns in (["x"], ["x", column]):
            model = TransferRegressor(target_domain="mine", first_stage="trees")
            model.fit(X[columns], noisy(effects[["x"]], seed), sample_domain=sites(3000))
            expected = model.assessment_.metrics["root_mean_squared_error"].estimate ** 2
            errors.append((error(model, new[0][columns], new[1][["x"]]), expected))
    without, with_noise = np.reshape(errors, (3, 2, 2)).mean(axis=0)
    assert with_noise == pytest.approx(without, rel=0.01)


def own_effects(rows, seed, site):
    """Return rows in which a lecturer has another effect at each site."""
    rng = np.random.default_rng(seed)
    lecturer = np.where(site == "mine", rng.integers(40, size=rows), rng.integers(300, size=rows))
    effect = np.random.default_rng(9).normal(size=(6, 300))
    effect = effect[pd.Index([*"abcde", "mine"]).get_indexer(site), lecturer]
    X = pd.DataFrame({"x": rng.normal(size=rows), "lecturer": [f"L{k}" for k in lecturer]})
    return X, pd.DataFrame({"x": X["x"], "lecturer": effect})


def test_the_target_learns_its_own_effects_of_a_recurring_identifier():
    site = sites(5000, target=120)
    X, effects = own_effects(5000, 0, site)
    model = TransferRegressor(target_domain="mine").fit(X, noisy(effects, 1), sample_domain=site)
    found = error(model, *own_effects(2000, 2, np.full(2000, "mine")))
    assert found < 0.5  # 1.25 without them, and about 0.38 with the true variances
    assert model.assessment_.metrics["root_mean_squared_error"].estimate ** 2 == pytest.approx(
        found, rel=0.3
    )


def test_subjects_are_still_left_out_whole():
    site = sites(5000, target=120)
    X, effects = own_effects(5000, 0, site)
    model = TransferRegressor(target_domain="mine", first_stage="trees")
    model.fit(X, noisy(effects, 1), sample_domain=site, groups=X["lecturer"] + site)
    assert model.assessment_.metrics["root_mean_squared_error"].estimate > 0.9


def test_with_no_source_the_targets_own_words_and_calendar_are_used(new):
    X, effects = table(900, 5)
    columns = ["x", "remark", "when"]
    model = TransferRegressor().fit(X[columns], noisy(effects[columns]))
    found = error(model, new[0][columns], new[1][columns])
    assert found < 0.7
    assert model.assessment_.metrics["root_mean_squared_error"].estimate ** 2 == pytest.approx(
        found, rel=0.25
    )


def test_the_guess_of_text_can_be_overridden(data):
    X, y, site = (each[:600] for each in data)
    X = X[["x"]].assign(tags=X["remark"].str[:9], remark=X["remark"])

    def types(**options):
        model = TransferRegressor(target_domain="mine", **{"first_stage": "trees"} | options)
        return model.fit(X, y, sample_domain=site).assessment_.columns.set_index("column")["type"]

    assert types()[["tags", "remark"]].tolist() == ["category", "text"]
    found = types(text_columns=["tags"], keep_columns=["remark"])
    assert found[["tags", "remark"]].tolist() == ["text", "category"]
    with pytest.raises(ValueError, match="text_columns"):
        types(text_columns=["nothing"])
    with pytest.raises(ValueError, match='"auto" and "trees"'):
        types(text_columns=["tags"], first_stage="linear")


def test_the_command_gives_what_python_does(data, new, tmp_path, monkeypatch):
    from lautum.cli import main

    X, y, site = (each[:1500] for each in data)
    X.assign(y=y, site=site).to_csv(tmp_path / "all.csv", index=False)
    new[0].to_csv(tmp_path / "new.csv", index=False)
    monkeypatch.chdir(tmp_path)
    for command in (
        "fit all.csv --label y --domain site --target-domain mine --first-stage trees "
        "--text remark --save m.lautum",
        "predict m.lautum new.csv --output out.csv",
    ):
        monkeypatch.setattr("sys.argv", ["lautum", *command.split()])
        with pytest.raises(SystemExit, match=r"^0$"):
            main()
    model = TransferRegressor(target_domain="mine", first_stage="trees")
    model.fit(X, y, sample_domain=site)
    assert pd.read_csv("out.csv")["prediction"].to_numpy() == pytest.approx(model.predict(new[0]))


def test_a_text_that_names_each_subject_makes_the_groups():
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(320), 6)
    X = pd.DataFrame({"x": rng.normal(size=1920), "home": [f"{k} mill lane east" for k in subject]})
    y = X["x"] + rng.normal(size=320)[subject] + 0.2 * rng.normal(size=1920)
    model = TransferRegressor(target_domain=0, first_stage="trees")
    found = model.fit(X, y, sample_domain=subject // 40).assessment_
    assert found.groups == 40
    assert found.metrics["root_mean_squared_error"].estimate > 0.8


def test_large_trees_join_a_large_table_and_a_member_that_earns_nothing_is_dropped(monkeypatch):
    monkeypatch.setattr("lautum.tuning.UNITS", 16)  # too few for the networks to learn this
    rng = np.random.default_rng(0)
    X = rng.integers(16, size=(22_000, 2)) + rng.random((22_000, 2))
    truth = rng.normal(size=(16, 16))[tuple(X.astype(int).T)]  # a chequerboard: none is smooth
    y = truth + 0.3 * rng.normal(size=len(X))
    model = TransferRegressor(target_domain="mine")
    model.fit(X[:20_000], y[:20_000], sample_domain=sites(20_000))
    blend = model.sources_.parts[0].source_models.blend
    weights = {one.stored_name: w for one, w in zip(blend.members, blend.weights, strict=True)}
    assert weights["GrowingTreesMember"] > 0.6
    assert "NetworksMember" not in weights
    assert np.mean((model.predict(X[20_000:]) - truth[20_000:]) ** 2) < 0.2
