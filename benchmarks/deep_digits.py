"""Move a small network to a new domain by both Gibbs learners, and by fine-tuning.

    python benchmarks/deep_digits.py --data DIR [--problem objects] [--tune]

DIR holds digits_usps_mnist.csv.gz (the columns `collection`, `digit` and 256 grey levels) and
office_caltech.csv.gz (`collection`, `object` and 800 counts). Prints each method's test error, and
its estimated generalization error beside the true one. `--tune` prints the search that gave
METHODS their settings, which was run on the digits alone. Each takes about ten minutes on one core.
"""

import argparse
import itertools
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import nn

from lautum import LautumWarning, deep

LOSS = nn.CrossEntropyLoss(reduction="none")
TARGET_ROWS = 100
MOST_TEST_ROWS = 2000
TUNING_SEEDS = (0, 100)
PROBLEMS = {  # the file, its label, the target's collection, and the scaling of its inputs
    "digits": ("digits_usps_mnist", "digit", "mnist", lambda grey: grey / 255),
    "objects": ("office_caltech", "object", "caltech", np.log1p),
}
NO_PRIOR = 1e12

# The source network: trained by plain AdamW, or then moved to its mode at (prior variance, rate).
VARIANCES = [0.06, 0.2, 0.6]
RATES = [0.01, 0.03, 0.1]
STARTS = [None, *itertools.product(VARIANCES, RATES)]
FINE_TUNING = {"start": STARTS, "step": [1e-3, 3e-3, 1e-2, 3e-2], "mode_steps": [50, 200, 600]}
SEARCHES = [
    ("fine-tuning", {**FINE_TUNING, "prior_variance": [0.1, 1, NO_PRIOR]}),
    ("fine-tuning", {**FINE_TUNING, "prior_mean": [0], "prior_variance": [1]}),
    ("weighted", {"step": RATES, "alpha": [0.1, 0.25, 0.5, 0.75], "prior_variance": VARIANCES}),
    (
        "two-stage",
        {"start": STARTS, "shared": ["0", "2"], "prior_variance": [0.03, 0.1, 0.3, 1, 3]},
    ),
]

TUNED = {"start": (0.6, 0.03), "step": 0.01, "mode_steps": 50, "prior_variance": 1}
WEIGHTED = {"step": 0.03, "alpha": 0.5, "prior_variance": 0.2}
TWO_STAGE = {"start": (0.2, 0.03), "shared": "2", "prior_variance": 0.3}
SGLD = {"sampler": "sgld", "draws": 150, "warmup": 1000, "folds": None}
METHODS = {
    "source only": ("weighted", {**WEIGHTED, "alpha": 0}),
    "fine-tuning": ("fine-tuning", TUNED),
    "fine-tuning, plain start": ("fine-tuning", {**TUNED, "start": None}),
    "weighted": ("weighted", WEIGHTED),
    "weighted, prior on the start": (
        "weighted",
        {**WEIGHTED, "prior_mean": "start", "folds": None},
    ),
    "weighted, SGLD": (
        "weighted",
        {"alpha": 0.5, "prior_variance": 0.05, "prior_mean": "start", **SGLD},
    ),
    "two-stage, head shared": ("two-stage", TWO_STAGE),
    "two-stage, exact head": ("two-stage", {**TWO_STAGE, "shared": "0", "prior_variance": 1}),
}
GRIDS = {  # for deep.choose_settings, which sees the target's training rows alone
    "fine-tuning": {"step": [1e-3, 3e-3, 1e-2], "prior_variance": [0.1, 1]},
    "weighted": {"alpha": [0.1, 0.5], "prior_variance": [0.02, 0.06, 0.2]},
    "two-stage, head shared": {"prior_variance": [0.01, 0.03, 0.1, 0.3, 1]},
}


def read_problem(folder, problem):
    """The source's rows, and all of the target's."""
    name, label, target, scale = PROBLEMS[problem]
    frame = pd.read_csv(folder / f"{name}.csv.gz")
    X = torch.tensor(scale(frame.drop(columns=["collection", label]).to_numpy())).float()
    y = torch.tensor(pd.factorize(frame[label], sort=True)[0])
    is_target = torch.tensor((frame["collection"] == target).to_numpy())
    return (X[~is_target], y[~is_target]), (X[is_target], y[is_target])


class Trial:
    """One sample of target rows, its test rows, and the networks trained on the source."""

    def __init__(self, source, everything, seed):
        torch.manual_seed(seed)
        order = torch.randperm(len(everything[1]))
        self.source = source
        self.seed = seed
        self.target = tuple(part[order[:TARGET_ROWS]] for part in everything)
        self.test = tuple(part[order[TARGET_ROWS:][-MOST_TEST_ROWS:]] for part in everything)
        network = nn.Sequential(nn.Linear(source[0].shape[1], 32), nn.ReLU(), nn.Linear(32, 10))
        optimizer = torch.optim.AdamW(network.parameters(), 3e-3)
        for _ in range(1000):
            batch = torch.randperm(len(source[1]))[:128]
            optimizer.zero_grad()
            LOSS(network(source[0][batch]), source[1][batch]).mean().backward()
            optimizer.step()
        self.networks = {None: network}

    def network(self, start):
        if start not in self.networks:
            self.networks[start] = deep.weighted(
                self.networks[None],
                self.source,
                loss=LOSS,
                gamma=len(self.source[1]),
                prior_variance=start[0],
                step=start[1],
                sampler="mode",
                folds=None,
            ).module()
        return self.networks[start]

    def run(self, method, *, start=None, grid=None, **settings):
        # With no source rows, the mode is fine-tuning: Adam on the target, with weight decay.
        learner, usual = {
            "fine-tuning": (deep.weighted, {"prior_mean": "start"}),
            "weighted": (
                deep.weighted,
                {"source": self.source, "gamma": TARGET_ROWS + len(self.source[1])},
            ),
            "two-stage": (deep.two_stage, {"prior_mean": "start"}),
        }[method]
        sampler = "exact" if settings.get("shared") == "0" else "mode"
        options = {"gamma": TARGET_ROWS, "sampler": sampler, **usual, **settings}
        options |= {"loss": LOSS, "random_state": self.seed}
        if grid:
            learner = partial(deep.choose_settings, learner, grid=grid)
            options = {name: value for name, value in options.items() if name not in grid}
        network = self.network(start)
        began = time.process_time()
        result = learner(network, self.target, **options)
        seconds = time.process_time() - began
        posterior = result.posterior if grid else result
        probabilities = posterior.predict(self.test[0], transform=nn.Softmax(1))
        return {
            "error": 100 * (probabilities.argmax(1) != self.test[1]).double().mean().item(),
            "log_loss": nn.functional.nll_loss(probabilities.log(), self.test[1]).item(),
            "true_gap": posterior.expected_loss(self.test) - posterior.train_loss,
            "estimated_gap": posterior.generalization_error(),
            "seconds": seconds,
            "chosen": str(result.settings) if grid else "",
        }


def tune(data):
    trials = [Trial(*data, seed) for seed in TUNING_SEEDS]
    records = []
    for method, grid in SEARCHES:
        for values in itertools.product(*grid.values()):
            settings = dict(zip(grid, values, strict=True))
            errors = [trial.run(method, folds=None, **settings)["error"] for trial in trials]
            records.append({"method": method, "start": None, **settings, "error": np.mean(errors)})
    table = pd.DataFrame(records).sort_values(["method", "error"]).astype({"start": str})
    print(table.groupby(["method", "start", "shared"], dropna=False).head(2).to_string(index=False))


def compare(data, repetitions, output):
    records = []
    for seed in range(1, repetitions + 1):
        trial = Trial(*data, seed)
        for name, (method, settings) in METHODS.items():
            records.append({"seed": seed, "method": name, **trial.run(method, **settings)})
            if name in GRIDS:
                chosen = trial.run(method, grid=GRIDS[name], **settings)
                records.append({"seed": seed, "method": f"{name}, chosen", **chosen})
        print(f"repetition {seed} of {repetitions}", flush=True)
    results = pd.DataFrame(records)
    output.parent.mkdir(exist_ok=True)
    results.to_csv(output, index=False)
    baseline = results.query("method == 'fine-tuning'").set_index("seed")["error"]
    results["over_fine_tuning"] = results["error"] - results["seed"].map(baseline)
    by_method = results.drop(columns=["seed", "chosen"]).groupby("method", sort=False)
    for title, table in (("Means", by_method.mean()), ("Standard errors", by_method.sem())):
        print(f"\n{title}\n{table.round(2).to_string(na_rep='')}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--problem", choices=PROBLEMS, default="digits")
    parser.add_argument("--repetitions", type=int, default=7)
    parser.add_argument("--tune", action="store_true")
    options = parser.parse_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore", LautumWarning)  # fine-tuning stops short on purpose

    data = read_problem(options.data, options.problem)
    if options.tune:
        tune(data)
    else:
        output = Path(__file__).parent / "results" / f"deep_{options.problem}.csv"
        compare(data, options.repetitions, output)


if __name__ == "__main__":
    main()
