"""A summary's trees learn from rows beyond its sample: here, and on a cluster on loopback."""

import os
import re
import signal
import warnings

import lightgbm
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import lautum
from lautum.sources.members.distributed_boosting import TreeRows, boost_on_cluster
from lautum.sources.summaries import more_rows, survey
from lautum.support.errors import InputError

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")
pytestmark = [pytest.mark.xdist_group("cluster"), pytest.mark.filterwarnings("error:Parameter")]

ROWS = 12_000
PARAMETERS = {"objective": "poisson", "num_leaves": 8, "num_threads": 1, "verbosity": -1}


def on_loopback(workers, **options):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        silence_logs=100,
        **options,
    )


@pytest.fixture(scope="module")
def client():
    with on_loopback(2) as workers, distributed.Client(workers, set_as_default=False) as client:
        yield client


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(survey, "SAMPLE_ROWS", 600)


def source(kind, rows=ROWS, seed=0):
    """Return a sorted table, what `summarize` needs beside it, and the true means."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"a": np.sort(rng.uniform(-2, 2, rows)), "b": rng.normal(size=rows)})
    table["ward"] = rng.choice(["north", "south", "east"], rows)
    raw = np.sin(2 * table["a"]) + np.where(table["ward"] == "south", 0.6, -0.3) * table["b"]
    raw = raw.to_numpy()
    if kind == "weighted":  # the light rows have another law
        light = rng.random(rows) < 0.3
        table = table.assign(y=50 * rng.normal(np.where(light, -raw, raw)), w=1 - 0.999 * light)
        return table, {"task": "regression", "sample_weight": "w"}, 50 * raw
    if kind == "count":
        years = rng.uniform(0.2, 3, rows)
        table = table.assign(y=rng.poisson(years * np.exp(raw)), years=years)
        return table, {"task": "count", "exposure": "years"}, np.exp(raw)
    if kind == "survival":
        event = rng.exponential(np.exp(-raw))
        end = rng.uniform(0.5, 3, rows)
        table = table.assign(y=1 * (event < end), time=np.minimum(event, end))
        return table, {"task": "survival", "time": "time", "horizon": 1}, -np.expm1(-np.exp(raw))
    if kind == "causes":  # with late entry
        rates = np.exp(np.outer(raw, [1, -0.5]))
        entry = rng.uniform(-0.3, 0.5, rows).clip(0)
        waits = rng.exponential(1 / rates)
        y = (waits.argmin(axis=1) + 1) * (waits.min(axis=1) < 1)
        table = table.assign(y=y, entry=entry, time=entry + waits.min(axis=1).clip(max=1))
        risks = rates[:, 0] / rates.sum(axis=1) * -np.expm1(-rates.sum(axis=1))
        return table, {"task": "survival", "time": "time", "entry": "entry", "horizon": 1}, risks
    chances = softmax(np.outer(raw, [-1, 0, 1]), axis=1)
    if kind == "binary":
        chances = np.column_stack([expit(2 - raw), expit(raw - 2)])
    y = (rng.random((rows, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    return table.assign(y=y), {"task": "classification"}, chances


def error_of(summary, kind):
    """Return the mean squared distance from the true means, with no target labels."""
    new, _, truth = source(kind, 3000, seed=1)
    X = new[["a", "b", "ward"]]
    model = {
        "weighted": lautum.TransferRegressor(),
        "count": lautum.TransferRegressor(loss="poisson"),
        "survival": lautum.TransferSurvival(horizon=1),
        "causes": lautum.TransferSurvival(horizon=1),
    }.get(kind, lautum.TransferClassifier())
    exposure = {"exposure": 1.0} if kind == "count" else {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lautum.LautumWarning)
        model.fit(X[::30], summaries=[summary], **exposure)
        found = model.predict_proba(X) if truth.ndim == 2 else model.predict(X, **exposure)
    return np.mean((found - truth) ** 2)


def leaves_of(text, field):
    return [np.array(line.split(), float) for line in re.findall(rf"(?m)^{field}=(.*)$", text)]


def rows_behind(summary):
    return {leaves_of(one.text, "leaf_count")[0].sum() for one in summary.content.boosted.trees}


@pytest.mark.parametrize("kind", ["weighted", "binary", "classes", "count", "survival", "causes"])
def test_trees_gain_from_every_row_here_and_on_a_cluster(kind, client, monkeypatch, capsys):
    table, beside, _ = source(kind)
    here = lautum.summarize(table, "y", trees=True, **beside)
    monkeypatch.setattr(more_rows, "MOST_NUMBERS", 0)
    few = lautum.summarize(table, "y", trees=True, **beside)
    with client.as_current():
        there = lautum.summarize(dd.from_pandas(table, npartitions=4), "y", trees=True, **beside)
    assert rows_behind(here) == rows_behind(there) == {ROWS}
    assert "[num_machines: 2]" in there.content.boosted.trees[0].text
    assert not capsys.readouterr().out
    assert max(error_of(here, kind), error_of(there, kind)) < 0.6 * error_of(few, kind)


def test_the_larger_sample_is_bounded_and_a_rare_class_keeps_its_share(monkeypatch):
    monkeypatch.setattr(more_rows, "MOST_NUMBERS", 11 * 4000)
    table, beside, _ = source("binary", 40_000)
    table["y"] *= np.random.default_rng(0).random(len(table)) < 0.04
    summary = lautum.summarize(table, "y", trees=True, **beside)
    (rows,) = rows_behind(summary)
    assert 4000 < rows < 4400
    X = table[["a", "b", "ward"]][::10]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lautum.LautumWarning)
        risks = lautum.TransferClassifier().fit(X, summaries=[summary]).predict_proba(X)[:, 1]
    assert risks.mean() == pytest.approx(table["y"].mean(), rel=0.15)


def test_a_cluster_tells_no_more_than_a_sample_does(client, tmp_path):
    table, beside, _ = source("count")
    table["flag"] = np.where(table.index % 7, 0.0, np.nan)
    table.loc[5000:5002, ["flag", "years", "y"]] = [17.0, 60.0, 400]  # in no sample, but telling
    with client.as_current():
        frame = dd.from_pandas(table, npartitions=3)
        summary = lautum.summarize(frame, "y", trees=True, **beside)
    for trees in summary.content.boosted.trees:
        fields = ("leaf_count", "leaf_value", "split_feature", "threshold")
        counts, values, columns, cuts = (np.hstack(leaves_of(trees.text, f)) for f in fields)
        assert not values[counts < 5].any()
        on_grid = cuts[columns < 2] / 0.005  # midway between hundredths, at the finest
        np.testing.assert_allclose(on_grid, on_grid.round(), atol=1e-6)
        flagged = np.array([[0.0, 0.0, 0.0, flag] for flag in (0.0, 17.0)])
        assert np.ptp(trees.features(flagged)) == 0
    summary.save(tmp_path / "summary")
    assert (
        lautum.load(tmp_path / "summary").content.boosted.rounds == summary.content.boosted.rounds
    )


def counts(rows=3000):
    rng = np.random.default_rng(0)
    inputs = np.column_stack([np.sort(rng.integers(40, size=rows)), rng.integers(5, size=rows)])
    start = rng.normal(0, 1.5, (rows, 1))
    labels = rng.poisson(np.exp(start[:, 0] + np.sin(inputs[:, 0] / 5) + (inputs[:, 1] == 2)))
    return TreeRows(1.0 * inputs, labels, start, rng.uniform(0.5, 2, rows))


def in_parts(rows, ends):
    parts = zip(*(np.split(values, ends) for values in rows), strict=True)
    return [dask.delayed(TreeRows(*part), traverse=False) for part in parts]


def assert_as_lightgbm_alone(text, rows):
    data = lightgbm.Dataset(
        rows.inputs,
        rows.labels,
        weight=rows.weight,
        init_score=rows.start[:, 0],
        categorical_feature=[1],
    )
    expected = lightgbm.train(PARAMETERS, data, 30).predict(rows.inputs, raw_score=True)
    booster = lightgbm.Booster(model_str=text)
    assert np.abs(booster.predict(rows.inputs, raw_score=True) - expected).mean() < 0.02
    leaves = booster.predict(rows.inputs, pred_leaf=True).T
    for stated, own in zip(leaves_of(text, "leaf_count"), leaves, strict=True):
        np.testing.assert_array_equal(stated, np.bincount(own, minlength=len(stated)))


@pytest.mark.parametrize("ends", [[], [0, 1500, 1500]], ids=["one part", "empty parts"])
def test_two_workers_grow_the_trees_of_one_process_and_count_their_leaves(client, ends):
    rows = counts()
    assert_as_lightgbm_alone(
        boost_on_cluster(client, in_parts(rows, ends), [1], PARAMETERS, 30), rows
    )


@pytest.mark.parametrize("workers", [1, 2])
def test_workers_that_are_threads_of_one_process_serve_too(workers):
    rows = counts()
    threads = on_loopback(workers, processes=False, protocol="tcp")
    with threads, distributed.Client(threads) as client:
        text = boost_on_cluster(client, in_parts(rows, [1000]), [1], PARAMETERS, 30)
    assert_as_lightgbm_alone(text, rows)


def test_too_few_rows_for_the_workers_and_lightgbms_own_errors(client):
    one, none, _ = in_parts(counts(), [1, 1])
    assert "Tree=0" in boost_on_cluster(client, [one], [], PARAMETERS | {"objective": "l2"}, 2)
    with pytest.raises(InputError, match="no row"):
        boost_on_cluster(client, [none], [], PARAMETERS, 2)
    with pytest.raises(lightgbm.basic.LightGBMError, match="objective"):
        boost_on_cluster(client, in_parts(counts(), []), [], PARAMETERS | {"objective": "no"}, 2)


def test_a_worker_may_die_while_rows_are_read_but_not_while_trees_grow(tmp_path):
    rows = counts()
    read, grown = tmp_path / "read", tmp_path / "grown"

    def die_once(mark):
        try:
            mark.touch(exist_ok=False)
        except FileExistsError:
            return
        os.kill(os.getpid(), signal.SIGKILL)

    def doomed_part():
        die_once(read)
        return rows

    def doomed_objective(labels, raw):
        die_once(grown)
        return raw - labels, np.ones(len(raw))

    with on_loopback(2) as workers, distributed.Client(workers) as client:
        text = boost_on_cluster(client, [dask.delayed(doomed_part)()], [1], PARAMETERS, 30)
        assert_as_lightgbm_alone(text, rows)
        client.wait_for_workers(2)
        doomed = PARAMETERS | {"objective": doomed_objective}
        with pytest.raises(InputError, match="died while the trees were being boosted"):
            boost_on_cluster(client, in_parts(rows, []), [1], doomed, 30)
    assert read.exists() and grown.exists()
