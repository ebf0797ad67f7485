"""Competing risks, late entry and start-stop rows, in simulations with a known truth.

    python benchmarks/follow_up.py [--draws 100] [--first-stage linear]

Each cause has a Weibull hazard of three columns, and three sources have 300 subjects each. The
test subjects are followed from time 0, and never censored.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd

from lautum import LautumWarning, TransferSurvival

SLOPES = np.array([[0.8, -0.4, 0], [-0.3, 0.6, 0], [0, 0, 0.5]])
SCALES = np.array([0.7, 0.5, 0.2])
POWERS = np.array([1.5, 1, 0.7])
TIMES = np.arange(1, 21) / 20
DESIGNS = {  # causes, the latest entry, and the length of a spell
    "plain": (1, 0, None),
    "three causes": (3, 0, None),
    "late entry": (1, 0.8, None),
    "both": (3, 0.8, None),
    "start-stop": (1, 0, 0.3),
}


def population(rng, count, causes, shift):
    X = pd.DataFrame(rng.normal(size=(count, 3)), columns=list("abc"))
    rates = SCALES * np.exp(X.to_numpy() @ SLOPES.T + shift)
    latent = ((rng.exponential(size=rates.shape) / rates) ** (1 / POWERS))[:, :causes]
    return X, latent.min(axis=1), latent.argmin(axis=1) + 1


def cohort(rng, count, design, shift):
    causes, latest, spell = design
    X, times, cause = population(rng, 6 * count, causes, shift)
    entry = rng.uniform(-latest / 4, latest, len(X)).clip(0)
    end = entry + rng.uniform(0.1, 3, len(X))
    rows = X.assign(entry=entry, time=np.minimum(times, end), event=cause * (times <= end))
    rows = rows[times > entry][:count].rename_axis("subject").reset_index()
    if spell:
        rows = rows.loc[rows.index.repeat(np.ceil(rows["time"] / spell))]
        start = spell * rows.groupby("subject").cumcount()
        stop = np.minimum(start + spell, rows["time"])
        rows = rows.assign(entry=start, event=rows["event"] * (stop == rows["time"]), time=stop)
    return rows if latest or spell else rows.drop(columns="entry")


def draw(rng, design, subjects, first_stage):
    shifts = rng.normal(0, 0.2, 4)
    sites = [cohort(rng, 300 if i else subjects, design, shifts[i]) for i in range(4)]
    rows = pd.concat([one.assign(site=i) for i, one in enumerate(sites)], ignore_index=True)
    y = rows[rows.columns.intersection(["entry", "time", "event"])]
    groups = rows["site"].astype(str) + "/" + rows["subject"].astype(str) if design[2] else None
    model = TransferSurvival(target_domain=0, horizon=1, first_stage=first_stage, n_jobs=1)
    start = time.process_time()
    model.fit(rows[list("abc")], y, sample_domain=rows["site"], groups=groups)
    seconds = time.process_time() - start
    X, times, cause = population(rng, 4000, design[0], shifts[0])
    happened = (times[:, None] <= TIMES)[:, None] & (cause[:, None] == np.arange(1, 4))[:, :, None]
    misses = model.predict_incidence(X, TIMES) - happened[:, : design[0]]
    briers = (misses**2).sum(axis=1).mean(axis=0)
    loss = (briers[1:] + briers[:-1]).mean() / 2
    told = model.assessment_.metrics["integrated_brier"]
    return {
        "bias of the risk": misses[:, 0, -1].mean(),
        "estimate over error": told.estimate / loss,
        "interval holds": told.low <= loss <= told.high if told.high > 0 else np.nan,
        "seconds a cause": seconds / design[0],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--first-stage", default="auto")
    parser.add_argument("--only", nargs="*", default=list(DESIGNS), choices=list(DESIGNS))
    args = parser.parse_args()
    warnings.simplefilter("ignore", LautumWarning)
    found = {
        (name, subjects): pd.DataFrame(
            draw(np.random.default_rng([seed, subjects]), DESIGNS[name], subjects, args.first_stage)
            for seed in range(args.draws)
        ).mean()
        for name in args.only
        for subjects in (20, 80)
    }
    print(pd.DataFrame(found).T.round(3).to_string())


if __name__ == "__main__":
    main()
