"""Fit `TransferSurvival` on every draw of the time-to-event suite, and score it beside the peers.

    python benchmarks/survival.py --data DIR [--only NAME ...] [--draws 16]
    python benchmarks/survival.py --speed

DIR holds the data sets, `suite.json` and `peers.csv`. Their events may be competing causes. A
stopped run resumes.
"""

import argparse
import json
import time
import tracemalloc
import warnings
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
import survival_suite as suite
from accuracy import RESULTS, read_results, sources_learned_once

from lautum import LautumWarning, TransferClassifier, TransferSurvival

KEY = ["dataset", "target", "m", "index"]


def measure(draw):
    model = TransferSurvival(target_domain=draw.target, horizon=draw.times[-1], n_jobs=1)
    found = model.fit(draw.X, draw.y, sample_domain=draw.domain).assessment_
    if model.causes_ is not None:
        loss = suite.incidence_loss(draw, model.predict_incidence(draw.X_test, draw.times))
        concordance = model.score(draw.X_test, draw.y_test)
    else:
        loss = suite.loss(draw, model.predict_survival(draw.X_test, draw.times))
        concordance = suite.concordance(draw, model.predict(draw.X_test))
    return {
        **dict(zip(KEY, draw.key, strict=True)),
        "loss": loss,
        **vars(found.metrics["integrated_brier"]),
        "concordance": concordance,
        "estimated_concordance": found.metrics["concordance"].estimate,
        "cut_short": any("follow-up ends" in text for text in found.warnings),
    }


def report(ours, peers):
    losses = pd.concat([peers, ours.assign(method="lautum")])
    cells = pd.DataFrame(
        {name: suite.ratios(losses, "lautum", name) for name in peers["method"].unique()}
    )
    cells["best in each cell"] = cells.max(axis=1)
    print(cells.apply(suite.score).round(3).to_string())
    print(cells.round(3).to_string())
    known = ours.dropna()
    means = known.groupby(KEY[:3])[["estimate", "loss"]].mean()
    held = known["loss"].between(known["low"], known["high"])
    print(f"{len(known)} of {len(ours)} have an estimate, {known['cut_short'].sum()} cut short")
    print(f"estimate over test loss: {suite.score(means['estimate'] / means['loss']):.3f}")
    print(f"its interval holds the test loss: {held.mean():.0%}")
    apart = known["estimated_concordance"] - known["concordance"]
    print(f"estimated less test concordance: {apart.mean():+.3f}")


def speed():
    """With 3,000 source and 150 target subjects of 10 columns, and with ten times as many."""
    found = {}
    for kind, scale in [(TransferClassifier, 1), (TransferSurvival, 1), (TransferSurvival, 10)]:
        rng = np.random.default_rng(0)
        X = rng.normal(size=(3150 * scale, 10))
        event = rng.exponential(np.exp(X[:, 0] - np.sin(X[:, 1])))
        end = rng.uniform(0, 3, len(X))
        y = pd.DataFrame({"time": np.minimum(event, end), "event": event <= end})
        site = np.where(np.arange(len(X)) < 150 * scale, 0, 1 + np.arange(len(X)) % 3)
        model = kind(target_domain=0, n_jobs=1)
        y = y if kind is TransferSurvival else y["event"]
        start = time.process_time()
        model.fit(X, y, sample_domain=site)
        seconds = time.process_time() - start
        tracemalloc.start()
        model.fit(X, y, sample_domain=site)
        found[kind, scale] = np.array([seconds, tracemalloc.get_traced_memory()[1]])
        tracemalloc.stop()
    classes, small, large = found.values()
    print(f"time over a two-class fit's: {small[0] / classes[0]:.2f}")
    print("ten times the subjects: time x {:.1f}, memory x {:.1f}".format(*large / small))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, help="the folder with suite.json")
    parser.add_argument("--only", nargs="*", default=(), help="these data sets alone")
    parser.add_argument("--draws", type=int, default=16, help="of each cell; the peers have 4")
    parser.add_argument("--results", type=Path, default=RESULTS, help="empty it to start afresh")
    parser.add_argument("--speed", action="store_true", help="time and memory, on a simulation")
    args = parser.parse_args()
    warnings.simplefilter("ignore", LautumWarning)
    if args.speed:
        return speed()
    if args.data is None:
        parser.error("give --data or --speed")

    path = args.results / f"{args.data.name}.jsonl"
    path.parent.mkdir(exist_ok=True)
    records = read_results(path)
    done = {tuple(one[name] for name in KEY) for one in records}
    left = (draw for draw in suite.draws(args.data, args.only, args.draws) if draw.key not in done)
    for _, draws in groupby(left, lambda draw: draw.key[:2]):
        with sources_learned_once():
            records += map(measure, draws)
        path.write_text("".join(json.dumps(one) + "\n" for one in records))
    return report(pd.DataFrame(records), pd.read_csv(args.data / "peers.csv"))


if __name__ == "__main__":
    main()
