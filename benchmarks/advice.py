"""How often the verdicts are right, their probabilities hold, and the AUC is near the truth.

    python benchmarks/advice.py [--data DIR ...] [--draws N] [--first I]

Each target's sources are learned once and then given as saved sources. Each draw is also fitted
with the target's labels shuffled. Gains are in the task's own risk. Borrowing seldom loses on real
tables, so without `--data` it simulates six sources that agree, and targets whose slopes differ.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import suite
from sklearn.metrics import log_loss, roc_auc_score

from lautum import TransferClassifier, TransferRegressor

TEST_ROWS = 1000
DISTANCES = (0.0, 0.4, 0.8, 1.2)  # of a simulated target's slopes, in units of the noise


def estimator(draw, **options):
    if draw.task in ("binary", "multiclass"):
        return TransferClassifier(n_jobs=1, **options)
    return TransferRegressor(
        n_jobs=1, loss="poisson" if draw.task == "count" else "squared", **options
    )


def judged(draw, model, labels):
    """Return what the model said of itself, beside its gain over guessing on the test rows."""
    X, y = draw.X_test[:TEST_ROWS], draw.y_test[:TEST_ROWS]
    found = model.assessment_
    record = {"verdict": found.use_verdict, "probability": found.use_probability}
    if draw.task in ("binary", "multiclass"):
        X, y = (each[np.isin(y, model.classes_)] for each in (X, y))
        predicted = model.predict_proba(X)
        shares = (labels[:, None] == model.classes_).sum(axis=0) + 0.5
        guessed = np.tile(shares / shares.sum(), (len(y), 1))
        losses = [log_loss(y, each, labels=model.classes_) for each in (predicted, guessed)]
        if draw.task == "binary" and not np.isnan((auc := found.metrics["auc"]).estimate):
            truth = roc_auc_score(y, predicted[:, 1])
            record |= {"miss": auc.estimate - truth, "holds": float(auc.low <= truth <= auc.high)}
    else:
        test = suite.Draw(**vars(draw) | {"y_test": y})
        losses = [suite.loss(test, each) for each in (model.predict(X), labels.mean())]
    return record | {"gain": 1 - losses[0] / losses[1]}


def records(folder, first, count):
    sources = {}
    for draw in suite.draws(folder, repeats=first + count):
        if (key := (draw.dataset, draw.target)) not in sources:
            model = estimator(draw, target_domain=draw.target)
            model.fit(draw.X, draw.y, sample_domain=draw.domain)
            sources = {key: model.sources_.without_sketches()}
        if draw.index < first:
            continue
        own = draw.domain == draw.target
        labels = draw.y[own]
        # Named, since a nameless target with as many rows as a source has may be that source.
        given = {"sample_domain": draw.domain[own], "summaries": [sources[key]]}
        model = estimator(draw, target_domain=draw.target).fit(draw.X[own], labels, **given)
        record = {"rows": draw.m} | judged(draw, model, labels)
        shuffling = np.random.default_rng([draw.index, len(draw.y_test)])
        model.fit(draw.X[own], shuffling.permutation(labels), **given)
        yield record | {"shuffled": model.assessment_.use_verdict}


def simulated(seed, rows=20, draws=96):
    """Yield the verdict on borrowing, and the true loss over that of the target's rows alone."""
    rng = np.random.default_rng(seed)
    columns = (4, 8)[seed % 2]
    usual = np.full(columns, 1.2 / columns**0.5)
    site = np.r_[np.zeros(rows, int), 1 + np.arange(900) % 6]
    X = rng.normal(size=(len(site), columns))
    slopes = usual + 0.07 * rng.normal(size=(7, columns))
    y = (X * slopes[site]).sum(axis=1) + rng.normal(size=len(X))
    first = TransferRegressor(target_domain=0, n_jobs=1).fit(X, y, sample_domain=site)
    sources = [first.sources_.without_sketches()]
    new = rng.normal(size=(TEST_ROWS, columns))
    for distance in np.resize(DISTANCES, draws):
        own = usual + distance / columns**0.5 * rng.choice([-1, 1], columns)
        X = rng.normal(size=(rows, columns))
        y = X @ own + rng.normal(size=rows)
        models = [TransferRegressor(n_jobs=1).fit(X, y, summaries=each) for each in (sources, [])]
        ours, alone = (1 + np.mean((one.predict(new) - new @ own) ** 2) for one in models)
        yield {"borrow": models[0].assessment_.verdict == "borrow", "loss ratio": ours / alone}


def scores(found):
    large = found["verdict"][found["gain"] >= 0.15]
    near_80 = found[found["probability"].between(0.7, 0.9)]
    return pd.Series(
        {
            "fits": len(found),
            "useful, at a gain of 15% or more": (large == "useful").mean(),
            "no_better, at such a gain": (large == "no_better").mean(),
            "useful, with shuffled labels": (found["shuffled"] == "useful").mean(),
            "fits that give 70 to 90%": len(near_80),
            "of those, better than guessing": (near_80["gain"] > 0).mean(),
            "miss of the AUC, root mean square": (found["miss"] ** 2).mean() ** 0.5,
            "its interval holds": found["holds"].mean(),
        }
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, nargs="+")
    parser.add_argument("--draws", type=int, default=4)
    parser.add_argument("--first", type=int, default=6, help="the earlier draws served for tuning")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    if given.data:
        every = pd.DataFrame(
            one for data in given.data for one in records(data, given.first, given.draws)
        )
        print(pd.DataFrame({rows: scores(some) for rows, some in every.groupby("rows")}).round(3))
    else:
        seeds = range(100 + given.first, 100 + given.first + given.draws)
        every = pd.DataFrame(one for seed in seeds for one in simulated(seed))
        ratios = pd.cut(every["loss ratio"], [0, 0.85, 1, 1.05, np.inf])
        print(every.groupby(ratios, observed=True)["borrow"].agg(["size", "mean"]).round(3))
