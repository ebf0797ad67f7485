"""Tables as users have them: loss, time and memory, beside LightGBM, skrub and CatBoost.

    python benchmarks/raw_tables.py [--data DIR] [--quick] [TABLE ...]
    python benchmarks/raw_tables.py --growth

The tables are those that `raw_data.py` builds, unless DIR has a CSV file for each and `suite.json`,
as `suite.py` describes. LightGBM and CatBoost are told which columns are dates, texts and
categories. Each fit has a fresh process and two threads.
"""

import argparse
import json
import multiprocessing
import resource
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import suite
from accuracy import RESULTS
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from lautum import TransferClassifier, TransferRegressor

THREADS = 2
GROWTH = {"rows": (20_000, 200_000), "levels": (800, 8000), "words": (10, 100)}


def lautum(draw, _):
    binary = draw.task == "binary"
    kind = TransferClassifier if binary else TransferRegressor
    model = kind(target_domain=draw.target, n_jobs=THREADS)
    start = time.perf_counter()
    model.fit(draw.X, draw.y, sample_domain=draw.domain)
    seconds = time.perf_counter() - start
    predicted = model.predict_proba(draw.X_test) if binary else model.predict(draw.X_test)
    loss = suite.loss(draw, predicted)
    expected = model.assessment_.metrics["brier" if binary else "squared_error"]
    # The suite's Brier score is summed over both classes.
    holds = expected.low <= loss / (2 if binary else 1) <= expected.high
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder) / "model")
        size = (Path(folder) / "model").stat().st_size / 1e6
    return {"loss": loss, "seconds": seconds, "holds": holds, "file MB": size}


def lightgbm(draw, entry):
    import lightgbm

    start = time.perf_counter()
    X, new = _for_trees(draw, entry)
    for frame in (X, new):
        for name in entry["text"]:
            frame[name] = frame[name].str.len()
    held = np.random.RandomState(0).permutation(len(X)) < min(0.15 * len(X), 10_000)
    kind = lightgbm.LGBMClassifier if draw.task == "binary" else lightgbm.LGBMRegressor
    model = kind(n_estimators=1000, num_leaves=63, n_jobs=THREADS, verbose=-1)
    stop = lightgbm.early_stopping(30, verbose=False)
    model.fit(X[~held], draw.y[~held], eval_X=X[held], eval_y=draw.y[held], callbacks=[stop])
    return _scored(draw, model, new, start)


def catboost(draw, entry):
    import catboost

    start = time.perf_counter()
    X, new = _for_trees(draw, entry)
    options = {"cat_features": list(X.select_dtypes("category"))}
    if draw.task == "binary" and entry["text"]:
        options |= {
            "text_features": entry["text"],
            "feature_calcers": ["BoW:top_tokens_count=500", "NaiveBayes"],
        }
    else:
        for frame in (X, new):
            for name in entry["text"]:
                frame[name] = frame[name].str.len()
    kind = catboost.CatBoostClassifier if draw.task == "binary" else catboost.CatBoostRegressor
    model = kind(400, 0.15, 6, thread_count=THREADS, allow_writing_files=False, **options)
    return _scored(draw, model.fit(X, draw.y, verbose=0), new, start)


def skrub(draw, entry):
    from skrub import tabular_pipeline

    start = time.perf_counter()
    X = draw.X.assign(site=draw.domain, is_target=1 * (draw.domain == draw.target))
    new = draw.X_test.assign(site=draw.target, is_target=1)
    X, new = (one.astype(dict.fromkeys(entry["categorical"], "str")) for one in (X, new))
    binary = draw.task == "binary"
    kind = HistGradientBoostingClassifier if binary else HistGradientBoostingRegressor
    trees = kind(max_iter=300, early_stopping=True, random_state=0)
    with threadpool_limits(THREADS):
        return _scored(draw, tabular_pipeline(trees).fit(X, draw.y), new, start)


def _for_trees(draw, entry):
    """Return the training and the test rows, with the site, and each date as its calendar."""
    X = pd.concat([draw.X, draw.X_test], ignore_index=True)
    X["site"] = np.r_[draw.domain, [draw.target] * len(draw.X_test)]
    X["is_target"] = 1 * (X["site"] == draw.target)
    for name in entry["dates"]:
        dates = pd.to_datetime(X.pop(name))
        X[f"{name} days"] = (dates - pd.Timestamp(0)) / pd.Timedelta(days=1)
        for part in ("hour", "day_of_week", "day_of_year"):
            X[f"{name} {part}"] = getattr(dates.dt, part)
    for name in [*entry["categorical"], "site"]:
        X[name] = X[name].astype(object).fillna("").astype(str).astype("category")
    X[entry["text"]] = X[entry["text"]].fillna("")
    return X[: len(draw.X)].copy(), X[len(draw.X) :].copy()


def _scored(draw, model, new, start):
    seconds = time.perf_counter() - start
    predicted = model.predict_proba(new) if draw.task == "binary" else model.predict(new)
    return {"loss": suite.loss(draw, predicted), "seconds": seconds}


def simulated(rows=40_000, levels=800, words=10):
    """Return the seconds of a fit to a time, an identifier and a text of so many words."""
    rng = np.random.default_rng(0)
    level = rng.integers(levels, size=rows)
    hours = rng.integers(17_000, size=rows)
    texts = rng.zipf(1.2, (rows, words)) % (500 * words)
    X = pd.DataFrame(
        {
            "when": pd.Timestamp("2020-01-01") + pd.to_timedelta(hours, "h"),
            "item": [f"item {k}" for k in level],
            "note": [" ".join(f"w{k}" for k in text) for text in texts.tolist()],
        }
    )
    y = np.sin(hours * np.pi / 12) + rng.normal(size=levels)[level] + (texts == 3).any(axis=1)
    site = np.where(np.arange(rows) < 80, 0, 1 + np.arange(rows) % 8)
    start = time.perf_counter()
    model = TransferRegressor(target_domain=0, n_jobs=THREADS)
    model.fit(X, y + rng.normal(size=rows), sample_domain=site)
    return {"seconds": time.perf_counter() - start}


def _with_peak(function, *arguments, **options):
    warnings.simplefilter("ignore")
    found = function(*arguments, **options)
    return found | {"peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}


def measured(function, *arguments, **options):
    # A spawned process would start with this one's peak of memory.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_with_peak, function, *arguments, **options).result()


PEERS = (lightgbm, skrub, catboost)


def compare(folder, only, quick):
    entries = {one["name"]: one for one in json.loads((folder / "suite.json").read_text())}
    records = []
    for draw in suite.raw_draws(folder, only):
        if quick and draw.target != entries[draw.dataset]["targets"][0]:
            continue
        for method in (lautum, *PEERS):
            found = measured(method, draw, entries[draw.dataset])
            records.append({"dataset": draw.dataset, "target": draw.target} | found)
            records[-1]["method"] = method.__name__
            print(records[-1], file=sys.stderr)
    results = pd.DataFrame(records).set_index(["method", "dataset", "target"]).sort_index()
    ours = results.loc["lautum"]
    ratios = {
        f"{figure} over {peer}": ours[figure] / results.loc[peer][figure]
        for figure in ("loss", "seconds")
        for peer in (one.__name__ for one in PEERS)
    }
    best = results["loss"].drop("lautum").groupby(["dataset", "target"]).min()
    ratios["loss over the best"] = ours["loss"] / best
    logs = np.log(pd.DataFrame(ratios)).groupby("dataset").mean()
    table = np.exp(pd.concat([logs, logs.mean().to_frame("all").T]))
    print(
        table.join(ours[["seconds", "peak MB", "file MB"]].groupby("dataset").max())
        .round(3)
        .to_string()
    )
    print(results["seconds"].groupby("method").sum().round().to_string())
    print(f"The 90% interval holds the test loss in {ours['holds'].sum()} of {len(ours)} cells.")


def grow():
    for size, counts in GROWTH.items():
        before, after = (measured(simulated, **{size: count}) for count in counts)
        said = (f"{after[name] / before[name]:.1f} times the {name}" for name in before)
        print(f"{counts[0]:,} to {counts[1]:,} {size}: {', '.join(said)}; {after}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path)
    parser.add_argument("--quick", action="store_true", help="each table's first target alone")
    parser.add_argument("--growth", action="store_true")
    parser.add_argument("tables", nargs="*")
    given = parser.parse_args()
    if given.growth:
        grow()
    else:
        import raw_data

        compare(given.data or raw_data.build(RESULTS / "raw-tables"), given.tables, given.quick)
