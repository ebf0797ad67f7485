"""Time and memory of a fit, beside scikit-learn's in the same run.

    python benchmarks/speed.py [peers] [scaling] [threads]

The usual case is logistic, with 50,000 source rows, 200 target rows and 100 features. Each figure
comes from a fresh process, so that its peak memory is its own.
"""

import argparse
import hashlib
import multiprocessing
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
from scipy.special import softmax
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold

from lautum import LautumWarning, TransferClassifier


def make(source_rows=50_000, target_rows=200, features=100, sources=1, classes=2):
    """Correlated features, a few nonlinear terms, and a target that differs a little."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((source_rows + target_rows, features))
    for j in range(1, features):
        X[:, j] = 0.5 * X[:, j - 1] + 0.87 * X[:, j]
    weights, change = rng.standard_normal((2, features, classes)) * 1.5 / np.sqrt(features)
    logits = X @ weights
    logits[source_rows:] += 0.3 * X[source_rows:] @ change
    logits[:, 0] += 0.5 * X[:, 0] * X[:, 5] + np.sin(2 * X[:, 2])
    y = (softmax(logits, axis=1).cumsum(axis=1) < rng.random((len(X), 1))).sum(axis=1)
    domain = np.r_[1 + np.arange(source_rows) % sources, np.zeros(target_rows, dtype=int)]
    return X, y, domain


def linear(X, y, domain):
    return TransferClassifier(target_domain=0, first_stage="linear").fit(X, y, sample_domain=domain)


def default(X, y, domain, n_jobs=None):
    return TransferClassifier(target_domain=0, n_jobs=n_jobs).fit(X, y, sample_domain=domain)


def trees(X, y, domain):
    return TransferClassifier(target_domain=0, first_stage="trees").fit(X, y, sample_domain=domain)


def boosting(X, y, domain):
    return HistGradientBoostingClassifier(early_stopping=False).fit(X, y)


def search(X, y, domain):
    """Five folds of the target's rows, over 7 source weights and 3 penalties, then a refit."""

    def fit(rows, weight, penalty):
        weights = np.where(domain[rows] == 0, 1.0, weight)
        return LogisticRegression().fit(X[rows], y[rows], sample_weight=weights / penalty)

    def loss(setting):
        total = 0.0
        for train, test in StratifiedKFold(5).split(target, y[target]):
            model = fit(np.r_[source, target[train]], *setting)
            total += log_loss(y[target[test]], model.predict_proba(X[target[test]]))
        return total

    target = np.flatnonzero(domain == 0)
    source = np.flatnonzero(domain != 0)
    best = min(product((1, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001), (1, 10, 100)), key=loss)
    return fit(np.arange(len(y)), *best)


def _run(method, sizes, repeats, options):
    warnings.simplefilter("ignore", LautumWarning)
    method(*make(300, 50, 10), **options)  # imports are not what is timed
    data = make(**sizes)
    runs = []
    for _ in range(repeats):
        wall = time.perf_counter()
        cpu = time.process_time()
        model = method(*data, **options)
        runs.append((time.perf_counter() - wall, time.process_time() - cpu))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    digest = hashlib.sha256(model.predict_proba(data[0][-50:]).tobytes()).hexdigest()
    return (*min(runs), peak, digest)


def measure(method, repeats=1, options=None, **sizes):
    """Least wall seconds, that run's CPU seconds, peak MB, and a hash of the predictions."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_run, method, sizes, repeats, options or {}).result()


def peers():
    ours = measure(linear, 3)[0]
    theirs = measure(search)[0]
    print(f"linear {ours:.2f} s, search {theirs:.1f} s: {theirs / ours:.1f} times faster")
    theirs = measure(boosting, 3)[0]
    for method in (trees, default):
        ours = measure(method, 2)[0]
        print(f"{method.__name__} {ours:.2f} s, boosting {theirs:.2f} s: {ours / theirs:.2f} times")


def scaling():
    for method in (linear, default):
        base = measure(method, 2)
        for sizes in ({"source_rows": 500_000}, {"target_rows": 2000}, {"sources": 10}):
            grown = measure(method, **sizes)
            print(
                f"{method.__name__}, {sizes}: {grown[0] / base[0]:.1f} times the time, "
                f"{grown[2] / base[2]:.1f} times the memory"
            )


def threads():
    runs = {jobs: measure(default, options={"n_jobs": jobs}) for jobs in (1, 2, -1)}
    for jobs, (wall, cpu, _, digest) in runs.items():
        same = "the same" if digest == runs[1][3] else "DIFFERENT"
        print(f"n_jobs={jobs}: {wall:.2f} s on {cpu / wall:.2f} cores, {same} predictions")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peers, scaling, threads)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", choices=[[], *parts], default=[])
    for name in parser.parse_args().parts or parts:
        parts[name]()
