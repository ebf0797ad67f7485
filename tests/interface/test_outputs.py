"""Every released JSON key, column and fitted attribute."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import lautum

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")

TESTS = Path(__file__).parents[1]
FORMAT_1 = json.loads(Path(__file__).with_name("format_1.json").read_text(encoding="utf-8"))
TASKS = {
    "regression": "regression",
    "count": "count",
    "two classes": "classification",
    "three classes": "classification",
}
RANKED = [kind for kind in TASKS if kind != "count"]
FRAMES = ("strategies", "sources", "path", "columns", "calibration", "coefficients", "left_out")


def keys(value, way="$"):
    """The keys of each object in a JSON value, by the way to it. A list's items count as one."""
    found = {}
    parts = []
    if isinstance(value, dict):
        found[way] = sorted(value)
        parts = [(f"{way}.{key}", value[key]) for key in sorted(value)]
    elif isinstance(value, list):
        parts = [(f"{way}[]", item) for item in value if isinstance(item, dict | list)]
    for inner, part in parts:
        for place, names in keys(part, inner).items():
            found[place] = sorted({*found.get(place, ()), *names})
    return found


def header(text):
    return next(csv.reader(text.removeprefix("\ufeff").splitlines()))


def headings(frame):
    return [name for name in (frame.index.name, *frame.columns) if name is not None]


def lost_or_moved(was, now):
    return [] if [name for name in now if name in was] == was else [f"was {was}, and is {now}"]


def fitted_attributes(model):
    names = (name for name in dir(model) if name.endswith("_") and not name.startswith("_"))
    return [name for name in names if hasattr(model, name)]


def table(kind):
    rng = np.random.default_rng(0)
    dose = rng.normal(size=90)
    signal = dose + rng.normal(size=90) / 2
    labels = {
        "regression": signal,
        "count": rng.poisson(np.exp(1 + dose / 2)),
        "two classes": np.where(signal > 0, "yes", "no"),
        "three classes": np.array(["a", "b", "c"])[np.digitize(signal, [-0.5, 0.5])],
    }
    return pd.DataFrame(
        {
            "dose": dose,
            "ward": rng.choice(["north", "south"], 90),
            "site": ["ours", "theirs", "theirs"] * 30,
            "y": labels[kind],
        }
    )


@pytest.mark.parametrize("kind", TASKS)
def test_what_fit_and_predict_write_stays(kind, run, broken):
    table(kind).to_csv("rows.csv", index=False)
    data = ["rows.csv", "--label", "y", "--domain", "site", "--target-domain", "ours"]
    model = ["--task", TASKS[kind], "--first-stage", "linear"]
    printed = run("fit", *data, *model, "--json", "--save", "m", "--coefficients", "c.csv")
    headers = {
        "fit --coefficients": header(Path("c.csv").read_text(encoding="utf-8")),
        "predict": header(run("predict", "m", "rows.csv")),
        "predict --keep": header(run("predict", "m", "rows.csv", "--keep", "site")),
    }
    assert broken(f"{kind}: fit --json and to_dict()", keys(json.loads(printed))) == []
    assert broken(f"{kind}: CSV headers", headers, lost_or_moved) == []
    assert broken("inspect --json", {"$": sorted(json.loads(run("inspect", "m", "--json")))}) == []


@pytest.mark.parametrize("kind", TASKS)
def test_what_an_estimator_holds_stays(kind, broken, tmp_path):
    options = {"domain_column": "site", "target_domain": "ours", "first_stage": "linear"}
    if TASKS[kind] == "classification":
        model = lautum.TransferClassifier(**options)
    else:
        model = lautum.TransferRegressor(
            loss="poisson" if kind == "count" else "squared", **options
        )
    X = table(kind)
    y = X.pop("y")
    model.fit(X, y).save(tmp_path / "m")
    loaded = lautum.load(tmp_path / "m")
    found = {"fitted": fitted_attributes(model), "loaded": fitted_attributes(loaded)}
    found |= {f"assessment_.{name}": headings(getattr(model.assessment_, name)) for name in FRAMES}
    assert broken(f"{kind}: attributes and frames", found) == []
    for one in (model, loaded):
        assert broken(f"{kind}: fit --json and to_dict()", keys(one.assessment_.to_dict())) == []


@pytest.mark.parametrize("kind", RANKED)
def test_the_columns_of_a_ranking_stay(kind, broken):
    rows = table(kind)
    ranking = lautum.rank_features({"a": rows[["dose"]], "b": rows[["dose"]] ** 2}, rows["y"])
    assert broken(f"{kind}: rank_features", {"columns": headings(ranking)}) == []


@pytest.mark.parametrize("kind", RANKED)
def test_what_rank_writes_for_texts_stays(kind, run, broken, tiny):
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(["good", "bad", "film", "book"], 8)) for _ in range(90)]
    table(kind).assign(text=texts).to_csv("rows.csv", index=False)
    models = ["--model", tiny("bert"), "--model", "./absent"]
    printed = run(
        "rank", "rows.csv", "--label", "y", "--text", "text", *models, "--json", "--save", "m"
    )
    headers = {"predict": header(run("predict", "m", "rows.csv"))}
    model = lautum.load("m")
    documented = ("predict", "predict_proba", "predict_interval", "classes_", "backbone_")
    attributes = {
        "loaded": [name for name in documented if hasattr(model, name)],
        "loaded.backbone_": fitted_attributes(model.backbone_),
    }
    assert broken(f"{kind}: rank --json", keys(json.loads(printed))) == []
    assert broken(f"{kind}: a network's CSV headers", headers, lost_or_moved) == []
    assert broken(f"{kind}: a network's attributes", attributes) == []


def test_what_predict_writes_for_images_stays(run, broken, tiny):
    rng = np.random.default_rng(0)
    for name in ("no", "yes"):
        Path("photos", name).mkdir(parents=True)
        for number in range(6):
            pixels = rng.integers(0, 256, (9, 9, 3), np.uint8)
            Image.fromarray(pixels).save(f"photos/{name}/{number}.png")
    run("rank", "photos", "--model", tiny("resnet"), "--save", "m")
    headers = {"predict": header(run("predict", "m", "photos"))}
    assert broken("images: a network's CSV headers", headers, lost_or_moved) == []


@pytest.mark.parametrize("sample", FORMAT_1)
def test_inspect_prints_exactly_the_released_keys_of_format_1(sample, run):
    if sample.startswith("deep/"):
        pytest.importorskip("torch")
    assert keys(json.loads(run("inspect", TESTS / sample, "--json"))) == FORMAT_1[sample]


def test_every_sample_of_format_1_has_its_keys_recorded():
    samples = TESTS.glob("*/format_1/**/*.lautum")
    assert {path.relative_to(TESTS).as_posix() for path in samples} == set(FORMAT_1)
