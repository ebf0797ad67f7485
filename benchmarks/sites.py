"""`fit_sites` beside a loop of fits, on one data set of the suite.

    python benchmarks/sites.py --data DIR london_schools [--looped 14]

A third of each site's rows is kept for testing. The loop is run on `--looped` sites, evenly spaced
by size, and its time is scaled to them all.
"""

import argparse
import json
import resource
import time
import warnings
from pathlib import Path

import numpy as np
import suite
from accuracy import estimator_for, predicted

from lautum import LautumWarning, fit_sites


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder with suite.json")
    parser.add_argument("name", help="of the data set")
    parser.add_argument("--looped", type=int, default=14, help="sites to fit one by one")
    args = parser.parse_args()
    warnings.simplefilter("ignore", LautumWarning)

    entries = json.loads((args.data / "suite.json").read_text())
    (entry,) = (one for one in entries if one["name"] == args.name)
    X, y, site = suite._load(args.data, entry)
    test = np.random.RandomState(0).rand(len(y)) < 1 / 3
    train = {"X": X[~test], "y": y[~test], "sample_domain": site[~test]}

    start = time.process_time()
    fits = fit_sites(estimator_for(entry["task"]), **train)
    together = time.process_time() - start
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6

    by_size = fits.table.sort_values("rows")["site"].to_numpy()
    looped = by_size[np.unique(np.linspace(0, len(by_size) - 1, args.looped).round().astype(int))]
    ratios = []
    seconds = []
    for name in looped:
        start = time.process_time()
        alone = estimator_for(entry["task"], target_domain=name).fit(**train)
        seconds.append(time.process_time() - start)
        own = test & (site == name)
        draw = suite.Draw(args.name, entry["task"], name, 0, 0, X, y, site, X[own], y[own])
        ours, theirs = (suite.loss(draw, predicted(m, X[own])) for m in (fits.models[name], alone))
        ratios.append(ours / theirs)
    loop = np.mean(seconds) * len(by_size)
    print(f"{len(by_size)} sites: {together:.0f} s and {memory:.2f} GB; a loop, {loop:.0f} s")
    print(f"time over the loop's: {together / loop:.2f}")
    print(f"test loss over the loop's, at {len(looped)} sites: {np.exp(np.log(ratios).mean()):.3f}")


if __name__ == "__main__":
    main()
