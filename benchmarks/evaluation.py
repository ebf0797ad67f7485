"""How often `evaluate` says "worse": where nothing changed, and where the loss doubled.

    python benchmarks/evaluation.py [--data DIR] [--only NAME ...] [--fits 15] [--checks 10]

Each fit has a new target, and is checked on samples of 100 of that target's other rows. The targets
are simulated, with five sources of 150 rows, or with --data are those of a real-data suite.

A quantity's loss is doubled by stretching its errors. Any other's is doubled by giving a share of
the rows another row's label; a fit whose loss that cannot double has no such checks.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import suite
from scipy.special import expit

from lautum import TransferClassifier, TransferRegressor, TransferSurvival

NEW_ROWS = 100
SOURCES = 5
SOURCE_ROWS = 150
TEST_ROWS = 3000
FITS_OF_A_POOL = 5  # that share their sources
SLOPES = np.array([1.0, -0.8, 0.6, 0.4, 0.0])


def follow_up(score, rng):
    time = rng.exponential(np.exp(-1.5 * score))
    end = rng.uniform(1, 6, len(score))
    return pd.DataFrame({"time": np.minimum(time, end), "event": time <= end})


def three_classes(score, rng):
    return (np.outer(score, [-2.5, 0, 2.5]) + rng.gumbel(size=(len(score), 3))).argmax(axis=1)


# Each one's task, and its labels given the rows' scores.
SIMULATED = {
    "normal": ("regression", lambda score, rng: score + rng.normal(size=len(score))),
    "student_4": ("regression", lambda score, rng: score + rng.standard_t(4, len(score))),
    "lognormal": ("regression", lambda score, rng: rng.lognormal(score / 3)),
    "counts": ("count", lambda score, rng: rng.poisson(rng.gamma(5, np.exp(1 + score / 2) / 5))),
    "two_classes": ("binary", lambda score, rng: rng.binomial(1, expit(2 * score))),
    "rare_event": ("binary", lambda score, rng: rng.binomial(1, expit(2 * score - 5))),
    "three_classes": ("multiclass", three_classes),
    "survival": ("survival", follow_up),
}


def estimator(task, **parameters):
    if task == "survival":
        return TransferSurvival(horizon=2, n_jobs=1, **parameters)
    if task in ("binary", "multiclass"):
        return TransferClassifier(n_jobs=1, **parameters)
    loss = "poisson" if task == "count" else "squared"
    return TransferRegressor(loss=loss, n_jobs=1, **parameters)


def sites(name, sizes, rng):
    """Return X and y of sites of these sizes, each with its own level and slopes."""
    site = np.repeat(np.arange(len(sizes)), sizes)
    X = pd.DataFrame(rng.normal(size=(len(site), len(SLOPES))), columns=list("abcde"))
    slopes = rng.normal(SLOPES, 0.15, (len(sizes), len(SLOPES)))
    score = (X.to_numpy() * slopes[site]).sum(axis=1) + rng.normal(0, 0.3, len(sizes))[site]
    y = SIMULATED[name][1](score, rng)
    return X, y if isinstance(y, pd.DataFrame) else pd.Series(y), site


def simulated_fits(names, fits):
    """Yield each fit's name, its model, and its target's other rows and labels."""
    for name in names:
        task = SIMULATED[name][0]
        for seed in range(fits):
            rng = np.random.default_rng(seed)
            if seed % FITS_OF_A_POOL == 0:
                X, y, site = sites(name, [20, *[SOURCE_ROWS] * SOURCES], rng)
                sources = estimator(task, target_domain=0).fit(X, y, sample_domain=site).sources_
            for rows in suite.TARGET_ROWS:
                X, y, _ = sites(name, [rows + TEST_ROWS], rng)
                model = estimator(task).fit(X[:rows], y[:rows], summaries=[sources])
                yield name, model, X[rows:], y[rows:]


def real_fits(folder, names):
    """Yield the same as `simulated_fits`, for the first draw of each cell."""
    for draw in suite.draws(folder, names, repeats=1):
        if len(draw.y_test) >= 3 * NEW_ROWS:
            model = estimator(draw.task, target_domain=draw.target)
            model.fit(draw.X, draw.y, sample_domain=draw.domain)
            yield draw.task, model, draw.X_test, pd.Series(draw.y_test)


def doubled(model, X, y, rng):
    """Return labels on which the model's loss is twice what it is on y, or None."""
    if model.assessment_.task == "regression":
        predicted = model.predict(X)
        return predicted + np.sqrt(2) * (y - predicted)
    shuffled = y.iloc[rng.permutation(len(y))].set_axis(y.index)
    own, other = (next(iter(model.evaluate(X, one).metrics.values())) for one in (y, shuffled))
    if not other.estimate >= 2 * own.estimate:
        return None
    swapped = rng.random(len(y)) < own.estimate / (other.estimate - own.estimate)
    return pd.concat([y[~swapped], shuffled[swapped]]).sort_index()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, help="the folder with suite.json")
    parser.add_argument("--only", nargs="*", default=(), help="these cases or data sets alone")
    parser.add_argument("--fits", type=int, default=15, help="of each simulated case and size")
    parser.add_argument("--checks", type=int, default=10, help="of each fit")
    args = parser.parse_args()
    warnings.simplefilter("ignore")

    rng = np.random.default_rng(0)
    fits = simulated_fits(args.only or SIMULATED, args.fits)
    records = []
    for name, model, X, y in real_fits(args.data, args.only) if args.data else fits:
        for change, labels in (("none", y), ("doubled", doubled(model, X, y, rng))):
            for _ in range(0 if labels is None else args.checks):
                some = rng.choice(len(X), NEW_ROWS, replace=False)
                found = model.evaluate(X.iloc[some], labels.iloc[some])
                record = {"case": name, "rows": model.assessment_.target_rows, "change": change}
                record["worse"] = found.verdict == "worse"
                record["as_expected"] = found.verdict == "as_expected"
                record["moved"] = found.shift["moved"].any()
                records.append(record)
    shares = pd.DataFrame(records).pivot_table(
        ["worse", "as_expected", "moved"], ["change", "case"], "rows"
    )
    print((100 * shares).round(1).to_string())
    print((100 * shares.groupby("change").mean()).round(1).to_string())


if __name__ == "__main__":
    main()
