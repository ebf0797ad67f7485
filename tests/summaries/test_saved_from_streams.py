"""`summarize` with `domain`: saved sources from a frame, from files, and on a cluster."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree
from scipy.special import softmax
from typer.testing import CliRunner

import lautum
from lautum import tuning
from lautum.api import streams
from lautum.api.from_files import capacity
from lautum.cli import app
from lautum.sources import members, source_models
from lautum.sources.members import growing_trees
from lautum.sources.members.growing_trees import GrowingTreesMember
from lautum.sources.summaries import every_row, sample_coding

distributed = pytest.importorskip("distributed")
dd = pytest.importorskip("dask.dataframe")
pytestmark = pytest.mark.xdist_group("cluster")

FEATURES = ["dose", "b", "c", "day", "product"]
ROWS = 24_000


def simulated(rows, seed=0, sites=range(6), kind="regression"):
    """Return the table, the options for its task, and each row's true raw prediction.

    A higher dose lowers the label within a site, but sites with higher doses lie higher.
    """
    rng = np.random.default_rng(seed)
    site = np.sort(rng.choice(sites, rows))
    product = rng.integers(300, size=rows)
    table = pd.DataFrame(rng.normal(size=(rows, 3)).round(2), columns=FEATURES[:3])
    table["dose"] += site / 2
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(700, size=rows), "D")
    table["product"] = np.char.add("P", product.astype(str))
    table["site"] = np.char.add("s", site.astype(str))
    raw = site - table["dose"] + 2 * np.sign(np.sin(3 * table["b"]) * table["c"])
    raw += (table["day"].dt.day_of_week > 4) + np.random.default_rng(0).normal(0, 0.7, 300)[product]
    raw = raw.to_numpy() - 1.5
    options = {"task": kind}
    if kind == "regression":
        table["y"] = rng.normal(raw, 0.7)
    elif kind == "count":
        table["years"] = rng.uniform(0.2, 3, rows)
        table["y"] = rng.poisson(table["years"] * np.exp(raw / 3))
        options["exposure"] = "years"
    elif kind == "causes":
        waits = rng.exponential(np.exp(np.outer(raw, [-0.5, 0.2])))
        table["entry"] = rng.uniform(0, 0.3, rows)
        table["time"] = table["entry"] + waits.min(axis=1).clip(max=1)
        table["y"] = np.where(waits.min(axis=1) < 1, np.array(["a", "b"])[waits.argmin(1)], "none")
        options = {"task": "survival", "time": "time", "entry": "entry", "horizon": 1}
        options["censored"] = "none"
    elif kind == "survival":
        event = rng.exponential(np.exp(-raw / 2))
        table["time"] = np.minimum(event, rng.uniform(0.5, 3, rows))
        table["y"] = 1 * (event == table["time"])
        options |= {"time": "time", "horizon": 1}
    else:
        classes = np.array(["no", "yes"] if kind == "binary" else [2, 9, 10])
        chances = softmax(np.outer(raw, np.linspace(-0.5, 0.5, len(classes))), axis=1)
        table["y"] = classes[(rng.random((rows, 1)) > chances.cumsum(axis=1)).sum(axis=1)]
        options["task"] = "classification"
    return table, options, raw


def summarized(source, **options):
    """Return the saved sources, and the text of the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        sources = lautum.summarize(source, "y", **{"task": "regression"} | options)
    return sources, " ".join(str(one.message) for one in caught)


def loss_of(sources):
    mine = simulated(60, 1, [3])[0]
    new = simulated(4000, 2, [3])[0]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lautum.LautumWarning)
        model = lautum.TransferRegressor().fit(mine[FEATURES], mine["y"], summaries=[sources])
        return np.mean((model.predict(new[FEATURES]) - new["y"]) ** 2)


def agreement(sources, kind, table, raw):
    """Return the correlation of one site's predictions with the truth, with no target label."""
    X = table.loc[table["site"] == "s3", FEATURES].assign(b=lambda X: X["b"] + 0.003)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lautum.LautumWarning)
        if kind == "count":
            model = lautum.TransferRegressor(loss="poisson").fit(
                X, summaries=[sources], exposure=1.0
            )
            found = model.predict(X, exposure=1.0)
        elif kind in ("survival", "causes"):
            found = lautum.TransferSurvival(horizon=1).fit(X, summaries=[sources]).predict(X)
        else:
            found = lautum.TransferClassifier().fit(X, summaries=[sources]).predict_proba(X)[:, -1]
    return np.corrcoef(found, raw[X.index])[0, 1]


def large_trees(sources):
    blend = sources.parts[0].source_models.blend
    return next(one for one in blend.members if isinstance(one, GrowingTreesMember))


def rows_behind(sources):
    counts = re.search(r"(?m)^leaf_count=(.*)$", large_trees(sources).trees.trees.text)[1]
    return sum(map(int, counts.split()))


def written(table, folder):
    folder.mkdir()
    table[:0].to_csv(folder / "0.csv", index=False)
    table[: len(table) // 3].to_csv(folder / "1.csv", index=False)
    table[len(table) // 3 :].to_parquet(folder / "2.parquet", row_group_size=4000, index=False)
    return folder


@pytest.fixture(scope="module")
def client():
    loopback = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", silence_logs=100, **loopback
        ) as workers,
        distributed.Client(workers, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def little_memory(monkeypatch):
    """Let few rows fit, keep the large trees whatever they earn, and spare the slow parts."""
    monkeypatch.setattr(capacity, "surely_fit", lambda *_: False)
    monkeypatch.setattr(capacity, "rows_that_fit", lambda *_: 6600)
    monkeypatch.setattr(source_models, "_stacked", lambda kinds, usual, *_: (usual, None))
    monkeypatch.setattr(source_models, "fit_source_residuals", lambda *_: None)
    monkeypatch.setattr(source_models, "_held_out_metrics", lambda *_: None)
    kinds = [kind for kind in members.KINDS if kind.is_base or kind is GrowingTreesMember]
    monkeypatch.setattr(members, "KINDS", kinds)
    monkeypatch.setattr(tuning, "MOST_GROWING_ROUNDS", 40)
    monkeypatch.setattr(growing_trees, "_FEWEST_ROWS", 1000)


@pytest.fixture
def boosted(monkeypatch):
    """Return a list that gets the rows of each boosting on the cluster."""
    found = []
    boost = every_row.boost_on_cluster

    def recorded(client, parts, *rest):
        each = zip(*client.gather(client.compute(parts)), strict=True)
        found.append(every_row.TreeRows(*map(np.concatenate, each)))
        return boost(client, parts, *rest)

    monkeypatch.setattr(every_row, "boost_on_cluster", recorded)
    return found


@pytest.fixture
def codings(monkeypatch):
    """Return a list that gets each sample, with the coding that was worked out from it."""
    found = []

    def recorded(sample, name_position):
        found.append((sample, sample_coding.sample_coding(sample, name_position)))
        return found[-1][1]

    monkeypatch.setattr(every_row, "sample_coding", recorded)
    return found


def test_a_frame_a_path_and_a_dask_frame_teach_what_the_rows_do(tmp_path):
    table = simulated(2000)[0]
    both = pd.concat([table, simulated(60, 1, [3])[0].assign(site="mine")], ignore_index=True)
    model = lautum.TransferRegressor(target_domain="mine")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lautum.LautumWarning)
        best = loss_of(model.fit(both[FEATURES], both["y"], sample_domain=both["site"]).sources_)
    for source in (table, written(table, tmp_path / "rows"), dd.from_pandas(table, npartitions=3)):
        sources, _ = summarized(source, domain="site")
        assert isinstance(sources, lautum.LearnedSources)
        assert sources.parts[0].source_names == tuple(f"s{i}" for i in range(6))
        assert loss_of(sources) < 1.02 * best


@pytest.mark.usefixtures("little_memory")
def test_the_large_trees_see_every_row_and_beat_the_sample(client, tmp_path, monkeypatch):
    monkeypatch.setattr(capacity, "rows_that_fit", lambda *_: 2500)
    monkeypatch.setattr(tuning, "MOST_GROWING_ROUNDS", 120)
    frame = dd.from_pandas(simulated(ROWS)[0], npartitions=4)
    alone, said = summarized(frame, domain="site")
    assert "Used a random sample of 2," in said
    with client.as_current():
        every, said = summarized(frame, domain="site")
    assert "boosted the large trees on 24,000 rows" in said
    assert rows_behind(every) == ROWS
    assert "[num_machines: 2]" in large_trees(every).trees.trees.text
    weights = (one.parts[0].source_models.blend.weights for one in (alone, every))
    np.testing.assert_array_equal(*weights)
    loss = loss_of(every)
    assert loss < 0.95 * loss_of(alone)
    every.save(tmp_path / "every.lautum")
    assert loss_of(lautum.load(tmp_path / "every.lautum")) == pytest.approx(loss)


@pytest.mark.usefixtures("little_memory")
@pytest.mark.parametrize("kind", ["binary", "classes", "count", "survival", "causes"])
def test_every_task_is_boosted_on_every_row(kind, client, tmp_path, monkeypatch):
    if kind == "classes":  # a round moves each of three classes less
        monkeypatch.setattr(tuning, "MOST_GROWING_ROUNDS", 120)
    table, options, raw = simulated(2 * ROWS if kind == "classes" else ROWS // 2, kind=kind)
    with client.as_current():
        sources, said = summarized(written(table, tmp_path / "rows"), domain="site", **options)
    assert rows_behind(sources) == len(table)
    assert "only the sampled rows" not in said
    sources.save(tmp_path / "sources.lautum")
    floor = 0.75
    if kind in ("classes", "causes"):  # which the sample teaches least of
        alone, _ = summarized(tmp_path / "rows", domain="site", **options)
        floor = agreement(alone, kind, table, raw)
    assert agreement(lautum.load(tmp_path / "sources.lautum"), kind, table, raw) > floor


@pytest.mark.usefixtures("little_memory")
def test_the_other_rows_are_screened_as_the_sample_was(client, boosted):
    table = simulated(ROWS // 2)[0].assign(w=lambda rows: np.where(rows["c"] > 0, 30.0, 10.0))
    table.loc[::40, "b"] = -999
    table.loc[1::40, "y"] = -999
    table.loc[2::40, "y"] = np.nan
    table.loc[3::40, "w"] = 0
    table.loc[table["site"] == "s0", "dose"] *= 1000
    table["day"] = table["day"].astype(str)
    with client.as_current():
        _, said = summarized(dd.from_pandas(table, npartitions=3), domain="site", sample_weight="w")
    assert "Of 's0', the large trees saw only the sampled rows" in said, said
    (rows,) = boosted
    used = table[(table["y"] > -999) & (table["w"] > 0)]
    others = np.count_nonzero(used["site"] != "s0")
    assert others + 800 < len(rows.labels) < others + 1300
    assert np.nanmin(rows.inputs) > -50
    assert np.nanmax(np.delete(rows.inputs, 2, axis=1)) < 400  # column 2 is the day
    assert np.abs(rows.labels).max() < 6
    np.testing.assert_allclose(np.percentile(rows.weight, [10, 90]), [0.5, 1.5], rtol=0.1)


@pytest.mark.usefixtures("little_memory")
def test_workers_know_a_files_sampled_rows(client, tmp_path, monkeypatch, boosted, codings):
    monkeypatch.setattr(streams, "_ROWS_OF_A_TASK", 4000)
    table = simulated(ROWS // 2, sites=[3])[0].drop(columns="site")
    with client.as_current():
        summarized(written(table, tmp_path / "rows"), saved_sources=True)
    ((_, coded),) = codings
    assert coded.coding.fold_rule.of_row.nunique() == 5
    theirs = KDTree(np.nan_to_num(boosted[0].inputs[:, :-1], nan=-1))
    assert theirs.query(np.nan_to_num(coded.rows.inputs, nan=-1))[0].max() < 1e-4


@pytest.mark.usefixtures("little_memory")
def test_no_encoding_of_one_site_comes_from_a_row_or_its_group(client, codings):
    table = simulated(ROWS // 2, sites=[3])[0].drop(columns="site")
    table["visitor"] = np.arange(len(table)) // 4
    with client.as_current():
        frame = dd.from_pandas(table, npartitions=3)
        sources, _ = summarized(frame, saved_sources=True, groups="visitor", name="ours")
    assert sources.parts[0].source_names == ("ours",)
    assert rows_behind(sources) == len(table)
    ((sample, coded),) = codings
    labels = sample.chunk.labels.with_columns(groups=table["visitor"])
    every = type(sample.chunk)(table, labels, None, None, table.index.to_numpy(), None, 0)
    folds = pd.Series(coded.coding.fold_rule.folds(every, np.zeros(len(table), int), 5))
    fitted = sample.cross_fits.fold
    np.testing.assert_array_equal(folds[sample.positions[fitted.index]], fitted)
    seen = table["visitor"].isin(table["visitor"][sample.positions])
    assert (folds[seen].groupby(table["visitor"]).nunique() == 1).all()


@pytest.mark.usefixtures("little_memory")
def test_the_command_reads_words_and_truths_on_a_scheduler(client, tmp_path):
    table = simulated(ROWS // 2)[0]
    words = np.random.default_rng(0).choice(list("abcdefghijkl"), (len(table), 4))
    table["note"] = [" ".join(3 * word for word in some) for some in words]
    table["urgent"] = table["c"] > 1
    table["y"] += (words == "a").any(axis=1)
    table.to_csv(tmp_path / "rows.csv", index=False)
    output = tmp_path / "rows.lautum"
    command = f"summarize {tmp_path / 'rows.csv'} --label y --domain site --text note"
    command += f" --output {output} --scheduler {client.scheduler.address}"
    result = CliRunner().invoke(app, command)
    assert "large trees on 12,000 rows" in " ".join(result.output.split()), result.output
    assert "note (words effect)" in [one.name for one in lautum.load(output).parts[0].columns]


def test_an_array_takes_its_sites_as_values():
    table = simulated(200)[0]
    X = table[FEATURES[:3]].to_numpy()
    y = table["y"].to_numpy()
    sources = lautum.summarize(X, y, task="regression", domain=table["site"].tolist())
    assert len(sources.parts[0].source_names) == 6
    assert not sources.parts[0].named


def test_the_owner_of_a_summary_is_told_of_saved_sources():
    table = simulated(200)[0]
    assert "the calendar or the words of 'day'" in summarized(table)[1]
    assert "calendar" not in summarized(table.drop(columns="day"))[1]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (200, {"groups": "product"}, "A summary has no groups"),
        (200, {"domain": "site", "name": "ours"}, "names the sources"),
        (200, {"domain": "ward"}, "'ward'"),
        (200, {"domain": [None] + 199 * ["a"]}, "no domain, the first being row 0"),
        (12, {"domain": "site"}, "allow_small"),
        (0, {"domain": "site"}, "no labelled row"),
    ],
)
def test_what_makes_no_sense_is_refused(rows, options, message):
    with pytest.raises(ValueError, match=message):
        summarized(simulated(rows)[0], **options)
