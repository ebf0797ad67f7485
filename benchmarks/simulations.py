"""Verdicts and intervals on simulated data, where the truth is known.

python benchmarks/simulations.py [ties] [coefficients] [costs] [--repeats 100]
"""

import argparse
import warnings
from itertools import product

import numpy as np
import pandas as pd
from accuracy_report import markdown
from joblib import Parallel, delayed
from scipy import special

from lautum import LautumWarning, TransferClassifier, TransferRegressor

FEATURES = 8
SOURCE_ROWS = 300
TASKS = ("regression", "binary", "count")


def simulate(task, target_rows, source, seed):
    """`source` turns the target's slopes, and fresh ones, into the source's."""
    rng = np.random.default_rng(seed)
    size = {"regression": 1.0, "binary": 1.5, "count": 0.6}[task] / np.sqrt(FEATURES)
    slopes, fresh = size * rng.standard_normal((2, FEATURES))
    X = rng.standard_normal((target_rows + SOURCE_ROWS, FEATURES))
    domain = np.r_[np.zeros(target_rows, dtype=int), np.ones(SOURCE_ROWS, dtype=int)]
    raw = np.where(domain, X @ SOURCES[source](slopes, fresh), X @ slopes)
    if task == "binary":
        return X, rng.random(len(X)) < special.expit(raw), domain, slopes
    y = rng.poisson(np.exp(raw + 1)) if task == "count" else raw + rng.standard_normal(len(X))
    return X, y, domain, slopes


def _across(slopes, fresh):
    """As large as the target's, and at right angles: it says nothing of them."""
    across = fresh - slopes * (fresh @ slopes) / (slopes @ slopes)
    return across * np.linalg.norm(slopes) / np.linalg.norm(across)


SOURCES = {
    "no signal": lambda slopes, fresh: 0 * slopes,
    "at right angles": _across,
    "unshifted": lambda slopes, fresh: slopes,
    "shifted by a quarter": lambda slopes, fresh: slopes + 0.25 * fresh,
    "shifted by half": lambda slopes, fresh: slopes + 0.5 * fresh,
    "shifted in full": lambda slopes, fresh: slopes + fresh,
    "one slope changed": lambda slopes, fresh: slopes + 2 * fresh * (np.arange(FEATURES) == 0),
}


def _fit(task, rows, source, seed, **options):
    warnings.simplefilter("ignore", LautumWarning)
    X, y, domain, slopes = simulate(task, rows, source, seed)
    model = TransferClassifier() if task == "binary" else TransferRegressor()
    model.set_params(target_domain=0, n_jobs=1, **options)
    if task == "count":
        model.set_params(loss="poisson")
    return model.fit(X, y, sample_domain=domain), slopes


def borrows(*case):
    return _fit(*case)[0].assessment_.verdict == "borrow"


def covered(*case):
    model, slopes = _fit(*case, first_stage="linear")
    table = model.coefficients_.drop("intercept")
    return np.mean((table.low <= slopes) & (slopes <= table.high))


COSTS = {
    "lognormal, sigma 1": (1, 0),
    "lognormal, sigma 1.5": (1.5, 0),
    "80% zeros": (1, 0.8),
}


def costs(rows, kind, seed):
    """Whether the interval holds the squared error, and whether the tail was warned of."""
    warnings.simplefilter("ignore", LautumWarning)
    rng = np.random.default_rng(seed)
    sigma, zeros = COSTS[kind]
    fitted = rows + 3 * SOURCE_ROWS
    X = rng.standard_normal((fitted + 100_000, 3))
    y = np.exp(0.3 * X.sum(axis=1) + sigma * rng.standard_normal(len(X)))
    y *= rng.random(len(X)) >= zeros
    domain = np.r_[np.zeros(rows, dtype=int), np.repeat([1, 2, 3], SOURCE_ROWS)]
    model = TransferRegressor(target_domain=0, n_jobs=1)
    assessment = model.fit(X[:fitted], y[:fitted], sample_domain=domain).assessment_
    # The model's distance from the true mean needs fewer rows than the noise does.
    mean = (1 - zeros) * np.exp(0.3 * X.sum(axis=1) + sigma**2 / 2)
    loss = np.mean((y - mean) ** 2) + np.mean((model.predict(X[-1000:]) - mean[-1000:]) ** 2)
    error = assessment.metrics["squared_error"]
    held = error.low <= loss <= error.high
    warned = "long tail" in " ".join(assessment.warnings)
    return held, warned, held or bool(assessment.warnings)


def costs_table(repeats, jobs):
    cases = list(product((20, 80), COSTS, range(repeats)))
    results = pd.DataFrame(cases, columns=["target rows", "label", "seed"])
    names = ["interval holds", "warned of the tail", "holds, or a warning"]
    results[names] = Parallel(jobs)(delayed(costs)(*case) for case in cases)
    return results.groupby(["label", "target rows"], sort=False)[names].mean().sort_index()


def main():
    names = list(SOURCES)
    parts = {"ties": (borrows, names[:2]), "coefficients": (covered, names[2:])}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", choices=[[], *parts, "costs"], default=[])
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    for name in args.parts or [*parts, "costs"]:
        if name == "costs":
            print(name, markdown(costs_table(args.repeats, args.jobs)), sep="\n\n")
            continue
        figure, sources = parts[name]
        cases = list(product(TASKS, (20, 80), sources, range(args.repeats)))
        results = pd.DataFrame(cases, columns=["task", "target rows", "source", "seed"])
        results["figure"] = Parallel(args.jobs)(delayed(figure)(*case) for case in cases)
        table = results.pivot_table("figure", ["task", "target rows"], "source", sort=False)
        print(name, markdown(table.astype(float)), sep="\n\n")


if __name__ == "__main__":
    main()
