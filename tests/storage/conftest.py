import hashlib
import json
import struct
import warnings
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from lautum import TransferRegressor
from lautum.storage.container import FORMAT_VERSION

START = struct.Struct("<8sIQQ")


@pytest.fixture(scope="session")
def wards():
    """Numbers, a gap, a date and a category, at two sites."""
    rng = np.random.default_rng(0)
    rows = 200
    X = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["dose", "age"])
    X["ward"] = rng.choice(["north", "south", "east"], rows)
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, rows), "D")
    y = np.sin(2 * X["dose"]) + X["age"] * (X["ward"] == "south") + rng.normal(0, 0.6, rows)
    X.loc[::17, "age"] = np.nan
    site = np.where(np.arange(rows) < 30, "ours", "theirs")
    return SimpleNamespace(
        X=X, y=y.rename("recovery"), site=site, numbers=X[["dose", "age"]].fillna(0)
    )


@pytest.fixture(scope="session")
def boosted(wards):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return TransferRegressor(target_domain="ours").fit(
            wards.X, wards.y, sample_domain=wards.site
        )


@pytest.fixture(scope="session")
def small_file(boosted, tmp_path_factory):
    """The bytes of a model with every kind of part, but few draws and few trees."""
    small = TransferRegressor()
    vars(small).update(vars(boosted))
    maps = list(boosted._predictor.model.maps)
    for i, map_ in enumerate(maps):
        if hasattr(map_, "text"):
            maps[i] = replace(map_, text=map_.text.partition("\nTree=4\n")[0])
    model = boosted._predictor.model
    model = replace(model, maps=tuple(maps), spread=model.spread[:, :2])
    small._predictor = replace(boosted._predictor, model=model)
    path = tmp_path_factory.mktemp("small") / "small.lautum"
    small.save(path)
    return path.read_bytes()


@pytest.fixture(scope="session")
def sealing():
    """Take a file apart, and put one together with a valid checksum."""

    def opened(whole):
        end = START.size + START.unpack_from(whole)[2]
        return json.loads(whole[START.size : end]), whole[end:-32]

    def sealed(document, arrays, version=FORMAT_VERSION):
        text = document if isinstance(document, bytes) else json.dumps(document).encode()
        body = START.pack(b"\x89LAUTUM\n", version, len(text), len(arrays)) + text + arrays
        return body + hashlib.sha256(body).digest()

    return SimpleNamespace(opened=opened, sealed=sealed)
