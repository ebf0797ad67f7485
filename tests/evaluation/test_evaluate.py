"""`model.evaluate`: its figures against scikit-learn's, its verdicts, and the shift."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from sklearn import metrics
from sklearn.linear_model import Ridge

import lautum
from lautum import LautumWarning, TransferClassifier, TransferRegressor, TransferSurvival

SAMPLES = Path(__file__).parents[1] / "storage"


def table(rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"dose": rng.normal(size=rows), "weight": rng.normal(70, 10, rows)})
    X["ward"] = rng.choice(["north", "south", "east"], rows)
    score = X["dose"] + (X["weight"] - 70) / 15 + (X["ward"] == "south")
    return X, score, rng


def labelled(kind, rows, seed):
    X, score, rng = table(rows, seed)
    noisy = score + rng.logistic(size=rows) / 2
    time = rng.exponential(np.exp(-score))
    end = rng.uniform(0.5, 4, rows)
    return X, {
        "quantity": noisy.rename("y"),
        "count": pd.Series(rng.poisson(np.exp(score / 2) * exposure_of(X))),
        "two": (noisy > 0).map({True: "ill", False: "well"}),
        "three": pd.cut(noisy, [-99, -0.5, 1, 99], labels=["a", "b", "c"]).astype(str),
        "survival": pd.DataFrame({"time": np.minimum(time, end), "event": time <= end}),
    }[kind]


def exposure_of(X):
    return 1.0 + X.index.to_numpy() % 4


@pytest.fixture(scope="module")
def models():
    common = {"target_domain": 0, "first_stage": "linear"}
    made = {
        "quantity": TransferRegressor(**common),
        "count": TransferRegressor(loss="poisson", **common),
        "two": TransferClassifier(pos_label="ill", threshold=0.3, **common),
        "three": TransferClassifier(**common),
        "survival": TransferSurvival(horizon=1.5, **common),
    }
    for kind, model in made.items():
        X, y = labelled(kind, 400, 0)
        more = {"exposure": exposure_of(X)} if kind == "count" else {}
        model.fit(X, y, sample_domain=np.arange(400) // 80, **more)
    return made


def estimates(evaluation):
    return {name: one.estimate for name, one in evaluation.metrics.items()}


def test_a_quantitys_weighted_figures_are_scikit_learns(models):
    X, y = labelled("quantity", 150, 1)
    weights = np.arange(150) % 3
    model = models["quantity"]
    found = model.evaluate(X, y, sample_weight=weights)
    for name, measure in (
        ("root_mean_squared_error", metrics.root_mean_squared_error),
        ("mean_absolute_error", metrics.mean_absolute_error),
    ):
        wanted = measure(y, model.predict(X), sample_weight=weights)
        assert found.metrics[name].estimate == pytest.approx(wanted)
        assert found.metrics[name].low < wanted < found.metrics[name].high
    assert found.expected == model.assessment_.metrics
    assert found.metrics.keys() == found.expected.keys()
    assert found.labelled_rows == 100


def test_a_counts_figures_use_the_exposure(models):
    X, y = labelled("count", 150, 1)
    model = models["count"]
    predicted = model.predict(X, exposure=exposure_of(X))
    found = estimates(model.evaluate(X, y, exposure=exposure_of(X)))
    assert found["poisson_deviance"] == pytest.approx(metrics.mean_poisson_deviance(y, predicted))
    assert found["observed_over_expected"] == pytest.approx(y.sum() / predicted.sum())
    with pytest.raises(ValueError, match="fitted with an exposure"):
        model.evaluate(X, y)
    assert model.evaluate(X).reason == "no_labels"


@pytest.mark.parametrize("kind", ["two", "three"])
def test_the_figures_of_classes_are_scikit_learns(models, kind):
    X, y = labelled(kind, 150, 1)
    model = models[kind]
    risks = model.predict_proba(X)
    found = estimates(model.evaluate(X, y))
    assert found["log_loss"] == pytest.approx(metrics.log_loss(y, risks))
    assert found["error_rate"] == pytest.approx(1 - model.score(X, y))
    if kind == "two":
        assert found["auc"] == pytest.approx(metrics.roc_auc_score(y == "ill", risks[:, 0]))


def test_survivals_figures_are_scikit_survivals(models):
    theirs = pytest.importorskip("sksurv.metrics")
    X, y = labelled("survival", 200, 1)
    model = models["survival"]
    found = estimates(model.evaluate(X, y))
    records = y[["event", "time"]].to_records(index=False)
    times = np.linspace(0, 1.5, 21)[1:]
    brier = theirs.integrated_brier_score(records, records, model.predict_survival(X, times), times)
    assert found["integrated_brier"] == pytest.approx(brier, rel=1e-3)
    by_horizon = y["event"] & (y["time"] <= 1.5)
    hazards = model.predict_cumulative_hazard_function(X, return_array=True)[:, -1]
    ranked = theirs.concordance_index_censored(by_horizon, y["time"], hazards)[0]
    assert found["concordance"] == pytest.approx(ranked)


def test_follow_up_that_ends_early_is_not_compared(models):
    X, y = labelled("survival", 200, 1)
    early = pd.DataFrame({"time": y["time"].clip(upper=0.4), "event": y["event"]})
    early["event"] &= y["time"] <= 0.4
    found = models["survival"].evaluate(X, early)
    assert (found.verdict, found.reason, found.until) == ("unclear", "short_follow_up", 0.4)


@pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
def test_worse_is_seldom_said_by_chance_and_nearly_always_of_a_doubled_loss():
    said = {"same": [], "heavy": [], "doubled": []}
    for seed in range(24):
        X, score, rng = table(280, seed)
        for name, noise in (("same", rng.normal(size=280)), ("heavy", rng.standard_t(3, 280))):
            y = score + noise
            model = TransferRegressor(first_stage="linear").fit(X[:80], y[:80])
            for start in (80, 180):
                new, labels = X[start : start + 100], y[start : start + 100]
                said[name].append(model.evaluate(new, labels).verdict)
                if name == "same":
                    predicted = model.predict(new)
                    stretched = predicted + 2**0.5 * (labels - predicted)
                    said["doubled"].append(model.evaluate(new, stretched).verdict)
    assert (said["same"] + said["heavy"]).count("worse") <= binom.ppf(0.9, 96, 0.05)
    assert said["same"].count("as_expected") >= 0.75 * 48
    assert said["doubled"].count("worse") >= binom.ppf(0.1, 48, 0.9)


@pytest.mark.parametrize("kind", ["quantity", "count", "two", "three", "survival"])
def test_every_task_sees_shuffled_labels_and_a_loaded_model_agrees(models, kind, tmp_path):
    X, y = labelled(kind, 200, 2)
    more = {"exposure": exposure_of(X)} if kind == "count" else {}
    model = models[kind]
    assert model.evaluate(X, y, **more).verdict == "as_expected"
    shuffled = y[::-1].reset_index(drop=True)
    found = model.evaluate(X, shuffled, **more)
    assert (found.verdict, found.reason) == ("worse", "higher_loss")
    model.save(tmp_path / "m.lautum")
    again = lautum.load(tmp_path / "m.lautum").evaluate(X, shuffled, **more)
    assert json.dumps(again.to_dict(), allow_nan=False) == json.dumps(found.to_dict())
    assert max(map(len, str(found).splitlines())) <= 80


def test_a_change_of_level_is_told_from_other_changes(models):
    X, y = labelled("quantity", 100, 3)
    found = models["quantity"].evaluate(X, y + 2)
    assert (found.verdict, found.reason) == ("worse", "miscalibrated")
    assert "too low" in found.advice


def test_a_wrong_level_is_named_even_when_the_loss_is_as_expected(models):
    X, y = labelled("quantity", 400, 3)
    model = models["quantity"]
    predicted = model.predict(X)
    errors = y - predicted
    size = model.assessment_.metrics["root_mean_squared_error"].estimate
    errors = size * (errors - errors.mean()) / errors.std()
    assert model.evaluate(X, predicted + errors).reason == "similar_loss"
    found = model.evaluate(X, predicted + 0.8 * errors + 0.6 * size)  # the same squared error
    assert (found.verdict, found.reason) == ("as_expected", "biased")
    assert "too low" in found.advice and "Keep using" not in found.advice
    assert found.guessing["r_squared"].estimate == 0


def test_one_wild_label_does_not_hide_that_all_the_errors_grew(models):
    X, y = labelled("quantity", 100, 3)
    model = models["quantity"]
    predicted = model.predict(X)
    larger = predicted + 1.6 * (y - predicted)
    larger[0] += 12
    with warnings.catch_warnings(action="ignore", category=LautumWarning):
        assert model.evaluate(X, larger).verdict == "worse"
        assert model.evaluate(X, y.mask(X.index == 0, larger)).verdict == "unclear"


def test_one_mistyped_label_is_named(models):
    X, y = labelled("quantity", 100, 3)
    y[17] = 40
    with pytest.warns(LautumWarning, match="row 17"):
        models["quantity"].evaluate(X, y)


def test_rows_without_a_label_count_for_the_shift_alone(models):
    X, y = labelled("quantity", 100, 3)
    model = models["quantity"]
    partly = model.evaluate(X, y.mask(X.index >= 60))
    assert partly.metrics == model.evaluate(X[:60], y[:60]).metrics
    assert (partly.rows, partly.labelled_rows) == (100, 60)
    for none in (None, y * np.nan):
        found = model.evaluate(X, none)
        assert (found.verdict, found.reason) == ("unclear", "no_labels")
        assert found.shift.equals(partly.shift)
        assert np.isnan(list(estimates(found).values())).all()


@pytest.mark.parametrize("kind", ["quantity", "two", "three", "survival"])
@pytest.mark.parametrize("rows", [1, 2, 4, 9])
def test_a_handful_of_rows_gets_no_verdict(models, kind, rows):
    found = models[kind].evaluate(*labelled(kind, rows, 4))
    assert (found.verdict, found.reason) == ("unclear", "few_rows")
    assert "nan" not in str(found)


def test_labels_that_are_all_alike_get_no_verdict(models):
    X, y = labelled("survival", 60, 4)
    no_event = y.assign(event=False)
    for kind, labels in (("two", ["ill"] * 60), ("quantity", [1] * 60), ("survival", no_event)):
        found = models[kind].evaluate(X, labels)
        assert (found.verdict, found.reason) == ("unclear", "same_labels")


def test_a_class_that_the_model_lacks_is_an_error_in_each_of_its_rows(models):
    X, y = labelled("three", 100, 5)
    model = models["three"]
    y[:12] = "secret"
    with pytest.warns(LautumWarning, match="no class 'secret'"):
        found = model.evaluate(X, y)
    assert (found.verdict, found.reason) == ("worse", "new_classes")
    assert found.metrics["error_rate"].estimate == pytest.approx(np.mean(model.predict(X) != y))
    assert "secret" not in found.to_html()
    with pytest.raises(ValueError, match="classes are 'a', 'b', 'c'"):
        model.evaluate(X, np.arange(100) % 3)


def test_copies_of_a_row_in_one_group_are_no_more_evidence(models):
    X, y = labelled("quantity", 30, 6)
    copies = np.repeat(np.arange(30), 5)
    model = models["quantity"]
    once = model.evaluate(X, y).metrics["squared_error"]
    grouped = model.evaluate(X.iloc[copies], y.iloc[copies], groups=copies)
    assert vars(grouped.metrics["squared_error"]) == pytest.approx(vars(once))
    assert grouped.groups == 30


def test_the_rows_of_the_fit_are_recognised(models):
    X, y = labelled("quantity", 400, 0)
    new, labels = labelled("quantity", 50, 7)
    model = models["quantity"]
    for rows in (slice(79, None, -1), slice(None)):
        with pytest.warns(LautumWarning, match="fitted to 80 of these rows"):
            assert model.evaluate(X[rows], y[rows]).reason == "fitted_rows"
    with pytest.warns(LautumWarning, match="which were left out"):
        found = model.evaluate(pd.concat([X[:80], new]), pd.concat([y[:80], labels]))
    assert estimates(found) == pytest.approx(estimates(model.evaluate(new, labels)))
    assert not model.evaluate(X[:80], y[:80] + 0.01).warnings  # the same design, run again


def test_columns_named_at_the_fit_are_found_and_other_domains_left_out():
    X, y = labelled("count", 300, 8)
    X = X.assign(years=exposure_of(X), site=np.where(X.index % 2, "ours", "theirs"))
    model = TransferRegressor(
        loss="poisson", first_stage="linear", domain_column="site", target_domain="ours"
    ).fit(X[:100], y[:100], exposure="years")
    with pytest.warns(LautumWarning, match="Left out 100 rows of other domains"):
        found = model.evaluate(X[100:], y[100:])
    wanted = metrics.mean_poisson_deviance(y[101::2], model.predict(X[101::2]))
    assert found.metrics["poisson_deviance"].estimate == pytest.approx(wanted)


def test_a_forecast_is_compared_and_the_lack_of_one_is_said():
    X, y = labelled("quantity", 400, 9)
    new, labels = labelled("quantity", 100, 10)
    y = y.mask(X.index < 80)
    for sites, reason in ((X.index // 80, "miscalibrated"), (X.index >= 80, "no_expectation")):
        model = TransferRegressor(target_domain=sites[0], first_stage="linear")
        model.fit(X, y, sample_domain=sites)
        found = model.evaluate(new.assign(dose=new["dose"] + 1), labels + 4)
        assert found.reason == reason
        assert found.shift["moved"].tolist() == [True, False, False]


def test_a_users_own_first_stage_is_evaluated():
    X, y = labelled("quantity", 300, 11)
    X = X[["dose", "weight"]].to_numpy()
    model = TransferRegressor(target_domain=True, first_stage=Ridge())
    model.fit(X[:200], y[:200], sample_domain=np.arange(200) < 40)
    found = estimates(model.evaluate(X[200:], y[200:]))
    assert found["squared_error"] == pytest.approx(np.mean((model.predict(X[200:]) - y[200:]) ** 2))


@pytest.mark.parametrize(
    ("column", "change", "detail", "factor"),
    [
        ("weight", lambda values: values * 2.2, "mean 15", 2.2),
        ("weight", lambda values: values / 1000, "mean 0.0", 0.001),
        ("weight", lambda values: values + 12, "mean 8", np.nan),
        ("dose", lambda values: values * 1000, "standard deviation", 1000),
        ("dose", lambda values: values / 1000, "standard deviation", 0.001),
        ("dose", lambda values: values.mask(values.index < 40), "empty 40% against 0%", np.nan),
        ("ward", lambda values: values.replace("east", "west"), "", np.nan),
    ],
)
@pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
def test_the_column_that_moved_comes_first(models, column, change, detail, factor):
    X = table(100, 12)[0]
    found = models["quantity"].evaluate(X.assign(**{column: change(X[column])}))
    first = found.shift.iloc[0]
    assert found.shift["moved"].tolist() == [True, False, False]
    assert (first["column"], first["detail"][: len(detail)]) == (column, detail)
    assert first["factor"] == pytest.approx(factor, rel=0.3, nan_ok=True)
    assert ("units" in found.advice) == (factor > 0)
    assert repr(column) in found.advice


def test_columns_seldom_move_by_chance_even_if_skewed_or_rare():
    moved = []
    for seed in range(15):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame({"cost": rng.lognormal(0, 1.5, 420), "flag": 1 * (rng.random(420) < 0.1)})
        X["town"] = [f"t{i}" for i in rng.geometric(0.3, 420)]
        with warnings.catch_warnings(action="ignore", category=LautumWarning):
            model = TransferRegressor(first_stage="linear").fit(X[:20], rng.normal(size=20))
            moved += [model.evaluate(X[i : i + 100]).shift["moved"].any() for i in (20, 120, 220)]
    assert np.mean(moved) <= 0.05


@pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
@pytest.mark.parametrize(
    "file", sorted(SAMPLES.glob("format_*/*.lautum")), ids=lambda path: path.parent.name + path.stem
)
def test_a_model_of_every_format_is_evaluated(file):
    model = lautum.load(file)
    X, y = labelled("survival", 60, 13)
    rng = np.random.default_rng(0)
    X = X.assign(age=rng.normal(size=60), dose=X["dose"] + 3, note="a dry cough", drug=3)
    X["seen"] = pd.Timestamp("2025-01-01")
    if not isinstance(model, TransferSurvival):
        y = rng.choice(getattr(model, "classes_", [0, 1, 2, 5]), 60)
    found = model.evaluate(X[model.feature_names_in_], y)
    assert np.isfinite(next(iter(estimates(found).values())))
    if "note" in model.feature_names_in_:
        assert "Not compared: 'note' (text)." in " ".join(str(found).split())
    else:
        assert found.shift[found.shift["moved"]]["column"].tolist() == ["dose"]


@pytest.fixture(scope="module")
def with_named_columns():
    """A model that takes its domains and its exposure from X, and as many new rows as old."""
    X, y = labelled("count", 400, 8)
    X = X.assign(years=exposure_of(X))
    X.insert(0, "site", np.where(X.index % 2, "ours", "theirs"))
    model = TransferRegressor(
        loss="poisson", first_stage="linear", domain_column="site", target_domain="ours"
    )
    return model.fit(X[:200], y[:200], exposure="years"), X, y.to_numpy()


@pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
def test_named_columns_are_found_in_whatever_predict_takes(with_named_columns):
    model, X, y = with_named_columns
    new = X[200:].reset_index(drop=True)
    labels = y[200:]
    wanted = pytest.approx(metrics.mean_poisson_deviance(labels[1::2], model.predict(new[1::2])))
    unnamed = TransferRegressor(**model.get_params() | {"domain_column": 0})
    unnamed.fit(X[:200].to_numpy(), y[:200], exposure="x4")
    numbered = new.set_axis([f"x{i}" for i in range(5)], axis=1)
    for found in (
        model.evaluate(new.to_dict("records"), labels),
        model.evaluate(new.to_dict("list"), labels),
        model.evaluate(new[1::2].drop(columns="site").to_numpy(), labels[1::2]),
        model.evaluate(new[::-1], labels[::-1]),
        unnamed.evaluate(new, labels),
        unnamed.evaluate(numbered[["x0", "x4", "x2", "x3", "x1"]], labels),
    ):
        assert found.metrics["poisson_deviance"].estimate == wanted
        assert not any("index" in warning for warning in found.warnings)


@pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
def test_new_rows_of_the_target_are_not_taken_for_as_many_of_the_sources(with_named_columns):
    model, X, y = with_named_columns
    found = model.evaluate(X, y)
    assert found.reason != "fitted_rows"
    assert estimates(found) == pytest.approx(estimates(model.evaluate(X[200:], y[200:])))


def test_a_grade_outside_the_order_is_refused():
    X, y = labelled("three", 200, 5)
    for grades, order, odd in ((y, ["a", "b", "c"], "d"), (y.map(ord) - 96, True, 4)):
        model = TransferClassifier(ordered=order, first_stage="linear").fit(X[:80], grades[:80])
        with pytest.raises(ValueError, match=f"row 7 is '?{odd}'?, which is outside the model's"):
            model.evaluate(X[80:], grades.mask(X.index == 87, odd)[80:])
        assert model.evaluate(X[80:], grades.mask(X.index == 87)[80:]).labelled_rows == 119


def test_a_model_of_late_entrants_needs_their_entry():
    X, y = labelled("survival", 200, 5)
    late = y.assign(entry=y["time"] * (X.index % 2) / 2)
    model = TransferSurvival(horizon=1.5, first_stage="linear").fit(X[:100], late[:100])
    with pytest.raises(ValueError, match="column 'entry'"):
        model.evaluate(X[100:], y[100:])
    assert model.evaluate(X[100:], late[100:]).labelled_rows == 100
    assert model.evaluate(X[100:]).reason == "no_labels"


def test_the_direction_of_a_wrong_level_heeds_the_weights(models):
    X, _ = labelled("quantity", 400, 3)
    model = models["quantity"]
    predicted = model.predict(X)
    is_heavy = predicted < np.quantile(predicted, 0.2)
    labels = predicted + np.where(is_heavy, 3, -1)
    found = model.evaluate(X, labels, sample_weight=np.where(is_heavy, 50, 1))
    assert found.metrics["bias"].high < 0
    assert "too low" in found.advice


def test_the_advice_says_nothing_untrue_of_the_rows(models):
    X, y = labelled("two", 100, 3)
    with pytest.warns(LautumWarning, match="no class"):
        respelt = models["two"].evaluate(X, y.replace("well", "fine"))
    assert respelt.reason == "new_classes" and "guessing" not in respelt.advice
    uneven = models["two"].evaluate(X, y, sample_weight=1 + 999 * (X.index < 3))
    assert uneven.reason == "few_rows" and "uneven in weight" in uneven.advice
    assert "uneven" not in models["two"].evaluate(X[:5], y[:5]).advice


@pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
def test_two_means_are_written_with_the_digits_that_tell_them_apart():
    X, y = labelled("quantity", 60, 3)
    X["year"] = 2020 + 2 * (X.index % 2)
    model = TransferRegressor(first_stage="linear").fit(X, y)
    found = model.evaluate(X.assign(year=X["year"] + 3))
    assert found.shift["detail"][0] == "mean 2024 against 2021"
