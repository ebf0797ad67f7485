"""Saved sources of the default first stage, with networks and site trees, and what they predict.

Run with the release that wrote format 2, this made that format's sample. Never run it again.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import lautum
from lautum import tuning

SAMPLE = Path(__file__).parent / "format_2" / "summaries" / "default_stage.lautum"
EXPECTED = SAMPLE.with_suffix(".json")


def table(rows, seed):
    rng = np.random.RandomState(seed)  # its stream is frozen across NumPy versions
    X = pd.DataFrame(
        {"dose": rng.uniform(-2, 2, rows), "ward": rng.choice(["north", "south"], rows)}
    )
    y = X["dose"] + np.sin(2 * X["dose"]) + (X["ward"] == "south") + rng.normal(0, 0.7, rows)
    return X, y.rename("y")


def predictions(sources):
    """Return the sources' own predictions: alone, and beside a summary of other rows."""
    X, y = table(20, 2)
    X["age"] = np.cos(np.arange(20))  # which the sources lack, so that every member is recoded
    summary = lautum.summarize(*table(150, 3), task="regression", name="other")
    found = {}
    for name, summaries in (("alone", [sources]), ("beside a summary", [sources, summary])):
        model = lautum.TransferRegressor(strategies=["source_only"], n_jobs=1)
        found[name] = model.fit(X, y, summaries=summaries).predict(X).tolist()
    return found


def main():
    tuning.UNITS = 16  # which keeps the file small
    X, y = table(320, 1)
    model = lautum.TransferRegressor(target_domain=0, n_jobs=1)
    model.fit(X, y, sample_domain=np.repeat(range(4), [20, 100, 100, 100]))
    model.sources_.save(SAMPLE)
    EXPECTED.write_text(json.dumps(predictions(lautum.load(SAMPLE)), indent=1) + "\n")


if __name__ == "__main__":
    main()
