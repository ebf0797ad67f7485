"""How a fit's time and memory grow with each size, under a cap of 4 GB on its address space.

    python benchmarks/growth.py [NAME ...]

Each case is fitted at a usual size and at a large one, each in a fresh process on one thread.
"""

import argparse
import multiprocessing
import os
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

from lautum import LautumWarning, TransferClassifier, summarize
from lautum.support.errors import InputError

CAP = 4 * 2**30
LEVELS = 100
TEST_ROWS = 1000

# The size that grows, its usual and large values, and whatever else is not as in `make`.
CASES = {
    "categories": ("categories", 6, 60, {}),
    "more-categories": ("categories", 20, 200, {}),
    "categories-linear": ("categories", 20, 200, {"first_stage": "linear"}),
    "categories-summary": ("categories", 20, 200, {"summarized": True}),
    "numbers": ("numbers", 500, 5000, {}),
    "classes": ("classes", 30, 300, {}),
    "more-classes": ("classes", 100, 1000, {}),
    "target-rows": ("target_rows", 500, 5000, {"classes": 3}),
    "group-size": ("group_size", 20, 200, {"classes": 3, "target_rows": 2000}),
    "sources": ("sources", 20, 200, {"numbers": 500}),
}


def make(source_rows=6000, target_rows=200, numbers=20, categories=0, classes=2, sources=1, seed=0):
    """The sources' rows, the target's, then test rows. Five of the categorical columns matter."""
    rng = np.random.default_rng(seed)
    rows = source_rows + target_rows + TEST_ROWS
    values = rng.standard_normal((rows, numbers))
    weights, change = rng.standard_normal((2, numbers, classes)) * 1.5 / np.sqrt(numbers)
    logits = values @ weights
    logits[source_rows:] += 0.3 * values[source_rows:] @ change
    logits[:, 0] += 0.5 * values[:, 0] * values[:, 1] + np.sin(2 * values[:, 2])
    columns = {f"x{j}": column for j, column in enumerate(values.T)}
    for j in range(categories):
        codes = rng.integers(LEVELS, size=rows)
        columns[f"c{j}"] = pd.Categorical.from_codes(codes, [f"v{i}" for i in range(LEVELS)])
        if j < 5:
            logits += 0.5 * rng.standard_normal((LEVELS, classes))[codes]
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    y[:classes] = np.arange(classes)
    domain = np.r_[1 + np.arange(source_rows) % sources, np.zeros(target_rows, dtype=int)]
    return pd.DataFrame(columns), y, domain


def run(first_stage="auto", summarized=False, group_size=None, **sizes):
    """CPU seconds, peak MB, and the log loss on the test rows; or the reason for a refusal."""
    warnings.simplefilter("ignore", LautumWarning)
    X, y, domain = make(**sizes)
    new = X[-TEST_ROWS:]
    truth = y[-TEST_ROWS:]
    X = X[:-TEST_ROWS]
    y = y[:-TEST_ROWS]
    model = TransferClassifier(first_stage=first_stage, n_jobs=1)
    start = time.process_time()
    try:
        if summarized:
            summary = summarize(X[domain > 0], y[domain > 0], task="classification")
            model.fit(X[domain == 0], y[domain == 0], summaries=[summary])
        else:
            groups = None if group_size is None else np.arange(len(y)) // group_size
            model.set_params(target_domain=0).fit(X, y, sample_domain=domain, groups=groups)
    except InputError as refusal:
        return time.process_time() - start, _peak(), str(refusal)
    seconds = time.process_time() - start
    loss = log_loss(truth, model.predict_proba(new), labels=model.classes_)
    return seconds, _peak(), f"log loss {loss:.3f}"


def _peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _start():
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    run(source_rows=300, target_rows=30)  # imports are not what is timed


def measure(**options):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start) as pool:
        return pool.submit(run, **options).result()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", choices=[[], *CASES], default=[])
    os.environ["OMP_NUM_THREADS"] = "1"
    for name in parser.parse_args().names or CASES:
        size, usual, large, others = CASES[name]
        before, after = (measure(**others, **{size: count}) for count in (usual, large))
        print(
            f"{name}: {usual} to {large} {size}: {after[0] / before[0]:.1f} times the time "
            f"({before[0]:.1f} to {after[0]:.1f} s), {after[1]:.0f} MB; {before[2]}, {after[2]}",
            flush=True,
        )
