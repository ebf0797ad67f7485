"""Move a small network from USPS to MNIST digits with both Gibbs learners.

    python benchmarks/deep_digits.py --data DIR

DIR holds digits_usps_mnist.csv.gz: the columns `collection` (usps or mnist), `digit`, and 256 grey
levels from 0 to 255. Prints each method's test error, and the estimated generalization error of a
draw beside the true one. Takes about five minutes on one core.
"""

import argparse
import copy
import time
import warnings
from functools import partial
from pathlib import Path

import pandas as pd
import torch
from torch import nn

from lautum import deep
from lautum.support.errors import LautumWarning

LOSS = nn.CrossEntropyLoss(reduction="none")
TEST_ROWS = 2000


def read_digits(folder):
    frame = pd.read_csv(folder / "digits_usps_mnist.csv.gz")
    return {
        name: (
            torch.tensor(rows.filter(like="px_").to_numpy() / 255, dtype=torch.float32),
            torch.tensor(rows["digit"].to_numpy()),
        )
        for name, rows in frame.groupby("collection")
    }


def new_network():
    return nn.Sequential(nn.Linear(256, 32), nn.ReLU(), nn.Linear(32, 10))


def trained(network, data, steps, rate):
    """A copy of the network after some steps of AdamW."""
    network = copy.deepcopy(network)
    optimizer = torch.optim.AdamW(network.parameters(), rate)
    for _ in range(steps):
        batch = torch.randperm(len(data[1]))[:128]
        optimizer.zero_grad()
        LOSS(network(data[0][batch]), data[1][batch]).mean().backward()
        optimizer.step()
    return network


def scores(probabilities, labels):
    return {
        "error_rate": (probabilities.argmax(1) != labels).double().mean().item(),
        "log_loss": nn.functional.nll_loss(probabilities.clamp(min=1e-30).log(), labels).item(),
    }


def repetition(digits, target_rows, seed):
    """One sample of target rows, and a record for each method on it."""
    torch.manual_seed(seed)
    source, order = digits["usps"], torch.randperm(len(digits["mnist"][1]))
    target = tuple(part[order[:target_rows]] for part in digits["mnist"])
    test = tuple(part[order[-TEST_ROWS:]] for part in digits["mnist"])
    pretrained = trained(new_network(), source, 1000, 3e-3)

    baselines = {
        "source only": lambda: pretrained,
        "target only": lambda: trained(new_network(), target, 300, 3e-3),
        "fine-tuning": lambda: trained(pretrained, target, 300, 1e-3),
    }
    for method, fit in baselines.items():
        began = time.process_time()
        network = fit()
        seconds = time.process_time() - began
        probabilities = network(test[0]).softmax(1).detach()
        yield {"method": method, "seconds": seconds, **scores(probabilities, test[1])}

    # A network that never saw the target rows has a gap too, by chance alone, with mean zero.
    with torch.no_grad():
        luck = (
            LOSS(pretrained(test[0]), test[1]).mean()
            - LOSS(pretrained(target[0]), target[1]).mean()
        ).item()

    common = {"loss": LOSS, "prior_variance": 0.05, "prior_mean": "start", "random_state": seed}
    common |= {"draws": 150, "thin": 10, "warmup": 1000}
    pooled_rows = target_rows + len(source[1])
    learners = {
        "weighted": partial(deep.weighted, source=source, alpha=0.5, gamma=pooled_rows),
        "two-stage": partial(deep.two_stage, shared="0", gamma=target_rows, sampler="mala"),
    }
    for method, learner in learners.items():
        began = time.process_time()
        reweighted = learner(pretrained, target, folds=None, **common)
        seconds = time.process_time() - began
        posterior = learner(
            pretrained, target, **common
        )  # the same draws, and the default estimate
        yield {
            "method": method,
            "seconds": seconds,
            **scores(posterior.predict(test[0], transform=nn.Softmax(1)), test[1]),
            "true_gap": posterior.expected_loss(test) - posterior.train_loss,
            "chance_gap": luck,
            "estimated_gap": posterior.generalization_error(),
            "reweighted_gap": reweighted.generalization_error(),
            "reweighting_warned": float(any("trusted" in text for text in reweighted.warnings)),
            "effective_draws": posterior.effective_sample_size,
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--target-rows", type=int, default=100)
    parser.add_argument("--repetitions", type=int, default=5)
    options = parser.parse_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore", LautumWarning)  # counted in the table instead

    digits, records = read_digits(options.data), []
    for seed in range(1, options.repetitions + 1):  # the settings were chosen on seed 0
        records += [{"seed": seed, **row} for row in repetition(digits, options.target_rows, seed)]
        print(f"repetition {seed} of {options.repetitions}", flush=True)

    results = pd.DataFrame(records)
    output = Path(__file__).parent / "results" / "deep_digits.csv"
    output.parent.mkdir(exist_ok=True)
    results.to_csv(output, index=False)
    by_method = results.drop(columns="seed").groupby("method", sort=False)
    for title, table in (("Means", by_method.mean()), ("Standard errors", by_method.sem())):
        print(f"\n{title}\n{table.round(3).to_string(na_rep='')}")
    print(f"\n{time.process_time():.0f} CPU seconds in all")


if __name__ == "__main__":
    main()
