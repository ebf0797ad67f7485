"""Fit ordered grades on every draw of a suite, and score them beside the peers.

    python benchmarks/ordinal.py --data DIR [--only NAME ...] [--draws 2]
    python benchmarks/ordinal.py --simulate [--draws 20] [--first-stage linear]
    python benchmarks/ordinal.py --speed

DIR holds the data sets, `suite.json` and `peers.csv`.
"""

import argparse
import json
import time
import warnings
from itertools import groupby, product
from pathlib import Path

import numpy as np
import pandas as pd
import suite
from accuracy import sources_learned_once
from scipy.special import expit

from lautum import LautumWarning, TransferClassifier

KEY = ["dataset", "target", "m", "index"]
MEASURE = "ranked_probability_score"
CUTS = np.array([-1.5, 0.0, 0.6, 2.5])


def measure(draw, grades, first_stage):
    model = TransferClassifier(
        target_domain=draw.target, ordered=range(1, grades + 1), first_stage=first_stage, n_jobs=1
    )
    model.fit(draw.X, draw.y, sample_domain=draw.domain)
    return {
        **dict(zip(KEY, draw.key, strict=True)),
        "loss": suite.loss(draw, model.predict_proba(draw.X_test)),
        **vars(model.assessment_.metrics[MEASURE]),
    }


def beside_peers(args):
    entries = json.loads((args.data / "suite.json").read_text())
    grades = {entry["name"]: len(entry["levels"]) for entry in entries}
    records = []
    for _, draws in groupby(suite.draws(args.data, args.only, args.draws), lambda one: one.key[:2]):
        with sources_learned_once():
            records += [measure(draw, grades[draw.dataset], args.first_stage) for draw in draws]
    ours = pd.DataFrame(records)
    peers = pd.read_csv(args.data / "peers.csv", keep_default_na=False)  # one is called null
    losses = pd.concat([peers, ours.assign(method="lautum")])
    cells = pd.DataFrame(
        {name: suite.ratios(losses, "lautum", name) for name in peers["method"].unique()}
    )
    cells["best in each cell"] = cells.max(axis=1)
    print(cells.round(3).to_string())
    print(cells.apply(suite.score).round(3).to_string())
    held = ours["loss"].between(ours["low"], ours["high"])
    print(f"its interval holds the test loss: {held.mean():.0%}")


def site(rng, rows, signal=1.0, apart=0.15):
    """Return a new site's columns, its grades, and their true cumulative probabilities."""
    slopes = signal * (np.array([1.0, -0.7, 0.4, 0, 0, 0]) + rng.normal(0, apart, 6))
    cuts = np.sort(CUTS + rng.normal(0, apart, len(CUTS))) + rng.normal(0, 3 * apart)
    X = rng.normal(size=(rows, 6))
    at_most = expit(cuts - (X @ slopes + np.sin(2 * X[:, 3]) / 2)[:, None])
    return X, (rng.random((rows, 1)) > at_most).sum(axis=1), at_most


def simulated(target, rows, sources, first_stage):
    """Return one fit's estimate, its true error, and the bias of each cumulative probability."""
    sites = [[each[:rows] for each in target], *sources]
    X, y, _ = map(np.concatenate, zip(*sites, strict=True))
    domain = np.repeat(np.arange(len(sites)), [len(one[0]) for one in sites])
    model = TransferClassifier(
        target_domain=0, ordered=range(len(CUTS) + 1), first_stage=first_stage, n_jobs=1
    )
    model.fit(X, y, sample_domain=domain)
    new, _, at_most = (each[rows:] for each in target)
    errors = model.predict_proba(new).cumsum(axis=1)[:, :-1] - at_most
    loss = (errors**2 + at_most * (1 - at_most)).sum(axis=1).mean()
    figure = model.assessment_.metrics[MEASURE]
    return {
        "sources": len(sources),
        "rows": rows,
        "covered": figure.low <= loss <= figure.high,
        "loss": loss,
        "estimate": figure.estimate,
        **{f"bias {k}": bias for k, bias in enumerate(errors.mean(axis=0), 1)},
    }


def simulate(args):
    """Fit eight targets for each draw of the sources, of a signal and of how far sites differ."""
    records = []
    for count, seed in product(args.sources, range(args.draws)):
        rng = np.random.default_rng([count, seed])
        world = rng.uniform(0.3, 2), rng.uniform(0, 0.3)
        sources = [site(rng, 600 // count, *world) for _ in range(count)]
        with sources_learned_once():
            for target in (site(rng, 2000, *world) for _ in range(8)):
                sizes = suite.TARGET_ROWS
                records += [simulated(target, rows, sources, args.first_stage) for rows in sizes]
    print(pd.DataFrame(records).groupby(["sources", "rows"]).mean().round(3).to_string())


def speed(args):
    """Time a fit of 80 target and 3,000 source rows, with and without the order."""
    rng = np.random.default_rng(0)
    sizes = [80, 1000, 1000, 1000]
    X, y, _ = map(np.concatenate, zip(*(site(rng, rows) for rows in sizes), strict=True))
    domain = np.repeat(np.arange(len(sizes)), sizes)
    for grades in (3, 5):
        seconds = {}
        for ordered in (False, True) * 2:  # the first round pays for imports
            model = TransferClassifier(
                target_domain=0, ordered=ordered, first_stage=args.first_stage, n_jobs=1
            )
            start = time.process_time()
            model.fit(X, np.minimum(y, grades - 1), sample_domain=domain)
            seconds[ordered] = time.process_time() - start
        print(f"{grades} grades: {seconds[True] / seconds[False]:.2f} of the unordered fit's time")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, help="the folder with suite.json")
    parser.add_argument("--only", nargs="*", default=(), help="these data sets alone")
    parser.add_argument("--draws", type=int, default=2, help="of each cell; the peers have 2")
    parser.add_argument("--first-stage", default="auto")
    parser.add_argument("--simulate", action="store_true", help="bias and coverage")
    parser.add_argument("--sources", type=int, nargs="*", default=(0, 1, 4), help="in a simulation")
    parser.add_argument("--speed", action="store_true", help="CPU time, on a simulation")
    args = parser.parse_args()
    warnings.simplefilter("ignore", LautumWarning)
    if not (args.data or args.simulate or args.speed):
        parser.error("give --data, --simulate or --speed")
    (speed if args.speed else simulate if args.simulate else beside_peers)(args)


if __name__ == "__main__":
    main()
