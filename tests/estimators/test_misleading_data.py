"""Data that would give a confident wrong answer, and its honest look-alikes."""

import json
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from typer.testing import CliRunner

from lautum import SourceSummary, TransferClassifier, TransferRegressor, summarize
from lautum.api import preparing
from lautum.cli import app
from lautum.data.missing_codes import column_warnings, new_codes
from lautum.features.columns import Column, by_position
from lautum.sources.summaries import survey
from lautum.support.errors import InputError

SEEDS = range(20)


def table(seed=0, m=40, n=300, task="regression"):
    """The target's rows come first."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(m + n, 2)), columns=["a", "b"])
    X["age"] = rng.integers(18, 86, m + n)
    signal = X["a"] - X["b"] / 2
    y = {
        "regression": 10 + signal + rng.normal(size=m + n),
        "count": rng.poisson(np.exp(signal / 2)),
        "binary": 1 * (rng.random(m + n) < expit(1.5 * signal)),
        "classes": np.digitize(signal + rng.normal(size=m + n), [-0.6, 0.6]),
    }[task]
    return X, np.array(y), np.repeat(["mine", "theirs"], [m, n]), rng


def fit(X, y, domain, task="regression", keep=(), **given):
    options = {"target_domain": None if domain is None else "mine", "first_stage": "linear"}
    if task in ("binary", "classes"):
        model = TransferClassifier(keep_columns=keep, **options)
    else:
        loss = "poisson" if task == "count" else "squared"
        model = TransferRegressor(loss=loss, keep_columns=keep, **options)
    return model.fit(X, y, sample_domain=domain, **given)


@pytest.fixture
def screened(monkeypatch):
    """Like `fit`, but stops early and gives the screened data."""

    def run(*arguments, **options):
        screen = preparing.screen
        found = []

        def stop(*given):
            found.append(screen(*given))
            raise StopIteration

        with monkeypatch.context() as patch, suppress(StopIteration):
            patch.setattr(preparing, "screen", stop)
            fit(*arguments, **options)
        return found[0]

    return run


def said(data, kind):
    return " ".join(one.text() for one in data.warnings if one.kind == kind)


def owner_is_told(*arguments, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        summarize(*arguments, **options)
    return " ".join(str(one.message) for one in caught)


def command(line):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.mark.parametrize("theirs", [("N", "Y"), ("Non", "Oui")])
def test_sites_with_no_class_in_common_are_refused(theirs):
    X, y, domain, _ = table(task="binary")
    y = pd.Series(np.where(domain == "mine", np.take(["no", "yes"], y), np.take(theirs, y)))
    with pytest.raises(InputError, match=f"'died'.*'{theirs[1]}' in source 'theirs'.*'yes'"):
        fit(X, y.rename("died"), domain, "binary")


@pytest.mark.parametrize("task", ["binary", "classes"])
@pytest.mark.parametrize("as_summary", [False, True])
def test_classes_counted_from_one_are_named_and_give_no_verdict(warning, task, as_summary):
    X, y, domain, _ = table(task=task)
    y[:40] += 1
    if as_summary:
        summary = summarize(X[40:], y[40:], task="classification", name="theirs")
        model = fit(X[:40], y[:40], None, task, summaries=[summary])
    else:
        model = fit(X, y, domain, task)
    warning(model, "source 'theirs'", "code the same classes differently")
    assert model.assessment_.verdict == model.assessment_.update_verdict == "unclear"


def test_a_published_model_of_other_classes_is_named(screened):
    X, y, _, _ = table(task="binary", n=0)
    printed = SourceSummary.from_coefficients({"intercept": 0, "a": 1}, task="classification")
    assert said(screened(X, y + 1, None, "binary", summaries=[printed]), "class codes")


def test_sites_that_merely_lack_classes_are_not_doubted(screened):
    X, y, domain, _ = table(task="classes")
    lacking = np.where(domain == "mine", y.clip(1), y)
    assert not screened(X, lacking, domain, "classes").warnings
    domain = np.where(np.arange(len(y)) < 200, domain, "third")
    each = np.where(domain == "theirs", lacking.clip(0, 1), lacking)
    assert not screened(X, each, domain, "classes").warnings


@pytest.mark.parametrize(("masked", "n"), [(30, 300), (40, 300), (8, 300), (30, 0)])
def test_rows_masked_by_minus_one_are_named(screened, masked, n):
    X, y, domain, _ = table(task="binary", n=n)
    y[:masked] = -1
    data = screened(X, y, domain, "binary")
    assert "NaN" in said(data, "masked labels") and data.labels_in_doubt
    assert not said(data, "class codes")


@pytest.mark.parametrize(("task", "classes"), [("binary", [-1, 1]), ("classes", [-1, -1, 0, 1])])
def test_minus_one_may_be_a_class(screened, task, classes):
    X, _, domain, rng = table()
    y = rng.choice([-1, *classes], len(X))
    assert not screened(X, y, domain, task).warnings


def visits(seed, m=40, n=200, each=4):
    X, y, domain, rng = table(seed, m, n)
    patient = np.arange(m + n) // each
    return X, y + 2 * rng.normal(size=m + n)[patient], domain, patient, rng


@pytest.mark.parametrize(
    ("name", "form", "shuffled", "m", "n"),
    [
        ("who", "text", True, 40, 200),
        ("who", "text", False, 40, 0),
        ("who", "text", True, 2000, 200),
        ("who", "number", False, 40, 200),
        ("who", "number", True, 80, 200),
        ("PatientID", "number", True, 40, 0),
        ("stay_id", "afresh", True, 40, 200),
    ],
)
def test_an_identifier_that_repeats_is_named(screened, name, form, shuffled, m, n):
    X, y, domain, patient, rng = visits(0, m, n)
    X[name] = {
        "text": [f"P{i}" for i in patient],
        "number": 1000 + patient,
        "afresh": patient - (domain == "theirs") * (m // 4),
    }[form]
    order = rng.permutation(len(y)) if shuffled else np.arange(len(y))
    given = X.iloc[order], y[order], domain[order]
    text = said(screened(*given), "identifier") or said(screened(*given), "doubt")
    assert repr(name) in text and "groups (--group)" in text
    assert not said(screened(*given, groups=patient[order]), "identifier")
    assert not said(screened(*given, keep=[name]), "identifier")


@pytest.mark.parametrize(("levels", "own", "n"), [(30, 0, 300), (10, 1, 300), (15, 0, 0)])
def test_a_category_with_many_levels_is_no_identifier(screened, levels, own, n):
    for seed in range(5):
        X, y, domain, rng = table(seed, n=n)
        place = rng.integers(levels, size=len(y)) + own * levels * (domain == "mine")
        X["place"] = [f"W{i}" for i in place]
        X["coded"] = place
        y += rng.normal(size=2 * levels)[place]
        assert not said(screened(X, y, domain), "identifier")


LEAKS = {
    "with tax": ("regression", lambda y, rng: (1.2 * y).round(2)),
    "noisy": ("regression", lambda y, rng: y + rng.normal(size=len(y)) / 20),
    "monotone": ("regression", lambda y, rng: np.exp(-3 * y)),
    "bands": ("regression", lambda y, rng: pd.qcut(y, 4, labels=list("cadb"))),
    "with gaps": ("regression", lambda y, rng: np.where(rng.random(len(y)) < 0.5, y, np.nan)),
    "paid": ("count", lambda y, rng: y * rng.uniform(95, 105, len(y))),
    "in words": ("count", lambda y, rng: [f"{count} claims" for count in y]),
    "renamed": ("classes", lambda y, rng: np.take(["x", "z", "y"], y)),
    "finer": ("binary", lambda y, rng: [f"{i}-{rng.integers(3)}" for i in y]),
    "score": ("classes", lambda y, rng: y + rng.random(len(y))),
    "amount": ("binary", lambda y, rng: y * rng.lognormal(size=len(y))),
    "empty if not": ("binary", lambda y, rng: np.where(y, rng.random(len(y)), np.nan)),
}


@pytest.mark.parametrize(("m", "n"), [(15, 300), (60, 0)])
@pytest.mark.parametrize("leak", LEAKS)
def test_a_column_that_gives_the_label_away_is_named(screened, leak, m, n):
    task, make = LEAKS[leak]
    X, y, domain, rng = table(m=m, n=n, task=task)
    X["after"] = make(y, rng)
    for columns in (X.columns, X.columns[::-1]):
        assert said(screened(X[columns], y, domain, task), "leak").startswith("Column 'after' ")


def test_strong_columns_and_sorted_labels_are_no_leak(screened):
    X, y, domain, rng = table()
    X["strong"] = y + rng.normal(size=len(y)) / 3
    X["site"] = domain
    y = y + 100 * (domain == "mine")
    assert not said(screened(X, y, domain), "leak")
    X, y, domain, rng = table(task="binary")
    X["flag"] = rng.integers(2, size=len(y))
    order = np.argsort(y)
    assert not screened(X.iloc[order], y[order], domain[order], "binary").warnings


def dated(seed, task="regression", **sizes):
    X, y, domain, rng = table(seed, task=task, **sizes)
    time = rng.random(len(y))
    X["seen"] = pd.Timestamp("2021") + pd.to_timedelta((700 * time).round(), "D")
    return X, y, domain, time, rng


@pytest.mark.parametrize("shape", ["trend", "step", "bend", "risk", "in the source"])
def test_a_drift_is_named(screened, shape):
    task = "binary" if shape == "risk" else "regression"
    X, y, domain, time, rng = dated(0, task, m=12 if shape == "in the source" else 80)
    if shape == "risk":
        y = 1 * (rng.random(len(y)) < expit(X["a"] + 6 * time - 3))
    else:
        y += {"step": 2 * (time > 0.6), "bend": 12 * (time - 0.5) ** 2}.get(shape, 2.5 * time)
    data = screened(X, y, domain, task)
    assert data.drifting == ("seen",) and "'seen'" in said(data, "drift")


def test_a_drift_that_other_columns_explain_is_none(screened):
    X, y, domain, time, _ = dated(0)
    assert not screened(X.assign(a=X["a"] + 5 * time), y + 5 * time, domain).drifting


@pytest.mark.parametrize("task", ["regression", "count", "binary", "classes"])
def test_honest_tables_are_seldom_doubted(screened, task):
    draws = (dated(seed, task, m=20)[:3] for seed in SEEDS)
    assert sum(bool(screened(*draw, task).warnings) for draw in draws) <= 1


def test_codes_in_new_rows_are_found_by_the_range_seen():
    columns = Column("age", "number"), Column("left", "date"), Column("price", "number")
    coded = np.array([[-99, 2932896, 99], [101, 0, 5]])
    low = [10, 0, 0]
    high = [95, 20000, 500]
    codes = new_codes(coded.astype(float), columns, np.array(low), np.array(high))
    age, left = (one.text() for one in column_warnings(coded, columns, codes, by_position))
    assert "--missing -99" in age and "--missing 9999-12-31" in left


def test_the_advice_for_a_code_ends_its_warning(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y, _, _, _ = dated(0, n=0)
    X.loc[:3, "age"] = -99
    X.loc[5, "seen"] = pd.Timestamp("1900")
    X.assign(y=y).to_csv("mine.csv", index=False)
    line = "fit mine.csv --label y --first-stage linear --json"
    assert len(command(line)["warnings"]) == 2
    assert not command(f"{line} --missing -99 --missing 1900-01-01")["warnings"]


@pytest.mark.parametrize("streamed", [False, True])
def test_the_owner_of_a_summary_hears_of_codes_and_leaks(tmp_path, streamed):
    X, y, _, _ = table()
    X["after"] = 2 * y
    X.loc[:9, "age"] = -99
    y[20:25] = -9999
    X.assign(y=y).to_csv(tmp_path / "rows.csv", index=False)
    given = (tmp_path / "rows.csv", "y") if streamed else (X, y)
    text = owner_is_told(*given, task="regression")
    assert "--missing -99)" in text and "--missing -9999)" in text and "'after'" in text


@pytest.mark.parametrize("task", ["regression", "count"])
@pytest.mark.parametrize("large", [[17], [17, 18, 19]])
def test_labels_that_would_show_their_rows_are_left_out(task, large):
    X, _, _, rng = table()
    y = rng.lognormal(3, 1, len(X)).round()
    assert not owner_is_told(X, y, task=task)
    y[large] = 15 * y.max()
    weighted = (y - y.mean()) @ X[["a", "b"]] / y[large].sum()  # what X'y tells a reader
    np.testing.assert_allclose(weighted, X.loc[large, ["a", "b"]].mean(), atol=0.5)
    assert f"Left out {len(large)} row" in owner_is_told(X, y, task=task)


def test_a_large_label_is_found_outside_the_sample(tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "SAMPLE_ROWS", 200)
    X, _, _, rng = table(n=2000)
    y = rng.lognormal(3, 1.5, len(X)).clip(max=2000)
    y[::100] = 2000
    for row in (17, 1018, 2019):
        X.assign(y=np.where(X.index == row, 30000, y)).to_csv(tmp_path / "rows.csv", index=False)
        text = owner_is_told(tmp_path / "rows.csv", "y", task="regression")
        assert "outweighs" in text and f"line {row + 2}." in text
