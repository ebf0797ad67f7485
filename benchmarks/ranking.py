"""Does `rank_features` order pretrained networks as their test losses do, and predict the error?

    python benchmarks/ranking.py --data DIR

DIR holds sets.json and the files that it lists: tables with the columns `text` and `label`, and
npz files with the arrays `images` and `labels`. Embeddings are cached by Backbone, and the peers'
scores in benchmarks/results/, so only the first run is slow (about half an hour on one core).
"""

import argparse
import hashlib
import json
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import ranking_peers as peers
from scipy.special import softmax
from scipy.stats import kendalltau
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from lautum import LautumWarning, rank_features
from lautum.deep.backbone import Backbone, embed_layers
from lautum.ranking.probe import fit_probe

# The output, and an earlier layer: two blocks before it, or a ResNet's last stage but one.
NETWORKS = {
    "text": {
        "sentence-transformers/all-MiniLM-L6-v2": [-1, -3],
        "intfloat/e5-small-v2": [-1, -3],
        "cross-encoder/ms-marco-MiniLM-L6-v2": [-1, -3],
        "google-t5/t5-small": [-1, -3],
        "distilbert/distilbert-base-uncased": [-1, -3],
    },
    "image": {
        "microsoft/resnet-18": [-1, -2],
        "microsoft/resnet-50": [-1, -2],
        "facebook/dinov2-small": [-1, -3],
    },
}
MOST_IMAGES = 1000
SIZES = (60, 200)
FIRST_DRAW = 20  # the earlier draws served to choose the method
RESULTS = Path(__file__).parent / "results"
TRUTHS = ("logistic test loss", "own test loss")


def embedded(folder, about):
    if about["modality"] == "text":
        table = pd.read_csv(folder / about["file"])
        inputs = table["text"]
        labels = table["label"]
    else:
        arrays = np.load(folder / about["file"])
        inputs = arrays["images"][:MOST_IMAGES]
        labels = arrays["labels"][:MOST_IMAGES]
    features = {}
    for name, layers in NETWORKS[about["modality"]].items():
        for layer, X in zip(layers, embed_layers(Backbone(name), inputs, layers), strict=True):
            features[f"{name} {layer}"] = X.astype(np.float64)
    return features, np.unique(labels, return_inverse=True)[1]


def peer_scores(X, y, train, test):
    """Kept on disk under a digest of the inputs and of the peers' code."""
    digest = hashlib.sha256(Path(peers.__file__).read_bytes())
    for part in (X[train], y[train], test):
        digest.update(part.tobytes())
    path = RESULTS / "ranking_peers" / f"{digest.hexdigest()[:24]}.json"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(peers.score_all(X[train], y[train], X[test], y[test])))
    return json.loads(path.read_text())


def own_head(X, y, train, test):
    """How the head that `lautum rank --save` keeps does on the test rows."""
    classes, codes = np.unique(y[train], return_inverse=True)
    chances = softmax(fit_probe(X[train], codes, len(classes)).probe.raw(X[test]), axis=1)
    indicators = y[test, None] == classes
    squares = ((chances - indicators) ** 2).sum(axis=1) + ~indicators.any(axis=1)
    return {
        "own test brier": squares.mean() / (2 if len(classes) == 2 else 1),
        "own test loss": peers.log_losses(classes, chances, y[test]).mean(),
        "own test error": np.mean(classes[chances.argmax(axis=1)] != y[test]),
    }


def one_draw(features, y, size, draw):
    order = np.random.default_rng([size, draw]).permutation(len(y))
    train = order[:size]
    test = order[size:]
    labelled = {name: X[train] for name, X in features.items()}
    start = time.process_time()
    table = rank_features(labelled, y[train])
    table["seconds"] = (time.process_time() - start) / len(features)
    table["rank_features"] = -np.arange(len(table))
    if draw == FIRST_DRAW:
        start = time.process_time()
        for X in labelled.values():
            peers.cross_validate(scale(X), y[train])
        table["cross-validation seconds"] = (time.process_time() - start) / len(features)
    others = {
        name: peer_scores(X, y, train, test) | own_head(X, y, train, test)
        for name, X in features.items()
    }
    return table.join(pd.DataFrame(others).T).reset_index().assign(labels=size, draw=draw)


def taus(results, truth):
    def of_draw(draw):
        # A score that ties every network has told nothing.
        found = {name: kendalltau(draw[name], -draw[truth]).statistic for name in methods}
        return pd.Series(found).fillna(0)

    methods = ["rank_features", *peers.NAMES]
    by_draw = results.groupby(["set", "labels", "draw"]).apply(of_draw)
    table = by_draw.groupby(["set", "labels"]).mean().T
    behind = by_draw.rsub(by_draw["rank_features"], axis=0).groupby(["set", "labels"])
    table["mean", ""] = by_draw.mean()
    table["se of lead", ""] = np.sqrt((behind.sem() ** 2).sum()) / behind.ngroups
    return table


def calibration(results):
    error = results["own test error"]
    loss = results["own test loss"]
    best = results.groupby(["set", "labels", "draw"])["own test loss"].transform("min")
    figures = results[["set", "labels"]].assign(
        test_error=100 * error,
        predicted=100 * results["error_rate"],
        miss=100 * (results["error_rate"] - error).abs(),
        first_choice_bias=100 * (results["error_rate"] - error)[results["versus_best"] == "best"],
        error_covered=error.between(results["error_rate_low"], results["error_rate_high"]),
        loss_covered=loss.between(results["log_loss_low"], results["log_loss_high"]),
        brier_covered=results["own test brier"].between(
            results["brier_low"], results["brier_high"]
        ),
        best_called_worse=(results["versus_best"] == "worse")[loss == best].astype(float),
        own_loss=loss,
        logistic_loss=results["logistic test loss"],
    )
    by_set = figures.groupby(["labels", "set"]).mean()
    means = by_set.groupby("labels").mean().assign(set="mean").set_index("set", append=True)
    return pd.concat([by_set, means])


def speed(results):
    timed = results.dropna(subset="cross-validation seconds")
    table = timed.groupby(["set", "labels"])[["seconds", "cross-validation seconds"]].mean()
    table.loc[("mean", ""), :] = table.mean()
    return table.assign(ratio=table["cross-validation seconds"] / table["seconds"])


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--set", action="append", help="run only this data set; repeatable")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", LautumWarning)

    tables = []
    numbers = range(FIRST_DRAW, FIRST_DRAW + arguments.draws)
    for about in json.loads((arguments.data / "sets.json").read_text()):
        if arguments.set and about["name"] not in arguments.set:
            continue
        features, y = embedded(arguments.data, about)
        with threadpool_limits(1):
            rank_features({name: X[:50] for name, X in features.items()}, y[:50])  # warm up
            for size in SIZES:
                draws = [one_draw(features, y, size, draw) for draw in numbers]
                tables.append(pd.concat(draws).assign(set=about["name"]))
    results = pd.concat(tables, ignore_index=True)
    results.to_csv(RESULTS / "ranking.csv", index=False)
    for truth in TRUTHS:
        print(f"\nKendall's tau against the {truth}\n{taus(results, truth).round(3).to_string()}")
    print(f"\nError rates in points, and intervals\n{calibration(results).round(3).to_string()}")
    print(f"\nCPU seconds a representation\n{speed(results).round(4).to_string()}")


if __name__ == "__main__":
    main()
