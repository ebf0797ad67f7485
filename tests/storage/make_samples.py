"""Write the sample files of the current format version, which every later release must load.

    python tests/storage/make_samples.py

Run it once for each new format version, and never again for one that has been released.
"""

import json
import warnings
from dataclasses import replace
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from sklearn.linear_model import PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from lautum import TransferClassifier, TransferRegressor, TransferSurvival
from lautum.storage.container import FORMAT_VERSION
from lautum.storage.files import KINDS, kind_named

ROWS = 160
TARGET_ROWS = 30
NEW_ROWS = {
    "dose": [0.3, -1.2, 9.0, 0.0],
    "age": [1.1, 0.2, -0.4, -0.8],
    "ward": ["north", "south", "unseen", None],
    "note": ["a dry cough today", "Fever, and no rash", "咳", None],
    "drug": [3, 7, 1000, 5],
    "seen": ["2024-03-02 09:00", "2024-03-04 17:30", "2031-01-01 00:00", None],
}


def stored_fields():
    """Of each kind, each stored type's fields."""
    return {
        name: {record.name: sorted(record.fields) for record in kind_named(name).every_record()}
        for name in KINDS
    }


def of_raw_columns():
    """A model with words, levels and a calendar, whose hashes may never change."""
    rng = np.random.default_rng(2)
    rows = 400
    words = rng.choice(["fever", "rash", "cough", "dry", "no", "and", "today", "咳"], (rows, 4))
    X = pd.DataFrame(
        {
            "note": [" ".join(each) for each in words],
            "drug": pd.Categorical(rng.integers(40, size=rows)),
            "seen": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(rng.integers(4000, size=rows), "h"),
        }
    )
    y = 2.0 * (words == "fever").any(axis=1) + 2 * (X["seen"].dt.day_of_week > 4)
    y += rng.normal(size=40)[X["drug"].cat.codes] + rng.normal(0, 0.7, rows)
    model = TransferRegressor(target_domain=False, first_stage="trees")
    return model.fit(X, y.to_numpy(), sample_domain=np.arange(rows) >= 8)


def fitted_models():
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(ROWS, 2)), columns=["dose", "age"])
    X["ward"] = rng.choice(["north", "south", "east"], ROWS)
    y = np.sin(2 * X["dose"]) + X["age"] + (X["ward"] == "south") + rng.normal(0, 0.7, ROWS)
    site = {"sample_domain": np.where(np.arange(ROWS) < TARGET_ROWS, "ours", "theirs")}
    linear = {"target_domain": "ours", "first_stage": "linear"}
    stage = make_pipeline(StandardScaler(), PoissonRegressor())
    trees = lightgbm.LGBMRegressor(n_estimators=3, verbose=-1).fit(X[["dose", "age"]], y)
    return {
        "booster": TransferRegressor(first_stage=trees.booster_).fit(
            X[["dose", "age"]][:12], y[:12]
        ),
        "survival": TransferSurvival(horizon=2, **linear).fit(
            X, pd.DataFrame({"time": np.exp(-y), "event": X.index % 4 > 0}), **site
        ),
        "competing": TransferSurvival(horizon=2, **linear).fit(
            X, pd.DataFrame({"time": np.exp(-y), "event": X.index % 3}), **site
        ),
        "amounts": TransferRegressor(loss="tweedie", **linear).fit(X, np.maximum(y, 0), **site),
        "grades": TransferClassifier(**linear).fit(
            X, pd.qcut(y, 3, labels=["low", "middle", "high"]), **site
        ),
        "raw_columns": of_raw_columns(),
        "trees": TransferRegressor(target_domain="ours").fit(X, y, **site),
        "two_classes": TransferClassifier(**linear).fit(X, y > 0, **site),
        "three_classes": TransferClassifier(ordered=False, **linear).fit(
            X, pd.qcut(y, 3, labels=["low", "middle", "high"]), **site
        ),
        "own_stage": TransferRegressor(target_domain="ours", loss="poisson", first_stage=stage).fit(
            X[["dose", "age"]], rng.poisson(np.exp(y / 2)), **site
        ),
    }


def outputs(model):
    X = pd.DataFrame(NEW_ROWS)[model.feature_names_in_]
    own = model._predictor.model
    prediction = own.predict(model._rows(X), interval=own.why_no_interval() is None)
    return {
        "values": prediction.values.tolist(),
        "interval": None if prediction.interval is None else prediction.interval.tolist(),
        "extrapolated": model.extrapolated(X).tolist(),
        "verdict": model.assessment_.verdict,
    }


def main():
    folder = Path(__file__).parent / f"format_{FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    expected = {}
    for name, model in fitted_models().items():
        # Two draws keep the file small, and are read just as two hundred are.
        whole = model._predictor.model
        small = replace(whole, spread=whole.spread[:, :2].copy())
        model._predictor = replace(model._predictor, model=small)
        model.save(folder / f"{name}.lautum")
        expected[name] = outputs(model)
    for name, contents in (("expected", expected), ("fields", stored_fields())):
        (folder / f"{name}.json").write_text(json.dumps(contents, indent=1) + "\n")
    print(f"Wrote {sum(file.stat().st_size for file in folder.iterdir()):,} bytes in {folder}.")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
