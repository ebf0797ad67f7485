"""A saved model holds no row's features, label or left-out prediction."""

import re

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import lautum
from lautum import TransferClassifier, TransferRegressor
from lautum.cli import app
from lautum.features.trees import Trees
from lautum.storage.files import read_file
from lautum.storage.inventory import everything
from lautum.storage.tree_text import bare_text
from lautum.support.findings import WITHHELD

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")


def numbers_in(path):
    """Every number in a file: written out, even inside a text, or as eight bytes at any offset."""
    whole = path.read_bytes()
    end = 28 + int.from_bytes(whole[12:20], "little")
    written = [float(number) for number in re.findall(rb"-?\d+\.\d+(?:e-?\d+)?", whole[28:end])]
    raw = [np.frombuffer(whole, "<f8", (len(whole) - i) // 8, i) for i in range(8)]
    found = np.concatenate([written, *raw])
    return np.sort(found[np.isfinite(found)])


def assert_absent(values, found):
    values = np.ravel(values)
    margin = 1e-13 * np.abs(values)
    hits = np.searchsorted(found, values + margin) - np.searchsorted(found, values - margin)
    assert not values[hits > 0].size


def test_no_row_is_in_a_regressor(boosted, wards, tmp_path):
    boosted.save(tmp_path / "model.lautum")
    found = numbers_in(tmp_path / "model.lautum")
    assert_absent(wards.X[["dose", "age"]].stack().dropna(), found)
    assert_absent(wards.y, found)
    assert_absent(boosted.assessment_.left_out["prediction"], found)
    with pytest.raises(AssertionError):  # the search does find what is there
        assert_absent(boosted._predictor.model.weights[0], found)


def test_no_row_or_lone_name_is_in_a_classifier(wards, tmp_path):
    X = wards.X.assign(doctor=["Dr Lone", *["Dr A", "Dr B"] * 99, "Dr Sole"])
    model = TransferClassifier(target_domain="ours", first_stage="linear")
    patients = [f"patient-{row // 2}" for row in range(len(X))]
    model.fit(X, wards.y > 0, sample_domain=wards.site, groups=patients).save(tmp_path / "model")
    found = numbers_in(tmp_path / "model")
    assert_absent(X[["dose", "age"]].stack().dropna(), found)
    assert_absent(model.assessment_.left_out.filter(like="probability"), found)
    assert not re.search(rb"Dr Lone|Dr Sole|patient-", (tmp_path / "model").read_bytes())
    assert lautum.load(tmp_path / "model").assessment_.calibration["rows"].min() >= 5


def test_no_stored_list_is_as_long_as_the_rows(boosted, tmp_path):
    def lengths(value):
        if isinstance(value, list):
            yield len(value)
        if isinstance(value, list | dict):
            for item in value.values() if isinstance(value, dict) else value:
                yield from lengths(item) if isinstance(item, list | dict) else ()

    boosted.save(tmp_path / "model.lautum")
    stored = set(lengths(everything(read_file(tmp_path / "model.lautum").stored)))
    assert len(boosted._predictor.model.weights) in stored
    assert not stored & {30, 170}


def test_the_trees_lose_their_extremes_and_counts(boosted):
    every = [map_ for map_ in boosted._predictor.model.maps if isinstance(map_, Trees)]
    assert every
    for trees in every:
        assert not re.search(r"\[|count|weight|gain", bare_text(trees.text))


def test_warnings_lose_the_cells_that_they_quote(wards, tmp_path):
    X = wards.numbers.copy()
    y = wards.y.copy()
    y[3] = 7171.5
    y[100] = -8282.5
    X.loc[5, "dose"] = 9393.5
    X.loc[120, "age"] = -6464.5
    model = TransferRegressor(target_domain="ours", first_stage="linear")
    model.fit(X, y, sample_domain=wards.site).save(tmp_path / "model.lautum")
    before = model.assessment_
    after = lautum.load(tmp_path / "model.lautum").assessment_
    cells = "7171|8282|9393|6464"
    assert len(set(re.findall(cells, " ".join(before.warnings)))) == 4
    assert not re.search(cells, " ".join(after.warnings))
    assert f"row 3, {WITHHELD}, is far" in " ".join(after.warnings)


def test_the_readers_notes_lose_the_cells_that_they_quote(wards, tmp_path):
    table = pd.DataFrame({"dose": wards.X["dose"], "score": "012", "ward": "north", "y": wards.y})
    table = table[:30].astype(str)
    table.loc[0, "score"] = "0451"
    table.loc[2, "dose"] = "ask O'Hara"
    table.loc[4:7, "ward"] = ["Hidden", "HIDDEN", "Private", "Private."]
    data = tmp_path / "data.csv"
    path = tmp_path / "model.lautum"
    data.write_text("Secret study\n\n" + table.to_csv(index=False))
    arguments = f"fit {data} --label y --numeric dose --first-stage linear --json --save {path}"
    said = CliRunner().invoke(app, arguments.split()).stdout
    cells = "Secret|0451|Hara|HIDDEN|Private"
    assert len(set(re.findall(cells, said))) == 5
    saved = lautum.load(path).assessment_
    assert not re.search(cells, " ".join(saved.warnings + saved.inputs))


def test_a_saved_site_with_one_row_of_a_class_does_not_point_at_that_row():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(430, 20))
    y = np.r_[np.arange(330) % 3, 2, np.arange(99) % 2]
    site = np.repeat([0, 1, 2], [30, 300, 100])
    model = TransferClassifier(target_domain=0, first_stage="linear").fit(X, y, sample_domain=site)
    slopes = model.sources_.parts[0].sites[1].slopes
    assert np.corrcoef(slopes[:, 2], X[330])[0, 1] < 0.5
