"""How far Table 1's excess risk, computed from samples, lies from the truth on average.

    python benchmarks/table_1_from_samples.py

Four weights, ten source rows for each target row, and a source whose weights are shifted. Prints
the mean of reported less true excess risk, over target-only's true excess risk.
"""

import argparse
import itertools
from collections import defaultdict

import numpy as np
import pandas as pd
from scipy.special import expit

from lautum import theory
from lautum.engine.losses import LOSSES

WEIGHTS = np.array([0.2, 0.8, -0.6, 0.4])  # the intercept first
DIRECTION = np.array([3, 1, 1, 1]) / 12**0.5
SIZES = [("squared", 30), ("squared", 100), ("logistic", 100), ("poisson", 100)]
LABELS = {
    "squared": lambda rng, raw: rng.normal(raw),
    "logistic": lambda rng, raw: rng.random(len(raw)) < expit(raw),
    "poisson": lambda rng, raw: rng.poisson(np.exp(raw)),
}


def gaussian_grid():
    """Points and probabilities that integrate over the three normal columns."""
    nodes, masses = np.polynomial.hermite_e.hermegauss(12)
    points = np.array([(1, *point) for point in itertools.product(nodes, repeat=3)])
    return points, np.prod(list(itertools.product(masses / masses.sum(), repeat=3)), axis=1)


def excess_risk(loss, weights, grid):
    points, masses = grid
    best = (points @ WEIGHTS)[:, None]
    raw = (points @ weights)[:, None]
    means = LOSSES[loss].mean(best)[:, 0]

    def risk(at):  # each loss is linear in the label, but for a term without the weights
        zero, one = (LOSSES[loss].value(np.full(len(at), y), at) for y in (0.0, 1.0))
        return masses @ (zero + means * (one - zero))

    return risk(raw) - risk(best)


def misses(loss, m, shift, repeats, rng):
    def draw(rows, weights):
        X = np.c_[np.ones(rows), rng.normal(size=(rows, 3))]
        return X, LABELS[loss](rng, X @ weights)

    grid = gaussian_grid()
    targets = []
    fits = defaultdict(list)
    for _ in range(repeats):
        targets.append(target := draw(m, WEIGHTS))
        problem = {"source": draw(10 * m, WEIGHTS + shift * DIRECTION), "loss": loss}
        fits["target only"].append(theory.asymptotic_weighted(target, loss=loss))
        fits["pooled"].append(theory.asymptotic_weighted(target, alpha=1 / 11, **problem))
        fits["alpha 0.5"].append(theory.asymptotic_weighted(target, alpha=0.5, **problem))
        fits["two-stage"].append(theory.asymptotic_two_stage(target, shared=[1, 2, 3], **problem))

    def luck(weights):
        """Of each target sample, at fixed weights. It has mean zero, and is most of the noise."""
        value = LOSSES[loss].value
        seen = [value(y, X @ weights[:, None]) - value(y, X @ WEIGHTS[:, None]) for X, y in targets]
        return np.mean(seen, axis=1) - excess_risk(loss, weights, grid)

    truths = {name: [excess_risk(loss, one.limit, grid) for one in fits[name]] for name in fits}
    found = pd.DataFrame(
        {
            name: np.subtract([one.excess_risk for one in fitted], truths[name])
            - luck(np.mean([one.limit for one in fitted], axis=0))
            for name, fitted in fits.items()
        }
    ) / np.mean(truths["target only"])
    return {**found.mean(), "largest standard error": found.sem().max()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--repeats", type=int, default=500)
    repeats = parser.parse_args().repeats
    rng = np.random.default_rng(0)
    rows = [
        {"loss": loss, "m": m, "shift": shift, **misses(loss, m, shift, repeats, rng)}
        for (loss, m), shift in itertools.product(SIZES, (0, 0.3, 0.6))
    ]
    print(pd.DataFrame(rows).round(2).to_string(index=False))


if __name__ == "__main__":
    main()
