"""`lautum inspect` shows all that a file discloses."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import lautum
from lautum.cli import app
from lautum.storage.format_1 import FIELDS

pytestmark = pytest.mark.filterwarnings("ignore:This model was fitted by Lautum 0.1")
SAMPLE = Path(__file__).parents[1] / "storage" / "format_1" / "trees.lautum"


def inspected(*arguments):
    return CliRunner().invoke(app, ["inspect", *map(str, arguments)], catch_exceptions=False)


def test_names_ranges_trees_and_every_field_are_shown():
    shown = inspected(SAMPLE).stdout
    model = lautum.load(SAMPLE)._predictor.model
    assert "'ward': 'east', 'north', 'south'" in shown
    assert f"'dose': {model.seen_low[0]:g} to {model.seen_high[0]:g}" in shown
    assert "Source: 'theirs', 130 rows" in shown
    assert "trees fitted to the sources" in shown
    for record in ("SavedModel", "Model", "Assessment"):
        assert all(f" {name}:" in shown for name in FIELDS[record].split())


def test_json_has_every_value():
    whole = json.loads(inspected(SAMPLE, "--json").stdout)
    model = lautum.load(SAMPLE)._predictor.model
    assert (whole["kind"], whole["checksum"]) == ("model", SAMPLE.read_bytes()[-32:].hex())
    stored = whole["contents"]["model"]
    assert stored["weights"] == model.weights.tolist()
    assert [map_["type"] for map_ in stored["maps"]] == [type(m).__name__ for m in model.maps]
    assert any("threshold=" in map_.get("text", "") for map_ in stored["maps"])


def test_names_in_a_file_cannot_steer_the_terminal(tmp_path):
    name = "\x1b[2J[red]\nVerdict"
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: [name, "b"] * 10, "x": rng.normal(size=20)})
    y = pd.Series(rng.choice([name, "no"], 20), name=name)
    lautum.TransferClassifier(first_stage="linear").fit(X, y).save(tmp_path / "model")
    shown = inspected(tmp_path / "model").stdout
    assert r"\x1b[2J[red]\nVerdict" in shown
    assert "\x1b" not in shown
    assert "\nVerdict" not in shown


def test_a_damaged_file_is_refused(tmp_path):
    (tmp_path / "cut").write_bytes(SAMPLE.read_bytes()[:-1])
    result = inspected(tmp_path / "cut")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "is cut short" in result.stderr
