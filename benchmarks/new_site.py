"""A new site's first steps: the forecast with no labels, saved sources, and unlabelled rows.

    python benchmarks/new_site.py --data DIR [DIR ...] [--only NAME ...]

Each target's first draw of 20 labels is fitted from the sources' rows, and every other fit from
what that one saved. A stopped run resumes.
"""

import argparse
import json
import tempfile
import time
import warnings
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import pandas as pd
import suite
from accuracy import RESULTS, estimator_for, fitted, predicted, read_results, suite_estimate

import lautum


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def loss(model, draw):
    return suite.loss(draw, predicted(model, draw.X_test))


def from_saved(draw, sources, unlabelled=None):
    own = draw.domain == draw.target
    X = draw.X[own]
    y = draw.y[own]
    if unlabelled is not None:
        X = pd.concat([X, unlabelled], ignore_index=True)
        y = pd.Series([*y, *[None] * len(unlabelled)], dtype=object)
    return estimator_for(draw.task).fit(X, y, summaries=[sources])


def measure(draws, file):
    first = draws[0]
    model, rows_seconds = timed(lambda: fitted(first))
    model.sources_.save(file)
    again, saved_seconds = timed(lambda: from_saved(first, lautum.load(file)))
    sources = lautum.load(file)
    new = estimator_for(first.task).fit(first.X_test, summaries=[sources])
    with_unlabelled = {}
    for draw in draws:
        half = len(draw.y_test) // 2
        rest = replace(draw, X_test=draw.X_test[half:], y_test=draw.y_test[half:])
        given, plain = (from_saved(draw, sources, rows) for rows in (draw.X_test[:half], None))
        with_unlabelled[f"unlabelled_{draw.m}"] = loss(given, rest) / loss(plain, rest)
    return {
        "dataset": first.dataset,
        "target": first.target,
        "sources": len(set(first.domain)) - 1,
        "saved_loss": loss(again, first) / loss(model, first),
        "saved_time": saved_seconds / rows_seconds,
        "unchanged": loss(new, first),
        **suite_estimate(new.assessment_.metrics, first.task),
        **with_unlabelled,
    }


def report(records):
    table = pd.DataFrame(records).set_index("dataset")
    for name in ("saved_loss", "saved_time", "unlabelled_20", "unlabelled_80"):
        print(f"{name}: {suite.score(table[name]):.3f}, over {len(table)} targets")
    many = table[table["sources"] >= 3]
    held = many["unchanged"].between(many["low"], many["high"])
    print(f"The forecast holds the test loss for {held.sum()} of {len(many)} ({held.mean():.0%}).")
    print(f"Its high end over its low end, median: {(many['high'] / many['low']).median():.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, nargs="+", required=True, help="with suite.json")
    parser.add_argument("--only", nargs="*", default=(), help="these data sets alone")
    parser.add_argument("--results", type=Path, default=RESULTS, help="empty it to start afresh")
    args = parser.parse_args()
    warnings.simplefilter("ignore", lautum.LautumWarning)

    path = args.results / "new_site.jsonl"
    path.parent.mkdir(exist_ok=True)
    records = read_results(path)
    done = {(one["dataset"], one["target"]) for one in records}
    every = (draw for folder in args.data for draw in suite.draws(folder, args.only, 1))
    with tempfile.TemporaryDirectory() as scratch:
        for key, draws in groupby(every, lambda draw: draw.key[:2]):
            if key not in done:
                records.append(measure(list(draws), Path(scratch, "sources.lautum")))
                path.write_text("".join(json.dumps(one) + "\n" for one in records))
                print(*key, flush=True)
    report(records)


if __name__ == "__main__":
    main()
