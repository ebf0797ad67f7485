"""Test loss from summaries made site by site, over that from the rows, on the real-data suite.

    python benchmarks/summaries_suite.py --data DIR [--only NAME ...] [--draws 2] [--trees]

Both fits use first_stage="linear"; with --trees, both use the default first stage.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import suite

import lautum

TASKS = {"binary": "classification", "multiclass": "classification"}


def summaries_of(draw: suite.Draw, trees: bool) -> list[lautum.SourceSummary]:
    task = TASKS.get(draw.task, draw.task)
    sites = {name: draw.domain == name for name in np.unique(draw.domain) if name != draw.target}
    return [
        lautum.summarize(
            draw.X[rows], draw.y[rows], task=task, name=name, trees=trees, allow_small=True
        )
        for name, rows in sites.items()
    ]


def loss_of(draw: suite.Draw, summaries: list | None, trees: bool) -> float:
    options = {"target_domain": draw.target, "first_stage": "auto" if trees else "linear"}
    if draw.task in TASKS:
        model = lautum.TransferClassifier(**options)
    else:
        model = lautum.TransferRegressor(
            loss="poisson" if draw.task == "count" else "squared", **options
        )
    if summaries is None:
        model.fit(draw.X, draw.y, sample_domain=draw.domain)
    else:
        own = draw.domain == draw.target
        model.fit(draw.X[own], draw.y[own], summaries=summaries)
    if draw.task not in TASKS:
        return suite.loss(draw, model.predict(draw.X_test))
    # A class may be too rare at every site to be named.
    probabilities = np.zeros((len(draw.y_test), max(draw.y.max(), draw.y_test.max()) + 1))
    probabilities[:, model.classes_] = model.predict_proba(draw.X_test)
    return suite.loss(draw, probabilities)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", nargs="*", default=[])
    parser.add_argument("--draws", type=int, default=2)
    parser.add_argument("--trees", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore", lautum.LautumWarning)

    records = []
    made_for = None
    for draw in suite.draws(options.data, options.only, options.draws):
        if made_for != draw.key[:2]:  # a target's draws share their source rows
            made_for = draw.key[:2]
            summaries = summaries_of(draw, options.trees)
        for method, given in (("rows", None), ("summaries", summaries)):
            records.append((*draw.key, method, loss_of(draw, given, options.trees)))
    losses = pd.DataFrame(records, columns=["dataset", "target", "m", "index", "method", "loss"])
    results = Path(__file__).parent / "results"
    results.mkdir(exist_ok=True)
    losses.to_csv(results / "summaries_suite.csv", index=False)

    ratios = suite.ratios(losses, "summaries", "rows")
    by_data_set = ratios.groupby("dataset").agg(score=suite.score, worst_cell="max")
    print(by_data_set.round(3).to_string())
    print(f"Summaries over rows, {len(ratios)} cells: {suite.score(ratios):.3f}")


if __name__ == "__main__":
    main()
