"""Time, memory and loss with large sources: summarized, alone and on a cluster, or sampled.

    python benchmarks/large_sources.py [--rows 5000000] [--folder DIR] [--only PART]

It writes files of ROWS and ROWS / 10 rows of 50 columns (2.2 GB in all) in a temporary folder
under DIR, and one of 20 sites and 8 columns. Each measure runs in a process of its own. The cluster
is started here, on loopback.
"""

import argparse
import json
import os
import pickle
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

COLUMNS = 50
GROUP_ROWS = 125_000
SITE_ROWS = 1_300_000
SAMPLED_ROWS = 400_000


def table(rows, seed):
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, COLUMNS))
    X += 0.5 * rng.standard_normal((rows, 1))  # so that the columns are correlated
    raw = X @ np.random.default_rng(0).normal(0, 0.25, COLUMNS) - 0.5
    frame = pd.DataFrame(X, columns=[f"c{i}" for i in range(COLUMNS)])
    return frame.assign(y=(rng.logistic(size=rows) < raw).astype(int))


def write(path, rows):
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.Table.from_pandas(table(1, 0)).schema.remove_metadata()
    with pq.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for start in range(0, int(rows), GROUP_ROWS):
            group = table(min(GROUP_ROWS, int(rows) - start), start + 1)
            writer.write_table(pa.Table.from_pandas(group, schema))
    return {}


def timed(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def ours(path):
    from lautum import summarize

    seconds, summary = timed(lambda: summarize(path, "y", task="classification"))
    summary.save(f"{path}.lautum")
    return {"seconds": seconds}


def peer(path):
    import pandas as pd
    from sklearn.linear_model import LogisticRegression

    def load_and_fit():
        X = pd.read_parquet(path)
        y = X.pop("y")
        return LogisticRegression(solver="newton-cholesky").fit(X, y)

    return {"seconds": timed(load_and_fit)[0]}


def fits(*paths):
    """The quickest of five fits from each summary, taken by turns."""
    import lautum

    X = table(200, seed=10**9)
    y = X.pop("y")
    summaries = [lautum.load(f"{path}.lautum") for path in paths]
    model = lautum.TransferClassifier()
    rounds = [
        [timed(lambda one=one: model.fit(X, y, summaries=[one]))[0] for one in summaries]
        for _ in range(5)
    ]
    return {"seconds": list(map(min, zip(*rounds, strict=True)))}


def on_cluster(path, warm_up):
    """Seconds with one worker and with two, and the pickled bytes of each pass."""
    from distributed import Client, LocalCluster

    from lautum.api.streams import summarize_stream
    from lautum.files.options import Selection
    from lautum.files.streaming import TableStream
    from lautum.sources.summaries import cluster
    from lautum.sources.summaries.reduction import Request

    passes = {}
    run = cluster.Apart.run

    def weighed(self, title, work):
        results = list(run(self, title, work))
        sent = len(pickle.dumps((work, self.parts)))
        passes[title] = {"out": sent, "back": sum(len(pickle.dumps(one)) for one in results)}
        return iter(results)

    def summarize(file, client):
        stream = TableStream(file, selection=Selection(categories=["y"]))
        request = Request(task="classification", name=None, trees=False, allow_small=False)
        return summarize_stream(
            stream, {"label": "y"}, None, None, request, show=False, client=client
        )

    cluster.Apart.run = weighed
    seconds = []
    loopback = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", **loopback) as workers,
        Client(workers) as client,
    ):
        for count in (1, 2):
            workers.scale(count)
            client.wait_for_workers(count)
            client.run(exec, "import lautum.sources.summaries.reduction")
            summarize(warm_up, client)
            seconds.append(timed(lambda: summarize(path, client))[0])
    return {"seconds": seconds, "passes": passes}


def sites(site, seed):
    """A higher dose lowers the label within a site, but sites with higher doses lie higher."""
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(len(site), 6)), columns=["dose", *"bcdef"])
    X["dose"] += site / 2
    y = 1.2 * site - X["dose"] + np.sin(2 * X["b"]) + X["c"] * X["d"]
    return X.assign(y=rng.normal(y, 0.5)).round(2).assign(site=np.char.add("s", site.astype(str)))


def write_sites(folder, rows):
    import numpy as np

    sites(np.arange(int(rows)) * 20 // int(rows), 0).to_csv(f"{folder}/sites.csv", index=False)
    sites(np.full(20, 10), 1).assign(site="mine").to_csv(f"{folder}/mine.csv", index=False)
    return {}


def from_rows(folder, memory):
    """What `lautum fit` does with so many bytes to use, and 16 targets' mean test loss."""
    import numpy as np

    import lautum
    from lautum.api.base import fit_quietly
    from lautum.api.from_files import capacity
    from lautum.api.from_files.fitting import read_files
    from lautum.api.from_files.roles import Roles
    from lautum.files.options import ReadOptions

    capacity.usable_memory = lambda: int(memory)
    roles = Roles(labels={"label": "y"}, domain="site")
    start = time.perf_counter()
    files = Path(folder, "mine.csv"), [Path(folder, "sites.csv")]
    model, given = read_files(*files, ReadOptions(), roles, {})
    fit_quietly(model, given)
    seconds = time.perf_counter() - start
    losses = []
    for site in range(2, 18):  # one target's loss is mostly the luck of its 20 rows
        mine, new = (sites(np.full(rows, site), site + rows) for rows in (20, 4000))
        X = mine.drop(columns=["y", "site"])
        fitted = lautum.TransferRegressor().fit(X, mine["y"], summaries=model.sources_)
        losses.append(np.mean((fitted.predict(new[X.columns]) - new["y"]) ** 2))
    return {"seconds": seconds, "rows": len(given.X) - 20, "loss": float(np.mean(losses))}


def with_trees(folder, numbers):
    """A summary whose trees' sample holds so many numbers, and the test loss of a fit from it."""
    import numpy as np
    import pandas as pd

    import lautum
    from lautum.sources.summaries import more_rows

    more_rows.MOST_NUMBERS = int(numbers)
    path = Path(folder, "sites.csv")
    seconds, summary = timed(lambda: lautum.summarize(path, "y", task="regression", trees=True))
    mine = pd.read_csv(Path(folder, "mine.csv")).assign(site="s10")
    model = lautum.TransferRegressor().fit(mine.drop(columns="y"), mine["y"], summaries=[summary])
    new = sites(np.full(20_000, 10), 2)
    loss = np.mean((model.predict(new.drop(columns="y")) - new["y"]) ** 2)
    return {"seconds": seconds, "loss": float(loss)}


def apart(job, *arguments):
    """Run one of the functions above in a new process, and add its peak of memory."""
    command = [sys.executable, __file__, "--job", job.__name__, *map(str, arguments)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def sampled(folder):
    """Print the loss from a source that is sampled, over that from all its rows in memory."""
    apart(write_sites, folder, SAMPLED_ROWS)
    found = {memory: apart(from_rows, folder, memory) for memory in (2**32, 2**28, 2**27)}
    for memory, one in found.items():
        print(
            f"fit with {memory / 2**20:5,.0f} MiB to use: {one['rows']:>9,} rows "
            f"{one['seconds']:5.1f} s {one['peak']:6,.0f} MB, loss {one['loss']:.4f}, "
            f"{one['loss'] / found[2**32]['loss']:.3f} of that from all rows"
        )


def trees(folder):
    """Print what a summary's trees gain from their larger sample."""
    from lautum.sources.summaries.more_rows import MOST_NUMBERS

    apart(write_sites, folder, SITE_ROWS)
    for name, numbers in (("the first sample", 0), ("the larger sample", MOST_NUMBERS)):
        one = apart(with_trees, folder, numbers)
        print(
            f"summarize with trees on {name}: {one['seconds']:.1f} s {one['peak']:,.0f} MB, "
            f"loss {one['loss']:.4f} (noise 0.25)"
        )


def summaries(folder, rows):
    """Print the time and memory of summarizing."""
    sizes = (rows // 10, rows)
    small, large = paths = [Path(folder, f"{rows}.parquet") for rows in sizes]
    for path, rows in zip(paths, sizes, strict=True):
        apart(write, path, rows)
    os.sync()  # or the disk's work would be timed with the first reader's
    few = apart(ours, small)
    many = apart(ours, large)
    other = apart(peer, large)
    for name, rows, found in zip(
        ("summarize", "summarize", "load and newton-cholesky"),
        (*sizes, sizes[1]),
        (few, many, other),
        strict=True,
    ):
        print(f"{name:25} {rows:>10,} rows {found['seconds']:6.1f} s {found['peak']:7,.0f} MB")
    print(f"Ten times the rows: {many['seconds'] / few['seconds']:.1f} times the time, ", end="")
    print(f"{many['peak'] / few['peak']:.2f} times the memory")
    print(f"Time over the peer's: {many['seconds'] / other['seconds']:.2f}")
    for path, seconds in zip(paths, apart(fits, *paths)["seconds"], strict=True):
        size = Path(f"{path}.lautum").stat().st_size
        print(f"Fit from the summary of {int(path.stem):,} rows ({size:,} bytes): {seconds:.2f} s")
    found = apart(on_cluster, large, small)
    one, two = found["seconds"]
    print(f"One worker {one:.1f} s, two workers {two:.1f} s: {one / two:.2f} times as fast")
    for title, sent in found["passes"].items():
        print(f"  {title}: {sent['out']:,} bytes to the workers, {sent['back']:,} back")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--only", choices=("sampled", "trees", "summaries"))
    parser.add_argument("--job", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job:
        result = globals()[options.job[0]](*options.job[1:])
        unit = 1 if sys.platform == "darwin" else 1024
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
        print(json.dumps({**result, "peak": peak}))
        return

    parts = {"sampled": sampled, "trees": trees, "summaries": partial(summaries, rows=options.rows)}
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        for name in [options.only] if options.only else parts:
            parts[name](folder)


if __name__ == "__main__":
    main()
