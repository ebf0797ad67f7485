"""The default model where users live: rare events, low counts, skewed labels, groups, few rows.

    python benchmarks/corners.py [--only NAME ...] [--rows 20 80 300] [--repeats 12]

Target and source follow one known law. `level` is the mean prediction over the true mean, and
`over linear` is the default's test loss over that of `first_stage="linear"`.
"""

import argparse
import warnings
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit, logit, softmax, xlogy

from lautum import LautumWarning, TransferClassifier, TransferRegressor

FEATURES = 6
SOURCE_ROWS = 1000
TEST_ROWS = 3000


# A law gives each row's true mean and a label, from a signal of unit variance.
def normal(rng, signal):
    return 5 + signal, 5 + signal + rng.normal(size=len(signal))


def cost(rng, signal, sigma, share=1.0):
    mean = np.exp(4 + signal / 2)
    spent = rng.random(len(signal)) < share
    return share * mean, spent * mean * rng.lognormal(-(sigma**2) / 2, sigma, len(signal))


def proportion(rng, signal):
    mean = expit(1.5 * signal - 1)
    return mean, rng.beta(3 * mean, 3 * (1 - mean))


def count(rng, signal, rate, size):
    mean = rate * np.exp(0.45 * signal - 0.1)
    return mean, rng.negative_binomial(size, size / (size + mean))


def event(rng, signal, rate):
    mean = expit(logit(rate) + 0.8 * signal)
    return mean, (rng.random(len(signal)) < mean).astype(int)


def three_classes(rng, signal):
    """The third is rare, and its share is the mean."""
    chances = softmax(np.outer(signal, [0, -0.8, 0.8]) + np.log([0.55, 0.35, 0.1]), axis=1)
    return chances[:, 2], (rng.random((len(signal), 1)) > chances.cumsum(axis=1)).sum(axis=1)


# Each case's task, law, and the way in which its target rows are grouped.
CASES = {
    "normal": ("regression", normal, None),
    "normal, 4 rows a group": ("regression", normal, "visits"),
    "cost, sigma 1": ("regression", partial(cost, sigma=1.0), None),
    "cost, sigma 1.5": ("regression", partial(cost, sigma=1.5), None),
    "cost, 80% zeros": ("regression", partial(cost, sigma=0.7, share=0.2), None),
    "proportion": ("regression", proportion, None),
    **{
        f"count {rate:g}, {name}": ("count", partial(count, rate=rate, size=size), None)
        for rate in (0.1, 0.4, 3, 50)
        for name, size in (("Poisson", 1e4), ("overdispersed", 0.25 if rate < 10 else 2))
    },
    "count 0.4, until the first": ("count", partial(count, rate=0.4, size=1e4), "years"),
    **{
        f"event {rate:.0%}": ("binary", partial(event, rate=rate), None)
        for rate in (0.5, 0.1, 0.03)
    },
    "event 15%, until the first": ("binary", partial(event, rate=0.15), "years"),
    "three classes": ("classes", three_classes, None),
}


def draw(rng, law, rows, grouping):
    """Features, true means, labels and groups. "years" follows a subject until its first event."""
    size = {None: 1, "visits": 4, "years": 8}[grouping]
    groups = np.repeat(np.arange(rows), size)
    X = rng.normal(size=(rows, FEATURES))[groups]
    X[:, -1] = rng.normal(size=len(groups))
    mean, y = law(rng, (X[:, 0] - X[:, 1]) / np.sqrt(2))
    earlier = np.cumsum(y.reshape(rows, size) > 0, axis=1).ravel() - (y > 0)
    kept = np.flatnonzero(earlier == 0 if grouping == "years" else groups >= 0)[:rows]
    return X[kept], mean[kept], y[kept], groups[kept]


def trial(case, rows, seed):
    """For the default and the linear model: the mean prediction over the truth's, and the loss."""
    task, law, grouping = CASES[case]
    rng = np.random.default_rng([seed, rows])
    (Xt, _, yt, groups), (Xs, _, ys, _), (X, mean, y, _) = (
        draw(rng, law, size, grouping) for size in (rows, SOURCE_ROWS, TEST_ROWS)
    )
    given = {"sample_domain": np.repeat([0, 1], [rows, SOURCE_ROWS])}
    if grouping:
        given["groups"] = np.r_[groups, rows + np.arange(SOURCE_ROWS)]
    found = []
    for stage in ("auto", "linear"):
        model = TransferClassifier() if task in ("binary", "classes") else TransferRegressor()
        model.set_params(target_domain=0, first_stage=stage, n_jobs=1)
        model.set_params(**({"loss": "poisson"} if task == "count" else {}))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", LautumWarning)
            model.fit(np.r_[Xt, Xs], np.r_[yt, ys], **given)
            predicted = getattr(model, "predict_proba", model.predict)(X)
        if predicted.ndim == 2:
            loss = -np.log(predicted[np.arange(len(y)), y])
            predicted = predicted[:, -1]
        elif task == "count":
            loss = 2 * (xlogy(y, y / predicted) - y + predicted)
        else:
            loss = (y - predicted) ** 2
        found += [predicted.mean() / mean.mean(), loss.mean()]
    return found


def figures(case, rows, repeats):
    level, loss, linear_level, linear_loss = np.transpose(
        [trial(case, rows, seed) for seed in range(repeats)]
    )
    return {
        "level": level.mean(),
        "least level": level.min(),
        "linear's level": linear_level.mean(),
        "over linear": loss.mean() / linear_loss.mean(),
        "at worst": (loss / linear_loss).max(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="*", default=[""], help="cases whose names hold these")
    parser.add_argument("--rows", nargs="*", type=int, default=[20, 80, 300])
    parser.add_argument("--repeats", type=int, default=12)
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    cases = [case for case in CASES if any(part in case for part in args.only)]
    cells = list(product(cases, args.rows))
    found = Parallel(args.jobs)(delayed(figures)(*cell, args.repeats) for cell in cells)
    index = pd.MultiIndex.from_tuples(cells, names=["case", "target rows"])
    print(pd.DataFrame(found, index=index).round(2).to_string())


if __name__ == "__main__":
    main()
