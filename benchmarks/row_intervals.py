"""How well each row's 90% interval holds its label, on the suite's quantities and counts.

    python benchmarks/row_intervals.py --data DIR [DIR ...] [--draws 4] [--alone]

The score is Gneiting and Raftery's interval score, over that of the same model's symmetric
conformal interval. `worst_fifth` is a draw's least coverage among the fifths of its predictions.
With `--alone` the fits get no sources.
"""

import argparse
import warnings
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
import suite
from accuracy import barely_any_source, fitted, sources_learned_once

from lautum import LautumWarning

LEVEL = 0.9


def interval_score(labels, ends):
    low, high = ends.T
    missed = np.maximum(low - labels, 0) + np.maximum(labels - high, 0)
    return np.mean(high - low + 2 / (1 - LEVEL) * missed)


def measure(draw):
    model = fitted(draw, level=LEVEL)
    labels = draw.y_test
    rows = model._rows(draw.X_test)
    own = model._predictor.model
    ours = own.predict(rows, interval=True)
    conformal = replace(own, residuals=None).predict(rows, interval=True)
    fifths = pd.qcut(pd.Series(ours.values).rank(method="first"), 5, labels=False)

    def inside(ends):
        return pd.Series((ends[:, 0] <= labels) & (labels <= ends[:, 1]))

    scores = [interval_score(labels, one.interval) for one in (ours, conformal)]
    return {
        "dataset": draw.dataset,
        "m": draw.m,
        "score": np.log(scores[0] / scores[1]),
        "inside": inside(ours.interval).mean(),
        "worst_fifth": inside(ours.interval).groupby(fifths).mean().min(),
        "conformal_inside": inside(conformal.interval).mean(),
        "conformal_worst": inside(conformal.interval).groupby(fifths).mean().min(),
        "inside_50": inside(model.predict_interval(draw.X_test, level=0.5)).mean(),
        "inside_99": inside(model.predict_interval(draw.X_test, level=0.99)).mean(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, nargs="+", required=True, help="suites' folders")
    parser.add_argument("--only", nargs="*", default=(), help="these data sets alone")
    parser.add_argument("--draws", type=int, default=suite.DRAWS, help="of each cell")
    parser.add_argument("--alone", action="store_true", help="leave out the sources")
    args = parser.parse_args()

    warnings.simplefilter("ignore", LautumWarning)
    draws = (draw for folder in args.data for draw in suite.draws(folder, args.only, args.draws))
    draws = (draw for draw in draws if draw.task in ("regression", "count"))
    records = []
    for _, own in groupby(draws, lambda draw: draw.key[:2]):
        with sources_learned_once():
            records += [measure(barely_any_source(draw) if args.alone else draw) for draw in own]
    cells = pd.DataFrame(records).groupby(["m", "dataset"]).mean()
    for table in (cells, cells.groupby("m").mean()):
        print(table.assign(score=np.exp(table["score"])).round(3).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
