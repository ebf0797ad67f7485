"""The same summary from a scheduler and two worker processes, started here on loopback."""

import os
import signal
import time

import pytest
from typer.testing import CliRunner

import lautum
from lautum.api import streams as entry
from lautum.cli import app
from lautum.sources import futures
from lautum.sources.summaries import cluster, survey

distributed = pytest.importorskip("distributed")
dd = pytest.importorskip("dask.dataframe")
pytestmark = pytest.mark.xdist_group("cluster")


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
    with on_loopback(2, processes=True) as workers, distributed.Client(workers) as client:
        yield client


@pytest.fixture
def table(site, monkeypatch):
    monkeypatch.setattr(survey, "SAMPLE_ROWS", 1000)
    X, y = site(4000, "classification")
    return X.assign(y=y).sort_values(["y", "ward"], ignore_index=True)


def command(*words, code=0):
    arguments = ["summarize", *map(str, words), "--label", "y", "--task", "classification"]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def test_a_dask_frame_needs_no_cluster(table, assert_same_summary):
    frame = dd.from_pandas(table.assign(years=2.0), npartitions=3)
    summary = lautum.summarize(
        frame[["age", "ward"]], frame["y"], task="count", exposure=frame.years
    )
    expected = lautum.summarize(table[["age", "ward"]], table["y"], task="count", exposure=2.0)
    assert_same_summary(summary, expected)
    with pytest.raises(ValueError, match="same partitions"):
        lautum.summarize(frame[["age"]], table["y"], task="count")


def test_the_command_gives_the_single_process_summary(
    client, table, assert_same_summary, tmp_path, monkeypatch
):
    monkeypatch.setattr(entry, "_ROWS_OF_A_TASK", 1000)
    monkeypatch.chdir(tmp_path)  # the workers are elsewhere
    os.mkdir("rows")  # noqa: PTH102
    table[:3000].to_parquet("rows/a.parquet", row_group_size=400)
    table[3000:].to_csv("rows/b.csv", index=False)
    address = ("--scheduler", client.scheduler.address)
    command("rows", "--output", "here")
    command("rows", "--output", "there", *address)
    assert_same_summary(lautum.load("there"), lautum.load("here"))

    command("rows", "--output", "trees", "--trees", *address)
    assert len(lautum.load("trees").content.boosted.trees) == 2

    (tmp_path / "rows/c.csv").write_text("age,dose,ward,y\nold,1,north,0\n")
    assert "c.csv, line 2" in command("rows", "--output", "bad", *address, code=2)


def test_a_dask_frame_gives_it_too_and_again_when_a_worker_is_killed(
    client, table, assert_same_summary, tmp_path
):
    expected = lautum.summarize(table, "y", task="classification")
    visits = tmp_path / "visits"
    frame = dd.from_pandas(table, npartitions=6)
    assert_same_summary(lautum.summarize(frame, "y", task="classification"), expected)

    def dies_in_the_last_pass(partition):
        if partition.index[0] == 0:
            with visits.open("a") as file:
                print(os.getpid(), file=file)
            if len(visits.read_text().split()) == 4:
                os.kill(os.getpid(), signal.SIGKILL)
        return partition

    doomed = frame.map_partitions(dies_in_the_last_pass, meta=frame._meta)
    assert_same_summary(lautum.summarize(doomed, "y", task="classification"), expected)
    processes = list(map(int, visits.read_text().split()))
    assert os.getpid() not in processes and processes[3] not in processes[4:] and processes[4:]


def test_a_scheduler_with_no_worker_and_then_stopped_is_a_clear_error(table, tmp_path, monkeypatch):
    monkeypatch.setattr(futures, "WORKER_SECONDS", 0.5)
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1.0)
    table.to_parquet(tmp_path / "rows.parquet")
    words = (tmp_path / "rows.parquet", "--output", tmp_path / "out", "--scheduler")
    with on_loopback(0) as idle:
        address = idle.scheduler_address
        assert "no worker" in command(*words, address, code=2)
    start = time.monotonic()
    output = command(*words, address, code=2)
    assert f"No Dask scheduler answers at '{address}'" in output and "Traceback" not in output
    assert time.monotonic() - start < 20 and not (tmp_path / "out").exists()
