"""Lautum's amounts beside pooled LightGBM and Lautum's regression, on the suites' skewed amounts.

    python benchmarks/amounts.py --data DIR [--only NAME ...] [--draws 2]

DIR holds the main suite, with the others as its folders. Labels that the suites keep as logarithms
are restored, and rows whose amount is 0 are dropped. `inside` is the share of labels in their 90%
intervals, and `held` that of draws whose test deviance is in its own. `over_expected` is the mean
label over the mean prediction.
"""

import argparse
import time
import warnings
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import suite
from accuracy import sources_learned_once
from sklearn.metrics import mean_gamma_deviance, mean_squared_error

from lautum import LautumWarning, TransferRegressor

AMOUNTS = {  # each data set's suite, and whether its label is a logarithm
    "california_housing": (".", True),
    "ames_housing": ("tables", True),
    "diamonds": ("tables", True),
    "developer_salary": ("tables", False),
    "gss_income": ("more_tables", False),
    "hotel_rates": ("more_tables", False),
    "injury_weeks": ("more_tables", False),
    "airbnb_prices": ("raw_tables", False),
}


def amount_draws(folder, name, repeats):
    part, is_log = AMOUNTS[name]
    for draw in suite.draws(folder / part, [name], repeats):
        y, y_test = (np.exp(one) if is_log else one for one in (draw.y, draw.y_test))
        kept = y > 0
        tested = y_test > 0
        draw = replace(draw, X=draw.X[kept], y=y[kept], domain=draw.domain[kept])
        yield replace(draw, X_test=draw.X_test[tested], y_test=y_test[tested])


def pooled_lightgbm(draw):
    """Test predictions of gamma boosting that is told the domain. Source rows choose the rounds."""
    X = pd.concat([draw.X.assign(domain=draw.domain), draw.X_test.assign(domain=draw.target)])
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    X = X.set_axis(range(X.shape[1]), axis=1)
    train = X[: len(draw.y)]
    settings = {
        "objective": "gamma",
        "learning_rate": 0.05,
        "num_leaves": 16,
        "min_data_in_leaf": 10,
        "feature_fraction_bynode": 0.5,
        "num_threads": 1,
        "verbosity": -1,
    }
    held = (np.arange(len(train)) % 5 == 0) & (draw.domain != draw.target)
    trial = lightgbm.train(
        settings,
        lightgbm.Dataset(train[~held], draw.y[~held]),
        1000,
        valid_sets=[lightgbm.Dataset(train[held], draw.y[held])],
        callbacks=[lightgbm.early_stopping(30, verbose=False)],
    )
    model = lightgbm.train(
        settings, lightgbm.Dataset(train, draw.y), round(1.1 * trial.best_iteration)
    )
    return model.predict(X[len(draw.y) :])


def measure(draw, loss):
    """One method's figures: Lautum's under that loss, or LightGBM's for None."""
    start = time.process_time()
    labels = draw.y_test
    found = {"dataset": draw.dataset, "target": draw.target, "m": draw.m, "index": draw.index}
    if loss is None:
        predicted = pooled_lightgbm(draw)
    else:
        model = TransferRegressor(target_domain=draw.target, loss=loss, n_jobs=1)
        model.fit(draw.X, draw.y, sample_domain=draw.domain)
        found["seconds"] = time.process_time() - start
        predicted = model.predict(draw.X_test)
        low, high = model.predict_interval(draw.X_test).T
        found["inside"] = np.mean((low <= labels) & (labels <= high))
        if loss == "gamma":
            said = model.assessment_.metrics["gamma_deviance"]
            found["held"] = float(said.low <= mean_gamma_deviance(labels, predicted) <= said.high)
    return found | {
        "method": loss or "lightgbm",
        "deviance": mean_gamma_deviance(labels, np.maximum(predicted, draw.y.min())),
        "squared_error": mean_squared_error(labels, predicted),
        "over_expected": labels.mean() / predicted.mean(),
    }


def records(folder, names, repeats, losses):
    for name in names:
        for _, own in groupby(amount_draws(folder, name, repeats), lambda draw: draw.target):
            own = list(own)
            for loss in losses:
                with sources_learned_once():  # so only the first draw's time is a whole fit's
                    first, *others = (measure(draw, loss) for draw in own)
                yield from (first, *(one | {"seconds": np.nan} for one in others))


def report(found):
    def against(other, figure):
        ratios = suite.ratios(found.assign(loss=found[figure]), "gamma", other)
        return np.exp(np.log(ratios).groupby("dataset").mean())

    ours = found[found["method"] == "gamma"].groupby("dataset")
    table = pd.DataFrame(
        {
            "deviance/lightgbm": against("lightgbm", "deviance"),
            "squared/regression": against("squared", "squared_error"),
            "time/regression": against("squared", "seconds"),
            "inside": ours["inside"].mean(),
            "held": ours["held"].mean(),
            "over_expected": ours["over_expected"].mean(),
        }
    )
    table.loc["geometric mean"] = np.exp(np.log(table).mean())
    return table.round(3).to_string()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the main suite's folder")
    parser.add_argument("--only", nargs="*", default=list(AMOUNTS), help="these data sets alone")
    parser.add_argument("--draws", type=int, default=2, help="of each cell")
    args = parser.parse_args()

    warnings.simplefilter("ignore", LautumWarning)
    found = records(args.data, args.only, args.draws, ("gamma", "squared", None))
    print(report(pd.DataFrame(found)))


if __name__ == "__main__":
    main()
