"""Simulations of the advice, the importance and the path's bias and variance.

python benchmarks/explanations.py [advice] [importance] [path] [--repeats 100]
"""

import argparse
import warnings
from unittest.mock import patch

import numpy as np
import pandas as pd
from accuracy import estimator_for
from scipy.special import expit

from lautum import LautumWarning
from lautum.assessment import figures

TASKS = ("regression", "binary", "count")
SLOPES = np.array([1, -0.7, 0.5, 0, 0, 0, 0, 0])


def labels(task, signal, rng):
    if task == "regression":
        return signal + rng.normal(size=len(signal))
    if task == "binary":
        return rng.random(len(signal)) < expit(1.5 * signal - 0.5)
    return rng.poisson(np.exp(signal / 2 + 0.5))


def assessed(task, rows, rng, signal_of, first_stage="linear", sources=300):
    X = rng.normal(size=(rows + sources, 8))
    own = np.arange(rows + sources) < rows
    y = labels(task, signal_of(X, own), rng)
    site = np.where(own, 0, 1 + np.arange(len(X)) % 3)
    model = estimator_for(task, target_domain=0, first_stage=first_stage)
    return model.fit(X, y, sample_domain=site).assessment_


def advice(repeats, rng):
    """How often the model is called useful."""
    signals = {
        "all noise": lambda X, own: 0 * own,
        "the target is noise": lambda X, own: X @ SLOPES * ~own,
        "a real signal": lambda X, own: X @ SLOPES,
    }
    for name, signal in signals.items():
        for rows in (20, 80):
            fits = (assessed(TASKS[i % 3], rows, rng, signal) for i in range(repeats))
            useful = np.mean([one.use_verdict == "useful" for one in fits])
            yield {"labels": name, "rows": rows, "useful": useful}


def importance(repeats, rng):
    """With the default model and 80 rows, one slope being 0.8 higher at the target."""
    for task in TASKS:
        found = []
        for _ in range(max(repeats // 5, 1)):
            table = assessed(task, 80, rng, lambda X, own: X @ SLOPES + 0.8 * own * X[:, 3], "auto")
            table = table.importance.set_index("column")
            first = set(table.index[:4]) == {"x0", "x1", "x2", "x3"}
            found.append((first, table["change"].idxmax() == "x3"))
        first, changed = np.mean(found, axis=0)
        yield {"task": task, "true columns first": first, "change found": changed}


def path(repeats, rng):
    """The largest miss along the path, over target-only's excess risk."""
    own = np.arange(340) < 40
    for shift in (0, 0.2):
        reported = []
        weights = []
        for _ in range(5 * repeats):
            X = rng.normal(size=(340, 8))
            y = X @ SLOPES + shift * ~own * X.sum(axis=1) + rng.normal(size=340)
            model = estimator_for("regression", target_domain=True, first_stage="linear")
            model.set_params(strategies="two_stage")
            with patch.object(figures, "path_table", spy(weights)):
                table = model.fit(X, y, sample_domain=own).assessment_.path
            reported.append(table[["squared_bias", "variance"]].to_numpy().T)
        bias = ((np.mean(weights, axis=0) - [0, *SLOPES]) ** 2).sum(axis=1)
        variance = np.var(weights, axis=0).sum(axis=1)
        misses = np.abs(np.mean(reported, axis=0) - [bias, variance]).max(axis=1)
        yield {"shift": shift} | dict(
            zip(("bias", "variance"), misses / (bias + variance)[-1], strict=True)
        )


def spy(weights, table=figures.path_table):
    """Note the intercept and slopes of each learner on the path."""

    def noting(fit):
        design = np.column_stack([np.ones(len(fit.target)), fit.data.rows.inputs])
        raws = [fit.at_fixed_alpha(one).raw[:, 0] for one in fit.strategies.path(own=False)]
        weights.append(np.linalg.lstsq(design, np.transpose(raws[::-1]))[0].T)
        return table(fit)

    return noting


def main():
    parts = {part.__name__: part for part in (advice, importance, path)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; all by default")
    parser.add_argument("--repeats", type=int, default=100)
    args = parser.parse_args()
    warnings.simplefilter("ignore", LautumWarning)
    for name in args.parts or parts:
        table = pd.DataFrame(parts[name](args.repeats, np.random.default_rng(0)))
        print(parts[name].__doc__, table.round(3).to_string(index=False), sep="\n", flush=True)


if __name__ == "__main__":
    main()
