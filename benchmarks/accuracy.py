"""Fit Lautum with its defaults on every draw of the real-data suite.

    python benchmarks/accuracy.py --data DIR [--only NAME ...] [--draws 4] [--shuffled]

Results are appended to a file as they come, so a stopped run resumes. With `--shuffled` the
sources' labels are shuffled, which makes them useless. `accuracy_report.py` scores the results.
"""

import argparse
import json
import time
import warnings
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from unittest.mock import patch

import numpy as np
import suite
from joblib import Parallel, delayed
from joblib import hash as digest
from sklearn.metrics import roc_auc_score

from lautum import LautumWarning, TransferClassifier, TransferRegressor
from lautum.api import training
from lautum.sources.expansion import expand

RESULTS = Path(__file__).parent / "results"


def results_file(folder, shuffled):
    return folder / ("shuffled.jsonl" if shuffled else "accuracy.jsonl")


def read_results(path):
    """A line cut short by a stop is not a result."""
    lines = path.read_text().splitlines(keepends=True) if path.exists() else []
    return [json.loads(line) for line in lines if line.endswith("\n")]


def estimator_for(task, **options):
    if task in ("binary", "multiclass"):
        return TransferClassifier(n_jobs=1, **options)
    return TransferRegressor(loss="poisson" if task == "count" else "squared", n_jobs=1, **options)


def fitted(draw, **options):
    model = estimator_for(draw.task, target_domain=draw.target, **options)
    return model.fit(draw.X, draw.y, sample_domain=draw.domain)


def predicted(model, X):
    return model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)


def suite_estimate(metrics, task):
    """The estimate of the suite's loss, which sums the Brier score over two classes too."""
    figure = metrics["brier" if "brier" in metrics else next(iter(metrics))]
    return {end: value * (2 if task == "binary" else 1) for end, value in vars(figure).items()}


def barely_any_source(draw):
    """The target's rows, and just enough others to name every class."""
    kept = draw.domain == draw.target
    if draw.task in ("binary", "multiclass"):
        kept[np.unique(draw.y, return_index=True)[1]] = True
    return replace(draw, X=draw.X[kept], y=draw.y[kept], domain=draw.domain[kept])


def figures_on_test(model, draw):
    if draw.task in ("binary", "multiclass"):
        probabilities = model.predict_proba(draw.X_test)
        figures = {"loss": suite.loss(draw, probabilities)}
        if draw.task == "binary":
            figures["auc"] = roc_auc_score(draw.y_test, probabilities[:, 1])
        return figures
    low, high = model.predict_interval(draw.X_test).T
    return {
        "loss": suite.loss(draw, model.predict(draw.X_test)),
        "labels_covered": np.mean((low <= draw.y_test) & (draw.y_test <= high)),
        "label_interval_width": np.mean(high - low),
    }


def sources_learned_once():
    """A target's draws share their source rows, so within this, what those teach is kept."""
    kept = {}

    def expand_once(data, *rest, **options):
        rows = data.source_rows()
        key = digest((data.columns, rows.inputs, rows.labels))
        if key not in kept:
            kept[key] = expand(data, *rest, **options)
        return kept[key]

    return patch.object(training, "expand", expand_once)


def measure_target(draws, shuffled):
    """Only the first draw's time is that of a whole fit."""
    with sources_learned_once():
        records = [measure(draw, shuffled) for draw in draws]
    return [records[0], *(record | {"seconds": None} for record in records[1:])]


def measure(draw, shuffled):
    warnings.simplefilter("ignore", LautumWarning)
    if shuffled:
        y = draw.y.copy()
        source = draw.domain != draw.target
        y[source] = np.random.RandomState(draw.index).permutation(y[source])
        draw = replace(draw, y=y)
    start = time.process_time()
    model = fitted(draw)
    seconds = time.process_time() - start
    alone = fitted(barely_any_source(draw), strategies=["target_only"])

    metrics = model.assessment_.metrics
    return {
        **dict(zip(("dataset", "target", "m", "index"), draw.key, strict=True)),
        "task": draw.task,
        "features": draw.X.shape[1],
        "seconds": seconds,
        "verdict": model.assessment_.verdict,
        **suite_estimate(metrics, draw.task),
        "left_out": suite_estimate(model.assessment_.left_out_metrics, draw.task)["estimate"],
        "extrapolated": model.extrapolated(draw.X_test).mean(),
        "estimated_auc": metrics["auc"].estimate if "auc" in metrics else None,
        **figures_on_test(model, draw),
        **{f"alone_{name}": value for name, value in figures_on_test(alone, draw).items()},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder with suite.json")
    parser.add_argument("--only", nargs="*", default=(), help="these data sets alone")
    parser.add_argument("--draws", type=int, default=suite.DRAWS, help="of each cell")
    parser.add_argument("--shuffled", action="store_true", help="shuffle the sources' labels")
    parser.add_argument("--results", type=Path, default=RESULTS, help="empty it to start afresh")
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()

    path = results_file(args.results / args.data.resolve().name, args.shuffled)
    path.parent.mkdir(parents=True, exist_ok=True)
    done = read_results(path)
    path.write_text("".join(json.dumps(record) + "\n" for record in done))
    keys = {(one["dataset"], one["target"], one["m"], one["index"]) for one in done}
    left = (draw for draw in suite.draws(args.data, args.only, args.draws) if draw.key not in keys)
    run = Parallel(args.jobs, return_as="generator_unordered")
    targets = (list(draws) for _, draws in groupby(left, lambda draw: draw.key[:2]))
    for records in run(delayed(measure_target)(draws, args.shuffled) for draws in targets):
        with path.open("a") as file:
            file.writelines(json.dumps(record) + "\n" for record in records)
        print(*list(records[0].values())[:2], f"{records[0]['seconds']:.1f} s", flush=True)


if __name__ == "__main__":
    main()
