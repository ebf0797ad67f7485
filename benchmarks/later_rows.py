"""With `fit(date=)`: how often the 90% interval holds the loss on later rows, and how wide it is.

    python benchmarks/later_rows.py [--rows 80] [--repeats 8] [--first-stage trees]
    python benchmarks/later_rows.py --data DIR

The simulations label two years, and test on the third. DIR is as for `raw_tables.py`; each of its
tables that has a "time" is cut at random dates. `over` is an estimate over the later rows' loss.
"""

import argparse
import json
import warnings
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import log_loss

from lautum import LautumWarning, TransferClassifier, TransferRegressor

DRIFTS = ("none", "trend", "level", "slopes", "noise", "target's level")
SITES = 5
SOURCE_ROWS = 1500
TEST_ROWS = 3000
FEATURES = 5
DAYS = 730


class Draw(NamedTuple):
    """Rows with `site`, `date` and `label`. The target's site is 0."""

    known: pd.DataFrame
    later: pd.DataFrame
    binary: bool
    date_is_feature: bool = True


def simulated(drift, binary, rows, sources, seed):
    """Return a draw whose sources are "same" in period, end "earlier" or "later", or are "none"."""
    rng = np.random.default_rng([seed, DRIFTS.index(drift), rows, *sources.encode()])
    last = {"same": 1, "earlier": 0.6, "later": 1.5, "none": 0}[sources]
    count = SOURCE_ROWS if last else 0
    site = np.concatenate([rng.integers(1, SITES + 1, count), np.zeros(rows + TEST_ROWS, int)])
    time = np.concatenate(
        [rng.uniform(0, last, count), rng.uniform(0, 1, rows), rng.uniform(1, 1.5, TEST_ROWS)]
    )
    day = (time * DAYS).astype(int)
    X = rng.normal(size=(len(time), FEATURES))
    walks = rng.normal(size=(2 * DAYS, FEATURES)).cumsum(axis=0)[day] / DAYS**0.5
    size = rng.uniform(0.5, 2)
    slopes = rng.normal(0.5, 0.2, FEATURES) + rng.normal(0, 0.1, (SITES + 1, FEATURES))[site]
    if drift == "slopes":
        slopes += size / 2 * (walks if seed % 2 else np.outer(time, rng.normal(size=FEATURES)))
    signal = (X * slopes).sum(axis=1) + rng.normal(0, 0.3, SITES + 1)[site]
    signal += size * {
        "trend": 1.5 * (time - 0.5),
        "level": walks[:, 0],
        "target's level": (walks[:, 0] if seed % 2 else time - 0.5) * (site == 0),
    }.get(drift, 0)
    noise = np.exp(size / 2 * (time - 0.5)) if drift == "noise" else 1
    label = signal + noise * rng.normal(size=len(time))
    if binary:
        label = 1 * (rng.random(len(time)) < expit(1.5 * signal / noise))
    table = pd.DataFrame(X).add_prefix("x").assign(site=site, label=label)
    table["date"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D")
    return Draw(table[:-TEST_ROWS], table[-TEST_ROWS:], binary, seed % 4 < 2)


def cut(table, entry, rows, seed):
    """Return a draw of a real table, whose labels span a random period."""
    rng = np.random.default_rng([seed, rows])
    table = table.rename(columns={entry["time"]: "date", entry["label"]: "label"})
    table["site"] = pd.factorize(table.pop(entry["domain"]))[0]
    sizes = table["site"].value_counts()
    table["site"] -= rng.choice(sizes.index[sizes > sizes.max() / 6])
    time = (table["date"] - table["date"].min()) / (table["date"].max() - table["date"].min())
    length = rng.uniform(0.15, 0.66)
    end = rng.uniform(length, 1 - length / 2)
    mine = table["site"] == 0
    labelled = time.between(end - length, end)
    sources = table[~mine & (labelled if seed % 2 else time <= end)]
    parts = [
        sources.sample(min(len(sources), 12_000), random_state=seed),
        table[mine & labelled].sample(rows, random_state=seed),
    ]
    later = table[mine & (time > end) & (time <= end + length / 2)]
    return Draw(pd.concat(parts), later[:: -(-len(later) // TEST_ROWS)], entry["task"] == "binary")


def fitted(draw, first_stage):
    """Return the model, and the later rows' features."""
    aside = ["site", "label"] + ["date"] * (not draw.date_is_feature)
    known = draw.known
    kind = TransferClassifier if draw.binary else TransferRegressor
    model = kind(target_domain=0, first_stage=first_stage, n_jobs=1)
    model.fit(known.drop(columns=aside), known.label, sample_domain=known.site, date=known.date)
    return model, draw.later.drop(columns=aside)


def later_loss(draw, model, X):
    if draw.binary:
        return log_loss(draw.later.label, model.predict_proba(X), labels=[0, 1])
    return np.mean((model.predict(X) - draw.later.label) ** 2)


def scored(draw, first_stage):
    model, X = fitted(draw, first_stage)
    name = "log_loss" if draw.binary else "squared_error"
    loss = later_loss(draw, model, X)
    dated = model.assessment_.metrics[name]
    undated = model.assessment_.same_period_metrics[name]
    inside = np.nan
    if not draw.binary:
        inside = draw.later.label.between(*model.predict_interval(X).T).mean()
    return {
        "holds": dated.low <= loss <= dated.high,
        "undated holds": undated.low <= loss <= undated.high,
        "rows inside": inside,
        "span": dated.high / dated.low,
        "over": dated.estimate / loss,
        "undated over": undated.estimate / loss,
    }


def draws(options):
    """Yield each draw, with the names of its kind."""
    if options.data is None:
        layouts = ("same", "none", "earlier", "later")
        for drift, sources, seed in product(DRIFTS, layouts, range(options.repeats)):
            yield drift, sources, simulated(drift, seed % 3 == 2, options.rows, sources, seed)
        return
    for entry in json.loads((options.data / "suite.json").read_text()):
        if entry["time"]:
            table = pd.read_csv(options.data / entry["file"], parse_dates=entry["dates"])
            for seed in range(options.repeats):
                yield entry["name"], "same", cut(table, entry, options.rows, seed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--rows", type=int, default=80)
    parser.add_argument("--repeats", type=int, default=8)
    parser.add_argument("--first-stage", default="trees")
    options = parser.parse_args()
    warnings.simplefilter("ignore", LautumWarning)
    results = pd.DataFrame(
        {"drift": drift, "sources": sources} | scored(draw, options.first_stage)
        for drift, sources, draw in draws(options)
    )
    how = dict.fromkeys(results.columns[2:5], "mean") | dict.fromkeys(results.columns[5:], "median")
    for by in ("drift", "sources"):
        print(results.groupby(by, sort=False).agg(how).round(2).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
