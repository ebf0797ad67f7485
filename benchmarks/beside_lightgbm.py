"""The time to fit, predict and load, over that of LightGBM with 300 trees in the same run.

    python benchmarks/beside_lightgbm.py --data DIR [DIR ...] [--first-stage NAME]

Each regression table gives its first target, with 80 rows and up to 4,000 source rows. Times are of
the CPU on one thread, but for two columns of wall time on two threads over that on one: Lautum's,
and that of two separate LightGBM fits, which is about the best that the machine can give.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
import suite
from lightgbm import LGBMRegressor
from sklearn.base import clone
from threadpoolctl import threadpool_limits

import lautum

BATCH = 20_000


def seconds(work, repeats=1, clock=time.process_time):
    """The median time of some calls."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return float(np.median(times))


def in_turns(first, second, clock=time.process_time, repeats=3):
    """The median ratio of two calls' times. Taking turns cancels a drift in the machine's speed."""
    ratios = [seconds(first, clock=clock) / seconds(second, clock=clock) for _ in range(repeats)]
    return float(np.median(ratios))


def children_time():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def new_process(code):
    return lambda: subprocess.run([sys.executable, "-c", code], check=True)


def ratios(draw, first_stage):
    ours = lautum.TransferRegressor(target_domain=draw.target, first_stage=first_stage, n_jobs=1)
    theirs = LGBMRegressor(n_estimators=300, learning_rate=0.05, n_jobs=1, verbose=-1)
    batch = draw.X_test.sample(BATCH, replace=True, random_state=0, ignore_index=True)
    words = draw.X.columns.difference(draw.X.select_dtypes(["number", "bool"]).columns)
    types = draw.X[words].astype("category").dtypes.to_dict()
    X, typed = draw.X.astype(types), batch.astype(types)

    def fit(threads=1):
        ours.set_params(n_jobs=threads).fit(draw.X, draw.y, sample_domain=draw.domain)

    def two_peers(threads):
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(lambda peer: peer.fit(X, draw.y), [clone(theirs), clone(theirs)]))

    found = {"fit": in_turns(fit, lambda: theirs.fit(X, draw.y))}
    for name, rows, repeats in (("batch", BATCH, 3), ("one row", 1, 51)):
        own, peers = batch[:rows], typed[:rows]
        found[name] = seconds(lambda own=own: ours.predict(own), repeats)
        found[name] /= seconds(lambda peers=peers: theirs.predict(peers), repeats)
    with tempfile.TemporaryDirectory() as folder:
        ours.save(own := f"{folder}/model.lautum")
        theirs.booster_.save_model(peers := f"{folder}/model.txt")
        found["load"] = in_turns(
            new_process(f"import lautum; lautum.load({own!r})"),
            new_process(f"import lightgbm; lightgbm.Booster(model_file={peers!r})"),
            children_time,
            repeats=5,
        )
    for name, work in (("two cores", fit), ("two peers", two_peers)):
        found[name] = in_turns(partial(work, 2), partial(work, 1), time.perf_counter)
    return found | {"LightGBM's seconds": seconds(lambda: theirs.fit(X, draw.y))}


def sites_growth(first_stage, few=10):
    """The time of `fit_sites` for ten times the sites, of 15 rows each, over its own."""

    def fit(sites):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(15 * sites, 4))
        y = X[:, 0] + rng.normal(size=len(X))
        estimator = lautum.TransferRegressor(first_stage=first_stage, n_jobs=1)
        lautum.fit_sites(estimator, X, y, sample_domain=np.arange(len(X)) % sites)

    return seconds(lambda: fit(10 * few)) / seconds(lambda: fit(few))


def first_draws(folders):
    for folder in folders:
        every = suite.draws(folder, repeats=1, sizes=(80,))
        firsts = (next(draws) for _, draws in groupby(every, lambda draw: draw.dataset))
        yield from (draw for draw in firsts if draw.task == "regression")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, nargs="+", required=True)
    parser.add_argument("--first-stage", default="auto")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    draws = list(first_draws(given.data))
    with threadpool_limits(1, "blas"):
        warm = draws[0]  # imports are not what is timed
        lautum.TransferRegressor(target_domain=warm.target).fit(
            warm.X[-400:], warm.y[-400:], sample_domain=warm.domain[-400:]
        )
        table = pd.DataFrame({one.dataset: ratios(one, given.first_stage) for one in draws}).T
        table.loc["geometric mean"] = np.exp(np.log(table).mean())
        print(table.round(2).to_string(na_rep=""))
        print(f"fit_sites, for ten times the sites: {sites_growth(given.first_stage):.1f}")
