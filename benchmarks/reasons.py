"""The cost of `explain` beside that of the fit, and its distance from brute force.

python benchmarks/reasons.py [cost] [accuracy] [wide]
"""

import argparse
import time
import warnings
from itertools import product
from math import factorial

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from lautum import LautumWarning, TransferClassifier, TransferRegressor

TARGET_ROWS = 80


def table(rows, columns, seed):
    """Correlated numbers, of which one is skewed and one a flag; a category; and an interaction."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, columns))
    values[:, 1] = 0.6 * values[:, 0] + 0.8 * values[:, 1]
    X = pd.DataFrame(values).add_prefix("x")
    X["x2"] = np.exp(X["x2"])
    X["x3"] = (X["x3"] > 0.7).astype(int)
    X["x4"] = rng.choice(list("abc"), rows)
    signal = X["x0"] + 0.7 * X["x0"] * X["x1"] + np.log(X["x2"]) + X["x3"] * (1 + X["x1"])
    signal += (X["x4"] == "b") + np.sin(values[:, 5:20]).sum(axis=1) / 2
    return X, signal.to_numpy() - 1, rng


def fitted(task, source_rows, columns):
    """Return a default model, the target's rows, and the CPU time of the fit."""
    X, signal, rng = table(TARGET_ROWS + source_rows, columns, 0)
    site = np.append(np.zeros(TARGET_ROWS, int), 1 + np.arange(source_rows) % 8)
    signal = signal + 0.3 * (site % 3) * X["x1"]
    if task == "regression":
        model, y = TransferRegressor(), signal + rng.normal(size=len(X)) / 2
    else:
        model, y = TransferClassifier(), rng.random(len(X)) < expit(signal)
    start = time.process_time()
    model.set_params(target_domain=0, n_jobs=1).fit(X, y, sample_domain=site)
    return model, X[:TARGET_ROWS], time.process_time() - start


def brute_force(predict, X, background):
    """Return the interventional Shapley values, from every subset of the columns."""
    count = X.shape[1]
    own = X.iloc[np.repeat(np.arange(len(X)), len(background))].reset_index(drop=True)
    others = pd.concat([background] * len(X), ignore_index=True)
    values = np.zeros(X.shape)
    for subset in map(np.array, product([False, True], repeat=count)):
        mixed = others.assign(**dict(own.loc[:, subset].items()))
        worth = predict(mixed).reshape(len(X), -1).mean(axis=1)
        for i in range(count):
            size = subset.sum() - subset[i]
            weight = factorial(size) * factorial(count - size - 1) / factorial(count)
            values[:, i] += weight * worth * (1 if subset[i] else -1)
    return values


def timed(task, source_rows, columns):
    model, _, fit = fitted(task, source_rows, columns)
    X, *_ = table(1000, columns, 1)
    start = time.process_time()
    model.explain(X)
    explain = time.process_time() - start
    sizes = {"task": task, "source rows": source_rows, "columns": columns}
    return sizes | {"fit, s": fit, "1,000 rows, s": explain, "ratio": explain / fit}


def cost():
    return [timed(task, rows, 20) for task in ("regression", "binary") for rows in (600, 4000)]


def wide():
    return [timed("regression", 2000, 300), timed("regression", 400, 5000)]


def accuracy():
    """With five columns. The error is a root mean square, over that of the true values."""
    for task in ("regression", "binary"):
        model, target, _ = fitted(task, 2000, 5)
        X, *_ = table(20, 5, 1)

        def predict(X, model=model, task=task):
            return model.predict(X) if task == "regression" else logit(model.predict_proba(X)[:, 1])

        true = brute_force(predict, X, target)
        found = model.explain(X)[X.columns].to_numpy()
        yield {
            "task": task,
            "error": np.linalg.norm(found - true) / np.linalg.norm(true),
            "correlation": np.corrcoef(found.ravel(), true.ravel())[0, 1],
            "same largest": np.mean(abs(found).argmax(axis=1) == abs(true).argmax(axis=1)),
        }


if __name__ == "__main__":
    parts = {"cost": cost, "accuracy": accuracy, "wide": wide}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    warnings.simplefilter("ignore", LautumWarning)
    for name in parser.parse_args().parts:
        print(pd.DataFrame(parts[name]()).round(3).to_string(index=False), end="\n\n")
